"""A treatment's effect in all the rows, and in each level or third of a variable.

Each is the difference between the arms' weighted means of y - m(x), with the CR2 variance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from zipinf.association import effects
from zipinf.association.finding import Effect
from zipinf.association.wald import WaldTests
from zipinf.checks import Array
from zipinf.formula.covariates import Covariates, covariates
from zipinf.formula.values import label
from zipinf.sample.reader import Reading
from zipinf.sample.trial import Trial
from zipinf.variance.units import Units

ALL = "All rows"
# A number with more values than this is cut into thirds. A factor with more levels has no effects.
_FEW_VALUES, _MOST_LEVELS = 5, 100


def _levels(values: Array | pd.Categorical) -> Iterator[tuple[str, Array]]:
    """Each one's label, and whether each row is in it."""
    if isinstance(values, np.ndarray) and len(pd.unique(values)) > _FEW_VALUES:
        yield from _thirds(values)
    else:
        levels = pd.Categorical(values).remove_unused_categories()
        if len(levels.categories) <= _MOST_LEVELS:
            for code, level in enumerate(levels.categories):
                yield f"= {label(level)}", levels.codes == code
    if pd.isna(values).any():
        yield "missing", pd.isna(values)


def _thirds(values: Array) -> Iterator[tuple[str, Array]]:
    """The cuts are round, so that the labels say exactly which rows are meant."""
    thirds = np.nanquantile(values, [1 / 3, 2 / 3], method="lower")
    spread = np.ptp(thirds) or np.nanstd(values)
    cuts = np.unique(thirds.round(1 - int(np.floor(np.log10(spread)))))
    shown = [f"{cut:z.12g}" for cut in cuts]
    yield f"≤ {shown[0]}", values <= cuts[0]
    if len(cuts) > 1:
        yield f"> {shown[0]}, ≤ {shown[1]}", (values > cuts[0]) & (values <= cuts[1])
    yield f"> {shown[-1]}", values > cuts[-1]


@dataclass(frozen=True)
class ArmEffects:
    reading: Reading
    alpha: float
    first: Reading
    """Of the first imputed table, whose groups of rows serve for all."""

    @property
    def trial(self) -> Trial:
        assert self.reading.response.trial is not None
        return self.reading.response.trial

    @cached_property
    def _responses(self) -> Array:
        return self.trial.responses(self.reading.sample.y)

    @cached_property
    def _units(self) -> Units:
        units = self.reading.sample.units
        return replace(units, weights=units.row_weights * self.trial.inverse_chances)

    @cached_property
    def _covariates(self) -> Covariates:
        return covariates(self.first.design)

    def among(self, rows: Array, contrast: str, words: str) -> Effect:
        treated = self.trial.treated[rows]
        if treated.all() or not treated.any():
            return Effect(contrast, words, np.nan, np.nan, np.nan, np.nan)
        units, arms = self._units.among(rows), np.column_stack([treated, ~treated])
        sizes = np.sqrt(units.row_weights @ arms)
        wald = WaldTests.of(arms / sizes, self._responses[rows], units)
        found = wald.estimate((np.array([1, -1]) / sizes)[None, :, None])
        estimate, low, high, p_value, _, std_error, df = effects.figures(found, self.alpha)[
            0
        ].tolist()
        return Effect(contrast, words, estimate, low, high, p_value, False, std_error, df)

    def average(self) -> Effect:
        return self.among(np.arange(len(self._responses)), ALL, ALL)

    def by(self, variables: Sequence[str]) -> tuple[Effect, ...]:
        found = []
        for name in variables:
            for words, inside in _levels(self._covariates[name]):
                contrast = f"{name} {words}"
                words = contrast if len(variables) > 1 else words.removeprefix("= ")
                if inside.any():
                    found.append(self.among(np.flatnonzero(inside), contrast, words))
        return tuple(found)
