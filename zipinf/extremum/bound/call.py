"""Confidence bounds on the smallest and the largest conditional mean."""

from collections.abc import Callable
from typing import Any

from zipinf.checks import Array
from zipinf.crossfit import seeds
from zipinf.extremum.bound import analysis
from zipinf.extremum.bound.report import BoundResult

MethodName = str | Callable[[Array], float]


def fmin(
    formula: str,
    data: Any,
    *,
    learner: Any = "linear",
    method: MethodName = "auto",
    bounds: tuple[float, float] | None = None,
    treatment: Any = None,
    control: Any = None,
    treated: Any = None,
    propensity: Any = None,
    horizon: float | None = None,
    cause: Any = None,
    time: bool | None = None,
    alpha: float = 0.05,
    repeats: int = 1,
    train_share: float | str = "auto",
    refit: bool | str = "auto",
    min_rows: int | None = None,
    simulations: int = 999,
    rng: seeds.Seed = 0,
    n_jobs: int | str = "auto",
    progress: bool | str = "auto",
) -> BoundResult:
    """An upper confidence bound on f_min, the smallest mean response over covariate profiles.

    It is valid in finite samples for any learner, if the rows are independent. A better learner
    gives a tighter bound.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ ."``, with no ``reduced(...)``.
    data, learner, rng, n_jobs, progress
        As in :func:`zipper`.
    method : str or function
        For a binary response: ``"scan"`` (the default), ``"cusum"``, ``"cusum-max"``,
        ``"running-mean"``, ``"darling-erdos"`` (approximate), or an entrywise increasing function
        of the ordered responses. For any response: ``"betting"`` (the default with `bounds` or
        `treatment`), ``"t-scan"`` (approximate, and needs no range) or ``"classification-error"``.
    bounds : (low, high)
        The range that the response could take, from knowledge and not from the sample. Only a
        0/1, boolean or yes/no response needs none. Without `treatment`, ``fmin`` needs only the
        upper limit and ``fmax`` only the lower one, as in ``(0, np.inf)``.
    treatment : str or array
        The arms of a randomised trial. The bound is then on the effect of treatment: the treated
        arm's mean less the control arm's.
    control
        The label of the control arm. Text arms need it, unless one is ``"placebo"``, ``"control"``
        or ``"no"``. Of numbers, the control is by default the smaller. The report names both arms.
    treated
        Of three or more arms, the one to compare with the control. The other rows are dropped.
    propensity : float, str or array
        The chance of the treated arm, among the two, that the trial's design gave each row.
    horizon : float
        For ``Surv(time, event)``: bound the risk of the event by this time. A row censored before
        it counts as the outcome that weakens the claim, which is valid under any censoring.
    cause
        For competing risks, the value of the status that is the event, as in :func:`zipper`.
    time : False
        States that dated rows are independent. Otherwise a clear time series is refused.
    alpha : float
        One less the confidence level.
    repeats : int
        Take the median of this many bounds, each from a new split and at level α/2.
    train_share : float
        The share of rows, drawn at random, for the first fit. The others are held out.
    refit : bool
        Refit as held-out rows are revealed. ``"auto"`` does wherever the method allows.
    min_rows : int
        The shortest prefix for the cusum methods (default 1) and for ``"running-mean"`` (default
        a tenth of the held-out rows).
    simulations : int
        Monte Carlo draws for a function as `method`.

    Returns
    -------
    BoundResult
        Its ``bound`` is the upper confidence limit.

    References
    ----------
    Lei (2023). Distribution-free inference on the extremum of conditional expectations via
    classification.

    Examples
    --------
    >>> result = zi.fmin("siri ~ .", fat, bounds=(0, 100))
    >>> result.bound < fat.siri.mean().item()
    True
    """
    return BoundResult(analysis.from_formula(1, locals()))


def fmax(
    formula: str,
    data: Any,
    *,
    learner: Any = "linear",
    method: MethodName = "auto",
    bounds: tuple[float, float] | None = None,
    treatment: Any = None,
    control: Any = None,
    treated: Any = None,
    propensity: Any = None,
    horizon: float | None = None,
    cause: Any = None,
    time: bool | None = None,
    alpha: float = 0.05,
    repeats: int = 1,
    train_share: float | str = "auto",
    refit: bool | str = "auto",
    min_rows: int | None = None,
    simulations: int = 999,
    rng: seeds.Seed = 0,
    n_jobs: int | str = "auto",
    progress: bool | str = "auto",
) -> BoundResult:
    """A lower confidence bound on f_max: :func:`fmin` of the reflected response.

    Returns
    -------
    BoundResult
        Its ``bound`` is the lower confidence limit.

    References
    ----------
    Lei (2023). Distribution-free inference on the extremum of conditional expectations via
    classification.

    Examples
    --------
    >>> zi.fmax("I(siri > 25) ~ abdomen", fat).bound > 0.4
    True
    """
    return BoundResult(analysis.from_formula(-1, locals()))


def fmin_from_scores(
    y: Any,
    scores: Any,
    *,
    method: MethodName = "auto",
    bounds: tuple[float, float] | None = None,
    alpha: float = 0.05,
    repeats: int = 1,
    min_rows: int | None = None,
    simulations: int = 999,
    rng: seeds.Seed = 0,
) -> BoundResult:
    """:func:`fmin` from scores that predict `y`: the higher the score, the higher its mean.

    The scores must not depend on any of these responses. Cross-validated predictions do, and are
    not valid here. `repeats` redraws only the order of ties.

    Returns
    -------
    BoundResult
        Its ``bound`` is the upper confidence limit.

    References
    ----------
    Lei (2023). Distribution-free inference on the extremum of conditional expectations via
    classification.

    Examples
    --------
    >>> zi.fmin_from_scores(fat.siri > 25, fat.abdomen).bound < 0.1
    True
    """
    return BoundResult(analysis.from_scores(1, locals()))


def fmax_from_scores(
    y: Any,
    scores: Any,
    *,
    method: MethodName = "auto",
    bounds: tuple[float, float] | None = None,
    alpha: float = 0.05,
    repeats: int = 1,
    min_rows: int | None = None,
    simulations: int = 999,
    rng: seeds.Seed = 0,
) -> BoundResult:
    """:func:`fmax` from scores, which are as in :func:`fmin_from_scores`.

    Returns
    -------
    BoundResult
        Its ``bound`` is the lower confidence limit.

    References
    ----------
    Lei (2023). Distribution-free inference on the extremum of conditional expectations via
    classification.

    Examples
    --------
    >>> zi.fmax_from_scores(fat.siri > 25, fat.abdomen).bound > 0.5
    True
    """
    return BoundResult(analysis.from_scores(-1, locals()))
