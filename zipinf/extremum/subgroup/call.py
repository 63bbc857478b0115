"""Find a group whose mean response, or mean treatment effect, is past a threshold."""

import math
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.crossfit import seeds
from zipinf.crossfit.parallel import Runner
from zipinf.errors import ArgumentError
from zipinf.extremum import methods, phrases, traits
from zipinf.extremum.estimand import Estimand
from zipinf.extremum.methods import BoundMethod
from zipinf.extremum.subgroup import certifiers, guides, rules, search, whole
from zipinf.extremum.subgroup.record import SubgroupRecord, TestedRegion
from zipinf.extremum.subgroup.report import SubgroupResult
from zipinf.extremum.training import Training
from zipinf.formula.parser import parse

FIRST_SHARE = 0.04
RULE_FIRST_SHARE = 0.08
TRIAL_FIRST_SHARE = 0.15
ROWS_PER_COLUMN = 4
_METHODS = ("auto", "scan", "betting", "t-scan")


def subgroup(
    formula: str,
    data: Any,
    *,
    below: float | None = None,
    above: float | None = None,
    learner: Any = "linear",
    bounds: tuple[float, float] | None = None,
    method: str = "auto",
    treatment: Any = None,
    control: Any = None,
    treated: Any = None,
    propensity: Any = None,
    horizon: float | None = None,
    cause: Any = None,
    time: bool | None = None,
    alpha: float = 0.05,
    train_share: float | str = "auto",
    rng: seeds.Seed = 0,
    n_jobs: int | str = "auto",
    progress: bool | str = "auto",
) -> SubgroupResult:
    """A large group, defined by the covariates, whose mean is certified to be past a threshold.

    The chance of returning a group whose true mean is on the wrong side is at most `alpha`, in
    finite samples and for any learner, if the rows are a random sample. The claim is about the
    group's mean, not about each of its members.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."``, with no ``reduced(...)``.
    below, above : float
        The threshold: give one. Choose it before you look at the responses.
    learner
        As in :func:`zipper`, or ``"rule"`` for a box such as ``age ≤ 71 and marker ≤ 3.2``.
    bounds, treatment, control, treated, propensity, horizon, cause, time
        As in :func:`fmin`. With `treatment`, the threshold is for the mean effect.
    method : str
        ``"scan"`` (the default for a binary response), ``"betting"`` (the default with `bounds`
        or `treatment`), or ``"t-scan"`` (approximate, and needs no range).
    alpha : float
        The most that the chance of a false certificate may be.
    train_share : float
        The share of rows, drawn at random, for the first fit.
    data, rng, n_jobs, progress
        As in :func:`zipper`. The fits follow one another, so workers do not speed them up.

    Returns
    -------
    SubgroupResult
        The certified group, which may be empty. Its ``contains`` places new rows.

    References
    ----------
    Lei (2023). Distribution-free inference on the extremum of conditional expectations via
    classification.

    Examples
    --------
    >>> group = zi.subgroup("I(siri > 25) ~ abdomen + age", fat, below=0.1, learner="rule")
    >>> group.found, group.bound
    (True, 0.1)
    >>> group.contains({"abdomen": [80, 110], "age": [40, 40]}).tolist()
    [True, False]
    """
    given = dict(locals())
    sign, threshold = _claim(below, above)
    alpha = checks.level(alpha)
    seed = seeds.root(rng)
    runner = Runner.of(n_jobs, progress)
    chosen = methods.choose(checks.choice("method", method, _METHODS), bounds, treatment)
    rule = isinstance(learner, str) and learner == "rule"
    parsed = parse(formula)
    fitting = given | {"learner": "ridge" if rule else learner}
    design, training = Training.read(parsed, data, sign, chosen, fitting)
    spec, response = design.spec, training.estimand
    chosen = chosen.in_trial(response.subject.arms)
    _check_threshold(threshold, response)
    rows = len(response.y)
    usual_share = RULE_FIRST_SHARE if rule else FIRST_SHARE
    if response.trial is not None:
        usual_share = TRIAL_FIRST_SHARE
    first_rows = training.first_rows(train_share, usual_share, ROWS_PER_COLUMN)
    chosen.check_rows(rows - first_rows)

    keeps = search.keeps(rows - first_rows, rule=rule, betting=chosen == methods.BETTING)
    if rule:
        guide: guides.LearnerGuide = guides.RuleGuide(training, sources=spec.column_sources)
    else:
        guide = guides.LearnerGuide(training)
    passed, left = _whole_table(chosen, response, sign * threshold, alpha)
    if passed:
        reached = search.Reached.everyone(rows, sign * response.mean(), sign * threshold)
    else:
        certifier = _certifier(chosen, response, sign * threshold, left, keeps)
        job = search.Search(guide, certifier, sign * threshold, first_rows, keeps, seed)
        with design.memory_guard():
            reached = runner.run(job, 1, "search")[0]
    if len(reached.members) == rows:
        # A group of all the rows has one mean, whichever of them were held out.
        reached = reached._replace(mean=sign * response.mean())

    cuts = reached.cuts if reached.found else ()
    if not reached.found:
        words = ""
    elif rule:
        words = rules.box(cuts, spec)
    else:
        words = rules.predictions(cuts, sign, phrases.predicted(response.name, response.subject))
    some = reached.found and 0 < len(reached.members) < rows
    rest = np.delete(np.arange(rows), reached.members)
    shares, means = reached.path
    record = SubgroupRecord(
        sign=sign,
        threshold=threshold,
        formula=parsed.text,
        response=response.name,
        subject=response.subject,
        bounds=(response.low, response.high),
        method=chosen.name,
        alpha=alpha,
        seed=seed,
        learner="rule" if rule else training.candidate.learner.name,
        phrase="a rule that cuts one variable at a time" if rule else training.phrase,
        first_rows=first_rows,
        fits=reached.fits,
        rows=rows,
        account=design.account,
        mean=response.mean(),
        found=reached.found,
        candidate=TestedRegion(
            rows=len(reached.members),
            tested_rows=reached.tested_rows,
            mean=sign * reached.mean,
            limit=sign * reached.limit,
        ),
        rest_mean=response.mean(rest) if some else math.nan,
        spec=spec,
        cuts=cuts,
        rule=words,
        traits=traits.traits(design, reached.members) if some else (),
        path=np.array([shares, sign * means]),
        notes=reached.notes,
        whole_test=whole.name(response, threshold, chosen.approximate) if passed else "",
    )
    return SubgroupResult(record)


def _claim(below: Any, above: Any) -> tuple[int, float]:
    if (below is None) == (above is None):
        raise ArgumentError(
            "Give exactly one of below= and above=: the threshold for the group's mean, such as "
            "below=0.05."
        )
    if above is None:
        return 1, checks.number("below", below)
    return -1, checks.number("above", above)


def _check_threshold(threshold: float, response: Estimand) -> None:
    low, high = response.possible
    if not low < threshold < high:
        quantity = phrases.quantity(response.name, response.subject)
        rule = f"between {low:g} and {high:g}, the limits of the {quantity}"
        raise checks.refuse("below" if response.sign > 0 else "above", threshold, rule)


def _whole_table(
    method: BoundMethod, response: Estimand, threshold: float, alpha: float
) -> tuple[bool, float]:
    """Whether it passes, and the level that is left. Other searches begin with it themselves."""
    own = whole.SHARE * alpha
    if method == methods.BETTING:
        return whole.passes(response, threshold, own), alpha - own
    if response.trial is not None:
        return whole.passes_t_test(response, threshold, own, method.fewest_rows), alpha - own
    return False, alpha


def _certifier(
    method: BoundMethod, response: Estimand, threshold: float, alpha: float, keeps: list[float]
) -> certifiers.Certifier:
    rows = len(response.y)
    if method == methods.BETTING:
        return certifiers.BettingCertifier.of(threshold, alpha, keeps)
    if method.approximate:
        return certifiers.TScanCertifier(rows, threshold, alpha, method.fewest_rows)
    low, high = sorted([response.sign * response.low, response.sign * response.high])
    return certifiers.BinomialCertifier(
        rows=rows, threshold=threshold, alpha=alpha, low=low, high=high
    )
