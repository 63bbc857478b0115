"""Wald tests in a linear regression, with the CR2 covariance and its degrees of freedom.

The estimates are c'y, for some columns c. If the errors were independent with variance 1, the
residuals e would have a covariance Ω, with a block Ω_g for each unit g. Bell and McCaffrey's CR2
estimates the covariance of c'y by V = Σ (p_g'e_g)(p_g'e_g)', with p_g = Ω_g^(-1/2) c_g, which is
then unbiased. For single rows it is HC2. Matching V to a Wishart law gives its degrees of freedom
η, and the Wald statistic of q estimates is referred to Hotelling's T²(q, η). That is Pustejovsky
and Tipton's test, and Satterthwaite's when q = 1.

Arrays of columns have the shape (tests, rows, q).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.association.signflip import positive_part
from zipinf.association.simes import simes
from zipinf.checks import Array
from zipinf.scoring.strata import share_of_freedom, stratify

# Below this variance a residual is fixed by the fit, as in a level with one row.
_FIXED = 1e-6
# η is exact if that takes few operations, or if it is small and that takes not too many.
_FEW_OPERATIONS = 2e6
_MOST_OPERATIONS = 2e9
_MOST_CELLS = 1e7
_AMPLE_FREEDOM = 200
# A contrast is thin if it has fewer degrees of freedom than this, and a third of another's.
_THIN_FREEDOM = 5
# This many contrasts, with fewer degrees of freedom than this each, are small levels of a factor.
_MANY_CONTRASTS, _SMALL_LEVEL = 4, 10
_TIED = 1e-8


class Units:
    """The rows of each independent unit."""

    def __init__(self, labels: Array | None, rows: int, strata: Array | None = None) -> None:
        self.labels, self.rows, self.strata = labels, rows, strata
        self.count = rows if labels is None else int(labels.max()) + 1

    @cached_property
    def _adder(self) -> "scipy.sparse.csr_array":
        return scipy.sparse.csr_array((np.ones(self.rows), (self.labels, np.arange(self.rows))))

    def sums(self, values: Array) -> Array:
        """Add up the second axis within units."""
        if self.labels is None:
            return values
        by_row = np.moveaxis(values, 1, 0)
        totals = self._adder @ by_row.reshape(len(by_row), -1)
        return np.moveaxis(totals.reshape(self.count, *by_row.shape[1:]), 0, 1)

    def within_strata(self, totals: Array) -> Array:
        """The units' totals, as tests by units by columns, for a stratified covariance."""
        if self.strata is None:
            return totals
        centred = totals.copy()
        for test in centred:
            stratify(test.T, self.strata)
        return centred

    @property
    def share_of_freedom(self) -> float:
        """What is left of the degrees of freedom once each stratum's mean is estimated."""
        return 1.0 if self.strata is None else share_of_freedom(self.strata, self.count)

    def blocks(self) -> Iterator[Array]:
        """For each size of unit, the rows of those units, as units by rows."""
        labels = np.arange(self.rows) if self.labels is None else self.labels
        sizes = np.bincount(labels)
        order = np.argsort(labels, kind="stable")
        starts = np.cumsum(sizes) - sizes
        for size in np.unique(sizes):
            yield order[starts[sizes == size, None] + np.arange(size)]


class _Adjusted(NamedTuple):
    """Columns c, as the covariance needs them."""

    boosted: Array
    """p = Ω_g^(-1/2) c_g."""
    seen: Array
    """Ω_g^(1/2) p_g: the part of c that the residuals can tell of. It is nearly always c."""

    def rotate(self, rotation: Array) -> "_Adjusted":
        if np.abs(rotation - np.eye(rotation.shape[-1])).max() < 1e-10:
            return self
        return _Adjusted(self.boosted @ rotation, self.seen @ rotation)


def inverse_root(matrices: Array, floor: float = 1e-12) -> Array:
    """The symmetric inverse square root, leaving out eigenvalues below the floor."""
    values, vectors = np.linalg.eigh(matrices)
    return vectors / np.sqrt(np.where(values > floor, values, np.inf))[..., None, :] @ vectors.mT


def _single_contrasts(columns: Array, thinness: Array) -> tuple[Array, Array]:
    """Unit vectors among some eigenvectors' columns, to be tested one by one, and their weights.

    Levels of equal size have equal eigenvalues, whose eigenvectors would depend on the labels.
    Each such level is then tested against the rest: its direction is that of its own rows.
    """
    parts, weights = [], []
    for tied in np.split(np.arange(len(thinness)), np.flatnonzero(np.diff(thinness) > _TIED) + 1):
        directions = np.eye(len(tied))
        if len(tied) > 1:
            lengths = np.linalg.norm(columns[:, tied], axis=1)
            longest = np.flatnonzero(lengths > lengths.max() * (1 - 1e-6))
            rows = columns[np.ix_(longest, tied)] / lengths[longest, None]
            distinct = rows[np.unique(rows.round(6), axis=0, return_index=True)[1]]
            if len(tied) <= len(distinct) <= 4 * len(tied):
                directions = distinct.T
        parts.append(directions)
        weights.append(np.full(directions.shape[1], len(tied) / directions.shape[1]))
    return scipy.linalg.block_diag(*parts), np.concatenate(weights)


class ResidualCovariance:
    """Ω = I + left right', for a design whose columns are orthonormal under the weights."""

    def __init__(self, design: Array, weights: Array | None, units: Units) -> None:
        self.units = units
        if weights is None:
            self.left, self.right = design, -design
        else:
            weighted = design * weights[:, None]
            self.left = np.hstack([design, weighted])
            self.right = np.hstack([design @ (weighted.T @ weighted) - weighted, -design])

    @cached_property
    def _diagonal(self) -> Array:
        variance = 1 + np.einsum("ij,ij->i", self.left, self.right)
        return np.where(variance > _FIXED, variance, np.inf)[:, None]

    @cached_property
    def _blocks(self) -> list[tuple[Array, Array, Array, Array]]:
        """Ω_g differs from I only along a few axes, however many rows the unit has."""
        blocks = []
        for rows in self.units.blocks():
            axes, triangle = np.linalg.qr(self.left[rows])
            identity = np.eye(axes.shape[-1])
            core = identity + triangle @ self.right[rows].mT @ axes
            root = inverse_root(core, _FIXED)
            blocks.append((rows, axes, root - identity, root @ core @ root - identity))
        return blocks

    def adjust(self, columns: Array) -> _Adjusted:
        if self.units.labels is None:
            free = np.isfinite(self._diagonal)
            seen = columns if free.all() else columns * free
            return _Adjusted(columns / np.sqrt(self._diagonal), seen)
        boosted, seen = columns.copy(), columns.copy()
        for rows, axes, boost, loss in self._blocks:
            along = axes.mT @ columns[:, rows]
            boosted[:, rows] += axes @ (boost @ along)
            seen[:, rows] += axes @ (loss @ along)
        return _Adjusted(boosted, seen)

    def shares(self, columns: Array) -> Array:
        """Each unit's sum of squares."""
        return self.units.sums(np.einsum("tiq,tiq->ti", columns, columns))

    def freedom(self, adjusted: _Adjusted) -> Array:
        """η = q (q + 1) / Σ Var(V_st), for columns that make E[V] = I."""
        _, rows, q = adjusted.boosted.shape
        # A bound on the sum. It is exact for one level's mean, and close where leverage is low.
        spread = 2 * np.vecdot(self.shares(adjusted.seen), self.shares(adjusted.boosted))
        width = self.left.shape[1] * q
        side = min(width, self.units.count * q)
        operations = rows * width + self.units.count * width * side
        if max(side**2, rows * max(width, q * q)) <= _MOST_CELLS:
            exact = np.full(len(spread), operations <= _FEW_OPERATIONS)
            if operations <= _MOST_OPERATIONS:
                exact |= q * (q + 1) / spread < _AMPLE_FREEDOM * q
            tests = np.flatnonzero(exact)
            step = int(max(1, _MOST_CELLS / 10 // max(side**2, rows * width)))
            for start in range(0, len(tests), step):
                some = tests[start : start + step]
                spread[some] = self._spread(adjusted.boosted[some])
        return q * (q + 1) / spread

    def _spread(self, boosted: Array) -> Array:
        """Σ over pairs of units of f(p_g' Ω_gh p_h), where f(B) = tr B² + (tr B)²."""

        def by_unit(factor: Array) -> Array:
            return self.units.sums(factor[..., None] * boosted[:, :, None, :])

        def f(blocks: Array) -> Array:
            squares = np.einsum("tgab,tgba->t", blocks, blocks)
            return squares + np.sum(np.einsum("tgaa->tg", blocks) ** 2, axis=1)

        left, right, own = by_unit(self.left), by_unit(self.right), by_unit(boosted)
        tests, units, k, q = left.shape
        if units < k:
            pairs = np.einsum("tgka,thkb->tghab", left, right, optimize=True)
            total = f(pairs.reshape(tests, -1, q, q))
        else:
            # The same sum, with the units added up first.
            flat = left.reshape(tests, units, -1), right.reshape(tests, units, -1)
            first, second = ((side.mT @ side).reshape(tests, k, q, k, q) for side in flat)
            total = np.sum(first * (second + second.swapaxes(2, 4)), axis=(1, 2, 3, 4))
        # So far Ω has lacked its I, which adds p_g'p_g where g = h.
        same = np.einsum("tgka,tgkb->tgab", left, right)
        return total - f(same) + f(same + own)


class Modelled(NamedTuple):
    """For a response that is scaled to have variance 1 under the null model."""

    observations: Units
    """The rows that stand for one row of the table: one for each equation."""
    full: Array
    """Each observation's covariance matrix under the full model, on that scale."""


@dataclass(frozen=True)
class Regression:
    """A fitted least squares problem. `design` has orthonormal columns under the weights."""

    design: Array
    weights: Array | None
    response: Array
    units: Units
    modelled: Modelled | None = None

    @cached_property
    def coefficients(self) -> Array:
        weighted = self.response if self.weights is None else self.response * self.weights
        return weighted @ self.design

    @cached_property
    def residuals(self) -> Array:
        return self.response - self.design @ self.coefficients

    @cached_property
    def _omega(self) -> ResidualCovariance:
        return ResidualCovariance(self.design, self.weights, self.units)

    def p_values(self, directions: Array) -> Array:
        """Are the coefficients 0 along some orthonormal directions, given as tests by k by q?

        NaN where only one unit tells of them, so that their variance cannot be estimated.
        """
        tests, k, q = directions.shape
        flat = directions.mT.reshape(-1, k) @ self.design.T
        columns = flat.reshape(tests, q, -1).mT
        estimates = (self.coefficients @ directions)[:, None]
        if self.weights is not None:
            columns = columns * self.weights[:, None]
            whiten = inverse_root(columns.mT @ columns)
            columns, estimates = columns @ whiten, estimates @ whiten
        if q == 1:
            return self._test(columns, estimates)
        each = (self._test_in_parts(columns[[t]], estimates[[t]]) for t in range(tests))
        return np.fromiter(each, float)

    def _test(self, columns: Array, estimates: Array) -> Array:
        """Hotelling's test of estimates whose covariance is I when the errors' is."""
        q = columns.shape[2]
        adjusted = self._omega.adjust(columns)
        expected = adjusted.seen.mT @ adjusted.seen
        known = np.linalg.eigvalsh(expected)[:, 0] > 0.5
        if not known.all():
            p_values = np.full(len(columns), np.nan)
            if known.any():
                p_values[known] = self._test(columns[known], estimates[known])
            return p_values
        adjusted = adjusted.rotate(inverse_root(expected))
        covariance = self._covariance(adjusted.boosted, self.units)
        if self.modelled is not None:
            covariance = self._tempered(covariance, columns, self.modelled)
        # An exact fit leaves residuals of rounding error, which must not pass for precision.
        covariance += np.eye(q) * (1e-24 * (self.response @ self.response) + 1e-300)
        wald = (estimates @ np.linalg.solve(covariance, estimates.mT))[:, 0, 0]
        freedom = self._omega.freedom(adjusted) * self.units.share_of_freedom
        left = freedom - q + 1 if q == 1 else np.where(freedom >= q, freedom - q + 1, np.nan)
        return scipy.special.fdtrc(q, left, np.maximum(wald, 0) * left / (freedom * q))

    def _covariance(self, boosted: Array, units: Units) -> Array:
        scores = units.within_strata(units.sums(boosted * self.residuals[:, None]))
        return scores.mT @ scores

    def _tempered(self, covariance: Array, columns: Array, modelled: Modelled) -> Array:
        """Bring in the model's variance, where a few events would otherwise set the robust one.

        A rare level with no events has almost no residual variance, so whatever single
        observations show less than the null model's I is added. One with many events has a large
        variance because of the very effect that is tested. Of the excess that the full model
        explains, only a third is kept, as the likelihood ratio test does to second order.
        """
        identity, apart = np.eye(columns.shape[2]), covariance
        if modelled.observations is not self.units:
            omega = ResidualCovariance(self.design, self.weights, modelled.observations)
            apart = self._covariance(omega.adjust(columns).boosted, modelled.observations)
        shortfall = positive_part(identity - apart)
        excess = apart + shortfall - identity

        by_row = columns.reshape(len(columns), *modelled.full.shape[:2], -1)
        varied = np.einsum("iab,tibq->tiaq", modelled.full, by_row).reshape(columns.shape)
        predicted = positive_part(columns.mT @ varied - identity)
        kept = excess / 3 + positive_part(excess - predicted) * 2 / 3
        rescale = np.linalg.inv(inverse_root(identity + kept)) @ inverse_root(identity + excess)
        return rescale @ (covariance + shortfall) @ rescale.mT

    def _classical(self, estimates: Array) -> float:
        """The F test, which takes all errors to have one variance."""
        freedom = self.design.shape[0] - self.design.shape[1]
        noise = self.residuals @ self.residuals / freedom + 1e-300
        return scipy.special.fdtrc(len(estimates), freedom, np.mean(estimates**2) / noise)

    def _test_in_parts(self, columns: Array, estimates: Array) -> float:
        """One test of several estimates.

        Hotelling's law gives all contrasts the same degrees of freedom. Where a few have far
        fewer, as a rare level has, it rejects too often. Those are tested one by one, and so are
        all if there are more of them than degrees of freedom. Simes's rule joins the parts.

        Among many small levels, one will have a tiny variance by chance, and the law's tail is
        too light. The p-value is then at least that of the classical F test.
        """
        adjusted = self._omega.adjust(columns)
        seen = adjusted.seen[0]
        expected, axes = np.linalg.eigh(seen.T @ seen)
        if expected[-1] <= 0.5:
            return np.nan
        known = np.eye(len(axes)) if expected[0] > 0.5 else axes[:, expected > 0.5]
        shares = self._omega.shares(adjusted.boosted @ known)[0]
        shares = shares if self.units.labels is None else shares[self.units.labels]
        # Each eigenvalue is about 1/η for its contrast.
        thinness, axes = np.linalg.eigh(known.T @ ((seen.T * shares) @ seen) @ known)
        columns, estimates = columns @ (known @ axes), estimates @ (known @ axes)

        thin = thinness > max(1 / _THIN_FREEDOM, 3 * thinness[0]) + _TIED
        together = self._test(columns[..., ~thin], estimates[..., ~thin])
        if np.isnan(together[0]):
            thin[:], together = True, together[:0]
        small_levels = np.sum(thinness[~thin] > 1 / _SMALL_LEVEL + _TIED) >= _MANY_CONTRASTS
        if small_levels and self.units.labels is None and self.modelled is None:
            together = np.maximum(together, self._classical(estimates[0, 0, ~thin]))
        if not thin.any():
            return together[0]
        parts, weights = _single_contrasts(columns[0][:, thin], thinness[thin])
        apart = self._test((columns[..., thin] @ parts).T, (estimates[..., thin] @ parts).T)
        weights = np.concatenate([weights, np.full(len(together), np.sum(~thin))])
        return simes(np.nan_to_num(np.concatenate([apart, together]), nan=1.0), weights)
