"""Rows that follow each other in time: the options that say so, and the checks of a series."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from zipinf import checks
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError
from zipinf.formula.design import Design
from zipinf.ranks import midranks
from zipinf.report.advice import Advice
from zipinf.report.numbers import plain
from zipinf.sample.sample import Sample
from zipinf.tables import dates
from zipinf.tables.rows import Account
from zipinf.variance import cosines
from zipinf.variance.units import Units

_FEWEST_TIMES = 6
# Residuals are clearly correlated if that is both this large, and so many standard errors from 0.
_LARGE, _CLEAR = 0.1, 3.3
_FEWEST_ROWS, _MOST_COLUMNS = 20, 1_000
# A response is a lead of a column if the first so many rows say so.
_LEADING_ROWS = 12


def is_forward(folds: Any) -> bool:
    return any(parent.__name__ == "TimeSeriesSplit" for parent in type(folds).__mro__)


class Timing(NamedTuple):
    """The options `time` and `gap`."""

    time: Any
    """A column's name or an array. None if the rows' own order is that of time."""
    gap: int | None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Timing | None":
        time, gap, folds = (options.get(name) for name in ("time", "gap", "folds"))
        if time is True:
            raise checks.refuse("time", time, "a column's name, an array, or False")
        time = None if time is False else time
        if time is None and not is_forward(folds):
            if gap:
                raise ArgumentError("gap= applies only with time=, the column of times.")
            return None
        for name in ("cluster", "strata"):
            if options.get(name) is not None:
                raise ArgumentError(
                    f"With times, the rows that share one are a unit, and may depend on earlier "
                    f"ones in any way that fades. So leave out {name}=. For a panel of many units "
                    "and few times, keep cluster= and leave out time=."
                )
        if gap is None and is_forward(folds):
            gap = options["folds"].gap
        return cls(time, None if gap is None else checks.count("gap", gap, 0))

    def units(self, design: Design) -> Units:
        if self.time is None:
            _check_sorted(design)
            values = np.arange(len(design.x)) + 1.0
        else:
            values = dates.as_times(design.whole_options["time"].name, design.options["time"])
        times, steps = np.unique(values, return_inverse=True)
        if len(times) < _FEWEST_TIMES:
            raise DataError(
                f"There are only {len(times)} distinct times, and a series needs {_FEWEST_TIMES}. "
                "For a short panel, give cluster= in place of time=. To test on later rows, fit() "
                "the earlier ones and compare() on the rest."
            )
        gap = _lead(design, steps) if self.gap is None else self.gap
        return Units(len(steps), steps, design.weights, times=times, gap=gap)


def _check_sorted(design: Design) -> None:
    for name, found in dates.series_in(design.table, design.rows):
        if (found[1:] < found[:-1]).any():
            raise DataError(
                "TimeSeriesSplit takes the rows to be in order of time, but they are not sorted "
                f"by their dates. Give {_as_option(name)} too."
            )


def _lead(design: Design, steps: Array) -> int:
    """h, if the early responses are a predictor's values h times later. Otherwise 0."""
    if not isinstance(design.y, np.ndarray) or steps.max() + 1 < len(steps):
        return 0
    early = np.argsort(steps)[: max(len(steps) // 3, _LEADING_ROWS)]
    y, x = design.y[early[:_LEADING_ROWS]], design.x[early]
    if len(np.unique(y)) > _LEADING_ROWS / 2:
        for lead, column in zip(*np.nonzero(x == y[0]), strict=True):
            if np.array_equal(x[lead : lead + len(y), column], y):
                return int(lead)
    return 0


def _as_option(name: str | None) -> str:
    return "time=data.index" if name is None else f"time={name!r}"


def residuals(sample: Sample) -> Array:
    """Of least squares on all the columns, if they are few enough, for each equation."""
    kind, y, x = sample.kind, sample.y, sample.x
    constant = kind.baseline(y, None)
    errors = kind.residuals(y, kind.with_offset(y, np.full((len(y), *constant.shape), constant)))
    if not 0 < x.shape[1] <= min(len(y) / 2, _MOST_COLUMNS):
        return errors
    centred = x - x.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    left = errors - centred @ scipy.linalg.pinvh(centred.T @ centred) @ (centred.T @ errors)
    # An exact fit leaves only rounding error, which may follow any pattern.
    return left * (left.std(axis=0) > 1e-6 * errors.std(axis=0))


def with_memory(units: Units, errors: Array) -> Units:
    """`errors` are rows by equations."""
    means = units.totals(errors, axis=0) / np.bincount(units.of_rows)[:, None]
    return replace(units, memory=max(map(cosines.memory_of, means.T)))


def _shown(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
    return plain(float(time)).replace(",", "") if isinstance(time, np.floating) else str(time)


def noted(account: Account, design: Design, units: Units) -> Account:
    assert units.times is not None
    first, last = map(_shown, units.times[[0, -1]])
    name = design.whole_options["time"].name if "time" in design.options else "the row's place"
    notes = (f"Time: {name}, from {first} to {last}.", *account.notes)
    return account._replace(notes=notes, cautions=(*account.cautions, *_cautions(units)))


def _cautions(units: Units) -> tuple[str, ...]:
    too_few = cosines.slow_enough(units.count, units.memory) < cosines.FEWEST
    if not too_few or units.memory < 5:
        return ()
    return (
        f"The residuals wander like a random walk (autocorrelation {1 - 1 / units.memory:.2f} over "
        f"{units.count:,} times), so even unrelated series can seem related. {Advice.CHANGES}",
    )


def check_undated(design: Design, sample: Sample, remedy: str = "") -> None:
    """Refuse a series whose rows were about to be taken as independent."""
    if len(sample.y) < _FEWEST_ROWS or sample.kind.has_risk_sets:
        return
    for name, found in dates.series_in(design.table, design.rows):
        in_order = residuals(sample)[np.argsort(found)]
        rho = max((cosines.autocorrelation(midranks(one)) for one in in_order.T), key=abs)
        if abs(rho) > max(_LARGE, _CLEAR / np.sqrt(len(found))):
            where = "its index" if name is None else repr(name)
            remedy = remedy or (
                f"Give {_as_option(name)}, to train on the past and allow for that, and gap= for a "
                "forecast of several steps."
            )
            raise DataError(
                f"The table is a time series: along {where}, the residuals have an autocorrelation "
                f"of {rho:.2f}, so its rows are not independent. {remedy} If they truly are "
                "independent, give time=False."
            )
