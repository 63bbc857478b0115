"""A number with an offset. `y` has the columns value and offset."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from zipinf.checks import Array
from zipinf.sample.cases import Cases
from zipinf.sample.kinds.base import Kind, StandIn
from zipinf.sample.kinds.numbers import Numbers


@dataclass(frozen=True, kw_only=True)
class Shifted(Kind):
    name = "shifted"

    offset: bool = True

    @property
    def scored_as(self) -> Kind:
        return Numbers()

    def default_criterion(self, outputs: Collection[str]) -> str:
        return Numbers().default_criterion(outputs)

    def fitted_criteria(self) -> tuple[str, ...]:
        return Numbers().fitted_criteria()

    def cases(self, y: Array, weights: Array | None) -> Cases:
        return Cases(y[:, 0], weights)

    def baseline(
        self, y: Array, weights: Array | None, intercept: bool = True, quantile: float | None = None
    ) -> Array:
        return Numbers().baseline(y[:, 0] - y[:, 1], weights, intercept, quantile)

    def offsets(self, y: Array) -> Array:
        return y[:, 1]

    def shift(self, predictions: Array, offsets: Array) -> Array:
        return predictions + offsets

    def for_association(self, y: Array) -> tuple[Kind, Array, Array]:
        return Numbers(), y[:, 0] - y[:, 1], y[:, 1]

    def stand_in(self, y: Array, weights: Array | None, classifier: bool) -> StandIn:
        return StandIn(Numbers(), np.arange(len(y)), y[:, 0] - y[:, 1], None)
