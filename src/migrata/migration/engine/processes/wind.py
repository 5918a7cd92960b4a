"""Windage at the surface, and the waves' Stokes drift beneath it."""

import math
from functools import partial

import numpy as np

from migrata.migration.engine.declarations import process, working
from migrata.migration.engine.frames import Filling, put, put_vector
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.planes import changing_plane
from migrata.migration.engine.sampling import fill_vector, interpolate, turns_at
from migrata.migration.engine.step import Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.access import gather_quads, transposed
from migrata.migration.engine.vectors.lanes import Pointer, clamp, floor, sqrt, to_ints
from migrata.migration.engine.vectors.maths import between
from migrata.migration.world import World

WIND_REACH = 0.1
"""Metres: windage falls linearly to nothing at this depth."""
_WIND, _STOKES = ("wind_east", "wind_north"), ("stokes_east", "stokes_north")
_GRAVITY, _POINTS = 9.81, 512
_MEAN_OF_PEAK = 0.834  # the mean period over the peak's, in a JONSWAP spectrum
_GREATEST_WAVENUMBER = 100.0  # per m


def _own_depth(world: World) -> bool:
    return world.has_depth or world.depth_curve is not None


def _lacks_surface(world: World) -> str:
    layer = world.ocean.settings.depth
    if layer and layer[0] >= WIND_REACH:
        return "animals at the surface for transport.windage. Start ocean.depth at 0, or remove the windage."
    return ""


@process(
    *working("push_x", "push_y"),
    fields=_WIND,
    when=lambda world: world.scenario.transport.windage,
    lacks=_lacks_surface,
)
def windage(step: Step) -> None:
    fading = 1 / WIND_REACH if _own_depth(step.world) else 0.0
    wind = changing_plane(step, "wind", partial(fill_vector, _WIND))
    for probe in step.probes:
        interpolate(step, probe, wind, (ROW.push_x, ROW.push_y))
        step.add(probe.adding, _blow(step.scenario.transport.windage, fading))


def _lacks_period(world: World) -> str:
    beneath = _own_depth(world) or (world.ocean.settings.depth or (0, 0))[1] > 0
    periods = {"wave_period", "mean_wave_period"} & set(world.ocean.fields)
    if beneath and not (world.scenario.transport.wave_period or periods):
        return (
            "the waves' period, to find the Stokes drift beneath the surface. Add a file that has it, "
            'give transport.wave_period, such as "8 s", or set transport.stokes = false.'
        )
    return ""


@process(
    *working("stokes_x", "stokes_y", "wavenumber"),
    fields=_STOKES,
    when=lambda world: "stokes_east" in world.ocean.fields,
    lacks=_lacks_period,
)
def stokes_drift(step: Step) -> None:
    world = step.world
    top, bottom = world.ocean.settings.depth or (0.0, 0.0)
    row = ROW.probe_depth if _own_depth(world) else ROW.depth  # a layer's middle
    table = _decay_table(*(2 * end / (top + bottom) for end in (top, bottom)) if bottom else (1, 1))
    period = step.scenario.transport.wave_period

    def fill_drift(filling: Filling) -> None:
        points = filling.part.nodes
        put_vector(
            filling.frame,
            points.slots,
            *(_read(world, name, filling) for name in _STOKES),
            turns_at(filling),
        )

    def fill_wavenumber(filling: Filling) -> None:
        put(filling.frame, filling.part.nodes.slots, 0, _wavenumber(world, period, filling))

    drift = changing_plane(step, "stokes", fill_drift)
    for probe in step.probes:
        interpolate(step, probe, drift, (ROW.stokes_x, ROW.stokes_y))
        if _own_depth(world) or bottom:
            interpolate(
                step, probe, changing_plane(step, ("wavenumber", period), fill_wavenumber), [ROW.wavenumber]
            )
        step.add(probe.adding, _drift_with_waves(table, row))


def _read(world: World, name: str, filling: Filling) -> np.ndarray:
    """Wave models give no value in ice and close to the shore, where there is little drift."""
    return np.nan_to_num(world.ocean.read_at(name, filling.record, filling.part.nodes.at))


def _wavenumber(world: World, peak: float | None, filling: Filling) -> np.ndarray:
    """One over the depth of the drift: from its transport (Breivik et al. 2016), or else that of the peak.

    The transport is pi Hs^2 / (8 Tm), and the profile's own is its surface drift over 6 k.
    """
    fields, drift = world.ocean.fields, np.hypot(*(_read(world, name, filling) for name in _STOKES))
    wanted = "mean_wave_period" if "wave_height" in fields else "wave_period"
    held = next((name for name in (wanted, "wave_period", "mean_wave_period") if name in fields), wanted)
    period = np.full_like(drift, peak) if peak else _read(world, held, filling)
    with np.errstate(divide="ignore", invalid="ignore"):
        if "wave_height" in fields:
            mean = period * (_MEAN_OF_PEAK if peak or held == "wave_period" else 1)
            found = drift / (6 * np.pi * _read(world, "wave_height", filling) ** 2 / (8 * mean))
        else:
            found = (2 * np.pi / period) ** 2 / _GRAVITY
    return np.fmin(found, _GREATEST_WAVENUMBER).astype(np.float32)


def _decay_table(top: float, bottom: float) -> np.ndarray:
    """The profile of Breivik, Bidlot and Janssen (2016), by u / (1 + u), where u is the root of 2 k depth.

    It is the mean from `top` to `bottom` times that depth.
    """
    shares = np.arange(_POINTS) / _POINTS
    depths = top + (bottom - top) * (np.arange(200) + 0.5) / 200 if bottom > top else np.array([top])
    u = np.outer(shares / (1 - shares), np.sqrt(depths))
    decay = np.exp(-(u**2)) - math.sqrt(math.pi) * u * np.vectorize(math.erfc)(u)
    return np.pad(decay.mean(axis=1), (0, 4)).astype(np.float32)


@each_block
def _blow(fish: Block, step: int, share: float, fading: float) -> None:
    felt = clamp(1.0 - fish.probe_depth * fading, 0.0, 1.0) * share
    fish.flow_x += fish.push_x * felt
    fish.flow_y += fish.push_y * felt


@each_block
def _drift_with_waves(fish: Block, step: int, table: Pointer, depth: int) -> None:
    u = sqrt(clamp(fish[depth], 0.0, 1e5) * fish.wavenumber * 2.0)
    place = clamp(u / (u + 1.0) * _POINTS, 0.0, _POINTS)
    ends = transposed(gather_quads((table,), to_ints(place))[0])
    share = between(ends[0], ends[1], place - floor(place))
    fish.flow_x += fish.stokes_x * share
    fish.flow_y += fish.stokes_y * share
