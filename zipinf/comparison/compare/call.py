"""Score several models on the same rows and folds."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from zipinf import checks, multiplicity
from zipinf.comparison.compare import entries, predictions, standings
from zipinf.comparison.compare.record import CompareRecord, Described
from zipinf.comparison.compare.report import CompareResult
from zipinf.crossfit import seeds
from zipinf.crossfit.folds import FoldRule
from zipinf.crossfit.parallel import Runner
from zipinf.crossfit.seeds import Seed
from zipinf.crossfit.study import Study
from zipinf.errors import ArgumentError
from zipinf.sample.kinds.base import Kind
from zipinf.sample.reader import read
from zipinf.sample.sample import Sample
from zipinf.scoring import measure
from zipinf.scoring.criteria import CRITERIA
from zipinf.scoring.measure import Loss

_USUAL = {
    "cross_entropy": ("auc", "brier", "cross_entropy"),
    "brier": ("auc", "brier"),
    "mse": ("mse", "r2"),
    "rps": ("rps", "cross_entropy"),
}
"""What papers report, by the criterion that `zipper` would choose."""


def compare(
    models: Mapping[Any, Any] | Sequence[str],
    data: Any,
    *,
    criteria: str | Loss | Sequence[str | Loss] = "auto",
    reference: Any = None,
    learner: Any = "linear",
    folds: Any = 5,
    repeats: int | str = "auto",
    alpha: float = 0.05,
    adjust: str | None = "holm",
    cluster: Any = None,
    weights: Any = None,
    strata: Any = None,
    family: str = "auto",
    horizon: float | None = None,
    missing: str = "drop",
    quantile: float = 0.5,
    rng: Seed = 0,
    n_jobs: int | str = "auto",
    progress: bool | str = "auto",
) -> CompareResult:
    """Find how well each model predicts, what it gains over a reference, and which could be best.

    The options that are not listed here are those of :func:`zipper`.

    Parameters
    ----------
    models : dict
        Maps each model's name to a formula, or to ``(formula, learner)``. All must have the same
        response. A list of formulas names itself.
    data : DataFrame or dict of arrays
        By default, rows with a missing cell in a column that any model uses are dropped for all.
    criteria : str, function or list
        Any of :func:`zipper`'s. The default is the AUC, the Brier score and the cross-entropy
        (log loss) for classes, and the mean squared error and R² for numbers. Times to an event
        get the AUC and the Brier score at the horizon.
    reference : str
        The model over which gains are measured. The default is the first.
    learner
        For the models that name none.
    repeats : int
        Draw the folds this many times. If all the models are ``"linear"``, each row's predictions
        are averaged over the draws. Otherwise the scores are.
    adjust : {"holm", "bonferroni", "bh", "by", "none"}
        The adjustment for testing several models against the reference, within each criterion.

    Returns
    -------
    CompareResult
        A row for each model and criterion, with the held-out predictions.

    References
    ----------
    Chen, Jia, Wang and Zou (2024). Zipper: addressing degeneracy in algorithm-agnostic inference.
    *Advances in Neural Information Processing Systems*. arXiv:2306.16852.

    Examples
    --------
    >>> models = {"Scales": "siri ~ weight + height", "Tape": "siri ~ abdomen + wrist"}
    >>> zi.compare(models, fat, criteria="r2").tidy().could_be_best.tolist()
    [False, True]
    """
    given = dict(locals())
    alpha, adjustment, seed = checks.level(alpha), multiplicity.check_name(adjust), seeds.root(rng)
    runner = Runner.of(n_jobs, progress)
    entered = entries.read(models, learner)
    names = [entry.name for entry in entered]
    base = (
        0 if reference is None else names.index(checks.choice("reference", str(reference), names))
    )

    rule = FoldRule.of(folds, repeats)
    reading = read(entries.joint_formula(entered), data, given, rule.labels)
    design, learners = reading.design, [entry.learner for entry in entered]
    with design.memory_guard():
        candidates, sample = entries.line_up(entered, design, reading.sample)
    chosen = _choose(criteria, sample.kind, {one.output for one in learners})
    quantile = _check_quantile(quantile, chosen)
    linear = all(one.exact for one in learners)
    target = measure.target_quantile(chosen[0], quantile)
    study = Study.of(reading._replace(sample=sample), candidates, rule, runner, seed, target)
    for criterion in chosen:
        measure.check_response(criterion, sample.y, sample.kind, study.splits)
    cautions = study.cautions(candidates)

    with design.memory_guard():
        draws = study.run(candidates).scored()
        dealt_evenly = rule.count is not None and cluster is None and weights is None
        if dealt_evenly and _is_stratified_by_class(sample):
            draws = predictions.with_level_baselines(draws, candidates)
        scored = predictions.blend(draws) if linear else draws
        if any(isinstance(one, str) and CRITERIA[one].ranks for one in chosen):
            scored = predictions.with_exact_ties(scored)
        same = standings.same_predictions(scored)
        stable = np.array([one.learner.stable or one.is_baseline for one in candidates])
        field = standings.Field(scored, draws, same, stable, base)
        ranked = [standings.rank(field, one, quantile, alpha, adjustment) for one in chosen]
    if len({one.measure.name for one in ranked}) < len(ranked):
        raise ArgumentError("criteria has two functions of one name. Name each with def.")
    record = CompareRecord(
        models=tuple(
            Described(name, own.text, one.describe(sample.kind), one.output, fit.is_baseline)
            for (name, own, one), fit in zip(entered, candidates, strict=True)
        ),
        reference=base,
        response=reading.response.name,
        held=scored,
        draws=draws.splits.repeats,
        standings=tuple(ranked),
        same=same,
        alpha=alpha,
        adjust=adjustment,
        seed=seed,
        rows=reading.scored_labels,
        account=design.account,
        cautions=(*cautions, *draws.cautions()),
    )
    return CompareResult(record)


def _is_stratified_by_class(sample: Sample) -> bool:
    kind = sample.kind
    return (
        bool(kind.scored_as.classes) and kind.trials(sample.y) == len(sample.y) and not kind.offset
    )


def _choose(criteria: Any, kind: Kind, outputs: Collection[str]) -> list[str | Loss]:
    if checks.is_auto(criteria):
        default = kind.default_criterion(outputs)
        criteria = _USUAL.get(default, default)
    if isinstance(criteria, str) or callable(criteria):
        criteria = [criteria]
    if not isinstance(criteria, Collection) or isinstance(criteria, Mapping) or not len(criteria):
        raise checks.refuse("criteria", criteria, 'a list such as ["auc", "brier"]')
    return list(dict.fromkeys(measure.choose(one, kind, outputs) for one in criteria))


def _check_quantile(quantile: Any, chosen: Sequence[str | Loss]) -> float:
    value = checks.share("quantile", quantile)
    if value != 0.5 and all(measure.target_quantile(one, value) is None for one in chosen):
        raise ArgumentError('quantile= applies only if criteria has "pinball".')
    return value
