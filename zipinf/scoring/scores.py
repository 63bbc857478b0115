"""Each model's mean loss on some held-out rows, and the influence of each unit on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.crossfit.heldout import HeldOut
from zipinf.scoring.criteria import Truth
from zipinf.scoring.measure import Measure
from zipinf.variance import freedom
from zipinf.variance.units import Units


class Scores(NamedTuple):
    mean: Array
    """Each model's loss."""
    influence: Array
    """Models by units. To first order, the error of `mean` is the mean of these."""
    denominator: Array | None
    """For a relative criterion, each unit's influence on its denominator, whose value is 1."""


@dataclass(frozen=True)
class Scorer:
    held: HeldOut
    measure: Measure

    def whole(self, repeat: int) -> Scores:
        """On all rows of one repeat."""
        return self._on_all_rows(self._losses(repeat))

    def modelled(self, best: int) -> tuple[Array, Array] | None:
        """If the kind has a model for its noise, and the model `best` predicts the true means.

        They are each unit's influence if the response were its mean, and how much one standard
        deviation of each row's noise would add to that.
        """
        held, criterion = self.held, self.measure.criterion
        predictions = held.predictions[0]
        noise = held.kind.noise(held.y, predictions[best]) if criterion.linear_gains else None
        if noise is None:
            return None
        mean = np.maximum(predictions[best], 0)
        at_mean = criterion.loss(Truth(mean), predictions)
        shocks = (
            criterion.loss(Truth(mean + np.sqrt(noise)), predictions) - at_mean
        ) / self.divisor
        if held.units.weights is not None:
            shocks *= held.units.weights
        return self._on_all_rows(at_mean).influence, shocks

    def _on_all_rows(self, losses: Array) -> Scores:
        units = self.held.units
        mean, influence, denominator = self._scores(losses, slice(None), units)
        if denominator is not None:
            denominator = units.as_independent(denominator)
        return Scores(mean, units.as_independent(influence), denominator)

    def folds(self, repeat: int) -> Iterator[Scores]:
        """On the rows of each fold in turn."""
        held, cases = self.held, self.held.cases
        tests = held.splits.tests(repeat)
        if not cases.are_rows:
            losses = self._losses(repeat)
            for rows in tests:
                yield self._scores(losses.take(rows, axis=1), rows, held.units.among(rows))
            return
        source = held.predictions if self.measure.losses is None else self.measure.losses
        for rows in tests:
            weights = None if cases.weights is None else cases.weights[rows]
            truth = Truth(cases.y[rows], weights, self.measure.quantile)
            # Indexing with an array would turn the layout round, which is slow to work on.
            block = source[repeat].take(rows, axis=1)
            yield self._scores(
                self.measure.criterion.loss(truth, block), rows, held.units.among(rows)
            )

    @cached_property
    def unit_shares(self) -> Array:
        """How much each unit counts in the criterion. A ranking counts the classes equally."""
        held, cases = self.held, self.held.cases
        sizes = np.ones(len(cases.y)) if cases.weights is None else cases.weights
        if self.measure.criterion.ranks or held.kind.weighs_classes_equally:
            codes = cases.y.astype(int)
            sizes = sizes / np.bincount(codes, sizes)[codes]
        sizes = held.units.totals(cases.totals(sizes))
        return sizes / sizes.sum()

    @cached_property
    def df(self) -> float:
        """The degrees of freedom of a score's variance."""
        return freedom.of_shares(self.held.units, self.unit_shares)

    @cached_property
    def _null_losses(self) -> Array:
        """Those of the overall mean or class shares, as one model's."""
        held = self.held
        if held.centring is not None:
            return np.square(held.y - held.centring.of_levels).mean(axis=0, keepdims=True)
        value = held.kind.baseline(held.y, held.units.weights)
        predictions = np.broadcast_to(value, (1, len(held.y), *value.shape))
        return self._row_losses(held.cases.spread(held.kind.with_offset(held.y, predictions)), None)

    @cached_property
    def null_loss(self) -> float:
        """The loss of the best constant."""
        return float(np.average(self._null_losses[0], weights=self.held.cases.row_weights))

    @property
    def divisor(self) -> float:
        """What the criterion divides its losses by."""
        return self.null_loss if self.measure.criterion.relative_to else 1.0

    def _losses(self, repeat: int) -> Array:
        held, own = self.held, self.measure.losses
        block = held.cases.spread(held.predictions[repeat]) if own is None else own[repeat]
        # Forecasts are ranked against each other whichever fit made them.
        folds = held.splits.labels[repeat] * (not held.units.serial)
        return self._row_losses(block, held.cases.spread(folds))

    def _row_losses(self, predictions: Array, folds: Array | None) -> Array:
        """From the predictions for every case."""
        cases, criterion = self.held.cases, self.measure.criterion
        truth = Truth(
            cases.y,
            cases.weights,
            self.measure.quantile,
            folds,
            cases.censored,
            self.measure.threshold or 0.0,
            self.measure.better,
        )
        losses = criterion.loss(truth, predictions)
        return losses if criterion.scores_rows else cases.collect(losses)

    def _scores(self, losses: Array, rows: Array | slice, units: Units) -> Scores:
        weights = self.held.cases.row_weights
        weights = None if weights is None else weights[rows]
        denominator = None
        if self.measure.criterion.relative_to:
            losses /= self.null_loss
            null_losses = self._null_losses[:, rows] / self.null_loss
            denominator = units.mean_and_influence(null_losses, weights)[1][0]
        mean, influence = units.mean_and_influence(losses, weights)
        return Scores(mean, influence, denominator)
