"""Measures of predictive performance.

Each gives a loss per row, whose mean is the criterion and whose deviation from that mean is the
influence function. Predictions are models by rows, and by classes if there are three or more.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.sample.censoring import Censoring
from zipinf.scoring import concordance, ranking

CLIP = 1e-6


class Truth(NamedTuple):
    y: Array
    weights: Array | None = None
    quantile: float = 0.5
    folds: Array | None = None
    """Each row's fold, if the predictions come from several fits."""
    censoring: Censoring | None = None
    threshold: float = 0.0
    better: int = 1
    """In a trial, the sign of an effect that is a benefit."""


def squared_error(truth: Truth, predictions: Array) -> Array:
    if predictions.ndim == 3:
        indicators = truth.y[:, None] == np.arange(predictions.shape[2])
        return np.square(predictions - indicators).sum(axis=2)
    errors = predictions - truth.y
    return np.square(errors, out=errors)


def absolute_error(truth: Truth, predictions: Array) -> Array:
    return np.abs(predictions - truth.y)


def pinball(truth: Truth, predictions: Array) -> Array:
    errors = truth.y - predictions
    return errors * (truth.quantile - (errors < 0))


def poisson_deviance(truth: Truth, predictions: Array) -> Array:
    # A mean of exactly 0, as from a tree's leaf, would make one count infinitely bad.
    floor = CLIP * (truth.y.mean() or 1)
    return 2 * scipy.special.kl_div(truth.y, np.maximum(predictions, floor))


def likelihood(y: Array, predictions: Array) -> Array:
    """The probability given to the class that occurred."""
    if predictions.ndim == 3:
        return predictions[:, np.arange(len(y)), y.astype(int)]
    return np.abs(predictions - (1 - y))


def cross_entropy(truth: Truth, predictions: Array) -> Array:
    return -np.log(np.maximum(likelihood(truth.y, predictions), CLIP))


def misclassification(truth: Truth, predictions: Array) -> Array:
    """Of classes that are equally likely but for rounding, the first is chosen."""
    if predictions.ndim == 3:
        likeliest = predictions >= predictions.max(axis=2, keepdims=True) - ranking.ROUNDING
        chosen = likeliest.argmax(axis=2)
    else:
        chosen = predictions > 0.5 + ranking.ROUNDING / 4
    return (chosen != truth.y) * 1.0


def misranking(truth: Truth, predictions: Array) -> Array:
    """One less the AUC and its influence; of several classes, the mean one-against-rest."""
    weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
    if predictions.ndim == 2:
        return 1 - ranking.auc_values(truth.y == 1, predictions, weights, truth.folds)
    each_class = [
        ranking.auc_values(truth.y == code, predictions[:, :, code], weights, truth.folds)
        for code in range(predictions.shape[2])
    ]
    return 1 - np.mean(each_class, axis=0)


def discordance(truth: Truth, predictions: Array) -> Array:
    """One less Uno's concordance and its influence."""
    assert truth.censoring is not None
    return 1 - concordance.concordance_values(truth.censoring, predictions, truth.folds)


def ranked_probability(truth: Truth, predictions: Array) -> Array:
    """The mean Brier score of "at most class k", over every class but the last."""
    at_most = truth.y[:, None] <= np.arange(predictions.shape[2] - 1)
    return np.square(predictions[:, :, :-1].cumsum(axis=2) - at_most).mean(axis=2)


def forgone_benefit(truth: Truth, predictions: Array) -> Array:
    """One less the net benefit of treating the rows whose risk is at least the threshold."""
    odds = truth.threshold / (1 - truth.threshold)
    return 1 - (predictions >= truth.threshold) * (truth.y - (1 - truth.y) * odds)


def _advised(truth: Truth, predictions: Array) -> tuple[Array, Array]:
    """Whether treatment is advised, and each row's score for its benefit less its cost."""
    return truth.better * predictions > truth.threshold, truth.better * truth.y - truth.threshold


def short_of_none(truth: Truth, predictions: Array) -> Array:
    """One less the gain from treating the rows for which it is advised."""
    advised, benefit = _advised(truth, predictions)
    return 1 - advised * benefit


def short_of_all(truth: Truth, predictions: Array) -> Array:
    """One less the gain from sparing the rows for which it is not."""
    advised, benefit = _advised(truth, predictions)
    return 1 + ~advised * benefit


def surprise(truth: Truth, predictions: Array) -> Array:
    """What calibration is about, although no figure of it is the mean of this."""
    return truth.y - predictions


@dataclass(frozen=True)
class Criterion:
    label: str
    loss: Callable[[Truth, Array], Array]
    response: Literal["numbers", "classes", "any"]
    """"numbers" includes two classes, as 0 and 1."""
    predictions: Literal["any", "scores", "probabilities", "positive"] = "any"
    """What the predictions must be. Class labels count only as "any"."""
    complement: bool = False
    """Whether the criterion is one less the loss, so that higher is better."""
    relative_to: str | None = None
    """The criterion whose loss this one divides by that of the overall mean."""
    ranks: bool = False
    """Whether it compares the classes' rows in pairs."""
    ignores_scale: bool = False
    """Whether a faint preference for a class counts as fully as a strong one."""
    takes_quantile: bool = False
    linear_gains: bool = False
    """Whether the difference of two models' losses is linear in a numeric response."""
    only_for: str | None = None
    """What the response must be, if the criterion is for one kind alone."""
    scores_rows: bool = False
    """Whether it allows for censoring itself, and so gives the rows' values and not the cases'."""
    zero_is_perfect: bool = True
    """Whether the loss has a true zero, so that its mean gives a scale for its noise."""
    ideal: float | None = None
    """For a figure of calibration, its best value. Such a figure has no gains."""


CRITERIA = {
    "mse": Criterion("mean squared error", squared_error, "numbers", linear_gains=True),
    "r2": Criterion(
        "R²", squared_error, "numbers", complement=True, relative_to="mse", linear_gains=True
    ),
    "mae": Criterion("mean absolute error", absolute_error, "numbers"),
    "pinball": Criterion("pinball loss", pinball, "numbers", takes_quantile=True),
    "poisson_deviance": Criterion(
        "Poisson deviance", poisson_deviance, "numbers", "positive", linear_gains=True
    ),
    "cross_entropy": Criterion("cross-entropy", cross_entropy, "classes", "probabilities"),
    "deviance": Criterion(
        "deviance explained",
        cross_entropy,
        "classes",
        "probabilities",
        complement=True,
        relative_to="cross_entropy",
    ),
    "brier": Criterion("Brier score", squared_error, "classes"),
    "accuracy": Criterion(
        "accuracy", misclassification, "classes", complement=True, ignores_scale=True
    ),
    "auc": Criterion(
        "AUC", misranking, "classes", "scores", complement=True, ranks=True, ignores_scale=True
    ),
    "c_index": Criterion(
        "C-index",
        discordance,
        "classes",
        "scores",
        complement=True,
        ranks=True,
        ignores_scale=True,
        only_for="a response Surv(time, event) with no competing event",
        scores_rows=True,
    ),
    "rps": Criterion(
        "ranked probability score",
        ranked_probability,
        "classes",
        "probabilities",
        only_for='three or more classes, with family="ordinal"',
    ),
}
OF_COMPARE = {
    "net_benefit": Criterion(
        "net benefit",
        forgone_benefit,
        "classes",
        "probabilities",
        complement=True,
        zero_is_perfect=False,
    ),
    "advice_vs_none": Criterion(
        "advice against treating no one",
        short_of_none,
        "numbers",
        complement=True,
        ignores_scale=True,
        zero_is_perfect=False,
    ),
    "advice_vs_all": Criterion(
        "advice against treating everyone",
        short_of_all,
        "numbers",
        complement=True,
        ignores_scale=True,
        zero_is_perfect=False,
    ),
    "calibration_slope": Criterion("calibration slope", surprise, "numbers", ideal=1.0),
    "oe_ratio": Criterion("observed over expected", surprise, "numbers", ideal=1.0),
    "ici": Criterion("integrated calibration index", surprise, "numbers", ideal=0.0),
}
"""Those that only `compare` has."""
ADVICE = ("advice_vs_none", "advice_vs_all")
