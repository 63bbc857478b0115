"""An interval for each model's own score."""

from typing import NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.comparison import averaged
from zipinf.scoring.scores import Scorer
from zipinf.variance import freedom
from zipinf.variance.units import variance


class Spread(NamedTuple):
    """For each model."""

    loss: Array
    variance: Array
    df: Array


def spread(scorer: Scorer) -> Spread:
    """From the influence values. Repeats average the variance, as they do for a gain."""
    each = [_one_repeat(scorer, repeat) for repeat in range(scorer.held.splits.repeats)]
    found = Spread(*(np.mean(values, axis=0) for values in zip(*each, strict=True)))
    if scorer.measure.criterion.ignores_scale and scorer.held.splits.folds > 1:
        var_loss, df = found.variance * scorer.held.units.count, scorer.df
        twice = averaged.unsettled_share(scorer, found.loss, var_loss, df)
        return found._replace(variance=found.variance * (1 + twice))
    return found


def _one_repeat(scorer: Scorer, repeat: int) -> Spread:
    loss, influence, denominator = scorer.whole(repeat)
    units = influence.shape[1]
    var_parts = variance(influence)
    if denominator is not None:
        var_parts = var_parts + loss**2 * variance(denominator)
        influence -= loss[:, None] * denominator
    # As for a gain, this allows for the noise of fitting. It is all that is left of the variance
    # of R² for a model that predicts like the mean.
    added = averaged.floor(var_parts, units, None)
    influence *= freedom.leverage_factor(scorer.unit_shares)
    df = np.minimum(freedom.of_influence(influence), scorer.df)
    return Spread(loss, variance(influence) / units + added, df)


def limits(scorer: Scorer, found: Spread, alpha: float) -> tuple[Array, Array]:
    """Of the loss. They are symmetric on a scale that keeps them within the loss's range."""
    criterion, loss = scorer.measure.criterion, found.loss
    reach = -scipy.special.stdtrit(found.df, alpha / 2) * np.sqrt(found.variance)
    if criterion.complement and not criterion.relative_to:
        effective_units = 1 / (scorer.unit_shares @ scorer.unit_shares)
        return _share_limits(loss, reach, effective_units, alpha)
    if not criterion.zero_is_perfect:
        return loss - reach, loss + reach
    factor = np.exp(np.divide(reach, loss, out=np.zeros(len(loss)), where=loss > 0).clip(max=50))
    return loss / factor, loss * factor


def _share_limits(loss: Array, reach: Array, units: float, alpha: float) -> tuple[Array, Array]:
    """On the logit scale. A share of 0 or 1 shows no spread, and gets the binomial limit."""
    none, every = loss < 1e-12, loss > 1 - 1e-12
    inner = np.where(none | every, 0.5, loss)
    centre, reach = scipy.special.logit(inner), reach / (inner * (1 - inner))
    low, high = scipy.special.expit(centre - reach), scipy.special.expit(centre + reach)
    unseen = 1 - (alpha / 2) ** (1 / units)
    low = np.select([none, every], [0, 1 - unseen], low)
    high = np.select([none, every], [unseen, 1], high)
    return np.minimum(low, loss), np.maximum(high, loss)
