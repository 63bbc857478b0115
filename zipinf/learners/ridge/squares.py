"""Ridge regression for numbers, at every penalty from one singular value decomposition."""

from dataclasses import dataclass

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split
from zipinf.learners.tuning import inner_splits


@dataclass(frozen=True)
class PenalisedSquares:
    """Each model takes the penalty with the least error on training rows that it leaves out."""

    split: Split
    x: Array
    penalties: Array

    def coefficients(self) -> tuple[Array, Array]:
        """The intercept and the slopes, as one equation."""
        spectrum, chosen = self._tuned(np.arange(0))
        slopes = spectrum.beta(chosen[0]) @ spectrum.vt
        return np.array([spectrum.level - spectrum.centre @ slopes]), slopes[None]

    def with_drops(self, test: Array, drops: Array) -> Array:
        """The predictions of the whole model, and then of the model without each of `drops`."""
        spectrum, chosen = self._tuned(drops)
        out = np.empty((1 + len(drops), len(test)))
        for penalty in np.unique(chosen):
            out[chosen == penalty] = spectrum.predictions(penalty, test)[chosen == penalty]
        return out

    def _tuned(self, drops: Array) -> tuple["Spectrum", Array]:
        y = self.split.y
        weights = self.split.units.row_weights
        spectrum = Spectrum(self.x, y, weights, drops)
        if not self.split.units.clustered:
            errors = np.array([spectrum.leave_one_out(penalty) for penalty in self.penalties])
        else:
            errors = np.zeros((len(self.penalties), 1 + len(drops)))
            for train, held in inner_splits(self.split).pairs():
                inner = Spectrum(self.x[train], y[train], weights[train], drops)
                for step, penalty in enumerate(self.penalties):
                    residuals = y[held] - inner.predictions(penalty, self.x[held])
                    errors[step] += residuals**2 @ weights[held]
        return spectrum, self.penalties[errors.argmin(axis=0)]


class Spectrum:
    """With X = U S V' the centred and weighted rows, the slopes are V S (S² + λ)⁻¹ U'y.

    λ is the penalty times the number of rows. With W = (X'X + λ)⁻¹, dropping column j subtracts
    W[:, j] b_j / W[j, j] from the slopes b. Answers have the whole model first, then the drops.
    """

    def __init__(self, x: Array, y: Array, weights: Array, drops: Array) -> None:
        self.rows = len(y)
        self.shares = weights / weights.sum()
        self.centre = self.shares @ x
        self.level = self.shares @ y
        root = np.sqrt(self.rows * self.shares)
        self.y = (y - self.level) * root
        weighted = x - self.centre
        weighted *= root[:, None]
        self.u, self.s, self.vt = np.linalg.svd(weighted, full_matrices=False)
        self.projected = self.u.T @ self.y
        self.drops = drops
        self.v = self.vt[:, drops]
        # What each dropped column holds outside the row space, where only the penalty acts.
        self.outside = 1 - np.sum(self.v**2, axis=0)

    def _inverse(self, penalty: float) -> Array:
        return 1 / (self.s**2 + self.rows * penalty)

    def beta(self, penalty: float) -> Array:
        """The whole model's slopes, in the coordinates V."""
        return self.s * self._inverse(penalty) * self.projected

    def _shifts(self, penalty: float) -> tuple[Array, Array]:
        """W[j, j] and b_j / W[j, j], for each dropped column j."""
        diagonal = self._inverse(penalty) @ self.v**2 + self.outside / (self.rows * penalty)
        return diagonal, self.beta(penalty) @ self.v / diagonal

    def predictions(self, penalty: float, x: Array) -> Array:
        centred = x - self.centre
        rotated = centred @ self.vt.T
        whole = self.level + rotated @ self.beta(penalty)

        # x W[:, j] has a part inside the row space and a part outside it.
        inside = (rotated * self._inverse(penalty)) @ self.v
        outside = (centred[:, self.drops] - rotated @ self.v) / (self.rows * penalty)
        _, shift = self._shifts(penalty)
        change = (inside + outside) * shift
        return np.vstack([whole, whole - change.T])

    def leave_one_out(self, penalty: float) -> Array:
        """The sum over rows of (residual / (1 - leverage))²."""
        inverse = self._inverse(penalty)
        residual = self.y - self.u @ (self.s * self.beta(penalty))
        slack = 1 - self.shares - self.u**2 @ (self.s**2 * inverse)
        whole = np.sum((residual / slack) ** 2)

        diagonal, shift = self._shifts(penalty)
        pull = (self.u * (self.s * inverse)) @ self.v
        residuals = residual[:, None] + pull * shift
        slacks = slack[:, None] + pull**2 / diagonal
        return np.append(whole, np.sum((residuals / slacks) ** 2, axis=0))
