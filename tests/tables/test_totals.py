import numpy as np
import pandas as pd
import pytest

from tests.helpers import make_table
from tests.tables.helpers import design, error_of


@pytest.fixture
def sales(table):
    return table.assign(a=50 + 9 * table.a, b=np.exp(table.b), y=200 + 10 * table.y)


def append(table, *rows):
    return pd.concat([table, pd.DataFrame(rows)], ignore_index=True)


def sums(table, **cells):
    return {**table.sum(numeric_only=True), "g": "Total", **cells}


@pytest.mark.parametrize(
    "save",
    [
        lambda t: append(t, sums(t)),
        lambda t: append(t, sums(t)).round(1),
        lambda t: append(t, sums(t)).round(0),
        lambda t: pd.concat([t, pd.DataFrame([sums(t)]).round(1)]),
        lambda t: append(t, sums(t, a=t.a.mean())),
        lambda t: append(t, sums(t, y=round(t.y.mean(), 1))),
        lambda t: append(t, sums(t, b=t.b.median())),
        lambda t: append(t, sums(t, k=np.nan)),
        lambda t: append(t, sums(t), {}, {"g": "Source: our books"}),
        lambda t: append(t, {**t.mean(numeric_only=True), "g": "Mean"}, sums(t)),
        lambda t: append(t, sums(t)).astype({"a": "float32", "y": "float32"}),
    ],
)
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ a + k"])
def test_a_last_row_of_totals_is_refused(save, formula, sales):
    assert "last row is the total of the others" in error_of(formula, save(sales))


@pytest.mark.parametrize("formula", ["y ~ g", "k ~ g", "y ~ a"])
def test_one_summed_column_is_enough(formula, sales):
    data = append(sales, sums(sales, a=sales.a.mean())).round(1)
    assert "total of the others" in error_of(formula, data)


def test_rounded_totals_of_centred_columns():
    for seed in range(30):
        table = make_table(300, seed).drop(columns=["k", "g"])
        assert "total of the others" in error_of("y ~ .", append(table, table.sum()).round(1))


def test_a_label_settles_a_weak_case(sales):
    skewed = pd.DataFrame({"y": [1, 2, 3, 5, 9, 20, 40, 90, 200, 900] * 2, "g": ["u", "v"] * 10})
    assert "its label says so" in error_of("y ~ g", append(skewed, sums(skewed)))
    means = {**sales.mean(numeric_only=True), "g": "Average"}
    assert "its label says so" in error_of("y ~ .", append(sales, means))
    graded = append(sales.replace({"g": {"v": "Average"}}), means)
    assert design("y ~ .", graded).n_dropped == 0


def test_totals_in_another_place(sales):
    data = append(sales, sums(sales))
    assert "Row 1 of the table is the total" in error_of("y ~ .", data[::-1])
    above_means = append(data, {**sales.mean(numeric_only=True), "g": "Mean"})
    assert "Row 121 of the table is the total" in error_of("y ~ .", above_means)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(30, 2)).round(1),
        lambda rng: rng.integers(-2, 3, (30, 6)),
        lambda rng: rng.poisson(0.3, (30, 3)),
        lambda rng: np.sort(rng.lognormal(0, 2.5, (30, 3)), axis=0).round(),
        lambda rng: (rng.lognormal(0, 3, (30, 1)) * rng.uniform(0.9, 1.1, (30, 4))).round(1),
    ],
)
@pytest.mark.filterwarnings("ignore:.*exact copies")
def test_chance_is_not_taken_for_totals(draw):
    rng = np.random.default_rng(0)
    for _ in range(150):
        assert design("x0 ~ .", pd.DataFrame(draw(rng)).add_prefix("x")).n_dropped == 0
