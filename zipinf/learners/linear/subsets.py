"""Least squares on every subset of some groups of columns, each fit one step from another."""

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Learner, Split
from zipinf.learners.linear.basis import moments
from zipinf.sample.sample import Sample

_RANK_TOLERANCE = 1e-10


def can_sweep(learner: Learner, sample: Sample) -> bool:
    ordinary = sample.absorbed is None and not sample.units.serial
    return ordinary and learner.exact and sample.kind.is_plain and not sample.kind.has_likelihood


def sweep(split: Split, always: Array, groups: list[Array]) -> tuple[Array, Array]:
    """The test rows' design, and the coefficients of every subset, a column for each.

    Their product is the predictions. Subset s has the intercept, the columns `always`, and the
    groups g for which bit g of s is set.
    """
    columns = np.concatenate([always, *groups]).astype(int)
    x, y, weights = split.x_train(columns), split.y, split.weights
    centre, scale = moments(x.T, weights)
    level = np.average(y, weights=weights)
    rows = np.column_stack([(x - centre) / scale, y - level])
    if weights is not None:
        rows *= np.sqrt(weights)[:, None]
    triangle = np.linalg.qr(rows / np.sqrt(len(y)), mode="r")

    # Under each column stands what it has lost to each of the columns that have entered.
    size = len(triangle)
    state = np.vstack([triangle, np.zeros((len(columns), len(columns) + 1))])[:, :, None]
    state = _enter(state, size, range(len(always)))
    first = len(always)
    for group in groups:
        entered = _enter(state, size, range(first, first + len(group)))
        state = np.concatenate([state[:, len(group) :], entered], axis=2)
        first += len(group)
    coefficients = np.vstack([-state[size:, 0], np.full(state.shape[2], level)])
    test = np.column_stack([(split.x_test(columns) - centre) / scale, np.ones(len(split.test))])
    return test, coefficients


def _enter(state: Array, size: int, places: range) -> Array:
    """Modified Gram-Schmidt: project the leading columns out of those that wait behind them.

    `state` is coordinates by waiting columns by subsets, and the response waits last. A column
    that the subset spans already changes nothing.
    """
    for place in places:
        pivot, waiting = state[:, 0].copy(), state[:, 1:]
        pivot[size + place] = 1
        squared_length = np.einsum("is,is->s", pivot[:size], pivot[:size])
        squared_length[squared_length < _RANK_TOLERANCE**2] = np.inf
        slopes = np.einsum("is,ijs->js", pivot[:size], waiting[:size]) / squared_length
        state = waiting - pivot[:, None] * slopes
    return state
