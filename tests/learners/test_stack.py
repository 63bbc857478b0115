import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

import zipinf as zi
from tests.helpers import held_out
from zipinf.learners.penalised import Smoother
from zipinf.learners.stack import blend
from zipinf.sample.splits import Splits

ALL = "y ~ full(.) | reduced(1)"


def covariates(n=600):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd")), rng


def error(truth, learner, noise=0.5, **options):
    table, rng = covariates()
    mean = truth(table)
    table["y"] = mean + noise * rng.normal(size=len(table))
    return np.mean((held_out(zi.zipper(ALL, table, learner=learner, **options), 0) - mean) ** 2)


@pytest.mark.parametrize("learner", ["smooth", "stack"])
def test_a_line_costs_little_more_than_least_squares(learner):
    def line(d):
        return d.a - 2 * d.b

    assert error(line, learner) < error(line, "linear") + 0.005


def test_smooth_fits_curves_and_products():
    assert error(lambda d: np.sin(2 * d.a) + d.b * d.c, "smooth") < 0.02


def test_the_stack_follows_its_better_member():
    def step(d):
        return 3.0 * (d.a > 0) * (d.b > 0)

    assert error(step, "stack") < 0.3 * error(step, "smooth")
    assert error(step, "stack", cluster=np.arange(600) // 10) < 0.3 * error(step, "smooth")


@pytest.mark.parametrize("learner", ["smooth", "stack"])
def test_probabilities(learner):
    table, rng = covariates(1500)
    eta = np.column_stack([np.zeros(1500), table.a**2 - 1, table.b])
    event = table.assign(y=rng.random(1500) < expit(eta[:, 1]))
    found = held_out(zi.zipper(ALL, event, learner=learner), 0)
    assert np.abs(found - expit(eta[:, 1])).mean() < 0.04
    classes = table.assign(y=np.array(list("uvw"))[(eta + rng.gumbel(size=eta.shape)).argmax(1)])
    found = held_out(zi.zipper(ALL, classes, learner=learner, folds=3), 0)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert np.abs(found - softmax(eta, axis=1)).mean() < 0.05


@pytest.mark.parametrize("learner", ["smooth", "stack"])
def test_weights_choose_the_rows_to_fit(learner):
    table, rng = covariates()
    kept = np.arange(600) % 2 == 0
    table["y"] = np.where(kept, table.a, -table.a) + 0.1 * rng.normal(size=600)
    found = held_out(zi.zipper(ALL, table, learner=learner, weights=np.where(kept, 1, 1e-6)), 0)
    assert np.mean((found - table.a) ** 2) < 0.01


def test_more_columns_than_rows_and_too_many():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 2001))).add_prefix("x")
    table.insert(0, "y", 2 * table.x0 + 0.5 * rng.normal(size=80))
    assert zi.zipper(ALL, table.iloc[:, :100], learner="smooth", criterion="r2").estimate > 0.8
    with pytest.raises(zi.ZipinfError, match='limit for learner="stack" is 2,000'):
        zi.zipper(ALL, table, learner="stack")


def test_the_stack_checks_a_linear_model():
    table, rng = covariates()
    formula, options = "y ~ full(.) | reduced(.)", {"learner": "stack", "reduced_learner": "linear"}
    line = table.assign(y=table.a + rng.normal(size=600))
    assert zi.zipper(formula, line, **options).p_value > 0.05
    assert zi.zipper(formula, line.assign(y=line.y + 0.6 * line.b**2), **options).p_value < 0.001


def test_held_out_values_are_those_of_refitting():
    rng = np.random.default_rng(0)
    features, y, weights = rng.normal(size=(20, 5)), rng.normal(size=20), rng.uniform(1, 3, 20)
    smoother = Smoother(features, weights, (features.T * weights) @ features, np.arange(5.0))
    for folds in (None, np.arange(20) % 3):
        labels = np.arange(20) if folds is None else folds
        splits = None if folds is None else Splits(folds[None])
        expected = np.empty(20)
        for label in labels:
            weighted = features.T * weights * (labels != label)
            beta = np.linalg.solve(weighted @ features + np.diag(np.arange(5.0)), weighted @ y)
            expected[labels == label] = features[labels == label] @ beta
        np.testing.assert_allclose(smoother.held_out(y, splits), expected, atol=1e-7)


@given(st.integers(0, 10**6), st.floats(-1.5, 1.5))
def test_the_blend_is_the_best_mix(seed, overlap):
    errors = np.random.default_rng(seed).normal(size=(2, 30))
    errors[1] += overlap * errors[0]
    gap = errors[0] - errors[1]
    best = np.clip(errors[0] @ gap / (gap @ gap), 0, 1)
    np.testing.assert_allclose(blend(errors, np.ones(30)), [1 - best, best], atol=1e-9)
