"""Build one design matrix, on one set of rows, that holds every model of a formula."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zipinf import limits
from zipinf.checks import Array
from zipinf.errors import DataError, FormulaError
from zipinf.formula import coding, evaluation, gaps, hindsight, left_side, levels, naming, offsets
from zipinf.formula.causes import Causes
from zipinf.formula.expressions import Factor, columns_of
from zipinf.formula.gaps import Gap
from zipinf.formula.layout import Layout, lay_out, memory_guard
from zipinf.formula.levels import Levels
from zipinf.formula.models import Models, check_columns, expand
from zipinf.formula.parser import Formula
from zipinf.formula.recipes import Recipe, check_repeatable
from zipinf.formula.spec import Spec
from zipinf.formula.terms import Term
from zipinf.formula.variables import Variable, describe
from zipinf.tables.columns import Column
from zipinf.tables.copies import Copies
from zipinf.tables.names import clean_name
from zipinf.tables.rows import Account, Excluded, Selection, select_rows
from zipinf.tables.table import Table

_INSTEAD = {
    "Surv": "Give the times as y, and the status as event=.",
    "cbind": "It takes one response: use the share, I(successes / trials), with bounds=(0, 1).",
    "offset": "Use the rate as the response, as in I(count / exposure), with its bounds=.",
}


@dataclass(frozen=True)
class Design:
    name: str
    """The response as the user wrote it."""
    y: Array | pd.Categorical
    """For `Surv()` the times, and for `cbind()` the numbers of successes."""
    logical: bool
    """Whether `y` is true or false, and not a number that happens to be 0 or 1."""
    x: Array
    """Rows by columns, stored column by column, with no intercept."""
    full: list[Term]
    reduced: list[Term] | None
    variables: dict[Term, tuple[str, ...]]
    """The table's columns that each term uses."""
    labels: dict[Term, str]
    blocks: dict[Term, list[Term]]
    positions: dict[Term, range]
    """The columns of `x` that each block fills."""
    options: dict[str, Array | pd.Categorical]
    """Clusters, weights and fold labels, on the rows used."""
    whole_options: dict[str, Column]
    """The same, on all the table's rows."""
    table: Table
    rows: Array | None
    """Which of the table's rows are used, or None for all."""
    account: Account
    copies: Copies | None
    recipes: dict[int, Recipe]
    """The factors that the terms multiply, by number."""
    event: Array | None
    """For `Surv()`: true where the time is that of an event, and false where it is censored."""
    causes: Causes | None
    """With `cause=`: the event is then that cause alone."""
    trials: Array | None
    """For `cbind()`: successes plus failures, at least 1."""
    offset: Array | None
    """The sum of the `offset()` terms, which every model has."""
    offset_recipes: tuple[Recipe, ...]
    log_offset: bool
    """Whether an offset is written as a logarithm, as an exposure is."""
    gaps: dict[Term, Gap]
    """The blocks in which missing cells were kept."""
    levels: Levels | None
    others: list[list[Term]]
    """The terms of each of the formula's `others`."""

    @property
    def status(self) -> Array:
        """For `Surv()`: 0 if censored, 1 for the event, and 2, 3, ... for those that compete."""
        assert self.event is not None
        return self.event.astype(int) if self.causes is None else self.causes.codes

    @property
    def n_dropped(self) -> int:
        return len(self.table) - len(self.x)

    @property
    def weights(self) -> Array | None:
        weights = self.options.get("weights")
        return None if weights is None else weights / weights.mean()

    def predictors(self, terms: Iterable[Term]) -> tuple[str, ...]:
        """As a paper would list them."""
        return tuple(self.labels[term] for term in terms if term)

    def span(self, terms: Iterable[Term]) -> set[Term]:
        return {block for term in terms for block in self.blocks[term]}

    def columns(self, blocks: Iterable[Term]) -> tuple[int, ...]:
        found: list[int] = []
        for block in blocks:
            found += self.positions[block]
            if block in self.gaps and self.gaps[block].flagged:
                found.append(self.gaps[block].indicator)
        return tuple(sorted(found))

    @contextmanager
    def blaming_dropped_rows(self) -> Iterator[None]:
        """What the rows that are left lack may have gone with the others."""
        try:
            yield
        except DataError as error:
            blame = [note for note in self.account.notes if " dropped" in note]
            if not blame:
                raise
            raise DataError(f"{error} {blame[0]}") from None

    def memory_guard(self) -> AbstractContextManager[None]:
        """For work on the design: a MemoryError becomes an error that names the widest term."""
        return memory_guard(Layout(self.blocks, self.positions), self.labels, len(self.x))

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """A distinct name for each column of `x`, as R gives it: `age`, `sexM`, `age:sexM`."""
        names = []
        for block in self._filled_blocks():
            labels = [self.recipes[number].factor.label for number in block]
            codings = [self.recipes[number].coding for number in block]
            names += naming.block_names(labels, codings)
        names += [f"is.na({_label(self._factors(block))})" for block in self.gaps]
        return naming.make_unique(names, self.column_sources)

    @cached_property
    def column_sources(self) -> tuple[naming.Source, ...]:
        """Where each column of `x` comes from."""
        sources = []
        for block in self._filled_blocks():
            factors = [self.recipes[number].factor for number in block]
            codings = [self.recipes[number].coding for number in block]
            sources += naming.block_sources(factors, codings)
        sources += [naming.Source("derived", columns_of(self._factors(b))) for b in self.gaps]
        return tuple(sources)

    def _factors(self, block: Term) -> list[Factor]:
        return [self.recipes[number].factor for number in sorted(block)]

    @cached_property
    def spec(self) -> Spec:
        """What builds the columns of `x` on new rows.

        Raises a FormulaError if a function that is not ours makes one row depend on the others.
        """
        recipes = [*self.recipes.values(), *self.offset_recipes]
        names = columns_of(recipe.factor for recipe in recipes)
        described = {name: describe(self.table[name]) for name in names}
        for recipe in recipes:
            if recipe.factor.steps and not recipe.only_presence:
                self._check_repeatable(recipe, described)
        index = {number: position for position, number in enumerate(self.recipes)}
        blocks = [tuple(index[number] for number in block) for block in self._filled_blocks()]
        return Spec(
            variables=tuple(described.values()),
            recipes=tuple(self.recipes.values()),
            blocks=tuple(blocks),
            column_names=self.column_names,
            column_sources=self.column_sources,
            offsets=self.offset_recipes,
            with_gaps=tuple(
                index[number]
                for number, recipe in self.recipes.items()
                if gaps.missing_rows(recipe.factor, self.table, self.rows) is not None
            ),
        )

    def _filled_blocks(self) -> list[list[int]]:
        return [sorted(block) for block, span in self.positions.items() if span]

    def _check_repeatable(self, recipe: Recipe, described: Mapping[str, Variable]) -> None:
        rows = np.arange(len(self.table)) if self.rows is None else self.rows
        if (missing := gaps.missing_rows(recipe.factor, self.table, rows)) is not None:
            rows = rows[~missing]
        computed, _ = evaluation.compute(recipe.factor, self.table, rows)
        columns = {}
        for name in recipe.factor.columns:
            columns[name] = described[name].read(self.table).take(rows)
        check_repeatable(recipe, columns, coding.conform(computed, recipe.coding))


def build(
    formula: Formula,
    data: Any,
    options: Mapping[str, Any] | None = None,
    *,
    allow: Collection[str] = (),
    keep_missing: bool = False,
    clusters: bool = True,
    cause: Any = None,
    excluded: Excluded | None = None,
) -> Design:
    """`options` maps arguments such as `cluster` to a column's name or an array.

    `allow` says which of "Surv", "cbind" and "offset" the caller handles. The rest are refused.
    With `keep_missing`, a missing predictor costs no row. Without `clusters`, copied rows go.
    """
    table = Table.of(data)
    given = {key: value for key, value in (options or {}).items() if value is not None}
    extras = {key: table.option(key, value) for key, value in given.items()}
    left = left_side.read(formula, table, cause)
    reserved = {clean_name(value) for value in given.values() if np.ndim(value) == 0}
    models = expand(formula, table, reserved.union(columns_of(left.parts)))
    _refuse_unsupported(left, models, allow)
    limits.check_size("The design", len(table), len(models.terms) - 1, "Use fewer rows or terms.")
    optional: set[str] = set()
    if keep_missing:
        optional = set(columns_of(models.factors.values()))
        optional.difference_update(columns_of([*left.parts, *models.offsets]))
    columns = check_columns(table, left, models, formula.text, optional)
    hindsight.check(left, table, columns, formula.text)
    selection = select_rows(table, columns, extras, optional, clusters, excluded)
    if left.call == "cbind":
        selection = _drop_rows_without_trials(left, table, selection)
    rows = selection.rows

    response = left_side.compute(left, table, rows)
    notes = (*selection.account.notes, *left_side.describe_others(left, table, rows, response))
    values = {}
    recipes = {}
    missing = {}
    for number, factor in models.factors.items():
        if optional and (lacking := gaps.missing_rows(factor, table, rows)) is not None:
            missing[number] = lacking
            values[number], recipes[number] = gaps.compute(factor, table, rows, lacking)
            continue
        computed, learnt = evaluation.compute(factor, table, rows)
        values[number], chosen = coding.choose(factor.label, computed)
        recipes[number] = Recipe(factor, learnt, chosen)

    factors = {term: [models.factors[number] for number in sorted(term)] for term in models.terms}
    labels = {term: _label(factors[term]) for term in models.terms}
    codings = {number: recipe.coding for number, recipe in recipes.items()}
    layout = lay_out(labels, codings, len(response.y))
    kept = gaps.find(layout.positions, missing) if missing else {}
    coded = levels.find(layout.positions, values, recipes, missing)
    with memory_guard(layout, labels, len(response.y)):
        x = np.empty((layout.width + len(kept), len(response.y))).T
        _fill(x.T, layout, values, recipes)
        gaps.mark(x, kept, missing, coded)
    offset, offset_recipes = offsets.total(models.offsets, table, rows)
    return Design(
        name=left.label,
        y=response.y,
        logical=response.logical,
        x=x,
        full=models.full,
        reduced=models.reduced,
        variables={term: columns_of(factors[term]) for term in models.terms},
        labels=labels,
        blocks=layout.blocks,
        positions=layout.positions,
        options={key: column.take(rows) for key, column in extras.items()},
        whole_options=extras,
        table=table,
        rows=rows,
        account=selection.account._replace(notes=notes),
        copies=selection.copies,
        recipes=recipes,
        event=response.event,
        causes=response.causes,
        trials=response.trials,
        offset=offset,
        offset_recipes=offset_recipes,
        log_offset=offsets.has_logarithm(models.offsets),
        gaps=kept,
        levels=coded,
        others=models.others,
    )


def _label(factors: Iterable[Factor]) -> str:
    return ":".join(factor.label for factor in factors) or "(Intercept)"


def _refuse_unsupported(left: left_side.Left, models: Models, allow: Collection[str]) -> None:
    written = [left.call] if left.call else []
    if models.offsets:
        written.append("offset")
    for name in written:
        if name not in allow:
            raise FormulaError(f"{name}() is not supported in this call. {_INSTEAD[name]}")


def _drop_rows_without_trials(
    left: left_side.Left, table: Table, selection: Selection
) -> Selection:
    """A row with no trials says nothing about the chance of success."""
    trials = left_side.compute(left, table, selection.rows).trials
    if trials is None or trials.all():
        return selection
    if not trials.any():
        raise DataError(f"{left.label} has no trials in any row.")
    rows = np.arange(len(table)) if selection.rows is None else selection.rows
    rows = rows[trials > 0]
    note = f"Rows with no trials are dropped ({len(trials) - len(rows):,})."
    notes = (*selection.account.notes, note)
    account = selection.account._replace(dropped=len(table) - len(rows), notes=notes)
    copies = selection.copies
    if copies is not None:
        places = np.cumsum(trials > 0) - 1
        copies = copies._replace(originals=places[copies.originals[trials > 0]])
    return Selection(rows, account, copies)


def _fill(
    x: Array, layout: Layout, values: Mapping[int, coding.Values], recipes: Mapping[int, Recipe]
) -> None:
    """`x` has a row for each column."""
    for block, span in layout.positions.items():
        if not span:
            continue
        numbers = sorted(block)
        out = x[span.start : span.stop]
        coding.write_block(out, [values[n] for n in numbers], [recipes[n].coding for n in numbers])
        if len(block) > 1:
            # Finite numbers can have an infinite product.
            coding.check_values(_label(recipes[n].factor for n in numbers), out.T)
