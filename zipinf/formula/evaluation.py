"""Compute an expression, either learning from a table or repeating what it learnt on new rows.

Each step sees every row in which the columns behind its own operands are filled in. So, as in R,
`median(x)` does not depend on which rows other columns will cost; and no function meets a
missing cell.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, FormulaError, shorten
from zipinf.formula import functions, libraries, operators
from zipinf.formula.expressions import Factor
from zipinf.formula.factors import Coded, check_ranks
from zipinf.formula.steps import Learnt, Step
from zipinf.formula.values import as_factor, as_numbers, is_text, labels_of, recode
from zipinf.tables.table import Table

_FOREIGN = ("library", "own", "method", "attribute")


class Value(NamedTuple):
    data: Any
    present: Array | None = None
    """A flag for each row of the table: whether `data` has an entry for it. None for a constant."""

    def narrow(self, wanted: Array) -> "Value":
        """The value on some of the rows that are present. A constant is the same for all."""
        if self.present is None or self.present is wanted:
            return self
        return Value(_take(self.data, wanted[self.present]), wanted)


def _take(data: Any, kept: Array) -> Any:
    if isinstance(data, Coded):
        return Coded(data.values[kept], data.contrasts)
    if isinstance(data, list):
        # A list may mix columns with constants.
        return [_take(item, kept) if np.ndim(item) else item for item in data]
    if isinstance(data, pd.Series):
        return data[kept].reset_index(drop=True)
    return data[kept]


def compute(factor: Factor, table: Table, rows: Array | None) -> tuple[Any, dict[int, Learnt]]:
    """A factor's values on some complete rows, and what its steps learnt from the whole table."""
    columns = [table[name] for name in factor.columns]
    if not factor.steps:
        return columns[0].take(rows), {}
    everywhere = np.ones(len(table), dtype=bool)
    values = {}
    for column in columns:
        if column.missing is None:
            values[column.name] = Value(column.values, everywhere)
        else:
            values[column.name] = Value(column.values[~column.missing], ~column.missing)
    wanted = everywhere
    if rows is not None:
        wanted = np.zeros_like(everywhere)
        wanted[rows] = True
    run = _Run(factor, values, learnt={}, learning=True)
    return run.result(wanted), run.learnt


def repeat(factor: Factor, learnt: dict[int, Learnt], columns: Mapping[str, Any]) -> Any:
    """A factor's values on new rows, which have no missing cells."""
    rows = np.ones(len(columns[factor.columns[0]]), dtype=bool)
    values = {name: Value(columns[name], rows) for name in factor.columns}
    return _Run(factor, values, learnt, learning=False).result(rows)


class _Run:
    def __init__(
        self,
        factor: Factor,
        columns: Mapping[str, Value],
        learnt: dict[int, Learnt],
        learning: bool,
    ) -> None:
        self.factor = factor
        self.columns = columns
        self.learnt = learnt
        self.learning = learning

    def result(self, rows: Array) -> Any:
        label = shorten(self.factor.label)
        try:
            with np.errstate(all="ignore"):
                value = self.run()
        except Warning:
            raise
        except MemoryError as error:
            message = (
                f"The term {label} does not fit in memory. {error}. Use fewer rows or columns."
            )
            raise DataError(message) from None
        except Exception as error:
            raise FormulaError(f"The term {label} cannot be computed: {error}") from error
        if value.present is None or isinstance(value.data, list):
            raise FormulaError(f"The term {label} must give one value for each row.")
        return value.narrow(rows).data

    def run(self) -> Value:
        stack: list[Value] = []
        for index, step in enumerate(self.factor.steps):
            first = len(stack) - len(step.keywords)
            operands = stack[first:]
            del stack[first:]
            stack.append(self.perform(index, step, operands))
        return stack.pop()

    def perform(self, index: int, step: Step, operands: list[Value]) -> Value:
        if step.kind == "column":
            return self.columns[step.name]
        if index in self.learnt and self.learnt[index].summary:
            return Value(_thaw(self.learnt[index]))
        present = _common_rows(operands)
        if present is None:
            return Value(self.compute(step, operands))

        operands = [operand.narrow(present) for operand in operands]
        if step.kind == "list":
            return Value(self.compute(step, operands), present)
        if step.kind == "function" and step.name in functions.LEARNING:
            return Value(_flatten(self.learn_and_apply(index, step, operands)), present)
        result = self.compute(step, operands)
        if not _has_rows(step, result, int(present.sum())):
            self.keep_summary(index, result)
            return Value(result)
        if step.kind in _FOREIGN:
            result = _flatten(libraries.import_rows(result))
        if isinstance(result, pd.Categorical):
            result = self.keep_levels(index, result)
        return Value(result, present)

    def compute(self, step: Step, operands: list[Value]) -> Any:
        data = [operand.data for operand in operands]
        if step.kind == "number":
            return float(step.name)
        if step.kind == "text":
            return step.name
        if step.kind == "constant" and step.name in functions.CONSTANTS:
            return functions.CONSTANTS[step.name]
        if step.kind == "constant":
            return libraries.find(step.name)
        if step.kind == "list":
            return [_export(operand) for operand in operands]
        if step.kind == "operator":
            return operators.operate(step.name, data)
        if step.kind == "comparison":
            return operators.compare(step.name.split(), data)
        if step.kind in _FOREIGN:
            return self.call_foreign(step, operands)
        if step.name in functions.LEARNING:
            raise DataError(f"{step.name}() needs one value for each row.")
        if self.learning and step.name in functions.CONVERSIONS and data:
            check_ranks(data[0])
        function = functions.ROW_BY_ROW.get(step.name) or functions.SUMMARIES[step.name]
        return functions.call(function, *_split(step, data))

    def call_foreign(self, step: Step, operands: list[Value]) -> Any:
        data = [_export(operand) for operand in operands]
        unnamed, named = _split(step, data)
        if step.kind == "library":
            return libraries.find(step.name)(*unnamed, **named)
        if step.kind == "own":
            return self.factor.own[step.name](*unnamed, **named)
        member = attrgetter(step.name)(unnamed[0])
        return member(*unnamed[1:], **named) if step.kind == "method" else member

    def learn_and_apply(self, index: int, step: Step, operands: list[Value]) -> Any:
        function = functions.LEARNING[step.name]
        if self.learning:
            data = [operand.data for operand in operands]
            self.learnt[index] = functions.call(function.learn, *_split(step, data))
        columns = [operand.data for operand in operands if operand.present is not None]
        return function.apply(self.learnt[index], *columns)

    def keep_summary(self, index: int, result: Any) -> None:
        """Keep a result that is numbers or text. Any other is computed afresh for new rows."""
        if not self.learning:
            return
        if is_text(result):
            self.learnt[index] = Learnt(labels=tuple(labels_of(result)), summary=True)
        elif np.ndim(result) <= 1 and np.asarray(result).dtype.kind in "biuf":
            self.learnt[index] = Learnt({"value": as_numbers(result).ravel()}, summary=True)

    def keep_levels(self, index: int, result: pd.Categorical) -> pd.Categorical:
        if not self.learning:
            return recode(result, self.learnt[index].levels, self.learnt[index].ordered)
        result = as_factor(result)
        self.learnt[index] = Learnt(levels=tuple(result.categories), ordered=bool(result.ordered))
        return result


def _common_rows(operands: Sequence[Value]) -> Array | None:
    common = None
    for operand in operands:
        if common is None:
            common = operand.present
        elif operand.present is not None and operand.present is not common:
            common = common & operand.present
    return common


def _has_rows(step: Step, result: Any, rows: int) -> bool:
    """Whether a step with rows among its operands gave a value for each."""
    if step.kind == "function" and step.name in functions.SUMMARIES:
        return False
    return isinstance(result, Coded) or libraries.has_rows(result, rows)


def _flatten(values: Any) -> Any:
    """A matrix of one column as a vector, lest numpy cross its rows with another vector's."""
    return values[:, 0] if values.shape[1:] == (1,) else values


def _split(step: Step, data: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The arguments without a keyword, and those with one."""
    pairs = list(zip(step.keywords, data, strict=True))
    unnamed = [value for keyword, value in pairs if not keyword]
    named = {keyword: value for keyword, value in pairs if keyword}
    if len(unnamed) + len(named) < len(pairs):
        raise DataError(f"{step.name}() is given an argument twice.")
    return unnamed, named


def _export(operand: Value) -> Any:
    if operand.present is None:
        return libraries.export_constant(operand.data)
    return libraries.export_rows(operand.data)


def _thaw(learnt: Learnt) -> Any:
    values = learnt.numbers["value"] if learnt.numbers else np.array(learnt.labels, dtype=object)
    return values[0] if len(values) == 1 else values
