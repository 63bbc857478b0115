"""Least squares on the levels of some factors, with no dummy columns.

With D the first factor's dummies and E the others', the normal equations need only the tables
D'D, which is diagonal, D'E and E'E. The first factor's effects are eliminated, which leaves the
system (E'E - E'D (D'D)⁻¹ D'E) b = E'y - E'D (D'D)⁻¹ D'y. Values have a row for each column.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.errors import DataError

# Up to this many levels beyond the first factor's are solved exactly, and more by iteration.
_EXACT_LEVELS = 400
_TOLERANCE = 1e-12
_MOST_ITERATIONS = 20_000
_DENSE_CELLS_A_ROW = 4


class Tables(NamedTuple):
    """D'D, D'E and E'E, with weights. The last two may be sparse."""

    sizes: Array
    across: Any
    others: Any

    def less(self, part: "Tables") -> "Tables":
        return Tables(*(whole - some for whole, some in zip(self, part, strict=True)))


@dataclass(frozen=True, eq=False)
class Factors:
    codes: Array
    """Factors by rows. The first has the most levels, and the others' codes follow on."""
    starts: Array
    """Each factor's first code, and then the number of all the levels."""
    weights: Array | None
    dense_cells: int

    @classmethod
    def of(cls, codes: list[Array], weights: Array | None) -> "Factors":
        """Each factor's codes run from 0."""
        codes = sorted(codes, key=lambda own: -own.max())
        starts = np.cumsum([0, *(own.max() + 1 for own in codes)])
        numbered = np.array([own + start for own, start in zip(codes, starts[:-1], strict=True)])
        return cls(numbered, starts, weights, _DENSE_CELLS_A_ROW * len(codes[0]) + 10_000)

    def among(self, rows: Array) -> "Factors":
        weights = None if self.weights is None else self.weights[rows]
        return Factors(self.codes.take(rows, axis=1), self.starts, weights, self.dense_cells)

    @cached_property
    def sizes(self) -> Array:
        """Of every level."""
        each = [np.bincount(own, self.weights, self.starts[-1]) for own in self.codes]
        return np.sum(each, axis=0, dtype=float)

    def sums(self, values: Array) -> Array:
        """D'y beside E'y."""
        weighted = values if self.weights is None else values * self.weights
        sums = np.zeros((len(values), self.starts[-1]))
        for total, column in zip(sums, weighted, strict=True):
            for own in self.codes:
                total += np.bincount(own, column, self.starts[-1])
        return sums

    def _table(self, one: Array, other: Array, shape: tuple[int, int]) -> Any:
        if shape[0] * shape[1] <= self.dense_cells:
            cells = np.bincount(one * shape[1] + other, self.weights, shape[0] * shape[1])
            return cells.reshape(shape) * 1.0
        weights = np.ones(len(one)) if self.weights is None else self.weights
        return scipy.sparse.csr_array((weights, (one, other)), shape)

    @cached_property
    def tables(self) -> Tables:
        first, rest = int(self.starts[1]), int(self.starts[-1] - self.starts[1])
        others = self.codes[1:] - first
        across = sum(self._table(self.codes[0], own, (first, rest)) for own in others)
        among = sum(self._table(one, other, (rest, rest)) for one in others for other in others)
        return Tables(self.sizes[:first], across, among)

    def subtract(self, effects: Array, values: Array) -> None:
        """Take each row's effects out of `values`."""
        for column, own in zip(values, effects, strict=True):
            for codes in self.codes:
                column -= own.take(codes)

    def centre(self, values: Array) -> None:
        """Turn `values` into their residuals."""
        self.subtract(solve(self.tables, self.sums(values), self.sizes > 0), values)


def solve(tables: Tables, sums: Array, seen: Array) -> Array:
    """The effect of every level. Those that are not `seen` have no rows, and get 0."""
    first = len(tables.sizes)
    inverse = np.divide(1, tables.sizes, out=np.zeros(first), where=seen[:first])
    means = sums[:, :first] * inverse
    if sums.shape[1] == first:
        return means
    diagonal = tables.others.diagonal()
    scale = np.divide(1, diagonal, out=np.zeros(len(diagonal)), where=seen[first:]) ** 0.5
    target = (sums[:, first:] - means @ tables.across) * scale
    if len(scale) <= _EXACT_LEVELS:
        system = tables.others - tables.across.T @ (tables.across * inverse[:, None])
        system = system.toarray() if scipy.sparse.issparse(system) else system
        others = target @ scipy.linalg.pinvh(system * scale * scale[:, None], atol=1e-10) * scale
    else:
        sizes = np.sqrt(np.vecdot(means, sums[:, :first]) + np.vecdot(target, target))
        others = np.array(
            [_iterate(tables, inverse, scale, *one) for one in zip(target, sizes, strict=True)]
        )
    return np.hstack([means - (tables.across @ others.T).T * inverse, others])


def _iterate(tables: Tables, inverse: Array, scale: Array, target: Array, size: float) -> Array:
    """Conjugate gradients. A trace of ridge keeps rounding out of the system's null space."""
    back = tables.across.T

    def times(scaled: Array) -> Array:
        effects = scaled * scale
        product = tables.others @ effects - back @ (inverse * (tables.across @ effects))
        return product * scale + _TOLERANCE * scaled

    system = scipy.sparse.linalg.LinearOperator((len(scale),) * 2, times, dtype=float)
    found, failed = scipy.sparse.linalg.cg(
        system, target, rtol=0, atol=_TOLERANCE * size + 1e-300, maxiter=_MOST_ITERATIONS
    )
    if failed:
        raise DataError(
            "The absorbed factors are so weakly linked that their effects cannot be told apart. "
            "Absorb fewer of them."
        )
    return found * scale
