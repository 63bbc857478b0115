"""Tables with known truths, for subgroups, treatment effects and the t-scan."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

import zipinf as zi
from benchmarks.designs import constant, memorise

NAMES = [f"x{j}" for j in range(1, 7)]


def normal(rng, n):
    return rng.normal(size=(n, len(NAMES)))


def coarse(rng, n):
    """Covariates with two or three values, so that scores tie."""
    return rng.integers(0, [2, 3, 2, 3, 2, 2], (n, len(NAMES))).astype(float)


def coin(rng, mean):
    return (rng.random(len(mean)) < mean).astype(float)


def beta(rng, mean):
    return rng.beta(10 * mean, 10 * (1 - mean))


def spread_out(rng, mean):
    """Most of the mass is near 0 or 1."""
    return rng.beta(mean / 2, (1 - mean) / 2)


def lognormal(rng, mean):
    return mean * rng.lognormal(-0.5, 1, len(mean))


def gaussian(rng, mean):
    return rng.normal(mean)


def level(value):
    return lambda x: np.full(len(x), value)


def risk(intercept, slope=1.0):
    return lambda x: expit(intercept + slope * (1.2 * x[:, 0] + 0.8 * x[:, 1]))


@dataclass(frozen=True)
class Design:
    n: int
    mean: Callable
    """Of the response, or in a trial of the control arm's."""
    options: dict = field(default_factory=dict)
    draw: Callable = coin
    covariates: Callable = normal
    effect: Callable | None = None
    ordered: bool = False

    def table(self, rng):
        x = self.covariates(rng, self.n)
        table = pd.DataFrame(x, columns=NAMES)
        mean = self.mean(x)
        if self.effect is not None:
            table["arm"] = rng.random(self.n) < self.options["propensity"]
            mean = mean + table["arm"].to_numpy() * self.effect(x)
        table["y"] = self.draw(rng, mean)
        return table.sort_values("y", ignore_index=True) if self.ordered else table

    def truth(self, x):
        return self.mean(x) if self.effect is None else self.effect(x)

    def run(self, seed, **options):
        """The share of the population that is certified, and whether the certificate is false."""
        rng = np.random.default_rng([3, self.n, seed])
        result = zi.subgroup("y ~ .", self.table(rng), rng=seed, **self.options | options)
        if not result.found:
            return 0.0, False
        population = self.covariates(rng, 20_000)
        inside = result.contains(pd.DataFrame(population, columns=NAMES))
        mean = self.truth(population[inside]).mean()
        return inside.mean(), result.sign * (mean - result.bound) > 0

    def best_share(self):
        """Of the largest region whose mean is on the right side of the threshold."""
        sign = 1 if "below" in self.options else -1
        threshold = self.options.get("below", self.options.get("above"))
        truth = np.sort(sign * self.truth(self.covariates(np.random.default_rng(4), 10**6)))
        means = np.cumsum(truth) / np.arange(1, len(truth) + 1)
        return np.mean(means <= sign * threshold)


def trial(propensity, **options):
    return {"treatment": "arm", "propensity": propensity, **options}


PAST = 1 + 1e-6
UNIT = {"bounds": (0, 1)}
NULLS = {
    "flat at 0.06": Design(600, level(0.06 * PAST), {"below": 0.06}),
    "flat at 0.5, above": Design(2000, level(0.5 / PAST), {"above": 0.5}),
    "flat, rule": Design(600, level(0.2 * PAST), {"below": 0.2, "learner": "rule"}),
    "at the threshold for x1 < 0, then rising": Design(
        1000, lambda x: 0.1 * PAST + 0.2 * np.clip(x[:, 0], 0, 3), {"below": 0.1}
    ),
    "sorted, with ties": Design(
        400, level(0.3 * PAST), {"below": 0.3}, covariates=coarse, ordered=True
    ),
    "sorted, constant learner": Design(
        400, level(0.3 * PAST), {"below": 0.3, "learner": constant}, ordered=True
    ),
    "learner that memorises": Design(400, level(0.3 * PAST), {"below": 0.3, "learner": memorise}),
    "rare events": Design(5000, level(0.002 * PAST), {"below": 0.002}),
    "bounded, skewed": Design(600, level(0.1 * PAST), {"below": 0.1, **UNIT}, spread_out),
    "lognormal, one-sided range": Design(
        600, level(1 / PAST), {"above": 1, "bounds": (0, np.inf)}, lognormal
    ),
    "constant effect, 1 in 4 treated": Design(
        1000, lambda x: 0.1 + 0.7 * risk(0)(x), trial(0.25, above=0.1), effect=level(0.1 / PAST)
    ),
    "constant effect, 4 in 5 treated": Design(
        1000, lambda x: 0.2 + 0.7 * risk(0)(x), trial(0.8, below=-0.1), effect=level(-0.1 / PAST)
    ),
    "t-scan, normal": Design(600, level(1e-6), {"below": 0, "method": "t-scan"}, gaussian),
    "t-scan, lognormal": Design(600, level(PAST), {"below": 1, "method": "t-scan"}, lognormal),
    "t-scan, constant effect, 1 in 4 treated": Design(
        600,
        lambda x: x[:, 0] ** 2,
        trial(0.25, above=1, method="t-scan"),
        gaussian,
        effect=level(1 / PAST),
    ),
}
SHARES = {
    **{f"logistic, n = {n:,}": Design(n, risk(-2), {"below": 0.06}) for n in (600, 2000, 8000)},
    "most qualify, n = 1,000": Design(1000, risk(-3.2), {"below": 0.06}),
    "step, n = 1,000": Design(1000, lambda x: np.where(x[:, 0] < 0, 0.02, 0.4), {"below": 0.1}),
    "high risk, n = 2,000": Design(2000, risk(-2), {"above": 0.4}),
    "bounded, n = 600": Design(600, risk(0, 0.6), {"below": 0.35, **UNIT}, beta),
    "trial, n = 2,000": Design(
        2000,
        lambda x: 0.3 + 0.4 * expit(2 * x[:, 2]),
        trial(0.5, above=0),
        effect=lambda x: 0.25 * np.tanh(x[:, 0]),
    ),
}

TAILS = {
    "normal": (lambda rng, n: rng.normal(size=n), 0),
    "t, 3 degrees of freedom": (lambda rng, n: rng.standard_t(3, n), 0),
    "exponential": (lambda rng, n: rng.exponential(size=n), 1),
    "exponential, mirrored": (lambda rng, n: -rng.exponential(size=n), -1),
    "lognormal, σ = 1": (lambda rng, n: rng.lognormal(-0.5, 1, n), 1),
    "lognormal, σ = 1.5": (lambda rng, n: rng.lognormal(-1.125, 1.5, n), 1),
    "50% zeros, lognormal": (lambda rng, n: (rng.random(n) < 0.5) * rng.lognormal(-0.5, 1, n), 0.5),
    "70% zeros, lognormal": (lambda rng, n: (rng.random(n) < 0.3) * rng.lognormal(-0.5, 1, n), 0.3),
    "90% zeros, lognormal": (lambda rng, n: (rng.random(n) < 0.1) * rng.lognormal(-0.5, 1, n), 0.1),
    "97% zeros, exponential": (
        lambda rng, n: (rng.random(n) < 0.03) * rng.exponential(size=n),
        0.03,
    ),
}


def t_scan_covers(case, n, seed):
    """Whether the bound is at or above a flat mean. A response of all 0 gets no bound."""
    draw, mean = TAILS[case]
    rng = np.random.default_rng([5, n, seed])
    table = {"x1": rng.normal(size=n), "x2": rng.normal(size=n), "y": draw(rng, n)}
    return not table["y"].any() or zi.fmin("y ~ .", table, method="t-scan", rng=seed).bound >= mean


def effect_covers(propensity, method, seed):
    """Whether the bound is at or above a constant effect, with a risk that varies widely."""
    options = trial(propensity, method=method)
    design = Design(600, lambda x: 0.02 + 0.85 * risk(0, 2)(x), options, effect=level(0.1))
    table = design.table(np.random.default_rng([6, seed]))
    return zi.fmin("y ~ .", table, rng=seed, **options).bound >= 0.1
