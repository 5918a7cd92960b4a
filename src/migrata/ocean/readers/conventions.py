"""Which variable is which field, by CF's standard names and the models' own."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models import ADAPTERS
from migrata.ocean.readers.models.adapter import CAVEAT, WIND_HEIGHT, supply
from migrata.ocean.settings import MAIN_FIELDS, Mask

# What a variable gives, from best to worst. One that is in doubt is used only if the settings name it.
WHOLE_COLUMN, SURFACE_ONLY, GEOSTROPHIC, DEPTH_MEAN, IN_DOUBT = range(5)


def _currents(ward: str, axis: str, u: str) -> list[tuple[int, str, str]]:
    return [
        (WHOLE_COLUMN, f"{ward}_sea_water_velocity", f"{u}_{ward} water_{u}"),
        (
            WHOLE_COLUMN,
            f"sea_water_{axis}_velocity {axis}_sea_water_velocity baroclinic_{axis}_sea_water_velocity",
            "",
        ),
        (WHOLE_COLUMN, "", f"{u}o {ward.removesuffix('ward')} {ward}_eulerian_current_velocity"),
        (SURFACE_ONLY, f"surface_{ward}_sea_water_velocity", f"{u}_sur_{ward}"),
        (SURFACE_ONLY, f"surface_sea_water_{axis}_velocity sea_water_surface_{axis}_velocity", f"{u}os"),
        (
            GEOSTROPHIC,
            f"surface_geostrophic_{ward}_sea_water_velocity surface_geostrophic_sea_water_{axis}_velocity "
            f"geostrophic_{ward}_sea_water_velocity",
            f"{u}gos",
        ),
        (DEPTH_MEAN, f"barotropic_{ward}_sea_water_velocity", f"{u}bar_{ward}"),
        (DEPTH_MEAN, f"barotropic_sea_water_{axis}_velocity", f"{u}bar"),
    ]


def _stokes(ward: str, axis: str, u: str) -> list[tuple[int, str, str]]:
    standard = f"sea_surface_wave_stokes_drift_{ward}_velocity sea_surface_wave_stokes_drift_{axis}_velocity"
    return [(SURFACE_ONLY, standard, f"{u}st {u}uss stokes_{ward.removesuffix('ward')}")]


def _wind(ward: str, axis: str, u: str) -> list[tuple[int, str, str]]:
    names = f"{u}10 10{u} {u}10m {u}as {axis}_wind_10m wind_{ward.removesuffix('ward')}"
    return [
        (SURFACE_ONLY, "", names),
        (
            SURFACE_ONLY,
            f"{ward}_wind {axis}_wind surface_{ward}_wind surface_{axis}_wind",
            f"{ward}_wind {u}wnd wind_{u} {u}wind",
        ),
    ]


_MEAN_PERIODS = (
    "sea_surface_wave_mean_period_from_variance_spectral_density_first_frequency_moment "
    "sea_surface_wave_mean_period_from_variance_spectral_density_inverse_frequency_moment "
    "sea_surface_wave_mean_period_from_variance_spectral_density_second_frequency_moment "
    "sea_surface_wave_mean_period"
)
# For each field, from the best evidence to the weakest: (what it gives, standard names, common names).
# A model's own names join the last entry of their kind.
_KNOWN = {
    "temperature": [
        (
            WHOLE_COLUMN,
            "sea_water_potential_temperature sea_water_temperature sea_water_conservative_temperature",
            "",
        ),
        (WHOLE_COLUMN, "", "thetao temperature water_temp t_an pottmp"),
        (
            SURFACE_ONLY,
            "sea_surface_temperature sea_surface_foundation_temperature sea_surface_skin_temperature "
            "sea_surface_subskin_temperature",
            "",
        ),
        (SURFACE_ONLY, "surface_temperature", "sst tos analysed_sst"),
    ],
    "salinity": [
        (WHOLE_COLUMN, "sea_water_salinity sea_water_practical_salinity sea_water_absolute_salinity", ""),
        (WHOLE_COLUMN, "", "so salinity s_an"),
        (SURFACE_ONLY, "sea_surface_salinity", "sss sos"),
    ],
    "east": _currents("eastward", "x", "u"),
    "north": _currents("northward", "y", "v"),
    "floor": [
        (
            WHOLE_COLUMN,
            "sea_floor_depth sea_floor_depth_below_geoid sea_floor_depth_below_sea_level "
            "sea_floor_depth_below_mean_sea_level sea_floor_depth_below_sea_surface "
            "model_sea_floor_depth_below_geoid model_sea_floor_depth_below_sea_level",
            "deptho bathymetry bathy floor rose",
        ),
    ],
    "up": [(WHOLE_COLUMN, "upward_sea_water_velocity sea_water_z_velocity", "wo up")],
    "diffusivity": [
        (
            WHOLE_COLUMN,
            "ocean_vertical_salt_diffusivity ocean_vertical_tracer_diffusivity ocean_vertical_diffusivity "
            "ocean_vertical_heat_diffusivity ocean_vertical_eddy_diffusivity",
            "difvso difvho diffusivity vertical_diffusivity",
        )
    ],
    "horizontal_diffusivity": [
        (
            WHOLE_COLUMN,
            "ocean_tracer_xy_laplacian_diffusivity ocean_tracer_epineutral_laplacian_diffusivity",
            "diftrxylo diftrelo horizontal_diffusivity",
        )
    ],
    "surface": [
        (
            WHOLE_COLUMN,
            "sea_surface_height_above_geoid sea_surface_height sea_surface_elevation "
            "sea_surface_height_above_mean_sea_level sea_surface_height_above_sea_level "
            "sea_surface_height_above_geopotential_datum",
            "zos ssh surf_el surface",
        )
    ],
    "heights": [(WHOLE_COLUMN, "migrata_heights", "")],
    "wet": [(WHOLE_COLUMN, "wet_binary_mask", "wetdry_mask wet_dry_mask wet_mask wdmask")],
    "wind_east": _wind("eastward", "x", "u"),
    "wind_north": _wind("northward", "y", "v"),
    "stokes_east": _stokes("eastward", "x", "u"),
    "stokes_north": _stokes("northward", "y", "v"),
    "wave_period": [
        (SURFACE_ONLY, "sea_surface_wave_period_at_variance_spectral_density_maximum", "pp1d wave_period"),
        (SURFACE_ONLY, _MEAN_PERIODS, "mwp"),
    ],
    "mean_wave_period": [(SURFACE_ONLY, _MEAN_PERIODS, "mp1 mwp mean_wave_period")],
    "wave_height": [
        (
            SURFACE_ONLY,
            "sea_surface_wave_significant_height significant_height_of_wind_and_swell_waves",
            "swh hs wave_height",
        )
    ],
}
_SOMETHING_ELSE = re.compile(
    r"\b(air|wind|ice|anomal\w*|error|uncertainty|(?<!navier.)stokes|bottom|floor)\b"
)
_DEPTH_MEAN = re.compile(r"(?<!not )(?<!minus )\b(barotropic|(vertically|depth).(averag|mean|integr))")
_HEIGHT = re.compile(r"(\d+(?:\.\d+)?) ?-?(m|met(?:re|er)s?|hpa|mb)\b(?!\W?s\b)")
_NOT_REAL = re.compile(r"synthetic(?! aperture)|ideali[sz]ed|for testing|not real\b", re.IGNORECASE)
_MASKS = {"land": 1} | {name: 0 for adapter in ADAPTERS for name in adapter.sea_masks.lower().split()}
_POSITION_UNITS = {"lon": r"degrees?[_ ]?e(ast)?", "lat": r"degrees?[_ ]?n(orth)?"}
_POSITION_NAMES = {
    "lon": r"(nav_|geo|node_)?lon(gitude)?(_\w+)?",
    "lat": r"(nav_|geo|node_)?lat(itude)?(_\w+)?",
}


class Rank(NamedTuple):
    """How well a variable serves a field. The lowest is the best."""

    kind: int
    evidence: int
    preference: float


@cache
def _ranks(field: str) -> tuple[dict[str, Rank], dict[str, Rank]]:
    """By standard name, and by lower-case name."""
    last = {kind: place for place, (kind, _, _) in enumerate(_KNOWN[field])}
    by_standard_name: dict[str, Rank] = {}
    by_name: dict[str, Rank] = {}
    for place, (kind, standard_names, names) in enumerate(_KNOWN[field]):
        for adapter in ADAPTERS if place == last[kind] else ():
            own = adapter.surface_names if kind == SURFACE_ONLY and field in MAIN_FIELDS else adapter.names
            names += " " + own.get(field, "") if kind <= SURFACE_ONLY else ""
        standard = standard_names.split()
        for order, name in enumerate([*standard, *names.lower().split()]):
            # Between two equal candidates for a main field, the user chooses.
            table = by_standard_name if order < len(standard) else by_name
            table.setdefault(name, Rank(kind, place, 0 if field in MAIN_FIELDS else order))
    return by_standard_name, by_name


def amend(file: File) -> None:
    """Add to a file's header what its model leaves unsaid."""
    for variable in file.variables.values():
        for key in {"Unit", "unit", "Units", "UNITS"} & set(variable.attrs):
            variable.attrs.setdefault("units", variable.attrs[key])
    for adapter in ADAPTERS:
        adapter.amend(file)
    supply(file, "ROSE", positive="up")  # ETOPO's relief of the surface of the Earth
    meanings = {"eta": "sea_surface_height_above_geoid", "depth": "sea_floor_depth"}
    for axis in file.variables.values():
        for term, name in formula_terms(axis.text("formula_terms")).items():
            if term in meanings and (found := named(file.variables, name)):
                supply(file, found.name, standard_name=meanings[term], units="m")


def formula_terms(text: str) -> dict[str, str]:
    """CF's "eta: zeta depth: h" as a table."""
    words = text.replace(":", " ").split()
    return dict(zip(words[::2], words[1::2], strict=False))


def named(variables: Mapping[str, Variable], name: str) -> Variable | None:
    """The variable of this name, or else of this name in another case."""
    alike = (variable for key, variable in variables.items() if key.lower() == name.lower())
    return variables.get(name) or next(alike, None)


def standard_name(variable: Variable) -> str:
    """Without the place on the cell that some models add to it."""
    name = variable.text("standard_name")
    places = "uvwt" if "velocity" in name else "wt"
    return re.sub(rf"_at_[{places}]_location$", "", name) if "_at_" in name else name


def description(variable: Variable) -> str:
    """The standard and long names, as plain lower-case words."""
    return f"{variable.text('standard_name')} {variable.text('long_name')}".lower().replace("_", " ")


def rank(variable: Variable, field: str) -> Rank | None:
    """How well a variable serves a field, or None where it is something else."""
    if (
        variable.kind not in "fiub"
        or not variable.dims
        or ("flag_values" in variable.attrs and field != "wet")
    ):
        return None
    by_standard_name, by_name = _ranks(field)
    stated = by_standard_name.get(standard_name(variable))
    common = by_name.get(variable.name.lower())
    if field == "floor" and not (stated or common) and len(variable.dims) >= 2:
        is_described = re.search("bathymetry|relief", description(variable))
        return Rank(IN_DOUBT, 0, 0) if is_described else None
    if (field.startswith("wind") or CAVEAT in variable.attrs) and (found := common or stated):
        return found._replace(kind=IN_DOUBT) if doubt(variable, field) else found
    if field not in MAIN_FIELDS:
        # Of two with one standard name, such as `zeta` and `zeta_detided`, the one with the usual name.
        return stated._replace(preference=stated.preference - 0.5 * bool(common)) if stated else common
    if stated or not common:
        return stated
    if _SOMETHING_ELSE.search(variable.text("standard_name").replace("_", " ")):
        return None
    words = description(variable)
    if doubt(variable, field):
        return common._replace(kind=IN_DOUBT)
    # These two only put a variable behind the others, and `ocean info` says so if it is used all the same.
    kind = DEPTH_MEAN if _DEPTH_MEAN.search(words) else GEOSTROPHIC if "geostrophic" in words else common.kind
    return common._replace(kind=kind)


def doubt(variable: Variable, field: str) -> str | None:
    """Why a variable that is named like a field may be something else."""
    if caveat := variable.text(CAVEAT):
        return caveat
    words = description(variable)
    described = f"is described as '{variable.text('long_name') or variable.text('standard_name')}'"
    if not field.startswith("wind"):
        return described if field == "floor" or _SOMETHING_ELSE.search(words) else None
    if height := variable.text(WIND_HEIGHT):
        return None if height == "10 m" else f"is at {height}, and not at 10 m"
    heights = {(float(number), unit[0]) for number, unit in _HEIGHT.findall(words)}
    return described if "stress" in words or (heights and (10, "m") not in heights) else None


def serves_any_depth(variable: Variable) -> bool:
    """Whether a variable without a depth axis is a mean over the depth, or lies at the floor."""
    stated = f"{variable.name[1:]} {variable.text('standard_name')} {variable.text('cell_methods')}".lower()
    return bool(re.search(r"^bar|depth: mean|sea_floor", stated) or _DEPTH_MEAN.search(description(variable)))


def land_value(mask: Variable) -> int | None:
    """A mask's value on land, where its names say."""
    stated = {"land_binary_mask": 1, "sea_binary_mask": 0}.get(standard_name(mask))
    return _MASKS.get(mask.name.lower()) if stated is None else stated


def may_be_mask(variable: Variable, given: Mask | None) -> bool:
    """Whether a variable is the land mask that was `given`, or else is named like one."""
    if given:
        return variable.name == given.variable
    unclear = re.fullmatch(r"(land_?|sea_?|land_?sea_?)?mask|lsm", variable.name.lower())
    return variable.kind in "fiub" and (land_value(variable) is not None or bool(unclear))


def is_coordinate(variable: Variable, which: str) -> bool:
    """Whether a variable holds `which` of "lon" and "lat"."""
    if variable.kind not in "fiu" or re.search("bnds|bounds|edges", variable.name):
        return False
    return bool(
        re.fullmatch(_POSITION_UNITS[which], variable.text("units").lower())
        or variable.text("standard_name") == {"lon": "longitude", "lat": "latitude"}[which]
        or re.fullmatch(_POSITION_NAMES[which], variable.name.lower())
    )


def is_synthetic(attrs: Mapping[str, Any]) -> bool:
    if "synthetic" in attrs:
        return str(attrs["synthetic"]).strip().lower() not in ("0", "false", "no")
    return bool(_NOT_REAL.search(str(attrs.get("title", ""))))
