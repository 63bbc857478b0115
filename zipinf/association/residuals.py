"""r: what the covariates leave unexplained of the response, from held-out predictions."""

from typing import NamedTuple

import numpy as np

from zipinf.association.covariates import Covariates
from zipinf.checks import Array
from zipinf.learners import quick_trees
from zipinf.learners.penalised import Smoother
from zipinf.learners.quick_trees import Schedule
from zipinf.learners.smooth import as_predictions, targets
from zipinf.learners.stack import blend
from zipinf.sample.kinds.base import Kind, dispersion
from zipinf.sample.splits import Splits
from zipinf.variance.matrices import inverse_root


def trust_if_skewed(standardised: Array) -> float:
    """Sign flips suit symmetric residuals. Skewed ones hide their variance in rare rows."""
    skewness = np.mean((standardised - standardised.mean()) ** 3)
    return min(1.0, skewness**2)


class Residuals(NamedTuple):
    """The arrays have a row for each row, and a column for each equation of the response."""

    values: Array
    variances: Array
    """What a model says that each row's covariance is."""
    trust: float
    """How far, from 0 to 1, to go by the model where the residuals show less variance."""

    @classmethod
    def of(cls, kind: Kind, y: Array, predictions: Array) -> "Residuals":
        """Residuals on a scale where the equations are uncorrelated, with variance 1."""
        values = kind.residuals(y, predictions)
        covariance = values.T @ values / len(values)
        whiten = inverse_root(covariance, 1e-12 * covariance.trace())
        values = values @ whiten
        variances = kind.variances(y, predictions)
        if variances is not None:
            return cls(values, whiten @ variances @ whiten, 1.0)
        return cls(values, np.ones((len(values), 1, 1)), trust_if_skewed(values))

    @classmethod
    def of_means(cls, y: Array, predictions: Array, sizes: Array) -> "Residuals":
        """Of numbers that are each a mean over so many trials, or so much exposure."""
        totals = (y - predictions) * sizes
        values = (y - predictions) / np.sqrt(dispersion(totals, sizes))
        return cls(values[:, None], 1 / sizes[:, None, None], 1.0)


class ResponseFit(NamedTuple):
    predictions: Array
    smooth_held_out: Array
    smooth_fitted: Array
    """These two are the smooth member's predictions without each row, and with it."""
    smoother: Smoother
    """A close fit of the response, for the guard to take out of each direction."""


def regress(
    covariates: Covariates, kind: Kind, y: Array, splits: Splits, further: Array | None
) -> ResponseFit:
    """Stack the held-out predictions of the smooth fit, of trees and of any `further` learner."""
    events, columns = bool(kind.classes), targets(kind, y)
    fits = [covariates.smooth(target, events) for target in columns]
    smooth = as_predictions([covariates.held_out(fit, splits) for fit in fits])
    members = [smooth]
    if covariates.suit_trees(columns[0]):
        members.append(as_predictions([_trees(covariates, t, splits, events) for t in columns]))
    if further is not None:
        members.append(further)
    errors = np.stack([kind.residuals(y, member) for member in members])
    predictions = np.tensordot(blend(errors, covariates.weights), members, 1)

    smoothers = [covariates.generous(target).smoother for target in columns]
    weakest = np.min([smoother.penalties for smoother in smoothers], axis=0)
    smoother = Smoother(covariates.features, covariates.weights, covariates.gram, weakest)
    return ResponseFit(
        predictions, smooth, as_predictions([fit.fitted() for fit in fits]), smoother
    )


def _trees(covariates: Covariates, target: Array, splits: Splits, events: bool) -> Array:
    schedule = Schedule.of(target, covariates.dependence(target), events)
    binned, weights = covariates.binned, covariates.weights
    return quick_trees.held_out(binned, target, weights, splits, schedule, events)
