"""A design that is too large to hold, since each row of a sample stands for several of its rows."""

from dataclasses import dataclass, replace

import numpy as np

from zipinf import factored
from zipinf.checks import Array
from zipinf.factored import Factored

_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Products:
    """The rows Bᵢ ⊗ xᵢ, times a `transform`. It acts as that array would, as far as CR2 asks."""

    roots: Array
    """B, as rows by parts by equations."""
    x: Array
    transform: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.transform.shape[1]

    def __len__(self) -> int:
        return len(self.roots) * self.roots.shape[1]

    def _times(self, matrix: Array, rows: Array | slice) -> Array:
        equations, x = self.roots.shape[2], self.x[rows]
        slopes = matrix.reshape(equations, x.shape[1], -1).swapaxes(0, 1).reshape(x.shape[1], -1)
        return self.roots[rows] @ (x @ slopes).reshape(len(x), equations, -1)

    def __matmul__(self, matrix: Array) -> Array:
        product = self._times(self.transform @ matrix, slice(None))
        return product.reshape(len(self), *matrix.shape[1:])

    def __getitem__(self, rows: Array) -> Array:
        owners, parts = np.divmod(rows, self.roots.shape[1])
        distinct, places = np.unique(owners, return_inverse=True)
        return self._times(self.transform, distinct)[places.reshape(rows.shape), parts]

    def gram(self, weights: Array) -> Array:
        """With a weight for each of the sample's rows."""
        _, _, equations = self.roots.shape
        width, step = self.x.shape[1], max(1, _CELLS // (equations + self.x.shape[1]) ** 2)
        total = np.zeros((equations**2, width**2))
        for start in range(0, len(self.x), step):
            roots, x, own = (one[start : start + step] for one in (self.roots, self.x, weights))
            squares = (x[:, :, None] * (x * own[:, None])[:, None]).reshape(len(x), -1)
            total += (roots.mT @ roots).reshape(len(x), -1).T @ squares
        total = total.reshape(equations, equations, width, width).swapaxes(1, 2)
        return self.transform.T @ total.reshape(equations * width, -1) @ self.transform


Design = Array | Factored | Products


def gram(design: Design, weights: Array) -> Array:
    """Σ w d d', over the rows d."""
    if isinstance(design, Products):
        return design.gram(weights[:: design.roots.shape[1]])
    return factored.gram(design.T, weights)


def turned(design: Design, matrix: Array) -> Design:
    """The design times a matrix."""
    if isinstance(design, Products):
        return replace(design, transform=design.transform @ matrix)
    if isinstance(design, Factored):
        return Factored(design.left, design.right @ matrix)
    return design @ matrix
