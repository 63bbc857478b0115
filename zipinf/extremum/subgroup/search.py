"""Walk through the nested regions, largest first, and stop at the first that is certified."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.crossfit import seeds
from zipinf.extremum.subgroup import guides, region, shrinking
from zipinf.extremum.subgroup.certifiers import Certifier
from zipinf.extremum.subgroup.region import Cut
from zipinf.extremum.subgroup.shrinking import Stage

SHARES = (0.92, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0.04, 0.015, 0.005)
"""Of the first hidden rows, those that each cut aims to leave. Early fits are poor, so cut less."""
BETTING_SHARES = (0.7, 0.4, 0.15, 0.04, 0.01)
"""Fewer, as betting divides α among the stages."""
_FEWEST_LEFT = 40
_RULE_CUTS = 45
_PATH_POINTS = 60


def keeps(hidden_rows: int, *, rule: bool, betting: bool) -> list[float]:
    """The share of its hidden rows that each stage leaves. The last stage leaves none."""
    if betting:
        shares: Sequence[float] = BETTING_SHARES
    elif rule:
        shares = [(1 - guides.PEEL) ** cut for cut in range(1, _RULE_CUTS)]
    else:
        shares = SHARES
    planned = [1, *(share for share in shares if share * hidden_rows >= _FEWEST_LEFT), 0]
    return [after / before for before, after in pairwise(planned)]


class Reached(NamedTuple):
    """The certified region, or else the one that came nearest."""

    found: bool
    cuts: tuple[Cut, ...]
    members: Array
    """The table's rows in it."""
    tested_rows: int
    mean: float
    """Of the tested rows. This and `limit` are times the sign."""
    limit: float
    fits: int
    path: Array
    """Some regions' shares of the table, and the means of their hidden rows."""
    notes: tuple[str, ...]

    @classmethod
    def everyone(cls, rows: int, mean: float, threshold: float) -> "Reached":
        path = np.array([[1.0], [mean]])
        return cls(True, (), np.arange(rows), rows, mean, threshold, 0, path, ())


@dataclass(frozen=True)
class Search:
    """A job for the runner."""

    guide: guides.LearnerGuide
    certifier: Certifier
    threshold: float
    first_rows: int
    keeps: Sequence[float]
    seed: int

    def __call__(self, index: int) -> Reached:
        rng = seeds.stream(self.seed, "subgroup")
        path = []
        nearest: tuple[float, int, Stage] | None = None
        for stage in shrinking.stages(self.guide, self.first_rows, self.keeps, rng):
            passed = stage.counts[self.certifier.passes(stage)]
            if len(passed):
                path.append(_curve(stage, stage.counts[stage.counts >= passed[-1]]))
                return self._reached(stage, int(passed[-1]), self.threshold, stage.number, path)
            if stage.number:
                path.append(_curve(stage, stage.counts))
                limit, count = _most_promising(stage)
                if nearest is None or limit < nearest[0]:
                    nearest = limit, count, stage
        assert nearest is not None
        _, count, best = nearest
        limit = max(self.certifier.limit(best, count), np.nextafter(self.threshold, np.inf))
        return self._reached(best, count, limit, stage.number, path)

    def _reached(
        self, stage: Stage, count: int, limit: float, fits: int, path: list[Array]
    ) -> Reached:
        x = self.guide.training.sample.x
        cuts = stage.cuts_for(count)
        members = region.members(cuts, x, np.arange(len(x)))
        return Reached(
            found=bool(limit <= self.threshold),
            cuts=cuts,
            members=members,
            tested_rows=count,
            mean=float(stage.values[:count].mean()),
            limit=float(limit),
            fits=fits,
            path=np.hstack(path),
            notes=tuple(sorted(self.guide.notes)),
        )


def _curve(stage: Stage, counts: Array) -> Array:
    places = np.unique(np.linspace(0, len(counts) - 1, _PATH_POINTS).astype(int))
    counts = counts[places][::-1]
    means = np.cumsum(stage.values)[counts - 1] / counts
    return np.array([stage.share * counts / len(stage.rows), means])


def _most_promising(stage: Stage) -> tuple[float, int]:
    """The lowest of a rough upper limit on each region's mean, and that region's rows."""
    counts = stage.counts
    centre = stage.values.mean()
    centred = stage.values - centre
    means = np.cumsum(centred)[counts - 1] / counts
    squares = np.cumsum(centred**2)[counts - 1] - counts * means**2
    # One far value is added, so that a few equal values do not look certain.
    far = np.ptp(np.concatenate([stage.values, stage.known]))
    limits = centre + means + 3 * np.sqrt(np.maximum(squares, 0) + far**2) / counts
    best = len(counts) - 1 - np.argmin(limits[::-1])
    return float(limits[best]), int(counts[best])
