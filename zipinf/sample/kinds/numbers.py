"""A numeric response."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from zipinf.checks import Array
from zipinf.sample.kinds.base import Kind


@dataclass(frozen=True)
class Numbers(Kind):
    name = "numbers"
    is_plain = True

    def default_criterion(self, outputs: Collection[str]) -> str:
        return "mse"

    def fitted_criteria(self) -> tuple[str, ...]:
        return ("mse", "r2")

    def baseline(
        self, y: Array, weights: Array | None, intercept: bool = True, quantile: float | None = None
    ) -> Array:
        if not intercept:
            return np.zeros(())
        if quantile is not None:
            return np.asarray(np.quantile(y, quantile, weights=weights, method="inverted_cdf"))
        return np.asarray(np.average(y, weights=weights))


def raise_zeros(predictions: Array, mean: float) -> set[str]:
    """A rate or a chance of 0 would rule an event out, so it becomes a small share of the mean."""
    negative = bool((predictions < -1e-6 * mean).any())
    predictions[predictions < 1e-6 * mean] = mean / 200
    return (
        {"Impossible rates or chances were predicted, and moved into range"} if negative else set()
    )
