"""`state.npz`: every animal as a run left it, and how a later run takes them over."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely

from migrata.core.errors import InputError, counted, listing
from migrata.core.inputs import note_reading
from migrata.core.units import DAY
from migrata.core.versions import Format
from migrata.migration.clock import Clock
from migrata.migration.engine import Carried, Engine, Values, taken
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.exposure import Exposure
from migrata.migration.simulation.fates import STATUSES
from migrata.migration.simulation.ledger import Columns, Ledger, labels_of
from migrata.migration.time_step import spelt
from migrata.migration.world import World

STATE_FILE = "state.npz"
STATE = Format()
_WORTH_FORGETTING = 100_000  # particles, which cost a run about a second
_DAILY = ("time.", "output.", "release.", "evolution.", "survey.")
"""Keys that may differ from run to run without a remark, as may the names of files."""


@dataclass(frozen=True, eq=False)
class SavedState:
    """The `columns` of the animals released so far, and all that those `at_sea` keep.

    Attributes:
        scenario: The run's, with the step that was used.
        labels: The names for which codes in the columns stand.
        geometry: A checksum of the domain and the grounds, in whose terms some of `at_sea` is.
        floor: The depth of a drying sea at high water, by which the first run released its animals.
        exposure: That so far, as `Exposure.stored` gives it.
        forgotten: The seconds of the first run and its successors whose animals are no longer listed.
    """

    scenario: Scenario
    labels: dict[str, list[str]]
    geometry: str
    synthetic: bool
    columns: Columns
    at_sea: Values
    floor: np.ndarray | None
    exposure: dict[str, np.ndarray]
    forgotten: float = 0.0
    path: Path | None = None

    @classmethod
    def of(cls, ledger: Ledger, synthetic: bool, exposure: Exposure | None) -> Self:
        world = ledger.world
        return cls(
            world.scenario,
            labels_of(world),
            _geometry(world),
            synthetic,
            ledger.columns,
            _shifted(ledger.at_sea(), world, 1),
            world.releases.floor if world.ocean.dries else None,
            exposure.stored() if exposure else {},
            world.clock.forgotten,
        )

    def write(self, path: Path) -> None:
        about = {name: getattr(self, name) for name in ("labels", "geometry", "synthetic", "forgotten")}
        about["scenario"] = self.scenario.to_dict()
        arrays: dict[str, Any] = {**STATE.stamp, "about": np.bytes_(json.dumps(about))}
        arrays |= as_arrays("columns/", self.columns) | as_arrays("at_sea/", self.at_sea)
        arrays |= {} if self.floor is None else {"floor": self.floor}
        arrays |= {f"exposure/{name}": each for name, each in self.exposure.items()}
        np.savez(path, **arrays)

    @classmethod
    def read(cls, run: Path) -> Self:
        """From a run's folder, or from the file itself."""
        path = run if run.is_file() else run / STATE_FILE
        if not path.is_file():
            raise InputError(
                f"it has no {STATE_FILE}. Name the folder of a finished `simulate` of this release.", run
            )
        note_reading(path)
        try:
            with path.open("rb") as stream:
                arrays = STATE.read(dict(np.load(stream, allow_pickle=False)), path)
            about = json.loads(arrays["about"].item())
            return cls(
                Scenario.from_dict(about.pop("scenario"), source=str(path)),
                **about,
                columns=from_arrays("columns/", arrays),
                at_sea=from_arrays("at_sea/", arrays),
                floor=arrays.get("floor"),
                exposure={
                    name.partition("/")[2]: each
                    for name, each in arrays.items()
                    if name.startswith("exposure/")
                },
                path=path,
            )
        except InputError:
            raise
        except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
            raise InputError(
                "it is damaged, or is no run's state. Restore it, or repeat that run.", path
            ) from None

    @property
    def clock(self) -> Clock:
        time = self.scenario.time
        return Clock(time.start, time.end, time.step)

    def positions(self) -> np.ndarray:
        """Rows of longitude and latitude, of every animal."""
        return np.column_stack([self.columns["lon"], self.columns["lat"]])

    def within(self, history: float | None) -> Self:
        """Without the days of release that lie over `history` seconds back, and before any animal at sea.

        Whole days go, and not single animals as they end, so that the shares of the rest stay unbiased.
        """
        if history is None:
            return self
        seconds = self._released()
        oldest = seconds[self.at_sea.get("number", [])].min(initial=seconds.max())
        forgotten = max(min(oldest, self.clock.duration - history) // DAY * DAY, self.forgotten)
        kept = seconds >= forgotten
        at_sea = self.at_sea
        if at_sea:
            at_sea = at_sea | {"number": (np.cumsum(kept, dtype=np.int32) - 1)[at_sea["number"]]}
        columns = taken(self.columns, np.flatnonzero(kept))
        return replace(self, columns=columns, at_sea=at_sea, forgotten=float(forgotten))

    def _released(self) -> np.ndarray:
        """Each animal's seconds after the start."""
        return np.abs((self.columns["released"] - self.clock.times(np.zeros(1))) / np.timedelta64(1, "s"))

    def unbroken(self, scenario: Scenario) -> Scenario:
        """A later run's scenario, as that of one run from the very start."""
        time = scenario.time
        clock = self.clock
        ended = f"{clock.end:%Y-%m-%dT%H:%M:%SZ}"
        if time.start not in (clock.start, clock.end):
            raise InputError(f"The earlier run ended at {ended}. Set time.start to that.")
        if time.backward != (clock.direction < 0):
            raise InputError("The earlier run went the other way in time. Change time.backward.")
        if clock.direction * (time.end - clock.end).total_seconds() <= 0:
            raise InputError(f"The earlier run has reached {ended} already. Set time.end beyond that.")
        if abs(clock.steps * clock.step - clock.duration) > 1e-3:
            raise InputError(
                f"The earlier run ended within one of its steps of {clock.step:g} s, so no run can go on as "
                "if unbroken. Repeat it with a time.end that is a whole number of steps after time.start."
            )
        if scenario.seed != self.scenario.seed:
            raise InputError(f"The earlier run had seed = {self.scenario.seed}. Use the same.")
        if time.step_is_given and time.step != clock.step:
            raise InputError(f'The earlier run had time.step = "{spelt(clock.step)}". Use the same.')
        substeps = time.substeps if "substeps" in time.model_fields_set else self.scenario.time.substeps
        return scenario.changed(
            {"time.start": clock.start, "time.step": f"{clock.step!r} s", "time.substeps": substeps}
        )

    def hand_over(self, engine: Engine, ledger: Ledger) -> list[str]:
        """Enter the animals in the ledger of the run that goes on. Gives notes."""
        world = engine.world
        rows, columns = self._matched(world)
        notes = []
        if changed := _changed_keys(self.scenario.to_dict(), world.scenario.to_dict()):
            notes.append(f"Changed since the run that this one continues: {listing(changed)}.")
        if self.at_sea and (changed or self.geometry != _geometry(world)):
            at_sea, more = self._placed_anew(engine, columns)
            notes += more
        else:
            at_sea = _shifted(self.at_sea, world, -1)
        carried = Carried(world.clock.first, at_sea)
        carried = carried._replace(values=at_sea | {"number": rows[carried.numbers].astype(np.int32)})
        batches = {batch: carried.among(batch.start, batch.stop) for batch in ledger.batches}
        ledger.take_over(rows, columns, batches)
        clock = world.clock
        if world.scenario.output.history is None and not world.scenario.school:
            needless = len(rows) - len(self.within(0).columns["site"])
            if needless > max(len(rows) / 2, _WORTH_FORGETTING):
                notes.append(
                    f"Of its particles, {needless:,} are from days whose animals have all ended. To stop the "
                    'tables from growing, set output.history, such as "30 d".'
                )
        return [
            f"This run continues one that ended on {clock.own_start:%Y-%m-%d %H:%M}. Its tables hold every "
            f"animal since {clock.listed_from:%Y-%m-%d %H:%M}, and its routes and maps over time its own "
            "dates.",
            *notes,
        ]

    def _matched(self, world: World) -> tuple[np.ndarray, Columns]:
        """The animals' numbers in the later run, and their columns in its codes."""
        labels = labels_of(world)
        for kind in ("ground", "stage"):
            if labels[kind] != self.labels[kind]:
                had = listing(self.labels[kind], most=6) or "none"
                raise InputError(f"The earlier run had other {kind}s ({had}). Use the same, in that order.")
        if bool(self.exposure) != bool(world.passable):
            raise InputError(
                f"The earlier run had ground.absorbs = {str(not self.exposure).lower()}. Use the same."
            )
        sites, seconds, weights = world.releases.listing()
        rows = np.flatnonzero(seconds / world.clock.step < world.clock.first)
        codes = {name: code for code, name in enumerate(labels["site"])}
        recoded = np.array([codes.get(name, -1) for name in self.labels["site"]], np.int32)
        columns = self.columns | {"site": recoded[self.columns["site"]]}
        listed = {"site": sites[rows], "released": world.clock.times(seconds[rows]), "weight": weights[rows]}
        if not all(np.array_equal(listed[name], columns[name]) for name in listed.keys() & columns.keys()):
            raise InputError(
                f"The releases before {world.clock.own_start:%Y-%m-%d %H:%M} are not the earlier run's: "
                f"{counted(len(rows), 'particle')} here and {len(columns['site']):,} there, or other sites, "
                "times or weights. Keep the earlier releases as they were, and only add later ones."
            )
        return rows, columns

    def _placed_anew(self, engine: Engine, columns: Columns) -> tuple[Values, list[str]]:
        """By longitude and latitude. Those for which there is no sea now end where they are."""
        ocean = engine.world.ocean
        numbers = self.at_sea["number"]
        lon, lat = self.positions()[numbers].T
        afloat, ashore = ocean.sea_and_land(lon, lat)
        columns["status"] = columns["status"].copy()
        columns["status"][numbers[~afloat]] = STATUSES.index("left_domain")
        columns["status"][numbers[ashore]] = STATUSES.index("stranded")
        kept = np.flatnonzero(afloat)
        placed = engine.placed(taken(self.at_sea, kept), lon[kept], lat[kept])
        if self.geometry == _geometry(engine.world) and afloat.all():
            return placed, []
        return placed, [
            "The ocean's domain or the grounds are not those of the run that this one continues. Of its "
            f"particles at sea, {ashore.sum():,} now lie on land and are stranded, and "
            f"{(~afloat & ~ashore).sum():,} lie outside and have left the domain."
        ]


def as_arrays(prefix: str, table: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One value stands for a quantity that is the same for all."""
    return {prefix + name: each if any(each.strides) else each[:1] for name, each in table.items()}


def from_arrays(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    table = {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}
    count = max(map(len, table.values()), default=0)
    return {
        name: each if len(each) == count else np.broadcast_to(each, count) for name, each in table.items()
    }


def _shifted(values: Values, world: World, sign: int) -> Values:
    """From the cells of the part of a grid that is read to those of the whole, or with -1 back."""
    outer = world.ocean.models[0]
    if not (values and outer.is_part):
        return values
    west, south = outer.grid.origin
    cut = values.get("model", np.zeros(1)) == 0
    x = values["cell_x"] + np.float32(sign * west) * cut
    if outer.whole_domain.periodic:
        x = np.where(cut, x % outer.whole_domain.shape[1], x)
    return values | {"cell_x": x, "cell_y": values["cell_y"] + np.float32(sign * south) * cut}


def _geometry(world: World) -> str:
    domains = [model.whole_domain for model in world.ocean.models]
    outlines = shapely.get_coordinates(list(world.grounds.values())) if world.grounds else ()
    parts = [outlines, *(part for domain in domains for part in (domain.shape, domain.landmarks()))]
    return hashlib.sha256(b"".join((np.round(part, 6) + 0.0).tobytes() for part in parts)).hexdigest()


def _changed_keys(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> list[str]:
    def flat(value: Any, key: str) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for name, part in value.items():
                yield from flat(part, f"{key}.{name}".lstrip("."))
        elif isinstance(value, list) and any(isinstance(part, dict) for part in value):
            for number, part in enumerate(value, 1):
                yield from flat(part, f"{key}[{number}]")
        elif not (key.startswith(_DAILY) or key.endswith((".files", ".dates", ".file"))):
            yield key, value

    first = dict(flat(earlier, ""))
    second = dict(flat(later, ""))
    return sorted(key for key in first.keys() | second.keys() if first.get(key) != second.get(key))
