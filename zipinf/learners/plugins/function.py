"""A function (X_train, y_train, X_test) as a learner."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipinf.checks import Array
from zipinf.errors import LearnerError
from zipinf.learners.base import Learner, Split
from zipinf.learners.plugins.contract import accepts, no_weights, shaped
from zipinf.learners.plugins.copies import Original, module_of
from zipinf.learners.predictors import Predictor
from zipinf.learners.process_state import global_state
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample


class Function(Learner):
    """A function has no `classes_`, so it sees the codes unchanged and answers for all classes."""

    built_in = False
    answers_for_all_classes = True
    # It runs only when asked to predict, and is seeded then.
    uses_global_generators = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = getattr(function, "__name__", type(function).__name__).strip("<>")
        self.phrase = "the given learner" if self.name in ("lambda", "partial") else self.name
        if inspect.isfunction(function):
            _check_arguments(self.name, inspect.signature(function, follow_wrapped=False))
        self.original = Original.of(function, module_of(function))
        self.takes_weights = accepts(function, "sample_weight")

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        if sample.weights is not None and not self.takes_weights:
            raise no_weights(self.name, "the function")

    def learn(self, split: Split, model: Model) -> Predictor:
        columns = model.columns
        y = split.sample.y[split.train]
        return FunctionModel(
            function=self.original,
            columns=columns,
            x=split.x_train(columns),
            y=y.astype(int) if split.classes else y,
            weights=split.weights,
            classes=split.sample.classes,
            seed=split.seed,
        )


def _check_arguments(name: str, signature: inspect.Signature) -> None:
    weights = {"sample_weight": None} if "sample_weight" in signature.parameters else {}
    try:
        signature.bind(None, None, None, **weights)
    except TypeError as error:
        raise LearnerError(
            f"A function as a learner must take (X_train, y_train, X_test), but {name} takes "
            f"{signature}."
        ) from error


@dataclass(frozen=True, eq=False)
class FunctionModel(Predictor):
    """A function fits and predicts in one call, so its model is its training rows."""

    name = "function"

    function: Original
    columns: Array
    x: Array
    y: Array
    weights: Array | None
    classes: int
    seed: int

    def predict(self, x: Array) -> Array:
        # The function may overwrite what it is given.
        options = {} if self.weights is None else {"sample_weight": self.weights.copy()}
        function = self.function.copy()
        with global_state(self.seed):
            answer = function(np.copy(self.x), self.y.copy(), x[:, self.columns], **options)
        return shaped(answer, len(x), self.classes)
