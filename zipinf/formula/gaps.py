"""Keep the rows in which predictors are missing.

Each block of columns that has gaps gets an indicator of them, after all the other columns. The
gaps themselves hold a placeholder, so that the design is finite.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.errors import DataError, shorten
from zipinf.formula import coding, evaluation
from zipinf.formula.expressions import Factor
from zipinf.formula.levels import CodedFactor, Levels
from zipinf.formula.recipes import Recipe
from zipinf.formula.terms import Term
from zipinf.tables.rows import incomplete
from zipinf.tables.table import Table

# From fewer rows, the effect of being missing is so ill learnt that it ruins their predictions.
FEWEST_FLAGGED = 5


class Gap(NamedTuple):
    indicator: int
    """The column that is 1 where the block is missing."""
    start: int
    stop: int
    flagged: bool
    """Whether models get the indicator."""

    @property
    def columns(self) -> slice:
        return slice(self.start, self.stop)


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
        return np.ones(len(missing)), Recipe(factor, learnt, coding.Coding(), only_presence=True)
    donors = np.maximum(np.cumsum(~missing) - 1, 0)
    return values[donors], Recipe(factor, learnt, chosen)


def find(positions: Mapping[Term, range], missing: Mapping[int, Array]) -> dict[Term, Gap]:
    """`missing` has the factors with gaps, by number."""
    width = max(span.stop for span in positions.values())
    blocks = [block for block, span in positions.items() if span and not block.isdisjoint(missing)]
    gaps = {}
    for place, block in enumerate(blocks):
        span, flagged = positions[block], bool(_rows(block, missing).sum() >= FEWEST_FLAGGED)
        gaps[block] = Gap(width + place, span.start, span.stop, flagged)
    return gaps


def _rows(block: Term, missing: Mapping[int, Array]) -> Array:
    return np.any([missing[number] for number in block if number in missing], axis=0)


def mark(
    x: Array, gaps: Mapping[Term, Gap], missing: Mapping[int, Array], levels: Levels | None
) -> None:
    """Write the indicators and the placeholders."""
    for block, gap in gaps.items():
        x[:, gap.indicator] = _rows(block, missing)
    if gaps:
        Filling.of(x, tuple(gaps.values()), levels, np.arange(len(x))).write(x, levels)


@dataclass(frozen=True, eq=False)
class Filling:
    """What goes into the gaps: values that occur in the rows that it was learnt from."""

    gaps: tuple[Gap, ...]
    medians: tuple[Array, ...]
    """Of each gap's columns."""
    commonest: tuple[int, ...]
    """Each factor's level."""
    left_open: tuple[Gap, ...] = ()
    """The gaps that get NaN."""

    @classmethod
    def of(
        cls,
        x: Array,
        gaps: tuple[Gap, ...],
        levels: Levels | None,
        rows: Array,
        allow_nan: bool = False,
    ) -> "Filling":
        """A gap that the rows hardly have cannot be learnt from them, and is always filled."""
        medians, left_open = [], []
        for gap in gaps:
            known = x[rows[x[rows, gap.indicator] == 0], gap.columns]
            medians.append(
                np.quantile(known, 0.5, axis=0, method="lower") if len(known) else np.zeros(1)
            )
            if allow_nan and len(rows) - len(known) >= FEWEST_FLAGGED:
                left_open.append(gap)
        factors = () if levels is None else levels.factors
        commonest = tuple(_commonest(factor, rows) for factor in factors)
        return cls(gaps, tuple(medians), commonest, tuple(left_open))

    def write(self, x: Array, levels: Levels | None) -> None:
        """Into some rows of the design, whose factors have these levels."""
        for gap, median in zip(self.gaps, self.medians, strict=True):
            x[x[:, gap.indicator] == 1, gap.columns] = median
        if levels is not None:
            pairs = zip(levels.factors, self.commonest, strict=True)
            filled = [np.where(one.codes < 0, commonest, one.codes) for one, commonest in pairs]
            rows = np.flatnonzero(x[:, [gap.indicator for gap in self.gaps]].any(axis=1))
            levels.recoded(filled).write(x, rows)
        for gap in self.left_open:
            x[x[:, gap.indicator] == 1, gap.columns] = np.nan


def _commonest(factor: CodedFactor, rows: Array) -> int:
    """Of levels that are equally common, the first to occur. So their labels do not matter."""
    known = factor.codes[rows]
    sizes = np.append(factor.sizes(rows), 0)
    return max(int(known[sizes[known].argmax()]), 0)
