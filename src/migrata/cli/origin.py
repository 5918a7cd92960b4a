"""`migrata origin`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from migrata.cli import common
from migrata.cli.common import Out, Overrides, Overwrite, Seed, Threads, comma_list
from migrata.cli.tables import TABLE_OPTIONS, grouped_pairs, reads_tables
from migrata.core.errors import InputError

app = common.group("Where was this fish born?")
_LISTS = ("features", "unknown_features", "log", "models", "by")


def _option(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


Cohort = Annotated[str | None, _option("Column of the year class.", "COL")]
Id = Annotated[str | None, _option("Column that names each animal, or several. Default: found.", "COL")]
Folds = Annotated[int | None, _option("Folds to hold out in turn. Default: 10.", "N")]
Spots = Annotated[
    str | None, _option("Make one of an animal's rows: mean, median, first, last or COL=VALUE.", "HOW")
]
Misfit = Annotated[float | None, _option("P-value below which the sample does not fit. Default: 0.01.", "P")]
KeepOutliers = Annotated[
    bool, typer.Option("--keep-outliers", help="Fit even to values that seem to be slips.")
]
Prior = Annotated[Path | None, _option("GeoTIFF of relative abundance. Default: even.", "FILE")]
Synthetic = Annotated[bool, typer.Option("--synthetic", help="Label the results as from synthetic data.")]
Isoscapes = Annotated[
    list[str],
    _option("A tracer's column and its GeoTIFF or isoscape.nc; repeatable.", "COL=FILE", "--isoscape"),
]
Tissue = Annotated[
    list[str] | None,
    _option("A known line from isoscape to tissue, or COL=fit; repeatable.", "COL=INTERCEPT,SLOPE,SD"),
]
Group = Annotated[str | None, _option("Column of the group. Default: assigned, or group.", "COL")]
Site = Annotated[
    str | None, _option("Column of the known animals' site. Default: site, or else position.", "COL")
]
Range = Annotated[str | None, _option("Map only here: a file of polygons, or W,S,E,N.", "AREA", "--range")]
Subregions = Annotated[
    Path | None, _option("Named polygons, for known animals with a subregion column.", "FILE")
]


@app.command()
@reads_tables
def classify(
    context: typer.Context,
    baseline: Annotated[Path, typer.Argument(help="Table of fish of known origin.")],
    group: Annotated[str, _option("Column of the known group.", "COL")],
    features: Annotated[str, _option("Columns of the tracers.", "A,B")],
    out: Out,
    cohort: Cohort = None,
    unknown: Annotated[Path | None, _option("Table of fish to assign.", "FILE")] = None,
    unknown_features: Annotated[str | None, _option("Its tracer columns, if named otherwise.", "A,B")] = None,
    by: Annotated[
        str | None,
        _option(
            "Its columns, such as year or region, to give shares by. Cut numbers as length:30:40.", "A,B"
        ),
    ] = None,
    id: Id = None,
    spots: Spots = None,
    log: Annotated[str | None, _option("Tracers to take the logarithm of.", "A,B")] = None,
    fold_by: Annotated[str | None, _option("Hold out whole stations, years or the like.", "COL")] = None,
    folds: Folds = None,
    inner_folds: Annotated[int | None, _option("Folds for tuning. Default: 5.", "N")] = None,
    models: Annotated[
        str | None, _option("Models to compare, such as lda,forest. Default: all.", "A,B")
    ] = None,
    threshold: Annotated[
        float | None, _option("Assign only above this probability. Default: 0.7.", "P")
    ] = None,
    misfit_below: Misfit = None,
    keep_outliers: KeepOutliers = False,
    synthetic: Synthetic = False,
    seed: Seed = None,
    threads: Threads = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Compare classifiers on a baseline, assign unknown fish, and estimate their mixture."""
    from migrata import origin

    options = _settings(context, origin.ClassifySettings) | reading
    options |= {key: comma_list(options[key]) for key in _LISTS if key in options}
    common.carry_out(
        partial(origin.classify, baseline, unknown=unknown, threads=threads, **options), out, overwrite
    )


@app.command()
def isoscape(
    settings: Annotated[Path, typer.Argument(help="TOML file: the isoscape's settings, or a whole study's.")],
    out: Out,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict otolith d18O by group and year, from temperature and salinity."""
    from migrata import origin
    from migrata.core.settings import parse_overrides
    from migrata.origin.run import isoscape_settings

    chosen = isoscape_settings(settings, parse_overrides(overrides or []))
    common.carry_out(partial(origin.isoscape, chosen), out, overwrite)


@app.command()
@reads_tables
def interpolate(
    context: typer.Context,
    samples: Annotated[Path, typer.Argument(help="Table of samples, with lon and lat.")],
    tracer: Annotated[str, _option("Column to map.", "COL")],
    out: Out,
    covariate: Annotated[
        list[str] | None,
        _option(
            "A grid that the tracer follows, or a column and the value to map at; repeatable.", "NAME=FILE"
        ),
    ] = None,
    within: Range = None,
    surface: Annotated[str | None, _option("Default: where the samples are.", "land|sea|both")] = None,
    cell: Annotated[float | None, _option("Side of a cell. Default: about 20,000 cells.", "DEGREES")] = None,
    max_depth: Annotated[str | None, _option('Of water samples. Default: "50 m".', "DEPTH")] = None,
    folds: Folds = None,
    keep_outliers: KeepOutliers = False,
    synthetic: Synthetic = False,
    seed: Seed = None,
    threads: Threads = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Make an isoscape, and a map of its error, from samples at points."""
    from migrata import origin

    given = grouped_pairs("--covariate", covariate, "elevation=dem.tif")
    options = _settings(context, origin.InterpolationSettings) | _range(within) | reading
    options["covariates"] = {name: values[-1] for name, values in given.items()}
    common.carry_out(partial(origin.interpolate, samples, threads=threads, **options), out, overwrite)


@app.command()
@reads_tables
def assign(
    context: typer.Context,
    samples: Annotated[Path, typer.Argument(help="Table of animals, such as unknown.csv from classify.")],
    isoscapes: Isoscapes,
    out: Out,
    known: Annotated[
        Path | None, _option("Animals of known origin, to calibrate and validate.", "FILE")
    ] = None,
    tissue: Tissue = None,
    area: Annotated[
        float | None, _option("Likely region as a share of the area. Default: 0.25.", "SHARE")
    ] = None,
    probability: Annotated[float | None, _option("Likely region by probability instead.", "P")] = None,
    within: Range = None,
    prior: Prior = None,
    cohort: Cohort = None,
    group: Group = None,
    id: Id = None,
    spots: Spots = None,
    site: Site = None,
    subregions: Subregions = None,
    regions: Annotated[Path | None, _option("Named polygons, to give the odds between.", "FILE")] = None,
    maps: Annotated[
        int | None, _option("Single maps to save. Default: 100 million cells' worth.", "N")
    ] = None,
    misfit_below: Misfit = None,
    keep_outliers: KeepOutliers = False,
    synthetic: Synthetic = False,
    seed: Seed = None,
    threads: Threads = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Map where each animal grew up, and each cohort."""
    from migrata import origin

    options = _settings(context, origin.MapSettings) | _mapping(tissue, within) | reading
    verb = partial(origin.assign, samples, _isoscapes(isoscapes), known=known, threads=threads, **options)
    common.carry_out(verb, out, overwrite)


@app.command()
@reads_tables
def validate(
    context: typer.Context,
    known: Annotated[Path, typer.Argument(help="Table of animals of known origin, with lon and lat.")],
    isoscapes: Isoscapes,
    out: Out,
    tissue: Tissue = None,
    within: Range = None,
    prior: Prior = None,
    cohort: Cohort = None,
    group: Group = None,
    id: Id = None,
    spots: Spots = None,
    site: Site = None,
    subregions: Subregions = None,
    folds: Folds = None,
    misfit_below: Misfit = None,
    keep_outliers: KeepOutliers = False,
    synthetic: Synthetic = False,
    seed: Seed = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Score the maps on animals of known origin: accuracy beside chance, and coverage."""
    from migrata import origin

    options = _settings(context, origin.MapSettings) | _mapping(tissue, within) | reading
    common.carry_out(partial(origin.validate, known, _isoscapes(isoscapes), **options), out, overwrite)


@app.command()
def run(
    settings: Annotated[Path, typer.Argument(help="TOML file of the study.")],
    out: Out,
    overrides: Overrides = None,
    seed: Seed = None,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the whole chain, from baseline to heat maps."""
    from migrata import origin
    from migrata.core.settings import parse_overrides

    verb = partial(
        origin.run,
        settings,
        parse_overrides(overrides or []) | _given(seed=seed),
        threads=threads,
    )
    common.carry_out(verb, out, overwrite)


@common.demo.command("origin")
def demo(
    out: Out = Path("runs/demo-origin"),
    seed: Seed = None,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Classify and map synthetic mackerel."""
    from migrata.origin.demo import NORTHERN_SHARE, run_demo

    common.carry_out(partial(run_demo, out, seed or 0, threads), out, overwrite)
    share = sum(NORTHERN_SHARE.values()) / len(NORTHERN_SHARE)
    typer.echo(f"The true northern share is {share:.0%}. Settings to adapt: {out / 'inputs/study.toml'}")


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _settings(context: typer.Context, kind: Any) -> dict[str, Any]:
    """Commands name their options after the keys of their settings."""
    return _given(**{key: context.params.get(key) for key in kind.model_fields if key not in TABLE_OPTIONS})


def _isoscapes(texts: list[str]) -> dict[str, str]:
    pairs = grouped_pairs("--isoscape", texts, "d2H=precipitation.tif")
    if len(pairs) < len(texts):
        raise InputError("--isoscape names one column twice. Give each tracer one isoscape.")
    return {column: file for column, [file] in pairs.items()}


def _mapping(tissue: list[str] | None, within: str | None) -> dict[str, Any]:
    options: dict[str, Any] = {"tissue": {}}
    for column, (*_, text) in grouped_pairs("--tissue", tissue, "d2H=-20,0.9,12").items():
        numbers = comma_list(text)
        if text != "fit" and len(numbers) != 3:
            raise InputError(
                f"--tissue {column}={text}: give intercept, slope and sd, as in {column}=-20,0.9,12."
            )
        line = dict(zip(("intercept", "slope", "sd"), numbers, strict=False))
        options["tissue"][column] = {"fit": True} if text == "fit" else line
    return options | _range(within)


def _range(within: str | None) -> dict[str, Any]:
    if not within:
        return {}
    return {"range": {"box": comma_list(within)} if within.count(",") == 3 else {"file": within}}
