"""Which effects each tested term has, as combinations of the design's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.formula.along import Along, variables_of
from zipinf.formula.coding import Coding
from zipinf.formula.design import Design
from zipinf.formula.terms import Term
from zipinf.sample.models import Model

_GRID_POINTS = 60


class Contrast(NamedTuple):
    name: str
    label: str
    """These two are as in `Effect`."""
    columns: tuple[int, ...]
    weights: tuple[float, ...] = (1.0,)


class Trace(NamedTuple):
    """The contrasts of a number's values against its mean."""

    variable: str
    grid: Array
    columns: tuple[int, ...]
    weights: Array
    """With a row for each value."""
    held: str = ""


class Tested(NamedTuple):
    comparison: Comparison
    contrasts: tuple[Contrast, ...]
    traces: tuple[Trace, ...]


def tested_columns(comparison: Comparison) -> tuple[int, ...]:
    """The columns of the full model that the reduced one lacks."""
    full, reduced = comparison.full, comparison.reduced
    if full.base == reduced.base and not full.drop and not reduced.add:
        return (*full.add, *reduced.drop)
    return tuple(np.setdiff1d(full.columns, reduced.columns).tolist())


def describe(design: Design, comparisons: Sequence[Comparison]) -> list[Tested]:
    """An interaction that several terms of one model hold is listed under the last of them."""
    blocks, last = _Blocks(design), {}
    for comparison in comparisons:
        for column in tested_columns(comparison):
            last[comparison.full, column] = comparison
    described = []
    for comparison in comparisons:
        own = [
            column
            for column in tested_columns(comparison)
            if len(design.column_sources[column].variables) == 1
            or last[comparison.full, column] is comparison
        ]
        contrasts = dict.fromkeys(blocks.contrast(column, own, comparison.full) for column in own)
        traces = tuple(blocks.traces(own, comparison.full))
        described.append(Tested(comparison, tuple(contrasts), traces))
    return described


def _level_labels(coding: Coding) -> list[str] | None:
    """If each column of a factor sets one level against a reference, those pairs in words."""
    if coding.contrasts is None:
        return [f"{level} vs {coding.levels[0]}" for level in coding.levels[1:]]
    is_reference = ~coding.contrasts.any(axis=1)
    if not np.array_equal(coding.contrasts[~is_reference], np.eye(coding.width)):
        return None
    levels = np.array(coding.levels, object)
    return [f"{level} vs {levels[is_reference][0]}" for level in levels[~is_reference]]


def _rounded(value: float, spread: float) -> str:
    """To a thousandth of a spread or so."""
    places = 2 - int(np.floor(np.log10(spread)))
    return f"{round(value, places):z.12g}"


@dataclass(frozen=True)
class _Blocks:
    design: Design

    @cached_property
    def along(self) -> Along:
        return Along(self.design)

    @cached_property
    def holding(self) -> dict[str, list[Term]]:
        """The blocks in which each variable has a part."""
        holding: dict[str, list[Term]] = {}
        for block, span in self.design.positions.items():
            for name in variables_of(self.design, block) if span else ():
                holding.setdefault(name, []).append(block)
        return holding

    @cached_property
    def labels(self) -> list[str]:
        """Of each column's own contrast. A table's column as it stands needs none."""
        design = self.design
        pairs = zip(design.column_names, design.column_sources, strict=True)
        labels = [name * (source.kind != "numeric") for name, source in pairs]
        for block, span in design.positions.items():
            coding = design.recipes[min(block)].coding if len(block) == 1 else Coding()
            if coding.levels and (worded := _level_labels(coding)):
                labels[span.start : span.stop] = worded
        return labels

    def within(self, variable: str, model: Model) -> list[Term]:
        def is_in(column: int) -> bool:
            return column in model.add or (column in model.base and column not in model.drop)

        return [b for b in self.holding[variable] if is_in(self.design.positions[b].start)]

    def columns(self, blocks: Sequence[Term]) -> tuple[int, ...]:
        return tuple(column for block in blocks for column in self.design.positions[block])

    def numbers(self, variable: str) -> tuple[Array, Array | None] | None:
        """A variable's values and their weights, unless it is, or is made into, labels."""
        design, column = self.design, self.design.table[variable]
        recipes = [design.recipes[number] for block in self.holding[variable] for number in block]
        cut = any(one.coding.levels and variable in one.factor.columns for one in recipes)
        if cut or not isinstance(column.values, np.ndarray) or column.values.dtype != float:
            return None
        values, weights = column.take(design.rows), design.weights
        if column.missing is None:
            return values, weights
        known = ~np.isnan(values)
        return values[known], None if weights is None else weights[known]

    def contrast(self, column: int, tested: Sequence[int], model: Model) -> Contrast:
        """A column's own, unless it is one of several that make a curve in one number."""
        variables = self.design.column_sources[column].variables
        if len(tested) > 1 and len(variables) == 1:
            curve = self.quartiles(variables[0], model)
            if curve and column in curve.columns and len(set(curve.columns) & set(tested)) > 1:
                return curve
        return Contrast(self.design.column_names[column], self.labels[column], (column,))

    @cached_property
    def _quartiles(self) -> dict[tuple[str, Model], Contrast | None]:
        return {}

    def quartiles(self, variable: str, model: Model) -> Contrast | None:
        if (variable, model) not in self._quartiles:
            self._quartiles[variable, model] = self._upper_against_lower(variable, model)
        return self._quartiles[variable, model]

    def _upper_against_lower(self, variable: str, model: Model) -> Contrast | None:
        blocks = self.within(variable, model)
        blocks = [block for block in blocks if variables_of(self.design, block) == (variable,)]
        columns = self.columns(blocks)
        if len(columns) < 2 or (numbers := self.numbers(variable)) is None:
            return None
        values, weights = numbers
        if weights is None:
            ends = np.quantile(values, [0.25, 0.75])
        else:
            ends = np.quantile(values, [0.25, 0.75], weights=weights, method="inverted_cdf")
        if ends[0] == ends[1]:
            ends = np.array([values.min(), values.max()])
        if ends[0] == ends[1] or (rows := self.along.columns(blocks, variable, ends)) is None:
            return None
        low, high = (_rounded(end, ends[1] - ends[0]) for end in ends)
        label = f"{high} vs {low}"
        return Contrast(f"{variable} {label}", label, columns, tuple(rows[1] - rows[0]))

    def traces(self, tested: Sequence[int], model: Model) -> Iterator[Trace]:
        sources = (self.design.column_sources[column] for column in tested)
        alone = dict.fromkeys(one.variables[0] for one in sources if len(one.variables) == 1)
        for variable in alone:
            blocks = self.within(variable, model)
            if not blocks or (numbers := self.numbers(variable)) is None:
                continue
            values, weights = numbers
            mean = values.mean() if weights is None else np.average(values, weights=weights)
            columns = self.columns(blocks)
            if len(columns) == 1 and self.design.column_sources[columns[0]].kind == "numeric":
                grid = np.array([values.min(), mean, values.max()])
                yield Trace(variable, grid, columns, (grid - mean)[:, None])
                continue
            # Even steps show the whole range, and quantiles the bends where the rows are.
            shares = np.linspace(0, 1, _GRID_POINTS // 2)
            steps = np.linspace(values.min(), values.max(), _GRID_POINTS // 2)
            grid = np.unique(np.concatenate([steps, np.quantile(values, shares), [mean]]))
            if (rows := self.along.columns(blocks, variable, grid)) is not None:
                held = self.along.held(blocks, variable)
                yield Trace(variable, grid, columns, rows - rows[grid == mean], held)
