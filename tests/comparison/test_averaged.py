"""The default test."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import zipinf as zi
from benchmarks import designs
from tests.helpers import ONE, assert_same, from_losses, prose
from zipinf.learners.base import Learner

RNG = np.random.default_rng(0)
FULL, REDUCED = RNG.exponential(size=(2, 200)) * [[1], [1.3]]


def test_a_stated_overlap_adds_the_variance_of_its_zip():
    # Each of a and b then has ten rows.
    result = from_losses(FULL, REDUCED, folds=np.arange(200) % 3, tau=180 / 190)
    spread = FULL.var(ddof=1) + REDUCED.var(ddof=1)
    error = np.sqrt(stats.sem(REDUCED - FULL) ** 2 + 10 * spread / 190**2)
    row = result.tidy().iloc[0]
    assert (row.score_full, row.score_reduced) == pytest.approx((FULL.mean(), REDUCED.mean()))
    assert row.estimate == pytest.approx(row.score_reduced - row.score_full)
    assert row.std_error == pytest.approx(error)
    assert row.p_value == pytest.approx(stats.norm.sf(row.estimate / error))
    assert (row.conf_low, row.conf_high) == pytest.approx(
        stats.norm.interval(0.95, row.estimate, error)
    )
    assert result.tau == pytest.approx(180 / 190)
    # τ = 2/3 makes each of a and b a quarter of the rows.
    wider = np.sqrt(stats.sem(REDUCED - FULL) ** 2 + 50 * spread / 150**2)
    assert result.retest(tau=2 / 3).tidy().std_error[0] == pytest.approx(wider)


def test_the_estimate_is_the_mean_over_zips():
    result = from_losses(FULL, REDUCED, folds=np.arange(200) % 5)
    zips = [result.retest(method="zipper", rng=seed).estimate for seed in range(400)]
    assert result.estimate == pytest.approx(np.mean(zips), abs=3.3 * stats.sem(zips))


def test_few_equal_clusters_give_the_t_test_of_their_means():
    cluster = np.arange(200) // 10
    result = from_losses(FULL, REDUCED, folds=cluster % 5, cluster=cluster, tau=1 - 1e-12)
    means = [losses.reshape(20, 10).mean(axis=1) for losses in (REDUCED, FULL)]
    assert result.p_value == pytest.approx(stats.ttest_rel(*means, alternative="greater").pvalue)
    assert "t distribution on 19.0 degrees" in prose(result)


def test_unequal_weights_give_the_hc2_variance():
    weights = RNG.lognormal(size=200)
    result = from_losses(FULL, REDUCED, folds=1, weights=weights, tau=1 - 1e-12)
    root = np.sqrt(weights)
    fit = sm.OLS((REDUCED - FULL) * root, root).fit(cov_type="HC2")
    assert (result.estimate, result.tidy().std_error[0]) == pytest.approx((*fit.params, *fit.bse))
    assert result.glance().df[0] < 50


@pytest.mark.parametrize("method", ["averaged", "zipper"])
def test_every_row_counts_equally_however_large_its_cluster(method):
    cluster = np.repeat(np.arange(100), [2000, *[10] * 99])
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=2990), "y": rng.normal(size=2990) + 2 * (cluster == 0)}
    )
    result = zi.zipper("y ~ x", table, cluster=cluster, method=method, repeats=1)
    error = np.mean((result.predictions().full - table.y) ** 2)
    assert result.tidy().score_full[0] == pytest.approx(error)


def test_copying_each_row_into_a_cluster_changes_nothing(table):
    table["fold"] = table.index % 5
    copies = table.loc[table.index.repeat(3)]
    clustered = zi.zipper("y ~ .", copies, cluster=copies.index, folds="fold")
    assert_same(clustered, zi.zipper("y ~ .", table, folds="fold"))


def test_the_order_and_coding_of_columns_change_nothing(table):
    first = zi.zipper("I(y > 0) ~ a + b + g", table).tidy().set_index("term")
    second = zi.zipper('I(y > 0) ~ relevel(g, "w") + I(-3 * b) + a', table).tidy().set_index("term")
    pd.testing.assert_frame_equal(first, second.loc[first.index], rtol=1e-6)


def test_the_seed_hardly_moves_the_statistics(fat):
    """Without the man who is recorded as 29.5 inches tall, who makes every fit unstable."""
    fat = fat[fat.height > 30]

    def over_seeds(**options):
        tidy = [zi.zipper("siri ~ .", fat, rng=seed, **options).tidy() for seed in range(30)]
        spread = np.median(np.std([one.statistic for one in tidy], axis=0, ddof=1))
        return spread, {tuple(one.term[one.p_adjusted <= 0.05]) for one in tidy}

    spread, verdicts = over_seeds()
    assert verdicts == {("abdomen",)}
    # Ten repeats divide it by √10, or about 3.
    assert spread < over_seeds(repeats=1)[0] / 2


def test_noise_columns_are_not_found_at_the_default_seed(fat):
    noise = np.random.default_rng(0).normal(size=(100, 252))
    formula = "siri ~ full(. + noise) | reduced(. - noise)"
    assert sum(zi.zipper(formula, fat.assign(noise=one)).p_value <= 0.05 for one in noise) <= 5


def test_the_repeats_that_are_made_unasked(table, monkeypatch, two_repeats_of_slow_learners):
    def repeats(data=table, **options):
        return zi.zipper("y ~ .", data, **options).glance().repeats[0]

    monkeypatch.setattr(Learner, "cells_to_repeat", two_repeats_of_slow_learners)
    assert repeats() == repeats(learner=sm.OLS) == 10
    assert repeats(repeats=3) == 3
    assert repeats(method="zipper") == repeats(folds=table.k % 3) == 1
    assert repeats(learner=sm.OLS, each="shapley") == 2
    assert repeats(designs.regression(np.random.default_rng(0), 5000), learner="ridge") == 4
    assert repeats(designs.regression(np.random.default_rng(0), 200_000)) == 2


def test_one_model_under_two_learners_has_no_gain(fat):
    result = zi.zipper("siri ~ full(.) | reduced(.)", fat, reduced_learner=sm.OLS)
    assert (result.estimate, result.p_value) == (0, 1)


def test_swapping_two_learners_changes_the_sign_of_the_gain(table):
    def gain(full, reduced):
        formula = "y ~ full(.) | reduced(.)"
        return zi.zipper(formula, table, learner=full, reduced_learner=reduced).estimate

    assert gain("boosting", "ridge") == -gain("ridge", "boosting") != 0


def test_the_printed_numbers_reconcile(fat):
    lines = zi.zipper("siri ~ .", fat).to_text(digits=3, details=False).splitlines()
    assert lines[2].split()[1:7] == ["Reduced", "Full", "Gain", "SE", "2.5%", "97.5%"]
    numbers = np.array([line.split()[1:7] for line in lines[3:16]], float)
    reduced, full, gain, error, low, high = numbers.T
    np.testing.assert_allclose(reduced - full, gain, atol=0.0015)
    near, far = np.where(gain > 0, [gain - low, high - gain], [high - gain, gain - low])
    np.testing.assert_allclose(near, 1.96 * error, atol=0.003)
    assert np.all(far > near - 0.003)


def test_a_result_that_is_not_significant_says_how_large_the_gain_could_be(table):
    result = zi.zipper("y ~ full(a + b) | reduced(a)", table)
    assert f"could be as large as {result.tidy().conf_high[0]:.3g}." in prose(result)
    assert "could be as large" not in prose(zi.zipper(ONE, table))


def test_predictions_are_on_the_index_of_the_rows_used(table):
    table = table.set_index(table.index * 2).mask(lambda t: t == t.a.iloc[3])
    result = zi.zipper("y ~ a + b", table, repeats=2)
    first, second = result.predictions(), result.predictions(repeat=2)
    assert first.index.equals(table.dropna().index)
    errors = [np.square(one.sub(table.y, axis=0)).mean() for one in (first, second)]
    assert result.tidy().score_reduced[1] == pytest.approx(np.mean(errors, axis=0)[2])
