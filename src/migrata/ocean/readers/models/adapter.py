"""What an adapter says about one model's files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from migrata.ocean.readers.files import File, Variable

# Attributes that an adapter may add to a variable, for what CF has no way to say.
ON_FACES = "migrata_on_faces"  # a current on the cell faces "before" or "after" the node of its own index
ZERO_IS_LAND = "migrata_zero_is_land"  # the model may write 0 on land and in rock
NOMINAL = "migrata_nominal"  # an axis of degrees or depths that stops being true somewhere on the grid
NOMINAL_DEPTHS = "migrata_nominal_depths"  # on a variable which shows that of all the run's depths
MAY_FOLLOW_TERRAIN = "migrata_may_follow_terrain"  # the model gives the same depths whether or not it does
STAMPS = "migrata_stamps"  # where in its period a mean is stamped: "start", "end", "last step" or "unsaid"
MISSING_IS_DRY = "migrata_missing_is_dry"  # on a mesh, the model writes no value where there is no water
WITH_THE_LEVELS = "migrata_with_the_levels"  # a vertical current that is relative to the moving levels
OPEN_NODES = "migrata_open_nodes"  # the numbers of the nodes on a mesh's open boundary
NO_OPEN_RIM = "migrata_no_open_rim"  # on a variable of a whole mesh, of a model that has no open boundaries
POINTS = "migrata_points"  # "east-north", "grid" or "" for unknown, whatever the standard name says
TURNED_FRAME = "migrata_turned_frame"  # a vector on a mesh that points by the model's own, moved, poles
WIND_HEIGHT = "migrata_wind_height"  # such as "10 m"
WITH_STOKES_DRIFT = "migrata_with_stokes_drift"  # whether a current includes it
MAY_BE_TEOS10 = "migrata_may_be_teos10"  # the model labels it the same, whichever kind it is
CAVEAT = "migrata_caveat"  # why a variable is not quite the field that it is named like
PARTITION = "migrata_partition"  # of a file that is one part of a mesh: the program that merges them

Where = Mapping[str, int | slice]
_STORAGE = ("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned", "long_name")


@dataclass(frozen=True)
class Adapter:
    """The names in a model's files, which outlive regridding, and a way to mend its own files' headers.

    Names are separated by spaces, and their case does not matter. Of those for a field other than
    temperature, salinity and currents, the first that the files hold is used.
    """

    names: Mapping[str, str] = field(default_factory=dict)  # by field
    surface_names: Mapping[str, str] = field(default_factory=dict)  # of fields kept only at the surface
    centres: tuple[tuple[str, str], ...] = ()  # longitude and latitude of the cell centres
    sea_masks: str = ""  # 0 on land
    face_masks: tuple[str, str] = ("", "")  # likewise, for the faces along x and along y
    amend: Callable[[File], None] = lambda file: None  # adds the attributes that the model leaves out


def supply(file: File, name: str, **attrs: str) -> None:
    """Give a variable these attributes, if the file holds it and it lacks them."""
    if name in file.variables:
        for key, value in attrs.items():
            file.variables[name].attrs.setdefault(key, value)


def restate(file: File, name: str, **attrs: object) -> None:
    """Give a variable these attributes in place of its own, if the file holds it."""
    if name in file.variables:
        file.variables[name].attrs.update(attrs)


def move_to_axis(file: File, variable: Variable, old: str, new: str) -> None:
    """Give one of a variable's dimensions another name."""
    sizes = {new if dim == old else dim: size for dim, size in variable.sizes.items()}
    file.variables[variable.name] = replace(variable, sizes=sizes)


def describe_mesh(file: File, faces: str, nodes: str) -> None:
    """Add UGRID's description of the mesh in these variables, if the file holds it and lacks one."""
    if faces in file.variables and not any(
        v.text("cf_role") == "mesh_topology" for v in file.variables.values()
    ):
        attrs = {"cf_role": "mesh_topology", "face_node_connectivity": faces, "node_coordinates": nodes}
        file.variables["its mesh"] = Variable("its mesh", file.source, {}, attrs, "i", None)


def mark(file: File, dims: set[str], key: str, value: object = True) -> None:
    """Give this attribute to every variable that lies along one of these dimensions."""
    for variable in file.variables.values():
        if dims & set(variable.dims):
            variable.attrs[key] = value


@dataclass(frozen=True, eq=False)
class _Computed:
    dims: tuple[str, ...]
    read: Callable[[Where], np.ndarray]
    like: Variable

    @property
    def encoding(self) -> dict[str, Any]:
        return {"preferred_chunks": self.like.compressed_chunks()}

    def __getitem__(self, index: tuple[int | slice, ...]) -> np.ndarray:
        return self.read(dict(zip(self.dims, index, strict=True)))


def computed(
    file: File, name: str, like: Variable, read: Callable[[Where], np.ndarray], **attrs: Any
) -> None:
    """Add a variable that is shaped and placed `like` another, and whose values are worked out when read."""
    attrs = {key: value for key, value in like.attrs.items() if key not in _STORAGE} | attrs
    stored = _Computed(like.dims, read, like)
    file.variables[name] = Variable(name, like.source, like.sizes, attrs, "f", stored)


def one_index(variable: Variable, dim: str, index: int) -> Variable:
    """A variable without one of its dimensions."""
    sizes = {other: size for other, size in variable.sizes.items() if other != dim}
    stored = _Computed(tuple(sizes), partial(_at_index, variable, {dim: index}), variable)
    return replace(variable, sizes=sizes, attrs=dict(variable.attrs), stored=stored)


def _at_index(variable: Variable, fixed: Where, where: Where) -> np.ndarray:
    return variable.raw({**where, **fixed})
