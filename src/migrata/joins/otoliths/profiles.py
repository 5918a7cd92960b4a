"""Measured profiles: a row for each fish and band of ages, or for each spot of a transect."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing
from migrata.io.repeats import find_repeats, naming_columns, read_names, unnamed_parts
from migrata.io.tables import Role, Table, roles, without_flagged
from migrata.joins.otoliths import dating
from migrata.joins.otoliths.settings import OtolithSettings
from migrata.migration.world import World
from migrata.origin import columns, references
from migrata.origin.notes import Notes
from migrata.stats.likeness import codes

MAX_BANDS = 500
_D18O = Role("d18o", "the otolith's d18O", "d18o δ18O d18o_otolith")
_STOCK = replace(
    roles.SPECIES,
    key="stock",
    what="the stock, and one scenario seldom suits several",
    names="region_id region stock population",
    resembles="",
)
_FACTS = (
    Role("capture_day", "the age at capture in days", "capture_day capture_age age_at_capture", unit="d"),
    Role("capture_lon", "the longitude of capture", "capture_lon capture_longitude"),
    Role("capture_lat", "the latitude of capture", "capture_lat capture_latitude"),
    Role("hatch_date", "the date of hatching", "hatch_date hatched"),
    Role("capture_date", "the date of capture", "capture_date date_caught catch_date"),
)
_FARTHEST_D18O = 15  # permil; no otolith is so far from VPDB, and every one is from VSMOW


@dataclass(frozen=True)
class Profile:
    """One fish. Ages are in days; `hatched` counts days from the start of the run, and may be unknown."""

    name: str
    bands: np.ndarray  # [band, 2]: first and last age
    d18o: np.ndarray
    hatched: float = np.nan
    capture: tuple[float, float, float] | None = None  # age, longitude, latitude
    flag: str = ""
    doubt: dating.Doubt | None = None

    @property
    def last_age(self) -> float:
        return max(self.bands.max(initial=0), self.capture[0] if self.capture else 0)


def read_profiles(table: Table, settings: OtolithSettings, world: World, notes: Notes) -> list[Profile]:
    """Every fish of the table. One that this run cannot speak for has a flag."""
    table = without_flagged(table)
    table.ask_about(roles.SPECIES, _STOCK)
    samples = dating.read_samples(table, settings, world.clock.start)
    tracer = table.needed(_D18O)
    d18o = columns.read_tracers(table, [tracer])
    scale = references.scales_of(table, [tracer], d18o)[0]
    references.check_standard(table.source, tracer, scale, "VPDB", "simulated otoliths are")
    table.refuse(np.abs(d18o[:, 0]) > _FARTHEST_D18O, tracer, "must be in permil VPDB. Convert it.")
    notes.leave_out(table, np.isnan(d18o[:, 0]), "with no d18o")
    names = _fish_names(table, codes(*samples.ends.T), d18o)
    facts = _facts(table, names, settings, world)
    fish = codes(names)
    ages, doubts = dating.ages_of(table, samples, fish, facts, settings)
    rows = pd.DataFrame(ages, columns=["first", "last"])
    rows["d18o"] = d18o[:, 0]
    if samples.spots:
        table.note(
            f"the spots of each {settings.band_length:g} days are averaged into one band (`band_length`)."
        )
    notes += table.account(columns.FLAG)

    profiles = []
    for name, own in rows.groupby(names, sort=False):
        known = facts.loc[own.index[0]]
        place = table.place(own.index[0])
        doubt = doubts.get(fish[own.index[0]])
        if samples.spots:
            own = dating.merged_spots(own.dropna(), settings.band_length)
        else:
            own = _separate_bands(table, own.dropna(), name)
        if len(own) > MAX_BANDS:
            raise InputError(f"'{name}' is over the limit of {MAX_BANDS} bands. Merge some.", place)
        capture = known[["capture_day", "capture_lon", "capture_lat"]]
        if capture.isna().any() and capture.iloc[1:].notna().any():
            raise InputError(
                f"give all of capture_day (its age), capture_lon and capture_lat for '{name}'.", place
            )
        caught = None if capture.isna().any() else tuple(capture)
        bands = own[["first", "last"]].to_numpy()
        flag = _flag(bands, caught[0] if caught else np.nan, known["year_class"], settings, world)
        profiles.append(Profile(name, bands, own["d18o"].to_numpy(), known["hatched"], caught, flag, doubt))
    return profiles


def _separate_bands(table: Table, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """One fish's bands in order, each with the mean of its repeats."""
    repeats = rows.reset_index().groupby(["first", "last"], as_index=False)
    bands = repeats.agg({"d18o": "mean", "index": "first"})
    overlaps = bands["first"] < bands["last"].shift() - 1e-9
    if overlaps.any():
        reason = f"this band of '{name}' overlaps another. Give each fish its own name."
        raise InputError(reason, table.place(bands["index"][overlaps].iloc[0]))
    return bands


def _fish_names(table: Table, band: np.ndarray, d18o: np.ndarray) -> np.ndarray:
    """The fish of each row. Measurements of one fish and band are repeats, and are averaged."""
    named = naming_columns(table)
    loose = named and roles.ANIMAL.key not in table.chosen and table.cells[named[0]].is_unique
    if not named or (loose and band.max() > 0 and named != table.candidates(roles.ANIMAL)[:1]):
        raise unnamed_parts(table, band)
    names = read_names(table, named)
    table.refuse(names == "", named[0], "names no fish. Fill it in.")
    if (again := pd.Series(codes(names, band)).duplicated().to_numpy()).any():
        find_repeats(table, d18o, classes=band, seek_unnamed=False)
        table.note(f"repeats of a fish's band are averaged (line {listing(table.lines[again])}).")
    return names


def _facts(table: Table, names: np.ndarray, settings: OtolithSettings, world: World) -> pd.DataFrame:
    """For each row, what any row says of its whole fish. Dates are in days since the start of the run."""
    facts = pd.DataFrame(np.nan, range(len(table)), [role.key for role in _FACTS])
    for role in _FACTS:
        if (column := table.column(role)) and role.key.endswith("date"):
            facts[role.key] = dating.days_since(table, column, world.clock.start, settings)
        elif column:
            facts[role.key] = table.numbers(column, unit=role.unit)
    nowhere = (facts["capture_lat"].abs() > 90) | (facts["capture_lon"].abs() > 360)
    table.refuse_rows(nowhere, "the capture is no place on Earth. Correct it.")
    cohorts = columns.read_cohorts(table, table.column(columns.COHORT))
    facts["year_class"] = pd.to_numeric(cohorts, errors="coerce")
    agreed = facts.groupby(names).transform("first")
    for name, values in facts.items():
        cure = "Correct it, or give each fish its own name."
        table.refuse_rows(
            values.notna() & (values != agreed[name]), f"the rows of this fish differ in {name}. {cure}"
        )
    agreed["hatched"] = agreed["hatch_date"].fillna(agreed["capture_date"] - agreed["capture_day"])
    agreed["capture_day"] = agreed["capture_day"].fillna(agreed["capture_date"] - agreed["hatch_date"])
    return agreed


def _flag(bands: np.ndarray, capture_age: float, year: float, settings: OtolithSettings, world: World) -> str:
    clock, ocean = world.clock, world.ocean
    if not len(bands):
        return "no d18o"
    hatched = clock.start - pd.Timedelta(days=settings.age_at_release)
    dated = ocean.times is not None and ocean.settings.time == "dated"
    if dated and (year < hatched.year or year > clock.end.year):
        return "of another year class"
    ages = np.append(bands, capture_age) - settings.age_at_release
    if np.nanmin(ages) < 0:
        return "younger than the release"
    return "older than the run" if np.nanmax(ages) > clock.whole_days else ""
