"""Settle a response that comes as an array, by the same rules as one in a table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array, refuse
from zipinf.errors import ArgumentError
from zipinf.formula.design import Design, build
from zipinf.formula.left_side import check_flag_name
from zipinf.formula.parser import parse
from zipinf.tables.frames import as_series
from zipinf.tables.table import check_order


def from_arrays(y: Any, options: Mapping[str, Any], event: Any = None) -> Design:
    """A design with no columns. With `event`, `y` has the times."""
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.asarray(y)[:, 0]
    if np.ndim(y) != 1:
        raise refuse("y", f"of shape {np.shape(y)}", "one value for each row")
    for name, value in options.items():
        if value is not None and np.ndim(value) == 0:
            raise refuse(name, value, "an array with one value for each row")
    table = as_series(y).to_frame("y")
    if event is None:
        return build(parse("y ~ 1"), table, options)
    if np.shape(event) != (len(table),):
        raise refuse("event", f"of shape {np.shape(event)}", "one value for each row")
    check_order("event", event, table.index)
    if isinstance(getattr(event, "name", None), str) and as_series(event).dtype.kind != "b":
        check_flag_name(event.name, "event=(flag {})")
    table["event"] = as_series(event).array
    return build(parse("Surv(y, event) ~ 1"), table, options, allow=("Surv",))


def check_aligned(y: Any, others: Iterable[Any]) -> None:
    for other in others:
        if isinstance(y, pd.Series):
            check_order("A series of predictions", other, y.index)


def as_floats(name: str, values: Any) -> Array:
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            return values.to_numpy(float, na_value=np.nan)
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{name} must hold numbers: {error}.") from error
