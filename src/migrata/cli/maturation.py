"""`migrata maturation`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from migrata.cli import common
from migrata.cli.tables import TABLE_OPTIONS, reads_tables
from migrata.core.progress import Progress

if TYPE_CHECKING:
    from migrata.maturation import Layout

app = common.group("When did this fish mature?")


def _option(help: str, metavar: str = "COLUMN", panel: str = "Reading the table") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


TablePath = Annotated[Path, typer.Argument(help="Ring measurements: a row per fish, or per ring.")]
Rings = Annotated[str | None, _option("Name of the ring columns, without their number.", "NAME")]
Measure = Annotated[str | None, _option("What was measured.", "radii|widths")]
LastRing = Annotated[str | None, _option("Drop a ring beyond the age as unfinished?", "finished|unfinished")]
Unit = Annotated[str | None, _option("Unit of the measurements, such as mm or um.", "UNIT")]
Calibration = Annotated[str | None, _option("Divide each fish's measurements by this column.")]
Scale = Annotated[float | None, _option("Multiply every measurement by this.", "FACTOR")]
Fish = Annotated[str | None, _option("Columns that name a fish.", "A,B")]
Readings = Annotated[str | None, _option("Of several: mean, median, first, last or COL=VALUE.", "HOW")]
RingNumber = Annotated[str | None, _option("The ring's number, in a table with a row per ring.")]
Age = Annotated[str | None, _option("Age at capture.")]
MaturationAge = Annotated[str | None, _option("Age at maturation, where known.")]
Maturity = Annotated[str | None, _option("Mature or not at capture: yes and no, or stages.")]
Immature = Annotated[str | None, _option("The stages that are immature.", "A,B")]
Mature = Annotated[str | None, _option("The stages that are mature. Default: higher numbers.", "A,B")]
YearClass = Annotated[str | None, _option("Year of birth. Default: capture year less age.")]


def _layout(given: dict[str, Any], reading: dict[str, Any]) -> "Layout":
    """Commands name their options after the fields of Layout."""
    from migrata.maturation import Layout

    lists = {name: common.comma_list(given[name]) for name in ("fish", "immature", "mature")}
    own = {name: given.get(name) for name in Layout.model_fields.keys() - TABLE_OPTIONS.keys()}
    return Layout.from_dict(own | lists | reading, source="Options")


@app.command()
@reads_tables
def fit(
    context: typer.Context,
    table: TablePath,
    out: common.Out,
    rings: Rings = None,
    measure: Measure = None,
    last_ring: LastRing = None,
    unit: Unit = None,
    calibration: Calibration = None,
    scale: Scale = None,
    fish: Fish = None,
    readings: Readings = None,
    ring_number: RingNumber = None,
    age: Age = None,
    maturation_age: MaturationAge = None,
    maturity: Maturity = None,
    immature: Immature = None,
    mature: Mature = None,
    year_class: YearClass = None,
    sample: Annotated[str | None, _option("Hold out whole groups of this column.", panel="Fitting")] = None,
    target: Annotated[
        str | None, _option("Which label to learn, if both are there.", "age|mature", "Fitting")
    ] = None,
    youngest: Annotated[int | None, _option("Youngest possible maturation age.", "AGE", "Fitting")] = None,
    plus_age: Annotated[
        int | None, _option("Pool fish from this age on. Default: 9.", "AGE", "Fitting")
    ] = None,
    priors: Annotated[
        str, _option("Priors of discriminant analysis.", "frequencies|equal", "Fitting")
    ] = "frequencies",
    folds: Annotated[int, _option("Folds of cross-validation. Default: 5.", "N", "Fitting")] = 5,
    seed: common.Seed = 1,
    overwrite: common.Overwrite = False,
    **reading: Any,
) -> None:
    """Learn maturation from labelled fish, cross-validate, and predict the table's other fish."""
    from migrata import maturation

    chosen = {name: context.params[name] for name in maturation.Options.model_fields}
    options = maturation.Options.from_dict(chosen, source="Options")
    verb = partial(maturation.fit, table, _layout(context.params, reading), options)
    common.carry_out(verb, out, overwrite)


@app.command()
@reads_tables
def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="The folder that `fit` wrote, or its model.json.")],
    table: TablePath,
    out: common.Out,
    rings: Rings = None,
    measure: Measure = None,
    last_ring: LastRing = None,
    unit: Unit = None,
    calibration: Calibration = None,
    scale: Scale = None,
    fish: Fish = None,
    readings: Readings = None,
    ring_number: RingNumber = None,
    age: Age = None,
    maturation_age: MaturationAge = None,
    maturity: Maturity = None,
    immature: Immature = None,
    mature: Mature = None,
    year_class: YearClass = None,
    seed: common.Seed = 1,
    overwrite: common.Overwrite = False,
    **reading: Any,
) -> None:
    """Apply a fitted model to more fish, and summarise their year classes."""
    from migrata import maturation

    verb = partial(maturation.predict, model, table, _layout(context.params, reading), seed or 0)
    common.carry_out(verb, out, overwrite)


@common.demo.command("maturation")
def demo(
    out: common.Out = Path("runs/demo-maturation"), seed: common.Seed = 1, overwrite: common.Overwrite = False
) -> None:
    """Age at maturation of 6,000 synthetic herring, 1,000 of them labelled."""
    from migrata import maturation

    def fitted(progress: Progress) -> maturation.Fit:
        table = maturation.simulate(6000, labelled=1000, year_classes=15, shift=-1, seed=seed or 0)
        result = maturation.fit(
            table, maturation.Layout(unit="mm"), maturation.Options(seed=seed or 0), progress
        )
        return replace(result, attached={"synthetic_fish.csv": table})

    common.carry_out(fitted, out, overwrite)
