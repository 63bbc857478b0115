"""Grow trees with LightGBM, and keep them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zipinf.checks import Array
from zipinf.errors import LearnerError
from zipinf.learners.base import Learner
from zipinf.learners.predictors import Predictor
from zipinf.learners.trees.bins import Bins

_FIXED_SETTINGS = {
    # One thread per fit: fits run side by side, and the result cannot depend on the machine.
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
    "bagging_freq": 1,
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
}


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise LearnerError(
            f"LightGBM cannot be loaded ({error}). It needs OpenMP: run `brew install libomp` on "
            "macOS, or install libgomp on Linux. Or pass a scikit-learn model as the learner."
        ) from error
    return lightgbm


class TreeLearner(Learner):
    uses_global_generators = False

    def __init__(self) -> None:
        load_lightgbm()


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Any
    """LightGBM's booster, or its text."""
    centre: float = 0.0
    scale: float = 1.0

    def predict(self, bin_numbers: Array) -> Array:
        booster = self.trees
        if isinstance(booster, str):
            booster = load_lightgbm().Booster(model_str=booster)
        predictions = booster.predict(bin_numbers, num_threads=1)
        if (classes := booster.num_model_per_iteration()) > 1:
            predictions = predictions.reshape(-1, classes)  # Even for no rows.
        return self.centre + self.scale * predictions

    def plain(self) -> "Ensemble":
        if isinstance(self.trees, str):
            return self
        return replace(self, trees=self.trees.model_to_string())


@dataclass(frozen=True, eq=False)
class TreeModel(Predictor):
    name = "trees"
    bins: Bins
    ensemble: Ensemble

    def predict(self, x: Array) -> Array:
        return self.ensemble.predict(self.bins.apply(x))

    def plain(self) -> Predictor:
        return replace(self, ensemble=self.ensemble.plain())


@dataclass(frozen=True)
class BinnedRows:
    """Binned rows to learn from."""

    x: Array
    y: Array
    weights: Array | None
    seed: int

    def among(self, rows: Array) -> "BinnedRows":
        weights = None if self.weights is None else self.weights[rows]
        return BinnedRows(self.x[rows], self.y[rows], weights, self.seed)

    def grow(self, rounds: int, **settings: Any) -> Ensemble:
        lightgbm = load_lightgbm()
        settings = {**settings, **_FIXED_SETTINGS, "seed": self.seed}
        data = lightgbm.Dataset(self.x, self.y, weight=self.weights, params=settings)
        return Ensemble(lightgbm.train(settings, data, rounds, keep_training_booster=True))

    def regress(self, rounds: int, **settings: Any) -> Ensemble:
        """LightGBM keeps the response in single precision, so it gets a standardised one."""
        centre = float(np.average(self.y, weights=self.weights))
        scale = float(self.y.std()) or 1.0
        standardised = replace(self, y=(self.y - centre) / scale)
        return replace(standardised.grow(rounds, **settings), centre=centre, scale=scale)

    def multiply(self, rounds: int, **settings: Any) -> Ensemble:
        """Poisson boosting, whose trees add up on the log scale. It gets rates with mean 1."""
        scale = float(np.average(self.y, weights=self.weights))
        relative = replace(self, y=self.y / scale)
        settings |= {"objective": "poisson", "poisson_max_delta_step": 0.1}
        return replace(relative.grow(rounds, **settings), scale=scale)
