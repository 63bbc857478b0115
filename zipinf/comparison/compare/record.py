"""What the result of `compare` holds."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison.compare.standings import Standings
from zipinf.crossfit.heldout import HeldOut
from zipinf.errors import ArgumentError
from zipinf.formula.values import label
from zipinf.sample.kinds.times import Times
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
    validated: bool = False
    """Whether its predictions were made without any of these rows."""
    predictors: tuple[str, ...] | None = None
    """None where they are not known."""


class Part(NamedTuple):
    """The figures at one horizon, for all the rows or for one group of them."""

    horizon: float | None
    group: str | None
    held: HeldOut
    standings: tuple[Standings, ...]
    same: Array
    rows: RowLabels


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
    by: str | None = None
    further: tuple[Part, ...] = ()
    """The fields above are those of all the rows at the first horizon, and these are the rest."""

    @property
    def parts(self) -> list[Part]:
        kind = self.held.kind
        horizon = kind.horizon if isinstance(kind, Times) else None
        return [Part(horizon, None, self.held, self.standings, self.same, self.rows), *self.further]

    @property
    def horizons(self) -> list[float | None]:
        return list(dict.fromkeys(part.horizon for part in self.parts))

    @property
    def shown(self) -> list[Part]:
        """With groups, their figures take the place of those of all the rows."""
        return [part for part in self.parts if (part.group is None) == (self.by is None)]

    def only(self, part: Part) -> "CompareRecord":
        return replace(
            self,
            held=part.held,
            standings=part.standings,
            same=part.same,
            rows=part.rows,
            by=None,
            further=(),
        )

    def select(self, horizon: Any = None, group: Any = None) -> "CompareRecord":
        """One part, as a record of its own. By default it is all the rows at the first horizon."""
        horizon = self.horizons[0] if horizon is None else checks.horizon(horizon)
        if horizon not in self.horizons:
            raise checks.refuse(
                "horizon", horizon, f"one of those that were scored, {self.horizons}"
            )
        parts = {part.group: part for part in self.parts if part.horizon == horizon}
        if group is not None:
            if self.by is None:
                raise ArgumentError("group= applies only to a comparison with by=.")
            group = checks.choice(
                "group", label(group), [name for name in parts if name is not None]
            )
        return self.only(parts[group])

    @property
    def cross_validated(self) -> list[Described]:
        return [model for model in self.models if not model.validated]

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def blended(self) -> bool:
        return self.draws > self.held.splits.repeats

    @property
    def adjusts(self) -> bool:
        return len(self.models) > 2 and self.adjust != "none"
