"""Does a hazard ratio change over the follow-up?

This is Grambsch and Therneau's score test of the term times the rank of the time, with the robust
law of sign flips.
"""

from zipinf.association.maximum import Maximum
from zipinf.checks import Array
from zipinf.ranks import midranks
from zipinf.sample.kinds.times import Cox
from zipinf.variance import signflip
from zipinf.variance.matrices import inverse_root


def drift(fit: Maximum, directions: Array) -> Array:
    """The p-value for each test, of directions in the coordinates of the span."""
    cox, units = fit.likelihood, fit.span.sample.units.stretches()
    assert isinstance(cox, Cox)
    tests, k, q = directions.shape
    u = (fit.inverse @ directions).mT.reshape(-1, k) @ fit.q

    def scores(factors: Array | float) -> Array:
        each = cox.scores_over_time(u, fit.eta[0], units.row_weights, factors)
        return units.totals(each).reshape(tests, q, -1).mT

    ranks = midranks(cox.sets.times) / len(cox.sets.times)
    constant, changing = scores(1.0), scores(ranks - ranks.mean())
    # The constant ratio was fitted, which takes its own scores out of these.
    constant = constant @ inverse_root(constant.mT @ constant, 1e-100)
    changing = changing - constant @ (constant.mT @ changing)
    return signflip.p_values(changing @ inverse_root(changing.mT @ changing, 1e-100))
