"""Fit a model with any learner to any kind of response, and predict new rows with it."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from zipinf.checks import Array
from zipinf.formula.new_rows import NewRows
from zipinf.learners.adapting import Adapter, adapt
from zipinf.learners.base import Learner, Split
from zipinf.learners.predictors import Constant, Predictor, Widened
from zipinf.learners.process_state import global_state
from zipinf.sample.models import Model


@dataclass(frozen=True, eq=False)
class Fitted:
    predictor: Predictor
    adapter: Adapter
    seed: int | None = None
    """For the global generators, if the predictor may draw from them."""

    def predict(self, rows: NewRows, notes: set[str] | None = None) -> Array:
        """One value for each row, or for each of 3 or more classes. It may add to `notes`."""

        def learnt(x: Array) -> Array:
            return self.predictor.predict(x)[None]

        with nullcontext() if self.seed is None else global_state(self.seed):
            if rows.offset is not None and self.predictor.adds_offset:
                return self.predictor.with_offset(self.adapter.filled(rows), rows.offset)
            return self.adapter.predict(rows, learnt, set() if notes is None else notes)[0]

    def plain(self) -> "Fitted":
        """The same model in the form to keep. A built-in learner's holds only plain data."""
        return replace(self, predictor=self.predictor.plain())


def fit(learner: Learner, split: Split, model: Model, quantile: float | None = None) -> Fitted:
    """Learn from the training rows. A model with no columns predicts their mean or `quantile`."""
    sample = split.sample
    if not learner.fits(model):
        return Fitted(_baseline(split, model, quantile), Adapter(sample.kind))
    if sample.gaps and learner.accepts_nan:
        indicators = [gap.indicator for gap in sample.gaps]
        bare = Model.of(np.setdiff1d(model.columns, indicators), model.intercept)
        try:
            fitted = _learn(learner, *adapt(learner, split, allow_nan=True), bare)
            # Some learn from NaN, and refuse it only when they predict.
            with_gaps = split.train[split.x_train(np.array(indicators)).argmax(axis=0)]
            fitted.predict(sample.as_new(with_gaps))
            return fitted
        except ValueError as error:
            # An estimator's tags cannot say which columns or settings allow NaN.
            if "NaN" not in str(error):
                raise
            split.notes.add("The learner refused missing cells, so they were filled in")
    return _learn(learner, *adapt(learner, split), model)


def predict_models(
    learner: Learner, split: Split, models: Sequence[Model], quantile: float | None = None
) -> Array:
    """The test rows' predictions, as from `fit` for each model, with any work that they share."""
    rows = split.sample.as_new(split.test)
    if learner.joint and learner.fits(models[0]):
        adapter, adapted = adapt(learner, split)
        if adapted.classes != 1:
            together = partial(learner.predict_models, adapted, models)
            return adapter.predict(rows, together, split.notes)
    each = (fit(learner, split, model, quantile) for model in models)
    return np.stack([fitted.predict(rows, split.notes) for fitted in each])


def _learn(learner: Learner, adapter: Adapter, split: Split, model: Model) -> Fitted:
    if split.classes == 1:
        return Fitted(_baseline(split, model), adapter)
    seed = split.seed if learner.uses_global_generators else None
    with nullcontext() if seed is None else global_state(seed):
        predictor = learner.learn(split, model)
    if not learner.answers_for_all_classes and split.kind != split.sample.kind:
        predictor = Widened(predictor, split.sample.kind, split.kind)
    return Fitted(predictor, adapter, seed)


def _baseline(split: Split, model: Model, quantile: float | None = None) -> Constant:
    kind, y = split.sample.kind, split.sample.y[split.train]
    return Constant(kind.baseline(y, split.weights, model.intercept, quantile))
