"""The chance that a sum of Bernoulli(c) draws falls to a boundary, computed exactly."""

import math
from collections.abc import Iterator

import numpy as np
import scipy

from zipinf.checks import Array

# Mass this small is dropped from the ends of a distribution: far below any printed p-value.
_NEGLIGIBLE = 1e-22


def crossings(rungs: Array, limits: Array, c: float) -> Iterator[float]:
    """Yield, rung by rung, the chance so far that S_k <= limit at some rung k.

    Convolves the distribution of the sum from one rung to the next, and removes what crosses.
    """
    rungs, limits = _needed(rungs, limits)
    gaps = np.diff(rungs, prepend=0).tolist()
    steps = {gap: _binomial(gap, c) for gap in set(gaps)}
    # mass[j] is the chance that the walk has not crossed, and that its sum is lowest + j.
    mass = np.ones(1)
    lowest = 0
    crossed = 0.0
    for number, (gap, limit) in enumerate(zip(gaps, limits.tolist(), strict=True)):
        start, step = steps[gap]
        mass = _convolve(mass, step)
        lowest += start
        if limit >= lowest:
            cut = limit + 1 - lowest
            crossed += mass[:cut].sum()
            mass = mass[cut:]
            lowest = limit + 1
        yield min(float(crossed), 1.0)
        if gap > 32 or number % 32 == 31:
            kept = np.flatnonzero(mass > _NEGLIGIBLE)
            if not len(kept):
                return
            mass = mass[kept[0] : kept[-1] + 1]
            lowest += int(kept[0])
        if not len(mass):
            return


def _needed(rungs: Array, limits: Array) -> tuple[Array, Array]:
    """Leave out each rung at which any path that crosses also crosses elsewhere."""
    # Sums never fall, so a limit matters only if it is above all earlier ones.
    rises = limits > np.maximum.accumulate(np.append(-1, limits[:-1]))
    rungs, limits = rungs[rises], limits[rises]
    # Nor do they rise by more than one a row, so the same holds backwards for limit - k.
    slack = (limits - rungs)[::-1]
    falls = (slack > np.maximum.accumulate(np.append(-np.inf, slack))[:-1])[::-1]
    return rungs[falls], limits[falls]


def probability(rungs: Array, limits: Array, c: float) -> float:
    return max(crossings(rungs, limits, c), default=0.0)


def _convolve(mass: Array, step: Array) -> Array:
    size = len(mass) + len(step) - 1
    if len(mass) * len(step) < 300_000:
        return np.convolve(mass, step)
    padded = scipy.fft.next_fast_len(size, real=True)
    spectrum = np.fft.rfft(mass, padded) * np.fft.rfft(step, padded)
    result = np.fft.irfft(spectrum, padded)[:size]
    # Below this the transform's rounding error is all there is.
    return np.where(result > 1e-15 * result.max(), result, 0)


def _binomial(trials: int, c: float) -> tuple[int, Array]:
    """The first count with any mass to speak of, and the probabilities from there."""
    reach = 10 * math.sqrt(trials * c * (1 - c)) + 30
    low, high = max(0, int(trials * c - reach)), min(trials, int(trials * c + reach))
    counts = np.arange(low, high)
    ratios = (trials - counts) / (counts + 1) * (c / (1 - c))
    logs = np.append(0, np.cumsum(np.log(ratios)))
    mass = np.exp(logs - logs.max())
    return low, mass / mass.sum()


def binomial_cdf(successes: Array, trials: Array, c: float) -> Array:
    inside = np.clip(successes, 0, trials - 1)
    cdf = scipy.special.betaincc(inside + 1, trials - inside, c)
    return np.where(successes < 0, 0.0, np.where(successes >= trials, 1.0, cdf))


def largest_sums(rungs: Array, level: float | Array, c: float) -> Array:
    """At each rung, the largest sum whose lower tail is at most `level`, or -1 if none is."""
    levels = np.broadcast_to(level, rungs.shape)
    z = scipy.special.ndtri(levels)
    # Cornish and Fisher's quantile, which the two loops correct.
    guess = rungs * c + z * np.sqrt(rungs * c * (1 - c)) + (z**2 - 1) * (1 - 2 * c) / 6 - 0.5
    sums = np.clip(np.floor(guess), -1, rungs).astype(int)
    rising = np.arange(len(rungs))
    while len(rising):
        rising = rising[binomial_cdf(sums[rising] + 1, rungs[rising], c) <= levels[rising]]
        sums[rising] += 1
    falling = np.arange(len(rungs))
    while len(falling):
        falling = falling[binomial_cdf(sums[falling], rungs[falling], c) > levels[falling]]
        sums[falling] -= 1
    return sums
