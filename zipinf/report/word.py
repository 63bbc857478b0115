"""A Word document with a real table, ruled as journals rule theirs."""

import io
import re
import unicodedata
from typing import Any, NamedTuple

from zipinf.report.layout import Cell, Grid, Heading, Number, Options, Page

# In points: the page, its margins, and the space on each side of a cell's text.
_SHORT_SIDE, _LONG_SIDE, _MARGIN, _PADDING = 595, 842, 72, 4
_FONT = "Times New Roman"
_SIZES = (10, 9, 8)
_INDENT = 8
_MOST_STRETCH = 1.5
# In ems: where text wraps, and the characters that are not about half of one.
_WRAP, _HEADER_WRAP = 13, 7
_EMS = {
    **dict.fromkeys(".,:;' ", 0.25),
    **dict.fromkeys("()[]-ijlftr", 0.333),
    **dict.fromkeys("mw%&MW", 0.8),
    **dict.fromkeys("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", 0.32),
    **dict.fromkeys("−×<", 0.564),
}
_SLACK = 1.36
"""A reader who lacks the font gets a wider one, and no number should break in two then."""
_POWER = re.compile(r"e([-+]\d+)")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SIGNS = str.maketrans("-", "−")
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class _Fit(NamedTuple):
    size: int
    landscape: bool

    @property
    def room(self) -> int:
        return (_LONG_SIDE if self.landscape else _SHORT_SIDE) - 2 * _MARGIN


def render(page: Page, options: Options) -> bytes:
    """Text goes only into runs, where Word reads nothing in it as markup or as a field."""
    import docx

    grids = [Grid(one.header, [[*map(_typeset, row)] for row in one.rows]) for one in page.grids]
    fit = _fit(grids)
    document = docx.Document()
    _set_up(document, fit, page.title)
    if not options.tabular:
        document.add_paragraph(_safe(page.title), "Caption")
    panels = [
        (grid, run) for grid in grids for run in grid.panels(_widths(grid, fit.size), fit.room)
    ]
    for number, (grid, run) in enumerate(panels):
        if number:
            # Word joins two tables that have no paragraph between them.
            document.add_paragraph()
        _add_table(document, grid, run, fit)
    if not options.tabular:
        for note in (*page.lead, *page.notes):
            document.add_paragraph(_safe(note), "Table Note")
    output = io.BytesIO()
    document.save(output)
    return output.getvalue()


def _typeset(cell: Cell) -> Cell:
    """A number gets true minus signs, and its power of ten."""
    if not isinstance(cell, Number):
        return cell
    tail = _POWER.sub(lambda e: " × 10" + str(int(e[1])).translate(_RAISED), cell.tail)
    return Number(*(part.translate(_SIGNS).replace("Inf", "∞") for part in (cell.head, tail)))


def _safe(text: Cell) -> str:
    return _NOT_XML.sub("\ufffd", str(text))


def _ems(text: str) -> float:
    """How wide some text is set: exactly for a number, and roughly for words."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return wide / 2 + sum(_EMS.get(c, 0.7 if c.isupper() else 0.5) for c in text)


def _widths(grid: Grid, size: int) -> list[float]:
    widths = []
    for column, header in enumerate(grid.header):
        cells = [row[column] for row in grid.rows]
        if grid.is_numeric(column):
            head = max(_ems(cell.head) for cell in cells if isinstance(cell, Number))
            body = head + max(map(_ems, grid.tails(column)))
        else:
            body = min(max(_ems(str(cell)) for cell in cells), _WRAP)
        ems = _SLACK * max(body, min(_ems(header), _HEADER_WRAP))
        indent = _INDENT if column == 0 and grid.has_headings else 0
        widths.append(ems * size + 2 * _PADDING + indent)
    return widths


def _fit(grids: list[Grid]) -> _Fit:
    """The largest font in which all columns fit, upright if possible; failing that, panels."""
    fits = [_Fit(size, landscape) for landscape in (False, True) for size in _SIZES]
    for fit in fits:
        if all(sum(_widths(grid, fit.size)) <= fit.room for grid in grids):
            return fit
    return fits[-1]


def _set_up(document: Any, fit: _Fit, title: str) -> None:
    from docx.enum.section import WD_ORIENT
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Pt, RGBColor

    section = document.sections[0]
    section.page_width, section.page_height = Pt(_SHORT_SIDE), Pt(_LONG_SIDE)
    if fit.landscape:
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = Pt(_LONG_SIDE), Pt(_SHORT_SIDE)
    section.left_margin = section.right_margin = Pt(_MARGIN)

    for name in ("Table Text", "Table Note"):
        document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    # Font size, and the space above and below.
    looks = {"Caption": (11, 0, 6), "Table Text": (fit.size, 1.5, 1.5), "Table Note": (9, 3, 0)}
    for name, (size, above, below) in looks.items():
        font, paragraph = document.styles[name].font, document.styles[name].paragraph_format
        font.name, font.size, font.color.rgb = _FONT, Pt(size), RGBColor(0, 0, 0)
        paragraph.space_before, paragraph.space_after = Pt(above), Pt(below)
        paragraph.line_spacing = 1
    document.styles["Caption"].paragraph_format.keep_with_next = True
    properties = document.core_properties
    properties.title, properties.author, properties.comments = _safe(title)[:255], "", ""


def _element(parent: Any, name: str, **attributes: object) -> Any:
    """For the few settings that python-docx has no call for."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    element = OxmlElement(f"w:{name}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    parent.append(element)
    return element


def _add_table(document: Any, grid: Grid, run: list[int], fit: _Fit) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Pt

    needed = _widths(grid, fit.size)
    stretch = min(fit.room / sum(needed[number] for number in run), _MOST_STRETCH)
    widths = [width * stretch for width in needed]
    table = document.add_table(len(grid.rows) + 1, len(run))
    table.autofit = False
    _set_padding(table)
    for column, number in zip(table.columns, run, strict=True):
        column.width = Pt(widths[number])
    numeric = {number: grid.is_numeric(number) for number in run}
    tails = {number: max(map(_ems, grid.tails(number)), default=0) for number in run}
    # A style is slow to look up by name, once for every cell.
    style = document.styles["Table Text"].style_id

    lines: list[list[Cell]] = [list(grid.header), *grid.rows]
    for place, (row, line) in enumerate(zip(table.rows, lines, strict=True)):
        _element(row._tr.get_or_add_trPr(), "cantSplit")
        if place == 0:
            _element(row._tr.get_or_add_trPr(), "tblHeader")
        for cell, number in zip(row.cells, run, strict=True):
            cell.width = Pt(widths[number])
            _rule(cell, first=place == 0, last=place == len(grid.rows))
            paragraph, value = cell.paragraphs[0], line[number]
            paragraph._p.style = style
            text = paragraph.add_run(_safe(value))
            layout = paragraph.paragraph_format
            if numeric[number]:
                layout.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if isinstance(value, Number):
                layout.right_indent = Pt((tails[number] - _ems(value.tail)) * fit.size)
            elif isinstance(value, Heading):
                text.italic = layout.keep_with_next = True
            elif place and grid.is_indented(line, number):
                layout.left_indent = Pt(_INDENT)


def _set_padding(table: Any) -> None:
    properties = table._tbl.tblPr
    margins = _element(properties, "tblCellMar")
    for side in ("left", "right"):
        _element(margins, side, w=20 * _PADDING, type="dxa")
    # The schema wants the margins before the table's look.
    properties.extend(properties.xpath("w:tblLook"))


def _rule(cell: Any, first: bool, last: bool) -> None:
    """Heavy rules above and below the table, and a light one under its header."""
    eighths = {"top": 8, "bottom": 4} if first else {"bottom": 8} if last else {}
    if not eighths:
        return
    properties = cell._tc.get_or_add_tcPr()
    borders = _element(properties, "tcBorders")
    for side, size in eighths.items():
        _element(borders, side, val="single", sz=size, color="000000")
    if first:
        _element(properties, "vAlign", val="bottom")
