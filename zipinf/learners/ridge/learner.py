"""The "ridge" learner."""

from collections.abc import Sequence

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Learner, Split
from zipinf.learners.predictors import Predictor
from zipinf.learners.ridge.likelihood import PenalisedLikelihood
from zipinf.learners.ridge.squares import PenalisedSquares
from zipinf.learners.tuning import standardise
from zipinf.sample.kinds.base import Kind
from zipinf.sample.models import Model, families

PENALTIES = np.geomspace(1e3, 1e-6, 28)
"""Multiples of the number of rows, on standardised columns."""


class Ridge(Learner):
    name = "ridge"
    phrase = "ridge regression"
    joint = True
    is_linear = True
    uses_global_generators = False

    def knows(self, kind: Kind) -> bool:
        return kind.is_plain or kind.has_likelihood

    def learn(self, split: Split, model: Model) -> Predictor:
        scaling, x = standardise(split, model.columns)
        intercepts, slopes = _solver(split, x).coefficients()
        return scaling.model(split.kind, intercepts, slopes)

    def predict_models(self, split: Split, models: Sequence[Model], x: Array) -> Array:
        """A base shares its work with the models that are one column short of it."""
        out = np.empty((len(models), len(x), *split.kind.prediction_shape))
        for base, positions in families(models):
            short = [i for i in positions if len(models[i].drop) == 1 and not models[i].add]
            left = set(positions).difference(short)
            if short:
                scaling, train = standardise(split, base.columns)
                test = scaling.apply(x[:, scaling.columns])
                drops = np.searchsorted(scaling.columns, [models[i].drop[0] for i in short])
                predictions = _solver(split, train).with_drops(test, drops)
                whole = [i for i in left if models[i] == base]
                out[whole] = predictions[0]
                out[short] = predictions[1:]
                left.difference_update(whole)
            for position in left:
                out[position] = self.learn(split, models[position]).predict(x)
        return split.widen(out)


def _solver(split: Split, x: Array) -> PenalisedSquares | PenalisedLikelihood:
    if split.kind.likelihood(split.y) is None:
        return PenalisedSquares(split, x, PENALTIES)
    return PenalisedLikelihood(split, x, PENALTIES[::2])
