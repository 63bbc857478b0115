"""Degrees of freedom, and the laws that take them."""

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.variance.units import Units

_MANY_CLUSTERS = 100


def upper_tail(statistic: Array, df: float) -> Array:
    if np.isinf(df):
        return scipy.special.ndtr(-statistic)
    return scipy.special.stdtr(df, -statistic)


def critical_value(tail: float, df: float = np.inf) -> float:
    """What the statistic exceeds with this probability."""
    if np.isinf(df):
        return float(-scipy.special.ndtri(tail))
    return float(-scipy.special.stdtrit(df, tail))


def hotelling(wald: Array, q: int, df: Array | float) -> Array:
    """The p-value of a Wald statistic of q estimates, whose covariance has `df` degrees of freedom.

    NaN if that is too few for so many estimates.
    """
    left = np.where((df >= q) | (q == 1), df - q + 1, np.nan)
    return scipy.special.fdtrc(q, left, np.maximum(wald, 0) * left / (df * q))


def hotelling_reach(alpha: float, q: int, df: Array | float) -> Array:
    """The root of the Wald statistic whose p-value by `hotelling` is α."""
    if q == 1:
        return -scipy.special.stdtrit(df, alpha / 2)
    left = np.where(df >= q, df - q + 1, np.nan)
    return np.sqrt(scipy.special.fdtri(q, left, 1 - alpha) * df * q / left)


def are_unequal(shares: Array) -> bool:
    return bool(shares.max() > shares.min() * (1 + 1e-9))


def leverage_factor(shares: Array) -> Array:
    """As in HC2: a large unit pulls a mean towards itself, which hides part of its deviation."""
    return np.sqrt((1 - 1 / len(shares)) / np.maximum(1 - shares, 1e-12))


def of_shares(units: Units, shares: Array) -> float:
    """Satterthwaite's, for a mean on which each unit's influence is as large as its share."""
    few_clusters = units.clustered and units.count < _MANY_CLUSTERS
    if not units.serial and not few_clusters and units.strata is None and not are_unequal(shares):
        return np.inf
    squares = np.square(shares)
    df = float(squares.sum() ** 2 / (squares @ squares)) - 1
    return max(1.0, min(df, units.cosines) if units.serial else df * units.share_of_freedom)


def of_influence(influence: Array) -> Array:
    """Satterthwaite's degrees of freedom are few if a few units hold most of the variance."""
    units = influence.shape[1]
    squares = np.square(influence)
    total = squares.sum(axis=1, keepdims=True)
    shares = np.divide(squares, total, out=np.full(squares.shape, 1 / units), where=total > 0)
    return 2 / np.maximum(np.vecdot(shares, shares) - 1 / units, 2 / (units - 1))
