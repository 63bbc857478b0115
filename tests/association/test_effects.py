"""The effects of a linear model, beside R's."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import zipinf as zi
from tests.helpers import REFERENCE, allowed, prose
from zipinf.variance.sandwich import Adjusted, ResidualCovariance

TABLE = pd.read_csv(REFERENCE / "effects.csv")
FROM_R = json.loads((REFERENCE / "effects.json").read_text())
QUICK = {"folds": 2, "repeats": 1}
SURVEY = {"cluster": "site", "strata": "stratum", "weights": "w"}
TIMES = "Surv(time, died) ~ a + b + g"
FIGURES = ["effect", "conf_low", "conf_high"]


def effects(formula, table=TABLE, **options):
    return zi.importance(formula, table, **QUICK, **options).effects().set_index("contrast")


def on_link_scale(found):
    return np.log(found[FIGURES]) if "ratio" in found.scale.iloc[0] else found[FIGURES]


EXACT = {
    "rows": ("y ~ a * g + log(b)", {}, "difference"),
    "clusters_and_weights": ("y ~ a + b + g", {"cluster": "site", "weights": "w"}, "difference"),
    "logistic": ("event ~ a + b + g", {}, "odds ratio"),
    "poisson": ("count ~ a + b + g + offset(log(w))", {}, "rate ratio"),
    "binomial": ("cbind(wins, 8 - wins) ~ a + b + g", {}, "odds ratio"),
}
# The share by which our intervals may be wider. R's functions for these have no correction for
# leverage, but for clubSandwich, which takes another square root within clusters.
CLOSE = {
    "logistic_clusters": ("event ~ a + b + g", {"cluster": "site"}, "odds ratio", 0.005),
    "survey": ("y ~ a + b + g", SURVEY, "difference", 0.02),
    "survey_logistic": ("event ~ a + b + g", SURVEY, "odds ratio", 0.02),
    "survey_cox": (TIMES, SURVEY, "hazard ratio", 0.04),
    "cox": (TIMES, {}, "hazard ratio", 0.03),
    "cox_clusters": (TIMES, {"cluster": "site"}, "hazard ratio", 0.04),
    "cox_horizon": (TIMES, {"horizon": 15}, "hazard ratio", 0.03),
    "ordinal": ("grade ~ a + b + g", {"family": "ordinal"}, "odds ratio", 0.02),
}


@pytest.mark.parametrize("case", EXACT)
def test_equal_to_clubsandwich(case):
    formula, options, scale = EXACT[case]
    found = effects(formula, **options)
    assert sorted(found.index) == sorted(FROM_R[case])
    assert set(found.scale) == {scale}
    expected = [FROM_R[case][name] for name in found.index]
    assert_allclose(on_link_scale(found), expected, atol=1e-7)


@pytest.mark.parametrize("case", CLOSE)
def test_the_same_estimates_and_slightly_wider_intervals(case):
    formula, options, scale, wider = CLOSE[case]
    found = effects(formula, **options)
    assert set(found.scale) == {scale}
    ours, theirs = on_link_scale(found).to_numpy(), np.array([FROM_R[case][n] for n in found.index])
    assert_allclose(ours[:, 0], theirs[:, 0], atol=1e-6)
    excess = (ours[:, 2] - ours[:, 1]) / (theirs[:, 2] - theirs[:, 1]) - 1
    assert np.all((excess > -0.005) & (excess < wider))


@pytest.mark.parametrize("case", ["cox", "cox_clusters", "cox_horizon", "ordinal"])
def test_equal_to_r_without_the_correction_for_leverage(case, monkeypatch):
    monkeypatch.setattr(ResidualCovariance, "adjust", lambda _, c: Adjusted(c, c))
    monkeypatch.setattr(ResidualCovariance, "freedom", lambda *_: 1e12)
    found = effects(CLOSE[case][0], **CLOSE[case][1])
    assert_allclose(on_link_scale(found), [FROM_R[case][name] for name in found.index], atol=1e-5)


def test_each_class_is_set_against_the_first():
    found = effects("g ~ a + y")
    expected = np.array([FROM_R["multinomial"][name] for name in found.index])
    assert_allclose(np.log(found.effect), expected[:, 0], atol=1e-6)
    numeric = sm.add_constant(TABLE[["a", "y"]])
    robust = (
        sm.MNLogit(TABLE.g, numeric).fit(disp=0, cov_type="HC0").bse.iloc[1:].to_numpy().ravel()
    )
    assert_allclose(np.log(found.conf_high / found.effect), 1.96 * robust, rtol=0.02)


def test_a_joint_test_of_a_likelihood_equals_clubsandwichs():
    found = zi.importance("event ~ a + b + g", TABLE, **QUICK).tidy()
    assert found.p_value[2] == pytest.approx(FROM_R["joint_logistic"], rel=1e-6)


def test_a_spline_gets_one_row_for_its_quartiles():
    found = effects("y ~ ns(b, 3) + a")
    assert found.term.tolist() == ["b", "a"]
    assert_allclose(found[FIGURES].iloc[0], FROM_R["spline"]["b"], atol=1e-7)


def test_a_polynomial_is_the_same_however_it_is_written():
    ways = ["poly(b, 2)", "b + I(b^2)", "poly(b, 2, raw=TRUE)"]
    first, *others = (effects(f"event ~ {way} + a")[[*FIGURES, "p_value"]] for way in ways)
    assert len(first) == 2
    for other in others:
        pd.testing.assert_frame_equal(other, first, rtol=1e-6)


def test_a_lone_added_power_keeps_its_coefficient():
    result = zi.importance("y ~ full(b + I(b^2)) | reduced(b)", TABLE, **QUICK)
    assert result.effects().effect[0] == pytest.approx(np.polyfit(TABLE.b, TABLE.y, 2)[0])
    assert result.effects().p_value[0] == result.p_value


def test_another_reference_level():
    plain, moved = effects("y ~ g"), zi.importance('y ~ relevel(g, "w")', TABLE, **QUICK)
    assert moved.effects().effect[0] == pytest.approx(-plain.effect["gw"])
    assert "u vs w" in str(moved)


def test_a_column_that_others_span_has_no_effect():
    table = TABLE.assign(twice=2 * TABLE.b + 1)
    found = effects("y ~ a + b + twice", table)
    assert found.effect.isna().tolist() == [False, True, True]
    assert found.effect["a"] == pytest.approx(effects("y ~ a + b").effect["a"])


def test_few_events_get_the_smaller_of_two_statistics_and_the_profile_interval():
    """At the upper limit the likelihood ratio is the smaller, and at the lower one the score."""
    found = effects("event ~ a + rare").loc["rare"]
    assert found.p_value == pytest.approx(stats.chi2.sf(min(FROM_R["profile_tests"]), 1), rel=1e-5)
    estimate, low, high = FROM_R["profile"]["rare"]
    assert np.log(found.effect) == pytest.approx(estimate)
    assert np.log(found.conf_high) == pytest.approx(high, abs=0.005)
    assert 0 < np.log(found.conf_low) < low


def test_a_level_with_no_events_has_an_upper_limit():
    """For two groups of counts, both statistics have a closed form."""
    table = {"x": np.arange(200) < 20, "y": np.r_[np.zeros(20), np.arange(180) % 3 == 0]}
    result = zi.importance("y ~ x", table, **QUICK)
    found = result.effects().iloc[0]

    def score(ratio):
        def chances(odds):
            return np.array([ratio * odds / (1 + ratio * odds), odds / (1 + odds)])

        p = chances(optimize.brentq(lambda odds: chances(odds) @ [20, 180] - 60, 1e-6, 10))
        return (20 * p[0]) ** 2 * np.sum(1 / (np.array([20, 180]) * p * (1 - p)))

    assert (found.effect, found.conf_low) == (0, 0)
    assert score(found.conf_high) == pytest.approx(stats.chi2.isf(0.05, 1), rel=1e-3)
    assert found.p_value == pytest.approx(stats.chi2.sf(score(1), 1), rel=1e-5)
    assert "separates the outcomes" in prose(result)


def test_separation_by_one_term_leaves_the_others_their_effects():
    table = TABLE.assign(event=TABLE.event * (TABLE.g != "w"))
    found = effects("event ~ a + g", table)
    rest = effects("event ~ a + g", table[table.g != "w"])
    assert found.effect["gw"] == 0
    assert_allclose(found.loc[["a", "gv"], FIGURES], rest[FIGURES], rtol=1e-5)


def _awkward(rng):
    n = int(rng.integers(40, 150))
    table = pd.DataFrame(
        {"x": rng.lognormal(size=n), "z": rng.normal(size=n), "w": rng.lognormal(size=n)}
    )
    table["g"] = rng.choice(list("abc"), n, p=[0.6, 0.3, 0.1])
    eta = (
        rng.normal() * np.log(table.x) + rng.normal(0, 2) * (table.g == "c") + rng.uniform(-1.5, 0)
    )
    time = rng.exponential(np.exp(-eta))
    return table.assign(
        site=np.arange(n) % 15,
        y=eta + rng.normal(size=n),
        event=rng.logistic(size=n) < eta,
        count=rng.poisson(np.exp(eta.clip(upper=4))),
        grade=np.digitize(eta + rng.logistic(size=n), [-1, 0.5]),
        label=np.array(list("pqr"))[np.digitize(eta + rng.logistic(size=n), [-1, 0.5])],
        time=np.minimum(time, 2),
        died=time < 2,
    )


RESPONSES = {"y": "auto", "event": "auto", "label": "auto", "Surv(time, died)": "auto"}
RESPONSES |= {"count": "poisson", "grade": "ordinal"}


@settings(max_examples=30)
@given(
    st.integers(0, 10**6),
    st.sampled_from(list(RESPONSES)),
    st.sampled_from([{}, {"cluster": "site"}, {"weights": "w"}]),
    st.sampled_from([0.01, 0.05, 0.3]),
)
def test_an_interval_agrees_with_its_p_value(seed, response, design, alpha):
    table = _awkward(np.random.default_rng(seed))
    options = {"family": RESPONSES[response], "alpha": alpha, **design, **QUICK}
    result = zi.importance(f"{response} ~ x + z + g", table, **options)
    found = result.effects().dropna(subset="p_value")
    none = float(response != "y")
    assert ((found.conf_low > none) | (found.conf_high < none)).equals(found.p_value < alpha)
    assert not ((found.effect < found.conf_low) | (found.effect > found.conf_high)).any()
    if response != "label":
        assert found.p_value[0] == result.tidy().p_value[0]


@pytest.mark.parametrize("counts", [False, True])
def test_one_far_row_hides_nothing(counts):
    rng = np.random.default_rng(0)
    x = np.append(rng.lognormal(size=399), 30)
    y = rng.poisson(np.exp(0.3 * x - 1)) if counts else rng.logistic(size=400) < 0.5 * x - 1
    family = "poisson" if counts else "auto"
    assert zi.importance("y ~ x", {"x": x, "y": y}, family=family, **QUICK).p_value < 1e-6


def test_one_outlier_among_many_events_keeps_the_robust_test():
    table = TABLE.copy()
    table.loc[table.time.idxmax(), "a"] = 3
    assert "few events" not in prose(zi.importance(TIMES, table, **QUICK))


def test_a_case_control_sample_keeps_its_power():
    rng = np.random.default_rng(0)
    x = rng.normal(size=25_000)
    y = rng.logistic(size=25_000) < 0.3 * x - 4
    table = pd.DataFrame({"x": x, "y": y, "w": np.where(y, 1, 50)})[y | (rng.random(25_000) < 0.02)]
    found = effects("y ~ x", table, weights="w").loc["x"]
    assert 1 < found.conf_low < np.exp(0.3) < found.conf_high


def test_many_small_levels_are_tested_together():
    rng, level = np.random.default_rng(0), np.arange(150) % 50

    def p_value(spread):
        y = spread * rng.normal(size=50)[level] + rng.normal(size=150) * (1 + level % 3)
        return zi.importance("y ~ factor(x)", {"x": level, "y": y}, **QUICK).p_value

    assert p_value(3) < 1e-5
    low, high = allowed(100, 0.1)
    assert low <= sum(p_value(0) <= 0.1 for _ in range(100)) <= high


def test_past_a_limit_levels_with_few_events_get_no_interval():
    rng, level = np.random.default_rng(0), np.arange(480) % 120
    y = rng.logistic(size=480) < 3 * rng.normal(size=120)[level]
    result = zi.importance("y ~ factor(x)", {"x": level, "y": y}, **QUICK)
    assert result.p_value < 1e-6
    assert result.effects().conf_low.isna().all()
    assert "119 have no interval" in prose(result)


def test_hazards_that_are_not_proportional_get_a_caution():
    rng = np.random.default_rng(0)
    x, z = np.arange(400) % 2, rng.normal(size=400)
    table = {"x": x, "z": z, "died": np.arange(400) % 7 > 0}
    crossing = rng.exponential(np.exp(-0.5 * z)) ** (1 + x)
    result = zi.importance("Surv(time, died) ~ x + z", table | {"time": crossing}, **QUICK)
    assert "not proportional for x" in result.sentence()
    assert "not proportional" not in prose(zi.importance(TIMES, TABLE, **QUICK))


def test_selection_among_many_columns_gives_effects_too():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 150))
    table = pd.DataFrame(x).add_prefix("x").assign(y=2 * x[:, 0] + rng.normal(size=120))
    for learner in ("lasso", "ridge"):
        found = effects("y ~ .", table, learner=learner)
        assert found.conf_low["x0"] < 2 < found.conf_high["x0"]
        assert (found.conf_low * found.conf_high > 0).equals(found.p_value < 0.05)
