"""What the result of a bound holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from zipinf.checks import Array
from zipinf.extremum.estimand import Subject, possible
from zipinf.extremum.sequences.inversion import Test
from zipinf.extremum.traits import Group
from zipinf.tables.rows import Account


def middle(values: Sequence[float]) -> float:
    """The median, and of an even number the lower one: at least half are at or below it."""
    return sorted(values)[(len(values) - 1) // 2]


@dataclass(frozen=True)
class Scale:
    """Maps `low` to `high` onto the tests' unit scale, on which small values are the evidence."""

    sign: int
    low: float
    high: float

    def to_unit(self, value: Any) -> Any:
        distance = value - self.low if self.sign > 0 else self.high - value
        return distance / (self.high - self.low)

    def from_unit(self, unit: Any) -> Any:
        distance = unit * (self.high - self.low)
        return self.low + distance if self.sign > 0 else self.high - distance


@dataclass(frozen=True)
class Origin:
    """Where the order of the rows came from."""

    formula: str | None
    learner: str
    phrase: str
    training_rows: int
    fits: int
    notes: tuple[str, ...]
    predictors: tuple[str, ...] = ()


@dataclass(frozen=True)
class BoundRecord:
    sign: int
    """1 for f_min, and -1 for f_max."""
    response: str
    method: str
    bounds: tuple[float, float]
    alpha: float
    seed: int
    source: Origin
    rows: int
    account: Account
    mean: float
    tests: tuple[Test, ...]
    limits: tuple[float, ...]
    """Each repeat's bound, on the unit scale."""
    group: Group
    path: Array
    """Some counts of held-out rows, and the mean response up to each."""
    span: tuple[float, float] | None = None
    """The ends of the unit scale, if they may differ from `bounds`."""
    subject: Subject = field(default_factory=Subject)

    @property
    def scale(self) -> Scale:
        return Scale(self.sign, *(self.span or self.bounds))

    @property
    def ends(self) -> tuple[float, float]:
        """The most extreme mean that is possible, and the trivial bound."""
        low, high = possible(self.bounds, self.subject)
        return (low, high) if self.sign > 0 else (high, low)

    @property
    def limit(self) -> float:
        """The bound on the unit scale."""
        return middle(self.limits)

    @property
    def bound(self) -> float:
        return self.scale.from_unit(self.limit)

    @property
    def trivial(self) -> bool:
        return self.limit >= self.scale.to_unit(self.ends[1])

    @property
    def target(self) -> str:
        return self.say("f_min", "f_max")

    def say(self, for_min: str, for_max: str) -> str:
        return for_min if self.sign > 0 else for_max

    def p_value(self, c: float) -> float:
        unit = self.scale.to_unit(c)
        lowest, highest = map(self.scale.to_unit, self.ends)
        if unit <= lowest:
            return 1.0
        if unit > highest:
            return 0.0
        inside = min(max(unit, lowest + 1e-12), highest - 1e-12)
        median = middle([test.p_value(inside) for test in self.tests])
        return min(1.0, 2 * median) if len(self.tests) > 1 else median
