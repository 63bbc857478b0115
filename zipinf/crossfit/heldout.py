"""Held-out predictions, with all that is needed to score them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError
from zipinf.sample.cases import Cases
from zipinf.sample.kinds.base import Kind
from zipinf.sample.splits import NEVER, Splits
from zipinf.sample.words import words_for
from zipinf.tables.rows import Account
from zipinf.variance.units import Units


class Census(NamedTuple):
    """All the rows that the models were fitted to."""

    y: Array
    units: int


class Centring(NamedTuple):
    """For each row of a number whose levels are absorbed."""

    taken_off: Array
    """What its response and its predictions have lost."""
    of_levels: Array
    """Repeats by rows: its held-out prediction from the levels alone."""

    def only(self, repeats: slice) -> "Centring":
        return self._replace(of_levels=self.of_levels[repeats])


def scored_rows(kind: Kind, y: Array, splits: Splits) -> Array | None:
    """Those that are held out, and on which predictions can be judged. None stands for all."""
    rows = kind.scored_rows(y)
    if splits.labels[0].min() != NEVER:
        return rows
    held = np.flatnonzero(splits.labels[0] != NEVER)
    return held if rows is None else np.intersect1d(rows, held)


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
    centring: Centring | None = None

    @property
    def census(self) -> Census:
        return self.whole or Census(self.y, self.units.count)

    @property
    def scored_rows(self) -> Array | None:
        return scored_rows(self.kind, self.y, self.splits)

    def among(self, rows: Array) -> "HeldOut":
        centring = self.centring and Centring(*(part[..., rows] for part in self.centring))
        return replace(
            self,
            y=self.y[rows],
            units=self.units.among(rows),
            splits=self.splits.among(rows),
            predictions=self.predictions.take(rows, axis=2),
            centring=centring,
        )

    def scored(self) -> "HeldOut":
        """Without the rows on which predictions cannot be judged."""
        if (rows := self.scored_rows) is None:
            return self
        if self.units.among(rows).count < 2:
            raise DataError(
                f"The rows of only one {self.units.noun} could be followed until the horizon, and "
                "a variance needs two. Give an earlier horizon=."
            )
        return replace(self.among(rows), whole=self.census)

    @cached_property
    def cases(self) -> Cases:
        return self.kind.cases(self.y, self.units.weights)

    @cached_property
    def frozen(self) -> bool:
        """Whether the predictions owe nothing to these rows: others would train the same ones.

        Forecasts count as frozen, since no two rows train each other's fits.
        """
        if self.splits.folds == 1 or self.units.serial:
            return True
        first, *others = self.predictions
        return self.splits.vary and all(np.array_equal(first, other) for other in others)

    def only(self, repeats: slice) -> "HeldOut":
        return replace(
            self,
            splits=self.splits.only(repeats),
            predictions=self.predictions[repeats],
            notes=self.notes[repeats],
            centring=self.centring and self.centring.only(repeats),
        )

    def facts(self, account: Account) -> dict[str, Any]:
        """The columns of `glance()` that only some responses and samples have."""
        facts = words_for(self.kind).facts(self.census.y)
        if self.whole is not None:
            facts["n_scored"] = len(self.y)
        if self.units.strata is not None:
            facts["n_strata"] = int(self.units.strata.max()) + 1
        if self.units.serial:
            facts["gap"] = self.units.gap
        if account.absorbed:
            facts["n_levels"] = sum(count for _, count in account.absorbed)
            facts["n_singletons"] = account.singletons
        if account.within_r2 is not None:
            facts["within_r2"] = account.within_r2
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
        if self.units.serial:
            raise ArgumentError(
                "The early rows of a series are not kept, so a model with no columns cannot be "
                "fitted again for this criterion. Give criterion= in a fresh call."
            )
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
        if self.centring is not None:
            predictions = predictions + self.centring.taken_off
        if predictions.ndim == 2:
            return pd.DataFrame(predictions.T, index, names, copy=True)
        columns = pd.MultiIndex.from_product([names, self.kind.classes])
        return pd.DataFrame(np.hstack(list(predictions)), index, columns)
