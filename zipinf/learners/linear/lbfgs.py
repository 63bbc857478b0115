"""L-BFGS on many small convex problems at once.

Each problem's unknowns lie along the last axis. There is no line search, as the start and the
preconditioner are both close. The caller refits whatever is not flagged as converged.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array

TOLERANCE = 1e-8
"""Of the last step, which leaves an error smaller than itself."""
_MEMORY = 3
_MOST_STEPS = 40
_LONGEST_STEP = 2.0


class _Memory(NamedTuple):
    step: Array
    change: Array
    """Of the gradient over that step."""
    dual: Array
    """The step over its inner product with the change."""


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("...i,...i->...", left, right)[..., None]


def minimise(
    start: Array, gradient: Callable[[Array, Array], Array], precondition: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """The solutions, and which of them converged.

    The first axis of `start` runs over models. `gradient(theta, live)` is asked only about the
    models that are still moving, whose numbers are `live`.
    """
    theta = start.copy()
    active = np.ones((*theta.shape[:-1], 1), bool)
    converged = ~active
    history: list[_Memory] = []
    slope = gradient(theta, np.arange(len(theta)))
    scale = np.ones(active.shape)
    for _ in range(_MOST_STEPS):
        step = _two_loop(-slope, history, precondition, scale)
        size = np.sqrt(_dot(step, step))
        step *= active * _LONGEST_STEP / np.maximum(size, _LONGEST_STEP)
        theta += step
        converged |= active & (size < TOLERANCE)
        active &= ~converged
        if not active.any():
            break
        live = np.flatnonzero(active.reshape(len(theta), -1).any(axis=1))
        change = np.zeros_like(slope)
        change[live] = gradient(theta[live], live) - slope[live]
        slope += change
        curvature = _dot(step, change)
        # Where the curvature has vanished, the optimum is at infinity.
        active &= curvature > 1e-8 * _dot(step, step)
        scale = curvature / np.where(active, _dot(change, precondition(change)), np.inf)
        dual = step / np.where(active, curvature, np.inf)
        history = [*history[1 - _MEMORY :], _Memory(step, change, dual)]
    return theta, converged[..., 0]


def _two_loop(
    slope: Array, history: list[_Memory], precondition: Callable[[Array], Array], scale: Array
) -> Array:
    weights = []
    for past in reversed(history):
        weights.append(_dot(past.dual, slope))
        slope -= weights[-1] * past.change
    slope = precondition(slope) * scale
    for past in history:
        slope += weights.pop() * past.step - _dot(past.change, slope) * past.dual
    return slope
