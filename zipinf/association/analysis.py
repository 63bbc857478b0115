"""From a formula and a table to the record of `importance`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from zipinf import checks
from zipinf.association import linear, pooling, wide
from zipinf.association.arms import ArmEffects
from zipinf.association.finding import Finding, plotted_rows
from zipinf.association.flexible import FlexibleTests
from zipinf.association.means import as_outcomes
from zipinf.association.record import ImportanceRecord
from zipinf.association.tested import Tested, describe, tested_columns
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison, whole_model
from zipinf.comparison.zipper.call import DEFAULTS
from zipinf.comparison.zipper.fits import Answers, Question, fit, pose
from zipinf.comparison.zipper.record import conclude
from zipinf.errors import ArgumentError, FormulaError
from zipinf.learners import smooth
from zipinf.learners.adapting import imputed
from zipinf.learners.base import Split
from zipinf.multiplicity import simes
from zipinf.sample.absorbing import AS_FACTOR
from zipinf.sample.reader import Reading
from zipinf.sample.sample import Sample
from zipinf.sample.splits import Splits

_LINEAR_MODELS = ("linear", "lasso", "ridge")
_STACK_MEMBERS = ("smooth", "stack")
_BLOCKS = 5


def analyse(given: Mapping[str, Any]) -> ImportanceRecord:
    """From the arguments of `importance`, by name."""
    if given["each"] is not None:
        checks.choice("each", given["each"], ("drop", "add"))
    name = given["learner"] if isinstance(given["learner"], str) else None
    question = pose({**DEFAULTS, **given})
    _vet(question, flexible=name not in _LINEAR_MODELS)
    if name in _LINEAR_MODELS:
        # The folds then serve only the gains, so they never stand in the test's way.
        question = replace(question, rule=question.rule.within_reach(question.reading.sample))
    else:
        # The test hardly depends on the folds, so repeats would only steady the gains.
        question = replace(question, most_repeats=1)
    answers = fit(question)
    gains = conclude(answers.fits, answers.settings, answers.measure)

    with question.reading.design.memory_guard():
        terms = describe(question.reading.design, question.comparisons)
        tables = zip(
            [question.reading, *question.imputed], [answers.whole, *answers.imputed], strict=True
        )
        each = [
            _of_table(
                name,
                replace(question, reading=reading),
                answers._replace(whole=whole),
                terms,
                question.reading,
            )
            for reading, whole in tables
        ]
    test, findings, overall = each[0]
    if len(each) > 1:
        flexible, alpha = test == "flexible", question.settings.alpha
        findings = _pooled([one.findings for one in each], question, flexible)
        if overall is not None:
            overalls = [one.overall for one in each if one.overall is not None]
            overall = pooling.finding(
                overalls, flexible, _whole(question).full.width, alpha, lone=False
            )
    sources = question.reading.design.column_sources
    columns = (column for term in terms for one in term.contrasts for column in one.columns)
    p_values = np.array([finding.p_value for finding in findings])
    p_values[gains.fits.same_model] = np.nan
    return ImportanceRecord(
        gains=gains,
        test=test,
        raw_p_values=p_values,
        shapes=tuple(finding.shape for finding in findings),
        relations=tuple(finding.relation for finding in findings),
        effects=tuple(finding.effects for finding in findings),
        curves=tuple(finding.curves for finding in findings),
        cautious=tuple(finding.cautious for finding in findings),
        drifts=tuple(finding.drift for finding in findings),
        interacts=overall is None and any(len(sources[column].variables) > 1 for column in columns),
        average=None if overall is None else overall.effects[0],
        variation=np.nan if overall is None else overall.p_value,
    )


class _Found(NamedTuple):
    test: str
    findings: list[Finding]
    overall: Finding | None = None
    """In a trial, the test of any variation, with the average effect."""


def _whole(question: Question) -> Comparison:
    """The full model against a constant."""
    design = question.reading.design
    full = whole_model(design, design.full)._replace(intercept=True)
    return Comparison("any variation", full, full._replace(drop=tuple(sorted(full.base))))


def _of_table(
    name: str | None, question: Question, answers: Answers, terms: list[Tested], first: Reading
) -> _Found:
    reading, splits = question.reading, answers.whole.splits
    if reading.response.trial is None:
        return _Found(*_test(name, question, splits, terms, answers))

    # A term's slopes give way to the effects within its levels.
    bare = [term._replace(contrasts=()) for term in terms]
    test, findings = _test(name, question, splits, bare, answers)
    arms, sources = (
        ArmEffects(reading, question.settings.alpha, first),
        reading.design.column_sources,
    )
    for place, term in enumerate(terms):
        own = [sources[column].variables for column in tested_columns(term.comparison)]
        alone = [variables for variables in own if len(variables) == 1] or own
        variables = list(dict.fromkeys(name for variables in alone for name in variables))
        findings[place] = findings[place]._replace(effects=arms.by(variables))

    p_values, whole = np.array([finding.p_value for finding in findings]), _whole(question)
    if len(terms) == 1 and not terms[0].comparison.reduced.width:
        variation = p_values[0]
    elif test in ("wald", "flexible"):
        variation = _test(name, question, splits, [Tested(whole, (), ())], None)[1][0].p_value
    else:
        tested = p_values[~np.isnan(p_values)]
        variation = simes(tested, np.ones(len(tested))) if len(tested) else np.nan
    return _Found(test, findings, Finding(float(variation), effects=(arms.average(),)))


def _pooled(tables: list[list[Finding]], question: Question, flexible: bool) -> list[Finding]:
    kind, alpha = question.reading.sample.kind, question.settings.alpha
    equations = max(len(kind.classes) - 1, 1) if kind.is_plain else 1
    widths = [equations * len(tested_columns(one)) for one in question.comparisons]
    each = zip(zip(*tables, strict=True), widths, strict=True)
    lone = question.reading.response.trial is None
    return [pooling.finding(own, flexible, width, alpha, lone) for own, width in each]


def _vet(question: Question, flexible: bool) -> None:
    if not question.nested:
        raise FormulaError(
            "importance() asks whether some terms matter given the others, so full(...) must "
            "contain reduced(...). To compare two models that are not nested, use zipper()."
        )
    if not flexible:
        return
    if question.reading.sample.absorbed is not None:
        raise ArgumentError(
            'With absorb=, importance() takes learner="linear", "lasso" or "ridge", and ns() for '
            f"curves. For a flexible test: {AS_FACTOR}."
        )
    widest = max(comparison.full.width for comparison in question.comparisons)
    smooth.check_width("importance() with this learner", widest)
    if len(question.comparisons) == 1:
        sources, comparison = question.reading.design.column_sources, question.comparisons[0]
        kept = [sources[column] for column in comparison.reduced.columns]
        known = {source.variables[0] for source in kept if source.kind != "derived"}
        tested = [sources[column] for column in tested_columns(comparison)]
        if tested and all(known.issuperset(source.variables) for source in tested):
            raise FormulaError(
                "full(...) adds only functions of variables that reduced(...) has, and with this "
                "learner importance() allows for every such function already. To test a curve or "
                'an interaction in a linear model, use learner="linear".'
            )


def _test(
    name: str | None,
    question: Question,
    folds: Splits,
    terms: list[Tested],
    answers: Answers | None,
) -> tuple[str, list[Finding]]:
    """`answers` has the terms' reduced models, if those were fitted."""
    sample, runner = question.reading.sample, question.runner
    comparisons = [term.comparison for term in terms]
    kind, y, taken_off = sample.kind.for_association(sample.y)
    order = folds.order
    assert order is not None
    # Where levels are equally common, the first in this order fills a gap.
    sample = imputed(Split(sample, order[:0], 0, order))[1].sample
    if sample.absorbed is not None and sample.absorbed.of_tests is not None:
        sample = replace(sample, units=sample.absorbed.of_tests)
    scored, sample = sample, replace(sample, y=y, kind=kind)
    plotted = plotted_rows(len(y), len(comparisons))
    alpha = question.settings.alpha

    if name not in _LINEAR_MODELS:
        joins = name not in _STACK_MEMBERS and question.learners[0].output == "probabilities"
        further = None
        if answers and joins and kind.is_plain and not sample.units.serial:
            further = (_reduced_predictions(answers) - taken_off)[:, order]
        splits = folds.among(order)
        if sample.units.serial:
            # The test needs a residual for every row, and no forecast.
            units = sample.units.stretches()
            sample, scored = replace(sample, units=units), replace(scored, units=units)
            folds = units.of_rows[order] * min(units.count, _BLOCKS) // units.count
            splits = Splits(folds[None])
        outcomes = as_outcomes(scored.among(order)) if kind.is_tested_as_ratio else None
        tests = FlexibleTests(sample.among(order), terms, plotted, alpha, splits, further, outcomes)
        return "flexible", runner.run(tests, len(comparisons), "term")

    if name == "linear" or not any(wide.is_wide(sample, one) for one in comparisons):
        test, findings = "wald", list(linear.find(sample, terms, plotted, alpha))
    else:
        ridge = name == "ridge" and not sample.units.serial
        predictions = _reduced_predictions(answers) - taken_off if ridge and answers else None
        job = wide.WideTests(sample, terms, plotted, alpha, predictions)
        # These tests are short and share their factorisations, so a pool would only repeat those.
        findings = replace(runner, n_jobs=1).run(job, len(comparisons), "term")
        test = "ridge" if ridge else "selection"
    if answers and kind.has_likelihood:
        findings = _with_residuals(findings, sample, _reduced_predictions(answers), plotted)
    return test, findings


def _with_residuals(
    findings: list[Finding], sample: Sample, reduced: Array, plotted: slice
) -> list[Finding]:
    """The test of a likelihood fits no reduced model, so its plot takes the held-out one."""
    # The first rows of a series have no forecast, and are not plotted.
    known = ~np.isnan(reduced[0].reshape(len(sample.y), -1)[:, 0])
    reduced[:, ~known] = reduced[:, [known.argmax()]]
    residuals, shown = sample.kind.first_residuals(sample.y, reduced)[:, plotted], known[plotted]
    for place, finding in enumerate(findings):
        if (relation := finding.relation) is not None:
            relation = relation._replace(
                residuals=residuals[place, shown], along=relation.along[shown]
            )
            findings[place] = finding._replace(relation=relation)
    return findings


def _reduced_predictions(answers: Answers) -> Array:
    """Each reduced model's held-out predictions, averaged over repeats."""
    return answers.whole.predictions.mean(axis=0)[answers.fits.contrasts.reduced[:, 0]]
