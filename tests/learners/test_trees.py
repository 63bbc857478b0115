import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import zipinf as zi
from benchmarks import designs
from tests.helpers import held_out, make_table
from zipinf.learners.trees.bins import cut_points
from zipinf.learners.trees.ensemble import BinnedRows
from zipinf.learners.trees.forest import leaf_size
from zipinf.variance.units import Units


@pytest.mark.parametrize("learner", ["forest", "boosting"])
def test_tree_probabilities_are_near_the_truth(learner):
    rng = np.random.default_rng(0)
    x = rng.integers(-2, 3, (2000, 1))
    truth = expit(1.2 * x[:, 0] - 1)
    result = zi.zipper("y ~ .", designs.as_table(x, rng.random(2000) < truth), learner=learner)
    # Each value of x has about 320 training rows, so a standard error of at most 0.028.
    assert np.abs(held_out(result, 0) - truth).max() < 4 * 0.028


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_bins_lose_less_than_equal_counts_do(outlier):
    x = np.random.default_rng(0).normal(size=5000)

    def lost(cuts):
        return pd.Series(x).groupby(np.searchsorted(cuts, x)).transform("var").mean()

    ours = cut_points(np.append(x, outlier), 63)
    assert len(ours) <= 62
    assert lost(ours) < lost(np.quantile(x, np.arange(1, 63) / 63)) / 2


def test_forest_leaves_grow_with_the_noise():
    rng = np.random.default_rng(0)
    x = rng.integers(60, size=(3000, 3)) * 1.0

    def leaf(noise):
        y = np.sin(x[:, 0] / 5) * x[:, 1] / 30 + noise * rng.normal(size=3000)
        return leaf_size(BinnedRows(x, y, None, 0), Units(3000), 5)

    assert leaf(0.05) == 5
    assert leaf(3) >= 15


@pytest.mark.parametrize("learner", ["forest", "boosting"])
@pytest.mark.parametrize("rows", [10, 14, 20, 60])
def test_trees_on_a_small_table_predict_within_the_responses_range(rows, learner):
    for seed in range(5):
        table = make_table(rows, seed)
        result = zi.zipper("y ~ a + b", table, learner=learner, folds=2, repeats=1, rng=seed)
        assert held_out(result, 0).min() >= table.y.min() - 1e-6  # LightGBM's single precision
        assert held_out(result, 0).max() <= table.y.max() + 1e-6
        bound = zi.fmin("I(y > 0) ~ a + b", table, learner=learner, rng=seed).bound
        assert 0 <= bound <= 1


@pytest.mark.parametrize("small_clusters", [0, 1, 2])
def test_a_forest_runs_when_one_cluster_holds_nearly_every_row(small_clusters):
    table = make_table(300)
    cluster = np.minimum(np.arange(300)[::-1], small_clusters)
    for seed in range(4):
        training = BinnedRows(table[["k"]].to_numpy(float), table.y.to_numpy(), None, seed)
        assert leaf_size(training, Units(300, cluster), 4) in (4, 12)
