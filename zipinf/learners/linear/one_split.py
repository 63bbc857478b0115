"""Every model of one training set, from one factorisation of each base model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.factored import Coordinates
from zipinf.learners.base import Split
from zipinf.learners.linear.basis import Basis, border, factorise
from zipinf.learners.linear.likelihood import Regression, maximum_likelihood
from zipinf.learners.linear.unseen import settle
from zipinf.sample.models import Model, families

BATCH_CELLS = 1_000_000
"""Models are solved in batches whose working arrays have about this many cells."""


@dataclass
class LeastSquares:
    """A fit in orthonormal coordinates, where each coefficient is a projection."""

    coefficients: Array
    level: float
    """The training mean, which the coefficients leave out."""
    weighted: Array
    """The centred training response, times each row's share of the weight."""

    def predictions(self, eta: Array) -> Array:
        return eta[..., 0, :] + self.level

    def without(self, directions: Array) -> tuple[Array, Array]:
        lost = self.coefficients @ directions @ directions.mT
        return self.coefficients - lost, np.ones(len(directions), bool)

    def adding(self, extra: Array) -> tuple[Array, Array]:
        shared = np.tile(self.coefficients, (len(extra), 1, 1))
        added = (extra @ self.weighted)[:, None]
        return np.concatenate([shared, added], axis=2), np.ones(len(extra), bool)


class BaseFit(NamedTuple):
    basis: Basis
    q: Coordinates
    """The training rows in the basis."""
    solver: LeastSquares | Regression


def separates(split: Split, model: Model) -> bool:
    """Whether some level plainly lacks a class, so that no maximum need be sought."""
    levels, classes = split.sample.levels, split.classes
    if (
        levels is None
        or levels.interact
        or not (split.kind.is_plain and classes and model.intercept)
    ):
        return False
    for factor in levels.factors:
        if len(factor.columns) == factor.count - 1 and np.isin(factor.columns, model.columns).all():
            codes = factor.codes[split.train].astype(int)
            cells = (codes * classes + split.y)[codes >= 0]
            counts = np.bincount(cells, minlength=factor.count * classes).reshape(-1, classes)
            if not counts[counts.any(axis=1)].all():
                return True
    return False


def fit_base(
    split: Split, base: Model, new: Array | None = None, penalised: bool = False
) -> BaseFit:
    """Given some `new` rows of the design, the fit is good for those alone."""
    basis, q = factorise(split, base, new)
    basis = settle(split, base, basis, q, new)
    y, weights = split.y, split.weights
    if split.kind.likelihood(y) is not None:
        regression = maximum_likelihood(
            q,
            split.kind,
            y,
            weights,
            base.intercept,
            split.notes,
            penalised or separates(split, base),
        )
        return BaseFit(basis, q, regression)
    level = float(np.average(y, weights=weights)) if base.intercept else 0.0
    weighted = (y - level) / len(y)
    if weights is not None:
        weighted *= weights
    return BaseFit(basis, q, LeastSquares((q @ weighted)[None], level, weighted))


def predict_models(split: Split, models: Sequence[Model], x: Array) -> Array:
    out = np.empty((len(models), len(x), *split.kind.prediction_shape))
    for base, positions in families(models):
        left, penalised = set(positions), False
        if base.base or base.intercept:
            relatives = {i: models[i] for i in positions if not models[i].is_remnant}
            fit = fit_base(split, base, x)
            # Its relatives share any penalty, whether or not its fit can answer for them.
            penalised = isinstance(fit.solver, Regression) and bool(fit.solver.penalty.any())
            for solved, predictions in _solve(split, fit, relatives, x):
                out[solved] = predictions
                left.difference_update(solved)
        for position in left:
            alone = models[position].alone()
            fit = fit_base(split, alone, x, penalised)
            _, predictions = next(_solve(split, fit, {position: alone}, x))
            out[position] = predictions[0]
    return split.widen(out)


def _solve(
    split: Split, fit: BaseFit, models: dict[int, Model], x: Array
) -> Iterator[tuple[list[int], Array]]:
    """The positions and predictions of those models that the base's fit can answer for."""
    basis, q, solver = fit
    z = basis.lift(x)
    rank, rows = q.shape

    def linear_predictor(beta: Array) -> Array:
        eta = beta.reshape(len(beta) * beta.shape[1], rank) @ basis.transform @ z
        return eta.reshape(*beta.shape[:2], len(x))

    lost = {i: basis.lost(model.drop) for i, model in models.items() if not model.add}
    if same := [i for i, places in lost.items() if places == []]:
        yield same, solver.predictions(linear_predictor(solver.coefficients[None]))

    smaller = {i: places for i, places in lost.items() if places}
    for positions, places in _batches(smaller, rows):
        beta, converged = solver.without(basis.directions(places))
        yield positions[converged].tolist(), solver.predictions(linear_predictor(beta[converged]))

    larger = {i: list(model.add) for i, model in models.items() if model.add}
    if basis.beyond is not None:
        return
    q_test = basis.transform @ z if larger else z
    for positions, columns in _batches(larger, rows):
        extra, extra_test, sound = border(split, basis, q, x, q_test, np.array(columns))
        coefficients, converged = solver.adding(extra)
        good = sound & converged
        beta, gamma = np.split(coefficients[good], [rank], axis=2)
        eta = linear_predictor(beta) + gamma @ extra_test[good]
        yield positions[good].tolist(), solver.predictions(eta)


def _batches(changes: dict[int, list[int]], rows: int) -> Iterator[tuple[Array, list[list[int]]]]:
    """Group models that change equally many columns."""
    groups: dict[int, list[int]] = {}
    for position, columns in changes.items():
        groups.setdefault(len(columns), []).append(position)
    for width, positions in groups.items():
        size = max(1, BATCH_CELLS // (rows * width))
        for start in range(0, len(positions), size):
            batch = positions[start : start + size]
            yield np.array(batch), [changes[position] for position in batch]
