"""What the Zipper test's published rivals make of a fold, and the choice of their noise."""

from dataclasses import replace

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.comparison import draws
from zipinf.comparison.gains import standardise
from zipinf.comparison.plan import Comparison, line_up
from zipinf.comparison.zips import AllFolds, FoldScores, Part, Request
from zipinf.crossfit import seeds
from zipinf.crossfit.study import Study
from zipinf.errors import ArgumentError, DataError
from zipinf.learners.base import Learner
from zipinf.sample.models import Model
from zipinf.scoring import measure
from zipinf.scoring.scores import Scorer
from zipinf.variance.freedom import critical_value

_PERMUTATIONS = 5
_LEVELS = 2.0 ** np.arange(-6, 5)


def no_split(fold: FoldScores, request: Request) -> Part:
    return Part(fold.v_whole, fold.v_whole)


def paired_split(fold: FoldScores, request: Request) -> Part:
    if fold.own < 2:
        raise DataError('method="paired-split" needs 4 rows in each fold. Use fewer folds.')
    a, b = draws.draw(fold.units, fold.own, request.rng)
    shuffle = request.rng.permutation(fold.units)
    gains = fold.influence[:, a][fold.reduced] - fold.influence[:, b][fold.full]
    variance = gains.var(axis=1, ddof=1) / fold.own
    part = Part(variance, variance, gains.mean(axis=1))
    if request.redraw:
        sum_a, sum_b = draws.Redraws(fold.influence, fold.own, shuffle).sums()
        shifts = (sum_a[:, fold.reduced] - sum_b[:, fold.full]) / fold.own
        part = part._replace(redrawn_shifts=shifts)
    return part


def perturb(fold: FoldScores, request: Request) -> Part:
    size = np.sqrt(fold.var_full) * request.rho
    gains = fold.gains() + size[:, None] * request.rng.standard_normal(fold.units)
    variance = gains.var(axis=1, ddof=1) / fold.units
    shifts = request.rng.standard_normal((draws.REDRAWS, 1)) * size / np.sqrt(fold.units)
    return Part(variance, variance, gains.mean(axis=1), shifts)


def expand(fold: FoldScores, request: Request) -> Part:
    c_squared = fold.var_full if request.c is None else request.c**2
    variance = fold.v_whole + c_squared / fold.units
    return Part(variance, variance)


def tested_columns(comparison: Comparison) -> Array:
    tested = np.setdiff1d(comparison.full.columns, comparison.reduced.columns)
    if not len(tested):
        raise ArgumentError(
            'method="perturb" chooses rho by permuting the columns that only the full model has, '
            "and there are none. Give rho=, such as rho=1."
        )
    return tested


def noise_level(
    study: Study,
    comparison: Comparison,
    learners: tuple[Learner, Learner],
    criterion: str | measure.Loss,
    alpha: float,
) -> float:
    """The least ρ that holds the level when the tested columns are permuted."""
    sample, tested = study.sample, tested_columns(comparison)
    rng = seeds.stream(study.seed, "permutations")
    order = np.arange(len(sample.y)) if study.splits.order is None else study.splits.order
    places = np.argsort(order)
    copies = [sample.x[:, tested][rng.permutation(order)[places]] for _ in range(_PERMUTATIONS)]
    # The copies come after the design, so one run fits the reduced model for all of them.
    x = np.asfortranarray(np.hstack([sample.x, *copies]))
    copy_names = [
        f"{sample.names[column]} (permuted {number + 1})"
        for number in range(_PERMUTATIONS)
        for column in tested
    ]
    permuted = replace(sample, x=x, names=(*sample.names, *copy_names))
    kept = frozenset(comparison.full.columns.tolist()).difference(tested.tolist())
    added = np.arange(sample.x.shape[1], x.shape[1]).reshape(_PERMUTATIONS, -1).tolist()
    nulls = [
        comparison._replace(full=Model(kept, add=tuple(some), intercept=comparison.full.intercept))
        for some in added
    ]

    lineup = line_up(nulls, *learners)
    held = replace(study, sample=permuted).only(slice(1)).run(lineup.candidates)
    held = held.scored()
    scorer = Scorer(held, measure.settle(criterion, study.quantile or 0.5, held))
    folds = AllFolds.of(scorer, lineup.contrasts, tau=1.0)
    plain_variance = folds.variance(fold.v_whole for fold in folds)
    noise_variance = (_LEVELS[:, None] * folds.losses.sd_full) ** 2 / held.units.count
    critical = critical_value(alpha) * np.sqrt(plain_variance + noise_variance)
    rejections = scipy.special.ndtr(standardise(folds.losses.gain - critical, noise_variance))
    holding = _LEVELS[rejections.mean(axis=1) < alpha]
    return float(holding[0] if len(holding) else _LEVELS[-1])
