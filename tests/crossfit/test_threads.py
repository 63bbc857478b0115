"""Calls from several threads leave the process's warnings and generators as they were."""

import random
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge

import zipinf as zi
from tests.helpers import assert_same


def process_state():
    numpy_state = np.random.get_state()[1].tolist()  # noqa: NPY002
    return list(warnings.filters), warnings.showwarning, numpy_state, random.getstate()


@contextmanager
def paused_in_a_fit(table, message):
    """Another thread's analysis waits in its first fit until the block ends."""
    inside, leave = threading.Event(), threading.Event()

    def learner(x_train, y_train, x_test):
        inside.set()
        assert leave.wait(60)
        warnings.warn(message, stacklevel=1)
        return x_test[:, 0]

    with ThreadPoolExecutor(1) as executor:
        options = {"learner": learner, "folds": 2, "repeats": 1, "n_jobs": 1}
        future = executor.submit(zi.zipper, "y ~ a", table, **options)
        assert inside.wait(60)
        try:
            yield
        finally:
            leave.set()
        future.result()


def test_the_first_thread_in_may_be_the_first_out(table):
    with warnings.catch_warnings(record=True, action="always") as caught:
        before = process_state()
        first, second = paused_in_a_fit(table, "first"), paused_in_a_fit(table, "second")
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert process_state() == before
        warnings.warn("later", stacklevel=1)
    assert [str(warning.message) for warning in caught] == [
        "UserWarning: first (in 2 of 4 fits)",
        "UserWarning: second (in 2 of 4 fits)",
        "later",
    ]


def test_another_threads_warnings_follow_the_users_filters(table):
    with warnings.catch_warnings(record=True, action="ignore") as caught:
        warnings.filterwarnings("always", "shown")
        warnings.filterwarnings("error", "fatal")
        with paused_in_a_fit(table, "theirs"):
            warnings.warn("shown", stacklevel=1)
            warnings.warn("hidden", stacklevel=1)
            with pytest.raises(UserWarning, match="fatal"):
                warnings.warn("fatal", stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["shown"]


@pytest.mark.parametrize("learner", ["linear", "lasso", "ridge", "boosting", Ridge(), sm.OLS])
def test_many_threads_agree_with_one(learner, table):
    def analyse(seed):
        return zi.zipper("y ~ a", table, learner=learner, folds=2, repeats=2, rng=seed, n_jobs=1)

    expected = [analyse(seed) for seed in range(8)]
    before = process_state()
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(analyse, range(8)))
    assert process_state() == before
    for result, alone in zip(results, expected, strict=True):
        assert_same(result, alone)
