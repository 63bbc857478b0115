"""Give each level of some columns its own intercept, by taking it out of the whole sample."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from zipinf import checks, factored
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError
from zipinf.formula.design import Design
from zipinf.report.advice import Advice
from zipinf.report.numbers import counted, names
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.kinds.shifted import Shifted
from zipinf.sample.kinds.times import Times
from zipinf.sample.kinds.within import Stratified, Within
from zipinf.sample.level_means import Factors
from zipinf.sample.sample import Absorbed, Sample
from zipinf.sample.words import words_for
from zipinf.tables.rows import ABSORB, Account
from zipinf.variance.units import Units, codes

_MOST_FACTORS = 3
# A column that keeps less than this share of its length holds only rounding error.
_NOTHING_LEFT = 1e-10
# So many levels are the clusters of the tests if that raises a variance by this factor. If the
# rise is clear at this level, they are those of the folds too.
_MANY_LEVELS, _RAISED, _CLEAR = 10, 1.15, 0.01
_MOST_COLUMNS = 500
AS_FACTOR = "leave out absorb=, and put factor(...) of that column in every model"


def columns(options: Mapping[str, Any]) -> dict[str, Any]:
    """The option `absorb`, as the design takes it."""
    given = options.get("absorb")
    if given is None:
        return {}
    if isinstance(given, pd.DataFrame):
        given = [column for _, column in given.items()]
    is_list = isinstance(given, list | tuple) and len(given) <= 2 * _MOST_FACTORS
    each = given if is_list else [given]
    if not 0 < len(each) <= _MOST_FACTORS:
        raise checks.refuse("absorb", given, f"a column, or a list of up to {_MOST_FACTORS}")
    if options["missing"] == "keep":
        raise ArgumentError(
            'A missing cell cannot be centred, so absorb= does not go with missing="keep". Drop '
            "those rows, or give a list of imputed tables."
        )
    return {f"{ABSORB} {number}": one for number, one in enumerate(each, 1)}


def factors_of(design: Design) -> dict[str, Array]:
    """Each absorbed column's codes, by its name."""
    found = {}
    for key, column in design.whole_options.items():
        if key.startswith(ABSORB):
            own = column.codes if design.rows is None else column.codes[design.rows]
            found[column.name] = (np.cumsum(np.bincount(own) > 0) - 1)[own]
    return found


def is_nested(inner: Array, outer: Array) -> bool:
    homes = np.empty(inner.max() + 1, outer.dtype)
    homes[inner] = outer
    return bool((homes[inner] == outer).all())


def _needed(factors: list[Array]) -> list[Array]:
    """A factor adds nothing to one that is nested in it, as regions add nothing to states."""
    kept: list[Array] = []
    for own in sorted(factors, key=lambda own: -own.max()):
        if not any(is_nested(finer, own) for finer in kept):
            kept.append(own)
    return kept


def inflation_of(factors: list[Array], units: Units) -> Array | None:
    """1 / √(1 - s) for each factor, with s the share of a level's rows that a row's unit holds.

    A level that lies mostly within one unit costs it nothing, as its mean drops out of the scores.
    """
    kept, units = np.ones(units.rows), units.stretches()
    for own in factors:
        if not units.clustered:
            kept *= (1 - 1 / np.bincount(own))[own]
        elif not is_nested(own, units.of_rows):
            cells = codes(units.of_rows * (own.max() + 1) + own)
            shares = np.bincount(cells)[cells] / np.bincount(own)[own]
            kept *= np.where(shares <= 0.5, 1 - shares, 1)
    return None if kept.min() == 1 else 1 / np.sqrt(kept)


def centred(factors: Factors, x: Array, y: Array) -> Array:
    """The columns and then the response, as rows. One that is explained in full becomes 0."""
    values = np.empty((x.shape[1] + 1, len(y)))
    np.subtract(x.T, x[0, :, None], out=values[:-1])
    np.subtract(y, y[0], out=values[-1])
    before = np.vecdot(values, values)
    factors.centre(values)
    values[np.vecdot(values, values) <= _NOTHING_LEFT**2 * before] = 0
    return values


def _least_squares(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """The inverse Gram matrix of the columns, and the residuals."""
    gram = factored.gram(values, weights)
    lengths = np.sqrt(np.maximum(np.diag(gram)[:-1], 1e-100))
    scale = np.outer(lengths, lengths)
    inverse = np.linalg.pinv(gram[:-1, :-1] / scale, 1e-12, hermitian=True) / scale
    return inverse, values[-1] - (inverse @ gram[:-1, -1]) @ values[:-1]


def dependent_factor(
    named: Mapping[str, Array], partial: Array, errors: Array, inflation: Array
) -> tuple[str, bool] | None:
    """The factor that most clearly has rows whose scores go together, as a unit's do over time.

    `partial` has each column less its fit on the others. Also says whether that is clear.
    """
    scores = partial * errors
    squares = np.square(scores * inflation)
    apart = squares.sum(axis=1)
    evidence = {}
    for name, own in named.items():
        if own.max() + 1 >= _MANY_LEVELS:
            together = np.array([np.sum(np.bincount(own, column) ** 2) for column in scores])
            for j in np.flatnonzero(together > _RAISED * apart):
                pairs = np.sum(np.bincount(own, squares[j]) ** 2) - squares[j] @ squares[j]
                z = (together[j] - apart[j]) / np.sqrt(max(2 * pairs, 1e-300))
                evidence[z] = name
    clear = -scipy.special.ndtri(_CLEAR / len(partial))
    return (evidence[max(evidence)], bool(max(evidence) > clear)) if evidence else None


def absorb(design: Design, sample: Sample, own_folds: bool) -> tuple[Sample, Account]:
    named, kind = factors_of(design), sample.kind
    counts = tuple((name, int(own.max()) + 1) for name, own in named.items())
    account = design.account._replace(absorbed=counts)
    if type(kind) is Times:
        sample = _stratified(design, sample, list(named.values()))
    elif type(kind) in (Numbers, Shifted):
        sample, account = _within(design, sample, named, account, own_folds)
    else:
        linear = ' For a linear probability model, give family="gaussian".' * (
            len(kind.classes) == 2
        )
        raise ArgumentError(
            f"absorb= takes a number or a time to one event, and not {words_for(kind).called}, "
            f"whose effects centring does not remove. So {AS_FACTOR}.{linear}"
        )
    return sample, account._replace(notes=(*_describe(design, sample, account), *account.notes))


def _stratified(design: Design, sample: Sample, factors: list[Array]) -> Sample:
    """Each combination of levels has a baseline hazard, which no centring of a column changes."""
    strata = factors[0]
    for own in factors[1:]:
        strata = codes(strata * (own.max() + 1) + own)
    assert isinstance(sample.kind, Times)
    levels = Factors.of([strata], sample.weights)
    several = np.bincount(strata)[strata] > 1
    inflation = None
    if several.any():
        inflation = np.ones(len(strata))
        among = inflation_of([codes(strata[several])], sample.units.among(np.flatnonzero(several)))
        inflation[several] = 1 if among is None else among
    return replace(
        sample,
        x=centred(levels, sample.x, sample.y[:, 0])[:-1].T,
        y=np.column_stack([sample.y, strata]),
        kind=Stratified(**asdict(sample.kind)),
        units=replace(sample.units, inflation=inflation),
        levels=None,
        absorbed=Absorbed(levels),
    )


def _within(
    design: Design, sample: Sample, named: Mapping[str, Array], account: Account, own_folds: bool
) -> tuple[Sample, Account]:
    needed, units = _needed(list(named.values())), sample.units
    factors = Factors.of(needed, sample.weights)
    _, y, offset = sample.kind.for_association(sample.y)
    values = centred(factors, sample.x, y)
    if not values[-1].any():
        raise DataError(f"The response {design.name!r} does not vary within the absorbed levels.")
    units, suspect = replace(units, inflation=inflation_of(needed, units)), None
    if 0 < len(values) - 1 <= min(units.rows / 3, _MOST_COLUMNS):
        inverse, errors = _least_squares(values, sample.weights)
        weighted = errors * units.row_weights
        unexplained = weighted @ errors / (values[-1] * units.row_weights @ values[-1])
        if not design.others and set(design.reduced or ()) <= set(design.full):
            account = account._replace(within_r2=1 - float(unexplained))
        if units.inflation is not None and not units.clustered and units.strata is None:
            partial = inverse @ values[:-1]
            suspect = dependent_factor(named, partial, weighted, units.inflation)

    of_tests = None
    if suspect is not None:
        name, is_clear = suspect
        of_tests = replace(units, cluster=named[name])
        of_tests = replace(of_tests, inflation=inflation_of(needed, of_tests))
        account = _with_dependence(account, name, is_clear, own_folds)
        units = of_tests if is_clear and not own_folds else units
    absorbed = Absorbed(factors, y + offset - values[-1], of_tests)
    within = replace(sample, x=values[:-1].T, y=values[-1], kind=Within(), levels=None)
    return replace(within, units=units, absorbed=absorbed), account


def _with_dependence(account: Account, name: str, is_clear: bool, own_folds: bool) -> Account:
    finding = f"The rows within a level of {name} are clearly dependent"
    if is_clear and not own_folds:
        return account._replace(
            notes=(*account.notes, f"{finding}, so its levels are the clusters.")
        )
    caution = f"{finding}, so the gains' intervals are too narrow. {Advice.CLUSTER}"
    return account._replace(test_clusters=name, cautions=account.cautions + (caution,) * is_clear)


def _describe(design: Design, sample: Sample, account: Account) -> list[str]:
    levels = names([f"{name} ({counted(count, 'level')})" for name, count in account.absorbed])
    notes = [f"Absorbed: {levels}, with {counted(account.singletons, 'singleton')} dropped."]
    varies = np.array([column[:100].any() or column.any() for column in sample.x.T])
    constant = [
        label
        for term, label in design.labels.items()
        if (own := list(design.columns([term] if term in design.positions else [])))
        and not varies[own].any()
    ]
    if constant:
        notes.append(f"Nothing is left of {names(constant)}, which does not vary within them.")
    return notes
