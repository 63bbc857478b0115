"""Keep the rows in which predictors are missing.

Each block of columns that has gaps gets an indicator of them, after all the other columns. The
gaps themselves hold a placeholder, so that the design is finite.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.errors import DataError, shorten
from zipinf.formula import coding, evaluation
from zipinf.formula.expressions import Factor
from zipinf.formula.levels import CodedFactor, Levels
from zipinf.formula.spec import Recipe
from zipinf.formula.terms import Term
from zipinf.tables.rows import incomplete
from zipinf.tables.table import Table

# From fewer rows, the effect of being missing is so ill learnt that it ruins their predictions.
FEWEST_FLAGGED = 5


class Gap(NamedTuple):
    indicator: int
    """The column that is 1 where the block is missing."""
    columns: range
    flagged: bool
    """Whether models get the indicator."""


def missing_rows(factor: Factor, table: Table, rows: Array | None) -> Array | None:
    """Whether a factor is missing in each of the rows used, or None if it never is."""
    missing = incomplete(table[name] for name in factor.columns)
    if missing is not None and rows is not None:
        missing = missing[rows]
    return missing if missing is not None and missing.any() else None


def compute(factor: Factor, table: Table, rows: Array | None, missing: Array) -> tuple[Any, Recipe]:
    """A factor's values, in which the missing rows borrow another's."""
    if missing.all():
        raise DataError(f"The term {shorten(factor.label)} is missing in every row. Leave it out.")
    present = np.flatnonzero(~missing)
    computed, learnt = evaluation.compute(factor, table, present if rows is None else rows[present])
    values, chosen = coding.choose(factor.label, computed)
    if len(chosen.levels) == 1:
        # A single level has no column, but whether it is there can still tell.
        values, chosen = np.ones(len(present)), coding.Coding()
    donors = np.maximum(np.cumsum(~missing) - 1, 0)
    return values[donors], Recipe(factor, learnt, chosen)


def find(positions: Mapping[Term, range], missing: Mapping[int, Array]) -> dict[Term, Gap]:
    """`missing` has the factors with gaps, by number."""
    width = max(span.stop for span in positions.values())
    blocks = [block for block, span in positions.items() if span and not block.isdisjoint(missing)]
    return {
        block: Gap(width + place, positions[block], _rows(block, missing).sum() >= FEWEST_FLAGGED)
        for place, block in enumerate(blocks)
    }


def _rows(block: Term, missing: Mapping[int, Array]) -> Array:
    return np.any([missing[number] for number in block if number in missing], axis=0)


def mark(
    x: Array, gaps: Mapping[Term, Gap], missing: Mapping[int, Array], levels: Levels | None
) -> None:
    """Write the indicators and the placeholders."""
    for block, gap in gaps.items():
        x[:, gap.indicator] = _rows(block, missing)
    if gaps:
        impute(x, list(gaps.values()), levels, np.arange(len(x)))


def impute(x: Array, gaps: Sequence[Gap], levels: Levels | None, donors: Array) -> None:
    """Fill the gaps with values that occur in some rows: a median, or the commonest level."""
    for gap in gaps:
        missing, columns = x[:, gap.indicator] == 1, slice(gap.columns.start, gap.columns.stop)
        known = x[donors[~missing[donors]], columns]
        x[missing, columns] = np.quantile(known, 0.5, axis=0, method="lower") if len(known) else 0
    if levels is not None:
        filled = [_with_commonest(factor, donors) for factor in levels.factors]
        rows = np.flatnonzero(x[:, [gap.indicator for gap in gaps]].any(axis=1))
        levels.recoded(filled).write(x, rows)


def _with_commonest(factor: CodedFactor, donors: Array) -> Array:
    """Of levels that are equally common, the first to occur. So their labels do not matter."""
    known = factor.codes[donors]
    sizes = np.append(factor.sizes(donors), 0)
    commonest = max(known[sizes[known].argmax()], 0)
    return np.where(factor.codes < 0, commonest, factor.codes)
