"""Criteria of fixed predictions, against R, closed forms and numerical derivatives."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import xlogy

import zipinf as zi
from tests.helpers import REFERENCE
from tests.sample.tables import R_TABLE, R, outcomes
from zipinf.scoring.scores import Scorer
from zipinf.variance.units import variance


def scored(table=R_TABLE, time="time", horizon=R["horizon"], folds=1, **options):
    predictions = table["first"], table["second"]
    return zi.zipper_from_predictions(
        table[time], *predictions, event=table.event, horizon=horizon, folds=folds, **options
    )


def values(result):
    return result.tidy()[["score_full", "score_reduced"]].to_numpy()[0]


def influence(result):
    return Scorer(result.record.held, result.record.measure).whole(0).influence


def std_error(values):
    return values.std(axis=-1, ddof=1) / np.sqrt(values.shape[-1])


def first_column(x_train, y_train, x_test):
    return x_test[:, 0]


@pytest.mark.parametrize("time", ["time", "year"])
@pytest.mark.parametrize("criterion", ["brier", "auc", "r2", "c_index"])
def test_scores_match_r(time, criterion):
    assert_allclose(values(scored(time=time, criterion=criterion)), R[time][criterion]["value"])


@pytest.mark.parametrize(
    ("time", "criterion"), [("time", "brier"), ("time", "auc"), ("year", "auc")]
)
def test_standard_errors_match_riskregression(time, criterion):
    """It takes the influence of Nelson and Aalen's estimate for Kaplan and Meier's."""
    found, expected = influence(scored(time=time, criterion=criterion)), R[time][criterion]
    assert_allclose(std_error(found), expected["se"], rtol=1e-3)
    assert_allclose(std_error(found[0] - found[1]), expected["se_gain"], rtol=1e-3)


@pytest.mark.parametrize("time", ["time", "year"])
def test_the_brier_score_has_the_jackknifes_standard_error(time):
    """Under heavy ties, riskRegression's formula is 3% above the jackknife of its own score."""
    found = std_error(influence(scored(time=time)))[0]
    assert found == pytest.approx(R[time]["brier_jackknife_se"], rel=0.005)


def test_the_c_index_has_about_the_standard_error_of_concordance():
    """It takes the weights for censoring as known."""
    found = std_error(influence(scored(criterion="c_index")))
    assert_allclose(found, R["time"]["c_index"]["se"], rtol=0.01)


@pytest.mark.parametrize("criterion", ["brier", "auc", "c_index", "cross_entropy"])
@pytest.mark.parametrize(("time", "horizon"), [("time", 3.5), ("year", 4)])
def test_influence_is_the_derivative_by_a_rows_weight(criterion, time, horizon):
    def loss(weights):
        result = scored(time=time, horizon=horizon, criterion=criterion, weights=weights)
        return result.record.tests.losses.full[0]

    weights = R_TABLE.w.to_numpy()
    found = influence(scored(time=time, horizon=horizon, criterion=criterion, weights=weights))[0]
    late = R_TABLE[time].clip(horizon - 1, horizon + 1).round()
    for row in R_TABLE.groupby([late, "event"]).head(1).index:
        step = 1e-5 * weights * (R_TABLE.index == row)
        slope = (loss(weights + step) - loss(weights - step)) / 2e-5
        assert found[row] / len(weights) == pytest.approx(slope, abs=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 40))
def test_the_c_index_counts_pairs(seed, levels):
    rng = np.random.default_rng(seed)
    risk = rng.integers(levels, size=90) / levels
    time, event, fold = rng.integers(1, 8, 90), rng.random(90) < 0.7, np.arange(90) % 2
    followed = {1: 1.0}
    for t in range(1, 8):
        lost = np.sum((time == t) & ~event)
        followed[t + 1] = followed[t] * (1 - lost / max(lost + np.sum(time > t), 1))
    right = pairs = 0
    for i in np.flatnonzero(event & (time <= 4)):
        later = ((time > time[i]) | ((time == time[i]) & ~event)) & (fold == fold[i])
        right += np.sum(np.sign(risk[i] - risk[later]) + 1) / 2 / followed[time[i]] ** 2
        pairs += later.sum() / followed[time[i]] ** 2
    table = pd.DataFrame({"time": time, "event": event, "first": risk, "second": 1 - risk})
    found = values(scored(table, horizon=4, folds=fold, criterion="c_index"))
    assert_allclose(found, [right / pairs, 1 - right / pairs])


@pytest.mark.parametrize("criterion", ["brier", "auc", "cross_entropy", "accuracy"])
def test_follow_up_that_ends_at_the_horizon_is_a_binary_response(criterion):
    died = R_TABLE.time <= 3
    table = R_TABLE.assign(time=R_TABLE.time.clip(upper=3), event=died)
    censored = scored(table, horizon=3, folds=table.fold, criterion=criterion)
    binary = zi.zipper_from_predictions(
        died, table["first"], table["second"], folds=table.fold, criterion=criterion
    )
    assert_allclose(values(censored), values(binary))
    assert_allclose(influence(censored), influence(binary), atol=1e-12)


def test_the_censored_brier_score_is_unbiased():
    rng, errors = np.random.default_rng(0), []
    for _ in range(150):
        risk = rng.uniform(0.1, 0.9, 300)
        failure = np.ceil(4 * rng.exponential(-1 / np.log1p(-risk)))
        lost = np.ceil(rng.exponential(4, 300))
        table = {"time": np.minimum(failure, lost), "event": failure <= lost, "first": risk}
        found = values(scored(pd.DataFrame(table).assign(second=0.2), horizon=4))
        errors.append(found - [np.mean(((failure <= 4) - guess) ** 2) for guess in (risk, 0.2)])
    assert (np.abs(np.mean(errors, axis=0)) < 3.3 * std_error(np.transpose(errors))).all()


@pytest.mark.parametrize(
    ("design", "options"), [("rows", {}), ("clusters", {"cluster": "psu", "weights": "w"})]
)
def test_strata_match_survey(design, options):
    given = {name: R_TABLE[column] for name, column in options.items()}
    result = zi.zipper_from_predictions(
        R_TABLE.y, R_TABLE["first"], R_TABLE["second"], folds=1, strata=R_TABLE.stratum, **given
    )
    found, expected = influence(result), R["survey"][design]
    assert result.estimate == pytest.approx(expected["gain"])
    assert std_error(found[0] - found[1]) == pytest.approx(expected["se"])
    # Unequal weights cost a few more degrees of freedom.
    assert 0.8 * expected["df"] < result.glance().df[0] <= expected["df"] + 1e-9


@pytest.mark.parametrize(
    ("design", "how"), [("rows", "missing"), ("clusters", "missing"), ("clusters", "weightless")]
)
def test_a_survey_stays_whole_when_rows_are_dropped(design, how):
    table = R_TABLE
    gone = ((table.stratum == 1) & (table.psu > 1)) | ((table.stratum == 2) & (table.psu == 2))
    if how == "missing":
        table = table.assign(y=table.y.mask(gone))
    else:
        table = table.assign(w=table.w.mask(gone, 0))
    options = {"strata": table.stratum}
    if design == "clusters":
        options |= {"cluster": table.psu, "weights": table.w}
    result = zi.zipper_from_predictions(table.y, table["first"], table.second, folds=1, **options)
    expected = json.loads((REFERENCE / "domain.json").read_text())[design]
    found = influence(result)
    gains = found[0] - found[1]
    assert result.estimate == pytest.approx(expected["gain"])
    assert np.sqrt(variance(gains) / len(gains)) == pytest.approx(expected["se"])
    assert 0.8 * expected["df"] < result.glance().df[0] <= expected["df"] + 1e-9
    responses = ["y", "I(y > median(y))"]
    if design == "clusters":
        responses.append("Surv(abs(y), event)")
    for response in responses:
        assert 0 < zi.importance(f"{response} ~ a", table, **options).p_value < 1


@pytest.mark.parametrize("criterion", ["cross_entropy", "brier", "auc", "accuracy", "deviance"])
def test_binomial_counts_are_their_trials_in_clusters(criterion):
    table = outcomes()
    trials = table.loc[table.index.repeat(table.tries)]
    trials = trials.assign(hit=trials.groupby(level=0).cumcount() < trials.hits, row=trials.index)
    options = {"folds": "fold", "criterion": criterion}
    counted = zi.zipper("cbind(hits, tries - hits) ~ a + b", table, **options)
    listed = zi.zipper("hit ~ a + b", trials, cluster="row", **options)
    assert_allclose(values(counted), values(listed), rtol=1e-7)
    assert_allclose(influence(counted), influence(listed), atol=1e-6)


def test_the_ranked_probability_score_by_hand():
    y = pd.Categorical(["low", "mid", "high"] * 4, ["low", "mid", "high"], ordered=True)
    guess, even = np.tile([0.5, 0.3, 0.2], (12, 1)), np.full((12, 3), 1 / 3)
    result = zi.zipper_from_predictions(y, guess, even, folds=1, family="ordinal")
    by_class = [0.5**2 + 0.2**2, 0.5**2 + 0.2**2, 0.5**2 + 0.8**2]
    assert values(result)[0] == pytest.approx(np.mean(by_class) / 2)


def test_a_loss_of_the_users_is_weighted_for_censoring():
    own = scored(criterion=lambda status, risk: (status - risk) ** 2)
    assert_allclose(values(own), R["time"]["brier"]["value"])


def test_the_interval_allows_for_large_counts_that_the_sample_lacks():
    """The rows where the models differ happen to have no noise, and the others have Poisson's."""
    rng, differs = np.random.default_rng(0), np.arange(4000) < 100
    count = np.where(differs, 20, rng.poisson(20, 4000))
    full, reduced = np.full(4000, 20.0), np.where(differs, 22.0, 20.0)
    result = zi.zipper_from_predictions(count, full, reduced, folds=1, family="poisson")
    row = result.tidy().iloc[0]
    unseen = row.std_error**2 - (row.estimate / row.statistic) ** 2
    assert unseen == pytest.approx(100 * 20 * (2 * np.log(1.1)) ** 2 / 4000**2, rel=0.1)


def test_a_learner_predicts_the_rate_and_is_scored_on_the_count():
    table = outcomes().assign(rate=lambda d: np.exp(d.a / 2))
    formula = "count ~ rate + offset(o)"
    result = zi.zipper(formula, table, family="poisson", learner=first_column, n_jobs=1)
    expected, count = table.rate * np.exp(table.o), table["count"]
    assert_allclose(result.predictions()["full"], expected)
    deviance = 2 * (xlogy(count, count / expected) - count + expected)
    assert values(result)[0] == pytest.approx(deviance.mean())
