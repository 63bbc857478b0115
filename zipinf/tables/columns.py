"""Settle one column as numbers, labels or dates, and notice where it was misread."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, listing
from zipinf.tables import text
from zipinf.tables.frames import as_series
from zipinf.tables.names import spell
from zipinf.variance.units import codes

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
_CODES = {-99, -999, -9999, -99999, -999.9, -999.99, 999, 9999, 99999, 999999, 999.9}
_CODES |= {float(np.float32(code)) for code in _CODES}
# From here on, floats no longer tell neighbouring integers apart.
_LONG = 2**53
# What pandas.read_sas makes of a zero in an XPORT file.
_XPORT_ZERO = 16.0**-65


@dataclass(frozen=True)
class Column:
    name: str
    values: Array | pd.Categorical | pd.api.extensions.ExtensionArray
    """Floats, labels, or an extension array of dates or of integers too long for floats."""
    missing: Array | None
    doubt: str | None = None
    """Why the column must not be used until the user says how to read it."""
    remark: str | None = None
    """A warning for when the column is used."""
    has_infinity: bool = False

    @cached_property
    def codes(self) -> Array:
        """Its values as 0, 1, ..., and -1 for a missing cell."""
        return codes(self.values)

    def take(self, rows: Array | None) -> Array | pd.Categorical:
        return self.values if rows is None else self.values[rows]


def settle(name: str, values: Any) -> Column:
    """Read a list, an array or a column of any library."""
    series = as_series(values)
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(name, series.array)
    if dtype.kind in "iu" and _has_long_integers(series):
        return Column(name, series.array, _missing(series))
    if dtype.kind in "biuf" and isinstance(dtype, np.dtype):
        return _numbers(name, series.to_numpy(float))
    if dtype.kind in "biuf":
        return _numbers(name, series.to_numpy(float, na_value=np.nan))
    if dtype.kind in "mM":
        return _dates(name, series)
    if isinstance(dtype, pd.PeriodDtype):
        return _dates(name, series.dt.start_time)
    if dtype.kind == "c":
        raise DataError(f"Column {name!r} holds complex numbers. Use their real parts or moduli.")
    if pd.api.types.is_object_dtype(dtype):
        return _objects(name, series)
    return _text(name, series)


def _missing(values: pd.Series | pd.Categorical) -> Array | None:
    missing = np.asarray(values.isna())
    return missing if missing.any() else None


def _has_long_integers(series: pd.Series) -> bool:
    values = series.dropna().to_numpy() if series.hasnans else series.to_numpy()
    return bool(values.max(initial=0) > _LONG or values.min(initial=0) < -_LONG)


def _objects(name: str, series: pd.Series) -> Column:
    inferred = pd.api.types.infer_dtype(series.dropna())
    if inferred in _NUMERIC:
        return _number_objects(name, series)
    if inferred in ("date", "datetime", "datetime64"):
        return _dates(name, pd.to_datetime(series, utc=True))
    if inferred in ("timedelta", "timedelta64"):
        return _dates(name, pd.to_timedelta(series))
    if inferred in ("mixed", "mixed-integer") and series.map(_is_stata_missing).any():
        return _objects(name, series.mask(series.map(_is_stata_missing)))
    return _text(name, series)


def _is_stata_missing(cell: Any) -> bool:
    """What pandas.read_stata(convert_missing=True) leaves for ., .a, .b and so on."""
    return type(cell).__name__ == "StataMissingValue"


def _number_objects(name: str, series: pd.Series) -> Column:
    floats = series.where(series.notna(), np.nan).to_numpy(float)
    if np.any(np.abs(floats) >= _LONG) and all(map(_is_integer, series.dropna())):
        integers = [None if pd.isna(cell) else int(cell) for cell in series]
        fits = np.nanmax(np.abs(floats)) < 2**63
        array = pd.array(integers, dtype="Int64" if fits else object)
        return Column(name, array, _missing(series))
    return _numbers(name, floats)


def _is_integer(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return cell.is_finite() and cell == int(cell)
    return isinstance(cell, int | np.integer)


def _numbers(name: str, values: Array) -> Column:
    low, high = values.min(), values.max()
    missing = None
    if np.isnan(low):
        missing = np.isnan(values)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low <= _XPORT_ZERO <= high and (values == _XPORT_ZERO).any():
        return _numbers(name, np.where(values == _XPORT_ZERO, 0.0, values))
    doubt = None
    for code in _CODES.intersection((low, high)):
        doubt = doubt or _doubt_code(name, values, code)
    return Column(name, values, missing, doubt, has_infinity=low == -np.inf or high == np.inf)


def _doubt_code(name: str, values: Array, code: float) -> str | None:
    """A value such as -999, far from all others, may stand for a missing cell."""
    others = values[(values != code) & ~np.isnan(values)]
    if not len(others) or others.min() == others.max():
        return None
    only_negative = code < 0 <= others.min()
    far_off = np.abs(others - code).min() > 3 * np.ptp(others)
    if not (only_negative or far_off):
        return None
    return (
        f"Column {name!r} has {np.sum(values == code):,} cells of {code:g}, far from its "
        f"other values. If that means missing, read the file with na_values=[{code:g}]. "
        f"If it is a real value, write as.numeric({spell(name)})."
    )


def _dates(name: str, series: pd.Series) -> Column:
    doubt = (
        f"Column {name!r} holds dates or durations. Leave it out with `. - {spell(name)}`, or "
        f"write as.numeric({spell(name)}) for days."
    )
    return Column(name, series.array, _missing(series), doubt)


def _categories(name: str, declared: pd.Categorical) -> Column:
    """Levels that someone declared keep their order, and are not doubted for their looks."""
    raw = declared.categories.tolist()
    if not any(isinstance(level, str | bytes) for level in raw):
        return Column(name, declared, _missing(declared))
    cells = [text.decode(level) for level in raw]
    labels = [text.tidy(cell) for cell in cells]
    levels = [label for label in dict.fromkeys(labels) if label]
    doubt = text.doubt_encoding(name, raw) or _doubt_partly_labelled(name, declared)
    # The rank of a partly labelled number is not its value, so as.numeric() must not give it.
    ordered = declared.ordered and not doubt
    values = _recode(declared.codes, labels, levels, ordered=bool(ordered))
    return Column(name, values, _missing(values), doubt, text.look_alikes(name, cells, labels))


def _doubt_partly_labelled(name: str, declared: pd.Categorical) -> str | None:
    """Stata and SPSS files may label some of a column's numbers, and pandas makes all levels."""
    if not any(isinstance(level, Real) for level in declared.categories):
        return None
    used = declared.remove_unused_categories().categories
    labels = [level for level in used if not isinstance(level, Real)]
    if len(used) <= 2 or len(labels) == len(used):
        return None
    return (
        f"Column {name!r} holds numbers, of which only some have value labels, such as "
        f"{listing(labels or declared.categories.difference(used, sort=False))}. For the numbers, "
        "read the Stata or SPSS file with convert_categoricals=False, and blank any code that "
        f"means missing. For {len(used):,} categories, write factor({spell(name)})."
    )


def _text(name: str, series: pd.Series) -> Column:
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError) as error:
        raise DataError(
            f"Column {name!r} holds lists or other objects. Leave it out with `. - {spell(name)}`."
        ) from error
    raw = distinct.tolist()
    cells = [text.decode(cell) for cell in raw]
    labels = [text.tidy(cell) for cell in cells]
    levels = [label for label in dict.fromkeys(labels) if label]
    digits = [text.plain_digits(label) for label in labels]
    # Padding, typography or a true number among the cells shows that nobody meant them as text.
    accidental = digits != cells or any(isinstance(cell, Real) for cell in raw)
    if text.are_numbers(set(digits) - {""}, accidental=accidental):
        numbers = np.array([*map(text.number, digits), None], dtype=object)
        return _number_objects(name, pd.Series(numbers[codes], dtype=object))
    values = _recode(codes, labels, sorted(levels), ordered=False)
    counts = dict.fromkeys(levels, 0)
    for label, count in zip(labels, np.bincount(codes[codes >= 0]).tolist(), strict=True):
        if label:
            counts[label] += count
    doubt = text.doubt_encoding(name, raw) or text.doubt(name, counts)
    remark = text.look_alikes(name, cells, labels)
    if not doubt and not remark:
        remark = text.strays(name, counts)
    return Column(name, values, _missing(values), doubt, remark)


def _recode(codes: Array, labels: list[str], levels: list[str], *, ordered: bool) -> pd.Categorical:
    """`codes` point into `labels`. The code -1 and the empty label are missing."""
    index = pd.Index(levels, dtype=np.dtype(object))
    positions = np.append(index.get_indexer(labels), -1)
    return pd.Categorical.from_codes(positions[codes], index, ordered=ordered)
