"""Put a fitting problem in a form that its learner knows: no gaps, and a response that it takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from zipinf.checks import Array
from zipinf.errors import LearnerError
from zipinf.formula.gaps import Filling
from zipinf.formula.levels import Levels
from zipinf.formula.new_rows import NewRows
from zipinf.learners.base import Learner, Split
from zipinf.learners.unseen_levels import Donors
from zipinf.sample.kinds.base import Kind, StandIn
from zipinf.sample.sample import Sample
from zipinf.sample.words import words_for
from zipinf.variance.units import codes

# A learner that takes no weights gets rows repeated in their place, up to this many times in all.
_MOST_COPIES = 20


@dataclass(frozen=True, eq=False)
class Adapter:
    """What was done to the training rows, and so must be done to any rows that are predicted."""

    kind: Kind
    levels: Levels | None = None
    """How the factors make columns. It has no rows."""
    donors: Donors | None = None
    filling: Filling | None = None
    stand_in: Kind | None = None
    stand_in_mean: Array | None = None

    def filled(self, rows: NewRows) -> Array:
        if self.filling is None:
            return rows.x
        x = rows.x.copy(order="F")
        self.filling.write(x, None if self.levels is None else self.levels.recoded(rows.codes))
        return x

    def predict(self, rows: NewRows, learnt: Callable[[Array], Array], notes: set[str]) -> Array:
        """Predictions of the response, as models by rows. `learnt` gives the learner's own."""
        lent = None
        if self.donors is not None and self.levels is not None:
            lent = self.donors.lend(rows, self.levels)
        if lent is not None:
            rows = lent.rows
        predictions = learnt(self.filled(rows))
        if self.stand_in is not None and self.stand_in_mean is not None:
            notes |= self.stand_in.mend(predictions, self.stand_in_mean)
        if rows.offset is not None:
            predictions = self.kind.shift(predictions, rows.offset)
        return predictions if lent is None else lent.averaged(predictions)


def adapt(learner: Learner, split: Split, allow_nan: bool = False) -> tuple[Adapter, Split]:
    """The adapter, and the problem that the learner is given."""
    sample = split.sample
    levels = None if sample.levels is None else sample.levels.among(np.arange(0))
    donors = None if learner.settles_levels else Donors.of(split)
    filling, split = imputed(split, allow_nan)
    if learner.knows(sample.kind):
        return Adapter(sample.kind, levels, donors, filling), split
    split = _stood_in(learner, split)
    stand_in = split.sample.kind
    mean = stand_in.baseline(split.sample.y, split.weights)
    return Adapter(sample.kind, levels, donors, filling, stand_in, mean), split


def check(learner: Learner, sample: Sample, widest: int, rows: int) -> None:
    """Refuse before any fitting."""
    if not learner.knows(sample.kind):
        if learner.only_for is not None:
            raise LearnerError(
                f"{learner.name} fits only {learner.only_for}, but the response is "
                f"{words_for(sample.kind).called}."
            )
        stand_in = sample.kind.stand_in(sample.y, sample.weights, _as_classes(learner, sample.kind))
        sample = replace(sample, kind=stand_in.kind)
    learner.check(sample, widest, rows)


def imputed(split: Split, allow_nan: bool = False) -> tuple[Filling | None, Split]:
    """With any gaps filled from the training rows alone."""
    sample = split.sample
    if not sample.gaps:
        return None, split
    filling = Filling.of(sample.x, sample.gaps, sample.levels, split.train, allow_nan)
    x = sample.x.copy(order="F")
    filling.write(x, sample.levels)
    return filling, replace(split, sample=replace(sample, x=x))


def _as_classes(learner: Learner, kind: Kind) -> bool:
    return learner.prefers_classes or (learner.classifies and bool(kind.scored_as.classes))


def _stood_in(learner: Learner, split: Split) -> Split:
    """The problem of learning the training rows' stand-in."""
    sample, train = split.sample, split.train
    as_classes = _as_classes(learner, sample.kind)
    stand_in = sample.kind.stand_in(sample.y[train], split.weights, as_classes)
    if not learner.takes_weights:
        stand_in = _repeated(stand_in, np.random.default_rng(split.seed))
    plain = sample.among(train[stand_in.rows])
    weights, cluster = plain.weights, plain.units.cluster
    if stand_in.counts is not None:
        weights = stand_in.counts * plain.units.row_weights
        weights /= weights.mean()
    # Whatever a learner holds out for tuning must take all that stands for one row.
    repeats = bool((np.diff(stand_in.rows) == 0).any())
    if cluster is None and repeats:
        cluster = codes(stand_in.rows)
    plain = replace(
        plain,
        y=stand_in.y,
        kind=stand_in.kind,
        units=replace(plain.units, cluster=cluster, weights=weights, strata=None),
        counted=repeats and stand_in.counts is not None,
    )
    return replace(Split.whole(plain, split.seed), notes=split.notes)


def _repeated(stand_in: StandIn, rng: np.random.Generator) -> StandIn:
    """Each entry as often as it counts, rounded up or down by systematic sampling."""
    counts = stand_in.counts
    if counts is None:
        return stand_in
    total = np.clip(counts.sum(), len(counts), _MOST_COPIES * len(counts))
    ends = np.floor(np.cumsum(counts) * (total / counts.sum()) + rng.uniform(0.001, 0.999))
    chosen = np.repeat(np.arange(len(counts)), np.diff(ends, prepend=0).astype(int))
    return StandIn(stand_in.kind, stand_in.rows[chosen], stand_in.y[chosen], None)
