"""What a scenario needs on a machine that cannot see its files."""

import glob
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from migrata.core.memory import check_memory
from migrata.migration.release.depths import water_depth
from migrata.migration.scenario import Scenario
from migrata.migration.world import World
from migrata.ocean import Mesh, Selection
from migrata.ocean.fields.levels import Layers

Files = dict[str, dict[str, bytes]]
"""For each path, the files that make it up."""


def read_all(world: World) -> None:
    """Read every field on the dates and at the depths that a world can need, for a `Cut` to keep."""
    for model in world.models:
        ocean = model.ocean
        records = set(model.records.tolist())
        levels = max(len(ocean.depths), 1) if world.has_depth else 1
        size = 4.0 * len(records) * ocean.sea.size * levels * len(ocean.fields)
        check_memory(3 * size, "Sending the fields", "Let the workers see the files, or use a smaller box.")
        everywhere = Selection(np.arange(ocean.sea.size), ocean.sea.shape)
        for record in sorted(records):
            ocean.dry(record)
            for name in ocean.fields:
                ocean.read_at(name, record, everywhere, _layers(model, name))
        if world.has_depth or "floor" in ocean.fields:
            water_depth(ocean)
        if world.grounds and ocean.dries and isinstance(ocean.domain, Mesh):
            model.grounds.way()  # which looks for flats that never flood


def _layers(world: World, name: str) -> Layers | None:
    levels = world.ocean.levels(name) if world.has_depth or world.depth_curve is not None else None
    if levels is None:
        return None
    return len(levels) if world.has_depth else [(0.0, float(world.curve_levels.depths[-1]))]


def needs_of(world: World) -> tuple[object, ...]:
    """That on which `read_all` depends, in one ocean."""
    fields = tuple(model.fields for model in world.ocean.models)
    return world.clock, fields, world.has_depth, world.scenario.fish.depth_curve, bool(world.grounds)


def pack_files(scenario: Scenario, only: Collection[Path | None] | None = None) -> Files:
    """Those that the scenario names, apart from the ocean's."""
    packed = {}
    for path in (each for each in scenario.files if only is None or each in only):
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
