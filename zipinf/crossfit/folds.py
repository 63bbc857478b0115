"""Assign rows to folds. The units are clusters where there are any, and rows otherwise."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zipinf import checks, limits
from zipinf.checks import Array
from zipinf.crossfit import seeds, splitters
from zipinf.crossfit.ranks import content_order
from zipinf.errors import ArgumentError, DataError
from zipinf.sample.sample import Sample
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
) -> Array:
    """Each row's fold in each repeat. Random folds are dealt by the rows' places in the table."""
    streams = [seeds.stream(seed, "folds", repeat) for repeat in range(repeats)]
    if rule.count is not None:
        _check_count(rule.count, rule.fewest_units, sample)
        drawn = [_deal(rule.count, sample, rng) for rng in streams]
        return np.array(drawn, np.min_scalar_type(rule.count))
    if rule.splitter is not None:
        drawn = [rule.splitter.labels(sample, source, seeds.small(rng)) for rng in streams]
    else:
        drawn = [codes(source.labels)] * repeats
    return np.array([checked(labels, sample.units) for labels in drawn])


def assign_by_content(count: int, sample: Sample, repeats: int, seed: int) -> Array:
    """Random folds that are the same however the table is sorted."""
    order, cluster = content_order(sample)
    ordered = replace(sample, y=sample.y[order], units=Units(len(order), cluster))
    rng = seeds.stream(seed, "folds by content")
    labels = np.empty((repeats, len(order)), np.min_scalar_type(count))
    labels[:, order] = [_deal(count, ordered, rng) for _ in range(repeats)]
    return labels


def _check_count(count: int, fewest: int, sample: Sample) -> None:
    if sample.units.count < fewest * count:
        raise DataError(
            f"There are {sample.units.count:,} {sample.units.noun}s, too few for folds={count}: "
            f"each fold needs at least {fewest}. Use fewer folds or more data."
        )
    sample.kind.check_folds(sample.y, count)


def _deal(count: int, sample: Sample, rng: np.random.Generator) -> Array:
    """Deal shuffled rows round the folds, one stratum after another."""
    if sample.units.cluster is not None:
        return _deal_clusters(count, sample, sample.units.cluster, rng)
    order = rng.permutation(len(sample.y))
    strata = sample.kind.fold_groups(sample.y)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    labels = np.empty(len(order), int)
    labels[order] = np.arange(len(order)) % count
    return labels


def _deal_clusters(count: int, sample: Sample, cluster: Array, rng: np.random.Generator) -> Array:
    """Rank the clusters by size, and share out each run of `count` of them at random.

    Where there are strata, the rows of the rarest one count before the size does.
    """
    sizes = np.bincount(cluster)
    rare: Array = np.zeros(len(sizes))
    strata = sample.kind.fold_groups(sample.y)
    if strata is not None:
        values, counts = np.unique(strata, return_counts=True)
        rare = np.bincount(cluster, strata == values[counts.argmin()])
    ranked = np.lexsort((rng.permutation(len(sizes)), -sizes, -rare))
    runs = np.tile(np.arange(count), (-(-len(sizes) // count), 1))
    labels = np.empty(len(sizes), int)
    labels[ranked] = rng.permuted(runs, axis=1).ravel()[: len(sizes)]
    return labels[cluster]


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
