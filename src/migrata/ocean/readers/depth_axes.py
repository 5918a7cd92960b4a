"""The depth axis of a variable: fixed depths, or levels that follow the terrain."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.fields.levels import Layers, Levels, Terrain
from migrata.ocean.readers import conventions, file_units
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import NOMINAL, NOMINAL_DEPTHS
from migrata.ocean.settings import OceanSettings

_NEAR_SURFACE = 10.0  # m: a top level this shallow stands for the surface
_NEAR_LEVEL = 10.0  # m: how far from a file's only level it may stand in
_UPPERMOST = 0.2  # a lone s-level within this share of the column from the surface is the model's top one
_MOST_ODD_COLUMNS = 0.05  # of a mesh's, in which levels may seem to be cut though they are not
_CUT = "holds only some of the model's terrain-following levels"
_TRANSFORMS = {"ocean_s_coordinate_g1": 1, "ocean_s_coordinate_g2": 2, "OLD": 1, "NEW": 2}
# ROMS's and CROCO's names for s, and for its stretching curve, at the cells' centres and between them.
_S_LEVELS = {"s_rho": ("s_rho sc_r", "Cs_r Cs_rho"), "s_w": ("s_w sc_w", "Cs_w")}


@dataclass(frozen=True)
class DepthAxis:
    """The dimension along which a variable's `levels` are stored, from the top down or the floor up."""

    dim: str
    top_first: bool
    levels: Levels
    # Where a model also has cells above its datum, for the tide to fill: those of all, in metres down.
    datum_edges: np.ndarray | None = field(default=None, kw_only=True)
    datum_centres: np.ndarray = field(default_factory=lambda: np.empty(0), kw_only=True)

    @property
    def is_moving(self) -> bool:
        """Whether the levels' heights come with each record."""
        return False

    @property
    def size(self) -> int:
        return len(self.datum_centres) or len(self.levels)

    def top(self, count: int, skip: int = 0) -> dict[str, int | slice]:
        """Where the top `count` levels but `skip` lie, in the order in which they are stored."""
        return {
            self.dim: slice(skip, count) if self.top_first else slice(self.size - count, self.size - skip)
        }


class DepthAxes:
    """Finds the levels of the variables on one domain. Those on the same levels share one `Levels`.

    `on_nodes` reads a variable such as the floor onto the domain.
    """

    def __init__(
        self,
        variables: Mapping[str, Variable],
        settings: OceanSettings,
        on_nodes: Callable[[Variable], np.ndarray],
    ) -> None:
        self._variables = variables
        self._settings = settings
        self._on_nodes = on_nodes
        self._found: list[Levels] = []
        self.files: set[str] = set()  # those that served

    def find(self, file: File, variable: Variable, taken: Sequence[str | None]) -> DepthAxis | None:
        """A variable's levels, given the dimensions `taken` by its nodes and time. None for one or none."""
        left = [dim for dim, size in variable.sizes.items() if dim not in taken and size > 1]
        if not left:
            return None
        known = {**self._variables, **file.variables}
        dim = left[-1]
        name = self._settings.axes.depth
        if name and name not in known:
            raise InputError(f"{file.source} has no '{name}'. Correct {self._settings.key('axes.depth')}.")
        named = known[name] if name and (dim in known[name].dims or dim not in known) else None
        along = (v for v in known.values() if v.dims == (dim,) and _is_depth(v))
        own = known.get(dim)
        axis = named or (own if own and _is_depth(own) and own.text("units") else next(along, own))
        if len(left) == 1 and _follows_terrain(dim, own or axis):
            return self._shared(self._over_terrain(file, dim, variable.sizes[dim], own or axis, known))
        if (
            axis
            and re.match("ocean_.*_coordinate", axis.text("standard_name"))
            and "zlevel" not in axis.text("standard_name")
        ):
            raise InputError(
                f"{axis} is an {axis.text('standard_name')}, which is not read here. Put the files on "
                "fixed depths."
            )
        if len(left) > 1 or not axis or not (named or _is_depth(axis)) or axis.size != variable.sizes[dim]:
            keys = " or ".join(self._settings.key(key) for key in ("axes.time", "axes.depth"))
            raise InputError(
                f"{variable} has a dimension '{left[0]}' that is not known as time or depth. Add the "
                f"file that holds its values, name its variable in {keys}, or keep one index of it."
            )
        return self._shared(self._fixed(dim, axis, known))

    def lone_level(self, file: File, variable: Variable) -> tuple[float, float] | None:
        """The depths in metres that a variable without levels stands for, or None for any."""
        for name in (*variable.dims, *variable.text("coordinates").split(), "depth"):
            axis = file.variables.get(name)
            if not axis or axis.kind not in "fiu":
                continue
            if axis.size != 1:
                if _follows_terrain("", axis) and np.nanmedian(axis.values()) < -_UPPERMOST:  # by node
                    return np.inf, np.inf
                continue
            if _follows_terrain(name, axis):
                known = {**self._variables, **file.variables}
                levels = self._over_terrain(file, name, 1, axis, known).levels
                share, depth = levels.centres[0, 0], np.r_[levels.sampling_depths, np.nan][0]
                if share > _UPPERMOST:
                    return (depth, depth) if np.isfinite(depth) else (np.inf, np.inf)
                return 0.0, np.nan_to_num(depth)
            if _is_depth(axis):
                with suppress(InputError):
                    depth = abs(axis.values().item()) * file_units.metres(axis, None, "")
                    return depth, depth
        return None if conventions.serves_any_depth(variable) else (0.0, 0.0)

    def _shared(self, axis: DepthAxis) -> DepthAxis:
        new = axis.levels
        for old in self._found:
            if old.centres.shape == new.centres.shape and np.allclose(old.centres, new.centres, rtol=1e-6):
                return replace(axis, levels=old)
        self._found.append(new)
        return axis

    def _fixed(self, dim: str, axis: Variable, known: Mapping[str, Variable]) -> DepthAxis:
        unit = self._settings.units.get("depth")
        key = self._settings.key("units.depth")
        scale = file_units.metres(axis, unit, key)
        stored = axis.values().ravel() * scale
        is_up = file_units.points_up(axis, unit)
        has_both_signs = stored.min() < 0 < stored.max()
        if has_both_signs and is_up is None:
            raise InputError(f'{axis} could be heights or depths. Set {key} = "m up" or "m down".')
        if is_up and stored.min() >= 0:
            raise InputError(
                f'{axis} counts upward, above the surface. If these are depths, set {key} = "m down".'
            )
        # Models that say "down" of negative heights are common, so one sign speaks for itself.
        scale *= -1 if stored.max() <= 0 or (has_both_signs and is_up) else 1
        depths = axis.values().ravel() * scale + 0.0
        steps = np.diff(depths)
        if not ((steps > 0).all() or (steps < 0).all()):
            raise InputError(f"{axis} does not run steadily down from the surface. Sort or correct it.")
        centres = np.sort(depths)
        bounds = known.get(axis.text("bounds") or axis.text("edges"))
        edges = np.unique((bounds.values() * scale).round(3)) if bounds else np.empty(0)
        edges = edges if has_both_signs else np.unique(np.abs(edges))
        if len(edges) != len(centres) + 1 or (centres < edges[:-1]).any() or (centres > edges[1:]).any():
            first = centres[1] - centres[0]
            last = centres[-1] - centres[-2]
            top = 0 if 0 <= centres[0] <= max(first, _NEAR_SURFACE) else centres[0] - first / 2
            edges = np.r_[top, (centres[1:] + centres[:-1]) / 2, centres[-1] + last / 2]
        self.files.add(axis.source)
        above = int(np.searchsorted(centres, 0))
        own_edges = np.r_[0, edges[above + 1 :]] if above else edges
        is_nominal = NOMINAL in axis.attrs or any(NOMINAL_DEPTHS in one.attrs for one in known.values())
        problem = "is on levels whose depths are only nominal" if is_nominal else None
        found = DepthAxis(
            dim, bool(steps[0] > 0), Levels(centres[above:, None], own_edges[:, None], None, problem)
        )
        return replace(found, datum_edges=edges, datum_centres=centres) if above else found

    def _over_terrain(
        self, file: File, dim: str, size: int, axis: Variable | None, known: Mapping[str, Variable]
    ) -> DepthAxis:
        formula = _Formula(file, dim, axis, known, self._on_nodes)
        s = formula.s(size)
        problem = None
        try:
            curve = formula.curve(s)
            terrain = formula.terrain()
        except _Lacking as lack:
            # The top level can be read all the same.
            curve = s
            terrain = Terrain(np.full((2, 1), np.nan), np.full((2, 1), np.nan))
            problem = f"is on terrain-following levels, whose depths need '{lack}'"
        self.files |= formula.files
        centres = np.sort(-np.column_stack([s, curve]), axis=0)
        edges = formula.edges(len(s))
        if edges is None:
            edges = np.vstack([[0, 0], (centres[1:] + centres[:-1]) / 2, [1, 1]])
        levels = Levels(centres, edges, terrain, problem)
        return DepthAxis(
            dim, bool(s[0] > s[-1]), levels if problem else as_far_as_cut(levels, centres[:, :1])
        )


def as_far_as_cut(levels: Levels, shares: np.ndarray, slack: float = 1.0) -> Levels:
    """Terrain-following levels, with what they cannot serve if some were cut off.

    They lie at `shares` [level, point] of the column. Whole ones leave no wider a gap at the surface or the
    floor than, `slack` times, that between the two levels there.
    """
    steps = np.diff(shares, axis=0)
    if len(shares) > 1:
        apart = steps > 1e-6  # levels that hold no water repeat the nearest that does
        first = np.take_along_axis(steps, apart.argmax(axis=0)[None], 0)[0]
        last = np.take_along_axis(steps[::-1], apart[::-1].argmax(axis=0)[None], 0)[0]
        has_two = apart.any(axis=0)
    if len(shares) == 1 or np.mean(has_two & (shares[0] > slack * first + 1e-6)) > _MOST_ODD_COLUMNS:
        return replace(levels, problem=_CUT)
    is_cut = has_two & (1 - shares[-1] > slack * last + 1e-6)
    if np.mean(is_cut) <= _MOST_ODD_COLUMNS:
        return levels
    assert levels.terrain is not None
    foot = 1.5 * levels.centres[-1] - 0.5 * levels.centres[-2]
    metres = np.tensordot(foot, levels.terrain.calm, axes=1).ravel()
    return replace(levels, reach=float(np.nanmin(metres, where=is_cut & (metres > 0), initial=1e4)))


def lone_level_notes(lone_level: tuple[float, float] | None) -> tuple[str, ...]:
    """A note where a variable's only level is not the surface."""
    deep = lone_level and lone_level[0] > _NEAR_LEVEL
    return (f"the files' only level lies at {_place(lone_level[0])}",) if lone_level and deep else ()


def _place(depth: float) -> str:
    return "the surface" if not depth else f"{depth:.4g} m" if np.isfinite(depth) else "an unknown depth"


def check_reach(
    label: str,
    levels: Levels | None,
    lone_level: tuple[float, float] | None,
    layers: Layers,
    stops_above_the_floor: Callable[[], bool],
) -> None:
    """Raise InputError where the sea holds these layers, but a variable's levels, or its only one, do not."""
    if levels and levels.problem and layers != 1:
        raise InputError(
            f"{label} {levels.problem}. Ask for no depth, to use the top level, or get "
            "files that give the levels' true depths."
        )
    if isinstance(layers, int):
        return
    top, bottom = min(layer[0] for layer in layers), max(layer[1] for layer in layers)
    if lone_level and (top - _NEAR_LEVEL > lone_level[1] or bottom + _NEAR_LEVEL < lone_level[0]):
        raise InputError(
            f"{label} has one level, at {_place(lone_level[1])}, far from the depth asked for. Ask for no "
            "depth, or get files with more levels."
        )
    if levels and bottom > levels.reach:
        raise InputError(
            f"{label} {_CUT}, which reach only {levels.reach:.3g} m. Ask for no greater depth than that, "
            "with ocean.depth, or get files with all the levels."
        )
    if levels is None or levels.follows_terrain:
        return
    first, last = levels.edges[[0, -1], 0]
    if top < first or (bottom > last and stops_above_the_floor()):
        depths = levels.depths
        raise InputError(
            f"{label} has levels from {depths[0]:.4g} to {depths[-1]:.4g} m, which do not "
            f"reach {top if top < first else bottom:g} m. Ask for {first:.4g}-{last:.4g} m, or "
            "get files with more levels."
        )


class _Lacking(Exception):
    """The name of a term that no file holds."""


class _Formula:
    """CF's sigma and s-coordinates, and ROMS's two transforms: the terms, wherever the files keep them."""

    def __init__(
        self,
        file: File,
        dim: str,
        axis: Variable | None,
        known: Mapping[str, Variable],
        on_nodes: Callable[[Variable], np.ndarray],
    ) -> None:
        self._file = file
        self._dim = dim
        self._known = known
        self._on_nodes = on_nodes
        self._terms = conventions.formula_terms(axis.text("formula_terms")) if axis else {}
        self._kind = axis.text("standard_name") if axis else ""
        self._own = axis.name if axis else dim
        self._s_names, self._curve_names = _S_LEVELS.get(dim, ("", "Cs_r"))
        self.files: set[str] = set()

    def _term(self, term: str, names: str) -> np.ndarray:
        wanted = f"{self._terms.get(term, '')} {names}".split()
        for name in wanted:
            variable = conventions.named(self._known, name)
            if variable and (name in self._file.variables or name not in self._file.attrs):
                self.files.add(variable.source)
                return self._on_nodes(variable) if len(variable.dims) >= 2 else variable.values().ravel()
            if name in self._file.attrs:
                return np.ravel(self._file.attrs[name]).astype(float)
        raise _Lacking(wanted[0] if wanted else term)

    def s(self, size: int) -> np.ndarray:
        for name in f"{self._own} {self._terms.get('s', '')} {self._s_names}".split():
            with suppress(_Lacking):
                s = self._term("", name)
                if len(s) == size and ((s >= -1) & (s <= 0)).all():
                    return s
        with suppress(_Lacking):
            return self._even(size)
        raise InputError(
            f"{self._file.source}: '{self._dim}' must run between -1 and 0. Restore the model's own values."
        )

    def _even(self, size: int) -> np.ndarray:
        """ROMS's and CROCO's s, where their whole stretching curve shows that no level was cut off."""
        curve = self._term("C", self._curve_names)
        is_uneven = "Vstretching" in self._known and self._known["Vstretching"].values().max() == 5
        if self._dim not in _S_LEVELS or is_uneven or len(curve) != size or size < 2:
            raise _Lacking(self._dim)
        steps = np.diff(curve)
        if (steps <= 0).any() or 1 + curve[0] > steps[0] + 1e-6 or -curve[-1] > steps[-1] + 1e-6:
            raise _Lacking(self._dim)
        return np.linspace(-1, 0, size) if self._dim == "s_w" else (np.arange(size) + 0.5) / size - 1

    def curve(self, s: np.ndarray) -> np.ndarray:
        if self._kind == "ocean_sigma_coordinate":
            return s
        if self._kind == "ocean_s_coordinate" and "C" not in self._terms and "a" in self._terms:
            a, b = self._term("a", "").item(), self._term("b", "").item()
            # Song and Haidvogel (1994).
            hump = np.tanh(a * (s + 0.5)) / (2 * np.tanh(a / 2)) - 0.5 if a else s
            return (1 - b) * (np.sinh(a * s) / np.sinh(a) if a else s) + b * hump
        curve = self._term("C", self._curve_names)
        if len(curve) != len(s):
            raise _Lacking(self._curve_names.split()[0])
        return curve

    def terrain(self) -> Terrain:
        h = self._term("depth", "h")
        zero, one = 0 * h, 1 + 0 * h
        if self._kind == "ocean_sigma_coordinate":
            return _terrain([zero, h], [zero, one])
        hc = self._term("depth_c", "hc") + zero
        if self._kind == "ocean_s_coordinate":
            hc = np.minimum(hc, h)
            return _terrain([hc, h - hc], [one, zero])
        stated = _TRANSFORMS.get(self._kind) or _TRANSFORMS.get(str(self._file.attrs.get("VertCoordType")))
        transform = self._term("", "Vtransform") if "Vtransform" in self._known or not stated else stated
        # A flat that stands above the calm surface has even levels when it floods.
        below = np.maximum(h, 1e-3)
        share = np.where(h > 0, hc / below, 1) if transform == 1 else hc / (hc + below)
        return _terrain([h * share, h * (1 - share)], [share, 1 - share])

    def edges(self, count: int) -> np.ndarray | None:
        """Those of the cells round `count` centres, where the files hold them."""
        with suppress(_Lacking):
            curve = self._term("", _S_LEVELS["s_w"][1])
            is_given = any(
                name in self._known or name in self._file.attrs for name in _S_LEVELS["s_w"][0].split()
            )
            s = self._term("", _S_LEVELS["s_w"][0]) if is_given else np.linspace(-1, 0, len(curve))
            if len(s) == len(curve) == count + 1 and s.max() <= 0:
                return np.sort(-np.column_stack([s, curve]), axis=0)
        return None


def _terrain(calm: list[np.ndarray], rise: list[np.ndarray]) -> Terrain:
    return Terrain(np.array(calm, np.float32), np.array(rise, np.float32))


def _follows_terrain(dim: str, axis: Variable | None) -> bool:
    return dim in _S_LEVELS or bool(
        axis and re.match(r"ocean_s(igma)?_coordinate", axis.text("standard_name"))
    )


def _is_depth(axis: Variable) -> bool:
    return bool(
        "positive" in axis.attrs
        or axis.text("axis") == "Z"
        or axis.text("standard_name") == "depth"
        or re.fullmatch(r"depth\w?|z|lev(el)?|elevation", axis.name.lower())
    )
