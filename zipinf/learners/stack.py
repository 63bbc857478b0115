"""The "stack" learner: a smooth regression and boosted trees, mixed as held-out rows prefer."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.learners import penalised, quick_trees, smooth
from zipinf.learners.base import Split
from zipinf.learners.predictors import Predictor
from zipinf.learners.quick_trees import Schedule
from zipinf.learners.trees.bins import Bins, binned
from zipinf.learners.trees.ensemble import Ensemble, TreeLearner
from zipinf.learners.tuning import inner_splits
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample
from zipinf.sample.splits import NEVER, Splits

# The mix is judged on two of the five inner folds, or on one if that has this many rows.
_AMPLE_ROWS = 500


def blend(errors: Array, weights: Array) -> Array:
    """Shares of some models, at least 0 and summing to 1, that give the least squared error.

    `errors` is models by rows, and perhaps by equations. Asking non-negative least squares for
    errors of 0 and a sum of 1 gives a multiple of those shares.
    """
    weighted = (errors.reshape(*errors.shape[:2], -1) * np.sqrt(weights)[:, None]).reshape(
        len(errors), -1
    )
    sizes = np.linalg.norm(weighted, axis=1)
    if sizes.min() == 0:
        return np.eye(len(errors))[sizes.argmin()]
    system = np.vstack([np.linalg.qr(weighted.T, mode="r") / sizes.min(), np.ones(len(errors))])
    shares = scipy.optimize.nnls(system, np.eye(len(system))[-1])[0]
    return shares / shares.sum()


@dataclass(frozen=True, eq=False)
class StackModel(Predictor):
    name = "stack"
    smooth: Predictor
    bins: Bins
    ensembles: tuple[Ensemble, ...]
    """For each target."""
    tree_share: float

    def predict(self, x: Array) -> Array:
        numbers = self.bins.apply(x)
        trees = smooth.as_predictions([each.predict(numbers) for each in self.ensembles])
        return (1 - self.tree_share) * self.smooth.predict(x) + self.tree_share * trees

    def plain(self) -> Predictor:
        return replace(self, ensembles=tuple(each.plain() for each in self.ensembles))


def _judging_splits(split: Split) -> Splits:
    splits = inner_splits(split)
    return splits.fewer(1 if np.sum(splits.labels == 0) >= _AMPLE_ROWS else 2)


class Stack(TreeLearner):
    name = "stack"
    random = True
    phrase = "a stack of smooth regression and boosting"
    prefers_classes = True

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        smooth.check_width('learner="stack"', widest)

    def learn(self, split: Split, model: Model) -> Predictor:
        fits = smooth.fit_smooth(split, model)
        y, events, splits = split.y, bool(split.classes), _judging_splits(split)
        judges = splits.labels[0] != NEVER
        if len(y) < quick_trees.ROWS_FOR_TREES or not judges.any():
            return fits.model
        weights = split.units.row_weights
        bins, x = binned(split, model.columns, quick_trees.BINS)
        plans = [
            (target, Schedule.of(target, penalised.dependence(target, split.units), events))
            for target in smooth.targets(split.kind, y)
        ]

        members = [
            [
                fit.held_out(splits)[judges] if split.units.clustered else fit.left_out(judges)
                for fit in fits.each
            ],
            [
                quick_trees.held_out(x, t, weights, splits, plan, events)[judges]
                for t, plan in plans
            ],
        ]
        errors = [split.kind.residuals(y[judges], smooth.as_predictions(one)) for one in members]
        share = float(blend(np.array(errors), weights[judges])[1])
        if share == 0:
            return fits.model
        ensembles = (quick_trees.grow(x, t, weights, plan, events) for t, plan in plans)
        return StackModel(fits.model, bins, tuple(ensembles), share)
