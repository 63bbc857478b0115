"""The left side of a formula: one response, `Surv(time, event)` or `cbind(successes, failures)`."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError, FormulaError, listing
from zipinf.formula import causes, coding, evaluation
from zipinf.formula.causes import Causes
from zipinf.formula.expressions import Factor, bind
from zipinf.formula.factors import as_numeric, gives_ranks
from zipinf.formula.functions import CONVERSIONS
from zipinf.formula.parser import Atom, Formula, split_call
from zipinf.formula.values import is_date, label
from zipinf.tables.names import spell
from zipinf.tables.rows import incomplete
from zipinf.tables.table import Table

_SURV = "Write Surv(time, event), for times that are censored on the right."
_UNSUPPORTED = {
    "counting": "Delayed entry, as in Surv(start, stop, event), is not supported.",
    "left": "Left censoring is not supported.",
    "interval": "Interval censoring is not supported.",
    "interval2": "Interval censoring is not supported.",
    "mstate": "For competing risks, leave out type= and give cause=.",
}
_CENSORING_FLAG = re.compile(r"cnsr|(?<!li)(?<!as)(?<!in)cens(?!us)|censor", re.IGNORECASE)
_MOST_LISTED = 12


class Left(NamedTuple):
    """The left side, before it is computed."""

    label: str
    call: str
    """`"Surv"`, `"cbind"`, or blank for one response."""
    parts: tuple[Factor, ...]
    cause: Any = None
    """The value of the status that is the event, if others may compete with it."""


class LeftValues(NamedTuple):
    y: Array | pd.Categorical
    event: Array | None = None
    trials: Array | None = None
    logical: bool = False
    """Whether `y` is true or false, and not a number that happens to be 0 or 1."""
    causes: Causes | None = None


def read(formula: Formula, table: Table, cause: Any = None) -> Left:
    left = _read(formula, table)
    if cause is not None and (left.call != "Surv" or len(left.parts) == 1):
        raise ArgumentError("cause= applies only to a response Surv(time, status).")
    return left._replace(cause=cause)


def _read(formula: Formula, table: Table) -> Left:
    tokens = formula.response.tokens
    call = tokens[0].text if len(tokens) > 1 else ""
    if call == "offset":
        raise formula.error(tokens[0], "An offset belongs on the right side of the formula.")
    if call not in ("Surv", "cbind"):
        response = bind(formula.response, formula, table)
        return Left(response.label, "", (response,))
    arguments = split_call(formula, formula.response)
    if call == "Surv":
        atoms = _time_and_event(formula, arguments)
    elif len(arguments) == 2:
        atoms = [atom for _, atom in arguments]
    else:
        raise formula.error(tokens[0], "Binomial counts are cbind(successes, failures).")
    parts = tuple(bind(atom, formula, table) for atom in atoms)
    return Left(formula.quote(formula.response), call, parts)


def _time_and_event(formula: Formula, arguments: Sequence[tuple[str, Atom]]) -> list[Atom]:
    """Match the arguments as R does. Without an event, every time is one."""
    at = formula.response.tokens[0]
    named = {keyword: atom for keyword, atom in arguments if keyword}
    unnamed = [atom for keyword, atom in arguments if not keyword]
    repeated = len(named) + len(unnamed) < len(arguments)
    kind = formula.quote(named.pop("type")).strip("'\"") if "type" in named else "right"
    if kind in _UNSUPPORTED:
        raise formula.error(at, f"{_UNSUPPORTED[kind]} {_SURV}")
    slots = ("time", "time2", "event")
    count = len(named) + len(unnamed)
    if repeated or kind != "right" or not set(named).issubset(slots) or count > len(slots):
        raise formula.error(at, _SURV)
    if count == len(slots):
        raise formula.error(at, f"{_UNSUPPORTED['counting']} {_SURV}")
    free = [slot for slot in slots if slot not in named]
    named.update(zip(free, unnamed, strict=False))
    if "time" not in named:
        raise formula.error(at, _SURV)
    return [named[slot] for slot in slots if slot in named]


def compute(left: Left, table: Table, rows: Array | None) -> LeftValues:
    if left.call == "Surv":
        return _times(left, table, rows)
    if left.call == "cbind":
        successes, failures = (_counts(part, table, rows) for part in left.parts)
        return LeftValues(successes, trials=successes + failures)
    return _response(left.parts[0], table, rows)


def filled_rows(factor: Factor, table: Table) -> Array | None:
    """The rows in which a factor can be computed, or None for all."""
    missing = incomplete(table[name] for name in factor.columns)
    return None if missing is None else np.flatnonzero(~missing)


def _single(factor: Factor, table: Table, rows: Array | None) -> Array | pd.Categorical:
    return _one_column(factor, evaluation.compute(factor, table, rows)[0])


def _one_column(factor: Factor, computed: Any) -> Array | pd.Categorical:
    y = coding.check_values(factor.label, computed)
    if y.ndim == 2:
        raise FormulaError(f"A formula has one response, but {factor.label} has {y.shape[1]}.")
    return y


def _response(factor: Factor, table: Table, rows: Array | None) -> LeftValues:
    computed, _ = evaluation.compute(factor, table, rows)
    logical = isinstance(computed, pd.arrays.BooleanArray)
    if not factor.steps:
        logical = pd.api.types.infer_dtype(table.series(factor.columns[0]).dropna()) == "boolean"
    return LeftValues(_one_column(factor, computed), logical=logical)


def _not_negative(what: str, factor: Factor, values: Array | pd.Categorical) -> Array:
    if isinstance(values, pd.Categorical):
        shown = listing(values.categories)
        raise DataError(f"The {what} {factor.label!r} must be numbers, not the labels {shown}.")
    negative = np.count_nonzero(values < 0)
    if negative:
        raise DataError(
            f"The {what} {factor.label!r} are negative in {negative:,} of {len(values):,} rows. "
            "Mend or remove those rows."
        )
    return values


def _counts(factor: Factor, table: Table, rows: Array | None) -> Array:
    counts = _not_negative("counts", factor, _single(factor, table, rows))
    whole = np.round(counts)
    # The allowance is for counts made from a share, as in n * p.
    if not np.allclose(counts, whole, rtol=1e-12, atol=1e-8):
        raise DataError(
            f"cbind(successes, failures) takes counts, but {factor.label!r} is not always a whole "
            "number. A formula has one response, so analyse measurements one at a time."
        )
    return whole


def _times(left: Left, table: Table, rows: Array | None) -> LeftValues:
    times = _not_negative("times", left.parts[0], _durations(left.parts[0], table, rows))
    if len(left.parts) == 1:
        return LeftValues(times, event=np.ones(len(times), dtype=bool))
    if left.cause is not None:
        found = causes.read(left.parts[1], table, rows, left.cause)
        return LeftValues(times, event=found.codes == 1, causes=found)
    event = events(left, table, rows)
    if not event.any():
        status, code = left.parts[1].label, _event_code(left, table)
        raise DataError(f"{left.label} has no event: {status!r} is never {code}.")
    return LeftValues(times, event=event)


def _is_converted(factor: Factor) -> bool:
    """Whether it is as.numeric() of a column, and no more."""
    return len(factor.steps) == 2 and factor.steps[1].name in CONVERSIONS


def _durations(time: Factor, table: Table, rows: Array | None) -> Array | pd.Categorical:
    """A duration is in days. A date is no duration, whatever it is counted from."""
    computed, _ = evaluation.compute(time, table, rows)
    source = table[time.columns[0]].values if _is_converted(time) else computed
    if source.dtype.kind == "M":
        raise DataError(
            f"The time {time.label!r} is a date, but must be the time since each row's start. "
            f"Subtract the date of that start, as in Surv({spell(time.columns[0])} - ..., event)."
        )
    return _one_column(time, as_numeric(computed) if is_date(computed) else computed)


def events(left: Left, table: Table, rows: Array | None) -> Array:
    """Whether each row of a `Surv(time, event)` has an event."""
    if left.cause is not None:
        return causes.read(left.parts[1], table, rows, left.cause).codes > 0
    return _single(left.parts[1], table, rows) == _event_code(left, table)


def check_flag_name(name: str, form: str) -> None:
    """`form` is the code that gives the event, with {} for the comparison."""
    if _CENSORING_FLAG.search(name):
        raise DataError(
            f"The status {name!r} is named after censoring, and such flags come both ways round: "
            "in trial files 1 means censored, and in others 1 is the event. Say which value is "
            f"the event: write {form.format('== ...')}, with == 0 or == 1."
        )


def _event_code(left: Left, table: Table) -> int:
    """1 for a status of 0/1 or true/false, and 2 for one of 1/2.

    As in R, the whole column decides, so that dropping rows cannot change what a 1 means.
    """
    time, status = left.parts
    values = _single(status, table, filled_rows(status, table))
    name = status.label if status.steps else spell(status.label)
    column = table[status.columns[0]].values
    if _is_converted(status) and isinstance(column, pd.Categorical) and gives_ranks(column):
        # The ranks of labels do not say which is the event.
        values, name = column.remove_unused_categories(), spell(status.columns[0])
    written = time.label if time.steps else spell(time.label)
    form = f"Surv({written}, {name} ".replace("{", "{{").replace("}", "}}") + "{})"
    if isinstance(values, pd.Categorical):
        codes = [f'"{label(level)}"' for level in values.categories[: _MOST_LISTED + 1]]
    else:
        seen = np.unique(values)
        binary = np.isin(seen, (0, 1)).all()
        if binary or np.isin(seen, (1, 2)).all():
            if not status.steps or _is_converted(status):
                check_flag_name(status.columns[0], form)
            return 1 if binary else 2
        codes = [label(code) for code in seen[: _MOST_LISTED + 1]]
    shown = ", ".join(codes[:_MOST_LISTED]) + (", ..." if codes[_MOST_LISTED:] else "")
    remedy = f"Name the event with one of them: {form.format('== ...')}"
    if len(codes) > 2:
        raise DataError(
            f"The status {status.label!r} has the values {shown}. If several are events that rule "
            "each other out, these are competing risks: give cause= with the one of interest. If "
            f"all but one mean censored: {remedy[0].lower()}{remedy[1:]}."
        )
    raise DataError(
        f"The status {status.label!r} has the values {shown}, not 0/1, 1/2 or true/false. {remedy}."
    )


def describe_others(left: Left, table: Table, rows: Array | None, outcome: LeftValues) -> list[str]:
    """Which values of a column were not taken as the event, so that a slip among them shows."""
    source = left.parts[-1]
    if outcome.causes is not None:
        return [outcome.causes.describe(source.label)]
    if len(source.columns) > 1:
        return []
    values = table[source.columns[0]].take(rows)
    if outcome.event is not None and len(left.parts) == 2:
        others, role = ~outcome.event, "Counted as censored"
        if not source.steps and _event_code(left, table) == 1:
            return []
    elif outcome.logical and source.steps and isinstance(values, pd.Categorical):
        others, role = outcome.y == 0, "Counted as no event"
    else:
        return []
    counts = pd.Series(values[others]).value_counts().loc[lambda count: count > 0]
    if not 0 < len(counts) <= _MOST_LISTED:
        return []
    listed = ", ".join(f"{label(value)} ({count:,})" for value, count in counts.items())
    notes = [f"{role}: {source.columns[0]} = {listed}."]
    if outcome.event is not None and len(counts) > 1:
        notes.append("If one of those is a competing event, risks are overstated: give cause=.")
    return notes
