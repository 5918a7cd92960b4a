"""`migrata fitness`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from migrata.cli import common
from migrata.cli.common import Out, Overrides, Overwrite, Seed
from migrata.cli.tables import reads_tables

app = common.group("What is selection maximising?")

Degree = Annotated[
    str,
    typer.Option(
        help="Degree of the polynomial. 1 is the paper's single-layer network; 'auto' goes higher only if "
        "unseen strategies prefer it.",
        metavar="K",
    ),
]
Synthetic = Annotated[bool, typer.Option("--synthetic", help="Label the results as from synthetic data.")]


def _run(verb: Callable[..., Any], out: Path, overwrite: bool, *arguments: Any, **options: Any) -> None:
    common.carry_out(partial(verb, *arguments, **options), out, overwrite)


def _degree(text: str) -> int | str:
    return int(text) if text.isdecimal() else text.lower()


@app.command()
@reads_tables
def learn(
    traits: Annotated[Path, typer.Argument(help="Table with a row of traits for each strategy.")],
    out: Out,
    contests: Annotated[
        Path | None,
        typer.Argument(
            help="Table of winner and loser, or of abundances through time. Given alone, it yields abilities."
        ),
    ] = None,
    features: Annotated[
        str | None,
        typer.Option(help="Traits to use. Default: every column of numbers or categories.", metavar="A,B"),
    ] = None,
    categorical: Annotated[
        str | None, typer.Option(help="Columns of numbers that stand for categories.", metavar="A,B")
    ] = None,
    degree: Degree = "1",
    ridge: Annotated[float, typer.Option(help="Penalty on the squares of the scaled weights.")] = 1e-4,
    burn_in: Annotated[
        float, typer.Option(help="Share of a record of abundances to ignore at its start.")
    ] = 0.5,
    advantage: Annotated[
        bool | None, typer.Option(help="Fit the advantage of being first or at home. Default: where due.")
    ] = None,
    seed: Seed = 0,
    synthetic: Synthetic = False,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Learn a fitness from who beats whom."""
    from migrata import fitness

    tables = (None, traits) if contests is None else (traits, contests)
    columns = {"features": common.comma_list(features), "categorical": common.comma_list(categorical)}
    options = {
        "degree": _degree(degree),
        "ridge": ridge,
        "burn_in": burn_in,
        "advantage": advantage,
        "seed": seed,
    }
    _run(fitness.learn, out, overwrite, *tables, **columns, **options, **reading, synthetic=synthetic)


@app.command()
@reads_tables
def optimise(
    habitat: Annotated[Path, typer.Argument(help="Habitat file (TOML).")],
    out: Out,
    weights: Annotated[
        Path | None, typer.Option(help="A learned weights.csv, in place of the habitat's.")
    ] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Find the best depth through the day."""
    from migrata import fitness
    from migrata.core.settings import parse_overrides

    changes = parse_overrides(overrides or ())
    _run(fitness.optimise, out, overwrite, habitat, weights=weights, overrides=changes, **reading)


@app.command()
@reads_tables
def infer(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="A tag, net hauls or an echogram, then its habitat; repeat for more seasons. Without one, "
            "only the cycle is sought.",
            metavar="OBSERVED HABITAT...",
        ),
    ],
    out: Out,
    stages: Annotated[
        str | None,
        typer.Option(help="Life stage of each record, where the tables do not say.", metavar="A,B"),
    ] = None,
    zone: Annotated[
        str | None, typer.Option(help="Zone of times that state none: UTC, Europe/Oslo, solar.")
    ] = None,
    longitude: Annotated[
        float | None, typer.Option(help="Degrees east, if the table has no column of them.")
    ] = None,
    count: Annotated[
        str | None, typer.Option(help="Column of the catch in net hauls.", metavar="COLUMN")
    ] = None,
    tolerance: Annotated[float, typer.Option(help="Least misfit that counts as an error, in metres.")] = 0.01,
    synthetic: Synthetic = False,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Find the weights under which an observed daily cycle is best."""
    from migrata import fitness

    options = {"zone": zone, "longitude": longitude, "count": count, "tolerance": tolerance}
    _run(
        fitness.infer,
        out,
        overwrite,
        files[::2],
        files[1::2],
        stages=common.comma_list(stages),
        **options,
        **reading,
        synthetic=synthetic,
    )


@app.command()
@reads_tables
def compete(
    source: Annotated[Path, typer.Argument(help="Table of rates, or a two-stage habitat file (TOML).")],
    out: Out,
    strategies: Annotated[int, typer.Option(help="Strategies to draw in a habitat.")] = 200,
    days: Annotated[float, typer.Option(help="Days to simulate.")] = 4000,
    degree: Annotated[
        int | None, typer.Option(help="Degree of the polynomial. Default: 2, or 1 for under 50 strategies.")
    ] = None,
    seed: Seed = 0,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Simulate two-stage competition, and learn fitness back from who wins."""
    from migrata import fitness
    from migrata.core.settings import parse_overrides

    options = {"strategies": strategies, "days": days, "degree": degree, "seed": seed}
    _run(
        fitness.compete,
        out,
        overwrite,
        source,
        **options,
        **reading,
        overrides=parse_overrides(overrides or ()),
    )


@common.demo.command("fitness")
def demo(out: Out = Path("runs/demo-fitness"), seed: Seed = 0, overwrite: Overwrite = False) -> None:
    """From simulated competition to a learned fitness to the best daily path."""
    from migrata import fitness

    _run(fitness.compete, out, overwrite, seed=seed)
