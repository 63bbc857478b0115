"""R's functions that make factors, or numbers from them.

A function that learns from the table comes as a pair: `learn_...` takes R's arguments, and its
partner turns what was learnt, and any rows, into values.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from zipinf import limits
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError
from zipinf.formula import summaries
from zipinf.formula.labels import (
    are_counting_letters,
    ask_for_order,
    is_alphabetical,
    numbered_order,
    spelled_numbers,
)
from zipinf.formula.steps import Learnt
from zipinf.formula.values import (
    as_count,
    as_factor,
    as_numbers,
    find_levels,
    is_date,
    labels_of,
    level_numbers,
    recode,
    rename,
)


@dataclass(frozen=True)
class Coded:
    """A factor with the formulaic contrasts that code it."""

    values: pd.Categorical
    contrasts: Any


def check_levels(what: str, levels: int) -> None:
    if levels > limits.LEVELS:
        raise DataError(
            f"{what} has {levels:,} levels, and the limit is {limits.LEVELS:,}. Use a measurement "
            "as a number, or band it with cut(); give an ID as cluster=; or merge rare levels."
        )


def learn_factor(x: Any, levels: Any = None, labels: Any = None, *, ordered: Any = None) -> Learnt:
    if ordered is None:
        ordered = isinstance(x, pd.Categorical) and x.ordered
    names = _levels_in_use(x) if levels is None else labels_of(levels)
    if len(set(names)) < len(names):
        raise ArgumentError("levels names a level twice.")
    shown = names if labels is None else labels_of(labels)
    if len(shown) == 1 and len(names) > 1:
        shown = [f"{shown[0]}{number + 1}" for number in range(len(names))]
    _check_labels(shown, len(names))
    if ordered and levels is None and labels is None and _lacks_order(x):
        places = numbered_order(names)
        if places is None:
            # Its columns are the same in any order, so only a use of the order is refused.
            ordered = False
        else:
            names = shown = [names[place] for place in places]
    return Learnt(levels=tuple(names), labels=tuple(shown), ordered=bool(ordered))


def _lacks_order(x: Any) -> bool:
    """Whether x is text whose levels are in no order but the alphabet's."""
    if not isinstance(x, pd.Categorical) or x.ordered or x.categories.inferred_type != "string":
        return False
    levels = list(x.categories)
    return is_alphabetical(levels) and not are_counting_letters(levels)


def learn_ordered(x: Any, levels: Any = None, labels: Any = None) -> Learnt:
    return learn_factor(x, levels, labels, ordered=True)


def learn_relevel(x: Any, ref: Any) -> Learnt:
    """As in R, text is a level's label and a number is its position."""
    values = as_factor(x)
    levels = list(values.categories)
    if not isinstance(ref, str | bool) and ref in range(1, len(levels) + 1):
        position = int(ref) - 1
    else:
        position = find_levels(values, ref).item()
    first = levels.pop(position)
    return Learnt(levels=(first, *levels), labels=(first, *levels))


def factor(learnt: Learnt, x: Any) -> pd.Categorical:
    return rename(recode(x, learnt.levels).codes, learnt.labels, learnt.ordered)


def _levels_in_use(x: Any) -> list[str]:
    if isinstance(x, np.ndarray) and x.ndim == 1:
        # Naming a million numbers only to refuse them would take seconds.
        check_levels("it", len(pd.unique(x)))
    return list(as_factor(x).remove_unused_categories().categories)


def _check_labels(labels: list[str], levels: int) -> None:
    if len(labels) != levels:
        raise ArgumentError(f"it has {levels:,} levels but {len(labels):,} labels.")


def coded(x: Any, contrasts: Any = None, *, levels: Any = None) -> pd.Categorical | Coded:
    values = factor(learn_factor(x, levels), x)
    if contrasts is None:
        return values
    return Coded(values, contrasts() if callable(contrasts) else contrasts)


def interaction(
    *columns: Any, drop: bool = True, sep: str = ".", lex_order: bool = False
) -> pd.Categorical:
    """The combinations that occur. One that does not would get no column, whatever `drop` is."""
    factors = [as_factor(column) for column in columns]
    slowest_first = factors if lex_order else factors[::-1]
    codes = np.zeros(len(factors[0]), dtype=int)
    for one in slowest_first:
        crossed = codes * (len(one.categories) + 1) + one.codes + 1
        _, examples, codes = np.unique(crossed, return_index=True, return_inverse=True)
    check_levels("it", len(examples))
    parts = [np.asarray(one[examples], dtype=str) for one in factors]
    undefined = np.any([one.codes < 0 for one in factors], axis=0)
    labels = [sep.join(names) for names in zip(*parts, strict=True)]
    return rename(np.where(undefined, -1, codes), labels).remove_unused_categories()


def learn_cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = True,
) -> Learnt:
    if np.size(breaks) == 1:
        edges = _even_breaks(as_numbers(x), as_count("breaks", breaks, 1, limits.LEVELS))
    else:
        edges = np.sort(as_numbers(breaks))
    check_levels("it", len(edges) - 1)
    if not np.all(edges[:-1] < edges[1:]):
        raise ArgumentError("its breaks are not all different. Write unique() round them.")
    if labels is False:
        names = []
    elif labels is None:
        names = _interval_labels(edges, right, include_lowest, as_count("dig.lab", dig_lab, 1, 17))
    else:
        names = labels_of(labels)
        _check_labels(names, len(edges) - 1)
    if include_lowest:
        # Moving the open end out by the least amount closes it.
        end, outwards = (0, -np.inf) if right else (-1, np.inf)
        edges[end] = np.nextafter(edges[end], outwards)
    if not right:
        # [a, b) holds the same floats as (a-, b-], where a- is the float just below a.
        edges = np.nextafter(edges, -np.inf)
    return Learnt({"edges": edges}, labels=tuple(names))


def cut(learnt: Learnt, x: Any) -> pd.Categorical | Array:
    edges = learnt.numbers["edges"]
    bins = np.searchsorted(edges, as_numbers(x), side="left") - 1
    bins[bins == len(edges) - 1] = -1
    if not learnt.labels:
        return np.where(bins < 0, np.nan, bins + 1.0)
    return rename(bins, learnt.labels, ordered=True)


def _even_breaks(x: Array, bins: int) -> Array:
    """Equal widths, with the ends moved out by a thousandth of the range."""
    low, high = summaries.extremes(x[np.isfinite(x)])
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, bins + 1)
    edges = np.linspace(low, high, bins + 1)
    edges[0] -= margin
    edges[-1] += margin
    return edges


def _interval_labels(edges: Array, right: bool, include_lowest: bool, digits: int) -> list[str]:
    for shown in range(digits, 18):
        ends = [f"{edge + 0:.{shown}g}".replace("inf", "Inf") for edge in edges]
        if len(set(ends)) == len(ends):
            break
    opening, closing = "(]" if right else "[)"
    labels = [f"{opening}{low},{high}{closing}" for low, high in pairwise(ends)]
    if include_lowest and right:
        labels[0] = "[" + labels[0][1:]
    if include_lowest and not right:
        labels[-1] = labels[-1][:-1] + "]"
    return labels


def as_numeric(x: Any) -> Array:
    """Labels that spell numbers give those numbers, other labels their rank, and dates days."""
    if is_date(x):
        return _days(pd.Series(x))
    if not isinstance(x, pd.Categorical):
        return as_numbers(x)
    values = as_factor(x)
    if gives_ranks(values):
        return level_numbers(values)
    return np.append(spelled_numbers(list(values.categories)), np.nan)[values.codes]


def gives_ranks(values: pd.Categorical) -> bool:
    """Whether as.numeric() gives the levels' numbers, and not those that the labels spell."""
    labels = as_factor(values).categories
    all_numbers = pd.to_numeric(labels, errors="coerce").notna().all()
    has_digits = labels.str.contains(r"\d").any()
    return not all_numbers and (values.ordered or not has_digits)


def check_ranks(x: Any) -> None:
    """Refuse the alphabet's ranks. For two labels, they only set a sign."""
    if _lacks_order(x) and len(x.categories) > 2 and gives_ranks(x):
        raise DataError(f"it {ask_for_order('x', list(x.categories))}")


def as_integer(x: Any) -> Array:
    return np.trunc(as_numeric(x))


def _days(x: pd.Series) -> Array:
    if x.dtype.kind == "M":
        x = x - pd.Timestamp(0, tz=x.dt.tz)
    return (x / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
