import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import zipinf as zi
from benchmarks.dependent_designs import panel
from zipinf.sample import level_means

REFERENCE = Path(__file__).parents[1] / "reference"
R = json.loads((REFERENCE / "dependent.json").read_text())
D = pd.read_csv(REFERENCE / "dependent.csv")
TIMES = "Surv(t, died) ~ x + z"


def effects(result):
    return result.record.effects


def std_errors(result):
    return [own[0].std_error for own in effects(result)]


@pytest.mark.parametrize("absorb", [["unit"], ["period", "unit"], ["unit", "period", "firm"]])
@pytest.mark.parametrize("weights", [None, "w"])
def test_effects_and_within_r2_are_those_of_dummies(absorb, weights):
    dummies = " + ".join(f"C({name})" for name in absorb)
    full, levels = (
        smf.wls(f"y ~ {dummies}{more}", D, weights=D.w if weights else 1).fit()
        for more in (" + x + z", "")
    )
    result = zi.importance("y ~ x + z", D, absorb=absorb, weights=weights, cluster="unit")
    assert result.effects().effect.tolist() == pytest.approx(full.params[["x", "z"]].tolist(), 1e-9)
    assert result.glance().within_r2[0] == pytest.approx(1 - full.ssr / levels.ssr)


def test_nested_levels_get_the_cr2_of_clubsandwich():
    result = zi.importance("y ~ x + z", D, absorb="unit", cluster="unit")
    assert std_errors(result) == pytest.approx(R["cr2"], 1e-6)
    assert [own[0].df for own in effects(result)] == pytest.approx(R["cr2_df"], 1e-6)


def test_pairs_get_the_standard_error_of_their_differences():
    table = panel(np.random.default_rng(0), 300, 2, 0)
    changes = table.groupby("unit")[["y", "x"]].diff().dropna()
    expected = sm.OLS(changes.y, changes[["x"]]).fit(cov_type="HC2").bse.x
    assert std_errors(zi.importance("y ~ x", table, absorb="unit")) == pytest.approx(
        [expected], 0.01
    )


@given(st.integers(0, 1000), st.integers(2, 3), st.booleans())
@settings(max_examples=15)
def test_iteration_and_sparse_tables_give_the_residuals_of_dummies(seed, count, iterate):
    rng = np.random.default_rng(seed)
    codes = [pd.factorize(rng.integers(rng.integers(2, 25), size=60))[0] for _ in range(count)]
    weights, values = rng.uniform(0.5, 2, 60), rng.normal(size=(2, 60))
    dummies = np.hstack([np.eye(own.max() + 1)[own] for own in codes])
    root = np.sqrt(weights)[:, None]
    expected = values.T - dummies @ np.linalg.lstsq(dummies * root, values.T * root)[0]
    factors = level_means.Factors.of(codes, weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(level_means, "_EXACT_LEVELS", 0 if iterate else 400)
        level_means.Factors(factors.codes, factors.starts, weights, 0).centre(values)
    assert np.allclose(values, expected.T, atol=1e-7)


@pytest.mark.parametrize("learner", ["linear", sm.WLS, LinearRegression()])
def test_held_out_rows_get_the_levels_of_the_training_rows(learner):
    table = D[D.groupby("unit").period.transform(lambda own: (own % 3).nunique()) > 1]
    folds = (table.period + table.unit) % 3
    options = {"absorb": ["unit", "period"], "weights": "w", "folds": folds, "learner": learner}
    made = zi.compare({"Both": "y ~ x + z", "None": "y ~ 1"}, table, **options).predictions()
    train, test = table[folds != 1], table[folds == 1]
    for name, terms in (("Both", "x + z"), ("None", "1")):
        dummies = smf.wls(f"y ~ {terms} + C(unit) + C(period)", train, weights=train.w).fit()
        assert np.allclose(made[name][test.index], dummies.predict(test))


def test_a_cluster_that_is_held_out_is_centred_on_its_own_means():
    folds = D.unit % 2
    made = zi.compare(["y ~ x"], D, absorb=["unit", "period"], cluster="unit", folds=folds)
    train, test = D[folds == 0], D[folds == 1]
    fitted = smf.ols("y ~ x + C(unit) + C(period)", train).fit()
    errors = test.y - fitted.predict(test.assign(unit=train.unit.iloc[0]))
    expected = test.y - (errors - errors.groupby(test.unit).transform("mean"))
    assert np.allclose(made.predictions().iloc[:, 0][test.index], expected)


@pytest.mark.parametrize(
    "options", [{}, {"cluster": "unit"}, {"learner": "lasso", "repeats": 1}, {"time": "period"}]
)
def test_no_result_depends_on_the_levels_constants_labels_or_order(options):
    rng = np.random.default_rng(1)
    moved = D.assign(y=D.y + 1e3 * rng.normal(size=99)[D.unit] - 50.0 * D.period**2)
    moved = moved.assign(unit="u" + (99 - D.unit).astype(str)).sample(frac=1, random_state=0)
    one, other = (
        zi.importance("y ~ x + z", table, absorb=["unit", "period"], **options).tidy()
        for table in (D, moved)
    )
    pd.testing.assert_frame_equal(one, other, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("response", ["y", "Surv(y, died)"])
@pytest.mark.parametrize("absorb", [["unit"], ["unit", "half"]])
def test_rows_that_differ_only_in_their_levels_have_one_order(response, absorb):
    rng, rows = np.random.default_rng(0), np.arange(240)
    table = pd.DataFrame({"unit": rows // 8, "half": rows % 2, "y": rng.integers(1, 5, 240)})
    table = table.assign(x=rng.integers(2, size=240), died=rng.random(240) < 0.7)
    moved = table.assign(unit=29 - table.unit)[::-1]
    options = {"absorb": absorb, "repeats": 2}
    one, other = (zi.zipper(f"{response} ~ x", own, **options).tidy() for own in (table, moved))
    pd.testing.assert_frame_equal(one, other, rtol=1e-6)


def test_the_levels_alone_explain_nothing_within_them():
    found = zi.compare(["y ~ 1", "y ~ z"], D, absorb="unit", criteria="r2").tidy()
    assert found.value[0] == pytest.approx(0, abs=1e-12)
    assert found.value[1] > 0.05


def test_shapley_values_add_up_to_the_gain_within_levels():
    options = {"absorb": "unit", "cluster": "unit"}
    whole = zi.zipper("y ~ full(x + z) | reduced(1)", D, **options).estimate
    shares = zi.zipper("y ~ x + z", D, each="shapley", **options).tidy().estimate
    assert shares.sum() == pytest.approx(whole)


def test_the_report_counts_singletons_and_names_what_does_not_vary():
    alone = D.head(3).assign(unit=[100, 101, 102])
    result = zi.importance("y ~ x + site", pd.concat([D, alone]), absorb="unit", cluster="unit")
    text = " ".join(pickle.loads(pickle.dumps(result)).to_text().split())
    assert "unit (40 levels), with 3 singletons dropped" in text
    assert "Nothing is left of site" in text
    assert result.glance().n_obs[0] == len(D)
    assert np.isnan(result.effects().effect[1])


def test_a_panel_may_be_indexed_by_its_levels():
    indexed = zi.importance("y ~ x", D.set_index(["unit", "period"]), absorb="unit", cluster="unit")
    assert indexed.p_value == zi.importance("y ~ x", D, absorb="unit", cluster="unit").p_value


def test_levels_whose_rows_are_dependent_become_the_clusters():
    table = panel(np.random.default_rng(0), 100, 12, 0.8)
    found, stated = (
        zi.importance("y ~ x", table, absorb=["period", "unit"], cluster=cluster)
        for cluster in (None, "unit")
    )
    assert found.p_value == stated.p_value
    assert "its levels are the clusters" in " ".join(found.to_text().split())
    independent = panel(np.random.default_rng(0), 100, 12, 0)
    assert zi.importance("y ~ x", independent, absorb="unit").glance().n_units[0] == len(
        independent
    )


def test_imputed_tables_that_agree_give_the_result_of_one():
    one, pooled = (
        zi.importance("y ~ ns(x, 2) + z", data, absorb="unit", cluster="unit").effects()
        for data in (D, [D, D])
    )
    pd.testing.assert_frame_equal(one, pooled)


@pytest.mark.parametrize(
    ("key", "options"),
    [
        ("cox", {"absorb": "site"}),
        ("cox_two", {"absorb": ["site", "period"]}),
        ("cox_weighted", {"absorb": "site", "weights": "w", "cluster": "unit"}),
    ],
)
def test_hazard_ratios_are_those_of_coxph_with_strata(key, options):
    result = zi.importance(TIMES, D, **options)
    assert np.log(result.effects().effect).tolist() == pytest.approx(R[key], 1e-6)
    if "weights" in options:
        ratios = np.divide(std_errors(result), R["cox_weighted_errors"])
        assert ((ratios > 1) & (ratios < 1.12)).all()


def test_held_out_risks_use_their_own_stratums_baseline():
    made = zi.compare([TIMES], D, absorb="site", horizon=5, folds=D.period % 2).predictions()
    assert made[D.period % 2 == 1].iloc[:20, 0].tolist() == pytest.approx(R["risks"], 1e-6)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("died ~ x", {}, "put factor.*family=.gaussian"),
        ("died ~ x", {"family": "poisson"}, "not a count"),
        ("y ~ x", {"learner": "forest"}, "put factor"),
        (TIMES, {"learner": "ridge"}, 'learner="linear", with'),
        ("y ~ x", {"missing": "keep"}, "imputed tables"),
        ("y ~ x", {"criterion": "pinball"}, "does not suit"),
        ("site ~ x", {}, "does not vary within"),
        ("y ~ x", {"absorb": "z"}, "each is alone"),
        ("y ~ x", {"absorb": "unit + period"}, r"absorb=\['unit', 'period'\]"),
        ("y ~ x", {"absorb": ["unit", "period", "firm", "site"]}, "up to 3"),
    ],
)
def test_what_centring_cannot_do_is_refused(formula, options, message):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.zipper(formula, D, **{"absorb": "unit", **options})


def test_a_factor_that_is_nested_in_the_clusters_points_to_absorb():
    result = zi.zipper("y ~ full(x + factor(unit)) | reduced(factor(unit))", D, cluster="unit")
    assert "absorb=" in result.to_text()


def test_small_panels_hold_their_level():
    runs, rng = 150, np.random.default_rng(0)
    tables = (panel(rng, 10, 8, 0.8) for _ in range(runs))
    options = {"absorb": ["unit", "period"], "cluster": "unit", "repeats": 1, "folds": 2}
    rate = np.mean([zi.importance("y ~ x", one, **options).p_value <= 0.05 for one in tables])
    assert rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / runs)
