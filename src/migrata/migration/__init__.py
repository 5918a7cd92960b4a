"""Fish in an ocean: simulate their routes, and evolve the behaviour that steers them.

scenario = migration.Scenario.from_file("capelin.toml")
evolved = migration.evolve(scenario)
evolved.trajectories
evolved.save("runs/capelin")
"""

from migrata.migration import report  # noqa: F401 - registers the pages
from migrata.migration.behaviour.networks import Networks
from migrata.migration.demo import demo, example_scenario
from migrata.migration.evolution.evolve import Evolution, evolve
from migrata.migration.evolution.objectives import Objective
from migrata.migration.experiments.compare import compare
from migrata.migration.experiments.compare_result import Comparison
from migrata.migration.experiments.explain import Explanation, explain
from migrata.migration.experiments.paper import PaperExperiments, paper
from migrata.migration.experiments.score import SurveyScore, score
from migrata.migration.export.export import export_routes
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.connectivity import Connectivity
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.simulate import simulate
from migrata.migration.starter.init import init
from migrata.migration.sweeps.plan import SweepPlan
from migrata.migration.sweeps.sweep import Sweep, sweep
from migrata.migration.synthetic.shelf import synthetic_shelf

__all__ = [
    "Comparison",
    "Connectivity",
    "Evolution",
    "Explanation",
    "Networks",
    "Objective",
    "PaperExperiments",
    "Scenario",
    "Simulation",
    "SurveyScore",
    "Sweep",
    "SweepPlan",
    "compare",
    "demo",
    "evolve",
    "example_scenario",
    "explain",
    "export_routes",
    "init",
    "paper",
    "score",
    "simulate",
    "sweep",
    "synthetic_shelf",
]
