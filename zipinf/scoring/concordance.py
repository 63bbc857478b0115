"""Uno's concordance of risks with censored times, up to the horizon.

A pair is an event i by the horizon, and a row j that is known to outlive it. It has the weight
W_i², where W is the weight for censoring. It scores 1 if i has the higher risk, and ½ for a tie.
Where censoring differs between groups of rows, the pair has the weight W_i W_j.
"""

import numpy as np

from zipinf.checks import Array
from zipinf.sample.censoring import Censoring
from zipinf.scoring import ranking


def concordance_values(censoring: Censoring, scores: Array, folds: Array | None) -> Array:
    """For each model and row, the concordance plus the row's influence on it.

    Pairs are formed within folds, since scores from different fits are not comparable.
    """
    weights = censoring.weights
    folds = np.zeros(len(weights), int) if folds is None else folds.astype(int)
    fold_weight = np.bincount(folds, weights)[folds]
    known = censoring.inverse_chances
    event_weight, own_weight = (known, known) if censoring.grouped else (known**2, 1.0)
    pair_weight = censoring.status * event_weight / fold_weight

    # In this order, a row can outlive exactly the rows of its fold that have a smaller key.
    times = np.unique(censoring.time, return_inverse=True)[1]
    span = 2 * len(weights)
    keys = folds * span + 2 * times + ~censoring.status
    order = np.argsort(keys, kind="stable")
    first, before = np.searchsorted(keys[order], [folds * span, keys])
    after, last = np.searchsorted(keys[order], [keys + 1, (folds + 1) * span])

    outliving, events = (weights * own_weight)[order], (weights * pair_weight)[order]
    pairs_as_event = pair_weight * _between(outliving, after, last)
    pairs_as_survivor = _between(events, first, before)
    pairs = np.average(pairs_as_event, weights=weights)

    values = np.empty(scores.shape)
    for model, ranks in enumerate(ranking.ranks(scores)):
        wins = pair_weight * _weight_below(ranks[order], outliving, after, last, ranks)
        concordance = np.average(wins, weights=weights) / pairs
        wrong = _weight_below(ranks[order], events, first, before, ranks)
        as_event = wins - concordance * pairs_as_event
        as_survivor = own_weight * ((1 - concordance) * pairs_as_survivor - wrong)
        with_weights = as_event + as_survivor if censoring.grouped else 2 * as_event
        influence = as_event + as_survivor + censoring.influence(with_weights)
        values[model] = concordance + influence / pairs
    return values


def _between(weights: Array, start: Array, stop: Array) -> Array:
    sums = np.append(0, np.cumsum(weights))
    return sums[stop] - sums[start]


def _weight_below(ranks: Array, weights: Array, start: Array, stop: Array, own: Array) -> Array:
    """For each query, the weight in start:stop with a rank below its own. Ties count half.

    This is a wavelet matrix. The rows are parted by each bit of their ranks in turn, from the
    highest, and each range follows the rows that agree so far with its query's rank.
    """
    below = np.zeros(len(own))
    for bit in reversed(range(int(ranks.max()).bit_length())):
        low, own_high = (ranks >> bit) & 1 == 0, (own >> bit) & 1 == 1
        below += own_high * _between(weights * low, start, stop)
        lows = np.append(0, np.cumsum(low))
        start = np.where(own_high, lows[-1] + start - lows[start], lows[start])
        stop = np.where(own_high, lows[-1] + stop - lows[stop], lows[stop])
        parted = np.argsort(~low, kind="stable")
        ranks, weights = ranks[parted], weights[parted]
    return below + _between(weights, start, stop) / 2
