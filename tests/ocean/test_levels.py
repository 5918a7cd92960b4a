import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrata.core.errors import InputError
from migrata.ocean import Ocean
from tests.ocean import analytic
from tests.ocean.analytic import START
from tests.ocean.seas import by_depth, sea


def column():
    """Cells of 0-2, 2-6.5, 6.5-20 and 20-40 m. At the first node the floor lies under the second."""
    data = sea(depths=[1, 3, 10, 30], thetao=by_depth(10, 8, 6, 2))
    data.thetao[:, 2:, 0, 0] = np.nan
    return data


@pytest.mark.parametrize(
    ("depth", "deep", "shallow"),
    [
        (None, 10, 10),
        ("0 m", 10, 10),
        ("3 m", 8, 8),
        ("20 m", 4, 8),
        ("0-30 m", (2 * 10 + 4.5 * 8 + 13.5 * 6 + 10 * 2) / 30, (2 * 10 + 4.5 * 8) / 6.5),
        ("15-25 m", 4, 8),
    ],
)
@pytest.mark.parametrize("stored", ["depths", "bottom first", "heights", "cm"])
def test_layers_and_depths_by_hand(depth, deep, shallow, stored):
    data = column()
    if stored == "bottom first":
        data = data.isel(depth=slice(None, None, -1))
    elif stored == "heights":
        data["depth"] = ("depth", -data.depth.values, {"units": "m", "positive": "up"})
    elif stored == "cm":
        data["depth"] = ("depth", 100 * data.depth.values, {"units": "centimeters"})
    ocean = Ocean.from_dataset(data, depth=depth)
    assert ocean.depths.tolist() == [1, 3, 10, 30]
    assert ocean.read("temperature", 0)[0, :2] == pytest.approx([shallow, deep])


def test_the_files_own_cell_bounds_give_the_weights():
    data = column().assign(edges=(("depth", "two"), [[0, 2], [2, 4], [4, 16], [16, 44]]))
    data.depth.attrs["bounds"] = "edges"
    mean = (2 * 10 + 2 * 8 + 12 * 6 + 14 * 2) / 30
    assert Ocean.from_dataset(data).read("temperature", 0, "0-30 m")[1, 1] == pytest.approx(mean)


@given(st.lists(st.integers(0, 40), min_size=3, max_size=3, unique=True).map(sorted))
def test_a_layer_is_the_weighted_mean_of_its_parts(ends):
    ocean, (top, middle, bottom) = Ocean.from_dataset(column()), ends
    upper, lower, whole = (
        ocean.read("temperature", 0, layer)[1, 1]
        for layer in ((top, middle), (middle, bottom), (top, bottom))
    )
    assert whole == pytest.approx(np.average([upper, lower], weights=np.diff(ends)), rel=1e-6)


def test_read_levels_is_read_at_each_depth():
    ocean = Ocean.from_dataset(column())
    levels = ocean.read_levels("temperature", 1, [0, 2, 20])
    assert levels.dtype == np.float32
    assert levels[:, 0, :2].tolist() == [[10, 10], [9, 9], [8, 4]]


def test_a_hole_in_mid_water_is_not_the_floor():
    data = column()
    data.thetao[0, 1, 1, 1] = np.nan
    ocean = Ocean.from_dataset(data)
    assert np.isnan(ocean.read("temperature", 0, "0-30 m")[1, 1])
    assert ocean.read("temperature", 0, "10 m")[1, 1] == 6


def test_water_that_the_files_lack_is_refused():
    with pytest.raises(InputError, match="do not reach 100 m"):
        Ocean.from_dataset(column(), depth="0-100 m")
    with pytest.raises(InputError, match="do not reach 0 m"):
        Ocean.from_dataset(sea(depths=[100, 110, 120]), depth="0-110 m")


def test_one_level_serves_only_depths_near_it():
    assert Ocean.from_dataset(sea(depths=[0.5]), depth="0-30 m").read("temperature", 0)[0, 0] == 5
    for data in (sea(depths=[500]), sea(depths=[0, 500]).isel(depth=1)):
        with pytest.raises(InputError, match="one level, at 500 m"):
            Ocean.from_dataset(data, depth="0-30 m")


def test_the_top_few_s_levels_do_not_stand_in_for_the_rest():
    data = analytic.roms(km=90).isel(s_rho=slice(-3, None))
    assert Ocean.from_dataset(data).read("temperature", 0) == pytest.approx(5)
    with pytest.raises(InputError, match="only some of the model's"):
        Ocean.from_dataset(data, depth="150 m")


def test_a_depth_beneath_a_known_floor_takes_the_deepest_water():
    floor = np.where(np.isnan(column().thetao[0, -1]), 6, 25.0)
    data = column().assign(deptho=(("lat", "lon"), floor, {"units": "m"}))
    assert Ocean.from_dataset(data, depth="100 m").read("temperature", 0)[1, 1] == 2
    mean = (2 * 10 + 4.5 * 8 + 13.5 * 6 + 5 * 2) / 25  # the floor cuts the last cell short
    assert Ocean.from_dataset(data, depth="0-40 m").read("temperature", 0)[1, 1] == pytest.approx(mean)


def test_a_file_without_depth_is_used_as_it_is():
    ocean = Ocean.from_dataset(sea(), depth="0-30 m")
    assert len(ocean.depths) == 0
    assert (ocean.read_levels("temperature", 0, [0, 500]) == 5).all()


def test_an_unknown_dimension_is_asked_about():
    with pytest.raises(InputError, match="dimension 'member'"):
        Ocean.from_dataset(sea().expand_dims(member=3))


@pytest.mark.parametrize("transform", [1, 2])
@pytest.mark.parametrize("zeta", [0.0, 3.0])
def test_s_levels_give_depth_beneath_the_surface(transform, zeta):
    data = analytic.roms(
        km=60,
        levels=30,
        transform=transform,
        zeta=zeta,
        floor=lambda lon, lat: 100 + 5 * (lat - 73),
        temperature=lambda lon, lat, seconds, depth: 10 - 0.1 * depth,
        east=lambda lon, lat, seconds, depth: 0.01 * depth,
    )
    ocean = Ocean.from_dataset(data)
    assert ocean.read("temperature", 0, "25 m") == pytest.approx(7.5, abs=1e-4)
    assert ocean.read("temperature", 0, "0-30 m") == pytest.approx(8.5, abs=0.01)
    assert ocean.read("temperature", 0) == pytest.approx(data.temp[0, -1].values)
    assert ocean.read("temperature", 0, "5000 m") == pytest.approx(data.temp[0, 0].values)
    assert ocean.feel(20, 73, START, 25)["east"] == pytest.approx(0.25, abs=1e-3)
    assert ocean.depths[0] == 0 and ocean.depths[-2] < data.h.max()


def test_s_levels_without_their_stretching_give_only_their_top():
    data = analytic.roms(km=60).drop_vars("Cs_r")
    ocean = Ocean.from_dataset(data)
    assert ocean.read("temperature", 0) == pytest.approx(5)
    with pytest.raises(InputError, match="need 'Cs_r'"):
        ocean.levels("temperature")
    with pytest.raises(InputError, match="need 'Cs_r'"):
        Ocean.from_dataset(data, depth="10 m")


@pytest.mark.parametrize("numbered", [False, True])
def test_s_levels_without_s_are_even_unless_some_were_cut(numbered):
    whole = analytic.roms(km=90, temperature=lambda lon, lat, seconds, depth: 10 - 0.04 * depth)
    data = whole.drop_vars(["s_rho", "s_w"])
    data = data.assign_coords(s_rho=np.arange(1.0, 9)) if numbered else data
    assert Ocean.from_dataset(data).read("temperature", 0, 50) == pytest.approx(8, abs=1e-4)
    with pytest.raises(InputError, match="must run between -1 and 0"):
        Ocean.from_dataset(data.isel(s_rho=slice(4)))


@pytest.mark.parametrize("positive", ["up", "down"])
def test_levels_above_the_datum_are_counted_from_the_tide_that_fills_them(positive):
    heights = np.arange(-19.5, 3)
    depths = np.c_[[2.0, 0, -3]] - heights  # at high, mean and low water
    values = np.where(depths > 0, 20 - depths / 2, np.nan)[..., None, None]
    data = sea(depths=heights if positive == "up" else -heights, thetao=values, so=None, uo=None, vo=None)
    data.depth.attrs["positive"] = positive
    ocean = Ocean.from_dataset(data)
    for record in range(3):
        assert ocean.read("temperature", record, 10) == pytest.approx(15)
        assert ocean.read("temperature", record) == pytest.approx(19.75)


def test_nemos_nominal_depths_over_terrain_serve_no_depth():
    with pytest.raises(InputError, match="only nominal"):
        Ocean.from_dataset(column().assign(ln_sco=1), depth="10 m")
