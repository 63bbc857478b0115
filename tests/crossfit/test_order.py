"""Sorting a table changes no Zipper, importance or comparison result."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import zipinf as zi
from tests.helpers import assert_same, make_table

pytestmark = pytest.mark.filterwarnings("ignore::zipinf.ZipinfWarning")

FORMULAS = [
    "y ~ a + g",
    "round(y) ~ poly(a, 2) + gap",
    "I(y > 0) ~ g + h",
    "g ~ a",
    "Surv(k, y > 0) ~ h + g",
    "k ~ h + offset(log(site + 1))",
]
DESIGNS = [
    {},
    {"weights": "w"},
    {"cluster": "site"},
    {"cluster": "site", "strata": "stratum", "repeats": 2},
    {"folds": "fold"},
]


def study(seed):
    """Many rows are alike in some formulas, or differ only in their cluster."""
    table = make_table(seed=seed).assign(site=np.arange(120) // 4, h=np.arange(120) % 2)
    table["gap"] = np.where(np.arange(120) < 2, None, np.where(table.h, "p", "q"))
    return table.assign(w=1 + table.h, stratum=table.site % 3, fold=table.site % 4)


def orders(table, seed):
    return table.sample(frac=1, random_state=seed), table.sort_values(["g", "y"])


@settings(max_examples=30)
@given(
    st.integers(0, 10**6),
    st.sampled_from(FORMULAS),
    st.sampled_from(DESIGNS),
    st.sampled_from(["linear", "lasso", "ridge", "forest", "boosting", "smooth", "stack"]),
    st.sampled_from([zi.zipper, zi.importance, zi.compare]),
)
def test_every_call_and_learner(seed, formula, design, learner, call):
    options = {"learner": learner, "missing": "keep", "folds": 2, "repeats": 1, "n_jobs": 1}
    models = [formula] if call is zi.compare else formula
    assert_same(*(call(models, table, **options | design) for table in orders(study(seed), seed)))


@pytest.mark.parametrize("method", ["averaged", "zipper", "paired-split", "perturb"])
@pytest.mark.parametrize("design", [{}, {"cluster": "site"}, {"folds": "fold"}])
def test_every_random_method(method, design):
    results, given_results = [], []
    for table in orders(study(0), 0):
        results.append(zi.zipper("I(y > 0) ~ h + g", table, method=method, **design))
        options = {"folds": table.fold, "method": method, "rho": 1 if method == "perturb" else None}
        risk = 0.3 + 0.4 * (table.a > 0)
        given_results.append(zi.zipper_from_predictions(table.y > 0, risk, 1 - risk, **options))
    assert_same(*results)
    assert_same(*given_results)


def test_a_plug_in_gets_its_rows_by_content_unless_the_folds_are_given():
    forest = RandomForestRegressor(3, random_state=0)
    one, other = (zi.zipper("y ~ a", t, learner=forest, repeats=1) for t in orders(study(0), 0))
    pd.testing.assert_frame_equal(one.predictions().sort_index(), other.predictions().sort_index())

    table = study(0)
    theirs = cross_val_predict(forest, table[["a"]], table.y, cv=PredefinedSplit(table.fold))
    ours = zi.zipper("y ~ a", table, learner=forest, folds="fold").predictions().full
    np.testing.assert_array_equal(ours, theirs)
