"""Chen et al.'s test: one random zip in each fold, and the mean over the folds.

The rivals that are scored fold by fold differ from it only in their `Part`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.comparison import draws
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.gains import Estimates, Losses, ratio_correction, standardise
from zipinf.scoring.scores import Scorer, Scores
from zipinf.variance.units import variance

# When a few units hold most of the variance, a zip that happens to put one in a or b is far out in
# the normal tail, and true nulls are rejected too often. Past this excess kurtosis of the zip's
# shift, the variance is at least that of the units drawn, so the statistic is self-normalised.
_HEAVY_TAILS = 0.4
# Under the null hypothesis, fitting noise alone makes n η² about this many squared mean losses.
_FITTING_NOISE = 10


class FoldScores:
    """Variances named `var_` are of one unit, and those named `v_` of the fold's estimate."""

    def __init__(self, scores: Scores, pairs: Contrasts, tau: float, weight: float) -> None:
        self.pairs = pairs
        self.full, self.reduced = pairs.full[:, 0], pairs.reduced[:, 0]
        self.weight = weight
        """The fold's share of its repeat."""
        self.scores, self.influence = scores, scores.influence
        self.units = self.influence.shape[1]
        self.own = draws.own_size(self.units, tau)
        self.scored = self.units - self.own
        """How many units each model is scored on."""

        variances = variance(self.influence)
        self.var_full, self.var_reduced = variances[self.full], variances[self.reduced]
        self.var_gain = variance(self.gains())
        self.v_whole = self.var_gain / self.units
        self.v_null = self.own * (self.var_full + self.var_reduced) / self.scored**2
        self.v_full = self.v_null + (self.units - 2 * self.own) * self.var_gain / self.scored**2

    def gains(self) -> Array:
        """Each unit's influence on the reduced model's loss less the full model's."""
        return self.pairs.gains(self.influence)

    def test_variance(self, null_variance: Array) -> Array:
        return np.where(null_variance, self.v_null, self.v_full)

    def fourth_cumulant(self) -> Array:
        """Of the zip's shift: a unit is in a or b with chance q, and then has a random sign."""
        q = 2 * self.own / self.units
        squares = np.square(self.influence)
        fourth_powers = np.vecdot(squares, squares)
        total = (fourth_powers[self.full] + fourth_powers[self.reduced]) / 2
        return q * (1 - 3 * q) * total / self.scored**4

    def denominator_moments(self) -> tuple[Array | float, Array]:
        """The variance of a relative criterion's denominator, and its covariance with each gain."""
        denominator = self.scores.denominator
        if denominator is None:
            return 0.0, np.zeros(len(self.full))
        covariance = self.pairs.gains(self.influence @ denominator) / (self.units - 1)
        return variance(denominator) / self.units, covariance / self.units


class Request(NamedTuple):
    """What a part needs beyond its fold."""

    rng: np.random.Generator
    null_variance: Array
    """Which tests use v_null."""
    rho: Array | None = None
    c: float | None = None
    redraw: bool = False
    """Whether to find what other random splits would have given."""
    guard: bool = False
    """Whether to measure the variance of the units that are drawn into a and b."""


class Part(NamedTuple):
    """One fold's share of a test. The variances are those of the fold's own estimate."""

    test_variance: Array
    interval_variance: Array
    shift: Array | float = 0.0
    """The estimate less the difference on the whole fold."""
    redrawn_shifts: Array | float = 0.0
    excess: Array | float = 0.0
    """The variance of the units drawn, less v_null."""
    redrawn_excesses: Array | float = 0.0


def zipper(fold: FoldScores, request: Request) -> Part:
    """The full model is scored on the fold less b, and the reduced model on the fold less a."""
    a, b = draws.draw(fold.units, fold.own, request.rng)
    shuffle = request.rng.permutation(fold.units)
    in_a, in_b = fold.influence.take(a, axis=1), fold.influence.take(b, axis=1)

    def shift(sum_a: Array, sum_b: Array) -> Array:
        return (sum_b[..., fold.full] - sum_a[..., fold.reduced]) / fold.scored

    def excess(squares_a: Array, squares_b: Array) -> Array:
        drawn = squares_a[..., fold.reduced] + squares_b[..., fold.full]
        return drawn / fold.scored**2 - fold.v_null

    test_variance = fold.test_variance(request.null_variance)
    part = Part(test_variance, fold.v_full, shift(in_a.sum(axis=1), in_b.sum(axis=1)))
    if request.guard:
        part = part._replace(excess=excess(np.vecdot(in_a, in_a), np.vecdot(in_b, in_b)))
    if request.redraw:
        others = draws.Redraws(fold.influence, fold.own, shuffle)
        part = part._replace(redrawn_shifts=shift(*others.sums()))
        if request.guard:
            part = part._replace(redrawn_excesses=excess(*others.sums_of_squares()))
    return part


@dataclass(frozen=True)
class AllFolds:
    """Every fold of every repeat, scored once."""

    by_repeat: list[list[FoldScores]]
    tau: float

    @classmethod
    def of(cls, scorer: Scorer, pairs: Contrasts, tau: float) -> "AllFolds":
        """Folds count equally, as in Chen et al. With clusters they differ in size, and do not."""
        held, by_repeat = scorer.held, []
        for repeat, labels in enumerate(held.splits.labels):
            sizes: Array = np.ones(int(labels.max()) + 1)
            if held.units.clustered or not held.cases.are_rows:
                sizes = np.bincount(labels, held.cases.row_weights)
            weights = (sizes / sizes.sum()).tolist()
            scores = scorer.folds(repeat)
            by_repeat.append(
                [FoldScores(s, pairs, tau, w) for s, w in zip(scores, weights, strict=True)]
            )
        return cls(by_repeat, tau)

    def __iter__(self) -> Any:
        return (fold for repeat in self.by_repeat for fold in repeat)

    def _combine(self, values: Iterable[Any], power: int) -> Any:
        total = sum(fold.weight**power * value for fold, value in zip(self, values, strict=True))
        return total / len(self.by_repeat)

    def mean(self, values: Iterable[Any]) -> Any:
        return self._combine(values, 1)

    def variance(self, values: Iterable[Any]) -> Any:
        """Of the mean over folds, from the variance of each.

        Repeats average it. Dividing it by their number would restore the degeneracy.
        """
        return self._combine(values, 2)

    @cached_property
    def losses(self) -> Losses:
        return Losses(
            full=self.mean(fold.scores.mean[fold.full] for fold in self),
            reduced=self.mean(fold.scores.mean[fold.reduced] for fold in self),
            sd_full=np.sqrt(self.mean(fold.var_full for fold in self)),
            sd_reduced=np.sqrt(self.mean(fold.var_reduced for fold in self)),
            sd_gain=np.sqrt(self.mean(fold.var_gain for fold in self)),
        )

    def null_variance_degenerates(self) -> Array:
        """Where the reduced model's loss is so even that v_null is lost in the fits' noise."""
        units = sum(fold.units for fold in self.by_repeat[0])
        kept = (1 - self.tau) * self.losses.sd_reduced**2
        ignored = self.tau * _FITTING_NOISE * self.losses.reduced**2 / units
        return kept < ignored

    def heavy_tails(self, null_variance: Array) -> Array:
        """For each test, whether a few units dominate the zip's shift."""
        cumulant = self._combine((fold.fourth_cumulant() for fold in self), 4)
        variance = self.variance(fold.test_variance(null_variance) for fold in self)
        return cumulant > _HEAVY_TAILS * variance**2


def estimate(
    folds: AllFolds,
    part_of: Callable[[FoldScores, Request], Part],
    requests: list[Request],
    heavy: Array,
    margin: float,
) -> Estimates:
    """`requests` has one entry for each repeat, and `heavy` one for each test."""
    parts = [
        part_of(fold, request)
        for repeat, request in zip(folds.by_repeat, requests, strict=True)
        for fold in repeat
    ]

    def guard(excesses: Iterable[Any]) -> Array:
        return np.where(heavy, np.maximum(folds.variance(excesses), 0), 0)

    gain = folds.losses.gain
    plain_variance = folds.variance(part.test_variance for part in parts)
    added = guard(part.excess for part in parts)
    ratios = (ratio_correction(gain, *fold.denominator_moments()) for fold in folds)
    interval = folds.variance(part.interval_variance for part in parts) + folds.variance(ratios)
    interval = np.maximum(interval, 0)
    if margin:
        plain_variance = interval

    redrawn = None
    if requests[0].redraw:
        shifts = folds.mean(part.redrawn_shifts for part in parts)
        estimates = np.broadcast_to(gain + shifts, (draws.REDRAWS, len(gain)))
        variances = plain_variance + guard(part.redrawn_excesses for part in parts)
        redrawn = standardise(estimates - margin, variances)
    return Estimates(
        losses=folds.losses,
        estimate=gain + folds.mean(part.shift for part in parts),
        test_variance=plain_variance + added,
        interval_variance=interval + added,
        std_error=np.sqrt(plain_variance + added),
        redrawn=redrawn,
        heavy=heavy,
    )
