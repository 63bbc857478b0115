"""The columns that a term is tested against, in the forms that the regressions on them need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipinf import factored
from zipinf.checks import Array
from zipinf.learners import penalised
from zipinf.learners.penalised import SmoothFit
from zipinf.learners.quick_trees import ROWS_FOR_TREES, bins_of
from zipinf.learners.splines import Features
from zipinf.sample.splits import Splits
from zipinf.variance.units import Units


@dataclass(frozen=True)
class Covariates:
    z: Array
    units: Units

    @property
    def weights(self) -> Array:
        return self.units.row_weights

    @cached_property
    def recipe(self) -> Features:
        return Features.of(self.z)

    @cached_property
    def features(self) -> Array:
        return self.recipe.expand(self.z)

    @cached_property
    def gram(self) -> Array:
        return factored.gram(self.features.T, self.weights)

    @cached_property
    def binned(self) -> Array:
        return bins_of(self.z).apply(self.z)

    def fail_to_span(self, x: Array) -> Array:
        """Which of some standardised columns are not just linear combinations of these."""
        lines = slice(1 + self.z.shape[1])
        if 2 * self.z.shape[1] >= len(x):
            return x.std(axis=0) > 0
        products = (self.features[:, lines].T * self.weights) @ x
        slopes = np.linalg.lstsq(self.gram[lines, lines], products, rcond=1e-13)[0]
        return np.std(x - self.features[:, lines] @ slopes, axis=0) > 1e-6

    def dependence(self, target: Array) -> float:
        return penalised.dependence(target, self.units)

    def suit_trees(self, target: Array) -> bool:
        return self.z.shape[1] > 0 and len(target) / self.dependence(target) >= ROWS_FOR_TREES

    def smooth(self, target: Array, events: bool = False) -> SmoothFit:
        layout, dependence = self.recipe.layout, self.dependence(target)
        if events:
            return penalised.fit_events(self.features, layout, target, self.weights, dependence)
        return penalised.fit_numbers(
            self.features, layout, target, self.weights, self.gram, dependence
        )

    def generous(self, target: Array) -> SmoothFit:
        """A least squares fit that keeps every group of features with any sign of an effect."""
        layout, dependence = self.recipe.layout, self.dependence(target)
        return penalised.fit_numbers(
            self.features, layout, target, self.weights, self.gram, dependence, scepticism=1
        )

    def held_out(self, fit: SmoothFit, splits: Splits) -> Array:
        """Leave out single rows, which needs no seed, unless clusters must stay whole."""
        return fit.held_out(splits if self.units.clustered else None)
