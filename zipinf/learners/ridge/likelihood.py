"""Ridge regression by penalised maximum likelihood, as for classes."""

from collections.abc import Iterator

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split
from zipinf.learners.linear.likelihood import Regression
from zipinf.learners.tuning import best_step
from zipinf.sample.words import words_for

_DROPS_AT_ONCE = 200


class PenalisedLikelihood:
    """The penalty is cross-validated. A model that is one column short keeps the whole's."""

    def __init__(self, split: Split, x: Array, penalties: Array) -> None:
        self.split = split
        self.x = x
        # The solution lies in the row space, which is the smaller one when columns outnumber rows.
        self.axes = np.linalg.svd(x, full_matrices=False).Vh
        self.rotated = _with_intercept(x @ self.axes.T)
        self.penalties = len(x) * penalties
        self.penalty = self.penalties[best_step(split, self._path)]

    def _path(self, train: Array, held: Array) -> Iterator[Array]:
        model = self._regression(self.rotated[:, train], train)
        for penalty in self.penalties:
            model.penalty[1:] = penalty
            model.fit(model.coefficients)
            yield model.predictions(model.coefficients @ self.rotated[:, held])

    def _regression(self, q: Array, rows: Array | slice) -> Regression:
        likelihood = self.split.kind.likelihood(self.split.y[rows])
        assert likelihood is not None
        weights = self.split.weights
        return Regression.of(q, likelihood, None if weights is None else weights[rows])

    def _fitted(self, q: Array, start: Array | None = None) -> Regression:
        model = self._regression(q, slice(None))
        model.penalty[1:] = self.penalty
        if not model.fit(start):
            raise ArithmeticError(
                f"ridge {words_for(self.split.kind).linear_name} did not converge"
            )
        return model

    def coefficients(self) -> tuple[Array, Array]:
        """The intercepts and the slopes, with a row for each equation."""
        beta = self._fitted(self.rotated).coefficients
        return beta[:, 0], beta[:, 1:] @ self.axes

    def with_drops(self, test: Array, drops: Array) -> Array:
        """The predictions of the whole model, and then of the model without each of `drops`."""
        q = _with_intercept(self.x)
        whole = self._fitted(q, np.column_stack(self.coefficients()))
        coefficients = [whole.coefficients[None]]
        for first in range(0, len(drops), _DROPS_AT_ONCE):
            places = 1 + drops[first : first + _DROPS_AT_ONCE]
            dropped = np.arange(len(q)) == places[:, None]
            beta, converged = whole.without(dropped[..., None].astype(float))
            for slow in np.flatnonzero(~converged):
                beta[slow] = self._fitted(np.where(dropped[slow, :, None], 0, q)).coefficients
            coefficients.append(beta)
        return whole.predictions(np.concatenate(coefficients) @ _with_intercept(test))


def _with_intercept(x: Array) -> Array:
    """Transposed, with a first row of ones."""
    return np.vstack([np.ones(len(x)), x.T])
