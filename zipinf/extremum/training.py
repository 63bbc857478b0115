"""Set up the fits that see revealed rows alone: one fit, or in a trial one for each arm."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.checks import Array
from zipinf.crossfit.fitting import Candidate, check_learners
from zipinf.errors import ArgumentError, DataError, FormulaError, LearnerError
from zipinf.extremum.estimand import Estimand, settle
from zipinf.extremum.methods import BoundMethod
from zipinf.formula.design import Design, build
from zipinf.formula.parser import Formula
from zipinf.formula.terms import INTERCEPT
from zipinf.learners.base import Learner, Split
from zipinf.learners.registry import resolve
from zipinf.sample import series
from zipinf.sample.kinds.classes import Classes
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.models import Model
from zipinf.sample.reader import Reader
from zipinf.sample.response import constant
from zipinf.sample.sample import Sample
from zipinf.tables.table import Table
from zipinf.variance.units import Units

MOST_ROWS = 100_000
"""That a refit uses. More would cost time and hardly change the order."""
_FEWEST_IN_ARM = 10

_NO_SERIES = "A bound needs independent rows, and has no form for a series."


@dataclass(frozen=True)
class Training:
    estimand: Estimand
    sample: Sample
    candidate: Candidate

    @classmethod
    def read(
        cls, formula: Formula, data: Any, sign: int, method: BoundMethod, options: Mapping[str, Any]
    ) -> tuple[Design, "Training"]:
        """`options` are a public call's, by name."""
        if formula.reduced is not None:
            raise FormulaError("This call uses one model. Write y ~ x1 + x2, without reduced(...).")
        learner = resolve("learner", options["learner"])
        reader = Reader.of(options, for_bound=True)
        if options.get("time") is not None and options["time"] is not False:
            raise ArgumentError(f"Only time=False applies here. {_NO_SERIES}")
        table = Table.of(data)
        design = build(
            formula,
            table,
            reader.columns,
            allow=("Surv",),
            clusters=False,
            cause=options.get("cause"),
            excluded=reader.excluded(table),
        )
        estimand = settle(design, reader.response(design), sign, method, options["bounds"])
        training = cls.of(design, estimand, learner)
        if options.get("time") is None and design.event is None:
            series.check_undated(design, training.sample, _NO_SERIES)
        return design, training

    @classmethod
    def of(cls, design: Design, estimand: Estimand, learner: Learner) -> "Training":
        y = estimand.y
        if not np.ptp(y) and y[0] not in (estimand.low, estimand.high):
            raise constant(estimand.name)
        binary = (estimand.binary or learner.classifies) and np.all((y == 0) | (y == 1))
        kind = Classes(("0", "1")) if binary else Numbers()
        sample = Sample(
            design.x, y, kind, Units(len(y)), names=design.column_names, levels=design.levels
        )
        intercept = INTERCEPT in design.span(design.full)
        model = Model.of(range(design.x.shape[1]), intercept=intercept)
        return cls(estimand, sample, Candidate(learner, model, "the model"))

    @property
    def phrase(self) -> str:
        phrase = self.candidate.learner.describe(self.sample.kind)
        return phrase if self.estimand.trial is None else f"{phrase} in each arm"

    def first_rows(self, train_share: Any, usual_share: float, per_column: int) -> int:
        """How many rows train the first fit. Refuses a learner that cannot use so few."""
        rows = len(self.sample.y)
        if rows < 4:
            raise DataError(f"There are {rows} rows, too few to split: at least 4 are needed.")
        if checks.is_auto(train_share):
            needed = per_column * (self.candidate.model.width + 1)
            if (trial := self.estimand.trial) is not None:
                chance = (trial.arms.least + trial.arms.most) / 2
                needed = round(needed / min(chance, 1 - chance))
            first = min(max(round(usual_share * rows), needed), rows // 2)
        else:
            wanted = round(checks.share("train_share", train_share) * rows)
            first = min(max(wanted, 2), rows - 1)
        check_learners([self.candidate], self.sample, first)
        return first

    def problems(self, revealed: Array, hidden: Array, seed: int) -> list[tuple[Candidate, Split]]:
        """What to fit on which rows. In a trial, the treated arm comes first."""
        revealed = np.sort(revealed)
        trial = self.estimand.trial
        if trial is None:
            return [(self.candidate, Split(self.sample, hidden, seed, revealed))]
        problems = []
        for arm in (revealed[trial.treated[revealed]], revealed[~trial.treated[revealed]]):
            # An arm with no rows yet borrows the other's.
            split = Split(self.sample, hidden, seed, arm if len(arm) else revealed)
            problems.append((self._for_arm(len(arm)), split))
        return problems

    def _for_arm(self, rows: int) -> Candidate:
        """The model, or just a mean while the arm has too few rows for it."""
        mean = self.candidate._replace(model=Model.of([]))
        if rows < _FEWEST_IN_ARM:
            return mean
        try:
            check_learners([self.candidate], self.sample, rows)
        except LearnerError:
            return mean
        return self.candidate


def at_most(rows: Array, most: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= most else rng.choice(rows, most, replace=False, shuffle=False)
