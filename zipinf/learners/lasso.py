"""The "lasso" learner: scikit-learn's coordinate descent, reweighted for classes."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.learners.base import Learner, Split
from zipinf.learners.predictors import LinearModel
from zipinf.learners.process_state import recorded_warnings
from zipinf.learners.tuning import best_step, standardise
from zipinf.sample.kinds.base import Kind, Likelihood
from zipinf.sample.models import Model, families

# Multiples of the smallest penalty that selects no column.
_STEPS = np.geomspace(1, 1e-4, 42)
_MOST_SWEEPS = 200
# Descent in a fixed order needs no random numbers, but would still advance the global generator.
_UNUSED_GENERATOR = np.random.RandomState(0)


class Lasso(Learner):
    name = "lasso"
    phrase = "the lasso"
    joint = True
    is_linear = True
    random = True
    uses_global_generators = False

    def __init__(self) -> None:
        import sklearn.linear_model  # noqa: F401  (so that the import is not timed as a fit)

    def knows(self, kind: Kind) -> bool:
        return kind.is_plain or (kind.has_likelihood and not kind.prediction_shape)

    def learn(self, split: Split, model: Model) -> LinearModel:
        scaling, x = standardise(split, model.columns)
        y = split.y
        weights = split.units.row_weights
        final = Descent(x.T, y, weights, split.kind)
        penalties = max(np.abs(final.gradient()).max(), 1e-300) * _STEPS

        def path(train: Array, held: Array) -> Iterator[Array]:
            descent = Descent(x.T[:, train], y[train], weights[train], split.kind)
            held_x = x[held]
            for penalty in penalties:
                descent.solve(penalty)
                yield descent.predict(held_x)

        for penalty in penalties[: best_step(split, path) + 1]:
            final.solve(penalty)
        intercepts, slopes = final.intercepts, final.slopes
        if split.classes > 2:
            # As log odds against the first class.
            intercepts = intercepts[1:] - intercepts[0]
            slopes = slopes[1:] - slopes[0]
        return scaling.model(split.kind, intercepts, slopes)

    def predict_models(self, split: Split, models: Sequence[Model], x: Array) -> Array:
        """A model that only drops columns its base did not select is the base's own solution."""
        out = np.empty((len(models), len(x), *split.kind.prediction_shape))
        for base, positions in families(models):
            own_fit = positions
            if base.width:
                fitted = self.learn(split, base)
                selected = set(fitted.columns[fitted.slopes.any(axis=0)].tolist())
                own_fit = [i for i in positions if models[i].add or selected & {*models[i].drop}]
                out[positions] = fitted.predict(x)
            for position in own_fit:
                out[position] = self.learn(split, models[position]).predict(x)
        return split.widen(out)


class Descent:
    """A solution that is carried from one penalty to the next. `z` has a row for each column."""

    def __init__(self, z: Array, y: Array, weights: Array, kind: Kind) -> None:
        self.z = np.ascontiguousarray(z)
        self.weights = weights / weights.sum()
        self.is_plain = kind.is_plain
        self.stalled = False
        """Whether descent has proved too slow or too coarse."""
        self.likelihood = kind.likelihood(y) or _Squares(y)
        if len(kind.classes) > 2:
            self.likelihood = _Softmax(y, len(kind.classes))
        self.intercepts = self.likelihood.start(self.weights)
        self.slopes = np.zeros((self.likelihood.equations, len(z)))
        self.eta = np.tile(self.intercepts[:, None], len(y))
        # With an offset or a baseline hazard, the start is not yet the best constant.
        for _ in range(0 if kind.is_plain else 5):
            self._update(0, np.arange(0), 0.0)

    def predict(self, x: Array) -> Array:
        return self.likelihood.predictions(self.intercepts[:, None] + self.slopes @ x.T)

    def gradient(self) -> Array:
        """Of the mean log-likelihood, by each slope."""
        return -self.likelihood.gradient(self.eta.copy(), self.weights) @ self.z.T

    def solve(self, penalty: float) -> None:
        """Work only on the columns that are selected or break the optimality conditions."""
        for _ in range(30):
            gradient = self.gradient()
            selected = self.slopes != 0
            excess_if_selected = np.abs(gradient - penalty * np.sign(self.slopes))
            excess_if_not = np.abs(gradient) - penalty
            if np.where(selected, excess_if_selected, excess_if_not).max() < 0.01 * penalty:
                return
            working = selected | (np.abs(gradient) > 0.95 * penalty)
            for equation, columns in enumerate(working):
                self._update(equation, np.flatnonzero(columns), penalty)

    def _update(self, equation: int, working: Array, penalty: float) -> None:
        """Solve the nearest least squares problem, on the `working` columns."""
        typical = self.weights
        if not self.is_plain:
            typical = self.likelihood.curvatures(self.eta, self.weights).mean() + 1e-290
        nearest = self.likelihood.working(self.eta, self.weights, least=1e-4 * typical)
        response, weights = (part[equation] for part in nearest)
        z = self.z[working]
        centre = z @ weights / weights.sum()
        level = response @ weights / weights.sum()
        root = np.sqrt(weights * len(weights))

        slopes = self.slopes[equation, working]
        if len(working):
            columns = (z - centre[:, None]) * root
            problem = columns.T, (response - level) * root, penalty
            found = None if self.stalled else _descend(*problem, slopes)
            self.stalled = found is None
            slopes = _exact(*problem) if found is None else found
        self.slopes[equation, working] = slopes
        self.intercepts[equation] = level - centre @ slopes
        self.eta[equation] = self.intercepts[equation] + slopes @ z
        if self.likelihood.ignores_level:
            shift = self.likelihood.levels(self.eta, self.weights)
            self.intercepts += shift
            self.eta += shift


class _Squares(Likelihood):
    """A row's loss is (η - y)² / 2."""

    def __init__(self, y: Array) -> None:
        self.y = y

    def start(self, weights: Array) -> Array:
        return np.array([np.average(self.y, weights=weights)])

    def gradient(self, eta: Array, weights: Array) -> Array:
        return (eta - self.y) * weights

    def curvatures(self, eta: Array, weights: Array) -> Array:
        return weights[None]

    def predictions(self, eta: Array) -> Array:
        return eta[0]


class _Softmax(Likelihood):
    """An equation for every class, so that the penalty makes none of them the reference."""

    def __init__(self, y: Array, classes: int) -> None:
        self.equations = classes
        self.indicators = (y == np.arange(classes)[:, None]) * 1.0

    def start(self, weights: Array) -> Array:
        return np.log(self.indicators @ weights / weights.sum())

    def gradient(self, eta: Array, weights: Array) -> Array:
        return (scipy.special.softmax(eta, axis=0) - self.indicators) * weights

    def curvatures(self, eta: Array, weights: Array) -> Array:
        shares = scipy.special.softmax(eta, axis=0)
        return shares * (1 - shares) * weights

    def predictions(self, eta: Array) -> Array:
        return scipy.special.softmax(eta, axis=0).T


def _descend(x: Array, y: Array, penalty: float, start: Array) -> Array | None:
    """The slopes that minimise |y - x b|² / 2n + penalty Σ|b|.

    None if that takes too long, or if the start already meets scikit-learn's tolerance, which at
    small penalties is coarser than ours.
    """
    from sklearn import config_context
    from sklearn.linear_model import lasso_path

    most = max(_MOST_SWEEPS, 2 * x.shape[1])
    with config_context(skip_parameter_validation=True), recorded_warnings():
        _, slopes, _, sweeps = lasso_path(
            x,
            y,
            alphas=np.array([penalty]),
            coef_init=start,
            precompute=False,
            check_input=False,
            max_iter=most,
            return_n_iter=True,
            random_state=_UNUSED_GENERATOR,
        )
    return slopes[:, 0] if 0 < sweeps[0] < most else None


def _exact(x: Array, y: Array, penalty: float) -> Array:
    """The same slopes, however collinear the columns are.

    The residuals are the point nearest y with |x'r| ≤ n penalty. That is a least distance problem,
    which non-negative least squares solves (Lawson and Hanson, 1974), and b are its multipliers.
    """
    size = np.linalg.norm(y) or 1.0
    pulls, limit = x.T @ y / size, len(y) * penalty / size
    if len(x) > 2 * x.shape[1]:
        x = np.asarray(np.linalg.qr(x, mode="r"))
    excess = np.append(pulls, -pulls) - limit
    system, target = np.vstack([np.hstack([x, -x]), excess]), np.append(np.zeros(len(x)), 1)
    found = scipy.optimize.nnls(system, target, maxiter=30 * len(excess))[0]
    positive, negative = np.split(found / (1 - excess @ found), 2)
    return size * (positive - negative)
