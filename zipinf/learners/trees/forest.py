"""The "forest" learner."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split
from zipinf.learners.predictors import Predictor
from zipinf.learners.trees.bins import Bins, binned
from zipinf.learners.trees.ensemble import BinnedRows, Ensemble, TreeLearner, TreeModel
from zipinf.sample.kinds.classes import narrow
from zipinf.sample.models import Model
from zipinf.sample.splits import deal
from zipinf.variance.units import Units

_TREES = 80
_PILOT_TREES = 16
# The class shares' part in each vote, which keeps every probability above 0.
_SHARES_WEIGHT = 0.005


class Forest(TreeLearner):
    """80 trees on half-samples.

    Two things would let an irrelevant column really improve a forest, and the test would rightly
    say so. One is sampling columns, so every split may use them all. The other is leaves too small
    for the noise, which any further column helps to smooth, so the leaves grow to suit the data.
    """

    name = "forest"
    random = True
    phrase = "a random forest"
    accepts_nan = True

    def learn(self, split: Split, model: Model) -> Predictor:
        y = split.y
        rows = len(y)
        bins, x = binned(split, model.columns, int(np.clip(np.sqrt(rows), 63, 250)))

        def forest(target: Array, usual_leaf: int) -> Ensemble:
            training = BinnedRows(x, target, split.weights, split.seed)
            smallest = int(np.clip(rows // 16, 1, usual_leaf))
            return _grow(training, _TREES, leaf_size(training, split.units, smallest))

        if not split.classes:
            return TreeModel(bins, forest(y, 4 if rows < 1000 else 5))
        voted = [1] if split.classes == 2 else range(split.classes)
        forests = tuple(forest((y == code).astype(float), 10) for code in voted)
        return ProbabilityForest(bins, forests, np.bincount(y, split.weights) / rows)


@dataclass(frozen=True, eq=False)
class ProbabilityForest(Predictor):
    """Averaged leaf shares.

    LightGBM's own classification forest takes a single Newton step on the log odds, and is badly
    calibrated.
    """

    name = "probability forest"
    bins: Bins
    forests: tuple[Ensemble, ...]
    """One for each class, or of two classes only the event's."""
    shares: Array
    """Of the classes in the training rows."""

    def predict(self, x: Array) -> Array:
        bin_numbers = self.bins.apply(x)
        votes = np.column_stack([forest.predict(bin_numbers) for forest in self.forests])
        if len(self.shares) == 2:
            votes = np.column_stack([1 - votes, votes])
        votes = np.maximum(votes, 0) + _SHARES_WEIGHT * self.shares
        return narrow(votes / votes.sum(axis=1, keepdims=True))

    def plain(self) -> Predictor:
        return replace(self, forests=tuple(forest.plain() for forest in self.forests))


def _grow(training: BinnedRows, trees: int, leaf: int) -> Ensemble:
    leaves = int(np.clip(len(training.y) // (2 * leaf), 2, 4096))
    forest = training.regress(
        trees, boosting="rf", bagging_fraction=0.5, min_data_in_leaf=leaf, num_leaves=leaves
    )
    # Each row joins a half-sample by chance, so of few rows it can be empty. That tree is one leaf
    # with the value 0/0. It should predict the mean, which is 0 once standardised.
    for tree in range(forest.trees.num_trees()):
        if math.isnan(forest.trees.get_leaf_output(tree, 0)):
            forest.trees.set_leaf_output(tree, 0, 0.0)
    return forest


def leaf_size(training: BinnedRows, units: Units, smallest: int) -> int:
    """Triple the leaves while a small forest does better with them on a third of the rows."""
    rows = len(training.y)
    if units.serial:
        last = units.count - units.count // 3
        held_rows = np.flatnonzero(units.of_rows >= last)
        kept_rows = np.flatnonzero(units.of_rows < last - units.gap)
    else:
        in_third = deal(3, units, None, np.random.default_rng(training.seed)) == 0
        held_rows, kept_rows = np.flatnonzero(in_third), np.flatnonzero(~in_third)
    if len(held_rows) == 0 or len(kept_rows) < 2:
        return smallest
    held = training.among(held_rows)
    kept = training.among(kept_rows)

    @cache
    def error(leaf: int) -> float:
        predictions = _grow(kept, _PILOT_TREES, leaf).predict(held.x)
        return np.average((predictions - held.y) ** 2, weights=held.weights)

    leaf = smallest
    while 3 * leaf <= rows / 12 and error(3 * leaf) < error(leaf):
        leaf *= 3
    return leaf
