"""Held-out predictions, with all that is needed to score them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.sample.cases import Cases
from zipinf.sample.kinds.base import Kind
from zipinf.sample.splits import Splits
from zipinf.sample.words import words_for
from zipinf.tables.rows import Account
from zipinf.variance.units import Units


class Census(NamedTuple):
    """All the rows that the models were fitted to."""

    y: Array
    units: int


@dataclass(frozen=True)
class HeldOut:
    y: Array
    kind: Kind
    units: Units
    splits: Splits
    predictions: Array
    """Repeats by models by rows, and by classes if there are three or more."""
    models: tuple[str, ...]
    """What messages call each model."""
    notes: tuple[dict[str, int], ...]
    """For each repeat, what the learners want said, and of how many folds."""
    whole: Census | None = None
    """If some rows cannot be scored, the sample before they were left out."""

    @property
    def census(self) -> Census:
        return self.whole or Census(self.y, self.units.count)

    def scored(self) -> "HeldOut":
        """Without the rows on which predictions cannot be judged."""
        rows = self.kind.scored_rows(self.y)
        if rows is None:
            return self
        units = self.units.among(rows)
        if units.count < 2:
            raise DataError(
                "The rows of only one cluster could be followed until the horizon, and a variance "
                "needs two. Give an earlier horizon=."
            )
        return replace(
            self,
            y=self.y[rows],
            units=units,
            splits=self.splits.among(rows),
            predictions=self.predictions.take(rows, axis=2),
            whole=self.census,
        )

    @cached_property
    def cases(self) -> Cases:
        return self.kind.cases(self.y, self.units.weights)

    @cached_property
    def frozen(self) -> bool:
        """Whether the predictions owe nothing to these rows: others would train the same ones."""
        if self.splits.folds == 1:
            return True
        first, *others = self.predictions
        return self.splits.vary and all(np.array_equal(first, other) for other in others)

    def only(self, repeats: slice) -> "HeldOut":
        return replace(
            self,
            splits=self.splits.only(repeats),
            predictions=self.predictions[repeats],
            notes=self.notes[repeats],
        )

    def facts(self, account: Account) -> dict[str, Any]:
        """The columns of `glance()` that only some responses and samples have."""
        facts = words_for(self.kind).facts(self.census.y)
        if self.whole is not None:
            facts["n_scored"] = len(self.y)
        if self.units.strata is not None:
            facts["n_strata"] = int(self.units.strata.max()) + 1
        if account.kept_cells:
            facts["n_missing_cells"] = account.kept_cells
        if account.imputations > 1:
            facts["n_imputations"] = account.imputations
        return facts

    def cautions(self) -> list[str]:
        """The response's, and the learners' notes with the training sets that each is about."""
        counts: Counter[str] = Counter()
        for notes in self.notes:
            counts.update(notes)
        sets = self.splits.repeats * self.splits.folds
        return words_for(self.kind).cautions(self.census.y) + [
            f"{note}, in {count:,} of {sets:,} training sets."
            for note, count in sorted(counts.items())
        ]

    def with_baselines(self, models: tuple[int, ...], quantile: float | None) -> "HeldOut":
        """With some models' predictions made again, as the training mean or quantile."""
        predictions = self.predictions.copy()
        for repeat in range(self.splits.repeats):
            for train, test in self.splits.pairs(repeat):
                weights = self.units.row_weights[train]
                value = self.kind.baseline(self.y[train], weights, quantile=quantile)
                value = self.kind.with_offset(self.y[test], value)
                predictions[repeat][np.ix_(np.array(models), test)] = value
        return replace(self, predictions=predictions)

    def frame(self, repeat: int, names: Sequence[str], index: pd.Index) -> pd.DataFrame:
        """One repeat's predictions, with a column for each model, or each model and class."""
        predictions = self.predictions[repeat]
        if predictions.ndim == 2:
            return pd.DataFrame(predictions.T, index, names, copy=True)
        columns = pd.MultiIndex.from_product([names, self.kind.classes])
        return pd.DataFrame(np.hstack(list(predictions)), index, columns)
