"""What a result says, before any choice of rows, precision or format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["text", "number", "statistic", "p", "percent", "integer"]


class Math(str):
    r"""Marks a label, caption or note as LaTeX maths, which is not escaped.

    Examples
    --------
    >>> result = zi.zipper("siri ~ age + hip", fat)
    >>> r"$\beta_1$" in result.to_latex(labels={"age": zi.Math(r"\beta_1")})
    True
    """


@dataclass(frozen=True)
class Column:
    key: str
    header: str
    values: Sequence[Any]
    kind: Kind = "number"
    shown: bool = True
    unit: str | None = None
    """Columns with the same unit get the same precision."""
    places: int | None = None
    """Decimal places, where the values alone would suggest too few."""
    resolution: Sequence[float] | None = None
    """For rows in units of their own: the least difference that matters in each."""
    outward: int = 0
    """1 to round up and -1 to round down, so that a printed bound still holds."""
    errors: Sequence[float] | None = None
    """Shown in brackets after each value."""
    limits: tuple[Sequence[float], Sequence[float]] | None = None
    """An interval's two ends, shown in brackets after each value."""
    ends: tuple[str, str] | None = None
    """The keys of the columns with its interval, which exports show as `limits`."""
    evidence: Sequence[float] | None = None
    """The p-values that decide this column's stars."""
    note: str = ""
    """Explains the column, when it is shown."""
    gloss: str | None = None
    """The same in an export's short note, if that differs."""
    exported: bool = True
    """Whether exports show it, if the screen does."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    """The first holds the names of the rows."""
    rank: str | None = None
    """The column whose smallest values lead when rows must be left out."""
    transposed: bool = False
    sections: Sequence[str] | None = None
    """Each row's heading. The rows under one stay together, and have their own precision."""
    grouped: bool = False
    """Whether rows with one name stay behind the first of them, which alone shows that name."""
    level: float = 0.95
    """Of the intervals that `Column.ends` names."""


@dataclass(frozen=True)
class Report:
    title: str
    lead: Sequence[str]
    table: Table
    notes: Sequence[str]
    appendix: Sequence[Table] = ()
    symbols: Sequence[tuple[str, Math]] = ()
    """Words of the standard text, and how LaTeX should set them."""
    cautions: Sequence[str] = ()
    """What must go wherever the verdict goes: they stay under details=False, and mark plots."""
    brief: Sequence[str] | None = None
    """The few sentences that an export has in place of `lead` and `notes`."""
