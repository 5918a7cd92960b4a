"""Holes, rock and cut levels, which are checked alike on a grid, on a mesh's nodes and on its faces."""

import numpy as np
import pytest
import xarray as xr

from migrata.core.errors import InputError
from migrata.ocean import Ocean
from migrata.ocean.readers import records
from tests.migration import seas
from tests.ocean import meshes
from tests.ocean.seas import ATTRS, day, sea

DEPTHS = np.array([0.0, 10, 30, 60, 100])
LON, LAT, FACES = meshes.lattice(nx=13, ny=5, lon=(0, 4), lat=(60, 63))
everywhere = pytest.mark.parametrize("kind", ["grid", "node", "face"])


def stored(values, **attrs):
    return values.dims, values.values, attrs


def built(kind, floor=None, surface=None, sigma=None, **fields):
    """Seven days. A field is a function of longitude, day and the level's depth or share of the column."""
    if kind == "grid":
        data = sea(lon=np.linspace(0, 4, 13), days=range(7), thetao=None, so=None, uo=None, vo=None)
        lon = (data.lon + 0 * data.lat).transpose("lat", "lon")
    else:
        data = meshes.ugrid(LON, LAT, FACES, ("time", np.arange(7.0), {"units": "days since 2020-01-01"}))
        lon = xr.DataArray(LON if kind == "node" else LON[FACES].mean(axis=1), dims=kind)
    if sigma is None:
        data["level"] = "level", DEPTHS, {"units": "m", "positive": "down"}
    else:
        data["level"] = "level", -np.asarray(sigma), {"standard_name": "ocean_sigma_coordinate"}
    for name, field in fields.items():
        values = field(lon, data.time, abs(data.level)) + 0 * data.time * data.level * lon
        data[name] = stored(values.transpose("time", "level", ...), **ATTRS[name])
    if floor:
        data["h"] = stored(floor(lon) + 0 * lon, standard_name="sea_floor_depth", units="m")
    if surface:
        data["zos"] = stored(
            (surface(lon, data.time) + 0 * data.time * lon).transpose("time", ...), units="m"
        )
    return data


def warmth(data, when, depth, lon=1, **settings):
    return Ocean.from_dataset(data, **settings).feel(lon, 61, day(when), depth)["temperature"]


def lacking(where):
    return lambda lon, days, depth: xr.where(where(lon, days, depth), np.nan, 20 - depth / 10)


@everywhere
@pytest.mark.parametrize("days", [(0, 0), (3, 4), (6, 6)])
@pytest.mark.parametrize("beneath", [20, 80])
def test_deep_levels_that_some_records_lack_are_refused(kind, days, beneath):
    data = built(kind, thetao=lacking(lambda lon, t, z: (z > beneath) & (t >= days[0]) & (t <= days[1])))
    assert warmth(data, days[0], 5) == pytest.approx(19.5)
    with pytest.raises(InputError, match=r"no values at (30|100) m in some records"):
        warmth(data, days[0], 90)
    assert warmth(data, days[0], 90, holes="floor") == (19 if beneath == 20 else 14)


@everywhere
def test_deep_levels_that_every_record_lacks_are_rock_unless_the_floor_is_deeper(kind):
    holed = lacking(lambda lon, t, z: (z > 20) & (lon < 2))
    assert warmth(built(kind, lambda lon: xr.where(lon < 2, 25, 110), thetao=holed), 1, 60) == 19
    with pytest.raises(InputError, match="no values at 30 m though the floor is deeper"):
        warmth(built(kind, lambda lon: 110, thetao=holed), 1, 60)


@everywhere
@pytest.mark.parametrize("has_floor", [False, True])
def test_the_tide_may_take_the_deepest_of_fixed_depths(kind, has_floor):
    def floor(lon):
        return 10 + 20 * lon

    def tide(lon, days):
        return 4 * np.cos(np.pi * days) + 0 * lon

    holed = lacking(lambda lon, t, z: z > floor(lon) + tide(lon, t))
    ocean = Ocean.from_dataset(built(kind, floor if has_floor else None, tide, thetao=holed))
    assert [ocean.feel(3.5, 61, day(when), 45)["temperature"] for when in range(7)] == pytest.approx(
        [15.5] * 7
    )


@everywhere
def test_levels_that_follow_the_terrain_have_no_rock(kind):
    holed = lacking(lambda lon, t, share: share > 0.5)
    with pytest.raises(InputError, match="no values at its level 3 from the top"):
        warmth(built(kind, lambda lon: 100, sigma=[0.125, 0.375, 0.625, 0.875], thetao=holed), 1, 80)


@everywhere
def test_cut_levels_serve_only_the_depths_that_they_reach(kind):
    def linear(lon, days, share):
        return 20 - 10 * share

    top = built(kind, lambda lon: 100, sigma=[0.05, 0.15, 0.25], thetao=linear)
    assert warmth(top, 1, 20) == pytest.approx(18)
    with pytest.raises(InputError, match="reach only 30 m"):
        warmth(top, 1, 50)
    with pytest.raises(InputError, match="reach only 30 m"):
        Ocean.from_dataset(top).levels("temperature")
    for sigma in ([0.75, 0.85, 0.95], [0.95]):
        with pytest.raises(InputError, match=r"only some of the model's|has one level"):
            warmth(built(kind, lambda lon: 100, sigma=sigma, thetao=linear), 1, 1)


@everywhere
@pytest.mark.parametrize("shown_by", ["the floor", "salinity", "the setting"])
@pytest.mark.parametrize("at_once", [10**6, 1])
def test_rock_stored_as_zero(kind, shown_by, at_once, monkeypatch):
    monkeypatch.setattr(records, "_VALUES_AT_ONCE", at_once)

    def with_rock(value):
        return lambda lon, t, z: value * ((z < 40) | (lon > 2))

    floor = (lambda lon: xr.where(lon > 2, 110, 45)) if shown_by == "the floor" else None
    fields = {"uo": with_rock(0.1), "vo": with_rock(0)} | (
        {"so": with_rock(35)} if shown_by == "salinity" else {}
    )
    ocean = Ocean.from_dataset(
        built(kind, floor, **fields), zeros="land" if shown_by == "the setting" else None
    )
    assert ocean.feel(1, 61, day(1), 90)["east"] == pytest.approx(0.1)
    assert ocean.water_depth()[ocean.domain.lon < 1.5] == pytest.approx(45)


@pytest.mark.parametrize("missing", [slice(2, 3), slice(2, None)])
def test_levels_that_come_with_their_heights_have_no_holes(missing):
    data = built("node", lambda lon: 120, lambda lon, t: 0 * t, thetao=lacking(lambda lon, t, z: z < 0))
    data["zcor"] = stored(0 * data.thetao - data.level)
    assert warmth(data, 3, 45) == pytest.approx(15.5)
    data.thetao[3, missing] = np.nan
    with pytest.raises(InputError, match="no values at its level 3"):
        warmth(data, 3, 45)


@everywhere
def test_a_hole_in_the_surface_is_not_calm_water(kind):
    sigma = [0.125, 0.375, 0.625, 0.875]
    data = built(
        kind, lambda lon: 100, lambda lon, t: xr.where(t == 3, np.nan, 1.0), sigma, thetao=lambda *_: 5
    )
    assert warmth(data, 1, 50) == 5
    with pytest.raises(InputError, match=r"'zos' has no values at \d+ nodes of the sea on 2020-01-04"):
        warmth(data, 3, 50)


def test_a_stokes_drift_on_levels_decays_only_once():
    drift = {"stokes_east": lambda x, y, t, z: 0.1 * np.exp(-z / 5) + 0 * x, "stokes_north": 0}
    deep = seas.dataset(spacing=0.5, depths=[0, 10, 50], floor=100, **drift)
    flat = deep.assign({name: deep[name].isel(depth=0, drop=True) for name in ("ust", "vst")})
    ends = [
        seas.swim(Ocean.from_dataset(sea, depth="5 m"), days=1, transport__wave_period="8 s").final["lon"][0]
        for sea in (deep, flat)
    ]
    assert ends[0] == ends[1] > 1.01


def test_a_run_does_not_take_a_hole_for_no_horizontal_mixing():
    sea = seas.dataset(spacing=0.5)
    mixing = (0 * sea["uo"] + 10).where(sea["time"] != sea["time"][1]).drop_attrs(deep=False)
    ocean = Ocean.from_dataset(sea.assign(horizontal_diffusivity=mixing.assign_attrs(units="m2/s")))
    with pytest.raises(InputError, match=r"has no values at .* on 2020-01-02.*transport.diffusivity ="):
        seas.swim(ocean, days=2, transport__diffusivity="files")
    assert seas.swim(ocean, days=2, transport__diffusivity="1 m2/s").final["status"][0] == "at_sea"


@pytest.mark.parametrize(
    ("field", "cure"),
    [
        ("diffusivity", {"transport__vertical_diffusivity": "0.001 m2/s"}),
        ("stokes_east", {"transport__stokes": False}),
    ],
)
def test_a_run_does_not_take_a_hole_for_no_mixing_or_no_waves(field, cure):
    fields = {"diffusivity": 0.01, "stokes_east": 0.1, "stokes_north": 0, "wave_period": 8}
    fields[field] = lambda x, y, t, *_: np.where(t == seas.DAY, np.nan, 0.01)
    deep = seas.dataset(spacing=0.5, depths=[0, 50, 100], floor=100, **fields)
    ocean = Ocean.from_dataset(
        deep.assign({name: deep[name].isel(depth=0, drop=True) for name in ("ust", "vst", "tp")})
    )
    with pytest.raises(
        InputError, match=rf"has no values at .* on 2020-01-02.*{next(iter(cure)).replace('__', '.')}"
    ):
        seas.swim(ocean, days=2, release__depth="20 m")
    assert seas.swim(ocean, days=2, release__depth="20 m", **cure).final["status"][0] == "at_sea"
