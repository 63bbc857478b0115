"""Fit the subsets a block at a time, so that their predictions are never all in memory."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf import checks, limits
from zipinf.checks import Array
from zipinf.comparison.shapley import subsets as subsets_of
from zipinf.comparison.shapley.players import Players
from zipinf.comparison.shapley.shares import SUBSET, Block, Shares, tally
from zipinf.crossfit import seeds
from zipinf.crossfit.fitting import Candidate
from zipinf.crossfit.heldout import HeldOut
from zipinf.crossfit.study import Study
from zipinf.learners.adapting import imputed
from zipinf.learners.base import Learner, Split
from zipinf.learners.linear.basis import factorise
from zipinf.learners.linear.subsets import can_sweep, sweep
from zipinf.learners.linear.unseen import settle
from zipinf.sample.models import Model
from zipinf.scoring.measure import Loss

# How many models are fitted unasked: by any learner, by a linear one, and by a sweep.
_MODELS, _LINEAR_MODELS, _SWEPT_MODELS = 256, 1_024, 65_536
# The most predictions that a sweep makes unasked, and the most coefficients of one repeat.
_SWEPT_CELLS, _SWEPT_COEFFICIENTS = 400_000_000, 20_000_000
# Predictions in a block. A sweep's blocks cost nothing to start, and are kept within the cache.
_BLOCK_CELLS, _SWEPT_BLOCK_CELLS = 10_000_000, 100_000


def check_orders(orders: Any) -> int | None:
    """None stands for "auto"."""
    if checks.is_auto(orders):
        return None
    return checks.count("orders", orders, subsets_of.FEWEST_ORDERS, limits.SHAPLEY_ORDERS)


def share_out(
    study: Study,
    ends: HeldOut,
    players: Players,
    learner: Learner,
    asked: int | None,
    criterion: str | Loss,
    quantile: float,
) -> tuple[Shares, HeldOut]:
    """`ends` has the models of all players and of none. It comes back with every fit's notes."""
    count = len(players.names)
    affordable = _LINEAR_MODELS if learner.exact else _MODELS
    groups = _sweep_groups(study, players, learner)
    if groups is not None:
        affordable = max(affordable, 2**count)
    orders = subsets_of.choose(count, affordable, asked, seeds.stream(study.seed, "orders"))
    subsets = orders.subsets()
    notes = [Counter(some) for some in ends.notes]
    if groups is None:
        blocks = _fitted(study, players, learner, subsets.members, notes)
    else:
        blocks = _swept(study, players, groups, subsets.members)
    shares = tally(orders, subsets, ends, blocks, criterion, quantile)
    return shares, replace(ends, notes=tuple(map(dict, notes)))


def _blocks(subsets: int, size: int) -> Iterator[slice]:
    """All but the first two subsets, which have been fitted already."""
    return (slice(first, first + size) for first in range(2, subsets, size))


def _fitted(
    study: Study,
    players: Players,
    learner: Learner,
    members: Array,
    notes: list[Counter[str]],
) -> Iterator[Block]:
    size = max(1, min(_BLOCK_CELLS // study.splits.labels.size, _LINEAR_MODELS))
    for numbers in _blocks(len(members), size):
        models = players.models(members[numbers])
        held = study.run([Candidate(learner, model, SUBSET) for model in models]).scored()
        for repeat, predictions in enumerate(held.predictions):
            notes[repeat] |= Counter(held.notes[repeat])
            yield Block(repeat, numbers, predictions)


def _sweep_groups(study: Study, players: Players, learner: Learner) -> list[Array] | None:
    """The columns that always enter together, if least squares can sweep all their subsets."""
    if not can_sweep(learner, study.sample) or not players.whole.reduced.intercept:
        return None
    groups: dict[bytes, list[int]] = {}
    for column in players.whole.reduced.drop:
        bringers = np.unique(players.needs[players.spans[:, column]], axis=0)
        groups.setdefault(bringers.tobytes(), []).append(column)
    models = 2 ** max(len(groups), len(players.names))
    folds = study.splits.folds
    cheap = (
        models <= _SWEPT_MODELS
        and models * study.splits.labels.size <= _SWEPT_CELLS
        and models * folds * players.whole.full.width <= _SWEPT_COEFFICIENTS
    )
    if not cheap or _meets_unseen_levels(study, players.whole.full):
        return None
    return [np.array(columns) for columns in groups.values()]


def _meets_unseen_levels(study: Study, model: Model) -> bool:
    """A sweep would give them the reference's effect."""
    if study.sample.levels is None:
        return False
    for repeat in range(study.splits.repeats):
        for test in study.splits.tests(repeat):
            _, split = imputed(Split(study.sample, test, 0, order=study.splits.order))
            new = split.sample.x[test]
            if settle(split, model, *factorise(split, model), new).beyond:
                return True
    return False


def _swept(study: Study, players: Players, groups: list[Array], members: Array) -> Iterator[Block]:
    sample, always = study.sample, players.whole.reduced.columns
    present = players.columns(members)[:, [group[0] for group in groups]]
    codes = present @ 2 ** np.arange(len(groups))
    for repeat, labels in enumerate(study.splits.labels):
        tests = study.splits.tests(repeat)
        splits = (Split(sample, test, 0, order=study.splits.order) for test in tests)
        fits = [sweep(imputed(split)[1], always, groups) for split in splits]
        for numbers in _blocks(len(members), max(16, _SWEPT_BLOCK_CELLS // len(labels))):
            chosen = codes[numbers]
            predictions = np.empty((len(labels), len(chosen)))
            for test, (design, coefficients) in zip(tests, fits, strict=True):
                predictions[test] = design @ coefficients.take(chosen, axis=1)
            yield Block(repeat, numbers, predictions.T)
