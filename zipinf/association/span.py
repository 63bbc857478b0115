"""A model's columns in orthonormal coordinates, and combinations of its coefficients in those."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zipinf.association.finding import COMBINED, RESIDUAL
from zipinf.association.tested import tested_columns
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.learners.base import Split
from zipinf.learners.linear.basis import factorise
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

INTERCEPT = -1
"""Stands for its column in a contrast."""


class Span:
    """A model's columns in orthonormal coordinates."""

    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample, self.model = sample, model
        self.basis, q = factorise(Split.whole(sample), model)
        q *= 1 / np.sqrt(q.shape[1])
        self.design = q.T

    def beyond(self, reduced: Model) -> Array:
        """Orthonormal directions, as columns, that span what a model within this one lacks."""
        size = self.design.shape[1]
        drops_only = reduced._replace(drop=()) == self.model
        lost = self.basis.lost(reduced.drop) if drops_only else None
        if lost is not None:
            return self.basis.directions([lost])[0] if lost else np.empty((size, 0))
        if not reduced.width and not reduced.intercept:
            return np.eye(size)
        inner = np.asarray(Span(self.sample, reduced).design)
        if self.sample.weights is not None:
            inner = inner * self.sample.weights[:, None]
        return np.linalg.svd(self.design.T @ inner)[0][:, inner.shape[1] :]

    @cached_property
    def _coordinates(self) -> Array:
        """Of the intercept, if there is one, and then of each independent column."""
        return np.linalg.inv(self.basis.transform) * np.sqrt(len(self.design))

    def leading(self, comparison: Comparison, lost: Array, effect: Array) -> tuple[Array, str]:
        """What to plot against: a lone column less its fit, or else the term's fitted part."""
        tested, axis = tested_columns(comparison), COMBINED
        if len(tested) == 1 and tested[0] in self.basis.places:
            place = self.basis.places[tested[0]] + self.basis.intercept
            effect, axis = self._coordinates[place], RESIDUAL
        return lost @ (effect @ lost), axis

    @cached_property
    def _ties(self) -> Array:
        """Each spare column as a combination of the independent ones."""
        spare = self.sample.x[:, self.basis.spare] * self.sample.units.row_weights[:, None]
        ties = self.basis.transform.T @ (self.design.T @ spare) / np.sqrt(len(spare))
        return ties[int(self.basis.intercept) :]

    def combinations(self, columns: Sequence[int], weights: Array) -> Array:
        """The directions that give Σ weights × slopes, as a column for each row of `weights`.

        NaN where ties among the columns leave that sum undetermined.
        """
        basis = self.basis
        slopes = np.zeros((len(basis.columns), len(weights)))
        spare = np.zeros((len(basis.spare), len(weights)))
        level, unknown = np.zeros(len(weights)), np.zeros(len(weights), bool)
        for column, weight in zip(columns, weights.T, strict=True):
            if column == INTERCEPT:
                level = weight
            elif column in basis.places:
                slopes[basis.places[column]] = weight
            elif column in basis.spare:
                spare[basis.spare == column] = weight
            else:
                unknown |= weight != 0
        if len(spare):
            ties = np.where(np.abs(basis.links) > 1e-7, self._ties, 0)
            size = np.abs(ties.T) @ np.abs(slopes) + np.abs(spare)
            unknown |= (np.abs(ties.T @ slopes - spare) > 1e-6 * size).any(axis=0)
        if level.any():
            # The basis is centred, and its intercept is the value at the columns' means.
            slopes -= np.outer(basis.centre, level)
        used = np.flatnonzero(slopes.any(axis=1))
        directions = basis.transform[:, used + basis.intercept] @ slopes[used]
        directions += np.outer(basis.transform[:, :1].sum(axis=1), level)
        directions[:, unknown] = np.nan
        return directions / np.sqrt(len(self.design))
