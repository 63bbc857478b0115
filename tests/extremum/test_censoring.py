"""A time to an event, as the risk by a horizon."""

import pickle

import numpy as np
import pandas as pd
import pytest

import zipinf as zi
from tests.helpers import assert_same, prose

FORMULA = "Surv(time, died) ~ ."


@pytest.fixture(scope="module")
def cohort():
    """Whole times, so that some events and some censorings fall on the horizon of 5."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=1500), "z": rng.normal(size=1500)})
    death = np.ceil(rng.exponential(12 * np.exp(-1.5 * table.x)))
    lost = np.minimum(np.ceil(rng.exponential(100, 1500)), 9)
    return table.assign(time=np.minimum(death, lost), died=death <= lost)


def status(cohort, unknown):
    """The event by time 5, with a given value for the rows that are lost before it."""
    lost = ~cohort.died & (cohort.time < 5)
    return cohort[["x", "z"]].assign(y=np.where(lost, unknown, cohort.died & (cohort.time <= 5)))


@pytest.mark.parametrize(("call", "unknown"), [(zi.fmin, 1), (zi.fmax, 0)])
def test_a_censored_row_weakens_a_bound(call, unknown, cohort):
    result = call(FORMULA, cohort, horizon=5)
    assert_same(result, call("y ~ .", status(cohort, unknown)))
    lost = np.sum(~cohort.died & (cohort.time < 5))
    assert f"Censored before then: {lost} rows" in prose(result)
    assert "has a risk by time 5 of at" in prose(result)


@pytest.mark.parametrize(("claim", "unknown"), [({"below": 0.2}, 1), ({"above": 0.6}, 0)])
def test_a_censored_row_weakens_a_certificate(claim, unknown, cohort):
    result = pickle.loads(pickle.dumps(zi.subgroup(FORMULA, cohort, horizon=5, **claim)))
    inside = result.contains(cohort[["x", "z"]])
    assert inside.any()
    plain = zi.subgroup("y ~ .", status(cohort, unknown), **claim)
    assert np.array_equal(inside, plain.contains(cohort))
    assert "the risk by time 5 in this group is at" in prose(result)


def test_in_a_trial_each_arm_counts_its_own_way(cohort):
    arm = np.random.default_rng(1).random(len(cohort)) < 0.5
    options = {"treatment": "arm", "propensity": 0.5}
    for call, unknown in ((zi.fmin, arm), (zi.fmax, ~arm)):
        result = call(FORMULA, cohort.assign(arm=arm), horizon=5, **options)
        assert_same(result, call("y ~ .", status(cohort, unknown).assign(arm=arm), **options))


def test_losing_rows_just_before_their_event_certifies_nothing():
    rng = np.random.default_rng(0)
    doomed = rng.random(1000) < 0.3
    table = {"x": rng.normal(size=1000), "time": np.where(doomed, 2, 9)}
    table["died"] = doomed & (rng.random(1000) < 0.1)
    assert not zi.subgroup(FORMULA, table, horizon=5, below=0.2).found


@pytest.mark.parametrize(
    ("formula", "horizon", "message"),
    [
        (FORMULA, None, "needs horizon="),
        (FORMULA, 50, "longest follow-up, 9"),
        (FORMULA, -1, "above 0"),
        ("died ~ x", 5, "only to a response Surv"),
    ],
)
def test_bad_horizons(formula, horizon, message, cohort):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.fmin(formula, cohort, horizon=horizon)
