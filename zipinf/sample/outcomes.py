"""Choose the kind of response that a formula, `family=` and `horizon=` ask for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks, limits
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError, FormulaError, listing
from zipinf.formula.covariates import Covariates, covariates
from zipinf.formula.design import Design
from zipinf.formula.labels import ask_for_order, is_alphabetical, numbered_order
from zipinf.sample.kinds.binomial import Binomial
from zipinf.sample.kinds.counts import Counts
from zipinf.sample.kinds.ordinal import Ordinal
from zipinf.sample.kinds.shifted import Shifted
from zipinf.sample.kinds.times import Times
from zipinf.sample.response import (
    Response,
    constant,
    for_comparison,
    name_the_event,
    numbers,
    typed,
)

FAMILIES = ("auto", "gaussian", "binomial", "poisson", "ordinal")
# No test or interval relies on a family's variance.
_SYNONYMS = {"quasibinomial": "binomial", "quasipoisson": "poisson"}
_AUTOMATIC = {
    "multinomial": "Labels, or factor(y), need no family",
    "cox": "Surv(time, event) needs no family",
}
_AS_PREDICTOR = "Enter it as a predictor in both models."


@dataclass(frozen=True)
class Outcome:
    """The options that say what the response is."""

    family: str = "auto"
    horizon: float | None = None

    @classmethod
    def of(cls, family: Any, horizon: Any) -> "Outcome":
        if isinstance(family, str) and family in _AUTOMATIC:
            raise ArgumentError(f'{_AUTOMATIC[family]}: leave out family="{family}".')
        if isinstance(family, str):
            family = _SYNONYMS.get(family, family)
        horizon = None if horizon is None else checks.horizon(horizon)
        return cls(checks.choice("family", family, FAMILIES), horizon)

    def settle(self, design: Design, given: Covariates | None = None) -> Response:
        """`given` stands for the covariates of a design that has none."""
        name, values, offset = design.name, design.y, design.offset
        if self.horizon is not None and design.event is None:
            raise ArgumentError("horizon= applies only to a response Surv(time, event).")
        suits = ("auto",) if design.trials is None else ("auto", "binomial")
        if self.family not in suits and (design.event is not None or design.trials is not None):
            raise ArgumentError(f'{name} has a kind of its own: leave out family="{self.family}".')
        if design.event is not None:
            if offset is not None:
                raise FormulaError(f"offset() is not supported with Surv(). {_AS_PREDICTOR}")
            kind, y = Times.of(values, design.event, self.horizon, given or covariates(design))
            return Response(name, y, kind)
        if design.trials is not None:
            return _binomial(name, values, design.trials, offset)
        if self.family == "poisson":
            return _counts(name, values, offset)
        if self.family == "ordinal":
            return _ordinal(name, values, offset)
        response = (_gaussian if self.family == "gaussian" else for_comparison)(name, values)
        if self.family == "binomial" and len(response.kind.classes) != 2:
            raise DataError(
                f'family="binomial" needs two classes, which {name!r} is not. For counts or '
                "shares of trials, write cbind(successes, failures)."
            )
        if offset is None:
            return response
        if response.kind.classes:
            return _classes_with_offset(response, values, offset)
        if self.family == "auto" and _are_whole(response.values) and response.values.min() >= 0:
            # Least squares would subtract a log exposure from a count.
            if design.log_offset:
                return _counts(name, values, offset)
            if not _are_whole(offset):
                raise DataError(
                    f"{name!r} holds whole numbers from 0, and has an offset. Give "
                    'family="poisson" if the offset is the log of an exposure, or '
                    'family="gaussian" if it is in the units of the response.'
                )
        return _shifted(response, offset)


def _are_whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())


def _gaussian(name: str, values: Array | pd.Categorical) -> Response:
    if isinstance(values, pd.Categorical):
        shown = listing(values.categories)
        raise DataError(f'family="gaussian" needs numbers, but {name!r} has the labels {shown}.')
    return numbers(name, values)


def _binomial(name: str, successes: Array, trials: Array, offset: Array | None) -> Response:
    if successes.sum() in (0, trials.sum()):
        raise constant(name)
    kind, y = Binomial.of(successes, trials, offset)
    return Response(name, y, kind)


def _counts(name: str, values: Array | pd.Categorical, offset: Array | None) -> Response:
    if isinstance(values, pd.Categorical):
        shown = listing(values.categories)
        raise DataError(f'family="poisson" needs counts, but {name!r} has the labels {shown}.')
    kind, y = Counts.of(name, values, offset)
    if np.ptp(y[:, 0] / y[:, 1]) == 0:
        raise constant(name)
    return Response(name, y, kind)


def _ordinal(name: str, values: Array | pd.Categorical, offset: Array | None) -> Response:
    if offset is not None:
        raise FormulaError(f'offset() is not supported with family="ordinal". {_AS_PREDICTOR}')
    if not isinstance(values, pd.Categorical):
        values = pd.Categorical(values, ordered=True)
    count = len(values.categories)
    if count > limits.ORDERED_CLASSES:
        raise DataError(
            f"The response {name!r} has {count:,} values, and the limit for ordered classes is "
            f"{limits.ORDERED_CLASSES}. Group them with cut(), or leave out family=."
        )
    if count <= 2:
        return for_comparison(name, values)
    response = for_comparison(name, _in_order(name, values))
    return Response(name, response.values, Ordinal(response.kind.classes))


def _in_order(name: str, values: pd.Categorical) -> pd.Categorical:
    """The alphabet's order is no evidence of the classes', unless they are numbered."""
    labels = [str(level) for level in values.categories]
    if values.ordered or not is_alphabetical(labels):
        return values
    if (places := numbered_order(labels)) is not None:
        return values.reorder_categories(values.categories[places])
    column = name[8:-1] if name.startswith("ordered(") and "," not in name else typed(name)
    raise DataError(f'family="ordinal" {ask_for_order(column, labels)}')


def _classes_with_offset(
    response: Response, values: Array | pd.Categorical, offset: Array
) -> Response:
    name, classes = response.name, response.kind.classes
    if len(classes) > 2:
        raise FormulaError(
            f"offset() is not supported with {len(classes)} classes. {_AS_PREDICTOR}"
        )
    if isinstance(values, pd.Categorical) and not response.names_event:
        raise name_the_event(name, values, "the offset is the log odds of one of them")
    kind, y = Binomial.of(response.values, np.ones(len(offset)), offset, classes)
    return Response(name, y, kind)


def _shifted(response: Response, offset: Array) -> Response:
    if np.ptp(response.values - offset) == 0:
        raise constant(f"{response.name} less its offset")
    return Response(response.name, np.column_stack([response.values, offset]), Shifted())
