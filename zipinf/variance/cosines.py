"""The long-run variance of a series, by equal-weighted cosines.

With Λⱼ = √(2/T) Σ zₜ cos(π j (t - ½) / T), it is the mean of Λ₁², ..., Λ_ν², and has ν degrees of
freedom (Lazarus, Lewis, Stock and Watson, 2018).
"""

import numpy as np
import scipy

from zipinf.checks import Array

FEWEST = 2
# The quickest cosine must take this many times a series' memory to swing from high to low.
_MEMORIES = 3


def autocorrelation(series: Array) -> float:
    """At a lag of one."""
    deviations = series - series.mean()
    return float(deviations[1:] @ deviations[:-1] / (deviations @ deviations or 1.0))


def memory_of(series: Array) -> float:
    """1 / (1 - ρ): for how many steps a shock lasts."""
    return 1 / (1 - max(autocorrelation(series), 0))


def slow_enough(times: int, memory: float) -> float:
    """How many cosines are slow enough to see the whole variance of a persistent series."""
    return times / (_MEMORIES * memory)


def count(times: int, memory: float) -> int:
    """ν."""
    usual = 0.4 * times ** (2 / 3) + 1e-9
    return min(max(int(min(usual, slow_enough(times, memory))), FEWEST), times - 1)


def slow_part(series: Array, cosines: int, axis: int) -> Array:
    """The first cosines' part, scaled so that its usual variance is the series' long-run one."""
    amplitudes = scipy.fft.dct(np.moveaxis(series, axis, -1), norm="ortho")
    times = amplitudes.shape[-1]
    amplitudes[..., 0] = 0
    amplitudes[..., cosines + 1 :] = 0
    slow = scipy.fft.idct(amplitudes, norm="ortho") * np.sqrt((times - 1) / cosines)
    return np.moveaxis(slow, -1, axis)
