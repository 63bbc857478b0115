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
from zipinf.sample.sample import Sample, codes


@dataclass(frozen=True)
class FoldRule:
    """A ``folds=`` argument, sorted into one of three forms."""

    count: int | None = None
    splitter: Any = None
    labels: Any = None
    """A column's name or an array, for the design to read like any other column."""
    fewest_units: int = 2
    """In a fold that is dealt. Only a method that scores each fold by itself needs two."""

    def within_reach(self, sample: Sample) -> "FoldRule":
        """With no more folds than the units and the events allow."""
        if self.count is None:
            return self
        for count in range(min(self.count, sample.units), 2, -1):
            with suppress(DataError):
                sample.kind.check_folds(sample.y, count)
                return FoldRule(count, fewest_units=1)
        return FoldRule(2, fewest_units=1)

    @classmethod
    def of(cls, given: Any) -> "FoldRule":
        if splitter := splitters.recognise(given):
            return cls(splitter=splitter)
        if isinstance(given, str) or np.ndim(given) > 0:
            return cls(labels=given)
        return cls(count=checks.count("folds", given, 2, limits.FOLDS))


def assign(
    rule: FoldRule, sample: Sample, source: splitters.Source, repeats: int, seed: int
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
    return np.array([checked(labels, sample.cluster) for labels in drawn])


def assign_by_content(count: int, sample: Sample, repeats: int, seed: int) -> Array:
    """Random folds that are the same however the table is sorted."""
    order, cluster = content_order(sample)
    weights = None if sample.weights is None else sample.weights[order]
    ordered = replace(
        sample, x=sample.x[:, :0], y=sample.y[order], weights=weights, cluster=cluster
    )
    rng = seeds.stream(seed, "folds by content")
    labels = np.empty((repeats, len(order)), np.min_scalar_type(count))
    labels[:, order] = [_deal(count, ordered, rng) for _ in range(repeats)]
    return labels


def _check_count(count: int, fewest: int, sample: Sample) -> None:
    if sample.units < fewest * count:
        unit = "rows" if sample.cluster is None else "clusters"
        raise DataError(
            f"There are {sample.units:,} {unit}, too few for folds={count}: each fold needs at "
            f"least {fewest}. Use fewer folds or more data."
        )
    sample.kind.check_folds(sample.y, count)


def _deal(count: int, sample: Sample, rng: np.random.Generator) -> Array:
    """Deal shuffled rows round the folds, one stratum after another."""
    if sample.cluster is not None:
        return _deal_clusters(count, sample, sample.cluster, rng)
    order = rng.permutation(len(sample.y))
    strata = sample.kind.strata(sample.y)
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
    strata = sample.kind.strata(sample.y)
    if strata is not None:
        values, counts = np.unique(strata, return_counts=True)
        rare = np.bincount(cluster, strata == values[counts.argmin()])
    ranked = np.lexsort((rng.permutation(len(sizes)), -sizes, -rare))
    runs = np.tile(np.arange(count), (-(-len(sizes) // count), 1))
    labels = np.empty(len(sizes), int)
    labels[ranked] = rng.permuted(runs, axis=1).ravel()[: len(sizes)]
    return labels[cluster]


def checked(labels: Array, cluster: Array | None, fewest_folds: int = 2) -> Array:
    """The user's own fold labels 0, 1, ..., once they are found usable."""
    sizes, unit = np.bincount(labels), "rows"
    if cluster is not None:
        homes = np.empty(cluster.max() + 1, int)
        homes[cluster] = labels
        if spread := len(np.unique(cluster[homes[cluster] != labels])):
            raise ArgumentError(
                f"folds spreads {spread:,} clusters over several folds. Keep each cluster in one "
                "fold, as GroupKFold does."
            )
        sizes, unit = np.bincount(homes), "clusters"
    if len(sizes) < fewest_folds or sizes.min() < 2:
        raise ArgumentError(
            f"folds must make {fewest_folds} or more folds of at least 2 {unit}, but makes "
            f"{len(sizes):,}, the smallest with {sizes.min():,}."
        )
    if len(sizes) > limits.FOLDS:
        raise splitters.too_many("folds")
    return labels.astype(np.min_scalar_type(len(sizes)))


def members(labels: Array) -> list[Array]:
    """The rows of each fold, in increasing order."""
    order = np.argsort(labels, kind="stable")
    stops = np.bincount(labels).cumsum().tolist()
    return [order[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def renumbered(folds: Array) -> Array:
    """Each repeat's labels, with no gap for a fold that has lost all its rows."""
    return np.array([np.unique(labels, return_inverse=True)[1] for labels in folds], folds.dtype)
