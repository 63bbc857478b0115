"""The maximum of a likelihood, as the regression whose Wald tests are its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipinf import limits
from zipinf.association.span import Span
from zipinf.association.wald import WaldTests
from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.factored import Coordinates
from zipinf.learners.linear.likelihood import Regression, unpenalised
from zipinf.sample.kinds.base import Likelihood
from zipinf.sample.words import words_for
from zipinf.variance import products
from zipinf.variance.matrices import inverse_root
from zipinf.variance.products import Design, Products

FEW_EVENTS = 5
"""Wald's test is not trusted for a contrast that rests on fewer events than this."""
_ROWS_AN_EVENT = 6
# For each row. The first stops a coefficient that would be infinite, and hardly moves any other.
# The others serve where a term orders the responses so exactly that the fit would overflow.
_VANISHING_PENALTIES = (1e-9, 1e-6, 1e-4)
# A coefficient is infinite if that penalty holds more than this share of its curvature.
_PENALTY_SHARE = 1e-3


def _fourth_powers(values: Array, lengths: Array) -> Array:
    """The largest eigenvalue of Σ |v|² v v', given each entry's |v|². It is kept above 0."""
    scaled = values * np.sqrt(lengths)[..., None]
    return np.linalg.eigvalsh(scaled.mT @ scaled)[:, -1] + 1e-300


def _count(values: Array, parts: int = 1) -> Array:
    """(Σ s²)² / Σ s⁴, in the direction where it is least. A row has so many entries."""
    values = values @ inverse_root(values.mT @ values, 1e-100)
    lengths = np.vecdot(values, values).reshape(len(values), -1, parts).sum(axis=2)
    return 1 / _fourth_powers(values, lengths.repeat(parts, axis=1))


def events_needed(rows: Array) -> Array:
    """Satterthwaite's degrees of freedom count rows, and so are too many where events are rare."""
    return np.clip(rows / _ROWS_AN_EVENT, FEW_EVENTS, 2 * FEW_EVENTS)


@dataclass(frozen=True)
class Maximum:
    """Directions are given as in `WaldTests`, in the coordinates of the span for each equation.

    Equations that share their slopes count as one.
    """

    span: Span

    @cached_property
    def q(self) -> Coordinates:
        return self.span.design.T * np.sqrt(len(self.span.design))

    def bounded(self, start: Array | None = None, held: Array | None = None) -> Regression | None:
        """As `Regression.fit`, with the least penalty under which it converges, if any."""
        sample = self.span.sample
        likelihood = sample.kind.likelihood(sample.y)
        assert likelihood is not None
        for penalty in _VANISHING_PENALTIES:
            regression = Regression.of(self.q, likelihood, sample.weights)
            regression.penalty[int(self.span.model.intercept) :] = penalty * len(sample.y)
            if regression.fit(start, held):
                return regression
        return None

    @cached_property
    def regression(self) -> Regression:
        sample = self.span.sample
        cells = max(sample.classes - 1, 1) ** 2 * self.q.size if sample.kind.is_plain else 0
        limits.check_cells("The robust test", 4 * cells, "Merge classes, or use fewer terms.")
        regression, exists = unpenalised(self.q, sample.kind, sample.y, sample.weights)
        found = regression if exists else self.bounded()
        if found is None:
            raise DataError(
                f"The {words_for(sample.kind).linear_name} does not converge. Use fewer terms, or "
                "take the logarithm of a very skewed one."
            )
        return found

    @property
    def likelihood(self) -> Likelihood:
        return self.regression.likelihood

    @property
    def equations(self) -> int:
        return 1 if self.likelihood.shares_slopes else self.likelihood.equations

    @cached_property
    def eta(self) -> Array:
        return self.regression.coefficients @ self.q

    @cached_property
    def inverse(self) -> Array:
        """Of the Hessian."""
        root = self.regression.exact_root()
        return root.T @ root

    def flat(self, directions: Array) -> Array:
        """The same combinations, of all the regression's coefficients."""
        copies = self.likelihood.equations // self.equations
        return np.tile(directions, (copies, 1)) * (np.sqrt(len(self.span.design)) / copies)

    def scores(self, moves: Array, eta: Array) -> Array:
        """Each row's, for the columns of `moves`."""
        shaped = moves.T.reshape(moves.shape[1], self.likelihood.equations, -1)
        return self.likelihood.scores(self.q, shaped, eta, self.regression.weights).T

    @cached_property
    def _pearson(self) -> tuple[Array, Array]:
        return self.likelihood.pearson(self.eta, self.regression.weights)

    @cached_property
    def _working(self) -> tuple[WaldTests, Array]:
        """The regression, with a row for each part of each row; and what made it orthonormal."""
        roots, residuals = self._pearson
        units = self.span.sample.units.repeated(residuals.shape[1])
        design: Design
        if roots.shape[1] > 1:
            width = roots.shape[2] * self.span.design.shape[1]
            design = Products(roots, np.asarray(self.span.design), np.eye(width))
        else:
            design = self.span.design * roots[:, 0, :1]
        information, axes = np.linalg.eigh(products.gram(design, units.row_weights))
        sizes = np.sqrt(np.maximum(information, 1e-14 * information[-1]))
        transform, back = axes / sizes, axes * sizes
        design = products.turned(design, transform)

        identity = self.flat(np.eye(len(transform)))
        coefficients = self.regression.coefficients.ravel() @ identity @ back
        remainder = None
        if not self.likelihood.pearson_is_exact:
            influence = self.scores(self.inverse @ identity @ back, self.eta)
            remainder = influence - design[np.arange(len(design))] * (
                units.row_weights[:, None] * residuals
            )
        return WaldTests(design, coefficients, residuals.ravel(), units, remainder), transform

    @property
    def wald(self) -> WaldTests:
        return self._working[0]

    def working(self, directions: Array) -> Array:
        """In the coordinates of `wald`."""
        return self._working[1].T @ directions

    def is_infinite(self, directions: Array) -> Array:
        """For each column of one test's directions."""
        if not self.regression.penalty.any():
            return np.zeros(directions.shape[1], bool)
        flat = self.flat(directions).T
        moves = flat @ self.inverse
        pulls = self.regression.shrink(moves.reshape(len(flat), -1, len(self.q)))
        return np.vecdot(moves, pulls.reshape(moves.shape)) > _PENALTY_SHARE * np.vecdot(
            moves, flat
        )

    def rests_on_few_events(self, working: Array) -> Array:
        """For each test, of orthonormal directions in the coordinates of `wald`.

        If k events share a score s equally, (Σ s²)² / Σ s⁴ is k. That count is taken from the
        rows' scores, and from the model: a row may hold many events, or be one outlier among
        them. The larger count holds.
        """
        wald, (_, residuals) = self.wald, self._pearson
        columns = wald.columns(working)
        scores = wald.scores(working, columns).reshape(len(working), *residuals.shape, -1)
        events = _count(scores.sum(axis=2))
        if residuals.shape[1] == 1 and (events < 2 * FEW_EVENTS).any():
            events = np.maximum(events, self._modelled_events(columns))
        few = events < FEW_EVENTS
        unsure = ~few & (events < 2 * FEW_EVENTS)
        if unsure.any():
            rows = _count(columns[unsure], parts=residuals.shape[1])
            few[unsure] = events[unsure] < events_needed(rows)
        return few

    def _modelled_events(self, columns: Array) -> Array:
        wald, (roots, _) = self.wald, self._pearson
        weights, variances = wald.units.row_weights, roots.ravel() ** 2
        dispersion = 1.0
        if self.span.sample.kind.has_dispersion:
            dispersion = weights @ (variances * wald.residuals**2) / (weights @ variances)
        lengths = np.vecdot(columns, columns) / (weights**3 * variances)
        return 1 / _fourth_powers(columns, dispersion * lengths)
