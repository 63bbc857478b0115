"""Responses whose rows are compared only within absorbed levels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from zipinf.checks import Array
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.kinds.times import Cox, Times


@dataclass(frozen=True)
class Within(Numbers):
    """A number, less the effects of its levels."""

    name = "within"
    criteria: ClassVar[tuple[str, ...]] = ("mse", "r2", "mae")


@dataclass(frozen=True, kw_only=True)
class Stratified(Times):
    """A time to an event. The last column of `y` says whose baseline hazard a row has."""

    name = "stratified"

    def likelihood(self, y: Array) -> Cox:
        return Cox(y, self.horizon, strata=y[:, -1] if len(y) else None)

    def for_association(self, y: Array) -> tuple[Kind, Array, float]:
        _, followed, _ = super().for_association(y)
        return Stratified(horizon=self.horizon), np.column_stack([followed, y[:, -1]]), 0.0
