"""Turn a table or a column of any library into pandas, one column at a time.

Nulls, the order of levels and every digit of an integer survive. polars is read without pyarrow,
which its users may not have.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import refuse
from zipinf.errors import DataError


class Frame(NamedTuple):
    headers: list[Any]
    index: pd.Index
    column: Callable[[Any], Any]
    """The column under a header, in its library's own type."""
    numeric: Sequence[bool]
    """Which columns are known to hold numbers without being read."""


def as_frame(data: Any) -> Frame:
    if isinstance(data, str | PathLike):
        raise refuse("data", data, "a table, such as pandas.read_csv(path) returns")
    if isinstance(data, Mapping) or getattr(getattr(data, "dtype", None), "names", None):
        data = _from_columns(data)
    if not isinstance(data, pd.DataFrame):
        return _other_frame(data)
    if data.columns.nlevels > 1:
        raise DataError("The table's columns have several levels. Give each a single name.")
    numeric = [dtype.kind in "biuf" for dtype in data.dtypes.tolist()]
    return Frame(data.columns.tolist(), data.index, data.__getitem__, numeric)


def _from_columns(data: Any) -> pd.DataFrame:
    if isinstance(data, Mapping):
        data = {name: _unlabelled(values) for name, values in data.items()}
    try:
        return pd.DataFrame(data, copy=False)
    except ValueError as error:
        raise DataError(f"data must hold columns of equal length: {error}.") from error


def _unlabelled(values: Any) -> Any:
    """A dict's column, such that pandas matches it to the others as it would have."""
    if isinstance(values, list | tuple) or _is_arrow(values) or _is_polars(values):
        return as_series(values).array
    return values


def _other_frame(data: Any) -> Frame:
    import narwhals

    if _is_instance(data, "pyarrow", "RecordBatch") or _is_instance(data, "pyarrow", "Table"):
        numeric = [str(kind).startswith(("double", "float", "int")) for kind in data.schema.types]
        column = partial(_arrow_column, data)
        return Frame(data.column_names, pd.RangeIndex(len(data)), column, numeric)
    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise refuse("data", type(data).__name__, "a DataFrame in memory, as .collect() returns")
    if not isinstance(frame, narwhals.DataFrame):
        kinds = "a pandas or polars DataFrame, an Arrow table or a dict of arrays"
        raise refuse("data", type(data).__name__, kinds)
    if not _is_instance(data, "polars", "DataFrame"):
        return as_frame(frame.to_pandas())
    numeric = [dtype.is_numeric() for dtype in data.dtypes]
    return Frame(data.columns, pd.RangeIndex(len(data)), data.get_column, numeric)


def _arrow_column(table: Any, header: str) -> Any:
    """A column that pandas saved as a Categorical has its levels in a declared order."""
    column = table.column(header)
    if not hasattr(column.type, "ordered"):
        return column
    saved = (table.schema.pandas_metadata or {}).get("columns", [])
    if any(entry["name"] == header and entry["pandas_type"] == "categorical" for entry in saved):
        return column.to_pandas()
    return column


def as_series(values: Any) -> pd.Series:
    """A list, an array or a column of any library."""
    if isinstance(values, pd.Series):
        series = values
    elif _is_polars(values):
        series = _from_polars(values)
    elif _is_arrow(values):
        series = pd.Series(pd.arrays.ArrowExtensionArray(values))
    elif isinstance(values, list | tuple):
        # Left to itself, pandas makes floats of integers with a None among them.
        series = pd.Series(values, dtype=object).infer_objects()
        if series.dtype.kind == "f" and series.abs().max() >= 2**53:
            series = pd.Series(values, dtype=object)
    else:
        series = pd.Series(values, copy=False)
    if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind not in "biuf":
        return _from_arrow(series)
    if isinstance(series.dtype, pd.SparseDtype):
        return series.sparse.to_dense()
    return series


def _is_instance(value: Any, library: str, kind: str) -> bool:
    """Nothing is imported: a library that is not loaded has made no values."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def _is_polars(values: Any) -> bool:
    return _is_instance(values, "polars", "Series")


def _is_arrow(values: Any) -> bool:
    return any(_is_instance(values, "pyarrow", kind) for kind in ("Array", "ChunkedArray"))


def _from_arrow(series: pd.Series) -> pd.Series:
    import pyarrow as pa

    array = pa.array(series)
    if not pa.types.is_dictionary(array.type):
        return array.to_pandas(date_as_object=False, integer_object_nulls=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    # A null may be an index or an entry of the dictionary, and entries may repeat. Unless it is
    # ordered, a dictionary lists its entries as the rows happened to bring them.
    dictionary = array.dictionary.to_pandas(integer_object_nulls=True)
    codes, levels = dictionary.factorize(sort=not array.type.ordered)
    entries = array.indices.cast("int64").fill_null(-1).to_numpy()
    codes = np.append(codes, -1)[entries]
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=array.type.ordered))


def _from_polars(column: Any) -> pd.Series:
    import polars as pl

    dtype = column.dtype
    if dtype == pl.Enum:
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, dtype.categories.to_list(), ordered=True))
    if dtype == pl.Categorical:
        return pd.Series(column.cast(pl.String).to_numpy(), dtype="category")
    if dtype.is_nested() or str(dtype) in ("Int128", "UInt128"):
        return pd.Series(column.to_list(), dtype=object)
    if dtype.is_integer() and column.null_count():
        filled = column.fill_null(0).to_numpy()
        return pd.Series(pd.arrays.IntegerArray(filled, column.is_null().to_numpy()))
    series = pd.Series(column.to_numpy(), copy=False)
    if dtype == pl.Datetime and dtype.time_zone:
        return series.dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    return series
