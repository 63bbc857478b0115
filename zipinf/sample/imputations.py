"""Read a list of imputed tables as samples that share their rows and their columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zipinf.errors import ArgumentError, DataError
from zipinf.formula.new_rows import take
from zipinf.formula.parser import Formula
from zipinf.sample.absorbing import centred
from zipinf.sample.kinds.times import Times
from zipinf.sample.reader import Beside, Reading, read
from zipinf.tables.table import Table

_MOST_TABLES = 200


def tables_of(data: Any) -> list[Any]:
    """A list of tables, or one table as a list of one. A list of rows is no such list."""
    if not isinstance(data, list | tuple) or not data or not all(map(_is_table, data)):
        return [data]
    if len(data) > _MOST_TABLES:
        raise ArgumentError(
            f"There are {len(data):,} imputed tables, and the limit is {_MOST_TABLES}."
        )
    return list(data)


def _is_table(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(np.ndim(column) == 1 for column in value.values())
    return isinstance(value, Table) or hasattr(value, "columns")


def read_all(
    formula: Formula,
    data: Any,
    options: Mapping[str, Any],
    folds: Any = None,
    besides: Sequence[Beside] = (),
) -> list[Reading]:
    """As `read`, for each table. Knots, and a horizon that is not stated, are the first's."""
    tables = tables_of(data)
    first = read(formula, tables[0], options, folds, *besides[:1])
    if len(tables) == 1:
        return [first]
    if first.sample.gaps:
        raise ArgumentError('Imputed tables have no gaps to keep. Leave out missing="keep".')
    if isinstance(kind := first.sample.kind, Times):
        options = {**options, "horizon": kind.horizon}
    readings = []
    for place, table in enumerate(tables[1:], 1):
        try:
            own = read(formula, table, options, folds, *besides[place : place + 1])
            readings.append(_like(first, own))
        except DataError as error:
            raise DataError(f"In imputed table {place + 1}: {error}") from None
    note = f"The results of {len(tables)} imputed tables are pooled by Rubin's rules."
    account = first.design.account
    account = account._replace(notes=(*account.notes, note), imputations=len(tables))
    return [first._replace(design=replace(first.design, account=account)), *readings]


def _index(reading: Reading) -> pd.Index:
    return reading.labels.index()


def _like(first: Reading, own: Reading) -> Reading:
    design, sample = own.design, own.sample
    if not _index(own).equals(_index(first)):
        raise DataError(
            "It has other rows than the first. All must have the same rows, in one order."
        )
    if len(sample.y) > 20 and _differs_everywhere(first, own):
        raise DataError(
            "Its responses are unlike the first's. All must have the same rows, in one order."
        )
    if (
        type(sample.kind) is not type(first.sample.kind)
        or sample.kind.classes != first.sample.kind.classes
    ):
        raise DataError("Its response has other classes than the first's.")
    x = sample.x
    learns = any(
        learnt.numbers for recipe in design.recipes.values() for learnt in recipe.learnt.values()
    )
    if learns:
        x = first.design.spec.build(design.table)[0].x
        x = x if design.rows is None else take(x, design.rows)
        if sample.absorbed is not None:
            x = centred(sample.absorbed.factors, x, np.zeros(len(x)))[:-1].T
    if sample.names != first.sample.names or np.isnan(x).any():
        raise DataError("It has other levels or columns than the first. Merge any rare level.")
    kind = sample.kind
    if isinstance(kind, Times) and isinstance(first.sample.kind, Times):
        kind = replace(kind, chosen=first.sample.kind.chosen)
    if sample.absorbed is not None and first.sample.absorbed is not None:
        sample = replace(
            sample, absorbed=sample.absorbed._replace(of_tests=first.sample.absorbed.of_tests)
        )
    return own._replace(sample=replace(sample, x=x, kind=kind, units=first.sample.units))


def _differs_everywhere(first: Reading, own: Reading) -> bool:
    """Imputations agree in the cells that were observed, and the response mostly was."""
    responses = (each.response.values for each in (first, own))
    one, other = (y.reshape(len(y), -1)[:, 0] for y in responses)
    by_chance = np.sum((np.unique(one, return_counts=True)[1] / len(one)) ** 2)
    return bool(np.mean(one == other) < by_chance + 0.2 * (1 - by_chance))
