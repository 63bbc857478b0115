"""Three or more ordered classes, held as the codes 0, 1, ... from the lowest."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.factored import Coordinates
from zipinf.ranks import middles
from zipinf.sample.kinds.base import LEAST_VARIANCE, Kind, Likelihood, StandIn
from zipinf.sample.kinds.classes import Classes

_LEAST_GAP = 1e-12


def _variance_of_shift(chances: Array) -> Array:
    """Of the score of a shift in the log odds: (1 - Σ p³) / 3, in a form that never cancels."""
    others = chances @ (1 - np.eye(chances.shape[1]))
    return np.sum(chances * others * (1 + chances), axis=1) / 3


@dataclass(frozen=True)
class Ordinal(Classes):
    name = "ordinal"
    is_plain = False
    needs_intercept = True
    criteria = ("rps", "cross_entropy", "deviance", "brier", "accuracy", "auc")

    def default_criterion(self, outputs: Collection[str]) -> str:
        return "accuracy" if "labels" in outputs else "rps"

    def informative_rows(self, y: Array) -> int:
        return len(y) - int(self.counts(y).max())

    def check_folds(self, y: Array, folds: int) -> None:
        """A rare class is no obstacle, as its neighbours tell of it."""
        if (rows := self.informative_rows(y)) < folds:
            raise DataError(
                f"Only {rows} rows are outside the commonest class, too few events for "
                f"folds={folds}. Use fewer folds or more data."
            )

    def likelihood(self, y: Array) -> Likelihood:
        return ProportionalOdds(y, len(self.classes))

    def residuals(self, y: Array, predictions: Array) -> Array:
        """P(Y < y) - P(Y > y), which is the score of a shift in the log odds."""
        rows, codes = np.arange(len(y)), y.astype(int)
        at_most = predictions.cumsum(axis=1)[rows, codes]
        return (2 * at_most - predictions[rows, codes] - 1)[:, None]

    def variances(self, y: Array, predictions: Array) -> Array:
        return _variance_of_shift(predictions)[:, None, None]

    def among(self, y: Array) -> tuple[Kind, Array]:
        trained_on, codes = super().among(y)
        return (Ordinal(trained_on.classes) if len(trained_on.classes) > 2 else trained_on), codes

    def as_numbers(self, y: Array, weights: Array, fitted: Array) -> tuple[Array, Array]:
        """Midranks, as shares of the sample."""
        shares = self.baseline(y, weights)
        return middles(shares)[y.astype(int)], np.ones(len(y))

    def stand_in(self, y: Array, weights: Array | None, classifier: bool) -> StandIn:
        return StandIn(Classes(self.classes), np.arange(len(y)), y, None)


class ProportionalOdds(Likelihood):
    """An equation for the log odds of Y > k, for each class k but the last. They share slopes.

    With a and b the equations just below and above a row's class, and σ the logistic function,
    its chance is σ(a) - σ(b) = σ(a) σ(-b) (1 - exp(b - a)).
    """

    shares_slopes = True
    pearson_is_exact = False

    def __init__(self, y: Array, classes: int) -> None:
        self.equations = classes - 1
        self.codes = y.astype(int)

    @cached_property
    def _sides(self) -> tuple[Array, Array]:
        """Which rows have an equation a, and which have b."""
        return self.codes > 0, self.codes < self.equations

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """Where a and b are in a flat η. A row that lacks one gets a place that it does not use."""
        rows = np.arange(len(self.codes))
        below = np.where(self._sides[0], self.codes - 1, self.equations - 1)
        above = np.where(self._sides[1], self.codes, 0)
        return below * len(rows) + rows, above * len(rows) + rows

    def _neighbours(self, eta: Array) -> tuple[Array, Array]:
        """a and b, which are infinite beyond the first and last classes."""
        flat = eta.reshape(*eta.shape[:-2], 1, -1)
        a = np.where(self._sides[0], flat.take(self._places[0], axis=-1), np.inf)
        b = np.where(self._sides[1], flat.take(self._places[1], axis=-1), -np.inf)
        return a, b

    @staticmethod
    def _repulsion(a: Array, b: Array) -> Array:
        """1 / (exp(a - b) - 1), which keeps the thresholds apart."""
        gap = np.maximum(a - b, _LEAST_GAP)
        return np.exp(-gap) / -np.expm1(-gap)

    def start(self, weights: Array) -> Array:
        counts = np.bincount(self.codes, weights, self.equations + 1) + 0.01
        return -scipy.special.logit(np.cumsum(counts)[:-1] / counts.sum())

    def loss(self, eta: Array, weights: Array) -> float:
        a, b = self._neighbours(eta)
        if np.any(a <= b):
            return np.inf
        losses = np.logaddexp(0, -a) + np.logaddexp(0, b) - np.log(-np.expm1(b - a))
        return float(losses[0] @ weights)

    def gradient(self, eta: Array, weights: Array) -> Array:
        a, b = self._neighbours(eta)
        repulsion = self._repulsion(a, b)
        flat = np.zeros((*eta.shape[:-2], 1, eta.shape[-2] * eta.shape[-1]))
        flat[..., self._places[0]] = -(scipy.special.expit(-a) + repulsion) * weights
        flat[..., self._places[1]] = (scipy.special.expit(b) + repulsion) * weights
        return flat.reshape(eta.shape)

    def hessian(self, q: Coordinates, eta: Array, weights: Array) -> Array:
        q = np.asarray(q)
        (a,), (b,) = self._neighbours(eta)
        repulsion = self._repulsion(a, b)
        between = weights * repulsion * (1 + repulsion)
        of_a = weights * scipy.special.expit(a) * scipy.special.expit(-a) + between
        of_b = weights * scipy.special.expit(b) * scipy.special.expit(-b) + between
        blocks = np.zeros((self.equations, len(q), self.equations, len(q)))
        for k in range(self.equations):
            lower, upper = self.codes == k, self.codes == k + 1
            q_lower, q_upper = q[:, lower], q[:, upper]
            blocks[k, :, k] = (q_lower * of_b[lower]) @ q_lower.T
            blocks[k, :, k] += (q_upper * of_a[upper]) @ q_upper.T
            if k:
                blocks[k, :, k - 1] = blocks[k - 1, :, k] = -(q_lower * between[lower]) @ q_lower.T
        return blocks.reshape(self.equations * len(q), -1)

    def pearson(self, eta: Array, weights: Array) -> tuple[Array, Array]:
        """Of a shift in all the equations at once."""
        variances = _variance_of_shift(self.predictions(eta))
        roots = np.sqrt(np.maximum(variances, LEAST_VARIANCE))
        residuals = -self.gradient(eta, weights).sum(axis=0) / weights
        return roots[:, None, None], (residuals / roots)[:, None]

    def predictions(self, eta: Array) -> Array:
        above = scipy.special.expit(eta).swapaxes(-1, -2)
        return np.maximum(-np.diff(above, axis=-1, prepend=1, append=0), 0)
