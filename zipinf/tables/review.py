"""Decide which columns the dot stands for, and whether those in use are fit for it."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, FormulaError, listing, warn
from zipinf.tables.columns import Column
from zipinf.tables.identifiers import doubt_identifier, is_row_number
from zipinf.tables.rows import KEEPING, incomplete
from zipinf.tables.table import Table
from zipinf.tables.text import is_word_above_numbers

_FEWEST_ROWS = 10
# A linear fit needs more training rows than columns, and some rows are held out.
_ROWS_PER_COLUMN = 1.5
_MOST_LISTED = 20


Rewrite = Callable[[Sequence[str], Collection[str]], str | None]
"""Gives the formula without some columns, of which the second lot are written out in it."""


class Use(NamedTuple):
    """How a formula uses a column."""

    name: str
    response: bool
    from_dot: bool
    """Whether it is there only because of the dot."""
    converted: bool
    """Whether the user has said how to read it, as with factor() or as.numeric()."""
    optional: bool = False
    """Whether a row is kept when this column is missing."""


def dot_columns(table: Table, reserved: Collection[str]) -> tuple[list[str], list[str]]:
    """The columns that the dot stands for, and those that it passes over."""
    kept, skipped = [], []
    for name in table.names:
        if name in reserved:
            continue
        if is_row_number(table, name) or table.is_empty(name):
            skipped.append(name)
        else:
            kept.append(name)
    if not kept:
        taken = [name for name in table.names if name in reserved]
        message = (
            "`.` stands for no columns. It leaves out the response and the columns that options "
            f"name ({listing(taken)})"
        )
        if skipped:
            message += f", and row numbers and empty columns ({listing(skipped)})"
        raise FormulaError(f"{message}. The table has no others: name the predictors instead.")
    return kept, skipped


def warn_of_skipped(skipped: Sequence[str]) -> None:
    warn(
        f"`.` leaves out {listing(skipped)}: row numbers, row names or an empty column. To use "
        "such a column, name it in the formula."
    )


def check_uses(table: Table, uses: Sequence[Use], leave_out: Rewrite) -> None:
    """Refuse, in one error, all the columns that cannot be used as they stand."""
    faults: dict[Use, str] = {}
    for use in uses:
        if fault := _fault(table, use):
            faults[use] = fault
    sound = [use for use in uses if use not in faults]
    # While there is an error anyway, spare the user the next one, of too few rows for the terms.
    needed = max(_FEWEST_ROWS, _ROWS_PER_COLUMN * _width(table, sound)) if faults else _FEWEST_ROWS
    faults |= _emptiest(table, [use for use in sound if not use.optional], needed)
    faults |= _infinite(table, [use for use in sound if use not in faults])
    if faults:
        lines = [*_list(faults, uses), *_blame_first_row(table, faults)]
        lines += _foresee_width(table, [use for use in uses if use not in faults])
        raise DataError("\n".join([*lines, *_advise(faults, uses, leave_out)]))
    for name in dict.fromkeys(use.name for use in uses):
        if remark := table[name].remark:
            warn(remark)


def _fault(table: Table, use: Use) -> str | None:
    if refusal := table.refusal(use.name):
        return refusal
    column = table[use.name]
    if column.doubt and not use.converted:
        return column.doubt
    return doubt_identifier(table, column) if use.from_dot else None


def _count(missing: Array | None) -> int:
    return 0 if missing is None else int(np.count_nonzero(missing))


def _width(table: Table, uses: list[Use]) -> int:
    """About how many columns the design will have."""
    columns = (table[use.name].values for use in uses)
    return sum(len(c.categories) - 1 if isinstance(c, pd.Categorical) else 1 for c in columns)


def _emptiest(table: Table, uses: list[Use], needed: float) -> dict[Use, str]:
    """If missing cells leave fewer rows than are needed, the predictors to do without."""
    n = len(table)
    columns = [table[use.name] for use in uses]
    left = n - _count(incomplete(columns))
    if left >= min(needed, 0.75 * n):
        return {}
    lost = incomplete([table[use.name] for use in uses if use.response])
    available = n - _count(lost)
    if available < _FEWEST_ROWS:
        return {}
    # Take the fullest columns first, for as long as enough of the rows with a response remain.
    enough = max(available / 2, min(needed, 0.75 * available))
    verdict = f"Only {left} rows are left" if left else "No rows are left"
    faults = {}
    for use in sorted(uses, key=lambda use: _count(table[use.name].missing)):
        missing = table[use.name].missing
        if missing is None:
            continue
        both = missing if lost is None else lost | missing
        if n - _count(both) >= enough:
            lost = both
        else:
            faults[use] = (
                f"{verdict}, as column {use.name!r} is missing in {_count(missing):,} of {n:,} "
                f"rows. Leave it out, or impute it. {KEEPING}"
            )
    return faults


def _infinite(table: Table, uses: list[Use]) -> dict[Use, str]:
    """The dot's columns with an infinite cell in a complete row. A function may mend others."""
    suspects = [use for use in uses if use.from_dot and table[use.name].has_infinity]
    if not suspects:
        return {}
    lost = incomplete([table[use.name] for use in uses if not use.optional])
    rows = None if lost is None else ~lost
    faults = {}
    for use in suspects:
        if fault := _doubt_infinite(table[use.name], rows):
            faults[use] = fault
    return faults


def _doubt_infinite(column: Column, rows: Array | None) -> str | None:
    infinite = np.isinf(column.take(rows))
    if not infinite.any():
        return None
    return (
        f"Column {column.name} is infinite or undefined in {infinite.sum():,} of "
        f"{len(infinite):,} rows. Remove those rows, or leave the column out."
    )


def _list(faults: dict[Use, str], uses: Sequence[Use]) -> list[str]:
    by_name = {use.name: faults[use] for use in uses if use in faults}
    lines = list(by_name.values())
    if len(lines) > 1:
        names = list(by_name)
        lines = [f"- {line}" for line in lines[:_MOST_LISTED]]
        lines.insert(0, f"{len(names):,} columns cannot be used as they stand:")
        if len(names) > _MOST_LISTED:
            lines.append(f"- And likewise {listing(names[_MOST_LISTED:], 200)}.")
    return lines


def _blame_first_row(table: Table, faults: Collection[Use]) -> list[str]:
    names = {use.name for use in faults}
    heads = (table.series(name).iloc[:10].tolist() for name in names)
    if sum(map(is_word_above_numbers, heads)) < 2:
        return []
    return ["The first row may hold units or a second header: read the file with skiprows=[1]."]


def _foresee_width(table: Table, sound: list[Use]) -> list[str]:
    width = _width(table, [use for use in sound if not use.response])
    rows = len(table) - _count(incomplete(table[use.name] for use in sound if not use.optional))
    if rows >= _ROWS_PER_COLUMN * width:
        return []
    return [
        f"The other predictors make about {width:,} columns for {rows:,} rows, which is many for a "
        'linear fit. Consider learner="lasso".'
    ]


def _advise(faults: Collection[Use], uses: Sequence[Use], leave_out: Rewrite) -> list[str]:
    """The line that offers a formula without the faulty predictors, if there is one."""
    faulty = [use for use in uses if use in faults and not use.response]
    if not faulty:
        return []
    if all(use.response or use in faults for use in uses):
        return ["The formula has no other predictor."]
    names = list(dict.fromkeys(use.name for use in faulty))
    written = {use.name for use in faulty if not use.from_dot}
    mended = leave_out(names, written)
    if mended is None:
        return []
    if any(use.response for use in faults):
        return [f"Once the response is mended, this formula would run: {mended}"]
    return [f"This formula leaves {'it' if len(names) == 1 else 'them'} out: {mended}"]
