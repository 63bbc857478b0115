"""Shrink a region from the outside in, so that its hidden rows stay a fair sample of it.

Every choice here depends on revealed rows alone. A cut's limit comes down until enough rows have
left, and so depends on those rows and on nothing else about the ones that stay.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from zipinf.checks import Array
from zipinf.extremum.subgroup import region
from zipinf.extremum.subgroup.guides import LearnerGuide
from zipinf.extremum.subgroup.region import Cut, Score

_MOST_CANDIDATES = 2000
_FEWEST_REFERENCE = 10
_MOST_REFERENCE = 20_000
_OVERSHOOT = 0.7
"""A cut goes too far if it leaves less than this part of the rows that it should."""


@dataclass(frozen=True)
class Stage:
    """The nested regions that one score makes of the region so far."""

    number: int
    """From 1, or 0 for the whole table before any fit."""
    cuts: tuple[Cut, ...]
    score: Score | None
    step: float
    rows: Array
    """The hidden rows, lowest score first."""
    cells: Array
    values: Array
    """Times the sign, so that the claim is always of a low mean."""
    ceiling: float
    known: Array
    """The revealed rows' values, the latest first."""
    latest: int
    """How many of them were revealed last."""
    counts: Array
    """Each region to test holds this many of the first `rows`. They rise to all the rows."""
    share: float
    """Of the table that lies in the region so far."""

    def cuts_for(self, count: int) -> tuple[Cut, ...]:
        """The largest region that holds just the first `count` rows."""
        if self.score is None or count == len(self.rows):
            return self.cuts
        last = self.score.cell_below(self.cells[count], self.step)
        return (*self.cuts, Cut(self.score, self.step, last))


def stages(
    guide: LearnerGuide, first_rows: int, keeps: Sequence[float], rng: np.random.Generator
) -> Iterator[Stage]:
    """`keeps` is the share of its hidden rows that each stage leaves hidden. The last is 0."""
    estimand = guide.training.estimand
    rows = len(estimand.y)
    # Hidden rows stay shuffled, so that no score can depend on a row's place in the table.
    shuffled = rng.permutation(rows)
    if estimand.trial is None:
        yield _whole_table(guide, shuffled)
    revealed, hidden = shuffled[:first_rows], shuffled[first_rows:]
    inside = revealed
    cuts: tuple[Cut, ...] = ()
    known = np.empty(0)
    latest = min(first_rows, _MOST_REFERENCE)

    for number, keep in enumerate(keeps, 1):
        reference = (inside if len(inside) >= _FEWEST_REFERENCE else revealed)[:_MOST_REFERENCE]
        guidance = guide.guide(revealed, reference, hidden, cuts, rng)
        asked = np.concatenate([reference, hidden])
        values = estimand.sign * estimand.values(asked, guidance.baseline)
        reference_values, values = np.split(values, [len(reference)])
        if number == 1:
            known = reference_values
        cells = guidance.score.cells(guidance.scores, guidance.step)
        reference_cells, cells = np.split(cells, [len(reference)])

        order = np.argsort(cells)
        ordered = cells[order]
        last = guidance.score.cell_below(ordered[int(keep * len(ordered))], guidance.step)
        last = _sparing_ties(last, keep, reference_cells)
        left = int(np.searchsorted(ordered, last, side="right"))
        yield Stage(
            number=number,
            cuts=cuts,
            score=guidance.score,
            step=guidance.step,
            rows=hidden[order],
            cells=ordered,
            values=values[order],
            ceiling=guidance.ceiling,
            known=known,
            latest=latest,
            counts=_candidates(ordered, left),
            share=(len(hidden) + len(inside)) / rows,
        )

        if not guidance.score.constant:
            # Even a cut that removes no row has shown where the hidden rows are not.
            cuts = (*cuts, Cut(guidance.score, guidance.step, last))
            inside = region.members(cuts[-1:], guide.training.sample.x, inside)
        if left < len(hidden):
            leaving = cells > last
        else:
            # The score sets no rows apart, so the next fit gets more rows at random.
            leaving = np.arange(len(hidden)) >= int(keep * len(hidden))
            inside = np.concatenate([inside, hidden[leaving]])
        revealed = np.concatenate([revealed, hidden[leaving]])
        known = np.concatenate([values[leaving], known])
        latest = int(leaving.sum())
        hidden = hidden[~leaving]
        if not len(hidden):
            return


def _whole_table(guide: LearnerGuide, rows: Array) -> Stage:
    estimand = guide.training.estimand
    return Stage(
        number=0,
        cuts=(),
        score=None,
        step=1.0,
        rows=rows,
        cells=np.zeros(len(rows)),
        values=estimand.sign * estimand.values(rows, None),
        ceiling=estimand.ceiling(None),
        known=np.empty(0),
        latest=0,
        counts=np.array([len(rows)]),
        share=1.0,
    )


def _sparing_ties(last: float, keep: float, reference: Array) -> float:
    """`last` leaves at most `keep` of the rows. It is raised to spare a large tie.

    The reference rows show the ties. One that would take far too many rows waits until it is the
    highest, and the lowest is never cut.
    """
    levels, counts = np.unique(reference, return_counts=True)
    share_below = (np.cumsum(counts) - counts) / len(reference)
    spared = (counts > 1) & (share_below < _OVERSHOOT * keep)
    if len(levels) > 1:
        spared[-1] = False
    return float(levels[spared].max(initial=last))


def _candidates(ordered: Array, fewest: int) -> Array:
    """The numbers of first rows, from `fewest` up, that split no tie."""
    counts = np.append(np.flatnonzero(np.diff(ordered)) + 1, len(ordered))
    counts = counts[counts >= fewest]
    stride = 1 + len(counts) // _MOST_CANDIDATES
    return counts[::-stride][::-1]
