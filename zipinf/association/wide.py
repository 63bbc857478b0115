"""The linear model's test when there are too many columns to fit them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from zipinf.association import linear
from zipinf.association.finding import Finding
from zipinf.association.residuals import Residuals
from zipinf.association.scores import SignFlipTests
from zipinf.association.tested import Tested, tested_columns
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.errors import DataError
from zipinf.learners.linear.basis import moments
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

# Of columns that do not matter, a selection lets in about this many for each row.
_CHANCE_COLUMNS = 0.01
_NEW_COLUMNS = 40
_MANY_LEVELS = 10


def capacity(sample: Sample) -> int:
    """How many columns an unpenalised fit may have: a third of the rows, or of the events."""
    return max(1, sample.kind.informative_rows(sample.y) // 3)


def is_wide(sample: Sample, comparison: Comparison) -> bool:
    return comparison.reduced.width > capacity(sample)


def select(columns: Array, target: Array, allowed: Array, most: int) -> Array:
    """Which allowed columns the scaled lasso selects, the strongest first.

    `columns` has a row for each column, with a mean square of 1. The penalty is z σ / √n, where σ
    is the size of the lasso's own residuals.
    """
    from sklearn import config_context
    from sklearn.linear_model import lasso_path

    n = len(target)
    chance = min(0.5, max(_CHANCE_COLUMNS * n, 1) / allowed.sum())
    level = -scipy.special.ndtri(chance / 2) / np.sqrt(n)
    working, slopes, residuals = np.empty(0, int), np.empty(0), target
    last = np.inf
    for _ in range(30):
        penalty = level * max(residuals.std(), 1e-3 * target.std())
        pull = np.where(allowed, np.abs(columns @ residuals) / n, 0)
        pull[working] = 0
        new = np.argsort(-pull, kind="stable")[:_NEW_COLUMNS]
        new = new[pull[new] > 1.01 * penalty]
        settled = not len(new) and (penalty > 0.97 * last or not len(working))
        if settled or np.count_nonzero(slopes) >= most:
            break
        working, last = np.concatenate([working, new]), penalty
        with config_context(skip_parameter_validation=True):
            slopes = lasso_path(
                columns[working].T,
                target,
                alphas=np.array([penalty]),
                coef_init=np.concatenate([slopes, np.zeros(len(new))]),
                precompute=False,
                check_input=False,
                max_iter=10_000,
            )[1][:, 0]
        residuals = target - slopes @ columns[working]
    strongest = np.argsort(-np.abs(slopes), kind="stable")[:most]
    return working[strongest[slopes[strongest] != 0]]


def _with_p_value(finding: Finding, p_value: float) -> Finding:
    """With a larger one. A lone effect's interval is stretched to agree, until |z| is 1."""
    if len(finding.effects) != 1 or finding.effects[0].p_value != finding.p_value:
        return finding._replace(p_value=p_value)
    effect = finding.effects[0]
    df = np.inf if effect.cautious else effect.df
    before, after = -scipy.special.stdtrit(df, np.maximum([effect.p_value, p_value], 1e-100) / 2)
    stretch = max(before / max(after, 1), 1)
    low, high = effect.estimate + stretch * (np.array([effect.low, effect.high]) - effect.estimate)
    std_error = effect.std_error * stretch
    effect = effect._replace(low=low, high=high, p_value=p_value, std_error=std_error)
    return finding._replace(p_value=p_value, effects=(effect,), curves=())


@dataclass(frozen=True)
class WideTests:
    """A job for the runner: the test of each comparison, by number."""

    sample: Sample
    terms: Sequence[Tested]
    plotted: slice
    alpha: float
    ridge_predictions: Array | None = None
    """For ridge regression, each reduced model's held-out predictions."""

    def __call__(self, index: int) -> Finding:
        term = self.terms[index]
        if not is_wide(self.sample, term.comparison):
            return next(linear.find(self.sample, [term], self.plotted, self.alpha))
        finding = self._after_selection(term)
        if self.ridge_predictions is None:
            return finding
        # Selection fails when very many columns matter a little, and ridge when a few matter much.
        dense = self.after_ridge(term.comparison, self.ridge_predictions[index])
        return _with_p_value(finding, dense) if dense > finding.p_value else finding

    def _standardised(self, columns: Array) -> Array:
        """With a row for each column, and scaled by the root of the weights."""
        centre, scale = moments(columns, self.sample.weights)
        standard = (
            (columns - centre[:, None]) / scale[:, None] * np.sqrt(self.sample.units.row_weights)
        )
        return np.ascontiguousarray(standard)

    @cached_property
    def _columns(self) -> Array:
        return self._standardised(self.sample.x.T)

    def _selected(self, targets: Array, model: Model) -> list[Array]:
        allowed = np.zeros(len(self._columns), bool)
        allowed[model.columns] = True
        most = max(1, capacity(self.sample) // (2 * len(targets)))
        return [select(self._columns, target, allowed, most) for target in targets]

    @cached_property
    def _response(self) -> Array:
        kind, y = self.sample.kind, self.sample.y
        value = kind.baseline(y, self.sample.weights)
        predictions = kind.with_offset(y, np.full((len(y), *value.shape), value))
        return self._standardised(kind.residuals(y, predictions).T)

    @cached_property
    def _base(self) -> Model:
        """The model of which every reduced one is a part."""
        return Model(self.terms[0].comparison.reduced.base)

    @cached_property
    def _for_base(self) -> list[Array]:
        return self._selected(self._response, self._base)

    def _after_selection(self, term: Tested) -> Finding:
        """Keep the columns that predict either y or the term, and test as in a linear model."""
        tested, reduced = tested_columns(term.comparison), term.comparison.reduced
        for_y = self._for_base
        if np.isin(np.concatenate(for_y), tested).any():
            for_y = self._selected(self._response, reduced)
        for_x = self._selected(self._columns[list(tested)], reduced)
        kept = self._with_whole_factors(np.concatenate([*for_y, *for_x]), reduced)
        full = Model.of(np.concatenate([kept, tested]))
        if full.width >= len(self.sample.y) - 2:
            return Finding(np.nan)
        narrow = Comparison(term.comparison.name, full, full._replace(drop=tested))
        term = term._replace(comparison=narrow)
        return next(linear.find(self.sample, [term], self.plotted, self.alpha))

    def _with_whole_factors(self, selected: Array, reduced: Model) -> Array:
        """Every level of a factor has an effect, and each is too small a part to be selected.

        So a factor is kept whole: always if it has many levels, and otherwise if any is selected.
        """
        kept, levels = selected, self.sample.levels
        for factor in () if levels is None else levels.factors:
            if factor.count > _MANY_LEVELS or np.isin(factor.columns, selected).any():
                kept = np.union1d(kept, np.intersect1d(factor.columns, reduced.columns))
                if len(kept) >= len(self.sample.y) - 3:
                    raise DataError(
                        f"To allow for {factor.label}, importance() needs all of its levels, and "
                        f"{len(self.sample.y):,} rows are too few for that. Merge its levels, or "
                        "leave it out and give it as cluster=."
                    )
        return kept

    @cached_property
    def _ridge(self) -> tuple[Array, Array]:
        """The principal axes of the base, and how much of each is left by a ridge regression.

        Its penalty gives it as many degrees of freedom as an unpenalised fit may have.
        """
        axes, values, _ = np.linalg.svd(self._columns[self._base.columns].T, full_matrices=False)

        def left(log_penalty: float) -> Array:
            return 1 / (1 + (values / values[0]) ** 2 / np.exp(log_penalty))

        freedom = min(capacity(self.sample), np.sum(1 - left(-20)) - 0.01)
        return axes, left(scipy.optimize.brentq(lambda at: np.sum(1 - left(at)) - freedom, -20, 20))

    def after_ridge(self, comparison: Comparison, predictions: Array) -> float:
        """A ridge residual on the other columns spans the same as one on all the columns."""
        sample, (axes, left) = self.sample, self._ridge
        x = self._columns[list(tested_columns(comparison))].T
        u = (x - axes @ ((1 - left)[:, None] * (axes.T @ x))) / np.sqrt(
            self.sample.units.row_weights
        )[:, None]
        residuals = Residuals.of(sample.kind, sample.y, predictions)
        flips = SignFlipTests(residuals, sample.units)
        return float(flips.p_values(u[None])[0])
