"""Choose the step, or check one that was given."""

import numpy as np

from migrata.core.errors import InputError
from migrata.migration.clock import Clock
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.parameters import bounds
from migrata.migration.scenario.scenario import TimeSettings
from migrata.migration.scenario.school import USUAL_LAG
from migrata.migration.scenario.values import Response, divides
from migrata.ocean import Ocean

STEPS = (3600, 1800, 1200, 900, 600, 300, 240, 180, 120, 60, 30, 20, 15, 10, 5, 2, 1, 0.5, 0.2, 0.1)
MOST_CELLS_A_STEP = 2.0
"""How far the fastest 1% of currents may go in a step that is given, and pass without a note."""
_RESPONSIVE = 900.0  # s, for animals whose vertical motion depends on the water that it takes them into
_BRISK = 1.0  # m/s, at which a rule with a memory is asked once in each cell that its fish cross
_SHARE_A_STEP = 0.25
"""Of a school's radius, that a fish may swim or disperse in a step; and of its time to respond."""
_LENIENCE = 2.0  # by which a step that is given may exceed a school's own, and pass without a note
_SAMPLES = (0, 0.23, 0.61)  # of the run: uneven, so as to miss no tide


def settle_time(scenario: Scenario, ocean: Ocean, clock: Clock) -> tuple[TimeSettings, list[str]]:
    """The `[time]` table with a step that suits every model, and notes."""
    time = scenario.time
    if len(ocean.models) > 1:
        if time.substeps is False:
            raise InputError("Animals pass between nests in sub-steps. Remove time.substeps.")
        scenario = scenario.model_copy(update={"time": time.model_copy(update={"substeps": True})})
    step, notes = min(_settle_step(scenario, model, clock) for model in ocean.models)
    return time.model_copy(update={"step": step, "substeps": scenario.time.substeps}), notes


def _settle_step(scenario: Scenario, ocean: Ocean, clock: Clock) -> tuple[float, list[str]]:
    """The step in seconds, and a note if it is too long.

    One that we choose depends on no current and on no place, since sub-steps see to those for each animal.
    """
    time = scenario.time
    seconds, records = clock.records(ocean)
    # A record that is held has a gap as long as the run happens to be.
    gaps = np.diff(seconds)[np.diff(records) != 0]
    spacing = float(np.median(gaps)) if len(gaps) else np.inf
    if not time.step_is_given:
        longest = min(spacing, _RESPONSIVE if _responds(scenario) else np.inf, _school_step(scenario))
        if scenario.behaviour.memory:
            longest = min(longest, ocean.whole_domain.spacing / _BRISK)
        intervals = [every for every in (scenario.output.every, scenario.output.concentration.every) if every]
        fitting = (
            step for step in STEPS if step <= longest and all(divides(step, each) for each in intervals)
        )
        return float(next(fitting, min([STEPS[-1], *intervals]))), []
    step = min(time.step, clock.duration)
    if step > 2.001 * spacing:
        raise InputError(
            f"time.step is {time.step / 3600:g} h, but the ocean has a record every {spacing / 3600:g} h, "
            f"so fish would skip what happens between. Use a step of {2 * spacing / 3600:g} h or less."
        )
    crossing = _cells_a_second(ocean, records) if scenario.transport.currents and not time.substeps else 0.0
    notes = []
    if step > _LENIENCE * _school_step(scenario):
        notes.append(
            f"time.step is too long for this school, which needs about {_school_step(scenario):.3g} s: fish "
            "pass their neighbours between two looks at them. Remove it, or widen school.radius."
        )
    if step * crossing <= MOST_CELLS_A_STEP:
        return time.step, notes
    return time.step, [
        *notes,
        f"time.step is too long for this grid: the fastest 1% of currents cross {step * crossing:.1f} cells "
        "or more in a step, and fish skip the eddies between. Remove it, and each takes what it needs.",
    ]


def spelt(seconds: float) -> str:
    unit, size = next(
        (unit, size)
        for unit, size in (("h", 3600), ("min", 60), ("s", 1))
        if seconds % size == 0 or size == 1
    )
    return f"{seconds / size:g} {unit}"


def _cells_a_second(ocean: Ocean, records: np.ndarray) -> float:
    width = np.sqrt(ocean.domain.cell_area[ocean.sea])
    fastest = 0.0
    for record in {int(records[round(share * (len(records) - 1))]) for share in _SAMPLES}:
        rates = np.hypot(ocean.read("east", record), ocean.read("north", record))[ocean.sea] / width
        rates = rates[np.isfinite(rates)]
        fastest = max(fastest, float(np.quantile(rates, 0.99)) if len(rates) else 0.0)
    return fastest


def _school_step(scenario: Scenario) -> float:
    """The longest in seconds. Fish sense their neighbours once a step, so sub-steps are no help."""
    school = scenario.school
    fish = scenario.fish
    if school is None:
        return np.inf
    way = school.radius * _SHARE_A_STEP
    length = max((traits.growth and traits.growth.max_length) or 0.0 for traits in fish.by_stage)
    length = max(length, fish.length.high if fish.length else 0.0)
    speeds = [traits.speed for traits in fish.by_stage if traits.speed]
    fastest = max((speed.high * (length if speed.unit == "BL/s" else 1) for speed in speeds), default=0.0)
    diffusivity = scenario.transport.even_diffusivity
    swimming = way / fastest if fastest else np.inf
    responding = bounds(school.lag or USUAL_LAG)[0] * 3600 * _SHARE_A_STEP if school.heed else np.inf
    return min(swimming, responding, way**2 / diffusivity if diffusivity else np.inf)


def _responds(scenario: Scenario) -> bool:
    traits = scenario.fish.by_stage
    responses = [
        each for stage in traits for each in (stage.rise, stage.preferred_depth) if isinstance(each, Response)
    ]
    return any(stage.egg for stage in traits) or any(each.sense != "hour" for each in responses)
