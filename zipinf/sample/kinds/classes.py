"""A response of two or more classes, held as the codes 0, 1, ..."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.factored import Coordinates, gram
from zipinf.sample.kinds.base import LEAST_VARIANCE, Kind, Likelihood, StandIn
from zipinf.sample.kinds.logistic import Logistic


def narrow(shares: Array) -> Array:
    """Class probabilities as zipinf keeps them: of two classes, only the event's."""
    return shares[..., 1] if shares.shape[-1] == 2 else shares


def two_classes(kind: Kind, events: Array, others: Array) -> StandIn:
    """An entry for each row's events and one for its others, wherever there are any."""
    counts = np.column_stack([events, others]).ravel()
    rows, codes = np.repeat(np.arange(len(events)), 2), np.tile([1.0, 0.0], len(events))
    return StandIn(kind, rows[counts > 0], codes[counts > 0], counts[counts > 0])


def _after_first(predictions: Array) -> Array:
    """The probabilities of every class but the first, as columns."""
    return predictions[:, None] if predictions.ndim == 1 else predictions[:, 1:]


@dataclass(frozen=True)
class Classes(Kind):
    name = "classes"
    is_plain: ClassVar[bool] = True

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        return (len(self.classes),) if len(self.classes) > 2 else ()

    def default_criterion(self, outputs: Collection[str]) -> str:
        if "labels" in outputs:
            return "accuracy"
        return "brier" if "scores" in outputs else "cross_entropy"

    def fitted_criteria(self) -> tuple[str, ...]:
        return ("cross_entropy", "deviance")

    def fold_groups(self, y: Array) -> Array:
        return y

    def counts(self, y: Array, weights: Array | None = None) -> Array:
        return np.bincount(y.astype(int), weights, len(self.classes))

    def informative_rows(self, y: Array) -> int:
        return int(self.counts(y).min())

    def check_folds(self, y: Array, folds: int) -> None:
        sizes = self.counts(y)
        if sizes.min() < folds:
            raise DataError(
                f"The response's class {self.classes[sizes.argmin()]!r} has {sizes.min()} rows, "
                f"too few events for folds={folds}. Use fewer folds, or merge or drop rare classes."
            )

    def baseline(
        self, y: Array, weights: Array | None, intercept: bool = True, quantile: float | None = None
    ) -> Array:
        counts = self.counts(y, weights) if intercept else np.ones(len(self.classes))
        return narrow(counts / counts.sum())

    def likelihood(self, y: Array) -> Likelihood:
        return Logistic(y) if len(self.classes) == 2 else Multinomial(y, len(self.classes))

    def misfit(self, y: Array, predictions: Array, weights: Array) -> float:
        if predictions.ndim == 1:
            of_truth = np.where(y == 1, predictions, 1 - predictions)
        else:
            of_truth = predictions[np.arange(len(y)), y.astype(int)]
        return float(-np.log(np.maximum(of_truth, 1e-12)) @ weights)

    def residuals(self, y: Array, predictions: Array) -> Array:
        indicators = y[:, None] == np.arange(1, len(self.classes))
        return indicators - _after_first(predictions)

    def variances(self, y: Array, predictions: Array) -> Array:
        shares = _after_first(predictions)
        return shares[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None, :])

    def among(self, y: Array) -> tuple[Kind, Array]:
        """The classes that occur, renumbered to leave no gap."""
        present = np.flatnonzero(self.counts(y))
        if len(present) == len(self.classes):
            return self, y.astype(int)
        return Classes(tuple(self.classes[code] for code in present)), np.searchsorted(present, y)

    def widen(self, predictions: Array, trained_on: Kind) -> Array:
        """Give probability 0 to the classes that the training rows lack."""
        if trained_on == self:
            return predictions
        if len(trained_on.classes) == 2:
            predictions = np.stack([1 - predictions, predictions], axis=-1)
        wide = np.zeros((*predictions.shape[:-1], len(self.classes)))
        wide[..., [self.classes.index(label) for label in trained_on.classes]] = predictions
        return wide


class Multinomial(Likelihood):
    """An equation for the log odds of each class against the first."""

    def __init__(self, y: Array, classes: int) -> None:
        self.equations = classes - 1
        self.indicators = (y == np.arange(1, classes)[:, None]) * 1.0

    @staticmethod
    def shares(eta: Array) -> Array:
        """The probabilities of every class but the first."""
        top = eta.max(axis=-2, keepdims=True, initial=0)
        odds = eta - top
        np.exp(odds, out=odds)
        odds *= 1 / (np.exp(-top) + odds.sum(axis=-2, keepdims=True))
        return odds

    def loss(self, eta: Array, weights: Array) -> float:
        top = eta.max(axis=0, initial=0)
        normaliser = top + np.log(np.exp(-top) + np.exp(eta - top).sum(axis=0))
        observed = (self.indicators * eta).sum(axis=0)
        return float((normaliser - observed) @ weights)

    def gradient(self, eta: Array, weights: Array) -> Array:
        slopes = self.shares(eta)
        slopes -= self.indicators
        slopes *= weights
        return slopes

    def hessian(self, q: Coordinates, eta: Array, weights: Array) -> Array:
        shares = self.shares(eta)
        blocks = np.empty((self.equations, len(q), self.equations, len(q)))
        for a in range(self.equations):
            blocks[a, :, a] = gram(q, weights * shares[a] * (1 - shares[a]))
            for b in range(a):
                blocks[a, :, b] = blocks[b, :, a] = -gram(q, weights * shares[a] * shares[b])
        return blocks.reshape(self.equations * len(q), -1)

    def pearson(self, eta: Array, weights: Array) -> tuple[Array, Array]:
        """With a part for every class, so that it does not matter which is the first."""
        shares = scipy.special.softmax(np.vstack([np.zeros(eta.shape[1]), eta]), axis=0).T
        observed = np.vstack([1 - self.indicators.sum(axis=0), self.indicators]).T
        roots = np.sqrt(np.maximum(shares, LEAST_VARIANCE))
        deviations = np.eye(self.equations + 1)[:, 1:] - shares[:, None, 1:]
        return roots[:, :, None] * deviations, (observed - shares) / roots

    def predictions(self, eta: Array) -> Array:
        others = self.shares(eta)
        first = np.maximum(1 - others.sum(axis=-2, keepdims=True), 0)
        return np.concatenate([first, others], axis=-2).swapaxes(-1, -2)
