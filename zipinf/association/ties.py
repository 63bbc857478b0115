"""The guard against a group, such as a school, that is coded as a number among the covariates.

If x and y both have an effect for each of its values, no spline or tree fits those, and r and u
are correlated although x does not matter. Rows that tie in that covariate then have alike
residuals. Where they do, their means are taken out of every direction. The same goes for rows
that tie in all the covariates.
"""

from dataclasses import dataclass

import numpy as np

from zipinf.checks import Array
from zipinf.variance.units import Units, codes

# The smooth fit can follow a covariate with fewer values than this.
_MANY_VALUES = 6
# Both z scores must pass the first, and their product the second.
_EACH, _BOTH = 0.5, 3.0
# If the covariates' values make cells with this many units on average, their means cost little.
_UNITS_PER_CELL = 10
_SWEEPS = 3


def likeness(groups: Array, residuals: Array, units: Units) -> float:
    """The z score of Σ rᵢ rⱼ / n over pairs of units within groups of n. The largest column's."""
    cells = Units(units.rows, codes(groups * units.count + units.of_rows))
    values = cells.totals(residuals * units.row_weights[:, None], axis=0)
    of_cells = np.empty(cells.count, int)
    of_cells[cells.of_rows] = groups
    tied = Units(cells.count, of_cells)
    sums, squares, fourths = (tied.totals(values**power, axis=0) for power in (1, 2, 4))
    sizes = np.bincount(of_cells)[:, None]
    pairs = np.sum((sums**2 - squares) / sizes, axis=0)
    variances = 2 * np.sum((squares**2 - fourths) / sizes**2, axis=0)
    return float(np.max(pairs / np.sqrt(np.where(variances > 0, variances, np.inf))))


@dataclass(frozen=True)
class Ties:
    groupings: tuple[Units, ...]
    """One for each covariate whose tied rows are alike, with those as its clusters."""

    def removed_from(self, directions: Array) -> Array:
        sweeps = _SWEEPS if len(self.groupings) > 1 else 1
        for tied in self.groupings * sweeps:
            weights = tied.row_weights[:, None]
            means = tied.totals(directions * weights, axis=0) / tied.totals(weights, axis=0)
            directions = directions - tied.by_row(means)
        return directions


def _whole_rows(columns: list[Array]) -> Array:
    """The groups of rows that tie in every covariate."""
    groups = columns[0]
    for column in columns[1:]:
        groups = codes(groups * len(groups) + column)
    return groups


def find(z: Array, r: Array, u: Array, units: Units) -> Ties:
    """`r` and `u` are held-out residuals of the response and of the term, as columns."""

    def are_alike(groups: Array) -> bool:
        if not _MANY_VALUES <= groups.max() + 1 < len(groups):
            return False
        of_r, of_u = likeness(groups, r, units), likeness(groups, u, units)
        return min(of_r, of_u) > _EACH and of_r * of_u > _BOTH

    candidates = [codes(column) for column in z.T]
    found = list(filter(are_alike, candidates))
    if len(candidates) > 1:
        cells = _whole_rows(candidates)
        if cells.max() + 1 <= units.count / _UNITS_PER_CELL or (not found and are_alike(cells)):
            found = [cells]
    return Ties(tuple(Units(len(z), groups, units.weights) for groups in found))
