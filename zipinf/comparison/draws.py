"""The slider, and the random sets a and b that open the zip in each fold."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy

from zipinf.checks import Array

_ENOUGH = 50
"""Chen et al.'s n0: how many units each model should be scored on alone."""
REDRAWS = 500
_BLOCKS = 24


def slider(units: float, tau: float | None = None) -> float:
    """The overlap τ: the user's, or else the automatic one."""
    if tau is not None:
        return tau
    if units <= 2 * _ENOUGH:
        return 0.0
    return min((units - 2 * _ENOUGH) / (units - _ENOUGH), 0.9)


def own_size(units: int, tau: float) -> int:
    """s, the size of a and of b in a fold."""
    size = round((1 - tau) * units / (2 - tau))
    return min(max(1, size), units // 2)


def draw(units: int, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    chosen = rng.choice(units, 2 * size, replace=False)
    return chosen[:size], chosen[size:]


class Redraws:
    """Sums over a and over b, for many zips at once. Each answer is redraws by models.

    A large fold is shuffled into blocks, and zips are made of whole blocks and scaled to the
    exact variance. All the redraws then cost about as much as one pass over the fold.
    """

    def __init__(self, influence: Array, size: int, shuffle: Array) -> None:
        self.influence, self.size = influence, size
        self.length = -(-size // _BLOCKS)
        self.taken = size // self.length
        count = len(shuffle) // self.length
        shuffled = influence.take(shuffle[: count * self.length], axis=1)
        self.shuffled = shuffled.reshape(len(influence), self.length, count)
        self.in_a, self.in_b = _patterns(count, self.taken)

    def sums(self) -> tuple[Array, Array]:
        blocks = self.shuffled.sum(axis=1)
        if self.length > 1:
            blocks -= blocks.mean(axis=1, keepdims=True)
            var_unit = np.vecdot(self.influence, self.influence) / (self.influence.shape[1] - 1)
            wanted = var_unit * self.size / self.taken
            found = np.maximum(blocks.var(axis=1, ddof=1), 1e-300)
            blocks *= np.sqrt(wanted / found)[:, None]
        return self.in_a @ blocks.T, self.in_b @ blocks.T

    def sums_of_squares(self) -> tuple[Array, Array]:
        blocks = np.square(self.shuffled).sum(axis=1) * self.size / (self.taken * self.length)
        return self.in_a @ blocks.T, self.in_b @ blocks.T


@lru_cache(maxsize=32)
def _patterns(count: int, taken: int) -> list[Any]:
    """Which blocks each redraw puts in a and in b. The shuffle makes a fixed table random."""
    rng = np.random.default_rng(0)
    members = np.stack([draw(count, taken, rng) for _ in range(REDRAWS)], axis=1)
    starts = np.arange(REDRAWS + 1) * taken
    tables = [
        scipy.sparse.csr_array((np.ones(side.size), side.ravel(), starts), (REDRAWS, count))
        for side in members
    ]
    # The sparse form pays only when a and b are a tiny part of the fold.
    return tables if count > 20 * taken else [table.toarray() for table in tables]
