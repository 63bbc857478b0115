"""Ridge regression in which each group of features finds its own penalty.

A group's penalty is moved to σ² df / |β|², with df its effective number of coefficients. That is
MacKay's update, which climbs the marginal likelihood. It keeps a third of the groups that do not
matter, so it is doubled here. For events it acts on the working response of logistic regression.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from zipinf import factored
from zipinf.checks import Array
from zipinf.learners.linear.likelihood import halved
from zipinf.learners.splines import FeatureGroups, Role
from zipinf.sample.kinds.logistic import Logistic
from zipinf.sample.splits import Splits, others
from zipinf.variance.units import Units

_UPDATES = 8
# Each group's update is pulled this far towards those of its role, so that few chance ones win.
_POOLING = 0.1
SCEPTICISM = 2.0
"""A factor on the update. Under 1, a lone coefficient stays if z² > 1; under 2, if z² > 2."""
# On a standardised column: a hundredth of a row, or a prior s.d. of 2.5 for a log odds ratio.
_LINE_PENALTY = 0.01
_LOG_ODDS_PENALTY = 1 / 2.5**2


def dependence(values: Array, units: Units) -> float:
    """How many rows are worth one independent row, for learning the mean of `values`."""
    return max(1.0, units.design_effect(values - values.mean()))


def _inverse_factor(gram: Array, penalties: Array) -> Array:
    # The last term keeps the matrix positive where weights or free features make it singular.
    matrix = gram + np.diag(penalties + 1e-11 * np.diag(gram).max())
    factor = scipy.linalg.cholesky(matrix, lower=True, check_finite=False)
    return scipy.linalg.lapack.dtrtri(factor, lower=True)[0]


@dataclass(frozen=True)
class Smoother:
    """Weighted ridge regression on fixed features with fixed penalties."""

    features: Array
    weights: Array
    gram: Array
    penalties: Array

    @cached_property
    def factor(self) -> Array:
        return _inverse_factor(self.gram, self.penalties)

    def coefficients(self, values: Array) -> Array:
        """For a vector, or for each column of a matrix."""
        products = self.features.T @ (self.weights * values.T).T
        return self.factor.T @ (self.factor @ products)

    def roots(self, rows: Array | slice = slice(None)) -> Array:
        """R, such that the fitted values are R R' W y."""
        return scipy.linalg.blas.dtrmm(1.0, self.factor, self.features[rows].T, lower=True).T

    def residuals(self, values: Array) -> Array:
        return values - self.features @ self.coefficients(values)

    def left_out(self, values: Array, rows: Array | slice = slice(None)) -> Array:
        """Some rows' fitted values, each without that row alone."""
        roots = self.roots(rows)
        leverage = self.weights[rows] * np.vecdot(roots, roots)
        return values[rows] - self.residuals(values)[rows] / np.maximum(1 - leverage, 1e-9)

    def held_out(self, values: Array, splits: Splits | None) -> Array:
        """Each row's fitted value without its fold or, given no folds, without that row alone."""
        if splits is None:
            return self.left_out(values)
        fitted = np.zeros(len(values))
        for train, test in splits.pairs():
            out, weights = others(train, len(values)), self.weights.copy()
            weights[out] = 0
            gram = self.gram - factored.gram(self.features[out].T, self.weights[out])
            rest = Smoother(self.features, weights, gram, self.penalties)
            fitted[test] = self.features[test] @ rest.coefficients(values)
        return fitted


def mean_of(eta: Array, events: bool) -> Array:
    return scipy.special.expit(np.clip(eta, -15, 15)) if events else eta


@dataclass(frozen=True)
class SmoothFit:
    smoother: Smoother
    working: Array
    """What the smoother was last applied to: the response, or the working log odds."""
    coefficients: Array
    events: bool

    def fitted(self) -> Array:
        return mean_of(self.smoother.features @ self.coefficients, self.events)

    def held_out(self, splits: Splits | None) -> Array:
        """Exact for numbers given the penalties, and one Newton step away for events."""
        return mean_of(self.smoother.held_out(self.working, splits), self.events)

    def left_out(self, rows: Array) -> Array:
        return mean_of(self.smoother.left_out(self.working, rows), self.events)


class _Penalties:
    """The penalty of each group, as the updates move it."""

    def __init__(
        self, layout: FeatureGroups, information: float, start: float, line: float
    ) -> None:
        self.layout, self.most = layout, 1e4 * start
        self.tuned = [Role.CURVE, Role.PAIR]
        if np.sum(layout.roles == Role.LINE) > information / 4:
            self.tuned.append(Role.LINE)
        self.values = np.where(np.isin(layout.roles, self.tuned), start, line)
        self.values[0] = 0

    def each(self) -> Array:
        return self.values[self.layout.groups]

    def freedom(self, factor: Array) -> Array:
        """From F, where F'F is the inverse of the penalised Gram matrix."""
        used = np.clip(1 - self.each() * np.einsum("ij,ij->j", factor, factor), 1e-12, 1)
        return np.bincount(self.layout.groups, used)

    def update(self, freedom: Array, coefficients: Array, noise: float) -> None:
        squares = np.bincount(self.layout.groups, coefficients**2)
        for role in self.tuned:
            members = self.layout.roles == role
            if members.any():
                used = freedom[members] + _POOLING * freedom[members].mean()
                size = squares[members] + _POOLING * squares[members].mean()
                self.values[members] = np.clip(noise * used / (size + 1e-200), 1e-4, self.most)


def fit_numbers(
    features: Array,
    layout: FeatureGroups,
    y: Array,
    weights: Array,
    gram: Array,
    rows_per_unit: float,
    scepticism: float = SCEPTICISM,
) -> SmoothFit:
    """`weights` have mean 1, and `rows_per_unit` is what `dependence` gives."""
    n = len(y)
    level = weights @ y / n
    products = features.T @ (weights * (y - level))
    total = weights @ (y - level) ** 2
    # Uneven weights waste rows, as clusters do.
    rows_per_unit *= weights @ weights / n
    penalties = _Penalties(layout, n / rows_per_unit, n / 10, _LINE_PENALTY)
    for _ in range(_UPDATES):
        factor = _inverse_factor(gram, penalties.each())
        beta = factor.T @ (factor @ products)
        freedom = penalties.freedom(factor)
        unexplained = max(total - 2 * beta @ products + beta @ gram @ beta, 1e-12 * total)
        noise = unexplained / max(n - freedom.sum(), 1)
        penalties.update(freedom, beta, scepticism * noise * rows_per_unit)
    smoother = Smoother(features, weights, gram, penalties.each())
    beta = smoother.coefficients(y - level)
    beta[0] += level
    return SmoothFit(smoother, y, beta, events=False)


def fit_events(
    features: Array, layout: FeatureGroups, y: Array, weights: Array, rows_per_unit: float
) -> SmoothFit:
    """Logistic regression of a 0/1 response, with a penalty update after each Newton step."""
    n = len(y)
    share = (weights @ y + 0.5) / (n + 1)
    information = n * share * (1 - share)
    rows_per_unit *= weights @ weights / n
    penalties = _Penalties(
        layout, 4 * information / rows_per_unit, information / 5, _LOG_ODDS_PENALTY
    )
    beta = np.zeros(features.shape[1])
    beta[0] = scipy.special.logit(share)

    likelihood = Logistic(y)

    def evaluate(beta: Array) -> tuple[float, Array]:
        eta = (features @ beta)[None]
        return likelihood.loss(eta, weights) + penalties.each() @ beta**2 / 2, eta

    for step in range(_UPDATES + 2):
        loss, eta = evaluate(beta)
        working, curvatures = likelihood.working(eta[0], weights, least=1e-5 * weights)
        gram = factored.gram(features.T, curvatures)
        smoother = Smoother(features, curvatures, gram, penalties.each())
        beta = beta - halved(evaluate, beta, beta - smoother.coefficients(working), loss)[0]
        if 0 < step < _UPDATES:
            freedom = penalties.freedom(smoother.factor)
            penalties.update(freedom, beta, SCEPTICISM * rows_per_unit)
    return SmoothFit(smoother, working, beta, events=True)
