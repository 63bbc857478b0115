"""The criteria that `compare` is asked for, and the options that go with them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.comparison.compare.entries import Entry
from zipinf.errors import ArgumentError
from zipinf.formula.values import label
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.counts import Counts
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.ordinal import Ordinal
from zipinf.sample.kinds.times import Times
from zipinf.sample.words import words_for
from zipinf.scoring import measure
from zipinf.scoring.criteria import ADVICE, OF_COMPARE
from zipinf.scoring.measure import EVERY, Loss

_MOST_HORIZONS = 20
_USUAL = {
    "cross_entropy": ("auc", "brier", "cross_entropy"),
    "brier": ("auc", "brier"),
    "mse": ("mse", "r2"),
    "rps": ("rps", "cross_entropy"),
}
"""What papers report, by the criterion that `zipper` would choose."""


def criteria_of(given: Mapping[str, Any], kind: Kind, outputs: Collection[str]) -> list[str | Loss]:
    criteria = given["criteria"]
    if checks.is_auto(criteria) and isinstance(kind, Effects):
        criteria = ["mse", *(ADVICE if given["better"] is not None else ())]
    if checks.is_auto(criteria):
        default = kind.default_criterion(outputs)
        criteria = _USUAL.get(default, default)
    if isinstance(criteria, str) or callable(criteria):
        criteria = [criteria]
    if not isinstance(criteria, Collection) or isinstance(criteria, Mapping) or not len(criteria):
        raise checks.refuse("criteria", criteria, 'a list such as ["auc", "brier"]')
    return list(dict.fromkeys(_checked(one, kind, outputs) for one in criteria))


def quantile_of(quantile: Any, chosen: Sequence[str | Loss]) -> float:
    value = checks.share("quantile", quantile)
    if value != 0.5 and all(measure.target_quantile(one, value) is None for one in chosen):
        raise ArgumentError('quantile= applies only if criteria has "pinball".')
    return value


def _checked(criterion: Any, kind: Kind, outputs: Collection[str]) -> str | Loss:
    if (
        callable(criterion)
        or checks.choice("criterion", criterion, ["auto", *EVERY]) not in OF_COMPARE
    ):
        return measure.choose(criterion, kind, outputs)
    classes = len(kind.scored_as.classes)
    if criterion in ADVICE and not isinstance(kind, Effects):
        raise ArgumentError(f'criterion="{criterion}" is about a trial. Give treatment=.')
    if isinstance(kind, Effects) and criterion in (*ADVICE, "calibration_slope"):
        return criterion
    if kind.criteria and not classes:
        raise ArgumentError(f'criterion="{criterion}" does not suit {words_for(kind).called}.')
    if classes > 2 or (criterion == "net_benefit" and not classes):
        raise ArgumentError(
            f'criterion="{criterion}" is about one event. Name it, as in I(y == ...) ~ x.'
        )
    if classes and "labels" in outputs:
        raise ArgumentError(
            f'criterion="{criterion}" needs probabilities, but a learner gives labels.'
        )
    return criterion


def threshold_of(threshold: Any, chosen: Sequence[str | Loss]) -> float | None:
    if set(ADVICE) & set(chosen):
        return checks.number("threshold", threshold or 0.0)
    if "net_benefit" not in chosen:
        if threshold is not None:
            raise ArgumentError('threshold= applies only if criteria has "net_benefit".')
        return None
    if threshold is None:
        raise ArgumentError('"net_benefit" needs threshold=, the risk from which you would treat.')
    return checks.share("threshold", threshold)


def better_of(better: Any, chosen: Sequence[str | Loss]) -> int:
    """1 if a higher response is better, and -1 if a lower one is."""
    if not set(ADVICE) & set(chosen):
        if better is not None:
            raise ArgumentError(
                f'better= applies only to a trial\'s criteria, such as "{ADVICE[0]}".'
            )
        return 1
    if better is None:
        raise ArgumentError(
            'Advice depends on which way the response is good. Give better="higher" or "lower".'
        )
    return 1 if checks.choice("better", better, ("higher", "lower")) == "higher" else -1


def horizons_of(horizon: Any, entries: Sequence[Entry]) -> list[float | None]:
    """If none is stated, fitted models that agree on one have theirs."""
    if horizon is None:
        kinds = [entry.model.kind for entry in entries if entry.model]
        own = {kind.horizon for kind in kinds if isinstance(kind, Times) and kind.chosen}
        own |= {kind.horizon for kind in kinds if isinstance(kind, Effects) and kind.horizon}
        if len(own) > 1:
            raise ArgumentError(
                f"The fitted models have the horizons {sorted(own)}. Give horizon=."
            )
        return [own.pop() if own else None]
    if np.ndim(horizon) == 0:
        return [checks.horizon(horizon)]
    horizons: list[float | None] = list(dict.fromkeys(map(checks.horizon, horizon)))
    if not 0 < len(horizons) <= _MOST_HORIZONS:
        raise checks.refuse("horizon", horizon, f"a time, or a list of up to {_MOST_HORIZONS}")
    for entry in entries:
        if entry.is_outside and not entry.model and len(horizons) > 1:
            raise ArgumentError(
                f"The given() risks of {entry.name!r} are for one horizon. Compare each by itself."
            )
    return horizons


def response_options(given: Mapping[str, Any], entries: Sequence[Entry]) -> dict[str, Any]:
    """`family` and `cause`, which the fitted models supply unless they are stated."""
    family, cause = given["family"], given["cause"]
    for name, _, _, model in entries:
        if model is None:
            continue
        if checks.is_auto(family) and isinstance(model.kind, Counts | Ordinal):
            family = "poisson" if isinstance(model.kind, Counts) else "ordinal"
        cause = model.cause if cause is None else cause
        if model.cause is not None and label(cause) != model.cause:
            raise ArgumentError(
                f"The model {name!r} predicts cause={model.cause}, not {label(cause)}."
            )
    return {"family": family, "cause": cause}
