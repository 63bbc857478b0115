"""Read a formula and a table as a sample: which kind of response it has, and any trial."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zipinf import checks, limits
from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError, FormulaError, listing
from zipinf.formula.covariates import Covariates, covariates
from zipinf.formula.design import Design, build
from zipinf.formula.labels import ask_for_order, is_alphabetical, numbered_order
from zipinf.formula.parser import Formula
from zipinf.sample import absorbing, series
from zipinf.sample.kinds.binomial import Binomial
from zipinf.sample.kinds.counts import Counts
from zipinf.sample.kinds.ordinal import Ordinal
from zipinf.sample.kinds.shifted import Shifted
from zipinf.sample.kinds.times import Competing, Times
from zipinf.sample.response import (
    Response,
    constant,
    name_the_event,
    numbers,
    numbers_or_classes,
    typed,
    with_named_event,
)
from zipinf.sample.sample import RowLabels, Sample
from zipinf.sample.trial import Assignment
from zipinf.tables.rows import Excluded
from zipinf.tables.table import Table

FAMILIES = ("auto", "gaussian", "binomial", "poisson", "ordinal")
# No test or interval relies on a family's variance.
_SYNONYMS = {"quasibinomial": "binomial", "quasipoisson": "poisson"}
_AUTOMATIC = {
    "multinomial": "Labels, or factor(y), need no family",
    "cox": "Surv(time, event) needs no family",
}
_AS_PREDICTOR = "Enter it as a predictor in both models."


class Reading(NamedTuple):
    design: Design
    response: Response
    sample: Sample

    @property
    def labels(self) -> RowLabels:
        return RowLabels.of(self.design.table.index, self.design.rows)


class Beside(NamedTuple):
    """What a call uses beside its formula."""

    columns: Mapping[str, Any]
    """Names or arrays, as options are given. A row that is missing in one is dropped."""
    covariates: Covariates
    """On all the table's rows. Censoring may depend on these too."""

    def with_own(self, design: Design) -> Covariates:
        rows = slice(None) if design.rows is None else design.rows
        beside = {name: values[rows] for name, values in self.covariates.items()}
        absorbed = absorbing.factors_of(design)
        levels = {name: pd.Categorical(codes) for name, codes in absorbed.items()}
        return beside | covariates(design) | levels


def read(
    formula: Formula,
    data: Any,
    options: Mapping[str, Any],
    folds: Any = None,
    beside: Beside | None = None,
) -> Reading:
    """`options` are a public call's, by name. `folds` are any labels that the user gave."""
    beside = beside or Beside({}, {})
    reader, timing, absorbed = (
        Reader.of(options),
        series.Timing.of(options),
        absorbing.columns(options),
    )
    cluster, weights, strata = (options[name] for name in ("cluster", "weights", "strata"))
    if reader.assignment is not None and (absorbed or timing):
        raise ArgumentError(
            "treatment= takes neither absorb= nor time=. Randomisation needs no adjustment for "
            "either: put the site or the date among the covariates, or give it as cluster=."
        )
    table = Table.of(data)
    design = build(
        formula,
        table,
        {
            "cluster": cluster,
            "weights": weights,
            "strata": strata,
            "folds": folds,
            "time": None if timing is None else timing.time,
            **absorbed,
            **reader.columns,
            **beside.columns,
        },
        allow=("Surv", "cbind", "offset"),
        keep_missing=checks.choice("missing", options["missing"], ("drop", "keep")) == "keep",
        cause=options.get("cause"),
        excluded=reader.excluded(table),
    )
    if design.event is not None and strata is not None and cluster is None and weights is None:
        raise ArgumentError(
            "strata= names the strata of a survey, and changes only the variance: all rows would "
            "share one baseline hazard, unlike in a stratified Cox model. To give each level its "
            "own baseline, write absorb= in place of strata=. For a survey, give its weights= too."
        )
    with design.blaming_dropped_rows():
        response = reader.response(
            design, None if design.event is None else beside.with_own(design)
        )
    sample = Sample.of(design, response, None if timing is None else timing.units(design))
    account = design.account
    if absorbed:
        own_folds = not isinstance(options["folds"], Integral)
        sample, account = absorbing.absorb(design, sample, own_folds)
    if timing is not None:
        units = series.with_memory(sample.units, series.residuals(sample))
        sample, account = replace(sample, units=units), series.noted(account, design, units)
    elif options.get("time") is None and not sample.units.clustered:
        series.check_undated(design, sample)
    if account is not design.account:
        design = replace(design, account=account)
    return Reading(design, response, sample)


@dataclass(frozen=True)
class Reader:
    """The options that say what the response is."""

    family: str = "auto"
    horizon: float | None = None
    assignment: Assignment | None = None
    for_bound: bool = False
    """Whether its mean is to be bounded, so that no choice may be taken from the sample."""

    @classmethod
    def of(cls, options: Mapping[str, Any], for_bound: bool = False) -> "Reader":
        family, horizon = options.get("family", "auto"), options.get("horizon")
        if isinstance(family, str) and family in _AUTOMATIC:
            raise ArgumentError(f'{_AUTOMATIC[family]}: leave out family="{family}".')
        if isinstance(family, str):
            family = _SYNONYMS.get(family, family)
        return cls(
            family=checks.choice("family", family, FAMILIES),
            horizon=None if horizon is None else checks.horizon(horizon),
            assignment=Assignment.of(options),
            for_bound=for_bound,
        )

    @property
    def columns(self) -> dict[str, Any]:
        """The options that the design must read, and keep out of the dot."""
        return {} if self.assignment is None else self.assignment.columns

    def excluded(self, table: Table) -> Excluded | None:
        return None if self.assignment is None else self.assignment.other_arms(table)

    def response(self, design: Design, given: Covariates | None = None) -> Response:
        """`given` stands for the covariates of a design that has none."""
        trial = None if self.assignment is None else self.assignment.read(design)
        if self.horizon is not None and design.event is None:
            raise ArgumentError("horizon= applies only to a response Surv(time, event).")
        if trial is not None and given is not None:
            given = given | {trial.arms.column: pd.Categorical(trial.treated)}
        response = self._to_bound(design) if self.for_bound else self._to_predict(design, given)
        return replace(response, trial=trial)

    def _to_bound(self, design: Design) -> Response:
        if design.event is None:
            return with_named_event(design.name, design.y)
        if self.horizon is None:
            raise ArgumentError(
                f"{design.name} needs horizon=, the time by which the risk of the event is taken. "
                "Choose it before you look at the responses."
            )
        times = np.asarray(design.y)
        if self.horizon > times.max():
            rule = f"above 0 and at most the longest follow-up, {times.max():g}"
            raise checks.refuse("horizon", self.horizon, rule)
        y = np.column_stack([times, design.status])
        return Response(design.name, y, times_of(design.status)(horizon=self.horizon))

    def _to_predict(self, design: Design, given: Covariates | None) -> Response:
        name, values, offset = design.name, design.y, design.offset
        suits = ("auto",) if design.trials is None else ("auto", "binomial")
        if self.family not in suits and (design.event is not None or design.trials is not None):
            raise ArgumentError(f'{name} has a kind of its own: leave out family="{self.family}".')
        if design.event is not None:
            if offset is not None:
                raise FormulaError(f"offset() is not supported with Surv(). {_AS_PREDICTOR}")
            is_trial = self.assignment is not None
            kind, y = times_of(design.status).of(
                values, design.status, self.horizon, given or covariates(design), is_trial
            )
            return Response(name, y, kind)
        if design.trials is not None:
            return _binomial(name, values, design.trials, offset)
        if self.family == "poisson":
            return _counts(name, values, offset)
        if self.family == "ordinal":
            return _ordinal(name, values, offset)
        response = (_gaussian if self.family == "gaussian" else numbers_or_classes)(name, values)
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


def times_of(status: Array) -> type[Times]:
    return Competing if status.max() > 1 else Times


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
        return numbers_or_classes(name, values)
    response = numbers_or_classes(name, _in_order(name, values))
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
