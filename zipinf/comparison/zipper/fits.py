"""From a formula and a table to the held-out predictions that a Zipper test needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from zipinf.comparison import options, plan, rivals
from zipinf.comparison.contrasts import coinciding
from zipinf.comparison.methods import METHODS, Settings
from zipinf.comparison.shapley import players as shapley_players
from zipinf.comparison.shapley.fits import check_orders, share_out
from zipinf.comparison.zipper.record import Fits
from zipinf.crossfit.folds import FoldRule
from zipinf.crossfit.heldout import HeldOut
from zipinf.crossfit.parallel import Runner
from zipinf.crossfit.study import FEWEST_REPEATS, MOST_REPEATS, Study
from zipinf.errors import ArgumentError
from zipinf.formula.parser import Formula, parse
from zipinf.learners.base import Learner
from zipinf.learners.effect_scores import as_effects
from zipinf.learners.registry import resolve
from zipinf.sample.imputations import read_all
from zipinf.sample.reader import Reading
from zipinf.scoring import measure
from zipinf.scoring.measure import Loss, Measure


@dataclass(frozen=True)
class Question:
    """What is to be fitted and tested."""

    formula: Formula
    reading: Reading
    imputed: list[Reading]
    """Those of any further imputed tables."""
    learners: tuple[Learner, Learner]
    each: str | None
    comparisons: list[plan.Comparison]
    nested: bool
    players: shapley_players.Players | None
    orders: int | None
    criterion: str | Loss
    quantile: float
    settings: Settings
    rule: FoldRule
    runner: Runner
    most_repeats: int

    @property
    def linear(self) -> bool:
        return all(learner.exact for learner in self.learners)


class Answers(NamedTuple):
    fits: Fits
    settings: Settings
    """With ρ filled in, if it had to be chosen."""
    measure: Measure
    whole: HeldOut
    """The predictions of every row, whether or not it is scored."""
    imputed: list[HeldOut]
    """The same, for any further imputed tables."""


def pose(given: Mapping[str, Any]) -> Question:
    """From the arguments of `zipper`, by name. Nothing is fitted yet."""
    settings, formula, groups = options.settings_of(given), parse(given["formula"]), given["groups"]
    runner = Runner.of(given["n_jobs"], given["progress"])
    each = plan.resolve_each(given["each"], groups, formula.reduced is not None)
    full, reduced = learners = _learners(given["learner"], given["reduced_learner"])
    orders = _check_shapley(each, given["orders"], settings, learners)
    rule = FoldRule.of(given["folds"], given["repeats"])

    reading, *imputed = map(as_effects, read_all(formula, given["data"], given, rule.labels))
    if imputed:
        options.check_imputed(settings.method, each, own_loss=callable(given["criterion"]))
    design, sample = reading.design, reading.sample
    options.check_design(settings.method, sample.units)
    criterion = measure.choose(given["criterion"], sample.kind, (full.output, reduced.output))
    quantile = options.check_quantile(given["quantile"], criterion)
    options.check_margin(settings.margin, criterion)

    players = shapley_players.find(design, groups) if each == "shapley" else None
    comparisons = plan.comparisons(design, each, groups) if players is None else [players.whole]
    nested = full is reduced
    if nested and each is None:
        with design.memory_guard():
            nested = plan.check_single(sample, comparisons[0], by_span=full.exact)
    if _chooses_noise(settings):
        for comparison in comparisons:
            rivals.tested_columns(comparison)
    return Question(
        formula=formula,
        reading=reading,
        imputed=imputed,
        learners=learners,
        each=each,
        comparisons=comparisons,
        nested=nested,
        players=players,
        orders=orders,
        criterion=criterion,
        quantile=quantile,
        settings=settings,
        rule=rule,
        runner=runner,
        most_repeats=_most_repeats(settings, each, full),
    )


def fit(question: Question) -> Answers:
    reading, settings, criterion = question.reading, question.settings, question.criterion
    (full, reduced), kind = question.learners, reading.sample.kind
    candidates, contrasts = plan.line_up(question.comparisons, full, reduced)
    target = measure.target_quantile(criterion, question.quantile)
    study = Study.of(
        reading,
        candidates,
        question.rule,
        question.runner,
        settings.rng,
        target,
        question.most_repeats,
    )
    measure.check_response(criterion, reading.sample.y, kind, reading.sample.units, study.splits)
    cautions = study.cautions(candidates)
    with reading.design.memory_guard():
        whole = study.run(candidates)
        imputed = [replace(study, sample=one.sample).run(candidates) for one in question.imputed]
    held = whole.scored()

    same_model = contrasts.full[:, 0] == contrasts.reduced[:, 0]
    if question.linear:
        same_model = coinciding(held, contrasts)
    if question.each in (None, "shapley") and same_model[0]:
        raise plan.identical()
    if _chooses_noise(settings):
        rho = tuple(
            rivals.noise_level(study, comparison, question.learners, criterion, settings.alpha)
            for comparison in question.comparisons
        )
        settings = replace(settings, rho=rho)

    design = reading.design
    fits = Fits(
        formula=question.formula.text,
        response=reading.response.name,
        terms=tuple(comparison.name for comparison in question.comparisons),
        each=question.each,
        learners=(full.name, reduced.name),
        phrases=(full.describe(kind), reduced.describe(kind)),
        outputs=(full.output, reduced.output),
        held=held,
        contrasts=contrasts,
        same_model=same_model,
        rows=reading.labels.only(whole.scored_rows),
        account=design.account,
        seed=settings.rng,
        nested=question.nested,
        linear=question.linear,
        stable=full.stable and reduced.stable,
        repeats_stated=question.rule.repeats is not None,
        baselines=tuple(
            number
            for number, candidate in enumerate(candidates)
            if candidate.is_baseline and candidate.model.intercept
        ),
        cautions=cautions,
        imputed=tuple(one.scored() for one in imputed),
        predictors=tuple(
            design.predictors(terms) for terms in (design.full, design.reduced) if terms is not None
        ),
    )
    if question.players is not None:
        with reading.design.memory_guard():
            fits = _shared_out(fits, question, question.players, study)
    for other in fits.imputed:
        measure.check_predictions(criterion, other)
    settled = measure.settle(criterion, question.quantile, fits.held)
    return Answers(fits, settings, settled, whole, imputed)


def _shared_out(
    fits: Fits, question: Question, players: shapley_players.Players, study: Study
) -> Fits:
    """From the fits of all the players and of none, to those of their Shapley values."""
    shares, held = share_out(
        study,
        fits.held,
        players,
        question.learners[0],
        question.orders,
        question.criterion,
        question.quantile,
    )
    return replace(
        fits,
        terms=players.names,
        held=held,
        contrasts=shares.contrasts,
        same_model=np.zeros(len(players.names), bool),
        shapley=shares,
    )


def _most_repeats(settings: Settings, each: str | None, learner: Learner) -> int:
    """A Shapley value is already a mean over many fits."""
    if METHODS[settings.method].by_fold:
        return 1
    return FEWEST_REPEATS if each == "shapley" and not learner.exact else MOST_REPEATS


def _chooses_noise(settings: Settings) -> bool:
    return "rho" in METHODS[settings.method].options and settings.rho is None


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
