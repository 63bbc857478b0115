"""Seeded simulations: a quick subset of benchmarks/zipper_study.py."""

from functools import partial

import numpy as np
import pytest

import zipinf as zi
from benchmarks import designs
from tests.helpers import allowed, holds_level, long

pytestmark = pytest.mark.filterwarnings("ignore::zipinf.ZipinfWarning")


def rejections(study):
    return (study.tidy().rejection_rate * study.runs).round().to_numpy()


# The hardest of each kind. The study has them all.
QUICK = [
    "linear, n = 30",
    "logistic, n = 30",
    "lognormal noise, n = 120",
    "3% events, AUC",
    "three classes",
    "non-nested, equally good",
    "non-nested, n = 30",
    "non-nested, lognormal noise",
    "20 weak columns that gain what they cost",
    long("balanced classes, any of 20 noise columns"),
    long("AUC, noise against the constant, 5 events in 300"),
    "accuracy, noise against the constant, 250 events in 500",
    "AUC, 20 noise columns against the constant",
    "AUC, non-nested, 5 events in 300",
    "cross-entropy, non-nested, 150 events in 300",
    "non-nested, 20 unequal clusters",
    "non-nested, lognormal weights (σ = 2)",
    "150 clusters, binary",
    "one draw, non-nested",
    "r2",
    "mae",
    "own loss",
]


@pytest.mark.parametrize("name", QUICK)
def test_defaults_hold_their_level(name):
    """A true size of 15% fails 19 times in 20. The study has the slow cells."""
    case = designs.NULLS[name]
    options = {"repeats": 2, "n_jobs": 1} | case.options

    def hits(runs):
        draws = zi.simulate(case.generate, case.formula, runs=runs, **options).draws()
        return (draws.groupby("run").p_adjusted.min() <= 0.05).sum()

    assert holds_level(hits, 200)


@pytest.mark.parametrize("name", [long("linear, n = 500"), "coin flips", "t3 noise, n = 500"])
def test_the_single_zip_holds_its_level(name):
    case = designs.NULLS[name]
    study = partial(zi.simulate, case.generate, case.formula, method="zipper", n_jobs=1)
    assert holds_level(lambda runs: rejections(study(runs=runs))[0], 300)


@pytest.mark.long
def test_the_interval_covers_no_gain_for_a_coin_flip():
    draws = zi.simulate(designs.coin_flips, "y ~ x0", runs=150, n_jobs=1).draws()
    assert np.sum((draws.conf_low > 0) | (draws.conf_high < 0)) <= 0.05 * 150


@pytest.mark.long
def test_the_default_has_80_percent_power_at_250_rows():
    generate = partial(designs.importance, delta=1, n=250)
    study = zi.simulate(generate, designs.FIRST_TWO, runs=400, n_jobs=1)
    assert rejections(study)[0] >= 0.8 * 400


@pytest.mark.long
def test_the_papers_variance_fails_where_the_default_holds():
    methods = {"paper": {"method": "zipper", "variance": "null"}, "default": {}}
    study = zi.simulate(
        designs.rivals, "y ~ full(x0) | reduced(x1)", methods=methods, runs=300, n_jobs=1
    )
    paper, default = rejections(study)
    low, high = allowed(300)
    assert low <= default <= high < paper


@pytest.mark.long
def test_the_papers_specification_row():
    study = zi.simulate(
        designs.specification,
        designs.SPECIFICATION,
        vary={"scenario": ["i", "ii", "iii"]},
        learner=designs.best_pair,
        reduced_learner="linear",
        method="zipper",
        variance="null",
        runs=100,
        n_jobs=1,
    )
    for found, rate in zip(rejections(study), (0.05, 0.969, 0.9995), strict=True):
        assert allowed(100, rate)[0] <= found <= allowed(100, rate)[1]


@pytest.mark.parametrize("criterion", ["mse", long("r2")])
def test_intervals_cover(criterion):
    generate = partial(designs.regression, n=1000, rho=0, slope=1)
    options = {"criterion": criterion, "repeats": 2, "n_jobs": 1}
    draws = zi.simulate(generate, designs.ONE_TEST, runs=400, **options).draws()
    gain = 1 if criterion == "mse" else 1 / 3.25
    misses = np.sum((draws.conf_low > gain) | (draws.conf_high < gain))
    assert allowed(400)[0] <= misses <= allowed(400)[1]
