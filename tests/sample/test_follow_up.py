"""Censoring that depends on the covariates."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import SurvfuncRight

import zipinf as zi
from benchmarks.censoring_designs import DESIGNS
from benchmarks.censoring_study import USEFUL, USELESS, errors, one_curve
from tests.helpers import allowed, assert_same, long, prose
from zipinf.sample.censoring import Censoring
from zipinf.scoring.concordance import concordance_values

STAGGERED = DESIGNS["censoring at 10 − x"]
DEPENDENT = ["10 − x, and dropout", "sites that close", "short at both ends"]
MODELS = {"age": "Surv(time, died) ~ age", "both": "Surv(time, died) ~ age + x"}


@pytest.fixture(scope="module")
def table():
    return STAGGERED.table(0)


@pytest.mark.parametrize("learner", ["linear", "boosting", "stack"])
@pytest.mark.parametrize("name", ["censoring at 10 − x", *DEPENDENT])
def test_a_variable_that_predicts_only_censoring_is_of_no_use(name, learner):
    runs = 10 if learner == "linear" else 3
    options = {"horizon": 5, "folds": 2, "learner": learner, "n_jobs": 1}
    results = [zi.zipper(USELESS, DESIGNS[name].table(run), **options) for run in range(runs)]
    assert sum(result.p_value <= 0.05 for result in results) <= allowed(runs)[1]


def test_one_curve_would_find_it_useful(table):
    with one_curve():
        assert zi.zipper(USELESS, table, horizon=5, learner="boosting").p_value < 1e-6


@pytest.mark.parametrize("name", ["censoring at 10 − x", *DEPENDENT])
def test_a_real_effect_is_found(name):
    assert zi.zipper(USEFUL, DESIGNS[name].table(0, slope=0.7), horizon=5).p_value < 0.01


def test_scores_are_the_uncensored_ones_on_the_rows_that_are_kept(table):
    result = zi.compare(
        MODELS, table, horizon=5, criteria=["brier", "auc"], learner="boosting", repeats=1
    )
    risks = result.predictions()
    assert np.mean(table.index.isin(risks.index) == (table.x <= 5)) > 0.995
    status = table.status[risks.index]
    brier = [np.mean((status - risks[model]) ** 2) for model in MODELS]
    auc = [roc_auc_score(status, risks[model]) for model in MODELS]
    np.testing.assert_allclose(result.tidy().value, brier + auc, atol=1e-3)
    assert f"(AUC {auc[1]:.3f})" in result.plot("roc").get_legend_handles_labels()[1][1]


@pytest.mark.parametrize("name", ["sites that close", long("dropout with x and age")])
def test_scores_are_unbiased(name):
    brier, auc, _, _ = np.transpose([errors(DESIGNS[name], run) for run in range(25)])
    for values in (brier, auc):
        assert abs(values.mean()) < 3.3 * values.std() / 5


def test_independent_censoring_keeps_one_curve():
    for run in range(10):
        table = DESIGNS["independent"].table(run, 400)
        result = zi.compare(MODELS, table, horizon=5)
        with one_curve():
            assert_same(result, zi.compare(MODELS, table, horizon=5))
        assert "Censoring is taken to be independent" in prose(result)


def test_the_report_counts_the_rows_and_names_the_variable(table):
    for result in (
        zi.zipper(USELESS, table, horizon=5),
        zi.compare(MODELS, table, horizon=5),
        zi.importance(USELESS, table, horizon=5, learner="smooth"),
    ):
        facts = result.glance().iloc[0]
        left_out = facts.n_obs - facts.n_scored
        assert (facts.n_obs, facts.n_events) == (1500, table.died.sum())
        assert abs(left_out - np.sum(table.x > 5)) <= 5
        assert "Censoring depends on x." in prose(result)
        assert f"{left_out} of 1,500 rows, marked by x" in result.sentence()
        assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize("learner", ["linear", "smooth"])
def test_the_test_of_a_hazard_uses_every_row(learner, table):
    found = zi.importance(USELESS, table, horizon=5, learner=learner, folds=table.index % 5)
    with one_curve():
        plain = zi.importance(USELESS, table, horizon=5, learner=learner, folds=table.index % 5)
    assert found.p_value == pytest.approx(plain.p_value)


def test_a_horizon_that_few_could_reach_is_refused_with_one_that_works(table):
    with pytest.raises(zi.ZipinfError, match=r"marked by x.*earlier one") as refusal:
        zi.zipper(USELESS, table, horizon=8)
    horizon = float(re.search(r"horizon=([\d.]+\d|\d)", str(refusal.value))[1])
    assert zi.zipper(USELESS, table, horizon=horizon).glance().n_scored[0] >= 750


def test_given_predictions_that_mark_the_late_rows_gain_nothing(table):
    flattered = np.where(table.x > 5, 0.95, table.risk)
    options = {"event": table.died, "horizon": 5, "folds": 1}
    assert zi.zipper_from_predictions(table.time, flattered, table.risk, **options).p_value > 0.05


@pytest.mark.parametrize(
    "options",
    [
        {"each": "shapley"},
        {"method": "zipper"},
        {"method": "perturb"},
        {"criterion": "c_index"},
        {"criterion": lambda y, p: np.abs(y - p)},
        {"learner": "lasso", "repeats": 1},
        {"learner": LinearRegression()},
        {"cluster": "site", "weights": "w"},
        {"cluster": "site", "strata": "region"},
        {"folds": "period", "criterion": "auc"},
    ],
)
def test_every_option_scores_the_same_rows(options):
    table = STAGGERED.table(1, 500)
    site = (table.x * 3).astype(int)
    table = table.assign(site=site, region=site % 3, w=1 + table.index % 3, period=site // 6)
    result = zi.zipper("Surv(time, died) ~ age + x", table, horizon=5, **options)
    assert table.x[result.predictions().index].max() < 5.1
    assert (result.tidy().p_value < 0.2).tolist() == [True, False]


def test_dates_missing_cells_and_row_order_change_nothing(table):
    plain = zi.zipper(USELESS, table, horizon=5)
    dated = table.assign(x=pd.Timestamp("2001") + pd.to_timedelta(table.x, "D"))
    by_date = zi.zipper(USELESS.replace("x", "as.numeric(x)"), dated, horizon=5)
    assert by_date.p_value == pytest.approx(plain.p_value)
    assert_same(zi.zipper(USELESS, table[::-1], horizon=5), plain)
    patchy = table.assign(x=table.x.where(table.x < 8))
    kept = zi.zipper(USELESS, patchy, horizon=5, missing="keep").predictions().index
    pd.testing.assert_index_equal(kept, plain.predictions().index)


@pytest.fixture(scope="module")
def grouped():
    table = DESIGNS["dropout with x and age"].table(0, 150)
    return table.assign(time=np.ceil(4 * table.time), group=(table.x > 0) * 1.0)


def censoring_of(table, weights=None):
    columns = (table[name].to_numpy() for name in ("time", "died"))
    return Censoring(*columns, 12, weights, table.group.to_numpy())


def test_each_group_gets_its_kaplan_meier_risk(grouped):
    censoring = censoring_of(grouped)
    for _, rows in grouped.groupby("group"):
        curve = SurvfuncRight(rows.time, rows.died)
        risk = np.mean((censoring.inverse_chances * censoring.status)[rows.index])
        assert risk == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 12][-1])


def test_concordance_against_all_pairs_and_its_influence_against_a_derivative(grouped):
    time, risk = grouped.time.to_numpy(), grouped.risk.to_numpy()

    def by_pairs(weights):
        censoring = censoring_of(grouped, weights)
        known, status = weights * censoring.inverse_chances, censoring.status
        outlives = (time > time[:, None]) | ((time == time[:, None]) & ~status)
        pairs = np.outer(known * status, known) * outlives
        return np.sum(pairs * (risk[:, None] > risk)) / pairs.sum()

    values = concordance_values(censoring_of(grouped), risk[None], None)[0]
    value = by_pairs(np.ones(150))
    assert values.mean() == pytest.approx(value)
    slopes = [(by_pairs(1 + 1e-6 * row) - value) / 1e-6 for row in np.eye(150)]
    np.testing.assert_allclose(values - value, 150 * np.array(slopes), atol=1e-4)
