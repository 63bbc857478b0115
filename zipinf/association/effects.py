"""From estimates and their covariance to the effects and the curves that are reported."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from zipinf.association.finding import Curve, Effect
from zipinf.association.tested import Contrast, Trace
from zipinf.association.wald import Estimates, WaldTests
from zipinf.checks import Array
from zipinf.variance.freedom import hotelling_reach

FIGURES, CAUTIOUS = 7, 4
"""How many numbers an `Effect` has, and the place of its flag among them."""


def as_matrix(contrasts: Sequence[Contrast]) -> tuple[list[int], Array]:
    """The columns that some contrasts use, and their weights, with a row for each contrast."""
    columns = sorted({column for contrast in contrasts for column in contrast.columns})
    places = {column: place for place, column in enumerate(columns)}
    weights = np.zeros((len(contrasts), len(columns)))
    for row, contrast in zip(weights, contrasts, strict=True):
        row[[places[column] for column in contrast.columns]] = contrast.weights
    return columns, weights


def figures(found: Estimates, alpha: float) -> Array:
    """For tests of one estimate each, the figures of `Effect` as columns."""
    values, std_errors = found.values[:, 0], np.sqrt(found.covariance[:, 0, 0])
    reach, cautious = hotelling_reach(alpha, 1, found.df) * std_errors, np.zeros(len(values))
    limits = values - reach, values + reach
    return np.column_stack([values, *limits, found.p_values(), cautious, std_errors, found.df])


def named(
    contrasts: Sequence[Contrast], outcomes: Sequence[str], against: str, figures: Array
) -> tuple[Effect, ...]:
    """`figures` has a row for each contrast, for each of the outcomes in turn."""
    rows, effects = iter(figures.tolist()), []
    for outcome in outcomes:
        for contrast in contrasts:
            name, label = contrast.name, contrast.label
            if outcome:
                classes = f"{outcome} vs {against}" if against else outcome
                name, label = f"{outcome}:{name}", f"{classes}: {label}".removesuffix(": ")
            estimate, low, high, p_value, cautious, *of_wald = next(rows)
            effects.append(
                Effect(name, label, estimate, low, high, p_value, cautious == 1, *of_wald)
            )
    return tuple(effects)


def line(trace: Trace, effect: Effect, outcome: str) -> Iterator[Curve]:
    """With one column, the effect's own interval is a simultaneous band."""
    if np.isfinite([effect.estimate, effect.low, effect.high]).all():
        estimate, *limits = np.outer([effect.estimate, effect.low, effect.high], trace.weights)
        low, high = np.minimum(*limits), np.maximum(*limits)
        yield Curve(trace.variable, trace.grid, estimate, low, high, outcome, trace.held)


def band(found: Estimates, loadings: Array, alpha: float) -> tuple[Array, Array, Array]:
    """Scheffé's, for the combinations of one test's estimates in the columns of `loadings`."""
    estimate = found.values[0] @ loadings
    variances = np.vecdot(loadings.T, loadings.T @ found.covariance[0])
    reach = hotelling_reach(alpha, len(loadings), found.df[0]) * np.sqrt(variances)
    return estimate, estimate - reach, estimate + reach


def curve(
    trace: Trace, wald: WaldTests, directions: Array, alpha: float, outcome: str
) -> Iterator[Curve]:
    """`directions` has a column for each value of the trace."""
    axes = scipy.linalg.orth(directions, 1e-9)
    if axes.size:
        lines = band(wald.estimate(axes[None]), axes.T @ directions, alpha)
        yield Curve(trace.variable, trace.grid, *lines, outcome, trace.held)
