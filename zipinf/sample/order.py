"""An order of the rows that depends on what they hold, and not on how the table is sorted."""

from collections.abc import Callable

import numpy as np

from zipinf.checks import Array
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.within import Stratified
from zipinf.sample.sample import Sample

# Computed keys that differ by less than this share of their range are equal but for rounding.
_ROUNDING, _CENTRING = 1e-11, 1e-7


def content_order(sample: Sample) -> Array:
    """By the response, and then by each of `_KEYS` for as long as any rows tie."""
    rows = len(sample.y)
    if sample.units.serial:
        return _in_time(sample)
    if sample.absorbed is None or sample.absorbed.taken_off is None:
        keys, response = _KEYS, _response(sample, np.empty(0))
        # The scores of a trial's censored rows can be equal but for rounding.
        is_computed = isinstance(sample.kind, Effects)
        order, ranks = _sorted(response, _ROUNDING * np.ptp(response) if is_computed else 0)
    else:
        # A centred response has rounding error, which depends on what its levels held.
        keys = (_response, *_KEYS[1:])
        oddity = _oddity(sample, sample.y)
        order, ranks = _sorted(oddity, _ROUNDING * np.ptp(oddity))
    for key in keys:
        if ranks[order[-1]] == rows - 1:
            break
        _break_ties(order, ranks, key(sample, ranks), _CENTRING if key is _response else _ROUNDING)
    return order


def _break_ties(order: Array, ranks: Array, values: Array, rounding: float) -> None:
    """Sort the rows that tie by a further key, and rank them anew."""
    rises = np.diff(ranks[order], prepend=-1) > 0
    places = np.flatnonzero(~(rises & np.append(rises[1:], True)))
    tied = order[places]
    _, further = _sorted(values[tied], rounding * np.ptp(values))
    keys = ranks[tied] * len(ranks) + further
    among = np.argsort(keys)
    order[places] = tied[among]
    rises[places] = np.diff(keys[among], prepend=-1) > 0
    ranks[order] = np.cumsum(rises) - 1


def _in_time(sample: Sample) -> Array:
    """No row's place depends on any later row."""
    cells = np.column_stack([sample.x, sample.y, sample.units.row_weights])
    return np.lexsort(
        (np.vecdot(cells, np.sin(1 + np.arange(cells.shape[1]))), sample.units.of_rows)
    )


def _response(sample: Sample, ranks: Array) -> Array:
    return sample.y.reshape(len(sample.y), -1)[:, 0]


def _sorted(values: Array, rounding: float) -> tuple[Array, Array]:
    """The order of some values, and their ranks as 0, 1, ..., which ties share."""
    order = np.argsort(values)
    ordered = values[order]
    rises = np.diff(ordered) > rounding
    ranks = np.zeros(len(values), int)
    ranks[order[1:]] = np.cumsum(rises)
    return order, ranks


def _standardised(values: Array) -> Array:
    deviations = values - values.mean()
    spread = np.sqrt(deviations @ deviations / len(values))
    return deviations / spread if spread > 1e-12 * abs(values[0]) else np.zeros(len(values))


def _numbers(sample: Sample) -> list[Array]:
    """The columns in which no factor has a part."""
    of_factors = () if sample.levels is None else set(sample.levels.columns.tolist())
    return [column for place, column in enumerate(sample.x.T) if place not in of_factors]


def _factors(sample: Sample) -> list[Array]:
    return [] if sample.levels is None else [one.codes + 1 for one in sample.levels.factors]


def _oddity(sample: Sample, ranks: Array) -> Array:
    """Like leverage, it does not depend on the columns' order, their units or a factor's coding."""
    oddity = np.zeros(len(ranks))
    for column in _numbers(sample):
        oddity += _standardised(column) ** 2
    for codes in _factors(sample):
        oddity += len(codes) / np.bincount(codes)[codes]
    return oddity


def _all_cells(sample: Sample, ranks: Array) -> Array:
    """A sum that no two different rows share, as its coefficients are not commensurable."""
    response = sample.y.reshape(len(ranks), -1).T
    if isinstance(sample.kind, Stratified):
        # The number of a stratum is only a label.
        response = response[:-1]
    columns = [*response, *_numbers(sample), *_factors(sample), sample.units.row_weights]
    total = np.zeros(len(ranks))
    for place, column in enumerate(columns, 1):
        total += np.sin(place) * _standardised(column)
    return total


def _cluster_content(sample: Sample, ranks: Array) -> Array:
    return sample.units.by_row(sample.units.totals(np.sin(1 + ranks)))


def _content(groups: Array, ranks: Array) -> Array:
    """For each row, a sum that tells its group by the rows it holds, and not by its label."""
    return np.bincount(groups, np.sin(1 + ranks))[groups]


def _stratum_content(sample: Sample, ranks: Array) -> Array:
    if sample.units.strata is None:
        return ranks
    strata = sample.units.strata[sample.units.of_rows]
    return _content(strata, ranks)


def _level_content(sample: Sample, ranks: Array) -> Array:
    total = np.zeros(len(ranks))
    if sample.absorbed is not None:
        for place, levels in enumerate(sample.absorbed.factors.codes, 1):
            total += np.sin(place) * _content(levels, ranks)
    return total


_KEYS: tuple[Callable[[Sample, Array], Array], ...] = (
    _oddity,
    _all_cells,
    _cluster_content,
    _stratum_content,
    _level_content,
)
