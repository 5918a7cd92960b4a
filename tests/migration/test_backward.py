"""A backward run finds where floating, mixing and diving animals came from."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tests.migration import seas
from tests.migration.seas import DEGREE

SHEAR = {
    "depths": np.linspace(0, 100, 21),
    "floor": 100,
    "east": lambda x, y, t, z: 0.2 * np.exp(-z / 20),
    "salinity": 34,
}
MIXING = {"transport__vertical_diffusivity": "0.005 m2/s"}
DIVING = {
    "fish__preferred_depth": {
        "sense": "hour",
        "at": [5, 6, 18, 19],
        "values": ["2 m", "60 m", "60 m", "2 m"],
    },
    "fish__vertical_speed": "3 mm/s",
}
ANIMALS = {
    "eggs": MIXING | {"fish__egg": {"diameter": "1.4 mm", "salinity": 32}},
    "floating and mixing": MIXING | {"fish__rise": "1 mm/s"},
    "sinking and mixing": MIXING | {"fish__rise": "-0.1 mm/s"},
    "lying at the surface": {"fish__rise": "1 mm/s"},
    "diving": DIVING,
}


def there_and_back(tmp_path, days, depth, keys):
    ocean = seas.sea(**SHEAR)
    there = seas.swim(ocean, days=days, step=None, release__count=300, release__depth=depth, **keys).final
    there[["lon", "lat", "depth"]].to_csv(tmp_path / "stations.csv", index=False)
    time = {"start": seas.START + dt.timedelta(days), "end": seas.START, "backward": True}
    return there, seas.swim(ocean, time=time, release={"file": str(tmp_path / "stations.csv")}, **keys).final


@pytest.mark.parametrize("animals", ANIMALS)
def test_the_cloud_goes_back_to_its_source(tmp_path, animals):
    depth = "50-100 m" if animals.startswith("sinking") else "2 m"
    there, back = there_and_back(tmp_path, 5.4, depth, ANIMALS[animals])
    way = there["lon"].mean() - 1
    assert way * DEGREE > 5000
    assert back["lon"].mean() == pytest.approx(1, abs=(0.25 if animals.startswith("sinking") else 0.02) * way)


def test_a_steady_rise_with_no_mixing_is_undone_exactly(tmp_path):
    there, back = there_and_back(tmp_path, 1, "60 m", {"fish__rise": "0.5 mm/s"})
    assert there["depth"][0] == pytest.approx(60 - 43.2, abs=1e-4)
    pd.testing.assert_series_equal(
        back[["lon", "depth"]].mean(), pd.Series({"lon": 1.0, "depth": 60.0}), atol=1e-4
    )
