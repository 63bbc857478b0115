"""From a formula and a table to the record of a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison.plan import whole_model
from zipinf.crossfit import seeds
from zipinf.crossfit.fitting import Candidate, check_finite, check_learners, failure
from zipinf.errors import ArgumentError, FormulaError, warn
from zipinf.formula.parser import parse
from zipinf.learners import fitted as fitting
from zipinf.learners.adapting import adapt, imputed
from zipinf.learners.base import Split
from zipinf.learners.effect_scores import as_effects
from zipinf.learners.fitted import Fitted
from zipinf.learners.frozen import Frozen, fingerprints, hashed
from zipinf.learners.linear import hazards
from zipinf.learners.predictors import Constant, LinearModel, Predictor
from zipinf.learners.registry import resolve
from zipinf.modelling import equation, pooling
from zipinf.modelling.record import Coefficient, ModelRecord
from zipinf.sample.imputations import read_all
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.kinds.times import Times
from zipinf.sample.models import Model
from zipinf.sample.order import content_order
from zipinf.sample.reader import Reading
from zipinf.sample.sample import Sample
from zipinf.sample.words import words_for

# The spread of its own predictions is taken from at most this many rows.
_SPREAD_ROWS = 5_000


def build(given: Mapping[str, Any]) -> ModelRecord:
    """From the arguments of `fit`, by name."""
    alpha, seed = checks.level(given["alpha"]), seeds.root(given["rng"])
    learner, formula = resolve("learner", given["learner"]), parse(given["formula"])
    if formula.reduced is not None:
        raise FormulaError("fit() takes one model. Leave out the reduced(...) part.")
    readings = [as_effects(one) for one in read_all(formula, given["data"], given)]
    design, response, sample = readings[0]
    kind, spec = sample.kind, design.spec
    candidate = Candidate(learner, whole_model(design, design.full), "the model")
    check_learners([candidate], sample, len(sample.y))
    any_time = isinstance(kind, Times) and (learner.knows(kind) or candidate.is_baseline)
    if isinstance(kind, Times) and not (any_time or kind.chosen):
        raise ArgumentError(f"{learner.name} learns the status at one time. Give that as horizon=.")
    cautions = tuple(filter(None, [learner.caution()]))
    for caution in cautions:
        warn(caution)

    notes: set[str] = set()
    causes = () if design.causes is None or kind.has_likelihood else design.causes.labels[1:]
    with design.memory_guard():
        splits = [_whole(one.sample, seed, notes) for one in readings]
        fitted, own = _fitted(candidate, splits, any_time)
        found = _coefficients(fitted, candidate, splits, causes, alpha)

    words, prints = words_for(kind), _fingerprints(readings)
    facts, described = words.facts(sample.y), words.describe(response.name, sample.y)
    if given["horizon"] is None:
        facts.pop("horizon", None)
    if not any_time:
        described += words.describe_scoring(sample.y)
    model = Frozen(
        formula=formula.text,
        response=design.name,
        cause=None if design.causes is None else design.causes.labels[1],
        kind=kind,
        spec=spec,
        fitted=fitted.plain(),
        learner=learner.describe(kind),
        output=learner.output,
        # A row that is the same in several imputed tables counts once.
        trained_on=np.sort(np.append(prints[0], np.setdiff1d(prints, prints[0]))),
        labelled=np.array([hashed(readings[0].labels.index()), prints[0]]),
        last_time=float(sample.y[:, 0].max()) if any_time else None,
    )
    return ModelRecord(
        model=model,
        learner=learner.name,
        coefficients=tuple(found),
        causes=causes,
        rows=len(sample.y),
        units=sample.units.count,
        facts=facts,
        described=tuple(described),
        spread=np.quantile(own.reshape(len(own), -1), np.linspace(0, 1, 101), axis=0),
        account=design.account,
        alpha=alpha,
        seed=seed,
        serial=sample.units.serial,
        tally=words.tally(design.name, sample.y),
        cautions=(*cautions, *(f"{note}." for note in sorted(notes))),
    )


def _whole(sample: Sample, seed: int, notes: set[str]) -> Split:
    """All the rows, in an order that sorting the table does not change."""
    order = content_order(sample)
    return Split(sample, order[:0], seeds.small(seeds.stream(seed, "fit")), order, notes)


def _fitted(candidate: Candidate, splits: Sequence[Split], any_time: bool) -> tuple[Fitted, Array]:
    """The model, and its predictions of some of its own rows."""
    first = splits[0]
    some = first.sample.as_new(first.train[:: -(-len(first.train) // _SPREAD_ROWS)])
    try:
        each = [fitting.fit(candidate.learner, split, candidate.model) for split in splits]
        if any_time:
            each = [
                _with_baseline_hazards(one, imputed(split)[1])
                for one, split in zip(each, splits, strict=True)
            ]
        fitted = replace(each[0], predictor=pooling.pooled([one.predictor for one in each], splits))
        own = fitted.predict(some, first.notes)
    except Exception as error:
        raise failure(candidate, "all the rows", error) from error
    check_finite([candidate], "all the rows", own[None])
    return fitted, own


def _coefficients(
    fitted: Fitted,
    candidate: Candidate,
    splits: Sequence[Split],
    causes: tuple[str, ...],
    alpha: float,
) -> list[Coefficient]:
    samples = [imputed(split)[1].sample for split in splits]
    predictor = _linear_part(fitted, candidate, splits[0])
    found = list(equation.estimates(predictor, samples[0], candidate.model, causes))
    if not candidate.learner.exact:
        return found
    return equation.with_intervals(found, samples, candidate.model, causes, alpha)


def _fingerprints(readings: Sequence[Reading]) -> Array:
    """With a row for each table."""
    design, each = readings[0].design, []
    for reading in readings:
        x = design.spec.build(reading.design.table)[0].x
        each.append(
            fingerprints(x if design.rows is None else x[design.rows], reading.response.values)
        )
    return np.array(each)


def _with_baseline_hazards(fitted: Fitted, split: Split) -> Fitted:
    """A Cox model is learnt for one horizon. With its whole baseline, it serves for any."""
    predictor, kind = fitted.predictor, split.sample.kind
    assert isinstance(kind, Times)
    if isinstance(predictor, LinearModel):
        predictor = hazards.Hazards.of([predictor], split, kind.horizon)
    if isinstance(predictor, Constant):
        predictor = hazards.cause_specific(split, Model.of([]))
    return replace(fitted, predictor=predictor)


def _linear_part(fitted: Fitted, candidate: Candidate, split: Split) -> Predictor:
    """What has the equation, if it is one for the response itself."""
    if fitted.adapter.stand_in not in (None, Numbers()):
        return Predictor()
    if (
        isinstance(fitted.predictor, Constant)
        and candidate.learner.exact
        and candidate.model.intercept
    ):
        return candidate.learner.learn(adapt(candidate.learner, split)[1], candidate.model)
    return fitted.predictor
