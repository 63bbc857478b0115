"""The test of E[y | x, Z] = E[y | Z], by four families of directions, and the term's slopes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from zipinf.association.covariates import Covariates
from zipinf.association.directions import standard_ranks
from zipinf.association.finding import COMBINED, RESIDUAL, Finding, Relation
from zipinf.association.means import Means, as_means, with_ratios
from zipinf.association.residuals import Residuals, ResponseFit, regress
from zipinf.association.scores import HazardTests, SignFlipTests
from zipinf.association.slopes import Slopes
from zipinf.association.term import OF_EFFECTS, OF_MEANS, Term, Trial, leverage_inflation, scaled
from zipinf.association.tested import Tested, tested_columns
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.multiplicity import simes
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.times import Cox, Times
from zipinf.sample.sample import Sample
from zipinf.sample.splits import Splits


class _Regressed(NamedTuple):
    """A term and a response, with the covariates taken out of both."""

    term: Term
    sample: Sample
    columns: Array
    """Those of the term that the covariates do not span."""

    @property
    def r(self) -> Array:
        return self.sample.kind.residuals(self.sample.y, self.term.response.predictions)


def _by_variable(sample: Sample, columns: Array) -> list[Array]:
    places: dict[tuple[str, ...], list[int]] = {}
    for place, column in enumerate(columns):
        places.setdefault(sample.sources[column].variables, []).append(place)
    return [np.array(own) for own in places.values()]


def _regressed(
    means: Means, comparison: Comparison, splits: Splits, further: Array | None = None
) -> _Regressed | None:
    """None if the covariates leave nothing of the term."""
    sample, sizes = means.sample, means.sizes
    kind, y = sample.kind, sample.y
    covariates = Covariates(sample.x[:, comparison.reduced.columns], sample.units)
    columns = np.array(tested_columns(comparison), int)
    columns = columns[covariates.fail_to_span(scaled(sample.x[:, columns]))]
    if not len(columns):
        return None

    response = regress(covariates, kind, y, splits, further)
    if sizes is None:
        residuals = Residuals.of(kind, y, response.predictions)
    else:
        residuals = Residuals.of_means(y, response.predictions, sizes)
    flips = SignFlipTests(residuals, sample.units)
    x, variables = scaled(sample.x[:, columns]), _by_variable(sample, columns)
    emphasis = OF_EFFECTS if isinstance(kind, Effects) else OF_MEANS
    term = Term(covariates, x, variables, response, flips, splits, means.rough, emphasis)
    if not term.u.any():
        return None
    term.flips = replace(flips, inflation=leverage_inflation(term, kind, y))
    return _Regressed(term, sample, columns)


def within_risk_sets(
    flips: SignFlipTests, sample: Sample, risks: Array, response: ResponseFit
) -> SignFlipTests:
    return HazardTests(
        flips.residuals,
        flips.units,
        flips.inflation,
        cox=Cox(sample.y, np.inf),
        eta=Times.log_hazards(with_ratios(risks, response.predictions))[0],
        weights=sample.units.row_weights,
        smoother=response.smoother,
    )


@dataclass(frozen=True)
class FlexibleTests:
    """A job for the runner: the finding for each term, by number."""

    sample: Sample
    terms: Sequence[Tested]
    plotted: slice
    alpha: float
    splits: Splits
    further: Array | None = None
    """Another learner's held-out predictions for each reduced model, to join the stack."""
    outcomes: tuple[Sample, Array] | None = None
    """What `as_outcomes` gives, if the slopes are of that and not of what is tested."""

    def __call__(self, index: int) -> Finding:
        comparison = self.terms[index].comparison
        means = as_means(self.sample, comparison)
        further = None if self.further is None else self.further[index]
        regressed = _regressed(means, comparison, self.splits, further)
        if regressed is None:
            return Finding(np.nan)
        term = regressed.term
        if means.rough is not None and self.sample.kind.has_risk_sets:
            term.flips = within_risk_sets(term.flips, self.sample, means.rough, term.response)

        trials = list(term.trials())
        p_values = np.concatenate([trial.p_values for trial in trials])
        shares = np.concatenate([np.full(len(t.p_values), t.share_each) for t in trials])
        best = term.strongest(trials)
        r = regressed.r[:, 0] * (1 if means.sizes is None else means.sizes)
        raw = self.sample.x[:, regressed.columns]
        relation = self._relation(term, best, r, raw, comparison.reduced.columns)
        finding = Finding(simes(p_values, shares), best.shape, relation)

        if self.outcomes is not None:
            sample, rows = self.outcomes
            regressed = _regressed(Means(sample), comparison, self.splits.among(rows))
        wanted = self.terms[index].contrasts or self.terms[index].traces
        if regressed is None or not regressed.term.has_line or not wanted:
            return finding
        return self._with_slopes(finding, regressed, self.terms[index])

    def _with_slopes(self, finding: Finding, regressed: _Regressed, tested: Tested) -> Finding:
        term, sample, columns = regressed
        r, outcomes = regressed.r, sample.kind.classes if sample.classes > 2 else ("",)
        if sample.classes > 2:
            r = np.column_stack([-r.sum(axis=1), r])
        slopes = Slopes(term, r, outcomes, columns.tolist(), sample.x[:, columns], self.alpha)
        if tested.contrasts:
            finding = finding._replace(effects=slopes.effects(tested.contrasts))
        if len(columns) > 1 or not tested.traces:
            return finding
        return finding._replace(curves=tuple(slopes.curves(sample.names[columns[0]])))

    def _relation(self, term: Term, best: Trial, r: Array, raw: Array, columns: Array) -> Relation:
        sample, rows = self.sample, self.plotted
        if best.shape == "learned":
            along, axis = best.along[:, 0], "The direction that trees learnt for {}"
        elif raw.shape[1] > 1 and best.shape == "curve" and best.along.shape[1] == 1:
            along, axis = best.along[:, 0], "A column of {}, standardised"
        elif raw.shape[1] > 1:
            along, axis = best.along @ np.linalg.lstsq(best.along, r, rcond=1e-6)[0], COMBINED
        elif best.shape == "curve":
            along, axis = raw[:, 0], "{}"
        else:
            along, axis = best.along[:, 0] * raw.std(), RESIDUAL
        relation = Relation(r[rows].copy(), along[rows].copy(), axis)
        if best.modifiers is None:
            return relation
        place = best.modifiers[best.p_values.argmin()]
        if place < 0:
            name, values = "prediction", term.predicted
        else:
            name, values = sample.names[columns[place]], term.covariates.z[:, [place]]
        return relation._replace(upper=standard_ranks(values)[rows, 0] > 0, modifier=name)
