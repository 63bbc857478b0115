"""Fit within absorbed levels, whose effects come from the training rows.

A level that those rows lack is taken out of its held-out rows by their own mean, or their own
baseline hazard. The sample has been centred on all its rows, which changes no other prediction.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from zipinf import factored
from zipinf.checks import Array
from zipinf.errors import LearnerError
from zipinf.learners import adapting
from zipinf.learners.base import Learner, Split, gather
from zipinf.learners.fitted import predict_models
from zipinf.learners.linear import many_splits, one_split
from zipinf.sample import level_means
from zipinf.sample.absorbing import AS_FACTOR, is_nested
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.kinds.within import Stratified
from zipinf.sample.level_means import Factors
from zipinf.sample.models import Model, families
from zipinf.sample.sample import Sample

# A level with less than this share of its weight in the training rows has none there.
_UNSEEN = 1e-9
_NOTHING_LEFT = 1e-7


def within_levels(learner: Learner, kind: Kind) -> Learner:
    if isinstance(kind, Stratified) and learner.exact:
        return _StratifiedCox(learner)
    if not isinstance(kind, Stratified) and learner.is_linear:
        return _Centred(learner)
    suit = '"linear"' if isinstance(kind, Stratified) else '"linear", "lasso" or "ridge"'
    raise LearnerError(
        f"absorb= needs a model that is linear in its columns, so use learner={suit}, with ns() "
        f"for curves. For {learner.name}: {AS_FACTOR}."
    )


def _factors(sample: Sample) -> Factors:
    assert sample.absorbed is not None
    return sample.absorbed.factors


def _centre_unseen(held: Factors, seen: Array, values: Array) -> None:
    for codes, start, stop in zip(held.codes, held.starts, held.starts[1:], strict=False):
        if not seen[start:stop].all():
            own = replace(held, codes=codes[None])
            means = own.sums(values) / np.where(seen | (own.sizes == 0), np.inf, own.sizes)
            own.subtract(means, values)


class _Wrapper(Learner):
    joint = True
    needs_intercept = False

    def __init__(self, learner: Learner) -> None:
        self.learner, self.name, self.exact = learner, learner.name, learner.exact

    def knows(self, kind: Kind) -> bool:
        return True

    def fits(self, model: Model) -> bool:
        return True

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        adapting.check(self.learner, sample, widest, rows)


class _Centred(_Wrapper):
    def predict_models(self, split: Split, models: Sequence[Model], x: Array) -> Array:
        sample, train, test = split.sample, split.train, split.test
        factors, values = _factors(sample), np.vstack([sample.x.T, sample.y])
        before, own = np.linalg.norm(values, axis=1), factors.among(train)
        seen = own.sizes > 0
        factors.subtract(level_means.solve(own.tables, own.sums(values[:, train]), seen), values)
        empty = np.linalg.norm(values[:, train], axis=1) <= _NOTHING_LEFT * before
        values[np.ix_(empty, train)] = 0
        held = values[:, test]
        _centre_unseen(factors.among(test), seen, held)
        values[:, test] = held
        centred = replace(sample, x=values[:-1].T, y=values[-1], kind=Numbers(), absorbed=None)
        split = replace(split, sample=centred)
        predictions = np.zeros((len(models), len(test)))
        if some := [place for place, model in enumerate(models) if model.width]:
            chosen = [models[place]._replace(intercept=True) for place in some]
            predictions[some] = predict_models(self.learner, split, chosen)
        return predictions + sample.y[test] - held[-1]

    def predict_together(
        self, splits: Sequence[Split], models: Sequence[Model]
    ) -> Iterator[Array | None]:
        sample, bases = splits[0].sample, dict(families(models))
        if not self.exact or any(model.add for model in models):
            return super().predict_together(splits, models)
        units = sample.units
        if units.clustered and all(is_nested(own, units.of_rows) for own in _factors(sample).codes):
            # Each level is held out whole, and is centred on its own means already.
            return self.learner.predict_together(splits, models)
        return _least_squares(splits, models, bases)


def _least_squares(
    splits: Sequence[Split], models: Sequence[Model], bases: dict[Model, list[int]]
) -> Iterator[Array | None]:
    """Every level's sum is 0, so its sum over the training rows is minus that over the others."""
    sample = splits[0].sample
    factors, columns = _factors(sample), np.arange(sample.x.shape[1])

    def lifted(rows: Array) -> Array:
        values = np.empty((len(columns) + 1, len(rows)))
        gather(sample.x, rows, columns, out=values[:-1])
        values[-1] = sample.y[rows]
        return values

    total = factored.gram(np.vstack([sample.x.T, sample.y]), sample.weights)
    for split in splits:
        held, values = factors.among(split.test), lifted(split.test)
        sums = -held.sums(values)
        seen = factors.sizes - held.sizes > _UNSEEN * factors.sizes
        effects = level_means.solve(factors.tables.less(held.tables), sums, seen)
        training = total - factored.gram(values, held.weights) - effects @ sums.T
        held.subtract(effects, values)
        _centre_unseen(held, seen, values)
        slopes = _slopes(training, np.diag(total), models, bases)
        yield None if slopes is None else slopes @ values[:-1] + (sample.y[split.test] - values[-1])


def _slopes(
    gram: Array, squares: Array, models: Sequence[Model], bases: dict[Model, list[int]]
) -> Array | None:
    """Models by all the columns, or None if the training rows leave some nearly dependent."""
    slopes = np.zeros((len(models), len(gram) - 1))
    for base, positions in bases.items():
        columns = base.columns[squares[base.columns] > 0]
        used = np.append(columns, -1)
        # Centred columns owe nothing to an intercept.
        bordered = np.eye(len(used) + 1)
        bordered[1:, 1:] = gram[np.ix_(used, used)]
        drops = [tuple(one for one in models[place].drop if squares[one]) for place in positions]
        scale = np.sqrt(np.append(1, squares[columns]))
        coefficients, solved = many_splits.from_grams(bordered[None], scale, columns, drops)
        if not solved[0]:
            return None
        slopes[np.ix_(np.array(positions), columns)] = coefficients[0, :, 1:]
    return slopes


class _StratifiedCox(_Wrapper):
    def predict_models(self, split: Split, models: Sequence[Model], x: Array) -> Array:
        sample = split.sample
        eta = np.zeros((len(models), len(sample.y)))
        for own, model in zip(eta, models, strict=True):
            if model.width:
                basis, _, solver = one_split.fit_base(split, model.alone())
                linear = basis.model(sample.kind, solver.coefficients)
                own[:] = sample.x[:, linear.columns] @ linear.slopes[0]
        return _risks(split, eta)

    def predict_together(
        self, splits: Sequence[Split], models: Sequence[Model]
    ) -> Iterator[Array | None]:
        bases = dict(families(models))
        if any(model.add for model in models) or not all(base.width for base in bases):
            yield from super().predict_together(splits, models)
            return
        each = [
            many_splits.fold_fits(splits, base, [models[place].drop for place in positions])
            for base, positions in bases.items()
        ]
        order = np.argsort(np.concatenate([*bases.values()]))
        for split, *fits in zip(splits, *each, strict=True):
            eta = [fit.coefficients[:, 0] @ fit.regression.q for fit in fits if fit is not None]
            yield _risks(split, np.concatenate(eta)[order]) if len(eta) == len(bases) else None


def _risks(split: Split, eta: Array) -> Array:
    """Of the test rows by the horizon, from each model's linear predictor on all the rows."""
    sample, kind = split.sample, split.sample.kind
    assert isinstance(kind, Stratified)
    strata, cox = _factors(sample).codes[0], kind.likelihood(sample.y)
    used = np.zeros(len(strata), bool)
    used[split.train] = True
    used[split.test] = ~np.isin(strata[split.test], strata[split.train])
    eta = eta - eta.mean(axis=1, keepdims=True)
    jumps = cox.jumps(eta, sample.units.row_weights * used) * (cox.sets.times <= kind.horizon)
    baselines = [np.bincount(strata[cox.sets.events], own, strata.max() + 1) for own in jumps]
    ratios = cox.risks(eta[:, split.test], np.ones(()))
    return -np.expm1(-np.array(baselines)[:, strata[split.test]] * ratios)
