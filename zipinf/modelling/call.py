"""Fit one model to all the rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.comparison.plan import whole_model
from zipinf.crossfit import seeds
from zipinf.crossfit.fitting import Candidate, check_finite, check_learners, failure
from zipinf.crossfit.seeds import Seed
from zipinf.errors import ArgumentError, FormulaError, warn
from zipinf.formula.parser import Formula, parse
from zipinf.learners import fitted as fitting
from zipinf.learners.adapting import adapt, imputed
from zipinf.learners.base import Split
from zipinf.learners.fitted import Fitted
from zipinf.learners.frozen import Frozen, fingerprints
from zipinf.learners.linear import hazards
from zipinf.learners.predictors import Constant, LinearModel, Predictor
from zipinf.learners.registry import resolve
from zipinf.modelling import equation
from zipinf.modelling.record import ModelRecord
from zipinf.modelling.report import FittedModel
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.kinds.times import Times
from zipinf.sample.models import Model
from zipinf.sample.order import content_order
from zipinf.sample.reader import read
from zipinf.sample.words import words_for

# The spread of its own predictions is taken from at most this many rows.
_SPREAD_ROWS = 5_000


def fit(
    formula: str | Formula,
    data: Any,
    *,
    learner: Any = "linear",
    alpha: float = 0.05,
    cluster: Any = None,
    weights: Any = None,
    strata: Any = None,
    family: str = "auto",
    horizon: float | None = None,
    cause: Any = None,
    missing: str = "drop",
    rng: Seed = 0,
) -> FittedModel:
    """Fit one model to all the rows, to print it, to predict new rows, or to validate it.

    The options that are not listed here are those of :func:`zipper`.

    Parameters
    ----------
    formula : str
        One model, such as ``"Surv(time, died) ~ ns(age, 3) + nodes"``.
    data : DataFrame or dict of arrays
        The rows to learn from.
    horizon : float
        For ``Surv()``, the time at which `predict` gives the risk unless it is told another. A Cox
        model uses all of the follow-up, and predicts at any time. Other learners learn the status
        at the horizon, and need one.

    Returns
    -------
    FittedModel
        It can be given to :func:`compare`, with another table.

    Examples
    --------
    >>> model = zi.fit("siri ~ abdomen + wrist", fat[:150])
    >>> model.tidy().term.tolist()
    ['(Intercept)', 'abdomen', 'wrist']
    >>> model.predict(fat[150:]).shape
    (102,)
    """
    given = dict(locals())
    alpha, seed, chosen = checks.level(alpha), seeds.root(rng), resolve("learner", learner)
    parsed = parse(formula)
    if parsed.reduced is not None:
        raise FormulaError("fit() takes one model. Leave out the reduced(...) part.")
    design, response, sample = read(parsed, data, given)
    kind, spec = sample.kind, design.spec
    candidate = Candidate(chosen, whole_model(design, design.full), "the model")
    check_learners([candidate], sample, len(sample.y))
    any_time = isinstance(kind, Times) and (chosen.knows(kind) or candidate.is_baseline)
    if isinstance(kind, Times) and not (any_time or kind.chosen):
        raise ArgumentError(f"{chosen.name} learns the status at one time. Give that as horizon=.")
    cautions = tuple(filter(None, [chosen.caution()]))
    for caution in cautions:
        warn(caution)

    order = content_order(sample)
    split = Split(sample, order[:0], seeds.small(seeds.stream(seed, "fit")), order)
    some = sample.as_new(order[:: -(-len(order) // _SPREAD_ROWS)])
    with design.memory_guard():
        try:
            fitted = fitting.fit(chosen, split, candidate.model)
            split = imputed(split)[1]
            fitted = _with_baseline_hazards(fitted, split) if any_time else fitted
            own = fitted.predict(some, split.notes)
        except Exception as error:
            raise failure(candidate, "all the rows", error) from error
        check_finite([candidate], "all the rows", own[None])

        causes = () if design.causes is None or kind.has_likelihood else design.causes.labels[1:]
        found = list(
            equation.estimates(
                _linear_part(fitted, candidate, split), sample, candidate.model, causes
            )
        )
        if chosen.exact:
            found = equation.with_intervals(found, split.sample, candidate.model, causes, alpha)

    rows = spec.build(data)[0].x
    words = words_for(kind)
    model = Frozen(
        formula=parsed.text,
        response=response.name,
        cause=None if design.causes is None else design.causes.labels[1],
        kind=kind,
        spec=spec,
        fitted=fitted.plain(),
        learner=chosen.describe(kind),
        output=chosen.output,
        trained_on=np.sort(
            fingerprints(rows if design.rows is None else rows[design.rows], sample.y)
        ),
        last_time=float(sample.y[:, 0].max()) if any_time else None,
    )
    record = ModelRecord(
        model=model,
        learner=chosen.name,
        coefficients=tuple(found),
        causes=causes,
        rows=len(sample.y),
        units=sample.units.count,
        facts={
            key: value
            for key, value in words.facts(sample.y).items()
            if key != "horizon" or horizon is not None
        },
        described=(
            *words.describe(response.name, sample.y),
            *(() if any_time else words.describe_scoring(sample.y)),
        ),
        spread=np.quantile(own.reshape(len(own), -1), np.linspace(0, 1, 101), axis=0),
        account=design.account,
        alpha=alpha,
        seed=seed,
        cautions=(*cautions, *(f"{note}." for note in sorted(split.notes))),
    )
    return FittedModel(record)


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
