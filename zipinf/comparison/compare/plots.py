"""The plots of several models. Curves are drawn from the predictions that the user gets."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison import cumulative as over_time
from zipinf.comparison.compare import curves, words
from zipinf.comparison.compare.record import CompareRecord
from zipinf.comparison.compare.standings import Standings
from zipinf.comparison.contrasts import Contrasts
from zipinf.errors import ArgumentError
from zipinf.report import plots
from zipinf.report.numbers import percent
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.words import words_for
from zipinf.scoring.calibration import Calibration

Labels = Mapping[str, str] | None
Models = str | Sequence[str] | None

_ROWS_A_BIN = 40
_MOST_POINTS = 2_000


def _chosen(record: CompareRecord, models: Models, labels: Labels) -> dict[int, str]:
    """The numbers of the models to draw, and their labels."""
    wanted = record.names if models is None else models
    if not isinstance(wanted, list | tuple):
        wanted = [str(wanted)]
    if not wanted:
        raise checks.refuse("models", models, "the names of some models")
    numbers = [
        record.names.index(checks.choice("models", str(one), record.names)) for one in wanted
    ]
    return {n: (labels or {}).get(record.names[n], record.names[n]) for n in numbers}


def _standings(record: CompareRecord, criterion: str | None) -> Standings:
    named = {one.measure.name: one for one in record.standings}
    return (
        record.standings[0]
        if criterion is None
        else named[checks.choice("criterion", criterion, named)]
    )


def _leading(standings: Standings, chosen: Mapping[int, str]) -> tuple[list[int], list[str]]:
    """The models in the order given, without the worst if there are too many."""
    best = sorted(chosen, key=lambda model: -standings.gain[model])[: plots.MOST_ROWS]
    rows = [model for model in chosen if model in best]
    return rows, [chosen[model] for model in rows]


def scores(
    record: CompareRecord,
    ax: Any,
    criterion: str | None = None,
    models: Models = None,
    labels: Labels = None,
) -> Any:
    found, chosen = _standings(record, criterion), _chosen(record, models, labels)
    rows, names = _leading(found, chosen)
    figures = np.array([found.value, found.conf_low, found.conf_high])[:, rows]
    if (ideal := found.measure.criterion.ideal) is not None:
        xlabel = f"{words.heading(found)}, with {percent(1 - record.alpha)} interval"
        missed = (figures[1] > ideal) | (figures[2] < ideal)
        legend = (f"differs from {ideal:g}", f"could be {ideal:g}")
        return plots.intervals(ax, names, len(chosen), figures, missed, xlabel, legend, zero=ideal)
    better = "higher" if found.measure.criterion.complement else "lower"
    xlabel = (
        f"{words.heading(found)} ({better} is better), with {percent(1 - record.alpha)} interval"
    )
    legend = ("could be the best", "beaten by another")
    best = found.could_be_best[rows]
    return plots.intervals(ax, names, len(chosen), figures, best, xlabel, legend, zero=None)


def _rivals(
    record: CompareRecord, criterion: str | None, models: Models, labels: Labels
) -> tuple[Standings, dict[int, str]]:
    """The chosen models other than the reference."""
    found, chosen = _standings(record, criterion), _chosen(record, models, labels)
    if not found.has_gains:
        raise ArgumentError(
            f'The {found.measure.label} has no gains. Choose another criterion=, or plot("scores").'
        )
    chosen.pop(record.reference, None)
    if not chosen:
        raise ArgumentError("models= must name a model other than the reference.")
    return found, chosen


def cumulative(
    record: CompareRecord,
    ax: Any,
    criterion: str | None = None,
    models: Models = None,
    labels: Labels = None,
) -> Any:
    found, chosen = _rivals(record, criterion, models, labels)
    rows, names = _leading(found, chosen)
    pairs = Contrasts.of_pairs([(row, record.reference) for row in rows])
    reference = _chosen(record, None, labels)[record.reference]
    return over_time.draw(ax, record.held, found.measure, pairs, names, f" from {reference}")


def gains(
    record: CompareRecord,
    ax: Any,
    criterion: str | None = None,
    models: Models = None,
    labels: Labels = None,
) -> Any:
    found, chosen = _rivals(record, criterion, models, labels)
    rows, names = _leading(found, chosen)
    figures = np.array([found.gain, found.gain_low, found.gain_high])[:, rows]
    reference = _chosen(record, None, labels)[record.reference]
    change = "Rise" if found.measure.criterion.complement else "Fall"
    xlabel = (
        f"{change} in {found.measure.label} from {reference}, with {percent(1 - record.alpha)} "
        "interval"
    )
    legend = plots.verdicts(record.adjusts, record.alpha)
    significant = found.p_adjusted[rows] <= record.alpha
    return plots.intervals(ax, names, len(chosen), figures, significant, xlabel, legend)


class _Plotted(NamedTuple):
    name: str
    rows: curves.Rows
    predictions: Array
    """Models by those rows, which are the cases that count."""
    observed: Array
    """For every case."""
    of_rows: Array
    """The predictions again, for the sample's own rows."""


def _plotted(record: CompareRecord, event: Any, repeat: int = 0) -> _Plotted:
    """The response, or one class of it against the rest."""
    held, cases, classes = record.held, record.held.cases, record.held.kind.scored_as.classes
    name, observed, predictions = record.response, cases.y, held.predictions[repeat]
    if classes:
        code = len(classes) - 1
        if event is not None:
            code = classes.index(checks.choice("event", str(event), classes))
        name, observed = words_for(held.kind).class_name(name, code), (cases.y == code) * 1.0
        if predictions.ndim == 3:
            predictions = predictions[:, :, code]
        elif code == 0:
            predictions = 1 - predictions
    elif event is not None:
        raise ArgumentError("event= applies only to a response of classes.")
    weights = np.ones(len(observed)) if cases.weights is None else cases.weights
    units = cases.spread(held.units.of_rows)
    kept = weights > 0
    rows = curves.Rows(observed[kept], weights[kept], units[kept])
    return _Plotted(name, rows, cases.spread(predictions)[:, kept], observed, predictions)


def _check_probabilities(
    record: CompareRecord, plotted: _Plotted, chosen: Mapping[int, str]
) -> None:
    for model in chosen:
        risks = plotted.predictions[model]
        in_range = risks.min() >= -1e-9 and risks.max() <= 1 + 1e-9
        if record.models[model].output == "labels" or not in_range:
            raise ArgumentError(
                f"This plot needs probabilities, which the model {record.names[model]!r} does not "
                "give. Leave it out with models=."
            )


def roc(
    record: CompareRecord, ax: Any, event: Any = None, models: Models = None, labels: Labels = None
) -> Any:
    """The curves are of the first repeat. Their areas are means over all, as in the table."""
    draws = [_plotted(record, event, repeat) for repeat in range(record.held.splits.repeats)]
    series = {}
    for model, name in _chosen(record, models, labels).items():
        each = [curves.roc(draw.rows, draw.predictions[model]) for draw in draws]
        area = np.mean([np.trapezoid(true, false) for false, true in each])
        series[f"{name} (AUC {area:.3f})"] = each[0]
    ylabel = f"Sensitivity for {draws[0].name}"
    return plots.on_diagonal(ax, series, "1 − specificity", ylabel, (0, 1), "chance")


def calibration(
    record: CompareRecord,
    ax: Any,
    bins: int | None = None,
    event: Any = None,
    models: Models = None,
    labels: Labels = None,
) -> Any:
    plotted, chosen = _plotted(record, event), _chosen(record, models, labels)
    events = bool(record.held.kind.scored_as.classes)
    if events:
        _check_probabilities(record, plotted, chosen)
    if bins is None:
        bins = int(np.clip(len(record.held.y) // _ROWS_A_BIN, 3, 10))
    bins = checks.count("bins", bins, 2, 100)
    series, errors, ends, smooth = {}, {}, [], []
    for model, name in chosen.items():
        predictions = plotted.predictions[model]
        # A constant differs only by fold, and bins would show nothing but the folds' noise.
        count = 1 if record.models[model].constant else bins
        points = curves.calibration(plotted.rows, predictions, count, record.alpha, events)
        predicted, mean, low, high = points
        series[name], errors[name] = (predicted, mean), (mean - low, high - mean)
        ends += [points.min(), points.max()]
        smooth.append(_smooth(record, plotted, model))
    span = (0 if events else min(ends), max(ends))
    interval = f"with {percent(1 - record.alpha)} interval"
    xlabel, ylabel = f"Mean predicted {plotted.name}", f"Observed mean, {interval}"
    if events:
        xlabel, ylabel = f"Predicted probability of {plotted.name}", f"Observed share, {interval}"
    spreads = [plotted.of_rows[model] for model in chosen]
    return plots.calibration(ax, series, errors, smooth, spreads, xlabel, ylabel, span)


def _smooth(record: CompareRecord, plotted: _Plotted, model: int) -> tuple[Array, Array]:
    """Places over the middle 98% of the predictions, and the curve with its limits there."""
    predictions = plotted.of_rows[model]
    if record.models[model].constant:
        return np.empty(0), np.empty((3, 0))
    lowest, highest = np.quantile(predictions, [0.01, 0.99])
    grid = np.linspace(lowest, highest, 100)
    return grid, Calibration.of(record.held, predictions, plotted.observed).curve(
        grid, record.alpha
    )


def decision(
    record: CompareRecord,
    ax: Any,
    thresholds: tuple[float, float] | None = None,
    event: Any = None,
    models: Models = None,
    labels: Labels = None,
) -> Any:
    plotted, chosen = _plotted(record, event), _chosen(record, models, labels)
    _check_probabilities(record, plotted, chosen)
    rows = plotted.rows
    prevalence = np.average(rows.observed, weights=rows.weights)
    if thresholds is None:
        highest = np.quantile(plotted.predictions[list(chosen)], 0.98, axis=1).max()
        thresholds = 0.0, min(max(highest, 1.5 * prevalence), 0.95)
    if np.shape(thresholds) != (2,):
        raise checks.refuse("thresholds", thresholds, "the lowest and highest, such as (0, 0.3)")
    lowest, highest = (
        checks.number("thresholds", thresholds[0], 0),
        checks.share("thresholds", thresholds[1]),
    )
    if lowest >= highest:
        raise checks.refuse("thresholds", thresholds, "the lowest and highest, such as (0, 0.3)")
    grid = np.linspace(lowest, highest, 100)
    series = {
        name: (grid, curves.net_benefit(rows, plotted.predictions[model], grid))
        for model, name in chosen.items()
    }
    guides = {
        "treat all": (grid, curves.net_benefit(rows, np.ones(len(rows.observed)), grid)),
        "treat none": (grid, np.zeros(len(grid))),
    }
    xlabel = f"Threshold probability of {plotted.name}"
    view: dict[str, Any] = {
        "xlim": (lowest, highest),
        "ylim": (-0.15 * prevalence, 1.05 * prevalence),
    }
    return plots.curves(ax, series, xlabel, "Net benefit", guides=guides, **view)


def observed(record: CompareRecord, ax: Any, models: Models = None, labels: Labels = None) -> Any:
    y, predictions = record.held.cases.y, record.held.predictions[0]
    ylabel, shown = f"Observed {record.response}", np.arange(len(y))
    if len(y) > _MOST_POINTS:
        shown = np.argsort(y, kind="stable")[np.linspace(0, len(y) - 1, _MOST_POINTS).astype(int)]
        ylabel += f" ({_MOST_POINTS:,} of {len(y):,} rows)"
    series = {
        name: (predictions[model, shown], y[shown])
        for model, name in _chosen(record, models, labels).items()
    }
    # One wild prediction does not set the axes.
    slack = np.ptp(y) / 2
    drawn = np.array([predicted for predicted, _ in series.values()])
    inside = (drawn >= y.min() - slack) & (drawn <= y.max() + slack)
    xlabel = "Held-out prediction"
    if not inside.all():
        xlabel += f" ({np.sum(~inside):,} off the scale)"
    span = drawn[inside].min(initial=y.min()), drawn[inside].max(initial=y.max())
    return plots.on_diagonal(ax, series, xlabel, ylabel, span, "perfect", joined=False)


def kinds(record: CompareRecord) -> dict[str, Callable[..., Any]]:
    found: dict[str, Callable[..., Any]] = {"scores": scores}
    if len(record.models) > 1 and any(one.has_gains for one in record.standings):
        found["gains"] = gains
        if record.held.units.serial:
            found["cumulative"] = cumulative
    if record.held.kind.scored_as.classes:
        found |= {"roc": roc, "calibration": calibration, "decision": decision}
    elif isinstance(record.held.kind, Effects):
        found["calibration"] = calibration
    else:
        found |= {"observed": observed, "calibration": calibration}
    return found
