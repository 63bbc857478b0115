"""Refuse arms that the stated chances of treatment cannot have given.

Within any group of rows that was fixed before randomisation, the number treated is a sum of
independent trials. Its tails are no heavier than those of a binomial with their mean chance
(Hoeffding, 1956). So each way of parting the rows gives independent, valid p-values.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy

from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.formula.covariates import Covariates
from zipinf.formula.values import label

_IMPLAUSIBLE = 1e-6
"""The most that the chance may be of refusing a trial that is as stated."""
_FEW_VALUES = 20


def check(
    column: str,
    arm: str,
    treated: Array,
    chances: Array,
    covariates: Covariates,
    cluster: Array | None,
) -> None:
    """`arm` is the label of the `treated` rows in the `column` of arms."""
    variables = [("propensity", chances), *covariates.items()]
    partitions = [("", np.zeros(len(treated), int), [""])]
    partitions += [(name, *parts) for name, values in variables for parts in _parts(values)]
    for name, groups, words in partitions:
        sizes = np.bincount(groups)
        counts, expected = np.bincount(groups, treated), np.bincount(groups, chances)
        used = np.flatnonzero(sizes)
        p_values = _two_sided(counts[used], sizes[used], expected[used] / sizes[used])
        if cluster is not None:
            p_values = np.maximum(p_values, _by_clusters(groups, cluster, treated, chances)[used])
        # Fisher's rule finds many groups that are a little out, and Bonferroni's a single one.
        together = scipy.special.chdtrc(2 * len(used), -2 * np.log(p_values).sum())
        if 2 * min(together, len(used) * p_values.min()) < _IMPLAUSIBLE / len(partitions):
            worst = used[p_values.argmin()]
            where = f" with {name} {words[worst]}" if name else ""
            raise DataError(
                f"{counts[worst]:,.0f} of {sizes[worst]:,} rows{where} are in the treated arm, "
                f"{column} = {arm}, but propensity expects about {expected[worst]:,.0f}. Give each "
                "row's chance of that arm, as a column if it varies. If the other arm is the "
                "treated one, name this one with control=. If whole clusters were randomised, give "
                "cluster=. If the arms were not randomised, or a "
                "covariate was measured afterwards, no effect can be certified."
            )


def _by_clusters(groups: Array, cluster: Array, treated: Array, chances: Array) -> Array:
    """Whole clusters or classes may have been randomised. Hoeffding's bound allows for any such."""
    _, first, cells = np.unique(
        groups * len(groups) + cluster, return_index=True, return_inverse=True
    )
    excess = np.bincount(groups, treated - chances)
    widths = np.bincount(groups[first], np.bincount(cells) ** 2.0)
    return np.clip(2 * np.exp(-2 * excess**2 / np.maximum(widths, 1)), 1e-300, 1)


def _two_sided(counts: Array, sizes: Array, chances: Array) -> Array:
    at_most = scipy.special.bdtr(counts, sizes, chances)
    at_least = scipy.special.bdtrc(counts - 1, sizes, chances)
    return np.clip(2 * np.minimum(at_most, at_least), 1e-300, 1)


def _parts(values: Array | pd.Categorical) -> Iterator[tuple[Array, list[str]]]:
    """Each row's group, and the groups in words: a variable's values, or its halves and fifths."""
    if isinstance(values, pd.Categorical) or len(pd.unique(values)) <= _FEW_VALUES:
        groups, levels = pd.factorize(values)
        if len(levels) > 1:
            yield groups, [f"= {label(level)}" for level in levels]
        return
    cuts = np.quantile(values, [0.2, 0.4, 0.5, 0.6, 0.8], method="lower")
    for edges in (cuts[[2]], cuts[[0, 1, 3, 4]]):
        ends = [values.min(), *edges, values.max()]
        words = [f"from {low:.4g} to {high:.4g}" for low, high in pairwise(ends)]
        yield np.searchsorted(edges, values), words
