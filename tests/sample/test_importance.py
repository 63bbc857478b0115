"""`importance` for times, counts, ordered classes, missing cells and strata."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import zipinf as zi
from tests.helpers import allowed, assert_same, prose
from tests.sample.tables import KINDS, R_TABLE, R, outcomes
from zipinf.sample.kinds.times import Cox

TABLE = outcomes(300)
QUICK = {"folds": 2, "repeats": 1, "n_jobs": 1}


def run(kind, table=TABLE, terms="a + b", **more):
    formula, options = KINDS[kind]
    return zi.importance(formula.format(terms), table, **options, **more)


@pytest.mark.parametrize("time", ["time", "year"])
def test_cox_scores_match_coxph(time):
    x = np.array([R_TABLE.a, R_TABLE.g == "v", R_TABLE.g == "w", R_TABLE.b], float)
    reduced = sm.PHReg(R_TABLE[time], x[:3].T, R_TABLE.event, ties="efron").fit().params
    cox, ones = Cox(R_TABLE[[time, "event"]].to_numpy(float), 1), np.ones(len(R_TABLE))
    scores = cox.scores_over_time(x, reduced @ x[:3], ones)
    information = x @ cox.compensators(x, reduced @ x[:3], ones)[0].T
    efficient = np.append(-np.linalg.solve(information[:3, :3], information[:3, 3]), 1)
    found = efficient @ scores
    expected = [R[time]["score_test"][name] for name in ("score", "robust", "model")]
    assert_allclose(
        [found.sum(), found @ found, efficient @ information @ efficient], expected, 1e-6
    )


def test_a_stated_horizon_ends_the_follow_up():
    formula = "Surv(time, event) ~ a + b"
    cut = R_TABLE.assign(time=R_TABLE.time.clip(upper=3), event=R_TABLE.event * (R_TABLE.time <= 3))
    stated = zi.importance(formula, R_TABLE, horizon=3)
    assert_allclose(stated.effects().conf_low, zi.importance(formula, cut).effects().conf_low)
    assert f"until time 3 ({cut.event.sum()} events)" in prose(stated)
    assert "all of the follow-up" in prose(zi.importance(formula, R_TABLE))


def test_counts_agree_with_the_robust_wald_test():
    table = outcomes(3000)
    table["count"] = np.random.default_rng(0).negative_binomial(
        1, 1 / (1 + np.exp(table.o + 0.08 * table.b))
    )
    x = sm.add_constant(table[["a", "b"]])
    fit = sm.GLM(table["count"], x, sm.families.Poisson(), offset=table.o).fit(cov_type="HC0")
    found = stats.norm.isf(run("counts", table).tidy().p_value / 2)
    assert_allclose(found, np.abs(fit.tvalues[1:]), rtol=0.05)


def test_an_offset_for_numbers_is_subtracted():
    assert_allclose(
        run("number with offset").tidy().p_value,
        zi.importance("I(y - o) ~ a + b", TABLE).tidy().p_value,
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_with_every_option(kind):
    table = TABLE.assign(b=TABLE.b.where(TABLE.index % 4 > 0))
    options = {"missing": "keep", "cluster": "site", "weights": "w", "strata": "fold"}
    result = run(kind, table, "a + b + g", **options)
    assert result.tidy().p_value[0] < 1e-4 < result.tidy().p_value[1:].min()
    assert_same(run(kind, table[::-1], "a + b + g", **options), result)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    result.plot("residuals", ax=Figure().subplots())


@pytest.mark.parametrize("kind", KINDS)
def test_the_stack_finds_a_curve(kind):
    table = TABLE.assign(root=np.sqrt(TABLE.a - TABLE.a.min()) * np.sign(TABLE.b))
    table["root"] = table.root.where(table.index % 20 > 0)
    found = run(kind, table, "root + g", learner="stack", missing="keep", **QUICK).tidy()
    assert found.p_value[0] < 1e-3 < found.p_value[1]
    assert found["shape"][0] != "line"


@pytest.mark.parametrize("learner", ["lasso", "ridge"])
@pytest.mark.parametrize("kind", ["times", "counts"])
def test_more_columns_than_the_events_allow(kind, learner):
    table = outcomes(100, slope=1.5)
    noise = {
        f"z{j}": column for j, column in enumerate(np.random.default_rng(1).normal(size=(30, 100)))
    }
    groups = {"a": "a", "z0": "z0"}
    result = run(
        kind,
        table.assign(**noise),
        " + ".join(["a", *noise]),
        learner=learner,
        groups=groups,
        **QUICK,
    )
    assert result.glance().test[0] in ("selection", "ridge")
    assert result.tidy().p_value[0] < 0.01 < result.tidy().p_value[1]


def test_strata_remove_the_variance_between_them():
    """The slope is 1 in one stratum and -0.7 in the other, and each cluster spans x alike."""
    rng, cluster = np.random.default_rng(0), np.arange(200) // 10
    x, stratum = np.arange(200) % 10 - 4.5, cluster % 2
    table = {"y": np.where(stratum, 1, -0.7) * x + rng.normal(size=200), "x": x}
    assert zi.importance("y ~ x", table, cluster=cluster).p_value > 0.3
    slopes = (table["y"] * x).reshape(20, 10).sum(axis=1).reshape(10, 2)
    t = slopes.mean() / np.sqrt(slopes.var(axis=0, ddof=1).sum() / 40)
    found = zi.importance("y ~ x", table, cluster=cluster, strata=stratum).p_value
    assert found == pytest.approx(2 * stats.t.sf(t, 18), rel=1e-4)


@pytest.mark.parametrize("kind", ["times", "counts", "binomial", "ordinal"])
def test_size(kind):
    tables = (outcomes(120, seed) for seed in range(50))
    p_values = np.array([run(kind, table, "a + b + g", **QUICK).tidy().p_value for table in tables])
    low, high = allowed(100, 0.1)
    assert low <= np.sum(p_values[:, 1:] <= 0.1) <= high


def test_a_term_that_only_sets_the_censoring_does_not_change_the_hazard():
    """The hazard is a curve in z, so a linear Cox fit gives the baseline a wrong shape."""
    rng = np.random.default_rng(0)
    z, x = rng.normal(size=(2, 4000))
    failure, lost = rng.exponential(np.exp(-1.5 * np.abs(z))), np.exp(1.5 * x - 1)
    table = {"time": np.minimum(failure, lost), "died": failure <= lost, "z": z, "x": x}
    formula = "Surv(time, died) ~ full(z + x) | reduced(z)"
    assert zi.importance(formula, table, learner="smooth", **QUICK).p_value > 0.01
