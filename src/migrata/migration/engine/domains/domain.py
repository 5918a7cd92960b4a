"""What the processes ask of a domain, and the rows through which they ask it."""

from abc import ABC, abstractmethod

import numpy as np

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import Quantity, process, working
from migrata.migration.engine.parts import Districts, Points
from migrata.migration.engine.places import locate
from migrata.migration.engine.planes import Plane
from migrata.migration.engine.step import DISPLACE, SENSE, Probe, Step
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import Floats, inline, most
from migrata.migration.world import World

_SAME_WARMTH = 1e-5  # C; smaller differences are float32 rounding


@process(
    *working("corner_0", "corner_1", "corner_2", "corner_3", "nearest", integer=True),
    *working("weight_0", "weight_1", "weight_2", "weight_3", "unused", "walks"),
    *working(*(f"weight_{corner}_{axis}" for axis in "xy" for corner in (1, 2, 3))),
)
def place(step: Step) -> None:
    step.keep(step.domain.quantities)


@process(*working("x_east", "x_north", "y_east", "y_north"))
def scale(step: Step) -> None:
    """How far along the domain's axes a metre east and a metre north go."""
    locate(step, step.now)
    step.domain.measure(step, step.now)


@inline
def in_metres(fish: Block, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """East and north, for a vector along the domain's axes."""
    scale = 1.0 / (fish.x_east * fish.y_north - fish.x_north * fish.y_east)
    return (x * fish.y_north - y * fish.x_north) * scale, (y * fish.x_east - x * fish.y_east) * scale


@inline
def along_axes(fish: Block, east: Floats, north: Floats) -> tuple[Floats, Floats]:
    return east * fish.x_east + north * fish.x_north, east * fish.y_east + north * fish.y_north


@inline
def squared_scale(fish: Block) -> Floats:
    """The square of how far a metre goes along the domain's axis on which that is farther."""
    along_x = fish.x_east * fish.x_east + fish.x_north * fish.x_north
    along_y = fish.y_east * fish.y_east + fish.y_north * fish.y_north
    return most(along_x, along_y)


@inline
def is_warmer(
    fish: Block, step: int, neighbour: int, warmth: Floats, best: Floats, best_draw: Floats
) -> tuple[Floats, Floats]:
    """Whether a neighbouring node beats the best so far, and the draw by which it settles ties."""
    draw = noise.uniform(fish, step, noise.TIES + neighbour)
    return (warmth > best + _SAME_WARMTH) | ((warmth >= best - _SAME_WARMTH) & (draw > best_draw)), draw


class DomainKernels(ABC):
    """Methods that take a step add kernels to it, at the probe's `sampling` phase or else at SENSE.

    A fish is at (`cell_x` + `offset_x`, `cell_y` + `offset_y`), in the domain's own coordinates. All but
    `locate` and `displace` work where it was last located.
    """

    nodes: int  # in a plane
    cells: int
    cell_row: tuple[int, int]  # the row that names the cell where a fish was located, and its spare low bits
    halo: float  # how far from a prepared district, in its own units, an animal may look with no check
    fineness_row: int  # cells in a unit of the domain's coordinates, at the smallest that this step has met
    quantities: tuple[Quantity, ...] = ()  # the domain's own rows

    def __init__(self, world: World) -> None:
        self.world = world

    @abstractmethod
    def arranged(self, values: np.ndarray) -> np.ndarray:
        """[..., *shape] as [..., nodes]."""

    @property
    @abstractmethod
    def districts(self) -> Districts: ...

    @abstractmethod
    def cells_felt(self, districts: np.ndarray) -> np.ndarray:
        """Flags for the cells of the flagged districts, and those whose nodes an animal there may feel."""

    @abstractmethod
    def cells_at(self, x: np.ndarray, y: np.ndarray, faces: np.ndarray) -> np.ndarray:
        """Those of some fish, from their whole coordinates and their row `face`."""

    @abstractmethod
    def nodes_of(self, cells: np.ndarray | None) -> Points:
        """Those of the flagged cells, or of all."""

    @abstractmethod
    def turns(self, points: Points, on_faces: bool) -> np.ndarray:
        """float32 [point, axis, east or north]: how far along the domain's axes a metre goes."""

    @abstractmethod
    def slopes_of(self, values: np.ndarray, on_faces: bool) -> np.ndarray:
        """[field, node or triangle, axis]: how `values` [field, *shape] grow along the domain's axes."""

    @abstractmethod
    def place(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For new fish: the int32 that starts in the row `face`, and a sort key under 2**38."""

    @abstractmethod
    def locate(self, step: Step, probe: Probe) -> None:
        """At the fish or, if the probe looks ahead, (`ahead_x`, `ahead_y`) from it. The fish stays."""

    @abstractmethod
    def interpolate(self, step: Step, probe: Probe, plane: Plane, first: int, second: int) -> None:
        """A plane with one level, into two rows."""

    @abstractmethod
    def corners(self, step: Step, probe: Probe) -> None:
        """`corner_N` and `weight_N`, for N from 0 to 3."""

    @abstractmethod
    def nearest(self, step: Step, probe: Probe) -> None:
        """`nearest`."""

    @abstractmethod
    def slopes(self, step: Step, phase: int = SENSE) -> None:
        """`weight_N_x` and `weight_N_y`: how the weights from 1 on change along each axis."""

    @abstractmethod
    def measure(self, step: Step, probe: Probe) -> None:
        """`x_east`, `x_north`, `y_east` and `y_north`."""

    @abstractmethod
    def position(self, step: Step) -> None:
        """`longitude` and `latitude`."""

    @abstractmethod
    def toward_ground(self, step: Step) -> None:
        """`ground_east` and `ground_north`, of any length; NaN where there is no way."""

    @abstractmethod
    def toward_warmest(self, step: Step, plane: Plane, level_row: int) -> None:
        """`warmest_east` and `warmest_north`, likewise: to the warmest neighbour of the nearest node."""

    @abstractmethod
    def displace(self, step: Step, strands: bool, phase: int = DISPLACE) -> None:
        """Move by (`shift_x`, `shift_y`), of which (`kick_x`, `kick_y`) is dispersion.

        That part reflects off the coast and off dry ground, and is left as it was last turned.
        The rest slides. See `coast.py` for what it must also set.
        """

    @abstractmethod
    def dry(self, step: Step, row: int) -> None:
        """Over a half in that row where the sea is dry."""
