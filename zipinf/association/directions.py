"""Functions of x, and of Z, from which the families of directions are made."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.learners.quick_trees import BINS
from zipinf.learners.splines import Spline
from zipinf.learners.trees.bins import cut_points
from zipinf.ranks import middles, midranks

_NEIGHBOURS = 50
_WAVES = 5
# A step of x rises over about a tenth of the rows.
_STEP_SOFTNESS = 0.03


def standard_ranks(columns: Array) -> Array:
    """Each column's ranks, with mean 0 and variance 1. A constant column becomes 0."""
    ranks = np.column_stack([midranks(column) for column in columns.T]) - len(columns) / 2
    return ranks / np.maximum(ranks.std(axis=0), 1e-9)


def neighbours(values: Array, count: int) -> Array:
    """For each row, the `count` rows that are nearest to it in the order of `values`.

    The rows come sorted by the response, so those that tie are put in a fixed shuffled order.
    """
    order = np.lexsort((np.random.default_rng(0).permutation(len(values)), values.round(9)))
    first = np.empty(len(values), int)
    first[order] = np.clip(np.arange(len(values)) - count // 2, 0, len(values) - count)
    return order[first[:, None] + np.arange(count)]


class Shapes:
    """Functions b of one column, each less an estimate of E[b(x) | Z].

    That estimate is the mean of b(x̂ + u') over the residuals u' of the rows nearest in a smooth
    fit. The functions are tabulated on bins of x, and depend on x through its ranks, so that
    neither its scale nor its outliers matter.
    """

    def __init__(self, x: Array, expected: Array, smooth: Array) -> None:
        rows, count = len(x), min(_NEIGHBOURS, len(x))
        edges = cut_points(x, BINS)
        self._x, self._bin = x, np.searchsorted(edges, x)
        sizes = np.bincount(self._bin, minlength=len(edges) + 1)
        self._quantile = middles(sizes) / rows
        self._score = scipy.special.ndtri(self._quantile)

        plausible = expected[:, None] + (x - expected)[neighbours(smooth, count)]
        cells = np.searchsorted(edges, plausible).ravel()
        self._chances = scipy.sparse.csr_array(
            (np.full(len(cells), 1 / count), cells, np.arange(rows + 1) * count),
            shape=(rows, len(sizes)),
        )

    def _centred(self, table: Array) -> Array:
        return table[self._bin] - self._chances @ table

    @cached_property
    def _modes(self) -> Array:
        """The principal shapes of a spline in the normal scores of x, the smoothest first."""
        scores = self._score[self._bin]
        standard = (self._score - scores.mean()) / (scores.std() or 1.0)
        spline = Spline.of(standard[self._bin], 12)
        if spline is None:
            return np.empty((len(standard), 0))
        table = spline.expand(standard)
        return table @ np.linalg.svd(table[self._bin], full_matrices=False)[2][:_WAVES].T

    def centred(self, function: Callable[[Array], Array]) -> Array:
        """Any further functions of x, which come as columns."""
        sizes = np.bincount(self._bin, minlength=len(self._quantile))
        means = np.bincount(self._bin, self._x, len(sizes)) / np.maximum(sizes, 1)
        return function(self._x) - self._chances @ function(means)

    def straightened(self) -> Array:
        """The normal scores of a skewed x: the shape of a logarithm, say."""
        if not self._modes.shape[1] or np.corrcoef(self._score[self._bin], self._x)[0, 1] > 0.97:
            return self._modes[:, :0]
        return self._score[:, None]

    def bends(self) -> Array:
        """The simplest curves, which are worth a test each."""
        return self._centred(np.hstack([self._modes[:, :1], self.straightened()]))

    def waves(self) -> Array:
        return self._centred(self._modes)

    def steps(self, quantiles: tuple[float, ...]) -> Array:
        if len(self._quantile) == 2:
            return self._centred(np.array([[0.0], [1.0]]))
        rise = (self._quantile[:, None] - np.array(quantiles)) / _STEP_SOFTNESS
        return self._centred(scipy.special.expit(rise))
