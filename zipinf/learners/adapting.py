"""Put a fitting problem in a form that its learner knows: no gaps, and a response that it takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zipinf.checks import Array
from zipinf.errors import LearnerError
from zipinf.formula.gaps import FEWEST_FLAGGED, impute
from zipinf.learners.base import Learner, Split, baseline
from zipinf.learners.unseen_levels import Copies
from zipinf.sample.kinds.base import Kind, StandIn
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample, codes

# A learner that takes no weights gets rows repeated in their place, up to this many times in all.
_MOST_COPIES = 20


def check(learner: Learner, sample: Sample, widest: int, rows: int) -> None:
    """Refuse before any fitting."""
    if not learner.knows(sample.kind):
        if learner.only_for is not None:
            raise LearnerError(
                f"{learner.name} fits only {learner.only_for}, but the response is "
                f"{sample.kind.called}."
            )
        stand_in = sample.kind.stand_in(sample.y, sample.weights, _as_classes(learner, sample.kind))
        sample = replace(sample, kind=stand_in.kind)
    learner.check(sample, widest, rows)


def predict_models(
    learner: Learner, split: Split, models: Sequence[Model], quantile: float | None
) -> Array:
    """The test predictions of some models, with any offset allowed for."""
    sample, test = split.sample, split.test
    if not learner.fits(models[0]):
        return sample.kind.with_offset(sample.y[test], _baselines(split, models, quantile))
    if not learner.settles_levels and (copies := Copies.of(split)) is not None:
        return copies.averaged(_predict_with_gaps(learner, copies.split, models))
    return _predict_with_gaps(learner, split, models)


def _predict_with_gaps(learner: Learner, split: Split, models: Sequence[Model]) -> Array:
    sample = split.sample
    if sample.gaps and learner.accepts_nan:
        bare = [_without_indicators(sample, model) for model in models]
        try:
            return _predict_kind(learner, _with_nan(split), bare)
        except ValueError as error:
            # An estimator's tags cannot say which columns or settings allow NaN.
            if "NaN" not in str(error):
                raise
            split.notes.add("The learner refused missing cells, so they were filled in")
    return _predict_kind(learner, imputed(split), models)


def _predict_kind(learner: Learner, split: Split, models: Sequence[Model]) -> Array:
    sample, test = split.sample, split.test
    if learner.knows(sample.kind):
        predictions = _predict(learner, split, models)
        if learner.applies_offset:
            return predictions
    else:
        split = _stood_in(learner, split)
        predictions = _predict(learner, split, models)
        split.notes |= split.sample.kind.mend(predictions, split.y, split.weights)
    return sample.kind.with_offset(sample.y[test], predictions)


def _as_classes(learner: Learner, kind: Kind) -> bool:
    return learner.prefers_classes or (learner.classifies and bool(kind.scored_as.classes))


def _predict(learner: Learner, split: Split, models: Sequence[Model]) -> Array:
    if split.classes == 1:
        return _baselines(split, models, None)
    with learner.seeded(split):
        return learner.predict_models(split, models)


def _baselines(split: Split, models: Sequence[Model], quantile: float | None) -> Array:
    test = split.x_test(np.arange(0))
    return np.stack([baseline(split, model, quantile).predict(test) for model in models])


def imputed(split: Split) -> Split:
    """With any gaps filled from the training rows alone."""
    if not split.sample.gaps:
        return split
    x = split.sample.x.copy(order="F")
    impute(x, split.sample.gaps, split.sample.levels, split.train)
    return replace(split, sample=replace(split.sample, x=x))


def _with_nan(split: Split) -> Split:
    """A gap that the training rows hardly have cannot be learnt from them, and stays filled in."""
    split = imputed(split)
    x = split.sample.x
    for indicator, columns, _ in split.sample.gaps:
        if x[split.train, indicator].sum() >= FEWEST_FLAGGED:
            x[x[:, indicator] == 1, columns.start : columns.stop] = np.nan
    return split


def _without_indicators(sample: Sample, model: Model) -> Model:
    indicators = [gap.indicator for gap in sample.gaps]
    return Model.of(np.setdiff1d(model.columns, indicators), model.intercept)


def _stood_in(learner: Learner, split: Split) -> Split:
    """The same problem, on a sample of the training rows' stand-in and then the test rows."""
    sample, train = split.sample, split.train
    stand_in = sample.kind.stand_in(
        sample.y[train], split.weights, _as_classes(learner, sample.kind)
    )
    if not learner.takes_weights:
        stand_in = _repeated(stand_in, np.random.default_rng(split.seed))
    learnt = len(stand_in.rows)
    rows = np.concatenate([train[stand_in.rows], split.test])

    plain = sample.among(rows)
    weights, cluster = plain.weights, plain.cluster
    if stand_in.counts is not None:
        counts = np.append(stand_in.counts, np.ones(len(split.test)))
        weights = counts if weights is None else counts * weights
    # Whatever a learner holds out for tuning must take all that stands for one row.
    repeats = bool((np.diff(stand_in.rows) == 0).any())
    if cluster is None and repeats:
        cluster = codes(rows)
    plain = replace(
        plain,
        y=np.append(stand_in.y, np.zeros(len(split.test))),
        kind=stand_in.kind,
        weights=weights,
        cluster=cluster,
        counted=repeats and stand_in.counts is not None,
    )
    return Split(plain, np.arange(learnt, len(rows)), split.seed, np.arange(learnt), split.notes)


def _repeated(stand_in: StandIn, rng: np.random.Generator) -> StandIn:
    """Each entry as often as it counts, rounded up or down by systematic sampling."""
    counts = stand_in.counts
    if counts is None:
        return stand_in
    total = np.clip(counts.sum(), len(counts), _MOST_COPIES * len(counts))
    ends = np.floor(np.cumsum(counts) * (total / counts.sum()) + rng.uniform(0.001, 0.999))
    chosen = np.repeat(np.arange(len(counts)), np.diff(ends, prepend=0).astype(int))
    return StandIn(stand_in.kind, stand_in.rows[chosen], stand_in.y[chosen], None)
