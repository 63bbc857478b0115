"""Chen et al.'s test and its published rivals."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression

import zipinf as zi
from benchmarks import designs
from tests.helpers import ONE, assert_same, from_losses, long, make_table, prose

zipped = partial(zi.zipper, method="zipper")


def test_a_case_worked_by_hand():
    # Two folds of m = 4, and τ = 2/3 gives s = 1. In each fold the full model's losses are
    # 1 1 1 5 (variance 4), the reduced model's 2 4 6 8 (20/3), and the gains 1 3 5 3 (8/3).
    full, reduced = [1, 1, 1, 5] * 2, [2, 4, 6, 8] * 2
    v_null = 2 * 1 * (4 + 20 / 3) / 3**2 / 2**2
    v_full = v_null + 2 * 2 * (8 / 3) / 3**2 / 2**2
    # Leaving out a = i and b = j gives (20 - reduced[i]) / 3 - (8 - full[j]) / 3.
    in_a_fold = [(12 - reduced[i] + full[j]) / 3 for i in range(4) for j in range(4) if i != j]
    possible = {round((first + second) / 2, 9) for first in in_a_fold for second in in_a_fold}
    result = from_losses(
        full, reduced, folds=[0] * 4 + [1] * 4, method="zipper", tau=2 / 3, variance="null"
    )
    assert {round(result.retest(rng=seed).estimate, 9) for seed in range(600)} == possible
    row = result.tidy().iloc[0]
    assert row.statistic == pytest.approx(row.estimate / np.sqrt(v_null))
    assert row.p_value == pytest.approx(norm.sf(row.statistic))
    assert row.conf_high - row.estimate == pytest.approx(norm.ppf(0.975) * np.sqrt(v_full))
    assert result.retest(variance="full").tidy().std_error[0] == pytest.approx(np.sqrt(v_full))
    v_whole = 2 * (8 / 3) / 4 / 2**2
    for options, variance in [
        ({"method": "no-split"}, v_whole),
        ({"method": "perturb", "rho": 0}, v_whole),
        ({"method": "expand", "c": 3}, v_whole + 9 / 8),
        ({"method": "expand"}, v_whole + 4 / 8),
    ]:
        assert result.retest(**options).statistic == pytest.approx(3 / np.sqrt(variance))
    assert result.retest(method="split").tidy().std_error[0] ** 2 == pytest.approx(
        2 * 2 * (32 / 3) / 16
    )


@pytest.mark.parametrize(
    ("n", "tau"), [(30, 0), (50, 0), (100, 0), (120, 2 / 7), (500, 8 / 9), (600, 0.9)]
)
def test_the_slider_rule(n, tau):
    assert zipped(ONE, make_table(n)).glance().tau[0] == pytest.approx(tau)


@pytest.mark.parametrize(
    ("formula", "options", "variance"),
    [
        (ONE, {}, "null"),
        (ONE, {"criterion": "r2"}, "null"),
        ("I(y > 0) ~ a + b", {"criterion": "deviance"}, "null"),
        ("y ~ full(bs(a, df=4)) | reduced(a)", {}, "null"),
        ("I(y > 0) ~ a + b", {"criterion": "brier"}, "full"),
        (ONE, {"criterion": "mae"}, "full"),
        (ONE, {"learner": "ridge"}, "full"),
        (ONE, {"reduced_learner": LinearRegression()}, "full"),
        ("y ~ full(a) | reduced(b)", {}, "full"),
    ],
)
def test_the_variance_rule(formula, options, variance, table):
    assert_same(
        zipped(formula, table, **options),
        zipped(formula, table, variance=variance, **options),
    )


def test_a_dominant_row_cannot_decide_the_test():
    losses = np.random.default_rng(0).exponential(size=600)
    losses[0] = 1000
    result = from_losses(losses, losses, folds=np.arange(600) % 5, method="zipper")

    def rejections(**options):
        return np.mean([result.retest(rng=seed, **options).p_value < 0.05 for seed in range(300)])

    # The row lands in b in 1 zip of 11, and that alone puts the paper's statistic near 2.3.
    assert rejections(variance="null") > 0.05
    assert rejections() == result.tidy().stability[0] == 0
    assert "A few rows dominate" in str(result)


@pytest.mark.parametrize(("n", "slope"), [(300, 0.3), long(8000, 0.1)])
@pytest.mark.parametrize("method", ["zipper", "paired-split", "perturb"])
def test_stability_is_the_share_of_zips_that_reject(method, n, slope):
    table = designs.regression(np.random.default_rng(0), n, slope=slope)
    result = zi.zipper("y ~ x0 + x1", table, method=method, rho=1 if method == "perturb" else None)
    share = np.mean(
        [result.retest(rng=seed).tidy().p_adjusted[0] <= 0.05 for seed in range(1, 201)]
    )
    error = np.sqrt(share * (1 - share) * (1 / 200 + 1 / 500))
    assert 0 < share < 1
    assert result.tidy().stability[0] == pytest.approx(share, abs=3.3 * error)


def test_an_unstable_verdict_gets_one_line():
    table = designs.regression(np.random.default_rng(0), 300, slope=0.3)
    result = zipped("y ~ x0 + x1", table)
    assert (
        'Unstable verdict on x0: it hangs on the seed. Use method="averaged".'
        in str(result).splitlines()
    )
    assert "Unstable" not in str(result.retest(method="averaged"))


def test_repeats_steady_the_estimate_but_keep_the_variance(table):
    def runs(repeats):
        return pd.concat([zipped(ONE, table, repeats=repeats, rng=s).tidy() for s in range(30)])

    once, often = runs(1), runs(9)
    assert often.estimate.std() < once.estimate.std() / 2
    assert often.std_error.mean() == pytest.approx(once.std_error.mean(), rel=0.02)


def test_perturb_chooses_its_noise_by_further_fits(table):
    def worse_alone(x_train, y_train, x_test):
        return np.full(len(x_test), y_train.mean() + (x_train.shape[1] == 1))

    # This learner gains from any second column, even a permuted one, so it needs far more noise.
    assert "ρ = 16," in prose(zi.zipper(ONE, table, learner=worse_alone, method="perturb"))
    assert "ρ = 0.015625," in prose(zi.zipper(ONE, table, method="perturb"))
    with pytest.raises(zi.ZipinfError, match="Give rho="):
        zi.zipper(ONE, table).retest(method="perturb")


def test_the_null_variance_is_not_chosen_where_the_loss_is_nearly_constant():
    table = designs.pure_noise(np.random.default_rng(0), p=3, events=250)
    result = zipped("y ~ .", table, each="add")
    assert_same(result, result.retest(variance="full"))
    assert (result.retest(variance="null").tidy().std_error < result.tidy().std_error / 1.2).all()


def test_stability_is_printed_only_where_a_split_is_drawn(table):
    result = zi.zipper(ONE, table)
    assert "% reject" not in str(result)
    assert "% reject" in str(result.retest(method="zipper"))
    assert result.tidy().stability[0] == 1
