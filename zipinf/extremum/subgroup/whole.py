"""Test the whole table before any search, on every row and with no seed.

Values and the threshold are times the sign, so that the claim is always of a low mean.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.extremum.estimand import Estimand
from zipinf.extremum.sequences import studentised
from zipinf.extremum.subgroup.certifiers import BOLDEST

SHARE = 0.1
"""Of α. The search gets the rest."""
_BASELINES = np.array([0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97])
"""In a trial, the constants m that are tried, as shares of the way up the response's range."""


def _wagers(estimand: Estimand, threshold: float, alpha: float) -> Iterator[tuple[Array, float]]:
    """Values with the mean in question, and a bet on them. No response chooses any."""
    rows, trial = np.arange(len(estimand.y)), estimand.trial
    # With a variance of 1, this bet needs the least gap to win.
    best = np.sqrt(-2 * np.log(alpha) / len(rows))
    if trial is None:
        room = estimand.ceiling(None) - threshold
        for bet in np.unique(np.minimum(best * 2.0 ** np.arange(4), BOLDEST)):
            yield estimand.sign * estimand.y, bet / room
        return
    chance = (trial.arms.least + trial.arms.most) / 2
    for share in _BASELINES:
        width = estimand.high - estimand.low
        m = estimand.low + share * width
        # The spread of Z if m is the mean of a response that takes only its two ends.
        widest = width * np.sqrt(share * (1 - share) / (chance * (1 - chance)))
        values = estimand.sign * estimand.values(rows, np.asarray(m))
        for bolder in (1,) if estimand.binary else (1, 2, 4):
            yield values, min(bolder * best / widest, BOLDEST / (estimand.ceiling(m) - threshold))


def _is_two_by_two(estimand: Estimand, threshold: float) -> bool:
    """Whether the claim is of a binary response's effect against 0, under one chance for all."""
    trial = estimand.trial
    one_chance = trial is not None and trial.arms.least == trial.arms.most
    return one_chance and estimand.binary and not threshold


def name(estimand: Estimand, threshold: float, approximate: bool) -> str:
    if approximate:
        return "Student t"
    return "Fisher exact" if _is_two_by_two(estimand, threshold) else "betting"


def passes(estimand: Estimand, threshold: float, alpha: float) -> bool:
    """In finite samples."""
    trial = estimand.trial
    if trial is None or not _is_two_by_two(estimand, threshold):
        return _wins_bets(estimand, threshold, alpha)
    # Fisher's exact test: does the treated arm hold too few of the high values?
    high = estimand.y == (estimand.high if estimand.sign > 0 else estimand.low)
    counts = np.sum(high & trial.treated), len(high), high.sum(), trial.treated.sum()
    return bool(scipy.stats.hypergeom.cdf(*counts) <= alpha)


def _wins_bets(estimand: Estimand, threshold: float, alpha: float) -> bool:
    """Whether the mean, over the bets λ, of the product of 1 + λ (c - value) reaches 1 / α."""
    wagers = _wagers(estimand, threshold, alpha)
    wealths = [np.log1p(bet * (threshold - values)).sum() for values, bet in wagers]
    return bool(scipy.special.logsumexp(wealths) - np.log(len(wealths)) >= -np.log(alpha))


def passes_t_test(estimand: Estimand, threshold: float, alpha: float, fewest_rows: int) -> bool:
    """For a trial, with the mean response as m."""
    rows = np.arange(len(estimand.y))
    values = estimand.sign * estimand.values(rows, np.asarray(estimand.y.mean()))
    means = studentised.means(values, np.array([len(rows)]), fewest_rows)
    return bool(means.upper(-scipy.special.ndtri(np.array([alpha])))[0] <= threshold)
