"""The robust test of a term's coefficients in the response's own linear model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from zipinf import limits
from zipinf.association import hazards
from zipinf.association.finding import COMBINED, RESIDUAL, Finding, Relation
from zipinf.association.wald import Modelled, WaldTests
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.learners.base import Split
from zipinf.learners.fitted import fit
from zipinf.learners.linear.basis import factorise, orthonormal
from zipinf.learners.linear.learner import Linear
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.times import Cox, Times
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample
from zipinf.variance.units import Units

_BATCH_CELLS = 2_000_000
_LEAST_VARIANCE = 1e-10


def fitted(sample: Sample, models: Sequence[Model]) -> Iterator[Array]:
    """Each model's fitted values on all the rows, before any offset."""
    split, learner = Split.whole(sample), Linear()
    solved = [model for model in models if model.width]
    fits = iter(learner.predict_models(split, solved, sample.x) if solved else ())
    if split.notes:
        # Their common base met separation and was penalised, which they may not need to be.
        fits = (learner.predict_models(split, [model.alone()], sample.x)[0] for model in solved)
    for model in models:
        yield next(fits) if model.width else fit(learner, split, model).predictor.predict(sample.x)


class Span:
    """A model's columns in orthonormal coordinates."""

    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample, self.model = sample, model
        self.basis, q = factorise(Split.whole(sample), model)
        q /= np.sqrt(q.shape[1])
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
        inner = Span(self.sample, reduced).design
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


def tested_columns(comparison: Comparison) -> tuple[int, ...]:
    """The columns of the full model that the reduced one lacks."""
    full, reduced = comparison.full, comparison.reduced
    if full.base == reduced.base and not full.drop and not reduced.add:
        return (*full.add, *reduced.drop)
    return tuple(np.setdiff1d(full.columns, reduced.columns).tolist())


def tests_for(kind: Kind) -> "type[_Tests]":
    if kind.has_risk_sets:
        return _LinWei
    return _Score if kind.has_likelihood else _Wald


def find(sample: Sample, comparisons: Sequence[Comparison], plotted: slice) -> Iterator[Finding]:
    """Each comparison's finding in turn. Those in a row that share a full model share its fit."""
    tests, start = tests_for(sample.kind), 0
    sample = tests.suited(sample)
    for stop in range(1, len(comparisons) + 1):
        if stop == len(comparisons) or comparisons[stop].full != comparisons[start].full:
            span = Span(sample, comparisons[start].full)
            yield from tests(span, plotted).findings(comparisons[start:stop])
            start = stop


@dataclass(frozen=True)
class _Tests:
    """Those of the terms of one full model."""

    name: ClassVar[str]
    span: Span
    plotted: slice

    @staticmethod
    def suited(sample: Sample) -> Sample:
        return sample

    def findings(self, comparisons: Sequence[Comparison]) -> Iterator[Finding]:
        raise NotImplementedError


class _Wald(_Tests):
    """Least squares: one fit of the full model answers for all of its terms."""

    name = "wald"

    def findings(self, comparisons: Sequence[Comparison]) -> Iterator[Finding]:
        span, y = self.span, self.span.sample.y
        if all(comparison.reduced.intercept for comparison in comparisons):
            y = y - y.mean()
        regression = WaldTests(span.design, y, span.sample.units)
        directions = [span.beyond(comparison.reduced) for comparison in comparisons]

        p_values = np.full(len(comparisons), np.nan)
        widths = np.array([each.shape[1] for each in directions])
        for width in set(widths.tolist()) - {0}:
            tests = np.flatnonzero(widths == width)
            step = max(1, _BATCH_CELLS // (len(y) * width))
            for start in range(0, len(tests), step):
                some = tests[start : start + step]
                p_values[some] = regression.p_values(np.stack([directions[t] for t in some]))

        shown, beta = span.design[self.plotted].copy(), regression.coefficients
        residuals = regression.residuals[self.plotted]
        for comparison, lost, p_value in zip(comparisons, directions, p_values, strict=True):
            r = residuals + shown @ (lost @ (beta @ lost))
            leading, axis = span.leading(comparison, lost, beta)
            yield Finding(p_value, "line", Relation(r, shown @ leading, axis))


class _Score(_Tests):
    """A likelihood: regress the reduced fit's Pearson residuals on the full model's columns.

    That is one Newton step from the null, so its Wald test is the score test. It does not use the
    full model's coefficients, and so is not upset when the term separates the classes.
    """

    name = "score"

    def findings(self, comparisons: Sequence[Comparison]) -> Iterator[Finding]:
        step = max(1, _BATCH_CELLS // len(self.span.design))
        for start in range(0, len(comparisons), step):
            some = comparisons[start : start + step]
            fits = self._fitted([comparison.reduced for comparison in some])
            yield from map(self._finding, some, fits)

    def _fitted(self, models: Sequence[Model]) -> Iterator[Array]:
        sample = self.span.sample
        return (sample.kind.with_offset(sample.y, values) for values in fitted(sample, models))

    @cached_property
    def _least_variance(self) -> float:
        """In the response's units, which for a rate or a cost may be very small."""
        sample = self.span.sample
        residuals = sample.kind.residuals(sample.y, next(self._fitted([Model.of([])])))
        return _LEAST_VARIANCE * min(float(np.mean(residuals**2)), 1.0)

    @cached_property
    def _full_variances(self) -> Array:
        return self._variances(next(self._fitted([self.span.model])))

    def _variances(self, predictions: Array) -> Array:
        variances = self.span.sample.kind.variances(self.span.sample.y, predictions)
        assert variances is not None, "a likelihood fixes the variance"
        return variances + self._least_variance * np.eye(variances.shape[1])

    def _finding(self, comparison: Comparison, predictions: Array) -> Finding:
        span, sample = self.span, self.span.sample
        lost = span.beyond(comparison.reduced)
        if not lost.shape[1]:
            return Finding(np.nan)
        r = sample.kind.residuals(sample.y, predictions)
        p_value = self._p_value(lost, r, predictions)

        leading, axis = span.leading(comparison, lost, r[:, 0] @ span.design)
        relation = Relation(r[self.plotted, 0].copy(), span.design[self.plotted] @ leading, axis)
        return Finding(p_value, "line", relation)

    def _p_value(self, lost: Array, r: Array, predictions: Array) -> float:
        regression, transform = self._working(r, predictions)
        directions = orthonormal(transform.T @ np.kron(np.eye(r.shape[1]), lost))
        return regression.p_values(directions[None])[0]

    def _working(self, r: Array, predictions: Array) -> tuple[WaldTests, Array]:
        """The regression, with a row for each row and equation; and what made it orthonormal."""
        sample, (rows, equations) = self.span.sample, r.shape
        cells = equations**2 * self.span.design.size
        limits.check_cells("The score test", 4 * cells, "Merge classes, or use fewer terms.")
        variances = self._variances(predictions)
        if equations == 1:
            root: Array = np.sqrt(variances)
            inverse: Array = 1 / root
        else:
            root = np.linalg.cholesky(variances)
            inverse = np.linalg.inv(root)
        observations = units = sample.units.repeated(equations)
        if sample.units.clustered or sample.units.strata is not None:
            observations = Units(rows, weights=sample.weights).repeated(equations)
        pearson = np.vecdot(inverse, r[:, None, :]).ravel()
        modelled = Modelled(observations, inverse @ self._full_variances @ inverse.mT)
        design = (root.mT[..., None] * self.span.design[:, None, None, :]).reshape(r.size, -1)

        weighted = design if units.weights is None else design * np.sqrt(units.weights)[:, None]
        information, axes = np.linalg.eigh(weighted.T @ weighted)
        transform = axes / np.sqrt(np.maximum(information, 1e-14 * information[-1]))
        return WaldTests(design @ transform, pearson, units, modelled), transform


class _LinWei(_Score):
    name = "lin-wei"

    @staticmethod
    def suited(sample: Sample) -> Sample:
        """The test ignores the horizon, and at the first event no risk rounds to 1."""
        first = float(sample.y[sample.y[:, 1] == 1, 0].min())
        return replace(sample, kind=Times(horizon=first))

    def _p_value(self, lost: Array, r: Array, predictions: Array) -> float:
        sample, q = self.span.sample, self.span.design.T * np.sqrt(len(r))
        cox, eta = Cox(sample.y, np.inf), Times.log_hazards(predictions)
        return hazards.p_value(cox, q, lost, eta, sample.units)
