"""Test whether residuals are correlated with some directions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipinf.association.residuals import Residuals
from zipinf.checks import Array
from zipinf.learners.penalised import Smoother
from zipinf.sample.kinds.base import LEAST_VARIANCE
from zipinf.sample.kinds.times import Cox
from zipinf.variance import signflip
from zipinf.variance.matrices import inverse_root, positive_part
from zipinf.variance.units import Units

_BATCH_CELLS = 5_000_000


def shortfall(scores: Array, modelled: Array) -> Array:
    """Where rare rows hold the variance, a sample that lacks them must not look precise."""
    return positive_part(modelled - scores.mT @ scores)


@dataclass(frozen=True)
class SignFlipTests:
    residuals: Residuals
    units: Units
    inflation: float = 1.0
    """Held-out residuals share their training rows, which makes a sum of scores this much wider."""

    def p_values(self, directions: Array) -> Array:
        """One test for each leading entry of `directions`, which is tests by rows by columns."""
        equations = self.residuals.values.shape[1]
        step = max(1, _BATCH_CELLS // (directions[0].size * equations))
        starts = range(0, len(directions), step)
        return np.concatenate([self._batch(directions[at : at + step]) for at in starts])

    def scores(self, directions: Array) -> tuple[Array, Array]:
        """Each row's, for every equation and column; and the model's covariance of their sum."""
        directions = directions * self.units.row_weights[:, None]
        values, variances, _ = self.residuals
        tests, rows, _ = directions.shape
        scores = (values[:, :, None] * directions[:, :, None, :]).reshape(tests, rows, -1)
        equations = range(values.shape[1])
        blocks = [
            [(directions.mT * variances[:, a, b]) @ directions for b in equations]
            for a in equations
        ]
        return scores, np.block(blocks)

    def _batch(self, directions: Array) -> Array:
        weighted = directions * self.units.row_weights[:, None]
        gram = weighted.mT @ weighted
        size = np.trace(gram, axis1=1, axis2=2)[:, None, None]
        whiten = inverse_root(gram / np.where(size > 0, size, 1), 1e-6)
        return self._flip(*self.scores(directions @ whiten))

    def one_sided(self, direction: Array) -> float:
        """Is the covariance positive? `direction` has a column for each equation."""
        scores, modelled = self.scores(direction[None])
        own = np.eye(direction.shape[1]).reshape(-1, 1)
        scores = scores @ own
        two_sided = float(self._flip(scores, own.T @ modelled @ own)[0])
        return two_sided / 2 if scores.sum() > 0 and two_sided < 1 else 1.0

    def _flip(self, scores: Array, modelled: Array) -> Array:
        unseen = self.residuals.trust * shortfall(scores, modelled)
        return signflip.p_values(self.units.totals(scores, axis=1), unseen, self.inflation)


@dataclass(frozen=True, kw_only=True)
class HazardTests(SignFlipTests):
    """For times, the scores of Cox's model: each direction is centred within the risk sets.

    An error in the baseline hazard then cancels, even for a term that sets the censoring.
    """

    cox: Cox
    eta: Array
    weights: Array
    """The sampling weights."""
    smoother: Smoother
    """Its features are taken out of each direction once more, now within the risk sets."""

    @cached_property
    def _expected(self) -> Array:
        return self.cox.expected(self.eta, self.weights)

    def _curved(self, u: Array) -> Array:
        return self.cox.compensators(u, self.eta, self.weights)[0]

    @cached_property
    def _projection(self) -> tuple[Array, Array]:
        features = self.smoother.features[:, 1:].T
        curved = self._curved(features)
        penalties = np.diag(self.smoother.penalties[1:] * self._expected.mean())
        inverse = np.linalg.pinv(curved @ features.T + penalties, 1e-12, hermitian=True)
        return curved.T @ inverse, features

    def scores(self, directions: Array) -> tuple[Array, Array]:
        tests, rows, q = directions.shape
        slopes, features = self._projection
        u = directions.mT.reshape(-1, rows)
        u = u - u @ slopes @ features
        scores = self.cox.scores_over_time(u, self.eta, self.weights).reshape(tests, q, rows)
        roots = self._curved(u) * np.sqrt(self.weights / np.maximum(self._expected, LEAST_VARIANCE))
        roots = roots.reshape(tests, q, rows)
        return scores.mT, roots @ roots.mT
