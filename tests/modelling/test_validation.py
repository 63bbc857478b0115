"""Fitted models and given predictions in `compare`, and its figures of calibration."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import zipinf as zi
from benchmarks import validation_study
from tests.helpers import allowed, prose
from tests.modelling.tables import FROM_R, KINDS, MODELS, NEW, OLD
from tests.sample.tables import outcomes
from zipinf.learners.linear import hazards

CALIBRATION = ["calibration_slope", "oe_ratio", "ici"]
GIVEN = NEW.assign(risk=expit(NEW.a - 0.5))
COX = zi.fit(MODELS["cox"][0], OLD, horizon=3)


def validated(case, **more):
    formula, options = MODELS[case]
    models = {
        "Simple": f"{formula.split('~')[0]}~ given(risk)",
        "Model": zi.fit(formula, OLD, **options),
    }
    return zi.compare(models, GIVEN, horizon=3, **more)


@pytest.mark.parametrize("case", MODELS)
def test_scores_and_their_intervals_equal_riskregressions(case):
    found = validated(case).tidy().query("model == 'Model'").set_index("criterion")
    for ours, theirs, link in (("auc", "AUC", logit), ("brier", "Brier", np.log)):
        row, expected = found.loc[ours], FROM_R[case][theirs]
        assert (row.value, abs(row.gain)) == pytest.approx(
            (expected["value"], expected["gain"]), abs=1e-7
        )
        assert (row.gain_high - row.gain_low) / 3.92 == pytest.approx(expected["gain_se"], rel=0.02)
        # Our interval is symmetric on the scale of the link.
        slope = (link(row.value + 1e-6) - link(row.value)) / 1e-6
        std_error = (link(row.conf_high) - link(row.conf_low)) / 3.92 / slope
        assert std_error == pytest.approx(expected["se"], rel=0.03)


@pytest.mark.parametrize("case", MODELS)
def test_calibration_and_net_benefit_equal_those_from_glm_and_survfit(case):
    criteria = [*CALIBRATION, "net_benefit"]
    found = validated(case, criteria=criteria, threshold=0.4).tidy().query("model == 'Model'")
    assert_allclose(found.value, [FROM_R[case][name] for name in criteria], atol=1e-5)
    assert found.gain.isna().tolist() == [True, True, True, False]
    assert ((found.conf_low <= found.value) & (found.value <= found.conf_high)).all()


def test_the_slope_of_numbers_has_the_robust_interval():
    table = outcomes(400).assign(guess=lambda d: 0.8 * d.a)
    row = zi.compare(["y ~ given(guess)"], table, criteria="calibration_slope").tidy().iloc[0]
    fit = sm.OLS(table.y, sm.add_constant(table.guess)).fit(cov_type="HC2")
    assert row.value == pytest.approx(fit.params.guess)
    assert row.conf_high - row.value == pytest.approx(1.96 * fit.bse.guess, rel=0.03)


def test_risks_of_0_or_1_draw_a_caution_and_a_constant_has_no_slope():
    models = ["any ~ given(a > 0)", "any ~ 1"]
    result = zi.compare(models, NEW, criteria=["calibration_slope", "ici"])
    assert "Risks of 0 or 1" in result.sentence()
    assert np.isnan(result.tidy().value[1])
    assert result.tidy().conf_high[3] > 0.01


@pytest.mark.parametrize("design", ["45% censored, competing events", "Clusters and weights"])
def test_coverage(design):
    missed = ~validation_study.covered(
        validation_study.DESIGNS[design], runs=60, alpha=0.1, many=50_000
    )
    assert missed.sum(axis=0).max() <= allowed(60, 0.1)[1]
    assert missed.sum() >= allowed(missed.size, 0.1)[0] / 2


def test_a_validated_model_stands_beside_a_formula():
    alone = zi.compare({"Old": COX}, NEW)
    both = zi.compare({"New": "Surv(time, any) ~ a", "Old": COX}, NEW)
    figures = ["value", "conf_low", "conf_high"]
    assert_allclose(both.tidy().query("model == 'Old'")[figures], alone.tidy()[figures])
    assert_allclose(both.predictions().Old, COX.predict(NEW))
    assert_allclose(
        both.predictions().New,
        zi.compare(["Surv(time, any) ~ a"], NEW, horizon=3).predictions().iloc[:, 0],
    )
    assert "of New (Cox regression) by cross-validation" in both.sentence()
    assert "of Old by external validation" in both.sentence()
    assert "Cross-fitting" not in prose(alone)
    for kind in ("scores", "gains", "roc", "calibration", "decision"):
        assert both.plot(kind).has_data()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_validated(kind):
    formula, options = KINDS[kind]
    model, table = zi.fit(formula.format("a + g"), outcomes(200), **options), outcomes(150, 1)
    result = zi.compare([model], table)
    assert_allclose(result.predictions(), model.predict(table).reshape(150, -1), atol=1e-7)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert result.plot("calibration").has_data()


@pytest.mark.parametrize("rows", [OLD, OLD[::-1], OLD[100:], pd.concat([OLD[:30], NEW])])
def test_a_model_is_refused_on_its_own_rows(rows):
    with pytest.raises(zi.ZipinfError, match="training rows of 'Old'"):
        zi.compare({"Old": COX}, rows)


def test_coarse_rows_match_by_chance_and_are_not_refused():
    model = zi.fit("any ~ g", OLD)
    assert "training rows" not in prose(zi.compare([model], NEW))
    with pytest.raises(zi.ZipinfError, match="training rows"):
        zi.compare([model], OLD[50:])


def test_a_narrower_population_matches_more_often_and_is_not_refused():
    rng = np.random.default_rng(0)
    old, new = (
        {"age": rng.normal(60, spread, 600).round(), "y": rng.random(600) < 0.3}
        for spread in (25, 3)
    )
    assert zi.compare([zi.fit("y ~ age", old)], new).glance().n_obs[0] == 600


def test_rows_that_any_model_cannot_predict_are_dropped_for_all():
    table = GIVEN.assign(
        g=GIVEN.g.where(GIVEN.index > 302, "new"), risk=GIVEN.risk.where(GIVEN.index < 598)
    )
    result = zi.compare({"Old": COX, "Given": "Surv(time, any) ~ given(risk)"}, table)
    assert result.predictions().index.tolist() == list(range(303, 598))
    assert "'g' has the new level 'new' (3)" in prose(result)


def test_given_predictions_are_left_out_of_the_dot():
    table = GIVEN[["any", "a", "risk"]].assign(risk=GIVEN["any"] * 0.8 + 0.1)
    both = zi.compare({"Dot": "any ~ .", "Given": "any ~ given(risk)"}, table).predictions()
    assert_allclose(both.Dot, zi.compare(["any ~ a"], table).predictions().iloc[:, 0], atol=0.02)


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [
        (["any ~ given(100 * risk)"], {}, "must be probabilities"),
        (["any ~ given(g)"], {}, "takes a number"),
        (["any ~ a + given(risk)"], {}, "whole right side"),
        (["g ~ given(risk)"], {}, "a column for each"),
        (["Surv(time, any) ~ given(risk)"], {}, "Give horizon="),
        (["Surv(time, any) ~ given(risk)"], {"horizon": [1, 2]}, "for one horizon"),
        ([COX, "any ~ a"], {}, "same response"),
        (["any ~ a"], {"criteria": "net_benefit"}, "needs threshold="),
        (["any ~ a"], {"threshold": 0.2}, "applies only"),
        (["g ~ a"], {"criteria": "ici"}, "about one event"),
        (["any ~ a"], {"by": "b"}, "Group a number"),
        (["Surv(time, any) ~ a"], {"horizon": 3, "by": GIVEN.time > 3}, "Where group is 0"),
    ],
)
def test_refusals(models, options, words):
    with pytest.raises(zi.ZipinfError, match=words):
        zi.compare(models, GIVEN, **options)


def test_groups_and_horizons_equal_separate_calls():
    criteria = ["auc", "oe_ratio"]
    result = zi.compare([COX], NEW, horizon=[1, 3], by="g", criteria=criteria)
    found = result.tidy().set_index(["horizon", "group"]).sort_index()
    for horizon, group in found.index.unique():
        alone = zi.compare([COX], NEW[NEW.g == group], horizon=horizon, criteria=criteria)
        pd.testing.assert_frame_equal(
            found.loc[horizon, group].reset_index(drop=True), alone.tidy()
        )
    assert_allclose(result.predictions(horizon=3).iloc[:, 0], COX.predict(NEW, 3))
    assert "AUC at time 3, g = w" in str(pickle.loads(pickle.dumps(result)))
    assert "time 3" in result.plot("roc", horizon=3, group="v").get_ylabel()


@pytest.mark.parametrize("case", MODELS)
def test_several_horizons_share_their_cox_fits(case, monkeypatch):
    (formula, options), folds, fits = MODELS[case], NEW.index % 4, []
    solve = hazards.of_folds
    monkeypatch.setattr(hazards, "of_folds", lambda *given: fits.append(1) or solve(*given))
    result = zi.compare([formula], NEW, horizon=[3, 1], folds=folds, **options)
    assert len(fits) == 1
    for horizon in (1, 3):
        found = result.predictions(horizon=horizon).iloc[:, 0]
        alone = zi.compare([formula], NEW, horizon=horizon, folds=folds, **options)
        assert_allclose(found, alone.predictions().iloc[:, 0], atol=1e-7)
    if case == "causes":
        by_itself = zi.fit(formula, NEW[folds > 0], **options).predict(NEW[folds == 0], 3)
        assert_allclose(found[folds == 0], by_itself, atol=1e-7)
    dealt = zi.compare([formula], NEW, horizon=[1, 1.05], **options)
    assert (dealt.predictions(horizon=1) <= dealt.predictions(horizon=1.05)).all(axis=None)


def test_a_small_group_of_cross_validated_rows_is_scored():
    small = (NEW.index < 330) * 1
    result = zi.compare(["any ~ a", "any ~ a + b"], NEW, by=small, criteria="brier")
    errors = result.predictions().sub(NEW["any"], axis=0) ** 2
    assert_allclose(result.tidy().value, errors.groupby(small).mean().to_numpy().ravel())
    assert zi.compare(["any ~ a"], NEW, by=small).tidy().conf_low.notna().all()
