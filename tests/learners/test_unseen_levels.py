"""A level that the training rows lack gets their mean effect."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.linear_model import LinearRegression

import zipinf as zi
from tests.helpers import prose

FORMULA = "y ~ full(x + g) | reduced(g)"


@pytest.fixture(scope="module")
def sites():
    """Each of six sites is one fold. The reference level, a, lies far from the others."""
    rng = np.random.default_rng(0)
    site = rng.choice(6, 600, p=[0.1, 0.1, 0.2, 0.2, 0.3, 0.1])
    table = pd.DataFrame({"x": rng.normal(size=600), "g": np.take(list("abcdef"), site)})
    table["y"] = table.x + np.take([10, 0, 1, -1, 2, 0], site) + rng.normal(size=600)
    table["hit"] = 1 * (table.x + np.take([1, 0, 1, -1, 0, 0], site) > rng.logistic(size=600))
    return table


def mean_over_training_levels(fit, train, test, **options):
    each = [np.asarray(fit.predict(test.assign(g=level), **options)) for level in train.g.unique()]
    return np.average(each, axis=0, weights=train.g.value_counts()[train.g.unique()])


@pytest.mark.parametrize("learner", ["linear", sm.OLS, LinearRegression()])
@pytest.mark.parametrize("terms", ["x + g", "x * g"])
def test_against_statsmodels(learner, terms, sites):
    result = zi.compare({"m": f"y ~ {terms}"}, sites, folds="g", learner=learner)
    for level, test in sites.groupby("g"):
        train = sites[sites.g != level]
        expected = mean_over_training_levels(smf.ols(f"y ~ {terms}", train).fit(), train, test)
        np.testing.assert_allclose(result.predictions().m[test.index], expected, atol=1e-8)


def test_the_mean_is_taken_on_the_log_odds(sites):
    risks = zi.compare({"m": "hit ~ x + g"}, sites, folds="g", criteria="brier").predictions().m
    for level, test in sites.groupby("g"):
        train = sites[sites.g != level]
        fit = smf.logit("hit ~ x + g", train).fit(disp=0)
        expected = expit(mean_over_training_levels(fit, train, test, which="linear"))
        np.testing.assert_allclose(risks[test.index], expected, atol=1e-7)


@pytest.mark.parametrize("learner", ["ridge", "smooth", "stack", "forest", "boosting"])
def test_every_learner(learner, sites):
    result = zi.zipper(FORMULA, sites, folds="g", learner=learner)
    for level, test in sites.groupby("g"):
        mean = result.predictions().reduced[test.index].mean()
        assert mean == pytest.approx(sites.y[sites.g != level].mean(), abs=0.1)


def test_a_factor_that_is_never_seen_is_named(sites):
    caution = "No held-out row has a level of g that its training rows have"
    assert caution in zi.zipper(FORMULA, sites, cluster="g", folds=3).sentence()
    assert caution in prose(zi.compare(["y ~ x", "y ~ x + g"], sites, folds="g"))
    assert caution not in prose(zi.zipper(FORMULA, sites))


def test_the_mean_of_many_levels_is_near_that_of_all():
    rng = np.random.default_rng(0)
    level = np.arange(1200) % 300
    table = pd.DataFrame({"k": level, "y": 3 * rng.exponential(size=300)[level]})
    result = zi.compare({"m": ("y ~ factor(k)", LinearRegression())}, table, cluster="k")
    assert result.predictions().m.mean() == pytest.approx(table.y.mean(), abs=0.1)
