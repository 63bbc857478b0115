"""Take out of a column what the covariates explain, and guard against shared bias.

The test's error is Σ u_i (f - f̂)(Z_i), where f = E[y | Z]. It is large when the regressions of x
and of y both miss the same shape, as held-out fits of a step or a ridge do. But u uses no y, so it
need not be held out. It is fitted on all the rows, and on purpose more closely than would predict
best. That leaves u nearly orthogonal to whatever trees and splines can form, f - f̂ included.
Overfitting costs power, so there is more of it the rougher x is as a function of Z.
"""

import math
from typing import NamedTuple

import numpy as np

from zipinf.association.covariates import Covariates
from zipinf.checks import Array
from zipinf.learners import penalised, quick_trees
from zipinf.learners.penalised import Smoother, SmoothFit
from zipinf.learners.quick_trees import Schedule
from zipinf.learners.stack import blend
from zipinf.sample.splits import Splits

_BENDS = 5


class Cleared(NamedTuple):
    """One column of a term, given the covariates."""

    expected: Array
    """Held-out estimates of E[x | Z]."""
    smooth: Array
    """Smooth estimates from all the rows, which are the same for rows with the same Z."""
    residual: Array
    """u, from the close fit."""
    smoother: Smoother
    """The close fit's last stage, for other functions of x."""


def clear(covariates: Covariates, x: Array) -> Cleared:
    fit = covariates.generous(x)
    splits = _even_splits(covariates, x)
    expected = covariates.held_out(fit, splits)
    if not covariates.suit_trees(x):
        return Cleared(expected, fit.fitted(), fit.smoother.residuals(x), fit.smoother)

    binned, weights = covariates.binned, covariates.weights
    usual = Schedule.of(x, covariates.dependence(x))
    members = np.stack([expected, quick_trees.held_out(binned, x, weights, splits, usual)])
    shares = blend(x - members, weights)
    roughness = roughness_of(tree_share=shares[1])

    # Trees find a step best where no spline has blurred it, so a rough x starts from a line.
    left = roughness * _less_line(fit, x, covariates) + (1 - roughness) * (x - fit.fitted())
    close = usual._replace(
        rounds=math.ceil(usual.rounds * (0.1 + 1.9 * roughness)),
        leaves=int(usual.leaves * (1 + roughness)),
    )
    left = left - quick_trees.grow(binned, left, weights, close).predict(binned)

    free = np.hstack([leaves(covariates, x, usual._replace(rounds=1)), bends(fit.fitted())])
    smoother = _with_free(covariates, x, free)
    return Cleared(shares @ members, fit.fitted(), smoother.residuals(left), smoother)


def roughness_of(tree_share: float) -> float:
    """From 0 to 1: twice the trees' share in the mix that predicts x best."""
    return min(1.0, 2 * tree_share)


def _even_splits(covariates: Covariates, x: Array) -> Splits:
    """Three folds that depend on no seed: the units are dealt round in the order of x."""
    units = covariates.units
    totals = units.totals(np.column_stack([covariates.z[:, :20], x]), axis=0)
    folds = np.empty(units.count, int)
    folds[np.lexsort(totals.T)] = np.arange(units.count) % 3
    return Splits(units.by_row(folds)[None])


def _less_line(fit: SmoothFit, x: Array, covariates: Covariates) -> Array:
    whole, lines = fit.smoother, slice(1 + covariates.z.shape[1])
    part = Smoother(
        whole.features[:, lines], whole.weights, whole.gram[lines, lines], whole.penalties[lines]
    )
    return part.residuals(x)


def leaves(covariates: Covariates, x: Array, schedule: Schedule) -> Array:
    """Indicators of the leaves of one tree for x."""
    binned, weights = covariates.binned, covariates.weights
    leaf = quick_trees.first_leaves(quick_trees.grow(binned, x, weights, schedule), binned)
    return leaf[:, None] == np.arange(1, leaf.max() + 1)


def bends(fitted: Array) -> Array:
    """A broken line in the smooth fit, which can sharpen a shape that runs across the axes."""
    knots = np.quantile(fitted, np.linspace(0, 1, _BENDS + 1)[:-1])
    return np.maximum(fitted[:, None] - knots, 0) / (fitted.std() or 1.0)


def _with_free(covariates: Covariates, x: Array, free: Array) -> Smoother:
    """The smooth features, and some further ones with no penalty at all."""
    weights = covariates.weights
    features = np.hstack([covariates.features, free])
    across = (free.T * weights) @ features
    gram = np.block([[covariates.gram, across[:, : len(covariates.gram)].T], [across]])
    layout = covariates.recipe.layout.with_free(free.shape[1])
    dependence = covariates.dependence(x)
    fit = penalised.fit_numbers(features, layout, x, weights, gram, dependence, scepticism=1)
    return fit.smoother
