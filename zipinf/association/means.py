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


def as_mean(sample: Sample, comparison: Comparison) -> tuple[Sample, Array | None]:
    """The sample of numbers, and the trials or the expected events behind each."""
    if sample.kind.is_plain:
        return sample, None
    model = Model.of([]) if is_wide(sample, comparison) else comparison.reduced
    rough = next(fitted(sample, [model]))
    if sample.kind.has_risk_sets:
        rough = refined_risks(sample, comparison.reduced, rough)
    return _relative_to(sample, rough)


def _relative_to(sample: Sample, rough: Array) -> tuple[Sample, Array]:
    weights = sample.units.row_weights
    y, sizes = sample.kind.as_numbers(sample.y, weights, rough)
    weights = weights * sizes
    units = replace(sample.units, weights=weights / weights.mean())
    return replace(sample, y=y, kind=Numbers(), units=units), sizes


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
