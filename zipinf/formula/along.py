"""The columns of a design as one variable moves, with the others at typical values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import FormulaError
from zipinf.formula import coding
from zipinf.formula.covariates import Covariates, covariates
from zipinf.formula.design import Design
from zipinf.formula.expressions import columns_of
from zipinf.formula.terms import Term
from zipinf.formula.values import label


def variables_of(design: Design, block: Term) -> tuple[str, ...]:
    return columns_of(design.recipes[number].factor for number in sorted(block))


@dataclass(frozen=True)
class Along:
    design: Design

    @cached_property
    def _covariates(self) -> Covariates:
        return covariates(self.design)

    @cached_property
    def _is_repeatable(self) -> bool:
        try:
            _ = self.design.spec
        except FormulaError:
            return False
        return True

    def _typical_row(self, name: str) -> Array:
        """The table's row that has the median, or the commonest level."""
        values = self._covariates[name]
        if isinstance(values, pd.Categorical):
            found = values.codes == np.bincount(values.codes[values.codes >= 0]).argmax()
        else:
            found = values == np.nanquantile(values, 0.5, method="lower")
        first = np.flatnonzero(found)[:1]
        return first if self.design.rows is None else self.design.rows[first]

    def _others(self, blocks: Sequence[Term], variable: str) -> list[str]:
        names = dict.fromkeys(name for block in blocks for name in variables_of(self.design, block))
        return [name for name in names if name != variable]

    def held(self, blocks: Sequence[Term], variable: str) -> str:
        """The other variables of some blocks and their typical values, in words."""
        table = self.design.table
        return ", ".join(
            f"{name} = {label(table[name].take(self._typical_row(name))[0])}"
            for name in self._others(blocks, variable)
        )

    def columns(self, blocks: Sequence[Term], variable: str, values: Array) -> Array | None:
        """Of some blocks, with a row for each value. None if they are not defined at them all."""
        if not self._is_repeatable:
            return None
        cells = {variable: values}
        for name in self._others(blocks, variable):
            cells[name] = self.design.table[name].take(self._typical_row(name).repeat(len(values)))
        parts = []
        for block in blocks:
            recipes = [self.design.recipes[number] for number in sorted(block)]
            computed = [recipe.compute(cells) for recipe in recipes]
            if any(coding.undefined(one).any() for one in computed):
                return None
            codings = [recipe.coding for recipe in recipes]
            parts.append(np.empty((math.prod(one.width for one in codings), len(values))))
            coding.write_block(parts[-1], computed, codings)
        return np.vstack(parts).T
