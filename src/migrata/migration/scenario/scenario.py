"""A scenario: the sea, the dates, the fish and how they behave. docs/scenario.md describes every key."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from migrata.core import units
from migrata.core.errors import InputError, listing, suggestion
from migrata.core.settings import Seconds, Settings, UtcTime, with_unit
from migrata.migration.scenario.behaviour import BehaviourSettings, CompassSettings
from migrata.migration.scenario.concentration import ConcentrationSettings
from migrata.migration.scenario.evolution import EvolutionSettings
from migrata.migration.scenario.fish import FishSettings
from migrata.migration.scenario.ground import GroundSettings
from migrata.migration.scenario.parameters import Given, bounds, parameters_in
from migrata.migration.scenario.release import ReleaseSettings
from migrata.migration.scenario.school import SchoolSettings
from migrata.migration.scenario.survey import SurveySettings
from migrata.migration.scenario.values import Interval, Lengths, divides, rate_in
from migrata.ocean import OceanSettings

PAPER_SENSES = ("temperature", "temperature_yesterday", "salinity", "current_speed", "distance", "longitude")


class TimeSettings(Settings):
    start: UtcTime
    """When the run begins. It must lie within the ocean's records."""
    end: UtcTime
    """When it ends, also within the records."""
    step: Annotated[Seconds, Field(gt=0)] = 3600.0
    """The default is [shortened](migration.md#numerics) where the records, the outputs or the animals need
    that. A step that you give is obeyed."""
    substeps: bool | None = None
    """Whether each animal divides a step where it needs to. By default it does, unless you give `step`."""
    backward: bool = False
    """Whether to run back in time, from `start` to an earlier `end`."""

    @property
    def step_is_given(self) -> bool:
        return "step" in self.model_fields_set

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.substeps is None and not self.step_is_given:
            self.__dict__[
                "substeps"
            ] = not self.step_is_given  # not as given, so that a later step changes it
        if self.backward and self.end >= self.start:
            raise InputError("in a backward run, end must be before start")
        if not self.backward and self.end <= self.start:
            raise InputError("end must be after start. For a run back in time, add backward = true")
        return self


def _diffusivity(words: tuple[str, ...], text: Any) -> float | str:
    if (word := str(text).strip().lower()) in words:
        return word
    if word[:1].isalpha():
        raise InputError(f'{text!r} is neither a value, such as "10 m2/s", nor one of {listing(words)}')
    if (value := units.quantity(text, "m2/s")) < 0:
        raise InputError(f"{text!r} cannot be negative")
    return value


_DIFFUSIVITY_AS_TYPED = PlainSerializer(
    lambda value: f"{value!r} m2/s" if isinstance(value, float) else value
)


class TransportSettings(Settings):
    scheme: Literal["rk4", "euler"] = "rk4"
    """How the current is integrated: `"rk4"` or `"euler"`."""
    diffusivity: Annotated[
        float | Literal["files", "smagorinsky"],
        PlainValidator(partial(_diffusivity, ("files", "smagorinsky"))),
        _DIFFUSIVITY_AS_TYPED,
    ] = 0.0
    """The horizontal diffusivity. `"files"` and `"smagorinsky"` give one that
    [varies](larvae.md#a-diffusivity-that-varies)."""
    smagorinsky: float = Field(0.1, gt=0, le=10)
    """The coefficient of Smagorinsky's rule."""
    coast: Literal["slide", "strand"] = "slide"
    """Whether animals `"slide"` along the coast or `"strand"` on it."""
    currents: bool = True
    """With `false`, animals swim in still water, and the files need no currents."""
    vertical_current: bool = True
    """Whether the files' vertical current is used."""
    vertical_diffusivity: Annotated[
        float | Literal["files"] | None,
        PlainValidator(lambda text: None if text is None else _diffusivity(("files",), text)),
        _DIFFUSIVITY_AS_TYPED,
    ] = None
    """A value such as `"0.001 m2/s"`, or `"0 m2/s"` for no mixing. By default the files' is used if they hold
    one, and `"files"` insists on it."""
    windage: float = Field(0.0, ge=0, le=0.2)
    """The share of the wind that an animal at the surface takes on, such as 0.02."""
    stokes: bool | None = None
    """Stokes drift is used if the files hold it. `false` leaves it out, and `true` insists on it."""
    wave_period: Annotated[Seconds, Field(gt=0)] | None = None
    """The waves' period, such as `"8 s"`, in place of the files'."""
    light_attenuation: Annotated[float, rate_in("m-1"), with_unit("m-1"), Field(ge=0)] = 0.1
    """How fast the sense `light` fades with depth."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.diffusivity == "smagorinsky" and not self.currents:
            raise InputError('"smagorinsky" needs the currents. Give diffusivity a value, such as "10 m2/s"')
        return self

    @property
    def even_diffusivity(self) -> float:
        """m2/s where it is the same everywhere, and otherwise 0."""
        return self.diffusivity if isinstance(self.diffusivity, float) else 0.0


class NetworkSettings(Settings):
    senses: Annotated[tuple[str, ...], Field(min_length=1, max_length=32)] | None = None
    """Up to 32 [senses](migration.md#senses). The [default ones](evolution.md#default-senses) depend on the
    scenario."""
    hidden: int | None = Field(None, ge=1, le=512)
    """The number of hidden units, up to 512. By default there are 18, which on the scenario's own dates
    double up to 72 while teaching needs more."""
    heading: Literal["continuous", "eight", "reflex"] | None = None
    """With `"continuous"`, two outputs point east and north. With `"eight"`, the paper's, the largest of
    eight picks a compass point. `"reflex"` gives [an aim and reflexes](unseen-dates.md#what-evolves). Unless
    validation or the paper's preset chooses, it is `"continuous"`."""
    chooses_speed: bool = False
    """Whether one more output sets the share of full speed."""
    chooses_depth: bool = False
    """Whether one more output sets [the depth to swim toward](evolution.md#evolving-a-depth)."""
    depths: Lengths | None = None
    """The depths that it may choose, such as `"0-50 m"`. By default it may choose any."""
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """For a sense, the `[low, high]` by which to scale it, in place of its range on the training dates."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.depths and not (self.chooses_depth and self.depths.low < self.depths.high):
            raise InputError('depths needs chooses_depth = true, and a least and a greatest, as in "0-50 m"')
        return self


class OutputSettings(Settings):
    every: Interval = None
    """The time between recorded positions, which is a whole number of steps, or `"never"`. By default it is a
    day, or a quarter of a shorter run."""
    concentration: ConcentrationSettings = ConcentrationSettings()
    """The period of each [map of concentration](lice.md#concentration), `"never"`, or a table of further
    keys. By default, a run with stages, weights, a `rate` or a `schedule` makes these maps."""
    senses: tuple[str, ...] = ()
    """Senses, or names in a rule's memory, to record besides the temperature."""
    history: Annotated[Seconds, Field(ge=0)] | None = None
    """In a run that [continues another](service.md#a-service-without-end), how far back its tables go, such
    as `"30 d"`. They always go back to the oldest animal at sea, and by default to the first day."""


class Scenario(Settings):
    """Everything that defines a run. Make one with `from_file` or `from_dict`, and vary it with `changed`."""

    seed: int = Field(1, ge=0, lt=2**63)
    """Fixes every random number."""
    ocean: OceanSettings = OceanSettings()
    """The [ocean files](ocean.md#settings), and how to read them."""
    time: TimeSettings
    """The [dates and the step](scenario.md#time)."""
    release: ReleaseSettings
    """[Where and when](scenario.md#release) the animals start."""
    fish: FishSettings = FishSettings()
    """Their [traits and stages](scenario.md#fish)."""
    transport: TransportSettings = TransportSettings()
    """[How the water and the wind move them](scenario.md#transport)."""
    ground: GroundSettings | None = None
    """The [areas that they can reach](scenario.md#ground)."""
    behaviour: BehaviourSettings = BehaviourSettings()
    """[What steers them](scenario.md#behaviour)."""
    compass: CompassSettings = CompassSettings()
    """The [error of their headings](scenario.md#compass)."""
    school: SchoolSettings | None = None
    """How they [heed each other](scenario.md#school)."""
    network: NetworkSettings = NetworkSettings()
    """The shape of a [new network](evolution.md#the-network)."""
    evolution: EvolutionSettings = EvolutionSettings()
    """The [search](evolution.md#the-search) for a behaviour."""
    survey: SurveySettings | None = None
    """A [survey](experiments.md#surveys) to score them against."""
    output: OutputSettings = OutputSettings()
    """[What is recorded](scenario.md#output)."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        time = self.time
        if time.backward and (self.fish.mortality or self.fish.growth or self.fish.stages):
            raise InputError(
                "stages, mortality and growth cannot be undone in a backward run; remove them from [fish]"
            )
        if self.fish.depth_curve and time.step > 3 * 3600:
            raise InputError('a daily depth curve needs a time.step of "3 h" or less to follow it')
        for key, depth in {
            "fish.depth_curve": self.fish.depth_curve,
            "release.depth": self.release.depth,
        }.items():
            if depth and self.ocean.depth:
                raise InputError(f"ocean.depth and {key} both set the depth; remove one")
        for key, seconds in {
            "every": self.output.every,
            "concentration": self.output.concentration.every,
        }.items():
            if seconds and (seconds < 0 or (time.step_is_given and not divides(time.step, seconds))):
                raise InputError(f"output.{key} must be a whole number of time.step")
        return self

    @model_validator(mode="after")
    def _has_its_stages(self) -> Self:
        names = [stage.name for stage in self.fish.stages]
        for name in self.ground.stages or () if self.ground else ():
            if name not in names:
                cure = suggestion(name, names) if names else "Add fish.stages, or remove this key"
                raise InputError(f"ground.stages: there is no stage '{name}'. {cure}")
            if any(stage.settles is not None for stage in self.fish.stages):
                raise InputError("ground.stages and a stage's `settles` both say which count; remove one")
        return self

    @model_validator(mode="after")
    def _has_history(self) -> Self:
        if self.school and self.output.history is not None:
            raise InputError("a school's intervals rest on all who ever met; remove output.history")
        return self

    @model_validator(mode="after")
    def _can_orient(self) -> Self:
        if self.time.backward and self.school and self.school.heed:
            raise InputError("schooling cannot be undone in a backward run; remove [school]")
        if self.behaviour.kind != "kinesis":
            return self
        if self.time.backward:
            raise InputError("a kinesis cannot be undone in a backward run; change behaviour.kind")
        if not self.time.substeps and bounds(self.compass.interval)[0] * 3600 < self.time.step * 0.999:
            raise InputError(
                "a kinesis turns once in each compass.interval, which is shorter than time.step. "
                "Lengthen the interval, or set time.substeps = true"
            )
        return self

    @property
    def parameters(self) -> dict[str, Given]:
        """The numbers of its ready-made behaviours, by key."""
        tables = ("behaviour", "compass", "school")
        return {given.key: given for name in tables for given in parameters_in(name, getattr(self, name))}

    @property
    def settling_stages(self) -> list[int]:
        """The numbers of the stages that count in a ground. By default that is the last."""
        stages = self.fish.stages
        if self.ground and self.ground.stages:
            return [number for number, stage in enumerate(stages) if stage.name in self.ground.stages]
        return [
            number
            for number, stage in enumerate(stages)
            if (stage is stages[-1] if stage.settles is None else stage.settles)
        ]

    @property
    def has_ranges(self) -> bool:
        """Whether any parameter, a rule's or a ready-made one, is left to be found."""
        return self.behaviour.has_ranges or any(given.is_open for given in self.parameters.values())

    @property
    def record_steps(self) -> int:
        """Steps between recorded positions, or 0 for none. By default that is about a day."""
        every = self.output.every
        if every is None:
            every = min(86400, abs((self.time.end - self.time.start).total_seconds()) / 4)
        return max(round(every / self.time.step), 1) if every else 0

    @property
    def files(self) -> list[Path]:
        """The input files that it names, apart from the ocean's."""
        behaviour = self.behaviour
        named = [
            self.release.file,
            self.release.schedule,
            self.release.areas,
            self.release.map,
            self.evolution.fitness,
            self.fish.depth_curve,
            self.ground and self.ground.file,
            self.survey and self.survey.file,
        ]
        named += [{"network": behaviour.networks, "custom": behaviour.file}.get(behaviour.kind)]
        return [path for path in named if isinstance(path, Path)]

    def __repr__(self) -> str:
        time = self.time
        return (
            f"Scenario: {self.behaviour.kind} fish from {time.start:%Y-%m-%d} to {time.end:%Y-%m-%d} "
            f"in steps of {time.step / 3600:g} h, seed {self.seed}"
        )

    __str__ = __repr__
