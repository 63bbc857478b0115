"""Validation of options. Each check returns the value in its plain Python type."""

import math
from collections.abc import Collection
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from zipinf.errors import ArgumentError, shorten, suggest

Array = NDArray[Any]


class Foreign(Protocol):
    """An object of the user's, or of another library's. A stored result lets it pickle itself."""

    def __getattr__(self, name: str) -> Any: ...


def refuse(name: str, value: object, rule: str) -> ArgumentError:
    return ArgumentError(f"{name} must be {rule}, not {shorten(repr(value))}.")


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ArgumentError(f"{name}={shorten(repr(value))} is unknown. {suggest(value, choices)}")


def count(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if whole and least <= value <= (math.inf if most is None else most):
        return int(value)
    span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise refuse(name, value, f"a whole number {span}")


def number(name: str, value: object, least: float = -math.inf) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise refuse(name, value, "a finite number")
    if value < least:
        raise refuse(name, value, f"at least {least:g}")
    return float(value)


def horizon(value: object) -> float:
    """A time above 0. A duration is in days, as the durations in a table are."""
    if isinstance(value, timedelta | np.timedelta64):
        value = pd.Timedelta(value) / pd.Timedelta(days=1)
    if (time := number("horizon", value)) <= 0:
        raise refuse("horizon", value, "a time above 0")
    return time


def share(name: str, value: object) -> float:
    if not 0 < (result := number(name, value)) < 1:
        raise refuse(name, value, "above 0 and below 1")
    return result


def level(value: object) -> float:
    """``alpha``. Below 1e-12, a confidence level could not be told from 100%."""
    alpha = share("alpha", value)
    if alpha < 1e-12:
        raise refuse("alpha", value, "at least 1e-12")
    return alpha


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def switch(name: str, value: object) -> bool | None:
    """True or False, and None for "auto"."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if is_auto(value):
        return None
    raise refuse(name, value, 'True, False or "auto"')
