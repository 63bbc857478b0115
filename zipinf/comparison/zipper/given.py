"""The Zipper test from predictions that were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison import options
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.zipper.record import Fits, conclude
from zipinf.comparison.zipper.report import ZipperResult
from zipinf.crossfit import splitters
from zipinf.crossfit.folds import checked, numbered
from zipinf.crossfit.heldout import HeldOut
from zipinf.crossfit.seeds import Seed
from zipinf.errors import ArgumentError, LearnerError
from zipinf.formula.covariates import Covariates
from zipinf.formula.design import Design
from zipinf.learners.plugins.contract import shaped
from zipinf.sample import series
from zipinf.sample.arrays import as_floats, check_aligned, from_arrays
from zipinf.sample.order import content_order
from zipinf.sample.reader import Reader, Reading
from zipinf.sample.sample import Sample
from zipinf.sample.splits import Splits
from zipinf.scoring import measure

_OUTPUTS = ("probabilities",)


def zipper_from_predictions(
    y: Any,
    full: Any,
    reduced: Any,
    *,
    folds: Any = None,
    criterion: str | measure.Loss = "auto",
    margin: float = 0.0,
    method: str = "averaged",
    tau: float | str = "auto",
    variance: str = "auto",
    alpha: float = 0.05,
    adjust: str | None = "holm",
    cluster: Any = None,
    weights: Any = None,
    strata: Any = None,
    time: Any = None,
    family: str = "auto",
    event: Any = None,
    horizon: float | None = None,
    quantile: float = 0.5,
    rho: float | None = None,
    c: float | None = None,
    rng: Seed = 0,
) -> ZipperResult:
    """Compare held-out predictions from models that were trained elsewhere.

    Each prediction must come from a model trained without that row's fold. The other options are
    those of :func:`zipper`.

    Parameters
    ----------
    y : array
        The response.
    full : array
        The full model's predictions. For two classes, the probability of the second in sorted
        order (1, True or "yes"); for more, a column for each class in sorted order. That is
        scikit-learn's order, and it holds for a Categorical too. A DataFrame whose columns are
        named after the classes may have them in any order.
    reduced : array or dict of arrays
        The reduced model's predictions, or those of several named ones.
    folds : array
        Each row's fold label. For models that were fitted without any of these rows, give
        ``folds=1``, and get the ordinary paired test. With several folds the fits' instability is
        unknown, so the variance is doubled unless you state `tau`.
    time : array or False
        Each row's time, for forecasts that were made from earlier rows. They need no `folds`, and
        get Diebold and Mariano's test, with the long-run variance of :func:`zipper`.
    family : {"auto", "poisson", "ordinal"}
        For counts, predict the expected count. Ordered classes have columns from the lowest.
    event, horizon
        If `y` has censored times: each row's status, as in ``Surv(y, event)``, and the time by
        which the predictions are the risk of the event.

    Returns
    -------
    ZipperResult
        A row for each reduced model.

    References
    ----------
    Chen, Jia, Wang and Zou (2024). Zipper: addressing degeneracy in algorithm-agnostic inference.
    *Advances in Neural Information Processing Systems*. arXiv:2306.16852.

    Examples
    --------
    >>> guess = 0.6 * fat.abdomen - 36
    >>> zi.zipper_from_predictions(fat.siri, guess, np.full(252, 19), folds=1).p_value < 0.001
    True
    """
    given = dict(locals())
    settings = options.settings_of(given)
    timing = series.Timing.of(given)
    folds = 1 if folds is None and timing is not None else folds
    if splitters.recognise(folds) or (np.ndim(folds) == 0 and folds != 1):
        raise checks.refuse("folds", folds, "the label of the fold in which each row was held out")
    if isinstance(reduced, Mapping):
        terms = tuple(map(str, reduced))
        models = {"full": full} | {f"reduced[{name!r}]": one for name, one in reduced.items()}
    else:
        terms, models = ("full vs reduced",), {"full": full, "reduced": reduced}
    if not terms:
        raise checks.refuse("reduced", reduced, "predictions, or a dict of them")
    check_aligned(y, models.values())

    labels = folds if np.ndim(folds) else None
    reader = Reader.of(given)
    if (event is None) != (horizon is None):
        raise ArgumentError("For censored times, give both event= and the predictions' horizon=.")
    groupings = {"cluster": cluster, "weights": weights, "strata": strata, "folds": labels}
    design = from_arrays(y, groupings | {"time": timing and timing.time}, event)
    if event is None and reader.family == "auto":
        design = replace(design, y=_in_sorted_order(design.y, as_floats("full", full)))
    response = reader.response(design, None if event is None else _as_covariates(models, design))
    sample = Sample.of(design, response, timing and timing.units(design))
    fold_codes = numbered(design.options.get("folds", np.zeros(len(sample.y))))
    columns = [
        _column(name, values, design, sample.kind.classes) for name, values in models.items()
    ]
    account = design.account
    if timing is not None:
        units = series.with_memory(sample.units, sample.kind.residuals(sample.y, columns[0]))
        sample, account = replace(sample, units=units), series.noted(account, design, units)
    elif time is None and not sample.units.clustered and isinstance(y, pd.Series):
        series.check_undated(design, replace(sample, x=np.column_stack(columns)))
    order = content_order(replace(sample, x=np.column_stack(columns)))
    whole = HeldOut(
        y=sample.y,
        kind=sample.kind,
        units=sample.units,
        splits=Splits(checked(fold_codes, sample.units, fewest_folds=1)[None], order=order),
        predictions=np.stack(columns)[None],
        models=tuple(models),
        notes=({},),
    )
    held = whole.scored()
    fits = Fits(
        formula=None,
        response=response.name,
        terms=terms,
        each=None,
        learners=("given", "given"),
        phrases=("models trained elsewhere", "models trained elsewhere"),
        outputs=_OUTPUTS,
        held=held,
        contrasts=Contrasts.of_pairs([(0, number) for number in range(1, len(models))]),
        same_model=np.zeros(len(terms), bool),
        rows=Reading(design, response, sample).labels.only(whole.scored_rows),
        account=account,
        seed=settings.rng,
    )
    chosen = measure.choose(criterion, sample.kind, _OUTPUTS)
    quantile = options.check_quantile(quantile, chosen)
    measure.check_response(chosen, held.y, held.kind, held.units, held.splits)
    return ZipperResult(conclude(fits, settings, measure.settle(chosen, quantile, held)))


def _in_sorted_order(y: Array | pd.Categorical, full: Array) -> Array | pd.Categorical:
    """Classes as scikit-learn orders them. Numbers are classes if each has its own column."""
    if isinstance(y, pd.Categorical):
        return y.reorder_categories(sorted(y.categories))
    return pd.Categorical(y) if full.ndim == 2 and full.shape[1] > 2 else y


def _as_covariates(models: Mapping[str, Any], design: Design) -> Covariates:
    """Without the covariates, the predictions are what censoring may be seen to depend on."""
    risks = {name: _column(name, values, design, ()) for name, values in models.items()}
    full = risks.pop("full")
    found: Covariates = {"the predictions of full": full}
    for name, reduced in risks.items():
        found[f"the predictions of {name}"] = reduced
        found[f"the gap between full and {name}"] = full - reduced
    return found


def _column(name: str, values: Any, design: Design, labels: Sequence[str]) -> Array:
    classes = list(labels)
    if isinstance(values, pd.DataFrame) and sorted(map(str, values.columns)) == sorted(classes):
        values = values.rename(columns=str)[classes]
    try:
        predictions = shaped(as_floats(name, values), len(design.table), len(classes))
    except LearnerError as error:
        raise ArgumentError(f"{name} does not match y: {error}") from error
    if design.rows is not None:
        predictions = predictions[design.rows]
    if bad := np.count_nonzero(~np.isfinite(predictions)):
        raise ArgumentError(f"{name} has {bad:,} predictions that are NaN or infinite.")
    return predictions
