"""Weights that make up for censoring, from Kaplan-Meier curves G of the censoring times.

A row's status at the horizon τ is known if it has its event by τ, or is followed until τ. Such a
row gets the weight W = 1 / G(min(T, τ)-), and any other gets 0. Where times tie, events come
first, so a row that is censored at τ itself is known to have outlived τ.

Where censoring depends on the covariates, the rows come in groups, and each has its own G.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipinf.checks import Array
from zipinf.sample.cases import Cases

OUT_OF_REACH = -1
"""The group of the rows that could hardly have been followed until the horizon."""


class Curve:
    """G, for rows that are all censored alike. `lost` marks those censored before the horizon."""

    def __init__(self, time: Array, lost: Array, weights: Array) -> None:
        self.lost, self.weights = lost, weights
        losses = np.unique(time[lost])
        self._passed = np.searchsorted(losses, time)
        """For each row, how many of the times of censoring are strictly before its own time."""
        self._times = len(losses)
        leaving = np.bincount(self._passed[lost], weights[lost], self._times)
        self._staying = self._beyond(weights)
        self._hazard = leaving / (leaving + self._staying)

    def _beyond(self, values: Array) -> Array:
        """For each time of censoring, the sum over the rows that are followed past it."""
        between = np.bincount(self._passed, values, self._times + 1)
        return np.cumsum(between[:0:-1])[::-1]

    @property
    def chance_of_reaching(self) -> float:
        """G(τ-)."""
        return float(np.prod(1 - self._hazard))

    @property
    def expected_losses(self) -> Array:
        """Each row's cumulative hazard of censoring, for as long as it could have been lost."""
        return np.append(0.0, np.cumsum(self._hazard))[self._passed + self.lost]

    @property
    def inverse_chances(self) -> Array:
        """W. Its weighted mean is 1, and that of W × status is Kaplan-Meier's risk."""
        followed = np.cumprod(np.append(1.0, 1 - self._hazard))
        return np.divide(1, followed[self._passed], out=np.zeros(len(self.lost)), where=~self.lost)

    def influence(self, terms: Array) -> Array:
        """Each row's influence, through G, on the weighted mean of terms that are multiples of W.

        It is ∫ e(u) dM(u), where M is the row's censoring martingale, and e(u) is the mean term of
        the rows that are followed past u.
        """
        totals = self._beyond(self.weights * terms)
        expected = np.divide(totals, self._staying, out=0.0 * totals, where=self._staying > 0)
        compensator = np.append(0.0, np.cumsum(expected * self._hazard))
        at_own_loss = np.append(expected * (1 - self._hazard), 0.0)
        return np.where(self.lost, at_own_loss[self._passed], 0) - compensator[self._passed]


class Censoring:
    """The curves of all the groups. A row that is out of reach has no weight."""

    def __init__(
        self, time: Array, codes: Array, horizon: float, weights: Array | None, groups: Array | None
    ) -> None:
        """`codes` are 0 if censored and 1 for the event. Any other is known not to have it."""
        self.time = time
        self.weights = np.ones(len(time)) if weights is None else weights
        self.status = (codes == 1) & (time <= horizon)
        lost = (codes == 0) & (time < horizon)
        self.grouped = groups is not None
        members: list[Array | slice] = [slice(None)]
        if groups is not None:
            members = [np.flatnonzero(groups == one) for one in set(groups) - {OUT_OF_REACH}]
        self._curves = [
            (rows, Curve(time[rows], lost[rows], self.weights[rows])) for rows in members
        ]

    @cached_property
    def inverse_chances(self) -> Array:
        """W."""
        found = np.zeros(len(self.time))
        for rows, curve in self._curves:
            found[rows] = curve.inverse_chances
        return found

    def influence(self, terms: Array) -> Array:
        """As `Curve.influence`."""
        found = np.zeros(len(self.time))
        for rows, curve in self._curves:
            found[rows] = curve.influence(terms[rows])
        return found


@dataclass(frozen=True)
class CensoredCases(Cases):
    """Each row's status at the horizon, weighted for censoring."""

    are_rows = False

    censoring: Censoring
    sampling_weights: Array | None

    @classmethod
    def of(cls, censoring: Censoring, weights: Array | None) -> "CensoredCases":
        known = censoring.weights * censoring.inverse_chances
        return cls(censoring.status.astype(float), known, censoring, weights)

    @property
    def row_weights(self) -> Array | None:
        return self.sampling_weights

    @property
    def censored(self) -> Censoring:
        return self.censoring

    def collect(self, losses: Array) -> Array:
        terms = losses * self.censoring.inverse_chances
        for model in terms:
            model += self.censoring.influence(model)
        return terms
