"""Rubin's rules, which pool the analyses of m imputed tables. Arrays have the tables first."""

import numpy as np
import scipy

from zipinf.checks import Array


def between(estimates: Array) -> Array:
    """(1 + 1/m) B, which is added to the mean of the variances."""
    m = len(estimates)
    return (1 + 1 / m) * estimates.var(axis=0, ddof=1) if m > 1 else np.zeros(estimates.shape[1:])


def freedom(estimates: Array, variances: Array, complete: Array | float) -> Array:
    """Satterthwaite's degrees of freedom, as B has m - 1 and the variances have `complete`.

    For large tables that is Rubin's. Tables that agree get just what one of them would.
    """
    within, added = variances.mean(axis=0), between(estimates)
    share = np.divide(added, within + added, out=np.zeros(added.shape), where=added > 0)
    with np.errstate(divide="ignore"):
        return 1 / (share**2 / max(len(estimates) - 1, 1) + (1 - share) ** 2 / complete)


def limits(estimates: Array, lows: Array, highs: Array, alpha: float) -> tuple[Array, Array, Array]:
    """From intervals that need not be symmetric, by the same rules on each side in turn."""
    mean, z = estimates.mean(axis=0), -scipy.special.ndtri(alpha / 2)
    ends = []
    for sign, own in ((-1, lows), (1, highs)):
        variances = np.square((own - estimates) / z)
        t = -scipy.special.stdtrit(freedom(estimates, variances, np.inf), alpha / 2)
        ends.append(mean + sign * t * np.sqrt(variances.mean(axis=0) + between(estimates)))
    return mean, ends[0], ends[1]


def p_value(p_values: Array, df: int) -> float:
    """Li, Meng, Raghunathan and Rubin's D2, from the χ² statistics that give these p-values."""
    m, statistics = len(p_values), scipy.special.chdtri(df, np.maximum(p_values, 1e-300))
    r = float(between(np.sqrt(statistics)))
    if r < 1e-12:
        return float(p_values.mean())
    pooled = (statistics.mean() / df - r * (m + 1) / (m - 1)) / (1 + r)
    return float(
        scipy.special.fdtrc(df, df ** (-3 / m) * (m - 1) * (1 + 1 / r) ** 2, max(pooled, 0))
    )
