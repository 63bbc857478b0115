"""The held-out predictions that `compare` scores and hands over."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zipinf.checks import Array
from zipinf.crossfit.fitting import Candidate
from zipinf.crossfit.heldout import HeldOut
from zipinf.scoring import ranking


def joined(held: HeldOut, outside: Array, validated: Array) -> HeldOut:
    """With the predictions that were made elsewhere, which are the same in every repeat."""
    predictions = np.empty((held.splits.repeats, len(validated), *outside.shape[1:]))
    predictions[:, validated], predictions[:, ~validated] = outside, held.predictions
    return replace(held, predictions=predictions)


def blend(draws: HeldOut, validated: Array) -> HeldOut:
    """Each row's mean prediction over the draws, from fits that all left it out.

    For a linear fit this is close to its leave-one-out prediction. It would flatter an unstable
    learner, by making an ensemble of it.
    """
    means = draws.predictions.mean(axis=0, keepdims=True)
    # The mean of equal risks can differ from them by rounding, and so cross a threshold.
    means[0, validated] = draws.predictions[0, validated]
    centring = draws.centring
    if centring is not None:
        centring = centring._replace(of_levels=centring.of_levels.mean(axis=0, keepdims=True))
    return replace(draws.only(slice(1)), predictions=means, centring=centring)


def with_level_baselines(held: HeldOut, candidates: Sequence[Candidate]) -> HeldOut:
    """For folds that were stratified by class: a model with no columns predicts the class shares.

    Every training set has those shares but for rounding, and an AUC would rank the rounding.
    """
    baselines = [one.is_baseline and one.model.intercept for one in candidates]
    if not any(baselines):
        return held
    predictions = held.predictions.copy()
    predictions[:, baselines] = held.kind.baseline(held.y, None)
    return replace(held, predictions=predictions)


def with_exact_ties(held: HeldOut) -> HeldOut:
    """Scores that we rank as tied are made equal, so that other software ranks them as we do."""
    if held.predictions.ndim > 3:
        return held
    return replace(held, predictions=np.stack([_tied(scores) for scores in held.predictions]))


def _tied(scores: Array) -> Array:
    places = ranking.ranks(scores)
    lowest = np.full(scores.shape, np.inf)
    np.minimum.at(lowest, (np.arange(len(scores))[:, None], places), scores)
    return np.take_along_axis(lowest, places, axis=1)
