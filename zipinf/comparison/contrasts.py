"""A comparison is a contrast of models' losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.crossfit.heldout import HeldOut

# Up to this many cells, a dense matrix of weights is faster than a sparse one.
_DENSE_CELLS = 2_000


@dataclass(frozen=True)
class Contrasts:
    """Test t's gain is the sum over j of shares[t, j] (loss[reduced[t, j]] - loss[full[t, j]]).

    Each test's shares add up to 1. A pair of models is a contrast with one term.
    """

    full: Array
    reduced: Array
    shares: Array

    @classmethod
    def of_pairs(cls, pairs: Sequence[tuple[int, int]] | Array) -> "Contrasts":
        """From the numbers of each test's full and reduced model."""
        numbers = np.array(pairs, int)
        return cls(numbers[:, :1], numbers[:, 1:], np.ones((len(numbers), 1)))

    def __len__(self) -> int:
        return len(self.shares)

    def of_full(self, values: Array) -> Array:
        """Each test's mean of one value for each model, over its full models."""
        return np.vecdot(self.shares, values[self.full])

    def of_reduced(self, values: Array) -> Array:
        return np.vecdot(self.shares, values[self.reduced])

    def gains(self, values: Array) -> Array:
        """The contrasts of an array that has a row for each model."""
        return self._weights @ values[: self._weights.shape[1]]

    @cached_property
    def _weights(self) -> Any:
        """Tests by models."""
        models = np.hstack([self.reduced, self.full])
        tests = np.repeat(np.arange(len(self)), models.shape[1])
        weights = np.hstack([self.shares, -self.shares])
        shape = (len(self), models.max() + 1)
        if shape[0] * shape[1] > _DENSE_CELLS:
            return scipy.sparse.csr_array((weights.ravel(), (tests, models.ravel())), shape)
        dense = np.zeros(shape)
        np.add.at(dense, (tests, models.ravel()), weights.ravel())
        return dense


def coinciding(held: HeldOut, pairs: Contrasts) -> Array:
    """Which pairs of models have predictions that agree up to rounding."""
    y = held.cases.y if held.cases.are_rows else held.predictions[0, 0, :0]
    same, size = np.ones(len(pairs), bool), np.abs(y).max(initial=0)
    # A few rows clear nearly every test, so the rest are rarely read.
    for rows in (slice(20), slice(None)):
        for predictions in held.predictions:
            full = predictions[pairs.full[same, 0], rows]
            reduced = predictions[pairs.reduced[same, 0], rows]
            typical_error = 1.0
            if full.shape[1:] == y[rows].shape:
                typical_error = np.abs(full - y[rows]).mean(axis=1, keepdims=True)
            close = np.abs(full - reduced) <= 1e-6 * typical_error + 1e-13 * size
            same[same] = close.reshape(len(close), -1).all(axis=1)
            if not same.any():
                return same
    return same
