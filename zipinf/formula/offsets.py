"""`offset()` terms, whose sum every model of a formula gets with a coefficient of 1."""

from collections.abc import Mapping, Sequence

import numpy as np

from zipinf.checks import Array
from zipinf.errors import FormulaError
from zipinf.formula import coding, evaluation
from zipinf.formula.expressions import Factor
from zipinf.formula.recipes import Recipe
from zipinf.formula.terms import Term
from zipinf.tables.table import Table


def find(
    full: Sequence[Term], reduced: Sequence[Term] | None, factors: Mapping[int, Factor]
) -> list[Term]:
    """The terms that are offsets. Both models must have the same."""
    numbers = {number for number, factor in factors.items() if _is_offset(factor)}
    if not numbers:
        return []
    in_full = [term for term in full if term & numbers]
    in_reduced = in_full if reduced is None else [term for term in reduced if term & numbers]
    for term in (*in_full, *in_reduced):
        name = factors[min(term & numbers)].label
        if len(term) > 1:
            raise FormulaError(f"{name} cannot be in an interaction. Add it with +.")
        if term not in in_full or term not in in_reduced:
            raise FormulaError(
                f"{name} is in only one model. Write it in both full(...) and reduced(...), or "
                "use the dot in reduced(...)."
            )
    return in_full


def _is_offset(factor: Factor) -> bool:
    if not factor.steps:
        return False
    last = factor.steps[-1]
    return last.kind == "function" and last.name == "offset"


def has_logarithm(offsets: Sequence[Factor]) -> bool:
    names = (step.name for factor in offsets for step in factor.steps if step.kind != "column")
    return any(name.rpartition(".")[2] == "log" for name in names)


def total(
    offsets: Sequence[Factor], table: Table, rows: Array | None
) -> tuple[Array | None, tuple[Recipe, ...]]:
    """The sum of the offsets on the rows used, or None if there are none; and their recipes."""
    columns, recipes = [], []
    for factor in offsets:
        computed, learnt = evaluation.compute(factor, table, rows)
        if computed.ndim != 1:
            raise FormulaError(f"{factor.label} must give one number for each row.")
        remedy = "Remove those rows: one with no exposure says nothing about the rate."
        coding.refuse_rows(factor.label, coding.undefined(computed), remedy)
        columns.append(computed)
        recipes.append(Recipe(factor, learnt, coding.Coding()))
    return np.sum(columns, axis=0) if columns else None, tuple(recipes)
