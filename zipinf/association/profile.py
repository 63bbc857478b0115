"""The cautious test and its interval, for contrasts that rest on few events or are infinite.

With few events the likelihood ratio test rejects too often when there are fewer than expected, and
the score test when there are more. The statistic is the smaller of the two, over a design effect.
The interval holds the values that this test does not reject.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.association.maximum import Maximum
from zipinf.checks import Array
from zipinf.variance.freedom import critical_value
from zipinf.variance.units import Units

_DOUBLINGS = 8
_TRACE = 1e-3
# The data say nothing of an infinite coefficient if 0 fits them as well as this.
_NO_EVIDENCE = 1e-3


class Held(NamedTuple):
    """The fit with the contrasts held at some value."""

    coefficients: Array
    inverse: Array
    statistic: float


def smaller_statistic(ratio: float, score: float) -> float:
    return min(ratio, score)


def _pairs(units: Units, values: Array) -> float:
    """Σ aᵢ'aⱼ over the pairs of different rows in one unit."""
    return float(np.sum(units.totals(values, axis=0) ** 2) - np.sum(values**2))


@dataclass
class Profile:
    fit: Maximum
    directions: Array
    """As in `Maximum`, for one test."""
    u: Array
    """The tested columns, less what the others explain."""
    solved: dict[float, Held] = field(default_factory=dict)

    @cached_property
    def _flat(self) -> Array:
        return self.fit.flat(self.directions)

    def _loss(self, coefficients: Array) -> float:
        return self.fit.likelihood.loss(coefficients @ self.fit.q, self.fit.regression.weights)

    @cached_property
    def _least_loss(self) -> float:
        return self._loss(self.fit.regression.coefficients)

    def _hold(self, start: Array) -> Held | None:
        if (regression := self.fit.bounded(start, self._flat)) is None:
            return None
        beta, root = regression.coefficients, regression.exact_root()
        slopes = regression.likelihood.gradient(beta @ self.fit.q, regression.weights)
        pull = root @ (slopes @ self.fit.q.T + regression.shrink(beta)).ravel()
        ratio = max(2 * (self._loss(beta) - self._least_loss), 0)
        return Held(beta, root.T @ root, smaller_statistic(ratio, float(pull @ pull)))

    @cached_property
    def _null(self) -> Held | None:
        start = self.fit.regression.start()
        along = self._flat @ np.linalg.lstsq(self._flat, start.ravel())[0]
        return self._hold(start - along.reshape(start.shape))

    def _noise(self, coefficients: Array) -> tuple[Array, Array]:
        """Each row's weighted residuals, and what the model says that their length is."""
        weights = self.fit.regression.weights
        roots, pearson = self.fit.likelihood.pearson(coefficients @ self.fit.q, weights)
        # The first class has no equation, and must count like the others.
        roots = np.concatenate([roots, -roots.sum(axis=2, keepdims=True)], axis=2)
        residuals = np.einsum("ipe,ip->ie", roots, pearson)
        deviations = np.sqrt(np.sum(roots**2, axis=(1, 2)))
        return weights[:, None] * residuals, (weights * deviations)[:, None]

    def design_effect(self, null: Held) -> float:
        """The score's variance over the information, under the null model.

        It is the dispersion times Kish's factor for weights and Moulton's for clusters.
        """
        sample = self.fit.span.sample
        units, weights = sample.units.stretches(), sample.units.row_weights[:, None]
        if not (sample.kind.has_dispersion or units.clustered or sample.weights is not None):
            return 1.0
        residuals, deviations = self._noise(null.coefficients)
        # Where the other terms separate the outcomes, a trace of the constant model settles 0 / 0.
        traces = [
            _TRACE * np.mean(part**2) * part.shape[1]
            for part in self._noise(self.fit.regression.start())
        ]
        dispersion = (np.sum(residuals**2) + traces[0]) / (np.sum(deviations**2) + traces[1])
        variance = np.sum((weights * self.u) ** 2)
        if (possible := dispersion * _pairs(units, deviations)) > 0:
            correlation = np.clip(_pairs(units, residuals) / possible, 0, 1)
            variance += correlation * max(_pairs(units, weights * self.u), 0)
        if sample.kind.has_dispersion:
            dispersion *= units.rows / max(units.rows - len(self.fit.q) + self.u.shape[1], 1)
        return float(dispersion * variance / np.sum(weights * self.u**2))

    def robust_statistic(self, null: Held) -> float:
        """The score statistic with the design's own variance, which k units cannot take past k."""
        scores = self.fit.scores(null.inverse @ self._flat, null.coefficients @ self.fit.q)
        covariance = self.fit.span.sample.units.covariance(scores[None])[0]
        total = scores.sum(axis=0)
        return float(total @ np.linalg.pinv(covariance, 1e-12, hermitian=True) @ total)

    @cached_property
    def _scale(self) -> float:
        """What the statistics are divided by."""
        assert self._null is not None
        units, scale = self.fit.span.sample.units, self.design_effect(self._null)
        has_design = units.clustered or units.weights is not None
        if has_design and self._null.statistic > _NO_EVIDENCE * scale:
            scale = max(scale, self._null.statistic / max(self.robust_statistic(self._null), 1e-9))
        return scale

    @cached_property
    def p_value(self) -> float:
        if self._null is None:
            return np.nan
        return float(scipy.special.chdtrc(self._flat.shape[1], self._null.statistic / self._scale))

    def _distance(self, value: float) -> float:
        """|z| for one contrast's value. It starts from the nearest value that has been tried."""
        if value not in self.solved:
            tried = min(self.solved, key=lambda other: abs(other - value))
            near, flat = self.solved[tried], self._flat[:, 0]
            moves = [move * (value - tried) / (move @ flat) for move in (near.inverse @ flat, flat)]
            starts = [near.coefficients + move.reshape(near.coefficients.shape) for move in moves]
            if (held := self._hold(min(starts, key=self._loss))) is None:
                return np.inf
            self.solved[value] = held
        return float(np.sqrt(self.solved[value].statistic / self._scale))

    def _crossing(self, start: float, step: float, z: float, stop: float = np.inf) -> float:
        """Where the verdict first changes, going from `start` in ever longer steps to `stop`."""

        def excess(value: float) -> float:
            return min(self._distance(value), 10 * z) - z

        last = start
        for doubling in range(_DOUBLINGS):
            value = start + np.sign(step) * min(abs(step) * 2**doubling, abs(stop - start))
            if (excess(value) > 0) != (excess(start) > 0):
                return float(scipy.optimize.brentq(excess, last, value, xtol=1e-5 * abs(step)))
            last = value
        return float(np.sign(step) * np.inf)

    def interval(self, alpha: float) -> tuple[float, float, float]:
        """One contrast's estimate and limits. The estimate is NaN if any value would fit."""
        regression, null, flat = self.fit.regression, self._null, self._flat[:, 0]
        infinite = self.fit.is_infinite(self.directions)[0]
        if null is None or (infinite and null.statistic < _NO_EVIDENCE * self._scale):
            return np.nan, -np.inf, np.inf
        estimate, z = float(regression.coefficients.ravel() @ flat), critical_value(alpha / 2)
        self.solved |= {0.0: null, estimate: Held(regression.coefficients, self.fit.inverse, 0.0)}
        std_error = np.sqrt(self._scale * (flat @ null.inverse @ flat))
        step = np.copysign(min(2 * std_error, 2 * np.linalg.norm(flat)), estimate)

        if self.p_value <= alpha:
            near = self._crossing(0.0, step, z, stop=estimate)
        else:
            near = self._crossing(0.0, -step, z)
        if infinite:
            estimate = far = np.copysign(np.inf, estimate)
        else:
            far = self._crossing(estimate, step, z)
        return estimate, min(near, far), max(near, far)
