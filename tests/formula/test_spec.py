import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zipinf as zi
from tests.formula.cases import CASES, TABLE
from tests.helpers import make_table
from zipinf.formula.design import build
from zipinf.formula.parser import parse

BEYOND_R = [
    "y ~ cr(a, df=4) + cc(p, df=3)",
    "y ~ cr(a, df=3, constraints='center')",
    "y ~ center(a) + standardize(b)",
    "y ~ I(a - a.mean()) + np.clip(b, np.quantile(b, 0.1), b.max())",
    "y ~ I(a > np.median(gappy))",
    "y ~ g.str.upper() + np.where(a > 0, 'up', 'down')",
    "y ~ as.numeric(ifelse(a > 0, 'up', 'down'))",
    "y ~ C(factor(k), contr.treatment(3))",
    "y ~ I(g == ifelse(a > 0, 'u', 'v'))",
    "y ~ full(a) | reduced(log(p):g)",
    "y ~ np.select([a > 0, b > 0], [k, 2], gappy) + np.column_stack([a, p])",
    "y ~ C(g, contr.custom([[1, 0], [0, 1], [-1, -1]]))",
    "y ~ 1",
]
FORMULAS = [case["formula"] for case in CASES] + BEYOND_R


def columns_for(spec, table):
    rows, usable = spec.build(table)
    return rows.x, usable


def assert_plain(value):
    if dataclasses.is_dataclass(value):
        assert value.__dataclass_params__.frozen
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif type(value) is dict:
        parts = [*value, *value.values()]
    elif type(value) is tuple:
        parts = value
    else:
        parts = []
        assert type(value) in (str, int, float, bool, type(None), np.ndarray)
        assert not isinstance(value, np.ndarray) or value.dtype.kind in "bif"
    for part in parts:
        assert_plain(part)


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_row_gets_the_same_columns_alone(formula):
    design = build(parse(formula), TABLE)
    assert_plain(design.spec)
    spec = pickle.loads(pickle.dumps(design.spec))
    used = np.arange(len(TABLE)) if design.rows is None else design.rows
    predictors = TABLE.drop(columns=["y", "gappy_y"])
    for some in ([1], [len(used) - 2], list(range(len(used)))[::-1]):
        x, usable = columns_for(spec, predictors.iloc[used[some]])
        assert usable.all()
        np.testing.assert_allclose(x, design.x[some], rtol=1e-13, atol=1e-15)


@given(st.lists(st.integers(0, 119), min_size=1, max_size=30))
def test_any_rows_get_exactly_their_columns(rows):
    table = make_table()
    design = build(parse("y ~ ns(a, 3) * g + poly(b, 2) + cut(k, 3) + rank(k) + bs(b)"), table)
    x, _ = columns_for(design.spec, table.iloc[rows])
    np.testing.assert_array_equal(x, design.x[rows])


def test_rows_that_are_not_usable(table):
    spec = build(parse("y ~ a + g + log(k) + cut(b, c(-9, 0, 9))"), table).spec
    new = pd.DataFrame(
        [
            (1.0, "v", 1, 1.0),
            (np.nan, "v", 1, 1.0),
            (np.inf, "v", 1, 1.0),
            (1.0, None, 1, 1.0),
            (1.0, "unseen", 1, 1.0),
            (1.0, "v", 0, 1.0),
            (1.0, "v", 1, 10.0),
            (2.0, " w ", 1, -1.0),
        ],
        columns=["a", "g", "k", "b"],
    )
    x, usable = columns_for(spec, new)
    assert usable.tolist() == [True, False, False, False, False, False, False, True]
    np.testing.assert_array_equal(x[usable], [[1, 1, 0, 0, 1], [2, 0, 1, 0, 0]])
    assert np.isnan(x[~usable]).all()
    for row in range(len(new)):
        assert columns_for(spec, new.iloc[[row]])[1] == usable[row]
    np.testing.assert_array_equal(columns_for(spec, pl.from_pandas(new))[0], x)


@pytest.mark.parametrize("term", ["g", "factor(k)", "interaction(g, k > 3)"])
def test_a_level_that_only_dropped_rows_had_is_unseen(term, table):
    table.loc[0, ["y", "g", "k"]] = [np.nan, "rare", 77]
    _, usable = columns_for(build(parse(f"y ~ {term}"), table).spec, table)
    assert np.flatnonzero(~usable).tolist() == [0]


@pytest.mark.parametrize(
    "column",
    [
        ["1.1", "1.10", "2.5"],
        pd.Categorical([30, 10, 20], [30, 20, 10], ordered=True),
        pd.Categorical([True, False, True]),
        pd.cut([1, 5, 9], 3),
        np.array([2**60, 2**60 + 1, 2**60 + 2]),
        pd.to_datetime(["2020-01-01", "2020-06-01", "2021-01-01"]),
    ],
)
@pytest.mark.parametrize("term", ["factor(v)", "as.numeric(v)"])
def test_a_column_is_read_as_it_was_at_first(column, term, table):
    table["v"] = pd.Series(column).iloc[[0, 1, 2] * 40].array
    design = build(parse(f"y ~ {term}"), table)
    for row in range(3):
        np.testing.assert_array_equal(
            columns_for(design.spec, table.iloc[[row]])[0], design.x[[row]]
        )


def test_new_values_extend_ranks_and_splines(table):
    table["k"] = [10, 20, 30] * 40
    ranks, _ = columns_for(build(parse("y ~ rank(k)"), table).spec, {"k": [5, 10, 15, 35]})
    assert ranks.ravel().tolist() == [0.5, 20.5, 40.5, 120.5]
    line, _ = columns_for(build(parse("y ~ ns(a, 3)"), table).spec, {"a": [10, 20, 30]})
    np.testing.assert_allclose(line[1], (line[0] + line[2]) / 2)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"K": [1]}, "need every predictor.*no column 'k'"),
        ({"k": ["many"]}, "'k' holds labels in the new rows, but held numbers"),
        ({"k": [3, 5, -999]}, "cells of -999"),
    ],
)
def test_new_rows_that_cannot_be_read(new, message, table):
    with pytest.raises(zi.ZipinfError, match=message):
        columns_for(build(parse("y ~ k"), table).spec, new)


def cube(x):
    return x**3


def winsorise(x):
    return x.clip(upper=x.quantile(0.995))


def test_own_functions_are_kept(table):
    spec = pickle.loads(pickle.dumps(build(parse("y ~ cube(a - mean(a))"), table).spec))
    x, _ = columns_for(spec, {"a": [2 + table.a.mean()]})
    assert x.item() == pytest.approx(8)


@pytest.mark.parametrize("term", ["winsorise(a)", "np.cumsum(a)", "a.rank()", "I(a * 1:120)"])
def test_a_term_that_cannot_be_frozen_is_refused(term, table):
    design = build(parse(f"y ~ {term}"), table)
    with pytest.raises(zi.ZipinfError, match="cannot be computed for new rows"):
        columns_for(design.spec, table)
