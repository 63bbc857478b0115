"""Adjust p-values for multiple testing, along the last axis.

The values are those of statsmodels' ``multipletests``, which the tests check. That function takes
one vector at a time, and its Holm branch runs a full garbage collection that outlasts a small
analysis; `stability` needs hundreds of vectors.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from zipinf import checks
from zipinf.checks import Array


class Adjustment(NamedTuple):
    label: str
    factor: Callable[[Array, int], Array | int]
    """What the p-value of each rank is multiplied by, given the number of tests."""
    step_up: bool = False


ADJUSTMENTS = {
    "none": Adjustment("no", lambda rank, count: 1),
    "bonferroni": Adjustment("Bonferroni", lambda rank, count: count),
    "holm": Adjustment("Holm", lambda rank, count: count + 1 - rank),
    "bh": Adjustment("Benjamini-Hochberg", lambda rank, count: count / rank, step_up=True),
    "by": Adjustment(
        "Benjamini-Yekutieli", lambda rank, count: count / rank * np.sum(1 / rank), step_up=True
    ),
}
_SPELLINGS = {
    **dict.fromkeys(("fdr", "fdr_bh", "benjamini-hochberg"), "bh"),
    **dict.fromkeys(("fdr_by", "benjamini-yekutieli"), "by"),
}
"""The names that R and statsmodels use."""


def check_name(value: Any) -> str:
    """An ``adjust=`` argument, as a key of `ADJUSTMENTS`."""
    if value is None:
        return "none"
    name = value.lower() if isinstance(value, str) else value
    name = checks.choice("adjust", name, [*ADJUSTMENTS, *_SPELLINGS])
    return _SPELLINGS.get(name, name)


def adjust(p_values: Array, name: str) -> Array:
    rule, count = ADJUSTMENTS[name], p_values.shape[-1]
    order = np.argsort(p_values, axis=-1)
    ranked = np.take_along_axis(p_values, order, -1) * rule.factor(np.arange(1, count + 1), count)
    if rule.step_up:
        ranked = np.minimum.accumulate(ranked[..., ::-1], axis=-1)[..., ::-1]
    else:
        ranked = np.maximum.accumulate(ranked, axis=-1)
    adjusted = np.empty_like(ranked)
    np.put_along_axis(adjusted, order, np.minimum(ranked, 1), -1)
    return adjusted


def simes(p_values: Array, weights: Array) -> float:
    """The smallest of p / (weight × rank), ranking by p / weight. Weights are made to sum to 1."""
    ratios = np.sort(p_values * weights.sum() / weights)
    return min(1.0, float(np.min(ratios / np.arange(1, len(ratios) + 1))))
