"""Accept the user's table, and look up its columns by name."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from zipinf.errors import ArgumentError, DataError, listing, shorten, suggest
from zipinf.tables.columns import Column, settle
from zipinf.tables.frames import as_frame, as_series
from zipinf.tables.names import clean_name, spell

# The options whose values only say which rows belong together.
_GROUPINGS = ("cluster", "strata", "folds", "absorb")


class Table:
    """Settles each column on first use, so that unused columns cost and drop nothing."""

    def __init__(self, data: Any) -> None:
        self._frame = as_frame(data)
        self._settled: dict[str, Column] = {}
        self.index = self._frame.index
        names = [clean_name(header) for header in self._frame.headers]
        self.names = dict(zip(names, self._frame.headers, strict=True))
        if len(self.names) < len(names):
            twice = listing(name for name, count in Counter(names).items() if count > 1)
            raise DataError(f"The table has duplicate column names: {twice}. Rename or drop one.")
        if not len(self):
            raise DataError("The table has no rows.")

    @classmethod
    def of(cls, data: Any) -> "Table":
        """One that is already a `Table` keeps the columns that it has settled."""
        return data if isinstance(data, Table) else cls(data)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, name: str) -> Column:
        if name not in self._settled:
            self._settled[name] = settle(name, self.series(name))
        return self._settled[name]

    def series(self, name: str) -> pd.Series:
        """A column's cells as the user gave them."""
        return as_series(self._frame.column(self.names[name]))

    def not_numbers(self) -> list[str]:
        pairs = zip(self.names, self._frame.numeric, strict=True)
        return [name for name, numeric in pairs if not numeric]

    def refusal(self, name: str) -> str | None:
        """Why a column cannot be read in any way, as one of lists cannot."""
        try:
            self[name]
        except DataError as error:
            return str(error)
        return None

    def is_empty(self, name: str) -> bool:
        series = self.series(name)
        if series.dtype.kind in "biuf" and name not in self._settled:
            self._settled[name] = settle(name, series)
        elif not _is_blank(series.iloc[0]) or self.refusal(name):
            # Text is slow to settle, and the formula may yet take the column out.
            return False
        missing = self[name].missing
        return missing is not None and bool(missing.all())

    def option(self, argument: str, value: Any) -> Column:
        """The column that an argument names, or the array that it gives."""
        key, argument = argument, re.sub(r"(?<=^absorb) \d$", "", argument)
        self._check_one_column(argument, value)
        if isinstance(value, str) and value in self.index.names and value not in self.names:
            series = as_series(self.index.get_level_values(value))
            column = settle(value, series)
        elif np.ndim(value) == 0:
            name = clean_name(value)
            if name not in self.names:
                raise ArgumentError(f"{argument}: {self.unknown(name)}")
            series, column = self.series(name), self[name]
        elif np.shape(value) == (len(self),):
            check_order(argument, value, self.index)
            series = as_series(value)
            column = settle(key, series)
        else:
            raise ArgumentError(
                f"{argument} has shape {np.shape(value)}, but the table has {len(self):,} rows. "
                "Give one value for each row, or a column's name."
            )
        if argument in _GROUPINGS:
            _check_digits(argument, series)
        return column

    def _check_one_column(self, argument: str, value: Any) -> None:
        names = self._names_in(value)
        if not names:
            return
        if len(names) == 1:
            raise ArgumentError(f"{argument} takes a bare name: write {argument}={names[0]!r}.")
        message = f"{argument} takes one column, but was given {len(names)}: {listing(names)}."
        if argument == "absorb":
            raise ArgumentError(f"absorb takes a list: write absorb={names!r}.")
        if argument in _GROUPINGS:
            message += (
                " If one is nested in the other, as pupils are in schools, name the outer one. "
                f"For a group of each combination, pass data.groupby({names[:5]!r}).ngroup()."
            )
        if argument == "cluster":
            message += " Crossed (two-way) clusters are not supported."
        raise ArgumentError(message)

    def _names_in(self, value: Any) -> list[str]:
        """The columns that a value lists, as ["a", "b"], "~a + b" and data[["a", "b"]] do."""
        if isinstance(value, pd.DataFrame):
            parts = list(value.columns)
        elif isinstance(value, str) and clean_name(value) not in self.names:
            parts = re.split(r"[+,:*]", value.lstrip("~ "))
        elif isinstance(value, list | tuple | set | pd.Index) and len(value) != len(self):
            parts = [part for part in value if isinstance(part, str)]
        else:
            return []
        names = [clean_name(part) for part in parts]
        return names if all(name in self.names for name in names) else []

    def unknown(self, name: str) -> str:
        """Why a name may not be a column."""
        message = f"The table has no column {shorten(name)!r}."
        for separator in ";\t|,":
            joined = (header for header in self.names if separator in header)
            if any(name in re.split(rf"[{separator}\s\"']+", header) for header in joined):
                return f"{message} Its header was not split: read the file with sep={separator!r}."
        if name in self.index.names:
            return f"{message} It is the index: pass data.reset_index()."
        if name in self._first_cells():
            return (
                f"{message} That name is among its first cells, so a title may stand above the "
                "header: read the file with skiprows=."
            )
        longer = [other for other in self.names if other.startswith(name) and spell(other) != other]
        if longer:
            return f"{message} Did you mean {spell(longer[0])}, with the backticks?"
        message = f"{message} {suggest(name, self.names)}"
        if len(self.names) == 1 and len(self) < 10 and self._first_cells():
            message += " If this is a workbook's cover sheet, read the file with sheet_name=."
        return message

    def _first_cells(self) -> set[str]:
        """Under a one-cell title, pandas.read_csv moves the leading columns into the index."""
        cells = self.index[:10].to_frame().to_numpy().ravel().tolist()
        for header in self._frame.headers[:200]:
            head = self._frame.column(header)
            head = head.iloc[:10] if isinstance(head, pd.Series) else head[:10]
            cells += as_series(head).tolist()
        return {clean_name(cell) for cell in cells if isinstance(cell, str)}


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str | bytes):
        return not cell.strip()
    return pd.isna(cell) is True


def _check_digits(argument: str, series: pd.Series) -> None:
    """Long IDs that were stored as floats have lost their last digits, which merges groups."""
    if series.dtype.kind != "f":
        return
    precision = np.finfo(getattr(series.dtype, "numpy_dtype", series.dtype))
    largest = series.abs().max()
    if pd.notna(largest) and 2.0 ** (precision.nmant + 1) < largest < np.inf:
        raise DataError(
            f"{argument} holds IDs as large as {largest:.3g} in {precision.bits}-bit floats, which "
            "round neighbouring IDs to one. Read the column as text or as dtype='Int64'. If no "
            "digit is lost, pass it with .astype('category')."
        )


def check_order(name: str, value: Any, index: pd.Index) -> None:
    """Arrays match rows by position, which is unlikely to be meant if the labels disagree."""
    if not isinstance(value, pd.Series | pd.DataFrame) or value.index.equals(index):
        return
    if value.index.nlevels == index.nlevels and value.index.isin(index).all():
        raise ArgumentError(
            f"{name} has the same index labels as the data, in another order. Reorder it with "
            ".loc[data.index] to match by label, or pass .to_numpy() to match by position."
        )
