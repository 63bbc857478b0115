"""From gains and their variances to statistics, p-values and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.multiplicity import adjust
from zipinf.variance import rubin
from zipinf.variance.freedom import critical_value, upper_tail

FIGURES = ("estimate", "std_error", "statistic", "p_value", "p_adjusted", "conf_low", "conf_high")
"""The fields of `Tests` that tidy() and simulations report."""


@dataclass(frozen=True)
class Losses:
    """Each test's two losses on whole folds, and their standard deviations over units."""

    full: Array
    reduced: Array
    sd_full: Array
    """σ."""
    sd_reduced: Array
    """σ_S."""
    sd_gain: Array
    """η, of the difference."""
    instability: Array | None = None
    """min(S, η²), if the method works it out."""

    @property
    def gain(self) -> Array:
        return gain_of(self.full, self.reduced)


def gain_of(full: Array, reduced: Array) -> Array:
    """Rounding error is no gain, however small its own variance."""
    gain = reduced - full
    return np.where(np.abs(gain) > 1e-12 * np.abs(full), gain, 0.0)


class Estimates(NamedTuple):
    """What a method makes of the losses. Arrays have an entry for each test."""

    losses: Losses
    estimate: Array
    test_variance: Array
    interval_variance: Array
    std_error: Array
    """The one that reports show."""
    df: float = np.inf
    """Of the t distribution for tests and intervals. Infinite for the normal one."""
    redrawn: Array | None = None
    """Redraws by tests: the statistics that other random splits would have given."""
    heavy: Array | None = None
    """Whether a few units dominate the losses, where the method guards against that."""
    overlap: Array | None = None
    """Each test's τ, if the data chose it."""
    of_fitting: Array | float = 0.0
    """The part of the variance that the repeats have measured."""
    each_df: Array | None = None
    """For imputed tables, each test's own degrees of freedom. `df` is then the least."""


def pooled(each: Sequence[Estimates]) -> Estimates:
    """Of imputed tables, by Rubin's rules."""
    if len(each) == 1:
        return each[0]

    def stacked(name: str, of: Sequence[Any] = each) -> Array:
        return np.array([getattr(one, name) for one in of])

    estimates, variances = stacked("estimate"), stacked("test_variance")
    added = rubin.between(estimates)
    interval_variance = stacked("interval_variance").mean(axis=0) + added
    df = rubin.freedom(estimates, variances, stacked("df").min())
    losses = [one.losses for one in each]
    return Estimates(
        losses=Losses(*(stacked(field.name, losses).mean(axis=0) for field in fields(Losses))),
        estimate=estimates.mean(axis=0),
        test_variance=variances.mean(axis=0) + added,
        interval_variance=interval_variance,
        std_error=np.sqrt(interval_variance),
        df=float(df.min()),
        overlap=None if each[0].overlap is None else stacked("overlap").mean(axis=0),
        of_fitting=stacked("of_fitting").mean(axis=0),
        each_df=df,
    )


@dataclass(frozen=True)
class Tests:
    """Arrays with an entry for each test."""

    losses: Losses
    estimate: Array
    std_error: Array
    statistic: Array
    p_value: Array
    p_adjusted: Array
    conf_low: Array
    conf_high: Array
    df: float
    stability: Array
    heavy: Array
    overlap: Array | None = None


def standardise(estimate: Array, variance: Array) -> Array:
    """Without any variation, no gain is no evidence, and a gain is certain."""
    certain = np.where(estimate > 0, np.inf, -np.inf)
    return np.divide(estimate, np.sqrt(variance), out=certain, where=variance > 0)


def further_reach(
    size: Array, variance: Array, of_fitting: Array | float, z: Array | float
) -> Array:
    """How much further an interval reaches on the side away from 0, for gains of this size.

    The gain of a fitted coefficient is a square, so a larger gain has a larger variance. If that
    rises with slope κ, the far end moves by z² κ / 2. κ is at most twice the standard error of
    fitting, and at most variance / size. A gain within that standard error has no clear side.
    """
    noise = np.sqrt(of_fitting)
    slope = np.minimum(2 * noise, variance / np.where(size > 0, size, np.inf))
    return np.clip(size - noise, 0, z**2 * slope / 2)


def conclude(
    found: Estimates, same_model: Array, alpha: float, adjustment: str, margin: float = 0.0
) -> Tests:
    """Test whether each gain exceeds `margin`.

    `same_model` marks the tests of a model against itself, which count for nothing.
    """

    def tested(values: Array) -> Array:
        return np.where(same_model, 0.0, values)

    def adjusted(p_values: Array) -> Array:
        result = np.ones_like(p_values)
        result[..., ~same_model] = adjust(p_values[..., ~same_model], adjustment)
        return result

    estimate, variance = tested(found.estimate), tested(found.test_variance)
    statistic = standardise(estimate - margin, variance)
    p_value = upper_tail(statistic, found.df)
    z: Array | float = critical_value(alpha / 2, found.df)
    if found.each_df is not None:
        p_value = scipy.special.stdtr(found.each_df, -statistic)
        z = -scipy.special.stdtrit(found.each_df, alpha / 2)
    p_adjusted = adjusted(p_value)
    reach = z * np.sqrt(tested(found.interval_variance))
    further = further_reach(np.abs(estimate), found.interval_variance, found.of_fitting, z)
    rejections = p_adjusted[None] <= alpha
    if found.redrawn is not None:
        rejections = adjusted(upper_tail(found.redrawn, found.df)) <= alpha
    return Tests(
        losses=found.losses,
        estimate=estimate,
        std_error=tested(found.std_error),
        statistic=np.where((variance == 0) & (estimate == 0), np.nan, statistic),
        p_value=p_value,
        p_adjusted=p_adjusted,
        conf_low=estimate - reach - further * (estimate < 0),
        conf_high=estimate + reach + further * (estimate > 0),
        df=found.df,
        stability=rejections.mean(axis=0),
        heavy=np.zeros(len(estimate), bool) if found.heavy is None else found.heavy & ~same_model,
        overlap=found.overlap,
    )


def ratio_correction(gain: Array, var_denominator: Array | float, covariance: Array) -> Array:
    """What a denominator of 1 adds to a gain's variance, by the delta method.

    It cannot change the sign of a gain, so only intervals allow for it.
    """
    return gain**2 * var_denominator - 2 * gain * covariance
