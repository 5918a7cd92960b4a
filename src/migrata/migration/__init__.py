"""Fish in an ocean: simulate their routes, and evolve the behaviour that steers them.

scenario = migration.Scenario.from_file("capelin.toml")
evolved = migration.evolve(scenario)
evolved.trajectories
evolved.save("runs/capelin")
"""

from migrata.migration.demo import demo, example_scenario
from migrata.migration.evolution.evolve import Evolution, evolve
from migrata.migration.evolution.objectives import Objective
from migrata.migration.networks import Networks
from migrata.migration.scenario import Scenario
from migrata.migration.simulation import Simulation, simulate

__all__ = [
    "Evolution",
    "Networks",
    "Objective",
    "Scenario",
    "Simulation",
    "demo",
    "evolve",
    "example_scenario",
    "simulate",
]
