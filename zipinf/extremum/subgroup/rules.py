"""State a region in words."""

import json
import re
from collections.abc import Sequence

import numpy as np

from zipinf.extremum import phrases
from zipinf.extremum.subgroup.region import Cut, Edge, places
from zipinf.formula.naming import Source
from zipinf.formula.spec import Spec
from zipinf.report.numbers import counted, names

EVERYONE = "all rows"
_WORDS = re.compile(r"[≤≥≠]| = |(^| )(and|in)( |$)")


def box(cuts: Sequence[Cut], spec: Spec) -> str:
    """Such as "age ≤ 71 and sex = F"."""
    by_variable: dict[tuple[str, tuple[str, ...]], list[Cut]] = {}
    for cut in cuts:
        assert isinstance(cut.score, Edge)
        column = cut.score.columns[0]
        source = spec.column_sources[column]
        name = source.variables[0] if source.kind == "indicator" else spec.column_names[column]
        by_variable.setdefault((name, source.levels), []).append(cut)
    conditions = []
    for (name, levels), own in by_variable.items():
        shown = f"`{name}`" if _WORDS.search(name) else name
        if levels:
            conditions.append(_levels(shown, levels, _kept_levels(name, levels, own, spec)))
        else:
            conditions.append(_interval(shown, own))
    return " and ".join(filter(None, conditions)) or EVERYONE


def _kept_levels(name: str, levels: Sequence[str], cuts: Sequence[Cut], spec: Spec) -> list[str]:
    """By trying the cuts on a row of each level."""
    kept = []
    for level in levels:
        own = Source("indicator", (name,), level, tuple(levels))
        row = np.array([[float(source == own) for source in spec.column_sources]])
        if all(cut.keeps(row)[0] for cut in cuts):
            kept.append(level)
    return kept


def _levels(name: str, levels: Sequence[str], kept: Sequence[str]) -> str:
    gone = [level for level in levels if level not in kept]
    if not gone:
        return ""
    if len(kept) <= len(gone):
        return f"{name} = {_quoted(kept[0])}" if len(kept) == 1 else f"{name} in {_set(kept)}"
    return f"{name} ≠ {_quoted(gone[0])}" if len(gone) == 1 else f"{name} not in {_set(gone)}"


def _set(labels: Sequence[str]) -> str:
    return f"{{{', '.join(map(_quoted, labels))}}}"


def _quoted(label: str) -> str:
    """A label that could pass for a part of the rule."""
    needed = _WORDS.search(label) or re.search(r'[,{}"]', label)
    return json.dumps(label, ensure_ascii=False) if needed else label


def _interval(name: str, cuts: Sequence[Cut]) -> str:
    """Of several cuts on one side, the tightest holds."""
    ends = {}
    for cut in sorted(cuts, key=lambda cut: -cut.limit):
        assert isinstance(cut.score, Edge)
        ends[cut.score.sign] = f"{cut.score.sign * cut.limit:z.{places(cut.step)}f}"
    if len(ends) == 2:
        return f"{ends[-1]} ≤ {name} ≤ {ends[1]}"
    return f"{name} ≤ {ends[1]}" if 1 in ends else f"{name} ≥ {ends[-1]}"


def predictions(cuts: Sequence[Cut], sign: int, predicted: str) -> str:
    """Such as "predicted y ≤ 0.41 and 0.12 in 2 successive fits"."""
    if not cuts:
        return EVERYONE
    # A prediction's step is about a millionth of its spread.
    limits = names([phrases.figure(sign * cut.limit, 1e4 * cut.step) for cut in cuts], len(cuts))
    fits = "one fit" if len(cuts) == 1 else counted(len(cuts), "successive fit")
    return f"predicted {predicted} {'≤' if sign > 0 else '≥'} {limits} in {fits}"
