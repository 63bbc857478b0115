"""Whatever numbers and classes can do, every other kind can too."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.miscmodels.ordinal_model import OrderedModel

import zipinf as zi
from tests.helpers import allowed, assert_same, prose
from tests.sample.tables import KINDS, outcomes

TABLE = outcomes(300)
TIMES = "Surv(time, died) ~ a + b"


def run(kind, table=TABLE, terms="a + b", **more):
    formula, options = KINDS[kind]
    return zi.zipper(formula.format(terms), table, n_jobs=1, **options, **more)


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_rows_does_not_matter(kind):
    assert_same(run(kind), run(kind, TABLE.sample(frac=1, random_state=1)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_is_stored_retested_and_shown(kind):
    result = run(kind, cluster="site", weights="w")
    stored = pickle.dumps(result)
    assert b"zipinf.sample" not in stored
    loaded = pickle.loads(stored)
    assert str(loaded.summary()) == str(result.summary())
    criterion = {"counts": "mse", "number with offset": "r2"}.get(kind, "auc")
    for options in ({"criterion": criterion}, {"method": "zipper"}):
        assert_same(loaded.retest(**options), run(kind, cluster="site", weights="w", **options))
    for plot in ("estimates", "zips", "power", "folds"):
        result.plot(plot, ax=Figure().subplots())
    assert "\\begin{tabular}" in result.to_latex()
    assert zi.power(result, term="a", n=2000).power > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_compare_and_shapley_agree_with_zipper(kind):
    formula, options = KINDS[kind]
    models = {"none": formula.format("1"), "both": formula.format("a + b")}
    result = zi.compare(models, TABLE, folds="fold", **options)
    shares = run(kind, each="shapley", folds="fold")
    row = result.tidy().set_index(["model", "criterion"]).loc["both", shares.glance().criterion[0]]
    assert row.gain == pytest.approx(shares.tidy().estimate.sum())
    assert row.p_value < 0.01
    for plot in ("scores", "gains", "calibration"):
        result.plot(plot, ax=Figure().subplots())
    assert_same(pickle.loads(pickle.dumps(result)), result)


@pytest.mark.parametrize("learner", ["ridge", "lasso", "forest", "boosting", "smooth", "stack"])
@pytest.mark.parametrize("kind", KINDS)
def test_built_in_learners_come_close_to_the_true_model(kind, learner):
    best = run(kind, terms="a", folds="fold").estimate
    assert 0.5 * best < run(kind, terms="a", folds="fold", learner=learner).estimate < 1.3 * best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("learner", ["smooth", "stack"])
def test_smooth_learners_multiply_rates_and_trust_large_counts(learner, seed):
    """Every fold spans the range, beyond which these learners would stop rising."""
    table = outcomes(60)
    table[["a", "b"]] = table[["a", "b"]].clip(-1, 1)
    table["count"] = np.random.default_rng(seed).poisson(200 * np.exp(table.a + table.b + table.o))
    found, best = (
        run("counts", table, "a + b + g", learner=one, folds="fold").tidy().score_full[0]
        for one in (learner, "linear")
    )
    assert found < 3 * best


def test_an_ordered_class_may_have_one_row():
    table = TABLE.assign(grade=TABLE.grade.mask(TABLE.a == TABLE.a.max(), 4))
    for learner in ("linear", "ridge", "boosting"):
        assert run("ordinal", table, learner=learner).tidy().p_value[0] < 0.001


def test_a_classifier_is_weighted_for_censoring():
    """Left unweighted, the rows of known status would overstate the risk."""
    table = outcomes(2000, slope=0)
    table["died"] &= table.index % 2 == 0
    risk = zi.zipper("Surv(time, died) ~ a", table, horizon=12).predictions()["without a"].mean()
    known = table[table.died | (table.time >= 12)]
    assert (known.died & (known.time <= 12)).mean() > risk + 0.15
    for learner in (LogisticRegression(), KNeighborsClassifier(100), sm.Logit):
        result = zi.zipper("Surv(time, died) ~ a", table, horizon=12, learner=learner, n_jobs=1)
        assert result.predictions()["full"].mean() == pytest.approx(risk, abs=0.03)


def test_any_classifier_allows_for_an_offset():
    table = outcomes(4000)
    table["o"] += table.a
    table["hit"] = np.random.default_rng(1).logistic(size=4000) < table.o - 1
    result = run("binary with offset", table, "a", learner=LogisticRegression())
    truth = 1 / (1 + np.exp(1 - table.o))
    assert np.abs(result.predictions()["full"] - truth).mean() < 0.02


def test_impossible_rates_are_raised_and_reported():
    result = run("counts", outcomes(300, slope=2), learner=LinearRegression())
    assert result.predictions()["full"].min() > 0
    assert "moved into range" in prose(result)


class Exponential:
    """In the manner of scikit-survival: a constant hazard on each side of a = 0."""

    def __init__(self, as_array):
        self.as_array = as_array

    def fit(self, x, y):
        event, time = (y[name] for name in y.dtype.names)
        assert event.dtype == bool
        self.rates = [event[side].sum() / time[side].sum() for side in (x[:, 0] <= 0, x[:, 0] > 0)]
        self.unique_times_ = np.unique(time)

    def predict_survival_function(self, x):
        rates = np.take(self.rates, x[:, 0] > 0)
        if self.as_array:
            return np.exp(-np.outer(rates, self.unique_times_))
        return [lambda time, rate=rate: np.exp(-rate * time) for rate in rates]


@pytest.mark.parametrize("as_array", [False, True])
def test_an_object_with_survival_functions(as_array):
    learner = Exponential(as_array)
    result = zi.zipper("Surv(time, died) ~ a", TABLE, learner=learner, horizon=5, folds="fold")
    train = TABLE[(TABLE.fold != 0) & (TABLE.a > 0)]
    found = result.predictions()["full"][(TABLE.fold == 0) & (TABLE.a > 0)]
    assert_allclose(found, 1 - np.exp(-5 * train.died.sum() / train.time.sum()))
    with pytest.raises(zi.ZipinfError, match="fits only a response Surv"):
        zi.zipper("y ~ a", TABLE, learner=learner)


def test_reports_name_the_outcome_the_horizon_and_the_counts():
    events, median = TABLE.died.sum(), TABLE.time[TABLE.died].median()
    for result in (zi.zipper(TIMES, TABLE), zi.compare([TIMES], TABLE)):
        assert f"Surv(time, died), with {events} events and {300 - events} censored" in prose(
            result
        )
        assert f"Horizon: {median:g} (the median event time)" in prose(result)
        assert "Censoring is taken to be independent" in prose(result)
        assert f"Brier score at time {median:g}" in result.sentence()
        row = result.glance().iloc[0]
        assert (row.horizon, row.n_events, row.n_censored) == (median, events, 300 - events)


def test_a_count_with_a_log_offset_is_never_fitted_by_least_squares():
    table = TABLE.assign(years=np.exp(TABLE.o))
    assert_same(zi.zipper("count ~ a + b + offset(log(years))", table), run("counts"))


@pytest.mark.parametrize(
    ("formula", "labels"),
    [
        ('ordered(word, levels=c("none", "mild", "bad", "dire")) ~ a + b', None),
        ('factor(word, levels=c("none", "mild", "bad", "dire")) ~ a + b', None),
        ("word ~ a + b", ["1. none", "2. mild", "9. bad", "10. dire"]),
    ],
)
def test_the_order_of_classes_is_read_from_levels_or_numbers(formula, labels):
    table = TABLE.assign(word=np.take(labels or ["none", "mild", "bad", "dire"], TABLE.grade))
    assert_same(zi.zipper(formula, table, family="ordinal"), run("ordinal"))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"horizon": 3}, "applies only to a response Surv"),
        (TIMES, {"horizon": 1826}, "past the end of follow-up"),
        (TIMES, {"horizon": 0.5}, "too few events.*later horizon"),
        (TIMES, {"horizon": TABLE.time.max()}, "earlier horizon"),
        (TIMES, {"horizon": -1}, "a time above 0"),
        (TIMES, {"horizon": [1, 2]}, "finite number"),
        (TIMES, {"family": "poisson"}, "leave out family"),
        (TIMES, {"criterion": "mae"}, 'does not suit a time to event.*"c_index"'),
        (TIMES + " - 1", {}, "Remove the `- 1`"),
        (TIMES + " + offset(o)", {}, "as a predictor"),
        (TIMES + " + strata(g)", {}, "absorb="),
        (TIMES + " + cluster(site)", {}, "cluster="),
        (TIMES, {"learner": sm.PHReg, "weights": "w"}, "cannot take them"),
        ("Surv(time, grade) ~ a", {}, "competing risks"),
        ("Surv(w, time, died) ~ a", {}, "Delayed entry"),
        ("Surv(y, died) ~ a", {}, "negative"),
        ("y ~ a", {"learner": sm.PHReg}, "fits only a response Surv"),
        ("hit ~ a", {"criterion": "c_index"}, "needs a response Surv"),
        ("g ~ a", {"criterion": "rps"}, 'family="ordinal"'),
        ("g ~ a", {"learner": OrderedModel}, 'family="ordinal"'),
        ("g ~ a", {"family": "ordinal"}, r"ordered\(g, levels="),
        ("y ~ a", {"family": "ordinal"}, "limit for ordered classes"),
        ("grade ~ a + offset(o)", {"family": "ordinal"}, "as a predictor"),
        ("g ~ a + offset(o)", {}, "as a predictor"),
        ("y ~ a", {"family": "poisson"}, "needs counts"),
        ("g ~ a", {"family": "poisson"}, "needs counts"),
        ("count ~ a + offset(1000 * w)", {"family": "poisson"}, r"log\(exposure\)"),
        ("count ~ a", {"family": "poisson", "learner": LogisticRegression()}, "is a classifier"),
        ("I(count > 99) ~ a", {"family": "poisson"}, "constant"),
        ("y ~ a", {"family": "binomial"}, "needs two classes"),
        ("g ~ a", {"family": "gaussian"}, "needs numbers"),
        ("g ~ a", {"family": "multinomial"}, "need no family"),
        ("hit ~ a", {"family": "poison"}, "'poisson'"),
        ("y ~ a", {"strata": "g", "method": "zipper"}, 'method="averaged"'),
        ("y ~ a", {"strata": "site", "cluster": "site"}, "two clusters in each stratum"),
        ("y ~ a", {"missing": "impute"}, "'keep'"),
    ],
)
def test_refusals_come_before_any_fit(formula, options, message):
    def never(x_train, y_train, x_test):
        raise AssertionError

    with pytest.raises(zi.ZipinfError, match=message):
        zi.zipper(formula, TABLE, **{"learner": never, **options})


@pytest.mark.parametrize("missing", ["drop", "keep"])
def test_a_cause_of_death_is_no_predictor(missing):
    table = TABLE[["time", "died", "a"]].assign(cause=TABLE.g.where(TABLE.died))
    with pytest.raises(zi.ZipinfError, match=r"only for rows with the event.*~ \. - cause$"):
        zi.zipper("Surv(time, died) ~ .", table, missing=missing)


def test_rare_events_get_t_quantiles():
    table = TABLE.assign(died=TABLE.index < 8, a=TABLE.o)
    assert zi.zipper(TIMES, table, horizon=table.time[:8].max()).glance().df[0] < 8


@pytest.mark.parametrize("kind", ["times", "counts", "binomial", "ordinal"])
def test_simulated_size_and_power(kind):
    def generate(rng):
        return outcomes(150, rng)

    formula, options = KINDS[kind]
    options = options | {"adjust": "none", "repeats": 1, "n_jobs": 1}
    draws = zi.simulate(generate, formula.format("a + b"), runs=80, **options).draws()
    hits = (draws.p_value <= 0.05).groupby(draws.term).sum()
    assert hits["b"] <= allowed(80)[1]
    assert hits["a"] >= 48


def test_predictions_are_on_the_rows_used():
    table = TABLE.assign(time=TABLE.time.where(TABLE.index % 10 > 0)).set_axis(TABLE.index + 7)
    pd.testing.assert_index_equal(zi.zipper(TIMES, table).predictions().index, table.dropna().index)
