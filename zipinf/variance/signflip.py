"""Is a sum of independent scores too far from 0? The law of its length under sign flips.

For scores P_1, ..., P_n with V = Σ P_i P_i', flipping their signs at random gives |Σ P_i|²

    the mean            tr V,
    the variance        2 (tr V² - Σ |P_i|⁴),
    the third cumulant  8 (tr V³ - 3 Σ |P_i|² P_i'V P_i + 2 Σ |P_i|⁶).

A shifted and scaled χ² with those three gives the p-value, so no sign is ever drawn.
"""

import numpy as np
import scipy

from zipinf.checks import Array


def p_values(scores: Array, unseen: Array | float = 0.0, inflation: float = 1.0) -> Array:
    """One test for each leading entry of `scores`, which is tests by units by directions.

    `unseen` is the covariance of a further normal part of the sum, which the scores do not show.
    `inflation` is a factor by which the sum's variance exceeds that of independent scores.
    """
    covariance = scores.mT @ scores + unseen
    mean = np.trace(covariance, axis1=1, axis2=2)
    scale = np.where(mean > 0, mean, np.inf)
    scores = scores / np.sqrt(scale)[:, None, None]
    covariance = covariance / scale[:, None, None]

    lengths = np.vecdot(scores, scores)
    square = covariance @ covariance
    second = np.trace(square, axis1=1, axis2=2) - np.sum(lengths**2, axis=1)
    third = (
        np.sum(square * covariance, axis=(1, 2))
        - 3 * np.vecdot(lengths, np.vecdot(scores @ covariance, scores))
        + 2 * np.sum(lengths**3, axis=1)
    )
    total = scores.sum(axis=1)
    excess = np.vecdot(total, total) / inflation - 1

    # If one unit holds all of the variance, its sign changes nothing.
    varies = second > 1e-9
    second = np.where(varies, second, 1.0)
    # As the skewness vanishes, the χ² law tends to the normal one.
    third = np.maximum(third, 1e-6 * second**2)
    stretch = third / second
    freedom = second / stretch**2
    quantile = np.maximum(freedom + excess / stretch, 0)

    return np.where(varies, scipy.special.chdtrc(freedom, quantile), 1.0)
