import numpy as np
import pytest

import zipinf as zi
from tests.helpers import assert_same
from tests.tables.helpers import design
from zipinf.tables.rows import Account


def test_missing_cells_drop_rows_once_for_all_models(table, call):
    table.loc[[3, 4], "a"], table.loc[5, "g"], table.loc[6, "y"] = np.nan, None, np.nan
    table.loc[7] = np.nan
    table.loc[20:, "b"] = np.nan
    result = call("y ~ . - b", table)
    assert_same(result, call("y ~ . - b", table.drop(index=range(3, 8))))
    assert result.glance().loc[0, ["n_obs", "n_dropped"]].tolist() == [115, 5]
    assert "115 used, 5 dropped" in str(result)


def test_losing_most_rows_warns_and_losing_all_fails(table, call):
    table.loc[50:, "b"] = np.nan
    with pytest.warns(zi.ZipinfWarning, match=r"70 of 120 rows.*'b' \(70\)"):
        call("y ~ .", table)
    table.loc[:50, "a"] = np.nan
    with pytest.raises(zi.ZipinfError, match="No rows are left"):
        call("y ~ .", table)


@pytest.mark.parametrize("formula", ["y ~ scale(a) + b", "I(a > 0) ~ b"])
def test_a_missing_cell_under_a_function_drops_its_row(formula, table, call):
    table.loc[9, "a"] = np.nan
    assert_same(call(formula, table), call(formula, table.drop(index=9)))


@pytest.mark.parametrize("column", ["a", "y"])
def test_infinite_cells(column, table, call):
    table.loc[[1, 2], column] = np.inf
    with pytest.raises(zi.ZipinfError, match=f"{column} is infinite or undefined in 2 of 120"):
        call("y ~ .", table)


def test_the_account_blames_columns_and_zero_weights(table):
    assert design("y ~ .", table).account == Account()
    table.loc[[1, 2], "a"], table.loc[2:4, "g"], table.loc[50:, "b"] = np.nan, None, np.nan
    weights = np.where(table.index == 9, 0.0, 1.0)
    account = design("y ~ a + g", table, weights=weights).account
    assert account.dropped == 5
    assert account.notes == (
        "5 of 120 rows are dropped, for missing cells in 'g' (3), 'a' (2) and for weights of "
        "zero (1).",
    )


def test_the_account_stays_short(table):
    for j in range(11):
        table[f"x{j}"] = table.b.where(table.index != j)
    (note,) = design("y ~ .", table).account.notes
    assert note.endswith("'x7' (1) and 3 more.")


def test_a_missing_cluster_is_blamed(table):
    cluster = [None, *range(119)]
    (note,) = design("y ~ a", table, cluster=cluster).account.notes
    assert note == "1 of 120 rows is dropped, for missing cells in 'cluster' (1)."
