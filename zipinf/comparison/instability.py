"""What the ordinary variance of a held-out mean misses: each row also trains the other folds' fits.

Let η² be the variance of the n units' influence in one draw of the folds, and W the part of it that
changes with the training rows from draw to draw. Two training sets differ in little more than a
fold of m units, so over whole training samples that part would be

    S = W (n - m) / (m - 1),

or about (K - 1) W for K folds. The variance of the mean grows by min(S, η²) / n.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.comparison import zip_size
from zipinf.crossfit.heldout import HeldOut
from zipinf.sample.splits import Splits
from zipinf.scoring.scores import Scorer
from zipinf.variance.freedom import critical_value

STAND_IN_UNITS = 10
"""With one draw of the folds, a stable learner is allowed the variance of a zip of this size."""
CLEAR_LEAD = 1e-4
"""A score that beats the constant's at this level comes from fits that have begun to settle."""


class Variances(NamedTuple):
    """Of the units' influence on some gains or scores."""

    total: Array
    """η²: in one repeat, averaged over the repeats."""
    of_training: Array
    """W."""


class Tally:
    """Takes each repeat's influence values in turn, so that they are never all in memory.

    The first repeat's are overwritten by the sum.
    """

    def __init__(self, splits: Splits, variance_of: Callable[[Array], Array]) -> None:
        self.variance_of, self.twinned = variance_of, splits.twinned
        self.singles: list[Array] = []
        self.of_seeds: list[Array] = []
        self.last = self.sum = np.zeros(())

    def add(self, influence: Array) -> None:
        self.singles.append(self.variance_of(influence))
        if self.twinned and len(self.singles) % 2 == 0:
            self.of_seeds.append(self.variance_of(influence - self.last) / 2)
        if self.sum.ndim:
            self.sum += influence
        else:
            self.sum = influence
        if self.twinned:
            self.last = influence

    def variances(self) -> Variances:
        """A learner's own random numbers are new in each fold, so their part is not in W."""
        repeats, total = len(self.singles), np.mean(self.singles, axis=0)
        if repeats == 1:
            return Variances(total, np.zeros_like(total))
        draws = repeats / 2 if self.twinned else repeats
        of_seed = np.mean(self.of_seeds, axis=0) if self.twinned else 0.0
        averaged_away = total - self.variance_of(self.sum) / repeats**2
        of_training = (averaged_away - of_seed * (1 - 1 / repeats)) / (1 - 1 / draws)
        return Variances(total, np.maximum(of_training, 0))


def is_measured(held: HeldOut) -> bool:
    """Whether the repeats give a unit other training rows."""
    return held.splits.vary and held.units.count >= 2 * held.splits.folds


def of(variances: Variances, held: HeldOut, spread: Array, stable: Array | bool) -> Array:
    """min(S, η²). With one draw S is unknown, and `spread` is σ² + σ_S² for its stand-in."""
    n = held.units.count
    if held.frozen:
        return np.zeros_like(variances.total)
    if is_measured(held):
        m = n / held.splits.folds
        s = variances.of_training * (n - m) / (m - 1)
    else:
        stand_in = n * zip_size.variance(spread, n, min(STAND_IN_UNITS, n / 2))
        s = np.where(stable, stand_in, np.inf)
    return np.minimum(s, variances.total)


def allowance(unstable: Array, unsettled: Array, variances: Variances) -> Array:
    """What is added to η², from `of` and `unsettled_share`."""
    return np.maximum(unstable, unsettled * variances.total)


def unsettled_share(scorer: Scorer, loss: Array, var_loss: Array) -> Array:
    """For each model, the share of η² below which S must not be taken.

    AUC and accuracy ignore scale, so a model that is fitted to noise decides as boldly as a good
    one. Chance can then set the same direction in every fold and repeat, which W does not show.
    """
    if not scorer.measure.criterion.ignores_scale or scorer.held.frozen:
        return np.zeros(len(loss))
    lead = np.maximum(scorer.null_loss - loss, 0)
    std_error = np.sqrt(var_loss / scorer.held.units.count)
    clear_lead = critical_value(CLEAR_LEAD, scorer.df) * std_error
    ratio = np.divide(clear_lead, lead, out=np.ones(len(lead)), where=lead > clear_lead)
    # A model that decides the same for every row has nothing to settle.
    constant = np.abs(loss - scorer.null_loss) < 1e-12
    return np.where(constant, 0, ratio**2)
