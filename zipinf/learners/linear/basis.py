"""Orthonormal coordinates for a linear model's columns on its training rows.

With z the intercept and the centred columns, q = transform @ z has orthonormal rows. The model
that lacks column j is then the set of coefficients orthogonal to transform[:, j], so one
factorisation answers for every subset.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.factored import Coordinates, Factored
from zipinf.learners.base import Split, gather
from zipinf.learners.predictors import LinearModel
from zipinf.sample.kinds.base import Kind
from zipinf.sample.models import Model

# The Gram matrix squares the condition number: past this inflation factor it loses the 8th digit.
_MAX_INFLATION = 1e6
_RANK_TOLERANCE = 1e-10
_MANY_COLUMNS, _SPARSE = 200, 0.05


class Beyond(NamedTuple):
    """What to make of a row in which the columns are not tied as they are in the training rows.

    There, x[others] = z @ ties. A row's z is moved by pull @ (x[others] - z @ ties).
    """

    others: Array
    ties: Array
    pull: Array
    involved: frozenset[int]
    """All the columns in those ties."""


@dataclass(frozen=True)
class Basis:
    columns: Array
    """The linearly independent columns of the design that it uses."""
    centre: Array
    intercept: bool
    transform: Array
    spare: Array
    """The columns left out because the others span them."""
    links: Array
    """Which of `columns` (rows) each of `spare` depends on, and by how much."""
    links_hold: bool = True
    """Whether those dependences also hold in the new rows that it was made for."""
    beyond: Beyond | None = None

    @cached_property
    def places(self) -> dict[int, int]:
        return {column: place for place, column in enumerate(self.columns.tolist())}

    def lift(self, x: Array, rows: Array | None = None) -> Array:
        """z for some rows of the design, or for all that `x` has."""
        rows = np.arange(len(x)) if rows is None else rows
        z = _uncentred(x, rows, self.columns, self.intercept)
        z[int(self.intercept) :] -= self.centre[:, None]
        if self.beyond is not None:
            others, ties, pull, _ = self.beyond
            z += pull @ (gather(x, rows, others) - ties.T @ z)
        return z

    def model(self, kind: Kind, coefficients: Array, level: float = 0.0) -> LinearModel:
        """The model whose linear predictor is level + coefficients @ q."""
        on_z = coefficients @ self.transform
        columns, centre = self.columns, self.centre
        if self.beyond is not None:
            others, ties, pull, _ = self.beyond
            on_others = on_z @ pull
            on_z = np.hstack([on_z - on_others @ ties.T, on_others])
            columns, centre = np.append(columns, others), np.append(centre, np.zeros(len(others)))
        if self.intercept:
            intercepts, slopes = on_z[:, 0], on_z[:, 1:]
        else:
            intercepts, slopes = np.zeros(len(on_z)), on_z
        return LinearModel(kind, columns, centre, intercepts + level, slopes)

    def lost(self, drop: tuple[int, ...]) -> list[int] | None:
        """Which columns of `transform` a model that drops these must be orthogonal to.

        None when spare columns partly stand in for them: that model needs a basis of its own.
        """
        if self.beyond is not None and not self.beyond.involved.isdisjoint(drop):
            return None
        places = [self.places[column] for column in drop if column in self.places]
        if len(self.spare) and places:
            links = self.links[places][:, ~np.isin(self.spare, drop)]
            if rank := np.sum(np.linalg.svd(links, compute_uv=False) > 1e-7):
                return [] if rank == len(places) and self.links_hold else None
        return [place + self.intercept for place in places]

    def directions(self, lost: list[list[int]]) -> Array:
        """For each model, orthonormal columns that span what it lacks."""
        return orthonormal(self.transform.T[np.array(lost)].mT)


def orthonormal(matrices: Array) -> Array:
    """Orthonormal columns with the same span, for each of a stack of matrices."""
    if matrices.shape[-1] == 1:
        return matrices / np.linalg.norm(matrices, axis=-2, keepdims=True)
    return np.linalg.qr(matrices)[0]


def _uncentred(x: Array, rows: Array, columns: Array, intercept: bool) -> Array:
    z = np.empty((len(columns) + intercept, len(rows)))
    z[: int(intercept)] = 1
    gather(x, rows, columns, out=z[int(intercept) :])
    return z


def invert_factor(gram: Array, most: float = _MAX_INFLATION) -> Array | None:
    """The inverse Cholesky factor, or None if the inverse has a diagonal entry above `most`."""
    if not len(gram):
        return gram
    factor, failed = scipy.linalg.lapack.dpotrf(gram, lower=True, clean=True)
    if failed:
        return None
    inverse = scipy.linalg.lapack.dtrtri(factor, lower=True)[0]
    return inverse if np.einsum("ij,ij->j", inverse, inverse).max() <= most else None


def _independent(columns: Array, centre: Array, intercept: bool, transform: Array) -> Basis:
    spare, links = columns[:0], np.empty((len(columns), 0))
    return Basis(columns, centre, intercept, transform, spare, links)


def _shares(rows: int, weights: Array | None) -> Array:
    return np.full(rows, 1 / rows) if weights is None else weights / weights.sum()


def _varies(centre: Array, scale: Array) -> Array:
    """False for a constant, up to rounding."""
    return scale > 1e-12 * np.abs(centre)


def moments(columns: Array, weights: Array | None, intercept: bool = True) -> tuple[Array, Array]:
    """The centre and scale of each row. A constant has infinite scale, so it standardises to 0."""
    shares = _shares(columns.shape[1], weights)
    centre = columns @ shares if intercept else np.zeros(len(columns))
    deviations = columns - centre[:, None]
    scale = np.sqrt(np.square(deviations, out=deviations) @ shares)
    return centre, np.where(_varies(centre, scale), scale, np.inf)


def factorise(split: Split, model: Model, new: Array | None = None) -> tuple[Basis, Coordinates]:
    """The basis from the training rows themselves, and those rows in it (q)."""
    columns, weights, n = model.columns, split.weights, len(split.train)
    first = int(model.intercept)
    z = _uncentred(split.sample.x, split.train, columns, model.intercept)
    centre = z[1:] @ _shares(n, weights) if model.intercept else np.zeros(len(columns))
    if (found := _of_indicators(z, centre, weights, model)) is not None:
        return found
    z[first:] -= centre[:, None]
    weighted = z if weights is None else z * np.sqrt(weights)
    gram = weighted @ weighted.T / n
    scale = np.sqrt(np.diag(gram))
    varies = _varies(centre, scale[first:])
    if not varies.all():
        return factorise(split, Model.of(columns[varies], model.intercept), new)
    inverse = invert_factor(gram / scale / scale[:, None])
    if inverse is not None:
        basis = _independent(columns, centre, model.intercept, inverse / scale)
        return basis, basis.transform @ z
    triangle = np.linalg.qr(weighted.T, mode="r") / (scale * np.sqrt(n))
    whole = _independent(columns, centre, model.intercept, np.empty(0))
    basis = _reveal_rank(whole, triangle, scale, split.sample.x[:0] if new is None else new)
    return basis, basis.transform @ basis.lift(split.sample.x, split.train)


def _of_indicators(
    z: Array, centre: Array, weights: Array | None, model: Model
) -> tuple[Basis, Factored] | None:
    """As `factorise`, by sparse products, if the columns are many, mostly 0, and independent."""
    if len(z) < _MANY_COLUMNS or not model.intercept or np.mean(z[:, :50] != 0) > _SPARSE:
        return None
    places, rows = np.nonzero(z)
    values, counts = z[places, rows], np.bincount(places, minlength=len(z))
    # Only a column with no 0 could lose digits by being centred after the products are taken.
    means = np.append(0, centre)
    early = means * (counts == z.shape[1])
    used = counts > 0
    entries = values - early[places], (rows, (np.cumsum(used) - 1)[places])
    sparse = scipy.sparse.csr_array(entries, shape=(z.shape[1], used.sum()))

    late = (means - early)[used]
    gram = (sparse.T @ (sparse * _shares(z.shape[1], weights)[:, None])).toarray()
    gram[1:, 1:] -= np.outer(late[1:], late[1:])
    gram[0, 1:] = gram[1:, 0] = 0
    scale = np.sqrt(np.maximum(np.diag(gram), 0))
    if not _varies(means[used], scale).all():
        return None
    if (inverse := invert_factor(gram / scale / scale[:, None])) is None:
        return None
    basis = _independent(model.columns[used[1:]], centre[used[1:]], True, inverse / scale)
    loadings = basis.transform.copy()
    loadings[:, 0] -= loadings @ late
    return basis, Factored(loadings, sparse.T)


def _reveal_rank(whole: Basis, triangle: Array, scale: Array, new: Array) -> Basis:
    """`whole` has all the columns, and `triangle` is the R of their QR decomposition."""
    first = int(whole.intercept)
    # Earlier columns win ties, as in R, so that rounding does not choose among duplicates.
    favour = 1 + 1e-9 * np.arange(len(whole.columns), 0, -1)
    pivoted, order = scipy.linalg.qr(triangle[first:, first:] * favour, mode="r", pivoting=True)
    rank = int(np.sum(np.abs(np.diag(pivoted)) > _RANK_TOLERANCE))
    kept, spare = np.sort(order[:rank]), np.sort(order[rank:])

    kept_in_z = np.concatenate([np.arange(first), kept + first])
    orthogonal, factor = np.linalg.qr(triangle[:, kept_in_z])
    positive = factor * np.sign(np.diag(factor))[:, None]
    inverse = scipy.linalg.solve_triangular(positive, np.eye(len(kept_in_z)))

    links = scipy.linalg.solve_triangular(factor, orthogonal.T @ triangle[:, spare + first])
    test = whole.lift(new) / scale[:, None]
    return Basis(
        columns=whole.columns[kept],
        centre=whole.centre[kept],
        intercept=whole.intercept,
        transform=inverse.T / scale[kept_in_z],
        spare=whole.columns[spare],
        links=links[first:],
        links_hold=np.allclose(links.T @ test[kept_in_z], test[spare + first], rtol=0, atol=1e-7),
    )


def border(
    split: Split, basis: Basis, q: Coordinates, x_test: Array, q_test: Array, added: Array
) -> tuple[Array, Array, Array]:
    """Orthonormal coordinates for what each model's added columns hold beyond the basis.

    `added` is models by columns. Returns training and test coordinates, and for each model
    whether its columns are far enough from dependent for them to be accurate.
    """
    shares = _shares(q.shape[1], split.weights)
    train = gather(split.sample.x, split.train, added.ravel())
    test = x_test.T[added.ravel()]
    centre, scale = moments(train, split.weights, basis.intercept)
    train = (train - centre[:, None]) / scale[:, None]
    test = (test - centre[:, None]) / scale[:, None]

    loadings = (train * shares) @ q.T
    train = (train - loadings @ q).reshape(*added.shape, -1)
    test = (test - loadings @ q_test).reshape(*added.shape, -1)

    variances, axes = np.linalg.eigh((train * shares) @ train.mT)
    sound = variances[:, 0] > 1 / _MAX_INFLATION
    spreads = np.sqrt(np.where(sound[:, None], variances, np.inf))
    whiten = axes.mT / spreads[..., None]
    return whiten @ train, whiten @ test, sound
