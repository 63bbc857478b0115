"""An object with `fit` and `predict` as a learner, such as any of scikit-learn's."""

import keyword
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipinf.checks import Array, Foreign
from zipinf.errors import LearnerError, listing
from zipinf.learners.base import Learner, Split
from zipinf.learners.plugins.clones import unfitted_copy
from zipinf.learners.plugins.columns import Inputs, Picks
from zipinf.learners.plugins.contract import no_weights, shaped
from zipinf.learners.plugins.settings import (
    accepts_nan,
    column_sampling,
    has_method,
    last_step,
    parts,
    tune_on,
)
from zipinf.learners.plugins.weights import requests_weights, weight_argument
from zipinf.learners.predictors import Predictor
from zipinf.learners.tuning import inner_splits
from zipinf.report.advice import Advice
from zipinf.sample.kinds.classes import narrow
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

_LINEAR = ("LinearRegression", "Ridge", "Lasso", "LassoLars", "ElasticNet")


def is_estimator(value: Any) -> bool:
    if not hasattr(value, "fit"):
        return False
    return has_method(value, "predict") or has_method(value, "predict_proba")


class Estimator(Learner):
    built_in = False

    def __init__(self, estimator: Any) -> None:
        from sklearn import get_config

        self.name = self.phrase = type(last_step(estimator)).__name__
        self.template = unfitted_copy(estimator)
        self.classifies = _is_classifier(estimator)
        if not has_method(estimator, "predict_proba"):
            self.output = "labels" if self.classifies else "scores"
        for part in parts(self.template):
            if hasattr(part, "fit") and _is_fitted(part):
                raise LearnerError(
                    f"The learner holds a {type(part).__name__} that is frozen or already fitted, "
                    "and may have seen the held-out rows. Pass it unfitted, or use its "
                    "predictions with zipper_from_predictions or fmin_from_scores."
                )
        self.picks = Picks.of(self.template)
        # scikit-learn's configuration belongs to the calling thread. Workers need the same one.
        self.config = get_config()
        self.takes_weights = self._weight_route()[0] is not None
        self.accepts_nan = accepts_nan(self.template)
        self.is_linear = type(estimator).__name__.removesuffix("CV") in _LINEAR

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        if self.classifies and not sample.classes:
            raise LearnerError(
                f"{self.name} is a classifier, but the response is a number. Use a regressor, or "
                "write factor(y) for classes."
            )
        if self.output == "scores" and sample.classes > 2:
            raise LearnerError(
                f"{self.name} is a regressor, but the response has {sample.classes} classes. "
                "Use a classifier."
            )
        if sample.weights is not None and not self.takes_weights:
            raise no_weights(self.name, "its fit method, or that of a model inside it,")

    def caution(self) -> str | None:
        setting = column_sampling(self.template)
        if setting is None:
            return None
        owner, name, share = setting
        return (
            f"{type(owner).__name__} offers only some columns to each split ({name}={share!r}). "
            "It then predicts better with irrelevant columns that are correlated with relevant "
            f"ones. {Advice.ALL_COLUMNS}"
        )

    def learn(self, split: Split, model: Model) -> Predictor:
        from sklearn import config_context

        estimator = _seeded_copy(self.template, split.seed)
        if split.sample.units.serial:
            tune_on(estimator, list(inner_splits(split).pairs()))
        layout = Inputs.of(self.picks, split, model)
        x = layout.apply(split.sample.x, split.train)
        y = self.target(split)
        options = {}
        config = self.config
        if split.weights is not None:
            argument, routed = self._weight_route()
            options = {str(argument): split.weights}
            config = config | {"enable_metadata_routing": routed}
        try:
            with config_context(**config):
                estimator.fit(x, y, **options)
        except Exception as error:
            if not self.picks.any_column:
                raise
            raise LearnerError(
                f"{type(error).__name__}: {str(error).rstrip('. ')}. The design's columns, from "
                f"position 0, are {listing(split.sample.names, 12)}."
            ) from error
        return self.kept(estimator, layout, config, split)

    def target(self, split: Split) -> Array:
        return split.y.astype(float) if self.output == "scores" else split.y

    def kept(
        self, estimator: Any, layout: Inputs, config: dict[str, Any], split: Split
    ) -> Predictor:
        classes = 0 if self.output == "scores" else split.classes
        return EstimatorModel(estimator, layout, config, classes, self.output)

    def _weight_route(self) -> tuple[str | None, bool]:
        """The argument of `fit` that takes weights, and whether metadata routing carries them."""
        from sklearn import config_context

        with config_context(**self.config):
            if requests_weights(self.template):
                return "sample_weight", True
        return weight_argument(self.template), False


@dataclass(frozen=True, eq=False)
class EstimatorModel(Predictor):
    name = "estimator"

    estimator: Foreign
    layout: Inputs
    config: dict[str, Any]
    classes: int
    """How many it predicts: 0 for a regressor."""
    output: str

    def predict(self, x: Array) -> Array:
        from sklearn import config_context

        with config_context(**self.config):
            return self._predict(self.layout.apply(x, np.arange(len(x))), len(x))

    def _predict(self, x: Any, rows: int) -> Array:
        if not self.classes:
            return shaped(self.estimator.predict(x), rows, 0)
        if self.output == "labels":
            labels = shaped(self.estimator.predict(x), rows, 0).astype(int)
            return narrow(np.eye(self.classes)[labels])
        shares = np.asarray(self.estimator.predict_proba(x))
        if shares.shape == (rows, self.classes) and hasattr(self.estimator, "classes_"):
            shares = shares[:, np.argsort(self.estimator.classes_)]
        return shaped(shares, rows, self.classes)


def _seeded_copy(template: Any, seed: int) -> Any:
    estimator = unfitted_copy(template)
    if hasattr(estimator, "get_params"):
        for name, value in estimator.get_params(deep=True).items():
            if value is None and name.rpartition("__")[2] == "random_state":
                estimator.set_params(**{name: seed})
    if getattr(estimator, "random_state", 0) is None:
        estimator.random_state = seed
    return estimator


def _is_classifier(estimator: Any) -> bool:
    from sklearn.base import BaseEstimator, is_classifier

    if isinstance(estimator, BaseEstimator) and is_classifier(estimator):
        return True
    if getattr(estimator, "_estimator_type", None) == "classifier":
        return True
    return not has_method(estimator, "predict")


def _is_fitted(estimator: Any) -> bool:
    """Whether a copy still holds what it learnt. Cloning clears all but frozen estimators."""
    if hasattr(estimator, "get_params"):
        return type(estimator).__name__ == "FrozenEstimator"
    for name, value in getattr(estimator, "__dict__", {}).items():
        # A name such as lambda_ is a setting that avoids a keyword.
        if name.endswith("_") and value is not None and not keyword.iskeyword(name[:-1]):
            return True
    return False
