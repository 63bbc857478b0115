import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit
from statsmodels.stats.multitest import multipletests

import zipinf as zi
from benchmarks import designs
from tests.helpers import ONE, assert_same, from_losses


@pytest.mark.parametrize(
    "options",
    [
        {"tau": 0.4},
        {"method": "zipper", "tau": 0.4},
        {"method": "split"},
        {"method": "paired-split"},
        {"method": "no-split"},
        {"method": "perturb", "rho": 0.5},
        {"method": "expand", "c": 2},
    ],
)
def test_retest_equals_a_fresh_test(options, table):
    options = options | {"criterion": "mae", "alpha": 0.1}
    assert_same(zi.zipper("y ~ .", table).retest(**options), zi.zipper("y ~ .", table, **options))


PINBALL = {"criterion": "pinball", "quantile": 0.9}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (PINBALL, {"criterion": "mse"}),
        (PINBALL, {"criterion": lambda y, predictions: abs(y - predictions)}),
        (PINBALL, {"criterion": "pinball", "quantile": 0.2}),
        ({}, PINBALL),
    ],
)
def test_retest_gives_the_empty_model_the_new_criterions_target(first, second):
    table = designs.pure_noise(np.random.default_rng(0))
    retested = zi.zipper("y ~ x0", table, **first).retest(**second)
    assert_same(retested, zi.zipper("y ~ x0", table, **second))
    assert retested.p_value > 0.05


def test_retest_refuses_an_option_that_does_not_apply(table):
    with pytest.raises(zi.ZipinfError, match="rho= does not apply"):
        zi.zipper(ONE, table).retest(rho=1)
    inherited = zi.zipper(ONE, table, method="zipper", variance="null").retest(method="averaged")
    assert inherited.glance().variance[0] == "full"


@pytest.mark.parametrize(
    ("ours", "theirs"), [("holm", "holm"), ("BH", "fdr_bh"), ("fdr_by", "fdr_by")]
)
def test_adjusted_p_values(ours, theirs, fat):
    tidy = zi.zipper("siri ~ .", fat, each="add", adjust=ours).tidy()
    np.testing.assert_allclose(tidy.p_adjusted, multipletests(tidy.p_value, method=theirs)[1])
    for none in (None, "none"):
        assert (
            zi.zipper("siri ~ .", fat, each="add", adjust=none)
            .tidy()
            .p_adjusted.equals(tidy.p_value)
        )


def test_weights_are_relative_and_zero_drops_a_row(table):
    assert_same(zi.zipper(ONE, table, weights=np.full(120, 7.0)), zi.zipper(ONE, table))
    assert_same(zi.zipper(ONE, table, weights=table.index >= 10), zi.zipper(ONE, table[10:]))


def test_the_seed_in_the_report_reproduces_the_result(table):
    for rng in (None, np.random.default_rng(1)):
        result = zi.zipper(ONE, table, rng=rng)
        assert_same(result, zi.zipper(ONE, table, rng=result.glance().seed[0]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tau": 1}, "tau must be"),
        ({"tau": -0.1}, "tau must be"),
        ({"alpha": 5}, "alpha must be above 0 and below 1, not 5"),
        ({"folds": 1}, "folds must be"),
        ({"folds": 2.5}, "folds must be"),
        ({"folds": None}, "folds must be"),
        ({"folds": 100}, "too few for folds=100"),
        ({"folds": np.zeros(120)}, "2 or more folds"),
        ({"folds": [0, 1]}, "has 120 rows"),
        ({"folds": ShuffleSplit()}, "every row exactly once"),
        ({"folds": TimeSeriesSplit(), "cluster": "k"}, "leave out cluster="),
        ({"folds": np.arange(120) % 2, "cluster": "k"}, "spreads .* clusters"),
        ({"cluster": "g"}, "3 clusters, too few"),
        ({"cluster": "G"}, "cluster: The table has no column 'G'"),
        ({"weights": "a"}, "negative"),
        ({"weights": "g"}, "must be numbers"),
        ({"rho": 1}, 'rho= does not apply to method="averaged"'),
        ({"variance": "null"}, 'give method="zipper"'),
        ({"method": "split", "tau": 0.5}, 'tau= does not apply to method="split"'),
        ({"method": "zipper", "c": 1}, "c= does not apply"),
        ({"quantile": 0.9}, 'applies only to criterion="pinball"'),
        ({"alpha": 1e-200}, "at least 1e-12"),
        ({"repeats": 0}, "repeats must be"),
        ({"method": "zip"}, "Did you mean 'zipper'"),
        ({"each": "both"}, "each='both' is unknown"),
        ({"adjust": "sidak"}, "adjust='sidak' is unknown"),
        ({"criterion": "auc"}, "needs classes"),
        ({"criterion": "poisson_deviance"}, "needs counts"),
        ({"criterion": metrics.mean_squared_error}, "for each of 120 rows"),
        ({"rng": "x"}, "rng must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"progress": "yes"}, "progress must be"),
    ],
)
def test_bad_options_are_refused_before_fitting(options, message, table):
    def never(x_train, y_train, x_test, sample_weight=None):
        pytest.fail("a model was fitted")

    with pytest.raises(zi.ZipinfError, match=message):
        zi.zipper(ONE, table, learner=never, **options)


def test_a_table_has_no_single_p_value(table):
    with pytest.raises(zi.ZipinfError, match="4 tests"):
        _ = zi.zipper("y ~ .", table).p_value


def test_rounding_error_is_no_gain():
    losses = np.random.default_rng(0).exponential(size=500)
    result = from_losses(losses, losses * (1 + 1e-14), folds=1, method="no-split")
    assert result.estimate == 0
    assert result.p_value >= 0.5
