"""From settings to fields: the main ones, then whatever else the files hold, then each extra field."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from migrata.core.errors import InputError, listing
from migrata.core.inputs import note_reading
from migrata.ocean.fields.box import Box, Within
from migrata.ocean.fields.field import Contents, Field
from migrata.ocean.fields.potential import CONSERVATIVE, Potential
from migrata.ocean.fields.resampled import FromMesh, Resampled
from migrata.ocean.readers import conventions, vectors
from migrata.ocean.readers.files import File, Handles, find_paths, open_file
from migrata.ocean.readers.grids.coordinates import NoPositions
from migrata.ocean.readers.grids.reader import GridReader, NoSea, resampled
from migrata.ocean.readers.inventory import InDoubt, Inventory, Series, paired
from migrata.ocean.readers.meshes.finding import ask_for_faces, find_mesh
from migrata.ocean.readers.models.adapter import MAY_BE_TEOS10
from migrata.ocean.settings import (
    HELPERS,
    MAIN_FIELDS,
    VECTORS,
    ExtraSource,
    OceanSettings,
    SourceSettings,
)

_PARTNERS = dict(VECTORS)
_CURRENTS = {
    conventions.GEOSTROPHIC: "the currents are geostrophic, with no drift by wind or tide",
    conventions.DEPTH_MEAN: "the currents are means over the whole depth",
}
_KINDS = {  # without TEOS-10, and with it
    "temperature": ("sea_water_potential_temperature", CONSERVATIVE),
    "salinity": ("sea_water_practical_salinity", "sea_water_absolute_salinity"),
}


class Reader(Protocol):
    """Reads the variables on one kind of domain."""

    contents: Contents
    """The main fields, which set the domain and the coast."""

    def fields(self, series: Mapping[str, Series]) -> dict[str, Field] | None:
        """One more field, or a vector's two; None where they are not on this domain."""


@dataclass
class Opened:
    """`contents` with every field, and what else is known of the files."""

    contents: Contents
    label: str
    variables: list[str]
    holdings: dict[str, str]  # the variables of each file, in a few words
    synthetic: bool
    essential: tuple[str, ...]  # the fields that set the domain
    left_out: dict[str, InputError]  # fields that the files hold, but that cannot be read
    within: Callable[[Within], "Opened"]  # another part of the grid, from the same headers
    holds_stokes_drift: bool | None = False  # whether the currents do; None if they may
    extra_paths: list[Path] = field(default_factory=list)


def open_files(paths: list[Path], settings: OceanSettings, handles: Handles) -> Iterator[File]:
    """The headers of these files, and of the settings' addresses."""
    note_reading(*paths)
    yield from (open_file(path, handles, bool(settings.absent_chunks)) for path in paths)
    if settings.addresses:
        from migrata.ocean.readers.remote.addresses import open_addresses

        yield from (remote.file() for remote in open_addresses(settings))


def open_fields(files: Iterable[File], settings: OceanSettings, handles: Handles, within: Within) -> Opened:
    """Find, check and join everything that the settings ask for, on the part of a grid `within` a box."""
    beside = {name: extra for name, extra in settings.extra.items() if not extra.files}
    apart = {name: extra for name, extra in settings.extra.items() if extra.files}
    wanted = {name: variable for name, variable in settings.wanted().items() if name not in apart}
    wanted |= {name: extra.variable for name, extra in beside.items()}
    units = settings.units | {
        key: unit for name in beside for key, unit in beside[name].unit_table(name).items()
    }
    settings = settings.model_copy(update={"units": units})
    within = Box(*settings.box.lon, *settings.box.lat) if settings.box else within
    return _assemble(Inventory(files, wanted, settings), settings, handles, within)


def _assemble(inventory: Inventory, settings: OceanSettings, handles: Handles, within: Within) -> Opened:
    left_out: dict[str, InputError] = {}
    groups = _find_series(inventory, left_out)
    main = {name: series for group in groups for name, series in group.items() if name in MAIN_FIELDS}
    for name in main.keys() & _KINDS.keys() if settings.teos10 is not None else ():
        for piece, _ in main[name].records:
            piece.variable.attrs["standard_name"] = _KINDS[name][bool(settings.teos10)]
    names = [name for name, variable in inventory.variables.items() if len(variable.dims) >= 2]
    if not groups:
        for error in left_out.values():
            raise error
        raise InputError(
            f"{inventory.label} has no variable known as temperature, salinity or currents; it holds "
            f"{listing(names, most=12) or 'no grid'}. If one of them is, name it in ocean.variables."
        )
    reader = _reader(inventory, main or groups[0], settings, within)
    contents = reader.contents
    opened = Opened(
        contents,
        inventory.label,
        names,
        inventory.holdings,
        inventory.synthetic,
        tuple(contents.fields),
        left_out,
        partial(_assemble, inventory, settings, handles),
    )
    for group in groups:
        if not group.keys() & contents.fields.keys():
            _add_group(opened, reader, inventory, group, settings)
    contents.notes += filter(None, [_CURRENTS.get(inventory.kind("east") or 0) if "east" in main else None])
    contents.notes += inventory.notes
    if settings.teos10 is None and any(one.variable.attrs.get(MAY_BE_TEOS10) for one in main.values()):
        contents.notes.append(f"if the model ran with TEOS-10, set {settings.key('teos10')} = true")
    if "east" in main and "stokes_east" in contents.fields and not inventory.wanted["stokes_east"]:
        opened.holds_stokes_drift = vectors.holds_stokes_drift(main["east"].variable)
        if opened.holds_stokes_drift is not False:
            includes = "already includes" if opened.holds_stokes_drift else "may include"
            contents.notes.append(f"the current '{main['east'].variable.name}' {includes} the Stokes drift")
    if settings.box and not contents.whole:
        contents.notes.append("the whole domain is read, since ocean.box leaves out too little of it")
    for together in _extras_apart(settings):
        _add_extras(opened, together, settings, handles)
    if settings.teos10 is not False:
        _make_potential(contents, settings)
    return opened


def _make_potential(contents: Contents, settings: OceanSettings) -> None:
    temperature = contents.fields.get("temperature")
    if not temperature or temperature.describe().standard_name != CONSERVATIVE:
        return
    if "salinity" not in contents.fields:
        raise InputError(
            f"{temperature.time_axis.label} is conservative temperature, which takes a salinity to convert. "
            "Add files that hold one. Where the salinity is 33 to 37, the two differ by under 0.1 C, and you "
            f"may set {settings.key('teos10')} = false."
        )
    for fields in (contents.fields, contents.faces.fields if contents.faces else {}):
        if fields.keys() >= _KINDS.keys():
            fields["temperature"] = Potential(fields["temperature"], fields["salinity"])


def _reader(
    inventory: Inventory, series: Mapping[str, Series], settings: OceanSettings, within: Within
) -> Reader:
    if reader := _mesh_reader(inventory, series, settings):
        _refuse(settings, ("mask", "staggering"), f"{inventory.label} is on a mesh")
        return reader
    _refuse(
        settings,
        ("open_rim", "closed_rim", "start_index", "euler_angles"),
        f"{inventory.label} is on no mesh",
    )
    try:
        if within:
            with suppress(NoSea):  # the whole grid can say that the box is on land
                return GridReader(inventory, series, settings, within)
        return GridReader(inventory, series, settings, None)
    except NoPositions:
        ask_for_faces(inventory.variables, next(iter(series.values())).variable, settings)
        raise


def _mesh_reader(
    inventory: Inventory, series: Mapping[str, Series], settings: OceanSettings
) -> Reader | None:
    for one in series.values():
        if mesh := find_mesh(inventory.variables, one.variable, settings):
            from migrata.ocean.readers.meshes.reader import MeshReader

            return MeshReader(inventory, series, settings, mesh)
    return None


def _refuse(settings: OceanSettings, keys: Iterable[str], reason: str) -> None:
    for key in keys:
        if getattr(settings, key) not in (None, ()):
            raise InputError(f"{reason}, so {settings.key(key)} does not apply. Remove it.")


def _find_series(inventory: Inventory, left_out: dict[str, InputError]) -> list[dict[str, Series]]:
    """The variable for each field; a vector's two together. Those nobody asked for may be `left_out`."""
    groups = []
    for name in inventory.wanted:
        if name in HELPERS or (name in _PARTNERS.values() and _east_of(name) in inventory.wanted):
            continue
        names = [one for one in (name, _PARTNERS.get(name)) if one in inventory.wanted]
        try:
            found = {one: series for one in names if one and (series := inventory.series(one))}
            if len(found) == 2:
                found = dict(zip(found, paired(*found.values()), strict=True))
        except InputError as error:
            if not isinstance(error, InDoubt) and (name in MAIN_FIELDS or inventory.wanted[name]):
                raise
            left_out |= dict.fromkeys(filter(None, names), error)
            continue
        if problem := _unusable(inventory, found, len(names)):
            left_out |= dict.fromkeys(filter(None, names), InputError(problem, inventory.label))
        elif found:
            groups.append(found)
    return groups


def _east_of(north: str) -> str:
    return north.replace("north", "east")


def _unusable(inventory: Inventory, found: Mapping[str, Series], parts: int) -> str | None:
    kinds = {name: kind for name in found if (kind := inventory.kind(name)) is not None}
    if found and (
        len(found) < parts or len({max(kind, conventions.SURFACE_ONLY) for kind in kinds.values()}) > 1
    ):
        name = min(found, key=lambda name: kinds.get(name, 0))
        lacking = "north" if name.endswith("east") else "east"
        what = "the current " if name in MAIN_FIELDS else ""
        return (
            f"{what}'{found[name].variable.name}' has no {lacking} component. Add its files, or name it in "
            "ocean.variables."
        )
    return None


def _add_group(
    opened: Opened, reader: Reader, inventory: Inventory, group: Mapping[str, Series], settings: OceanSettings
) -> None:
    """A field that nobody asked for must not stand in the way of the rest."""
    contents = opened.contents
    try:
        fields = reader.fields(group)
        if fields is None:
            fields = dict(_elsewhere(opened, inventory, group, _for_others(settings, contents)))
        contents.fields |= fields
    except InputError as error:
        if any(inventory.wanted[name] for name in group):
            raise
        opened.left_out |= dict.fromkeys(group, error)


def _for_others(settings: OceanSettings, contents: Contents) -> OceanSettings:
    """The settings for fields on another grid. They take `vectors` if the currents have no use for it."""
    changes: dict[str, Any] = {"mask": None, "faces": None}
    if isinstance(settings.vectors, str) and (
        contents.domain.kind == "regular" or "east" not in contents.fields
    ):
        changes["vectors"] = dict.fromkeys(("wind", "stokes"), settings.vectors)
    return settings.model_copy(update=changes)


def _elsewhere(
    opened: Opened, inventory: Inventory, group: Mapping[str, Series], settings: OceanSettings
) -> Mapping[str, Field]:
    """Fields from a grid or a mesh of their own."""
    fields: Mapping[str, Resampled | FromMesh]
    if reader := _mesh_reader(inventory, group, settings):
        fields = {name: FromMesh(reader.contents, name, opened.contents.domain) for name in group}
    else:
        fields = resampled(inventory, group, settings, opened.contents.domain)
    first = fields[next(iter(group))]
    if not first.known[opened.contents.sea].any():
        raise InputError(
            f"{first.time_axis.label} covers none of the sea in {opened.label}. "
            f"Check {settings.key('files')}."
        )
    return fields


def _extras_apart(settings: OceanSettings) -> list[tuple[str, ...]]:
    """The names of the extra fields with files of their own; a vector's two together, to be turned as one."""
    files = {name: extra.files for name, extra in settings.extra.items() if extra.files}
    pairs: list[tuple[str, ...]] = [pair for pair in VECTORS if files.keys() >= set(pair)]
    for pair in VECTORS:
        if len(files.keys() & pair) == 1:
            raise InputError(
                f"ocean.extra needs both {' and '.join(pair)}, each with its files. Add the other."
            )
    return [*pairs, *((name,) for name in files if not any(name in pair for pair in pairs))]


def _add_extras(opened: Opened, names: tuple[str, ...], main: OceanSettings, handles: Handles) -> None:
    extras = {name: main.extra[name] for name in names}
    own = {key: getattr(extras[names[0]], key) for key in SourceSettings.model_fields}
    own["files"] = tuple(dict.fromkeys(file for extra in extras.values() for file in extra.files))
    own["units"] = {
        key: unit for name, extra in extras.items() for key, unit in extra.unit_table(name).items()
    }
    shared = _for_others(main, opened.contents)
    own |= {key: getattr(shared, key) for key in ("dates", "absent_chunks", "vectors")}
    settings = ExtraSource(name=names[0]).model_copy(update=own)
    paths = find_paths(settings.files)
    wanted = {name: extra.variable for name, extra in extras.items()}
    inventory = Inventory(open_files(paths, settings, handles), wanted, settings)
    group = {name: series for name in names if (series := inventory.series(name))}
    if len(group) == 2:
        group = dict(zip(group, paired(*group.values()), strict=True))
    opened.contents.fields |= _elsewhere(opened, inventory, group, settings)
    opened.contents.notes += inventory.notes
    opened.extra_paths += paths
    opened.synthetic |= inventory.synthetic
