"""The result of a simulation, and its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison.methods import METHODS, ZIPPER_SOURCE
from zipinf.errors import shorten
from zipinf.planning.simulation.record import SimulationRecord
from zipinf.report import plots
from zipinf.report.model import Column, Kind, Report, Table
from zipinf.report.numbers import names, percent
from zipinf.report.result import Result

_RATE = "Rejections in % (Monte Carlo SE)"


def keys(record: SimulationRecord) -> pd.DataFrame:
    """A row for each setting, method and term."""
    cells = product(record.settings, record.methods, record.terms)
    return pd.DataFrame([setting | {"method": m, "term": t} for setting, m, t in cells])


def _describe(setting: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in setting.items()
    )


def _join(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _method(label: str) -> str:
    if label == "importance":
        return "Importance"
    return METHODS[label].name if label in METHODS else label


@dataclass(frozen=True, repr=False, eq=False)
class SimulationResult(Result):
    """The result of :func:`simulate`.

    ``tidy()`` has a column for each varied argument, then ``method``, ``term``,
    ``rejection_rate``, ``mc_error`` and ``mean_estimate``. The kinds of plot are ``"power"``,
    against the first varied argument, and ``"null"``, the statistics of the first setting (or of
    number ``setting=``) against the normal curve.
    """

    record: SimulationRecord
    _family = "simulations"
    _headline = "rejection_rate"

    @property
    def runs(self) -> int:
        """How many tables were drawn for each setting."""
        return self.record.runs

    def draws(self) -> pd.DataFrame:
        """Every run's estimate, statistic, p-values and interval, for your own summaries."""
        runs = pd.DataFrame({"run": range(1, self.runs + 1)})
        figures = {name: values.ravel() for name, values in self.record.figures.items()}
        return runs.merge(keys(self.record), how="cross").assign(**figures).copy()

    def _tidy(self) -> pd.DataFrame:
        record = self.record
        return keys(record).assign(
            rejection_rate=record.rates.ravel(),
            mc_error=record.errors.ravel(),
            mean_estimate=record.figures["estimate"].mean(axis=0).ravel(),
        )

    def _glance(self) -> pd.DataFrame:
        record = self.record
        row = {"runs": record.runs, "n_settings": len(record.settings), "alpha": record.alpha}
        return pd.DataFrame([row | record.shared | {"seed": record.seed}])

    def _options(self) -> str:
        shared = dict(self.record.shared)
        if shared.get("reduced_learner") == shared.get("learner"):
            shared.pop("reduced_learner", None)
        if len(self.record.terms) == 1:
            shared.pop("adjust", None)
        options = (f"{name} {value}" for name, value in shared.items())
        return _join(*options, f"seed {self.record.seed}")

    def _sentence(self) -> str:
        record = self.record
        methods = names([_method(label) for label in record.methods], 10)
        source = "" if record.methods == ("importance",) else f" (see {ZIPPER_SOURCE})"
        return (
            f"We estimated the rejection rates at the {percent(record.alpha)} level of {methods}"
            f"{source} from {record.runs:,} simulated tables per setting "
            f"({self._options()}), in the Python package zipinf."
        )

    def _name(self) -> str:
        return "Simulation"

    def _setting(self) -> list[str]:
        level = percent(self.record.alpha)
        return [f"{self.record.runs:,} runs per setting, at the {level} level; {self._options()}."]

    def _term(self, term: str) -> str:
        return term if len(self.record.terms) > 1 else ""

    def _method_labels(self) -> list[str]:
        cells = product(self.record.methods, self.record.terms)
        return [_join(_method(method), self._term(term)) for method, term in cells]

    def _entries(self) -> dict[str, Table]:
        record, tables = self.record, {}
        means = record.figures["estimate"].mean(axis=0)
        for number, setting in enumerate(record.settings):
            rates, errors = record.rates[number].ravel(), record.errors[number].ravel()
            columns = [
                Column("method", "Method", self._method_labels(), "text"),
                Column("rejection_rate", _RATE, rates.tolist(), "percent", errors=errors.tolist()),
                Column("mean_estimate", "Mean estimate", means[number].ravel().tolist()),
            ]
            tables[_describe(setting)] = Table(columns)
        return tables

    def _wide(
        self, header: str, values: Array, kind: Kind = "number", errors: Array | None = None
    ) -> Table:
        """Settings and terms down the side, and methods across."""
        cells = product(self.record.settings, self.record.terms)
        rows = [_join(_describe(setting), self._term(term)) or term for setting, term in cells]
        columns = [Column("setting", header, rows, "text")]
        for number, label in enumerate(self.record.methods):
            own = values[:, number].ravel().tolist()
            own_errors = None if errors is None else errors[:, number].ravel().tolist()
            columns.append(Column(label, _method(label), own, kind, unit=kind, errors=own_errors))
        return Table(columns)

    def _short(self) -> Report:
        record = self.record
        header = "Setting" if record.settings[0] else "Term"
        table = self._wide(header, record.rates, "percent", record.errors)
        lead = [f"Formula: {shorten(record.formula, 400)}", f"Entries: {_RATE}."]
        return Report("Simulated size and power", lead, table, self._setting())

    def _long(self) -> Report:
        figures, report = self.record.figures, self._short()
        appendix = [
            self._wide("Mean estimate", figures["estimate"].mean(axis=0)),
            self._wide("SD of estimates", figures["estimate"].std(axis=0, ddof=1)),
            self._wide("Mean SE", figures["std_error"].mean(axis=0)),
        ]
        return replace(report, appendix=appendix, notes=[*report.notes, self._sentence()])

    def _plots(self) -> dict[str, Callable[..., Any]]:
        return {"power": self._plot_power, "null": self._plot_null}

    def _plot_power(self, ax: Any) -> Any:
        record = self.record
        axis = next(iter(record.settings[0]), None)
        if axis is None or len({setting[axis] for setting in record.settings}) == 1:
            stub, *columns = self._short().table.columns
            series = {column.header: replace(column, header=_RATE) for column in columns}
            return plots.dots(ax, stub.values, series)
        lines: dict[str, tuple[list[Any], list[float]]] = {}
        reaches: dict[str, list[float]] = {}
        cells = product(record.settings, record.methods, record.terms)
        figures = zip(cells, record.rates.ravel(), record.errors.ravel(), strict=True)
        for (setting, method, term), rate, error in figures:
            others = _describe({name: value for name, value in setting.items() if name != axis})
            name = _join(_method(method), others, self._term(term))
            x, y = lines.setdefault(name, ([], []))
            x.append(setting[axis])
            y.append(100 * rate)
            reaches.setdefault(name, []).append(100 * 1.96 * error)
        return plots.curves(
            ax,
            lines,
            axis,
            "Rejections (%), with 95% Monte Carlo interval",
            errors=reaches,
            level=(100 * record.alpha, f"α = {percent(record.alpha)}"),
            ylim=(0, 103),
        )

    def _plot_null(self, ax: Any, setting: int = 0) -> Any:
        record = self.record
        setting = checks.count("setting", setting, 0, len(record.settings) - 1)
        statistics = np.reshape(record.figures["statistic"][:, setting], (record.runs, -1)).T
        return plots.histograms(ax, dict(zip(self._method_labels(), statistics, strict=True)))
