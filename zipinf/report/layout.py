"""Apply the user's table options to a report, giving the text that every format shows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from zipinf import checks
from zipinf.errors import ArgumentError
from zipinf.report import numbers
from zipinf.report.advice import without_advice
from zipinf.report.model import Column, Math, Report, Table

_POINT = re.compile(r"[.e*]| \(")
# Invisible marks, of which some turn the rest of a line round. The joiners shape letters, and stay.
_DIRECTIONS = re.compile(r"[\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]")
# Lone surrogates, as from a file read with errors="surrogateescape", and what XML forbids.
_NOT_TEXT = re.compile(r"[\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Options:
    digits: int | None = None
    labels: Mapping[Any, str] = field(default_factory=dict)
    keep: str | Sequence[str] | None = None
    drop: str | Sequence[str] | None = None
    columns: str | Sequence[str] | None = None
    sort: str | None = None
    stars: bool = False
    caption: str | None = None
    label: str | None = None
    notes: str | Sequence[str] | None = None
    details: bool | None = None
    min_p: float | None = None
    tabular: bool = False
    max_rows: int | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        for name in given:
            checks.choice("option", name, [option.name for option in fields(cls)])
        options = cls(**{name: value for name, value in given.items() if value is not None})
        if options.digits is not None:
            checks.count("digits", options.digits, 0, 15)
        if options.max_rows is not None:
            checks.count("max_rows", options.max_rows)
        if options.min_p is not None and options.min_p not in numbers.P_FLOORS:
            raise checks.refuse("min_p", options.min_p, "0.01, 0.001 or 0.0001")
        if not isinstance(options.labels, Mapping):
            raise checks.refuse("labels", options.labels, "a dict from names to labels")
        return options


class Number(NamedTuple):
    """A formatted number, cut at its decimal point so that a column can be aligned there."""

    head: str
    tail: str

    def __str__(self) -> str:
        return self.head + self.tail


class Heading(str):
    """The first cell of a row that only heads the rows below it."""


Cell = str | Number


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[Cell]]

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)

    @property
    def has_headings(self) -> bool:
        return any(isinstance(row[0], Heading) for row in self.rows[:1])

    def is_indented(self, row: list[Cell], column: int) -> bool:
        """The names of the rows that stand under a heading."""
        return column == 0 and self.has_headings and not isinstance(row[0], Heading)

    def tails(self, column: int) -> list[str]:
        return [cell.tail for row in self.rows if isinstance(cell := row[column], Number)]

    def is_flush_right(self, column: int) -> bool:
        """Numbers that end alike. Any others are set flush left, after their `indents`."""
        return len({(len(tail), "e" in tail) for tail in self.tails(column)}) == 1

    def indents(self, column: int) -> list[str]:
        """For each row, text whose width brings the decimal point into line."""
        heads = [
            cell.head if isinstance(cell := row[column], Number) else None for row in self.rows
        ]
        widest = (
            "" if self.is_flush_right(column) else max(filter(None, heads), key=len, default="")
        )
        return ["" if head is None else widest[: max(0, len(widest) - len(head))] for head in heads]

    def panels(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """Split the columns into runs that fit, each beginning with the row names."""
        runs, used = [[0]], widths[0]
        for column in range(1, len(widths)):
            if used + widths[column] > room and len(runs[-1]) > 1:
                runs, used = [*runs, [0]], widths[0]
            runs[-1].append(column)
            used += widths[column]
        return runs


class Page(NamedTuple):
    title: str
    lead: list[str]
    grids: list[Grid]
    notes: list[str]
    symbols: Sequence[tuple[str, Math]]


def arrange(report: Report, options: Options, export: bool) -> Page:
    """For an export, as a journal would print it. Otherwise for the screen."""
    table = report.table
    rows, left_out = _rows(table, options)
    if options.columns is None:
        columns = _shown(table, export)
    else:
        keys = {column.key: column for column in table.columns}
        chosen = [checks.choice("columns", key, keys) for key in _items(options.columns)]
        columns = [keys[key] for key in dict.fromkeys([table.columns[0].key, *chosen])]
    if table.sections is None:
        grids = [_grid(columns, rows, options, table.transposed)]
        if table.grouped:
            _name_once(grids[0], [table.columns[0].values[row] for row in rows])
    else:
        grids = [_in_sections(columns, rows, options, table.sections)]
    for extra in report.appendix:
        count = len(extra.columns[0].values)
        grids.append(_grid(_shown(extra, export), range(count)[: options.max_rows], options, False))
        if count > len(grids[-1].rows):
            what = extra.columns[0].header
            left_out.append(
                f"Of the table by {what}, {count - len(grids[-1].rows):,} rows are left out."
            )
    lead, standard = _standard_text(report, columns, options.details, export)
    cautions = [*map(without_advice, report.cautions)] if export else report.cautions
    starred = options.stars and any(column.evidence is not None for column in columns)
    notes = [
        *left_out,
        *filter(None, standard),
        *cautions,
        *([numbers.STARS] if starred else ()),
        *_items(options.notes),
    ]
    title = report.title if options.caption is None else options.caption
    return Page(clean(title), [*map(clean, lead)], grids, [*map(clean, notes)], report.symbols)


def _standard_text(
    report: Report, columns: list[Column], details: bool | None, export: bool
) -> tuple[list[str], list[str]]:
    """What stands above the table, and below it."""
    if details is not None and not details:
        return [], []
    if export and not details and report.brief is not None:
        glosses = (column.note if column.gloss is None else column.gloss for column in columns)
        return [], [_paragraph(map(without_advice, [*report.brief, *glosses]))]
    legend = [column.note for column in columns]
    if not export:
        return [*report.lead], [_paragraph(legend), *report.notes]
    lead = [*filter(None, map(without_advice, report.lead))]
    return lead, [_paragraph(map(without_advice, legend)), *map(without_advice, report.notes)]


def _paragraph(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, dict.fromkeys(sentences)))


def _name_once(grid: Grid, names: Sequence[str]) -> None:
    for cells, (before, name) in zip(grid.rows[1:], pairwise(names), strict=True):
        if name == before:
            cells[0] = ""


def clean(text: object) -> str:
    """One line, with no control characters, and none that could not be encoded."""
    if isinstance(text, Math):
        return text
    visible = _DIRECTIONS.sub("", _NOT_TEXT.sub("\ufffd", str(text)))
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", visible).strip()


def _items(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _shown(table: Table, export: bool) -> list[Column]:
    """An export has each estimate and its interval in one column."""
    shown = [column for column in table.columns if column.shown]
    if not export:
        return shown
    columns = {column.key: column for column in shown if column.exported}
    for column in shown:
        if column.ends is not None:
            low, high = (columns.pop(key).values for key in column.ends)
            header = f"{column.header} ({numbers.percent(table.level)} CI)"
            columns[column.key] = replace(column, header=header, limits=(low, high))
    return list(columns.values())


def _rows(table: Table, options: Options) -> tuple[list[int], list[str]]:
    """The rows to show, in order, and a note if some had to go."""
    places: dict[str, list[int]] = {}
    for row, name in enumerate(table.columns[0].values):
        places.setdefault(name, []).append(row)

    def named(argument: str, value: Any) -> list[int]:
        names = (checks.choice(argument, str(name), places) for name in _items(value))
        return [row for name in names for row in places[name]]

    everything = range(len(table.columns[0].values))
    dropped = set(named("drop", options.drop))
    kept = everything if options.keep is None else named("keep", options.keep)
    rows = [row for row in kept if row not in dropped]
    if not rows:
        raise ArgumentError("keep and drop leave no row to show.")
    cut = options.max_rows is not None and len(rows) > options.max_rows
    sort = options.sort or (table.rank if cut else None)
    if sort is not None:
        keys = {column.key: column for column in table.columns}
        column = keys[checks.choice("sort", str(sort).removeprefix("-"), keys)]
        values = column.values
        if table.grouped:
            values = [values[places[name][0]] for name in table.columns[0].values]
        blank = {row for row in rows if column.kind != "text" and np.isnan(values[row])}
        known = [row for row in rows if row not in blank]
        rows = sorted(known, key=values.__getitem__, reverse=sort[0] == "-") + sorted(blank)
    if not cut:
        return rows, []
    order = f" by {column.header}" if sort else ""
    shown = rows[: options.max_rows]
    if table.grouped:
        # Every name's first row comes before any name's further rows.
        firsts = {own[0] for own in places.values()}
        kept_rows = set(sorted(rows, key=lambda row: row not in firsts)[: options.max_rows])
        shown = [row for row in rows if row in kept_rows]
        return shown, [f"{len(rows) - len(shown):,} rows are left out here. Exports have them all."]
    return shown, [
        f"The first {len(shown)} rows{order} are shown, and {len(rows) - len(shown):,} are left "
        "out; tidy() has them all."
    ]


def _in_sections(
    columns: list[Column], rows: Sequence[int], options: Options, sections: Sequence[str]
) -> Grid:
    lines: list[list[Cell]] = []
    for section in dict.fromkeys(sections):
        if members := [row for row in rows if sections[row] == section]:
            part = _grid(columns, members, options, transposed=False)
            heading = clean(options.labels.get(section, section))
            lines += [[Heading(heading), *[""] * (len(columns) - 1)], *part.rows]
    return Grid(part.header, lines)


def _grid(columns: list[Column], rows: Sequence[int], options: Options, transposed: bool) -> Grid:
    labels = {str(key): label for key, label in options.labels.items()}
    header = [clean(labels.get(column.key, column.header)) for column in columns]
    cells: list[Sequence[Cell]] = []
    for column in columns:
        if column.kind == "text":
            cells.append([clean(labels.get(column.values[r], column.values[r])) for r in rows])
            continue
        if column.resolution is not None and options.digits is None:
            specs = (numbers.resolving(column.values[r], column.resolution[r]) for r in rows)
            pairs = zip(rows, specs, strict=True)
            cells.append([_number(column, row, spec, options) for row, spec in pairs])
            continue
        peers = [c for c in columns if c is column or (column.unit and c.unit == column.unit)]
        values = [peer.values[row] for peer in peers for row in rows]
        places = max((peer.places for peer in peers if peer.places is not None), default=None)
        digits = places if options.digits is None else options.digits
        spec = numbers.precision(column.kind, values, digits)
        cells.append([_number(column, row, spec, options) for row in rows])
    if transposed:
        body = [[name, *line] for name, line in zip(header[1:], cells[1:], strict=True)]
        return Grid([header[0], *map(clean, cells[0])], body)
    return Grid(header, [list(line) for line in zip(*cells, strict=True)])


def _number(column: Column, row: int, spec: str, options: Options) -> Cell:
    text = numbers.write(column.kind, column.values[row], spec, column.outward)
    if not text:
        return ""
    if column.kind == "p":
        text = numbers.p_value(column.values[row], options.min_p)
    if column.errors is not None:
        text += f" ({numbers.write(column.kind, column.errors[row], spec)})"
    if column.limits is not None:
        low, high = (numbers.write(column.kind, ends[row], spec) for ends in column.limits)
        text += f" ({low}, {high})" if low or high else ""
    if options.stars and column.evidence is not None:
        text += numbers.stars(column.evidence[row])
    cut = point.start() if (point := _POINT.search(text)) else len(text)
    return Number(text[:cut], text[cut:])
