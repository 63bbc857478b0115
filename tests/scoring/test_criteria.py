import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn import metrics

import zipinf as zi
from tests.helpers import REFERENCE, assert_same

VIMP = json.loads((REFERENCE / "vimp_reference.json").read_text())
VIMP_TABLE = pd.read_csv(REFERENCE / "vimp_reference.csv")
NAMES = {"r_squared": "r2"}


def against_constant(y, predictions, **options):
    constant = np.full(len(y), np.mean(y))
    result = zi.zipper_from_predictions(y, predictions, constant, method="no-split", **options)
    return result.tidy().iloc[0]


@pytest.mark.parametrize("row", VIMP["measures"], ids=lambda r: r["measure"] + r["prediction"])
def test_criteria_match_vimp(row):
    name = row["measure"].removeprefix("measure_")
    y, predictions = VIMP_TABLE[row["outcome"]], VIMP_TABLE[row["prediction"]]
    found = against_constant(y, predictions, folds=1, criterion=NAMES.get(name, name))
    sign = -1 if name == "cross_entropy" else 1
    assert sign * found.score_full == pytest.approx(row["estimate"], abs=1e-8)
    # For these three the constant's score is fixed, so the gain has the score's own error.
    # vimp divides by n, and its influence function for AUC counts ties as 0, which shifts its mean.
    if name in ("r_squared", "deviance", "auc") and abs(row["eif_mean"]) < 1e-10:
        error = (found.conf_high - found.estimate) / norm.ppf(0.975)
        assert error * np.sqrt(199 / 200) == pytest.approx(row["se"], abs=1e-8)


@pytest.mark.parametrize("row", VIMP["cv_vim"][1::2], ids=lambda row: row["type"])
def test_no_split_matches_vimp(row):
    assert not row["sample_splitting"]
    columns = (VIMP_TABLE[row[name]] for name in ("outcome", "full", "reduced"))
    criterion = NAMES.get(row["type"], row["type"])
    result = zi.zipper_from_predictions(
        *columns, folds=VIMP_TABLE.fold, criterion=criterion, method="no-split"
    )
    assert result.estimate == pytest.approx(row["estimate"], abs=1e-8)
    assert result.tidy().score_full[0] == pytest.approx(row["predictiveness_full"], abs=1e-8)
    if criterion == "accuracy":
        # vimp divides by 20 in each fold, and we by 19.
        assert result.tidy().std_error[0] * np.sqrt(19 / 20) == pytest.approx(row["se"], abs=1e-8)


@pytest.mark.parametrize(
    ("relative", "plain", "outcome"),
    [("r2", "mse", "y"), ("deviance", "cross_entropy", "I(y > 0)")],
)
def test_relative_criteria_share_their_p_values(relative, plain, outcome, table):
    results = [
        zi.zipper(f"{outcome} ~ a + b", table, criterion=name).tidy() for name in (relative, plain)
    ]
    np.testing.assert_allclose(results[0].p_value, results[1].p_value)


def test_the_interval_for_r2_allows_for_its_denominator():
    y, full, reduced = (VIMP_TABLE[name] for name in ("y_cont", "f_full", "f_reduced"))
    row = zi.zipper_from_predictions(
        y, full, reduced, folds=1, criterion="r2", method="no-split"
    ).tidy()
    gain, null = (y - reduced) ** 2 - (y - full) ** 2, (y - y.mean()) ** 2
    influence = (gain - gain.mean() / null.mean() * null) / null.mean()
    assert (row.conf_high - row.estimate)[0] == pytest.approx(norm.ppf(0.975) * influence.sem())


RNG = np.random.default_rng(0)
COUNTS, CLASSES, WEIGHTS = RNG.poisson(2, 90), np.arange(90) % 3, RNG.uniform(0.5, 2, 90)
MEANS, SHARES = RNG.uniform(1, 3, (2, 90)), RNG.dirichlet([1, 1, 1], (2, 90))


def summed_brier(y, shares, **options):
    return sum(metrics.brier_score_loss(y == k, shares[:, k], **options) for k in range(3))


def macro_auc(y, shares, sample_weight):
    return metrics.roc_auc_score(np.eye(3)[y], shares, sample_weight=sample_weight)


@pytest.mark.parametrize(
    ("criterion", "metric", "sign"),
    [
        ("mse", metrics.mean_squared_error, 1),
        ("r2", metrics.r2_score, -1),
        ("mae", metrics.mean_absolute_error, 1),
        ("pinball", lambda *a, **k: metrics.mean_pinball_loss(*a, alpha=0.8, **k), 1),
        ("poisson_deviance", metrics.mean_poisson_deviance, 1),
        ("cross_entropy", metrics.log_loss, 1),
        ("deviance", metrics.d2_log_loss_score, -1),
        ("brier", summed_brier, 1),
        ("accuracy", lambda y, p, **k: metrics.accuracy_score(y, p.argmax(axis=1), **k), -1),
        ("auc", macro_auc, -1),
    ],
)
def test_weighted_criteria_match_scikit_learn(criterion, metric, sign):
    classes = criterion in ("cross_entropy", "deviance", "brier", "accuracy", "auc")
    y, (full, reduced) = (CLASSES, SHARES) if classes else (COUNTS, MEANS)
    quantile = 0.8 if criterion == "pinball" else 0.5
    options = {"criterion": criterion, "weights": WEIGHTS, "quantile": quantile}
    result = zi.zipper_from_predictions(y, full, reduced, folds=1, **options)
    gain = metric(y, reduced, sample_weight=WEIGHTS) - metric(y, full, sample_weight=WEIGHTS)
    assert result.estimate == pytest.approx(sign * gain, abs=1e-10)
    assert result.tidy().score_full[0] == pytest.approx(metric(y, full, sample_weight=WEIGHTS))


def test_own_loss(table):
    result = zi.zipper("y ~ .", table, criterion=lambda y, predictions: abs(y - predictions))
    assert_same(result.retest(tau=0.5), zi.zipper("y ~ .", table, criterion="mae", tau=0.5))
    assert_same(result.retest(method="split"), result.retest(method="split", criterion="mae"))


def test_the_influence_of_tied_auc_is_its_derivative():
    y, scores, shares = CLASSES == 1, MEANS[0].round(), WEIGHTS / WEIGHTS.sum()
    auc = metrics.roc_auc_score(y, scores, sample_weight=shares)
    nudged = [metrics.roc_auc_score(y, scores, sample_weight=shares + 1e-7 * e) for e in np.eye(90)]
    influence = 90 * shares * (np.array(nudged) - auc) / 1e-7
    found = against_constant(y, scores, folds=1, criterion="auc", weights=WEIGHTS)
    assert found.std_error == pytest.approx(influence.std(ddof=1) / np.sqrt(90), rel=1e-4)


@pytest.mark.parametrize("criterion", ["auc", "accuracy"])
def test_predictions_that_differ_by_rounding_are_tied(criterion):
    y, exact = CLASSES == 1, np.tile([0.2, 0.5, 0.5, 0.7, 0.2], 18)
    rounded = exact + np.where(y, 1e-13, -1e-13)
    result = zi.zipper_from_predictions(y, rounded, exact, folds=1, criterion=criterion)
    assert result.estimate == 0


def test_auc_of_a_fit_to_one_column_is_that_of_the_column(fat):
    folds = np.arange(252) % 5
    found = zi.zipper("I(siri > 20) ~ age", fat, criterion="auc", folds=folds).tidy()
    each = [metrics.roc_auc_score(f.siri > 20, f.age) for _, f in fat.groupby(folds)]
    assert found.score_full[0] == pytest.approx(np.average(each, weights=np.bincount(folds)))
