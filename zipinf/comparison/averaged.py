"""The default test: the gain on whole folds, which is the Zipper estimate's mean over all zips.

With n units, its variance is

    v = (η² + min(S, η²)) / n.

The first term is the ordinary variance of a mean difference. The second is what a zip adds, when
it is opened as far as the fits are unstable. A stated τ fixes the zip instead.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.comparison import instability, zip_size
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.gains import Estimates, Losses, gain_of, ratio_correction
from zipinf.scoring.scores import Scorer, Scores
from zipinf.variance import freedom
from zipinf.variance.units import variance

_BLOCK_CELLS = 100_000
# With more pairs than this for each model, their variances come from the models' covariances.
_MANY_PAIRS = 10
# Two models coincide if their losses differ by less than this many standard deviations.
_COINCIDE = 1e-6


class Moments(NamedTuple):
    """Of one repeat, or their means over repeats."""

    loss: Array
    var_loss: Array
    """For each model."""
    var_denominator: Array
    cov_denominator: Array
    """Of a relative criterion's denominator with each test's gain."""


def _variance_of_gains(influence: Array, contrasts: Contrasts) -> Array:
    units = influence.shape[1]
    if len(contrasts) > _MANY_PAIRS * len(influence) and contrasts.shares.shape[1] == 1:
        # Relative to the first model, so that what all models share does not swamp the digits.
        apart = influence - influence[0]
        products, full, reduced = apart @ apart.T, contrasts.full[:, 0], contrasts.reduced[:, 0]
        squares = products[full, full] + products[reduced, reduced] - 2 * products[full, reduced]
        return np.maximum(squares, 0) / (units - 1)
    squares = np.zeros(len(contrasts))
    step = max(1000, _BLOCK_CELLS // len(influence))
    for first in range(0, units, step):
        gains = contrasts.gains(influence[:, first : first + step])
        squares += np.vecdot(gains, gains)
    return squares / (units - 1)


def _moments(scores: Scores, contrasts: Contrasts) -> Moments:
    influence = scores.influence
    var_denominator, covariance = np.zeros(()), np.zeros(len(contrasts))
    if scores.denominator is not None:
        var_denominator = variance(scores.denominator)
        covariance = contrasts.gains(influence @ scores.denominator) / (influence.shape[1] - 1)
    return Moments(scores.mean, variance(influence), var_denominator, covariance)


def over_repeats(scorer: Scorer, contrasts: Contrasts) -> tuple[Moments, instability.Variances]:
    unequal = freedom.are_unequal(scorer.unit_shares)
    tally = instability.Tally(scorer.held.splits, partial(_variance_of_gains, contrasts=contrasts))
    each = []
    for repeat in range(scorer.held.splits.repeats):
        scores = scorer.whole(repeat)
        influence = scores.influence
        if unequal:
            influence *= freedom.leverage_factor(scorer.unit_shares)
        each.append(_moments(scores, contrasts))
        tally.add(influence)
    moments = Moments(*(np.mean(values, axis=0) for values in zip(*each, strict=True)))
    return moments, tally.variances()


def unseen_variance(
    scorer: Scorer, loss: Array, var_gain: Array, contrasts: Contrasts
) -> Array | float:
    """By how much a model of the noise puts the variance of each gain above η²/n.

    A sample that lacks the rare large counts understates both the gain and its variance. That
    cannot make a test reject, so only intervals allow for it.
    """
    modelled = scorer.modelled(int(loss.argmin()))
    if modelled is None:
        return 0.0
    between, shocks = map(contrasts.gains, modelled)
    within = np.vecdot(shocks, shocks) / shocks.shape[1] ** 2
    return np.maximum(within + (variance(between) - var_gain) / scorer.held.units.count, 0)


def estimate(
    scorer: Scorer, contrasts: Contrasts, stable: Array | bool, tau: float | None = None
) -> Estimates:
    """`stable` says for which tests both learners are known to be so."""
    held, n = scorer.held, scorer.held.units.count
    moments, variances = over_repeats(scorer, contrasts)
    loss_full, loss_reduced = contrasts.of_full(moments.loss), contrasts.of_reduced(moments.loss)
    var_full = contrasts.of_full(moments.var_loss)
    var_reduced = contrasts.of_reduced(moments.var_loss)
    gain, spread = gain_of(loss_full, loss_reduced), var_full + var_reduced

    unstable = instability.of(variances, held, spread, stable)
    shares = instability.unsettled_share(scorer, moments.loss, moments.var_loss)
    unsettled = np.maximum(contrasts.of_full(shares), contrasts.of_reduced(shares))
    ordinary = variances.total / n
    if tau is None:
        added = instability.allowance(unstable, unsettled, variances) / n
    else:
        added = unsettled * ordinary + zip_size.variance(spread, n, zip_size.own_units(n, tau))

    of_ratio = ratio_correction(gain, moments.var_denominator, moments.cov_denominator) / n
    unseen = unseen_variance(scorer, moments.loss, variances.total, contrasts)
    differ = gain**2 + variances.total > _COINCIDE**2 * spread
    interval_variance = (np.maximum(ordinary + of_ratio, 0) + unseen + added) * differ
    losses = Losses(
        full=loss_full,
        reduced=loss_reduced,
        sd_full=np.sqrt(var_full),
        sd_reduced=np.sqrt(var_reduced),
        sd_gain=np.sqrt(variances.total),
        instability=unstable,
    )
    return Estimates(
        losses=losses,
        estimate=gain * differ,
        test_variance=(ordinary + added) * differ,
        interval_variance=interval_variance,
        std_error=np.sqrt(interval_variance),
        df=scorer.df,
        overlap=zip_size.overlap(added, spread, n) if tau is None else None,
        of_fitting=unstable / n if tau is None and instability.is_measured(held) else 0.0,
    )
