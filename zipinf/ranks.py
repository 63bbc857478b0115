"""Ranks in which ties share the middle of their places."""

import numpy as np

from zipinf.checks import Array


def middles(sizes: Array) -> Array:
    """For groups in order along the last axis: all that is below each, and half of its own size."""
    return np.cumsum(sizes, axis=-1) - sizes / 2


def midranks(values: Array) -> Array:
    """From a half, for the least. NaN ranks last."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return middles(sizes)[groups]
