"""A time to an event, censored on the right. `y` has the columns time and event.

If censoring depends on the covariates, a third column has each row's group of `follow_up`.
A prediction is the risk of the event by the horizon.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from zipinf.checks import Array
from zipinf.errors import ArgumentError, DataError, LearnerError
from zipinf.factored import Coordinates, gram
from zipinf.formula.covariates import Covariates
from zipinf.report.numbers import names, plain
from zipinf.sample import follow_up
from zipinf.sample.censoring import OUT_OF_REACH, CensoredCases, Censoring
from zipinf.sample.kinds.base import Kind, Likelihood, StandIn
from zipinf.sample.kinds.classes import Classes
from zipinf.sample.risk_sets import RiskSets, Ties

FEWEST = 5
"""Of the events by the horizon, and of the rows that are followed until it."""
MOST_OUT_OF_REACH = 2 / 3
"""Of the rows. Scores on fewer would be about a corner of the study."""
_LARGEST_ETA = 300
_TINY = 1e-300


def check_risks(risks: Array) -> None:
    """A line fitted to the status may stray from 0 to 1, but not by the whole of that range."""
    if risks.min() < -1 or risks.max() > 2:
        raise LearnerError(
            f"its predictions run from {risks.min():.3g} to {risks.max():.3g}, but must be risks "
            "of the event by the horizon, from 0 to 1. Hazard ratios, linear predictors and "
            "percentages are not."
        )


@dataclass(frozen=True)
class Status(Classes):
    """Whether the event has come by the horizon."""

    name = "status"

    def mend(self, predictions: Array, mean: Array) -> set[str]:
        check_risks(predictions)
        return set()


_STATUS = Status(("no event", "event"))


@dataclass(frozen=True, kw_only=True)
class Times(Kind):
    name = "times"
    needs_intercept = True
    has_risk_sets = True
    is_tested_as_ratio = True
    weighs_classes_equally = True
    criteria: ClassVar[tuple[str, ...]] = (
        "brier",
        "auc",
        "c_index",
        "r2",
        "cross_entropy",
        "deviance",
        "accuracy",
    )

    horizon: float
    chosen: bool = True
    """Whether the user chose the horizon."""
    depends_on: tuple[str, ...] = ()
    """The variables on which censoring depends."""
    marked_by: tuple[str, ...] = ()
    """The variables that set apart the rows that are out of reach."""

    @classmethod
    def of(
        cls,
        time: Array,
        status: Array,
        horizon: float | None,
        covariates: Covariates,
        needs_all: bool = False,
    ) -> tuple[Self, Array]:
        median = float(np.median(time[status == 1]))
        kind = cls(horizon=median, chosen=False) if horizon is None else cls(horizon=horizon)
        if kind.horizon > time.max():
            raise ArgumentError(
                f"horizon={plain(kind.horizon)} is past the end of follow-up, at "
                f"{plain(time.max())}. Give it in the units of the times: the median event time "
                f"is {plain(median)}."
            )
        kind._check_counts(np.column_stack([time, status]), FEWEST, "")
        kind, y = kind._grouped(time, status, covariates, needs_all)
        if kind.out_of_reach(y) > (0 if needs_all else MOST_OUT_OF_REACH * len(y)):
            advice = kind._earlier_horizon(time, status, covariates, needs_all)
            raise DataError(f"{kind.describe_reach(y)}. {advice}")
        kind._check_counts(y, FEWEST, "")
        return kind, y

    def _grouped(
        self, time: Array, status: Array, covariates: Covariates, needs_all: bool
    ) -> tuple[Self, Array]:
        found = follow_up.find(time, status > 0, self.horizon, covariates, needs_all)
        if found is None:
            return self, np.column_stack([time, status])
        kind = replace(self, depends_on=found.depends_on, marked_by=found.marked_by)
        return kind, np.column_stack([time, status, found.groups])

    def _earlier_horizon(
        self, time: Array, status: Array, covariates: Covariates, needs_all: bool
    ) -> str:
        """Advice that names a round horizon which half of the rows could reach, or all of them."""
        most = 0 if needs_all else len(time) / 2
        for share in 0.85 ** np.arange(1, 20):
            horizon = float(f"{share * self.horizon:.2g}")
            kind, y = Times(horizon=horizon)._grouped(time, status, covariates, needs_all)
            if kind.out_of_reach(y) <= most and min(kind.counts(y)[:2]) >= FEWEST:
                return f"Give an earlier one, such as horizon={horizon:.12g}."
        return "No earlier one has enough events. Analyse the rows with long follow-up alone."

    def counts(self, y: Array) -> list[int]:
        """The rows in each of the four `fold_groups`."""
        return np.bincount(self.fold_groups(y), minlength=4).tolist()

    def out_of_reach(self, y: Array) -> int:
        return self.counts(y)[3]

    def describe_reach(self, y: Array) -> str:
        return (
            f"{self.out_of_reach(y):,} of {len(y):,} rows, marked by {names(self.marked_by)}, had "
            f"little or no chance of being followed until the horizon, {plain(self.horizon)}"
        )

    def _check_counts(self, y: Array, least: int, purpose: str) -> None:
        followed, events, _, _ = self.counts(y)
        fewer = ", or fewer folds" if purpose else ""
        if events < least:
            raise DataError(
                f"There are {events} events by the horizon, {plain(self.horizon)}: too few events"
                f"{purpose}, as {least} are needed. Give a later horizon={fewer}. The times run to "
                f"{plain(y[:, 0].max())}."
            )
        if followed < least:
            raise DataError(
                f"There are {followed} rows that outlive the horizon, {plain(self.horizon)}: too "
                f"few{purpose}, as {least} are needed. Give an earlier horizon={fewer}."
            )

    @property
    def scored_as(self) -> Kind:
        return _STATUS

    def scored_rows(self, y: Array) -> Array | None:
        return np.flatnonzero(y[:, 2] != OUT_OF_REACH) if self.out_of_reach(y) else None

    def default_criterion(self, outputs: Collection[str]) -> str:
        return "accuracy" if "labels" in outputs else "brier"

    def fitted_criteria(self) -> tuple[str, ...]:
        return ()

    def fold_groups(self, y: Array) -> Array:
        """0 has no event by the horizon, 1 has it, 2 is unknown and 3 out of reach."""
        time, status = y[:, 0], y[:, 1]
        happened, lost = (
            (status == 1) & (time <= self.horizon),
            (status == 0) & (time < self.horizon),
        )
        strata = np.select([happened, lost], [1, 2], 0)
        return np.where(y[:, 2] == OUT_OF_REACH, 3, strata) if self.depends_on else strata

    def informative_rows(self, y: Array) -> int:
        return int(np.sum(y[:, 1] == 1))

    def check_folds(self, y: Array, folds: int) -> None:
        self._check_counts(y, folds, f" for folds={folds}")

    def _censoring(self, y: Array, weights: Array | None) -> Censoring:
        groups = y[:, 2] if self.depends_on else None
        return Censoring(y[:, 0], y[:, 1], self.horizon, weights, groups)

    def cases(self, y: Array, weights: Array | None) -> CensoredCases:
        return CensoredCases.of(self._censoring(y, weights), weights)

    def baseline(
        self, y: Array, weights: Array | None, intercept: bool = True, quantile: float | None = None
    ) -> Array:
        """Kaplan-Meier's risk, or its mean over the groups."""
        cases = self.cases(y, weights)
        assert cases.weights is not None
        in_reach = cases.censoring.weights[self.fold_groups(y) != 3]
        return np.asarray(cases.y @ cases.weights / in_reach.sum())

    def likelihood(self, y: Array) -> "Cox":
        return Cox(y, self.horizon)

    @staticmethod
    def log_hazards(risks: Array) -> Array:
        """The linear predictor that gives these risks."""
        return np.log(-np.log1p(-np.clip(risks, _TINY, 1 - 1e-16)))[None]

    def for_association(self, y: Array) -> tuple[Kind, Array, float]:
        """A test of the hazard needs no weights for censoring. A stated horizon ends follow-up."""
        time, event = y[:, 0], y[:, 1] == 1
        if self.chosen:
            time, event = np.minimum(time, self.horizon), event * (time <= self.horizon)
        return Times(horizon=self.horizon), np.column_stack([time, event]), 0.0

    def misfit(self, y: Array, predictions: Array, weights: Array) -> float:
        return self.likelihood(y).loss(self.log_hazards(predictions), weights)

    def residuals(self, y: Array, predictions: Array) -> Array:
        """Martingale residuals, if the hazards are proportional."""
        return self.first_residuals(y, predictions[None]).T

    def first_residuals(self, y: Array, predictions: Array) -> Array:
        return -self.likelihood(y).gradient(self.log_hazards(predictions)[0], np.ones(len(y)))

    def as_numbers(self, y: Array, weights: Array, fitted: Array) -> tuple[Array, Array]:
        """Events over expected events, whose weighted residuals are martingale residuals."""
        expected = self.likelihood(y).expected(self.log_hazards(fitted)[0], weights) / weights
        expected = np.maximum(expected, 1e-4 * expected.mean())
        return y[:, 1] / expected, expected

    def stand_in(self, y: Array, weights: Array | None, classifier: bool) -> StandIn:
        """The status at the horizon, where it is known."""
        censoring = self._censoring(y, weights)
        rows = np.flatnonzero(censoring.inverse_chances)
        status = censoring.status[rows].astype(float)
        return StandIn(_STATUS, rows, status, censoring.inverse_chances[rows])


@dataclass(frozen=True, kw_only=True)
class Competing(Times):
    """The status also has 2, 3, ... for events that rule this one out.

    No one likelihood gives its risk, so all learners but "linear" learn the status at the horizon.
    """

    name = "competing"
    criteria = tuple(name for name in Times.criteria if name != "c_index")

    @property
    def has_likelihood(self) -> bool:
        return False


class Cox(Likelihood):
    """The partial likelihood. With r = w exp(η), the loss is Σ w (log Σ_{at risk} r - η) at events.

    It ignores the intercept, which `levels` then sets to the log baseline hazard at the horizon.
    """

    ignores_level = True
    pearson_is_exact = False

    def __init__(self, y: Array, horizon: float, strata: Array | None = None) -> None:
        self.y = y
        self.strata = strata
        self.horizon = horizon

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.y[:, 0], self.y[:, 1] == 1, self.strata)

    @staticmethod
    def risks(eta: Array, weights: Array) -> Array:
        return weights * np.exp(np.clip(eta, -_LARGEST_ETA, _LARGEST_ETA))

    def totals(self, risks: Array, ties: Ties) -> Array:
        """Of each event's risk set, which may be empty if the event itself has no weight."""
        return np.maximum(self.sets.at_risk(risks, ties), _TINY)

    def loss(self, eta: Array, weights: Array) -> float:
        eta = np.clip(eta[0], -_LARGEST_ETA, _LARGEST_ETA)
        ties = self.sets.ties(weights)
        totals = self.totals(self.risks(eta, weights), ties)
        return float(ties.mass @ np.log(totals) - (weights * self.y[:, 1]) @ eta)

    def expected(self, eta: Array, weights: Array) -> Array:
        """Each row's cumulative hazard at its own time, times its weight."""
        ties = self.sets.ties(weights)
        risks = self.risks(eta, weights)
        risks *= self.sets.while_at_risk(ties.mass / self.totals(risks, ties), ties)
        return risks

    def gradient(self, eta: Array, weights: Array) -> Array:
        slopes = self.expected(eta, weights)
        slopes -= weights * self.y[:, 1]
        return slopes

    def curvatures(self, eta: Array, weights: Array) -> Array:
        return self.expected(eta, weights)

    def hessian(self, q: Coordinates, eta: Array, weights: Array) -> Array:
        """The intercept is given some curvature, so that there is an inverse. No slope changes."""
        ties = self.sets.ties(weights)
        risks = self.risks(eta[0], weights)
        means = self.sets.at_risk(np.asarray(q) * risks, ties) / self.totals(risks, ties)
        level = q @ weights / weights.sum()
        pin = max(ties.mass.sum(), 1.0) * np.outer(level, level)
        return gram(q, self.expected(eta[0], weights)) - gram(means, ties.mass) + pin

    def scores(self, q: Coordinates, moves: Array, eta: Array, weights: Array) -> Array:
        return self.scores_over_time(moves[:, 0] @ q, eta[0], weights)

    def scores_over_time(
        self, u: Array, eta: Array, weights: Array, factors: Array | float = 1.0
    ) -> Array:
        """Each row's w ∫ g (u - ū) dM, for each row of `u`. `factors` are g at the events.

        M is the row's martingale, and ū is the mean of u over the risk set.
        """
        sets = self.sets
        compensators, means = self.compensators(u, eta, weights, factors)
        observed = factors * (u[:, sets.events] - sets.tie_means(means))
        scores = -compensators
        scores[:, sets.events] += weights[sets.events] * observed
        return scores

    def compensators(
        self, u: Array, eta: Array, weights: Array, factors: Array | float = 1.0
    ) -> tuple[Array, Array]:
        """Each row's w ∫ g (u - ū) dΛ, which for g = 1 is the Hessian by η times u; and ū."""
        sets, ties = self.sets, self.sets.ties(weights)
        risks = self.risks(eta, weights)
        totals = self.totals(risks, ties)
        jumps, means = factors * ties.mass / totals, sets.at_risk(u * risks, ties) / totals
        integrals = u * sets.while_at_risk(jumps, ties) - sets.while_at_risk(jumps * means, ties)
        return risks * integrals, means

    def jumps(self, eta: Array, weights: Array) -> Array:
        """Of the baseline hazard, at each event."""
        ties = self.sets.ties(weights)
        return ties.mass / self.totals(self.risks(eta, weights), ties)

    def levels(self, eta: Array, weights: Array) -> Array:
        return np.log(
            np.maximum(self.jumps(eta, weights) @ (self.sets.times <= self.horizon), _TINY)
        )

    def predictions(self, eta: Array) -> Array:
        return -np.expm1(-np.exp(np.minimum(eta[..., 0, :], _LARGEST_ETA)))
