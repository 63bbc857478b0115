"""Plots from plain arrays. Series differ in marker or dashes as well as colour, so grey works."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from zipinf.checks import Array
from zipinf.report.layout import clean
from zipinf.report.model import Column, Math

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 30
# Okabe and Ito's palette for colour-blind readers.
_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#767676"
_COLOURS = (_BLUE, _ORANGE, "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
_MARKERS = "os^Dvx+"


def _plain(text: str, width: int = 70, lines: int = 2) -> str:
    """The user's text, folded, and safe from matplotlib's maths parser."""
    if isinstance(text, Math):
        return f"${text}$"
    folded = textwrap.wrap(clean(text), width)
    if len(folded) > lines:
        folded = [*folded[: lines - 1], "…" + clean(text)[1 - width :]]
    return "\n".join(folded).replace("$", r"\$")


def _axes(ax: "Axes | None", xlabel: str, ylabel: str = "", height: float = 4.0) -> "Axes":
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(6.4, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=_plain(xlabel, 55), ylabel=_plain(ylabel, 45))
    return ax


def footnote(ax: "Axes", notes: Sequence[str], grow: bool) -> None:
    """Under the axis label. With `grow`, the figure is made taller to hold it."""
    if not notes:
        return
    text = "\n".join(_plain(note, 80, lines=4) for note in notes)
    ax.annotate(
        text,
        xy=(0.5, 0),
        xycoords=ax.xaxis.label,
        xytext=(0, -6),
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize="x-small",
    )
    if grow:
        figure: Any = ax.figure
        figure.set_figheight(figure.get_figheight() + 0.1 + 0.12 * len(text.splitlines()))


def _legend(ax: "Axes", title: str | None = None) -> None:
    """Above the axes, where it hides nothing."""
    labels = ax.get_legend_handles_labels()[1]
    widest = max(len(line) for label in labels for line in label.splitlines())
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=max(1, min(len(labels), 66 // (widest + 6))),
        frameon=False,
        fontsize="small",
        title=title,
        title_fontsize="small",
    )


def _label(name: str) -> str:
    # matplotlib leaves out of the legend any label that starts with an underscore.
    label = _plain(name, 45)
    return " " + label if label.startswith("_") else label


def _rows(ax: "Axes | None", names: Sequence[str], total: int, xlabel: str) -> "Axes":
    """Axes with a named row for each of `names`, the first on top."""
    labels = [_plain(name, 26) for name in names]
    pitch = 0.36 if any("\n" in label for label in labels) else 0.25
    omitted = f"{total - len(names):,} more rows are left out" if total > len(names) else ""
    ax = _axes(ax, xlabel, omitted, 1.5 + pitch * len(names))
    ax.set_yticks(range(len(names)), labels)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def verdicts(adjusted: bool, alpha: float) -> tuple[str, str]:
    """The legend of the significant rows, and of the others."""
    p = "adjusted p" if adjusted else "p"
    return f"{p} ≤ {alpha:g}", f"{p} > {alpha:g}"


def intervals(
    ax: "Axes | None",
    names: Sequence[str],
    total: int,
    figures: Array,
    found: Array,
    xlabel: str,
    legend: tuple[str, str],
    margin: float = 0.0,
    zero: float | None = 0.0,
) -> "Axes":
    """`figures` has the estimates, the lower limits and the upper limits as its rows."""
    ax = _rows(ax, names, total, xlabel)
    if zero is not None:
        ax.axvline(zero, color=_GREY, linewidth=0.8, linestyle=":")
    if margin:
        ax.axvline(margin, color="black", linewidth=1, linestyle="--", label=f"margin {margin:g}")
    styles = ((found, _ORANGE, "D", _ORANGE), (~found, _BLUE, "o", "white"))
    for (chosen, colour, marker, fill), label in zip(styles, legend, strict=True):
        if chosen.any():
            rows, (estimate, low, high) = np.flatnonzero(chosen), figures[:, chosen]
            ax.hlines(rows, low, high, color=colour)
            ax.plot(estimate, rows, marker, color=colour, markerfacecolor=fill, label=label)
    _legend(ax)
    return ax


def _ratio_axis(axis: Any, low: float, high: float) -> None:
    """Plain numbers on a logarithmic axis that runs between these."""
    from matplotlib import ticker

    decades = np.log10(high / low)
    if decades < 0.6:
        axis.set_major_locator(ticker.MaxNLocator(6))
    elif decades < 3:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def forest(
    ax: "Axes | None",
    names: Sequence[str],
    total: int,
    figures: Array,
    found: Array,
    xlabel: str,
    legend: tuple[str, str],
    ratios: bool,
) -> "Axes":
    """As `intervals`, for effects. An arrow marks an interval that has no end."""
    with np.errstate(divide="ignore"):
        figures = np.log(figures) if ratios else figures
    ends = np.append(figures[np.isfinite(figures)], 0)
    slack = 0.08 * np.ptp(ends) or 1.0
    view = np.array([ends.min() - slack, ends.max() + slack])
    open_sides = figures[1] == -np.inf, figures[2] == np.inf
    drawn = np.clip(figures, *view)
    drawn[0, np.isinf(figures[0])] = np.nan
    if ratios:
        drawn, view = np.exp(drawn), np.exp(view)

    ax = intervals(ax, names, total, drawn, found, xlabel, legend, zero=float(ratios))
    for side, edge, arrow in zip(open_sides, view, "<>", strict=True):
        for row in np.flatnonzero(side):
            ax.plot(edge, row, arrow, color=_ORANGE if found[row] else _BLUE, clip_on=False)
    if ratios:
        ax.set_xscale("log")
        _ratio_axis(ax.xaxis, *view)
    ax.set_xlim(*view)
    return ax


def bands(
    ax: "Axes | None",
    series: Mapping[str, tuple[Array, Array]],
    xlabel: str,
    ylabel: str,
    ratios: bool,
) -> "Axes":
    """Each series has its places, and then the curve and its two limits as rows."""
    lines = {name: (x, figures[0]) for name, (x, figures) in series.items()}
    ax = curves(ax, lines, xlabel, ylabel)
    ax.axhline(float(ratios), color=_GREY, linewidth=0.8, linestyle=":")
    if ratios:
        ax.set_yscale("log")
    for (x, (_, low, high)), colour in zip(list(series.values())[:12], cycle(_COLOURS)):
        ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    if ratios:
        _ratio_axis(ax.yaxis, *ax.get_ylim())
    return ax


def corner_note(ax: "Axes", note: str) -> None:
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
    ax.text(0.99, 0.01, note, transform=ax.transAxes, ha="right", va="bottom", size=7, bbox=backing)


def spreads(
    ax: "Axes | None",
    names: Sequence[str],
    total: int,
    draws: Array,
    reported: Array,
    threshold: tuple[float, str],
) -> "Axes":
    """The spread of each column of `draws`, with the reported value on top."""
    ax = _rows(ax, names, total, "Test statistic z")
    rows, limits = np.arange(len(names)), np.quantile(draws, [0.05, 0.25, 0.75, 0.95], axis=0)
    ax.hlines(rows, limits[0], limits[3], color=_BLUE, linewidth=1, label="90% of redraws")
    ax.hlines(rows, limits[1], limits[2], color="#9CC7E0", linewidth=7, label="50% of redraws")
    ax.plot(reported, rows, "D", color=_ORANGE, label="reported")
    ax.axvline(threshold[0], color=_GREY, linestyle="--", linewidth=1, label=threshold[1])
    _legend(ax)
    return ax


def dots(ax: "Axes | None", names: Sequence[str], series: Mapping[str, Column]) -> "Axes":
    """A row for each name, and a marker for each series."""
    first = next(iter(series.values()))
    shown = np.arange(len(names))
    if len(names) > MOST_ROWS:
        shown = (np.argsort(first.values) if first.kind == "p" else shown)[:MOST_ROWS]
    ax = _rows(ax, [names[row] for row in shown.tolist()], len(names), first.header)
    offsets = np.linspace(-0.3, 0.3, len(series) + 2)[1:-1]
    factor = 100 if first.kind == "percent" else 1
    styles = zip(series.items(), offsets, cycle(_COLOURS), cycle(_MARKERS))
    for (name, column), offset, colour, marker in styles:
        values = factor * np.asarray(column.values, float)[shown]
        errors = None if column.errors is None else factor * np.asarray(column.errors)[shown]
        values = np.maximum(values, 2e-16) if first.kind == "p" else values
        rows = np.arange(len(shown)) + offset
        ax.errorbar(values, rows, xerr=errors, fmt=marker, color=colour, label=_label(name))
    if first.kind == "p":
        ax.set_xscale("log")
    _legend(ax)
    return ax


def curves(
    ax: "Axes | None",
    series: Mapping[str, tuple[Any, Any]],
    xlabel: str,
    ylabel: str,
    *,
    level: tuple[float, str] | None = None,
    mark: tuple[float, str] | None = None,
    points: tuple[Any, Any, str] | None = None,
    errors: Mapping[str, Any] | None = None,
    guides: Mapping[str, tuple[Any, Any]] | None = None,
    joined: bool = True,
    **settings: Any,
) -> "Axes":
    """Lines, with a horizontal `level`, a vertical `mark` and `points`, each with its label.

    `guides` are grey lines to judge the series by. Series that are not `joined` are scattered.
    """
    ax = _axes(ax, xlabel, ylabel)
    shown = list(series.items())[:12]
    styles = zip(shown, cycle(_COLOURS), cycle(_DASHES), cycle(_MARKERS))
    for (name, (x, y)), colour, dashes, marker in styles:
        style: dict[str, Any] = {"color": colour, "linestyle": dashes, "label": _label(name)}
        if not joined:
            style |= {"linestyle": "", "markersize": 3.5, "fillstyle": "none", "alpha": 0.7}
            ax.plot(x, y, marker=marker, **style)
        elif errors is None:
            ax.plot(x, y, **style)
        else:
            ax.errorbar(x, y, errors[name], marker=marker, markersize=4, elinewidth=0.8, **style)
    for (name, (x, y)), dashes in zip((guides or {}).items(), cycle(("-", ":"))):
        ax.plot(x, y, color=_GREY, linewidth=0.8, linestyle=dashes, zorder=1, label=name)
    if level:
        ax.axhline(level[0], color="black", linewidth=1, linestyle=(0, (4, 3)), label=level[1])
    if mark:
        ax.axvline(mark[0], color=_GREY, linewidth=1.2, linestyle=":", label=mark[1])
    if points:
        ax.plot(points[0], points[1], "ko", label=points[2])
    ax.set(**settings)
    _legend(ax, f"{len(series) - 12:,} more are left out" if len(series) > 12 else None)
    return ax


def on_diagonal(
    ax: "Axes | None",
    series: Mapping[str, tuple[Any, Any]],
    xlabel: str,
    ylabel: str,
    span: tuple[float, float],
    diagonal: str,
    errors: Mapping[str, Any] | None = None,
    joined: bool = True,
) -> "Axes":
    """`curves` on square axes that both cover `span`, with the diagonal labelled."""
    ax = _axes(ax, xlabel, ylabel, height=5.6)
    slack = 0.02 * (span[1] - span[0])
    view = (span[0] - slack, span[1] + slack)
    options: dict[str, Any] = {"xlim": view, "ylim": view, "box_aspect": 1}
    guides = {diagonal: (span, span)}
    return curves(
        ax, series, xlabel, ylabel, errors=errors, guides=guides, joined=joined, **options
    )


def calibration(
    ax: "Axes | None",
    bins: Mapping[str, tuple[Any, Any]],
    errors: Mapping[str, Any],
    smooth: Sequence[tuple[Array, Array]],
    predictions: Sequence[Array],
    xlabel: str,
    ylabel: str,
    span: tuple[float, float],
) -> "Axes":
    """For each series: its bins, its smooth curve, and a histogram of its predictions."""
    ax = on_diagonal(ax, bins, xlabel, ylabel, span, "perfect", errors)
    for points in ax.containers:
        points[0].set_linestyle("")
    edges = np.linspace(*span, 51)
    for (grid, curve), own, colour, dashes in zip(
        smooth[:12], predictions, cycle(_COLOURS), cycle(_DASHES), strict=False
    ):
        ax.plot(grid, curve[0], color=colour, linestyle=dashes)
        if len(smooth) <= 2:
            ax.fill_between(grid, curve[1], curve[2], color=colour, alpha=0.12, linewidth=0)
        counts = np.histogram(own, edges)[0]
        heights = 0.08 * counts / max(counts.max(), 1)
        ax.stairs(heights, edges, color=colour, linewidth=0.7, transform=ax.get_xaxis_transform())
    _legend(ax)
    return ax


def histograms(ax: "Axes | None", series: Mapping[str, Array]) -> "Axes":
    """Test statistics against the standard normal density."""
    ax = _axes(ax, "Test statistic z", "Density")
    finite = {name: values[np.isfinite(values)] for name, values in list(series.items())[:6]}
    everything = np.concatenate([[-3.5, 3.5], *finite.values()])
    bins = int(np.clip(np.sqrt(len(everything) / len(finite)), 10, 30))
    edges = np.linspace(everything.min(), everything.max(), bins + 1)
    for (name, values), colour, dashes in zip(finite.items(), _COLOURS, _DASHES, strict=False):
        heights = np.histogram(values, edges)[0] / (max(len(values), 1) * (edges[1] - edges[0]))
        ax.stairs(heights, edges, color=colour, linestyle=dashes, linewidth=1.4, label=_label(name))
    z = np.linspace(edges[0], edges[-1], 300)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    ax.fill_between(z, density, color=_GREY, alpha=0.25, linewidth=0, zorder=0, label="N(0, 1)")
    _legend(ax, f"{len(series) - 6:,} more are left out" if len(series) > 6 else None)
    return ax


def folds(ax: "Axes | None", sizes: Sequence[int], own: Sequence[int], unit: str) -> "Axes":
    """Each round's training rows, and its held-out fold cut into a, the overlap and b."""
    shown = min(len(sizes), 10)
    names = [f"Fold {fold + 1}" for fold in range(shown)]
    ax = _rows(ax, names, len(sizes), f"{unit.capitalize()}, arranged by fold")
    rows, size, part = np.arange(shown), np.array(sizes[:shown]), np.array(own[:shown])
    start = np.cumsum(size) - size
    ax.barh(rows, sum(sizes), 0.75, color="#E6E6E6", label="trains both models")
    pieces = [
        (start, part, _BLUE, None, "a: scores the full model"),
        (start + part, size - 2 * part, "white", "xxxx", "overlap: scores both"),
        (start + size - part, part, "#F2B46B", None, "b: scores the reduced model"),
    ]
    if not part.any():
        pieces = [(start, size, "white", "xxxx", "held out: scores both")]
    for left, width, colour, hatch, label in pieces:
        style: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "#444444"}
        ax.barh(rows, width, 0.75, left=left, linewidth=0.4, label=label, **style)
    ax.set_xlim(0, sum(sizes))
    _legend(ax)
    return ax
