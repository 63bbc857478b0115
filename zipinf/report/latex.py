"""LaTeX for booktabs, threeparttable and longtable, sized to fit an article's text width."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from zipinf.checks import refuse
from zipinf.report.latex_text import breakable, escape
from zipinf.report.layout import Grid, Heading, Number, Options, Page
from zipinf.report.model import Math

_LONG = 32
# Font, column padding in points, how many digit widths then fit the article class's 345 pt, and
# the width at which text wraps. The first that fits is used.
_SIZES = (
    ("", 6, 69, 26),
    (r"\small", 4, 74, 26),
    (r"\footnotesize", 3, 80, 26),
    (r"\footnotesize", 3, 80, 16),
    (r"\scriptsize", 2.5, 86, 16),
)
_SCIENTIFIC = re.compile(r"e([-+])0*(\d+)")


def render(page: Page, options: Options) -> str:
    latex = _render(page, options)
    for word, maths in page.symbols:
        pattern = rf"(?<![\w_]){re.escape(escape(word))}(?!\w|\\_)"
        latex = re.sub(pattern, escape(maths).replace("\\", "\\\\"), latex)
    return latex


def _render(page: Page, options: Options) -> str:
    if options.label is not None and not re.fullmatch(r"[\w:.+/ -]+", str(options.label)):
        raise refuse("label", options.label, "letters, digits and : . _ -, such as 'tab:fat'")
    label = "" if options.label is None else rf"\label{{{options.label}}}"
    caption = rf"\caption{{{breakable(page.title)}}}{label}"
    size, panels = _fit(page.grids)
    notes = [breakable(note) for note in (*page.lead, *page.notes)]
    if options.tabular:
        tabulars = "\n\\par\\medskip\n".join(panel.tabular() for panel in panels)
        return f"{{{size}%\n{tabulars}}}\n" if size else tabulars + "\n"
    if sum(len(panel.grid.rows) + 2 for panel in panels) > _LONG:
        return _long(size, caption, panels, notes)
    body = [panels[0].tabular()]
    if len(panels) > 1:
        stacked = "\\\\\n\\addlinespace\n".join(panel.tabular() for panel in panels)
        body = [r"\begin{tabular}{@{}l@{}}", stacked, r"\end{tabular}"]
    # threeparttable sets the caption and notes as wide as the table: too narrow for a small one.
    if max(panel.width for panel in panels) < 45 and len(panels) == 1:
        body = [panels[0].tabular(stretch=True)]
    if notes:
        items = (rf"\item[] {note}" for note in notes)
        body += [
            r"\begin{tablenotes}[flushleft]\footnotesize\raggedright\setlength{\labelsep}{0pt}",
            *items,
            r"\end{tablenotes}",
        ]
    lines = [r"\begin{table}[htbp]", r"\centering", size, r"\begin{threeparttable}", caption]
    return "\n".join(filter(None, [*lines, *body, r"\end{threeparttable}", "\\end{table}\n"]))


def _long(size: str, caption: str, panels: list["_Panel"], notes: list[str]) -> str:
    lines = [r"\begingroup", size]
    for number, panel in enumerate(panels):
        lines += [
            # Every longtable advances the table counter, with or without a caption.
            r"\addtocounter{table}{-1}" if number else "",
            rf"\begin{{longtable}}{{{panel.spec()}}}",
            "" if number else caption + r"\\",
            *(*panel.header(), r"\endfirsthead", *panel.header(), r"\endhead"),
            *(r"\bottomrule", r"\endfoot", *panel.body(), r"\end{longtable}"),
        ]
    lines += [r"\footnotesize\raggedright", *(rf"\noindent {note}\par" for note in notes)]
    return "\n".join(filter(None, [*lines, "\\endgroup\n"]))


def _fit(grids: list[Grid]) -> tuple[str, list["_Panel"]]:
    """The largest font in which all columns fit; failing that, panels in a small one."""

    def split(padding: float, room: float, wrap: int) -> list[_Panel]:
        gap, panels = padding / 2.2, []
        for grid in grids:
            widths = [_width(grid, column, wrap) + gap for column in range(len(grid.header))]
            for run in grid.panels(widths, room + gap):
                panels.append(_Panel(grid, run, sum(widths[column] for column in run), wrap))
        return panels

    fitting = (size for size in _SIZES if len(split(*size[1:])) == len(grids))
    font, padding, room, wrap = next(fitting, _SIZES[2])
    return font and rf"{font}\setlength{{\tabcolsep}}{{{padding}pt}}", split(padding, room, wrap)


def _length(text: str) -> float:
    """Roughly how many digits wide some text is set."""
    narrow = sum(map(text.count, ".,:;()[]|' ilftjr"))
    broad = sum(character.isupper() or character in "mw%&<>-" for character in text)
    return len(text) - 0.38 * narrow + 0.5 * broad


def _number_length(text: str) -> float:
    return _length(_SCIENTIFIC.sub("x10000", text))


def _width(grid: Grid, column: int, wrap: int) -> float:
    cells = [row[column] for row in grid.rows if not isinstance(row[0], Heading)]
    header = min(_length(grid.header[column]), wrap)
    if not grid.is_numeric(column):
        indent = 2 if column == 0 and grid.has_headings else 0
        return max(header, min(max(_length(str(cell)) for cell in cells), wrap) + indent)
    head = max(_length(cell.head) for cell in cells if isinstance(cell, Number))
    return max(header, head + max(map(_number_length, grid.tails(column))))


def _maths(text: str) -> str:
    text = _SCIENTIFIC.sub(lambda e: rf"{{\times}}10^{{{e[1].strip('+')}{e[2]}}}", text)
    text = re.sub(r"\*+", r"{}^{\g<0>}", text).replace(",", "{,}").replace("Inf", r"\infty")
    text = text.replace(" -", " {-}")
    return "$" + text.replace("< ", "{<}").replace(" ", r"\ ") + "$" if text else ""


@dataclass
class _Panel:
    """Some columns of a grid."""

    grid: Grid
    columns: list[int]
    width: float
    wrap: int

    def spec(self, stretch: bool = False) -> str:
        sides = "".join("r" if self.grid.is_flush_right(column) else "l" for column in self.columns)
        return (r"@{\extracolsep{\fill}}" if stretch else "@{}") + sides + "@{}"

    def header(self) -> list[str]:
        cells = (_text(self.grid.header[column], self.wrap) for column in self.columns)
        return [r"\toprule", " & ".join(cells) + r" \\", r"\midrule"]

    def body(self) -> list[str]:
        columns = [[*self._cells(column)] for column in self.columns]
        lines = [" & ".join(row) for row in zip(*columns, strict=True)]
        for number, (first, *_) in enumerate(self.grid.rows):
            if isinstance(first, Heading):
                heading = rf"\textit{{{_text(first, int(max(self.width, self.wrap)))}}}"
                lines[number] = rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{{heading}}}"
        return [line + r" \\" for line in lines]

    def _cells(self, column: int) -> Iterator[str]:
        for row, indent in zip(self.grid.rows, self.grid.indents(column), strict=True):
            cell = row[column]
            text = _maths(str(cell)) if isinstance(cell, Number) else _text(cell, self.wrap)
            if self.grid.is_indented(row, column):
                text = rf"\quad {text}"
            yield rf"\phantom{{{_maths(indent)}}}{text}" if indent else text

    def tabular(self, stretch: bool = False) -> str:
        name, width = ("tabular*", r"{0.7\linewidth}") if stretch else ("tabular", "")
        opening = rf"\begin{{{name}}}{width}{{{self.spec(stretch)}}}"
        closing = rf"\end{{{name}}}"
        return "\n".join([opening, *self.header(), *self.body(), r"\bottomrule", closing])


def _text(text: str, wrap: int) -> str:
    if _length(text) <= wrap or isinstance(text, Math):
        return escape(text)
    return rf"\parbox[t]{{{wrap / 2:g}em}}{{\raggedright {breakable(text)}\strut}}"
