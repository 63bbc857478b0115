"""The test of E[y | x, Z] = E[y | Z], by four families of directions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zipinf.association import guard, learned
from zipinf.association.covariates import Covariates
from zipinf.association.directions import Shapes, standard_ranks
from zipinf.association.finding import COMBINED, RESIDUAL, Finding, Relation
from zipinf.association.linear import tested_columns
from zipinf.association.means import as_mean
from zipinf.association.residuals import Residuals, ResponseFit, regress
from zipinf.association.scores import SignFlipTests
from zipinf.checks import Array
from zipinf.comparison.plan import Comparison
from zipinf.learners.penalised import Smoother
from zipinf.learners.quick_trees import ROWS_FOR_TREES
from zipinf.multiplicity import simes
from zipinf.sample.kinds.base import Kind
from zipinf.sample.sample import Sample
from zipinf.sample.splits import Splits

# Each set of directions has a share of the level. `line_share` gives the line's.
_SHARES = {
    "bend": 0.08,
    "wave": 0.12,
    "slope": 0.16,
    "corner": 0.16,
    "three-way": 0.03,
    "learned": 0.05,
}
# A term of more columns than this gets no curves or interactions, and a line only for indicators.
_FEW_COLUMNS = 8
_MOST_INDICATORS = 60
# Of many covariates, those most related to the response modify the term.
_MOST_MODIFIERS = 50
_MOST_PAIRED = 10
_MOST_CELLS = 50_000_000
# A direction that keeps less than this of its size is rounding or approximation error.
_NOTHING_LEFT = 1e-4
_MOST_LEVERAGE = 2 / 3


class _Trial(NamedTuple):
    """The tests of one set of directions, which share its part of the level equally."""

    shape: str
    share: float
    p_values: Array
    along: Array
    """What to plot the residuals against, for the term's columns with unit variance."""
    modifiers: Array | None = None
    """For each test of an interaction, the place of its modifier. The prediction's is -1."""
    overlapping: Array | None = None
    """The directions, as columns, if a plain line or curve would also show in them."""

    @property
    def share_each(self) -> float:
        return self.share / len(self.p_values)


def line_share(units: int) -> float:
    """0.4 of the level, rising to 0.85 in tables that are too small to show other shapes."""
    return float(np.clip(1.1 - units / 130, 0.4, 0.85))


def _scaled(columns: Array) -> Array:
    deviations = columns - columns.mean(axis=0)
    scale = deviations.std(axis=0)
    return deviations / np.where(scale > 1e-12 * np.abs(columns).max(axis=0), scale, np.inf)


def _two_valued(columns: Array) -> Array:
    return np.all((columns == columns.min(axis=0)) | (columns == columns.max(axis=0)), axis=0)


@dataclass
class _Term:
    covariates: Covariates
    x: Array
    """The term's columns, standardised."""
    response: ResponseFit
    flips: SignFlipTests
    splits: Splits

    @cached_property
    def has_line(self) -> bool:
        most = _MOST_INDICATORS if _two_valued(self.x).all() else _FEW_COLUMNS
        return self.x.shape[1] <= most or not self.can_learn

    @property
    def can_learn(self) -> bool:
        return len(self.x) >= ROWS_FOR_TREES

    @cached_property
    def cleared(self) -> list[guard.Cleared]:
        return [guard.clear(self.covariates, column) for column in self.x.T]

    @cached_property
    def u(self) -> Array:
        residuals = self.x
        if self.has_line:
            residuals = np.column_stack([column.residual for column in self.cleared])
        u = self.response.smoother.residuals(residuals)
        return np.where(u.std(axis=0) > _NOTHING_LEFT, u, 0.0)

    def balance(self, directions: Array, smoother: Smoother | None = None) -> Array:
        """Take out of each column what the close fits of x and y can form from Z."""
        left = directions if smoother is None else smoother.residuals(directions)
        left = self.response.smoother.residuals(left)
        return np.where(left.std(axis=0) > _NOTHING_LEFT * directions.std(axis=0), left, 0.0)

    def beyond_line(self, directions: Array, smoother: Smoother) -> Array:
        return self.apart_from(self.u, self.balance(directions, smoother))

    def apart_from(self, others: Array, directions: Array) -> Array:
        """Make directions orthogonal to others. One that nearly lies among them becomes 0."""
        weighted = others.T * self.covariates.weights
        slopes = np.linalg.pinv(weighted @ others, 1e-10) @ (weighted @ directions)
        left = directions - others @ slopes
        return np.where(left.std(axis=0) > 0.05 * directions.std(axis=0), left, 0.0)

    @cached_property
    def modifier_places(self) -> Array:
        z, fitted = self.covariates.z, self.response.predictions.reshape(len(self.x), -1)
        strength = np.linalg.norm(_scaled(z).T @ fitted, axis=1)
        most = np.clip(_MOST_CELLS // (8 * self.x.size), 1, _MOST_MODIFIERS)
        strongest = np.argsort(-strength, kind="stable")[:most]
        return strongest[strength[strongest] > 0]

    def trials(self) -> Iterator[_Trial]:
        if self.has_line:
            share = line_share(self.covariates.units.count)
            beside_others = sum(_SHARES.values()) * share / (1 - share)
            yield _Trial("line", beside_others, self.flips.p_values(self.u[None]), self.u)
        if self.x.shape[1] <= _FEW_COLUMNS:
            yield from self._curves()
            if len(self.modifier_places):
                yield from self._interactions()
        if self.can_learn:
            yield self._learned()

    @cached_property
    def shapes(self) -> dict[int, Shapes]:
        """For the columns that are numbers, or for a lone indicator."""
        chosen = ~_two_valued(self.x) | (self.x.shape[1] == 1)
        places = np.flatnonzero(chosen).tolist()
        return {j: Shapes(self.x[:, j], self.cleared[j].expected) for j in places}

    def _curves(self) -> Iterator[_Trial]:
        for j, shapes in self.shapes.items():
            smoother, along = self.cleared[j].smoother, self.x[:, [j]]
            sets = {"bend": shapes.bends(), "wave": shapes.waves()}
            for name, curves in sets.items():
                if curves.shape[1]:
                    curves = self.beyond_line(curves, smoother)
                    tests = curves.T[:, :, None] if name == "bend" else curves[None]
                    share = _SHARES[name] / len(self.shapes)
                    yield _Trial("curve", share, self.flips.p_values(tests), along)

    def _interactions(self) -> Iterator[_Trial]:
        places = self.modifier_places
        ranks = standard_ranks(self.covariates.z[:, places])
        fitted = self.response.predictions.reshape(len(self.x), -1)[:, -1:]
        p_values = self._slopes(np.hstack([ranks, standard_ranks(fitted)]))
        yield _Trial("interaction", _SHARES["slope"], p_values, self.u, np.append(places, -1))

        first, second = np.triu_indices(min(len(places), _MOST_PAIRED), 1)
        if len(first):
            p_values = self._slopes(ranks[:, first] * ranks[:, second])
            yield _Trial("interaction", _SHARES["three-way"], p_values, self.u, places[first])

        yield from self.corners(ranks)

    def corners(self, ranks: Array) -> Iterator[_Trial]:
        """A step of x, within the upper or the lower half of a modifier."""
        places = self.modifier_places
        halves = np.hstack([ranks > 0, ranks <= 0])
        for j, shapes in self.shapes.items():
            steps = shapes.steps()
            corners = (steps[:, :, None] * halves[:, None, :]).reshape(len(steps), -1)
            corners = self.balance(corners, self.cleared[j].smoother)
            yield _Trial(
                "interaction",
                _SHARES["corner"] / len(self.shapes),
                self.flips.p_values(corners.T[:, :, None]),
                self.u[:, [j]],
                np.tile(places, 2 * steps.shape[1]),
                corners,
            )

    def _slopes(self, modifiers: Array) -> Array:
        """For each modifier, a test of its products with the columns of u."""
        products = [
            self.beyond_line(modifiers * u[:, None], column.smoother)
            for u, column in zip(self.u.T, self.cleared, strict=True)
        ]
        return self.flips.p_values(np.stack(products).T)

    def _learned(self) -> _Trial:
        expected, smoother = self.x - self.u, None
        if self.has_line:
            expected = np.column_stack([column.expected for column in self.cleared])
            smoother = self.cleared[0].smoother
        each = [
            learned.learn(self.covariates, self.x, expected, r, self.splits)
            for r in self.flips.residuals.values.T
        ]
        direction = self.balance(np.column_stack(each), smoother)
        p_value = self.flips.one_sided(direction)
        overlapping = direction if self.has_line else None
        return _Trial(
            "learned", _SHARES["learned"], np.array([p_value]), direction[:, :1], None, overlapping
        )

    def strongest(self, trials: list[_Trial]) -> _Trial:
        """The trial that names the shape. It must owe its evidence to no simpler shape."""
        place = int(np.argmin([trial.p_values.min() / trial.share_each for trial in trials]))
        best = trials[place]
        if best.overlapping is None:
            return best
        simpler = np.hstack([self.u, *(self.balance(s.waves()) for s in self.shapes.values())])
        own = self.apart_from(simpler, best.overlapping)
        rescored = best._replace(p_values=self.flips.p_values(own.T[:, :, None]), overlapping=None)
        return self.strongest([*trials[:place], rescored, *trials[place + 1 :]])


def leverage_inflation(term: _Term, kind: Kind, y: Array) -> float:
    """1 / (1 - h), with h the smooth fit's leverage on the line's scores, from 0 to 2/3.

    A row's fitted residual is 1 - h times its held-out one, so h comes from regressing the
    scores of the first on those of the second.
    """

    def scores(predictions: Array) -> Array:
        weighted = kind.residuals(y, predictions) * term.covariates.weights[:, None]
        products = weighted[:, :, None] * term.u[:, None, :_FEW_COLUMNS]
        return term.covariates.units.totals(products, axis=0)

    without, within = scores(term.response.smooth_held_out), scores(term.response.smooth_fitted)
    slope = np.sum(without * within) / (np.sum(without**2) or 1.0)
    leverage = float(np.clip(1 - slope, 0, _MOST_LEVERAGE))
    return 1 / (1 - leverage)


@dataclass(frozen=True)
class FlexibleTests:
    """A job for the runner: the test of each comparison, by number."""

    sample: Sample
    comparisons: Sequence[Comparison]
    plotted: slice
    splits: Splits
    further: Array | None = None
    """Another learner's held-out predictions for each reduced model, to join the stack."""

    def __call__(self, index: int) -> Finding:
        comparison = self.comparisons[index]
        sample, sizes = as_mean(self.sample, comparison)
        kind, y, columns = sample.kind, sample.y, comparison.reduced.columns
        covariates = Covariates(sample.x[:, columns], sample.units)
        raw = sample.x[:, tested_columns(comparison)]
        raw = raw[:, covariates.fail_to_span(_scaled(raw))]
        x = _scaled(raw)
        if not x.shape[1]:
            return Finding(np.nan)

        further = None if self.further is None else self.further[index]
        response = regress(covariates, kind, y, self.splits, further)
        if sizes is None:
            residuals = Residuals.of(kind, y, response.predictions)
        else:
            residuals = Residuals.of_means(y, response.predictions, sizes)
        flips = SignFlipTests(residuals, sample.units)
        term = _Term(covariates, x, response, flips, self.splits)
        if not term.u.any():
            return Finding(np.nan)
        term.flips = replace(flips, inflation=leverage_inflation(term, kind, y))

        trials = list(term.trials())
        p_values = np.concatenate([trial.p_values for trial in trials])
        shares = np.concatenate([np.full(len(t.p_values), t.share_each) for t in trials])
        best = term.strongest(trials)
        r = kind.residuals(y, response.predictions)[:, 0] * (1 if sizes is None else sizes)
        relation = self._relation(term, best, r, raw, columns)
        return Finding(simes(p_values, shares), best.shape, relation)

    def _relation(
        self, term: _Term, best: _Trial, r: Array, raw: Array, columns: Array
    ) -> Relation:
        sample, predictions, rows = self.sample, term.response.predictions, self.plotted
        if best.shape == "learned":
            along, axis = best.along[:, 0], "The direction that trees learnt for {}"
        elif raw.shape[1] > 1 and best.shape == "curve":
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
            name, values = "prediction", predictions.reshape(len(r), -1)[:, -1:]
        else:
            name, values = sample.names[columns[place]], term.covariates.z[:, [place]]
        return relation._replace(upper=standard_ranks(values)[rows, 0] > 0, modifier=name)
