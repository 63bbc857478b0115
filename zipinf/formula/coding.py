"""Turn computed factors into columns of numbers."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, FormulaError, shorten
from zipinf.formula.factors import Coded, check_levels
from zipinf.formula.values import as_factor, as_numbers, is_date, label, recode

Values: TypeAlias = Array | pd.Categorical
"""Floats, in one column or several, or a factor."""


@dataclass(frozen=True)
class Coding:
    """How one factor becomes columns."""

    suffixes: tuple[str, ...] = ("",)
    """What each column adds to the factor's label."""
    levels: tuple[str, ...] = ()
    """Empty for numbers."""
    contrasts: Array | None = None
    """A row for each level, or None for an indicator of each level after the first."""

    @property
    def width(self) -> int:
        return len(self.suffixes)


_ONE_COLUMN = Coding()


def check_values(name: str, computed: Any) -> Values:
    """What a term gave, as finite floats or as a factor with no unused level."""
    values = computed.values if isinstance(computed, Coded) else computed
    if isinstance(values, pd.Categorical):
        remedy = "Give every value a level; for cut(), widen the breaks or set include.lowest=TRUE."
        refuse_rows(name, undefined(values), remedy)
        return values.remove_unused_categories()
    if is_date(values):
        raise DataError(f"The term {shorten(name)} gives dates. Write as.numeric(...) for days.")
    values = as_numbers(values)
    if not np.isfinite(values).all():
        remedy = "Remove those rows or change the term; log1p(x), for one, allows zeros."
        if name.startswith(("as.numeric(", "as.integer(")):
            remedy = (
                "Their cells are not numbers in one unit. Mend them, or make them missing with "
                "na_values= as you read the file."
            )
        refuse_rows(name, undefined(values), remedy)
    return values


def undefined(values: Values) -> Array:
    """A flag for each row that has no level, or a number that is not finite."""
    if isinstance(values, pd.Categorical):
        return values.codes < 0
    finite = np.isfinite(values)
    return np.logical_not(finite if finite.ndim == 1 else finite.all(axis=1))


def refuse_rows(name: str, bad: Array, remedy: str) -> None:
    if bad.any():
        raise DataError(
            f"The term {shorten(name)} is infinite or undefined in {bad.sum():,} of "
            f"{len(bad):,} rows. {remedy}"
        )


def choose(name: str, computed: Any) -> tuple[Values, Coding]:
    """A predictor's checked values, and their coding."""
    values = check_values(name, computed)
    if isinstance(computed, pd.arrays.BooleanArray):
        return values, Coding(("TRUE",))
    if isinstance(values, np.ndarray):
        width = math.prod(values.shape[1:])
        return values, _ONE_COLUMN if width == 1 else Coding(_numbered(width))
    check_levels(f"The term {shorten(name)}", len(values.categories))
    values = as_factor(values)
    levels = tuple(values.categories)
    if not isinstance(computed, Coded):
        return values, Coding(levels[1:], levels)
    matrix = _contrast_matrix(computed.contrasts, levels)
    return values, Coding(_numbered(len(levels) - 1), levels, matrix)


def conform(computed: Any, coding: Coding) -> Values:
    """What a term gave on new rows, with the levels that it had at first."""
    values = computed.values if isinstance(computed, Coded) else computed
    return recode(values, coding.levels) if coding.levels else as_numbers(values)


def _numbered(width: int) -> tuple[str, ...]:
    return tuple(str(column + 1) for column in range(width))


def _contrast_matrix(contrasts: Any, levels: tuple[str, ...]) -> Array:
    try:
        if isinstance(getattr(contrasts, "base", None), int | float):
            contrasts = dataclasses.replace(contrasts, base=label(contrasts.base))
        matrix = contrasts.get_coding_matrix(list(levels))
        return np.asarray(matrix, dtype=float).reshape(len(levels), len(levels) - 1)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise FormulaError(f"C() takes contrasts such as contr.sum: {error}") from error


def write_block(out: Array, values: Sequence[Values], codings: Sequence[Coding]) -> None:
    """Write the products of some factors' columns into the rows of `out`."""
    *others, last = map(_code, values, codings)
    if not others:
        out[:] = last
        return
    with np.errstate(over="ignore", invalid="ignore"):
        left = reduce(_interact, others)
        # The last product is the largest, so it goes straight to its place.
        np.multiply(last[:, None], left, out=out.reshape(len(last), *left.shape))


def _code(values: Values, coding: Coding) -> Array:
    """One factor, with a row for each of its columns."""
    if isinstance(values, np.ndarray):
        return np.atleast_2d(values.T)
    if coding.contrasts is not None:
        return coding.contrasts.T[:, values.codes]
    return values.codes == np.arange(1, len(coding.levels))[:, None]


def _interact(left: Array, right: Array) -> Array:
    return (right[:, None] * left).reshape(-1, left.shape[1])
