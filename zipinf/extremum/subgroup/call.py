"""Find a group whose mean response, or mean treatment effect, is past a threshold."""

import math
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.crossfit import seeds
from zipinf.crossfit.parallel import Runner
from zipinf.errors import ArgumentError
from zipinf.extremum import methods, outcomes, phrases, traits, trial
from zipinf.extremum.methods import Method
from zipinf.extremum.outcomes import Outcomes
from zipinf.extremum.subgroup import certifiers, guides, rules, search
from zipinf.extremum.subgroup.record import Candidate, SubgroupRecord
from zipinf.extremum.subgroup.result import SubgroupResult
from zipinf.extremum.training import Training, one_model
from zipinf.formula.design import build
from zipinf.learners.registry import resolve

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
    propensity: Any = None,
    horizon: float | None = None,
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
    bounds, treatment, control, propensity, horizon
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

    Examples
    --------
    >>> group = zi.subgroup("I(siri > 25) ~ abdomen + age", fat, below=0.1, learner="rule")
    >>> group.found, group.bound
    (True, 0.1)
    >>> group.contains({"abdomen": [80, 110], "age": [40, 40]}).tolist()
    [True, False]
    """
    sign, threshold = _claim(below, above)
    alpha = checks.level(alpha)
    seed = seeds.root(rng)
    runner = Runner.of(n_jobs, progress)
    chosen = methods.choose(checks.choice("method", method, _METHODS), bounds, treatment)
    rule = isinstance(learner, str) and learner == "rule"
    learner = resolve("learner", "ridge" if rule else learner)
    parsed = one_model(formula)

    options = trial.columns(treatment, control, propensity)
    design = build(parsed, data, options, allow=("Surv",), clusters=False)
    spec = design.spec
    arms = trial.read(design, treatment, control, propensity)
    response = outcomes.settle(design, sign, chosen, bounds, arms, horizon)
    chosen = chosen.in_trial(response.subject.arms)
    _check_threshold(threshold, response)
    rows = len(response.y)
    training = Training.of(design, response, learner)
    usual_share = RULE_FIRST_SHARE if rule else FIRST_SHARE
    if arms is not None:
        usual_share = TRIAL_FIRST_SHARE
    first_rows = training.first_rows(train_share, usual_share, ROWS_PER_COLUMN)
    chosen.check_rows(rows - first_rows)

    keeps = search.keeps(rows - first_rows, rule=rule, betting=chosen == methods.BETTING)
    if rule:
        guide: guides.LearnerGuide = guides.RuleGuide(training, sources=spec.column_sources)
    else:
        guide = guides.LearnerGuide(training)
    certifier = _certifier(chosen, response, sign * threshold, alpha, keeps)
    job = search.Search(guide, certifier, sign * threshold, first_rows, keeps, seed)
    with design.memory_guard():
        outcome: search.Outcome = runner.run(job, 1, "search")[0]

    cuts = outcome.cuts if outcome.found else ()
    if not outcome.found:
        words = ""
    elif rule:
        words = rules.box(cuts, spec)
    else:
        words = rules.predictions(cuts, sign, phrases.predicted(response.name, response.subject))
    some = outcome.found and 0 < len(outcome.members) < rows
    rest = np.delete(np.arange(rows), outcome.members)
    shares, means = outcome.path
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
        learner="rule" if rule else learner.name,
        phrase="a rule that cuts one variable at a time" if rule else training.phrase,
        first_rows=first_rows,
        fits=outcome.fits,
        rows=rows,
        account=design.account,
        mean=response.mean(),
        found=outcome.found,
        candidate=Candidate(
            rows=len(outcome.members),
            tested_rows=outcome.tested_rows,
            mean=sign * outcome.mean,
            limit=sign * outcome.limit,
        ),
        rest_mean=response.mean(rest) if some else math.nan,
        spec=spec,
        cuts=cuts,
        rule=words,
        traits=traits.traits(design, outcome.members) if some else (),
        path=np.array([shares, sign * means]),
        notes=outcome.notes,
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


def _check_threshold(threshold: float, response: Outcomes) -> None:
    low, high = response.possible
    if not low < threshold < high:
        quantity = phrases.quantity(response.name, response.subject)
        rule = f"between {low:g} and {high:g}, the limits of the {quantity}"
        raise checks.refuse("below" if response.sign > 0 else "above", threshold, rule)


def _certifier(
    method: Method, response: Outcomes, threshold: float, alpha: float, keeps: list[float]
) -> certifiers.Certifier:
    rows = len(response.y)
    if method == methods.BETTING:
        return certifiers.Betting.of(threshold, alpha, keeps)
    if method.approximate:
        return certifiers.Studentised(rows, threshold, alpha, method.fewest_rows)
    low, high = sorted([response.sign * response.low, response.sign * response.high])
    return certifiers.Binomial(rows=rows, threshold=threshold, alpha=alpha, low=low, high=high)
