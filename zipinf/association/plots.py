"""The plots of `importance`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.association import words
from zipinf.association.finding import Curve
from zipinf.association.record import ImportanceRecord
from zipinf.checks import Array
from zipinf.comparison.zipper import plots as zipper_plots
from zipinf.errors import ArgumentError, listing
from zipinf.report import plots
from zipinf.report.numbers import percent

_MOST_POINTS = 2_000


def effects(record: ImportanceRecord, ax: Any, labels: dict[str, str] | None = None) -> Any:
    """A forest plot, in the order of the table. Of very many, it has those with most evidence."""
    figures, alpha, labels = record.effect_figures, record.gains.settings.alpha, labels or {}
    known = np.flatnonzero(record.has_interval)
    rows = np.sort(known[np.argsort(figures["p_value"][known], kind="stable")[: plots.MOST_ROWS]])
    names = []
    for row in rows:
        term, label = record.gains.fits.terms[figures["owner"][row]], figures["label"][row]
        if label and label != figures["contrast"][row]:
            names.append(f"{labels.get(term, term)}: {labels.get(label, label)}")
        else:
            name = label or figures["contrast"][row]
            names.append(labels.get(name, name))
    lines = np.array([figures[key][rows] for key in ("effect", "conf_low", "conf_high")])
    xlabel = f"{words.effect_name(record).capitalize()}, with {percent(1 - alpha)} interval"
    found, legend = figures["p_value"][rows] <= alpha, plots.verdicts(False, alpha)
    if (average := record.average) is None:
        return plots.forest(ax, names, len(known), lines, found, xlabel, legend, record.has_ratios)
    lines = np.column_stack([[average.estimate, average.low, average.high], lines])
    # That one subgroup's interval leaves out 0, and another's does not, shows no difference.
    found = np.append(False, record.p_adjusted[figures["owner"][rows]] <= alpha)
    legend = "the effect varies with the term", "no clear variation"
    xlabel = f"{words.title(record)}: {xlabel[0].lower()}{xlabel[1:]}"
    ax = plots.forest(
        ax, [average.label, *names], len(known) + 1, lines, found, xlabel, legend, False
    )
    ax.axvline(average.estimate, color="0.6", linewidth=0.8, zorder=0)
    return ax


def curve(record: ImportanceRecord, ax: Any, term: str | None = None) -> Any:
    """The effect of a number against its mean, given the other terms."""
    ranked = (record.curves[place] for place in np.argsort(record.p_value, kind="stable"))
    curves: dict[str, dict[str, Curve]] = {}
    for one in (one for own in ranked for one in own):
        curves.setdefault(one.variable, {}).setdefault(one.outcome, one)
    if not curves or (term in record.gains.fits.terms and term not in curves):
        have = f"Those that have one: {listing(curves)}." if curves else "No term here has one."
        raise ArgumentError(f"A curve needs a number with a finite effect. {have}")
    name = next(iter(curves)) if term is None else checks.choice("term", str(term), curves)
    level = percent(1 - record.gains.settings.alpha)
    series = {
        f"{outcome or name}, with {level} simultaneous band": (
            one.grid,
            record.on_scale(np.array([one.estimate, one.low, one.high])),
        )
        for outcome, one in curves[name].items()
    }
    held = next(iter(curves[name].values())).held
    ylabel = f"{words.effect_name(record).capitalize()} against the mean {name}"
    return plots.bands(
        ax, series, f"{name}, at {held}" if held else name, ylabel, record.has_ratios
    )


def estimates(record: ImportanceRecord, ax: Any, labels: dict[str, str] | None = None) -> Any:
    """The gains, marked by this test's verdicts."""
    tests = replace(record.gains.tests, p_value=record.p_value, p_adjusted=record.p_adjusted)
    return zipper_plots.estimates(replace(record.gains, tests=tests), ax, labels)


def cumulative(record: ImportanceRecord, ax: Any, labels: dict[str, str] | None = None) -> Any:
    return zipper_plots.cumulative(record.gains, ax, labels)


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
    xlim, ylim = (centres.min() - margin, centres.max() + margin), (-reach or -1, reach or 1)
    ax.set(xlim=xlim, ylim=ylim)
    along, r = relation.along[some], relation.residuals[some]
    if outside := np.sum((along < xlim[0]) | (along > xlim[1]) | (np.abs(r) > ylim[1])):
        plots.corner_note(ax, f"{outside:,} of {len(r):,} points lie outside the axes")
    return ax


def kinds(record: ImportanceRecord) -> dict[str, Callable[..., Any]]:
    """The default first."""
    always: dict[str, Callable[..., Any]] = {"estimates": estimates, "residuals": residuals}
    if record.gains.held.units.serial:
        always["cumulative"] = cumulative
    if not record.has_interval.any():
        return always | {"curve": curve}
    return {"effects": effects, "curve": curve, **always}
