import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrata import maturation
from migrata.maturation.cohorts.schedule import MaturationSchedule
from migrata.maturation.model.design import Design
from migrata.maturation.simulate import MATURATION_AGES, MATURATION_SHARES, maturation_shares

TRUE_MEAN = MATURATION_SHARES @ MATURATION_AGES


@pytest.fixture(scope="module")
def model():
    return maturation.fit(maturation.simulate(2000, year_classes=5)).model


def unlabelled(fish, **settings):
    return maturation.simulate(fish, labelled=0, seed=2, **settings)


@given(st.lists(st.integers(1, 60), min_size=3, max_size=3))
def test_known_labels_give_their_shares_and_the_binomial_error(counts):
    schedule, labels = MaturationSchedule(Design("age", 3, 5, 5, 5, 1)), np.repeat(range(3), counts)
    logits, root = schedule.fit(np.eye(3)[labels], 0 * labels, np.ones(len(labels)), np.zeros(2), 1e4)
    np.testing.assert_allclose(schedule.ogive(logits), np.cumsum(counts) / sum(counts), atol=1e-4)
    assert (root @ root.T)[0, 0] == pytest.approx(1 / counts[0] + 1 / counts[1], rel=1e-3)


def test_a_shift_is_recovered_in_full_where_plain_sums_shrink_it(model):
    means = maturation.predict(model, unlabelled(4000, ages=9, year_classes=2, shift=-2)).cohorts.means.iloc[
        1:
    ]
    truth = maturation_shares(np.array([1, -1])) @ MATURATION_AGES
    assert ((means["low"] < truth) & (truth < means["high"])).all()
    assert np.ptp(means["mean_age"]) == pytest.approx(np.ptp(truth), abs=0.12)
    assert np.ptp(means["uncorrected_mean_age"]) < np.ptp(truth) - 0.3


def test_catching_recent_year_classes_young_makes_no_false_trend(model):
    table = unlabelled(9000, year_classes=9)
    found = maturation.predict(model, table[table["year_class"] + table["age"] <= 2002]).cohorts
    means = found.means.iloc[1:]
    # The sixth reaches age 7, which leaves about as much unseen as is allowed.
    np.testing.assert_allclose(means["mean_age"].iloc[:5], TRUE_MEAN, atol=0.2)
    assert means["mean_age"].iloc[6:].isna().all()
    assert found.trend["low"] < 0 < found.trend["high"]
    assert means["uncorrected_mean_age"].iloc[-1] < TRUE_MEAN - 1.5


def test_a_year_class_that_grew_slowly_does_not_pass_for_one_that_matured_early():
    table = maturation.simulate(3000, ages=9, year_classes=6, labelled=900)
    radii = table.filter(like="radius")
    widths = np.diff(radii, axis=1, prepend=0)
    widths[table["year_class"] == 1992, 3:] *= 0.8
    table[radii.columns] = widths.cumsum(axis=1)
    slow = maturation.fit(table).cohorts.means.set_index("year_class").loc["1992"]
    assert slow["low"] < TRUE_MEAN < slow["high"]
    assert slow["uncorrected_mean_age"] < TRUE_MEAN - 0.3


def test_rings_that_say_nothing_leave_the_labelled_fishs_schedule():
    table = maturation.simulate(5000, ages=9)
    table["maturation_age"] = table["maturation_age"].shift(-1).where(table["fish"] <= 300)
    overall = maturation.fit(table).cohorts.means.iloc[0]
    assert overall["mean_age"] == pytest.approx(table["maturation_age"].mean(), abs=0.03)
    assert overall["high"] - overall["low"] > 3.5 * table["maturation_age"].sem()


def test_young_fish_alone_give_no_mean():
    fitted = maturation.fit(maturation.simulate(150, ages=(4, 5)))
    assert fitted.cohorts.means["mean_age"].isna().all()
    assert "Label some older fish" in str(fitted)


def test_the_state_at_capture_gives_the_ogive():
    table = maturation.simulate(4000, ages=9)
    age = np.random.default_rng(0).integers(2, 10, len(table))
    radii = table.filter(like="radius").where(np.arange(1, 10) <= age[:, None])
    mature = pd.Series(table["maturation_age"] <= age).astype(float).mask(table["fish"] > 1500)
    found = maturation.fit(radii.assign(age=age, mature=mature)).cohorts
    np.testing.assert_allclose(found.ogives["mature"], np.r_[0, MATURATION_SHARES.cumsum()], atol=0.08)
    assert found.means["low"].iloc[0] < TRUE_MEAN < found.means["high"].iloc[0]


@pytest.mark.parametrize(
    "ages", [(2, 5), (5, 10)], ids=["the oldest are not all mature", "many of the youngest are"]
)
def test_an_unfinished_ogive_gives_no_mean(ages):
    table = maturation.simulate(500, ages=9)
    age = np.random.default_rng(0).integers(ages[0], ages[1] + 1, len(table)).clip(max=9)
    radii = table.filter(like="radius").where(np.arange(1, 10) <= age[:, None])
    fitted = maturation.fit(
        radii.assign(age=age, mature=table["maturation_age"] <= age), None, maturation.Options(folds=2)
    )
    assert fitted.cohorts.means["mean_age"].isna().all() and "No mean age" in str(fitted)
