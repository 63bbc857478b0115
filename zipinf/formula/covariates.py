"""The table's columns that a design's terms use, in a form that no coding of the terms affects."""

from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.formula.design import Design
from zipinf.formula.factors import as_numeric

Covariates = dict[str, Array | pd.Categorical]
"""Floats, with NaN for a missing cell, or labels."""


def plain_values(values: Any) -> Array | pd.Categorical:
    return values if isinstance(values, np.ndarray | pd.Categorical) else as_numeric(values)


def covariates(design: Design) -> Covariates:
    """On the rows used. Dates are days, and numbers that a term makes into levels are labels."""
    names = dict.fromkeys(name for used in design.variables.values() for name in used)
    levels = {
        (recipe.factor.columns, len(recipe.coding.levels))
        for recipe in design.recipes.values()
        if recipe.coding.levels
    }
    recoded = {columns for columns, _ in levels}
    found: Covariates = {}
    for name in names:
        values = design.table[name].take(design.rows)
        if (name,) in recoded and ((name,), pd.Series(values).nunique()) in levels:
            values = pd.Categorical(values)
        found[name] = plain_values(values)
    return found
