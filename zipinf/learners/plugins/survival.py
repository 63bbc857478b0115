"""An object with `predict_survival_function` as a learner, such as any of scikit-survival's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zipinf.checks import Array, Foreign
from zipinf.learners.base import Split
from zipinf.learners.plugins.columns import Inputs
from zipinf.learners.plugins.contract import shaped
from zipinf.learners.plugins.estimator import Estimator
from zipinf.learners.plugins.settings import has_method
from zipinf.learners.predictors import Predictor
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.times import Times


def is_survival_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and has_method(value, "predict_survival_function")


class SurvivalEstimator(Estimator):
    only_for = "a response Surv(time, event) with no competing event"

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.classifies, self.output = False, "probabilities"

    def knows(self, kind: Kind) -> bool:
        return isinstance(kind, Times) and kind.has_likelihood

    def target(self, split: Split) -> Array:
        time, event = split.y.T[:2]
        target = np.empty(len(time), [("event", bool), ("time", float)])
        target["event"], target["time"] = event, time
        return target

    def kept(
        self, estimator: Any, layout: Inputs, config: dict[str, Any], split: Split
    ) -> Predictor:
        assert isinstance(split.kind, Times)
        return SurvivalModel(estimator, layout, config, split.kind.horizon)


@dataclass(frozen=True, eq=False)
class SurvivalModel(Predictor):
    name = "survival estimator"

    estimator: Foreign
    layout: Inputs
    config: dict[str, Any]
    horizon: float

    def predict(self, x: Array) -> Array:
        from sklearn import config_context

        with config_context(**self.config):
            model, given = _innermost(self.estimator, self.layout.apply(x, np.arange(len(x))))
            curves = model.predict_survival_function(given)
        if np.ndim(curves) == 2:
            steps = np.searchsorted(model.unique_times_, self.horizon, "right")
            survival = np.asarray(curves)[:, steps - 1] if steps else np.ones(len(x))
        else:
            survival = np.array([self._at_horizon(curve) for curve in curves])
        return 1 - shaped(survival, len(x), 0)

    def at(self, horizon: float) -> Predictor:
        return replace(self, horizon=horizon)

    def _at_horizon(self, curve: Any) -> Any:
        """A step function refuses times beyond its steps, `x`."""
        steps = getattr(curve, "x", [0, np.inf])
        return 1.0 if self.horizon < steps[0] else curve(min(self.horizon, steps[-1]))


def _innermost(estimator: Any, x: Any) -> tuple[Any, Any]:
    """The model inside any searches and pipelines, and what reaches it."""
    if hasattr(estimator, "best_estimator_"):
        return _innermost(estimator.best_estimator_, x)
    if hasattr(estimator, "steps"):
        return _innermost(estimator[-1], estimator[:-1].transform(x) if estimator.steps[1:] else x)
    return estimator, x
