"""Lin and Wei's robust score test of a term in Cox regression.

At the reduced model's fit, a row's score is ∫ (u - ū(t)) dM(t). M is its martingale, u is the term
less the part that the information matrix assigns to the other columns, and ū(t) is u's mean over
the risk set. The test asks whether the units' scores add up to more than chance allows.
"""

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.sample.kinds.times import Cox
from zipinf.variance import signflip
from zipinf.variance.freedom import hotelling
from zipinf.variance.matrices import inverse_root, positive_part
from zipinf.variance.units import Units


def p_value(cox: Cox, q: Array, lost: Array, eta: Array, units: Units) -> float:
    """`q` has the full model's orthonormal columns as rows, and `lost` the tested directions."""
    weights = units.row_weights
    u = (np.linalg.pinv(cox.hessian(q, eta, weights), hermitian=True) @ lost).T @ q
    u /= u.std(axis=1, keepdims=True)
    scores, modelled = cox.scores(u, eta[0], weights)
    sizes = np.linalg.eigvalsh(modelled)
    if sizes[-1] < 1e-10:
        return np.nan
    scores = scores.T @ inverse_root(modelled, 1e-10 * sizes[-1])

    # A rare level with no events shows almost no variance, though its score has plenty.
    unseen = positive_part(np.eye(len(u)) - scores.T @ scores)
    # Fitting the other columns takes up some of the events.
    events, fitted = len(cox.sets.events), len(q) - 1 - len(u)
    inflation = events / max(events - fitted, 1)
    totals = units.totals(scores, axis=0)
    if units.strata is not None:
        return _stratified(totals, unseen, inflation, units)
    if units.clustered:
        # Unlike χ², the law under sign flips holds for few clusters.
        return float(signflip.p_values(totals[None], unseen, inflation)[0])
    total, covariance = scores.sum(axis=0), inflation * (scores.T @ scores + unseen)
    return float(scipy.special.chdtrc(len(u), total @ np.linalg.solve(covariance, total)))


def _stratified(totals: Array, unseen: Array, inflation: float, units: Units) -> float:
    """Hotelling's test, on as many degrees of freedom as there are units less strata."""
    total, centred = totals.sum(axis=0), units.within_strata(totals, axis=0)
    covariance = inflation * (centred.T @ centred * units.count / (units.count - 1) + unseen)
    wald = total @ np.linalg.solve(covariance, total)
    return float(hotelling(wald, len(total), (units.count - 1) * units.share_of_freedom))
