"""What a kind of response must say about itself."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.factored import Coordinates, gram
from zipinf.sample.cases import Cases

LEAST_VARIANCE = 1e-100
"""Of a row's response, so that a row that is fitted perfectly can be divided by it."""


class Likelihood:
    """A linear model's loss on some rows, as a function of its linear predictors η.

    η has the shape (..., equations, rows). Weights have one entry for each row, and may have
    leading axes that broadcast against η's. A weight of 0 leaves its row out.
    """

    equations: int = 1
    shares_slopes = False
    """Whether the equations differ only in their intercepts."""
    ignores_level = False
    """Whether the loss is the same for any intercept, so that `levels` must set it."""
    pearson_is_exact = True
    """Whether the regression of `pearson` has the same scores and information as the likelihood."""

    def start(self, weights: Array) -> Array:
        """Each equation's intercept, from which to seek the optimum."""
        return np.zeros(self.equations)

    def loss(self, eta: Array, weights: Array) -> float:
        """Minus the log-likelihood of one model."""
        raise NotImplementedError

    def gradient(self, eta: Array, weights: Array) -> Array:
        """The derivative of the loss by each η, for many models at once. May overwrite `eta`."""
        raise NotImplementedError

    def curvatures(self, eta: Array, weights: Array) -> Array:
        """For one equation, the second derivative by each η, or a bound on it."""
        raise NotImplementedError

    def hessian(self, q: Coordinates, eta: Array, weights: Array) -> Array:
        """One model's second derivatives by its coefficients β, where η = β q."""
        return gram(q, self.curvatures(eta[0], weights))

    def working(self, eta: Array, weights: Array, least: Array | float) -> tuple[Array, Array]:
        """The response and the weights of the nearest least squares problem, for each equation.

        No curvature counts as less than `least`.
        """
        curvatures = np.maximum(self.curvatures(eta, weights), least)
        return eta - self.gradient(eta.copy(), weights) / curvatures, curvatures

    def pearson(self, eta: Array, weights: Array) -> tuple[Array, Array]:
        """One model as a regression with errors of variance 1: the roots B, and the residuals e.

        B is rows by parts by equations, and e is rows by parts. A row's score is B'e, and its
        information B'B.
        """
        roots = np.sqrt(np.maximum(self.curvatures(eta[0], weights) / weights, LEAST_VARIANCE))
        residuals = -self.gradient(eta.copy(), weights)[0] / weights
        return roots[:, None, None], (residuals / roots)[:, None]

    def scores(self, q: Coordinates, moves: Array, eta: Array, weights: Array) -> Array:
        """Each row's weighted score for some moves of β, which are tests by equations by q."""
        slopes = self.gradient(eta.copy(), weights)
        scores = np.zeros((len(moves), q.shape[1]))
        for equation, slope in enumerate(slopes):
            scores -= slope * (moves[:, equation] @ q)
        return scores

    def levels(self, eta: Array, weights: Array) -> Array:
        """If the loss ignores the intercept, what `predictions` needs added to each model's η."""
        raise NotImplementedError

    def predictions(self, eta: Array) -> Array:
        """Predictions in the layout that learners return. May overwrite `eta`."""
        raise NotImplementedError


class StandIn(NamedTuple):
    """Plain numbers or classes, from which any learner can learn what a kind predicts."""

    kind: "Kind"
    rows: Array
    """The row that each entry stands for."""
    y: Array
    counts: Array | None
    """How many times each entry counts, before any sampling weights."""


def dispersion(residuals: Array, variances: Array) -> float:
    """By how much the squared residuals exceed a model's variances."""
    return float(residuals @ residuals / (variances.sum() or 1.0))


@dataclass(frozen=True)
class Kind:
    """A kind of response. Its fields are plain values, as stored results hold them.

    `y` has one value for each row, or a row of values. Learners predict as if any offset were 0.
    """

    name: ClassVar[str]
    is_plain: ClassVar[bool] = False
    """Whether it is numbers or classes, which every learner takes as they are."""
    link: ClassVar[str] = "identity"
    """For numbers, the scale on which effects should add up: "identity", "log" or "logit"."""
    needs_intercept: ClassVar[bool] = False
    has_risk_sets: ClassVar[bool] = False
    """Whether its likelihood compares rows that are at risk together, and predicts their risks."""
    is_tested_as_ratio: ClassVar[bool] = False
    """Whether `as_numbers` gives observed over expected events, and not a mean of its own."""
    weighs_classes_equally: ClassVar[bool] = False
    """Whether the rarer of two outcomes sets the degrees of freedom, under every criterion."""
    criteria: ClassVar[tuple[str, ...]] = ()
    """Those that suit it. If there are none, any that suit `scored_as` do."""
    classes: tuple[str, ...] = ()
    """The labels that the codes 0, 1, ... stand for. Of two, the second is the event."""
    offset: bool = False

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        """The shape of one row's prediction."""
        return ()

    @property
    def scored_as(self) -> "Kind":
        """The kind of its `cases`."""
        return self

    @property
    def has_dispersion(self) -> bool:
        """Whether its variance may be any multiple of its likelihood's."""
        return False

    @property
    def has_likelihood(self) -> bool:
        return self.likelihood(np.empty(0)) is not None

    def scored_rows(self, y: Array) -> Array | None:
        """The rows on which predictions can be judged, or None for all."""
        return None

    def default_criterion(self, outputs: Collection[str]) -> str:
        """`outputs` says what the learners predict: "probabilities", "labels" or "scores"."""
        raise NotImplementedError

    def fitted_criteria(self) -> tuple[str, ...]:
        """The criteria that the linear fit itself minimises."""
        raise NotImplementedError

    def fold_groups(self, y: Array) -> Array | None:
        """A number for each row, which folds should share out evenly."""
        return None

    def trials(self, y: Array) -> float:
        """How many single observations the rows hold."""
        return len(y)

    def informative_rows(self, y: Array) -> int:
        """What limits the number of columns that can be fitted, such as the number of events."""
        return len(y)

    def check_folds(self, y: Array, folds: int) -> None:
        """Refuse a response that is too thin for this many folds."""

    def baseline(
        self, y: Array, weights: Array | None, intercept: bool = True, quantile: float | None = None
    ) -> Array:
        """The one prediction of a model with no columns. `quantile` is the pinball loss's."""
        raise NotImplementedError

    def likelihood(self, y: Array) -> Likelihood | None:
        """What the linear fit maximises, or None for least squares."""
        return None

    def cases(self, y: Array, weights: Array | None) -> Cases:
        return Cases(y, weights)

    def stand_in(self, y: Array, weights: Array | None, classifier: bool) -> StandIn:
        """What a learner that does not know this kind is given."""
        return StandIn(self, np.arange(len(y)), y, None)

    def as_numbers(self, y: Array, weights: Array, fitted: Array) -> tuple[Array, Array]:
        """For a kind that is not plain: numbers whose weighted mean tells of it, and those weights.

        `fitted` are rough predictions from some covariates, which the numbers may be relative to.
        """
        raise NotImplementedError

    def mend(self, predictions: Array, mean: Array) -> set[str]:
        """For a stand-in with this mean: turn predictions into the true kind's. Gives notes."""
        return set()

    def offsets(self, y: Array) -> Array:
        """If there is an offset, each row's."""
        raise NotImplementedError

    def shift(self, predictions: Array, offsets: Array) -> Array:
        """If there is an offset, a learner's predictions once that is allowed for."""
        raise NotImplementedError

    def with_offset(self, y: Array, predictions: Array) -> Array:
        return self.shift(predictions, self.offsets(y)) if self.offset else predictions

    def for_association(self, y: Array) -> tuple["Kind", Array, Array | float]:
        """The simplest response that has the same tests of importance, and what was taken off."""
        return self, y, 0.0

    def misfit(self, y: Array, predictions: Array, weights: Array) -> float:
        """The total loss of a learner's predictions, by which it may choose a penalty."""
        return float(np.square(y - predictions) @ weights)

    def residuals(self, y: Array, predictions: Array) -> Array:
        """Observed less expected, with a column for each equation of the linear fit."""
        return (y - predictions)[:, None]

    def first_residuals(self, y: Array, predictions: Array) -> Array:
        """Those of the first equation, for each of many models."""
        return np.array([self.residuals(y, own)[:, 0] for own in predictions])

    def variances(self, y: Array, predictions: Array) -> Array | None:
        """Each row's covariance matrix of `residuals`, or None if its mean does not fix that."""
        return None

    def noise(self, y: Array, predictions: Array) -> Array | None:
        """Each row's variance, if rare large values hold so much of it that samples miss it."""
        return None

    def among(self, y: Array) -> tuple["Kind", Array]:
        """The kind and the response that a learner sees in some training rows."""
        return self, y

    def widen(self, predictions: Array, trained_on: "Kind") -> Array:
        """Predictions made for the kind that `among` gave, as predictions for this one."""
        return predictions
