"""The guard against a group, such as a school, that is coded as a number among the covariates.

If x and y both have an effect for each of its values, no spline or tree fits those, and r and u
are correlated although x does not matter. Rows that tie in that covariate then have alike
residuals. Where they do, their means are taken out of every direction. The same goes for
neighbours in such a covariate, as on near dates, and for rows that tie in all the covariates.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.variance.units import Units, codes

# A covariate may be a code if it has more values than the smooth fit can follow, and yet rows tie.
_MANY_VALUES, _MOST_DISTINCT = 6, 0.8
# Of the sum of the two z scores. It is low, since a false alarm only costs some rows.
_ENOUGH = 2.0
_FEW_CODES = 5
# If the covariates' values make cells with this many units on average, their means cost little.
_UNITS_PER_CELL = 10
_RUN = 4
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


def neighbours(tied: Array) -> Array:
    """Runs of a few rows in the order of a covariate, which split no tie."""
    sizes = np.bincount(tied)
    return codes((np.cumsum(sizes) - sizes)[tied] // _RUN)


def _enough(codes_tried: int) -> float:
    """Among many covariates the limit rises, so that false alarms are no more than among a few."""
    chance = scipy.special.ndtr(-_ENOUGH / np.sqrt(2)) * min(_FEW_CODES / codes_tried, 1)
    return float(-np.sqrt(2) * scipy.special.ndtri(chance))


def _whole_rows(columns: list[Array]) -> Array:
    """The groups of rows that tie in every covariate."""
    groups = columns[0]
    for column in columns[1:]:
        groups = codes(groups * len(groups) + column)
    return groups


def find(z: Array, r: Array, u: Array, units: Units) -> Ties:
    """`r` and `u` are held-out residuals of the response and of the term, as columns."""

    def evidence(groups: Array) -> float:
        return likeness(groups, r, units) + likeness(groups, u, units)

    def is_coded(groups: Array) -> bool:
        return _MANY_VALUES <= groups.max() + 1 <= _MOST_DISTINCT * len(groups)

    columns = [np.unique(column, return_inverse=True)[1] for column in z.T]
    coded, found = list(filter(is_coded, columns)), []
    for tied in coded:
        choices = tied, neighbours(tied)
        scores = [evidence(groups) for groups in choices]
        if max(scores) > _enough(len(coded)):
            found.append(choices[int(np.argmax(scores))])
    if len(columns) > 1:
        cells = _whole_rows(columns)
        are_large = cells.max() + 1 <= units.count / _UNITS_PER_CELL
        if are_large or (not found and is_coded(cells) and evidence(cells) > _ENOUGH):
            found = [cells]
    return Ties(tuple(Units(len(z), groups, units.weights) for groups in found))
