"""An order of the rows that depends on what they hold, and not on how the table is sorted."""

import numpy as np

from zipinf.checks import Array
from zipinf.learners.base import Split
from zipinf.learners.linear.basis import factorise
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample


def content_order(sample: Sample) -> tuple[Array, Array | None]:
    """The rows in order, and their clusters in that order, renumbered by what they hold."""
    keys = _keys(sample)
    order = np.lexsort(keys[::-1])
    if sample.units.cluster is None:
        return order, None
    cluster = sample.units.cluster[order]
    # Equal rows get equal ranks, so the sums of a cluster's ranks describe its content.
    differs = np.diff(keys[:, order], axis=1).any(axis=0)
    ranks = np.append(0.0, np.cumsum(differs))
    sums = [np.bincount(cluster, ranks**power) for power in (2, 1, 0)]
    return order, np.argsort(np.lexsort(sums))[cluster]


def _keys(sample: Sample) -> Array:
    """What to sort by, the first key first.

    Leverage breaks ties in the response before the columns do, since it does not depend on their
    order, their units or the coding of factors.
    """
    response = np.atleast_2d(sample.y.T)
    if np.diff(np.sort(response[0])).all():
        return response
    everything = Model.of(range(sample.x.shape[1]))
    q = factorise(Split.whole(sample), everything)[1]
    leverage = np.square(q).sum(axis=0).round(6)
    keys = [response, leverage, sample.x.T]
    if sample.weights is not None:
        keys.append(sample.weights)
    return np.vstack(keys)
