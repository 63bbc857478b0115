"""What a learner has learnt, as a function of the design's columns."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from zipinf.checks import Array
from zipinf.sample.kinds.base import Kind


class Predictor:
    name: ClassVar[str]
    """Under which results store it."""
    adds_offset: bool = False
    """Whether it takes an offset itself, on the scale of a link of its own."""

    def predict(self, x: Array) -> Array:
        """For rows of the whole design: one value each, or one for each of 3 or more classes."""
        raise NotImplementedError

    def with_offset(self, x: Array, offset: Array) -> Array:
        raise NotImplementedError

    def at(self, horizon: float) -> "Predictor":
        """For a model of the whole follow-up, the one that predicts the risk by this time."""
        raise NotImplementedError

    def plain(self) -> "Predictor":
        """The same model in the form to keep. A built-in learner's holds only plain data."""
        return self


@dataclass(frozen=True, eq=False)
class Constant(Predictor):
    name = "constant"
    value: Array

    def predict(self, x: Array) -> Array:
        return np.full((len(x), *self.value.shape), self.value)


@dataclass(frozen=True, eq=False)
class LinearModel(Predictor):
    """The linear predictor is intercepts + slopes (x - centre), with a row for each equation."""

    name = "linear"
    kind: Kind
    columns: Array
    centre: Array
    intercepts: Array
    slopes: Array

    def predict(self, x: Array) -> Array:
        centred = x[:, self.columns] - self.centre
        eta = self.intercepts[:, None] + self.slopes @ centred.T
        # Only the likelihood's link is needed, which takes no responses.
        likelihood = self.kind.likelihood(np.empty(0))
        return eta[0] if likelihood is None else likelihood.predictions(eta)


@dataclass(frozen=True, eq=False)
class Widened(Predictor):
    """A model whose training rows lacked some classes of `kind`."""

    name = "widened"
    model: Predictor
    kind: Kind
    trained_on: Kind

    def predict(self, x: Array) -> Array:
        return self.kind.widen(self.model.predict(x), self.trained_on)

    def plain(self) -> Predictor:
        return replace(self, model=self.model.plain())
