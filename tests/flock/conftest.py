import pytest

from migrata import flock

TRUTH = flock.Genes(alignment=16, cohesion=20, compass=14, speed=14, speed_spread=4)
RELEASE, LOFT = (8.94, 47.52), (8.92, 47.512)


def short_flights(seed, **changes):
    return flock.simulate(TRUTH, **{"release": RELEASE, "loft": LOFT, "birds": 5, "seed": seed} | changes)


@pytest.fixture(scope="session")
def flown():
    return short_flights(seed=1)


@pytest.fixture(scope="session")
def fitted(flown):
    """A quick calibration from the true genes."""
    return flock.calibrate(flown.tracks, loft=LOFT, start=TRUTH, replicates=2, generations=60)
