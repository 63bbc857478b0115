"""One fit serves every learner and kind of response, and predicts rows that it has not seen."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

import zipinf as zi
from tests.learners.helpers import split_of
from zipinf.crossfit.fitting import Candidate, cross_fit
from zipinf.crossfit.parallel import Runner
from zipinf.formula.new_rows import NewRows
from zipinf.formula.parser import parse
from zipinf.learners.base import Split
from zipinf.learners.fitted import Fitted, fit, predict_models
from zipinf.learners.registry import LEARNERS, resolve
from zipinf.sample.models import Model
from zipinf.sample.reader import read
from zipinf.sample.splits import Splits
from zipinf.stored.plain import converter

BASE = frozenset({0, 1, 3})
KINDS = {
    "number": ("y ~ {}", {}),
    "shifted": ("y ~ {} + offset(o)", {}),
    "binary": ("event ~ {}", {}),
    "binary with an offset": ("event ~ {} + offset(o)", {}),
    "classes": ("factor(grade) ~ {}", {}),
    "ordinal": ("grade ~ {}", {"family": "ordinal"}),
    "rate": ("visits ~ {} + offset(log(years))", {}),
    "trials": ("cbind(wins, losses) ~ {}", {}),
    "times": ("Surv(years, event) ~ {}", {"horizon": 1}),
}


def shares(x_train, y_train, x_test):
    if y_train.dtype.kind == "f":
        return y_train.mean() * np.exp(np.tanh(x_test[:, 0]) / 9)
    counts = np.bincount(y_train) + np.outer(x_test[:, 0] > 0, np.unique(y_train))
    return counts / counts.sum(axis=1, keepdims=True)


def statsmodels_for(kind):
    probit = zi.Statsmodels(sm.GLM, family=sm.families.Binomial(sm.families.links.Probit()))
    own = {"number": sm.OLS, "shifted": sm.OLS, "rate": sm.Poisson, "times": sm.PHReg}
    return own.get(kind, sm.MNLogit if kind in ("classes", "ordinal") else probit)


def estimator_for(kind):
    return Ridge() if kind in ("number", "shifted", "rate") else LogisticRegression()


def study_table(n=160):
    """With gaps in a number and in a factor."""
    rng = np.random.default_rng(0)
    a, b, o = rng.normal(size=(3, n))
    table = pd.DataFrame({"a": a, "b": b, "g": rng.choice(list("uvw"), n), "o": o / 3})
    table[["b", "g"]] = table[["b", "g"]].mask(rng.random((n, 2)) < 0.15)
    wins = rng.binomial(5, 1 / (1 + np.exp(-a)))
    return table.assign(
        y=a + rng.normal(size=n),
        event=rng.logistic(size=n) < a,
        grade=np.digitize(a + rng.logistic(size=n), [-1, 1]),
        years=rng.uniform(0.2, 2, n),
        visits=rng.poisson(np.exp(a / 2)),
        wins=wins,
        losses=5 - wins,
    )


def reading_of(kind, table, terms="a + b * g"):
    formula, options = KINDS[kind]
    given = zi.zipper.__kwdefaults__ | {"missing": "keep"} | options
    return read(parse(formula.format(terms)), table, given)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", [*LEARNERS, "function", "estimator", "statsmodels"])
def test_a_model_that_is_fitted_once_predicts_a_new_table(name, kind):
    """It must agree with cross-fitting, which holds out the same rows."""
    table = study_table()
    plugins = {"function": shares, "estimator": estimator_for(kind)}
    given = (plugins | {"statsmodels": statsmodels_for(kind)}).get(name, name)
    design, _, sample = reading_of(kind, table, "a + b + g")
    learner, model = resolve("learner", given), Model.of(range(sample.x.shape[1]))
    split = Split(sample, np.arange(40), seed=0)
    expected = predict_models(learner, split, [model])[0]

    fitted = fit(learner, Split(sample, np.arange(0), 0, split.train), model).plain()
    stored = pickle.dumps(converter().unstructure(fitted))
    assert name == "function" or b"zipinf" not in stored
    fitted = converter().structure(pickle.loads(stored), Fitted)
    rows, usable = design.spec.build(table[["a", "b", "g", "o", "years"]][:40])
    before = rows.x.copy()
    assert usable.all()
    np.testing.assert_allclose(fitted.predict(rows), expected, rtol=0, atol=1e-7)
    np.testing.assert_allclose(fitted.predict(rows.among([3])), expected[[3]], rtol=0, atol=1e-7)
    np.testing.assert_array_equal(rows.x, before)
    assert np.ptp(expected) > 0


def test_a_rate_with_gaps_is_predicted_as_statsmodels_predicts_it():
    table = study_table()
    design, _, sample = reading_of("rate", table[40:], "a + b")
    fitted = fit(resolve("learner", "linear"), Split.whole(sample), Model.of(range(3)))
    x = sm.add_constant(np.column_stack([table.a, table.b.fillna(0), table.b.isna()]))
    theirs = sm.Poisson(table.visits[40:], x[40:], exposure=table.years[40:]).fit(disp=0)
    np.testing.assert_allclose(
        fitted.predict(design.spec.build(table[:40])[0]),
        theirs.predict(x[:40], exposure=table.years[:40]),
    )


def test_gaps_reach_a_learner_that_takes_them():
    table = study_table().assign(y=lambda d: 5.0 * d.b.isna() + d.a)
    design, _, sample = reading_of("number", table, "b")
    learner = resolve("learner", HistGradientBoostingRegressor(max_iter=30))
    fitted = fit(learner, Split.whole(sample), Model.of(range(2)))
    blank, filled = fitted.predict(design.spec.build({"b": [np.nan, 0]})[0])
    assert blank - filled > 3


def test_new_rows_are_usable_only_with_the_gaps_that_the_design_kept():
    spec = reading_of("shifted", study_table()).design.spec
    new = {
        "a": [0, np.nan, 0, 0, 0],
        "b": [np.nan, 0, 0, 0, 0],
        "g": ["u", "v", None, "other", "w"],
        "o": [0, 0, 0, 0, np.nan],
    }
    assert spec.build(new)[1].tolist() == [True, False, True, False, False]


def problem(classes):
    rng = np.random.default_rng(0)
    x = 5 + rng.normal(size=(120, 4))
    y = x[:, 0] - x[:, 3] + rng.normal(size=120)
    return split_of(x, np.digitize(y, [0.5, -0.5][: classes - 1]) if classes else y, classes)


def noisy_shares(x_train, y_train, x_test):
    return np.tile(np.random.dirichlet(1 + np.bincount(y_train, minlength=3)), (len(x_test), 1))  # noqa: NPY002


@pytest.mark.parametrize("learner", [*LEARNERS, LogisticRegression(), sm.MNLogit, noisy_shares])
def test_a_model_answers_for_a_class_that_it_never_saw(learner):
    split = problem(3)
    split.sample.y[20:][split.sample.y[20:] == 1] = 2
    learner = resolve("learner", learner)
    predictions = fit(learner, split, Model(BASE)).predict(NewRows(split.sample.x[:20]))
    assert predictions.shape == (20, 3)
    np.testing.assert_allclose(predictions.sum(axis=1), 1)
    np.testing.assert_allclose(predictions, predict_models(learner, split, [Model(BASE)])[0])


@pytest.mark.parametrize("name", LEARNERS)
def test_with_no_columns_or_one_class_the_model_is_a_constant(name):
    learner, split = resolve("learner", name), problem(0)
    rows = NewRows(split.sample.x)
    predictions = fit(learner, split, Model.of([])).predict(rows)
    np.testing.assert_allclose(predictions, np.full(120, split.sample.y[20:].mean()))
    events = problem(2)
    events.sample.y[20:] = 1
    assert fit(learner, events, Model(BASE)).predict(rows).tolist() == [1] * 120


def test_a_linear_model_may_lack_the_intercept():
    split = problem(0)
    x, y = split.sample.x, split.sample.y
    fitted = fit(resolve("learner", "linear"), split, Model.of([0, 1], intercept=False))
    np.testing.assert_allclose(
        fitted.predict(NewRows(x)), sm.OLS(y[20:], x[20:, :2]).fit().predict(x[:, :2])
    )


def test_splits_may_train_on_the_earlier_rows_alone():
    sample = problem(0).sample
    candidate = Candidate(resolve("learner", "linear"), Model.of(range(4)), "the model")
    splits = Splits.forward(np.arange(120) // 40)
    found = cross_fit(sample, [candidate], splits, np.random.default_rng(0), Runner())
    predictions, x = found.predictions[0, 0], sm.add_constant(sample.x)
    assert np.isnan(predictions[:40]).all()
    for start in (40, 80):
        theirs = sm.OLS(sample.y[:start], x[:start]).fit().predict(x[start : start + 40])
        np.testing.assert_allclose(predictions[start : start + 40], theirs)
