"""A response that is not plain, as the weighted mean that the flexible test is about."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zipinf.association.covariates import Covariates
from zipinf.association.wide import is_wide
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.learners.base import Split
from zipinf.learners.fitted import fit
from zipinf.learners.linear.learner import Linear
from zipinf.sample.kinds.classes import Classes
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

_LARGEST_RATIO = 3.0
_LEAST_CHANCE = 0.05


class Means(NamedTuple):
    sample: Sample
    """Of numbers, or of classes."""
    sizes: Array | None = None
    """The trials or the expected events behind each number."""
    rough: Array | None = None
    """If the numbers are ratios, the rough rates or risks that they are relative to."""


def as_means(sample: Sample, comparison: Comparison) -> Means:
    if sample.kind.is_plain:
        return Means(sample)
    model = Model.of([]) if is_wide(sample, comparison) else comparison.reduced.alone()
    rough = fit(Linear(), Split.whole(sample), model).predictor.predict(sample.x)
    if not sample.kind.has_risk_sets:
        return Means(
            *_relative_to(sample, rough), rough if sample.kind.is_tested_as_ratio else None
        )
    expected = _relative_to(sample, rough)[1]
    sizes = foreseen(sample, comparison.full)
    events = sample.y[:, 1]
    return Means(_weighted(sample, 1 + (events - expected) / sizes, sizes), sizes, rough)


def as_outcomes(sample: Sample) -> tuple[Sample, Array]:
    """The rates, or the known statuses at the horizon, with their weights; and which rows."""
    stand_in = sample.kind.stand_in(sample.y, sample.weights, classifier=False)
    counts = np.ones(len(stand_in.y)) if stand_in.counts is None else stand_in.counts
    plain = _weighted(sample.among(stand_in.rows), stand_in.y, counts)
    if stand_in.kind.classes:
        plain = replace(plain, kind=Classes(stand_in.kind.classes))
    return plain, stand_in.rows


def with_ratios(risks: Array, ratios: Array) -> Array:
    """The risks once each row's hazard is multiplied by a fitted ratio."""
    return -np.expm1(
        np.log1p(-np.minimum(risks, 1 - 1e-16))
        * np.clip(ratios, 1 / _LARGEST_RATIO, _LARGEST_RATIO)
    )


def foreseen(sample: Sample, full: Model) -> Array:
    """Each row's chance of an event, as its covariates alone foretell it.

    Its expected events grow with its own time. As weights they would bring the response into the
    regression of the term, and a term that sets the censoring would seem to change the hazard.
    """
    covariates = Covariates(sample.x[:, full.columns], sample.units)
    chances = covariates.smooth(sample.y[:, 1], events=True).fitted()
    return np.maximum(chances, _LEAST_CHANCE * chances.mean())


def _relative_to(sample: Sample, rough: Array) -> tuple[Sample, Array]:
    y, sizes = sample.kind.as_numbers(sample.y, sample.units.row_weights, rough)
    return _weighted(sample, y, sizes), sizes


def _weighted(sample: Sample, y: Array, sizes: Array) -> Sample:
    weights = sample.units.row_weights * sizes
    units = replace(sample.units, weights=weights / weights.mean())
    return replace(sample, y=y, kind=Numbers(), units=units)
