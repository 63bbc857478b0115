"""The plots of a comparison."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf.checks import Array
from zipinf.comparison import cumulative as over_time
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.draws import own_size
from zipinf.comparison.methods import METHODS
from zipinf.comparison.power_curve import POWER_METHODS, Plan, plot_power
from zipinf.comparison.zipper.record import ZipperRecord, pilot_effect, problem_of
from zipinf.report import plots
from zipinf.report.numbers import percent
from zipinf.variance.freedom import critical_value

Labels = dict[str, str] | None


def _leading(record: ZipperRecord, labels: Labels) -> tuple[Array, list[str]]:
    """The rows to draw, largest estimate first, and their labels."""
    rows = np.argsort(record.tests.p_value, kind="stable")[: plots.MOST_ROWS]
    rows = rows[np.argsort(-record.tests.estimate[rows], kind="stable")]
    terms = [record.fits.terms[row] for row in rows]
    return rows, [(labels or {}).get(term, term) for term in terms]


def estimates(record: ZipperRecord, ax: Any, labels: Labels = None) -> Any:
    found, alpha = record.tests, record.settings.alpha
    rows, names = _leading(record, labels)
    figures = np.array([found.estimate, found.conf_low, found.conf_high])[:, rows]
    change = "Rise" if record.measure.criterion.complement else "Fall"
    if record.fits.shapley is not None:
        change = f"Shapley share of the {change.lower()}"
    xlabel = f"{change} in {record.measure.label}, with {percent(1 - alpha)} interval"
    legend = plots.verdicts(record.adjusts, alpha)
    significant = found.p_adjusted[rows] <= alpha
    total, margin = len(found.estimate), record.settings.margin
    return plots.intervals(ax, names, total, figures, significant, xlabel, legend, margin)


def zips(record: ZipperRecord, ax: Any, labels: Labels = None) -> Any:
    """A method that draws nothing is shown beside the single zips that it avoids."""
    settings, reported = record.settings, record.tests.statistic
    if not record.method.random:
        settings = replace(settings, method="zipper")
    problem = problem_of(record.fits, settings, record.measure, redraw=True)
    redrawn = METHODS[settings.method].answer(problem).estimates.redrawn
    assert redrawn is not None
    rows, names = _leading(record, labels)
    draws = np.where(np.isfinite(redrawn) & ~record.fits.same_model, redrawn, 0)[:, rows]
    line = (critical_value(settings.alpha), f"unadjusted p = {settings.alpha:g}")
    return plots.spreads(ax, names, len(reported), draws, reported[rows], line)


def power(record: ZipperRecord, ax: Any, term: str | None = None, against: str = "n") -> Any:
    term = record.fits.terms[record.tests.p_value.argmin()] if term is None else term
    settings, effect = record.settings, pilot_effect(record, term)
    method = settings.method if settings.method in POWER_METHODS else "averaged"
    plan = Plan(effect, method, settings.tau, record.variance, settings.alpha)
    ylabel = f"Power if the gain from {term} is {effect.gain + settings.margin:.3g}"
    if settings.margin:
        ylabel += f", against a margin of {settings.margin:g}"
    return plot_power(ax, plan, [record.held.units.count], against, ylabel)


def fold_sizes(record: ZipperRecord) -> tuple[list[int], list[int]]:
    """The units in each fold of the first repeat, and how many of them one model scores alone."""
    held = record.held
    sizes = [held.units.among(rows).count for rows in held.splits.tests()]
    zipped = record.method.random and record.tau < 1
    return sizes, [own_size(size, record.tau) if zipped else 0 for size in sizes]


def folds(record: ZipperRecord, ax: Any) -> Any:
    return plots.folds(ax, *fold_sizes(record), f"{record.held.units.noun}s")


def cumulative(record: ZipperRecord, ax: Any, labels: Labels = None) -> Any:
    rows, names = _leading(record, labels)
    fits = record.fits
    pairs = Contrasts.of_pairs(np.hstack([fits.contrasts.full, fits.contrasts.reduced])[rows])
    return over_time.draw(ax, record.held, record.measure, pairs, names)


KINDS: dict[str, Callable[..., Any]] = {
    "estimates": estimates,
    "zips": zips,
    "power": power,
    "folds": folds,
}
