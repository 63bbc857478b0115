"""Fit each model on each training set once, and check what comes back."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from zipinf import limits
from zipinf.checks import Array
from zipinf.crossfit.parallel import Runner
from zipinf.errors import DataError, FormulaError, LearnerError
from zipinf.learners import adapting
from zipinf.learners.base import Learner, Split
from zipinf.learners.fitted import predict_models
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample
from zipinf.sample.splits import NEVER, Splits
from zipinf.sample.words import words_for

_FEWER = "Use groups, or fewer repeats."


class Candidate(NamedTuple):
    """A model with its learner, and what messages call it."""

    learner: Learner
    model: Model
    name: str

    @property
    def is_baseline(self) -> bool:
        """Whether the response's own baseline answers for it, and no learner is called."""
        return not self.learner.fits(self.model)


class CrossFit(NamedTuple):
    predictions: Array
    """Repeats by candidates by rows, and by classes if there are three or more."""
    notes: tuple[dict[str, int], ...]
    """For each repeat, what the learners want said, and of how many folds."""


class _Batch(NamedTuple):
    """Some candidates on some (repeat, fold) pairs."""

    places: list[tuple[int, int]]
    candidates: list[int]


@dataclass(frozen=True)
class _Fits:
    """A job for the runner. It holds the design, so a pool sends that once and not per fit."""

    sample: Sample
    candidates: Sequence[Candidate]
    tests: Sequence[Sequence[Array]]
    splits: Splits
    seeds: list[list[int]]
    quantile: float | None
    batches: Sequence[_Batch]

    def _split(self, repeat: int, fold: int) -> Split:
        train = None if self.splits.training is None else self.splits.training[fold]
        test, seed = self.tests[repeat][fold], self.seeds[repeat][fold]
        return Split(self.sample, test, seed, train, order=self.splits.order)

    def answers(self, index: int) -> Iterator[tuple[Array, set[str]]]:
        places, numbers = self.batches[index]
        splits = [self._split(repeat, fold) for repeat, fold in places]
        chosen = [self.candidates[number] for number in numbers]
        names = [f"fold {fold + 1}" for _, fold in places]
        for split, block in zip(splits, predict(chosen, splits, names, self.quantile), strict=True):
            yield block, split.notes

    def __call__(self, index: int) -> list[tuple[Array, set[str]]]:
        return list(self.answers(index))


def check_size(sample: Sample, models: int, repeats: int) -> None:
    """Refuse more held-out predictions than the limit, before any folds are drawn."""
    rows = len(sample.y) * repeats
    if rows > limits.REPEATED_ROWS:
        raise DataError(
            f"{len(sample.y):,} rows in {repeats:,} repeats are past the limit of "
            f"{limits.REPEATED_ROWS:,} in all. Use fewer repeats."
        )
    cells = rows * models * math.prod(sample.kind.prediction_shape)
    limits.check_cells("The held-out predictions", cells, _FEWER)


def check_learners(candidates: Sequence[Candidate], sample: Sample, rows: int) -> None:
    """Refuse what cannot be fitted on this many training rows, before anything is."""
    widest: dict[Learner, int] = {}
    for learner, model, name in candidates:
        widest[learner] = max(widest.get(learner, 0), model.width)
        if sample.kind.needs_intercept and not model.intercept:
            raise FormulaError(
                f"For {words_for(sample.kind).called}, every model has a baseline in place of an "
                f"intercept. Remove the `- 1` or `0 +` from {name}."
            )
        if model.width and learner.needs_intercept and not model.intercept:
            raise LearnerError(
                f"{learner.name} cannot fit {name} without an intercept. Remove the `- 1` or "
                '`0 +`, or use learner="linear".'
            )
    for learner, width in widest.items():
        adapting.check(learner, sample, width, rows)


def predict(
    candidates: Sequence[Candidate],
    splits: Sequence[Split],
    places: Sequence[str],
    quantile: float | None = None,
) -> Iterator[Array]:
    """For each split, the predictions of some models that share a learner."""
    first = candidates[0]
    models = [candidate.model for candidate in candidates]
    sample = splits[0].sample
    together = None
    whole_rounds = len(splits) > 1 and all(split.given is None for split in splits)
    if whole_rounds and not first.is_baseline and first.learner.knows(sample.kind):
        together = first.learner.predict_together(splits, models)
    for split, place in zip(splits, places, strict=True):
        try:
            predictions = None if together is None else next(together)
            if predictions is None:
                predictions = predict_models(first.learner, split, models, quantile)
            elif sample.kind.offset:
                predictions = sample.kind.with_offset(sample.y[split.test], predictions)
        except Exception as error:
            raise failure(_culprit(candidates, split, quantile), place, error) from error
        check_finite(candidates, place, predictions)
        yield predictions


def _culprit(candidates: Sequence[Candidate], split: Split, quantile: float | None) -> Candidate:
    """Of models that were fitted together, the first that fails by itself, or else the last."""
    for candidate in candidates[:-1]:
        try:
            predict_models(candidate.learner, split, [candidate.model.alone()], quantile)
        except Exception:
            return candidate
    return candidates[-1]


def failure(candidate: Candidate, place: str, error: Exception) -> LearnerError:
    kind = "" if isinstance(error, LearnerError) else f"{type(error).__name__}: "
    return LearnerError(
        f"The learner {candidate.learner.name} failed on {candidate.name} in {place}: {kind}{error}"
    )


def check_finite(candidates: Sequence[Candidate], place: str, predictions: Array) -> None:
    if not np.isfinite(predictions.sum()):
        bad = (~np.isfinite(predictions)).reshape(len(candidates), -1).sum(axis=1)
        reason = LearnerError(f"{bad.max():,} of its predictions are NaN or infinite.")
        raise failure(candidates[int(bad.argmax())], place, reason)


def _batches(candidates: Sequence[Candidate], folds: Sequence[int]) -> list[_Batch]:
    groups: dict[object, list[int]] = {}
    for number, candidate in enumerate(candidates):
        together = candidate.learner.joint and not candidate.is_baseline
        groups.setdefault(candidate.learner if together else number, []).append(number)
    places = [(repeat, fold) for repeat, count in enumerate(folds) for fold in range(count)]
    batches = []
    for numbers in groups.values():
        if candidates[numbers[0]].learner.exact:
            batches.append(_Batch(places, numbers))
        else:
            batches += [_Batch([place], numbers) for place in places]
    return batches


def cross_fit(
    sample: Sample,
    candidates: Sequence[Candidate],
    splits: Splits,
    rng: np.random.Generator,
    runner: Runner,
    quantile: float | None = None,
) -> CrossFit:
    """Every candidate's held-out predictions of `sample.y`, or NaN where it is never held out.

    All models of a fold share a seed, so that a random learner's fits differ as little as they can.
    """
    exact = all(candidate.learner.exact for candidate in candidates)
    # Rows are gathered fastest in the table's order, and a linear fit does not depend on theirs.
    listed = replace(splits, order=None) if exact else splits
    tests = [listed.tests(repeat) for repeat in range(splits.repeats)]
    counts = [len(repeat) for repeat in tests]
    check_learners(candidates, sample, splits.fewest_training_rows)
    shape = (splits.repeats, len(candidates), len(sample.y), *sample.kind.prediction_shape)
    with limits.memory_for("The held-out predictions", math.prod(shape), _FEWER):
        predictions = np.empty(shape)
    predictions[:, :, splits.labels[0] == NEVER] = np.nan

    batches = _batches(candidates, counts)
    fit_seeds = rng.integers(2**31 - 1, size=(len(counts), max(counts))).tolist()
    job = _Fits(sample, candidates, tests, splits, fit_seeds, quantile, batches)
    noted: dict[tuple[int, int], set[str]] = {}

    def keep(batch: _Batch, answers: Iterator[tuple[Array, set[str]]]) -> None:
        for (repeat, fold), (block, notes) in zip(batch.places, answers, strict=True):
            rows = tests[repeat][fold]
            if len(batch.candidates) == len(candidates):
                predictions[repeat][:, rows] = block
            else:
                predictions[repeat][np.ix_(np.array(batch.candidates), rows)] = block
            noted.setdefault((repeat, fold), set()).update(notes)

    if exact:
        # Each block is kept as it comes, so that the predictions are never held twice.
        def here(index: int) -> None:
            keep(batches[index], job.answers(index))

        replace(runner, n_jobs=1).run(here, len(batches), "fit")
    else:
        results = runner.run(job, len(batches), "fit")
        for batch, answers in zip(batches, results, strict=True):
            keep(batch, iter(answers))

    notes: list[Counter[str]] = [Counter() for _ in tests]
    for (repeat, _), some in noted.items():
        if some:
            notes[repeat].update(some)
    return CrossFit(predictions, tuple(map(dict, notes)))
