"""What was understood of some ocean files, as data and as text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from migrata.core.errors import listing
from migrata.core.geometry import wrap_longitude
from migrata.ocean.domains.domain import Domain
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.fields.dates import date_text, to_date
from migrata.ocean.fields.field import Contents, Field
from migrata.ocean.fields.resampled import Resampled
from migrata.ocean.fields.timeline import SharedRecords
from migrata.ocean.readers.opening import Opened
from migrata.ocean.settings import MAIN_FIELDS, STANDARD_UNITS, OceanSettings

FIELD_WORDS = {
    "east": "eastward current",
    "north": "northward current",
    "up": "vertical current",
    "diffusivity": "vertical diffusivity",
    "horizontal_diffusivity": "horizontal diffusivity",
    "floor": "sea floor",
    "surface": "height of the surface",
    "wave_period": "wave period",
    "mean_wave_period": "mean wave period",
    "wave_height": "wave height",
    **dict.fromkeys(("wind_east", "wind_north"), "wind"),
    **dict.fromkeys(("stokes_east", "stokes_north"), "Stokes drift"),
}
_NEAR_SURFACE = 10.0  # m


def _box(grid: Domain) -> dict[str, list[float]]:
    """West to east, so across the date line the first longitude is the greater."""
    lon = np.unique(grid.lon)
    widest = int(np.diff(lon, append=lon[0] + 360).argmax())
    ends = [-180, 180] if grid.periodic else wrap_longitude(lon[[(widest + 1) % len(lon), widest]])
    return {
        "lon": [round(float(end), 4) for end in ends],
        "lat": np.round([grid.lat.min(), grid.lat.max()], 4).tolist(),
    }


def extent(grid: Domain) -> str:
    return _extent(_box(grid))


def _extent(box: dict[str, Any]) -> str:
    return "longitude {:g} to {:g}, latitude {:g} to {:g}".format(*box["lon"], *box["lat"])


def _field(name: str, field: Field) -> dict[str, Any]:
    described = field.describe()
    time_axis = field.time_axis
    return {
        "variable": described.variable,
        "files": list(described.files),
        "file_units": described.unit,
        "units": STANDARD_UNITS.get(name, described.unit),
        "levels": len(field.levels) if field.levels else 1,
        "records": len(time_axis),
        "calendar": time_axis.stamps.calendar if time_axis.stamps else None,
        "gaps": [[date_text(first), date_text(last)] for first, last in time_axis.gaps()],
        "processing": list(described.processing),
    }


def as_data(contents: Contents, fields: Mapping[str, Field], shared_records: SharedRecords) -> dict[str, Any]:
    grid, depths = contents.domain, contents.depths
    dates = [to_date(seconds) for seconds in shared_records.seconds]
    times = [] if shared_records.climatology else dates
    terrain = any(field.levels and field.levels.follows_terrain for field in fields.values())
    return {
        "grid": {
            "kind": grid.kind,
            "shape": list(grid.shape),
            **({"triangles": len(grid.triangles)} if isinstance(grid, Mesh) else {}),
            "periodic": grid.periodic,
            **_box(grid),
            "cell_km": round(grid.spacing / 1000, 3) if min(grid.shape) > 1 else None,
        },
        "nodes": {
            "sea": int(contents.sea.sum()),
            "land": int(contents.land.sum()),
            "outside": int((~contents.sea & ~contents.land).sum()),
            "mask": contents.mask,
            "dries": contents.dry is not None,
        },
        "depth": {
            "kind": "terrain-following" if terrain else "fixed" if len(depths) else "none",
            "metres": depths.round(3).tolist(),
        },
        "time": {
            "kind": "dated" if times else "climatology" if dates else "none",
            "records": len(shared_records),
            "start": times[0].isoformat().replace("+00:00", "Z") if times else None,
            "end": times[-1].isoformat().replace("+00:00", "Z") if times else None,
            "months": sorted({date.month for date in dates}) or None,
        },
        "fields": {name: _field(name, field) for name, field in fields.items()},
        "missing": [name for name in MAIN_FIELDS if name not in fields],
    }


def remarks(
    opened: Opened, fields: Mapping[str, Field], unused: list[str], settings: OceanSettings
) -> list[str]:
    """What was decided in reading the files, and what in them is not used."""
    found = [*opened.contents.notes]
    if opened.contents.whole:
        found.append(f"only a part of the files' grid is read: {extent(opened.contents.domain)}")
    for field in fields.values():
        found += field.describe().notes
    main = {name: field for name, field in fields.items() if name in MAIN_FIELDS}
    flat = [FIELD_WORDS.get(name, name) for name, field in main.items() if not field.levels]
    if settings.depth and flat:
        top, bottom = settings.depth
        layer = f"{top:g} m" if top == bottom else f"{top:g}-{bottom:g} m"
        found.append(f"the files have one level of {listing(flat)}, which stands for {layer}")
    depths = opened.contents.depths
    if not settings.depth and len(depths) and depths[0] > _NEAR_SURFACE:
        found.append(f"the files' top level, which is used, lies near {float(f'{depths[0]:.2g}'):,g} m")
    for name in (name for name in ("wind_east", "stokes_east") if name in fields):
        field = opened.contents.fields[name]
        sea = opened.contents.sea
        if isinstance(field, Resampled) and (lacking := np.count_nonzero(sea & ~field.known)):
            found.append(f"the {FIELD_WORDS[name]} is missing at {lacking:,} of {sea.sum():,} sea nodes")
    for name, error in opened.left_out.items():
        what = "current" if name in ("east", "north") else FIELD_WORDS.get(name, name)
        found.append(f"the {what} is left out: {str(error).rstrip('.')}")
    if len(unused) > 1:
        found.append(f"{len(unused)} files are not used: {listing(unused)}")
    elif unused:
        found.append(
            f"the file {unused[0]} is not used; it holds {opened.holdings[unused[0]] or 'no fields'}"
        )
    return list(dict.fromkeys(found))


def as_text(found: dict[str, Any]) -> str:
    """A summary as a few lines."""
    grid, nodes, depth, time = (found[key] for key in ("grid", "nodes", "depth", "time"))
    files = len(found["files"])
    source = found["files"][0] if files == 1 else f"{files} files" if files else "memory"
    cells = f", about {grid['cell_km']:.3g} km apart" if grid["cell_km"] else ""
    records = f"{time['records']} record{'s' if time['records'] > 1 else ''}"
    rows = {
        "grid": f"{grid['kind']}, {' x '.join(map(str, grid['shape']))} nodes"
        + cells
        + (f", {grid['triangles']} triangles" if "triangles" in grid else "")
        + (", periodic" if grid["periodic"] else ""),
        "extent": _extent(grid),
        "nodes": f"{nodes['sea']} sea, {nodes['land']} land, {nodes['outside']} outside the domain; land is "
        + (
            f"from '{nodes['mask']}'"
            if nodes["mask"]
            else "off the mesh"
            if grid["kind"] == "mesh"
            else "where there are no data"
        )
        + ("; cells may dry" if nodes["dries"] else ""),
        "depth": f"{depth['kind']} levels, {depth['metres'][0]:g} to {depth['metres'][-1]:g} m"
        if depth["metres"]
        else "one level"
        if depth["kind"] == "none"
        else "terrain-following levels of unknown depth",
        "time": {
            "dated": f"{records}, {time['start']} to {time['end']}",
            "climatology": f"a climatology of {records}, months {time['months']}",
            "none": "no time axis",
        }[time["kind"]],
    }
    for name, field in found["fields"].items():
        details = [f"'{field['variable']}'" + (f" in {field['file_units']}" if field["file_units"] else "")]
        details += field["processing"] + [f"gap from {a} to {b}" for a, b in field["gaps"][:3]]
        if field["calendar"] not in (None, "standard", "proleptic_gregorian"):
            details.append(f"{field['calendar']} calendar")
        rows[name] = ", ".join(details)
    if found["missing"]:
        rows["missing"] = ", ".join(found["missing"])
    lines = [
        f"  {label:<12} {said}" for label, said in [*rows.items(), *(("note", n) for n in found["notes"])]
    ]
    return "\n".join([f"{'Synthetic ocean' if found['synthetic'] else 'Ocean'} from {source}", *lines])
