"""Turn a ``criterion=`` argument into a measure that suits the response and the predictions."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.checks import Array
from zipinf.crossfit.heldout import HeldOut, scored_rows
from zipinf.errors import ArgumentError, DataError, LearnerError
from zipinf.report.numbers import names
from zipinf.sample.cases import Cases
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.times import check_risks
from zipinf.sample.splits import Splits, members
from zipinf.sample.words import words_for
from zipinf.scoring import criteria
from zipinf.scoring.criteria import CRITERIA, OF_COMPARE, Criterion
from zipinf.variance.units import Units

Loss = Callable[[Array, Array], Any]
EVERY = CRITERIA | OF_COMPARE


@dataclass(frozen=True)
class Measure:
    """A criterion as results keep it."""

    name: str
    quantile: float = 0.5
    losses: Array | None = None
    """The user's own loss by repeat, model and case, so that no function has to be kept."""
    when: str = ""
    """For a time to event, the horizon in words."""
    threshold: float | None = None
    """The risk from which the net benefit treats, or the benefit from which advice does."""
    better: int = 1

    @property
    def criterion(self) -> Criterion:
        if self.losses is None:
            return EVERY[self.name]
        return Criterion(self.name, _copy, "any", zero_is_perfect=False)

    @property
    def label(self) -> str:
        if self.criterion.takes_quantile:
            return f"{self.criterion.label} at {self.quantile:g}"
        if self.threshold:
            return f"{self.criterion.label} (threshold {self.threshold:g}){self.when}"
        return self.criterion.label + self.when

    def only(self, repeats: slice) -> "Measure":
        return self if self.losses is None else replace(self, losses=self.losses[repeats])


def _copy(truth: criteria.Truth, losses: Array) -> Array:
    return losses.copy()


def choose(criterion: Any, kind: Kind, outputs: Collection[str]) -> str | Loss:
    """The criterion, once it is found to suit the response and what the learners predict."""
    if callable(criterion):
        return criterion
    if isinstance(criterion, str) and criterion in OF_COMPARE:
        raise ArgumentError(
            f'"{criterion}" is one of the criteria of compare(), and of no other call.'
        )
    name = checks.choice("criterion", criterion, ["auto", *CRITERIA])
    default = kind.default_criterion(outputs)
    name = default if name == "auto" else name
    rule, classes = CRITERIA[name], len(kind.scored_as.classes)
    if rule.only_for and name not in kind.criteria:
        reason = f"needs {rule.only_for}"
    elif kind.criteria and name not in kind.criteria:
        others = names([f'"{other}"' for other in kind.criteria], 9)
        reason = f"does not suit {words_for(kind).called}, for which there are {others}"
    elif rule.response == "classes" and not classes:
        reason = "needs classes, but the response is a number"
    elif rule.response == "numbers" and classes > 2:
        reason = f"needs numbers, but the response has {classes} classes"
    elif classes and "labels" in outputs and rule.predictions != "any":
        reason = "needs more than labels, but the learner has no predict_proba"
    else:
        return name
    raise ArgumentError(f'criterion="{name}" {reason}. Use criterion="{default}".')


def target_quantile(criterion: str | Loss, quantile: float) -> float | None:
    """The quantile that a model with no columns should predict, or None for the mean."""
    if isinstance(criterion, str) and EVERY[criterion].takes_quantile:
        return quantile
    return None


def check_response(
    criterion: str | Loss, y: Array, kind: Kind, units: Units, splits: Splits
) -> None:
    """What can be found wrong before any model is fitted."""
    if (rows := scored_rows(kind, y, splits)) is not None:
        y, splits = y[rows], splits.among(rows)
    cases = kind.cases(y, None)
    if callable(criterion):
        value = kind.baseline(y, None)
        predictions = kind.with_offset(y, np.full((len(y), *value.shape), value))
        _call(criterion, cases.y, cases.spread(predictions))
    elif EVERY[criterion].predictions == "positive" and (least := cases.y.min()) < 0:
        raise DataError(f'criterion="{criterion}" needs counts, but the response has {least:g}.')
    elif EVERY[criterion].ranks:
        _check_classes(criterion, cases, kind.scored_as, splits.labels * (not units.serial))


def _check_classes(criterion: str, cases: Cases, kind: Kind, folds: Array) -> None:
    classes = len(kind.classes)
    for labels in folds:
        cells = cases.spread(labels).astype(int) * classes + cases.y.astype(int)
        counts = np.bincount(cells, cases.weights, (int(labels.max()) + 1) * classes)
        if not counts.all():
            fold, code = divmod(int(counts.argmin()), classes)
            raise DataError(
                f'criterion="{criterion}" needs every class in every fold, but fold {fold + 1} '
                f"lacks {kind.classes[code]!r}: there are too few events. Use fewer folds, or "
                'criterion="brier".'
            )


def settle(
    criterion: str | Loss,
    quantile: float,
    held: HeldOut,
    threshold: float | None = None,
    better: int = 1,
) -> Measure:
    """The measure, once the predictions are found fit for it."""
    if callable(criterion):
        return _tabulate(criterion, held)
    check_predictions(criterion, held)
    threshold = threshold if criterion in ("net_benefit", *criteria.ADVICE) else None
    return Measure(
        criterion, quantile, when=words_for(held.kind).when, threshold=threshold, better=better
    )


def _call(loss: Loss, y: Array, predictions: Array) -> Array:
    try:
        values = np.asarray(loss(y.copy(), predictions.copy()), dtype=float)
    except Exception as error:
        raise ArgumentError(f"criterion(y, predictions) failed: {error!r}") from error
    if values.shape != (len(y),) or not np.isfinite(values).all():
        found = "NaN or inf" if values.shape == (len(y),) else f"shape {values.shape}"
        raise ArgumentError(
            f"criterion(y, predictions) must return a finite loss for each of {len(y):,} rows, "
            f"but gave {found}. Do not average over the rows."
        )
    return values


def _tabulate(loss: Loss, held: HeldOut) -> Measure:
    cases = held.cases
    losses = np.empty((*held.predictions.shape[:2], len(cases.y)))
    for repeat, labels in enumerate(held.splits.labels):
        block = cases.spread(held.predictions[repeat])
        for some in members(cases.spread(labels)):
            for model, predictions in enumerate(block):
                losses[repeat, model, some] = _call(loss, cases.y[some], predictions[some])
    name = getattr(loss, "__name__", "<lambda>")
    return Measure(
        "custom loss" if name == "<lambda>" else name, losses=losses, when=words_for(held.kind).when
    )


def _check_risks(criterion: str, held: HeldOut) -> None:
    for model, name in enumerate(held.models):
        try:
            check_risks(held.predictions[:, model])
        except LearnerError as error:
            raise LearnerError(f'criterion="{criterion}" cannot score {name}: {error}') from None


def check_predictions(criterion: str | Loss, held: HeldOut) -> None:
    if callable(criterion):
        return
    needed, predictions = EVERY[criterion].predictions, held.predictions
    if held.kind.has_risk_sets and not EVERY[criterion].ranks:
        _check_risks(criterion, held)
    if EVERY[criterion].ideal is not None and held.kind.scored_as.classes:
        needed = "probabilities"
    if needed == "probabilities":
        highest, rule, remedy = 1 + 1e-9, "in [0, 1]", 'criterion="brier" or "auc"'
    elif needed == "positive":
        highest, rule, remedy = np.inf, "at least 0", 'learner=sm.Poisson or criterion="mse"'
    else:
        return
    bad = (predictions < -1e-9) | (predictions > highest)
    if predictions.ndim == 4:
        bad = bad.any(axis=3) | (np.abs(predictions.sum(axis=3) - 1) > 1e-3)
        rule += " that sum to 1"
    if bad.any():
        repeat, model, _ = np.unravel_index(bad.argmax(), bad.shape)
        labels = held.splits.labels[repeat]
        fold = int(labels[bad[repeat, model]].min())
        values = predictions[repeat, model, labels == fold]
        raise LearnerError(
            f'criterion="{criterion}" needs predictions {rule}, but those of '
            f"{held.models[model]} in fold {fold + 1} run from {values.min():.3g} to "
            f"{values.max():.3g}. Use {remedy}."
        )


def clipping_cautions(measure: Measure, held: HeldOut) -> list[str]:
    """Say if any prediction must be clipped for its loss to be finite."""
    needed, clipped = measure.criterion.predictions, 0
    cases = held.cases
    counted = True if cases.weights is None else cases.weights > 0
    for predictions in map(cases.spread, held.predictions):
        if needed == "positive":
            clipped += int(np.sum((predictions <= 0) & (cases.y > 0)))
        elif measure.name in ("calibration_slope", "ici") and held.kind.scored_as.classes:
            clipped += int(np.sum((np.abs(predictions - 0.5) > 0.5 - criteria.CLIP) & counted))
        elif measure.criterion.loss is criteria.cross_entropy:
            ruled_out = criteria.likelihood(cases.y, predictions) < criteria.CLIP
            clipped += int(np.sum(ruled_out & counted))
    if not clipped:
        return []
    fits = "all models" if held.splits.repeats == 1 else "all models and repeats"
    if measure.criterion.ideal is not None:
        return [f"Risks of 0 or 1 ({clipped:,} over {fits}) distort the {measure.criterion.label}."]
    return [
        "Held-out predictions that all but ruled out the outcome were clipped "
        f"({clipped:,} over {fits})."
    ]
