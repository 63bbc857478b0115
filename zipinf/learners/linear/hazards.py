"""Cox models with their baseline hazards, which give the risk by any time.

With one cause the risk is 1 - exp(-Λ(h) e^η). With several, each has its own model, and the first's
risk is Σ S(t-) dΛ₁(t) e^η₁ over the times t up to h, where S is the product limit of them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split
from zipinf.learners.linear import many_splits, one_split
from zipinf.learners.predictors import LinearModel, Predictor
from zipinf.sample.kinds.times import Cox, Times
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

# Neighbouring times are merged into this many steps, which moves a risk by under a thousandth.
_MOST_STEPS = 2_000
_CACHED_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Hazards(Predictor):
    """η = slopes (x - centre), with a row for each cause."""

    name = "hazards"
    columns: Array
    centre: Array
    slopes: Array
    times: Array
    jumps: Array
    """Of each cause's baseline hazard, at those times."""
    horizon: float

    @classmethod
    def of(cls, models: Sequence[LinearModel], split: Split, horizon: float) -> "Hazards":
        """From each cause's slopes. The baselines are those of the training rows."""
        columns = np.unique(np.concatenate([model.columns for model in models])).astype(int)
        slopes = np.zeros((len(models), len(columns)))
        for own, model in zip(slopes, models, strict=True):
            own[np.searchsorted(columns, model.columns)] = model.slopes[0]
        x, weights = split.x_train(columns), split.units.row_weights
        centre = np.average(x, axis=0, weights=weights)
        time, status = split.y.T[:2]
        times = np.unique(time[status > 0])
        jumps = np.zeros((len(models), len(times)))
        for cause, eta in enumerate(slopes @ (x - centre).T):
            cox = Cox(np.column_stack([time, status == cause + 1]), horizon)
            if len(cox.sets.times):
                np.add.at(
                    jumps[cause], np.searchsorted(times, cox.sets.times), cox.jumps(eta, weights)
                )
        return cls(columns, centre, slopes, times, jumps, horizon)

    def at(self, horizon: float) -> "Hazards":
        return replace(self, horizon=horizon)

    def predict(self, x: Array) -> Array:
        slopes = np.zeros((len(self.slopes), x.shape[1]))
        slopes[:, self.columns] = self.slopes
        ratios = Cox.risks(slopes @ x.T - (self.slopes @ self.centre)[:, None], np.ones(()))
        jumps = self.jumps[:, (self.times <= self.horizon) & self.jumps.any(axis=0)]
        if len(jumps) == 1 or not jumps.size:
            return -np.expm1(-jumps[0].sum() * ratios[0])
        starts = np.unique(np.linspace(0, jumps.shape[1], _MOST_STEPS, endpoint=False).astype(int))
        jumps = np.add.reduceat(jumps, starts, axis=1)
        step = _CACHED_CELLS // len(starts)
        parts = (ratios[:, first : first + step] for first in range(0, len(x), step))
        return np.concatenate([np.empty(0), *(_incidence(part, jumps) for part in parts)])


def _incidence(ratios: Array, jumps: Array) -> Array:
    """A step whose hazards add up to more than 1 takes all who are left."""
    own, total = np.outer(ratios[0], jumps[0]), ratios.T @ jumps
    own /= np.maximum(total, 1)
    own[:, 1:] *= np.cumprod(np.maximum(1 - total[:, :-1], 0), axis=1)
    return own.sum(axis=1)


def of_cause(sample: Sample, cause: int) -> Sample:
    """With the other causes as censoring. Its horizon has no bearing on the slopes."""
    y = np.column_stack([sample.y[:, 0], sample.y[:, 1] == cause])
    return replace(sample, y=y, kind=Times(horizon=float(y[:, 0].max())))


def cause_specific(split: Split, model: Model) -> Hazards:
    """A cause that the training rows lack has no hazard."""
    assert isinstance(split.kind, Times)
    models = []
    for cause in range(1, int(split.sample.y[:, 1].max()) + 1):
        own = replace(split, sample=of_cause(split.sample, cause))
        if model.width and own.y[:, 1].any():
            basis, _, solver = one_split.fit_base(own, model.alone())
            models.append(basis.model(own.kind, solver.coefficients))
        else:
            models.append(
                LinearModel(own.kind, np.arange(0), np.zeros(0), np.zeros(1), np.zeros((1, 0)))
            )
    return Hazards.of(models, split, split.kind.horizon)


def of_folds(splits: Sequence[Split], model: Model) -> list[Hazards | None]:
    """As `cause_specific` for many splits of one sample at once. None leaves a split to that."""
    sample, columns = splits[0].sample, model.columns
    assert isinstance(sample.kind, Times)
    causes, centre = int(sample.y[:, 1].max()), sample.x[:, columns].mean(axis=0)
    times = np.unique(sample.y[sample.y[:, 1] > 0, 0])
    slopes, jumps = (
        np.zeros((len(splits), causes, len(columns))),
        np.zeros((len(splits), causes, len(times))),
    )
    solved, centred = np.ones(len(splits), bool), sample.x[:, columns] - centre
    for cause in range(causes):
        own = of_cause(sample, cause + 1)
        if not own.y[:, 1].any():
            continue
        cox = Cox(own.y, np.inf)
        places = np.searchsorted(times, cox.sets.times)
        fits = many_splits.fold_fits(
            [replace(one, sample=own) for one in splits], model.alone(), [()]
        )
        for number, (split, fit) in enumerate(zip(splits, fits, strict=True)):
            if fit is None:
                solved[number] = False
                continue
            linear = fit.basis.model(own.kind, fit.coefficients[0])
            slopes[number, cause, np.searchsorted(columns, linear.columns)] = linear.slopes[0]
            weights = sample.units.row_weights.copy()
            weights[split.test] = 0
            at_events = cox.jumps(centred @ slopes[number, cause], weights)
            jumps[number, cause] = np.bincount(places, at_events, len(times))
    return [
        Hazards(columns, centre, slopes[number], times, jumps[number], sample.kind.horizon)
        if solved[number]
        else None
        for number in range(len(splits))
    ]
