"""The variance that the default test adds for unstable fits."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import zipinf as zi
from benchmarks import designs
from tests.helpers import ONE, allowed, from_losses, holds_level, prose
from zipinf.learners.base import Learner


def gains_by_repeat(result, y):
    draws = (result.predictions(k + 1) for k in range(result.glance().repeats[0]))
    gains = np.array([(one.reduced - y) ** 2 - (one.full - y) ** 2 for one in draws])
    return gains - gains.mean(axis=1, keepdims=True)


@pytest.mark.parametrize("formula", [ONE, "y ~ full(a + b) | reduced(a)"])
@pytest.mark.parametrize("folds", [3, 5])
def test_the_variance_is_the_documented_one(formula, folds, table):
    result = zi.zipper(formula, table, folds=folds)
    d, m = gains_by_repeat(result, table.y), 120 / folds
    eta2 = d.var(axis=1, ddof=1).mean()
    s = d.var(axis=0, ddof=1).sum() / 119 * (120 - m) / (m - 1)
    row = result.tidy().iloc[0]
    assert row.std_error**2 == pytest.approx((eta2 + min(s, eta2)) / 120)
    assert row.p_value == pytest.approx(stats.norm.sf(row.estimate / row.std_error))
    assert f"τ = {row.tau:.3f} from the data" in prose(result)
    assert result.retest(tau=result.tau).tidy().std_error[0] == pytest.approx(row.std_error)


def test_a_learners_own_noise_is_not_instability(table, monkeypatch, two_repeats_of_slow_learners):
    def noisy(x_train, y_train, x_test):
        noise = np.random.normal(size=len(x_test))  # noqa: NPY002  (seeded for each fit)
        return x_test.sum(axis=1) + noise * x_test.shape[1]

    def share_added():
        result = zi.zipper(ONE, table, learner=noisy, n_jobs=1)
        eta2 = gains_by_repeat(result, table.y).var(axis=1, ddof=1).mean()
        return 120 * result.tidy().std_error[0] ** 2 / eta2 - 1

    monkeypatch.setattr(Learner, "cells_to_repeat", two_repeats_of_slow_learners)
    assert share_added() == pytest.approx(1)
    monkeypatch.setattr(Learner, "random", True)
    assert share_added() < 0.5


def test_instability_that_cannot_be_measured_doubles_the_variance():
    full, reduced = np.random.default_rng(0).exponential(size=(2, 200))
    frozen, folded = (from_losses(full, reduced, folds=f).tidy() for f in (1, np.arange(200) % 5))
    assert frozen.std_error[0] == pytest.approx(stats.sem(reduced - full))
    assert folded.std_error[0] == pytest.approx(np.sqrt(2) * stats.sem(reduced - full))
    assert frozen.tau[0] == 1


def test_repeats_of_the_same_folds_measure_nothing(table):
    once, again = (zi.zipper(ONE, table, folds=table.index % 5, repeats=r) for r in (1, 4))
    assert again.statistic == pytest.approx(once.statistic)


def test_a_shapley_value_of_one_variable_is_its_gain(table):
    shared, dropped = (zi.zipper("y ~ a", table, each=e).tidy() for e in ("shapley", "drop"))
    assert shared.std_error[0] == pytest.approx(dropped.std_error[0])


def test_a_pilot_plans_with_its_own_variance(table):
    pilot = zi.zipper(ONE, table)
    plan = zi.power(pilot, n=[120, 1200]).tidy()
    assert plan.tau[0] == pytest.approx(pilot.tau)
    assert 1 - plan.tau[1] == pytest.approx((1 - pilot.tau) / 10, rel=0.05)


@pytest.mark.long
def test_nearest_neighbours_hold_the_level():
    case = designs.NULLS["nearest neighbour, non-nested, n = 300"]

    def hits(runs):
        study = zi.simulate(case.generate, case.formula, runs=runs, n_jobs=1, **case.options)
        return np.sum(study.draws().p_value <= 0.05)

    assert holds_level(hits, 300)


@pytest.mark.long
def test_power_with_skewed_noise_and_with_clusters():
    slope = designs.slope_for(5, noise_sd=np.sqrt(np.e * (np.e - 1)))
    skewed = partial(designs.regression, rho=0, noise="lognormal", slope=slope), {}, 0.8
    slope = designs.slope_for(5, 600)
    clustered = partial(designs.thirty_clusters, slope=slope), {"cluster": "group"}, 0.75
    for generate, options, power in (skewed, clustered):
        draws = zi.simulate(generate, designs.ONE_TEST, runs=120, n_jobs=1, **options).draws()
        assert np.sum(draws.p_value <= 0.05) >= allowed(120, power)[0]


def test_a_row_that_holds_a_verdict_back_is_named(fat):
    (typo,) = fat.index[fat.height < 30]
    caution = f"index {typo} holds most of the variance of the gain for abdomen"
    assert caution in prose(zi.zipper("siri ~ .", fat))
    assert "for abdomen" not in prose(zi.zipper("siri ~ .", fat.drop(typo)))
