"""Short cuts that fit a base model and its smaller relatives on many training sets at once.

Each yields the test predictions of every split, or None for a split that it would solve
inaccurately. That happens where the training rows leave some columns nearly dependent, or where
the maximum likelihood estimate does not exist.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.factored import among, gram
from zipinf.learners.base import Split, gather
from zipinf.learners.linear.basis import Basis, factorise, invert_factor, orthonormal
from zipinf.learners.linear.likelihood import Regression, unpenalised
from zipinf.learners.linear.one_split import BATCH_CELLS, separates
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

# A training set must keep this share of the whole sample's spread in every direction.
_LEAST_SPREAD = 1e-3
# The products are those of one step of one fold's models.
_MANY_MODELS, _MANY_PRODUCTS = 8, 800_000


def least_squares(
    splits: Sequence[Split], base: Model, drops: Sequence[tuple[int, ...]]
) -> Iterator[Array | None]:
    """A training set's Gram matrix is that of all rows, less that of its test rows.

    The splits must be whole rounds of cross-fitting, which each hold every row out once.
    """
    sample, columns = splits[0].sample, base.columns
    size = len(columns) + 1
    # Any origin near the data will do, and the predictions do not depend on it.
    centre = gather(sample.x, splits[0].test[:1000], columns).mean(axis=1, keepdims=True)
    level = sample.y[0]
    response = sample.y - level

    def lift(rows: Array) -> Array:
        """The intercept, the centred columns and the response."""
        z = np.empty((size + 1, len(rows)))
        z[0] = 1
        gather(sample.x, rows, columns, out=z[1:size])
        z[1:size] -= centre
        z[size] = response[rows]
        return z

    tested = sum(len(split.test) for split in splits)
    kept = [lift(split.test) for split in splits] if tested * size <= BATCH_CELLS else None

    def lifted(number: int) -> Array:
        """A large table's folds are lifted again each time, so that only one is ever held."""
        return lift(splits[number].test) if kept is None else kept[number]

    weights = [None if sample.weights is None else sample.weights[split.test] for split in splits]
    grams = np.array([gram(lifted(number), own) for number, own in enumerate(weights)])
    total = grams.sum(axis=0) * (len(response) / tested)
    training = np.subtract(total, grams, out=grams)

    scale = np.sqrt(np.maximum(np.diag(total)[:size], 1e-300))
    coefficients, solved = from_grams(training, scale, columns, drops)
    coefficients[:, :, 0] += level
    for number in range(len(splits)):
        yield coefficients[number] @ lifted(number)[:size] if solved[number] else None


def from_grams(
    training: Array, scale: Array, columns: Array, drops: Sequence[tuple[int, ...]]
) -> tuple[Array, list[bool]]:
    """Each split's coefficients for each model, and whether they are accurate.

    `training` has the Gram matrices of the intercept, the columns and the response.
    """
    size = len(columns) + 1
    factors = [invert_factor(one) for one in training[:, :size, :size] / np.outer(scale, scale)]
    stand_in = np.eye(size)
    transforms = np.array([stand_in if factor is None else factor for factor in factors]) / scale

    # In orthonormal coordinates each coefficient is a projection, and so is dropping columns.
    whole = (transforms @ training[:, :size, size:]).mT
    coefficients = np.repeat(whole, len(drops), axis=1)
    for positions, places in _by_width(columns, drops):
        directions = orthonormal(transforms.mT[:, places].mT)
        coefficients[:, positions] -= (whole[:, None] @ directions @ directions.mT)[:, :, 0]
    return coefficients @ transforms, [factor is not None for factor in factors]


def _by_width(
    columns: Array, drops: Sequence[tuple[int, ...]]
) -> Iterator[tuple[list[int], Array]]:
    """The models that drop equally many columns, and where those lie behind the intercept."""
    groups: dict[int, list[int]] = {}
    for position, drop in enumerate(drops):
        if drop:
            groups.setdefault(len(drop), []).append(position)
    for positions in groups.values():
        yield positions, 1 + np.searchsorted(columns, [drops[position] for position in positions])


class FoldFit(NamedTuple):
    basis: Basis
    regression: Regression
    """These two are of all the rows."""
    coefficients: Array
    """Of each model on one fold's training rows, in that basis."""


def maximum_likelihood(
    splits: Sequence[Split], base: Model, drops: Sequence[tuple[int, ...]]
) -> Iterator[Array | None]:
    for split, fit in zip(splits, fold_fits(splits, base, drops), strict=True):
        if fit is None:
            yield None
            continue
        beta, q = fit.coefficients, fit.regression.q
        eta = (beta.reshape(-1, len(q)) @ among(q, split.test)).reshape(*beta.shape[:2], -1)
        yield fit.regression.predictions(eta)


def _refit(
    sample: Sample, whole: Regression, directions: Array, weights: Array
) -> tuple[Array, Array]:
    """Many models of a large table need far fewer steps from their own fold's start and Hessian."""
    products = len(directions) * whole.likelihood.equations * whole.q.size
    if len(directions) < _MANY_MODELS or products < _MANY_PRODUCTS:
        return whole.refit(directions, weights)
    starts, found = whole.refit(np.zeros_like(directions[:1]), weights)
    answers = []
    for own, start, exists in zip(weights, starts[0], found[0], strict=True):
        if not exists:
            answers.append(whole.refit(directions, own[None]))
            continue
        rows = np.flatnonzero(own)
        likelihood = sample.kind.likelihood(sample.y[rows])
        assert likelihood is not None
        fold = Regression.of(among(whole.q, rows), likelihood, own[rows])
        fold.coefficients, fold.root = start, whole.root
        fold.root = fold.exact_root()
        answers.append(fold.refit(directions, fold.weights[None]))
    coefficients, converged = zip(*answers, strict=True)
    return np.hstack(coefficients), np.hstack(converged)


def fold_fits(
    splits: Sequence[Split], base: Model, drops: Sequence[tuple[int, ...]]
) -> Iterator[FoldFit | None]:
    """A training set is the whole sample with no weight on its test rows.

    The fit to all rows only gives the start and the curvature. Each problem is then solved to its
    own unique optimum, which does not depend on its test rows.
    """
    sample = splits[0].sample
    rows = np.arange(len(sample.y))
    if all(separates(split, base) for split in splits):
        yield from (None for _ in splits)
        return
    basis, q = factorise(Split.whole(sample), base)
    lost = [places for drop in drops if (places := basis.lost(drop)) is not None]
    regression, exists = unpenalised(q, sample.kind, sample.y, sample.weights)
    if not exists or len(lost) < len(drops):
        yield from (None for _ in splits)
        return
    directions = np.zeros((len(lost), len(q), max(1, *map(len, lost))))
    for width in set(map(len, lost)) - {0}:
        positions = [position for position, places in enumerate(lost) if len(places) == width]
        directions[positions, :, :width] = basis.directions([lost[i] for i in positions])

    step = max(1, BATCH_CELLS // (len(rows) * len(drops)))
    for first in range(0, len(splits), step):
        batch = splits[first : first + step]
        weights = np.tile(regression.weights, (len(batch), 1))
        for number, split in enumerate(batch):
            weights[number, split.test] = 0
        coefficients, converged = _refit(sample, regression, directions, weights)
        for number, split in enumerate(batch):
            share = regression.weights[split.test] / len(rows)
            spread = np.eye(len(q)) - gram(among(q, split.test), share)
            unique = invert_factor(spread, 1 / _LEAST_SPREAD) is not None
            if unique and converged[:, number].all():
                yield FoldFit(basis, regression, coefficients[:, number])
            else:
                yield None
