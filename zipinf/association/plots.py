"""The plots of `importance`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.association.record import ImportanceRecord
from zipinf.checks import Array
from zipinf.comparison.zipper import plots as zipper_plots
from zipinf.errors import ArgumentError
from zipinf.report import plots

_MOST_POINTS = 2_000


def estimates(record: ImportanceRecord, ax: Any, labels: dict[str, str] | None = None) -> Any:
    """The gains, marked by this test's verdicts."""
    tests = replace(record.gains.tests, p_value=record.p_value, p_adjusted=record.p_adjusted)
    return zipper_plots.estimates(replace(record.gains, tests=tests), ax, labels)


def _binned(along: Array, residuals: Array) -> tuple[Array, Array, Array]:
    """The mean of each in bins of `along`, and two standard errors of the mean residual."""
    count = int(np.clip(np.sqrt(len(along)) / 2, 2, 12))
    edges = np.quantile(along, np.arange(1, count) / count)
    _, bins, sizes = np.unique(
        np.searchsorted(edges, along), return_inverse=True, return_counts=True
    )
    means = np.bincount(bins, residuals) / sizes
    squares = np.bincount(bins, (residuals - means[bins]) ** 2)
    errors = np.sqrt(squares / np.maximum(sizes * (sizes - 1), 1))
    return np.bincount(bins, along) / sizes, means, 2 * errors


def residuals(record: ImportanceRecord, ax: Any, term: str | None = None) -> Any:
    """What the other variables leave of the response, against the term."""
    terms = record.gains.fits.terms
    row = int(record.p_value.argmin())
    if term is not None:
        row = terms.index(checks.choice("term", str(term), terms))
    relation, name = record.relations[row], terms[row]
    if relation is None or not record.tested[row]:
        raise ArgumentError(f"{name!r} was not tested, so it has no residuals to plot.")

    parts = {"mean ± 2 SE": np.ones(len(relation.along), bool)}
    if relation.upper is not None:
        halves = {"high": relation.upper, "low": ~relation.upper}
        parts = {f"{side} {relation.modifier}: mean ± 2 SE": rows for side, rows in halves.items()}
    bins = {
        label: _binned(relation.along[rows], relation.residuals[rows])
        for label, rows in parts.items()
        if rows.any()
    }
    ax = plots.curves(
        ax,
        {label: (centres, means) for label, (centres, means, _) in bins.items()},
        relation.axis.format(name),
        f"Residual of {record.gains.fits.response} without the term",
        level=(0, "no effect"),
        errors={label: errors for label, (_, _, errors) in bins.items()},
    )
    # The means set the axes, so that a small effect is not lost among the rows.
    reach = 2 * max(np.max(np.abs(means) + errors) for _, means, errors in bins.values())
    centres = np.concatenate([centres for centres, _, _ in bins.values()])
    margin = 0.2 * np.ptp(centres) or 1.0
    some = slice(None, None, -(-len(relation.along) // _MOST_POINTS))
    ax.plot(relation.along[some], relation.residuals[some], ".", color="0.75", ms=3, zorder=0)
    ax.set(xlim=(centres.min() - margin, centres.max() + margin), ylim=(-reach or -1, reach or 1))
    return ax


KINDS: dict[str, Callable[..., Any]] = {"estimates": estimates, "residuals": residuals}
