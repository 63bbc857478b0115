"""The default test: the gain on whole folds, which is the Zipper estimate's mean over all zips.

With n units, its variance is

    v = η²/n + n0 (σ² + σ_S²) / (n - n0)².

The first term is the ordinary variance of a mean difference. It vanishes when the two models
coincide, and the second term then keeps the test from degenerating.
"""

from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.gains import Estimates, Losses, gain_of, ratio_correction
from zipinf.scoring.scores import Scorer, Scores
from zipinf.variance import freedom
from zipinf.variance.freedom import critical_value
from zipinf.variance.units import variance

N0 = 10
LEAST_SPREAD = 0.5
"""σ and σ_S count as at least this share of the mean loss.

With balanced classes and no signal, every row has nearly the same loss, however noisy the fits.
"""
CLEAR_LEAD = 1e-4
"""A score that beats the constant's at this level comes from fits that have begun to settle."""
_BLOCK_CELLS = 100_000


def own_units(units: float, tau: float | None) -> float:
    """n0: the size of the sets a and b in a zip with overlap τ."""
    if tau is None:
        return min(N0, units / 2)
    return units * (1 - tau) / (2 - tau)


def overlap(units: float, tau: float | None) -> float:
    """The τ of the zip whose variance this test borrows."""
    if tau is not None:
        return tau
    own = own_units(units, None)
    return (units - 2 * own) / (units - own)


def floor(spread: Array | float, units: float, tau: float | None) -> Array | float:
    """The second term of v, given σ² + σ_S²."""
    own = own_units(units, tau)
    return own * spread / (units - own) ** 2


class Moments(NamedTuple):
    """Of one repeat, or their means over repeats."""

    loss: Array
    var_loss: Array
    var_avoidable: Array
    """For each model. The last is of the loss less any part that no model can remove."""
    var_gain: Array
    """η² for each test."""
    var_denominator: Array
    cov_denominator: Array
    """Of a relative criterion's denominator with each test's gain."""


def _moments(
    scores: Scores, contrasts: Contrasts, shares: Array | None, unbeatable: Scores | None
) -> Moments:
    influence = scores.influence
    units = influence.shape[1]
    leverage = 1.0 if shares is None else freedom.leverage_factor(shares)
    if shares is not None:
        influence *= leverage
    var_avoidable = var_loss = variance(influence)
    if unbeatable is not None:
        var_avoidable = variance(influence - leverage * unbeatable.influence)
    squares = np.zeros(len(contrasts))
    step = max(1000, _BLOCK_CELLS // len(influence))
    for first in range(0, units, step):
        gains = contrasts.gains(influence[:, first : first + step])
        squares += np.vecdot(gains, gains)
    var_denominator, covariance = np.zeros(()), np.zeros(len(contrasts))
    if scores.denominator is not None:
        var_denominator = variance(scores.denominator)
        covariance = contrasts.gains(influence @ scores.denominator) / (units - 1)
    var_gain = squares / (units - 1)
    return Moments(scores.mean, var_loss, var_avoidable, var_gain, var_denominator, covariance)


def mean_moments(scorer: Scorer, contrasts: Contrasts) -> Moments:
    """Repeats average the variances too. Dividing by their number would make them too small."""
    shares = scorer.unit_shares if freedom.are_unequal(scorer.unit_shares) else None
    repeats = range(scorer.held.splits.repeats)
    each = [
        _moments(scorer.whole(repeat), contrasts, shares, scorer.unbeatable) for repeat in repeats
    ]
    return Moments(*(np.mean(values, axis=0) for values in zip(*each, strict=True)))


def unsettled_share(scorer: Scorer, loss: Array, var_loss: Array, df: float) -> Array:
    """How much of the variance of each model's AUC or accuracy must be counted twice.

    These ignore scale, so a model that is fitted to noise decides as boldly as a good one. The
    noise in one fold then sets the direction for all the others, which doubles the variance.
    """
    lead = np.maximum(scorer.null_loss - loss, 0)
    std_error = np.sqrt(var_loss / scorer.held.units.count)
    clear_lead = critical_value(CLEAR_LEAD, df) * std_error
    ratio = np.divide(clear_lead, lead, out=np.ones(len(lead)), where=lead > clear_lead)
    # A model that decides the same for every row has nothing to settle.
    constant = np.abs(loss - scorer.null_loss) < 1e-12
    return np.where(constant, 0, ratio**2)


def _added_variance(
    scorer: Scorer, moments: Moments, contrasts: Contrasts, tau: float | None
) -> Array | float:
    """The second term of v."""
    held, criterion = scorer.held, scorer.measure.criterion
    var_loss = moments.var_avoidable
    if criterion.zero_is_perfect:
        avoidable = moments.loss - (0 if scorer.unbeatable is None else scorer.unbeatable.mean)
        least = np.square(LEAST_SPREAD * avoidable) * held.units.count / len(held.y)
        var_loss = np.maximum(var_loss, least)
    spread = contrasts.of_full(var_loss) + contrasts.of_reduced(var_loss)
    if not criterion.ranks:
        return floor(spread, held.units.count, tau)
    # A ranking rests on the rarer class, so n is Kish's effective number of units.
    effective = 1 / float(scorer.unit_shares @ scorer.unit_shares)
    return floor(spread * effective / held.units.count, effective, tau)


def unseen_variance(scorer: Scorer, moments: Moments, contrasts: Contrasts) -> Array | float:
    """By how much a model of the noise puts the variance of each gain above η²/n.

    A sample that lacks the rare large counts understates both the gain and its variance. That
    cannot make a test reject, so only intervals allow for it.
    """
    modelled = scorer.modelled(int(moments.loss.argmin()))
    if modelled is None:
        return 0.0
    between, shocks = map(contrasts.gains, modelled)
    within = np.vecdot(shocks, shocks) / shocks.shape[1] ** 2
    return np.maximum(within + (variance(between) - moments.var_gain) / scorer.held.units.count, 0)


def estimate(scorer: Scorer, contrasts: Contrasts, tau: float | None = None) -> Estimates:
    moments, criterion = mean_moments(scorer, contrasts), scorer.measure.criterion
    units, df = scorer.held.units.count, scorer.df
    loss_full, loss_reduced = contrasts.of_full(moments.loss), contrasts.of_reduced(moments.loss)
    gain = gain_of(loss_full, loss_reduced)

    ordinary = moments.var_gain / units
    if criterion.ignores_scale and scorer.held.splits.folds > 1:
        unsettled = unsettled_share(scorer, moments.loss, moments.var_loss, df)
        twice = np.maximum(contrasts.of_full(unsettled), contrasts.of_reduced(unsettled))
        ordinary = ordinary * (1 + twice)
    added = _added_variance(scorer, moments, contrasts, tau)
    of_ratio = ratio_correction(gain, moments.var_denominator, moments.cov_denominator) / units
    unseen = unseen_variance(scorer, moments, contrasts)
    interval_variance = np.maximum(ordinary + of_ratio, 0) + unseen + added

    losses = Losses(
        full=loss_full,
        reduced=loss_reduced,
        sd_full=np.sqrt(contrasts.of_full(moments.var_loss)),
        sd_reduced=np.sqrt(contrasts.of_reduced(moments.var_loss)),
        sd_gain=np.sqrt(moments.var_gain),
    )
    return Estimates(
        losses=losses,
        estimate=gain,
        test_variance=ordinary + added,
        interval_variance=interval_variance,
        std_error=np.sqrt(interval_variance),
        df=df,
    )
