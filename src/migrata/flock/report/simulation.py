"""The report page of `migrata flock simulate`."""

import numpy as np
import pandas as pd

from migrata.flock.settings.genes import UNITS
from migrata.flock.simulate import Simulation
from migrata.report import COLOURS, Map, Page, page_of
from migrata.tracks.arena import Arena
from migrata.tracks.arena_chart import ArenaChart
from migrata.tracks.describe import figure

MODEL = (
    "The model extends that of Oloo and Wallentin (2017). At each step a bird turns by the sum of capped "
    "turns along the terrain's contour, toward the loft, and away from, along with and toward the mates "
    "that it sees, and by a random turn. Added terms ease small turns, give turn and speed a memory, match "
    "pace with mates, weave, steer back toward far mates, and circle after release for a time that varies by "
    "flight."
)


def map_with_loft(points: np.ndarray, loft: tuple[float, float], arena: bool = False) -> Map:
    """A map that frames these longitudes and latitudes, with the loft marked above whatever is drawn."""
    lon, lat = np.vstack([points, loft]).T
    chart = ArenaChart(Arena()) if arena else Map(lon, lat, margin=0.15)
    chart.points(*loft, name="loft", marker={"symbol": "star", "size": 13, "color": "#222"}, zorder=5)
    return chart


@page_of.register
def page(flown: Simulation) -> Page:
    report = flown.page("A simulated flock")
    birds = flown.birds
    report.headline(
        "Reached the loft", f"{birds['home'].mean():.0%}", f"{birds['home'].sum()} of {len(birds)} tracks"
    )
    for name, column, unit in (("Flight time", "duration_s", " s"), ("Sinuosity", "sinuosity", "")):
        low, middle, high = map(figure, birds[column].quantile([0, 0.5, 1]))
        report.headline(name, middle + unit, f"from {low} to {high}")
    points = flown.tracks.fixes[["lon", "lat"]].to_numpy()
    bounds = flown.tracks.bounds
    stride = 1 + len(points) // 40_000
    chart = map_with_loft(points[::stride], flown.loft)
    for number, (name, rows) in enumerate(birds.groupby("flight", observed=True)):
        lines = [np.vstack([points[bounds[i] : bounds[i + 1] : stride], [np.nan] * 2]) for i in rows.index]
        style = {
            "line": {"width": 1, "color": COLOURS[number % len(COLOURS)]},
            "showlegend": number < len(COLOURS),
        }
        lon, lat = np.concatenate(lines).T
        chart.lines(lon, lat, name=name, **style)
    report.figure(chart.figure, "Every bird's route.", 560)
    report.section("Genes")
    report.table(pd.DataFrame({"gene": list(UNITS), "value": flown.genes.array(), "unit": UNITS.values()}))
    report.methods(
        f"{MODEL} A flight ends {flown.settings['landing_m']:.3g} m from the loft, or after "
        f"{flown.settings['seconds']:,.0f} s."
    )
    return report
