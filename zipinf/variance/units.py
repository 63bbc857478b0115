"""Which rows depend on each other, and how much each counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from zipinf.checks import Array


def codes(labels: Array | pd.Categorical) -> Array:
    """Labels as 0, 1, ... in order of first appearance, so that their spelling does not matter."""
    return pd.Series(labels, copy=False).factorize()[0]


def variance(influence: Array) -> Array:
    """Of each row of centred values."""
    return np.vecdot(influence, influence) / (influence.shape[-1] - 1)


@dataclass(frozen=True, eq=False)
class Units:
    """The independent units of a sample: its clusters if it has any, and otherwise its rows."""

    rows: int
    cluster: Array | None = None
    """Each row's, as 0, 1, ..."""
    weights: Array | None = None
    """Sampling weights with mean 1."""
    strata: Array | None = None
    """Each unit's stratum in a survey, as 0, 1, ...

    The design stays whole when rows are left out, so the units that have no rows come last.
    """

    @cached_property
    def count(self) -> int:
        return self.rows if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def clustered(self) -> bool:
        return self.cluster is not None

    @property
    def noun(self) -> str:
        return "cluster" if self.clustered else "row"

    @property
    def of_rows(self) -> Array:
        """Each row's unit."""
        return np.arange(self.rows) if self.cluster is None else self.cluster

    @cached_property
    def row_weights(self) -> Array:
        return np.ones(self.rows) if self.weights is None else self.weights

    def among(self, rows: Array) -> "Units":
        """Those of some rows, numbered in the order in which they come."""
        cluster, kept = None, rows
        if self.cluster is not None:
            cluster, kept = pd.factorize(self.cluster[rows])
        weights = self.weights
        if weights is not None:
            weights = weights[rows] / weights[rows].mean()
        strata = self.strata
        if strata is not None:
            strata = np.concatenate([strata[kept], np.delete(strata, kept)])
        return Units(len(rows), cluster, weights, strata)

    def repeated(self, times: int) -> "Units":
        """With each row in several parts, as for the equations of a multinomial model."""
        if times == 1:
            return self
        weights = None if self.weights is None else np.repeat(self.weights, times)
        return Units(self.rows * times, np.repeat(self.of_rows, times), weights, self.strata)

    def totals(self, values: Array, axis: int = -1) -> Array:
        """Add up the rows within each unit."""
        if self.cluster is None:
            return values
        if values.ndim == 1:
            return np.bincount(self.cluster, values)
        by_row = np.moveaxis(values, axis, 0)
        totals = self._adder @ by_row.reshape(self.rows, -1)
        return np.moveaxis(totals.reshape(self.count, *by_row.shape[1:]), 0, axis)

    @cached_property
    def _adder(self) -> "scipy.sparse.csc_array":
        return scipy.sparse.csc_array((np.ones(self.rows), self.cluster, np.arange(self.rows + 1)))

    def by_row(self, values: Array) -> Array:
        """Give each row its unit's value."""
        return values if self.cluster is None else values[self.cluster]

    def blocks(self) -> Iterator[Array]:
        """For each size of unit, the rows of those units, as units by rows."""
        sizes = np.bincount(self.of_rows)
        order = np.argsort(self.of_rows, kind="stable")
        starts = np.cumsum(sizes) - sizes
        for size in np.unique(sizes):
            yield order[starts[sizes == size, None] + np.arange(size)]

    def design_effect(self, residuals: Array) -> float:
        """The variance of the residuals' sum, over what it would be for independent rows."""
        if self.cluster is None or not residuals.any():
            return 1.0
        totals = self.totals(residuals)
        return float(totals @ totals / (residuals @ residuals))

    def mean_and_influence(self, values: Array, weights: Array | None) -> tuple[Array, Array]:
        """The weighted mean of each row of `values`, and each unit's influence on it.

        Such a mean is a ratio of totals, and this is its linearisation. Overwrites `values`.
        """
        mean = values.mean(axis=1) if weights is None else values @ weights / weights.sum()
        influence = np.subtract(values, mean[:, None], out=values)
        if weights is not None:
            influence *= weights / weights.mean()
        if self.cluster is not None:
            influence = self.totals(influence) * (self.count / self.rows)
        return mean, influence

    def within_strata(self, totals: Array, axis: int = -1) -> Array:
        """The units' totals, centred and scaled so that their usual variance is the design's.

        A stratum's sum of squares is Σ (u - ū)² over its n units, of which the empty ones have
        u = 0. Over the k others, with mean m, that equals Σ (u - c m)² for c = 1 - √(1 - k/n).
        """
        if self.strata is None:
            return totals
        own = self.strata[: self.count]
        n, k = np.bincount(self.strata)[own], np.bincount(own)[own]
        c = 1 - np.sqrt(1 - k / n)
        scale = np.sqrt(n / (n - 1) * (1 - 1 / self.count))

        def centred(u: Array) -> Array:
            m = np.bincount(own, u)[own] / k
            return (u - c * m) * scale

        return np.apply_along_axis(centred, axis, totals)

    def covariance(self, scores: Array) -> Array:
        """Of the sums of some scores, which are tests by rows by columns."""
        totals = self.within_strata(self.totals(scores, axis=1), axis=1)
        return totals.mT @ totals

    @property
    def share_of_freedom(self) -> float:
        """Of n - 1 degrees of freedom, n less the strata are left: each mean costs one."""
        if self.strata is None:
            return 1.0
        left = self.count - len(np.unique(self.strata[: self.count]))
        return max(left, 1) / (self.count - 1)
