"""The CR2 covariance of estimates in a linear regression, and its degrees of freedom.

The estimates are c'y, for some columns c. If the errors were independent with variance 1, the
residuals e would have a covariance Ω, with a block Ω_g for each unit g. Bell and McCaffrey's CR2
estimates the covariance of c'y by V = Σ (p_g'e_g)(p_g'e_g)', with p_g = Ω_g^(-1/2) c_g, which is
then unbiased. For single rows it is HC2. Matching V to a Wishart law gives its degrees of freedom
η, and the Wald statistic of q estimates is referred to Hotelling's T²(q, η). That is Pustejovsky
and Tipton's test, and Satterthwaite's when q = 1.

Arrays of columns have the shape (tests, rows, q).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.variance import products
from zipinf.variance.matrices import inverse_root
from zipinf.variance.products import Design
from zipinf.variance.units import Units

# Below this variance a residual is fixed by the fit, as in a level with one row.
_FIXED = 1e-6
# η is exact if that takes few operations, or if it is small and that takes not too many.
_FEW_OPERATIONS = 2e6
_MOST_OPERATIONS = 4e9
_MOST_CELLS = 1e7
_BLOCK_CELLS = 1_000_000
_AMPLE_FREEDOM = 200
# For a cluster with less leverage than this, Ω_g^(-1/2) is (3 - Ω_g) / 2 to within 4e-7.
_SLIGHT = 1e-3


class Adjusted(NamedTuple):
    """Columns c, as the covariance needs them."""

    corrected: Array
    """p = Ω_g^(-1/2) c_g."""
    visible: Array
    """Ω_g^(1/2) p_g: the part of c that the residuals can tell of. It is nearly always c."""

    def rotate(self, rotation: Array) -> "Adjusted":
        if np.abs(rotation - np.eye(rotation.shape[-1])).max() < 1e-10:
            return self
        return Adjusted(self.corrected @ rotation, self.visible @ rotation)


class _Block(NamedTuple):
    """Some clusters of one size. The matrices are in the coordinates of any axes."""

    rows: Array
    axes: Array | None
    correction: Array
    """Ω_g^(-1/2) - I."""
    loss: Array | None
    """What the fit has fixed, as minus a projection, if anything."""


class ResidualCovariance:
    """Ω = I + left right', for a design whose columns are orthonormal under the weights."""

    def __init__(self, design: Design, units: Units) -> None:
        self.design, self.units = design, units
        self.width = design.shape[1] * (1 if units.weights is None else 2)

    @cached_property
    def spread(self) -> Array:
        """The coefficients' covariance under weights, if the errors have variance 1."""
        return products.gram(self.design, self.units.row_weights**2)

    def _factors(self, rows: Array) -> tuple[Array, Array]:
        """Some rows of left and of right."""
        design = self.design[rows]
        if self.units.weights is None:
            return design, -design
        weighted = design * self.units.weights[rows, None]
        left, right = [design, weighted], [design @ self.spread - weighted, -design]
        return np.concatenate(left, axis=-1), np.concatenate(right, axis=-1)

    @cached_property
    def _whole(self) -> tuple[Array, Array]:
        if self.units.weights is None and isinstance(self.design, np.ndarray):
            return self.design, -self.design
        return self._factors(np.arange(len(self.design)))

    @cached_property
    def _diagonal(self) -> Array:
        variance = 1 + np.einsum("ij,ij->i", *self._whole)
        return np.where(variance > _FIXED, variance, np.inf)[:, None]

    @cached_property
    def _slight(self) -> Array:
        """Whether each cluster has slight leverage. `adjust` leaves those to `eased`."""
        if self.design.shape[1] > 10 * _SLIGHT * self.units.count:
            return np.zeros(self.units.count, bool)
        left, right = (self.units.totals(np.einsum("ij,ij->i", one, one)) for one in self._whole)
        return left * right < _SLIGHT**2

    def eased(self, residuals: Array) -> Array:
        """Ω_g^(-1/2) e_g for the slight clusters. As p_g'e_g is symmetric, one e serves every c."""
        if not self.units.clustered or not self._slight.any():
            return residuals
        eased = residuals.copy()
        for left, right in zip(*(factor.T for factor in self._whole), strict=True):
            totals = self.units.totals(right * residuals) * self._slight / 2
            eased -= left * self.units.by_row(totals)
        return eased

    @cached_property
    def _blocks(self) -> list[_Block]:
        blocks = []
        for alike in self.units.blocks(~self._slight):
            step = max(1, _BLOCK_CELLS // (alike.shape[1] * self.width))
            blocks += [self._block(alike[at : at + step]) for at in range(0, len(alike), step)]
        return blocks

    def _block(self, rows: Array) -> _Block:
        """Ω_g differs from I only along a few axes, however many rows the unit has."""
        axes, (left, right) = None, self._factors(rows)
        if rows.shape[1] > self.width:
            axes, left = np.linalg.qr(left)
            right = axes.mT @ right
        identity = np.eye(left.shape[1])
        core = identity + left @ right.mT
        root = inverse_root(core, _FIXED)
        loss = root @ core @ root - identity
        return _Block(rows, axes, root - identity, loss if np.abs(loss).max() > 1e-8 else None)

    def adjust(self, columns: Array) -> Adjusted:
        if not self.units.clustered:
            free = np.isfinite(self._diagonal)
            visible = columns if free.all() else columns * free
            return Adjusted(columns / np.sqrt(self._diagonal), visible)
        if not self._blocks:
            return Adjusted(columns, columns)
        tests, size, q = columns.shape
        flat = columns.swapaxes(0, 1).reshape(size, -1)
        corrected = flat.copy()
        visible = flat.copy() if any(one.loss is not None for one in self._blocks) else flat
        for rows, axes, correction, loss in self._blocks:
            along = flat[rows] if axes is None else axes.mT @ flat[rows]
            for target, change in ((corrected, correction), (visible, loss)):
                if change is not None:
                    target[rows] += change @ along if axes is None else axes @ (change @ along)
        return Adjusted(
            *(one.reshape(size, tests, q).swapaxes(0, 1) for one in (corrected, visible))
        )

    def shares(self, columns: Array) -> Array:
        """Each unit's sum of squares."""
        return self.units.totals(np.einsum("tiq,tiq->ti", columns, columns))

    def freedom(self, adjusted: Adjusted) -> Array:
        """η = q (q + 1) / Σ Var(V_st), for columns that make E[V] = I."""
        _, rows, q = adjusted.corrected.shape
        # A bound on the sum. It is exact for one level's mean, and close where leverage is low.
        spread = 2 * np.vecdot(self.shares(adjusted.visible), self.shares(adjusted.corrected))
        width = self.width * q
        side = min(width, self.units.count * q)
        operations = rows * width + self.units.count * width * side
        if max(side**2, rows * max(width, q * q)) <= _MOST_CELLS:
            exact = np.full(len(spread), operations <= _FEW_OPERATIONS)
            small = q * (q + 1) / spread < _AMPLE_FREEDOM * q
            if operations * small.sum() <= _MOST_OPERATIONS:
                exact |= small
            tests = np.flatnonzero(exact)
            step = int(max(1, _MOST_CELLS / 10 // max(side**2, rows * width)))
            for start in range(0, len(tests), step):
                some = tests[start : start + step]
                spread[some] = self._spread(adjusted.corrected[some])
        return q * (q + 1) / spread * self.units.share_of_freedom

    def _spread(self, corrected: Array) -> Array:
        """Σ over pairs of units of f(p_g' Ω_gh p_h), where f(B) = tr B² + (tr B)²."""

        def by_unit(factor: Array) -> Array:
            return self.units.totals(factor[..., None] * corrected[:, :, None, :], axis=1)

        def f(blocks: Array) -> Array:
            squares = np.einsum("tgab,tgba->t", blocks, blocks)
            return squares + np.sum(np.einsum("tgaa->tg", blocks) ** 2, axis=1)

        left, right, own = map(by_unit, (*self._whole, corrected))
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
