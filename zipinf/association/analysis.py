"""From a formula and a table to the record of `importance`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.association import linear, wide
from zipinf.association.finding import Finding, plotted_rows
from zipinf.association.flexible import FlexibleTests
from zipinf.association.record import ImportanceRecord
from zipinf.checks import Array
from zipinf.comparison.methods import METHODS, Settings
from zipinf.comparison.zipper.fits import Fitted, Setup, fit_study
from zipinf.comparison.zipper.record import conclude
from zipinf.crossfit import folds
from zipinf.crossfit.parallel import Runner
from zipinf.errors import FormulaError
from zipinf.formula.parser import Formula
from zipinf.learners import smooth
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.kinds.shifted import Shifted
from zipinf.sample.kinds.times import Times
from zipinf.scoring.heldout import HeldOut

_LINEAR_MODELS = ("linear", "lasso", "ridge")
_STACK_MEMBERS = ("smooth", "stack")


def analyse(
    formula: Formula, data: Any, settings: Settings, runner: Runner, **options: Any
) -> ImportanceRecord:
    """The options are those of `importance`."""
    if options.get("each") is not None:
        checks.choice("each", options["each"], ("drop", "add"))
    learner = options.get("learner", "linear")
    name = learner if isinstance(learner, str) else None
    vet = partial(_vet, flexible=name not in _LINEAR_MODELS)
    # In a linear model the folds serve only the gains, so they never stand in the test's way.
    fewer_folds = name in _LINEAR_MODELS
    fitted = fit_study(formula, data, settings, runner, vet=vet, fewer_folds=fewer_folds, **options)
    gains = conclude(fitted.study, fitted.settings, fitted.measure)
    with fitted.setup.design.memory_guard():
        test, findings = _test(name, fitted, runner)
    p_values = np.array([finding.p_value for finding in findings])
    p_values[gains.study.same_model] = np.nan
    return ImportanceRecord(
        gains=gains,
        test=test,
        raw_p_values=p_values,
        shapes=tuple(finding.shape for finding in findings),
        relations=tuple(finding.relation for finding in findings),
    )


def _vet(setup: Setup, flexible: bool) -> None:
    if not setup.nested:
        raise FormulaError(
            "importance() asks whether some terms matter given the others, so full(...) must "
            "contain reduced(...). To compare two models that are not nested, use zipper()."
        )
    if not flexible:
        return
    widest = max(comparison.full.width for comparison in setup.comparisons)
    smooth.check_width("importance() with this learner", widest)
    if len(setup.comparisons) == 1:
        sources, comparison = setup.design.column_sources, setup.comparisons[0]
        kept = [sources[column] for column in comparison.reduced.columns]
        known = {source.variables[0] for source in kept if source.kind != "derived"}
        tested = [sources[column] for column in linear.tested_columns(comparison)]
        if tested and all(known.issuperset(source.variables) for source in tested):
            raise FormulaError(
                "full(...) adds only functions of variables that reduced(...) has, and with this "
                "learner importance() allows for every such function already. To test a curve or "
                'an interaction in a linear model, use learner="linear".'
            )


def _test(name: str | None, fitted: Fitted, runner: Runner) -> tuple[str, list[Finding]]:
    setup = fitted.setup
    sample, comparisons = setup.sample, setup.comparisons
    shifts: Array | float = 0.0
    if isinstance(sample.kind, Times):
        # A test of the hazard needs no weights for censoring, and uses every row.
        sample = replace(sample, y=sample.y[:, :2], kind=Times(horizon=sample.kind.horizon))
    if isinstance(sample.kind, Shifted):
        shifts = sample.kind.offsets(sample.y)
        sample = replace(sample, y=sample.y[:, 0] - shifts, kind=Numbers())
    plotted = plotted_rows(len(sample.y), len(comparisons))
    if name not in _LINEAR_MODELS:
        joins = name not in _STACK_MEMBERS and setup.learner.output == "probabilities"
        further = _reduced_predictions(fitted) - shifts if joins and sample.kind.is_plain else None
        tests = FlexibleTests(sample, comparisons, plotted, _folds(fitted), further)
        return "flexible", runner.run(tests, len(comparisons), "term")

    if name == "linear" or not any(wide.is_wide(sample, one) for one in comparisons):
        test = "score" if sample.kind.has_likelihood else "wald"
        if isinstance(sample.kind, Times):
            test = "lin-wei"
        return test, list(linear.find(sample, comparisons, plotted))

    predictions = _reduced_predictions(fitted) - shifts if name == "ridge" else None
    job = wide.WideTests(sample, comparisons, plotted, predictions)
    # These tests are short and share their factorisations, so a pool would only repeat those.
    findings = replace(runner, n_jobs=1).run(job, len(comparisons), "term")
    return "ridge" if name == "ridge" else "selection", findings


def _held(fitted: Fitted) -> HeldOut:
    """Every row, in the repeats that the gains use."""
    return fitted.whole.only(fitted.study.repeats_for(METHODS[fitted.settings.method]))


def _reduced_predictions(fitted: Fitted) -> Array:
    """Each reduced model's held-out predictions, averaged over repeats."""
    return _held(fitted).predictions.mean(axis=0)[fitted.study.contrasts.reduced[:, 0]]


def _folds(fitted: Fitted) -> Array:
    """The user's own folds, or else ones that do not depend on the order of the rows."""
    held, setup = _held(fitted), fitted.setup
    if setup.rule.count is None:
        return held.folds.astype(int)
    seed = fitted.study.seed
    return folds.assign_by_content(setup.rule.count, setup.sample, held.repeats, seed).astype(int)
