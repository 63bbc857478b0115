"""Choose the next cut's score from the revealed rows: by a learner, or along one variable."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.crossfit import seeds
from zipinf.crossfit.fitting import check_finite, failure
from zipinf.errors import LearnerError
from zipinf.extremum.subgroup.region import Cut, Edge, Prediction, Score
from zipinf.extremum.training import MOST_ROWS, Training, at_most
from zipinf.formula.naming import Source
from zipinf.formula.new_rows import take
from zipinf.learners.fitted import fit
from zipinf.learners.predictors import Predictor

MOST_RULE_ROWS = 10_000
MOST_RULE_COLUMNS = 40
PEEL = 0.1
"""The share of the region that a rule's cut aims to remove."""
FADING = 3
"""A rule's fit weights a row by 1 / (1 + FADING * rows cut after it / rows still hidden)."""
NEW_VARIABLE_HURDLE = 1.5
"""How much more a new variable must promise than one that the rule already has."""
_MOST_CHECKED = 200
_LINE_PENALTY = 30
_PARABOLA_PENALTY = 100
_STEP_PENALTY = 60
_KNOTS = (0.1, 0.25, 0.4, 0.6, 0.75, 0.9)


class Guidance(NamedTuple):
    score: Score
    step: float
    scores: Array
    """Of the rows that were asked about."""
    baseline: Array | None
    """In a trial, their m(x)."""
    ceiling: float
    """The most that any row's value could be, whether or not it is in the table."""


@dataclass(frozen=True)
class LearnerGuide:
    training: Training
    notes: set[str] = field(default_factory=set)

    def guide(
        self,
        revealed: Array,
        reference: Array,
        hidden: Array,
        cuts: Sequence[Cut],
        rng: np.random.Generator,
    ) -> Guidance:
        """Fit the `revealed` rows, and score the `reference` rows and then the `hidden` ones.

        The reference rows are revealed ones that stand for the region.
        """
        estimand = self.training.estimand
        revealed = at_most(revealed, MOST_ROWS, rng)
        x = take(self.training.sample.x, np.concatenate([reference, hidden]))
        fits, predictions = [], []
        for candidate, split in self.training.problems(revealed, hidden, seeds.small(rng)):
            place = f"a fit to {len(split.train):,} revealed rows"
            try:
                fits.append(fit(candidate.learner, split, candidate.model).plain().predictor)
                predictions.append(fits[-1].predict(x))
                _check_row_by_row(fits[-1], x, predictions[-1])
            except Exception as error:
                raise failure(candidate, place, error) from error
            check_finite([candidate], place, predictions[-1])
            self.notes.update(split.notes)

        score = Prediction(estimand.sign, tuple(fits))
        scores = score.combine(predictions)
        known = scores[: len(reference)]
        scale = max(np.ptp(known), estimand.y[revealed].std(), 1e-4 * np.abs(known).max())
        step = _power_of_ten(1e-6 * (scale or 1.0))
        if estimand.trial is None:
            return Guidance(score, step, scores, None, estimand.ceiling(None))
        baseline = estimand.trial.baseline(*predictions)
        baseline = np.clip(baseline, estimand.low, estimand.high)
        # Holding m within limits that the revealed rows set lowers the ceiling.
        ends = np.quantile(baseline[: len(reference)], [0, 1])
        return Guidance(score, step, scores, np.clip(baseline, *ends), estimand.ceiling(ends).max())


@dataclass(frozen=True)
class RuleGuide(LearnerGuide):
    """Cuts along the variable whose end is worst, by an additive fit to the revealed rows.

    Its learner is used only for a trial's baseline.
    """

    sources: Sequence[Source] = ()

    def guide(
        self,
        revealed: Array,
        reference: Array,
        hidden: Array,
        cuts: Sequence[Cut],
        rng: np.random.Generator,
    ) -> Guidance:
        estimand, x = self.training.estimand, self.training.sample.x
        # Rows that were cut long ago lie far from the region, and say less about it.
        cut_since = np.arange(len(revealed))[::-1]
        weights = 1 / (1 + FADING * cut_since / len(hidden))
        weights[np.isin(revealed, reference)] = 1
        some = at_most(np.arange(len(revealed)), MOST_RULE_ROWS, rng)
        revealed, weights = revealed[some], weights[some]
        asked = np.concatenate([reference, hidden])
        if estimand.trial is None:
            values = estimand.values(revealed, None)
            baseline, ceiling = None, estimand.ceiling(None)
        else:
            fitted = super().guide(revealed, revealed, asked, cuts, rng)
            own, baseline = np.split(np.asarray(fitted.baseline), [len(revealed)])
            values = estimand.values(revealed, own)
            ceiling = fitted.ceiling

        known = x[revealed]
        standing = x[reference[:MOST_RULE_ROWS]]
        screened = _screen(known, values)
        parts = np.zeros(standing.shape)
        parts[:, screened] = _additive_parts(
            known[:, screened], estimand.sign * values, weights, standing[:, screened]
        )
        used = {cut.score for cut in cuts}
        best, best_gain = Edge(1, ()), -np.inf
        for edge, columns in self._edges():
            gain = _gain(edge.of(standing), parts[:, columns].sum(axis=1))
            if edge in used and gain > 0:
                gain *= NEW_VARIABLE_HURDLE
            if gain > best_gain:
                best, best_gain = edge, gain
        seen = best.of(known)
        best = replace(best, single=_is_single(seen))
        return Guidance(best, _round_step(seen), best.of(x)[asked], baseline, ceiling)

    def _edges(self) -> Iterator[tuple[Edge, tuple[int, ...]]]:
        """Each way to cut, with all the columns of its variable."""
        factors: dict[tuple[str, ...], list[int]] = {}
        for column, source in enumerate(self.sources):
            if source.kind == "indicator":
                factors.setdefault(source.variables, []).append(column)
            else:
                yield Edge(1, (column,)), (column,)
                yield Edge(-1, (column,)), (column,)
        for columns in map(tuple, factors.values()):
            # The first level is the one with no indicator.
            yield Edge(-1, columns), columns
            for column in columns:
                yield Edge(1, (column,)), columns


def _check_row_by_row(predictor: Predictor, x: Array, predictions: Array) -> None:
    """Predict the lowest rows again by themselves, as a later cut and `.contains` will."""
    count = min(max(len(x) // 4, 1), _MOST_CHECKED)
    lowest = np.argpartition(predictions, count - 1)[:count]
    again = predictor.predict(take(x, lowest))
    # Single precision may round differently in a smaller batch.
    allowed = 1e-4 * np.ptp(predictions) + 1e-6 * np.abs(predictions).max()
    if np.any(np.abs(again - predictions[lowest]) > allowed):
        raise LearnerError(
            "its prediction for a row changes from call to call, or with the rows beside it, so "
            "it cannot define a group. Learn any scaling from the training rows alone, and fix "
            "any seed."
        )


def _is_single(scores: Array) -> bool:
    """Whether the scores are single-precision numbers, and not merely whole ones."""
    with np.errstate(over="ignore"):
        exact = np.all(scores.astype(np.float32) == scores)
    whole = np.all(scores == np.round(scores)) and np.abs(scores).max() < 2**24
    return bool(exact and not whole)


def _screen(x: Array, values: Array) -> Array:
    """The columns most correlated with the values: all of them, unless there are very many."""
    spread = x.std(axis=0)
    strength = np.abs((values - values.mean()) @ x) / np.where(spread > 0, spread, np.inf)
    return np.sort(np.argsort(-strength, kind="stable")[:MOST_RULE_COLUMNS])


def _additive_parts(x: Array, values: Array, weights: Array, new: Array) -> Array:
    """Each column's part, on the `new` rows, in a ridge fit of a line, a parabola and steps."""
    low, high = np.quantile(x, [0.02, 0.98], axis=0)
    # A rare indicator has no spread between those quantiles.
    rare = low == high
    low = np.where(rare, x.min(axis=0), low)
    high = np.where(rare, x.max(axis=0), high)
    centre = new.mean(axis=0)
    spread = np.where(low < high, np.clip(x, low, high).std(axis=0), 1)
    knots = np.quantile(new, _KNOTS, axis=0)

    def basis(rows: Array) -> Array:
        z = (np.clip(rows, low, high) - centre) / spread
        line = z / math.sqrt(_LINE_PENALTY)
        parabola = np.minimum(z**2, 9) / math.sqrt(_PARABOLA_PENALTY)
        steps = [(rows > knot) / math.sqrt(_STEP_PENALTY) for knot in knots]
        return np.hstack([line, parabola, *steps])

    design = basis(x)
    root = np.sqrt(weights)
    design = (design - np.average(design, axis=0, weights=weights)) * root[:, None]
    centred = (values - np.average(values, weights=weights)) * root
    slopes = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ centred)
    return np.sum(np.hsplit(basis(new) * slopes, 2 + len(knots)), axis=0)


def _gain(scores: Array, fitted: Array) -> float:
    """How far the fitted values of the rows that a cut would remove lie above the average."""
    place = len(scores) - math.ceil(PEEL * len(scores))
    removed = (scores >= np.partition(scores, place)[place]) & (scores > scores.min())
    if not removed.any():
        return -np.inf
    return float(fitted[removed].mean() - fitted.mean())


def _round_step(scores: Array) -> float:
    """A power of ten that resolves the scores well, so that a rule's limits are short."""
    lower, upper = np.quantile(scores, [0.25, 0.75])
    spread = (upper - lower) or scores.std() or 1.0
    # A decimal of over 15 digits could not be read back.
    step = _power_of_ten(max(spread / 30, 1e-13 * np.abs(scores).max()))
    return max(step, 1.0) if np.all(scores == np.round(scores)) else step


def _power_of_ten(value: float) -> float:
    return 10.0 ** math.floor(math.log10(value))
