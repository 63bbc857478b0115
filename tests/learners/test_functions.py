"""A function that keeps state must not carry responses from one fit to another."""

import threading
from functools import partial, wraps

import numpy as np
import pytest
from numpy.random import normal
from sklearn.ensemble import RandomForestRegressor

import zipinf as zi
from tests.helpers import assert_same


def recall(memory, x_train, y_train, x_test):
    """The response of any row that it has ever been trained on, and otherwise a fair guess."""
    memory.update(zip(x_train[:, 0], y_train, strict=True))
    return np.array([memory.get(value, value) for value in x_test[:, 0]])


def honest(x_train, y_train, x_test):
    return recall({}, x_train, y_train, x_test)


def closure():
    memory = {}
    return lambda x, y, test: recall(memory, x, y, test)


def rebinding():
    memory = {}

    def learner(x, y, test):
        nonlocal memory
        memory = dict(memory)
        return recall(memory, x, y, test)

    return learner


def listed():
    pairs = []

    def learner(x, y, test):
        memory = dict(pairs) if pairs else {}
        pairs.extend(zip(x[:, 0], y, strict=True))
        return recall(memory, x, y, test)

    return learner


def decorated():
    inner = closure()

    @wraps(inner)
    def outer(*arguments):
        return inner(*arguments)

    return outer


def mutable_default(x, y, test, memory={}):  # noqa: B006
    return recall(memory, x, y, test)


def keyword_default(x, y, test, *, memory={}):  # noqa: B006
    return recall(memory, x, y, test)


def attribute(x, y, test):
    return recall(vars(attribute).setdefault("memory", {}), x, y, test)


MEMORY = {}


def through_a_global(x, y, test):
    return recall(MEMORY, x, y, test)


class Remembers:
    def __init__(self):
        self.memory, self.lock = {}, threading.RLock()

    def __call__(self, x, y, test):
        return recall(self.memory, x, y, test)


def holds_an_object_with_a_lock():
    inner = Remembers()
    return lambda x, y, test: inner(x, y, test)


STATEFUL = {
    "closure": closure(),
    "nonlocal": rebinding(),
    "list": listed(),
    "decorated": decorated(),
    "default": mutable_default,
    "keyword default": keyword_default,
    "attribute": attribute,
    "global": through_a_global,
    "helper's global": lambda x, y, test: through_a_global(x, y, test),
    "partial": partial(recall, {}),
    "object": Remembers(),
    "method": Remembers().__call__,
    "held object": holds_an_object_with_a_lock(),
}


@pytest.mark.parametrize("kind", STATEFUL)
def test_state_reaches_no_other_fit_or_analysis(kind, table, call):
    expected = call("y ~ a + b", table, learner=honest, repeats=3)
    for _ in range(2):
        result = call("y ~ a + b", table, learner=STATEFUL[kind], repeats=3)
        numbers = expected.tidy().select_dtypes("number")
        np.testing.assert_array_equal(result.tidy()[numbers.columns], numbers)


def test_state_reaches_no_other_fit_on_workers(table):
    expected = zi.zipper("y ~ a + b", table, learner=honest)
    for kind in ("global", "default", "list"):
        assert_same(zi.zipper("y ~ a + b", table, learner=STATEFUL[kind], n_jobs=2), expected)


def test_a_warm_started_model_in_a_closure_starts_cold(table):
    def learner(warm):
        model = RandomForestRegressor(2, warm_start=warm, random_state=0)
        return lambda x, y, test: model.fit(x, y).predict(test)

    assert_same(*(zi.zipper("y ~ a", table, learner=learner(warm)) for warm in (True, False)))


def test_a_function_that_cannot_be_copied_is_refused(table):
    numbers = (number for number in range(99))
    with pytest.raises(zi.ZipinfError, match=r"fresh copy.*generator"):
        zi.zipper("y ~ a", table, learner=lambda x, y, test: test[:, 0] + next(numbers))


def test_a_log_can_go_to_an_open_file(table, tmp_path):
    with open(tmp_path / "log", "w") as log:

        def learner(x, y, test):
            print(len(x), file=log)
            return test[:, 0]

        zi.zipper("y ~ a", table, learner=learner, repeats=1)
    assert (tmp_path / "log").read_text().split() == ["96"] * 5


def test_a_global_generator_imported_by_name_is_still_seeded(table):
    def by_name(x, y, test):
        return normal(size=len(test))  # noqa: NPY002

    def by_module(x, y, test):
        return np.random.normal(size=len(test))  # noqa: NPY002

    assert_same(*(zi.zipper("y ~ a", table, learner=one) for one in (by_name, by_module)))
