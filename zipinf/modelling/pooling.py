"""One predictor from those of several imputed tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split
from zipinf.learners.linear.hazards import Hazards
from zipinf.learners.predictors import LinearModel, Predictor


@dataclass(frozen=True, eq=False)
class MeanOfModels(Predictor):
    name = "mean of models"
    members: tuple[Predictor, ...]
    adds_offset: bool = False

    def predict(self, x: Array) -> Array:
        return np.mean([member.predict(x) for member in self.members], axis=0)

    def with_offset(self, x: Array, offset: Array) -> Array:
        return np.mean([member.with_offset(x, offset) for member in self.members], axis=0)

    def at(self, horizon: float) -> Predictor:
        return replace(self, members=tuple(member.at(horizon) for member in self.members))

    def plain(self) -> Predictor:
        return replace(self, members=tuple(member.plain() for member in self.members))


def pooled(each: Sequence[Predictor], splits: Sequence[Split]) -> Predictor:
    """Linear models get their mean coefficients, and Cox models the mean baseline under those."""
    first, sample = each[0], splits[0].sample
    linear = [
        one for one in each if isinstance(one, LinearModel | Hazards) and type(one) is type(first)
    ]
    if len(each) == 1:
        return first
    if len(linear) < len(each):
        return MeanOfModels(tuple(each), first.adds_offset)

    columns = np.unique(np.concatenate([one.columns for one in linear]))
    slopes = np.zeros((len(linear[0].slopes), len(columns)))
    for one in linear:
        slopes[:, np.searchsorted(columns, one.columns)] += one.slopes / len(each)
    origin = np.zeros(len(columns))
    if isinstance(first, LinearModel):
        levels = [
            one.intercepts - one.slopes @ one.centre
            for one in linear
            if isinstance(one, LinearModel)
        ]
        return LinearModel(first.kind, columns, origin, np.mean(levels, axis=0), slopes)

    assert isinstance(first, Hazards)
    causes = [LinearModel(sample.kind, columns, origin, np.zeros(1), own[None]) for own in slopes]
    parts = [Hazards.of(causes, split, first.horizon) for split in splits]
    times = np.unique(np.concatenate([part.times for part in parts]))
    jumps, centre = np.zeros((len(slopes), len(times))), parts[0].centre
    for part in parts:
        moved = np.exp(slopes @ (centre - part.centre))[:, None]
        jumps[:, np.searchsorted(times, part.times)] += part.jumps * moved / len(parts)
    return Hazards(columns, centre, slopes, times, jumps, first.horizon)
