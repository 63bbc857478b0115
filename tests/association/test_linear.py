import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import zipinf as zi
from tests.helpers import REFERENCE, allowed, holds_level, make_table, prose

TABLE = pd.read_csv(REFERENCE / "robust.csv")
FROM_R = json.loads((REFERENCE / "robust.json").read_text())
ONE = "y ~ full(x + z) | reduced(z)"


def p_values(formula, data, **options):
    return zi.importance(formula, data, repeats=1, **options).tidy().p_value.to_numpy()


@pytest.mark.parametrize(
    ("case", "formula", "options"),
    [
        ("rows", "y ~ a + b + s + g", {}),
        ("clusters", "y ~ a + b + s + g", {"cluster": "site"}),
        ("weights", "y ~ a + b + s + g", {"weights": "w"}),
        ("both", "y ~ a + b + s + g", {"cluster": "site", "weights": "w"}),
        ("within", "y ~ full(a + b + C(site)) | reduced(b + C(site))", {"cluster": "site"}),
    ],
)
def test_agrees_with_clubsandwich(case, formula, options):
    expected = list(FROM_R[case].values())
    np.testing.assert_allclose(p_values(formula, TABLE, **options), expected, rtol=1e-6)


def test_two_groups_have_welchs_statistic():
    rng = np.random.default_rng(0)
    left, right = rng.normal(1, 3, 12), rng.normal(0, 1, 12)
    statistic = stats.ttest_ind(left, right, equal_var=False).statistic
    found = p_values("y ~ x", {"y": np.r_[left, right], "x": np.repeat([1, 0], 12)})
    assert found[0] == pytest.approx(2 * stats.t.sf(abs(statistic), 22))


def test_many_rows_give_the_robust_wald_test():
    table = make_table(20_000).assign(y=lambda d: d.y + 0.02 * d.b - (d.g == "v") * 0.96)
    fit = smf.ols("y ~ g + b + a + k", table).fit(cov_type="HC2")
    expected = fit.wald_test_terms(scalar=True).table.pvalue[["g", "b", "k"]].astype(float)
    found = p_values("y ~ g + b + a + k", table)[[0, 1, 3]]
    # On the scale of z, as the t and normal laws part in the far tail.
    np.testing.assert_allclose(stats.norm.isf(found), stats.norm.isf(expected), atol=0.01)


def test_classes_give_the_likelihood_ratio_test_when_the_model_holds():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["x", "z"])
    utility = np.outer(table.z, [0, 1, -1]) + np.outer(table.x, [0, 0.1, 0.0])
    table["code"] = (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)
    table["y"] = np.array(list("uvw"))[table.code]
    full, reduced = (smf.mnlogit(f"code ~ {rhs}", table).fit(disp=0) for rhs in ("x + z", "z"))
    expected = stats.chi2.sf(2 * (full.llf - reduced.llf), 2)
    assert stats.norm.isf(p_values(ONE, table)[0]) == pytest.approx(
        stats.norm.isf(expected), abs=0.1
    )
    renamed = table.assign(y=table.y.map({"u": "z", "v": "b", "w": "a"}))
    assert p_values(ONE, renamed) == pytest.approx(p_values(ONE, table), rel=1e-6)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["y", "event"]), st.booleans())
def test_seed_order_and_units_do_not_matter(seed, response, clustered):
    options = {"cluster": "site", "weights": "w"} if clustered else {}
    formula = f"{response} ~ a + b + g"
    moved = TABLE.sample(frac=1, random_state=seed).assign(
        a=lambda d: 1e4 + 1e3 * d.a, w=lambda d: 7 * d.w, g=lambda d: d.g.replace("u", "z")
    )
    np.testing.assert_allclose(
        p_values(formula, moved, rng=seed, **options),
        p_values(formula, TABLE, **options),
        rtol=1e-5,
    )


@pytest.mark.parametrize("response", ["y", "event"])
def test_every_way_to_ask_for_one_test_agrees(response):
    single = p_values(f"{response} ~ full(a + b + g) | reduced(a)", TABLE)
    grouped = p_values(f"{response} ~ a + b + g", TABLE, groups={"both": ["b", "g"]})
    added = p_values(
        f"{response} ~ full(a + b + g) | reduced(a)", TABLE, each="add", groups={"both": ["b", "g"]}
    )
    spanned = p_values(f"{response} ~ full(I(a + b) + I(a - b) + g) | reduced(a)", TABLE)
    np.testing.assert_allclose([grouped, added, spanned], [single] * 3, rtol=1e-6)
    alone = p_values(f"{response} ~ a + b", TABLE, each="add")[0]
    assert alone == pytest.approx(p_values(f"{response} ~ a", TABLE)[0])


def test_a_rare_exposure_is_found_and_one_without_events_is_not():
    x = np.arange(1000) < 25
    background = np.arange(1000) % 33 == 32
    assert p_values("y ~ x", {"x": x, "y": background})[0] > 0.3
    exposed = background | (np.arange(1000) < 6)
    assert stats.fisher_exact(pd.crosstab(x, exposed)).pvalue < 0.001
    assert p_values("y ~ x", {"x": x, "y": exposed})[0] < 0.005


def test_a_term_that_separates_the_classes_is_found():
    table = make_table().assign(y=lambda d: d.a > 0)
    assert p_values("y ~ a + b", table)[0] < 1e-8


def test_what_one_row_or_cluster_holds_is_not_tested():
    table = TABLE.assign(lone=np.arange(90) == 0, twice=2 * TABLE.b)
    result = zi.importance("y ~ a + lone + b + twice", table)
    assert result.tidy().p_value.tolist()[1:] == [1, 1, 1]
    assert result.tidy().p_adjusted[0] == result.tidy().p_value[0]
    assert "Not tested: lone." in prose(result)
    assert "only one cluster" in prose(zi.importance("y ~ a + I(site == 3)", TABLE, cluster="site"))


def _null(case, rng):
    n = 500 if case == "events" else 30 if case == "few rows" else 120
    x, z, e = rng.normal(size=(3, n))
    table, options = {"x": x, "z": z, "y": z + e * np.abs(x)}, {}
    if case == "rare levels":
        levels = np.r_[3, 4, 4, np.arange(n - 3) % 3]
        table |= {"x": pd.Categorical(levels), "y": z + e}
    if case == "events":
        table |= {"x": np.arange(n) < 25, "y": rng.random(n) < 0.04}
    if case == "clusters":
        options["cluster"] = labels = np.arange(n) % 10
        table |= {"x": x[labels], "y": z + e + rng.normal(size=10)[labels]}
    return table, options


@pytest.mark.parametrize("case", ["few rows", "rare levels", "events", "clusters"])
def test_level(case):
    def hits(runs):
        rng = np.random.default_rng(3)
        tables = (_null(case, rng) for _ in range(runs))
        return sum(p_values(ONE, table, folds=2, **options)[0] <= 0.05 for table, options in tables)

    assert holds_level(hits, 200)


@pytest.mark.parametrize("learner", ["lasso", "ridge"])
def test_penalised_learners_need_no_penalty_in_a_narrow_table(learner):
    formula = "y ~ a + b + g"
    assert p_values(formula, TABLE, learner=learner) == pytest.approx(p_values(formula, TABLE))


@pytest.mark.parametrize("learner", ["lasso", "ridge"])
def test_more_columns_than_rows(learner):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(120, 200))
    x[:, 2:12] += x[:, :1]
    table = pd.DataFrame(x).add_prefix("x").assign(y=2 * x[:, 0] + x[:, 1] + rng.normal(size=120))
    result = zi.importance("y ~ .", table, learner=learner, folds=2, repeats=1)
    found = result.tidy()
    assert found.p_value[:2].max() < 0.01
    assert np.sum(found.p_value[2:] <= 0.05) <= allowed(198)[1]
    assert np.sum(found.p_value[2:12] <= 0.05) <= allowed(10)[1]
    assert "in the linear model" in prose(result)
    assert "double selection" in prose(result)


@pytest.mark.parametrize("clusters", [3, 8])
def test_the_folds_of_the_gains_never_stand_in_the_way(clusters, table):
    site = np.arange(len(table)) % clusters
    result = zi.importance("y ~ a + b", table, cluster=site)
    assert result.glance().folds[0] == min(clusters, 5)
    assert np.isfinite(result.tidy().conf_low).all()
    two = zi.importance("y ~ a + b", table, cluster=site, folds=2)
    np.testing.assert_allclose(result.tidy().p_value, two.tidy().p_value)
    assert result.tidy().p_value[0] < 0.05
    rare = zi.importance("I(y > quantile(y, 0.97)) ~ a", table)
    assert rare.glance().folds[0] == 4
