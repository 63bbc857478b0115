"""Put rows in order of their predictions, and place each before its response is seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.crossfit import seeds
from zipinf.crossfit.fitting import predict
from zipinf.extremum.training import MOST_ROWS, Training, at_most

SHARE_INWARD = 0.05
SHARE_WITH_REFITS = 0.15
SHARE_WITHOUT = 0.5
ROWS_PER_COLUMN = 5
INWARD_SHARES = (0.8, 0.6, 0.4, 0.22, 0.1)
"""Of the held-out rows, those still hidden after each batch but the last."""
FIRST_BATCH = 1 / 8
GROWTH = 2.0
_SMALLEST_BATCH = 8


class Order(NamedTuple):
    rows: Array
    """The rows that the test reads, the most promising first."""
    baseline: Array | None = None
    """In a trial, each row's m(x), from the fit that placed it."""
    notes: frozenset[str] = frozenset()


def by_score(scores: Array, rng: np.random.Generator) -> Array:
    """Increasing order with ties at random, since tables are often sorted by the response."""
    shuffle = rng.permutation(len(scores))
    shuffled = scores[shuffle]
    order = np.argsort(shuffled)
    ranked = shuffled[order]
    if (ranked[1:] == ranked[:-1]).any():
        # The default sort is several times faster, but orders ties differently on each processor.
        order = np.argsort(shuffled, kind="stable")
    return shuffle[order]


def batches(rows: int, refit: bool) -> list[int]:
    """How many rows to reveal after each fit."""
    sizes: list[int] = []
    size = max(rows * FIRST_BATCH, _SMALLEST_BATCH)
    while refit and sum(sizes) + 1.5 * size < rows:
        sizes.append(round(size))
        size *= GROWTH
    return [*sizes, rows - sum(sizes)]


def inward_batches(rows: int) -> list[int]:
    left = [round(share * rows) for share in INWARD_SHARES if share * rows >= _SMALLEST_BATCH]
    return (-np.diff([rows, *left, 0])).tolist()


@dataclass(frozen=True)
class Ordering:
    """A job for the runner: one repeat's order.

    Rows are placed from the front, the most promising first. If `inward`, they are placed from the
    back: the first fit's own rows, and then the least promising. No row is then lost to the test,
    and the front is chosen by a fit to nearly all the others.
    """

    training: Training
    first_rows: int
    sizes: Sequence[int]
    inward: bool
    seed: int

    def __call__(self, repeat: int) -> Order:
        # The split ignores the response: stratifying it would void the guarantee.
        rng = seeds.stream(self.seed, "order", repeat)
        # Hidden rows stay shuffled, so that no score can depend on a row's place in the table.
        shuffled = rng.permutation(len(self.training.sample.y))
        first, hidden = shuffled[: self.first_rows], shuffled[self.first_rows :]
        sign = self.training.estimand.sign
        direction = -sign if self.inward else sign
        placed: list[Array] = []
        baselines = []
        notes: set[str] = set()
        for step, size in enumerate(self.sizes, 1):
            revealed = at_most(np.concatenate([first, *placed]), max(MOST_ROWS, len(first)), rng)
            scores, baseline = self._predict(revealed, hidden, seeds.small(rng), step, notes)
            chosen = _lowest(direction * _without_rounding(scores), size, rng)
            placed.append(hidden[chosen])
            if baseline is not None:
                baselines.append(baseline[chosen])
            hidden = np.delete(hidden, chosen)
        if self.inward:
            return Order(np.concatenate([first, *placed])[::-1], None, frozenset(notes))
        rows = np.concatenate(placed)
        return Order(rows, np.concatenate(baselines) if baselines else None, frozenset(notes))

    def _predict(
        self, revealed: Array, hidden: Array, seed: int, step: int, notes: set[str]
    ) -> tuple[Array, Array | None]:
        """The hidden rows' predicted means or effects, and in a trial their baselines."""
        predictions = []
        for candidate, split in self.training.problems(revealed, hidden, seed):
            predictions.append(next(predict([candidate], [split], [f"fit {step}"]))[0])
            notes |= split.notes
        estimand = self.training.estimand
        if estimand.trial is None:
            return predictions[0], None
        treated, control = predictions
        baseline = estimand.trial.baseline(treated, control)
        return treated - control, np.clip(baseline, estimand.low, estimand.high)


def _without_rounding(scores: Array) -> Array:
    """Levels with equal predictions tie, although the coding gives them different last digits."""
    scale = np.ptp(scores) + 1e-4 * np.abs(scores).max()
    return np.round(scores / (1e-9 * scale)) if scale else scores


def _lowest(scores: Array, count: int, rng: np.random.Generator) -> Array:
    near = np.flatnonzero(scores <= np.partition(scores, count - 1)[count - 1])
    return near[by_score(scores[near], rng)[:count]]
