"""Boosting at a high rate and with no sampling, so that it is quick and depends on no seed."""

from typing import Any, NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.learners.trees.bins import Bins, cut_points
from zipinf.learners.trees.ensemble import BinnedRows, Ensemble
from zipinf.sample.splits import Splits

BINS = 250
ROWS_FOR_TREES = 50
"""With fewer independent rows than this, trees learn nothing that a smooth fit misses."""


def bins_of(x: Array) -> Bins:
    return Bins(np.arange(x.shape[1]), tuple(cut_points(column, BINS) for column in x.T))


class Schedule(NamedTuple):
    rounds: int
    leaves: int
    leaf_rows: int

    @classmethod
    def of(cls, y: Array, rows_per_unit: float, events: bool = False) -> "Schedule":
        """More and larger trees for more independent rows, or for more events."""
        telling = min(y.sum(), len(y) - y.sum()) if events else len(y)
        root = np.sqrt(telling / rows_per_unit)
        return cls(
            rounds=int(np.clip(1.5 * root, 5, 150)),
            leaves=int(np.clip(root / 5, 4, 31)),
            leaf_rows=int(np.clip(len(y) // 20, 2, 20)),
        )


def grow(
    binned: Array, y: Array, weights: Array, schedule: Schedule, events: bool = False
) -> Ensemble:
    """Boost a numeric response by least squares, or a 0/1 response by its log odds."""
    training = BinnedRows(binned, y, weights / weights.mean(), seed=0)
    settings: dict[str, Any] = {
        "learning_rate": 0.2,
        "num_leaves": schedule.leaves,
        "min_data_in_leaf": schedule.leaf_rows,
        "lambda_l2": 1.0,
    }
    if events:
        return training.grow(schedule.rounds, objective="binary", **settings)
    return training.regress(schedule.rounds, **settings)


def first_leaves(ensemble: Ensemble, binned: Array) -> Array:
    """The leaf of the first tree that each row falls in."""
    return ensemble.trees.predict(binned, pred_leaf=True, num_iteration=1, num_threads=1).ravel()


def held_out(
    binned: Array,
    y: Array,
    weights: Array,
    splits: Splits,
    schedule: Schedule,
    events: bool = False,
) -> Array:
    """Each row's prediction from trees grown without its fold, as a mean over the repeats."""
    predictions = np.zeros((splits.repeats, len(y)))
    for repeat, own in enumerate(predictions):
        for train, test in splits.pairs(repeat):
            trees = grow(binned[train], y[train], weights[train], schedule, events)
            own[test] = trees.predict(binned[test])
    return predictions.mean(axis=0)
