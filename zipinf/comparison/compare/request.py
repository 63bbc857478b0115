"""The arguments of `compare`, checked, and its tables as each horizon reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zipinf import checks, multiplicity
from zipinf.checks import Array
from zipinf.comparison.compare import choices, entries
from zipinf.comparison.compare.entries import Entry
from zipinf.comparison.compare.outside import Given, Validated
from zipinf.crossfit import seeds
from zipinf.crossfit.folds import FoldRule
from zipinf.crossfit.parallel import Runner
from zipinf.errors import ArgumentError
from zipinf.learners.effect_scores import as_effects
from zipinf.sample.imputations import read_all, tables_of
from zipinf.sample.reader import Beside, Reading
from zipinf.tables.table import Table


@dataclass(frozen=True)
class Request:
    given: Mapping[str, Any]
    entered: Sequence[Entry]
    reference: int
    alpha: float
    adjustment: str
    seed: int
    runner: Runner
    rule: FoldRule

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Request":
        entered = entries.read(given["models"], given["learner"])
        names = [entry.name for entry in entered]
        if given["absorb"] is not None and any(entry.is_outside for entry in entered):
            raise ArgumentError(
                "absorb= gives every model an intercept for each level, which a fitted model or a "
                "given() prediction lacks. To score within each level, give it as by=."
            )
        reference = names[0] if given["reference"] is None else str(given["reference"])
        return cls(
            given={**given, **choices.response_options(given, entered)},
            entered=entered,
            reference=names.index(checks.choice("reference", reference, names)),
            alpha=checks.level(given["alpha"]),
            adjustment=multiplicity.check_name(given["adjust"]),
            seed=seeds.root(given["rng"]),
            runner=Runner.of(given["n_jobs"], given["progress"]),
            rule=FoldRule.of(given["folds"], given["repeats"]),
        )

    @cached_property
    def validated(self) -> Array:
        return np.array([entry.is_outside for entry in self.entered])

    @cached_property
    def inside(self) -> list[Entry]:
        return [entry for entry in self.entered if not entry.is_outside]

    @cached_property
    def tables(self) -> list[Table]:
        return [Table(data) for data in tables_of(self.given["data"])]

    @cached_property
    def outside(self) -> list[list[Given | Validated]]:
        """For each imputed table, or the only one."""
        return [self._outside_of(table) for table in self.tables]

    def _outside_of(self, table: Table) -> list[Given | Validated]:
        return [
            Validated(one.name, one.model, table)
            if one.model
            else Given(one.name, one.formula, table)
            for one in self.entered
            if one.is_outside
        ]

    @cached_property
    def besides(self) -> list[Beside]:
        return [
            Beside(
                {key: value for one in models for key, value in one.needs.items()},
                {key: value for one in models for key, value in one.covariates.items()},
            )
            for models in self.outside
        ]

    def read(self, horizon: float | None) -> list[Reading]:
        formula, options = entries.joint_formula(self.entered), {**self.given, "horizon": horizon}
        readings = read_all(formula, self.tables, options, self.rule.labels, self.besides)
        return [as_effects(one) for one in readings]
