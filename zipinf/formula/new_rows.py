"""Rows that a fitted model is asked to predict."""

from typing import NamedTuple

from zipinf.checks import Array


class NewRows(NamedTuple):
    x: Array
    """The design's columns. A gap holds a placeholder, and has 1 in its indicator."""
    offset: Array | None = None
    codes: tuple[Array, ...] = ()
    """For each factor of `Levels`, each row's level, or -1 if it is missing."""

    def among(self, rows: Array) -> "NewRows":
        offset = None if self.offset is None else self.offset[rows]
        return NewRows(take(self.x, rows), offset, tuple(one[rows] for one in self.codes))


def take(x: Array, rows: Array) -> Array:
    """Some rows of a design, still stored column by column."""
    return x.T.take(rows, axis=1).T
