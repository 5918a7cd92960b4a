"""Which way a vector's components point, and whether currents already hold the waves' drift."""

import re

from migrata.core.errors import InputError
from migrata.ocean.readers.conventions import description
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.models.adapter import ON_FACES, POINTS, TURNED_FRAME, WITH_STOKES_DRIFT
from migrata.ocean.settings import OceanSettings

_WAVES = r"(?<!navier.)\b(stokes|waves?)\b"
_WITHOUT_WAVES = rf"\b(without|excluding|excl\.|no|not includ\w+)( the)? ({_WAVES}\W*(drift)?\W*)+"


def orientation(variable: Variable) -> str | None:
    """Whether a vector points "east-north" or along the "grid", or None where no convention says."""
    standard = variable.text("standard_name")
    if POINTS in variable.attrs:
        return variable.text(POINTS) or None
    if re.search("eastward|northward", standard):
        return "east-north"
    if re.search(r"(^|_)[xy]_", standard) or ON_FACES in variable.attrs:
        return "grid"
    return "east-north" if re.search("(ward|east|north)$|^(east|north)ward_|^water_", variable.name) else None


def given_orientation(settings: OceanSettings, name: str) -> str | None:
    """What the settings say of the vector whose eastward field is `name`. One word is for the currents."""
    if isinstance(settings.vectors, dict):
        return settings.vectors.get(_key(name))  # type: ignore[call-overload]
    return settings.vectors if name == "east" else None


def along_axes(u: Variable, v: Variable, settings: OceanSettings, name: str, staggered: bool = False) -> bool:
    """Whether the vector whose eastward field is `name` is stored along the domain's own axes."""
    said = {orientation(u), orientation(v)}
    if said == {None} and staggered:
        said = {"grid"}
    stated = said.pop() if len(said) == 1 else None
    for_any = settings.vectors if isinstance(settings.vectors, str) else None
    chosen = given_orientation(settings, name) or stated or for_any
    if not chosen:
        key = "ocean.vectors" if name == "east" and not settings.vectors else f"ocean.vectors.{_key(name)}"
        raise InputError(
            f"{u} and '{v.name}' could point east and north, or along the grid. Set {key} = "
            '"east-north" or "grid".'
        )
    return chosen == "grid"


def along_mesh(u: Variable, v: Variable, settings: OceanSettings, name: str, x_axis: object) -> bool:
    """Likewise on a mesh, whose `x_axis` is None where it points east."""
    if TURNED_FRAME not in u.attrs:
        return x_axis is not None and along_axes(u, v, settings, name)
    given = given_orientation(settings, name)
    if given != "east-north" and not settings.euler_angles:
        raise InputError(
            f"{u} and '{v.name}' have not been turned back from the model's own poles. Give the three angles "
            "of its namelist.config, as in ocean.euler_angles = [50, 15, -90]. They are [0, 0, 0] for a "
            "model that was not turned."
        )
    return given != "east-north"


def _key(name: str) -> str:
    return name.removesuffix("east").removesuffix("_") or "currents"


def holds_stokes_drift(current: Variable) -> bool | None:
    """Whether its model adds that drift to a current; None where only its description suggests so."""
    if WITH_STOKES_DRIFT in current.attrs:
        return bool(current.attrs[WITH_STOKES_DRIFT])
    words = f"{description(current)} {current.text('comment')}".lower()
    return None if re.search(_WAVES, re.sub(_WITHOUT_WAVES, "", words)) else False
