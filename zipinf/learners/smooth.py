"""The "smooth" learner: lines, with penalised curves and products of pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zipinf import factored, limits
from zipinf.checks import Array
from zipinf.errors import LearnerError
from zipinf.learners import penalised
from zipinf.learners.base import Learner, Split
from zipinf.learners.penalised import SmoothFit
from zipinf.learners.predictors import Predictor
from zipinf.learners.splines import Features
from zipinf.sample.kinds.base import Kind
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample
from zipinf.variance.units import Units


def targets(kind: Kind, y: Array) -> list[Array]:
    """What is fitted: the numbers, the event, or each of three or more classes against the rest."""
    if len(kind.classes) > 2:
        return [(y == code) * 1.0 for code in range(len(kind.classes))]
    return [y.astype(float)]


def as_predictions(fitted: Sequence[Array]) -> Array:
    """The fitted values of `targets`, in the layout that learners return."""
    if len(fitted) == 1:
        return fitted[0]
    shares = np.column_stack(fitted) + 1e-12
    return shares / shares.sum(axis=1, keepdims=True)


def check_width(name: str, widest: int) -> None:
    if widest > limits.SMOOTH_COLUMNS:
        raise LearnerError(
            f"A model has {widest:,} columns, and the limit for {name} is "
            f'{limits.SMOOTH_COLUMNS:,}. Use learner="lasso", or fewer terms.'
        )


@dataclass(frozen=True, eq=False)
class SmoothModel(Predictor):
    name = "smooth"
    columns: Array
    recipe: Features
    coefficients: Array
    """A row for each target."""
    events: bool

    def predict(self, x: Array) -> Array:
        eta = self.coefficients @ self.recipe.expand(x[:, self.columns]).T
        return as_predictions([penalised.mean_of(row, self.events) for row in eta])


class SmoothFits(NamedTuple):
    model: SmoothModel
    each: list[SmoothFit]
    """For each target."""


def _dependence_of_counts(events: Array, units: Units) -> float:
    """The design effect, beyond that of the weights. Large counts bring it far below 1."""
    weights = units.row_weights
    return max(units.design_effect(weights * (events - np.average(events, weights=weights))), 1e-6)


def fit_smooth(split: Split, model: Model) -> SmoothFits:
    x, events = split.x_train(model.columns), bool(split.classes)
    weights = split.units.row_weights
    recipe = Features.of(x)
    features, layout = recipe.expand(x), recipe.layout
    fits = []
    for target in targets(split.kind, split.y):
        dependence = penalised.dependence(target, split.units)
        if split.sample.counted:
            dependence = _dependence_of_counts(target, split.units)
        if events:
            fits.append(penalised.fit_events(features, layout, target, weights, dependence))
        else:
            gram = factored.gram(features.T, weights)
            fits.append(penalised.fit_numbers(features, layout, target, weights, gram, dependence))
    coefficients = np.array([fit.coefficients for fit in fits])
    return SmoothFits(SmoothModel(model.columns, recipe, coefficients, events), fits)


class Smooth(Learner):
    name = "smooth"
    phrase = "a smooth regression"
    prefers_classes = True
    uses_global_generators = False

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        check_width('learner="smooth"', widest)

    def learn(self, split: Split, model: Model) -> Predictor:
        return fit_smooth(split, model).model
