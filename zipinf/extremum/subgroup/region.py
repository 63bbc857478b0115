"""A region of the covariates: the rows that pass each of a few cuts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from zipinf.checks import Array
from zipinf.formula.new_rows import take
from zipinf.learners.predictors import Constant, Predictor

_ROUNDING = 1e-6
"""The part of a step by which a score may exceed a limit, so that rounding splits no tie."""


class Score:
    """A function of a row's covariates. Cuts remove the rows that score highest."""

    name: ClassVar[str]
    """Under which results store it."""

    def of(self, x: Array) -> Array:
        raise NotImplementedError

    def cells(self, scores: Array, step: float) -> Array:
        """For each score, the lowest limit that keeps it, in whole steps."""
        return np.ceil(scores / step - _ROUNDING)

    def cell_below(self, cell: float, step: float) -> float:
        """The highest limit that removes a cell."""
        # Past 2^53, subtracting 1 changes nothing.
        return float(min(cell - 1, np.nextafter(cell, -np.inf)))

    def keeps(self, scores: Array, step: float, last: float) -> Array:
        return self.cells(scores, step) <= last

    @property
    def constant(self) -> bool:
        """Whether it is the same for every row that there could be."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Prediction(Score):
    """The predicted mean, or the predicted effect of treatment, times `sign`."""

    name = "prediction"
    sign: int
    fits: tuple[Predictor, ...]
    """One, or those of the treated and the control arm."""

    def of(self, x: Array) -> Array:
        return self.combine([fit.predict(x) for fit in self.fits])

    @property
    def constant(self) -> bool:
        return all(isinstance(fit, Constant) for fit in self.fits)

    def combine(self, predictions: Sequence[Array]) -> Array:
        if len(predictions) == 1:
            return self.sign * predictions[0]
        treated, control = predictions
        return self.sign * (treated - control)


@dataclass(frozen=True)
class Edge(Score):
    """One column of the design, or the sum of a factor's indicators, times `sign`.

    Its limits are printed, so they are decimals, and are compared exactly as a reader would.
    """

    name = "edge"
    sign: int
    columns: tuple[int, ...]
    single: bool = field(default=False, compare=False)
    """Whether the column is in single precision."""

    def of(self, x: Array) -> Array:
        return self.sign * x[:, self.columns].sum(axis=1)

    @property
    def constant(self) -> bool:
        return not self.columns

    def cells(self, scores: Array, step: float) -> Array:
        cells = np.round(scores / step)
        cells += scores > decimal(cells, step)
        while (unclear := self._unclear(cells, step)).any():
            cells += unclear
        return cells

    def cell_below(self, cell: float, step: float) -> float:
        below = super().cell_below(cell, step)
        while self._unclear(np.array(below), step):
            below -= 1
        return below

    def keeps(self, scores: Array, step: float, last: float) -> Array:
        return scores <= decimal(last, step)

    def _unclear(self, cells: Array, step: float) -> Array:
        """A single-precision 5.3 is above 5.3, and yet prints as 5.3 and may compare as equal."""
        limits = decimal(cells, step)
        return limits.astype(np.float32) > limits if self.single else np.zeros(cells.shape, bool)


def places(step: float) -> int:
    """The decimal places of a step, which is a power of ten."""
    return max(0, -round(math.log10(step)))


def decimal(cells: Any, step: float) -> Any:
    """The floats that are nearest to so many steps. Multiplying by 0.1 would miss some."""
    return cells / 10.0 ** places(step) if step < 1 else cells * step


@dataclass(frozen=True)
class Cut:
    """Keeps the rows that score at most `last` steps."""

    score: Score
    step: float
    last: float

    @property
    def limit(self) -> float:
        return decimal(self.last, self.step)

    def keeps(self, x: Array) -> Array:
        return self.score.keeps(self.score.of(x), self.step, self.last)


def members(cuts: Sequence[Cut], x: Array, rows: Array) -> Array:
    """Those of the `rows` of x that pass every cut."""
    for cut in cuts:
        if len(rows):
            rows = rows[cut.keeps(take(x, rows))]
    return rows
