"""R's operators, row by row. An undefined operand gives an undefined result, as NA does."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.formula import summaries
from zipinf.formula.values import (
    as_factor,
    as_numbers,
    find_levels,
    is_date,
    is_text,
    labels_of,
    level_numbers,
    logic,
    recode,
)

_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "%%": operator.mod,
    "%/%": operator.floordiv,
}
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def operate(name: str, operands: Sequence[Any]) -> Any:
    if len(operands) == 1:
        return _PREFIXES[name](as_numbers(operands[0]))
    left, right = operands
    if name == "-" and is_date(left) and is_date(right):
        return left - right
    if name in _ARITHMETIC:
        return _ARITHMETIC[name](*_align(as_numbers(left), as_numbers(right)))
    return _OTHERS[name](left, right)


def _align(left: Array, right: Array) -> tuple[Array, Array]:
    """A column meets a matrix row by row."""
    if left.ndim == 1 and right.ndim == 2:
        return left[:, None], right
    if left.ndim == 2 and right.ndim == 1:
        return left, right[:, None]
    return left, right


def _negate(x: Array) -> Any:
    return logic(x == 0, np.isnan(x))


def _both(left: Any, right: Any) -> Any:
    a, b = as_numbers(left), as_numbers(right)
    false = (a == 0) | (b == 0)
    return logic(~false, ~false & (np.isnan(a) | np.isnan(b)))


def _either(left: Any, right: Any) -> Any:
    a, b = as_numbers(left), as_numbers(right)
    true = (np.abs(a) > 0) | (np.abs(b) > 0)
    return logic(true, ~true & (np.isnan(a) | np.isnan(b)))


def _among(x: Any, wanted: Any) -> Any:
    if isinstance(x, pd.Categorical):
        factor = as_factor(x)
        found = np.isin(factor.codes, find_levels(factor, wanted))
        return logic(found, factor.codes < 0)
    _refuse_text(wanted)
    numbers = as_numbers(x)
    return logic(np.isin(numbers, as_numbers(wanted)), np.isnan(numbers))


def compare(names: Sequence[str], operands: Sequence[Any]) -> Any:
    """One comparison, or a chain such as `1 < x <= 5`."""
    tests = []
    for name, left, right in zip(names, operands[:-1], operands[1:], strict=True):
        a, b = _align(*_comparable(name, left, right))
        tests.append(logic(COMPARISONS[name](a, b), np.isnan(a) | np.isnan(b)))
    return reduce(_both, tests)


def _comparable(name: str, left: Any, right: Any) -> tuple[Array, Array]:
    """Two operands as numbers that compare as they do."""
    if isinstance(left, pd.Categorical):
        return _on_levels(name, as_factor(left), right)
    if isinstance(right, pd.Categorical):
        b, a = _on_levels(name, as_factor(right), left)
        return a, b
    _refuse_text(left)
    _refuse_text(right)
    return as_numbers(left), as_numbers(right)


def _on_levels(name: str, factor: pd.Categorical, other: Any) -> tuple[Array, Array]:
    by_order = name not in ("==", "!=")
    if by_order and not factor.ordered:
        raise DataError(
            f"{name} needs levels that have an order. Give it with ordered(x, levels=c(...))."
        )
    if np.ndim(other) == 0:
        return level_numbers(factor), find_levels(factor, other) + 1.0
    if np.shape(other) != factor.shape:
        raise DataError(f"{name} takes one label. For several, write x %in% c(...).")
    other = as_factor(other)
    levels = list(dict.fromkeys([*factor.categories, *other.categories]))
    if by_order and len(levels) > len(factor.categories):
        raise DataError(f"{name} needs the same levels on both sides.")
    return level_numbers(factor), level_numbers(recode(other, levels))


def _refuse_text(value: Any) -> None:
    if is_text(value):
        text = labels_of(value)[0]
        raise DataError(f"it compares numbers with the text {text!r}. Drop the quotes.")


_PREFIXES: dict[str, Callable[[Array], Any]] = {"-": np.negative, "+": np.positive, "!": _negate}
_OTHERS: dict[str, Callable[[Any, Any], Any]] = {
    "&": _both,
    "|": _either,
    "%in%": _among,
    ":": summaries.seq,
}
