"""An approximate test that needs no range: a scan of studentised means."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.extremum.sequences.inversion import Test, ladder

FEWEST_ROWS = 30
RATIO = 1.1
REACH = 3
"""The first k rows borrow a large residual from the first REACH * k."""
FEWEST_ABOVE = 5
"""With fewer responses than this above the smallest, nothing is known of the upper tail."""
_FLOOR = -6
_FAR = 8
"""Past this z, Bonferroni's bound stands in."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(80)


@dataclass(frozen=True)
class Means:
    """The means of some prefixes of a sequence, each with what its upper limit needs."""

    rows: Array
    mean: Array
    error: Array
    """The standard error."""
    lean: Array
    """The skewness over 6 √k, or 0 if that is negative."""
    usable: Array

    def upper(self, z: float | Array) -> Array:
        """The upper limits that miss as often as a standard normal exceeds z."""
        t = -scipy.special.stdtrit(self.rows, scipy.special.ndtr(-z))
        corrected = t + self.lean * (2 * np.maximum(t, 0) ** 2 + 1)
        return np.where(self.usable, self.mean + corrected * self.error, np.inf)

    def z(self, c: float) -> Array:
        """The z at which each upper limit is c."""
        excess = (c - self.mean) / self.error - self.lean
        t = 2 * excess / (1 + np.sqrt(1 + 8 * self.lean * np.maximum(excess, 0)))
        z = -scipy.special.ndtri(scipy.special.stdtr(self.rows, -t))
        return np.where(self.usable, z, -np.inf)


def means(y: Array, rows: Array, fewest: int = FEWEST_ROWS) -> Means:
    """Summarise the first k responses, for each k in `rows`. Under `fewest` are not usable."""
    centre = y[: rows[0]].mean()
    spread = np.ptp(y) or 1.0
    y = (y - centre) / spread
    nearby = np.minimum(REACH * rows, len(y))
    extra = np.cumsum(y)[rows - 1] / rows + largest_residuals(y)[nearby - 1]

    def moment(power: int) -> Array:
        return (np.cumsum(y**power)[rows - 1] + extra**power) / (rows + 1)

    mean = moment(1)
    variance = np.maximum(moment(2) - mean**2, 1e-24)
    skewness = (moment(3) - 3 * mean * variance - mean**3) / variance**1.5
    return Means(
        rows=rows,
        mean=centre + spread * mean,
        error=spread * np.sqrt(variance / rows),
        lean=np.clip(skewness / np.sqrt(rows + 1), 0, 1) / 6,
        usable=(rows >= fewest) & (_above_smallest(y)[nearby - 1] >= FEWEST_ABOVE),
    )


def largest_residuals(y: Array) -> Array:
    """For each prefix, the largest residual from a rising fit.

    A skewed sample that happens to lack large values has a low mean and a low spread together. So
    each prefix gets one more response: its own mean plus the largest residual nearby.
    """
    return np.maximum.accumulate(y - scipy.optimize.isotonic_regression(y).x)


def _above_smallest(y: Array) -> Array:
    """For each prefix, how many of its responses exceed its smallest."""
    smallest = np.minimum.accumulate(y)
    ties = np.cumsum(y == smallest)
    new_low = np.append(True, smallest[1:] < smallest[:-1])
    earlier_ties = np.maximum.accumulate(np.where(new_low, ties - 1, 0))
    return np.arange(1, len(y) + 1) - (ties - earlier_ties)


def crossing_chance(z: float | Array, rungs: Array) -> float:
    """The chance that a standardised normal walk is above z at some rung.

    Its density below z is carried from rung to rung by Gaussian quadrature.
    """
    limits = np.broadcast_to(z, rungs.shape)
    tails = scipy.special.ndtr(-limits)
    if limits.min() <= _FLOOR or limits.min() > _FAR:
        return min(1.0, float(tails.sum()))
    points, weights = _quadrature(limits[0])
    mass = weights * _density(points)
    crossed = tails[0]
    for step, limit in enumerate(limits[1:]):
        correlation = np.sqrt(rungs[step] / rungs[step + 1])
        centres = correlation * points
        spread = np.sqrt(1 - correlation**2)
        crossed += mass @ scipy.special.ndtr((centres - limit) / spread)
        points, weights = _quadrature(limit)
        moves = _density((points[:, None] - centres) / spread) / spread
        mass = weights * (moves @ mass)
    return min(1.0, float(crossed))


def _quadrature(top: float) -> tuple[Array, Array]:
    half = (top - _FLOOR) / 2
    return _FLOOR + half * (_NODES + 1), half * _WEIGHTS


def _density(x: Array) -> Array:
    return np.exp(-np.minimum(x**2, 1000) / 2) / np.sqrt(2 * np.pi)


@dataclass(frozen=True)
class TScan(Test):
    """It takes any c, as its responses need not lie between 0 and 1."""

    name = "t-scan"
    means: Means

    @classmethod
    def of(cls, y: Array, fewest: int = FEWEST_ROWS) -> Self:
        return cls(len(y), means(y, ladder(len(y), RATIO, FEWEST_ROWS), fewest))

    def p_value(self, c: float) -> float:
        return crossing_chance(self.means.z(c).max(), self.means.rows)

    def bound(self, alpha: float) -> float:
        return float(self.means.upper(_critical(self.rows, alpha)).min())


@lru_cache(maxsize=64)
def _critical(rows: int, alpha: float) -> float:
    rungs = ladder(rows, RATIO, FEWEST_ROWS)

    def excess(z: float) -> float:
        return np.log(crossing_chance(z, rungs) / alpha)

    return scipy.optimize.brentq(excess, _FLOOR, 10, xtol=1e-9)
