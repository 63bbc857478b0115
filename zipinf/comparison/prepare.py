"""From a formula, a table and the shared options to a sample and its folds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison import experiment
from zipinf.crossfit.fitting import Candidate
from zipinf.crossfit.folds import FoldRule
from zipinf.crossfit.splitters import Source
from zipinf.errors import ArgumentError, DataError, warn
from zipinf.formula.design import Design, build
from zipinf.formula.parser import Formula
from zipinf.learners.base import Learner
from zipinf.sample.outcomes import Outcome
from zipinf.sample.response import Response
from zipinf.sample.sample import RowLabels, Sample


class Draws(NamedTuple):
    labels: Array
    """Repeats by rows."""
    steadied: bool
    """Whether all repeats but the first were made unasked, on folds that ignore the rows' order."""


@dataclass(frozen=True)
class Prepared:
    design: Design
    response: Response
    sample: Sample
    rule: FoldRule
    repeats: int | None
    """None stands for "auto"."""

    @property
    def scored_labels(self) -> RowLabels:
        labels = RowLabels.of(self.design.table.index, self.design.rows)
        return labels.only(self.sample.kind.scored_rows(self.sample.y))

    def draw(self, candidates: Sequence[Candidate], seed: int, steady: bool) -> Draws:
        """With `steady`, cheap fits are repeated unless the user has said how often."""
        unasked = 1
        if self.repeats is None and steady:
            unasked = experiment.cheap_repeats(self.rule, self.sample, candidates)
        steadied = unasked > 1
        with _blaming_dropped_rows(self.design):
            labels = experiment.draw_folds(
                self.rule,
                self.sample,
                Source.of(self.design),
                len(candidates),
                seed,
                by_place=self.repeats or 1,
                by_content=unasked if steadied else 0,
            )
        return Draws(labels, steadied)


def prepare(
    formula: Formula,
    data: Any,
    *,
    folds: Any,
    repeats: Any,
    cluster: Any,
    weights: Any,
    strata: Any = None,
    family: Any = "auto",
    horizon: Any = None,
    missing: Any = "drop",
) -> Prepared:
    rule, repeats = FoldRule.of(folds), experiment.check_repeats(repeats)
    outcome = Outcome.of(family, horizon)
    design = build(
        formula,
        data,
        {"cluster": cluster, "weights": weights, "strata": strata, "folds": rule.labels},
        allow=("Surv", "cbind", "offset"),
        keep_missing=checks.choice("missing", missing, ("drop", "keep")) == "keep",
    )
    if design.event is not None and strata is not None and cluster is None and weights is None:
        raise ArgumentError(
            "strata= names the strata of a survey, and changes only the variance: all rows would "
            "share one baseline hazard, unlike in a stratified Cox model. To give each level its "
            "own hazard, in proportion to the others', leave out strata= and add factor(...) of "
            "that column to every model. For a survey, give its weights= too."
        )
    with _blaming_dropped_rows(design):
        response = outcome.settle(design)
    return Prepared(design, response, Sample.of(design, response), rule, repeats)


@contextmanager
def _blaming_dropped_rows(design: Design) -> Iterator[None]:
    """What the rows that are left lack may have gone with the others."""
    try:
        yield
    except DataError as error:
        if not design.n_dropped:
            raise
        raise DataError(f"{error} {design.account.notes[0]}") from None


def warn_of(learners: Sequence[Learner]) -> tuple[str, ...]:
    """Give each of the learners' cautions once, and return them for the report."""
    cautions = tuple(dict.fromkeys(filter(None, (learner.caution() for learner in learners))))
    for caution in cautions:
        warn(caution)
    return cautions


def describe_unseen(sample: Sample, folds: Array) -> tuple[str, ...]:
    """A caution for each factor whose levels never occur in two folds, as if they were clusters."""
    cautions = []
    for factor in () if sample.levels is None else sample.levels.factors:
        known = factor.codes >= 0
        homes = np.empty(factor.count, int)
        homes[factor.codes[known]] = folds[0, known]
        if np.array_equal(homes[factor.codes[known]], folds[0, known]):
            cautions.append(
                f"No held-out row has a level of {factor.label} that its training rows have, so "
                "each is given the mean effect. The scores are for new levels, and say nothing of "
                "predictions within a level."
            )
    return tuple(cautions)
