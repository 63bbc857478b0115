import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zipinf as zi
from tests.helpers import assert_same, make_table, matrix
from zipinf.formula.parser import parse


def terms(formula, data, **options):
    return zi.zipper(formula, data, **options).tidy().term.tolist()


@pytest.mark.parametrize(
    "formula",
    [
        "y~reduced(b)|full(a+b)",
        "y ~\n  full( a +\n b )\n | reduced( b )",
        "y ~ full(a + b) | reduced(. - a)",
        "y ~ full(. - k - g) | reduced(1 + b)",
        "`y` ~ full((a) + `b`) | reduced(+b)",
    ],
)
def test_spellings_of_one_test(formula, table):
    assert_same(zi.zipper(formula, table), zi.zipper("y ~ full(a + b) | reduced(b)", table))


ODD = [
    "Solar.R",
    "body mass (g)",
    "class",
    "C",
    "I",
    "Intercept",
    "1",
    "größe",
    7,
    "a|b",
    "T",
    "in",
]


@pytest.mark.parametrize("name", ODD)
def test_odd_names(name, table):
    renamed = table.rename(columns={"k": name})
    typed = name if name in ("Solar.R", "class", "C", "I", "größe", "T", "in") else f"`{name}`"
    assert terms("y ~ .", renamed) == ["a", "b", str(name), "g"]
    formula = "y ~ log({0}) + I({0}^2) + C(g)"
    np.testing.assert_array_equal(
        matrix(formula.format(typed), renamed), matrix(formula.format("k"), table)
    )


def test_names_and_cells_are_never_evaluated(table):
    hostile = "print(1/0)"
    table = table.rename(columns={"a": hostile}).replace({"g": {"u": "1/0"}})
    assert terms(f"y ~ . + I(`{hostile}`^2)", table)[0] == hostile


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - aa", "no column 'aa'. Did you mean 'a'"),
        ("y ~ A", "Did you mean 'a'"),
        ("y ~ log(K)", "Did you mean 'k'"),
        ("y ~ a + script_variable", "no column 'script_variable'"),
        ("y ~ I(a * script_variable)", "no column 'script_variable'"),
        ("y ~ y + a", "also among the predictors"),
        ("log(y) ~ y", "also among the predictors"),
        ("I(y - a) ~ a + y", "also among the predictors"),
        ("y ~ a | b", r"full\(A \+ B\) \| reduced\(B\)"),
        ("y ~ full(a) | reduced(b) | full(k)", "at most two parts"),
        ("y ~ full(a) | full(b)", "twice"),
        ("y ~ full() | reduced(b)", "term is missing"),
        ("y ~ full(a) |", "term is missing"),
        ("y ~ reduced(a)", "needs a full"),
        ("y ~ full(a) + b", "whole part"),
        ("y + a ~ b", "one response"),
        ("poly(y, 2) ~ b", "one response"),
        ("~ a", "response is missing"),
        ("y = a", "exactly one ~"),
        ("y ~ full(a | reduced(b)", "never closed"),
        ("y ~ a)", "no opening bracket"),
        ("y ~ `a", "never closed"),
        ("y ~ a b", "unexpected"),
        ("y ~ 2*a", r"I\(2 \* x\)"),
        ("y ~ a + (1 | g)", "cluster="),
        ("y ~ I(is.na(a))", "missing cells are dropped"),
        ("y ~ lgo(k)", "no function 'lgo'. Did you mean 'log'"),
        ("y ~ log(k", "never closed"),
        ("y ~ I(a +)", "not a valid expression"),
        ("y ~ mean(a)", "one value for each row"),
        ("y ~ I(g == 'U')", "no row has the label 'U'. Did you mean 'u'"),
        ("y ~ I(g * 2)", "arithmetic on a column of labels"),
        ("y ~ I(k == '3')", "Drop the quotes"),
        ("y ~ log(k - 1)", r"log\(k - 1\) is infinite or undefined in 8 of 120"),
        ("y ~ log(-k)", r"log\(-k\) is infinite or undefined in 120 of 120"),
    ],
)
def test_bad_formulas(formula, message, table, call):
    script_variable = np.ones(len(table))  # noqa: F841
    assert (table.k == 1).sum() == 8
    with pytest.raises(zi.ZipinfError, match=message):
        call(formula, table)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("cbind(y, a) ~ b", "one response"),
        ("y ~ a + offset(b)", r"offset\(\) is not supported.*bounds="),
    ],
)
def test_formulas_that_a_bound_cannot_take(formula, message, table):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.fmin(formula, table, bounds=(-99, 99))


def test_errors_point_at_the_place(table):
    with pytest.raises(zi.ZipinfError) as caught:
        zi.zipper("y ~ a + (b + k", table)
    assert str(caught.value).splitlines()[1:] == ["    y ~ a + (b + k", "            ^"]


PIECES = [*"~|+-*/:^().,`'\"{}[] \n01!&=%$", "y", "a", "g", "k", "full(", "reduced(", "I(", "log("]
SMALL = make_table(30)


@settings(max_examples=400)
@given(st.text())
def test_any_text_parses_or_is_refused(text):
    for formula in (text, "y ~ " + text):
        try:
            assert parse(formula).text == formula
        except zi.ZipinfError as error:
            assert str(error)


@pytest.mark.filterwarnings("ignore::zipinf.ZipinfWarning", "ignore::SyntaxWarning")
@settings(max_examples=600)
@given(
    st.sampled_from(["y ~ {}", "y ~ I(a{})", "{} ~ a"]),
    st.lists(st.sampled_from(PIECES), max_size=7),
)
def test_formula_like_text_builds_or_is_refused(frame, pieces):
    try:
        assert len(matrix(frame.format("".join(pieces)), SMALL)) == 30
    except zi.ZipinfError as error:
        assert str(error)


NAMES = st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters="`"), min_size=1)


@given(st.lists(NAMES, min_size=5, max_size=5, unique=True))
def test_renaming_columns_changes_no_result(names):
    names = [f"{name}{number}" for number, name in enumerate(names)]
    formula = "`{4}` ~ `{0}` * `{3}` + I(`{1}`^2) + log(`{2}`)"
    renamed = zi.zipper(formula.format(*names), SMALL.set_axis(names, axis=1)).tidy()
    plain = zi.zipper(formula.format(*SMALL.columns), SMALL).tidy()
    pd.testing.assert_frame_equal(renamed.drop(columns="term"), plain.drop(columns="term"))
