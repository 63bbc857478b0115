"""Between a zip's overlap τ, the size n0 of its sets a and b, and the variance that it adds.

`spread` is σ² + σ_S², the sum of the variances of the two models' losses, and n counts the units.
"""

import numpy as np

from zipinf.checks import Array


def own_units(n: float, tau: float) -> float:
    return n * (1 - tau) / (2 - tau)


def variance(spread: Array | float, n: float, n0: float) -> Array:
    return np.asarray(n0 * spread / (n - n0) ** 2)


def overlap(added: Array | float, spread: Array | float, n: float) -> Array:
    """The τ of the zip that adds this variance, which is (1 - τ) (2 - τ) spread / n."""
    product = n * added / np.where(np.greater(spread, 0), spread, np.inf)
    return np.maximum((3 - np.sqrt(1 + 4 * product)) / 2, 0)
