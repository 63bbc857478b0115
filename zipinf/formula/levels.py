"""How the factors' levels make the columns of a design, so that a row can be given other levels.

Each such column is a product of numbers, perhaps of none, and one contrast of each of its factors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.formula.coding import Values
from zipinf.formula.recipes import Recipe
from zipinf.formula.terms import Term


@dataclass(frozen=True)
class CodedFactor:
    label: str
    codes: Array
    """Each row's level, or -1 if it is missing."""
    count: int
    contrasts: Array | None
    """As in `Coding`."""
    columns: Array
    """Those of the design that it is a part of."""
    places: Array
    """Which of its contrasts each of them has."""

    def coding(self, codes: Array) -> Array:
        """What it brings to each of its columns, for rows with these levels."""
        if self.contrasts is None:
            return codes[:, None] == self.places + 1
        return self.contrasts[codes][:, self.places]

    def sizes(self, rows: Array, weights: Array | None = None) -> Array:
        """How many of some rows each level has."""
        return np.bincount(self.codes[rows] + 1, weights, self.count + 1)[1:]


@dataclass(frozen=True)
class Levels:
    factors: tuple[CodedFactor, ...]
    columns: Array
    """Those that any factor is a part of, in increasing order."""
    numbers: Array
    """For each of them, the column that is the product of its numbers, or -1 if it has none."""

    @property
    def interact(self) -> bool:
        """Whether any column has more to it than one factor."""
        parts = sum(len(factor.columns) for factor in self.factors)
        return parts > len(self.columns) or bool((self.numbers >= 0).any())

    def write(self, x: Array, rows: Array) -> None:
        """Make these rows of a design agree with the factors' codes and the rows' own numbers."""
        products = np.where(self.numbers < 0, 1.0, x[np.ix_(rows, self.numbers)])
        for factor in self.factors:
            own = np.searchsorted(self.columns, factor.columns)
            products[:, own] *= factor.coding(factor.codes[rows])
        x[np.ix_(rows, self.columns)] = products

    def recoded(self, codes: Sequence[Array]) -> "Levels":
        pairs = zip(self.factors, codes, strict=True)
        return replace(self, factors=tuple(replace(one, codes=new) for one, new in pairs))

    def among(self, rows: Array) -> "Levels":
        return self.recoded([factor.codes[rows] for factor in self.factors])

    def with_copies(self, copied: Array, first: int) -> "Levels":
        """For the design with copies of some columns added, from the place `first` on."""

        def extended(columns: Array, values: Array) -> tuple[Array, Array]:
            own = np.flatnonzero(np.isin(copied, columns))
            originals = np.searchsorted(columns, copied[own])
            return np.append(columns, first + own), np.append(values, values[originals])

        factors = []
        for factor in self.factors:
            columns, places = extended(factor.columns, factor.places)
            factors.append(replace(factor, columns=columns, places=places))
        return Levels(tuple(factors), *extended(self.columns, self.numbers))


def find(
    positions: Mapping[Term, range],
    values: Mapping[int, Values],
    recipes: Mapping[int, Recipe],
    missing: Mapping[int, Array],
) -> Levels | None:
    """None for a design with no factor. The mappings are by the factors' numbers."""
    coded = {n: one for n, one in values.items() if isinstance(one, pd.Categorical)}
    own_columns: dict[int, list[Array]] = {}
    own_places: dict[int, list[Array]] = {}
    columns, numbers = [], []
    for block, span in positions.items():
        if not span or block.isdisjoint(coded):
            continue
        # Within a block, the first of its factors and numbers varies fastest.
        parts = sorted(block)
        widths = [recipes[part].coding.width for part in parts]
        places = dict(zip(parts, np.unravel_index(range(len(span)), widths, "F"), strict=True))
        columns.append(np.array(span))
        for part in block.intersection(coded):
            own_columns.setdefault(part, []).append(columns[-1])
            own_places.setdefault(part, []).append(places.pop(part))
        if places:
            widths = [recipes[part].coding.width for part in places]
            within = np.ravel_multi_index(tuple(places.values()), widths, order="F")
            numbers.append(positions[frozenset(places)].start + within)
        else:
            numbers.append(np.full(len(span), -1))
    if not columns:
        return None
    factors = tuple(
        CodedFactor(
            label=recipes[part].factor.label,
            codes=np.where(missing.get(part, False), -1, coded[part].codes).astype(np.int16),
            count=len(recipes[part].coding.levels),
            contrasts=recipes[part].coding.contrasts,
            columns=np.concatenate(own_columns[part]),
            places=np.concatenate(own_places[part]),
        )
        for part in sorted(own_columns)
    )
    return Levels(factors, np.concatenate(columns), np.concatenate(numbers))
