"""How good each fix is: its Argos class, and the error of its position."""

import numpy as np
import pandas as pd

from migrata.io.tables import Role, Table

# Best first. G is a GPS fix relayed by Argos, and Z a fix that Argos itself rejects.
ARGOS_CLASSES = ("G", "3", "2", "1", "0", "A", "B", "Z")
POOR_CLASSES = ("0", "A", "B", "Z")
# Costa et al. (2010): 68% of the fixes of seals at sea lay within these distances, in metres, of GPS fixes.
_WITHIN_68 = {"G": 50.0, "3": 490.0, "2": 1010.0, "1": 1200.0, "0": 4180.0, "A": 6190.0, "B": 10280.0}
_RADIUS_68 = np.sqrt(-2 * np.log(1 - 0.68))  # of a circular normal, in standard deviations
_SPELLINGS = {
    "-1": "A",
    "-2": "B",
    "-3": "Z",
    "-9": "Z",
    "GPS": "G",
    "FASTGPS": "G",
    "FASTLOC": "G",
    "F": "G",
}

_CLASS = Role(
    "argos_class", "the Argos class", "argos_class argos_lc lc location_class loc_class argos_location_class"
)
_QUALITY = Role("argos_class", "the Argos class", "loc_quality location_quality loc_qual quality class")
_ERROR = Role(
    "error",
    "the error of the position",
    """error_m position_error location_error location_error_numerical horizontal_error horizontal_accuracy
    eobs_horizontal_accuracy_estimate gps_horizontal_accuracy_estimate""",
    unit="m",
)
_RADIUS = Role("error_radius", "the Argos error radius", "error_radius argos_error_radius", unit="m")
_MAJOR = Role(
    "semi_major", "the error ellipse", "error_semi_major_axis argos_semi_major semi_major_axis smaj", unit="m"
)
_MINOR = Role(
    "semi_minor", "the error ellipse", "error_semi_minor_axis argos_semi_minor semi_minor_axis smin", unit="m"
)


def of_fixes(table: Table) -> dict[str, np.ndarray | pd.Categorical]:
    """`argos_class` and `error_m` (the standard deviation along one axis), where the table has them."""
    classes = _classes(table)
    # An Argos ellipse has semi-axes of sqrt(2) standard deviations (McClintock et al. 2015).
    sources = [
        _metres(table, _ERROR),
        np.hypot(_metres(table, _MAJOR), _metres(table, _MINOR)) / 2,
        _metres(table, _RADIUS) / np.sqrt(2),
    ]
    if classes is not None:
        typical = np.array([_WITHIN_68.get(name, np.nan) for name in (*ARGOS_CLASSES, "")]) / _RADIUS_68
        sources.append(typical[classes.codes])
    errors = np.array(np.nan)
    for source in sources:
        errors = np.where(errors > 0, errors, source)
    found: dict[str, np.ndarray | pd.Categorical] = {} if classes is None else {"argos_class": classes}
    return found | ({"error_m": np.where(errors > 0, errors, np.nan)} if (errors > 0).any() else {})


def _classes(table: Table) -> pd.Categorical | None:
    for name in (*table.candidates(_CLASS), *table.candidates(_QUALITY)):
        codes, written = pd.factorize(table.present(name))
        names = (
            written.str.normalize("NFKC")
            .str.upper()
            .str.rstrip(".")
            .str.replace(r"^LC?\W?(?=.$)|\.0$", "", regex=True)
            .map(_class_named)
        )
        places = np.r_[pd.Index(ARGOS_CLASSES).get_indexer(names), -1][codes]
        # A `quality` of 1, 2 and 3 alone may rank the other way.
        telling = written.isin(["A", "B", "Z"]).any() or table.find("ptt")
        known = (places >= 0).sum() > (codes >= 0).sum() / 2
        if name in table.candidates(_CLASS) or (telling and known):
            # Wildlife Computers' GPS rows have their count of satellites here.
            if (kind := table.find("type")) and (
                gps := table.cells[kind].str.contains("(?i)gps|fastloc")
            ).any():
                table.require(kind)
                places[gps.to_numpy()] = 0
            if (strange := (places < 0) & (codes >= 0)).any():
                labels = (f"'{label}'" for label in written[np.unique(codes[strange])])
                table.note(f"fixes keep no class where '{name}' is no Argos class", *labels)
            table.require(name)
            return pd.Categorical.from_codes(places, ARGOS_CLASSES, ordered=True)
    return None


def _class_named(text: str) -> str:
    """A GPS fix may have its count of satellites for a class, which takes four or more."""
    return "G" if text.isdecimal() and int(text) >= 4 else _SPELLINGS.get(text, text)


def _metres(table: Table, role: Role) -> np.ndarray:
    name = table.column(role)
    return table.numbers(name, unit="m") if name else np.array(np.nan)
