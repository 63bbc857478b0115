"""What the result of `compare` holds."""

from dataclasses import dataclass
from typing import NamedTuple

from zipinf.checks import Array
from zipinf.comparison.compare.standings import Standings
from zipinf.crossfit.heldout import HeldOut
from zipinf.sample.sample import RowLabels
from zipinf.tables.rows import Account


class Described(NamedTuple):
    name: str
    formula: str
    learner: str
    """As a sentence names it."""
    output: str
    constant: bool
    """Whether it has no columns."""


@dataclass(frozen=True, kw_only=True)
class CompareRecord:
    models: tuple[Described, ...]
    reference: int
    response: str
    held: HeldOut
    """The predictions that were scored."""
    draws: int
    """How often the folds were drawn. If `held` has fewer repeats, it has their mean."""
    standings: tuple[Standings, ...]
    same: Array
    """Models by models: which have the same predictions."""
    alpha: float
    adjust: str
    seed: int
    rows: RowLabels
    account: Account
    cautions: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def blended(self) -> bool:
        return self.draws > self.held.splits.repeats

    @property
    def adjusts(self) -> bool:
        return len(self.models) > 2 and self.adjust != "none"
