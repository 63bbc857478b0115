"""A direction that trees learn from the residuals, as in the projected covariance measure."""

import numpy as np

from zipinf.association.covariates import Covariates
from zipinf.association.directions import neighbours
from zipinf.checks import Array
from zipinf.learners import quick_trees
from zipinf.learners.quick_trees import Schedule, bins_of
from zipinf.sample.splits import Splits

_BLOCKS = 5
_DRAWS = 8


def learn(
    covariates: Covariates, x: Array, expected: Array, smooth: Array, r: Array, splits: Splits
) -> Array:
    """What x adds to a prediction of r from (x, Z), less what Z alone can tell of that.

    Each block of folds is predicted from the earlier blocks only. If two blocks each learnt from
    the other, their scores would be correlated, and the variance of the sum could double.
    """
    weights, blocks = covariates.weights, splits.labels[0].astype(int) % _BLOCKS
    bins = bins_of(x)
    both = np.hstack([bins.apply(x), covariates.binned])
    usual = Schedule.of(r, covariates.dependence(r))
    deep = usual._replace(leaves=2 * usual.leaves, leaf_rows=min(usual.leaf_rows, 10))
    donors = neighbours(smooth, min(_DRAWS, len(r)))
    unexplained = x - expected

    direction = np.zeros(len(r))
    for earlier, held in Splits.forward(blocks).pairs():
        trees = quick_trees.grow(both[earlier], r[earlier], weights[earlier], deep)
        added = trees.predict(both[held])
        swapped = both[held]
        for donor in donors[held].T:
            swapped[:, : x.shape[1]] = bins.apply(expected[held] + unexplained[donor])
            added -= trees.predict(swapped) / donors.shape[1]
        if (sd := added.std()) > 1e-9:
            direction[held] = added / sd
    return direction
