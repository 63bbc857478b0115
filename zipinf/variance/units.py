"""Which rows depend on each other, and how much each counts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from zipinf.checks import Array
from zipinf.variance import cosines

# A hash table that grows with the levels stays in the cache. One sized for the rows does not.
_FIRST_LEVELS = 1024


def codes(labels: Array | pd.Categorical) -> Array:
    """Labels as 0, 1, ... in order of first appearance, so that their spelling does not matter."""
    return pd.factorize(labels, size_hint=_FIRST_LEVELS)[0]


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
    times: Array | None = None
    """If the clusters are the steps of a series, and so not independent, their increasing times."""
    gap: int = 0
    """How many times are left out between the rows that train a fit and those that it predicts."""
    memory: float = 1.0
    """For how many times a shock lasts."""
    inflation: Array | None = None
    """A factor on each row's score, for the part of its noise that absorbed levels have taken."""

    @cached_property
    def count(self) -> int:
        return self.rows if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def clustered(self) -> bool:
        return self.cluster is not None

    @property
    def serial(self) -> bool:
        return self.times is not None

    @property
    def cosines(self) -> int:
        """For a series, the degrees of freedom of its long-run variance."""
        return cosines.count(self.count, self.memory)

    @property
    def noun(self) -> str:
        if self.serial:
            return "time"
        return "cluster" if self.clustered else "row"

    def stretches(self) -> "Units":
        """Units that are nearly independent: for a series, one more stretch than it has cosines."""
        if not self.serial:
            return self
        return replace(self, cluster=self.of_rows * (self.cosines + 1) // self.count, times=None)

    @property
    def of_rows(self) -> Array:
        """Each row's unit."""
        return np.arange(self.rows) if self.cluster is None else self.cluster

    @cached_property
    def row_weights(self) -> Array:
        return np.ones(self.rows) if self.weights is None else self.weights

    def among(self, rows: Array) -> "Units":
        """Those of some rows, numbered in the order in which they come, or in that of time."""
        cluster, kept = None, rows
        if self.serial:
            kept, cluster = np.unique(self.of_rows[rows], return_inverse=True)
        elif self.cluster is not None:
            cluster, kept = pd.factorize(self.cluster[rows], size_hint=_FIRST_LEVELS)
        weights = self.weights
        if weights is not None:
            weights = weights[rows] / weights[rows].mean()
        strata = self.strata
        if strata is not None:
            strata = np.concatenate([strata[kept], np.delete(strata, kept)])
        times = None if self.times is None else self.times[kept]
        inflation = None if self.inflation is None else self.inflation[rows]
        return Units(len(rows), cluster, weights, strata, times, self.gap, self.memory, inflation)

    def repeated(self, times: int) -> "Units":
        """With each row in several parts, as for the equations of a multinomial model."""
        if times == 1:
            return self
        weights = None if self.weights is None else np.repeat(self.weights, times)
        cluster = np.repeat(self.of_rows, times)
        return replace(self, rows=self.rows * times, cluster=cluster, weights=weights)

    def totals(self, values: Array, axis: int = -1) -> Array:
        """Add up the rows within each unit."""
        if self.cluster is None:
            return values
        if values.ndim == 1:
            return np.bincount(self.cluster, values)
        by_row = np.moveaxis(values, axis, 0)
        if self.rows > 1000 * by_row[0].size and by_row.strides[0] == by_row.itemsize:
            # Turning a few long columns round would cost more than adding them up.
            each = [np.bincount(self.cluster, one) for one in by_row.reshape(self.rows, -1).T]
            return np.moveaxis(np.transpose(each).reshape(-1, *by_row.shape[1:]), 0, axis)
        totals = self._adder @ by_row.reshape(self.rows, -1)
        return np.moveaxis(totals.reshape(self.count, *by_row.shape[1:]), 0, axis)

    @cached_property
    def _adder(self) -> "scipy.sparse.csc_array":
        return scipy.sparse.csc_array((np.ones(self.rows), self.cluster, np.arange(self.rows + 1)))

    def by_row(self, values: Array) -> Array:
        """Give each row its unit's value."""
        return values if self.cluster is None else values[self.cluster]

    def blocks(self, chosen: Array) -> Iterator[Array]:
        """For each size of the chosen units, their rows, as units by rows."""
        rows = np.flatnonzero(self.by_row(chosen))
        sizes = np.bincount(self.of_rows[rows])
        order = rows[np.argsort(self.of_rows[rows], kind="stable")]
        starts = np.cumsum(sizes) - sizes
        for size in np.unique(sizes[sizes > 0]):
            yield order[starts[sizes == size, None] + np.arange(size)]

    def design_effect(self, residuals: Array) -> float:
        """The variance of the residuals' sum, over what it would be for independent rows."""
        if self.cluster is None or not residuals.any():
            return 1.0
        totals = self.totals(residuals)
        effect = float(totals @ totals / (residuals @ residuals))
        # An autoregression's is (1 + ρ) / (1 - ρ).
        return effect * (2 * cosines.memory_of(totals) - 1) if self.serial else effect

    def mean_and_influence(self, values: Array, weights: Array | None) -> tuple[Array, Array]:
        """The weighted mean of each row of `values`, and each unit's influence on it.

        Such a mean is a ratio of totals, and this is its linearisation. Overwrites `values`.
        """
        mean = values.mean(axis=1) if weights is None else values @ weights / weights.sum()
        influence = np.subtract(values, mean[:, None], out=values)
        if weights is not None:
            influence *= weights / weights.mean()
        if self.inflation is not None:
            influence *= self.inflation
        if self.cluster is not None:
            influence = self.totals(influence) * (self.count / self.rows)
        return mean, influence

    def as_independent(self, totals: Array, axis: int = -1) -> Array:
        """The units' totals, centred and scaled so that their usual variance is the design's.

        A stratum's sum of squares is Σ (u - ū)² over its n units, of which the empty ones have
        u = 0. Over the k others, with mean m, that equals Σ (u - c m)² for c = 1 - √(1 - k/n).
        """
        if self.serial:
            return cosines.slow_part(totals, self.cosines, axis)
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
        if self.inflation is not None:
            scores = scores * self.inflation[:, None]
        totals = self.as_independent(self.totals(scores, axis=1), axis=1)
        return totals.mT @ totals

    @cached_property
    def share_of_freedom(self) -> float:
        """Of n - 1 degrees of freedom, n less the strata are left: each mean costs one.

        So does that of an absorbed level.
        """
        if self.inflation is not None and not self.clustered:
            return float(np.mean(self.inflation**-2))
        if self.strata is None:
            return 1.0
        left = self.count - len(np.unique(self.strata[: self.count]))
        return max(left, 1) / (self.count - 1)
