"""Turn a trial's responses into scores Z, whose mean given the covariates is the effect.

    Z = (y - m(x)) h,    h = (a - π) / (π (1 - π)).

That holds for any m that owes nothing to the row's own arm a. Here it is a smooth regression on
both arms that leaves out each unit in turn (Wu and Gagnon-Bartsch, 2018), so
the scores depend on no seed and no learner.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zipinf import factored, limits
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError
from zipinf.learners import penalised
from zipinf.learners.adapting import imputed
from zipinf.learners.base import Split
from zipinf.learners.splines import Features
from zipinf.sample.censoring import Censoring
from zipinf.sample.kinds.counts import Counts
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.kinds.times import Times
from zipinf.sample.order import content_order
from zipinf.sample.reader import Reading
from zipinf.sample.response import Response
from zipinf.sample.sample import Sample
from zipinf.sample.trial import Trial
from zipinf.sample.words import words_for
from zipinf.variance.units import Units

_FEWEST_UNITS = 2


class LeftOut(NamedTuple):
    residuals: Array
    leverage: Array
    """Of each row's unit on its own fitted mean."""


def as_effects(reading: Reading) -> Reading:
    """A reading with no trial stays as it is."""
    design, response, sample = reading
    if (trial := response.trial) is None:
        return reading
    _check(response, sample.units, trial)
    y, censoring = _outcomes(response, sample, trial)
    known = sample.units.row_weights * (1 if censoring is None else censoring.inverse_chances)
    weights = known * trial.inverse_chances
    crude = np.average(y, weights=weights * trial.treated) - np.average(
        y, weights=weights * ~trial.treated
    )

    # m = (1 - π) μ₁ + π μ₀, which lies that far between the two arms' means.
    target = y - crude * (trial.treated - (1 - trial.propensity))
    residuals, leverage = left_out(sample, target, known)
    if censoring is not None:
        residuals *= censoring.inverse_chances
        residuals += censoring.influence(residuals)
    scores = crude + trial.effects(np.arange(len(y)), residuals)

    units = replace(sample.units, inflation=shared_noise(leverage))
    sample = replace(sample, y=scores, kind=_kind(response, trial), units=units)
    return Reading(design, replace(response, name=f"the effect on {response.name}"), sample)


def shared_noise(leverage: Array) -> Array:
    """Two units are each in the other's m, which adds the share h to the variance of a sum."""
    return np.sqrt(1 + leverage)


def _check(response: Response, units: Units, trial: Trial) -> None:
    kind = response.kind
    is_number = kind.scored_as == Numbers() and not (isinstance(kind, Counts) and kind.offset)
    if not (is_number or isinstance(kind, Times) or (kind.is_plain and len(kind.classes) == 2)):
        raise ArgumentError(
            "treatment= takes a number, two classes or a time to an event, and not "
            f"{words_for(kind).called}. Name one event, as in I(y == ...), or give a rate, as in "
            "I(count / exposure)."
        )
    for name, rows in ((trial.arms.treated, trial.treated), (trial.arms.control, ~trial.treated)):
        if len(np.unique(units.of_rows[rows])) < _FEWEST_UNITS:
            raise DataError(f"The arm {name} has only one {units.noun}, and a variance needs two.")


def _outcomes(response: Response, sample: Sample, trial: Trial) -> tuple[Array, Censoring | None]:
    """For times, the status at the horizon. Each arm has its own curves of censoring."""
    kind, y = response.kind, response.values
    if not isinstance(kind, Times):
        return (y[:, 0] if isinstance(kind, Counts) else kind.for_association(y)[1]), None
    groups = 2 * y[:, 2] + trial.treated if kind.depends_on else trial.treated * 1
    reach = min(y[rows, 0].max() for rows in (trial.treated, ~trial.treated))
    if reach < kind.horizon:
        raise DataError(
            f"One arm ends at {reach:g}, so the effect then is unknown. Give an earlier horizon=."
        )
    censoring = Censoring(y[:, 0], y[:, 1], kind.horizon, sample.weights, groups)
    return censoring.status * 1.0, censoring


def _kind(response: Response, trial: Trial) -> Effects:
    kind, words = response.kind, words_for(response.kind)
    described = words.describe(response.name, response.values)
    return Effects(
        arms=trial.arms,
        outcome=response.name,
        event=kind.classes[1] if kind.classes else None,
        horizon=kind.horizon if isinstance(kind, Times) else None,
        described=(*described, *words.describe_scoring(response.values)),
        tally=words.tally(response.name, response.values),
        censored_by=kind.depends_on if isinstance(kind, Times) else (),
    )


def left_out(sample: Sample, y: Array, weights: Array) -> LeftOut:
    """Exact given the penalties, by the deletion formula e_g = (I - H_gg)⁻¹ ê_g."""
    x, units = sample.x, sample.units
    if sample.gaps:
        order = content_order(sample)
        x = imputed(Split(sample, order[:0], 0, order))[1].sample.x
    if x.shape[1] > limits.SMOOTH_COLUMNS:
        raise DataError(
            f"With treatment=, the limit is {limits.SMOOTH_COLUMNS:,} columns, and the models have "
            f"{x.shape[1]:,}. Use fewer terms."
        )
    recipe, weights = Features.of(x), weights / weights.mean()
    features = recipe.expand(x)
    gram = factored.gram(features.T, weights)
    dependence = penalised.dependence(y, units)
    smoother = penalised.fit_numbers(features, recipe.layout, y, weights, gram, dependence).smoother

    # H = roots roots' W.
    roots, residuals = smoother.roots(), smoother.residuals(y)
    sums = units.totals(roots * weights[:, None], axis=0)
    leverage = units.by_row(np.vecdot(sums, sums) / np.maximum(units.totals(weights), 1e-300))
    if not units.clustered:
        return LeftOut(residuals / np.maximum(1 - leverage, 1e-9), leverage)
    for rows in units.blocks(np.ones(units.count, bool)):
        own, errors = roots[rows], residuals[rows, None]
        weighted = (own * weights[rows, None]).mT
        if rows.shape[1] <= roots.shape[1]:
            errors = np.linalg.solve(_less_than_one(own @ weighted), errors)
        else:
            errors = errors + own @ np.linalg.solve(
                _less_than_one(weighted @ own), weighted @ errors
            )
        residuals[rows] = errors[..., 0]
    return LeftOut(residuals, leverage)


def _less_than_one(hats: Array) -> Array:
    return (1 + 1e-9) * np.eye(hats.shape[-1]) - hats
