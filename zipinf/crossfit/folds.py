"""Assign rows to folds. The units are clusters where there are any, and rows otherwise."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks, limits
from zipinf.checks import Array
from zipinf.crossfit import forward, seeds, splitters
from zipinf.errors import ArgumentError, DataError
from zipinf.sample.order import content_order
from zipinf.sample.sample import Sample
from zipinf.sample.splits import Splits, deal
from zipinf.variance.units import Units, codes


@dataclass(frozen=True)
class FoldRule:
    """The arguments ``folds``, sorted into one of three forms, and ``repeats``."""

    count: int | None = None
    splitter: Any = None
    labels: Any = None
    """A column's name or an array, for the design to read like any other column."""
    repeats: int | None = None
    """None stands for "auto"."""
    fewest_units: int = 2
    """In a fold that is dealt. Only a method that scores each fold by itself needs two."""

    def within_reach(self, sample: Sample) -> "FoldRule":
        """With no more folds than the units and the events allow."""
        if self.count is None:
            return self
        for count in range(min(self.count, sample.units.count), 2, -1):
            with suppress(DataError):
                sample.kind.check_folds(sample.y, count)
                return replace(self, count=count, fewest_units=1)
        return replace(self, count=2, fewest_units=1)

    @classmethod
    def of(cls, given: Any, repeats: Any) -> "FoldRule":
        repeats = (
            None if checks.is_auto(repeats) else checks.count("repeats", repeats, 1, limits.REPEATS)
        )
        if splitter := splitters.recognise(given):
            return cls(splitter=splitter, repeats=repeats)
        if isinstance(given, str) or np.ndim(given) > 0:
            return cls(labels=given, repeats=repeats)
        return cls(count=checks.count("folds", given, 2, limits.FOLDS), repeats=repeats)


def assign(
    rule: FoldRule, sample: Sample, source: splitters.TableRows, repeats: int, seed: int
) -> Splits:
    """Random folds are dealt by what the rows hold, so they are the same however a table is sorted.

    The first repeats do not depend on how many follow.
    """
    order, rng = content_order(sample), seeds.stream(seed, "folds by content")
    if sample.units.serial:
        splits = forward.assign(rule.count, rule.splitter, sample.units, source, order)
        return replace(splits, labels=np.repeat(splits.labels, repeats, axis=0))
    if rule.count is not None:
        _check_count(rule.count, rule.fewest_units, sample)
        units, groups = sample.units.among(order), _shared_evenly(sample, order)
        dealt = np.array([deal(rule.count, units, groups, rng) for _ in range(repeats)])
        labels = np.empty_like(dealt)
        labels[:, order] = dealt
        return Splits(labels, order=order)
    if rule.splitter is not None:
        drawn = [rule.splitter.labels(sample, source, seeds.small(rng)) for _ in range(repeats)]
    else:
        drawn = [numbered(source.labels)] * repeats
    return Splits(np.array([checked(labels, sample.units) for labels in drawn]), order=order)


def _shared_evenly(sample: Sample, order: Array) -> Array | None:
    """An absorbed level is spread over the folds, so that every fit has some of its rows."""
    groups = sample.kind.fold_groups(sample.y[order])
    if sample.absorbed is None or sample.units.clustered:
        return groups
    levels = codes(sample.absorbed.factors.codes[0, order])
    return levels if groups is None else levels * (groups.max() + 1) + groups


def numbered(labels: Any) -> Array:
    """The user's fold labels as 0, 1, ..., in their own order."""
    return pd.Series(labels, copy=False).factorize(sort=True)[0]


def _check_count(count: int, fewest: int, sample: Sample) -> None:
    if sample.units.count < fewest * count:
        raise DataError(
            f"There are {sample.units.count:,} {sample.units.noun}s, too few for folds={count}: "
            f"each fold needs at least {fewest}. Use fewer folds or more data."
        )
    sample.kind.check_folds(sample.y, count)


def checked(labels: Array, units: Units, fewest_folds: int = 2) -> Array:
    """The user's own fold labels 0, 1, ..., once they are found usable."""
    homes = np.empty(units.count, int)
    homes[units.of_rows] = labels
    if spread := len(np.unique(units.of_rows[units.by_row(homes) != labels])):
        raise ArgumentError(
            f"folds spreads {spread:,} clusters over several folds. Keep each cluster in one "
            "fold, as GroupKFold does."
        )
    sizes = np.bincount(homes)
    if len(sizes) < fewest_folds or sizes.min() < 2:
        raise ArgumentError(
            f"folds must make {fewest_folds} or more folds of at least 2 {units.noun}s, but makes "
            f"{len(sizes):,}, the smallest with {sizes.min():,}."
        )
    if len(sizes) > limits.FOLDS:
        raise splitters.too_many("folds")
    return labels.astype(np.min_scalar_type(len(sizes)))
