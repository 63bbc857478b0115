"""Several results side by side."""

from collections.abc import Mapping, Sequence

from zipinf import checks, multiplicity
from zipinf.errors import ArgumentError, listing
from zipinf.report.combined.record import CombinedRecord
from zipinf.report.combined.report import Combined
from zipinf.report.result import Result


def table(
    results: Sequence[Result] | Mapping[str, Result],
    *,
    names: Sequence[str] | None = None,
    value: str | None = None,
    transpose: bool = False,
    adjust: str | None = None,
) -> Combined:
    """Set one figure from each of several results side by side.

    Parameters
    ----------
    results : list or dict
        Results of one kind; those of :func:`zipper` and :func:`importance` may be mixed. A dict's
        keys name them.
    names : list of str
        Names for a list of results. The default is each one's method.
    value : str
        The ``tidy()`` column to show. The default is the p-value, the bound, the power or the
        rejection rate.
    transpose : bool
        Put the results down the side and their terms across.
    adjust : {"holm", "bonferroni", "bh", "by"}
        Adjust the p-values of all the results together, and show those. Without it, each result
        keeps its own adjustment, which does nothing to a single test.

    Returns
    -------
    Combined
        One report, which prints and exports like any other.

    Examples
    --------
    >>> zipped = zi.zipper("siri ~ abdomen + wrist", fat)
    >>> zi.table([zipped, zipped.retest(method="split")]).tidy().result.unique().tolist()
    ['Averaged', 'Split']
    """
    if isinstance(results, Mapping):
        names = list(results) if names is None else names
        results = list(results.values())
    results = [results] if isinstance(results, Result) else list(results)
    _check_one_family(results)
    if names is None:
        names = [result._name() for result in results]
        if len(set(names)) < len(names):
            names = [f"({number}) {name}" for number, name in enumerate(names, 1)]
    names = [name if isinstance(name, str) else str(name) for name in names]
    if len(set(names)) != len(results) or len(names) != len(results):
        raise checks.refuse("names", names, f"{len(results)} different names")

    if adjust is not None:
        adjust = multiplicity.check_name(adjust)
    if value is None:
        value = results[0]._headline if adjust is None else "p_adjusted"
    for result in results:
        for entries in result._entries().values():
            keys = [column.key for column in entries.columns if column.kind != "text"]
            if adjust is not None and "p_value" not in keys:
                raise ArgumentError("adjust= applies only to results that have p-values.")
            checks.choice("value", value, keys)
    return Combined(CombinedRecord(tuple(results), tuple(names), value, bool(transpose), adjust))


def _check_one_family(results: Sequence[object]) -> None:
    families = {result._family if isinstance(result, Result) else None for result in results}
    if len(families) != 1 or families <= {None, Combined._family}:
        found = listing(sorted({type(result).__name__ for result in results})) or "none"
        raise ArgumentError(f"results must be zipinf results of one kind, but has {found}.")
