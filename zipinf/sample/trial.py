"""Read the arms of a randomised trial, and turn its responses into estimates of the effect."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError, FormulaError, listing
from zipinf.formula.covariates import covariates
from zipinf.formula.design import Design
from zipinf.formula.labels import ANSWERS, printed
from zipinf.formula.values import label
from zipinf.sample import randomisation
from zipinf.tables.names import clean_name
from zipinf.tables.rows import Excluded
from zipinf.tables.table import Table
from zipinf.variance.units import codes

_CONTROLS = ("placebo", "control")


@dataclass(frozen=True)
class Arms:
    """What a report says of a trial."""

    column: str
    treated: str
    control: str
    treated_rows: int
    least: float
    """The smallest chance of treatment."""
    most: float

    @property
    def contrast(self) -> str:
        return f"{self.treated} less {self.control}"

    @property
    def skewness(self) -> float:
        """Of the arm's indicator, where its chance is furthest from a half."""
        chance = min(self.least, 1 - self.most)
        return (1 - 2 * chance) / math.sqrt(chance * (1 - chance))


@dataclass(frozen=True)
class Trial:
    arms: Arms
    treated: Array
    propensity: Array

    def effects(self, rows: Array, residuals: Array) -> Array:
        """(y - m)(a - π) / (π (1 - π)), whose mean given x is the effect, whatever m(x) is."""
        chance = self.propensity[rows]
        return np.where(self.treated[rows], residuals / chance, -residuals / (1 - chance))

    def responses(self, scores: Array) -> Array:
        """The responses less their m(x), from `effects`. The arms differ in them by the effect."""
        mean, chance = scores.mean(), self.propensity
        return (scores - mean) * np.where(self.treated, chance, chance - 1) + mean * self.treated

    @property
    def inverse_chances(self) -> Array:
        """Of the arm that each row is in."""
        return 1 / np.where(self.treated, self.propensity, 1 - self.propensity)

    def baseline(self, treated: Array, control: Array) -> Array:
        """The m that gives `effects` the least variance, from the two arms' predictions."""
        chance = (self.arms.least + self.arms.most) / 2
        return (1 - chance) * treated + chance * control

    def largest_effect(self, room_above: Any, room_below: Any) -> Any:
        """The most that `effects` can be, if y can lie this far above and below m.

        It uses the extreme propensities, so that it depends on a row's covariates alone.
        """
        return np.maximum(room_above / self.arms.least, room_below / (1 - self.arms.most))


class Assignment(NamedTuple):
    """The options that describe a trial, as the user gave them."""

    treatment: Any
    control: Any
    treated: Any
    propensity: Any

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Assignment | None":
        given = cls(*(options.get(name) for name in cls._fields))
        if given.treatment is None:
            for name in ("propensity", "control", "treated"):
                if options.get(name) is not None:
                    raise ArgumentError(f"{name} applies only with treatment=, the column of arms.")
            return None
        if given.propensity is None:
            raise ArgumentError(
                "treatment needs propensity=, the chance of treatment that the trial's design gave "
                "each row: a number such as 0.5, or a column. An estimated propensity is not valid."
            )
        if isinstance(given.propensity, Real):
            checks.share("propensity", given.propensity)
        return given

    @property
    def columns(self) -> dict[str, Any]:
        if isinstance(self.propensity, Real):
            return {"treatment": self.treatment}
        return {"treatment": self.treatment, "propensity": self.propensity}

    @property
    def column(self) -> str:
        return clean_name(self.treatment) if np.ndim(self.treatment) == 0 else "treatment"

    def other_arms(self, table: Table) -> Excluded | None:
        """The rows that are in neither of the two arms that are compared."""
        if self.treated is None:
            return None
        values = pd.Categorical(table.option("treatment", self.treatment).values)
        values = values.remove_unused_categories()
        others = (values.codes >= 0) & ~np.isin(values.codes, self._pair(values.categories))
        return Excluded(others, f"in other arms of {self.column}") if others.any() else None

    def _pair(self, levels: pd.Index) -> tuple[int, int]:
        """The places of the control arm and of the treated one."""
        if len(levels) < 2 or (len(levels) > 2 and self.treated is None):
            raise DataError(
                f"The treatment {self.column!r} must have two arms in the rows used, but has "
                f"{len(levels):,}: {listing(map(printed, levels))}. Name the two that you compare "
                "with control=... and treated=..., and give the chance among those two."
            )
        treated = None if self.treated is None else _named("treated", levels, self.treated)
        if self.control is not None:
            control = _named("control", levels, self.control)
        elif treated is not None and len(levels) == 2:
            control = 1 - treated
        else:
            control = _control_arm(self.column, levels)
        if control == treated:
            raise ArgumentError("control= and treated= name the same arm.")
        return control, 1 - control if treated is None else treated

    def read(self, design: Design) -> Trial:
        values = pd.Categorical(design.options["treatment"]).remove_unused_categories()
        control, arm = self._pair(values.categories)
        treated = values.codes == arm
        _check_covariates(design, self.column if np.ndim(self.treatment) == 0 else None, treated)
        chances = _chances(design, self.propensity)
        arms = Arms(
            column=self.column,
            treated=printed(values.categories[arm]),
            control=printed(values.categories[control]),
            treated_rows=int(treated.sum()),
            least=float(chances.min()),
            most=float(chances.max()),
        )
        cluster = codes(design.options["cluster"]) if "cluster" in design.options else None
        randomisation.check(
            arms.column, arms.treated, treated, chances, covariates(design), cluster
        )
        return Trial(arms, treated, chances)


def _named(argument: str, levels: pd.Index, given: Any) -> int:
    spellings = {str(given), clean_name(given), label(given)}
    if isinstance(given, bool | np.bool_):
        spellings.add(str(int(given)))
    for arm, level in enumerate(levels):
        if spellings & {printed(level), label(level)}:
            return arm
    raise checks.refuse(argument, given, f"one of the arms {listing(map(printed, levels))}")


def _control_arm(column: str, levels: pd.Index) -> int:
    """The smaller of two numbers, "no", "placebo" or "control"."""
    labels = [printed(one) for one in levels]
    if len(levels) == 2 and pd.api.types.is_numeric_dtype(levels):
        return int(levels.argmin())
    folded = [one.casefold() for one in labels]
    if len(levels) == 2 and {ANSWERS.get(one) for one in folded} == {0, 1}:
        return [ANSWERS[one] for one in folded].index(0)
    if len(named := [arm for arm, one in enumerate(folded) if one in _CONTROLS]) == 1:
        return named[0]
    raise DataError(
        f"The treatment {column!r} has the arms {listing(labels)}, and the sign of every effect "
        "depends on which is the control. Name it with one of them: control=..."
    )


def _check_covariates(design: Design, column: str | None, treated: Array) -> None:
    """Covariates come before randomisation, so none can be the arm or a copy of it."""
    guilty = [column for term in design.full if column in design.variables[term]]
    one_treated, one_control = design.x[treated.argmax()], design.x[treated.argmin()]
    for j in np.flatnonzero(one_treated != one_control):
        if np.array_equal(design.x[:, j], np.where(treated, one_treated[j], one_control[j])):
            guilty.append(design.column_sources[j].variables[0])
    if guilty:
        raise FormulaError(
            f"The covariate {guilty[0]!r} gives away the arm. Leave it out of the formula: the "
            "covariates must be known before randomisation, and each arm gets its own fit."
        )


def _chances(design: Design, propensity: Any) -> Array:
    if "propensity" not in design.options:
        return np.full(len(design.x), float(propensity))
    chances = design.options["propensity"]
    if not isinstance(chances, np.ndarray) or not np.all((chances > 0) & (chances < 1)):
        raise DataError("propensity must hold numbers above 0 and below 1, one for each row.")
    return chances
