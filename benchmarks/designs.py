"""Data generators with known answers."""

from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import statsmodels.api as sm
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.spatial import KDTree
from scipy.special import expit
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import zipinf as zi

ONE_TEST = "y ~ full(.) | reduced(. - x0)"
FIRST_TWO = "y ~ full(.) | reduced(. - x0 - x1)"
RIVALS = "y ~ full(x0) | reduced(x1)"
AGAINST_CONSTANT = "y ~ full(.) | reduced(1)"
SPECIFICATION = "y ~ full(.) | reduced(x0 + x1)"


def as_table(x, y, **others):
    return {"y": y, **{f"x{j}": column for j, column in enumerate(x.T)}, **others}


def covariates(rng, n, p, rho=0.2):
    """Standard normal columns, with correlation rho ** |i - j|."""
    noise = rng.standard_normal((p, n))
    noise[1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], noise, axis=0).T


def slides_beta(delta, p):
    beta = np.zeros(p)
    beta[:2] = delta
    beta[[2, 4] if p == 5 else slice(2, 2 + p // 100)] = 5
    return beta


def slides_covariance(p):
    return 0.2 ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))


def slides_noise(beta):
    """The variance that gives a signal-to-noise ratio of 3."""
    return beta[:20] @ slides_covariance(len(beta[:20])) @ beta[:20] / 3


def importance(rng, delta=0.0, n=500, p=5, family="normal"):
    """Chen et al.'s variable importance design."""
    x, beta = covariates(rng, n, p), slides_beta(delta, p)
    if family == "binomial":
        return as_table(x, rng.random(n) < expit(x @ beta))
    return as_table(x, x @ beta + np.sqrt(slides_noise(beta)) * rng.standard_normal(n))


def importance_effect(delta):
    """ψ, σ, σ_S and η of the normal design at p = 5, in closed form."""
    beta = slides_beta(delta, 5)
    gain = beta[:2] @ np.linalg.inv(np.linalg.inv(slides_covariance(5))[:2, :2]) @ beta[:2]
    noise = slides_noise(beta)
    return {
        "effect": gain,
        "sd_full": np.sqrt(2) * noise,
        "sd_reduced": np.sqrt(2) * (noise + gain),
        "sd_difference": np.sqrt(2 * gain**2 + 4 * gain * noise),
    }


def specification(rng, scenario, p=5):
    x = covariates(rng, 500, p)
    active = {"i": [0, 1], "ii": [0, 2], "iii": [2, 3]}[scenario]
    return as_table(x, 0.4 * x[:, active].sum(axis=1) + rng.standard_normal(500))


def best_pair(x_train, y_train, x_test):
    """Least squares on the best two columns."""
    centre, level = x_train.mean(axis=0), y_train.mean()
    x = x_train - centre
    gram, product = x.T @ x, x.T @ (y_train - level)
    pairs = np.array(list(combinations(range(x.shape[1]), 2)))
    slopes = np.linalg.solve(gram[pairs[:, :, None], pairs[:, None]], product[pairs, None])[..., 0]
    best = np.argmax(np.sum(slopes * product[pairs], axis=1))
    return level + (x_test - centre)[:, pairs[best]] @ slopes[best]


NOISE = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
    "lognormal": lambda rng, n: rng.lognormal(size=n),
}


def regression(rng, n=500, noise="normal", rho=0.2, slope=0.0):
    """x0 is correlated `rho` with x1, and is irrelevant unless it has a slope."""
    x = rng.standard_normal((n, 4))
    x[:, 0] = rho * x[:, 1] + np.sqrt(1 - rho**2) * x[:, 0]
    return as_table(x, x @ [slope, 1, 0.5, 0] + NOISE[noise](rng, n))


def slope_for(t, n=500, noise_sd=1.0):
    """The slope of x0 in `regression` at which its classical t statistic is about `t`."""
    return t * noise_sd / np.sqrt(n)


def expected_gain(slope, n=500):
    """Of x0 in `regression` with normal noise and rho=0, for fits to four fifths of the rows."""

    def error(noise, columns):
        return noise * (1 + 1 / (0.8 * n)) * (0.8 * n - 2) / (0.8 * n - columns - 2)

    return error(1 + slope**2, 3) - error(1, 4)


def classification(rng, n=500, intercept=0.0, rho=0.2):
    """Redrawn in the rare case that there are too few events for five folds."""
    while True:
        table = regression(rng, n, rho=rho)
        table["y"] = rng.random(n) < expit(intercept + table["x1"] + 0.5 * table["x2"])
        if 5 <= table["y"].sum() <= n - 5:
            return table


def logistic(rng, n=2000):
    """The log odds are x0 + x1."""
    x = rng.standard_normal((n, 2))
    return as_table(x, rng.random(n) < expit(x.sum(axis=1)))


def logistic_gains():
    """What x0 adds to x1 there, for each criterion, by summing over a fine grid."""
    grid = np.linspace(-6, 6, 601)
    mass = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
    full = expit(np.add.outer(grid, grid))
    weights = np.outer(mass, mass).ravel()
    # The best logistic model in x1 alone has no intercept, by symmetry.
    slope = brentq(lambda b: mass @ (grid * (mass @ full - expit(b * grid))), 0, 2)
    reduced = np.broadcast_to(expit(slope * grid), full.shape)
    y = np.repeat([1, 0], weights.size)
    weights = np.concatenate([weights * full.ravel(), weights * (1 - full.ravel())])

    def gain(metric):
        both = [metric(y, np.tile(p.ravel(), 2), sample_weight=weights) for p in (full, reduced)]
        return abs(both[0] - both[1])

    metrics = {"cross_entropy": log_loss, "brier": brier_score_loss, "auc": roc_auc_score}
    return {name: gain(metric) for name, metric in metrics.items()}


def three_classes(rng):
    table = regression(rng)
    scores = np.array([0 * table["x1"], table["x1"], table["x2"]]) + rng.gumbel(size=(3, 500))
    return table | {"y": np.array(["a", "b", "c"])[scores.argmax(axis=0)]}


def counts(rng):
    table = regression(rng)
    return table | {"y": rng.poisson(np.exp(0.5 + 0.4 * table["x1"]))}


def rivals(rng, n=500, noise="normal"):
    """x0 and x1 are equally good predictors."""
    x = rng.standard_normal((n, 2))
    return as_table(x, x.sum(axis=1) + NOISE[noise](rng, n))


def clustered(rng, clusters=150, slope=0.0, binary=False):
    """Clusters of unequal size that share x0 and half their noise."""
    group = np.repeat(np.arange(clusters), rng.integers(1, 10, clusters))
    x = rng.standard_normal((len(group), 3))
    x[:, 0] = rng.standard_normal(clusters)[group]
    noise = (rng.standard_normal(clusters)[group] + rng.standard_normal(len(group))) / np.sqrt(2)
    y = x @ [slope, 1, 0.5] + noise
    return as_table(x, y > 0 if binary else y, group=group)


def weighted(rng, n=500, slope=0.0):
    """Rows with a positive x0 are sampled three times as often, and weighted back."""
    table = regression(rng, 3 * n, rho=0, slope=slope)
    chance = np.where(table["x0"] > 0, 0.9, 0.3)
    kept = np.flatnonzero(rng.random(3 * n) < chance)[:n]
    return {name: values[kept] for name, values in (table | {"w": 1 / chance}).items()}


def weak_columns(rng, n=500, p=20):
    """Each column's gain equals what its coefficient costs, so the fitted model gains nothing."""
    x = rng.standard_normal((n, p))
    slope = 1 / np.sqrt(0.8 * n - p - 2)
    return as_table(x, slope * x.sum(axis=1) + rng.standard_normal(n))


def pure_noise(rng, n=500, p=1, events=None):
    """With `events`, the response is binary with exactly that many."""
    y = rng.standard_normal(n) if events is None else np.arange(n) < events
    return as_table(rng.standard_normal((n, p)), y)


def coin_flips(rng, n=500, p=1):
    return as_table(rng.standard_normal((n, p)), rng.random(n) < 0.5)


def best_column(x_train, y_train, x_test):
    """Least squares on the one column that fits best."""
    centre, level = x_train.mean(axis=0), y_train.mean()
    x = x_train - centre
    products, squares = (y_train - level) @ x, np.square(x).sum(axis=0)
    best = np.argmax(products**2 / squares)
    return level + (x_test - centre)[:, best] * products[best] / squares[best]


def best_of_half(x_train, y_train, x_test, half):
    """Among the even columns, or the odd ones."""
    return best_column(x_train[:, half::2], y_train, x_test[:, half::2])


def neighbours(x_train, y_train, x_test, count):
    """The mean response of the nearest training rows."""
    return y_train[KDTree(x_train).query(x_test, range(1, count + 1))[1]].mean(axis=1)


def equal_columns(rng, n=300):
    x = rng.standard_normal((n, 4))
    return as_table(x, x.sum(axis=1) + rng.standard_normal(n))


def thirty_clusters(rng, slope=0.0):
    """Of 20 rows each, which share half of their noise."""
    group = np.repeat(np.arange(30), 20)
    x = rng.standard_normal((600, 2))
    noise = (rng.standard_normal(30)[group] + rng.standard_normal(600)) / np.sqrt(2)
    return as_table(x, x @ [slope, 1] + noise, group=group)


def rare_rivals(rng, n=300, events=10, shift=1.0):
    """x0 and x1 tell the events from the other rows equally well."""
    y = np.arange(n) < events
    return as_table(rng.standard_normal((n, 2)) + shift * y[:, None], y)


def wide_rivals(rng, n=500, shift=0.15):
    """Two sets of 20 weak columns tell balanced classes apart equally well."""
    y = np.arange(n) < n // 2
    return as_table(rng.standard_normal((n, 40)) + shift * y[:, None], y)


def unequal_clusters(rng, clusters=20, spread=1.5, slope=1.0):
    """Lognormal sizes. Half of each column, and of the noise, is shared within a cluster.

    x1 has slope 1, so x0 is its equal at slope 1.
    """
    sizes = np.ceil(5 * rng.lognormal(0, spread, clusters)).astype(int)
    group = np.repeat(np.arange(clusters), sizes)
    shared, own = rng.standard_normal((clusters, 3))[group], rng.standard_normal((len(group), 3))
    columns = (shared + own) / np.sqrt(2)
    return as_table(columns[:, :2], columns @ [slope, 1, 1], group=group)


def unequal_weights(rng, n=500, spread=2.0):
    return rivals(rng, n) | {"w": rng.lognormal(0, spread, n)}


def huber(y, predictions):
    error = np.abs(y - predictions)
    return np.where(error < 1, error**2 / 2, error - 0.5)


class Null(NamedTuple):
    generate: object
    options: dict
    formula: str = ONE_TEST
    slow: bool = False
    runs: int | None = None
    """In the study, if not the usual number."""


_twin, _twin_classes = partial(regression, rho=0.9), partial(classification, rho=0.9)
_wide = partial(importance, p=1000)
_CLASS_CRITERIA = {"auc": "AUC", "accuracy": "accuracy"}


def _halves(columns):
    """The first half of the columns against the second."""
    names = [f"x{j}" for j in range(columns)]
    first, second = " + ".join(names[: columns // 2]), " + ".join(names[columns // 2 :])
    return f"y ~ full({first}) | reduced({second})"


NULLS = {
    **{f"linear, n = {n:,}": Null(partial(regression, n=n), {}) for n in (30, 120, 500, 5000)},
    **{
        f"logistic, n = {n:,}": Null(partial(classification, n=n), {}) for n in (30, 120, 500, 5000)
    },
    **{
        f"{noise} noise, n = {n:,}": Null(partial(regression, n=n, noise=noise), {})
        for noise in ("t3", "skewed", "lognormal")
        for n in (120, 500, 5000)
    },
    **{
        f"3% events, n = {n:,}": Null(partial(classification, n=n, intercept=-4.05), {})
        for n in (500, 5000)
    },
    "3% events, AUC": Null(partial(classification, intercept=-4.05), {"criterion": "auc"}),
    "three classes": Null(three_classes, {}),
    "non-nested, equally good": Null(rivals, {}, RIVALS, runs=4000),
    **{f"non-nested, n = {n:,}": Null(partial(rivals, n=n), {}, RIVALS) for n in (30, 120, 5000)},
    "non-nested, lognormal noise": Null(partial(rivals, noise="lognormal"), {}, RIVALS),
    "20 weak columns that gain what they cost": Null(weak_columns, {}, AGAINST_CONSTANT),
    "best of 100 noise columns, against that of another 100": Null(
        partial(pure_noise, p=200), {"learner": best_column}, _halves(200), slow=True, runs=2000
    ),
    "best of 1,000 noise columns, against that of another 1,000, n = 200": Null(
        partial(pure_noise, n=200, p=2000),
        {
            "learner": partial(best_of_half, half=0),
            "reduced_learner": partial(best_of_half, half=1),
        },
        "y ~ full(.) | reduced(.)",
        slow=True,
        runs=1000,
    ),
    **{
        f"{label}, non-nested, n = 300": Null(
            equal_columns, {"learner": learner}, _halves(4), slow=True, runs=1000
        )
        for label, learner in {
            "nearest neighbour": partial(neighbours, count=1),
            "5 nearest neighbours": partial(neighbours, count=5),
            "unpruned tree": DecisionTreeRegressor(),
        }.items()
    },
    "two lassos that differ by one column, n = 200": Null(
        partial(regression, n=200), {"learner": "lasso"}, slow=True
    ),
    "balanced classes, any of 20 noise columns": Null(
        partial(pure_noise, p=20, events=250), {"each": "add"}, "y ~ .", slow=True, runs=1000
    ),
    "balanced classes, 20 noise columns together": Null(
        partial(pure_noise, p=20, events=250), {}, AGAINST_CONSTANT
    ),
    "coin flips": Null(coin_flips, {}, AGAINST_CONSTANT),
    **{
        f"{label}, noise against the constant, {events:,} events in {n:,}": Null(
            partial(pure_noise, n=n, events=events), {"criterion": name}, AGAINST_CONSTANT
        )
        for name, label in _CLASS_CRITERIA.items()
        for n, events in ((300, 5), (300, 10), (300, 30), (500, 250), (5000, 2500))
    },
    **{
        f"{label}, 20 noise columns against the constant": Null(
            partial(pure_noise, p=20, events=250), {"criterion": name}, AGAINST_CONSTANT
        )
        for name, label in _CLASS_CRITERIA.items()
    },
    **{
        f"{label}, non-nested, {events} events in 300": Null(
            partial(rare_rivals, events=events), {"criterion": name}, RIVALS
        )
        for name, label in (_CLASS_CRITERIA | {"cross_entropy": "cross-entropy"}).items()
        for events in (5, 10, 30, 150)
    },
    **{
        f"{label}, 20 weak columns against 20 others": Null(
            wide_rivals, {"criterion": name}, _halves(40), slow=True, runs=1000
        )
        for name, label in (_CLASS_CRITERIA | {"cross_entropy": "cross-entropy"}).items()
    },
    "AUC, 20 stronger columns against 20 others": Null(
        partial(wide_rivals, shift=0.25), {"criterion": "auc"}, _halves(40), slow=True, runs=1000
    ),
    **{
        f"non-nested, {clusters} unequal clusters": Null(
            partial(unequal_clusters, clusters=clusters), {"cluster": "group"}, RIVALS
        )
        for clusters in (20, 60, 200)
    },
    **{
        f"non-nested, lognormal weights (σ = {spread})": Null(
            partial(unequal_weights, spread=spread), {"weights": "w"}, RIVALS
        )
        for spread in (1, 2)
    },
    "150 clusters": Null(clustered, {"cluster": "group"}),
    "20 clusters": Null(partial(clustered, clusters=20), {"cluster": "group"}),
    "150 clusters, binary": Null(partial(clustered, binary=True), {"cluster": "group"}),
    "weights": Null(weighted, {"weights": "w"}),
    "30 clusters": Null(thirty_clusters, {"cluster": "group"}),
    "one draw of the folds": Null(regression, {"repeats": 1}),
    "one draw, non-nested": Null(rivals, {"repeats": 1}, RIVALS),
    **{name: Null(regression, {"criterion": name}) for name in ("r2", "mae")},
    "own loss": Null(regression, {"criterion": huber}),
    **{
        name: Null(classification, {"criterion": name})
        for name in ("deviance", "brier", "accuracy", "auc")
    },
    "poisson_deviance": Null(
        counts, {"criterion": "poisson_deviance", "learner": sm.Poisson}, slow=True
    ),
    "pinball at 0.8": Null(
        regression,
        {"criterion": "pinball", "quantile": 0.8, "learner": zi.Statsmodels(sm.QuantReg, q=0.8)},
        slow=True,
    ),
    "unpruned tree": Null(_twin, {"learner": DecisionTreeRegressor()}, slow=True),
    **{name: Null(_twin, {"learner": name}, slow=True) for name in ("forest", "boosting")},
    **{
        f"{name}, binary": Null(_twin_classes, {"learner": name}, slow=True)
        for name in ("forest", "boosting")
    },
    **{
        f"{name}, n = 5,000": Null(partial(_twin, n=5000), {"learner": name}, slow=True, runs=50)
        for name in ("forest", "boosting")
    },
    **{
        f"{name}, non-nested, n = 300": Null(
            equal_columns, {"learner": name}, _halves(4), slow=True, runs=runs
        )
        for name, runs in (("forest", 200), ("boosting", 800))
    },
    "lasso, p = 1,000": Null(_wide, {"learner": "lasso"}, FIRST_TWO, slow=True),
    "ridge": Null(_twin, {"learner": "ridge"}, slow=True),
}

MEANS = {
    "0.3": (lambda x: np.full(len(x), 0.3), 0.3),
    "0.1 if x1 < 0.2, else 0.6": (lambda x: np.where(x[:, 0] < 0.2, 0.1, 0.6), 0.1),
    "0.2 + 0.6 x1": (lambda x: 0.2 + 0.6 * x[:, 0], 0.2),
    "expit(-2 + 2 x1 + 2 x2)": (lambda x: expit(-2 + 2 * x[:, 0] + 2 * x[:, 1]), expit(-2)),
    "0.01 + 0.09 x1": (lambda x: 0.01 + 0.09 * x[:, 0], 0.01),
}
"""Conditional means on five uniform covariates, each with its minimum."""


def bounded(rng, n, mean, binary):
    """A table, and each row's true mean. A bounded response is Beta, with a + b = 10."""
    x = rng.random((n, 5))
    f = mean(x)
    return as_table(x, rng.random(n) < f if binary else rng.beta(10 * f, 10 * (1 - f))), f


def memorise(x_train, y_train, x_test):
    """The response of the nearest training row."""
    return y_train[KDTree(x_train).query(x_test)[1]]


def constant(x_train, y_train, x_test):
    return np.zeros(len(x_test))


def flat(rng, n, mean, kind="binary", ordered=False):
    """A response whose mean is the same for every x: the hardest case for coverage."""
    y = {
        "binary": lambda: rng.random(n) < mean,
        "skewed": lambda: rng.beta(mean / 2, (1 - mean) / 2, n),
    }[kind]()
    return as_table(rng.random((n, 2)), np.sort(y) if ordered else y)


def first_half(y):
    """An increasing statistic of the user's own."""
    return y[: (len(y) + 1) // 2].sum()


EXACT_METHODS = ["scan", "betting", "cusum", "cusum-max", "running-mean", "classification-error"]
COVERAGE = {
    **{
        f"mean {mean}, n = 400": ({"n": 400, "mean": mean}, "linear")
        for mean in (0.001, 0.02, 0.5, 0.98)
    },
    **{f"mean 0.5, n = {n:,}": ({"n": n, "mean": 0.5}, "linear") for n in (20, 4000)},
    **{
        f"mean {mean}, n = 20,000": ({"n": 20_000, "mean": mean}, "linear")
        for mean in (0.001, 0.98)
    },
    "sorted, constant learner": ({"n": 200, "mean": 0.3, "ordered": True}, constant),
    "learner that memorises": ({"n": 200, "mean": 0.3}, memorise),
    **{
        f"skewed, mean {mean}": ({"n": 200, "mean": mean, "kind": "skewed"}, "linear")
        for mean in (0.05, 0.95)
    },
    **{f"all {mean}": ({"n": 100, "mean": mean}, "linear") for mean in (0, 1)},
}


def covers(case, method, run):
    """Whether the bound is at or above the true mean, in one run of a case of COVERAGE."""
    setting, learner = COVERAGE[case]
    options = {"bounds": (0, 1)} if "kind" in setting else {}
    options |= {"simulations": 99} if callable(method) else {}
    table = flat(np.random.default_rng([1, run]), **setting)
    result = zi.fmin("y ~ .", table, learner=learner, method=method, rng=run, n_jobs=1, **options)
    return result.bound >= setting["mean"]


def suits(case, method):
    return "kind" not in COVERAGE[case][0] or method in ("betting", "classification-error")
