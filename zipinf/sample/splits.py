"""Which rows are held out together, and which train the fits that predict them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from zipinf.checks import Array

NEVER = -1
"""The fold of a row that is never held out."""


@dataclass(frozen=True, eq=False)
class Splits:
    labels: Array
    """Repeats by rows: the fold in which each row is held out, as 0, 1, ... or `NEVER`."""
    training: tuple[Array, ...] | None = None
    """Each fold's training rows, in a single repeat. None stands for all the other rows."""

    @classmethod
    def forward(cls, blocks: Array) -> "Splits":
        """Each of the blocks 1, 2, ... is predicted from those before it."""
        earlier = (np.flatnonzero(blocks <= block) for block in range(blocks.max()))
        return cls(blocks[None] - 1, tuple(earlier))

    @property
    def repeats(self) -> int:
        return len(self.labels)

    @property
    def folds(self) -> int:
        return int(self.labels[0].max()) + 1

    @property
    def fewest_training_rows(self) -> int:
        if self.training is not None:
            return min(map(len, self.training))
        largest = max(np.bincount(labels[labels != NEVER]).max() for labels in self.labels)
        return self.labels.shape[1] - int(largest)

    def tests(self, repeat: int = 0) -> list[Array]:
        """The rows of each fold."""
        return members(self.labels[repeat])

    def pairs(self, repeat: int = 0) -> Iterator[tuple[Array, Array]]:
        """Each fold's training rows and test rows."""
        for fold, test in enumerate(self.tests(repeat)):
            if self.training is None:
                yield np.flatnonzero(self.labels[repeat] != fold), test
            else:
                yield self.training[fold], test

    def only(self, repeats: slice) -> "Splits":
        return replace(self, labels=self.labels[repeats])

    def among(self, rows: Array) -> "Splits":
        """The folds of some rows that are scored, with no gap for a fold that has lost them all."""
        labels = [np.unique(repeat[rows], return_inverse=True)[1] for repeat in self.labels]
        return Splits(np.array(labels, self.labels.dtype))


def members(labels: Array) -> list[Array]:
    """The rows of each fold, in increasing order."""
    order = np.argsort(labels, kind="stable")
    starts = np.bincount(labels - np.int16(NEVER)).cumsum().tolist()
    return [order[start:stop] for start, stop in pairwise(starts)]
