"""Part the rows into groups that are censored alike, by a survival tree for the censoring times.

In a node, a row has δ = 1 if it is lost before the horizon, and e is its cumulative hazard of
that under the node's own curve. With O = Σ δ and E = Σ e on each side, a cut is worth the deviance

    D = 2 Σ O log(O / E),

as in LeBlanc and Crowley's relative risk trees (1992). Nothing here is random, and nothing depends
on the order of the rows or the labels of a factor.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from zipinf.checks import Array
from zipinf.formula.covariates import Covariates
from zipinf.ranks import midranks
from zipinf.sample.censoring import OUT_OF_REACH, Curve

CLEAR = 0.001
"""The level at which censoring is found to depend on the covariates."""
LIKELY = 1.0
"""Once it does, a node is cut at any sign of it: a needless cut costs less than a missed one."""
LEAST_CHANCE = 0.1
"""A group with less chance than this of being followed until the horizon is out of reach."""
_FEWEST_ROWS = 20
_MOST_GROUPS = 200
# The cuts of one number are so correlated that they are worth about this many separate tests.
_CUTS = 50
_MOST_SUMMED = 100
# A variable in a sum is named in the report if its z is this large.
_NAMED = 3.3


class FollowUp(NamedTuple):
    groups: Array
    """Each row's, as 0, 1, ... or `OUT_OF_REACH`."""
    depends_on: tuple[str, ...]
    marked_by: tuple[str, ...]
    """The variables that set apart the rows that are out of reach."""


class _Cut(NamedTuple):
    upper: Array
    """Whether each row is on the side with more censoring."""
    deviance: float
    p_value: float
    """Of any dependence on the variables that it was sought among."""
    names: tuple[str, ...]
    freedom: int = 1
    """How many figures were fitted to put the rows in order."""


def find(
    time: Array, event: Array, horizon: float, covariates: Covariates, needs_all: bool = False
) -> FollowUp | None:
    """None if the censoring shows no dependence on the covariates.

    Some twenty rows can always look lost by chance. So if the analysis `needs_all` its rows, only
    a clear cut puts any out of reach.
    """
    lost = ~event & (time < horizon)
    if not lost.any():
        return None
    fewest = max(_FEWEST_ROWS, len(time) // _MOST_GROUPS)
    ranked = {name: _ranked(values) for name, values in covariates.items()}
    groups = np.full(len(time), OUT_OF_REACH)
    depends_on: list[str] = []
    marked_by: list[str] = []
    waiting: list[tuple[Array, tuple[str, ...]]] = [(np.arange(len(time)), ())]
    while waiting:
        rows, marks = waiting.pop()
        curve = Curve(time[rows], lost[rows], np.ones(len(rows)))
        cut = None
        if lost[rows].any() and time[rows].max() >= horizon:
            cut = _Node(curve, {name: x[rows] for name, x in ranked.items()}, fewest).best_cut()
        names = cut.names if cut is not None and cut.p_value <= CLEAR else ()
        depends_on += names
        if not depends_on:
            return None
        strict = needs_all and cut is not None and _strands(cut, curve, time[rows])
        if cut is not None and cut.p_value <= (CLEAR if strict else LIKELY):
            waiting += [(rows[cut.upper], marks + names), (rows[~cut.upper], marks + names)]
        elif curve.chance_of_reaching >= LEAST_CHANCE:
            groups[rows] = groups.max() + 1
        else:
            marked_by += marks
    return FollowUp(groups, tuple(dict.fromkeys(depends_on)), tuple(dict.fromkeys(marked_by)))


def _strands(cut: _Cut, curve: Curve, time: Array) -> bool:
    upper = Curve(time[cut.upper], curve.lost[cut.upper], np.ones(cut.upper.sum()))
    return upper.chance_of_reaching < LEAST_CHANCE <= curve.chance_of_reaching


def _ranked(values: Array | pd.Categorical) -> Array:
    """Labels as integer codes, and numbers as float ranks. A missing number ranks last."""
    if isinstance(values, pd.Categorical):
        return values.codes.astype(int) + 1
    return midranks(values)


@dataclass(frozen=True)
class _Node:
    curve: Curve
    ranked: dict[str, Array]
    fewest: int
    """Rows on each side of a cut."""

    @cached_property
    def expected(self) -> Array:
        return self.curve.expected_losses

    def best_cut(self) -> _Cut | None:
        """The best by Schwarz's criterion, with a p-value for the node by Bonferroni's rule."""
        cuts = [cut for cut in self._cuts() if cut is not None]
        if not cuts:
            return None
        price = np.log(len(self.expected))
        best = max(cuts, key=lambda cut: cut.deviance - price * cut.freedom)
        return best._replace(p_value=len(cuts) * min(cut.p_value for cut in cuts))

    def _cuts(self) -> Iterator[_Cut | None]:
        """A number is cut in two, or into its middle and its ends."""
        for name, values in self.ranked.items():
            if values.dtype.kind == "i":
                yield self._among_levels(name, values)
            else:
                yield self._along_number(name, values)
                yield self._along_number(name, np.abs(values - (values.min() + values.max()) / 2))
        yield self._along_sum()

    def _along(self, values: Array, names: tuple[str, ...]) -> _Cut | None:
        order = np.argsort(values)
        ordered = values[order]
        sizes = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
        sizes = sizes[(sizes >= self.fewest) & (sizes <= len(values) - self.fewest)]
        if not len(sizes):
            return None
        total = self.curve.lost.sum()
        observed = np.cumsum(self.curve.lost[order])[sizes - 1]
        expected = np.cumsum(self.expected[order])[sizes - 1]
        below = scipy.special.kl_div(observed, expected)
        above = scipy.special.kl_div(total - observed, np.maximum(total - expected, 0))
        deviances = 2 * (below + above)
        best = deviances.argmax()
        upper = values >= ordered[sizes[best]]
        if observed[best] > expected[best]:
            upper = ~upper
        p_value = min(len(sizes), _CUTS) * scipy.special.chdtrc(1, deviances[best])
        return _Cut(upper, deviances[best], p_value, names)

    def _along_number(self, name: str, ranks: Array) -> _Cut | None:
        """The log-rank test of a trend finds a steady dependence sooner than any one cut does."""
        cut = self._along(ranks, (name,))
        if cut is None:
            return None
        centred = ranks - np.average(ranks, weights=self.expected)
        score = centred @ (self.curve.lost - self.expected)
        of_trend = scipy.special.chdtrc(1, score**2 / max(centred**2 @ self.expected, 1e-12))
        return cut._replace(p_value=2 * min(cut.p_value, of_trend))

    def _among_levels(self, name: str, codes: Array) -> _Cut | None:
        """The levels are put in order of O / E, which costs a degree of freedom for each."""
        observed = np.bincount(codes, self.curve.lost)
        expected = np.bincount(codes, self.expected)
        ratios = np.divide(observed, expected, out=np.ones(len(expected)), where=expected > 0)
        cut = self._along(ratios.round(9)[codes], (name,))
        if cut is None:
            return None
        freedom = max(int(np.count_nonzero(expected)) - 1, 1)
        return cut._replace(p_value=scipy.special.chdtrc(freedom, cut.deviance), freedom=freedom)

    def _along_sum(self) -> _Cut | None:
        """Several numbers at once, by one Newton step of Cox regression on their ranks."""
        names = [name for name, values in self.ranked.items() if values.dtype.kind == "f"]
        if not 2 <= len(names) <= _MOST_SUMMED:
            return None
        ranks = np.array([self.ranked[name] for name in names])
        ranks -= np.average(ranks, axis=1, weights=self.expected)[:, None]
        scores = ranks @ (self.curve.lost - self.expected)
        inverse = np.linalg.pinv((ranks * self.expected) @ ranks.T, 1e-10, hermitian=True)
        slopes = inverse @ scores
        z = np.abs(slopes) / np.sqrt(np.maximum(np.diag(inverse), 1e-300))
        leading = [names[j] for j in np.argsort(-z, kind="stable") if z[j] >= min(z.max(), _NAMED)]
        cut = self._along(np.vecdot(ranks.T, slopes), tuple(leading))
        if cut is None:
            return None
        p_value = scipy.special.chdtrc(len(names), slopes @ scores)
        return cut._replace(p_value=p_value, freedom=len(names))
