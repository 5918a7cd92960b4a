"""MARS: a C-grid on s-levels, whose formula spells its variables in another case than the file does."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import ON_FACES, Adapter, mark, supply


def _amend(file: File) -> None:
    mark(file, {"ni_u", "nj_v"}, ON_FACES, "after")
    if "Csu_sig" in file.variables and (level := file.variables.get("level")):
        # Its own stretching curve, which need not be the one that CF's formula gives.
        supply(file, "level", standard_name="ocean_s_coordinate")
        terms = level.text("formula_terms") or "s: SIG eta: XE depth: H0 depth_c: hc"
        level.attrs["formula_terms"] = f"{terms} C: Csu_sig"


# `U` and `V` are the means over the depth.
ADAPTER = Adapter(
    names={"salinity": "SAL", "east": "UZ", "north": "VZ", "up": "WZ", "diffusivity": "KZ", "surface": "XE"},
    amend=_amend,
)
