"""Give a row whose level the training rows lack its mean prediction over the levels they have."""

from dataclasses import dataclass, replace

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split

_MOST_COPIES = 50
_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class Copies:
    """A split whose test rows are followed by copies of the strangers among them."""

    split: Split
    strangers: Array
    """Their places among the test rows."""
    shares: Array
    """How much each of a stranger's copies counts."""

    @classmethod
    def of(cls, split: Split) -> "Copies | None":
        """None if the training rows have every level of the test rows."""
        sample, levels = split.sample, split.sample.levels
        if levels is None:
            return None
        unseen = [np.append(one.sizes(split.train) == 0, False) for one in levels.factors]
        pairs = list(zip(levels.factors, unseen, strict=True))
        flags = np.array([lacking[one.codes[split.test]] for one, lacking in pairs])
        strangers = np.flatnonzero(flags.any(axis=0))
        if not len(strangers):
            return None
        most = np.clip(_MOST_CELLS // (len(strangers) * sample.x.shape[1]), 1, _MOST_COPIES)
        concerned = [levels.factors[number].codes for number in np.flatnonzero(flags.any(axis=1))]
        donors, shares = _donors(split, np.column_stack(concerned), int(most))

        size = len(sample.y)
        rows = np.append(np.arange(size), np.repeat(split.test[strangers], len(donors)))
        copies = np.arange(size, len(rows))
        codes = []
        for one, lacking in pairs:
            own = one.codes[rows]
            lent = np.tile(one.codes[donors], len(strangers))
            own[copies] = np.where(lacking[own[copies]], lent, own[copies])
            codes.append(own)
        longer = replace(sample.among(rows), levels=levels.recoded(codes))
        levels.recoded(codes).write(longer.x, copies)
        test = np.append(split.test, copies)
        return cls(Split(longer, test, split.seed, split.train, split.notes), strangers, shares)

    def averaged(self, predictions: Array) -> Array:
        """From models by the longer test rows, to models by the original ones."""
        own, copies = np.split(predictions, [-len(self.strangers) * len(self.shares)], axis=1)
        copies = copies.reshape(len(own), len(self.strangers), len(self.shares), *own.shape[2:])
        own[:, self.strangers] = np.average(copies, axis=2, weights=self.shares)
        return own


def _donors(split: Split, codes: Array, most: int) -> tuple[Array, Array]:
    """A training row for each combination of levels, and its share of them.

    Of too many, those at even steps along their mean response stand for all.
    """
    train = split.train[(codes[split.train] >= 0).all(axis=1)]
    train = train if len(train) else split.train
    weights = np.ones(len(train)) if split.sample.weights is None else split.sample.weights[train]
    _, first, places = np.unique(codes[train], axis=0, return_index=True, return_inverse=True)
    sizes = np.bincount(places.ravel(), weights)
    if len(first) <= most:
        return train[first], sizes
    y = split.sample.y.reshape(len(codes), -1)[train, 0]
    order = np.lexsort((first, np.bincount(places.ravel(), weights * y) / sizes))
    steps = (np.arange(most) + 0.5) / most * sizes.sum()
    return train[first[order[np.searchsorted(np.cumsum(sizes[order]), steps)]]], np.ones(most)
