"""A large matrix kept as the product of a small dense one and a sparse one.

A factor of k levels on n rows has orthonormal coordinates with nk entries, none of them 0. As a
transform times the indicators, they take about k² + n operations to apply.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from zipinf.checks import Array


@dataclass(frozen=True, eq=False)
class Factored:
    """left @ right. It acts as that array would in products, and `np.asarray` multiplies it out."""

    left: Any
    right: Any
    # So that numpy leaves `array @ factored` to `__rmatmul__`.
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], self.right.shape[1]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def T(self) -> "Factored":
        return Factored(self.right.T, self.left.T)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array | int) -> Array:
        return (self.left[np.ravel(rows)] @ self.right).reshape(*np.shape(rows), self.shape[1])

    def __mul__(self, factors: Array | float) -> "Factored":
        """By a number, or by a column with one for each row."""
        diagonal = np.broadcast_to(factors, (len(self), 1)).ravel()
        return Factored(scipy.sparse.diags_array(diagonal) @ self.left, self.right)

    def __matmul__(self, matrix: Array) -> Array:
        return self.left @ (self.right @ matrix)

    def __rmatmul__(self, matrix: Array) -> Array:
        return np.ascontiguousarray((matrix @ self.left) @ self.right)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.left @ self.right, dtype)


Coordinates = Array | Factored
"""With a column for each row of the sample."""


def among(q: Coordinates, rows: Array) -> Coordinates:
    if isinstance(q, Factored):
        return Factored(q.left, q.right[:, rows])
    return q.take(rows, axis=1)


def gram(q: Coordinates, weights: Array | None) -> Array:
    """q W q', for weights that are not negative. None stands for weights of 1."""
    if isinstance(q, Factored):
        weighted = q.right if weights is None else q.right * weights
        return q.left @ ((weighted @ q.right.T) @ q.left.T)
    scaled = q if weights is None or (weights == 1).all() else q * np.sqrt(weights)
    return scaled @ scaled.T
