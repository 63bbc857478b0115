"""Refuse a table of times in which the outcome decides which cells are missing.

Dropping such rows distorts every risk, and keeping them gives the event away.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.errors import DataError, listing
from zipinf.formula import left_side
from zipinf.formula.advice import leave_out
from zipinf.formula.expressions import columns_of
from zipinf.tables.columns import Column
from zipinf.tables.rows import incomplete
from zipinf.tables.table import Table

_BY_CHANCE = 1e-9
_TIMES_BY_CHANCE = 1e-4


def check(left: left_side.Left, table: Table, columns: Sequence[Column], formula: str) -> None:
    if left.call != "Surv" or len(left.parts) == 1:
        return
    if incomplete(columns) is None:
        return
    time, status = left.parts
    rows = left_side.filled_rows(status, table)
    event = left_side.events(left, table, rows)
    known = slice(None) if rows is None else rows
    timeless = incomplete(table[name] for name in time.columns)
    if rows is not None and event.all():
        _refuse_blank_status(status.label, len(table) - len(rows))
    if timeless is not None:
        _check_times(time.label, timeless[known], event)
    own = columns_of(left.parts)
    gaps = {
        c.name: c.missing[known] for c in columns if c.missing is not None and c.name not in own
    }
    if not event.all():
        _check_filled_only_for_events(gaps, event, formula)
        _check_missing_only_for_events(gaps, event, formula)


def _refuse_blank_status(name: str, blanks: int) -> None:
    raise DataError(
        f"The status {name!r} is blank in {blanks:,} rows, and is the event in all the others. If "
        "a blank means censored, fill it in. Otherwise remove those rows."
    )


def _check_times(name: str, blank: Array, event: Array) -> None:
    """Such as a date of death, which leaves the living with no time."""
    for group, noun in ((~event, "censored rows"), (event, "rows with the event")):
        own, others = int(blank[group].sum()), int(blank[~group].sum())
        size = int(group.sum())
        if 2 * own <= size or 2 * others * size >= own * (len(group) - size):
            continue
        chance = scipy.stats.hypergeom.sf(own - 1, len(group), own + others, size)
        if chance < _TIMES_BY_CHANCE:
            raise DataError(
                f"The time {name!r} is blank in {own:,} of the {size:,} {noun}, and dropping them "
                "would distort every risk. Each row needs a time: that of its event or, if it is "
                "censored, the last at which it was known to be without one."
            )


def _check_filled_only_for_events(gaps: dict[str, Array], event: Array, formula: str) -> None:
    """Such as the cause of death."""
    for name, missing in gaps.items():
        if _only_events(~missing, event):
            raise DataError(
                f"Column {name!r} is filled in only for rows with the event, so it must have been "
                f"recorded afterwards, and cannot predict it. Leave it out{_mend(formula, [name])}"
            )


def _check_missing_only_for_events(gaps: dict[str, Array], event: Array, formula: str) -> None:
    """Such as measurements at later visits, which stop at the event."""
    names = [name for name, missing in gaps.items() if missing.any() and event[missing].all()]
    if not any(_only_events(gaps[name], event) for name in names):
        return
    lost = np.any([gaps[name] for name in names], axis=0)
    raise DataError(
        f"Missing cells in {listing(names)} would drop {lost.sum():,} of {event.sum():,} events, "
        "and no censored row. A column that is missing only after the event was recorded during "
        f"the follow-up, and cannot predict from its start. Leave those out{_mend(formula, names)}"
    )


def _only_events(rows: Array, event: Array) -> bool:
    return bool(event[rows].all() and event.mean() ** rows.sum() < _BY_CHANCE)


def _mend(formula: str, names: list[str]) -> str:
    mended = leave_out(formula, names, set(names))
    return f": {mended}" if mended else "."
