"""From a formula and a table to the held-out predictions that a Zipper test needs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from zipinf.comparison import experiment, plan
from zipinf.comparison.methods import METHODS, Settings
from zipinf.comparison.prepare import describe_unseen, prepare, warn_of
from zipinf.comparison.shapley import players as shapley_players
from zipinf.comparison.shapley.fits import check_orders, share_out
from zipinf.comparison.zipper import noise, options
from zipinf.comparison.zipper.record import Study
from zipinf.crossfit.folds import FoldRule
from zipinf.crossfit.parallel import Runner
from zipinf.errors import ArgumentError
from zipinf.formula.design import Design
from zipinf.formula.parser import Formula
from zipinf.learners.base import Learner
from zipinf.learners.registry import resolve
from zipinf.sample.sample import Sample
from zipinf.scoring import measure
from zipinf.scoring.heldout import HeldOut
from zipinf.scoring.measure import Measure


class Setup(NamedTuple):
    """What is about to be fitted."""

    design: Design
    sample: Sample
    comparisons: list[plan.Comparison]
    learner: Learner
    rule: FoldRule
    nested: bool


class Fitted(NamedTuple):
    study: Study
    settings: Settings
    """With ρ filled in, if it had to be chosen."""
    measure: Measure
    setup: Setup
    whole: HeldOut
    """The predictions of every row, whether or not it is scored."""


def fit_study(
    formula: Formula,
    data: Any,
    settings: Settings,
    runner: Runner,
    *,
    learner: Any = "linear",
    reduced_learner: Any = None,
    criterion: Any = "auto",
    quantile: Any = 0.5,
    each: Any = None,
    groups: Any = None,
    folds: Any = 5,
    repeats: Any = "auto",
    cluster: Any = None,
    weights: Any = None,
    strata: Any = None,
    family: Any = "auto",
    horizon: Any = None,
    missing: Any = "drop",
    orders: Any = "auto",
    vet: Callable[[Setup], None] | None = None,
    fewer_folds: bool = False,
) -> Fitted:
    """The options are those of `zipper`. Whatever can be refused before the first fit, is.

    `vet` may refuse more, on behalf of a call that builds on this one. With `fewer_folds`, a
    table that is too small for its folds gets as many as it allows.
    """
    method, seed = METHODS[settings.method], settings.rng
    each = plan.resolve_each(each, groups, formula.reduced is not None)
    full, reduced = learners = _learners(learner, reduced_learner)
    orders = _check_shapley(each, orders, settings, learners)

    prepared = prepare(
        formula,
        data,
        folds=folds,
        repeats=repeats,
        cluster=cluster,
        weights=weights,
        strata=strata,
        family=family,
        horizon=horizon,
        missing=missing,
    )
    design, sample = prepared.design, prepared.sample
    if fewer_folds:
        prepared = replace(prepared, rule=prepared.rule.within_reach(sample))
    options.check_strata_method(settings.method, sample.strata)
    outputs = (full.output, reduced.output)
    criterion = measure.choose(criterion, sample.kind, outputs)
    quantile = options.check_quantile(quantile, criterion)
    options.check_margin(settings.margin, criterion)

    players = shapley_players.find(design, groups) if each == "shapley" else None
    comparisons = plan.comparisons(design, each, groups) if players is None else [players.whole]
    linear, nested = full.exact and reduced.exact, full is reduced
    if nested and each is None:
        with design.memory_guard():
            nested = plan.check_single(sample, comparisons[0], by_span=linear)
    setup = Setup(design, sample, comparisons, full, prepared.rule, nested)
    if vet is not None:
        vet(setup)
    chooses_noise = "rho" in method.options and settings.rho is None
    if chooses_noise:
        for comparison in comparisons:
            noise.tested_columns(comparison)
    candidates, contrasts = experiment.line_up(comparisons, full, reduced)

    labels, steadied = prepared.draw(candidates, seed, method.steadied)
    measure.check_response(criterion, sample.y, sample.kind, labels)
    cautions = warn_of(learners) + describe_unseen(sample, labels)

    target = measure.target_quantile(criterion, quantile)
    fits = experiment.Experiment(sample, labels, runner, seed, target)
    with design.memory_guard():
        whole = fits.run(candidates)
    held = whole.scored()
    same_model = contrasts.full[:, 0] == contrasts.reduced[:, 0]
    if linear:
        same_model = experiment.coinciding(held, contrasts)
    if each in (None, "shapley") and same_model[0]:
        raise plan.identical()
    if chooses_noise:
        rho = (noise.noise_level(fits, c, learners, criterion, settings.alpha) for c in comparisons)
        settings = replace(settings, rho=tuple(rho))

    study = Study(
        formula=formula.text,
        response=prepared.response.name,
        terms=tuple(comparison.name for comparison in comparisons),
        each=each,
        learners=(full.name, reduced.name),
        phrases=(full.describe(sample.kind), reduced.describe(sample.kind)),
        outputs=outputs,
        held=held,
        contrasts=contrasts,
        same_model=same_model,
        rows=prepared.scored_labels,
        account=design.account,
        seed=seed,
        nested=nested,
        linear=linear,
        steadied=steadied,
        baselines=tuple(
            number
            for number, candidate in enumerate(candidates)
            if candidate.is_baseline and candidate.model.intercept
        ),
        cautions=cautions,
    )
    if players is not None:
        ends = whole.only(study.repeats_for(method))
        with design.memory_guard():
            shares, held = share_out(fits, ends, players, full, orders, criterion, quantile)
        study = replace(
            study,
            terms=players.names,
            held=held,
            contrasts=shares.contrasts,
            same_model=np.zeros(len(players.names), bool),
            steadied=False,
            shapley=shares,
        )
    return Fitted(study, settings, measure.settle(criterion, quantile, held), setup, whole)


def _check_shapley(
    each: str | None, orders: Any, settings: Settings, learners: tuple[Learner, Learner]
) -> int | None:
    """The number of orders that the user asks for."""
    asked = check_orders(orders)
    if each != "shapley":
        if asked is not None:
            raise ArgumentError('orders= applies only to each="shapley".')
        return None
    options.check_shapley_method(settings.method)
    if learners[0] is not learners[1]:
        raise ArgumentError(
            'each="shapley" fits every subset with one learner. Leave out reduced_learner=.'
        )
    return asked


def _learners(full: Any, reduced: Any) -> tuple[Learner, Learner]:
    learner = resolve("learner", full)
    if reduced is None or reduced is full or (isinstance(reduced, str) and reduced == full):
        return learner, learner
    return learner, resolve("reduced_learner", reduced)
