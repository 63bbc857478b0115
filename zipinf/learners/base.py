"""What every learner is given, and what it must answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from zipinf.checks import Array
from zipinf.learners.predictors import Predictor
from zipinf.sample.kinds.base import Kind
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample
from zipinf.sample.splits import others
from zipinf.variance.units import Units


@dataclass
class Split:
    """One fitting problem: learn from some rows of a sample, and predict others."""

    sample: Sample
    test: Array
    seed: int
    given: Array | None = None
    """The training rows, if they are not simply all the others."""
    notes: set[str] = field(default_factory=set)
    """What a learner wants the report to say."""
    order: Array | None = None
    """In which to list the training rows, if not the table's."""

    @classmethod
    def whole(cls, sample: Sample, seed: int = 0) -> "Split":
        """Learn from every row."""
        return cls(sample, np.arange(0), seed)

    @cached_property
    def train(self) -> Array:
        if self.given is not None:
            return self.given
        return others(self.test, len(self.sample.y), self.order)

    @cached_property
    def _trained_on(self) -> tuple[Kind, Array]:
        return self.sample.kind.among(self.sample.y[self.train])

    @property
    def kind(self) -> Kind:
        """The response's kind in the training rows, which may lack some classes."""
        return self._trained_on[0]

    @property
    def y(self) -> Array:
        """A copy of the training response, with classes renumbered to leave no gap."""
        return self._trained_on[1].copy()

    @property
    def classes(self) -> int:
        """How many classes the training rows have: 0 for numbers."""
        return len(self.kind.classes)

    @cached_property
    def units(self) -> Units:
        """Of the training rows."""
        return self.sample.units.among(self.train)

    @property
    def weights(self) -> Array | None:
        """A copy of the training weights, with mean 1."""
        return None if self.sample.weights is None else self.units.row_weights.copy()

    def x_train(self, columns: Array) -> Array:
        return gather(self.sample.x, self.train, columns).T

    def x_test(self, columns: Array) -> Array:
        return gather(self.sample.x, self.test, columns).T

    def widen(self, predictions: Array) -> Array:
        """Predictions for the training rows' kind, as predictions for the whole sample's."""
        return self.sample.kind.widen(predictions, self.kind)


def gather(x: Array, rows: Array, columns: Array, out: Array | None = None) -> Array:
    """A copy of part of the design, transposed, so that each column is contiguous."""
    out = np.empty((len(columns), len(rows))) if out is None else out
    # The rows are always in range, and "clip" spares numpy a buffer.
    if len(columns) == x.shape[1] and (columns[1:] > columns[:-1]).all():
        return x.T.take(rows, axis=1, out=out, mode="clip")
    for target, column in zip(out, columns.tolist(), strict=True):
        x[:, column].take(rows, out=target, mode="clip")
    return out


class Learner:
    """Subclasses define `learn`, and also `predict_models` where models can share work."""

    name: str
    phrase: str
    """How the hypothesis names it: "a random forest"."""
    built_in = True
    output = "probabilities"
    """What it predicts of classes: "probabilities", "labels" or unbounded "scores"."""
    classifies = False
    """Whether it needs a response of classes."""
    joint = False
    """Whether models share work in `predict_models`, which then gets all those of a fold."""
    needs_intercept = True
    fits_intercept_alone = False
    answers_for_all_classes = False
    """Whether it also predicts the classes that its training rows lack."""
    uses_global_generators = True
    """Whether it may draw from numpy's or Python's global generator, which must then be seeded."""
    prefers_classes = False
    """Whether it fits classes on the log odds, and so learns rates and shares best as classes."""
    takes_weights = True
    accepts_nan = False
    """Whether it takes missing cells as they are. Otherwise they are imputed."""
    settles_levels = False
    """Whether it gives a level that its training rows lack the mean effect of theirs."""
    only_for: str | None = None
    """What the response must be, if it can learn nothing from a stand-in."""
    random = False
    """Whether another seed is known to give another fit."""
    stable = False
    """Whether it fits a fixed set of coefficients, which one row can change only a little."""
    is_linear = False
    """Whether it fits numbers by a sum of the columns, so that centring them absorbs levels."""
    exact = False
    """Whether it is the response's own linear fit, which depends only on what the columns span.

    All its folds are asked for in one call, in this process: linear algebra already uses the
    cores, and a pool would only copy the design.
    """

    def knows(self, kind: Kind) -> bool:
        """Whether it fits this kind itself. Otherwise it gets the kind's stand-in."""
        return kind.is_plain

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        """Refuse before any fitting, given the most columns and the fewest training rows."""

    def describe(self, kind: Kind) -> str:
        return self.phrase

    def caution(self) -> str | None:
        """Why a comparison with this learner may mislead."""
        return None

    def cells_to_repeat(self, sample: Sample) -> int:
        """How many cells of the design the repeats that are made unasked may visit in all."""
        return 100_000

    def fits(self, model: Model) -> bool:
        """False if the model has no columns, so that the response's baseline answers for it."""
        return model.width > 0 or (self.fits_intercept_alone and model.intercept)

    def learn(self, split: Split, model: Model) -> Predictor:
        """Fit a model to the training rows. It predicts only the classes that occur in them."""
        raise NotImplementedError

    def predict_models(self, split: Split, models: Sequence[Model], x: Array) -> Array:
        """For a `joint` learner: fit some models, and predict these rows of the design by each."""
        raise NotImplementedError

    def predict_together(
        self, splits: Sequence[Split], models: Sequence[Model]
    ) -> Iterator[Array | None]:
        """A short cut for many splits of one sample. None leaves a split to `predict_models`."""
        return (None for _ in splits)
