"""A response that is not plain, as the weighted mean that the flexible test is about."""

from dataclasses import replace

import numpy as np

from zipinf.association.covariates import Covariates
from zipinf.association.linear import fitted
from zipinf.association.wide import is_wide
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

_REFINEMENTS = 3
_LARGEST_RATIO = 3.0
_LEAST_CHANCE = 0.05


def as_mean(sample: Sample, comparison: Comparison) -> tuple[Sample, Array | None]:
    """The sample of numbers, and the trials or the expected events behind each."""
    if sample.kind.is_plain:
        return sample, None
    model = Model.of([]) if is_wide(sample, comparison) else comparison.reduced
    rough = next(fitted(sample, [model]))
    if not sample.kind.has_risk_sets:
        return _relative_to(sample, rough)
    rough = refined_risks(sample, comparison.reduced, rough)
    expected = _relative_to(sample, rough)[1]
    sizes = foreseen(sample, comparison.full, expected)
    events = sample.y[:, 1]
    return _weighted(sample, 1 + (events - expected) / sizes, sizes), sizes


def foreseen(sample: Sample, full: Model, expected: Array) -> Array:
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


def refined_risks(sample: Sample, reduced: Model, risks: Array) -> Array:
    """Fit the baseline hazard and a smooth hazard ratio in turn.

    Where a line misses a curve, the baseline hazard gets the wrong shape in time. A term that only
    changes the censoring would then seem to change the hazard.
    """
    z = sample.x[:, reduced.columns]
    for _ in range(_REFINEMENTS):
        ratios = _relative_to(sample, risks)[0]
        smooth = Covariates(z, ratios.units).smooth(ratios.y).fitted()
        risks = 1 - (1 - risks) ** np.clip(smooth, 1 / _LARGEST_RATIO, _LARGEST_RATIO)
    return risks
