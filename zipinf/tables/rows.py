"""Decide once which rows every model sees."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.errors import DataError, warn
from zipinf.report.advice import Advice
from zipinf.tables.columns import Column
from zipinf.tables.copies import Copies, find_copies
from zipinf.tables.table import Table
from zipinf.tables.totals import check_totals

_MOST_BLAMED = 8
ABSORB = "absorb"
"""How the key of each absorbed column begins, among the options."""
KEEPING = 'In zipper, importance and compare, missing="keep" keeps such rows.'
_REMEDY = f"Leave those columns out, or impute them. {KEEPING}"


class Account(NamedTuple):
    """What a report must say about the rows, as plain values."""

    dropped: int = 0
    notes: tuple[str, ...] = ()
    """Sentences for the report's details, such as which columns cost the dropped rows."""
    cautions: tuple[str, ...] = ()
    """Sentences that go wherever the verdict goes."""
    kept_cells: int = 0
    """How many missing cells the rows that are used have."""
    imputations: int = 1
    """How many tables are pooled."""
    absorbed: tuple[tuple[str, int], ...] = ()
    """Each absorbed column's name, and its number of levels."""
    singletons: int = 0
    """How many of the dropped rows were alone in an absorbed level."""
    within_r2: float | None = None
    """Of the full model's least squares fit to all the rows."""
    test_clusters: str = ""
    """An absorbed column whose levels are the clusters of the tests of effects alone."""

    @property
    def pooling(self) -> str:
        """For the end of a methods section."""
        if self.imputations == 1:
            return ""
        return f" Results were pooled over {self.imputations} imputed tables by Rubin's rules."


class Excluded(NamedTuple):
    """Rows that are no part of the analysis, whatever their cells."""

    rows: Array
    why: str


class Selection(NamedTuple):
    rows: Array | None
    """The rows that are used, or None for all."""
    account: Account
    copies: Copies | None = None
    """Of rows that are used, and so must not count as independent."""


def select_rows(
    table: Table,
    columns: list[Column],
    options: Mapping[str, Column],
    optional: Collection[str] = (),
    clusters: bool = True,
    excluded: Excluded | None = None,
) -> Selection:
    """The rows with a positive weight, and no missing cell but in the `optional` columns.

    `columns` are those that the formula uses, the response's first. Without `clusters`, the
    analysis needs independent rows, so copies are dropped.
    """
    check_totals(columns)
    needed = [column for column in columns if column.name not in optional]
    needed, weights = [*needed, *options.values()], options.get("weights")
    if excluded is None:
        rows, notes = _complete_rows(len(table), needed, weights)
    else:
        rows, notes = _complete_among(excluded, needed, weights)
    kept = _missing_counts([column for column in columns if column.name in optional], rows)
    if kept:
        notes += (f"Missing cells are kept ({sum(kept.values()):,}), in {_blame(kept)}.",)
    cautions: tuple[str, ...] = ()
    absorbed = [column for key, column in options.items() if key.startswith(ABSORB)]
    singletons = 0
    if absorbed:
        rows, singletons = _without_singletons(len(table), rows, absorbed)
    # Equal rows are no copies if they differ in time, and are one unit if they do not.
    alike = [] if "time" in options else [*columns, *absorbed]
    if copies := find_copies(alike, rows, options.get("cluster")):
        done = f"they are dropped. {Advice.COPIES_ELSEWHERE}"
        if clusters:
            done = f"a row and its copies count as one unit. {Advice.COPIES}"
        cautions = (f"{copies.finding}, so {done}",)
        warn(cautions[0])
        if not clusters:
            firsts = np.unique(copies.originals)
            rows, copies = firsts if rows is None else rows[firsts], None
    dropped = 0 if rows is None else len(table) - len(rows)
    account = Account(dropped, notes, cautions, sum(kept.values()), singletons=singletons)
    return Selection(rows, account, copies)


def _without_singletons(
    n: int, rows: Array | None, absorbed: list[Column]
) -> tuple[Array | None, int]:
    """A row that is alone in its level is fitted exactly. Dropping it may leave another alone."""
    levels = np.array([one.codes if rows is None else one.codes[rows] for one in absorbed])
    kept = before = np.arange(n) if rows is None else rows
    while (alone := np.any([np.bincount(own)[own] == 1 for own in levels], axis=0)).any():
        kept, levels = kept[~alone], levels[:, ~alone]
    if not len(kept):
        raise DataError(
            "No rows are left: each is alone in an absorbed level. Absorb a column whose values "
            "repeat, such as the person and not the visit."
        )
    return (rows, 0) if len(kept) == len(before) else (kept, len(before) - len(kept))


def incomplete(columns: Iterable[Column]) -> Array | None:
    """Whether each row has a missing cell, or None if none has."""
    gaps = [column.missing for column in columns if column.missing is not None]
    return reduce(np.logical_or, gaps) if gaps else None


def _complete_rows(
    n: int, columns: list[Column], weights: Column | None
) -> tuple[Array | None, tuple[str, ...]]:
    dropped = incomplete(columns)
    causes = (
        [] if dropped is None else [f"missing cells in {_blame(_missing_counts(columns, None))}"]
    )
    if weights is not None and (weightless := _weightless(weights)).any():
        dropped = weightless if dropped is None else dropped | weightless
        causes.append(f"weights of zero ({weightless.sum():,})")
    if dropped is None:
        return None, ()
    count = int(dropped.sum())
    verb = "is" if count == 1 else "are"
    note = f"{count:,} of {n:,} rows {verb} dropped, for {' and for '.join(causes)}."
    if count == n:
        raise DataError(f"No rows are left: {note} {_REMEDY}")
    if 2 * count > n:
        warn(f"{note} {_REMEDY}")
    return np.flatnonzero(~dropped), (note,)


def _complete_among(
    excluded: Excluded, columns: list[Column], weights: Column | None
) -> tuple[Array, tuple[str, ...]]:
    eligible = np.flatnonzero(~excluded.rows)

    def among(column: Column) -> Column:
        missing = None if column.missing is None else column.missing[eligible]
        missing = missing if missing is not None and missing.any() else None
        return replace(column, values=column.take(eligible), missing=missing)

    rows, notes = _complete_rows(len(eligible), [*map(among, columns)], weights and among(weights))
    note = f"{int(excluded.rows.sum()):,} rows are {excluded.why}."
    return eligible if rows is None else eligible[rows], (note, *notes)


def _missing_counts(columns: list[Column], rows: Array | None) -> dict[str, int]:
    counts = {}
    for column in columns:
        if column.missing is not None:
            counts[column.name] = int(column.missing[... if rows is None else rows].sum())
    return {name: count for name, count in counts.items() if count}


def _blame(counts: Mapping[str, int]) -> str:
    """The columns with the most missing cells, and how many each has."""
    worst = sorted(counts, key=counts.__getitem__, reverse=True)
    text = ", ".join(f"{name!r} ({counts[name]:,})" for name in worst[:_MOST_BLAMED])
    if len(worst) > _MOST_BLAMED:
        text += f" and {len(worst) - _MOST_BLAMED:,} more"
    return text


def _weightless(column: Column) -> Array:
    weights = column.values
    if not isinstance(weights, np.ndarray):
        raise DataError(column.doubt or f"The weights {column.name!r} must be numbers.")
    if bad := np.sum((weights < 0) | np.isinf(weights)):
        raise DataError(
            f"The weights {column.name!r} are negative or infinite in {bad:,} rows. Sampling "
            "weights must be finite and at least 0."
        )
    return weights == 0
