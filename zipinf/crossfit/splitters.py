"""Folds from a scikit-learn splitter, or from a list of (training rows, test rows)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zipinf import limits
from zipinf.checks import Array
from zipinf.crossfit import seeds
from zipinf.errors import ArgumentError, ZipinfError
from zipinf.formula.design import Design
from zipinf.sample.sample import Sample


class TableRows(NamedTuple):
    """What folds need to know of the table that a sample came from."""

    table_rows: int
    used: Array | None
    """Which of those rows the sample has, or None for all."""
    labels: Any = None
    """The user's fold labels, on the rows used."""

    @classmethod
    def of(cls, design: Design) -> "TableRows":
        return cls(len(design.table), design.rows, design.options.get("folds"))


@dataclass(frozen=True)
class Splitter:
    name: str
    given: Any
    fixed: bool
    """Whether it holds row numbers already. Those count the table's rows, dropped ones too."""

    def labels(self, sample: Sample, source: TableRows, seed: int) -> Array:
        rows = source.table_rows if self.fixed else len(sample.y)
        try:
            with seeds.global_state(seed):
                labels = self._read(self._splits(sample), rows)
        except ZipinfError:
            raise
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{self.name} could not split the rows: {error}") from error
        if self.fixed and source.used is not None:
            labels = labels[source.used]
            # A fold may have lost all its rows.
            return np.unique(labels, return_inverse=True)[1]
        return labels

    def _splits(self, sample: Sample) -> Iterable[tuple[Any, Any]]:
        if isinstance(self.given, list):
            return self.given
        if self.fixed:
            return self.given.split()
        strata = sample.kind.fold_groups(sample.y)
        y = sample.y if strata is None else strata
        if sample.units.cluster is None:
            return self.given.split(sample.x, y)
        return self.given.split(sample.x, y, sample.units.cluster)

    def _read(self, splits: Iterable[tuple[Any, Any]], rows: int) -> Array:
        """Each split is checked as it comes, so that a hopeless splitter is refused at once."""
        everything, labels = np.arange(rows), np.full(rows, -1)
        for fold, (train, test) in enumerate(splits):
            if fold == limits.FOLDS:
                raise too_many(self.name)
            try:
                train, test = everything[np.asarray(train)], everything[np.asarray(test)]
            except IndexError as error:
                raise ArgumentError(
                    f"{self.name} must give positions among the table's {rows:,} rows: {error}."
                ) from error
            if len(test) < 2:
                raise ArgumentError(
                    f"{self.name} must make folds of at least 2 rows, but fold {fold + 1} has "
                    f"{len(test)}. Use a number of folds, such as folds=10."
                )
            each_once = (np.bincount(np.append(train, test), minlength=rows) == 1).all()
            if not each_once or labels[test].max() >= 0:
                raise self._no_partition(rows)
            labels[test] = fold
        if labels.min() < 0:
            raise self._no_partition(rows)
        return labels

    def _no_partition(self, rows: int) -> ArgumentError:
        return ArgumentError(
            f"{self.name} must hold out every row exactly once, of {rows:,}, and train on all the "
            "others, as KFold does. To repeat the split, use repeats=. To train on the past, give "
            "time=."
        )


def recognise(given: Any) -> Splitter | None:
    if hasattr(given, "split") and not isinstance(given, str | bytes):
        return Splitter(f"folds={type(given).__name__}", given, hasattr(given, "test_fold"))
    is_list = isinstance(given, list | tuple) and len(given) > 0
    if isinstance(given, Iterator) or (is_list and isinstance(given[0], list | tuple)):
        return Splitter("folds", list(given), fixed=True)
    return None


def too_many(name: str) -> ArgumentError:
    return ArgumentError(f"{name} makes more than the limit of {limits.FOLDS:,} folds.")
