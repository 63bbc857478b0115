from functools import partial

import numpy as np
import pytest
from scipy.stats import beta

import zipinf as zi
from benchmarks import designs
from tests.extremum.helpers import in_order
from tests.helpers import allowed, holds_level
from zipinf.extremum.sequences.scan import Scan


def misses(case, method, runs):
    return sum(not designs.covers(case, method, run) for run in range(runs))


@pytest.mark.parametrize("case", [case for case in designs.COVERAGE if ",000" not in case])
def test_the_defaults_cover(case):
    for method in ("scan", "betting"):
        if designs.suits(case, method):
            assert holds_level(partial(misses, case, method), 60)


@pytest.mark.parametrize("method", [*designs.EXACT_METHODS[2:], designs.first_half])
def test_the_other_methods_cover(method):
    assert holds_level(partial(misses, "sorted, constant learner", method), 60)


def test_the_scan_uses_its_whole_level():
    rng = np.random.default_rng(0)
    hits = sum(Scan.of(1.0 * (rng.random(500) < 0.3)).p_value(0.3) <= 0.05 for _ in range(1000))
    assert allowed(1000)[0] <= hits <= allowed(1000)[1]


@pytest.mark.parametrize(
    ("binary", "rival", "most"), [(True, "cusum-max", 0.4), (False, "classification-error", 0.2)]
)
@pytest.mark.long
def test_the_defaults_are_tight(binary, rival, most):
    ratios, options = [], {} if binary else {"bounds": (0, 1)}
    for mean, least in designs.MEANS.values():
        tables = [
            designs.bounded(np.random.default_rng(run), 2000, mean, binary)[0] for run in range(3)
        ]
        gaps = [
            [zi.fmin("y ~ .", t, method=m, **options).bound - least for m in ("auto", rival)]
            for t in tables
        ]
        ratios.append(np.divide(*np.mean(gaps, axis=0)))
    assert np.exp(np.mean(np.log(ratios))) <= most


def test_rare_outcomes_are_resolved():
    y = np.arange(10**6) % 10**4 == 5000
    assert beta.ppf(0.95, 101, 10**6 - 100) < in_order(y).bound < 1.4e-4


def test_a_rows_place_in_the_table_cannot_reach_its_score():
    # Rounding in matrix products can depend on a row's place, as this learner does in full.
    def by_place(x_train, y_train, x_test):
        return np.arange(len(x_test))

    tables = (designs.flat(np.random.default_rng(run), 100, 0.5, ordered=True) for run in range(60))
    bounds = [zi.fmin("y ~ .", t, learner=by_place, rng=run).bound for run, t in enumerate(tables)]
    assert np.sum(np.less(bounds, 0.5)) <= allowed(60)[1]


def test_a_function_that_keeps_state_starts_each_repeat_afresh():
    def misses(run):
        seen = {}

        def remembers(x_train, y_train, x_test):
            seen.update(zip(x_train[:, 0], y_train, strict=True))
            return np.array([seen.get(x, 0.5) for x in x_test[:, 0]])

        table = designs.flat(np.random.default_rng(run), 200, 0.5)
        return zi.fmin("y ~ .", table, learner=remembers, repeats=3, n_jobs=1, rng=run).bound < 0.5

    assert sum(map(misses, range(25))) <= allowed(25)[1]
