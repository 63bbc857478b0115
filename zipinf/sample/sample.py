"""Everything that a fit may use."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, listing
from zipinf.formula.design import Design
from zipinf.formula.gaps import Gap
from zipinf.formula.levels import Levels
from zipinf.formula.naming import Source
from zipinf.formula.new_rows import NewRows, take
from zipinf.formula.values import label
from zipinf.sample.kinds.base import Kind
from zipinf.sample.level_means import Factors
from zipinf.sample.response import Response
from zipinf.tables.copies import Copies
from zipinf.tables.rows import incomplete
from zipinf.variance.units import Units, codes


class Absorbed(NamedTuple):
    """The levels that have been taken out of a sample."""

    factors: Factors
    taken_off: Array | None = None
    """For a number, what each row's response has lost."""
    of_tests: Units | None = None
    """Those for the tests of effects, if levels had better be their clusters."""


@dataclass(frozen=True)
class Sample:
    """To cross-fit another target on the same rows, replace `y` and `kind`."""

    x: Array
    """Rows by columns, stored column by column, with no intercept."""
    y: Array
    kind: Kind
    units: Units
    names: tuple[str, ...] = ()
    """Of the columns of `x`."""
    sources: tuple[Source, ...] = ()
    """Where each column of `x` comes from."""
    gaps: tuple[Gap, ...] = ()
    """Where `x` holds placeholders for missing cells."""
    levels: Levels | None = None
    """How the factors make columns of `x`, if there are any."""
    counted: bool = False
    """Whether the weights count the events and the non-events of each cluster."""
    absorbed: Absorbed | None = None

    @classmethod
    def of(cls, design: Design, response: Response, units: Units | None = None) -> "Sample":
        """`units` take the place of the design's clusters and strata."""
        if units is None:
            cluster, strata = _units(design)
            if design.copies is not None:
                cluster = _with_copies_joined(design.copies, cluster, strata)
            units = Units(len(design.x), cluster, design.weights, strata)
        return cls(
            x=design.x,
            y=response.values,
            kind=response.kind,
            units=units,
            names=design.column_names,
            sources=design.column_sources,
            gaps=tuple(design.gaps.values()),
            levels=design.levels,
        )

    def among(self, rows: Array) -> "Sample":
        """Some rows, perhaps repeated."""
        return replace(
            self,
            x=take(self.x, rows),
            y=self.y[rows],
            units=self.units.among(rows),
            levels=None if self.levels is None else self.levels.among(rows),
            absorbed=None,
        )

    def as_new(self, rows: Array) -> NewRows:
        """Some rows without their response, to be predicted."""
        offset = self.kind.offsets(self.y[rows]) if self.kind.offset else None
        factors = () if self.levels is None else self.levels.factors
        return NewRows(take(self.x, rows), offset, tuple(one.codes[rows] for one in factors))

    @property
    def weights(self) -> Array | None:
        return self.units.weights

    @property
    def classes(self) -> int:
        """How many classes the response has: 0 for numbers."""
        return len(self.kind.classes)


def _units(design: Design) -> tuple[Array | None, Array | None]:
    """Each row's cluster, and each unit's stratum. Surveys number their clusters within strata."""
    cluster, strata = design.whole_options.get("cluster"), design.whole_options.get("strata")
    if strata is None:
        return None if cluster is None else codes(design.options["cluster"]), None

    # The rows used come first, so their units and strata get the first numbers.
    rows, used = design.rows, len(design.x)
    if rows is not None:
        others = np.ones(len(design.table), bool)
        others[rows] = False
        if (unplaced := incomplete(filter(None, [cluster, strata]))) is not None:
            others &= ~unplaced
        rows = np.concatenate([rows, np.flatnonzero(others)])
    of_units, labels = pd.factorize(strata.take(rows))
    labels = labels[: of_units[:used].max() + 1]
    clusters = None
    if cluster is not None:
        clusters = codes(codes(cluster.take(rows)) * (of_units.max() + 1) + of_units)
        of_units = of_units[np.unique(clusters, return_index=True)[1]]
        clusters = clusters[:used]
    of_units = of_units[of_units < len(labels)]
    if lonely := [label(stratum) for stratum in labels[np.bincount(of_units) == 1]]:
        unit = "row" if cluster is None else "cluster"
        raise DataError(
            f"A variance needs two {unit}s in each stratum, but there is only one in "
            f"{listing(lonely)}. Merge each such stratum with a similar one."
        )
    return clusters, of_units


def _with_copies_joined(copies: Copies, cluster: Array | None, strata: Array | None) -> Array:
    if strata is not None:
        raise DataError(
            f"{copies.finding}, and cannot be placed in the survey's design. Drop the duplicates, "
            "or give a cluster= that keeps them together."
        )
    return codes(copies.joined(cluster))


@dataclass(frozen=True)
class RowLabels:
    """The table's index on the rows used, as plain arrays."""

    levels: tuple[Array, ...]
    names: tuple[Any, ...]

    @classmethod
    def of(cls, index: pd.Index, rows: Array | None) -> "RowLabels":
        used = index if rows is None else index[rows]
        levels = (used.get_level_values(level).to_numpy() for level in range(used.nlevels))
        return cls(tuple(levels), tuple(used.names))

    def only(self, rows: Array | None) -> "RowLabels":
        if rows is None:
            return self
        return RowLabels(tuple(level[rows] for level in self.levels), self.names)

    def index(self) -> pd.Index:
        if len(self.levels) > 1:
            return pd.MultiIndex.from_arrays(self.levels, names=self.names)
        return pd.Index(self.levels[0], name=self.names[0], tupleize_cols=False)
