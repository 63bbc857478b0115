"""What reports and messages say of each kind of response."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from zipinf.checks import Array
from zipinf.report.numbers import counted, names, plain
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.binomial import Binomial
from zipinf.sample.kinds.classes import Classes
from zipinf.sample.kinds.counts import Counts
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.ordinal import Ordinal
from zipinf.sample.kinds.shifted import Shifted
from zipinf.sample.kinds.times import Competing, Times
from zipinf.sample.kinds.within import Stratified, Within


@dataclass(frozen=True)
class Words:
    """Those for a number, from which the others differ."""

    kind: Any

    called: ClassVar[str] = "a number"
    """What messages say that such a response is."""
    feature: ClassVar[str] = "mean"
    """What of the response a variable must change in order to matter."""
    scale: ClassVar[str] = "difference"
    """Of the linear model's effects."""
    slope_scale: ClassVar[str] = "difference"
    """Of an average slope."""
    prediction: ClassVar[str] = "That is the prediction."
    """How the linear predictor η gives it."""

    @property
    def linear_name(self) -> str:
        """What reports call the "linear" learner."""
        return "least squares"

    @property
    def when(self) -> str:
        """What a criterion's name needs after it, such as " at time 5"."""
        return ""

    def class_name(self, response: str, code: int) -> str:
        """What a plot calls one of the classes that are scored."""
        return f"{response} = {self.kind.scored_as.classes[code]}"

    def facts(self, y: Array) -> dict[str, Any]:
        """Columns for `glance()`."""
        return {}

    def describe(self, response: str, y: Array) -> list[str]:
        """Sentences that a report needs in order to be read rightly."""
        return []

    def tally(self, response: str, y: Array) -> str:
        """What follows the number of rows in a paper, such as " with 30 events"."""
        return ""

    def censoring(self, scored: bool) -> list[str]:
        """How it was handled, by scores or else by a likelihood, for a methods section."""
        return []

    def describe_scoring(self, y: Array) -> list[str]:
        """Further sentences, which only scores need."""
        return []

    def cautions(self, y: Array) -> list[str]:
        """Sentences that must go wherever a score goes."""
        return []


def _by_weights(horizon: float, whose: str, depends_on: tuple[str, ...]) -> str:
    groups = f" within groups formed from {names(depends_on)}" if depends_on else ""
    return (
        f"Censoring before time {plain(horizon)} was taken to be independent of the event{groups}, "
        f"and allowed for by inverse probability weights from {whose}Kaplan-Meier curve."
    )


class _Shifted(Words):
    called = "a number with an offset"


class _Within(Words):
    called = "a number within absorbed levels"


class _Effects(Words):
    called = "a treatment's effect"
    prediction = "That is the predicted effect."

    @property
    def scale(self) -> str:  # type: ignore[override]
        is_risk = self.kind.event is not None or self.kind.horizon is not None
        return "risk difference" if is_risk else "difference"

    slope_scale = scale  # type: ignore[assignment]

    @property
    def when(self) -> str:
        return "" if self.kind.horizon is None else f" at time {plain(self.kind.horizon)}"

    def describe(self, response: str, y: Array) -> list[str]:
        arms = self.kind.arms
        chance = " to ".join(dict.fromkeys(f"{one:.3g}" for one in (arms.least, arms.most)))
        return [
            *self.kind.described,
            f"Arms of {arms.column}: {arms.treated} ({arms.treated_rows:,} rows, with chance "
            f"{chance}) less {arms.control} ({len(y) - arms.treated_rows:,}).",
            f"Effects are {self.scale}s{self.when}. One that varies on that scale may be constant "
            "as a ratio, and the reverse.",
        ]

    def tally(self, response: str, y: Array) -> str:
        arms = self.kind.arms
        control = len(y) - arms.treated_rows
        return (
            f" ({arms.treated_rows:,} {arms.treated}, {control:,} {arms.control}){self.kind.tally}"
        )

    def censoring(self, scored: bool) -> list[str]:
        if self.kind.horizon is None:
            return []
        return [_by_weights(self.kind.horizon, "each arm's ", self.kind.censored_by)]

    def facts(self, y: Array) -> dict[str, Any]:
        kind, arms = self.kind, self.kind.arms
        facts = {"response": kind.outcome, "event": kind.event, "n_treated": arms.treated_rows}
        facts |= {"treated": arms.treated, "control": arms.control}
        return facts if kind.horizon is None else facts | {"horizon": kind.horizon}


class _Classes(Words):
    called = "classes"
    prediction = "The odds of a class against the first are exp(η), and those of the first are 1."
    scale = "odds ratio"
    slope_scale = "risk difference"

    @property
    def linear_name(self) -> str:
        return "multinomial regression" if len(self.kind.classes) > 2 else "logistic regression"

    def describe(self, response: str, y: Array) -> list[str]:
        classes = self.kind.classes
        if len(classes) > 2:
            return [f"Classes: {names(classes, 10)}."]
        return [f"Event: {response} = {classes[1]}.", f"Events: {int(y.sum()):,}."]

    def tally(self, response: str, y: Array) -> str:
        classes = self.kind.classes
        if len(classes) > 2:
            return f" in {len(classes)} classes"
        return f" with {counted(int(y.sum()), 'event')} ({response} = {classes[1]})"


class _Ordinal(Words):
    called = "ordered classes"
    feature = "mean rank"
    prediction = "The chance of at most a class is 1 / (1 + exp(η − t)), with t its threshold."
    scale = "odds ratio"
    slope_scale = "rank difference"
    linear_name = "proportional odds regression"

    @property
    def _order(self) -> str:
        shown = self.kind.classes
        if len(shown) > 10:
            shown = (*shown[:3], "...", shown[-1])
        return " < ".join(shown)

    def describe(self, response: str, y: Array) -> list[str]:
        return [f"Outcome: {response}, in the order {self._order}."]

    def tally(self, response: str, y: Array) -> str:
        return f" in the classes {self._order}"


class _Counts(Words):
    called = "a count"
    feature = "rate"
    prediction = "The expected count is exp(η)."
    scale = "rate ratio"
    slope_scale = "rate difference"
    linear_name = "Poisson regression"

    def describe(self, response: str, y: Array) -> list[str]:
        return [f"Outcome: {response}, a count,{self.tally(response, y)}."]

    def tally(self, response: str, y: Array) -> str:
        events, exposure = y.sum(axis=0)
        over = f" over an exposure of {plain(exposure)}" if self.kind.offset else ""
        return f" with {plain(events)} events{over}"

    def facts(self, y: Array) -> dict[str, Any]:
        return {"n_events": float(y[:, 0].sum())}


class _Binomial(Words):
    called = "a number of successes"
    prediction = "The chance is 1 / (1 + exp(−η))."
    scale = "odds ratio"
    slope_scale = "risk difference"

    @property
    def linear_name(self) -> str:
        return "logistic regression" if self.kind.labels else "binomial regression"

    def describe(self, response: str, y: Array) -> list[str]:
        if self.kind.labels:
            return words_for(self.kind.scored_as).describe(response, y[:, 0])
        return [
            f"Outcome: {response},{self.tally(response, y)}.",
            "Scores are per trial, and the trials of a row may be dependent.",
        ]

    def tally(self, response: str, y: Array) -> str:
        if self.kind.labels:
            return words_for(self.kind.scored_as).tally(response, y[:, 0])
        return f" with {y[:, 0].sum():,.0f} successes in {self.kind.trials(y):,.0f} trials"

    def class_name(self, response: str, code: int) -> str:
        if self.kind.labels:
            return super().class_name(response, code)
        return self.kind.scored_as.classes[code]

    def facts(self, y: Array) -> dict[str, Any]:
        if self.kind.labels:
            return {"event": self.kind.labels[1]}
        return {"n_events": int(y[:, 0].sum()), "n_trials": int(self.kind.trials(y))}


class _Times(Words):
    called = "a time to event"
    feature = "hazard"
    scale = "hazard ratio"
    slope_scale = "risk difference"
    linear_name = "Cox regression"

    @property
    def when(self) -> str:
        return f" at time {plain(self.kind.horizon)}"

    def describe(self, response: str, y: Array) -> list[str]:
        return [f"Outcome: {response},{self.tally(response, y)}."]

    def tally(self, response: str, y: Array) -> str:
        facts = self.facts(y)
        competing = f", {facts['n_competing']:,} competing events" if "n_competing" in facts else ""
        return f" with {facts['n_events']:,} events{competing} and {facts['n_censored']:,} censored"

    def censoring(self, scored: bool) -> list[str]:
        if scored:
            return [_by_weights(self.kind.horizon, "its ", self.kind.depends_on)]
        return [
            "Censored rows stayed in the risk sets until they were censored, which was taken to be "
            "independent of the event, given the predictors."
        ]

    def describe_scoring(self, y: Array) -> list[str]:
        kind = self.kind
        _, early_events, lost, out_of_reach = kind.counts(y)
        origin = "" if kind.chosen else " (the median event time)"
        among = f", among the {len(y) - out_of_reach:,} rows scored" if out_of_reach else ""
        censoring = "Censoring is taken to be independent of the event time and the covariates."
        if kind.depends_on:
            groups = counted(int(y[:, 2].max()) + 1, "group")
            censoring = (
                f"Censoring depends on {names(kind.depends_on)}. It is taken to be independent of "
                f"the event time within {groups} of rows with like follow-up."
            )
        return [
            f"Horizon: {plain(kind.horizon)}{origin}, with {early_events:,} events by then and "
            f"{lost:,} rows censored earlier{among}.",
            censoring,
        ]

    def cautions(self, y: Array) -> list[str]:
        if not self.kind.out_of_reach(y):
            return []
        reach = self.kind.describe_reach(y)
        return [f"{reach}. The scores leave them out, and are about the other rows."]

    def class_name(self, response: str, code: int) -> str:
        return f"{self.kind.scored_as.classes[code]} by time {plain(self.kind.horizon)}"

    def facts(self, y: Array) -> dict[str, Any]:
        censored, events = (int(np.sum(y[:, 1] == code)) for code in (0, 1))
        return {"horizon": self.kind.horizon, "n_events": events, "n_censored": censored}


class _Stratified(_Times):
    linear_name = "stratified Cox regression"


class _Competing(_Times):
    called = "a time to one of several competing events"
    feature = "cause-specific hazard"
    linear_name = "cause-specific Cox regression"

    def facts(self, y: Array) -> dict[str, Any]:
        return super().facts(y) | {"n_competing": int(np.sum(y[:, 1] > 1))}


_WORDS: dict[type[Kind], type[Words]] = {
    Shifted: _Shifted,
    Within: _Within,
    Effects: _Effects,
    Stratified: _Stratified,
    Ordinal: _Ordinal,
    Classes: _Classes,
    Counts: _Counts,
    Binomial: _Binomial,
    Competing: _Competing,
    Times: _Times,
}


def words_for(kind: Kind) -> Words:
    return next((words for one, words in _WORDS.items() if isinstance(kind, one)), Words)(kind)
