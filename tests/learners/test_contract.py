import random
import warnings
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import zipinf as zi
from tests.helpers import assert_same, drained, held_out
from tests.learners.helpers import least_squares, responses


@pytest.mark.parametrize(
    "learner",
    [
        sm.OLS,
        zi.Statsmodels(sm.GLM, family=sm.families.Gaussian()),
        LinearRegression(),
        make_pipeline(StandardScaler(), LinearRegression()),
        least_squares,
    ],
)
def test_plug_ins_agree_with_linear(learner, table):
    for weights in (None, "k")[: 1 + (learner is not least_squares)]:
        options = {"repeats": 2, "weights": weights}
        assert_same(
            zi.zipper("y ~ .", table, learner=learner, **options),
            zi.zipper("y ~ .", table, **options),
        )


def test_what_a_plug_in_sees_and_how_often(table):
    seen = SimpleQueue()

    def spy(x_train, y_train, x_test):
        assert (x_train.dtype, y_train.shape, type(x_test)) == (float, (96,), np.ndarray)
        seen.put(x_train.shape[1])
        x_train[:], y_train[:] = 0, 0
        return np.zeros(len(x_test))

    before = table.copy()
    zi.zipper("y ~ a + b + g", table, learner=spy, n_jobs=1)
    assert sorted(drained(seen)) == sorted([4, 3, 3, 2] * 10)
    result = zi.zipper("y ~ a", table, learner=spy, folds=np.arange(120) % 5, n_jobs=1)
    assert drained(seen) == [1] * 5
    assert held_out(result, 1)[0] == pytest.approx(table.y[np.arange(120) % 5 != 0].mean())
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda x: np.full(len(x), np.nan), "the (full )?model in f(old|it) 1: .* are NaN"),
        (lambda x: np.zeros(3), r"the (full )?model in f(old|it) 1: .*shape \(3,\)"),
        (lambda x: 1 / 0, "the (full )?model in f(old|it) 1: ZeroDivisionError"),
    ],
)
def test_bad_predictions(predict, message, table, call):
    with pytest.raises(zi.ZipinfError, match=message):
        call("y ~ a + b", table, learner=lambda x, y, test: predict(test))


def test_predictions_that_are_not_probabilities():
    with pytest.raises(zi.ZipinfError, match=r'\[0, 1\].*the full model in fold 1.*"brier"'):
        zi.zipper("y ~ a", responses("two"), learner=lambda x, y, test: test[:, 0])


@pytest.mark.parametrize(
    ("learner", "criterion"),
    [(LinearRegression(), "brier"), (sm.OLS, "brier"), (LinearSVC(), "accuracy")],
)
def test_the_criterion_suits_the_learner(learner, criterion):
    result = zi.zipper("y ~ a + b", responses("two"), learner=learner)
    assert result.glance().criterion[0] == criterion
    assert result.tidy().p_value[0] < 0.01
    with pytest.raises(zi.ZipinfError, match=f'Use criterion="{criterion}"'):
        result.retest(criterion="cross_entropy")


@pytest.mark.parametrize(
    "learner", ["linear", "lasso", "ridge", "forest", "boosting", LogisticRegression()]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_that_a_training_fold_lacks(classes, learner, table):
    folds = np.arange(120) % 2
    codes = np.where((folds == 0) & (table.index < 20), 0, 1 + (table.b > 0) * (classes - 2))
    result = zi.zipper("factor(y) ~ a", table.assign(y=codes), learner=learner, folds=folds)
    predictions = held_out(result, 0)[folds == 0]
    assert np.all(predictions == 1 if classes == 2 else predictions[:, 0] == 0)
    assert "clipped" in str(result)


def test_a_repeated_warning_is_shown_once_with_a_count(fat):
    def noisy(x_train, y_train, x_test):
        warnings.warn(f"stopped at {y_train.mean():.3f}", stacklevel=1)
        return np.zeros(len(x_test))

    with pytest.warns(zi.ZipinfWarning, match="stopped at .* 140 of 140 fits") as caught:
        zi.zipper("siri ~ .", fat, learner=noisy)
    assert len(caught) == 1


def jittery(x_train, y_train, x_test):
    return x_test[:, 0] + np.random.normal(size=len(x_test)) + random.random()  # noqa: NPY002


@pytest.mark.parametrize("learner", [jittery, DecisionTreeRegressor(splitter="random"), "forest"])
def test_rng_drives_unseeded_learners_and_leaves_global_state(learner, table, call):
    before = np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    first, again, other = (call("y ~ a", table, learner=learner, rng=s) for s in (2**40, 2**40, 1))
    assert_same(first, again)
    assert not first.tidy().equals(other.tidy())
    np.testing.assert_array_equal(np.random.get_state()[1], before[0])  # noqa: NPY002
    assert random.getstate() == before[1]
