"""Maximum likelihood: one model by Newton's method, and then its relatives all at once.

Coefficients are arrays of (..., equations, coordinates).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zipinf.checks import Array
from zipinf.factored import Coordinates, among
from zipinf.learners.linear import lbfgs
from zipinf.learners.linear.basis import invert_factor, orthonormal
from zipinf.sample.kinds.base import Kind, Likelihood
from zipinf.sample.words import words_for

SEPARATION = (
    "The linear fit met separation or did not converge, and was refitted with a weak ridge penalty"
)
# A normal prior with standard deviation 2.5 on each standardised log odds ratio.
_WEAK_PENALTY = 2 / 2.5**2
# A step that would lower the loss by less than this for each row follows rounding error.
_ROUNDING = 1e-20
# Working arrays of this many cells stay in the processor's cache.
_CACHED_CELLS = 40_000
# With more columns than this, a Hessian costs more than the steps that it would save.
_COSTLY_COLUMNS = 400


def halved(
    evaluate: Callable[[Array], tuple[float, Array]], beta: Array, step: Array, most: float
) -> tuple[Array, tuple[float, Array]]:
    """Halve a step down from `beta` until the loss is at most this. Also gives that loss, and η."""
    for _ in range(30):
        found = evaluate(beta - step)
        if found[0] <= most:
            break
        step = step / 2
    return step, found


@dataclass
class Regression:
    """A likelihood in the coordinates `q`, with a ridge `penalty` on each coordinate."""

    q: Coordinates
    likelihood: Likelihood
    weights: Array
    penalty: Array

    def __post_init__(self) -> None:
        equations = self.likelihood.equations
        # Penalising each class's distance from the mean class makes the reference immaterial.
        self.contrast = np.eye(equations) - 1 / (equations + 1)
        self.coefficients = self.start()
        self.root = np.empty(0)
        """The inverse Cholesky factor of the Hessian at or near the optimum."""

    @classmethod
    def of(cls, q: Coordinates, likelihood: Likelihood, weights: Array | None) -> "Regression":
        """With no penalty."""
        weights = np.ones(q.shape[1]) if weights is None else weights
        return cls(q, likelihood, weights, np.zeros(len(q)))

    def predictions(self, eta: Array) -> Array:
        return self.likelihood.predictions(eta)

    def fit(self, start: Array | None = None, held: Array | None = None) -> bool:
        """Newton's method with step halving. False if the optimum is not finite.

        `held` has a column for each combination of the coefficients that stays as in `start`.
        """
        rows = self.q.shape[1]
        beta = self.start() if start is None else start
        if held is None and min(len(self.q), self.q.size / 2000) > _COSTLY_COLUMNS:
            beta = self._approach(beta)
        loss, eta = self._evaluate(beta)
        root, size, last_size = None, np.inf, np.inf
        for _ in range(100 if self.penalty.any() else 35):
            # The last Hessian serves for as long as the steps are short and shrink quickly.
            if size > 0.02 or size > last_size / 10:
                # In orthonormal coordinates, the curvature vanishes only where classes separate.
                root = self._inverse_root(self._hessian(eta), 1e10 / rows)
            if root is None:
                return False
            gradient = self.likelihood.gradient(eta, self.weights) @ self.q.T + self.shrink(beta)
            pull = root @ gradient.ravel()
            if held is not None:
                blocked = orthonormal(root @ held)
                pull -= blocked @ (pull @ blocked)
            step = (root.T @ pull).reshape(beta.shape)
            size, last_size = np.abs(step).max(), size
            if size < lbfgs.TOLERANCE or pull @ pull < _ROUNDING * rows:
                self.coefficients, self.root = beta - step, root
                self._set_levels(self.coefficients, self.weights)
                return True
            step, (loss, eta) = halved(self._evaluate, beta, step, loss + 1e-9 * rows)
            beta = beta - step
        return False

    def _approach(self, beta: Array) -> Array:
        """L-BFGS needs no Hessian, as orthonormal coordinates all curve about as much."""
        first = np.eye(1, beta.size, 1).reshape(beta.shape)
        nudged = self._slope(beta + 1e-4 * first) - self._slope(beta)
        curvature = float(np.sum(nudged * first)) / 1e-4
        if self.likelihood.shares_slopes or not curvature > 0:
            return beta
        found, _ = lbfgs.minimise(
            beta.reshape(1, -1),
            lambda theta, live: self._slope(theta.reshape(beta.shape)).reshape(1, -1),
            lambda slope: slope / curvature,
        )
        found = found.reshape(beta.shape)
        return found if self._evaluate(found)[0] < self._evaluate(beta)[0] else beta

    def _slope(self, beta: Array) -> Array:
        return self._gradients(beta, self.likelihood.gradient(beta @ self.q, self.weights))

    def exact_root(self) -> Array:
        """As `root`, at the coefficients themselves."""
        root = self._inverse_root(self._hessian(self.coefficients @ self.q), np.inf)
        return self.root if root is None else root

    def start(self) -> Array:
        beta = np.zeros((self.likelihood.equations, len(self.q)))
        if not len(self.q):
            return beta
        first = self.q[0]
        if (first == first[0]).all():
            beta[:, 0] = self.likelihood.start(self.weights) / first[0]
        return beta

    def _inverse_root(self, hessian: Array, most: float) -> Array | None:
        """If the equations share slopes, then so does every step that is made with this root."""
        if not self.likelihood.shares_slopes:
            return invert_factor(hessian, most)
        equations, identity = self.likelihood.equations, np.eye(len(self.q))
        intercepts = np.kron(np.eye(equations), identity[:1])
        free = np.vstack([intercepts, np.tile(identity[1:], equations)])
        root = invert_factor(free @ hessian @ free.T, most)
        return None if root is None else root @ free

    def _set_levels(self, beta: Array, weights: Array, added: Array | float = 0.0) -> None:
        """Fill in the intercepts, if the likelihood ignores them. `added` is the rest of η."""
        if self.likelihood.ignores_level:
            beta[..., 0] += self.likelihood.levels(self._eta(beta) + added, weights) / self.q[0][0]

    def _evaluate(self, beta: Array) -> tuple[float, Array]:
        eta = beta @ self.q
        penalty = np.sum(beta * self.shrink(beta)) / 2
        return self.likelihood.loss(eta, self.weights) + penalty, eta

    def shrink(self, beta: Array) -> Array:
        """The penalty's gradient."""
        return self.contrast @ beta * self.penalty

    def _hessian(self, eta: Array) -> Array:
        hessian = self.likelihood.hessian(self.q, eta, self.weights)
        if self.penalty.any():
            hessian += np.kron(self.contrast, np.diag(self.penalty))
        return hessian

    def _eta(self, beta: Array) -> Array:
        return (beta.reshape(-1, len(self.q)) @ self.q).reshape(*beta.shape[:-1], -1)

    def _gradients(self, beta: Array, slopes: Array) -> Array:
        gradients = (slopes.reshape(-1, slopes.shape[-1]) @ self.q.T).reshape(beta.shape)
        if self.penalty.any():
            gradients += self.shrink(beta)
        return gradients

    def without(self, directions: Array) -> tuple[Array, Array]:
        """Fit the models orthogonal to `directions`. Also says which of them converged."""
        beta, converged = self.refit(directions, self.weights[None])
        return beta[:, 0], converged[:, 0]

    def refit(self, directions: Array, weights: Array) -> tuple[Array, Array]:
        """As `without`, under each row of `weights`. The answers are models by weightings.

        `directions` is models by coordinates by constraints. Each constraint is a unit vector
        orthogonal to the model's others, or 0 as padding.
        """
        shape = self.coefficients.shape
        bound = np.eye(shape[0])
        if self.likelihood.shares_slopes:
            bound = np.full((shape[0], 1), shape[0] ** -0.5)
        constraints = np.einsum("ab,mrk->marbk", bound, directions)
        constraints = constraints.reshape(len(directions), self.coefficients.size, -1)
        inverse = self.root.T @ self.root
        pulls = np.tensordot(constraints, inverse, (1, 0))
        padding = np.eye(constraints.shape[2]) * ~constraints.any(axis=1)[:, None]
        pulls = np.linalg.solve(pulls @ constraints + padding, pulls)
        inverse /= weights.mean() / self.weights.mean()
        predictors = len(weights) * shape[0]
        group = max(1, _CACHED_CELLS // (predictors * weights.shape[1]), 32 // predictors)

        def project(theta: Array) -> Array:
            return theta - theta @ constraints @ pulls

        def gradient(theta: Array, live: Array) -> Array:
            beta = theta.reshape(*theta.shape[:2], *shape)
            slope = np.empty_like(beta)
            for first in range(0, len(beta), group):
                some = beta[first : first + group]
                slopes = self.likelihood.gradient(self._eta(some), weights[:, None])
                slope[first : first + group] = self._gradients(some, slopes)
            slope = slope.reshape(theta.shape)
            # The pull against the constraints stays large, and would swamp the last digits.
            return slope - slope @ constraints[live] @ constraints[live].mT

        def precondition(slope: Array) -> Array:
            return project((slope.reshape(-1, len(inverse)) @ inverse).reshape(slope.shape))

        start = np.tile(self.coefficients.ravel(), (len(directions), len(weights), 1))
        theta, converged = lbfgs.minimise(project(start), gradient, precondition)
        beta = theta.reshape(*theta.shape[:2], *shape)
        for first in range(0, len(beta), group):
            self._set_levels(beta[first : first + group], weights[:, None])
        return beta, converged

    def adding(self, extra: Array) -> tuple[Array, Array]:
        """Fit the models that each add some coordinates, which come last in the answer.

        `extra` is models by added coordinates by rows.
        """
        count, (equations, size) = len(extra), self.coefficients.shape
        inverse = self.root.T @ self.root
        # The added coordinates are orthonormal like the others, so they curve about as much.
        information = self.likelihood.hessian(self.q, self.coefficients @ self.q, self.weights)
        curvature = np.diag(information).reshape(equations, size).mean(axis=1, keepdims=True) + 1e-9
        if self.likelihood.shares_slopes:
            curvature = np.einsum("aibi->", information.reshape(equations, size, equations, size))
            curvature = np.full((equations, 1), curvature / size + 1e-9)

        def parts(theta: Array) -> list[Array]:
            return np.split(theta.reshape(len(theta), equations, -1), [size], axis=2)

        def gradient(theta: Array, live: Array) -> Array:
            beta, gamma = parts(theta)
            slopes = self.likelihood.gradient(self._eta(beta) + gamma @ extra[live], self.weights)
            added = slopes @ extra[live].mT + self.contrast @ gamma * self.penalty.max()
            return np.concatenate([self._gradients(beta, slopes), added], 2).reshape(theta.shape)

        def precondition(slope: Array) -> Array:
            old, new = parts(slope)
            old = (old.reshape(count, -1) @ inverse).reshape(old.shape)
            if self.likelihood.shares_slopes:
                new = new.sum(axis=1, keepdims=True)
            return np.concatenate([old, new / curvature], axis=2).reshape(count, -1)

        start = np.zeros((count, equations, size + extra.shape[1]))
        start[..., :size] = self.coefficients
        theta, converged = lbfgs.minimise(start.reshape(count, -1), gradient, precondition)
        bounded = np.abs(theta).max(axis=1) < 1e3
        if self.likelihood.ignores_level:
            beta, gamma = parts(theta)
            self._set_levels(beta, self.weights, gamma @ extra)
        return theta.reshape(start.shape), converged & bounded


def unpenalised(
    q: Coordinates, kind: Kind, y: Array, weights: Array | None
) -> tuple[Regression, bool]:
    """The fit in orthonormal coordinates, and whether it exists."""
    likelihood = kind.likelihood(y)
    assert likelihood is not None
    model = Regression.of(q, likelihood, weights)
    return model, model.fit(_rough_fit(q, kind, y, model.weights))


def maximum_likelihood(
    q: Coordinates,
    kind: Kind,
    y: Array,
    weights: Array | None,
    intercept: bool,
    notes: set[str],
    penalised: bool = False,
) -> Regression:
    """The fit in orthonormal coordinates, weakly penalised if asked or if it does not exist."""
    if not penalised:
        model, exists = unpenalised(q, kind, y, weights)
        if exists:
            return model
    notes.add(SEPARATION)
    likelihood = kind.likelihood(y)
    assert likelihood is not None
    model = Regression.of(q, likelihood, weights)
    model.penalty[int(intercept) :] = _WEAK_PENALTY
    if not model.fit():
        raise ArithmeticError(f"penalised {words_for(kind).linear_name} did not converge")
    return model


def _rough_fit(q: Coordinates, kind: Kind, y: Array, weights: Array) -> Array | None:
    """Where rows abound, a fit to a tenth of them saves Newton's method its first steps."""
    if len(y) < 400 * len(q):
        return None
    rows = np.arange(0, len(y), 10)
    rough, exists = unpenalised(among(q, rows), kind, y[rows], weights[rows])
    # A fit far from the truth, as on a rare level, would be a worse start than zero.
    return rough.coefficients if exists and np.abs(rough.coefficients).max() < 3 else None
