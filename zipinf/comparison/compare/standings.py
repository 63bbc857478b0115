"""How the models stand under one criterion: their scores, their gains, and which could be best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from zipinf import multiplicity
from zipinf.checks import Array
from zipinf.comparison import averaged, gains
from zipinf.comparison.compare import intervals
from zipinf.comparison.contrasts import Contrasts, coinciding
from zipinf.crossfit.heldout import HeldOut
from zipinf.sample.splits import Splits
from zipinf.scoring import calibration
from zipinf.scoring.calibration import Calibration
from zipinf.scoring.measure import Loss, Measure, check_predictions, settle
from zipinf.scoring.scores import Scorer
from zipinf.variance import rubin


@dataclass(frozen=True)
class Standings:
    """Arrays have an entry for each model. The reference has a gain of 0, and no test."""

    measure: Measure
    value: Array
    conf_low: Array
    conf_high: Array
    gain: Array
    gain_low: Array
    gain_high: Array
    p_value: Array
    p_adjusted: Array
    beaten_by: Array
    """Models by rivals."""
    df: float
    within_folds: Array | None
    """For a ranking criterion, its value when only rows of the same fold are paired."""

    @property
    def could_be_best(self) -> Array:
        return (self.beaten_by.sum(axis=1) == 0) & self.has_gains

    @property
    def has_gains(self) -> bool:
        return self.measure.criterion.ideal is None


class _Figures(NamedTuple):
    """Of the models' losses, and then of the gains as models by rivals."""

    loss: Array
    low: Array
    high: Array
    gain: Array
    gain_low: Array
    gain_high: Array
    p_value: Array


def same_predictions(held: HeldOut) -> Array:
    """Models by models: which differ only by rounding."""
    count = held.predictions.shape[1]
    same = np.eye(count, dtype=bool)
    pairs = np.triu_indices(count, 1)
    if count > 1:
        same[pairs] = coinciding(held, Contrasts.of_pairs(np.transpose(pairs)))
    return same | same.T


class Field(NamedTuple):
    """The models, as every criterion meets them."""

    scored: HeldOut
    """The predictions that the user gets."""
    draws: HeldOut
    """Those of each draw of the folds."""
    same: Array
    stable: Array
    reference: int


class Rules(NamedTuple):
    """The options of the criteria and of their tests."""

    quantile: float
    threshold: float | None
    alpha: float
    adjustment: str
    better: int = 1


def rank(
    fields: Sequence[Field], criterion: str | Loss, rules: Rules, validated: Array
) -> Standings:
    """There is a field for each imputed table, or just one.

    A `validated` model's own interval does not depend on what it is compared with.
    """
    if isinstance(criterion, str) and criterion in calibration.FIGURES:
        return _calibrations([field.scored for field in fields], criterion, rules)
    found = _ranked(fields, criterion, rules)
    if validated.all() or not validated.any():
        return found
    frozen = _ranked([_by_themselves(field, validated) for field in fields], criterion, rules)
    low, high = found.conf_low.copy(), found.conf_high.copy()
    low[validated], high[validated] = frozen.conf_low, frozen.conf_high
    return replace(found, conf_low=low, conf_high=high)


def _by_themselves(field: Field, validated: Array) -> Field:
    held = field.scored
    one_fold = Splits(np.zeros_like(held.splits.labels[:1]))
    names = tuple(np.array(held.models)[validated].tolist())
    own = replace(held, splits=one_fold, predictions=held.predictions[:1, validated], models=names)
    return Field(own, own, field.same[np.ix_(validated, validated)], field.stable[validated], 0)


def _calibrations(tables: Sequence[HeldOut], criterion: str, rules: Rules) -> Standings:
    """With several repeats, the means of the figures and of their limits."""
    figure, count = calibration.FIGURES[criterion], len(tables[0].models)

    def figures(held: HeldOut) -> Array:
        each = [
            [figure(Calibration.of(held, own), rules.alpha) for own in one]
            for one in held.predictions
        ]
        return np.mean(each, axis=0).T

    measure = settle(criterion, rules.quantile, tables[0])
    for other in tables[1:]:
        check_predictions(criterion, other)
    values, lows, highs = np.stack([figures(held) for held in tables], axis=1)
    value, low, high = rubin.limits(values, lows, highs, rules.alpha)
    if measure.criterion.ideal == 0:
        low = np.maximum(low, 0)
    none, unbeaten = np.full(count, np.nan), np.zeros((count, count), bool)
    return Standings(
        measure, value, low, high, none, none, none, none, none, unbeaten, np.inf, None
    )


def _ranked(fields: Sequence[Field], criterion: str | Loss, rules: Rules) -> Standings:
    field, (quantile, threshold, alpha, adjustment, better) = fields[0], rules
    same, reference = field.same, field.reference

    def scorer_of(held: HeldOut) -> Scorer:
        return Scorer(held, settle(criterion, quantile, held, threshold, better))

    scored = each_draw = [scorer_of(one.scored) for one in fields]
    measure = scored[0].measure
    blended = field.scored.splits.repeats < field.draws.splits.repeats
    if blended:
        each_draw = [scorer_of(one.draws) for one in fields]
    within_folds = None
    if measure.criterion.ranks:
        found = _figures(
            [Scorer(_in_one_fold(one.scored), measure) for one in fields], field, alpha
        )
        within_folds = 1 - found.loss
        if field.draws.splits.folds > 1:
            paired = _figures(each_draw, field, alpha)
            within_folds = 1 - paired.loss
            found = found if field.draws.frozen else covering(found, paired)
    else:
        losses = [one.whole(0).mean for one in scored] if blended else None
        found = _figures(each_draw, field, alpha, losses)

    tested = ~same[:, reference]
    p_value = found.p_value[:, reference]
    p_adjusted = p_value.copy()
    p_adjusted[tested] = multiplicity.adjust(p_value[tested], adjustment)
    # The best model is left out only if one of its rivals seems to beat it, each by chance α / m.
    rivals = np.maximum((~same).sum(axis=1, keepdims=True), 1)
    beaten_by = alpha / rivals >= found.p_value.T

    value, low, high = found.loss, found.low, found.high
    if measure.criterion.complement:
        value, low, high = 1 - value, 1 - high, 1 - low
    return Standings(
        measure=measure,
        value=value,
        conf_low=low,
        conf_high=high,
        gain=found.gain[:, reference],
        gain_low=found.gain_low[:, reference],
        gain_high=found.gain_high[:, reference],
        p_value=p_value,
        p_adjusted=p_adjusted,
        beaten_by=beaten_by,
        df=each_draw[0].df,
        within_folds=within_folds,
    )


def _in_one_fold(held: HeldOut) -> HeldOut:
    return replace(held, splits=Splits(np.zeros_like(held.splits.labels)))


def _figures(
    scorers: Sequence[Scorer], field: Field, alpha: float, losses: Sequence[Array] | None = None
) -> _Figures:
    """`losses` are those of blended predictions, whose variance only the draws can show."""
    same, spreads = field.same, [intervals.spread(one, field.stable) for one in scorers]
    if losses is not None:
        spreads = [one._replace(loss=loss) for one, loss in zip(spreads, losses, strict=True)]
    spread = intervals.pooled(spreads)
    low, high = intervals.limits(scorers[0], spread, alpha)
    gain = np.zeros(same.shape)
    gain_low, gain_high, p_value = np.full((3, *same.shape), np.nan)
    if len(same) > 1:
        pairs = np.array(list(permutations(range(len(same)), 2)))
        cells = pairs[:, 0], pairs[:, 1]
        stable = field.stable[pairs].all(axis=1)
        each = [averaged.estimate(one, Contrasts.of_pairs(pairs), stable) for one in scorers]
        if losses is not None:
            each = [
                one._replace(estimate=gains.gain_of(*loss[pairs.T]))
                for one, loss in zip(each, losses, strict=True)
            ]
        estimates = gains.pooled(each)
        tests = gains.conclude(estimates, same[cells], alpha, "none")
        gain[cells], p_value[cells] = tests.estimate, tests.p_value
        gain_low[cells], gain_high[cells] = tests.conf_low, tests.conf_high
    return _Figures(spread.loss, low, high, gain, gain_low, gain_high, p_value)


def covering(pooled: _Figures, paired: _Figures) -> _Figures:
    """The pooled estimates, with intervals and tests that hold if either reckoning does.

    Pooling ranks the scores of different fits against each other. A row's own outcome then counts
    against it, which understates a weak model. Pairs from one fold are free of that.
    """
    return pooled._replace(
        low=np.minimum(pooled.low, paired.low),
        high=np.maximum(pooled.high, paired.high),
        gain_low=np.minimum(pooled.gain_low, paired.gain_low),
        gain_high=np.maximum(pooled.gain_high, paired.gain_high),
        p_value=np.maximum(pooled.p_value, paired.p_value),
    )
