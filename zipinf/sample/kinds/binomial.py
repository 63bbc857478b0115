"""Successes among trials. `y` has the columns successes, failures and offset.

Two classes with an offset are the case of one trial a row. A prediction is the chance of success.
Criteria are those of the single trials, and the row is the independent unit.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.sample.cases import Cases
from zipinf.sample.kinds.base import Kind, Likelihood, StandIn, dispersion
from zipinf.sample.kinds.classes import Classes, two_classes
from zipinf.sample.kinds.logistic import Logistic
from zipinf.sample.kinds.numbers import Numbers, raise_zeros

_LARGEST_OFFSET = 30


@dataclass(frozen=True, kw_only=True)
class Binomial(Kind):
    name = "binomial"
    criteria = ("cross_entropy", "deviance", "brier", "auc", "accuracy", "mse", "r2")

    labels: tuple[str, ...] = ()
    """If the response is two classes, their labels."""

    @classmethod
    def of(
        cls, successes: Array, trials: Array, offset: Array | None, labels: tuple[str, ...] = ()
    ) -> tuple["Binomial", Array]:
        shifts = np.zeros(len(trials)) if offset is None else offset
        if np.abs(shifts).max() > _LARGEST_OFFSET:
            raise DataError(
                f"The offset reaches {shifts[np.abs(shifts).argmax()]:g}, but for this response "
                "it is a log odds. Write it on that scale, as in offset(log(p / (1 - p)))."
            )
        kind = cls(offset=offset is not None, labels=labels)
        return kind, np.column_stack([successes, trials - successes, shifts])

    @property
    def scored_as(self) -> Kind:
        return Classes(self.labels or ("failure", "success"))

    @property
    def has_dispersion(self) -> bool:
        return not self.labels

    def trials(self, y: Array) -> float:
        return float(y[:, :2].sum())

    def default_criterion(self, outputs: Collection[str]) -> str:
        return self.scored_as.default_criterion(outputs)

    def fitted_criteria(self) -> tuple[str, ...]:
        return self.scored_as.fitted_criteria()

    def fold_groups(self, y: Array) -> Array:
        """0 for a row with only failures, 1 with only successes, and 2 with both."""
        return np.select([y[:, 0] == 0, y[:, 1] == 0], [0, 1], 2)

    def informative_rows(self, y: Array) -> int:
        return int(np.count_nonzero(y[:, :2], axis=0).min())

    def check_folds(self, y: Array, folds: int) -> None:
        if self.labels:
            self.scored_as.check_folds(y[:, 0], folds)
        elif (rows := self.informative_rows(y)) < folds:
            rare = "success" if np.count_nonzero(y[:, 0]) == rows else "failure"
            raise DataError(
                f"Only {rows} rows have any {rare}, too few events for folds={folds}. Use fewer "
                "folds or more data."
            )

    def cases(self, y: Array, weights: Array | None) -> Cases:
        counts = y[:, :2].T if weights is None else y[:, :2].T * weights
        return Trials(np.repeat([1.0, 0.0], len(y)), counts.ravel())

    def baseline(
        self, y: Array, weights: Array | None, intercept: bool = True, quantile: float | None = None
    ) -> Array:
        if not intercept:
            return np.asarray(0.5)
        successes, failures, _ = np.average(y, axis=0, weights=weights)
        share = successes / (successes + failures)
        if not self.offset or share in (0, 1):
            return np.asarray(share)

        def excess(log_odds: float) -> float:
            expected = scipy.special.expit(log_odds + y[:, 2]) * (y[:, 0] + y[:, 1])
            return np.average(expected, weights=weights) - successes

        return np.asarray(scipy.special.expit(scipy.optimize.brentq(excess, -100, 100)))

    def likelihood(self, y: Array) -> Likelihood:
        """Divided by the mean number of trials, so that the fits' tolerances suit any counts."""
        successes, failures, offset = y.reshape(-1, 3).T
        trials = successes + failures
        scale = trials.mean() if len(trials) else 1.0
        return Logistic(successes / scale, trials / scale, offset if self.offset else None)

    def offsets(self, y: Array) -> Array:
        return y[:, 2]

    def shift(self, predictions: Array, offsets: Array) -> Array:
        return scipy.special.expit(scipy.special.logit(np.clip(predictions, 0, 1)) + offsets)

    def misfit(self, y: Array, predictions: Array, weights: Array) -> float:
        log_odds = scipy.special.logit(np.clip(predictions, 1e-15, 1 - 1e-15))
        return self.likelihood(y).loss(log_odds[None], weights)

    def residuals(self, y: Array, predictions: Array) -> Array:
        return (y[:, 0] - predictions * (y[:, 0] + y[:, 1]))[:, None]

    def variances(self, y: Array, predictions: Array) -> Array:
        """As in a quasi-binomial model."""
        variances = (y[:, 0] + y[:, 1]) * predictions * (1 - predictions)
        if self.has_dispersion:
            variances *= dispersion(self.residuals(y, predictions)[:, 0], variances)
        return variances[:, None, None]

    def stand_in(self, y: Array, weights: Array | None, classifier: bool) -> StandIn:
        """The share, with the trials as its weight. A classifier gets a row for each outcome."""
        successes, failures = self._without_offset(y, weights).T
        if classifier or self.labels:
            return two_classes(self.scored_as, successes, failures)
        trials = successes + failures
        return StandIn(Proportions(), np.arange(len(y)), successes / trials, trials)

    def as_numbers(self, y: Array, weights: Array, fitted: Array) -> tuple[Array, Array]:
        counts = self._without_offset(y, weights)
        return counts[:, 0] / counts.sum(axis=1), counts.sum(axis=1)

    def _without_offset(self, y: Array, weights: Array | None) -> Array:
        """Successes and failures, weighted in the ratio exp(-offset), which undoes the offset."""
        if not self.offset:
            return y[:, :2]
        chance = np.clip(self.baseline(y, weights), 1e-12, 1 - 1e-12)
        log_odds = scipy.special.logit(chance) + y[:, 2]
        of_success = scipy.special.expit(-log_odds) / (1 - chance)
        return y[:, :2] * np.column_stack([of_success, scipy.special.expit(log_odds) / chance])


@dataclass(frozen=True)
class Proportions(Numbers):
    name = "shares"
    link = "logit"

    def mend(self, predictions: Array, mean: Array) -> set[str]:
        notes = raise_zeros(predictions, float(mean))
        failures = 1 - predictions
        notes |= raise_zeros(failures, 1 - float(mean))
        predictions[:] = 1 - failures
        return notes


@dataclass(frozen=True)
class Trials(Cases):
    """Every row's successes as one weighted case, and then every row's failures."""

    are_rows = False

    weights: Array

    @cached_property
    def row_weights(self) -> Array:
        return self.totals(self.weights)

    def spread(self, values: Array) -> Array:
        return np.tile(values, 2)

    def totals(self, values: Array) -> Array:
        successes, failures = np.split(values, 2, axis=-1)
        return successes + failures

    def collect(self, losses: Array) -> Array:
        return self.totals(losses * self.weights) / self.row_weights
