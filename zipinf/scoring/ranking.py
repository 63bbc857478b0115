"""The area under the ROC curve, with DeLong's influence values."""

import numpy as np

from zipinf.checks import Array
from zipinf.ranks import middles
from zipinf.sample.splits import members

ROUNDING = 1e-7
"""Log odds this close are equal but for the rounding of a fit, which differs by processor."""


def ranks(scores: Array) -> Array:
    """0, 1, ... for each row of `scores`, with scores that differ only by rounding tied."""
    order = np.argsort(scores, axis=1)
    ordered = np.take_along_axis(scores, order, axis=1)
    typical = np.abs(ordered[:, [scores.shape[1] // 4, 3 * scores.shape[1] // 4]]).max(axis=1)
    shares = np.clip(ordered[:, 1:], 0, 1)
    tolerance = ROUNDING * shares * (1 - shares) + 1e-12 * typical[:, None]
    rises = np.diff(ordered, axis=1) > tolerance
    found = np.zeros(scores.shape, int)
    np.put_along_axis(found, order[:, 1:], rises.cumsum(axis=1), axis=1)
    return found


def placements(event: Array, scores: Array, weights: Array) -> Array:
    """The share of the other class that each row is rightly ranked against. Ties count half."""
    places = ranks(scores) + len(event) * np.arange(len(scores))[:, None]

    def share_below(group: Array) -> Array:
        shares = np.tile(weights * group / (weights @ group), len(scores))
        mass = np.bincount(places.ravel(), shares, places.size).reshape(places.shape)
        return middles(mass).take(places)

    return np.where(event, share_below(~event), 1 - share_below(event))


def auc_values(event: Array, scores: Array, weights: Array, folds: Array | None) -> Array:
    """For each model and row, the AUC plus the row's influence on it.

    Pairs are formed within folds, since scores from different fits are not comparable. Influence
    is measured from the AUC of all folds, so that a fold's only event still shows its share.
    """
    placed, class_share = np.empty(scores.shape), np.empty(len(event))
    for rows in [np.arange(len(event))] if folds is None else members(folds):
        placed[:, rows] = placements(event[rows], scores[:, rows], weights[rows])
        event_share = np.average(event[rows], weights=weights[rows])
        class_share[rows] = np.where(event[rows], event_share, 1 - event_share)
    # Each class's mean placement in a fold is that fold's AUC.
    auc = np.average(placed, axis=1, weights=weights / class_share)[:, None]
    return auc + (placed - auc) / class_share
