"""From a formula and a table to the record of `importance`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.association import linear, wide
from zipinf.association.finding import Finding, plotted_rows
from zipinf.association.flexible import FlexibleTests
from zipinf.association.record import ImportanceRecord
from zipinf.checks import Array
from zipinf.comparison.zipper.call import DEFAULTS
from zipinf.comparison.zipper.fits import Answers, Question, fit, pose
from zipinf.comparison.zipper.record import conclude
from zipinf.errors import FormulaError
from zipinf.learners import smooth
from zipinf.learners.adapting import imputed
from zipinf.learners.base import Split

_LINEAR_MODELS = ("linear", "lasso", "ridge")
_STACK_MEMBERS = ("smooth", "stack")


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
        test, findings = _test(name, question, answers)
    p_values = np.array([finding.p_value for finding in findings])
    p_values[gains.fits.same_model] = np.nan
    return ImportanceRecord(
        gains=gains,
        test=test,
        raw_p_values=p_values,
        shapes=tuple(finding.shape for finding in findings),
        relations=tuple(finding.relation for finding in findings),
    )


def _vet(question: Question, flexible: bool) -> None:
    if not question.nested:
        raise FormulaError(
            "importance() asks whether some terms matter given the others, so full(...) must "
            "contain reduced(...). To compare two models that are not nested, use zipper()."
        )
    if not flexible:
        return
    widest = max(comparison.full.width for comparison in question.comparisons)
    smooth.check_width("importance() with this learner", widest)
    if len(question.comparisons) == 1:
        sources, comparison = question.reading.design.column_sources, question.comparisons[0]
        kept = [sources[column] for column in comparison.reduced.columns]
        known = {source.variables[0] for source in kept if source.kind != "derived"}
        tested = [sources[column] for column in linear.tested_columns(comparison)]
        if tested and all(known.issuperset(source.variables) for source in tested):
            raise FormulaError(
                "full(...) adds only functions of variables that reduced(...) has, and with this "
                "learner importance() allows for every such function already. To test a curve or "
                'an interaction in a linear model, use learner="linear".'
            )


def _test(name: str | None, question: Question, answers: Answers) -> tuple[str, list[Finding]]:
    sample, comparisons, runner = question.reading.sample, question.comparisons, question.runner
    kind, y, taken_off = sample.kind.for_association(sample.y)
    sample = replace(sample, y=y, kind=kind)
    order = answers.whole.splits.order
    assert order is not None
    # Where levels are equally common, the first in this order fills a gap.
    sample = imputed(Split(sample, order[:0], 0, order))[1].sample
    plotted = plotted_rows(len(y), len(comparisons))

    if name not in _LINEAR_MODELS:
        joins = name not in _STACK_MEMBERS and question.learners[0].output == "probabilities"
        further = None
        if joins and kind.is_plain:
            further = (_reduced_predictions(answers) - taken_off)[:, order]
        splits = answers.whole.splits.among(order)
        tests = FlexibleTests(sample.among(order), comparisons, plotted, splits, further)
        return "flexible", runner.run(tests, len(comparisons), "term")

    if name == "linear" or not any(wide.is_wide(sample, one) for one in comparisons):
        return linear.tests_for(kind).name, list(linear.find(sample, comparisons, plotted))

    predictions = _reduced_predictions(answers) - taken_off if name == "ridge" else None
    job = wide.WideTests(sample, comparisons, plotted, predictions)
    # These tests are short and share their factorisations, so a pool would only repeat those.
    findings = replace(runner, n_jobs=1).run(job, len(comparisons), "term")
    return "ridge" if name == "ridge" else "selection", findings


def _reduced_predictions(answers: Answers) -> Array:
    """Each reduced model's held-out predictions, averaged over repeats."""
    return answers.whole.predictions.mean(axis=0)[answers.fits.contrasts.reduced[:, 0]]
