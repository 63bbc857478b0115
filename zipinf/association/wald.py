"""Wald tests with the CR2 covariance, and what we do where a contrast rests on few rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.multiplicity import simes
from zipinf.variance.freedom import hotelling
from zipinf.variance.matrices import inverse_root, positive_part
from zipinf.variance.sandwich import ResidualCovariance
from zipinf.variance.units import Units

# A contrast is thin if it has fewer degrees of freedom than this, and a third of another's.
_THIN_FREEDOM = 5
# This many contrasts, with fewer degrees of freedom than this each, are small levels of a factor.
_MANY_CONTRASTS, _SMALL_LEVEL = 4, 10
_TIED = 1e-8
# The residuals must tell of more than this share of a contrast's variance.
_TOLD = 0.5 + _TIED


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


class Modelled(NamedTuple):
    """For a response that is scaled to have variance 1 under the null model."""

    observations: Units
    """The rows that stand for one row of the table: one for each equation."""
    full: Array
    """Each observation's covariance matrix under the full model, on that scale."""


@dataclass(frozen=True)
class WaldTests:
    """A fitted least squares problem. `design` has orthonormal columns under the weights."""

    design: Array
    response: Array
    units: Units
    modelled: Modelled | None = None

    @cached_property
    def coefficients(self) -> Array:
        weighted = self.response * self.units.row_weights
        return weighted @ self.design

    @cached_property
    def residuals(self) -> Array:
        return self.response - self.design @ self.coefficients

    @cached_property
    def _omega(self) -> ResidualCovariance:
        return ResidualCovariance(self.design, self.units)

    def p_values(self, directions: Array) -> Array:
        """Are the coefficients 0 along some orthonormal directions, given as tests by k by q?

        NaN where only one unit tells of them, so that their variance cannot be estimated.
        """
        tests, k, q = directions.shape
        flat = directions.mT.reshape(-1, k) @ self.design.T
        columns = flat.reshape(tests, q, -1).mT
        estimates = (self.coefficients @ directions)[:, None]
        if self.units.weights is not None:
            columns = columns * self.units.weights[:, None]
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
        expected = adjusted.visible.mT @ adjusted.visible
        known = np.linalg.eigvalsh(expected)[:, 0] > _TOLD
        if not known.all():
            p_values = np.full(len(columns), np.nan)
            if known.any():
                p_values[known] = self._test(columns[known], estimates[known])
            return p_values
        adjusted = adjusted.rotate(inverse_root(expected))
        covariance = self._omega.covariance(adjusted.corrected, self.residuals)
        if self.modelled is not None:
            covariance = self._tempered(covariance, columns, self.modelled)
        # An exact fit leaves residuals of rounding error, which must not pass for precision.
        covariance += np.eye(q) * (1e-24 * (self.response @ self.response) + 1e-300)
        wald = (estimates @ np.linalg.solve(covariance, estimates.mT))[:, 0, 0]
        return hotelling(wald, q, self._omega.freedom(adjusted))

    def _tempered(self, covariance: Array, columns: Array, modelled: Modelled) -> Array:
        """Bring in the model's variance, where a few events would otherwise set the robust one.

        A rare level with no events has almost no residual variance, so whatever single
        observations show less than the null model's I is added. One with many events has a large
        variance because of the very effect that is tested. Of the excess that the full model
        explains, only a third is kept, as the likelihood ratio test does to second order.
        """
        identity, apart = np.eye(columns.shape[2]), covariance
        if modelled.observations is not self.units:
            omega = ResidualCovariance(self.design, modelled.observations)
            apart = omega.covariance(omega.adjust(columns).corrected, self.residuals)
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
        visible = adjusted.visible[0]
        expected, axes = np.linalg.eigh(visible.T @ visible)
        if expected[-1] <= _TOLD:
            return np.nan
        known = np.eye(len(axes)) if expected[0] > _TOLD else axes[:, expected > _TOLD]
        shares = self._omega.shares(adjusted.corrected @ known)[0]
        shares = self.units.by_row(shares)
        # Each eigenvalue is about 1/η for its contrast.
        thinness, axes = np.linalg.eigh(known.T @ ((visible.T * shares) @ visible) @ known)
        columns, estimates = columns @ (known @ axes), estimates @ (known @ axes)

        thin = thinness > max(1 / _THIN_FREEDOM, 3 * thinness[0]) + _TIED
        together = self._test(columns[..., ~thin], estimates[..., ~thin])
        if np.isnan(together[0]):
            thin[:], together = True, together[:0]
        small_levels = np.sum(thinness[~thin] > 1 / _SMALL_LEVEL + _TIED) >= _MANY_CONTRASTS
        if small_levels and not self.units.clustered and self.modelled is None:
            together = np.maximum(together, self._classical(estimates[0, 0, ~thin]))
        if not thin.any():
            return together[0]
        parts, weights = _single_contrasts(columns[0][:, thin], thinness[thin])
        apart = self._test((columns[..., thin] @ parts).T, (estimates[..., thin] @ parts).T)
        weights = np.concatenate([weights, np.full(len(together), np.sum(~thin))])
        return simes(np.nan_to_num(np.concatenate([apart, together]), nan=1.0), weights)
