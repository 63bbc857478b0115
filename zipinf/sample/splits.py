"""Which rows are held out together, and which train the fits that predict them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from zipinf.checks import Array
from zipinf.variance.units import Units

NEVER = -1
"""The fold of a row that is never held out."""


@dataclass(frozen=True, eq=False)
class Splits:
    labels: Array
    """Repeats by rows: the fold in which each row is held out, as 0, 1, ... or `NEVER`."""
    training: tuple[Array, ...] | None = None
    """Each fold's training rows, in every repeat. None stands for all the other rows."""
    order: Array | None = None
    """In which a fold lists its rows, if not the table's. Random choices go by those places."""

    @classmethod
    def forward(cls, blocks: Array) -> "Splits":
        """Each of the blocks 1, 2, ... is predicted from those before it."""
        earlier = (np.flatnonzero(blocks <= block) for block in range(blocks.max()))
        return cls(blocks[None] - 1, tuple(earlier))

    @classmethod
    def expanding(cls, units: Units, count: int, order: Array | None = None) -> "Splits":
        """The first third of a series only trains. The rest makes up to `count` blocks.

        Each is predicted from all the times before it, but for the gap.
        """
        first = -(-(units.count - units.gap) // 3) + units.gap
        later = units.count - first
        if later <= 0:
            return cls(np.full((1, units.rows), NEVER), ())
        blocks = (units.of_rows - first) * min(count, later) // later
        return cls.from_the_past(np.maximum(blocks, NEVER), units, order)

    @classmethod
    def from_the_past(cls, labels: Array, units: Units, order: Array | None) -> "Splits":
        listed = np.arange(units.rows) if order is None else order
        steps = units.of_rows[listed]
        starts = (units.of_rows[rows].min() for rows in members(labels))
        return cls(
            labels[None], tuple(listed[steps < start - units.gap] for start in starts), order
        )

    @property
    def repeats(self) -> int:
        return len(self.labels)

    @property
    def folds(self) -> int:
        return int(self.labels[0].max()) + 1

    @property
    def vary(self) -> bool:
        """Whether the repeats have different folds."""
        return any(not np.array_equal(self.labels[0], labels) for labels in self.labels[1:])

    @property
    def twinned(self) -> bool:
        """Whether each of several draws of the folds serves two repeats in a row."""
        return self.repeats >= 4 and np.array_equal(self.labels[::2], self.labels[1::2])

    def in_twins(self) -> "Splits":
        """The first half of the draws, each twice."""
        return replace(self, labels=np.repeat(self.labels[: self.repeats // 2], 2, axis=0))

    @property
    def fewest_training_rows(self) -> int:
        if self.training is not None:
            return min(map(len, self.training))
        largest = max(np.bincount(labels[labels != NEVER]).max() for labels in self.labels)
        return self.labels.shape[1] - int(largest)

    def tests(self, repeat: int = 0) -> list[Array]:
        """The rows of each fold."""
        if self.order is None:
            return members(self.labels[repeat])
        return [self.order[places] for places in members(self.labels[repeat, self.order])]

    def pairs(self, repeat: int = 0) -> Iterator[tuple[Array, Array]]:
        """Each fold's training rows and test rows."""
        for fold, test in enumerate(self.tests(repeat)):
            if self.training is None:
                yield others(test, self.labels.shape[1], self.order), test
            else:
                yield self.training[fold], test

    def fewer(self, folds: int) -> "Splits":
        """With only so many folds held out. Of a series they are the latest."""
        if self.training is None:
            return replace(self, labels=np.where(self.labels < folds, self.labels, NEVER))
        labels = np.maximum(self.labels - max(self.folds - folds, 0), NEVER)
        return replace(self, labels=labels, training=self.training[-folds:])

    def only(self, repeats: slice) -> "Splits":
        return replace(self, labels=self.labels[repeats])

    def among(self, rows: Array) -> "Splits":
        """The folds of some rows that are scored, with no gap for a fold that has lost them all."""
        labels = np.full((self.repeats, len(rows)), NEVER, np.min_scalar_type(-self.folds))
        for own, repeat in zip(labels, self.labels[:, rows], strict=True):
            own[repeat != NEVER] = np.unique(repeat[repeat != NEVER], return_inverse=True)[1]
        order = None if self.order is None else np.argsort(np.argsort(self.order)[rows])
        return Splits(labels, order=order)


def deal(count: int, units: Units, groups: Array | None, rng: np.random.Generator) -> Array:
    """Each row's fold. `groups` marks the rows that the folds should share evenly, as classes."""
    order = rng.permutation(units.count)
    turns = np.arange(units.count) % count
    if units.clustered:
        # Clusters go by their rows of the rarest group and then by size, and in each round the
        # folds take their turns at random.
        sizes = units.totals(np.ones(units.rows))
        rare = np.zeros(units.count) if groups is None else units.totals(_in_rarest(groups))
        order = np.lexsort((order, -sizes, -rare))
        rounds = np.tile(np.arange(count), (-(-units.count // count), 1))
        turns = rng.permuted(rounds, axis=1).ravel()[: units.count]
    elif groups is not None:
        order = order[
            np.argsort(groups[order].astype(np.min_scalar_type(int(groups.max()))), kind="stable")
        ]
    labels = np.empty(units.count, np.min_scalar_type(-count))
    labels[order] = turns
    return units.by_row(labels)


def _in_rarest(groups: Array) -> Array:
    values, counts = np.unique(groups, return_counts=True)
    return groups == values[counts.argmin()]


def others(test: Array, rows: int, order: Array | None = None) -> Array:
    """All the rows that are not held out."""
    kept = np.ones(rows, bool)
    kept[test] = False
    return np.flatnonzero(kept) if order is None else order[kept[order]]


def members(labels: Array) -> list[Array]:
    """The rows of each fold, in increasing order."""
    order = np.argsort(labels, kind="stable")
    starts = np.bincount(labels - np.int16(NEVER)).cumsum().tolist()
    return [order[start:stop] for start, stop in pairwise(starts)]
