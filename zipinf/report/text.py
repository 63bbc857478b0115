"""Plain text that fits 80 columns."""

import textwrap
import unicodedata

from zipinf.report.layout import Cell, Grid, Number, Options, Page

WIDTH = 80
_GAP = "  "


def render(page: Page, options: Options) -> str:
    blocks = [panel for grid in page.grids for panel in _panels(grid)]
    if not options.tabular:
        blocks = [_wrap([page.title]), _wrap(page.lead), *blocks, _wrap(page.notes)]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _wrap(paragraphs: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return [line for paragraph in paragraphs for line in wrapper.wrap(paragraph)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def _column(grid: Grid, column: int) -> list[str]:
    tail = max(map(len, grid.tails(column)), default=0)
    cells: list[Cell] = [grid.header[column]]
    for row in grid.rows:
        cells.append(f"  {row[column]}" if grid.is_indented(row, column) else row[column])
    return [c.head + c.tail.ljust(tail) if isinstance(c, Number) else c for c in cells]


def _folded(columns: list[list[str]]) -> list[list[str]]:
    """A header too long to sit over its numbers is folded upwards."""
    headers = [textwrap.wrap(column[0], 30, break_on_hyphens=False) for column in columns]
    depth = max(map(len, headers))
    folded = []
    for header, column in zip(headers, columns, strict=True):
        blanks = [""] * (depth - len(header))
        folded.append([*blanks, *header, *column[1:]])
    return folded


def _spacing(widths: list[int]) -> tuple[str, int]:
    """The gap between columns, and the width left for the row names."""
    figures, gaps = sum(widths[1:]), len(widths) - 1
    roomy = figures + len(_GAP) * gaps
    # A narrow gap is worth it only if it may keep the table in one piece.
    gap = " " if roomy <= WIDTH < widths[0] + roomy else _GAP
    room = WIDTH - figures - len(gap) * gaps
    return gap, min(widths[0], room if room >= 6 else 24)


def _padded(cell: str, width: int, flush_right: bool) -> str:
    space = " " * (width - _width(cell))
    return space + cell if flush_right else cell + space


def _panels(grid: Grid) -> list[list[str]]:
    columns = _folded([_column(grid, column) for column in range(len(grid.header))])
    widths = [max(map(_width, column)) for column in columns]
    gap, widths[0] = _spacing(widths)
    flush_right = [grid.is_numeric(column) for column in range(len(columns))]
    panels = []
    for run in grid.panels([width + len(gap) for width in widths], WIDTH + len(gap)):
        lines = []
        for row in zip(*columns, strict=True):
            cells = list(row)
            if _width(cells[0]) > widths[0]:
                lines += _wrap([cells[0]])
                cells[0] = ""
                if not any(cells):
                    continue
            line = gap.join(_padded(cells[c], widths[c], flush_right[c]) for c in run).rstrip()
            lines += _wrap([line]) if len(line) > WIDTH else [line]
        panels.append(lines)
    return panels
