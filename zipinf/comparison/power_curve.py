"""The large-sample power of a test: Chen et al.'s G(τ), and its like for the averaged test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from zipinf import checks
from zipinf.comparison import zip_size
from zipinf.comparison.methods import METHODS
from zipinf.report import plots
from zipinf.variance.freedom import critical_value

POWER_METHODS = ("averaged", "zipper", "split")


@dataclass(frozen=True)
class Instability:
    """A pilot's min(S, η²)."""

    value: float
    units: int | None
    """The pilot's, if its learners are stable. S then falls as 1/n, and is otherwise held."""


@dataclass(frozen=True)
class Effect:
    """ψ, σ, σ_S and η."""

    gain: float
    sd_full: float
    sd_reduced: float
    sd_difference: float
    extra_columns: int = 0
    instability: Instability | None = None

    @property
    def spread(self) -> float:
        return self.sd_full**2 + self.sd_reduced**2

    @property
    def cost(self) -> float:
        """Of one coefficient, per training row: the noise variance for least squares, and one half
        for a likelihood.
        """
        return self.sd_difference**2 / (4 * self.gain) if self.gain > 0 else 0.0

    def instability_at(self, n: float) -> float:
        """min(S, η²). Without a pilot, S is that of the extra coefficients, or of one."""
        if self.instability is None:
            s = 4 * max(self.extra_columns, 1) * self.cost**2 / n
        else:
            s = self.instability.value * (self.instability.units or n) / n
        return min(s, self.sd_difference**2)

    def gain_at(self, n: float) -> float:
        """Less what it costs to estimate the extra coefficients from four folds of five."""
        return self.gain - self.extra_columns * self.cost / (0.8 * n)


@dataclass(frozen=True)
class Plan:
    """An effect, and the test that is to find it."""

    effect: Effect
    method: str
    tau: float | None
    variance: str
    alpha: float

    def overlap(self, n: float) -> float:
        tau = METHODS[self.method].overlap(n, self.tau)
        if tau is None:
            return float(zip_size.overlap(self.effect.instability_at(n) / n, self.effect.spread, n))
        return tau

    def variances(self, n: float) -> tuple[float, float]:
        """The variance that the estimate has, and the one that the test divides it by."""
        v_whole = self.effect.sd_difference**2 / n
        tau = self.overlap(n)
        v_null = float(zip_size.variance(self.effect.spread, n, zip_size.own_units(n, tau)))
        if not METHODS[self.method].random:
            return v_whole, v_whole + v_null
        v_full = v_null + tau * (2 - tau) * v_whole
        return v_full, v_null if self.variance == "null" else v_full

    def power(self, n: float) -> float:
        actual, assumed = self.variances(n)
        margin = self.effect.gain_at(n) - critical_value(self.alpha) * np.sqrt(assumed)
        if not actual:
            return float(margin > 0)
        return float(scipy.special.ndtr(margin / np.sqrt(actual)))


def plot_power(ax: Any, plan: Plan, sizes: Sequence[int], against: str, ylabel: str) -> Any:
    """Power against n for each method, or against τ for some sizes."""
    series: dict[str, tuple[Any, Any]] = {}
    where: list[float]
    if checks.choice("against", against, ("n", "tau")) == "n":
        grid = np.geomspace(max(10, min(sizes) / 8), 12 * max(sizes), 200)
        for name in POWER_METHODS:
            other = replace(plan, method=name)
            series[METHODS[name].name] = grid, [other.power(n) for n in grid]
        where, xlabel, scale = list(sizes), "Sample size n", "log"
    else:
        sizes = sizes[:: -(-len(sizes) // 5)]
        where, xlabel, scale = [plan.overlap(n) for n in sizes], "Overlap τ", "linear"
        grid = np.linspace(0, max(0.95, *where), 96)
        sliding = plan if "tau" in METHODS[plan.method].options else replace(plan, method="zipper")
        for n in sizes if len(sizes) > 1 else (max(10, sizes[0] // 2), sizes[0], 2 * sizes[0]):
            series[f"n = {n:,}"] = grid, [replace(sliding, tau=tau).power(n) for tau in grid]
    points = where, [plan.power(n) for n in sizes], "this design"
    level = plan.alpha, f"α = {plan.alpha:g}"
    return plots.curves(
        ax, series, xlabel, ylabel, level=level, points=points, xscale=scale, ylim=(0, 1.03)
    )
