"""The figures behind the ROC, calibration and decision curves of one model."""

from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.variance.freedom import critical_value


class Rows(NamedTuple):
    observed: Array
    """The response, or 1 for the event and 0 otherwise."""
    weights: Array
    units: Array
    """Each row's cluster, or its own number."""


def roc(rows: Rows, scores: Array) -> tuple[Array, Array]:
    """One less the specificity, and the sensitivity."""
    from sklearn.metrics import roc_curve

    return roc_curve(rows.observed, scores, sample_weight=rows.weights)[:2]


def net_benefit(rows: Rows, risks: Array, thresholds: Array) -> Array:
    """Of treating the rows whose risk is at least t: (true - false positives × t / (1 - t)) / n."""
    order = np.argsort(-risks)
    treated = np.searchsorted(-risks[order], -thresholds, side="right")
    shares = rows.weights[order] / rows.weights.sum()
    true = np.append(0, np.cumsum(shares * rows.observed[order]))[treated]
    false = np.append(0, np.cumsum(shares * (1 - rows.observed[order])))[treated]
    return true - false * thresholds / (1 - thresholds)


def calibration(rows: Rows, predictions: Array, bins: int, alpha: float, events: bool) -> Array:
    """For bins of about equal weight: the mean prediction, the mean response and its limits."""
    levels = np.arange(1, bins) / bins
    cuts = np.quantile(predictions, levels, weights=rows.weights, method="inverted_cdf")
    groups = np.searchsorted(cuts, predictions)
    z = critical_value(alpha / 2)
    points = []
    for group in np.unique(groups):
        inside = groups == group
        shares = rows.weights[inside] / rows.weights[inside].sum()
        mean = shares @ rows.observed[inside]
        totals = np.bincount(rows.units[inside], shares * (rows.observed[inside] - mean))
        variance = totals @ totals
        low, high = mean - z * np.sqrt(variance), mean + z * np.sqrt(variance)
        if events:
            count = mean * (1 - mean) / variance if variance > 1e-20 else 1 / (shares @ shares)
            low, high = _wilson(min(mean, 1), count, z)
        points.append([shares @ predictions[inside], mean, min(low, mean), max(high, mean)])
    return np.transpose(points)


def _wilson(share: float, count: float, z: float) -> tuple[float, float]:
    centre = (share * count + z**2 / 2) / (count + z**2)
    reach = z * np.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
    return centre - reach, centre + reach
