"""Read times from numbers, dates and text, and notice a table that has one date to a row."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, listing
from zipinf.tables.table import Table

_LOOKS_DATED = re.compile(
    r"\s*(\d{4}[-/.]\d\d?\b|\d{4}[- ]?Q[1-4]"
    r"|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\2\d\d"
    r"|(\d\d? )?[A-Za-z]{3,9}( \d\d?,)?[- ]\d{4})"
)
_QUARTER = re.compile(r"^(\d{4})[- ]?Q([1-4])$")
_FORMATS = (
    "ISO8601",
    *(
        f"{first}{mark}{second}{mark}{year}{clock}"
        for first, second in (("%d", "%m"), ("%m", "%d"), ("%d", "%b"))
        for mark in "/.-"
        for year in ("%Y", "%y")
        for clock in ("", " %H:%M", " %H:%M:%S")
    ),
    *("%b %Y", "%B %Y", "%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
# Steps are even if this share lie this near the median, as do months, and days without weekends.
_EVEN_SHARE, _EVEN_WITHIN = 0.7, 0.15


def _plain(dates: Any) -> Array:
    index = pd.Index(dates)
    if isinstance(index, pd.PeriodIndex):
        index = index.start_time
    if getattr(index, "tz", None) is not None:
        index = index.tz_convert(None)
    return index.to_numpy()


def _readings(labels: pd.Index) -> Iterator[Array]:
    """Each way of reading all of some text as dates."""
    text = labels.astype(str).str.strip()
    text = text.str.replace(_QUARTER, lambda q: f"{q[1]}-{3 * int(q[2]) - 2:02}", regex=True)
    for spelling in _FORMATS if _LOOKS_DATED.match(text[0]) else ():
        try:
            yield _plain(pd.to_datetime(text, format=spelling, utc=True))
        except ValueError:
            continue
        if spelling == "ISO8601":
            return


def as_times(name: str, values: Any) -> Array:
    """Numbers, dates or durations, from a settled column with no missing cell."""
    if isinstance(values, np.ndarray):
        return values
    if not isinstance(values, pd.Categorical):
        return _plain(values)
    values = values.remove_unused_categories()
    if values.categories.inferred_type != "string":
        return _plain(values.categories)[values.codes]
    readings = list(_readings(values.categories))
    if not readings and values.ordered:
        return values.codes.astype(float)
    if len({np.argsort(reading).tobytes() for reading in readings}) == 1:
        return readings[0][values.codes]
    doubt = "could have the day or the month first" if readings else "has no clear order"
    raise DataError(
        f"The time {name!r} holds text that {doubt}, such as {listing(values.categories[:3])}. "
        "Give numbers, an ordered Categorical, or dates, as from pandas.to_datetime with format=."
    )


def _are_even(times: Array) -> bool:
    steps = np.diff(np.sort(times)) / np.timedelta64(1, "s")
    if not (steps > 0).all():
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) <= _EVEN_WITHIN) >= _EVEN_SHARE)


def _as_dates(cells: pd.Series | pd.Index) -> Iterator[Array]:
    if cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        yield _plain(cells)
    elif cells.dtype.kind in "OU" and _LOOKS_DATED.match(str(cells.array[0])) and cells.is_unique:
        yield from _readings(pd.Index(cells))


def series_in(table: Table, rows: Array | None) -> Iterator[tuple[str | None, Array]]:
    """The columns and indexes that give these rows distinct, evenly spaced dates, by name."""
    levels = map(table.index.get_level_values, range(table.index.nlevels))
    columns = (table.series(name).rename(name) for name in table.not_numbers())
    for cells in (*levels, *columns):
        for dates in _as_dates(cells if rows is None else cells.take(rows)):
            if _are_even(dates):
                yield cells.name, dates
