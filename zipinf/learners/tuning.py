"""What lasso and ridge share: standardising, and choosing a penalty inside the training rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split
from zipinf.learners.linear.basis import moments
from zipinf.learners.predictors import LinearModel
from zipinf.sample.kinds.base import Kind
from zipinf.sample.splits import NEVER, Splits, deal

_FOLDS = 5
_PATIENCE = 3

Path = Callable[[Array, Array], Iterator[Array]]
"""Given rows to fit and rows to predict, yields predictions at ever weaker penalties."""


@dataclass(frozen=True)
class Scaling:
    """The training rows' centre and scale of some columns. A constant column becomes 0."""

    columns: Array
    centre: Array
    scale: Array

    def apply(self, x: Array) -> Array:
        return (x - self.centre) / self.scale

    def model(self, kind: Kind, intercepts: Array, slopes: Array) -> LinearModel:
        """The model with these coefficients on the standardised columns."""
        return LinearModel(kind, self.columns, self.centre, intercepts, slopes / self.scale)


def standardise(split: Split, columns: Array) -> tuple[Scaling, Array]:
    """The scaling of the training rows, and those rows under it."""
    train = split.x_train(columns)
    centre, scale = moments(train.T, split.weights)
    scaling = Scaling(columns, centre, scale)
    return scaling, scaling.apply(train)


def inner_splits(split: Split) -> Splits:
    """Folds of the training rows. Clusters stay whole, and a series is predicted from its past."""
    y, units = split.y, split.units
    if units.serial:
        return _forward(split)
    dealt = deal(_FOLDS, units, split.kind.fold_groups(y), np.random.default_rng(split.seed))
    # Every inner fit must see every class, so the only unit that has one is never held out.
    for code in range(split.classes):
        holders = np.unique(units.of_rows[y == code])
        if len(holders) == 1:
            dealt[units.of_rows == holders[0]] = NEVER
    labels = np.full(len(y), NEVER)
    for fold in range(_FOLDS):
        held = dealt == fold
        if held.any() and not held.all() and split.kind.among(y[~held])[0] == split.kind:
            labels[held] = labels.max() + 1
    return Splits(labels[None])


def _forward(split: Split) -> Splits:
    """Without the early blocks whose past is too short, or lacks a class."""
    splits, y = Splits.expanding(split.units, _FOLDS), split.y
    usable = sum(
        len(train) >= _FOLDS and split.kind.among(y[train])[0] == split.kind
        for train, _ in splits.pairs()
    )
    return splits.fewer(usable) if usable else Splits(np.full((1, len(y)), NEVER))


def best_step(split: Split, path: Path) -> int:
    """Cross-validate along a path, and stop once the error has clearly turned up."""
    folds = list(inner_splits(split).pairs())
    if not folds:
        return 0
    rows = np.concatenate([held for _, held in folds])
    y = split.y[rows]
    weights = split.units.row_weights[rows]
    errors = []
    for predictions in zip(*(path(train, held) for train, held in folds), strict=True):
        errors.append(split.kind.misfit(y, np.concatenate(predictions), weights))
        if len(errors) - np.argmin(errors) > _PATIENCE:
            break
    return int(np.argmin(errors))
