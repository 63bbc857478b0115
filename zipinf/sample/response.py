"""Settle the response as numbers or classes."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, listing
from zipinf.formula.labels import ANSWERS, is_alphabetical, printed
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.classes import Classes
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.trial import Trial
from zipinf.tables.names import NAME, spell


@dataclass(frozen=True)
class Response:
    name: str
    values: Array
    """Numbers, or class codes 0, 1, ... as floats. Of two classes, 1 is the event."""
    kind: Kind
    names_event: bool = True
    """False if only the alphabet says which of two classes is the event."""
    trial: Trial | None = None


def _answers(values: pd.Categorical) -> Array | None:
    """1 and 0 for labels such as yes and no, and None for any others."""
    answers = [ANSWERS.get(printed(level).casefold()) for level in values.categories]
    return None if None in answers else np.array(answers)[values.codes]


def constant(name: str) -> DataError:
    return DataError(f"The response {name!r} is constant in the rows used: nothing to predict.")


def numbers_or_classes(name: str, values: Array | pd.Categorical) -> Response:
    """Labels are classes, and so are numbers that take just two values."""
    if isinstance(values, pd.Categorical):
        return _classes(name, values)
    low, high = values.min(), values.max()
    if low < high and np.all((values == low) | (values == high)):
        return Response(name, (values == high) * 1.0, Classes((printed(low), printed(high))))
    return numbers(name, values)


def numbers(name: str, values: Array) -> Response:
    if (span := np.ptp(values)) == 0:
        raise constant(name)
    if not 1e-60 < span < 1e60:
        raise DataError(f"The response {name!r} spans {span:g}. Rescale it to saner units.")
    return Response(name, values.copy(), Numbers())


def _event_labels(values: pd.Categorical, answers: Array) -> tuple[str, ...]:
    """How the table first spells no, and yes."""
    first_rows = np.unique(answers, return_index=True)[1]
    return tuple(printed(values[row]) for row in first_rows.tolist())


def _classes(name: str, values: pd.Categorical) -> Response:
    if (answers := _answers(values)) is not None:
        codes, labels = answers, _event_labels(values, answers)
    else:
        codes, labels = values.codes.astype(float), tuple(map(printed, values.categories))
    if len(labels) < 2:
        raise constant(name)
    if len(set(labels)) < len(labels):
        raise DataError(
            f"The response {name!r} has classes that print alike: {listing(labels)}. Give it one "
            "type, as with .astype(str)."
        )
    worded = values.categories.inferred_type == "string" and not values.ordered
    guessed = answers is None and worded and is_alphabetical(labels)
    return Response(name, codes, Classes(labels), names_event=not guessed)


def typed(name: str) -> str:
    """A response as a formula has it. It is an expression if it has a call in it."""
    return name if re.fullmatch(rf"{NAME}\(.*\)", name) else spell(name)


def name_the_event(name: str, values: Any, why: str) -> DataError:
    """The error for labels, or for two numbers, of which the user must pick one."""
    levels = pd.Categorical(values).categories
    shown = [f'"{level}"' if isinstance(level, str) else printed(level) for level in levels[:12]]
    return DataError(
        f"The response {name!r} has the values {', '.join(shown)}, and {why}. Name the event "
        f"with one of them: I({typed(name)} == ...)."
    )


def with_named_event(name: str, values: Array | pd.Categorical) -> Response:
    """Only 0/1, true/false and yes/no name their event; any other pair leaves it open."""
    if not isinstance(values, pd.Categorical):
        return Response(name, values.copy(), Numbers())
    if (answers := _answers(values)) is None:
        raise name_the_event(name, values, "the bound depends on which is the event")
    return Response(name, answers, Classes(_event_labels(values, answers)))
