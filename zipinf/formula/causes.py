"""The status of `Surv()` when `cause=` names one of several events that rule each other out."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError, listing
from zipinf.formula import coding, evaluation
from zipinf.formula.expressions import Factor
from zipinf.formula.labels import is_alphabetical
from zipinf.formula.values import label
from zipinf.tables.names import spell
from zipinf.tables.table import Table

_MOST_CAUSES = 12
_CENSORED = re.compile(r"cens.*|alive|0", re.IGNORECASE)


class Causes(NamedTuple):
    codes: Array
    """0 for a censored row, 1 for the cause that is asked about, and 2, 3, ... for the others."""
    labels: tuple[str, ...]
    """What each code stands for."""

    def describe(self, name: str) -> str:
        counts = np.bincount(self.codes, minlength=len(self.labels))
        each = [f"{one} ({count:,})" for one, count in zip(self.labels, counts, strict=True)]
        competing = ", ".join(each[2:]) or "none"
        return f"Event: {name} = {each[1]}. Competing: {competing}. Censored: {each[0]}."


def read(status: Factor, table: Table, rows: Array | None, cause: Any) -> Causes:
    computed, _ = evaluation.compute(status, table, rows)
    values = pd.Categorical(coding.check_values(status.label, computed))
    labels = [label(level) for level in values.categories]
    if len(labels) > _MOST_CAUSES + 1:
        raise DataError(
            f"The status {status.label!r} has {len(labels):,} values, and the limit is "
            f"{_MOST_CAUSES} causes. Merge the rare ones."
        )
    _check_spelling(status.label, labels)
    censored = _censored(status, table, computed, labels)
    causes = [one for one in labels if one != censored]
    if (chosen := label(cause)) not in causes:
        raise ArgumentError(
            f"cause={cause!r} is not an event of {status.label!r}. Its events are "
            f"{listing(causes, _MOST_CAUSES)}, and {censored!r} is censoring."
        )
    ordered = (censored, chosen, *(one for one in causes if one != chosen))
    return Causes(np.array([ordered.index(one) for one in labels])[values.codes], ordered)


def _check_spelling(name: str, labels: list[str]) -> None:
    """A slip of the pen would turn an event, or a censoring, into a competing event."""
    seen: dict[str, str] = {}
    for one in labels:
        folded = unicodedata.normalize("NFKC", one).casefold().strip(" .,;:!?*'\"")
        if (other := seen.setdefault(folded, one)) != one:
            raise DataError(
                f"The status {name!r} has both {other!r} and {one!r}. Spell them alike."
            )


def _censored(status: Factor, table: Table, computed: Any, labels: list[str]) -> str:
    """0, or the first level if the user has put the levels in order. Text must say so itself."""
    own = computed.dtype if status.steps else table.series(status.columns[0]).dtype
    levels = [label(one) for one in own.categories] if isinstance(own, pd.CategoricalDtype) else []
    named = [one for one in levels or labels if _CENSORED.fullmatch(one)]
    lists_levels = any("levels" in step.keywords for step in status.steps)
    by_alphabet = is_alphabetical(levels) and not lists_levels
    stated = bool(levels) and not (by_alphabet and (named or status.steps))
    if stated:
        return levels[0]
    if len(named) == 1:
        return named[0]
    name = status.label if status.steps else spell(status.label)
    raise DataError(
        f"The status {status.label!r} has the values {listing(labels, _MOST_CAUSES)}, and none is "
        f"plainly the censoring. Code that as 0, or put it first: factor({name}, levels=c(...))."
    )
