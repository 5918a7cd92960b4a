"""The map of routes over temperature through time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.migration.report.charts import INK, add_slider, date_texts
from migrata.migration.report.sampling import records_of, sample_of, thinned
from migrata.migration.report.sea_map import SeaMap, landmarks
from migrata.migration.simulation.result import Simulation
from migrata.migration.world import World
from migrata.report import Page

MOST_ROUTES = 300
MOST_RECORDS = 200
MOST_FRAMES = 60
MOST_PICTURES = 12
_DOTS = {"Under way": "#FFFFFF", "Arrived": "#00D6A0", "Stopped": "#FF4D6D"}


@dataclass(frozen=True)
class RouteSample:
    """A few `fish`, and their `values` [fish, record] at the times `elapsed` (s into the run)."""

    fish: pd.DataFrame
    elapsed: np.ndarray
    values: dict[str, np.ndarray]

    @classmethod
    def of(cls, result: Simulation) -> "RouteSample":
        fish = sample_of(result, MOST_ROUTES, first_season=True)
        clock = result.world.clock
        for moment, column in {"first": "released", "last": "ended"}.items():
            fish[moment] = (fish[column] - clock.times(np.zeros(1))[0]).dt.total_seconds().abs()
        every = result.scenario.record_steps or clock.steps
        elapsed = clock.elapsed(clock.marks(every))
        count = min(max(int(np.searchsorted(elapsed, fish["last"].max())), 1) + 1, len(elapsed))
        records = thinned(count, MOST_RECORDS)
        if result.recorded is not None:  # the route before this run's own dates is not known
            fish.loc[fish["first"] < clock.taken_over, ["start_lon", "start_lat"]] = np.nan
        return cls(fish, elapsed[records], records_of(result, fish.index.to_numpy(), records))

    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """Each route from its release to its end, with NaN after it."""
        lon, lat = (
            np.column_stack(
                [self.fish[f"start_{axis}"], *self.values.get(axis, np.empty(0)).T, self.fish[axis]]
            )
            for axis in ("lon", "lat")
        )
        kept = np.pad(np.isfinite(lon), ((0, 0), (0, 1)), constant_values=True)
        lon, lat = (np.pad(part, ((0, 0), (0, 1)), constant_values=np.nan)[kept] for part in (lon, lat))
        return lon, lat

    def dots(self, record: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The positions of the fish that are under way, have arrived and have otherwise stopped."""
        fish = self.fish
        over = (fish["last"] <= self.elapsed[record] + 0.5).to_numpy()
        arrived = fish["arrived"].to_numpy()
        swims = (fish["status"] == "at_sea").to_numpy()
        lon, lat = (
            np.where(over, fish[axis], self.values[axis][:, record] if self.values else np.nan)
            for axis in ("lon", "lat")
        )
        groups = (np.isfinite(lon) & (~over | swims), over & arrived, over & ~arrived & ~swims)
        return [(lon[group], lat[group]) for group in groups]


def map_for(result: Simulation, routes: RouteSample) -> SeaMap:
    ends = sample_of(result, 5000)[["lon", "lat"]]
    return SeaMap(
        result.world, *np.vstack([np.column_stack(routes.lines()), ends, landmarks(result.world)]).T
    )


def add_routes(page: Page, result: Simulation, routes: RouteSample, chart: SeaMap) -> None:
    world = result.world
    total = world.releases.count
    whose = f"{len(routes.fish)} of the {total:,}" if len(routes.fish) < total else "all the"
    whose += f" {result.counted_as}"
    if total < len(result.final):
        whose += " of the first season"
    behind = " over the temperature" if "temperature" in world.ocean.fields else ""
    if behind and (result.scenario.fish.depth_curve or world.has_depth):
        behind += " of the top layer"
    caption = (
        f"The routes of {whose}{behind}. Press play or drag the slider: the dots show them on that date."
        if routes.values
        else f'Where {whose} started and ended{behind}. There are no routes, as output.every is "never".'
    )
    if behind and routes.values and len(routes.elapsed) > MOST_PICTURES:
        caption += f" The temperature is that of the nearest of up to {MOST_PICTURES} dates."
    page.section("Routes" if routes.values else "Starts and ends")
    blank = " White lies outside the ocean's data." if chart.raster.reaches_outside else ""
    page.figure(routes_figure(result, routes, chart), caption + blank, chart.height(170))


def routes_figure(result: Simulation, routes: RouteSample, sea: SeaMap) -> go.Figure:
    world = result.world
    temperature = "temperature" in result.world.ocean.fields
    records = thinned(len(routes.elapsed), MOST_FRAMES) if routes.values else np.array([-1])
    groups = [routes.dots(record) for record in records]
    dots = [[_positions(sea, *group) for group in frame] for frame in groups]
    # The page opens when half of all the swimming has been done.
    busy = np.array([len(frame[0][0]) for frame in groups])
    opening = int(np.searchsorted(busy.cumsum(), busy.sum() / 2))
    chart = go.Figure([_trails(sea, routes, light=temperature), *sea.figure.data], sea.figure.layout)
    moving = [len(chart.data) + number for number in range(len(_DOTS))]
    for positions, (name, colour), ever in zip(
        dots[opening], _DOTS.items(), [groups[opening][0], *groups[-1][1:]], strict=True
    ):
        marker = {"color": colour, "size": 6, "line": {"color": INK, "width": 0.8}}
        name = "Spawned, or lost" if name == "Stopped" and world.releases.has_ages else name
        style = {"name": name, "mode": "markers", "hoverinfo": "name", "showlegend": len(ever[0]) > 0}
        chart.add_trace(positions | style | {"marker": marker})
    stamps = map_stamps(world, routes.elapsed[records], "all stages" if result.scenario.fish.stages else "")
    frames: list[dict[str, Any]] = [
        {"name": str(n), "data": data, "traces": moving, "layout": sea.stamp_change(stamp)}
        for n, (data, stamp) in enumerate(zip(dots, stamps, strict=True))
    ]
    if temperature:
        keyframes = thinned(len(records), MOST_PICTURES)
        pictures, colour_bar = sea.temperatures(routes.elapsed[records[keyframes]].tolist())
        nearest = np.abs(np.arange(len(records))[:, None] - keyframes).argmin(axis=1)
        chart.add_trace(colour_bar).update_layout(images=sea.images(pictures[nearest[opening]]))
        for number, (frame, key) in enumerate(zip(frames, nearest, strict=True)):
            # A picture is stored once, and the frames around it build on the one that holds it.
            if number == keyframes[key]:
                frame["layout"] |= {"images": [{"source": pictures[key]}, {}]}
            else:
                frame["baseframe"] = str(keyframes[key])
    if not routes.values:
        return chart
    chart.update_layout(sea.stamp_change(stamps[opening])).frames = frames
    return add_slider(chart, slider_dates(world, routes.elapsed[records]), opening)


def map_stamps(world: World, elapsed: np.ndarray, stage: str) -> list[str]:
    """What stands in the corner of a map at each of these times."""
    dates = date_texts(world.clock.times(elapsed), year=True)
    return [f"{date}, {stage}" if stage else date for date in dates]


def slider_dates(world: World, elapsed: np.ndarray) -> list[str]:
    """A phone has room for the year or the time of day beside the buttons, but not for both."""
    return date_texts(world.clock.times(elapsed), year=bool(np.diff(elapsed).min(initial=np.inf) >= 86400))


def _positions(sea: SeaMap, lon: np.ndarray, lat: np.ndarray) -> dict[str, Any]:
    # Plotly drops an empty trace, and its entry in the legend with it.
    x, y = sea.project(lon, lat) if len(lon) else np.full((2, 1), np.nan)
    return {"x": x, "y": y}


def _trails(sea: SeaMap, routes: RouteSample, light: bool) -> go.Scatter:
    if not routes.values:
        starts = routes.fish["start_lon"], routes.fish["start_lat"]
        return sea.trace(*starts, name="Start", mode="markers", marker={"color": "#9AA5AE", "size": 4})
    few = len(routes.fish) < 30
    colour = "rgba(255,255,255,{})" if light else "rgba(0,80,140,{})"
    line = {"color": colour.format(0.9 if few else 0.5), "width": 1.5 if few else 0.7}
    return sea.trace(
        *routes.lines(), name="Routes", mode="lines", line=line, hoverinfo="skip", showlegend=False
    )
