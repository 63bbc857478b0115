"""Counts with a log link. `y` has the columns count and exposure, which is exp(offset).

Learners predict the rate, and `with_offset` turns that into the expected count.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.errors import DataError
from zipinf.report.numbers import plain
from zipinf.sample.cases import Cases
from zipinf.sample.kinds.base import Kind, Likelihood, StandIn, dispersion
from zipinf.sample.kinds.classes import Classes, two_classes
from zipinf.sample.kinds.numbers import Numbers, raise_zeros

_LARGEST_OFFSET = 100
_LARGEST_ETA = 200
# As in a case-control study, more controls than this for each event would add little.
_CONTROLS = 5


@dataclass(frozen=True, kw_only=True)
class Counts(Kind):
    name = "counts"
    is_tested_as_ratio = True
    criteria = ("poisson_deviance", "mse", "r2", "mae")

    @classmethod
    def of(cls, name: str, counts: Array, offset: Array | None) -> tuple["Counts", Array]:
        if counts.min() < 0:
            raise DataError(f'family="poisson" needs counts, but {name!r} has {counts.min():g}.')
        if offset is None:
            return cls(), np.column_stack([counts, np.ones(len(counts))])
        if np.abs(offset).max() > _LARGEST_OFFSET:
            raise DataError(
                f"The offset reaches {plain(offset[np.abs(offset).argmax()])}, but for counts it "
                "is on the log scale. Write offset(log(exposure))."
            )
        return cls(offset=True), np.column_stack([counts, np.exp(offset)])

    @property
    def scored_as(self) -> Kind:
        return Numbers()

    @property
    def has_dispersion(self) -> bool:
        return True

    def default_criterion(self, outputs: Collection[str]) -> str:
        return "poisson_deviance"

    def fitted_criteria(self) -> tuple[str, ...]:
        return ("poisson_deviance",)

    def fold_groups(self, y: Array) -> Array:
        return (y[:, 0] > 0).astype(int)

    def informative_rows(self, y: Array) -> int:
        return int(np.count_nonzero(y[:, 0]))

    def check_folds(self, y: Array, folds: int) -> None:
        if (rows := self.informative_rows(y)) < folds:
            raise DataError(
                f"The count is above 0 in {rows} rows, too few events for folds={folds}. Use "
                "fewer folds or more data."
            )

    def cases(self, y: Array, weights: Array | None) -> Cases:
        return Cases(y[:, 0], weights)

    def baseline(
        self, y: Array, weights: Array | None, intercept: bool = True, quantile: float | None = None
    ) -> Array:
        events, exposure = np.average(y, axis=0, weights=weights)
        return np.asarray(events / exposure if intercept else 1.0)

    def likelihood(self, y: Array) -> Likelihood:
        return Poisson(y)

    def offsets(self, y: Array) -> Array:
        return np.log(y[:, 1])

    def shift(self, predictions: Array, offsets: Array) -> Array:
        return predictions * np.exp(offsets)

    def misfit(self, y: Array, predictions: Array, weights: Array) -> float:
        return float(scipy.special.kl_div(y[:, 0], predictions * y[:, 1]) @ weights)

    def residuals(self, y: Array, predictions: Array) -> Array:
        return (y[:, 0] - predictions)[:, None]

    def variances(self, y: Array, predictions: Array) -> Array:
        """As in a quasi-Poisson model."""
        return (predictions * dispersion(y[:, 0] - predictions, predictions))[:, None, None]

    def noise(self, y: Array, predictions: Array) -> Array:
        """a μ + b μ², which covers Poisson, quasi-Poisson and negative binomial counts."""
        mean = np.maximum(predictions, 1e-3 * y[:, 0].mean())
        precision = 1 / (1 + mean / mean.mean())
        terms = np.column_stack([precision, precision * mean])
        a, b = scipy.optimize.nnls(terms, precision * (y[:, 0] - mean) ** 2 / mean)[0]
        return a * mean + b * mean**2

    def as_numbers(self, y: Array, weights: Array, fitted: Array) -> tuple[Array, Array]:
        """Observed over expected."""
        expected = self.with_offset(y, fitted)
        return y[:, 0] / expected, expected

    def stand_in(self, y: Array, weights: Array | None, classifier: bool) -> StandIn:
        """The rate, with the exposure as its weight; or events against exposure, as two classes."""
        counts, exposure = y.T
        if classifier:
            level = _CONTROLS * float(self.baseline(y, weights))
            return two_classes(Odds(("exposure", "event"), level=level), counts, level * exposure)
        shares = exposure / exposure.mean() if self.offset else None
        return StandIn(Rates(), np.arange(len(y)), counts / exposure, shares)


@dataclass(frozen=True)
class Rates(Numbers):
    name = "rates"
    link = "log"

    def mend(self, predictions: Array, mean: Array) -> set[str]:
        return raise_zeros(predictions, float(mean))


@dataclass(frozen=True)
class Odds(Classes):
    """Events, against `level` times the exposure. Their odds are the rate over `level`."""

    name = "odds"
    level: float = 1.0

    def mend(self, predictions: Array, mean: Array) -> set[str]:
        predictions *= self.level / np.maximum(1 - predictions, 1e-9)
        return set()


class Poisson(Likelihood):
    """With μ = exposure × exp(η), a row's loss is μ - count × η.

    It is divided by the mean count, so that the fits' tolerances and penalties suit any counts.
    """

    def __init__(self, y: Array) -> None:
        self.y = y

    @cached_property
    def _scaled(self) -> Array:
        """The counts and the exposures, as rows."""
        return np.ascontiguousarray(self.y.T) / (self.y[:, 0].mean() or 1.0)

    def start(self, weights: Array) -> Array:
        events, exposure = self._scaled @ weights
        return np.log([(events or 1.0) / exposure])

    def loss(self, eta: Array, weights: Array) -> float:
        return float(self.curvatures(eta[0], weights).sum() - (self._scaled[0] * weights) @ eta[0])

    def curvatures(self, eta: Array, weights: Array) -> Array:
        return np.exp(np.minimum(eta, _LARGEST_ETA)) * (self._scaled[1] * weights)

    def gradient(self, eta: Array, weights: Array) -> Array:
        return self.curvatures(eta, weights) - self._scaled[0] * weights

    def predictions(self, eta: Array) -> Array:
        return np.exp(np.minimum(eta[..., 0, :], _LARGEST_ETA))
