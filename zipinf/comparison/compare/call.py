"""Score several models on the same rows and folds."""

from collections.abc import Mapping, Sequence
from typing import Any

from zipinf.comparison.compare.analysis import analyse
from zipinf.comparison.compare.report import CompareResult
from zipinf.crossfit.seeds import Seed
from zipinf.scoring.measure import Loss


def compare(
    models: Mapping[Any, Any] | Sequence[Any],
    data: Any,
    *,
    criteria: str | Loss | Sequence[str | Loss] = "auto",
    threshold: float | None = None,
    better: str | None = None,
    reference: Any = None,
    by: Any = None,
    learner: Any = "linear",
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
    horizon: float | Sequence[float] | None = None,
    cause: Any = None,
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
        Maps each model's name to a formula, or to ``(formula, learner)``, which is cross-validated.
        A model from :func:`fit`, and ``"y ~ given(column)"`` for predictions that were made
        elsewhere, are validated as they are. All must have the same response. A list names itself.
    data : DataFrame or dict of arrays
        By default, rows with a missing cell in a column that any model uses are dropped for all.
        A list of imputed tables is pooled by Rubin's rules.
    criteria : str, function or list
        Any of :func:`zipper`'s. The default is the AUC, the Brier score and the cross-entropy
        (log loss) for classes, and the mean squared error and R² for numbers. Times to an event
        get the AUC and the Brier score at the horizon. There are also ``"net_benefit"``, and
        ``"calibration_slope"``, ``"oe_ratio"`` and ``"ici"``, which have no gains.
    threshold : float
        For ``"net_benefit"``, the risk from which a row would be treated. In a trial, the
        predicted benefit that treatment must exceed to be advised: its cost, by default 0.
    better : {"higher", "lower"}
        With `treatment`, which way the response is good. It adds the criteria ``"advice_vs_none"``
        and ``"advice_vs_all"``: the gain from treating by a model's advice, over treating no one
        or everyone.
    by : column name or array
        Score each group of rows by itself. The models are still fitted to all the rows.
    horizon : float or list
        As in :func:`zipper`. Each of several gets its own rows of the table.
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
    return CompareResult(analyse(locals()))
