"""What a sweep varies, and the scenarios that follow from it."""

import datetime as dt
import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PrivateAttr, TypeAdapter, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import Settings, UtcTime
from migrata.io.files import to_json
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import moved

MAX_RUNS = 20_000
_PATH_KEYS = ("file", "files", "areas", "networks", "depth_curve")


def _dotted(table: Any) -> Any:
    """TOML reads `fish.speed = ...` without quotes as a table within a table."""
    if not isinstance(table, Mapping):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = _dotted(value) if isinstance(value, Mapping) and value else {None: value}
        flat |= {f"{key}.{rest}" if rest else key: item for rest, item in inner.items()}
    return flat


Changes = Annotated[dict[str, Any], BeforeValidator(_dotted)]


class Run(NamedTuple):
    labels: dict[str, Any]  # its case, its value of each varied key, and its seed
    scenario: Scenario


class SweepPlan(Settings):
    """Every case, by every combination of the values in `vary`, by every seed. `set` applies to them all.

    `seeds` is a list, or a number of seeds counted up from the scenario's. `by` splits each run's fish.
    """

    vary: Changes = Field(default_factory=dict)
    """A list of values for each key. Every combination is run."""
    cases: dict[str, Changes] = Field(default_factory=dict)
    """Named alternatives, for keys that change together."""
    set: Changes = Field(default_factory=dict)
    """Values for every run."""
    seeds: int | tuple[int, ...] = 1
    """A list of seeds, or how many to count up from the scenario's."""
    by: Literal["site", "release_day"] | None = None
    """With `"site"` or `"release_day"`, each such group of a run's fish has a row of its own."""
    _folder: Path = PrivateAttr(Path())

    def model_post_init(self, context: Any) -> None:
        self._folder = (context or {}).get("folder", Path()).resolve()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        seeds = self.seeds if isinstance(self.seeds, tuple) else range(self.seeds)[:1]
        for key, values in {**{f"vary.{k}": v for k, v in self.vary.items()}, "seeds": list(seeds)}.items():
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"{key} needs one value or more, in a list such as [1, 2, 3]")
            if len(dict.fromkeys(map(_label, values))) < len(values):
                raise InputError(f"{key} lists a value twice; remove one")
        if any("seed" in changes for changes in (self.vary, self.set, *self.cases.values())):
            raise InputError("give the seeds by themselves, as seeds = [1, 2, 3]")
        for name, changes in self.cases.items():
            for key in changes.keys() & self.vary.keys():
                raise InputError(f"'{key}' is both varied and set by the case '{name}'; remove one")
        count = math.prod(map(len, self.vary.values())) * max(len(self.cases), 1)
        count *= self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        if count > MAX_RUNS:
            raise InputError(f"that is {count:,} runs, and the limit is {MAX_RUNS:,}; split the sweep")
        return self

    @property
    def factors(self) -> list[str]:
        """The columns that tell one setting from another."""
        return [*(["case"] if self.cases else []), *self.vary]

    def runs(self, scenario: Scenario) -> list[Run]:
        """Every run. A key or a value that no scenario can have is refused here, before any work."""
        first = scenario.seed
        found = []
        seeds = range(first, first + self.seeds) if isinstance(self.seeds, int) else self.seeds
        for (case, own), values, seed in itertools.product(
            (self.cases or {"": {}}).items(), itertools.product(*self.vary.values()), seeds
        ):
            varied = dict(zip(self.vary, values, strict=True))
            labels = ({"case": case} if self.cases else {}) | {k: _label(v) for k, v in varied.items()}
            try:
                changed = self._changed(scenario, self.set | own | varied | {"seed": seed})
            except InputError as error:
                raise InputError(error.reason, f"The sweep, at {describe(labels)}") from None
            found.append(Run(labels | {"seed": seed}, changed))
        return found

    def _changed(self, scenario: Scenario, changes: dict[str, Any]) -> Scenario:
        latitude = changes.pop("start_latitude", None)
        days = changes.pop("start_day", None)
        date = changes.pop("start_date", None)
        year = changes.pop("year", None)
        for key, value in changes.items():
            if key.rpartition(".")[2] in _PATH_KEYS and value:
                paths = [str(self._folder / Path(str(one)).expanduser()) for one in _as_list(value)]
                changes[key] = paths if isinstance(value, list | tuple) else paths[0]
        scenario = scenario.changed(changes | ({} if days is None else {"release.waves": []}))
        scenario = _on_other_dates(scenario, date, year)
        if latitude is not None:
            if not scenario.release.points:
                raise InputError("start_latitude moves release.points, and the scenario has none.")
            scenario = scenario.changed(
                {"release.points": [[lon, latitude] for lon, _ in scenario.release.points]}
            )
        return (
            scenario
            if days is None
            else scenario.changed({"release.waves": _waves(scenario, _as_list(days))})
        )


def _on_other_dates(scenario: Scenario, date: Any, year: Any) -> Scenario:
    """`year` takes the place of the scenario's own, so a season that crosses New Year stays whole."""
    own = scenario.time.start.year
    if date is not None:
        try:
            date = TypeAdapter(dt.date if len(str(date)) <= len("2002-03-01") else UtcTime).validate_python(
                str(date)
            )
        except ValueError:
            raise InputError(f"start_date is {date!r}, but must be a date, such as 2002-03-01.") from None
        scenario = moved(scenario, date)
    if year is None:
        return scenario
    if type(year) is not int or not 1 < year < 9999:
        raise InputError(f"year is {year!r}, but must be a whole number, such as 2002.")
    return moved(scenario, scenario.time.start.year + year - own)


def _waves(scenario: Scenario, days: list[Any]) -> list[dict[str, Any]]:
    time = scenario.time
    length = (time.end - time.start) / dt.timedelta(days=1)
    if not days or not all(type(day) in (int, float) and 0 <= day < length for day in days):
        raise InputError(f"start_day counts days from time.start, so it must be from 0 to below {length:g}.")
    return [{"time": time.start + dt.timedelta(days=day), "share": 1 / len(days)} for day in days]


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _label(value: Any) -> Any:
    if isinstance(value, dt.date):
        return value.isoformat()
    return value if isinstance(value, str | int | float) else to_json(value, None).strip('"')


def describe(labels: Mapping[str, Any]) -> str:
    """A run or a setting in a few words."""
    texts = (str(value) if key == "case" else f"{key} = {value}" for key, value in labels.items())
    return ", ".join(texts) or "the scenario as it is"
