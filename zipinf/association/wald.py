"""Wald tests with the CR2 covariance, and what we do where a contrast rests on few rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.factored import Coordinates
from zipinf.multiplicity import simes
from zipinf.variance import products, signflip
from zipinf.variance.freedom import hotelling
from zipinf.variance.matrices import inverse_root
from zipinf.variance.products import Design
from zipinf.variance.sandwich import Adjusted, ResidualCovariance
from zipinf.variance.units import Units

# A contrast is thin if it has fewer degrees of freedom than this, and a third of another's.
_THIN = 5
# This many contrasts, with fewer degrees of freedom than this each, are small levels of a factor.
_MANY_LEVELS, _SMALL_LEVEL = 4, 10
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


class Estimates(NamedTuple):
    """Of q combinations of the coefficients, for each of some tests.

    The covariance is NaN where only one unit tells of them.
    """

    values: Array
    covariance: Array
    df: Array

    def p_values(self) -> Array:
        """Hotelling's test that all q are 0."""
        q = self.values.shape[1]
        if q == 1:
            return hotelling(self.values[:, 0] ** 2 / self.covariance[:, 0, 0], q, self.df)
        solved = np.linalg.solve(self.covariance, self.values[..., None])[..., 0]
        return hotelling(np.vecdot(self.values, solved), q, self.df)


@dataclass(frozen=True)
class WaldTests:
    """A fitted least squares problem. `design` has orthonormal columns under the weights.

    Directions in the coefficients are given as tests by coefficients by q.
    """

    design: Design
    coefficients: Array
    residuals: Array
    units: Units
    remainder: Array | None = None
    """Where it stands for another fit, each row's influence on that, less its influence here."""

    @classmethod
    def of(cls, design: Coordinates, response: Array, units: Units) -> "WaldTests":
        coefficients = (response * units.row_weights) @ design
        return cls(design, coefficients, response - design @ coefficients, units)

    @cached_property
    def _omega(self) -> ResidualCovariance:
        return ResidualCovariance(self.design, self.units.stretches())

    @cached_property
    def _eased(self) -> Array:
        return self._omega.eased(self.residuals)

    @cached_property
    def _rounding(self) -> float:
        """An exact fit leaves residuals of rounding error, which must not pass for precision."""
        total = self.coefficients @ self.coefficients + self.residuals @ self.residuals
        return float(1e-24 * total + 1e-300)

    def _modelled(self, directions: Array) -> Array:
        """The estimates' covariance, if the errors have variance 1."""
        if self.units.weights is None:
            return directions.mT @ directions
        return directions.mT @ self._omega.spread @ directions

    def columns(self, directions: Array) -> Array:
        """c, as tests by rows by q. The estimates are c'y."""
        tests, k, q = directions.shape
        flat = directions.mT.reshape(-1, k)
        if isinstance(self.design, np.ndarray):
            columns = (flat @ self.design.T).reshape(tests, q, -1).mT
        else:
            columns = (self.design @ flat.T).reshape(-1, tests, q).swapaxes(0, 1)
        return columns if self.units.weights is None else columns * self.units.weights[:, None]

    def scores(self, directions: Array, columns: Array) -> Array:
        """Each row's influence on the estimates, from c or from its corrected form."""
        scores = columns * self._eased[:, None]
        return scores if self.remainder is None else scores + self.remainder @ directions

    def estimate(self, directions: Array) -> Estimates:
        """Several directions of one test must be orthonormal."""
        sizes, axes = np.linalg.eigh(self._modelled(directions))
        whiten, back = axes / np.sqrt(sizes)[:, None], np.sqrt(sizes)[..., None] * axes.mT
        standard = directions @ whiten
        adjusted = self._omega.adjust(self.columns(standard))
        expected = adjusted.visible.mT @ adjusted.visible
        known = np.linalg.eigvalsh(expected)[:, 0] > _TOLD
        covariance, df = np.full(expected.shape, np.nan), np.full(len(known), np.nan)
        if known.any():
            some = slice(None) if known.all() else known
            adjusted = Adjusted(adjusted.corrected[some], adjusted.visible[some])
            adjusted = adjusted.rotate(inverse_root(expected[some]))
            covariance[some] = self.units.covariance(
                self.scores(standard[some], adjusted.corrected)
            )
            covariance[some] += self._rounding * np.eye(directions.shape[2])
            df[some] = self._omega.freedom(adjusted)
        return Estimates(self.coefficients @ directions, back.mT @ covariance @ back, df)

    def told(self, directions: Array) -> tuple[Array, Adjusted]:
        """Of one test's directions, the combinations that more than one unit tells of.

        Their estimates have the covariance I if the errors have. Also gives their columns.
        """
        standard = directions @ inverse_root(self._modelled(directions))
        adjusted = self._omega.adjust(self.columns(standard[None]))
        expected, axes = np.linalg.eigh(adjusted.visible[0].T @ adjusted.visible[0])
        if expected[0] > _TOLD:
            return standard, adjusted
        axes = axes[:, expected > _TOLD]
        return standard @ axes, Adjusted(adjusted.corrected @ axes, adjusted.visible @ axes)

    def p_value(self, directions: Array) -> float:
        """One test of several orthonormal directions.

        Hotelling's law gives all contrasts the same degrees of freedom. It rejects too often where
        a few have far fewer, as a rare level has. Those are tested one by one, and Simes's rule
        joins the parts. It also fails for many small levels, which have a test of their own.
        """
        told, adjusted = self.told(directions)
        if not told.shape[1]:
            return np.nan
        freedom, told = self._by_freedom(told, adjusted)
        del adjusted
        small = freedom < min(_SMALL_LEVEL, (self._omega.units.count - 1) / 3) - _TIED
        if small.sum() >= _MANY_LEVELS:
            return self.across_units(directions)

        thin = (freedom < _THIN - _TIED) & (freedom < freedom.max() / 3 - _TIED)
        together = self.estimate(told[None, :, ~thin]).p_values()
        if np.isnan(together[0]):
            return self.across_units(directions)
        if not thin.any():
            return float(together[0])
        parts, weights = _single_contrasts(self.columns(told[None, :, thin])[0], 1 / freedom[thin])
        apart = self.estimate((told[:, thin] @ parts).T[..., None]).p_values()
        p_values = np.nan_to_num(np.concatenate([apart, together]), nan=1.0)
        return simes(p_values, np.append(weights, np.sum(~thin)))

    def _by_freedom(self, standard: Array, adjusted: Adjusted) -> tuple[Array, Array]:
        """The combinations with the most and the fewest degrees of freedom, and about how many."""
        visible, shares = adjusted.visible[0], self._omega.shares(adjusted.corrected)[0]
        thinness, axes = np.linalg.eigh((visible.T * self._omega.units.by_row(shares)) @ visible)
        return 1 / thinness, standard @ axes

    def across_units(self, directions: Array) -> float:
        """Are the reduced model's residuals alike where the term's columns are alike?

        For a factor, |Σ c r|² is Σ rᵢ rⱼ over the pairs within levels, each over the level's size.
        Its law under sign flips needs no equal noise, and no variance for each level.
        """
        columns = self.columns((directions @ inverse_root(self._modelled(directions)))[None])
        residuals = self.residuals + self.design @ (directions @ (self.coefficients @ directions))
        reduced = products.turned(self.design, scipy.linalg.null_space(directions.T))
        units = self._omega.units
        corrected = ResidualCovariance(reduced, units).adjust(columns).corrected
        if units.inflation is not None:
            corrected = corrected * units.inflation[:, None]
        scores = units.totals(columns * residuals[:, None], axis=1)
        unbiased = units.totals(corrected * residuals[:, None], axis=1)
        inflation = np.sum(unbiased**2) / (np.sum(scores**2) or 1.0)
        return float(signflip.p_values(scores, inflation=inflation or 1.0)[0])
