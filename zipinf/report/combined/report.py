"""Several results side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.multiplicity import ADJUSTMENTS, adjust
from zipinf.report import plots
from zipinf.report.advice import Advice
from zipinf.report.combined.record import CombinedRecord
from zipinf.report.model import Column, Report, Table
from zipinf.report.numbers import counted
from zipinf.report.result import Result


def _column(table: Table, key: str) -> Column:
    return next(column for column in table.columns if column.key == key)


def _in_order(column: Column, order: list[int]) -> Column:
    """The column's rows rearranged. A place of -1 stays blank."""

    def moved(values: Sequence[float] | None) -> Any:
        return None if values is None else np.append(values, np.nan)[order].tolist()

    evidence = column.values if column.kind == "p" else column.evidence
    limits = column.limits and (moved(column.limits[0]), moved(column.limits[1]))
    return replace(
        column,
        limits=limits,
        ends=None,
        values=moved(column.values),
        errors=moved(column.errors),
        resolution=moved(column.resolution),
        evidence=moved(evidence),
        shown=True,
        unit=f"shared {column.unit}",
    )


@dataclass(frozen=True, repr=False, eq=False)
class Combined(Result):
    """Several results side by side, from :func:`table`. Its one kind of plot is ``"dots"``."""

    record: CombinedRecord
    _family = "combined"

    @property
    def results(self) -> tuple[Result, ...]:
        """The results, in the order given."""
        return self.record.results

    @cached_property
    def _parts(self) -> dict[str, Result]:
        return dict(zip(self.record.names, self.record.results, strict=True))

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {
            f"{name}, {part}" if part else name: table
            for name, result in self._parts.items()
            for part, table in result._entries().items()
        }

    @cached_property
    def _adjusted(self) -> Array:
        """Every result's p-values in turn, adjusted together. A row with no test stays NaN."""
        p_values = np.concatenate([_column(t, "p_value").values for t in self._tables.values()])
        tested = ~np.isnan(p_values)
        p_values[tested] = adjust(p_values[tested], self.record.adjust or "none")
        return p_values

    def _tidy(self) -> pd.DataFrame:
        frames = {name: result._tidy() for name, result in self._parts.items()}
        stacked = pd.concat(frames, names=["result"]).reset_index(level=0).reset_index(drop=True)
        if self.record.adjust is not None:
            stacked["p_adjusted"] = stacked.p_value.where(np.isnan(self._adjusted), self._adjusted)
        return stacked

    def _glance(self) -> pd.DataFrame:
        """One row, with the settings that all the results share."""
        rows = pd.concat([part._glance() for part in self._parts.values()], ignore_index=True)
        if self.record.adjust is not None:
            rows["adjust"] = self.record.adjust
        return rows.loc[:0, rows.nunique(dropna=False) == 1].assign(n_results=len(rows))

    def _sentence(self) -> str:
        sentences = list(dict.fromkeys(part._sentence() for part in self._parts.values()))
        if self.record.adjust is not None:
            sentences.append(self._across())
        return " ".join(sentences)

    def _across(self) -> str:
        tests = counted(int(np.sum(~np.isnan(self._adjusted))), "test")
        label = ADJUSTMENTS[self.record.adjust or "none"].label
        return f"The adjusted p-values have {label} adjustment across all {tests} together."

    def _attributed(self, notes: dict[str, list[str]]) -> list[str]:
        """Each note once, with the names of its results unless they all have it."""
        owners: dict[str, list[str]] = {}
        for name, some in notes.items():
            for note in dict.fromkeys(some):
                owners.setdefault(note, []).append(name)
        common = [note for note, names in owners.items() if len(names) == len(notes)]
        own = [
            f"{'; '.join(names)}: {note}" for note, names in owners.items() if note not in common
        ]
        return [*common, *own]

    def _cautions(self) -> list[str]:
        return self._attributed({name: part._cautions() for name, part in self._parts.items()})

    def _chosen(self) -> dict[str, Column]:
        """The column that is shown of each result, on that result's own rows."""
        columns = {name: _column(t, self.record.value) for name, t in self._tables.items()}
        if self.record.adjust is None or self.record.value != "p_adjusted":
            return columns
        stops = np.cumsum([len(column.values) for column in columns.values()])
        pieces = np.split(self._adjusted, stops[:-1])
        return {
            name: replace(column, values=piece.tolist(), note=self._across(), gloss=None)
            for (name, column), piece in zip(columns.items(), pieces, strict=True)
        }

    def _lined_up(self) -> tuple[Column, dict[str, Column]]:
        """The row names, and each result's figures in that order."""
        stubs = {name: table.columns[0] for name, table in self._tables.items()}
        rows = list(dict.fromkeys(row for stub in stubs.values() for row in stub.values))
        columns = {}
        for name, column in self._chosen().items():
            places = {row: place for place, row in enumerate(stubs[name].values)}
            columns[name] = _in_order(column, [places.get(row, -1) for row in rows])
        return replace(next(iter(stubs.values())), values=rows), columns

    def _legend(self, columns: dict[str, Column], export: bool) -> list[str]:
        legends = {
            name: [column.gloss if export and column.gloss is not None else column.note]
            for name, column in columns.items()
        }
        notes = self._attributed({name: [*filter(None, own)] for name, own in legends.items()})
        if self.record.value == "p_adjusted" and self.record.adjust is None and len(columns) > 1:
            notes.append(f"There is no adjustment across the results. {Advice.ADJUST}")
        return notes

    def _brief(self) -> list[str]:
        columns = self._lined_up()[1]
        return [
            f"Entries: {next(iter(columns.values())).header}.",
            *self._legend(columns, export=True),
            *self._attributed({name: part._brief() for name, part in self._parts.items()}),
        ]

    def _short(self) -> Report:
        stub, columns = self._lined_up()
        named = [
            replace(column, key=name, header=name, note="", gloss=None)
            for name, column in columns.items()
        ]
        first = next(iter(columns.values()))
        notes = self._legend(columns, export=False)
        notes += self._attributed({name: part._setting() for name, part in self._parts.items()})

        reports = [part._short() for part in self._parts.values()]
        titles = {report.title for report in reports}
        title = titles.pop() if len(titles) == 1 else "Results side by side"
        rank = named[0].key if first.kind == "p" else None
        table = Table([stub, *named], rank, self.record.transpose)
        symbols = reports[0].symbols
        return Report(title, [f"Entries: {first.header}."], table, notes, symbols=symbols)

    def _long(self) -> Report:
        return replace(
            self._short(), appendix=[part._short().table for part in self._parts.values()]
        )

    def _plots(self) -> dict[str, Callable[..., Any]]:
        return {"dots": self._dots}

    def _dots(self, ax: Any) -> Any:
        stub, columns = self._lined_up()
        return plots.dots(ax, stub.values, columns)
