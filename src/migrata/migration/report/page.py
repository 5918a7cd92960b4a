"""The sections of the report, in reading order."""

from migrata.migration.evolution.result import Evolution
from migrata.migration.report import (
    arrivals,
    connectivity,
    dates,
    evolving,
    exposure,
    gathering,
    living,
    routes,
    schools,
)
from migrata.migration.report.answer import Answer
from migrata.migration.report.methods import methods_of
from migrata.migration.report.sampling import sample_of
from migrata.migration.report.survey import add_agreement, survey_methods
from migrata.migration.simulation.result import Simulation
from migrata.report import Page, page_of


@page_of.register
def _(result: Simulation) -> Page:
    """The report of a simulation or an evolution. A section with nothing to show is left out."""
    sample = sample_of(result)
    drawn = routes.RouteSample.of(result)
    answer = Answer(result, sample)
    chart = routes.map_for(result, drawn)
    page = answer.page()
    gathering.add_spawning(page, result, chart)
    if result.exposure:
        gathering.add_concentration(page, result, chart)
        exposure.add_exposure(page, result, result.exposure)
    routes.add_routes(page, result, drawn, chart)
    if isinstance(result, Evolution):
        dates.add_corridor(page, result)
        if result.baselines:
            evolving.add_baselines(page, result, answer.verdict)
        evolving.add_rewards(page, result)
        evolving.add_learned(page, result)
        dates.add_dates(page, result)
        evolving.add_learning(page, result)
        evolving.add_parameters(page, result)
    if result.world.grounds:
        arrivals.add_by_release(page, result, sample, chart)
        connectivity.add_connectivity(page, result)
        arrivals.add_where_and_when(page, result, sample)
    methods = methods_of(result)
    if isinstance(result, Evolution) and result.survey:
        add_agreement(page, result.world, result.survey, "evolved")
        methods += " " + survey_methods(result.survey)
    schools.add_schools(page, result)
    living.add_fates(page, result)
    living.add_stages(page, result)
    if not result.exposure:
        gathering.add_concentration(page, result, chart)
    gathering.add_density(page, result, chart)
    living.add_depth(page, result, sample, drawn)
    living.add_temperature(page, result, sample, drawn)
    living.add_growth(page, result, sample)
    page.methods(methods)
    return page
