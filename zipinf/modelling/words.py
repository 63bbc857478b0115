"""Say in words what a fitted model is, and how to compute its predictions by hand."""

from collections.abc import Iterator

import numpy as np

from zipinf.checks import Array
from zipinf.errors import shorten
from zipinf.learners.linear.hazards import Hazards
from zipinf.modelling.record import ModelRecord
from zipinf.report.advice import Advice
from zipinf.report.numbers import counted, percent, plain, predictors
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.times import Times
from zipinf.sample.words import words_for

_LEARNT = {
    "knots": "has knots at {}, as in R",
    "centres": "subtracts {}",
    "spreads": "divides by {}",
    "edges": "cuts at {}",
    "value": "uses the value {}",
    "recurrences": "is R's orthogonal polynomial, with the recurrence coefficients {}",
}


def lead(record: ModelRecord) -> list[str]:
    return [f"Formula: {shorten(record.model.formula, 400)}", f"Learner: {record.model.learner}."]


def _numbers(values: Array) -> str:
    return ", ".join(f"{value:.6g}" for value in values.ravel())


def _learnt(record: ModelRecord) -> Iterator[str]:
    """What the formula's functions took from the training rows."""
    for recipe in record.model.spec.recipes:
        parts = [
            phrase.format(
                _numbers(np.unique(learnt.numbers[key]) if key == "knots" else learnt.numbers[key])
            )
            for learnt in recipe.learnt.values()
            for key, phrase in _LEARNT.items()
            if key in learnt.numbers
        ]
        if parts:
            yield f"{recipe.factor.label} {', and '.join(parts)}."
    filling, names = record.model.fitted.adapter.filling, record.model.spec.column_names
    for gap, medians in zip(filling.gaps, filling.medians, strict=True) if filling else ():
        if record.model.spec.column_sources[gap.start].kind == "indicator":
            yield f"Where {names[gap.indicator]} is 1, that factor takes its commonest level."
        else:
            yield f"Where {names[gap.indicator]} is 1, its columns are {_numbers(medians)}."


def _baseline(record: ModelRecord, model: Hazards) -> str:
    if record.causes:
        return (
            f"Each cause has its own Cox model, and the risk of {record.causes[0]} joins them "
            f"by the product limit. {Advice.BASELINES}"
        )
    kind = record.model.kind
    assert isinstance(kind, Times)
    times = [kind.horizon]
    if not kind.chosen:
        times = sorted(
            {float(f"{time:.2g}") for time in np.quantile(model.times, [0.25, 0.5, 0.75])}
        )
    centre = float(model.slopes[0] @ model.centre)
    hazards = (model.jumps[0, model.times <= time].sum() for time in times)
    listed = ", ".join(
        f"{np.exp(-one):.6g} at time {plain(time)}"
        for one, time in zip(hazards, times, strict=True)
    )
    shift = f" {'−' if centre > 0 else '+'} {abs(centre):.6g}" if centre else ""
    return f"The risk is 1 − S^exp(η{shift}), where the baseline survival S is {listed}."


def equation(record: ModelRecord) -> list[str]:
    if not record.coefficients and not isinstance(record.model.fitted.predictor, Hazards):
        return ["It has no equation, and predicts from these columns."]
    predictor, kind = record.model.fitted.predictor, record.model.kind
    rule = (
        _baseline(record, predictor)
        if isinstance(predictor, Hazards)
        else words_for(kind).prediction
    )
    if len(kind.classes) == 2:
        rule = f"The chance of {record.model.response} = {kind.classes[1]} is 1 / (1 + exp(−η))."
    offset = ", plus the offset" if kind.offset else ""
    notes = [f"η is the sum of each estimate times its column{offset}. {rule}", *_learnt(record)]
    if any(np.isfinite(one.conf_low) for one in record.coefficients):
        notes.append(f"The {percent(1 - record.alpha)} intervals are robust.")
    return notes


def setting(record: ModelRecord) -> list[str]:
    rows = f"Rows: {record.rows:,} used, {record.account.dropped:,} dropped"
    if record.units < record.rows and not record.serial:
        rows += f", in {record.units:,} clusters"
    return [" ".join([f"{rows}.", *record.account.notes, *record.described])]


def target(record: ModelRecord) -> str:
    kind, response = record.model.kind, record.model.response
    if isinstance(kind, Effects):
        return f"the effect ({kind.arms.contrast}) on {response}"
    return response


def _rows(record: ModelRecord) -> str:
    clustered = record.units < record.rows and not record.serial
    return (
        counted(record.rows, "row") + record.tally + f", in {record.units:,} clusters" * clustered
    )


def brief(record: ModelRecord) -> list[str]:
    """The equation stays, since a reader must be able to compute a prediction."""
    pooled = record.account.imputations
    rows = _rows(record) + f", pooled over {pooled} imputations" * (pooled > 1)
    return [f"By {record.model.learner}, on {rows}.", *equation(record)]


def sentence(record: ModelRecord) -> str:
    variables = predictors([variable.name for variable in record.model.spec.variables])
    how = (
        f"We fitted {record.model.learner} for {target(record)} on {variables} to "
        f"{_rows(record)}, in the Python package zipinf."
    )
    censoring = words_for(record.model.kind).censoring(scored=record.model.last_time is None)
    return " ".join([how, *censoring])
