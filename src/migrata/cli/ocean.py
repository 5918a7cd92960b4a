"""`migrata ocean`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from migrata.cli.common import comma_list, group, progress_bars
from migrata.core.errors import InputError, counted

if TYPE_CHECKING:
    from migrata.ocean import OceanSettings

app = group("Look at ocean files, and download them.")

Files = Annotated[
    list[str], typer.Argument(help="NetCDF files or Zarr stores: paths, globs, a folder or addresses.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Keys = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        help="A key of the scenario's ocean table, such as variables.temperature=t_an, "
        "units.temperature=K or time=steady; repeatable.",
        metavar="KEY=VALUE",
    ),
]


def _settings(files: list[str], keys: list[str] | None, **more: Any) -> "OceanSettings":
    from migrata.core.settings import parse_overrides
    from migrata.ocean import OceanSettings

    overrides = {key.removeprefix("ocean."): value for key, value in parse_overrides(keys or []).items()}
    return OceanSettings.from_dict({"files": files}).changed(overrides | more)


@app.command()
def info(files: Files, as_json: Json = False, keys: Keys = None) -> None:
    """Say what was understood of the files: grid, land, depths, dates and fields."""
    from migrata.io.files import to_json
    from migrata.ocean import Ocean

    ocean = Ocean.open(_settings(files, keys))
    typer.echo(to_json(ocean.summary()) if as_json else ocean)


@app.command()
def sample(
    files: Files,
    lon: Annotated[float, typer.Option(help="Degrees east.", min=-360, max=720)],
    lat: Annotated[float, typer.Option(help="Degrees north.", min=-90, max=90)],
    time: Annotated[str | None, typer.Option(help="Such as 2016-02-01T12:00; UTC unless it says.")] = None,
    depth: Annotated[
        str | None, typer.Option(help="Metres (10) or a layer (0-30). Default: the top level.")
    ] = None,
    steady: Annotated[bool, typer.Option("--steady", help="Use a single record at any time.")] = False,
    cyclic: Annotated[bool, typer.Option("--cyclic", help="Repeat the records.")] = False,
    as_json: Json = False,
    keys: Keys = None,
) -> None:
    """Print temperature (C), currents (m/s) and the other fields at one place, as a fish feels them."""
    from migrata.io.files import to_json
    from migrata.ocean import Ocean
    from migrata.ocean.fields.box import Box, if_large

    if steady and cyclic:
        raise InputError("Choose one of --steady and --cyclic.")
    more: dict[str, Any] = {"time": "steady" if steady else "cyclic"} if steady or cyclic else {}
    if depth is not None:
        more["depth"] = f"{depth} m" if depth.strip()[-1:].isdigit() else depth
    settings = _settings(files, keys, **more)
    near = if_large(
        lambda: Box.around(lon, lat).widened(50e3 if settings.addresses else 500e3), settings.addresses
    )
    ocean = Ocean.open(settings.during(time, time) if time else settings, near)
    felt = {
        name: value and float(f"{round(value, 12):.7g}") for name, value in ocean.feel(lon, lat, time).items()
    }
    if as_json:
        typer.echo(to_json(felt | {"synthetic": ocean.synthetic}))
        return
    fields = ocean.summary()["fields"]
    for name, value in felt.items():
        said = "not in the files" if name not in fields else "missing here" if value is None else None
        typer.echo(f"{name:<12} {said or f'{value:.5g} ' + fields[name]['units']}".rstrip())
    for note in ocean.notes:
        typer.echo(note)
    if ocean.synthetic:
        typer.echo("These fields are synthetic.")


@app.command()
def download(
    sources: Annotated[
        list[str], typer.Argument(help="A scenario, or the addresses of OPeNDAP datasets or Zarr stores.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="For addresses: a folder, or for one of them a .nc file.")
    ] = None,
    variables: Annotated[
        str | None, typer.Option(help="For addresses: of the fields, copy only these.", metavar="A,B")
    ] = None,
    keys: Keys = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier copy.")] = False,
) -> None:
    """Make a local copy of addresses, or fetch a scenario's box, dates and layer from Copernicus Marine."""
    from migrata.core.settings import parse_overrides
    from migrata.ocean import copy_addresses, download_scenario

    how: dict[str, Any] = {"variables": comma_list(variables), "overwrite": overwrite}
    with progress_bars() as progress:
        if len(sources) == 1 and "://" not in sources[0]:
            changes = {
                f"ocean.{key.removeprefix('ocean.')}": one for key, one in parse_overrides(keys or []).items()
            }
            paths = download_scenario(sources[0], progress, out=out, overrides=changes, **how)
        elif out is None:
            raise InputError("Say where the copy is to go, as in --out ocean.")
        else:
            paths = copy_addresses(_settings(sources, keys), out, progress=progress, **how)
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    typer.echo(f"Ready in {paths[0].parent}: {counted(len(paths), 'file')}, {megabytes:.0f} MB.")
    if out:
        typer.echo(f'To use the copy, set ocean.files = "{out}".')


@app.command()
def synthetic(path: Annotated[Path, typer.Argument(help="The NetCDF file to write.")]) -> None:
    """Write a synthetic shelf sea with depth, mixing, wind and waves, to try scenarios on."""
    from migrata.io.cf import write_netcdf
    from migrata.io.files import replacing
    from migrata.migration import synthetic_shelf

    if path.exists():
        raise InputError("it already exists. Choose another name.", path)
    with replacing(path) as partial:
        write_netcdf(synthetic_shelf(), partial)
    typer.echo(f"Wrote {path}: a synthetic sea on 0-3 E and 58-61 N, from 1 to 21 April 2020.")
