"""Variances in a stratified survey.

`strata` has each unit's stratum, as 0, 1, ... The design stays whole when rows are left out, so
after the units that have rows it lists any that have none.
"""

import numpy as np

from zipinf.checks import Array


def stratify(influence: Array, strata: Array) -> None:
    """Centre each row within strata, and rescale it so that its usual variance is the design's.

    A stratum's sum of squares is Σ (u - ū)² over its n units, of which the empty ones have u = 0.
    Over the k others, with mean m, that equals Σ (u - c m)² for c = 1 - √(1 - k/n).
    """
    own = strata[: influence.shape[1]]
    n, k = np.bincount(strata)[own], np.bincount(own)[own]
    centring = 1 - np.sqrt(1 - k / n)
    factors = np.sqrt(n / (n - 1) * (1 - 1 / len(own)))
    for row in influence:
        row -= centring * np.bincount(own, row)[own] / k
        row *= factors


def share_of_freedom(strata: Array, units: int) -> float:
    """Each stratum's mean costs one: of n - 1 degrees of freedom, n less the strata are left."""
    left = units - len(np.unique(strata[:units]))
    return max(left, 1) / (units - 1)
