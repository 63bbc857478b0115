"""An interval for each model's own score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.comparison import instability
from zipinf.scoring.scores import Scorer
from zipinf.variance import freedom, rubin
from zipinf.variance.units import variance


class Spread(NamedTuple):
    """For each model."""

    loss: Array
    variance: Array
    df: Array


def spread(scorer: Scorer, stable: Array) -> Spread:
    """From the influence values, with the same allowance for unstable fits as a gain has."""
    held, leverage = scorer.held, freedom.leverage_factor(scorer.unit_shares)
    each, tally = [], instability.Tally(held.splits, variance)
    for repeat in range(held.splits.repeats):
        loss, influence, denominator = scorer.whole(repeat)
        var_parts = variance(influence)
        if denominator is not None:
            var_parts = var_parts + loss**2 * variance(denominator)
            influence -= loss[:, None] * denominator
        influence *= leverage
        each.append((loss, var_parts, freedom.of_influence(influence)))
        tally.add(influence)
    loss, var_parts, df = np.mean(each, axis=0)
    variances = tally.variances()
    unstable = instability.of(variances, held, var_parts, stable)
    unsettled = instability.unsettled_share(scorer, loss, variances.total)
    added = instability.allowance(unstable, unsettled, variances)
    return Spread(loss, (variances.total + added) / held.units.count, np.minimum(df, scorer.df))


def pooled(each: Sequence[Spread]) -> Spread:
    """Of imputed tables, by Rubin's rules."""
    if len(each) == 1:
        return each[0]
    losses, variances, df = np.stack(each, axis=1)
    variance = variances.mean(axis=0) + rubin.between(losses)
    return Spread(losses.mean(axis=0), variance, rubin.freedom(losses, variances, df.mean(axis=0)))


def limits(scorer: Scorer, found: Spread, alpha: float) -> tuple[Array, Array]:
    """Of the loss. They are symmetric on a scale that keeps them within the loss's range."""
    criterion, loss = scorer.measure.criterion, found.loss
    reach = -scipy.special.stdtrit(found.df, alpha / 2) * np.sqrt(found.variance)
    if criterion.complement and criterion.zero_is_perfect and not criterion.relative_to:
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
