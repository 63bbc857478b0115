"""The splits of a series, in which every row is predicted from earlier ones."""

import numpy as np

from zipinf import limits
from zipinf.checks import Array
from zipinf.crossfit.splitters import Splitter, TableRows, too_many
from zipinf.errors import ArgumentError, DataError
from zipinf.sample.splits import NEVER, Splits
from zipinf.variance.units import Units

_FEWEST_SCORED = 3
_HOW = "With time=, give a number of folds, a TimeSeriesSplit, or a list of (earlier, later) rows."


def assign(
    count: int | None, splitter: Splitter | None, units: Units, source: TableRows, order: Array
) -> Splits:
    if count is not None:
        splits = Splits.expanding(units, count, order)
    elif splitter is not None:
        splits = _own(splitter, units, source, order)
    else:
        raise ArgumentError(f"Fold labels would let later rows train for earlier ones. {_HOW}")
    scored = len(np.unique(units.of_rows[splits.labels[0] != NEVER]))
    if scored < _FEWEST_SCORED or splits.fewest_training_rows < 2:
        raise DataError(
            f"{units.count:,} times are too few to train on some, leave a gap of {units.gap:,}, "
            "and score the later ones."
        )
    return splits


def _pairs(splitter: Splitter, units: Units, source: TableRows) -> list[tuple[Array, Array]]:
    """Whether each row is in each training and test set. A splitter is given the distinct times."""
    given, places, size = splitter.given, units.of_rows, units.count
    if isinstance(given, list):
        size = source.table_rows
        places = np.arange(size) if source.used is None else source.used
    try:
        pairs = given if isinstance(given, list) else list(given.split(np.arange(size)))
        if len(pairs) > limits.FOLDS:
            raise too_many(splitter.name)
        everything = np.arange(size)
        return [
            (np.isin(places, everything[train]), np.isin(places, everything[test]))
            for train, test in pairs
        ]
    except (IndexError, TypeError, ValueError) as error:
        raise ArgumentError(f"{splitter.name} could not split the times: {error}") from error


def _own(splitter: Splitter, units: Units, source: TableRows, order: Array) -> Splits:
    steps, labels = units.of_rows, np.full(units.rows, NEVER)
    training: list[Array] = []
    for train, test in _pairs(splitter, units, source):
        if not test.any():
            continue
        if (steps[train] >= steps[test].min()).any() or (labels[test] != NEVER).any():
            raise ArgumentError(
                f"{splitter.name} must train only on times before its test rows, and hold out no "
                f"row twice. {_HOW}"
            )
        labels[test] = len(training)
        train &= steps < steps[test].min() - units.gap
        training.append(order[train[order]])
    return Splits(labels[None], tuple(training), order)
