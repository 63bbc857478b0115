"""Settle whose mean is bounded: a response within a range, or the effect of a treatment on it."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError
from zipinf.extremum.methods import BoundMethod
from zipinf.formula.design import Design
from zipinf.sample.kinds.classes import Classes
from zipinf.sample.kinds.times import Times
from zipinf.sample.response import Response, name_the_event, typed
from zipinf.sample.trial import Arms, Trial


@dataclass(frozen=True)
class Subject:
    """What a report says of the response, beyond its name."""

    event: str | None = None
    """The label that counts as 1."""
    arms: Arms | None = None
    horizon: float | None = None
    """For a time to an event, the time by which the event counts."""
    censored: int = 0
    """How many rows are censored before the horizon."""


@dataclass(frozen=True)
class Estimand:
    name: str
    y: Array
    sign: int
    """1 to show that a mean is low, and -1 to show that it is high."""
    low: float
    high: float
    binary: bool
    """Whether the user has said, by the method or by giving no bounds, that y is binary."""
    subject: Subject
    trial: Trial | None

    @property
    def possible(self) -> tuple[float, float]:
        return possible((self.low, self.high), self.subject)

    def values(self, rows: Array, baseline: Array | None) -> Array:
        """A value for each row, with the mean that is asked about. A trial needs a baseline m."""
        if self.trial is None:
            return self.y[rows]
        return self.trial.effects(rows, self.y[rows] - baseline)

    def ceiling(self, baseline: Any) -> Any:
        """The most that `sign * values` can be."""
        if self.trial is None:
            return self.high if self.sign > 0 else -self.low
        above, below = self.high - baseline, baseline - self.low
        if self.sign > 0:
            return self.trial.largest_effect(above, below)
        return self.trial.largest_effect(below, above)

    def mean(self, rows: Array | slice = slice(None)) -> float:
        """The mean response, or the difference between the arms' weighted means."""
        y = self.y[rows]
        if self.trial is None:
            return float(y.mean())
        treated, chance = self.trial.treated[rows], self.trial.propensity[rows]
        if treated.all() or not treated.any():
            return math.nan
        with_treatment = np.average(y, weights=treated / chance)
        without = np.average(y, weights=~treated / (1 - chance))
        return float(with_treatment - without)


def possible(bounds: tuple[float, float], subject: Subject) -> tuple[float, float]:
    """The range of the mean that is asked about."""
    low, high = bounds
    return (low, high) if subject.arms is None else (low - high, high - low)


def settle(
    design: Design, response: Response, sign: int, method: BoundMethod, bounds: Any
) -> Estimand:
    trial, horizon, censored = response.trial, None, 0
    if isinstance(response.kind, Times):
        horizon = response.kind.horizon
        response, censored = _by_horizon(response, horizon, sign)
    low, high = _default_range(response, method) if bounds is None else _range(response, bounds)
    is_number = design.event is None and not design.logical and not response.kind.classes
    if bounds is None and is_number and not (method.chosen and method.binary):
        _refuse_constant(response)
    _check_ends(method, sign, low, high, trial)
    y = response.values
    if method.binary and not np.all((y == low) | (y == high)):
        raise ArgumentError(
            f"method={method.quoted} needs a binary response, but {response.name} has values "
            'between its bounds. Use method="betting".'
        )
    event = None
    if isinstance(design.y, pd.Categorical):
        event = response.kind.classes[-1] if y.any() else "yes"
    return Estimand(
        name=response.name,
        y=y,
        sign=sign,
        low=low,
        high=high,
        binary=method.binary or (bounds is None and math.isfinite(low)),
        subject=Subject(
            event=event,
            arms=None if trial is None else trial.arms,
            horizon=horizon,
            censored=censored,
        ),
        trial=trial,
    )


def _by_horizon(response: Response, horizon: float, sign: int) -> tuple[Response, int]:
    """Whether the event came by the horizon. A row censored before it counts against the claim."""
    times, event, trial = response.values[:, 0], response.values[:, 1] == 1, response.trial
    unknown = (response.values[:, 1] == 0) & (times < horizon)
    # An event raises the risk. In a control row it lowers the effect.
    against = sign > 0 if trial is None else trial.treated == (sign > 0)
    y = np.where(unknown, against, event & (times <= horizon)).astype(float)
    return Response(response.name, y, Classes(("0", "1"))), int(unknown.sum())


def _refuse_constant(response: Response) -> None:
    """Costs that are all 0 so far say nothing of how large one could be."""
    y, name = response.values, response.name
    if not np.ptp(y) and y[0] in (0, 1):
        raise DataError(
            f"The response {name!r} is {y[0]:g} in every row, so it may be an event or a "
            "measurement. For a measurement, give bounds=(low, high): the range that it could "
            f"take. For a 0/1 event, write I({typed(name)} == 1)."
        )


def _default_range(response: Response, method: BoundMethod) -> tuple[float, float]:
    y, name = response.values, response.name
    if np.all((y == 0) | (y == 1)):
        return 0.0, 1.0
    if not method.needs_range:
        return -math.inf, math.inf
    if np.all((y == y.min()) | (y == y.max())) and np.ptp(y):
        why = "the bound depends on which is the event, unless it is a measurement with bounds="
        raise name_the_event(name, y, why)
    raise DataError(
        f"The response {name!r} is not 0/1, so give bounds=(low, high): the range that it could "
        "take, such as (0, 100) for a percentage. The sample's own range is not valid. To show "
        "that a mean is high, a one-sided range such as bounds=(0, inf) will do, and to show "
        'that it is low, one such as (-inf, 100). With no range, use method="t-scan", which is '
        "approximate."
    )


def _range(response: Response, bounds: Any) -> tuple[float, float]:
    y = response.values
    if np.shape(bounds) != (2,):
        raise checks.refuse("bounds", bounds, "a pair (low, high)")
    if not all(isinstance(end, Real) and not isinstance(end, bool) for end in bounds):
        raise checks.refuse("bounds", bounds, "a pair of numbers, with np.inf for no limit")
    low, high = (float(end) for end in bounds)
    if not low < high:
        raise checks.refuse("bounds", bounds, "a pair (low, high) with low below high")
    if outside := np.count_nonzero((y < low) | (y > high)):
        raise DataError(
            f"The response {response.name!r} runs from {y.min():g} to {y.max():g}, with "
            f"{outside:,} values outside bounds=({low:g}, {high:g}). Give the range that it "
            "could take."
        )
    return low, high


def _check_ends(
    method: BoundMethod, sign: int, low: float, high: float, trial: Trial | None
) -> None:
    """Rare values far out on one side could hide any mean, so that side needs a limit."""
    if not method.needs_range or math.isfinite(high - low):
        return
    remedy = 'Give one in bounds=, or use method="t-scan", which is approximate.'
    if trial is not None:
        raise ArgumentError(f"A treatment effect needs a finite limit on each side. {remedy}")
    if not method.one_sided:
        raise ArgumentError(
            f'method={method.quoted} needs finite bounds. Use method="betting", which takes a '
            "one-sided range."
        )
    if math.isinf(high if sign > 0 else low):
        claim, end = ("low", "upper") if sign > 0 else ("high", "lower")
        raise ArgumentError(
            f"To show that a mean is {claim}, the response needs a finite {end} limit: rare "
            f"values beyond those in the table could move the mean by any amount. {remedy}"
        )
