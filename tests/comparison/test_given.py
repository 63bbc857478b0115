"""Predictions that were made elsewhere."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import zipinf as zi
from tests.helpers import assert_same, prose

FOLDS = np.arange(120) % 4


def test_they_give_what_the_formula_does(table):
    direct = zi.zipper("y ~ a + b", table, folds=FOLDS, learner=LinearRegression())
    held = direct.predictions()
    rivals = {"a": held["without a"], "b": held["without b"]}
    assert_same(zi.zipper_from_predictions(table.y, held.full, rivals, folds=FOLDS), direct)


def test_unusable_predictions(table):
    full = table.a.to_numpy()
    for arguments, folds, message in [
        ((full[:5], full), FOLDS, r"full does not match y.*\(5,\)"),
        ((full, full * np.nan), FOLDS, "reduced has 120 predictions that are NaN"),
        ((full, full), 5, "label of the fold"),
        ((pd.Series(full)[::-1], full), FOLDS, "another order"),
    ]:
        with pytest.raises(zi.ZipinfError, match=message):
            zi.zipper_from_predictions(table.y, *arguments, folds=folds)


@pytest.mark.parametrize("levels", [["low", "high"], ["low", "mid", "high"]])
def test_declared_levels_do_not_move_scikit_learns_columns(levels, table):
    y = pd.qcut(table.y, len(levels), labels=levels)

    def shares(column):
        model, cv = LogisticRegression(), PredefinedSplit(FOLDS)
        return cross_val_predict(model, table[[column]], y, cv=cv, method="predict_proba")

    full, reduced = shares("a"), shares("b")
    plain = zi.zipper_from_predictions(y.astype(str), full, reduced, folds=FOLDS)
    assert plain.p_value < 1e-6
    for declared in (y, y.array, pl.Series(y.astype(str).tolist(), dtype=pl.Enum(levels))):
        assert_same(zi.zipper_from_predictions(declared, full, reduced, folds=FOLDS), plain)
    named = pd.DataFrame(full, columns=sorted(levels))[levels]
    assert_same(zi.zipper_from_predictions(y, named, reduced, folds=FOLDS), plain)
    assert ("Event: y = low." if len(levels) == 2 else "Classes: high, low and mid.") in prose(
        plain
    )
