"""What the result of a search for a subgroup holds."""

import math
from dataclasses import dataclass

from zipinf.checks import Array
from zipinf.extremum.estimand import Subject
from zipinf.extremum.subgroup.region import Cut
from zipinf.extremum.traits import Trait
from zipinf.formula.spec import Spec
from zipinf.tables.rows import Account


@dataclass(frozen=True)
class TestedRegion:
    """A region that was tested."""

    rows: int
    """The table's rows in it."""
    tested_rows: int
    """Those that were still hidden."""
    mean: float
    """Of the tested rows."""
    limit: float
    """The threshold, or if that failed, about the nearest one that would have passed."""


@dataclass(frozen=True)
class SubgroupRecord:
    sign: int
    """1 for a mean below the threshold, and -1 for one above it."""
    threshold: float
    formula: str
    response: str
    subject: Subject
    bounds: tuple[float, float]
    method: str
    alpha: float
    seed: int
    learner: str
    phrase: str
    first_rows: int
    fits: int
    rows: int
    account: Account
    mean: float
    found: bool
    candidate: TestedRegion
    """The certified group, or else the one that came nearest."""
    rest_mean: float
    """Of the rows outside a certified group, or NaN."""
    spec: Spec
    cuts: tuple[Cut, ...]
    rule: str
    traits: tuple[Trait, ...]
    path: Array
    """Some regions' shares of the table, and the means of their hidden rows."""
    notes: tuple[str, ...]
    cautions: tuple[str, ...] = ()
    whole_test: str = ""
    """The name of the test that the whole table passed, before any search."""

    @property
    def share(self) -> float:
        return self.candidate.rows / self.rows if self.found else 0.0

    @property
    def bound(self) -> float:
        return self.threshold if self.found else math.nan

    def say(self, for_below: str, for_above: str) -> str:
        return for_below if self.sign > 0 else for_above
