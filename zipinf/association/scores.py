"""Test whether residuals are correlated with some directions."""

from dataclasses import dataclass

import numpy as np

from zipinf.association.residuals import Residuals
from zipinf.checks import Array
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

    def _batch(self, directions: Array) -> Array:
        directions = directions * self.units.row_weights[:, None]
        gram = directions.mT @ directions
        size = np.trace(gram, axis1=1, axis2=2)[:, None, None]
        directions = directions @ inverse_root(gram / np.where(size > 0, size, 1), 1e-6)
        values, variances, _ = self.residuals
        tests, rows, _ = directions.shape
        scores = (values[:, :, None] * directions[:, :, None, :]).reshape(tests, rows, -1)
        # The model's covariance of the scores has a block for each pair of equations.
        equations = range(values.shape[1])
        blocks = [
            [(directions.mT * variances[:, a, b]) @ directions for b in equations]
            for a in equations
        ]
        return self._flip(scores, np.block(blocks))

    def one_sided(self, direction: Array) -> float:
        """Is the covariance positive? `direction` has a column for each equation."""
        direction = direction * self.units.row_weights[:, None]
        scores = np.vecdot(self.residuals.values, direction)
        modelled = np.einsum("ia,iab,ib->", direction, self.residuals.variances, direction)
        two_sided = float(self._flip(scores[None, :, None], modelled)[0])
        return two_sided / 2 if scores.sum() > 0 and two_sided < 1 else 1.0

    def _flip(self, scores: Array, modelled: Array) -> Array:
        unseen = self.residuals.trust * shortfall(scores, modelled)
        return signflip.p_values(self.units.totals(scores, axis=1), unseen, self.inflation)
