"""A factor of a formula, in a form that can be computed again for new rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zipinf.errors import FormulaError, ZipinfError, shorten
from zipinf.formula import coding, evaluation
from zipinf.formula.coding import Coding, Values
from zipinf.formula.expressions import Factor
from zipinf.formula.steps import Learnt


@dataclass(frozen=True)
class Recipe:
    """A factor, with all that it learnt from the table."""

    factor: Factor
    learnt: dict[int, Learnt]
    """By the position of the step that learnt it."""
    coding: Coding
    only_presence: bool = False
    """Whether it is 1 wherever it is not missing, as a factor with one level and gaps is."""

    def compute(self, columns: Mapping[str, Any]) -> Values:
        """The factor's values on new rows, which have no missing cells."""
        if self.factor.steps:
            computed = evaluation.repeat(self.factor, self.learnt, columns)
        else:
            computed = columns[self.factor.columns[0]]
        if self.only_presence:
            return np.ones(len(computed))
        return coding.conform(computed, self.coding)


def check_repeatable(recipe: Recipe, columns: Mapping[str, Any], original: Values) -> None:
    """Refuse a term that gives a row other values when it comes alone.

    We cannot see what a function that is not ours learns from its rows, so we try it: on all
    the rows, and alone on a few, among them those where each column is least and greatest.
    """
    rows = len(original)
    singles = set(np.linspace(0, rows - 1, 5).astype(int))
    for values in (original, *columns.values()):
        order = values.codes if isinstance(values, pd.Categorical) else values
        if order.ndim == 1:
            singles.update([order.argmin(), order.argmax()])
    for some in [slice(None), *(slice(row, row + 1) for row in sorted(singles))]:
        if not _repeats(recipe, {name: one[some] for name, one in columns.items()}, original[some]):
            raise FormulaError(
                f"The term {shorten(recipe.factor.label)} cannot be computed for new rows, as its "
                "value for one row depends on the others. Make it a column of the table, or "
                "write it with functions such as scale(), rank(), cut() and quantile()."
            )


def _repeats(recipe: Recipe, columns: Mapping[str, Any], expected: Values) -> bool:
    try:
        values = recipe.compute(columns)
    except ZipinfError:
        return False
    if values.shape != expected.shape:
        return False
    if isinstance(values, pd.Categorical) and isinstance(expected, pd.Categorical):
        return np.array_equal(values.codes, expected.codes)
    return np.allclose(values, expected, rtol=1e-9, atol=1e-12 * np.abs(expected).max())
