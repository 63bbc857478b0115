"""Notice rows that are copies of each other, as after a table is appended or merged twice.

A copy of a held-out row among the training rows lets a learner recall its response, and copies
shrink every standard error. Equal rows are natural where columns take few values, so only two
patterns count: every row occurs equally often, or many rows tie in several continuous columns.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from zipinf.checks import Array
from zipinf.tables.columns import Column

_FEWEST_DISTINCT = 20
# Fewer copies than this share of the rows are not looked into.
_LEAST_SHARE = 0.05
_START: Array = np.zeros(1, np.uint64)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Copies(NamedTuple):
    originals: Array
    """For each row used, the place of the first that equals it."""
    finding: str

    def joined(self, cluster: Array | None) -> Array:
        """Each row's unit, once the clusters that share copies are one."""
        if cluster is None:
            return self.originals
        shape = (cluster.max() + 1,) * 2
        pairs = cluster, cluster[self.originals]
        links = scipy.sparse.coo_array((np.ones(len(cluster)), pairs), shape)
        return scipy.sparse.csgraph.connected_components(links, directed=False)[1][cluster]


def find_copies(columns: list[Column], rows: Array | None, cluster: Column | None) -> Copies | None:
    """Those that the clusters do not hold together already. The response's column comes first."""
    if len(columns) < 2:
        return None
    keys = _row_keys(columns, rows)
    if keys is None:
        return None
    _, first, kinds, times = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if len(times) < _FEWEST_DISTINCT:
        return None
    copies = len(keys) - len(times)
    if cluster is not None:
        in_other_clusters = _count_distinct(_mix(keys, cluster, rows)) - len(times)
        if in_other_clusters < _LEAST_SHARE * len(keys):
            return None
    originals = first if rows is None else rows[first]
    if not _are_copies(columns, originals, times):
        return None
    pair = np.flatnonzero(keys == keys[first[times > 1].min()])[:2]
    one, other = (pair if rows is None else rows[pair]) + 1
    finding = (
        f"{copies:,} of the {len(keys):,} rows used are exact copies of others in every column "
        f"used (row {other:,} repeats row {one:,})"
    )
    return Copies(first[kinds], finding)


def _row_keys(columns: list[Column], rows: Array | None) -> Array | None:
    """A hash of each row, or None as soon as some of the columns tell nearly all rows apart."""
    keys = _START
    for taken, column in enumerate(columns, start=1):
        keys = _mix(keys, column, rows)
        if taken in (1, 2, 4, 8, 16, len(columns)):
            distinct = _count_distinct(keys)
            if distinct > (1 - _LEAST_SHARE) * len(keys):
                return None
    return keys


def _mix(keys: Array, column: Column, rows: Array | None) -> Array:
    values = column.take(rows)
    if isinstance(values, np.ndarray):
        # Adding 0 turns -0 into 0.
        bits = (values + 0.0).view(np.uint64)
    elif isinstance(values, pd.Categorical):
        bits = values.codes.astype(np.uint64)
    else:
        bits = pd.factorize(values)[0].astype(np.uint64)
    mixed = keys ^ bits
    # Round floats differ only in their high bits, and a product carries bits only upwards.
    mixed ^= mixed >> 32
    mixed *= _MULTIPLIER
    mixed ^= mixed >> 29
    mixed *= _MULTIPLIER
    return mixed


def _count_distinct(keys: Array) -> int:
    ordered = np.sort(keys)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _are_copies(columns: list[Column], originals: Array, times: Array) -> bool:
    """`originals` has one row of each distinct kind, and `times` says how often it occurs."""
    distinct = len(originals)
    combinations = 1
    continuous = 0
    for column in columns:
        levels = _count_distinct(_mix(_START, column, originals))
        combinations *= levels
        if isinstance(column.values, np.ndarray) and levels > distinct / 2:
            continuous += 1
    # Chance ties come in groups of all sizes. A balanced design repeats its rows evenly too, but
    # has few levels and every combination of them.
    usual = np.bincount(times).argmax()
    evenly = usual > 1 and np.mean(times % usual == 0) >= 0.9
    if evenly and (continuous >= 1 or combinations >= 10 * distinct):
        return True
    return continuous >= 2 and distinct >= 50 and _repeat_responses(columns, originals, times)


def _repeat_responses(columns: list[Column], originals: Array, times: Array) -> bool:
    """Whether many rows have equal predictors, and nearly all of those have equal responses."""
    distinct = len(originals)
    repeated = int(np.count_nonzero(times > 1))
    if repeated < _LEAST_SHARE * distinct:
        return False
    response, *predictors = columns
    keys = _START
    for column in predictors:
        keys = _mix(keys, column, originals)
    disagreements = distinct - _count_distinct(keys)
    # If equal predictors were chance ties, about this many would have different responses.
    _, counts = np.unique(_mix(_START, response, originals), return_counts=True)
    expected = (repeated + disagreements) * (1 - np.sum((counts / distinct) ** 2))
    return bool(expected >= 10 and disagreements <= expected / 20)
