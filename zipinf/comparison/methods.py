"""The tests that ``method=`` names, and the options that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zipinf.comparison import averaged, draws, rivals, zips
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.gains import Estimates
from zipinf.crossfit import seeds
from zipinf.scoring.scores import Scorer

ZIPPER_SOURCE = "Chen, Jia, Wang and Zou, 2024"
_WILLIAMSON = "Williamson, Gilbert, Simon and Carone, 2023"
_DAI = "Dai, Shen and Pan, 2024"


@dataclass(frozen=True)
class Settings:
    """The options of a test that can change without refitting."""

    method: str = "averaged"
    tau: float | None = None
    variance: str = "auto"
    alpha: float = 0.05
    adjust: str = "holm"
    rng: int = 0
    rho: tuple[float, ...] | None = None
    """One value for all tests, or one for each."""
    c: float | None = None
    margin: float = 0.0
    """The largest gain under the null hypothesis. If positive, tests take the interval's variance.

    The two fits then differ under the null, and a relative criterion's denominator matters.
    """


class Problem(NamedTuple):
    scorer: Scorer
    contrasts: Contrasts
    settings: Settings
    fits_agree: bool
    """Whether the two fits are known to agree under the null hypothesis, as v_null assumes."""
    stable: bool
    """Whether both learners are known to be so."""
    redraw: bool
    """Whether to find what other random splits would have given."""


class Answer(NamedTuple):
    estimates: Estimates
    variance: str
    """Which was used: "null", "full", or "null or full" if that differs by test."""


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    title: str
    source: str
    options: frozenset[str] = frozenset()
    """Which of tau, variance, rho and c it uses."""
    random: bool = False
    """Whether it draws anything beyond the folds."""
    by_fold: bool = False
    """Whether it scores a pair of models fold by fold, and so takes no strata or Shapley values.

    Such a method draws the folds once unless it is asked for more.
    """
    caution: str | None = None

    def overlap(self, units: float, tau: float | None) -> float | None:
        """τ as used, given the user's or None. None if it is chosen for each test."""
        raise NotImplementedError

    def answer(self, problem: Problem) -> Answer:
        raise NotImplementedError

    def describe(self, settings: Settings, units: int, variance: str) -> list[str]:
        """Its settings, in a few words each."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Averaged(Method):
    def overlap(self, units: float, tau: float | None) -> float | None:
        return tau

    def answer(self, problem: Problem) -> Answer:
        estimates = averaged.estimate(
            problem.scorer, problem.contrasts, problem.stable, problem.settings.tau
        )
        if problem.settings.margin:
            estimates = estimates._replace(test_variance=estimates.interval_variance)
        return Answer(estimates, "full")

    def describe(self, settings: Settings, units: int, variance: str) -> list[str]:
        return [] if settings.tau is None else [f"τ = {settings.tau:.3g}"]


@dataclass(frozen=True, kw_only=True)
class FoldByFold(Method):
    part: Callable[[zips.FoldScores, zips.Request], zips.Part]
    by_fold: bool = True
    fixed_tau: float | None = None
    guarded: bool = False
    """Whether variance="auto" guards it against heavy tails."""

    def overlap(self, units: float, tau: float | None) -> float:
        return draws.slider(units, tau) if self.fixed_tau is None else self.fixed_tau

    def answer(self, problem: Problem) -> Answer:
        settings, held = problem.settings, problem.scorer.held
        tau = self.overlap(held.units.count, settings.tau)
        folds = zips.AllFolds.of(problem.scorer, problem.contrasts, tau)
        null_variance = np.full(len(problem.contrasts), settings.variance == "null")
        heavy = np.zeros(len(problem.contrasts), bool)
        if settings.variance == "auto":
            null_variance = problem.fits_agree & ~folds.null_variance_degenerates()
            if self.guarded:
                heavy = folds.heavy_tails(null_variance)
        requests = [
            zips.Request(
                rng=seeds.stream(settings.rng, "zips", repeat),
                null_variance=null_variance,
                rho=None if settings.rho is None else np.array(settings.rho),
                c=settings.c,
                redraw=problem.redraw and self.random,
                guard=bool(heavy.any()),
            )
            for repeat in range(held.splits.repeats)
        ]
        estimates = zips.estimate(folds, self.part, requests, heavy, settings.margin)
        if not null_variance.any():
            return Answer(estimates, "full")
        return Answer(estimates, "null" if null_variance.all() else "null or full")

    def describe(self, settings: Settings, units: int, variance: str) -> list[str]:
        words = []
        if (tau := self.overlap(units, settings.tau)) < 1:
            words.append(f"τ = {tau:.3g}")
        if "rho" in self.options and settings.rho is not None:
            low, high = min(settings.rho), max(settings.rho)
            words.append(f"ρ = {low:g} to {high:g}" if high > low else f"ρ = {low:g}")
        if "c" in self.options:
            given = settings.c
            words.append("c = the full loss's s.d." if given is None else f"c = {given:g}")
        if "tau" in self.options:
            words.append(f"{variance} variance")
        return words


METHODS: dict[str, Method] = {
    "averaged": Averaged(
        name="Averaged",
        title="Averaged Zipper test",
        source=f"zipinf's variant of {ZIPPER_SOURCE}",
        options=frozenset(["tau"]),
    ),
    "zipper": FoldByFold(
        name="Zipper",
        title="Zipper test",
        source=ZIPPER_SOURCE,
        options=frozenset(["tau", "variance"]),
        random=True,
        part=zips.zipper,
        guarded=True,
    ),
    "split": FoldByFold(
        name="Split",
        title="Sample-splitting test",
        source=_WILLIAMSON,
        options=frozenset(["variance"]),
        random=True,
        part=zips.zipper,
        fixed_tau=0.0,
        guarded=True,
    ),
    "paired-split": FoldByFold(
        name="Paired split",
        title="Paired sample-splitting test",
        source=_DAI,
        random=True,
        part=rivals.paired_split,
        fixed_tau=0.0,
    ),
    "no-split": FoldByFold(
        name="No split",
        title="Unsplit test",
        source=_WILLIAMSON,
        caution="This test is degenerate under the null hypothesis, and can miss its level.",
        part=rivals.no_split,
        fixed_tau=1.0,
    ),
    "perturb": FoldByFold(
        name="Perturb",
        title="Perturbation test",
        source=_DAI,
        options=frozenset(["rho"]),
        random=True,
        caution="The amount of noise is a heuristic, so this test can miss its level.",
        part=rivals.perturb,
        fixed_tau=1.0,
    ),
    "expand": FoldByFold(
        name="Expand",
        title="Expanded standard error test",
        source="Verdinelli and Wasserman, 2024",
        options=frozenset(["c"]),
        caution="The expansion is a heuristic: this test is conservative if c is large, and can "
        "miss its level if c is small.",
        part=rivals.expand,
        fixed_tau=1.0,
    ),
}
