"""Does a variable matter, given the others, and what is its effect?"""

from collections.abc import Mapping, Sequence
from typing import Any

from zipinf.association.analysis import analyse
from zipinf.association.report import ImportanceResult
from zipinf.crossfit.seeds import Seed
from zipinf.formula.parser import Formula
from zipinf.scoring.measure import Loss


def importance(
    formula: str | Formula,
    data: Any,
    *,
    learner: Any = "linear",
    criterion: str | Loss = "auto",
    each: str | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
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
    rng: Seed = 0,
    n_jobs: int | str = "auto",
    progress: bool | str = "auto",
) -> ImportanceResult:
    """Test whether each variable matters, given the others, and estimate its effect.

    The test finds far smaller effects than :func:`zipper` does, because an effect can be real and
    yet too small to improve predictions clearly. The result also has :func:`zipper`'s gain.

    Parameters
    ----------
    formula : str
        ``"y ~ ."`` to test each variable, or ``"y ~ full(x1 + x2) | reduced(x1)"`` for one test.
        The full model must contain the reduced one.
    data : DataFrame or dict of arrays
        By default, rows with a missing cell in a column that is used are dropped. A list of
        imputed tables is pooled by Rubin's rules.
    learner
        ``"linear"`` tests the term's coefficients in the response's own linear model,
        with robust variances and no seed. ``"lasso"`` and ``"ridge"`` do so with any number of
        columns. ``"stack"`` assumes no form, and also finds curves and interactions. Any other
        learner of :func:`zipper` gives the gains, and joins the stack in that same test.
    criterion, quantile
        How the gain is measured, as in :func:`zipper`. The test is of the mean, whatever they are.
    family, horizon, cause, missing, strata, absorb, time, gap
        As in :func:`zipper`. For ``Surv()``, the test uses all of the follow-up, or if you state a
        horizon, the follow-up until then.
    treatment, control, treated, propensity
        As in :func:`zipper`. The tests are then of whether the treatment's effect varies with each
        term. The report has the average effect, and the effect in each level or third of a term.
    each, groups, folds, repeats, alpha, adjust, cluster, weights, rng, n_jobs, progress
        As in :func:`zipper`.

    Returns
    -------
    ImportanceResult
        A test for each term, and its ``effects()``.

    References
    ----------
    Shah and Peters (2020). *Annals of Statistics*. doi:10.1214/19-AOS1857.

    Pustejovsky and Tipton (2018). *Journal of Business & Economic Statistics*.
    doi:10.1080/07350015.2016.1247004.

    Examples
    --------
    >>> found = zi.importance("siri ~ age + weight + abdomen + wrist", fat).tidy()
    >>> found.term[found.p_adjusted < 0.05].tolist()
    ['weight', 'abdomen', 'wrist']
    >>> zi.importance("siri ~ full(age + abdomen) | reduced(age)", fat, learner="stack").shape
    'line'
    """
    return ImportanceResult(analyse(locals()))
