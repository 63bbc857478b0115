"""Average slopes and adjusted curves, from the residuals of the flexible test.

In the partially linear model r = x̃ β + ε, with x̃ the term less its held-out predictions. The
close-fit residuals u are the instruments, so β = (u'x̃)⁻¹ u'r, with the CR2 covariance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from zipinf.association import effects
from zipinf.association.finding import Curve, Effect
from zipinf.association.term import Term
from zipinf.association.tested import Contrast, Trace
from zipinf.association.wald import WaldTests
from zipinf.checks import Array

_GRID_POINTS = 60
# A curve has a knot for so many units, beside its ends, and at most three.
_UNITS_PER_KNOT, _MOST_KNOTS = 60, 3


class _Solved(NamedTuple):
    wald: WaldTests
    loadings: Array
    """u'x̃, for the orthonormal u of `wald`."""

    def directions(self, weights: Array) -> Array:
        """For each row of weights on β, a column. It is NaN if the instruments do not fix that."""
        directions = np.linalg.lstsq(self.loadings.T, weights.T, rcond=1e-8)[0]
        missed = np.linalg.norm(self.loadings.T @ directions - weights.T, axis=0)
        return np.where(missed > 1e-6 * np.linalg.norm(weights, axis=1), np.nan, directions)


@dataclass(frozen=True)
class Slopes:
    term: Term
    r: Array
    """With a column for each outcome."""
    outcomes: Sequence[str]
    columns: Sequence[int]
    raw: Array
    """These two are the design's columns that `term.x` standardises."""
    alpha: float

    def _solve(self, instruments: Array, regressors: Array, r: Array) -> _Solved:
        units = self.term.covariates.units
        roots = np.sqrt(units.row_weights)[:, None]
        design = scipy.linalg.orth(instruments * roots, 1e-6) / roots
        weighted = design.T * units.row_weights
        loadings, coefficients = weighted @ regressors, weighted @ r
        errors = r - regressors @ np.linalg.lstsq(loadings, coefficients, rcond=1e-8)[0]
        errors *= np.sqrt(self.term.flips.inflation)
        return _Solved(WaldTests(design, coefficients, errors, units), loadings)

    def effects(self, contrasts: Sequence[Contrast]) -> tuple[Effect, ...]:
        used, weights = effects.as_matrix(contrasts)
        kept = np.equal.outer(used, self.columns)
        is_whole = ~weights[:, ~kept.any(axis=1)].any(axis=1)
        figures = np.full((len(self.outcomes), len(contrasts), effects.FIGURES), np.nan)
        for own, r in zip(figures, self.r.T, strict=True):
            solved = self._solve(self.term.u, self.term.unexplained, r)
            directions = solved.directions(weights @ kept / self.raw.std(axis=0))
            known = is_whole & ~np.isnan(directions).any(axis=0)
            if known.any():
                found = solved.wald.estimate(directions[:, known].T[..., None])
                own[known] = effects.figures(found, self.alpha)
        return effects.named(contrasts, self.outcomes, "", figures.reshape(-1, effects.FIGURES))

    def curves(self, name: str) -> Iterator[Curve]:
        """For a term of one column, a natural spline in it."""
        term, raw = self.term, self.raw[:, 0]
        x, units = term.x[:, 0], term.covariates.units
        count = min(units.count // _UNITS_PER_KNOT, _MOST_KNOTS)
        knots = np.unique(np.quantile(x, np.linspace(0, 1, count + 2), method="nearest"))
        bends = scipy.interpolate.CubicSpline(knots, np.eye(len(knots))[:, 1:-1], bc_type="natural")
        regressors, instruments = term.unexplained, term.u
        if len(knots) > 2:
            centred = term.shapes[0].centred(bends)
            regressors = np.hstack([regressors, centred])
            instruments = np.hstack([term.u, term.beyond_line(centred, term.cleared[0].smoother)])

        mean = np.average(x, weights=units.row_weights)
        grid = np.unique(np.append(np.linspace(x.min(), x.max(), _GRID_POINTS), mean))
        weights = np.column_stack([grid - mean, bends(grid) - bends(mean)])
        trace = Trace(name, raw.mean() + grid * raw.std(), (), weights)
        for outcome, r in zip(self.outcomes, self.r.T, strict=True):
            solved = self._solve(instruments, regressors, r)
            if not np.isnan(directions := solved.directions(weights)).any():
                yield from effects.curve(trace, solved.wald, directions, self.alpha, outcome)
