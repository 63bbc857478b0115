"""Every hint that offers code is followed here, and must then give a result.

A case has a call that draws a message, the code that the message must offer, and how a user would
apply it. The tests of tables follow the formulas that leave columns out.
"""

import io
import re
import threading
import warnings
from ast import literal_eval
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import LeaveOneOut, ShuffleSplit
from sklearn.svm import LinearSVC

import zipinf as zi
from tests.helpers import assert_same, prose
from tests.sample.tables import outcomes

LEAVE_OUT = object()
NAMES = {"zi": zi, "sm": sm, "np": np, "inf": np.inf, "LinearRegression": LinearRegression}


def study():
    table, rng = outcomes(200), np.random.default_rng(1)
    return table.assign(
        e=np.exp(table.o + 5),
        p=rng.uniform(0.1, 0.9, 200),
        fate=np.where(table.died, "Died", "Survived"),
        CNSR=1 - table.died,
        L=np.take(["none", "mild", "bad", "dire"], table.grade),
        arm=rng.choice(["new", "old"], 200),
        zero=0,
        share=[f"{value:.1f}%" for value in 100 * table.w],
        day=pd.Timestamp("2020") + pd.to_timedelta(table.time, "D"),
        start=pd.Timestamp("2020"),
        text_day=np.take(["2020-01-01", "2020-02-01"], table.hit),
        coded=table.w.mask(table.index < 3, -999),
        marked=table.g.mask(table.index < 9, "?"),
        patchy=table.b.mask(table.index < 20),
        patient_id=rng.permutation(900)[:200],
        far=table.y.mask(table.index == 0, 1e3),
    )


TABLE = study()
ONE = "y ~ full(a + b) | reduced(b)"
TIMES = "Surv(time, died) ~ a"
UNIT = partial(zi.fmin, bounds=(0, 1))
WIDE = partial(zi.fmin, bounds=(-99, 999))
MANY = "y ~ poly(a, b, w, degree=8)"


def locked(x_train, y_train, x_test, lock=threading.Lock()):  # noqa: B008
    return x_test.sum(axis=1)


def message_of(call, formula, options):
    """The error, or else the warnings and the report."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            report = prose(call(formula, TABLE, **options))
        except zi.ZipinfError as error:
            return str(error)
    return " ".join([report, *(str(warning.message) for warning in caught)])


def assert_runs(call, formula, options):
    options = {name: value for name, value in options.items() if value is not LEAVE_OUT}
    assert len(call(formula, TABLE, **options).tidy())


@pytest.mark.parametrize(
    ("call", "formula", "options", "hint", "also"),
    [
        (zi.zipper, "count ~ a + offset(o)", {}, 'family="poisson"', {}),
        (zi.zipper, "count ~ a + offset(o)", {}, 'family="gaussian"', {}),
        (
            zi.zipper,
            "count ~ a",
            {"learner": "poisson"},
            'family="poisson"',
            {"learner": LEAVE_OUT},
        ),
        (zi.zipper, "grade ~ a", {"learner": "polr"}, 'family="ordinal"', {"learner": LEAVE_OUT}),
        (zi.zipper, "grade ~ a", {"criterion": "rps"}, 'family="ordinal"', {}),
        (
            WIDE,
            "count ~ a",
            {"learner": "poisson"},
            "learner=zi.Statsmodels(sm.GLM, family=sm.families.Poisson())",
            {},
        ),
        (
            zi.zipper,
            "w ~ b",
            {"learner": "tweedie"},
            "learner=zi.Statsmodels(sm.GLM, family=sm.families.Tweedie())",
            {},
        ),
        (zi.zipper, MANY, {}, 'learner="lasso"', {"folds": 2, "each": "add"}),
        (zi.zipper, "y ~ a - 1", {"learner": "ridge"}, 'learner="linear"', {}),
        (
            zi.zipper,
            ONE,
            {"learner": RandomForestRegressor(3, max_features=1)},
            'learner="forest"',
            {},
        ),
        (zi.zipper, ONE, {"learner": locked, "n_jobs": 2}, "n_jobs=1", {}),
        (zi.zipper, "y ~ a", {"criterion": "auc"}, 'criterion="mse"', {}),
        (zi.zipper, TIMES, {"criterion": "mae"}, 'criterion="brier"', {}),
        (
            zi.zipper,
            "hit ~ a",
            {"criterion": "auc", "learner": LinearSVC()},
            'criterion="accuracy"',
            {},
        ),
        (zi.zipper, "hit ~ a", {"criterion": "auc", "folds": TABLE.hit}, 'criterion="brier"', {}),
        (
            zi.zipper,
            "hit ~ a",
            {"criterion": "deviance", "learner": LinearRegression()},
            'criterion="brier"',
            {},
        ),
        (
            zi.zipper,
            "count ~ a",
            {"criterion": "poisson_deviance"},
            "learner=sm.Poisson",
            {},
        ),
        (zi.zipper, "far ~ a", {"method": "zipper", "tau": 0.9}, 'criterion="mae"', {}),
        (zi.zipper, ONE, {"variance": "null"}, 'method="zipper"', {}),
        (
            zi.zipper,
            ONE,
            {"method": "zipper", "variance": "null", "margin": 1},
            'variance="auto"',
            {},
        ),
        (zi.zipper, ONE, {"criterion": "r2", "margin": 5}, "margin=0.05", {}),
        (zi.zipper, ONE, {"each": "shapley", "method": "split"}, 'method="averaged"', {}),
        (zi.zipper, ONE, {"strata": "g", "method": "split"}, 'method="averaged"', {}),
        (zi.zipper, "hit ~ a", {"criterion": "auc", "method": "zipper"}, 'method="averaged"', {}),
        (
            zi.zipper,
            "y ~ full(a) | reduced(a)",
            {"method": "perturb", "reduced_learner": "ridge"},
            "rho=1",
            {},
        ),
        (zi.zipper, ONE, {"folds": LeaveOneOut()}, "folds=10", {}),
        (zi.zipper, ONE, {"cluster": ["site"]}, "cluster='site'", {}),
        (zi.importance, "y ~ a + b", {}, 'learner="stack"', {}),
        (
            zi.importance,
            "y ~ full(a + I(a^2)) | reduced(a)",
            {"learner": "smooth"},
            'learner="linear"',
            {},
        ),
        (zi.fmin, "y ~ a", {}, 'method="t-scan"', {}),
        (zi.fmax, "w ~ a", {}, "bounds=(0, inf)", {}),
        (zi.fmin, "w ~ a", {"bounds": (0, np.inf)}, 'method="t-scan"', {}),
        (UNIT, "p ~ a", {"method": "scan"}, 'method="betting"', {}),
        (
            zi.fmax,
            "w ~ a",
            {"bounds": (0, np.inf), "method": "classification-error"},
            'method="betting"',
            {},
        ),
        (UNIT, "p ~ a", {"method": "classification-error", "refit": True}, "refit=False", {}),
        (zi.fmin, "hit ~ a", {"method": "darling-erdos", "min_rows": 50}, 'method="cusum"', {}),
        (zi.subgroup, "hit ~ a", {}, "below=0.05", {}),
    ],
)
def test_an_option_as_it_is_offered(call, formula, options, hint, also):
    assert hint in message_of(call, formula, options)
    name, _, value = hint.partition("=")
    assert_runs(call, formula, options | {name: eval(value, NAMES)} | also)


@pytest.mark.parametrize(
    ("call", "formula", "options", "hint", "mended"),
    [
        (zi.zipper, "y ~ a + share", {}, "as.numeric(share)", "y ~ a + {}"),
        (zi.zipper, "y ~ a + day", {}, "as.numeric(day)", "y ~ a + {}"),
        (zi.zipper, "y ~ a + coded", {}, "as.numeric(coded)", "y ~ a + {}"),
        (zi.zipper, "y ~ a + marked", {}, "factor(marked)", "y ~ a + {}"),
        (zi.zipper, "y ~ a + text_day", {}, "factor(text_day)", "y ~ a + {}"),
        (zi.zipper, "y ~ log(count)", {}, "log1p(x)", "y ~ log1p(count)"),
        (zi.zipper, "y ~ s(a)", {}, "ns(x, 4)", "y ~ ns(a, 4)"),
        (zi.zipper, "y ~ s(a)", {}, "bs(x, df=5)", "y ~ bs(a, df=5)"),
        (zi.zipper, "y ~ a^2", {}, "I(a^2)", "y ~ {}"),
        (zi.zipper, "y ~ w^0.5", {}, "I(x^0.5)", "y ~ I(w^0.5)"),
        (zi.zipper, "y ~ 2 * a", {}, "I(2 * x)", "y ~ I(2 * a)"),
        (zi.zipper, "y - b ~ a", {}, "I(post - pre)", "I(y - b) ~ a"),
        (
            zi.zipper,
            "y ~ I(a > quantile(a)[2])",
            {},
            "quantile(x, 0.25)",
            "y ~ I(a > quantile(a, 0.25))",
        ),
        (
            zi.zipper,
            "y ~ cut(count, c(0, 2, 99))",
            {},
            "include.lowest=TRUE",
            "y ~ cut(count, c(0, 2, 99), {})",
        ),
        (
            zi.zipper,
            "y ~ cut(a, c(-9, 0, 0, 9))",
            {},
            "unique()",
            "y ~ cut(a, unique(c(-9, 0, 0, 9)))",
        ),
        (zi.zipper, "y ~ I(g == c('u', 'v'))", {}, "x %in% c(...)", "y ~ I(g %in% c('u', 'v'))"),
        (
            zi.zipper,
            "grade ~ a",
            {"learner": LogisticRegression()},
            "factor(y)",
            "factor(grade) ~ a",
        ),
        (zi.zipper, "hit ~ a + offset(e)", {}, "offset(log(p / (1 - p)))", "hit ~ a + {}"),
        (
            zi.zipper,
            "count ~ a + offset(e)",
            {"family": "poisson"},
            "offset(log(exposure))",
            "count ~ a + offset(log(e))",
        ),
        (
            zi.zipper,
            "I(hits / tries) ~ a",
            {"family": "binomial"},
            "cbind(successes, failures)",
            "cbind(hits, tries - hits) ~ a",
        ),
        (
            zi.zipper,
            "y ~ full(a + offset(o)) | reduced(1)",
            {},
            "the dot in reduced",
            "y ~ full(a + offset(o)) | reduced(. - a)",
        ),
        (zi.zipper, "y ~ a", {"family": "ordinal"}, "cut()", "cut(y, 3) ~ a"),
        (zi.fmin, "zero ~ a", {}, "I(zero == 1)", "{} ~ a"),
        (zi.fmin, "hit ~ full(a) | reduced(1)", {}, "y ~ x1 + x2", "hit ~ a + b"),
        (WIDE, "count ~ a + offset(log(e))", {}, "I(count / exposure)", "I(count / e) ~ a"),
        (UNIT, "cbind(hits, tries - hits) ~ a", {}, "I(successes / trials)", "I(hits / tries) ~ a"),
        (zi.subgroup, "hit ~ np.cumsum(a)", {"below": 0.3}, "rank()", "hit ~ rank(a)"),
    ],
)
def test_a_formula_as_it_is_offered(call, formula, options, hint, mended):
    assert hint in message_of(call, formula, options)
    assert_runs(call, mended.format(hint), options)


@pytest.mark.parametrize(
    ("call", "formula", "options", "hint", "choice", "mended"),
    [
        (zi.zipper, "Surv(time, fate) ~ a", {}, "Surv(time, fate == ...)", '"Died"', "{} ~ a"),
        (zi.zipper, "Surv(time, CNSR) ~ a", {}, "Surv(time, CNSR == ...)", "0", "{} ~ a"),
        (zi.zipper, "Surv(time, grade) ~ a", {}, "Surv(time, grade == ...)", "1", "{} ~ a"),
        (zi.zipper, "Surv(day, died) ~ a", {}, "Surv(day - ..., event)", "start", "{} ~ a"),
        (zi.zipper, "fate ~ a + offset(o)", {}, "I(fate == ...)", '"Died"', "{} ~ a + offset(o)"),
        (zi.fmin, "fate ~ a", {}, "I(fate == ...)", '"Died"', "{} ~ a"),
        (zi.fmin, "I(hit + 1) ~ a", {}, "I(I(hit + 1) == ...)", "2", "{} ~ a"),
        (
            zi.zipper,
            "ordered(L) ~ a",
            {"family": "ordinal"},
            "ordered(L, levels=c(...))",
            '"none", "mild", "bad", "dire"',
            "{} ~ a",
        ),
    ],
)
def test_a_choice_is_left_blank(call, formula, options, hint, choice, mended):
    assert hint in message_of(call, formula, options)
    pasted = mended.format(hint.replace("event", "died"))
    with pytest.raises(zi.ZipinfError):
        call(pasted, TABLE, **options)
    assert_runs(call, pasted.replace("...", choice), options)


@pytest.mark.parametrize(
    ("call", "formula", "options", "hint", "mended", "changes"),
    [
        (
            zi.fmin,
            "hit ~ a",
            {"treatment": "arm", "propensity": 0.5},
            "control=...",
            "",
            {"control": "old"},
        ),
        (zi.zipper, "y ~ a + (1 | site)", {}, "cluster=", "y ~ a", {"cluster": "site"}),
        (zi.zipper, TIMES + " + cluster(site)", {}, "cluster=", TIMES, {"cluster": "site"}),
        (zi.zipper, "y ~ is.na(patchy)", {}, 'missing="keep"', "y ~ patchy", {"missing": "keep"}),
        (zi.zipper, TIMES, {"strata": "g"}, "absorb=", "", {"strata": LEAVE_OUT, "absorb": "g"}),
        (zi.zipper, TIMES + " + strata(g)", {}, "absorb=", TIMES, {"absorb": "g"}),
        (zi.zipper, TIMES, {"strata": "g"}, "weights=", "", {"weights": np.ones(200)}),
        (zi.zipper, TIMES, {"horizon": 0.5}, "later horizon=", "", {"horizon": 3}),
        (zi.zipper, TIMES, {"horizon": TABLE.time.max()}, "earlier horizon=", "", {"horizon": 3}),
        (zi.zipper, TIMES, {"family": "cox"}, "leave out family", "", {"family": LEAVE_OUT}),
        (zi.zipper, ONE, {"folds": ShuffleSplit()}, "repeats=", "", {"folds": 5, "repeats": 2}),
        (
            zi.zipper,
            ONE,
            {"each": "shapley", "reduced_learner": "ridge"},
            "Leave out reduced_learner=",
            "",
            {"reduced_learner": LEAVE_OUT},
        ),
        (zi.zipper, "y ~ full(a) | reduced(a + b)", {}, "Swap them", ONE, {}),
        (
            zi.zipper,
            "y ~ full(a) | reduced(a)",
            {},
            "reduced_learner=",
            "",
            {"reduced_learner": "ridge"},
        ),
        (
            zi.zipper,
            ONE,
            {"learner": LinearRegression},
            "LinearRegression()",
            "",
            {"learner": LinearRegression()},
        ),
        (zi.zipper, "g ~ a", {"learner": sm.Logit}, "sm.MNLogit", "", {"learner": sm.MNLogit}),
        (zi.zipper, ONE, {"learner": sm.RLM, "weights": "w"}, "sm.OLS", "", {"learner": sm.OLS}),
        (zi.zipper, "hit ~ a", {"learner": "probit"}, "sm.Probit", "", {"learner": sm.Probit}),
        (zi.zipper, ONE, {"learner": "huber"}, "sm.RLM", "", {"learner": sm.RLM}),
        (
            zi.zipper,
            ONE,
            {"learner": "rq"},
            "sm.QuantReg, q=",
            "",
            {"learner": zi.Statsmodels(sm.QuantReg, q=0.5)},
        ),
        (zi.zipper, TIMES, {"learner": "coxph"}, '"linear"', "", {"learner": "linear"}),
        (zi.fmin, "zero ~ a", {}, "bounds=(low, high)", "", {"bounds": (0, 9)}),
        (zi.fmin, TIMES, {}, "horizon=", "", {"horizon": 5}),
    ],
)
def test_advice_in_words(call, formula, options, hint, mended, changes):
    assert hint in message_of(call, formula, options)
    assert_runs(call, mended or formula, options | changes)


def test_a_model_of_lifelines_is_told_what_takes_its_place():
    fitter = type("CoxPHFitter", (), {"__module__": "lifelines.fitters.coxph_fitter"})
    message = message_of(zi.zipper, TIMES, {"learner": fitter})
    assert message_of(zi.zipper, TIMES, {"learner": fitter()}) == message
    offered = re.findall(r'"\w+"', message)
    assert len(offered) == 3
    for name in offered:
        assert_runs(zi.zipper, TIMES, {"learner": literal_eval(name), "folds": 2, "repeats": 1})


def test_hints_of_a_result():
    pilot = zi.zipper("y ~ a + b", TABLE)
    group = zi.subgroup("hit ~ b", TABLE, below=0.01)
    models = zi.compare({"line": ("hit ~ a", LinearRegression()), "logit": "hit ~ a"}, TABLE)
    cases = [
        (partial(pilot.retest, method="perturb"), "rho=1", {"rho": 1}),
        (partial(pilot.retest(margin=0.1).retest, criterion="r2"), "margin=", {"margin": 0.1}),
        (partial(zi.power, pilot, n=100), "term=", {"term": "a"}),
        (partial(zi.sample_size, pilot, term="b"), "effect=", {"effect": 0.1}),
        (partial(group.plot, kind="traits"), 'kind="path"', {"kind": "path"}),
        (partial(models.plot, "decision"), "models=", {"models": "logit"}),
    ]
    for call, hint, changes in cases:
        with pytest.raises(zi.ZipinfError, match=hint):
            call()
        assert call(**changes) is not None


CLEAN = TABLE[["y", "a", "tries", "g"]].round(3)


def csv(table=CLEAN, **options):
    return table.to_csv(index=False, **options)


@pytest.mark.parametrize(
    ("text", "options", "hint", "value"),
    [
        (csv(sep=";"), {}, "sep=';'", ";"),
        (csv(sep=";", decimal=","), {"sep": ";"}, "decimal=", ","),
        ("My study,,,\n" + csv(), {}, "skiprows=", 1),
        (csv().replace("g\n", "g\nkg,cm,n,type\n", 1), {}, "skiprows=[1]", [1]),
        (csv() + "0,0,1,?\n", {}, "na_values=['?']", ["?"]),
        (csv() + "0,0,-999,u\n", {}, "na_values=[-999]", [-999]),
    ],
    ids=range(6),
)
def test_a_file_is_read_again_as_advised(text, options, hint, value):
    with pytest.raises(zi.ZipinfError, match=re.escape(hint)):
        zi.zipper("y ~ a + tries + g", pd.read_csv(io.StringIO(text), **options))
    table = pd.read_csv(io.StringIO(text), **options, **{hint.partition("=")[0]: value})
    assert_same(zi.zipper("y ~ a + tries + g", table), zi.zipper("y ~ a + tries + g", CLEAN))


def test_code_for_the_table_runs_as_it_is_offered():
    data = TABLE.set_index("y")
    with pytest.raises(zi.ZipinfError) as caught:
        zi.zipper("y ~ a", data)
    data = eval(re.search(r"data\.reset_index\(\)", str(caught.value))[0])
    with pytest.raises(zi.ZipinfError) as caught:
        zi.zipper("y ~ a", data, cluster=["g", "tries"])
    groups = eval(re.search(r"data\.groupby\(.*?ngroup\(\)", str(caught.value))[0])
    assert zi.zipper("y ~ a", data, cluster=groups).glance().n_units[0] == 21
