"""Sums over the risk sets of right-censored times, with Efron's rule for ties.

If d events tie, the l-th of them (from 0) has the usual risk set, less the share l/d of each of
the d. Arrays have the rows or the events along their last axis, and may have leading axes.
"""

from typing import NamedTuple

import numpy as np

from zipinf.checks import Array


class Ties(NamedTuple):
    """For each event, under some weights. An event with no weight is left out of its tie."""

    gone: Array
    """l/d."""
    mass: Array
    """The mean weight of the tied events, as in R's coxph."""


def _running(values: Array) -> Array:
    """The sums of the first 0, 1, ... values."""
    sums = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., 0] = 0
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def _between(values: Array, first: Array, stop: Array) -> Array:
    sums = _running(values)
    return sums.take(stop, axis=-1) - sums.take(first, axis=-1)


class RiskSets:
    """With strata, the events are listed stratum by stratum, and each has its own risk sets."""

    def __init__(self, time: Array, event: Array, strata: Array | None = None) -> None:
        clock = time
        if strata is not None:
            # The strata are laid end to end on one clock.
            ticks = np.unique(time, return_inverse=True)[1]
            origins = strata * (ticks.max() + 1)
            clock = origins + ticks
        # The latest row is first, and at one time events are last. Each risk set is then a prefix.
        self._order = np.lexsort((event, -clock))
        places = np.flatnonzero(event[self._order])
        self.events = self._order[places][::-1]
        """The rows with an event, the earliest first."""
        self.times, when = time[self.events], clock[self.events]
        self._first = np.searchsorted(when, when, "left")
        self._stop = np.searchsorted(when, when, "right")
        self._tied = bool(np.any(self._stop - self._first > 1))
        self._with_tie = places[::-1][self._first] + 1
        self._without_tie = places[::-1][self._stop - 1]
        self._starts = np.unique(self._first)
        # With ties, each event time is two steps, and its own events are there only for the first.
        lived = np.searchsorted(when[self._starts], clock, "right")
        self._steps = 2 * lived - event if self._tied else lived
        self._later_rows = self._earlier_steps = None
        if strata is not None:
            self._later_rows = np.searchsorted(-strata[self._order], -strata[self.events])
            self._earlier_steps = np.searchsorted(when[self._starts], origins) * (1 + self._tied)
        self._last: tuple[Array, Ties] | None = None

    def ties(self, weights: Array) -> Ties:
        """A fit asks again and again with the same weights, so the last answer is kept."""
        if self._last is None or not np.array_equal(self._last[0], weights):
            self._last = weights.copy(), self._ties(weights)
        return self._last[1]

    def _ties(self, weights: Array) -> Ties:
        own = weights.take(self.events, axis=-1)
        if not self._tied:
            return Ties(np.zeros(own.shape), own)
        present = own > 0
        size = np.maximum(_between(present, self._first, self._stop), 1)
        earlier = _between(present, self._first, np.arange(len(self.events)))
        mean_weight = _between(own, self._first, self._stop) / size
        return Ties(present * earlier / size, present * mean_weight)

    def at_risk(self, values: Array, ties: Ties) -> Array:
        """For each event, the sum of the rows' values over its risk set."""
        sums = _running(values.take(self._order, axis=-1))
        whole = sums.take(self._with_tie, axis=-1)
        if self._tied:
            whole *= 1 - ties.gone
            whole += ties.gone * sums.take(self._without_tie, axis=-1)
        if self._later_rows is not None:
            whole -= sums.take(self._later_rows, axis=-1)
        return whole

    def while_at_risk(self, values: Array, ties: Ties) -> Array:
        """For each row, the sum of the events' values over the risk sets that it is in."""
        if self._tied:
            whole = np.add.reduceat(values, self._starts, axis=-1)
            missed = np.add.reduceat(values * ties.gone, self._starts, axis=-1)
            values = np.stack([whole - missed, missed], axis=-1).reshape(*whole.shape[:-1], -1)
        sums = _running(values)
        own = sums.take(self._steps, axis=-1)
        if self._earlier_steps is not None:
            own -= sums.take(self._earlier_steps, axis=-1)
        return own

    def tie_means(self, values: Array) -> Array:
        """For each event, the mean of the events' values over those that tie with it."""
        return _between(values, self._first, self._stop) / (self._stop - self._first)
