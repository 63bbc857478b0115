"""Do the responses average what was predicted? Three figures, and a smooth curve.

Each comes from a regression of the response on the predictions, with the weights of its cases. The
intervals come from the units' influence, which allows for the estimated weights of censoring.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.crossfit.heldout import HeldOut
from zipinf.learners.linear.likelihood import Regression
from zipinf.sample.cases import Cases
from zipinf.sample.kinds.counts import Counts, Poisson
from zipinf.sample.kinds.logistic import Logistic
from zipinf.scoring.criteria import CLIP
from zipinf.variance.freedom import critical_value, leverage_factor, of_influence
from zipinf.variance.matrices import inverse_root
from zipinf.variance.units import Units

# The quantiles at which Harrell puts three, or four, knots.
_KNOTS = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95)}
_EVENTS_FOR_FOUR_KNOTS = 100
_POINTS, _DRAWS = 40, 2_000
# For each row. It keeps the regression finite where the predictions separate the outcomes.
_PENALTY = 1e-8


class Figure(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


class _Fit(NamedTuple):
    coefficients: Array
    influence: Array
    """Coefficients by units."""


@cache
def _normal_draws(columns: int) -> Array:
    """Always the same ones, which are symmetric and have exactly the covariance I."""
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, columns))
    return np.vstack([half, -half]) @ inverse_root(half.T @ half / len(half))


def _spline(values: Array, knots: Array) -> Array:
    """A row for each function of a natural cubic spline, which is straight beyond its knots."""
    spline = scipy.interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = np.clip(values, knots[0], knots[-1])
    return (spline(inside) + spline(inside, 1) * (values - inside)[:, None]).T


@dataclass(frozen=True)
class Calibration:
    """Of one model's predictions of a number, or of one class against the rest."""

    cases: Cases
    observed: Array
    """For each case."""
    predictions: Array
    """For each row."""
    units: Units
    link: str
    """One of "identity", "log" and "logit"."""

    @classmethod
    def of(cls, held: HeldOut, predictions: Array, observed: Array | None = None) -> "Calibration":
        link = "log" if isinstance(held.kind, Counts) else "identity"
        link = "logit" if held.kind.scored_as.classes else link
        observed = held.cases.y if observed is None else observed
        return cls(held.cases, observed, predictions, held.units, link)

    def _linked(self, means: Array) -> Array:
        if self.link == "logit":
            return scipy.special.logit(np.clip(means, CLIP, 1 - CLIP))
        if self.link == "log":
            return np.log(np.maximum(means, CLIP * self.observed.mean()))
        return means

    def _means(self, eta: Array) -> tuple[Array, Array]:
        """And their derivatives by η."""
        if self.link == "logit":
            means = scipy.special.expit(eta)
            return means, means * scipy.special.expit(-eta)
        return (np.exp(eta), np.exp(eta)) if self.link == "log" else (eta, np.ones(eta.shape))

    @cached_property
    def _row_shares(self) -> Array:
        weights = self.cases.row_weights
        weights = np.ones(len(self.predictions)) if weights is None else weights
        return weights / weights.sum()

    def _on_units(self, values: Array) -> tuple[Array, Array]:
        """The mean of each row of `values`, and the units' influence on it."""
        mean, influence = self.units.mean_and_influence(values, self.cases.row_weights)
        influence *= leverage_factor(self.units.totals(self._row_shares))
        return mean, self.units.as_independent(influence)

    def _regress(self, columns: Array) -> _Fit:
        """`columns` has a row for each, and spans the constant."""
        x, y = self.cases.spread(columns), self.observed
        weights = np.ones(len(y)) if self.cases.weights is None else self.cases.weights
        weights = weights / weights.mean()
        if self.link == "identity":
            beta = np.linalg.lstsq((x * weights) @ x.T, (x * weights) @ y)[0]
        else:
            counts = np.column_stack([y, np.ones(len(y))])
            likelihood = Logistic(y) if self.link == "logit" else Poisson(counts)
            regression = Regression(x, likelihood, weights, np.full(len(x), _PENALTY * len(y)))
            converged = regression.fit()
            beta = regression.coefficients[0] if converged else np.full(len(x), np.nan)
        means, slopes = self._means(beta @ x)
        information = (x * (weights * slopes)) @ x.T / len(y)
        if not np.isfinite(information).all():
            return _Fit(beta, np.full((len(x), self.units.count), np.nan))
        moves = np.linalg.pinv(information, hermitian=True) @ x
        # As in HC2, a case with leverage hides part of its own residual.
        leverage = weights * slopes * np.vecdot(moves.T, x.T) / len(y)
        residuals = (y - means) / np.sqrt(np.maximum(1 - leverage, 0.01))
        return _Fit(beta, self._on_units(self.cases.collect(moves * residuals))[1])

    def _reach(self, influence: Array, alpha: float) -> float:
        count = self.units.count
        df = min(float(of_influence(influence[None])[0]), (count - 1) * self.units.share_of_freedom)
        return critical_value(alpha / 2, df) * float(
            np.sqrt(influence @ influence / (count * (count - 1)))
        )

    def slope(self, alpha: float) -> Figure:
        """Of the response on the predictions, on the scale of the link."""
        linked = self._linked(self.predictions)
        if (spread := linked.std()) <= 1e-9 * abs(linked[0]):
            return Figure()
        fit = self._regress(np.array([np.ones(len(linked)), (linked - linked.mean()) / spread]))
        slope, reach = fit.coefficients[1] / spread, self._reach(fit.influence[1], alpha) / spread
        return Figure(slope, slope - reach, slope + reach)

    def ratio(self, alpha: float) -> Figure:
        """The mean response over the mean prediction. Its interval is that of its logarithm."""
        rows = np.vstack([self.cases.collect(self.observed[None] * 1.0), self.predictions])
        (observed, expected), influence = self._on_units(rows)
        if min(observed, expected) <= 0:
            return Figure()
        reach = self._reach(influence[0] / observed - influence[1] / expected, alpha)
        return Figure(*(observed / expected * np.exp([0, -reach, reach])))

    @cached_property
    def _knots(self) -> Array:
        weights = np.ones(len(self.observed)) if self.cases.weights is None else self.cases.weights
        telling = len(self.predictions)
        if self.link == "logit":
            telling = min(np.sum(weights[self.observed == code] > 0) for code in (0, 1))
        levels = _KNOTS[4 if telling >= _EVENTS_FOR_FOUR_KNOTS else 3]
        linked = self._linked(self.predictions)
        knots = np.unique(np.quantile(linked, levels).round(12))
        return knots if len(knots) > 1 else np.unique(np.round([linked.min(), linked.max()], 12))

    def _basis(self, predictions: Array) -> Array:
        if len(self._knots) == 1:
            return np.ones((1, len(predictions)))
        return _spline(self._linked(predictions), self._knots)

    @cached_property
    def _smooth(self) -> _Fit:
        return self._regress(self._basis(self.predictions))

    def _covariance(self, influence: Array) -> Array:
        return influence @ influence.T / (self.units.count * (self.units.count - 1))

    def curve(self, grid: Array, alpha: float) -> Array:
        """The mean response at some predictions, and its pointwise limits, as rows."""
        basis, covariance = self._basis(grid), self._covariance(self._smooth.influence)
        reach = critical_value(alpha / 2) * np.sqrt(np.vecdot(basis.T @ covariance, basis.T))
        return self._means(self._smooth.coefficients @ basis + np.outer([0, -1, 1], reach))[0]

    def index(self, alpha: float) -> Figure:
        """The mean distance between the smooth curve and the predictions.

        Noise alone keeps that above 0, so no symmetric interval would cover a small one. The
        interval holds each multiple of the fitted distances that could well give this index.
        """
        fit = self._smooth
        if not np.isfinite(fit.influence).all():
            return Figure()
        distances = np.abs(
            self._means(fit.coefficients @ self._basis(self.predictions))[0] - self.predictions
        )
        (value,), of_rows = self._on_units(distances[None])

        shares = (np.arange(_POINTS) + 0.5) / _POINTS
        points = np.quantile(
            self.predictions, shares, weights=self._row_shares, method="inverted_cdf"
        )
        basis = self._basis(points)
        means, slopes = self._means(fit.coefficients @ basis)
        gaps = means - points
        covariance = self._covariance(np.vstack([fit.influence, of_rows]))
        sizes, axes = np.linalg.eigh(covariance)
        draws = _normal_draws(len(sizes)) @ (axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T)
        draws *= critical_value(alpha / 2, self.units.count - 1) / critical_value(alpha / 2)
        noise, seen = draws[:, :-1] @ (basis * slopes), np.abs(gaps).mean()

        def multiple(level: float) -> float:
            def excess(times: float) -> float:
                indices = np.abs(times * gaps + noise).mean(axis=1) + times * draws[:, -1]
                return float(np.quantile(indices, level) - seen)

            most = 2 + 10 * noise.std() / seen
            if excess(0) >= 0 or excess(most) <= 0:
                return 0.0 if excess(0) >= 0 else most
            return float(scipy.optimize.brentq(excess, 0, most, xtol=1e-3))

        # An index that happens to be very small is no evidence of one below the usual noise.
        floor = float(np.abs(noise).mean())
        if seen <= 1e-3 * floor:
            return Figure(value, 0.0, max(floor, value))
        low, high = value * multiple(1 - alpha / 2), value * multiple(alpha / 2)
        return Figure(value, min(low, value), max(high, value, floor))


FIGURES = {
    "calibration_slope": Calibration.slope,
    "oe_ratio": Calibration.ratio,
    "ici": Calibration.index,
}
