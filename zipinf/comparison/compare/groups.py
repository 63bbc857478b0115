"""The held-out predictions of the rows in each group of `by=`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf.checks import Array
from zipinf.crossfit.heldout import HeldOut
from zipinf.errors import DataError
from zipinf.formula.covariates import Covariates
from zipinf.formula.design import Design
from zipinf.formula.values import as_factor
from zipinf.sample.kinds.times import Times
from zipinf.sample.reader import times_of
from zipinf.sample.splits import Splits

_MOST_GROUPS = 50


def members(designs: Sequence[Design], by: Any) -> tuple[str, dict[str, Array]]:
    """What the column is called, and each group's rows. A row with a missing cell is in none."""
    columns = [design.table.option("by", by) for design in designs]
    values, *others = (
        as_factor(one.take(designs[0].rows)).remove_unused_categories() for one in columns
    )
    if not all(values.equals(other) for other in others):
        raise DataError("by= differs between the imputed tables. Give a column that was observed.")
    if not 0 < len(values.categories) <= _MOST_GROUPS:
        raise DataError(
            f"by= has {len(values.categories):,} values, and must have from 1 to {_MOST_GROUPS}. "
            "Group a number first, as with pandas.cut."
        )
    groups = {
        name: np.flatnonzero(values.codes == code) for code, name in enumerate(values.categories)
    }
    return columns[0].name if np.ndim(by) == 0 else "group", groups


def within(held: HeldOut, rows: Array, covariates: Covariates) -> HeldOut:
    """Of some rows. Their censoring is found afresh, as if they were the whole table."""
    held = held.among(rows)
    y, kind = held.y, held.kind
    if held.units.count < 2:
        raise DataError(f"A variance needs two {held.units.noun}s.")
    if isinstance(kind, Times):
        own = {name: values[rows] for name, values in covariates.items()}
        if not np.any(y[:, 1] == 1):
            raise DataError("There is no event.")
        found, y = times_of(y[:, 1]).of(y[:, 0], y[:, 1], kind.horizon, own)
        kind = replace(found, chosen=kind.chosen)
    return replace(held, y=y, kind=kind)


def with_every_class(held: HeldOut) -> HeldOut:
    """A ranking pairs the rows of one fold, so a fold that lacks a class joins the next."""
    cases, classes = held.cases, len(held.kind.scored_as.classes)
    counted = slice(None) if cases.weights is None else cases.weights > 0
    merged = []
    for labels in held.splits.labels:
        present = np.zeros((labels.max() + 1, classes), bool)
        present[cases.spread(labels)[counted], cases.y[counted].astype(int)] = True
        homes, seen, fold = [], np.zeros(classes, bool), 0
        for own in present:
            homes.append(fold)
            seen |= own
            if seen.all():
                seen, fold = np.zeros(classes, bool), fold + 1
        merged.append(np.minimum(homes, max(fold - 1, 0))[labels])
    return replace(held, splits=Splits(np.array(merged)))
