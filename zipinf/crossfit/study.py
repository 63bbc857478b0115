"""From a sample and some candidates to their held-out predictions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from zipinf.crossfit import folds, seeds
from zipinf.crossfit.fitting import Candidate, check_size, cross_fit
from zipinf.crossfit.folds import FoldRule
from zipinf.crossfit.heldout import Centring, HeldOut
from zipinf.crossfit.parallel import Runner
from zipinf.crossfit.splitters import TableRows
from zipinf.errors import warn
from zipinf.learners.base import Learner
from zipinf.learners.within import within_levels
from zipinf.report.advice import Advice
from zipinf.sample.kinds.within import Within
from zipinf.sample.models import Model
from zipinf.sample.reader import Reading
from zipinf.sample.sample import Sample
from zipinf.sample.splits import NEVER, Splits

# Of the repeats that are made unasked. It takes two to measure how unstable the fits are.
FEWEST_REPEATS, MOST_REPEATS = 2, 10


def _unasked_repeats(learners: Collection[Learner], sample: Sample, most: int) -> tuple[int, bool]:
    """How many, and whether each draw serves twice, which shows a learner's own noise."""
    budget = min(learner.cells_to_repeat(sample) for learner in learners)
    affordable = budget // (sample.x.size + len(sample.y))
    twins = any(learner.random for learner in learners) and affordable >= 1 and most >= 4
    fewest = 2 * FEWEST_REPEATS if twins else FEWEST_REPEATS
    return min(max(affordable, fewest), most), twins


@dataclass(frozen=True)
class Study:
    """Everything that is run in a study shares its rows, its folds and its seeds."""

    sample: Sample
    splits: Splits
    runner: Runner
    seed: int
    quantile: float | None = None
    """What a model with no columns predicts, if not the mean."""
    own_folds: bool = False
    """Whether the user gave them."""

    @classmethod
    def of(
        cls,
        reading: Reading,
        candidates: Sequence[Candidate],
        rule: FoldRule,
        runner: Runner,
        seed: int,
        quantile: float | None,
        most_repeats: int = MOST_REPEATS,
    ) -> "Study":
        """There are up to `most_repeats` repeats, unless the user has said how to split."""
        sample, repeats, twins = reading.sample, rule.repeats or 1, False
        if rule.repeats is None and rule.count is not None and not sample.units.serial:
            learners = dict.fromkeys(candidate.learner for candidate in candidates)
            repeats, twins = _unasked_repeats(learners, sample, most_repeats)
        with reading.design.blaming_dropped_rows():
            check_size(sample, len(candidates), repeats)
            splits = folds.assign(rule, sample, TableRows.of(reading.design), repeats, seed)
        if twins:
            splits = splits.in_twins()
        return cls(sample, splits, runner, seed, quantile, own_folds=rule.count is None)

    def cautions(self, candidates: Sequence[Candidate]) -> tuple[str, ...]:
        """For the report. Those of the learners are also given as warnings, before any fit."""
        learners = dict.fromkeys(candidate.learner for candidate in candidates)
        cautions = tuple(dict.fromkeys(filter(None, (one.caution() for one in learners))))
        for caution in cautions:
            warn(caution)
        return cautions + self._of_unseen_levels()

    def _of_unseen_levels(self) -> tuple[str, ...]:
        """For each factor whose levels never occur in two folds, as if they were clusters."""
        levels, labels, cautions = self.sample.levels, self.splits.labels[0], []
        for factor in () if levels is None else levels.factors:
            known = (factor.codes >= 0) & (labels != NEVER)
            homes = np.empty(factor.count, int)
            homes[factor.codes[known]] = labels[known]
            trained = np.isin(factor.codes[labels == NEVER], factor.codes[known]).any()
            if not trained and np.array_equal(homes[factor.codes[known]], labels[known]):
                cautions.append(
                    f"No held-out row has a level of {factor.label} that its training rows have, "
                    "so each is given the mean effect. The scores are for new levels, and say "
                    f"nothing of predictions within a level. {Advice.ABSORB}"
                )
        return tuple(cautions)

    def only(self, repeats: slice) -> "Study":
        return replace(self, splits=self.splits.only(repeats))

    def run(self, candidates: Sequence[Candidate]) -> HeldOut:
        """A model that comes under two names is fitted once."""
        distinct: dict[object, Candidate] = {}
        for candidate in candidates:
            distinct.setdefault((candidate.learner, candidate.model), candidate)
        sample, rng = self.sample, seeds.stream(self.seed, "fits")
        splits = self.splits
        if self.own_folds and not all(candidate.learner.built_in for candidate in candidates):
            # A plug-in then predicts just what it would in scikit-learn's cross_val_predict.
            splits = replace(splits, order=None)
        fitted, centring = list(distinct.values()), None
        if sample.absorbed is not None:
            fitted = _within_levels(fitted, sample)
        predictions, notes = cross_fit(sample, fitted, splits, rng, self.runner, self.quantile)
        if sample.absorbed is not None and sample.absorbed.taken_off is not None:
            centring = Centring(sample.absorbed.taken_off, predictions[:, -1])
            predictions = predictions[:, :-1]
        if len(distinct) < len(candidates):
            places = {key: place for place, key in enumerate(distinct)}
            predictions = predictions[:, [places[one.learner, one.model] for one in candidates]]
        names = tuple(candidate.name for candidate in candidates)
        return HeldOut(
            sample.y,
            sample.kind,
            sample.units,
            self.splits,
            predictions,
            names,
            notes,
            centring=centring,
        )


def _within_levels(candidates: list[Candidate], sample: Sample) -> list[Candidate]:
    """For a number, a last one has the levels alone."""
    if isinstance(sample.kind, Within):
        learner, model, _ = candidates[0]
        alone = Model(model.base, drop=tuple(sorted(model.base)))
        candidates = [*candidates, Candidate(learner, alone, "the absorbed levels")]
    wrapped = {one.learner: within_levels(one.learner, sample.kind) for one in candidates}
    return [one._replace(learner=wrapped[one.learner]) for one in candidates]
