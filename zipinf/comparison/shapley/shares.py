"""Reduce the predictions of many subsets to two mean losses for each player."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.gains import Estimates
from zipinf.comparison.shapley.subsets import Orders, Subsets
from zipinf.crossfit.heldout import HeldOut
from zipinf.errors import ArgumentError
from zipinf.scoring import measure as measures
from zipinf.scoring.measure import Loss, Measure
from zipinf.scoring.scores import Scorer, Scores

KEPT_CELLS = 1_000_000
"""The subsets' predictions are kept up to this many. Those of all players and none always are."""
SUBSET = "the model of a subset of the terms"


class Block(NamedTuple):
    """The held-out predictions of some subsets in one repeat."""

    repeat: int
    subsets: slice
    predictions: Array


@dataclass(frozen=True)
class Shares:
    """Arrays have a row for just after each player enters, and then one for just before."""

    orders: Orders
    subset_count: int
    mean: Array
    """Repeats by rows: the loss, averaged over the orders."""
    influence: Array
    """Repeats by rows by units."""
    sampling_variance: Array
    predictions: Array | None
    """Repeats by subsets by rows of the sample, if they are few enough to keep."""

    @property
    def contrasts(self) -> Contrasts:
        players = self.orders.players
        return Contrasts.of_pairs([(player, players + player) for player in range(players)])

    def widen(self, found: Estimates) -> Estimates:
        """Allow for having sampled the orders."""
        interval_variance = found.interval_variance + self.sampling_variance
        return found._replace(
            test_variance=found.test_variance + self.sampling_variance,
            interval_variance=interval_variance,
            std_error=np.sqrt(interval_variance),
        )

    def rescored(
        self, ends: HeldOut, old: Measure, criterion: str | Loss, quantile: float
    ) -> "Shares":
        """Under another criterion. `ends` has the models of all players and of none."""
        if self.predictions is not None:
            inner = self.predictions[:, 2:]
            blocks = (Block(repeat, slice(2, None), some) for repeat, some in enumerate(inner))
            subsets = self.orders.subsets()
            return tally(
                self.orders, subsets, ends, blocks if inner.size else (), criterion, quantile
            )
        new = measures.settle(criterion, quantile, ends)
        same_loss = new.losses is None and new.criterion.loss is old.criterion.loss
        if not same_loss or new.quantile != old.quantile:
            raise ArgumentError(
                f"The predictions of all {self.subset_count:,} subsets were too many to keep, so "
                "retest() cannot score them by another loss. Call zipper() with that criterion."
            )
        factor = Scorer(ends, old).divisor / Scorer(ends, new).divisor
        return replace(
            self,
            mean=self.mean * factor,
            influence=self.influence * factor,
            sampling_variance=self.sampling_variance * factor**2,
        )


@dataclass(frozen=True)
class SharesScorer(Scorer):
    """Answers with each player's two mean losses, as if they were the losses of two models."""

    shares: Shares

    def modelled(self, best: int) -> None:
        """The subsets' predictions may be gone."""

    def whole(self, repeat: int) -> Scores:
        denominator = super().whole(repeat).denominator
        return Scores(self.shares.mean[repeat], self.shares.influence[repeat].copy(), denominator)


def tally(
    orders: Orders,
    subsets: Subsets,
    ends: HeldOut,
    inner: Iterable[Block],
    criterion: str | Loss,
    quantile: float,
) -> Shares:
    """A Shapley value is a contrast of losses, so its influence values are the same contrast."""
    count, repeats = len(subsets.members), ends.splits.repeats
    losses = np.empty((repeats, count))
    influence = np.zeros((repeats, len(subsets.weights), ends.units.count))
    kept = None
    if repeats * count * ends.predictions[0, 0].size <= KEPT_CELLS:
        kept = np.empty((repeats, count, *ends.predictions.shape[2:]))
    for repeat, numbers, predictions in _with_ends(ends, inner):
        held = replace(
            ends.only(slice(repeat, repeat + 1)),
            predictions=predictions[None],
            models=(SUBSET,) * len(predictions),
        )
        scores = Scorer(held, measures.settle(criterion, quantile, held)).whole(0)
        losses[repeat, numbers] = scores.mean
        influence[repeat] += subsets.weights[:, numbers] @ scores.influence
        if kept is not None:
            kept[repeat, numbers] = predictions
    return Shares(
        orders=orders,
        subset_count=count,
        mean=losses @ subsets.weights.T,
        influence=influence,
        sampling_variance=orders.sampling_variance(subsets, losses.mean(axis=0)),
        predictions=kept,
    )


def _with_ends(ends: HeldOut, inner: Iterable[Block]) -> Iterator[Block]:
    for repeat, predictions in enumerate(ends.predictions):
        yield Block(repeat, slice(2), predictions)
    yield from inner
