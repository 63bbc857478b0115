"""Test all the nested regions at once, with one chance α of any false certificate.

Values and the threshold are times the sign, so that the claim is always of a low mean.
docs/subgroups.md proves each test.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.extremum.sequences import crossing, studentised
from zipinf.extremum.sequences.inversion import ladder
from zipinf.extremum.subgroup.shrinking import Stage

SMALL_SHARE = 0.2
LARGE_SHARE = 0.45
BOLDEST = 0.95
"""The most of its wealth that a bet may stake."""
_MANY_ROWS = 100_000
"""Past this, the exact boundary would take longer than the fits, so it has fewer rungs."""
_OVERSHOOT = 0.583
"""Siegmund's constant: how far a normal walk jumps past a boundary, in steps."""


class Certifier:
    def passes(self, stage: Stage) -> Array:
        """Whether each of the stage's regions is certified."""
        raise NotImplementedError

    def limit(self, stage: Stage, count: int) -> float:
        """About the lowest threshold at which one region would have passed."""
        raise NotImplementedError


def emphasis(share: Array) -> Array:
    """The level for a region with this share of the rows, relative to the highest.

    Small groups are worth less, and large ones have the rows to pass a stricter test.
    """
    return np.minimum(np.minimum(np.sqrt(share / SMALL_SHARE), LARGE_SHARE / share), 1)


@dataclass(frozen=True)
class BinomialCertifier(Certifier):
    """A region passes if it has few enough events among enough hidden rows."""

    rows: int
    threshold: float
    alpha: float
    low: float
    high: float

    @property
    def _chance(self) -> float:
        return (self.threshold - self.low) / (self.high - self.low)

    def passes(self, stage: Stage) -> Array:
        _, rungs, most_events = _boundary(self.rows, self._chance, self.alpha)
        # Fewer events than a rung allows, or more rows without one, only add to the evidence.
        fewest_others = np.minimum.accumulate((rungs - most_events)[::-1])[::-1]
        events = np.cumsum(stage.values == self.high)[stage.counts - 1]
        rung = np.searchsorted(most_events, events)
        return stage.counts - events >= np.append(fewest_others, np.inf)[rung]

    def limit(self, stage: Stage, count: int) -> float:
        highest_level, _, _ = _boundary(self.rows, self._chance, self.alpha)
        level = highest_level * emphasis(np.array(count / self.rows))
        events = np.count_nonzero(stage.values[:count] == self.high)
        if events == count:
            return self.high
        chance = scipy.special.betainccinv(events + 1, count - events, level)
        return float(self.low + chance * (self.high - self.low))


@lru_cache(maxsize=32)
def _boundary(rows: int, c: float, alpha: float) -> tuple[float, Array, Array]:
    """Limits on the events, which a Bernoulli(c) walk falls to with chance at most α.

    Returns the highest level of a single test, the rungs, and their limits, which rise.
    """
    # The rungs are close for all but the smallest groups, so that little is lost between them.
    small = max(rows // 20, 1)
    coarse, fine = (1.03, 1.005) if rows <= _MANY_ROWS else (1.15, 1.01)
    rungs = np.union1d(ladder(small, coarse), ladder(rows, fine, small))
    weights = emphasis(rungs / rows)
    # By Bonferroni's bound the first level is safe.
    safe, unsafe = alpha / weights.sum(), min(2 * alpha, 1 - 1e-9)
    level = max(alpha / 6, safe)
    for _ in range(12):
        limits = crossing.largest_sums(rungs, level * weights, c)
        chance = crossing.probability(rungs, limits, c)
        if chance <= alpha:
            safe = level
        else:
            unsafe = level
        if 0.98 * alpha <= chance <= alpha or unsafe < 1.005 * safe:
            break
        # The chance is nearly proportional to the level.
        level *= 0.99 * alpha / max(chance, alpha / 100)
        if not safe < level < unsafe:
            level = np.sqrt(safe * unsafe)
    limits = crossing.largest_sums(rungs, safe * weights, c)
    rises = limits > np.maximum.accumulate(np.append(-1, limits[:-1]))
    return safe, rungs[rises], limits[rises]


@dataclass(frozen=True)
class BettingCertifier(Certifier):
    """A region passes if bets against its mean multiply the stake by 1 / (its stage's level)."""

    threshold: float
    levels: Array
    """For each stage. They add up to α."""

    @classmethod
    def of(cls, threshold: float, alpha: float, keeps: Sequence[float]) -> "BettingCertifier":
        """Stages that remove more rows get more of α."""
        left = np.cumprod([1, *keeps])
        weights = np.sqrt(left[:-1] - left[1:])
        return cls(threshold, alpha * weights / weights.sum())

    def _goal(self, stage: Stage) -> float:
        return float(-np.log(self.levels[stage.number - 1]))

    def passes(self, stage: Stage) -> Array:
        if not stage.number:
            # No revealed rows can size the bets yet, and the next stage tests this region too.
            return np.zeros(1, bool)
        return self._log_wealth(stage, stage.counts, self.threshold) >= self._goal(stage)

    def _log_wealth(self, stage: Stage, counts: Array, c: float) -> Array:
        """Of the mean over the bets λ, of the product of 1 + λ (c - value)."""
        bets = np.unique(np.minimum(self._bets(stage), BOLDEST / (stage.ceiling - c)))
        gains = c - stage.values[: counts[-1]]
        paths = [np.cumsum(np.log1p(bet * gains))[counts - 1] for bet in bets]
        return scipy.special.logsumexp(paths, axis=0) - np.log(len(bets))

    def _bets(self, stage: Stage) -> Array:
        """With k rows of variance σ², the bet √(2 goal / (k σ²)) needs the least gap to win."""
        spread = float(stage.known[: max(stage.latest, 20)].std())
        spread = max(spread, (stage.ceiling - self.threshold) * 1e-6)
        best = np.sqrt(2 * self._goal(stage) / len(stage.rows)) / spread
        if stage.number < len(self.levels):
            return np.array([1.1 * best])
        # The last stage's regions go down to a few rows, which need bolder bets.
        return best * np.array([1, 2, 4])

    def limit(self, stage: Stage, count: int) -> float:
        def excess(c: float) -> float:
            return self._log_wealth(stage, np.array([count]), c)[0] - self._goal(stage)

        room = stage.ceiling - self.threshold
        top = stage.ceiling - 1e-9 * room
        if not stage.number or excess(top) <= 0:
            return np.inf
        return scipy.optimize.brentq(excess, self.threshold, top, xtol=1e-6 * room)


@dataclass(frozen=True)
class TScanCertifier(Certifier):
    """A region passes if the t-scan's upper limit for its mean is at most the threshold."""

    rows: int
    threshold: float
    alpha: float
    fewest_rows: int

    def passes(self, stage: Stage) -> Array:
        return self._upper(stage, stage.counts) <= self.threshold

    def limit(self, stage: Stage, count: int) -> float:
        return float(self._upper(stage, np.array([count]))[0])

    def _upper(self, stage: Stage, counts: Array) -> Array:
        level = _normal_level(self.rows, self.alpha) * emphasis(counts / self.rows)
        values = np.concatenate([stage.values, stage.known])
        means = studentised.means(values, counts, self.fewest_rows)
        return means.upper(-scipy.special.ndtri(level))


@lru_cache(maxsize=32)
def _normal_level(rows: int, alpha: float) -> float:
    """The highest level of a single test, such that a normal walk fails any with chance α."""
    rungs = ladder(rows, studentised.RATIO, studentised.FEWEST_ROWS)
    weights = emphasis(rungs / rows)
    # A lower boundary at the rungs stands in for the tests between them.
    between = _OVERSHOOT * np.sqrt(np.log(studentised.RATIO))

    def excess(log_level: float) -> float:
        z = -scipy.special.ndtri(np.exp(log_level) * weights)
        return np.log(studentised.crossing_chance(z - between, rungs) / alpha)

    lowest, highest = np.log(alpha / 1e4), np.log(min(2 * alpha, 1 - 1e-9))
    return float(np.exp(scipy.optimize.brentq(excess, lowest, highest, xtol=1e-4)))
