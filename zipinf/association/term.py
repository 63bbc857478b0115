"""One term's directions, given the covariates, and the tests of the residuals along them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from zipinf.association import guard, learned, ties
from zipinf.association.covariates import Covariates
from zipinf.association.directions import Shapes, standard_ranks
from zipinf.association.residuals import ResponseFit
from zipinf.association.scores import SignFlipTests
from zipinf.checks import Array
from zipinf.learners.penalised import Smoother
from zipinf.learners.quick_trees import ROWS_FOR_TREES
from zipinf.sample.kinds.base import Kind
from zipinf.sample.splits import Splits

# A term of several variables has these too, and gives each variable a part of the line's share.
_PRODUCTS, _OWN_CORNERS, _BENDS_TOGETHER = 0.16, 0.16, 0.06
# A term of more columns than this has the learned direction alone.
_MOST_COLUMNS = 60
# More columns than this are not multiplied, all together, by a covariate or by another variable.
_FEW_COLUMNS = 8
_MOST_PRODUCTS = 200
# Of many covariates, those most related to the response modify the term.
_MOST_MODIFIERS = 50
_MOST_PAIRED = 10
_MOST_CELLS = 50_000_000
# A direction that keeps less than this of its size is rounding or approximation error.
_NOTHING_LEFT = 1e-4
_MOST_LEVERAGE = 2 / 3


class Emphasis(NamedTuple):
    """Each set of directions has a share of the level. `line_share` gives the line's."""

    shares: dict[str, float]
    steps: tuple[float, ...]
    """The quantiles at which x may step."""


OF_MEANS = Emphasis(
    {"bend": 0.08, "wave": 0.12, "slope": 0.16, "corner": 0.16, "three-way": 0.03, "learned": 0.05},
    (0.15, 0.5, 0.85),
)
OF_EFFECTS = Emphasis(
    {"bend": 0.12, "wave": 0.03, "step": 0.13, "slope": 0.17, "corner": 0.15}, (1 / 3, 2 / 3)
)
"""A trial can show only simple variation, and its report has each number's thirds."""


class Trial(NamedTuple):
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


def scaled(columns: Array) -> Array:
    deviations = columns - columns.mean(axis=0)
    scale = deviations.std(axis=0)
    return deviations / np.where(scale > 1e-12 * np.abs(columns).max(axis=0), scale, np.inf)


def _two_valued(columns: Array) -> Array:
    return np.all((columns == columns.min(axis=0)) | (columns == columns.max(axis=0)), axis=0)


@dataclass
class Term:
    covariates: Covariates
    x: Array
    """The term's columns, standardised."""
    variables: list[Array]
    """The places of each variable's columns among those."""
    response: ResponseFit
    flips: SignFlipTests
    splits: Splits
    rough: Array | None = None
    """As in `Means`."""
    emphasis: Emphasis = OF_MEANS

    @property
    def predicted(self) -> Array:
        """The response as one column, which may modify the term. A fitted ratio alone is noise."""
        fitted = self.response.predictions.reshape(len(self.x), -1)[:, -1:]
        return fitted if self.rough is None else fitted * self.rough[:, None]

    @cached_property
    def has_line(self) -> bool:
        return self.x.shape[1] <= _MOST_COLUMNS or not self.can_learn

    @property
    def can_learn(self) -> bool:
        return len(self.x) >= ROWS_FOR_TREES

    @cached_property
    def cleared(self) -> list[guard.Cleared]:
        return [guard.clear(self.covariates, column) for column in self.x.T]

    @cached_property
    def unexplained(self) -> Array:
        """The term less held-out predictions of it, or for a very wide one, less a smooth fit."""
        if not self.has_line:
            return self.response.smoother.residuals(self.x)
        return self.x - np.column_stack([column.expected for column in self.cleared])

    @cached_property
    def ties(self) -> ties.Ties:
        r = self.flips.residuals.values
        return ties.find(self.covariates.z, r, self.unexplained, self.covariates.units)

    def _last_guards(self, directions: Array) -> Array:
        left = self.response.smoother.residuals(self.ties.removed_from(directions))
        return self.ties.removed_from(left)

    @cached_property
    def u(self) -> Array:
        residuals = self.x
        if self.has_line:
            residuals = np.column_stack([column.residual for column in self.cleared])
        u = self._last_guards(residuals)
        return np.where(u.std(axis=0) > _NOTHING_LEFT, u, 0.0)

    def balance(self, directions: Array, smoother: Smoother | None = None) -> Array:
        """Take out of each column what the close fits of x and y can form from Z."""
        left = directions if smoother is None else smoother.residuals(directions)
        left = self._last_guards(left)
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
        fitted = fitted if self.rough is None else self.predicted
        strength = np.linalg.norm(scaled(z).T @ fitted, axis=1)
        most = np.clip(_MOST_CELLS // (8 * self.x.size), 1, _MOST_MODIFIERS)
        strongest = np.argsort(-strength, kind="stable")[:most]
        return strongest[strength[strongest] > 0]

    def trials(self) -> Iterator[Trial]:
        if self.has_line:
            yield from self._lines()
        if self.x.shape[1] <= _MOST_COLUMNS:
            yield from self._curves()
            yield from self._steps()
            yield from self.products()
            yield from self.own_corners()
            yield from self._interactions()
        if self.can_learn and ("learned" in self.emphasis.shares or not self.has_line):
            yield self._learned()

    def _lines(self) -> Iterator[Trial]:
        share = line_share(self.covariates.units.count)
        share = sum(self.emphasis.shares.values()) * share / (1 - share)
        if len(self.variables) > 1:
            share /= 2
            for places in self.variables:
                own = self.u[:, places]
                yield Trial(
                    "line", share / len(self.variables), self.flips.p_values(own[None]), own
                )
        yield Trial("line", share, self.flips.p_values(self.u[None]), self.u)

    @cached_property
    def shapes(self) -> dict[int, Shapes]:
        """For the columns that are numbers, or for a lone indicator."""
        chosen = ~_two_valued(self.x) | (self.x.shape[1] == 1)
        places = np.flatnonzero(chosen).tolist()
        return {
            j: Shapes(self.x[:, j], self.cleared[j].expected, self.cleared[j].smooth)
            for j in places
        }

    def _curves(self) -> Iterator[Trial]:
        first_bends = []
        for j, shapes in self.shapes.items():
            smoother, along = self.cleared[j].smoother, self.x[:, [j]]
            sets = {"bend": shapes.bends(), "wave": shapes.waves()}
            for name, curves in sets.items():
                if curves.shape[1]:
                    curves = self.beyond_line(curves, smoother)
                    tests = curves.T[:, :, None] if name == "bend" else curves[None]
                    share = self.emphasis.shares[name] / len(self.shapes)
                    yield Trial("curve", share, self.flips.p_values(tests), along)
                    first_bends += [curves[:, 0]] * (name == "bend")
        if len(self.variables) > 1 and len(first_bends) > 1:
            bends = np.column_stack(first_bends)
            yield Trial("curve", _BENDS_TOGETHER, self.flips.p_values(bends[None]), bends)

    def _steps(self) -> Iterator[Trial]:
        for j, shapes in self.shapes.items() if "step" in self.emphasis.shares else ():
            steps = self.balance(shapes.steps(self.emphasis.steps), self.cleared[j].smoother)
            share = self.emphasis.shares["step"] / len(self.shapes)
            p_values = self.flips.p_values(steps.T[:, :, None])
            yield Trial("curve", share, p_values, self.x[:, [j]], overlapping=steps)

    def products(self) -> Iterator[Trial]:
        """Of each pair of the term's variables. A number enters by the ranks of its residual."""
        pairs = list(combinations(self.variables, 2))
        pairs = [(one, other) for one, other in pairs if len(one) * len(other) <= _FEW_COLUMNS]
        if not pairs or len(pairs) > _MOST_PRODUCTS:
            return
        factors = np.where(_two_valued(self.x), self.unexplained, standard_ranks(self.unexplained))
        for one, other in pairs:
            products = (factors[:, one, None] * factors[:, None, other]).reshape(len(factors), -1)
            for place in (*one[:1], *other[:1]):
                products = self.cleared[place].smoother.residuals(products)
            products = self.apart_from(self.u, self.balance(products))
            p_values = self.flips.p_values(products[None])
            yield Trial("interaction", _PRODUCTS / len(pairs), p_values, products)

    def _interactions(self) -> Iterator[Trial]:
        places = self.modifier_places
        if not len(places):
            return
        ranks = standard_ranks(self.covariates.z[:, places])
        if self.x.shape[1] <= _FEW_COLUMNS:
            p_values = self._slopes(np.hstack([ranks, standard_ranks(self.predicted)]))
            yield Trial(
                "interaction",
                self.emphasis.shares["slope"],
                p_values,
                self.u,
                np.append(places, -1),
            )

            first, second = np.triu_indices(min(len(places), _MOST_PAIRED), 1)
            if len(first) and "three-way" in self.emphasis.shares:
                p_values = self._slopes(ranks[:, first] * ranks[:, second])
                yield Trial(
                    "interaction",
                    self.emphasis.shares["three-way"],
                    p_values,
                    self.u,
                    places[first],
                )

        yield from self.corners(ranks)

    def corners(self, ranks: Array) -> Iterator[Trial]:
        """A step of x, within the upper or the lower half of a modifier."""
        for j, shapes in self.shapes.items():
            trial = self._corners_of(j, shapes, ranks, self.emphasis.shares["corner"])
            yield trial._replace(modifiers=np.resize(self.modifier_places, len(trial.p_values)))

    def _corners_of(self, j: int, shapes: Shapes, ranks: Array, share: float) -> Trial:
        steps, halves = shapes.steps(self.emphasis.steps), np.hstack([ranks > 0, ranks <= 0])
        corners = (steps[:, :, None] * halves[:, None, :]).reshape(len(steps), -1)
        corners = self.balance(corners, self.cleared[j].smoother)
        p_values = self.flips.p_values(corners.T[:, :, None])
        share /= len(self.shapes)
        return Trial("interaction", share, p_values, self.u[:, [j]], overlapping=corners)

    def own_corners(self) -> Iterator[Trial]:
        """The same, with another of the term's numbers as the modifier."""
        numbers = list(self.shapes)
        if len(self.variables) > 1 and 1 < len(numbers) <= _FEW_COLUMNS:
            ranks = standard_ranks(self.x[:, numbers])
            for place, (j, shapes) in enumerate(self.shapes.items()):
                yield self._corners_of(j, shapes, np.delete(ranks, place, axis=1), _OWN_CORNERS)

    def _slopes(self, modifiers: Array) -> Array:
        """For each modifier, a test of its products with the columns of u."""
        products = [
            self.beyond_line(modifiers * u[:, None], column.smoother)
            for u, column in zip(self.u.T, self.cleared, strict=True)
        ]
        return self.flips.p_values(np.stack(products).T)

    def _learned(self) -> Trial:
        expected = self.x - self.unexplained
        smooth, smoother = expected[:, 0], None
        if self.has_line:
            smooth, smoother = self.cleared[0].smooth, self.cleared[0].smoother
        each = [
            learned.learn(self.covariates, self.x, expected, smooth, r, self.splits)
            for r in self.flips.residuals.values.T
        ]
        direction = self.balance(np.column_stack(each), smoother)
        p_value = self.flips.one_sided(direction)
        overlapping = direction if self.has_line else None
        return Trial(
            "learned",
            OF_MEANS.shares["learned"],
            np.array([p_value]),
            direction[:, :1],
            None,
            overlapping,
        )

    def strongest(self, trials: list[Trial]) -> Trial:
        """The trial that names the shape. It must owe its evidence to no simpler shape."""
        place = int(np.argmin([trial.p_values.min() / trial.share_each for trial in trials]))
        best = trials[place]
        if best.overlapping is None:
            return best
        curves = [] if best.shape == "curve" else self.shapes.values()
        simpler = np.hstack([self.u, *(self.balance(one.waves()) for one in curves)])
        own = self.apart_from(simpler, best.overlapping)
        rescored = best._replace(p_values=self.flips.p_values(own.T[:, :, None]), overlapping=None)
        return self.strongest([*trials[:place], rescored, *trials[place + 1 :]])


def leverage_inflation(term: Term, kind: Kind, y: Array) -> float:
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
