"""Models that are not fitted here: those from `fit`, and predictions that are given as columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError, listing
from zipinf.formula import coding, evaluation
from zipinf.formula.covariates import Covariates, plain_values
from zipinf.formula.expressions import Factor, bind, columns_of
from zipinf.formula.left_side import filled_rows
from zipinf.formula.new_rows import NewRows
from zipinf.formula.parser import Atom, Formula, split_call
from zipinf.learners.frozen import Frozen, fingerprints, hashed
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.times import Times
from zipinf.sample.reader import Reading
from zipinf.sample.words import words_for
from zipinf.tables.table import Table


def is_given(formula: Formula) -> bool:
    tokens = formula.full.tokens if isinstance(formula.full, Atom) else ()
    return [token.text for token in tokens[:2]] == ["given", "("]


def _rows_of(reading: Reading) -> Array:
    rows = reading.design.rows
    return np.arange(len(reading.sample.y)) if rows is None else rows


@dataclass(frozen=True)
class Given:
    """`y ~ given(risk)`, or with a column for each of three or more classes."""

    name: str
    formula: Formula
    table: Table

    @cached_property
    def _factors(self) -> list[Factor]:
        assert isinstance(self.formula.full, Atom)
        arguments = split_call(self.formula, self.formula.full)
        return [bind(atom, self.formula, self.table) for _, atom in arguments]

    def _column(self, factor: Factor) -> Array:
        for name in factor.doubted:
            if doubt := self.table[name].doubt:
                raise DataError(doubt)
        rows = filled_rows(factor, self.table)
        values = coding.check_values(factor.label, evaluation.compute(factor, self.table, rows)[0])
        if isinstance(values, pd.Categorical) or values.ndim > 1:
            raise DataError(f"given() takes a number for each row, which {factor.label} is not.")
        column = np.full(len(self.table), np.nan)
        column[slice(None) if rows is None else rows] = values
        return column

    @cached_property
    def _values(self) -> Array:
        return np.column_stack([self._column(factor) for factor in self._factors])

    @property
    def needs(self) -> dict[str, Any]:
        """As `Beside.columns`. By their names, they are also kept out of other models' dots."""
        return {f"given({name})": name for name in columns_of(self._factors)}

    @property
    def covariates(self) -> Covariates:
        return {
            factor.label: own for factor, own in zip(self._factors, self._values.T, strict=True)
        }

    def notes(self) -> list[str]:
        return []

    def cautions(self, reading: Reading) -> list[str]:
        return []

    def predictions(self, reading: Reading) -> Array:
        kind, values = reading.sample.kind, self._values[_rows_of(reading)]
        if isinstance(kind, Times) and not kind.chosen:
            raise ArgumentError(
                f"Give horizon=, the time by which {self.name!r} predicts the risk."
            )
        shape = kind.prediction_shape
        if values.shape[1] != (shape[0] if shape else 1):
            wanted = f"a column for each of {listing(kind.classes, 12)}" if shape else "one column"
            raise DataError(f"In the model {self.name!r}, given() needs {wanted}.")
        return values.reshape(len(values), *shape)

    def check_probabilities(self, values: Array) -> None:
        if values.min() < 0 or values.max() > 1:
            raise DataError(
                f"The predictions of {self.name!r} run from {values.min():.3g} to "
                f"{values.max():.3g}, but must be probabilities of the event, as from "
                'given(percent / 100) or given(plogis(score)). A score serves only for "auc" and '
                '"c_index".'
            )


@dataclass(frozen=True)
class Validated:
    name: str
    model: Frozen
    table: Table

    @cached_property
    def _built(self) -> tuple[NewRows, Array]:
        try:
            return self.model.spec.build(self.table)
        except DataError as error:
            raise DataError(f"In the model {self.name!r}: {error}") from None

    @property
    def needs(self) -> dict[str, Any]:
        usable = self._built[1]
        if not usable.any():
            raise DataError(self.notes()[0])
        return {} if usable.all() else {f"predictions of {self.name}": np.where(usable, 0, np.nan)}

    @property
    def covariates(self) -> Covariates:
        variables = self.model.spec.variables
        return {one.name: plain_values(self.table[one.name].values) for one in variables}

    def notes(self) -> list[str]:
        usable = self._built[1]
        return (
            [] if usable.all() else [f"For {self.name}, {self.model.explain(self.table, usable)}"]
        )

    def cautions(self, reading: Reading) -> list[str]:
        """Its training rows are refused, or if they are few, draw a caution."""
        rows = _rows_of(reading)
        new = fingerprints(self._built[0].x[rows], reading.response.values)
        matches, certain = self.model.own_rows(new, hashed(self.table.index[rows]))
        finding = f"{matches:,} of these {len(new):,} rows are training rows of {self.name!r}"
        if certain:
            raise DataError(
                f"{finding}, which would flatter it. Validate it on other rows, or give its "
                "formula to have it cross-validated."
            )
        return [f"{finding}, or are just like them."] if matches else []

    def predictions(self, reading: Reading) -> Array:
        kind, own = reading.sample.kind, self.model.kind
        if isinstance(kind, Effects) and isinstance(own, Effects):
            if kind.contrast != own.contrast:
                raise DataError(
                    f"The model {self.name!r} predicts the effect of {own.arms.contrast}"
                    f"{words_for(own).when}. Give it the same arms, event and horizon."
                )
        elif kind.scored_as != own.scored_as or isinstance(kind, Times) != isinstance(own, Times):
            theirs, ours = (
                listing(one.scored_as.classes, 12) or words_for(one).called for one in (own, kind)
            )
            raise DataError(
                f"The model {self.name!r} predicts {theirs}, but here {reading.response.name} has "
                f"{ours}. Code it in the same way, with the classes in the same order."
            )
        horizon = kind.horizon if isinstance(kind, Times) else None
        rows = self._built[0]
        return self.model.predict(
            rows if reading.design.rows is None else rows.among(reading.design.rows), horizon
        )
