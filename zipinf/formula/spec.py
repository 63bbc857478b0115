"""A frozen design, which builds the same columns on new rows.

It is plain data, apart from any function of the user's own in `Factor.own`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf import limits
from zipinf.checks import Array
from zipinf.errors import listing
from zipinf.formula import coding
from zipinf.formula.coding import Values
from zipinf.formula.naming import Source
from zipinf.formula.new_rows import NewRows
from zipinf.formula.recipes import Recipe
from zipinf.formula.variables import Variable
from zipinf.tables.columns import Column
from zipinf.tables.rows import incomplete
from zipinf.tables.table import Table


@dataclass(frozen=True)
class Spec:
    variables: tuple[Variable, ...]
    """The columns that new rows must have."""
    recipes: tuple[Recipe, ...]
    blocks: tuple[tuple[int, ...], ...]
    """The recipes that each block of columns multiplies, in the order of the design."""
    column_names: tuple[str, ...]
    column_sources: tuple[Source, ...]

    offsets: tuple[Recipe, ...] = ()
    with_gaps: tuple[int, ...] = ()
    """The recipes whose missing cells are kept. Each block that has one has an indicator too."""

    def build(self, data: Any) -> tuple[NewRows, Array]:
        """Each row of a table, and a flag for the rows that are usable. It needs no response.

        A row is not usable if it has a level that the design has not seen, a term that is
        undefined, or a missing cell where the design kept none. Its columns are all NaN.
        """
        table = Table.of(data)
        limits.check_size("The design", len(table), len(self.column_names), "Pass fewer rows.")
        columns = {variable.name: variable.read(table) for variable in self.variables}
        computed = [_compute(recipe, columns, table) for recipe in self.recipes]
        offsets = [_compute(recipe, columns, table) for recipe in self.offsets]

        usable = np.ones(len(table), bool)
        for number, one in enumerate([*computed, *offsets]):
            usable &= ~one.undefined | (one.missing & (number in self.with_gaps))
        x = self._columns(computed, len(table))
        usable &= np.isfinite(x).all(axis=0)
        x[:, ~usable] = np.nan

        offset = np.sum([one.values.ravel() for one in offsets], axis=0) if offsets else None
        used = (computed[number].values for number in sorted(set().union(*self.blocks)))
        codes = tuple(values.codes for values in used if isinstance(values, pd.Categorical))
        return NewRows(x.T, offset, codes), usable

    def faults(self, data: Any, unusable: Array) -> list[str]:
        """Why some rows of a table are not usable, in words."""
        table, faults = Table.of(data), []
        columns = {variable.name: variable.read(table) for variable in self.variables}
        explained = np.zeros(len(table), bool)
        for variable in self.variables:
            lacking, blank = columns[variable.name].missing, table[variable.name].missing
            lacking = unusable & (False if lacking is None else lacking)
            blank = lacking & (False if blank is None else blank)
            if blank.any():
                faults.append(f"{variable.name!r} is missing ({blank.sum():,})")
            if (unseen := lacking & ~blank).any():
                levels = listing(pd.unique(table.series(variable.name)[unseen].astype(str)))
                faults.append(f"{variable.name!r} has the new level {levels} ({unseen.sum():,})")
            explained |= lacking
        for recipe in (*self.recipes, *self.offsets):
            if count := np.sum(_compute(recipe, columns, table).undefined & unusable & ~explained):
                what = "has a new level" if recipe.coding.levels else "is undefined"
                faults.append(f"{recipe.factor.label} {what} ({count:,})")
        return faults or ["a product of terms is too large"]

    def _columns(self, computed: list["_Computed"], rows: int) -> Array:
        """With a row for each column."""
        x = np.zeros((len(self.column_names), rows))
        start, indicators = 0, []
        for block in self.blocks:
            codings = [self.recipes[number].coding for number in block]
            out = x[start : start + math.prod(one.width for one in codings)]
            coding.write_block(out, [computed[number].values for number in block], codings)
            start += len(out)
            if not set(block).isdisjoint(self.with_gaps):
                indicators.append(np.any([computed[number].missing for number in block], axis=0))
        if indicators:
            x[start : start + len(indicators)] = indicators
        return x


class _Computed(NamedTuple):
    values: Values
    """With 0, or no level, where a cell is missing."""
    missing: Array
    undefined: Array
    """Whether a row has no value, for that or any other reason."""


def _compute(recipe: Recipe, columns: Mapping[str, Column], table: Table) -> _Computed:
    rows = len(table)
    own = [columns[name] for name in recipe.factor.columns]
    lacking = incomplete(own)
    if lacking is None:
        values = recipe.compute({column.name: column.values for column in own})
        return _Computed(values, np.zeros(rows, bool), coding.undefined(values))

    present, levels = np.flatnonzero(~lacking), recipe.coding.levels
    filled = np.full(rows, -1) if levels else np.zeros((rows, recipe.coding.width))
    if len(present):
        found = recipe.compute({column.name: column.take(present) for column in own})
        if isinstance(found, pd.Categorical):
            filled[present] = found.codes
        else:
            filled[present] = found.reshape(len(present), -1)
    values = pd.Categorical.from_codes(filled, levels) if levels else filled
    # An unseen level is lacking too, but is no gap.
    blank = incomplete(table[column.name] for column in own)
    missing = np.zeros(rows, bool) if blank is None else blank
    return _Computed(values, missing, coding.undefined(values) | lacking)
