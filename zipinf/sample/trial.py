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
    propensity: Any

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Assignment | None":
        given = cls(*(options.get(name) for name in cls._fields))
        if given.treatment is None:
            for name in ("propensity", "control"):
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

    def read(self, design: Design) -> Trial:
        treatment, control, propensity = self
        column = clean_name(treatment) if np.ndim(treatment) == 0 else "treatment"
        values = pd.Categorical(design.options["treatment"]).remove_unused_categories()
        labels = [printed(one) for one in values.categories]
        if len(labels) != 2:
            raise DataError(
                f"The treatment {column!r} must have two arms in the rows used, but has "
                f"{len(labels):,}: {listing(labels)}. Keep the rows of the two that you compare."
            )
        arm = 1 - _control_arm(column, values.categories, labels, control)
        treated = values.codes == arm
        _check_covariates(design, column if np.ndim(treatment) == 0 else None, treated)
        chances = _chances(design, propensity)
        arms = Arms(
            column=column,
            treated=labels[arm],
            control=labels[1 - arm],
            treated_rows=int(treated.sum()),
            least=float(chances.min()),
            most=float(chances.max()),
        )
        randomisation.check(arms.column, arms.treated, treated, chances, covariates(design))
        return Trial(arms, treated, chances)


def _control_arm(column: str, levels: pd.Index, labels: list[str], control: Any) -> int:
    """The one that is named. Otherwise the smaller number, "no", "placebo" or "control"."""
    if control is not None:
        spellings = {str(control), clean_name(control), label(control)}
        if isinstance(control, bool | np.bool_):
            spellings.add(str(int(control)))
        named = [arm for arm in (0, 1) if spellings & {labels[arm], label(levels[arm])}]
        if not named:
            raise checks.refuse("control", control, f"one of the arms {listing(labels)}")
        return named[0]
    if pd.api.types.is_numeric_dtype(levels):
        return int(levels.argmin())
    folded = [one.casefold() for one in labels]
    if {ANSWERS.get(one) for one in folded} == {0, 1}:
        return [ANSWERS[one] for one in folded].index(0)
    if len(named := [arm for arm in (0, 1) if folded[arm] in _CONTROLS]) == 1:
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
