"""The effects of terms in the response's own linear model, and their robust tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from zipinf.association import effects, hazards
from zipinf.association.finding import Curve, Effect, Finding, Relation
from zipinf.association.maximum import Maximum
from zipinf.association.profile import Profile
from zipinf.association.span import Span
from zipinf.association.tested import Contrast, Tested, Trace
from zipinf.association.wald import WaldTests
from zipinf.checks import Array
from zipinf.learners.linear.basis import orthonormal
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

_BATCH_CELLS = 1_000_000
# An interval of the cautious test takes some 25 Hessians. A model gets as many as have this many
# operations in one Hessian each, within these limits.
_PROFILE_OPERATIONS = 2e9
_FEWEST_PROFILES, _MOST_PROFILES = 10, 100


def find(
    sample: Sample, terms: Sequence[Tested], plotted: slice, alpha: float
) -> Iterator[Finding]:
    """Each term's finding in turn. Those in a row that share a full model share its fit."""
    for full, sharing in groupby(terms, key=lambda term: term.comparison.full):
        yield from _tests_for(sample)(Span(sample, full), list(sharing), plotted, alpha).findings()


def coefficients(
    sample: Sample, model: Model, contrasts: Sequence[Contrast], alpha: float
) -> tuple[Effect, ...]:
    """Some contrasts of one model, with no test of any term."""
    tests = _tests_for(sample)(Span(sample, model), (), slice(0), alpha)
    return tests.named(contrasts, tests.figures(contrasts, np.arange(len(contrasts))))


def _tests_for(sample: Sample) -> "type[_ByLeastSquares]":
    return _ByLikelihood if sample.kind.has_likelihood else _ByLeastSquares


@dataclass(frozen=True)
class _ByLeastSquares:
    """One fit of the full model answers for all of its terms.

    Directions are columns, in the coordinates of the span for each equation.
    """

    span: Span
    terms: Sequence[Tested]
    plotted: slice
    alpha: float

    @cached_property
    def wald(self) -> WaldTests:
        y = self.span.sample.y
        if self.terms and all(term.comparison.reduced.intercept for term in self.terms):
            y = y - y.mean()
        return WaldTests.of(self.span.design, y, self.span.sample.units)

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The class that each equation is for, if there are several."""
        return ("",)

    def working(self, directions: Array) -> Array:
        """In the coordinates of `wald`."""
        return directions

    def for_each_equation(self, directions: Array) -> Array:
        if len(self.outcomes) == 1:
            return directions
        return np.kron(np.eye(len(self.outcomes)), directions)

    def batches(self, places: Array) -> Iterator[Array]:
        step = max(1, _BATCH_CELLS // len(self.wald.design))
        return (places[start : start + step] for start in range(0, len(places), step))

    def singles(self, directions: Array, owners: Array) -> Array:
        """A row for each direction, with the figures of `Effect`. `owners` are their terms."""
        figures = np.full((directions.shape[1], effects.FIGURES), np.nan)
        for some in self.batches(np.flatnonzero(np.linalg.norm(directions, axis=0) > 0)):
            found = self.wald.estimate(self.working(directions[:, some]).T[..., None])
            figures[some] = effects.figures(found, self.alpha)
        return figures

    def joint(self, lost: Array) -> tuple[float, bool]:
        """A term's p-value, and whether it is the cautious test's."""
        return self.wald.p_value(orthonormal(self.working(self.for_each_equation(lost)))), False

    def drifts(self, lost: Sequence[Array]) -> Array:
        return np.full(len(lost), np.nan)

    @cached_property
    def _shown(self) -> Array:
        return self.span.design[np.arange(len(self.span.design))[self.plotted]]

    def relation(self, term: Tested, lost: Array) -> Relation:
        beta = self.wald.coefficients
        residuals = self.wald.residuals[self.plotted] + self._shown @ (lost @ (beta @ lost))
        leading, axis = self.span.leading(term.comparison, lost, beta)
        return Relation(residuals, self._shown @ leading, axis)

    def figures(self, contrasts: Sequence[Contrast], owners: Array) -> Array:
        """As `singles`, for each equation in turn."""
        directions = np.nan_to_num(self.span.combinations(*effects.as_matrix(contrasts)))
        return self.singles(self.for_each_equation(directions), np.tile(owners, len(self.outcomes)))

    def findings(self) -> Iterator[Finding]:
        span, terms = self.span, self.terms
        contrasts = [contrast for term in terms for contrast in term.contrasts]
        owners = np.repeat(np.arange(len(terms)), [len(term.contrasts) for term in terms])
        figures, owners = self.figures(contrasts, owners), np.tile(owners, len(self.outcomes))

        lost = [span.beyond(term.comparison.reduced) for term in terms]
        drifts = self.drifts(lost)
        for place, term in enumerate(terms):
            found = self.named(term.contrasts, figures[owners == place])
            if not lost[place].shape[1]:
                yield Finding(np.nan, effects=found)
                continue
            if len(found) == lost[place].shape[1] == 1 and not np.isnan(found[0].p_value):
                p_value, cautious = found[0].p_value, found[0].cautious
            else:
                p_value, cautious = self.joint(lost[place])
            curves = [one for trace in term.traces for one in self._curves(trace, term, found)]
            relation = self.relation(term, lost[place])
            yield Finding(p_value, "line", relation, found, tuple(curves), cautious, drifts[place])

    def named(self, contrasts: Sequence[Contrast], figures: Array) -> tuple[Effect, ...]:
        return effects.named(contrasts, self.outcomes, self._against, figures)

    @property
    def _against(self) -> str:
        return "" if len(self.outcomes) == 1 else self.span.sample.kind.classes[0]

    def _curves(self, trace: Trace, term: Tested, found: Sequence[Effect]) -> Iterator[Curve]:
        own = [contrast.columns for contrast in term.contrasts]
        if len(trace.columns) == 1 and trace.columns in own:
            for outcome, effect in zip(
                self.outcomes, found[own.index(trace.columns) :: len(own)], strict=True
            ):
                yield from effects.line(trace, effect, outcome)
            return
        directions = self.span.combinations(trace.columns, trace.weights)
        if np.isnan(directions).any():
            return
        each = np.split(self.for_each_equation(directions), len(self.outcomes), axis=1)
        for outcome, directions in zip(self.outcomes, each, strict=True):
            if self.is_finite(directions):
                yield from effects.curve(
                    trace, self.wald, self.working(directions), self.alpha, outcome
                )

    def is_finite(self, directions: Array) -> bool:
        return True


class _ByLikelihood(_ByLeastSquares):
    """Wald's tests of the maximum, and the cautious test where those fail."""

    @cached_property
    def fit(self) -> Maximum:
        return Maximum(self.span)

    @cached_property
    def wald(self) -> WaldTests:
        return self.fit.wald

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("",) if self.fit.equations == 1 else self.span.sample.kind.classes[1:]

    def working(self, directions: Array) -> Array:
        return self.fit.working(directions)

    def is_finite(self, directions: Array) -> bool:
        return not self.fit.is_infinite(directions).any()

    @cached_property
    def _plain(self) -> WaldTests:
        """The columns alone, which say what more than one unit tells of."""
        return WaldTests.of(
            self.span.design, np.zeros(len(self.span.design)), self.span.sample.units
        )

    def _profile(self, directions: Array, lost: Array) -> Profile | None:
        if not self._plain.told(lost)[0].shape[1]:
            return None
        return Profile(self.fit, directions, self.span.design @ lost)

    def singles(self, directions: Array, owners: Array) -> Array:
        figures = super().singles(directions, owners)
        known = np.flatnonzero(np.linalg.norm(directions, axis=0) > 0)
        infinite = self.fit.is_infinite(directions)
        irregular = infinite.copy()
        for some in self.batches(known):
            working = orthonormal(self.working(directions[:, some]).T[..., None])
            irregular[some] |= self.fit.rests_on_few_events(working)
        figures[infinite, 0] *= np.inf
        figures[irregular, 1:] = np.nan
        figures[irregular, effects.CAUTIOUS] = True

        for place in self._affordable(np.flatnonzero(irregular), owners):
            direction = directions[:, [place]]
            lost = orthonormal(direction.reshape(len(self.outcomes), -1).sum(axis=0)[:, None])
            if profile := self._profile(direction, lost):
                figures[place, : effects.CAUTIOUS] = *profile.interval(self.alpha), profile.p_value
            else:
                figures[place, effects.CAUTIOUS] = False
        return figures

    def _affordable(self, places: Array, owners: Array) -> Array:
        """Those that get an interval. Terms with fewer of them come first, and go whole."""
        rows, size = self.wald.design.shape
        most = _PROFILE_OPERATIONS / ((rows + size) * size**2)
        most = np.clip(most, _FEWEST_PROFILES, _MOST_PROFILES)
        counts = np.bincount(owners[places], minlength=1)
        needed = np.array([counts[counts <= count].sum() for count in counts])
        return places[needed[owners[places]] <= most]

    def joint(self, lost: Array) -> tuple[float, bool]:
        directions = self.for_each_equation(lost)
        working = orthonormal(self.working(directions))
        if self.is_finite(directions) and not self.fit.rests_on_few_events(working[None])[0]:
            return self.wald.p_value(working), False
        profile = self._profile(directions, lost)
        return (profile.p_value, True) if profile else (np.nan, False)

    def drifts(self, lost: Sequence[Array]) -> Array:
        drifts = super().drifts(lost)
        if self.span.sample.kind.has_risk_sets:
            widths = np.array([one.shape[1] * self.is_finite(one) for one in lost])
            for width in set(widths.tolist()) - {0}:
                for some in self.batches(np.flatnonzero(widths == width)):
                    drifts[some] = hazards.drift(self.fit, np.stack([lost[t] for t in some]))
        return drifts

    def relation(self, term: Tested, lost: Array) -> Relation:
        """Its residuals are left to the caller, who has the reduced model's predictions."""
        slopes = self.fit.regression.coefficients[0]
        leading, axis = self.span.leading(term.comparison, lost, slopes)
        return Relation(np.empty(0), self._shown @ leading, axis)
