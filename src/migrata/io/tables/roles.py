"""The parts that a column can play, and the names by which each is known."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from migrata.io.tables.names import UNIT as UNIT_WORD
from migrata.io.tables.names import WHOLE_DATE, label_key, name_words


@dataclass(frozen=True)
class Role:
    """What a study wants from one column.

    Attributes:
        key: The word by which users give the role to any column, as in `--column depth=pressure`.
        what: The role in a message, such as "the number of fish".
        names: Names that are taken on trust, best first, with spaces between them. Case, punctuation and
            anything in brackets do not count.
        resembles: A pattern for the words of names that may play the role. Where no column is trusted with
            it, and such a one goes unused, `Table.account` asks about it.
        holds: Whether a column's filled cells could play the role.
        option: The command's own option for naming the column, if it has one. Messages prefer it.
        unit: A name may end in any unit that converts to this one, as `depth_ft` does for "m".
        sole: Two trusted columns that differ are a question, and not settled by their order.
        selects: No study reads such a column, so the cure is to choose rows by it.
    """

    key: str
    what: str
    names: str
    resembles: str = ""
    holds: Callable[[pd.Series], bool] | None = None
    option: str | None = None
    unit: str | None = None
    sole: bool = False
    selects: bool = False

    def preferring(self, names: str) -> Self:
        """The same role with these names before its own."""
        return replace(self, names=f"{names} {self.names}")

    def named_by(self, option: str | None) -> Self:
        """The same role, in a command whose users name the column with this option."""
        return replace(self, option=option)

    def resembled_by(self, name: str) -> bool:
        """Whether a column of this name might play the role."""
        return bool(self.resembles and re.search(self.resembles, name_words(name)))


def _mostly(pattern: str) -> Callable[[pd.Series], bool]:
    return lambda cells: cells.head(1000).str.contains(pattern).mean() > 0.5


def varies(cells: pd.Series) -> bool:
    """Whether a column holds more than one value."""
    return bool(cells.ne(cells.iloc[0]).any())


def _repeats(cells: pd.Series) -> bool:
    return 1 < cells.nunique() < len(cells)


def _several_labels(cells: pd.Series) -> bool:
    distinct = cells.drop_duplicates()
    measured = distinct.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    return not measured and distinct.head(1000).map(label_key).nunique() > 1


LON = Role(
    "lon",
    "the longitude",
    """location_long longitude lon long lng longitude_deg lon_deg long_deg lon_dd long_dd longitude_dd
    decimal_longitude gps_longitude most_likely_longitude longitude_e lon_e long_e longitude_w lon_w long_w
    deploy_long""",
)
LAT = Role(
    "lat",
    "the latitude",
    """location_lat latitude lat latitude_deg lat_deg lat_dd latitude_dd decimal_latitude gps_latitude
    most_likely_latitude latitude_n lat_n latitude_s lat_s deploy_lat""",
)
# DATE+TIME is a date and a time of day in two columns. Dates of bookkeeping resemble nothing.
TIME = Role(
    "time",
    "the time",
    """timestamp timestamp_utc detection_timestamp_utc datetime_utc utc_datetime date_and_time_utc
    date_collected_utc utc_date+utc_time date_utc+time_utc gmt_date+gmt_time date_gmt+time_gmt date+time_utc
    date+utc_time time_utc utc_time gmt_time date_utc datetime date_and_time timestamps acquisition_time
    gps_fix_time fix_date+fix_time gps_date+gps_time fix_time gps_time loc_date date_collected
    event_date+event_time event_date date+time day+time date+hour time date""",
    resembles=r"^(?!.*(?:updat|modif|edit|creat|enter|entry|export|upload|download|process|check|sav))",
    holds=_mostly(rf"{WHOLE_DATE}|^\d\d?[-/.]\d\d?[-/.]\d\d|^\d\d?:\d\d"),
)
TIME_OF_DAY = Role(
    "time_of_day",
    "the time of day",
    "time",
    resembles=TIME.resembles,
    holds=_mostly(r"^\d\d?:\d\d(?::\d\d)?$"),
)
DAY_NUMBER = Role(
    "day_number",
    "the time as a number of days, which must be written as dates to be used",
    "",
    resembles=r"^(?:(?:release|start|julian) ?)?(?:days?|date|doy|yday|day of year|week)$|^julian$",
    holds=varies,
    selects=True,
)
# These may number the rows or the samples instead, so `animal_column` looks at their cells.
UNSURE_ANIMAL_NAMES = "id name sample_id sample"
ANIMAL = Role(
    "animal",
    "the animal",
    """individual_local_identifier individual_name individual_id individual local_identifier animal_id animal
    animal_name animals_id animal_no organism_id bird bird_id pigeon pigeon_id fish_id fish fish_no
    fish_number fish_code specimen_id specimen specimen_no ind_id indiv_id indiv otolith_id otolith_no otolith
    catalog_number deploy_id deployment_id tag_local_identifier tag_id tag_name tag_number tag_no tag_code tag
    collar_code collar_id collar device_id device_info_serial device_name ptt ptt_id platform_id platform
    transmitter_id transmitter track_id trajectory_id trajectory ring_id band_id""",
    resembles=r"id$|\b(?:id|ident\w*|no|nr|num|number|code|serial|name|subject|ind|animal|fish|bird|tag"
    r"|otolith|specimen|individual)\b",
    holds=_repeats,
)
SITE = Role(
    "site", "the site", "site site_name site_id name station station_name station_id location locality"
)
COUNT = Role(
    "count",
    "how many each row stands for",
    """count counts n n_fish num_fish no_fish number number_of_fish fish_count n_released number_released
    n_individuals individual_count individuals n_particles particles n_eggs n_larvae quantity frequency
    freq""",
    resembles=r"\b(?:n|num|count|counts|qty|amount|total|abundance|mult\w*|fish|eggs|larvae|particles"
    r"|smolts|juveniles|adults|animals|individuals|released|many)\b"
    r"|^(?:no|nr|number)\b",
    holds=_mostly(r"^\d[\d,.' ]*(?:[eE]\+?\d+)?$"),
    sole=True,
)
DEPTH = Role(
    "depth",
    "the depth",
    "depth z",
    resembles=r"^(?!.*\b(?:bottom|floor|water|sea|b)\b).*depth",
    holds=_mostly(r"\d"),
    unit="m",
)
SPECIES = Role(
    "species",
    "the species, of which the table holds several",
    "species taxon scientific_name common_name individual_taxon_canonical_name",
    resembles=r"^(?!(?:n|no|num|number)\b|.*(?:richness|count|total|confidence)).*"
    r"\b(?:species|taxon|taxa|(?:scientific|common|latin|vernacular) ?name|aphia ?id)\b"
    r"|^(?:spp?|spec|species|taxon) ?(?:code|id|name)?$",
    holds=_several_labels,
    selects=True,
)
EFFORT = Role(
    "effort",
    "the volume, area or time that each catch took",
    """effort volume volume_m3 vol vol_m3 volume_l volume_filtered volume_filtered_m3 filtered_volume
    filtered_volume_m3 vol_filtered swept_area swept_area_km2 area_swept area_swept_km2 tow_duration
    tow_duration_min haul_duration haul_duration_min haul_dur tow_distance distance_towed""",
    resembles=r"^(?!.*(?:bio|settl|displac|\bper\b|backscatter))"
    r".*\b(?:effort|vol|volume|filtered|swept|duration|soak|towed|hooks|trap nights|minutes|m3)\b",
    holds=lambda cells: varies(cells) and _mostly(r"^[\d.,]+$")(cells),
)
MARKS_BAD = Role(
    "exclude",
    "whether a row is to be left out",
    """manually_marked_outlier algorithm_marked_outlier import_marked_outlier outlier is_outlier exclude
    excluded omit discard reject rejected remove bad invalid""",
)
MARKS_GOOD = Role(
    "valid",
    "whether a row is to be used",
    "visible valid is_valid include included keep use usable passed_filter",
)
FLAG = Role(
    "flag",
    "a flag on rows that are not to be used",
    f"{MARKS_BAD.names} {MARKS_GOOD.names}",
    resembles=r"\b(?:flags?|flagged|qc|qa|quality|suspect|doubtful|rejected|invalid|deleted|duplicate"
    r"|active|enabled|skip|ignore)\b",
    holds=varies,
    selects=True,
)
UNIT = Role(
    "unit",
    "the unit of another column",
    "",
    resembles=r"^units?$",
    holds=lambda cells: varies(cells) and _mostly(f"^{UNIT_WORD}$")(cells),
    selects=True,
)
