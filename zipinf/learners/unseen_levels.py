"""Give a row whose level the training rows lack its mean prediction over the levels they have."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.formula.levels import Levels
from zipinf.formula.new_rows import NewRows
from zipinf.learners.base import Split

_MOST_COPIES = 50
_MOST_CELLS = 20_000_000


class Lent(NamedTuple):
    """Rows to predict, followed by copies of the strangers among them, with other levels."""

    rows: NewRows
    strangers: Array
    shares: Array
    """How much each of a stranger's copies counts."""

    def averaged(self, predictions: Array) -> Array:
        """From models by all these rows, to models by the original ones."""
        own, copies = np.split(predictions, [-len(self.strangers) * len(self.shares)], axis=1)
        copies = copies.reshape(len(own), len(self.strangers), len(self.shares), *own.shape[2:])
        own[:, self.strangers] = np.average(copies, axis=2, weights=self.shares)
        return own


@dataclass(frozen=True, eq=False)
class Donors:
    """The training rows, as far as they are needed to lend their levels."""

    codes: Array
    """Rows by factors."""
    weights: Array
    y: Array
    unseen: tuple[Array, ...]
    """For each factor, whether they lack each level. A last entry answers for a gap."""

    @classmethod
    def of(cls, split: Split) -> "Donors | None":
        """None if they have every level."""
        sample, train = split.sample, split.train
        factors = () if sample.levels is None else sample.levels.factors
        unseen = tuple(np.append(one.sizes(train) == 0, False) for one in factors)
        if not any(lacking.any() for lacking in unseen):
            return None
        codes = np.column_stack([one.codes[train] for one in factors])
        y = sample.y.reshape(len(sample.y), -1)[train, 0]
        return cls(codes, split.units.row_weights, y, unseen)

    def lend(self, rows: NewRows, levels: Levels) -> Lent | None:
        """None if no row needs it."""
        pairs = zip(self.unseen, rows.codes, strict=True)
        flags = np.array([lacking[codes] for lacking, codes in pairs])
        strangers = np.flatnonzero(flags.any(axis=0))
        if not len(strangers):
            return None
        size, width = rows.x.shape
        most = int(np.clip(_MOST_CELLS // (len(strangers) * width), 1, _MOST_COPIES))
        donors, shares = self._chosen(np.flatnonzero(flags.any(axis=1)), most)
        longer = rows.among(np.append(np.arange(size), np.repeat(strangers, len(donors))))
        copies = np.arange(size, len(longer.x))
        for own, lacking, theirs in zip(longer.codes, self.unseen, self.codes.T, strict=True):
            lent = np.tile(theirs[donors], len(strangers))
            own[copies] = np.where(lacking[own[copies]], lent, own[copies])
        levels.recoded(longer.codes).write(longer.x, copies)
        return Lent(longer, strangers, shares)

    def _chosen(self, factors: Array, most: int) -> tuple[Array, Array]:
        """A row for each combination of these factors' levels, and its share of the rows.

        Of too many, those at even steps along their mean response stand for all.
        """
        codes = self.codes[:, factors]
        complete = (codes >= 0).all(axis=1)
        rows = np.flatnonzero(complete | ~complete.any())
        _, first, places = np.unique(codes[rows], axis=0, return_index=True, return_inverse=True)
        sizes = np.bincount(places.ravel(), self.weights[rows])
        if len(first) <= most:
            return rows[first], sizes
        means = np.bincount(places.ravel(), (self.weights * self.y)[rows]) / sizes
        order = np.lexsort((first, means))
        steps = (np.arange(most) + 0.5) / most * sizes.sum()
        return rows[first[order[np.searchsorted(np.cumsum(sizes[order]), steps)]]], np.ones(most)
