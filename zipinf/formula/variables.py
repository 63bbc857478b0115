"""Read a column of new rows in the way that it was read in the original table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, listing
from zipinf.formula.values import as_factor, as_numbers, is_date, labels_of, recode
from zipinf.tables.columns import Column, settle
from zipinf.tables.table import Table
from zipinf.tables.text import fold


@dataclass(frozen=True)
class Variable:
    """What a column of the original table held."""

    name: str
    kind: str
    """`"numbers"`, `"labels"` or `"dates"`."""
    levels: tuple[str, ...] = ()
    ordered: bool = False
    level_values: Array | None = None
    """The levels as numbers, if that is what they were, for the user's own functions."""
    low: float = 0.0
    high: float = 0.0

    def read(self, table: Table) -> Column:
        """The column in a new table. A label that the original did not have counts as missing."""
        if self.name not in table.names:
            raise DataError(f"The new rows need every predictor. {table.unknown(self.name)}")
        column = table[self.name]
        if self.kind == "labels":
            return self._read_labels(table)
        if column.missing is not None and column.missing.all():
            return column
        if _kind(column) != self.kind:
            raise DataError(
                f"Column {self.name!r} holds {_kind(column)} in the new rows, but held {self.kind} "
                f"in the original table. {column.doubt or ''}".strip()
            )
        if column.doubt and self.kind == "numbers":
            # A code for "missing", such as -999, that the original table did not have.
            numbers = as_numbers(column.values)
            if np.any((numbers < self.low) | (numbers > self.high)):
                raise DataError(column.doubt)
        return column

    def _read_labels(self, table: Table) -> Column:
        values = table[self.name].values
        if not isinstance(values, pd.Categorical):
            # A few labels such as "1.10" look like numbers when the others are not there.
            cells = table.series(self.name)
            values = settle(self.name, cells.astype("category")).values
        self._check_spelling(as_factor(values).remove_unused_categories().categories)
        values = recode(values, self.levels, self.ordered)
        if self.level_values is not None:
            values = values.rename_categories(self.level_values)
        return Column(self.name, values, values.codes < 0)

    def _check_spelling(self, labels: pd.Index) -> None:
        """A new level is possible. The old ones in another case or another coding are a mistake."""
        unseen = labels[recode(pd.Categorical(labels), self.levels).codes < 0].tolist()
        folded = {fold(level) for level in self.levels}
        if len(unseen) < max(len(labels), 2):
            unseen = [label for label in unseen if fold(label) in folded]
        if unseen:
            raise DataError(
                f"Column {self.name!r} has the labels {listing(unseen)} in the new rows, but had "
                f"{listing(self.levels)} in the original table. Spell them in the same way."
            )


def describe(column: Column) -> Variable:
    kind = _kind(column)
    if kind == "dates":
        return Variable(column.name, kind)
    if kind == "numbers":
        numbers = as_numbers(column.values)
        low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        return Variable(column.name, kind, low=low, high=high)
    values: pd.Categorical = column.values
    levels = tuple(as_factor(values).categories)
    level_values = None
    if values.categories.dtype.kind in "biuf" and tuple(labels_of(values.categories)) == levels:
        level_values = np.array(values.categories.tolist())
    return Variable(column.name, kind, levels, bool(values.ordered), level_values)


def _kind(column: Column) -> str:
    if isinstance(column.values, pd.Categorical):
        return "labels"
    return "dates" if is_date(column.values) else "numbers"
