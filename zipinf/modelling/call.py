"""Fit one model to all the rows."""

from typing import Any

from zipinf.crossfit.seeds import Seed
from zipinf.formula.parser import Formula
from zipinf.modelling.fitting import build
from zipinf.modelling.report import FittedModel


def fit(
    formula: str | Formula,
    data: Any,
    *,
    learner: Any = "linear",
    alpha: float = 0.05,
    cluster: Any = None,
    weights: Any = None,
    strata: Any = None,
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
    rng: Seed = 0,
) -> FittedModel:
    """Fit one model to all the rows, to print it, to predict new rows, or to validate it.

    The options that are not listed here are those of :func:`zipper`.

    Parameters
    ----------
    formula : str
        One model, such as ``"Surv(time, died) ~ ns(age, 3) + nodes"``.
    data : DataFrame or dict of arrays
        The rows to learn from, or a list of imputed tables. Their linear models are pooled by
        Rubin's rules, and the predictions of any others are averaged.
    horizon : float
        For ``Surv()``, the time at which `predict` gives the risk unless it is told another. A Cox
        model uses all of the follow-up, and predicts at any time. Other learners learn the status
        at the horizon, and need one.

    Returns
    -------
    FittedModel
        It can be given to :func:`compare`, with another table.

    Examples
    --------
    >>> model = zi.fit("siri ~ abdomen + wrist", fat[:150])
    >>> model.tidy().term.tolist()
    ['(Intercept)', 'abdomen', 'wrist']
    >>> model.predict(fat[150:]).shape
    (102,)
    """
    return FittedModel(build(locals()))
