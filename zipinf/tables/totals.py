"""Refuse a spreadsheet's row of totals, which would be a huge outlier."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, listing
from zipinf.tables.columns import Column

_FEWEST_ROWS = 10
# One cell of a skewed column can equal the others' sum by chance. So a row of totals must agree in
# three digits between its columns, and somewhere be three times as large as any other row.
_PRECISION = 1e-3
_TOWERS = 3
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|all|overall|mean|average", re.IGNORECASE)


class _Summed(NamedTuple):
    name: str
    values: Array
    total: float
    cells: int

    def gap(self, row: int) -> float:
        """How far a cell is from the sum of the others, which may include a row of means."""
        cell = float(self.values[row])
        rest = self.total - cell
        without_mean = rest * (self.cells - 2) / (self.cells - 1)
        return min(abs(cell - rest), abs(cell - without_mean))

    def rounding(self, row: int, power: float) -> float:
        """Of a cell that was worked out before the others were rounded: 3.5 standard errors."""
        first = self.values[: 2 * _FEWEST_ROWS].tolist()
        step = min((_step(cell) for cell in first if not math.isnan(cell)), default=0.0)
        cell = float(self.values[row])
        return _step(cell) / 2 + step * self.cells**power + 1e-6 * abs(cell)

    def is_sum(self, row: int) -> bool:
        return self.gap(row) <= self.rounding(row, 0.5)

    def is_summary(self, row: int) -> bool:
        """Whether a cell is blank, or the sum or the mean of the others."""
        cell = float(self.values[row])
        mean = (self.total - cell) / (self.cells - 1)
        return math.isnan(cell) or self.is_sum(row) or abs(cell - mean) <= self.rounding(row, -0.5)

    def precision(self, row: int) -> float:
        """The gap, or the last digit, as a share of the cell."""
        cell = float(self.values[row])
        return max(self.gap(row), _step(cell) / 2) / abs(cell)

    def towers(self, row: int) -> bool:
        sizes = np.abs(self.values)
        return np.count_nonzero(_TOWERS * sizes > sizes[row]) == 1


def check_totals(columns: list[Column]) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        summed = [summary for summary in map(_sum, columns) if summary]
    if not summed:
        return
    last = max(_last_filled(column.values) for column in summed)
    if names := _totals_in(last, summed):
        raise DataError(
            f"The table's last row is the total of the others in {listing(names)}. Remove it, as "
            "with pandas.read_csv(..., skipfooter=1)."
        )
    labelled = any(_says_summary(last, column) for column in columns)
    if labelled and all(column.is_summary(last) for column in summed):
        raise DataError(
            "The table's last row is the total of the others, or their mean, and its label says "
            "so. Remove it, as with pandas.read_csv(..., skipfooter=1)."
        )
    # Totals also stand first, above a row of means, or wherever sorting put them. Any column's
    # largest cell finds them. As that cell is picked for its size, one column proves nothing.
    largest = int(np.nanargmax(np.abs(summed[0].values)))
    if largest != last and len(names := _totals_in(largest, summed)) > 1:
        raise DataError(
            f"Row {largest + 1:,} of the table is the total of the others in {listing(names)}. "
            "Remove it, and any other row of summaries."
        )


def _sum(column: Column) -> _Summed | None:
    values = column.values
    if not isinstance(values, np.ndarray) or column.has_infinity:
        return None
    filled = values if column.missing is None else values[~column.missing]
    if len(filled) < _FEWEST_ROWS:
        return None
    return _Summed(column.name, values, float(filled.sum()), len(filled))


def _step(cell: float) -> float:
    """The unit of a number's last decimal: 0.01 for 3.25, 1 for 40, and 0 if it is not rounded."""
    decimals = len(repr(cell).partition(".")[2].rstrip("0"))
    return 10.0**-decimals if decimals <= 8 and "e" not in repr(cell) else 0.0


def _last_filled(values: Array) -> int:
    if not math.isnan(values[-1]):
        return len(values) - 1
    return int(np.flatnonzero(~np.isnan(values))[-1])


def _says_summary(row: int, column: Column) -> bool:
    labels = column.values
    if not isinstance(labels, pd.Categorical) or not _SUMMARY.fullmatch(str(labels[row])):
        return False
    # A label that other rows share, as "average" between "poor" and "good", is a level.
    return bool(np.count_nonzero(labels.codes == labels.codes[row]) == 1)


def _totals_in(row: int, columns: list[_Summed]) -> list[str]:
    """The columns whose cell in this row is a total, if the row as a whole is one of totals."""
    near = (column for column in columns if column.gap(row) < abs(column.values[row]) / 5)
    sums = [column for column in near if column.is_sum(row)]
    if not any(column.towers(row) for column in sums):
        return []
    precision = math.prod(column.precision(row) for column in sums)
    if all(column.is_summary(row) for column in columns):
        found = precision <= _PRECISION
    else:
        # Another cell may be a rate or a median, but then two totals must agree twice as well.
        found = len(sums) > 1 and precision <= _PRECISION**2
    return [column.name for column in sums] if found else []
