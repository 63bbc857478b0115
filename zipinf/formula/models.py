"""Expand a formula's models against a table, and check the columns that they use."""

from collections.abc import Collection
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from zipinf import limits
from zipinf.errors import FormulaError
from zipinf.formula import advice, offsets
from zipinf.formula.expressions import Factor, bind, columns_of
from zipinf.formula.left_side import Left
from zipinf.formula.parser import Atom, Formula
from zipinf.formula.terms import INTERCEPT, Expander, Expansion, Term
from zipinf.formula.values import is_date
from zipinf.tables import review
from zipinf.tables.columns import Column
from zipinf.tables.table import Table


class Models(NamedTuple):
    full: list[Term]
    reduced: list[Term] | None
    terms: list[Term]
    """The intercept, and the terms of any model."""
    factors: dict[int, Factor]
    """The factors that those terms multiply, by number."""
    written: set[Factor]
    """The factors that the formula names, unlike those that only the dot brings in."""
    offsets: list[Factor]
    """What every model gets with a coefficient of 1. They are not among the terms."""
    others: list[list[Term]]


def expand(formula: Formula, table: Table, reserved: Collection[str]) -> Models:
    """`reserved` are the columns that the dot leaves out."""
    numbering = _Numbering(table, reserved)
    every_column = cache(numbering.every_column)
    full, *further = (
        Expander(one, partial(numbering.atom, one), every_column).model(one.full)
        for one in (formula, *formula.others)
    )
    reduced = None
    if formula.reduced is not None:
        others = [term for term in full if term != INTERCEPT]
        as_full = Expansion(dict.fromkeys(others), intercept=INTERCEPT in full)
        reduced = Expander(formula, partial(numbering.atom, formula), lambda: as_full).model(
            formula.reduced
        )
    numbering.warn_of_skipped()

    numbered = {number: factor for factor, number in numbering.numbers.items()}
    offset_terms = offsets.find(full, reduced, numbered)
    full = [term for term in full if term not in offset_terms]
    if reduced is not None:
        reduced = [term for term in reduced if term not in offset_terms]
    for model in further:
        if set(offsets.find(model, None, numbered)) != set(offset_terms):
            raise FormulaError("All models must have the same offset() terms.")
    further = [[term for term in model if term not in offset_terms] for model in further]
    terms = list(dict.fromkeys(chain([INTERCEPT], full, reduced or [], *further)))
    used = INTERCEPT.union(*terms)
    factors = {number: factor for number, factor in numbered.items() if number in used}
    offset_factors = [numbered[number] for (number,) in offset_terms]
    return Models(full, reduced, terms, factors, numbering.written, offset_factors, further)


class _Numbering:
    """Numbers the factors of a formula as its terms are expanded."""

    def __init__(self, table: Table, reserved: Collection[str]) -> None:
        self.table = table
        self.reserved = reserved
        self.numbers: dict[Factor, int] = {}
        self.written: set[Factor] = set()
        self.skipped: list[str] = []

    def number(self, factor: Factor) -> int:
        return self.numbers.setdefault(factor, len(self.numbers))

    def atom(self, formula: Formula, atom: Atom) -> int:
        factor = bind(atom, formula, self.table)
        self.written.add(factor)
        return self.number(factor)

    def every_column(self) -> Expansion:
        limits.check_size("The design", 1, len(self.table.names) - 1, "Select columns first.")
        names, self.skipped = review.dot_columns(self.table, self.reserved)
        terms = [frozenset([self.number(Factor.column(name))]) for name in names]
        return Expansion(dict.fromkeys(terms))

    def warn_of_skipped(self) -> None:
        unnamed = [name for name in self.skipped if Factor.column(name) not in self.written]
        if unnamed:
            review.warn_of_skipped(unnamed)


def check_columns(
    table: Table,
    left: Left,
    models: Models,
    formula: str,
    optional: Collection[str],
) -> list[Column]:
    """The columns in use, the response's first, once each has been found fit for it.

    A missing cell in an `optional` column costs no row.
    """
    responses, factors = left.parts, [*models.factors.values(), *models.offsets]
    predictors = columns_of(factors)
    for response in responses:
        if set(response.columns).issubset(predictors):
            raise FormulaError(
                f"The response {response.label!r} is also among the predictors, through "
                f"{response.columns[0]!r}. Remove it from the right-hand side."
            )
    uses = []
    for position, factor in enumerate([*responses, *factors]):
        is_response = position < len(responses)
        from_dot = not is_response and factor not in models.written
        for name in factor.columns:
            is_time = left.call == "Surv" and position == 0
            subtracts = any(step.name == "-" and len(step.keywords) == 2 for step in factor.steps)
            takes_dates = (is_time or subtracts) and _holds_dates(table, name)
            converted = takes_dates or name not in factor.doubted
            uses.append(review.Use(name, is_response, from_dot, converted, name in optional))
    if not predictors and advice.has_dot(formula):
        raise FormulaError("`.` leaves no columns, as the formula subtracts them all. Keep one.")
    review.check_uses(table, uses, partial(advice.leave_out, formula))
    return [table[name] for name in columns_of([*responses, *factors])]


def _holds_dates(table: Table, name: str) -> bool:
    return table.refusal(name) is None and is_date(table[name].values)
