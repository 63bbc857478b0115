import time
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, PredefinedSplit

import zipinf as zi
from tests.helpers import ONE, assert_same, drained


def held_out_rows(table, **options):
    """The rows of each fold, as a learner meets them."""
    seen = SimpleQueue()

    def spy(x_train, y_train, x_test):
        seen.put(x_test[:, 0].astype(int))
        return np.full(len(x_test), 0.5)

    numbered = table.assign(row=range(len(table)))
    zi.zipper("y ~ row", numbered, learner=spy, n_jobs=1, repeats=1, **options)
    return drained(seen)


def test_folds_are_stratified(table):
    rare = table.assign(y=table.index < 10)
    assert [rare.y[rows].sum() for rows in held_out_rows(rare)] == [2] * 5


@pytest.mark.parametrize("folds", [4, GroupKFold(4)])
def test_folds_keep_clusters_whole(folds, table):
    tests = held_out_rows(table, cluster="k", folds=folds)
    assert sum(table.k[rows].nunique() for rows in tests) == table.k.nunique()


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_shared_out_by_size_and_by_events(seed):
    cluster = np.repeat(np.arange(25), [40] * 5 + [2] * 20)
    table = pd.DataFrame({"y": np.random.default_rng(0).normal(size=240)})
    assert [len(rows) for rows in held_out_rows(table, cluster=cluster, rng=seed)] == [48] * 5
    table["y"] = cluster >= 20
    assert [table.y[rows].sum() for rows in held_out_rows(table, cluster=cluster, rng=seed)] == [
        2
    ] * 5


def test_own_folds_in_every_form(table):
    labels = np.repeat(["p", "q", "r"], 40)
    expected = zi.zipper(ONE, table, folds=labels)
    splits = KFold(3).split
    lists = [(train.tolist(), test.tolist()) for train, test in splits(table)]
    for folds in (KFold(3), list(splits(table)), splits(table), lists, labels.tolist()):
        assert_same(zi.zipper(ONE, table, folds=folds), expected)
    assert_same(*(zi.zipper(ONE, table, folds=KFold(3, shuffle=True)) for _ in range(2)))


def test_row_numbers_count_the_rows_that_are_dropped_too(table):
    labels = np.arange(120) % 4
    table.loc[7, "a"] = np.nan
    expected = zi.zipper(ONE, table, folds=labels)
    for folds in (PredefinedSplit(labels), list(PredefinedSplit(labels).split())):
        assert_same(zi.zipper(ONE, table, folds=folds), expected)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (list(KFold(3).split(range(200))), "positions among the table's 120 rows"),
        (list(KFold(3).split(range(90))), "every row exactly once"),
        (PredefinedSplit(np.arange(120) % 4 - 1), "every row exactly once"),
    ],
)
def test_splits_of_other_rows_are_refused(folds, message, table):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.zipper(ONE, table, folds=folds)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (10**6, {"repeats": 900}, "Use fewer repeats"),
        (20_000, {"folds": LeaveOneOut()}, "at least 2 rows"),
        (20_000, {"folds": 10_000}, "from 2 to 1,000"),
        (20_000, {"folds": np.arange(20_000) // 2}, "limit of 1,000 folds"),
    ],
)
def test_hopeless_folds_are_refused_before_they_are_drawn(rows, options, message):
    x, y = np.random.default_rng(0).normal(size=(2, rows))
    started = time.process_time()
    with pytest.raises(zi.ZipinfError, match=message):
        zi.zipper("y ~ x", {"x": x, "y": y}, **options)
    assert time.process_time() - started < 1
