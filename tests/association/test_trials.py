import pickle

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.linear_model import Ridge
from statsmodels.duration.survfunc import SurvfuncRight

import zipinf as zi
from benchmarks.treatment_designs import TERMS, constant, varying
from zipinf.learners import effect_scores, penalised
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.sample import Sample
from zipinf.variance.units import Units

TRIAL = {"treatment": "arm", "propensity": 0.5}
TABLE = varying("0.3", 0, 600)
TABLE = TABLE.assign(y=TABLE.y + 0.8 * TABLE.arm * TABLE.x0, sex=np.where(TABLE.x5 > 0, "F", "M"))


def test_with_no_covariate_to_use_the_effect_is_welchs():
    table = TABLE.assign(same=1.0)[:200]
    row = zi.importance("y ~ same", table, **TRIAL).glance()
    arms = (table.y[table.arm == arm] for arm in (1, 0))
    low, high = scipy.stats.ttest_ind(*arms, equal_var=False).confidence_interval()
    assert row.effect[0] == pytest.approx((low + high) / 2, abs=0.01 * (high - low))
    assert row.effect_high[0] - row.effect_low[0] == pytest.approx(high - low, 0.02)


def test_covariates_narrow_the_interval_to_that_of_the_noise():
    table, _, options, truth = constant(np.random.default_rng(0), 1000)
    row = zi.importance(f"y ~ {TERMS}", table, **options).glance()
    assert row.effect_low[0] < truth < row.effect_high[0]
    assert row.effect_high[0] - row.effect[0] == pytest.approx(1.96 * 2 / np.sqrt(1000), 0.15)


def test_for_times_the_effect_is_that_of_kaplan_meiers_curves():
    table, response, options, _ = constant(np.random.default_rng(0), 800, outcome="time")
    row = zi.importance(f"{response} ~ same", table.assign(same=1.0), **options).glance()
    curves = [SurvfuncRight(own.time, own.died) for _, own in table.groupby("arm")]
    at = [np.sum(curve.surv_times <= 1) - 1 for curve in curves]
    alive, errors = np.transpose(
        [(c.surv_prob[i], c.surv_prob_se[i]) for c, i in zip(curves, at, strict=True)]
    )
    assert row.effect[0] == pytest.approx(alive[0] - alive[1], abs=1e-3)
    assert row.effect_high[0] - row.effect[0] == pytest.approx(1.96 * np.hypot(*errors), 0.03)


@pytest.mark.parametrize("sizes", [1, 3, 30])
def test_each_unit_is_left_out_of_its_own_fit(sizes, monkeypatch):
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(90, 1)), rng.normal(size=90), rng.uniform(0.5, 2, 90)
    units, kept = Units(90, np.arange(90) // sizes if sizes > 1 else None), []
    fit = penalised.fit_numbers
    monkeypatch.setattr(
        penalised, "fit_numbers", lambda *given: kept.append(fit(*given)) or kept[0]
    )
    found = effect_scores.left_out(Sample(x, y, Numbers(), units), y, weights).residuals
    smoother = kept[0].smoother
    features, train = smoother.features[:, 1:] / np.sqrt(smoother.penalties[1:]), slice(sizes, None)
    refitted = Ridge().fit(features[train], y[train], smoother.weights[train])
    assert np.allclose(found[:sizes], y[:sizes] - refitted.predict(features[:sizes]), atol=1e-5)


@pytest.mark.parametrize("learner", ["linear", "stack"])
def test_a_modifier_is_found_and_a_prognostic_variable_is_not(learner):
    result = zi.importance("y ~ x0 + x1 + sex", TABLE, learner=learner, folds=2, **TRIAL)
    assert (result.tidy().p_adjusted < 0.05).tolist() == [True, False, False]
    assert result.glance().p_variation[0] < 0.001
    effects = result.effects()
    assert effects.contrast[-2:].tolist() == ["sex = F", "sex = M"]
    for third in effects[:3].itertuples():
        rows = TABLE.query(third.contrast.replace("≤", "<=").replace(",", " and x0"))
        assert len(rows) == pytest.approx(200, abs=10)
        assert third.conf_low < 0.3 + 0.8 * rows.x0.mean() < third.conf_high


def test_only_the_sign_depends_on_the_arms_names_and_nothing_on_the_order_or_the_seed():
    named = TABLE.assign(arm=np.where(TABLE.arm, "A", "B")).sample(frac=1, random_state=0)
    one = zi.importance("y ~ x0 + x1", TABLE, **TRIAL)
    other = zi.importance("y ~ x0 + x1", named, control="A", rng=5, **TRIAL)
    assert np.allclose(one.effects().effect, -other.effects().effect)
    assert np.allclose(one.tidy().p_value, other.tidy().p_value)
    assert "Effect of B less A on y" in pickle.loads(pickle.dumps(other)).to_text()


@pytest.mark.parametrize("outcome", ["number", "binary", "time"])
def test_the_gain_ignores_the_order_of_rows_whose_scores_tie_but_for_rounding(outcome):
    table, response, options, _ = constant(np.random.default_rng(0), 200, outcome=outcome)
    one, other = (
        zi.zipper(f"{response} ~ x0 + x1", rows, **options).tidy() for rows in (table, table[::-1])
    )
    pd.testing.assert_frame_equal(one, other, rtol=1e-8)


def test_a_pair_of_arms_is_the_table_without_the_others():
    arms = np.where(np.arange(600) % 3, np.where(TABLE.arm, "High", "Placebo"), "Low")
    table = TABLE.assign(arm=arms)
    pair = table[arms != "Low"]
    for call in (zi.importance, zi.zipper, zi.fit):
        found = call("y ~ x0", table, treated="High", **TRIAL).tidy()
        pd.testing.assert_frame_equal(found, call("y ~ x0", pair, **TRIAL).tidy())
    bound = zi.fmax("I(y > 0) ~ x0", table, treated="High", **TRIAL).bound
    assert bound == zi.fmax("I(y > 0) ~ x0", pair, **TRIAL).bound


def test_a_fitted_model_predicts_the_effect_and_is_validated_on_another_trial():
    model = zi.fit("y ~ x0 + x1 + x2", TABLE[:400], **TRIAL)
    new = pd.DataFrame({"x0": [0, 1], "x1": 0, "x2": 0})
    assert model.predict(new) == pytest.approx([0.3, 1.1], abs=0.35)
    found = zi.compare([model], TABLE[400:], criteria="calibration_slope", **TRIAL).tidy()
    assert 0 < found.conf_low[0] < 1 < found.conf_high[0]
    with pytest.raises(zi.ZipinfError, match="training rows"):
        zi.compare([model], TABLE, **TRIAL)
    with pytest.raises(zi.ZipinfError, match="same arms"):
        zi.compare([model], TABLE[400:], control=1, **TRIAL)


@pytest.mark.parametrize(("better", "sign"), [("higher", 1), ("lower", -1)])
def test_advice_gains_what_the_true_effects_say(better, sign):
    table = varying("0.3", 1, 20_000)
    table = table.assign(y=table.y + table.arm * table.x0, effect=0.3 + table.x0)
    models = {"True": "y ~ given(effect)", "Fitted": "y ~ x0 + x2"}
    found = zi.compare(models, table, better=better, threshold=0.2, **TRIAL).tidy()
    net = sign * table.effect - 0.2
    for name, truth in (("none", net.clip(0).mean()), ("all", (-net).clip(0).mean())):
        own = found[found.criterion == f"advice_vs_{name}"]
        assert (abs(own.value - truth) < 0.75 * (own.conf_high - own.conf_low)).all()
        assert (own.conf_high - own.conf_low < 0.1).all()


def test_imputed_trials_that_agree_give_the_result_of_one():
    one, pooled = (zi.importance("y ~ x0 + sex", d, **TRIAL) for d in (TABLE, [TABLE, TABLE]))
    pd.testing.assert_frame_equal(one.effects(), pooled.effects())
    assert pooled.glance().p_variation[0] == pytest.approx(one.glance().p_variation[0])


def test_rows_with_a_kept_gap_are_a_subgroup():
    table = TABLE.assign(x1=TABLE.x1.mask(TABLE.x4 > 1))
    found = zi.importance("y ~ x0 + x1", table, missing="keep", **TRIAL).effects()
    assert found.contrast.iloc[-1] == "x1 missing"


def test_randomised_clusters_need_cluster():
    table, _, options, _ = constant(np.random.default_rng(0), 4000, clusters=20)
    assert zi.importance("y ~ x0", table, **options).record.average.df < 19
    with pytest.raises(zi.ZipinfError, match="give cluster="):
        zi.importance("y ~ x0", table, **TRIAL)


def test_the_forest_plot_leads_with_all_the_rows():
    ax = zi.importance("y ~ x0 + sex", TABLE, **TRIAL).plot()
    assert [one.get_text() for one in ax.get_yticklabels()][::5] == ["All rows", "sex: M"]
    assert "1 less 0" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("cut(y, 3) ~ x0", {}, "Name one event"),
        ("y ~ x0 + arm", {}, "gives away the arm"),
        ("y ~ x0", {"absorb": "sex"}, "neither absorb= nor time="),
        ("y ~ x0", {"treatment": np.arange(600) % 3}, "control=... and treated=..."),
        ("y ~ x0", {"treated": 2}, "one of the arms"),
        ("y ~ x0", {"treated": 1, "control": 1}, "same arm"),
        ("y ~ x0", {"criteria": "mae"}, "does not suit"),
        ("y ~ x0", {"criteria": "advice_vs_all"}, "better="),
        ("y ~ x0", {"treatment": None, "propensity": None, "better": "lower"}, "only to a trial"),
    ],
)
def test_what_a_trial_cannot_answer_is_refused(formula, options, message):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.compare([formula], TABLE, **(TRIAL | options))


@pytest.mark.parametrize("design", [{"chance": 0.1}, {"clusters": 20}])
def test_a_constant_effect_is_covered_and_not_found_to_vary(design):
    runs, rng, misses = 60, np.random.default_rng(0), []
    for _ in range(runs):
        table, _, options, truth = constant(rng, 200, **design)
        row = zi.importance("y ~ x2", table, folds=2, repeats=1, **options).glance().iloc[0]
        misses.append([row.p_variation <= 0.05, not row.effect_low <= truth <= row.effect_high])
    assert np.mean(misses, axis=0).max() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / runs)


def test_only_rows_that_are_clearly_out_of_reach_stop_a_trial():
    """Censoring depends on the arm alone, but by chance twenty rows of this table look lost."""
    table, response, options, _ = constant(np.random.default_rng(26), 1000, outcome="time")
    assert zi.importance(f"{response} ~ {TERMS}", table, **options).glance().n_obs[0] == 1000
    late = table.x0 > 1
    table = table.assign(time=table.time.clip(upper=np.where(late, 0.5, 9)))
    table["died"] &= ~late | (table.time < 0.5)
    with pytest.raises(zi.ZipinfError, match=r"marked by .*x0.* such as horizon=") as refusal:
        zi.importance(f"{response} ~ {TERMS}", table, **options)
    options["horizon"] = float(str(refusal.value).rpartition("=")[2].rstrip("."))
    assert zi.importance(f"{response} ~ {TERMS}", table, **options).glance().n_obs[0] == 1000
