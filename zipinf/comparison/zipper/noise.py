"""Choose the noise ρ of the perturbation test, by fits with the tested columns permuted."""

from dataclasses import replace

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.comparison.effects import critical_value, standardise
from zipinf.comparison.experiment import Experiment, line_up
from zipinf.comparison.plan import Comparison
from zipinf.comparison.zipping.inference import Folds
from zipinf.crossfit import seeds
from zipinf.errors import ArgumentError
from zipinf.learners.base import Learner
from zipinf.sample.models import Model
from zipinf.scoring import measure
from zipinf.scoring.scores import Scorer

_PERMUTATIONS = 5
_LEVELS = 2.0 ** np.arange(-6, 5)


def tested_columns(comparison: Comparison) -> Array:
    tested = np.setdiff1d(comparison.full.columns, comparison.reduced.columns)
    if not len(tested):
        raise ArgumentError(
            'method="perturb" chooses rho by permuting the columns that only the full model has, '
            "and there are none. Give rho=, such as rho=1."
        )
    return tested


def noise_level(
    experiment: Experiment,
    comparison: Comparison,
    learners: tuple[Learner, Learner],
    criterion: str | measure.Loss,
    alpha: float,
) -> float:
    """The least ρ that holds the level on these true nulls."""
    sample, tested = experiment.sample, tested_columns(comparison)
    rng = seeds.stream(experiment.seed, "permutations")
    copies = [sample.x[:, tested][rng.permutation(len(sample.y))] for _ in range(_PERMUTATIONS)]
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
    held = replace(experiment, sample=permuted, folds=experiment.folds[:1]).run(lineup.candidates)
    held = held.scored()
    scorer = Scorer(held, measure.settle(criterion, experiment.quantile or 0.5, held))
    folds = Folds.of(scorer, lineup.contrasts, tau=1.0)
    plain_variance = folds.variance(fold.v_whole for fold in folds)
    noise_variance = (_LEVELS[:, None] * folds.losses.sd_full) ** 2 / held.units
    critical = critical_value(alpha) * np.sqrt(plain_variance + noise_variance)
    rejections = scipy.special.ndtr(standardise(folds.losses.gain - critical, noise_variance))
    holding = _LEVELS[rejections.mean(axis=1) < alpha]
    return float(holding[0] if len(holding) else _LEVELS[-1])
