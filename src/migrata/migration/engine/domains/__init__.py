"""The engine's kernels for each kind of domain."""

from migrata.migration.engine.domains.domain import DomainKernels
from migrata.migration.engine.domains.grid import GridKernels
from migrata.migration.engine.domains.mesh import MeshKernels
from migrata.migration.world import World
from migrata.ocean import Mesh


def domain_of(world: World) -> DomainKernels:
    return MeshKernels(world) if isinstance(world.ocean.domain, Mesh) else GridKernels(world)
