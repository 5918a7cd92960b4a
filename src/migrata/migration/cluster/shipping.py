"""What a scenario needs on a machine that cannot see its files."""

import glob
from collections.abc import Hashable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np

from migrata.core.errors import InputError
from migrata.core.memory import check_memory
from migrata.migration.engine import Engine, Steering
from migrata.migration.scenario import Scenario
from migrata.migration.world import World
from migrata.ocean import Grid, Ocean, Selection

_DESCRIPTION = (
    *(
        "settings",
        "domain",
        "land",
        "sea",
        "water",
        "shoreline",
        "fields",
        "available",
        "synthetic",
        "records",
        "depths",
        "times",
    ),
    *("notes", "unused", "sources", "dries", "_fill", "holds_stokes_drift"),
)
_READING = (
    "timeline",
    "read",
    "read_levels",
    "read_columns",
    "levels",
    "water_depth",
    "dry",
    "require_depth",
)


class ShippedOcean(Ocean):
    """An ocean that remembers what was read of it. Pickled, it takes that along and leaves its files behind.

    So only the dates, depths and variables that the runs use are sent.
    """

    notes = unused = sources = dries = on_faces = c_grid = up_is_across_levels = whole_domain = None  # type: ignore[assignment]  # values, in place of properties

    def __init__(self, source: Ocean) -> None:
        vars(self).update({name: getattr(source, name) for name in _DESCRIPTION}, paths=[])
        vars(self).update({name: partial(self._recall, name) for name in _READING})
        across = "up" in source.fields and source.up_is_across_levels
        vars(self).update(c_grid=source.c_grid, up_is_across_levels=across, whole_domain=source.whole_domain)
        self._source: Ocean | None = source
        self._known: dict[Hashable, Any] = {}
        self._used: dict[frozenset[str], Self] = {}
        self._lattice: Self | None = None
        vars(self).update(on_faces=(faces := source.on_faces) and type(self)(faces))

    @property
    def size(self) -> int:
        """The bytes that were read."""
        own = sum(getattr(values, "nbytes", 0) for values in self._known.values())
        views = (*self._used.values(), self._lattice, self.on_faces)
        return own + sum(view.size for view in views if view and view is not self)

    def using(self, *names: str) -> Self:
        if frozenset(names) not in self._used and self._source:
            view = self._source.using(*names)
            self._used[frozenset(names)] = self if view is self._source else type(self)(view)
        return self._used[frozenset(names)]

    def gridded(self, spacing: float | None = None) -> Self:
        if self._lattice is None and self._source and not isinstance(self.domain, Grid):
            self._lattice = type(self)(self._source.gridded())
        return self._lattice or self

    def pack(self, world: World) -> None:
        """Read all that a world on this ocean will ask for."""
        size = 4.0 * len(world.records) * self.sea.size * len(self.fields)
        check_memory(3 * size, "Sending the fields", "Use a smaller box or fewer days.")
        engine = Engine(world, keep=False, threads=1).models[0]
        sensed = [
            quantity.name for name, quantity in engine.catalogue.senses.items() if name in world.ocean.fields
        ]
        engine.forcing.expect_levels(2**15)
        for frames, record in product(
            engine.plan(Steering(), sensed).frames.values(), engine.forcing.ticks.records
        ):
            frames.prepare(0, int(record), engine.forcing.part)
        for name in world.ocean.fields:
            world.first_field(name)
        if world.grounds and not isinstance(self.domain, Grid):
            _ = world.distance  # which looks for flats that never flood
        if world.scenario.behaviour.kind == "network":
            # Evolution also looks at the fields outside the engine, and solves the optimum on a lattice.
            for ocean in (world.ocean, world.ocean.gridded()) if world.grounds else (world.ocean,):
                for name, record in product(ocean.fields, world.clock.records(ocean)[1]):
                    ocean.read(name, int(record))

    def require(self, *names: str) -> None:
        if self._source:
            self._source.require(*names)
        for name in set(names) - set(self.fields):
            raise InputError(f"The ocean files have no {name}. Add files that do.")

    def read_at(self, name: str, record: int, at: Selection, layers: Any = None) -> np.ndarray:
        return self._everywhere("read_at", layers, name, record)[
            : layers if isinstance(layers, int) else None, at.flat
        ]

    def read_rates(
        self, record: int, at: Selection, layers: Any = None, by_volume: bool = False, into: Any = None
    ) -> np.ndarray:
        rates = self._everywhere("read_rates", layers, record, by_volume=by_volume)[
            at.flat, : layers if isinstance(layers, int) else None
        ]
        if into:
            into[0][into[1]] = rates
        return rates

    def _everywhere(self, method: str, layers: Any, *arguments: Any, **options: Any) -> np.ndarray:
        key = (
            method,
            arguments,
            *options.values(),
            tuple(layers) if isinstance(layers, list) else bool(layers),
        )
        if key not in self._known and self._source:
            at = Selection(np.arange(self.sea.size), self.sea.shape)
            self._known[key] = getattr(self._source, method)(*arguments, at, layers, **options)
        return self._known[key]

    def _recall(self, method: str, *arguments: Any) -> Any:
        key = method, *(tuple(each.tolist()) if isinstance(each, np.ndarray) else each for each in arguments)
        if key not in self._known and self._source:
            self._known[key] = getattr(self._source, method)(*arguments)
        found = self._known[key]
        return found.copy() if isinstance(found, np.ndarray) else found

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None}

    def __repr__(self) -> str:
        return f"{self.size / 1e6:,.0f} MB of ocean fields on a {self.domain}"


def pack_files(scenario: Scenario) -> dict[str, dict[str, bytes]]:
    """For each path that the scenario names, apart from the ocean's, the files that make it up."""
    packed = {}
    for path in scenario.files:
        if path.is_dir():
            parts = [path / "networks.nc"] if path == scenario.behaviour.networks else list(path.iterdir())
        else:
            parts = (
                list(path.parent.glob(f"{glob.escape(path.stem)}.*"))
                if path.suffix.lower() == ".shp"
                else [path]
            )
        folder = path.name if path.is_dir() else ""
        packed[str(path)] = {Path(folder, p.name).as_posix(): p.read_bytes() for p in parts if not p.is_dir()}
    return packed


def unpack_files(packed: Mapping[str, Mapping[str, bytes]], folder: Path) -> dict[str, str]:
    """Write the files into a folder, and say where each path now lies."""
    places = {}
    for number, (path, parts) in enumerate(packed.items()):
        for name, content in parts.items():
            (file := folder / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        places[path] = str(folder / str(number) / Path(path).name)
    return places


def relocated(scenario: Scenario, places: Mapping[str, str]) -> Scenario:
    """The scenario with some of its paths replaced."""

    def replaced(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: replaced(item) for key, item in value.items()}
        return places.get(value, value) if isinstance(value, str) else value

    return Scenario.from_dict(replaced(scenario.model_dump(mode="json", exclude_unset=True)))
