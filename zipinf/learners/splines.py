"""The features of the "smooth" learner: lines, natural cubic splines and products of pairs."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array

# The features are held as one matrix, so long or wide tables get fewer of them.
_MOST_CURVE_FEATURES = 300
_MOST_PAIRS = 200
_MOST_CELLS = 50_000_000
# A product of standardised values is cut off here, so that one odd row does not own it.
_REACH = 4.0
# A line goes on past the values that it was fitted to, by this share of their range.
_LINE_REACH = 0.25


class Role(IntEnum):
    """What a group of features is. The features of a group share one penalty."""

    FREE = 0
    LINE = 1
    CURVE = 2
    PAIR = 3


def knots(values: Array, count: int) -> Array:
    """Knots whose density follows the square root of the data's, so that tails get some."""
    distinct = np.unique(values)
    if len(distinct) <= count:
        return distinct
    lengths = np.sqrt(np.diff(distinct))
    lengths = np.minimum(lengths, lengths.sum() / count)
    position = np.concatenate([[0], np.cumsum(lengths)])
    return np.interp(np.linspace(0, position[-1], count), position, distinct)


def _cubes(values: Array, places: Array) -> Array:
    distance = np.abs(values[:, None] - places)
    return distance * distance * distance


class Spline(NamedTuple):
    """The bends of one standardised column, scaled so that ∫ f''² is a sum of squares.

    They have mean 0, no linear trend and a total variance of 1 on the rows that made them.
    Beyond the outer knots they are straight.
    """

    places: Array
    transform: Array
    level: Array
    slope: Array

    @classmethod
    def of(cls, values: Array, count: int) -> "Spline | None":
        """None for a column with fewer than three values."""
        places = knots(values, count)
        if len(places) < 3:
            return None
        # Σ δ |x - knot|³ is natural when δ is orthogonal to 1 and the knots.
        line = np.column_stack([np.ones(len(places)), places])
        natural = np.linalg.qr(line, mode="complete")[0][:, 2:]
        roughness, axes = np.linalg.eigh(natural.T @ _cubes(places, places) @ natural)
        kept = roughness > 1e-10 * abs(roughness[-1])
        transform = natural @ axes[:, kept] / np.sqrt(roughness[kept])
        bends = _cubes(values, places) @ transform
        level = bends.mean(axis=0)
        slope = values @ bends / len(values)
        bends -= level + np.outer(values, slope)
        scale = np.sqrt(np.sum(bends**2) / len(values))
        if scale < 1e-8:
            return None
        return cls(places, transform / scale, level / scale, slope / scale)

    def expand(self, values: Array) -> Array:
        bends = _cubes(values, self.places) @ self.transform
        return bends - self.level - np.outer(values, self.slope)


@dataclass(frozen=True)
class FeatureGroups:
    """Which group each feature is in, and each group's role. Group 0 is the free features."""

    groups: Array
    roles: Array

    def with_free(self, count: int) -> "FeatureGroups":
        """The layout with some unpenalised features added at the end."""
        return replace(self, groups=np.concatenate([self.groups, np.zeros(count, int)]))


@dataclass(frozen=True)
class Features:
    """A recipe that is learnt from some rows of the columns, and applies to any."""

    centre: Array
    scale: Array
    splines: dict[int, Spline]
    pairs: Array
    """Two rows: the columns whose products are features."""
    limits: Array | None = None
    """Two rows: each column's least and greatest value. Beyond them, its bends stop."""

    @classmethod
    def of(cls, x: Array) -> "Features":
        centre, scale = x.mean(axis=0), x.std(axis=0)
        scale = np.where(scale > 1e-12 * np.abs(centre), scale, np.inf)
        standard = (x - centre) / scale
        ends = (standard == standard.min(axis=0)) | (standard == standard.max(axis=0))
        curved = np.flatnonzero(~ends.all(axis=0))

        room = min(_MOST_CURVE_FEATURES, _MOST_CELLS // len(x))
        count = int(np.clip(2.6 * len(x) ** 0.25, 5, 24))
        count = min(count, 2 + room // max(len(curved), 1))
        splines = {}
        for column in curved.tolist():
            if spline := Spline.of(standard[:, column], count):
                splines[column] = spline

        # Many indicators would crowd out the pairs of the columns that are numbers.
        most = min(len(x) / 3, _MOST_PAIRS, _MOST_CELLS // len(x))
        pairs: Array = np.empty((2, 0), int)
        for paired in (curved, np.flatnonzero(np.isfinite(scale))):
            if len(paired) * (len(paired) - 1) / 2 <= most:
                pairs = paired[np.array(np.triu_indices(len(paired), 1))]
        return cls(centre, scale, splines, pairs, np.array([x.min(axis=0), x.max(axis=0)]))

    @property
    def layout(self) -> FeatureGroups:
        lines, pairs = len(self.centre), self.pairs.shape[1]
        widths = [len(spline.level) for spline in self.splines.values()]
        sizes = np.concatenate([np.ones(1 + lines), widths, np.ones(pairs)]).astype(int)
        roles = np.repeat(list(Role), [1, lines, len(widths), pairs])
        return FeatureGroups(np.repeat(np.arange(len(sizes)), sizes), roles)

    def expand(self, x: Array) -> Array:
        """Rows by features: the intercept, lines, curves and pairs, in that order."""
        within = near = x
        if self.limits is not None:
            low, high = self.limits
            reach = _LINE_REACH * (high - low)
            within, near = np.clip(x, low, high), np.clip(x, low - reach, high + reach)
        lines = (near - self.centre) / self.scale
        standard = (within - self.centre) / self.scale
        curves = [spline.expand(standard[:, column]) for column, spline in self.splines.items()]
        bounded = np.clip(standard, -_REACH, _REACH)
        products = bounded.take(self.pairs[0], axis=1)
        products *= bounded.take(self.pairs[1], axis=1)
        return np.hstack([np.ones((len(x), 1)), lines, *curves, products])
