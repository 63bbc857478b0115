"""The Zipper test from a formula and a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from zipinf.comparison.zipper.fits import fit, pose
from zipinf.comparison.zipper.record import conclude
from zipinf.comparison.zipper.report import ZipperResult
from zipinf.crossfit.seeds import Seed
from zipinf.formula.parser import Formula
from zipinf.scoring.measure import Loss


def zipper(
    formula: str | Formula,
    data: Any,
    *,
    learner: Any = "linear",
    reduced_learner: Any = None,
    criterion: str | Loss = "auto",
    each: str | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    orders: int | str = "auto",
    margin: float = 0.0,
    method: str = "averaged",
    tau: float | str = "auto",
    variance: str = "auto",
    folds: Any = 5,
    repeats: int | str = "auto",
    alpha: float = 0.05,
    adjust: str | None = "holm",
    cluster: Any = None,
    weights: Any = None,
    strata: Any = None,
    absorb: Any = None,
    time: Any = None,
    gap: int | None = None,
    treatment: Any = None,
    control: Any = None,
    treated: Any = None,
    propensity: Any = None,
    family: str = "auto",
    horizon: float | None = None,
    cause: Any = None,
    missing: str = "drop",
    quantile: float = 0.5,
    rho: float | None = None,
    c: float | None = None,
    rng: Seed = 0,
    n_jobs: int | str = "auto",
    progress: bool | str = "auto",
) -> ZipperResult:
    """Test whether the full model predicts better than the reduced one.

    Parameters
    ----------
    formula : str
        ``"y ~ full(x1 + x2) | reduced(x1)"`` for one test, or ``"y ~ ."`` to test each variable.
    data : DataFrame or dict of arrays
        By default, rows with a missing cell in a column that is used are dropped for all models.
        A list of imputed tables is analysed on the same folds, and pooled by Rubin's rules.
    learner, reduced_learner
        ``"linear"``, ``"lasso"``, ``"ridge"``, ``"forest"``, ``"boosting"``, ``"smooth"``,
        ``"stack"``, a statsmodels model class, :class:`Statsmodels`, a scikit-learn style object,
        or a function ``(X_train, y_train, X_test) -> predictions``. The reduced model uses
        `learner` by default.
    criterion : str or function
        ``"mse"`` (the default for numbers), ``"r2"``, ``"mae"``, ``"pinball"``,
        ``"poisson_deviance"``, ``"cross_entropy"`` (the default for classes), ``"deviance"``,
        ``"brier"``, ``"accuracy"``, ``"auc"``, or a function ``(y, predictions) -> loss per row``.
        Times to an event also have ``"c_index"``, and ordered classes ``"rps"``. The default is
        ``"brier"`` for times, ``"poisson_deviance"`` for counts and ``"rps"`` for ordered classes.
    each : {"drop", "add", "shapley"}
        Test each variable that ``reduced`` lacks: by dropping it from ``full``, or by adding it to
        ``reduced``. The default is ``"drop"`` without a ``reduced(...)``, and one test with it.
        ``"shapley"`` averages its gain over all orders of entry, so the gains add up to the whole.
    groups : dict
        Named sets of variables to test in place of single ones.
    orders : int
        The fewest orders of entry that ``"shapley"`` samples. ``"auto"`` uses all if that is cheap.
    margin : float
        The null hypothesis is that the gain is at most this, in the criterion's own units.
    method : str
        ``"averaged"`` scores both models on all held-out rows, and draws nothing but the folds.
        ``"zipper"`` is Chen et al.'s test, with one random zip. Its published rivals are
        ``"split"``, ``"paired-split"``, ``"no-split"``, ``"perturb"`` and ``"expand"``.
    tau : float
        The overlap τ of ``"zipper"``, at least 0 and below 1. ``"averaged"`` takes the variance of
        such a zip. ``"auto"`` chooses from the number of rows for ``"zipper"``, and from the
        instability of the fits for ``"averaged"``.
    variance : {"auto", "null", "full"}
        For ``"zipper"`` and ``"split"``. ``"null"`` is Chen et al.'s. ``"auto"`` uses it only for
        nested linear models that are scored by the loss they were fitted with, as it is too small
        for others.
    folds
        A count, an array of fold labels, a column's name, a scikit-learn splitter, or a list of
        (training rows, test rows).
    repeats : int
        Draw the folds this many times, and average. For ``"averaged"``, ``"auto"`` makes from 2 to
        10 draws, the more the smaller the table. They measure how unstable the fits are.
    alpha : float
        The level of the tests, and one less that of the two-sided intervals.
    adjust : {"holm", "bonferroni", "bh", "by", "none"}
        The adjustment for testing several variables.
    cluster, weights : column name or array
        Groups of dependent rows, and sampling weights.
    strata : column name or array
        A survey's strata. Clusters are taken to be numbered within them.
    absorb : column name, array, or a list of up to three
        Give each level its own intercept in every model, so that gains are within levels. For
        ``Surv()``, each level has its own baseline hazard.
    time : column name, array or False
        Train on the past, score on the future, and use a long-run variance. Rows that share a time
        are one unit. ``False`` states that dated rows are independent.
    gap : int
        How many distinct times to leave out before each block that is scored: h, for a response
        that lies h steps ahead. The default is 0, or h if it is a predictor's value h steps later.
    treatment, control, treated, propensity
        A randomised trial's arms and chances, as in :func:`fmin`. The models then predict the
        treatment's effect on the response, as a difference in its mean or its risk.
    family : {"auto", "poisson", "ordinal", "gaussian", "binomial"}
        Whether the response is a count, or ordered classes. ``Surv(time, event)`` and
        ``cbind(successes, failures)`` need no family.
    horizon : float
        For ``Surv()``, the time by which the event is predicted. By default the median event time.
        Rows that could not have been followed so long are left out of the scores.
    cause
        For competing risks, the value of the status that is the event. The status 0, or a
        Categorical's first level, is censoring, and the other values compete.
    missing : {"drop", "keep"}
        ``"keep"`` keeps the rows in which only predictors are missing. Learners that accept NaN
        get it, and the others get the training rows' median and an indicator.
    quantile : float
        The quantile of ``criterion="pinball"``.
    rho, c : float
        The noise of ``"perturb"`` and the expansion of ``"expand"``. By default ρ is chosen by
        further fits, and c is the standard deviation of the full model's loss.
    rng : int, Generator or None
        Seeds the folds, the zips and every unseeded learner.
    n_jobs : int
        Workers for the fits. ``"auto"`` uses all cores for long work. No result depends on it.
    progress : bool
        ``"auto"`` shows a bar for long work in a terminal or notebook.

    Returns
    -------
    ZipperResult
        A row for each test, with the held-out predictions.

    References
    ----------
    Chen, Jia, Wang and Zou (2024). Zipper: addressing degeneracy in algorithm-agnostic inference.
    *Advances in Neural Information Processing Systems*. arXiv:2306.16852.

    Examples
    --------
    >>> result = zi.zipper("siri ~ full(age + weight + abdomen) | reduced(age + weight)", fat)
    >>> result.p_value < 0.001
    True
    >>> zi.zipper("siri ~ age + weight + abdomen", fat).tidy().term.tolist()
    ['age', 'weight', 'abdomen']
    """
    # The question holds the design, which is as large as the table, and is freed at once.
    fits, settings, measure = fit(pose(locals()))[:3]
    return ZipperResult(conclude(fits, settings, measure))


DEFAULTS: dict[str, Any] = zipper.__kwdefaults__ or {}
