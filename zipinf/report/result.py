"""What every result can do: print, plot and export."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, cast

import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.errors import ArgumentError
from zipinf.report import html, latex, markdown, plots, text, word
from zipinf.report.advice import without_advice
from zipinf.report.layout import Options, Page, arrange, clean
from zipinf.report.model import Report, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCREEN_ROWS = 30
File = str | PathLike[str] | None


@contextmanager
def _writing(path: object) -> Iterator[None]:
    try:
        yield
    except (OSError, TypeError) as error:
        raise ArgumentError(f"path={path!r} cannot be written: {error}") from error


class Printable:
    """A report in every format. All formats take the fields of `layout.Options`."""

    def _report(self) -> Report:
        raise NotImplementedError

    def _render(
        self,
        render: Callable[[Page, Options], str],
        path: File,
        given: dict[str, Any],
        export: bool = True,
    ) -> str:
        options = Options.of(given)
        output = render(arrange(self._report(), options, export), options)
        if path is not None:
            with _writing(path):
                Path(path).write_text(output, encoding="utf-8")
        return output

    def to_text(self, path: File = None, **options: Any) -> str:
        """The report as it prints, also written to `path` if given."""
        return self._render(text.render, path, options, export=False)

    def to_latex(self, path: File = None, **options: Any) -> str:
        """The report as LaTeX, for the packages booktabs, threeparttable and longtable."""
        return self._render(latex.render, path, options)

    def to_markdown(self, path: File = None, **options: Any) -> str:
        """The report as Markdown, also written to `path` if given."""
        return self._render(markdown.render, path, options)

    def to_html(self, path: File = None, **options: Any) -> str:
        """The report as an HTML fragment, also written to `path` if given."""
        return self._render(html.render, path, options)

    def to_docx(self, path: str | PathLike[str] | BinaryIO, **options: Any) -> None:
        """Write the report as a Word document, with an editable table, its caption and notes."""
        chosen = Options.of(options)
        content = word.render(arrange(self._report(), chosen, export=True), chosen)
        with _writing(path):
            if isinstance(path, str | PathLike) or not hasattr(path, "write"):
                Path(cast(str, path)).write_bytes(content)
            else:
                path.write(content)

    def print(self, **options: Any) -> None:
        """Print the report, with table options."""
        print(self.to_text(**{"max_rows": _SCREEN_ROWS, **options}))

    def __str__(self) -> str:
        return self.to_text(max_rows=_SCREEN_ROWS)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._render(html.render, None, {"max_rows": _SCREEN_ROWS}, export=False)


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Printable):
    """The long form of a report."""

    _content: Report

    def _report(self) -> Report:
        return self._content

    def __contains__(self, words: str) -> bool:
        return words in str(self)


@dataclass(frozen=True, repr=False, eq=False)
class Result(Printable):
    """The members that all results share.

    ``print`` and the ``to_`` methods take the same table options: ``digits``, ``labels``, ``keep``,
    ``drop``, ``columns``, ``sort``, ``stars``, ``caption``, ``label``, ``notes``, ``details``,
    ``min_p``, ``tabular`` and ``max_rows``. The manual's page on reports describes each.

    Examples
    --------
    >>> result = zi.zipper("siri ~ .", fat)
    >>> print(result.to_markdown(keep="abdomen", columns="estimate", digits=0, tabular=True))
    | Term    | Gain |
    | :------ | ---: |
    | abdomen |   13 |
    """

    record: Any
    """What was computed, as plain values. Its fields are not part of the public interface."""
    _family: ClassVar[str]
    """`table` sets results side by side if they are of one family."""
    _headline: ClassVar[str]
    """The column that `table` shows by default."""

    def tidy(self) -> pd.DataFrame:
        """The table, unrounded, with stable column names."""
        return self._tidy()

    def glance(self) -> pd.DataFrame:
        """One row that describes the analysis."""
        return self._glance()

    def sentence(self) -> str:
        """A sentence for a paper's methods section, and then any cautions."""
        return clean(" ".join([self._sentence(), *map(without_advice, self._cautions())]))

    def summary(self) -> Summary:
        """The long form of the report. It prints and exports in the same ways."""
        return Summary(replace(self._long(), cautions=self._cautions()))

    def plot(self, kind: str | None = None, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw on `ax` or on a new figure, which is neither shown nor closed."""
        kinds = self._plots()
        kind = next(iter(kinds)) if kind is None else checks.choice("kind", kind, kinds)
        draw = kinds[kind]
        for name in options:
            checks.choice("option", name, inspect.signature(draw).parameters)
        drawn = draw(ax, **options)
        plots.footnote(drawn, [*map(without_advice, self._cautions_on(kind))], grow=ax is None)
        return drawn

    def _report(self) -> Report:
        return replace(self._short(), cautions=self._cautions(), brief=self._brief())

    # What each family of results says of its record.

    def _tidy(self) -> pd.DataFrame:
        raise NotImplementedError

    def _glance(self) -> pd.DataFrame:
        raise NotImplementedError

    def _sentence(self) -> str:
        raise NotImplementedError

    def _short(self) -> Report:
        raise NotImplementedError

    def _long(self) -> Report:
        return self._short()

    def _brief(self) -> list[str]:
        """What a paper's reader needs under the table, beside the columns' own notes."""
        report = self._short()
        return [*report.lead, *report.notes]

    def _cautions(self) -> list[str]:
        """What could overturn the verdict. Every report, sentence and plot carries these."""
        return []

    def _cautions_on(self, plot: str) -> list[str]:
        return self._cautions()

    def _plots(self) -> dict[str, Callable[..., Any]]:
        """The kinds of plot, the default first. Each takes the axes, and then its own options."""
        raise NotImplementedError

    def _name(self) -> str:
        """What `table` calls this result if the user gives no name."""
        raise NotImplementedError

    def _entries(self) -> dict[str, Table]:
        """The rows that `table` lines up with those of other results, for each part of this one."""
        return {"": self._short().table}

    def _setting(self) -> list[str]:
        """The notes that `table` carries over."""
        return list(self._short().notes)


class SeveralTestsError(ArgumentError, AttributeError):
    """A single figure was asked of a table. As an AttributeError, it lets `hasattr` work."""


def only(values: Sequence[float] | Array, name: str) -> float:
    """The figure of a result that has one test."""
    if len(values) > 1:
        raise SeveralTestsError(f"This result has {len(values)} tests. Use .tidy()[{name!r}].")
    return float(values[0])
