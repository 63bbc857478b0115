"""Predict levels, and combinations of them, of which the training rows say nothing.

Many coefficients then fit those rows equally well, and dropping columns would choose among them
by which level is the reference. We choose the ones under which the factors matter least: those
with the least β'Pβ, the variance of the linear predictor when each factor's level is drawn by
itself, as often as in the training rows. So an unseen level gets their mean effect.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.factored import Coordinates
from zipinf.formula.levels import Levels
from zipinf.learners.base import Split, gather
from zipinf.learners.linear.basis import Basis, Beyond
from zipinf.sample.models import Model

_ROUNDING = 1e-7


def settle(
    split: Split, model: Model, basis: Basis, q: Coordinates, new: Array | None = None
) -> Basis:
    """The basis, with a rule for rows beyond it unless the only `new` rows need none."""
    levels, x = split.sample.levels, split.sample.x
    if levels is None or len(basis.columns) == model.width:
        return basis
    others = np.setdiff1d(model.columns, basis.columns)
    weights = split.units.row_weights
    spanned = gather(x, split.train, others)
    ties = basis.transform.T @ (q @ (spanned * weights).T) / len(weights)
    sizes = np.abs(spanned).max(axis=1)
    if new is not None:
        strays = new.T[others] - ties.T @ basis.lift(new)
        if np.all(np.abs(strays) <= _ROUNDING * sizes[:, None]):
            return basis

    # Adding any of the columns of `null` to the slopes changes no training row's fit.
    first = int(basis.intercept)
    reach = np.abs(basis.lift(x, split.train)[first:]).max(axis=1, initial=0)
    real_ties = np.where(np.abs(ties[first:]) * reach[:, None] > _ROUNDING * sizes, ties[first:], 0)
    tied = real_ties.any(axis=1)
    involved = np.append(basis.columns[tied], others)
    if not np.isin(involved, levels.columns).any():
        return basis
    null = np.vstack([-real_ties[tied], np.eye(len(others))])
    penalty = _variance(split, levels, involved, np.append(involved, basis.columns))
    within, across = np.hsplit(penalty, [len(involved)])

    # The least β'Pβ is at β + null t, where (null' P null) t = -null' P β.
    scale = np.sqrt(np.diag(within) @ null**2)
    null = null / np.where(scale > 0, scale, np.inf)
    values, axes = np.linalg.eigh(null.T @ within @ null)
    inverse = axes / np.where(values > 1e-11, values, np.inf) @ axes.T
    pull = np.zeros(ties.shape)
    pull[first:] = -across.T @ null @ inverse / np.where(scale > 0, scale, np.inf)
    return replace(basis, beyond=Beyond(others, ties, pull, frozenset(involved.tolist())))


def _variance(split: Split, levels: Levels, left: Array, right: Array) -> Array:
    """The part of P for two sets of columns: their covariance, given a training row's numbers."""
    products = np.ones((len(left), len(right)))
    left_means, right_means = np.ones(len(left)), np.ones(len(right))
    for factor in levels.factors:
        # An unseen level needs some share to count at all, and how much changes no effect.
        shares = factor.sizes(split.train, split.weights)
        shares = np.where(shares > 0, shares, 1.0)
        shares = shares / shares.sum()
        coding = factor.coding(np.arange(factor.count))
        a, b = (_spread(coding, factor.columns, columns) for columns in (left, right))
        products *= (a.T * shares) @ b
        left_means *= shares @ a
        right_means *= shares @ b
    one, other = _numbers(split, levels, left), _numbers(split, levels, right)
    weights = split.units.row_weights
    of_numbers = (one.values * weights) @ other.values.T / len(weights)
    of_factors = products - np.outer(left_means, right_means)
    return of_factors * of_numbers[np.ix_(one.places, other.places)]


def _spread(values: Array, own: Array, columns: Array) -> Array:
    """`values` has an entry for each `own` column. The answer has 1 for any other column."""
    places = np.minimum(np.searchsorted(own, columns), len(own) - 1)
    return np.where(own[places] == columns, values[..., places], 1.0)


class _Numbers(NamedTuple):
    values: Array
    """Each distinct product of numbers, on the training rows."""
    places: Array
    """Which of them each column has."""


def _numbers(split: Split, levels: Levels, columns: Array) -> _Numbers:
    """A column with no factor gets 0, since no draw of the levels changes it."""
    sources = _spread(levels.numbers, levels.columns, columns).astype(int)
    sources[~np.isin(columns, levels.columns)] = -2
    distinct, places = np.unique(sources, return_inverse=True)
    values = gather(split.sample.x, split.train, np.maximum(distinct, 0))
    values[distinct == -1] = 1
    values[distinct == -2] = 0
    return _Numbers(values, places)
