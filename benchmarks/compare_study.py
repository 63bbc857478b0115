"""`compare`, Shapley values and margins: coverage, the set of best models, and steadiness.

True scores come from scikit-learn's fits and metrics, on large test tables. Unless a design says
otherwise, they are means over tables like the one analysed.
"""

import itertools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import zipinf as zi
from benchmarks.output import main, rate, save, save_text
from benchmarks.tables import seven

RUNS = 2000
METRICS = {
    "mse": metrics.mean_squared_error,
    "r2": metrics.r2_score,
    "mae": metrics.mean_absolute_error,
    "auc": metrics.roc_auc_score,
    "brier": metrics.brier_score_loss,
    "cross_entropy": metrics.log_loss,
    "accuracy": lambda y, p: np.mean(y == (p > 0.5)),
}
HIGHER = ("r2", "auc", "accuracy")
NUMBERS, CLASSES = ["mse", "r2", "mae"], ["auc", "brier", "cross_entropy", "accuracy"]


def draw(rng, n, slopes, noise="normal", intercept=0.0, rho=0.0, cluster=1):
    """Columns x0, x1, ... with correlation ρ. Rows of a cluster share half of every variance."""

    def normal(columns):
        own = rng.normal(size=(n, columns))
        if cluster == 1:
            return own
        shared = rng.normal(size=(-(-n // cluster), columns)).repeat(cluster, axis=0)[:n]
        return (own + shared) / 2**0.5

    x = (1 - rho) ** 0.5 * normal(len(slopes)) + rho**0.5 * normal(1)
    mean = intercept + x @ np.array(slopes)
    if noise == "binary":
        y = (rng.random(n) < expit(mean)) * 1
    else:
        y = mean + (normal(1)[:, 0] if noise == "normal" else rng.exponential(size=n) - 1)
    columns = {f"x{number}": column for number, column in enumerate(x.T)}
    extras = {"y": y, "group": np.arange(n) // cluster, "w": rng.lognormal(0, 0.7, n)}
    return pd.DataFrame(columns | extras)


def formula(columns):
    return "y ~ " + (" + ".join(f"x{column}" for column in columns) or "1")


@dataclass
class Case:
    generate: Callable
    n: int
    models: list
    """The columns of each."""
    criteria: list
    options: dict = field(default_factory=dict)
    runs: int = RUNS
    as_fitted: bool = False
    """Whether the true scores are those of the models that each run fits."""

    def tables(self):
        return (self.generate(np.random.default_rng([1, run]), self.n) for run in range(self.runs))

    def results(self):
        for run, table in enumerate(self.tables()):
            models = [formula(columns) for columns in self.models]
            options = {"criteria": self.criteria, "rng": run, "n_jobs": 1, **self.options}
            yield zi.compare(models, table, **options).tidy()

    def truth(self, rows, tables=100):
        """Criteria by models, when trained on this many rows."""
        streams = (np.random.default_rng([2, run]) for run in range(tables))
        pairs = ((self.generate(rng, rows), self.generate(rng, 10_000)) for rng in streams)
        return np.mean([self._scores(train, test) for train, test in pairs], axis=0)

    def truth_as_fitted(self):
        """Runs by criteria by models. Given folds have a fit each; otherwise all rows train one."""
        test, folds = self.generate(np.random.default_rng(5), 30_000), self.options.get("folds")
        found = []
        for table in self.tables():
            trains = [table] if folds is None else [table[folds != k] for k in np.unique(folds)]
            found.append(np.mean([self._scores(train, test) for train in trains], axis=0))
        return np.array(found)

    def _scores(self, train, test):
        y, scores = test.y.to_numpy(), []
        for columns in self.models:
            predictions = self._predict(train, test, [f"x{column}" for column in columns])
            scores.append([METRICS[name](y, predictions) for name in self.criteria])
        return np.transpose(scores)

    def _predict(self, train, test, columns):
        weights = train.w if "weights" in self.options else None
        if not columns:
            return np.full(len(test), np.average(train.y, weights=weights))
        x, new = train[columns].to_numpy(), test[columns].to_numpy()
        if self.criteria[0] in CLASSES:
            model = LogisticRegression(C=1e6).fit(x, train.y, sample_weight=weights)
            return model.predict_proba(new)[:, 1]
        model = clone(self.options.get("learner", LinearRegression()))
        return model.fit(x, train.y, sample_weight=weights).predict(new)


def coverage():
    slopes = [1, 0.5, 0, 0, 0, 0]
    models = [[0], [0, 1], [0, 2, 3, 4, 5], [1]]
    normal, binary = partial(draw, slopes=slopes), partial(draw, slopes=slopes, noise="binary")
    tree = {"learner": DecisionTreeRegressor(min_samples_leaf=10), "folds": np.arange(300) % 5}
    skewed = Case(partial(normal, noise="skewed"), 500, models, NUMBERS)
    unstable = Case(normal, 300, models[:2], NUMBERS, {"learner": tree["learner"]}, runs=1000)
    cases = {
        "Normal, n = 100": Case(normal, 100, models, NUMBERS),
        "Normal, n = 1,000": Case(normal, 1000, models, NUMBERS),
        "Skewed noise, n = 500": skewed,
        "Skewed noise, as fitted": replace(skewed, as_fitted=True),
        "50 clusters of 6": Case(
            partial(normal, cluster=6), 300, models, NUMBERS, {"cluster": "group"}
        ),
        "Lognormal weights, n = 500": Case(normal, 500, models, NUMBERS, {"weights": "w"}),
        "A regression tree, n = 300": unstable,
        "A regression tree, own folds, as fitted": replace(unstable, options=tree, as_fitted=True),
        "Binary, n = 200": Case(binary, 200, models, CLASSES),
        "Binary, 5% events, n = 1,000": Case(
            partial(binary, intercept=-3.5), 1000, models, CLASSES[:3]
        ),
        "Binary, no signal, n = 200": Case(binary, 200, [[2], [3], [2, 4, 5]], CLASSES),
    }

    def rows():
        for name, case in cases.items():
            # Averaged over repeats, a linear model's predictions are like those from all rows.
            trained = case.n * 4 // 5 if "learner" in case.options else case.n
            truth = case.truth_as_fitted() if case.as_fitted else case.truth(trained)
            shape = (-1, *truth.shape[-2:])
            found = pd.concat(case.results())
            limits = ["conf_low", "conf_high", "gain_low", "gain_high"]
            low, high, gain_low, gain_high = (found[c].to_numpy().reshape(shape) for c in limits)
            signs = np.where(np.isin(case.criteria, HIGHER), 1, -1)[:, None]
            gain = signs * (truth - truth[..., :1])
            own = 100 * np.mean((low <= truth) & (truth <= high), axis=0)
            gains = 100 * np.mean((gain_low <= gain) & (gain <= gain_high), axis=0)[:, 1:]
            for criterion, *covered in zip(case.criteria, own, gains, strict=True):
                cells = [f"{some.mean():.1f} ({some.min():.1f})" for some in covered]
                yield name, f"`{criterion}`", *cells

    save("compare_coverage", ["Design", "Criterion", "Scores", "Gains"], rows())


def best():
    """The first model is the best, or tied for it. Each has one column of its own."""

    def case(count, step, noise, criterion, slope=0.5, shared=()):
        slopes = [slope * (1 - step * number) for number in range(count)] + [1] * len(shared)
        generate = partial(draw, slopes=slopes, noise=noise, rho=0.5 if slope else 0)
        models = [[number, *(count + column for column in shared)] for number in range(count)]
        return Case(generate, 200, models, [criterion], runs=1000)

    designs = {
        "Tied, MSE": partial(case, step=0, noise="normal", criterion="mse"),
        "Nearly tied, MSE": partial(case, step=0.02, noise="normal", criterion="mse"),
        "Tied but for a noise column, MSE": partial(
            case, step=0, noise="normal", criterion="mse", slope=0, shared=[0]
        ),
        "Tied, AUC": partial(case, step=0, noise="binary", criterion="auc"),
        "Nearly tied, Brier score": partial(case, step=0.02, noise="binary", criterion="brier"),
        "No signal, AUC": partial(case, step=0, noise="binary", criterion="auc", slope=0),
    }
    counts = (2, 5, 10)

    def rows():
        for name, make in designs.items():
            held = [[found.could_be_best[0] for found in make(n).results()] for n in counts]
            yield name, *map(rate, held)

    save("compare_best", ["Design, n = 200", *(f"{count} models" for count in counts)], rows())


def _shapley_of(scores, players):
    """From a score for each subset, in the order of `_subsets`."""
    values = np.zeros(players)
    named = dict(zip(_subsets(players), scores, strict=True))
    for subset, player in itertools.product(named, range(players)):
        if player not in subset:
            share = 1 / (players * math.comb(players - 1, len(subset)))
            values[player] += share * (named[tuple(sorted([*subset, player]))] - named[subset])
    return values


def _subsets(players):
    return [s for size in range(players + 1) for s in itertools.combinations(range(players), size)]


def _expected_r2(slopes, rho, rows):
    """Of least squares on each subset of normal columns, on new rows."""
    covariance = rho + (1 - rho) * np.eye(len(slopes))
    links = covariance @ slopes
    total = links @ slopes + 1
    for subset in map(list, _subsets(len(slopes))):
        fitted = links[subset] @ np.linalg.solve(covariance[np.ix_(subset, subset)], links[subset])
        estimation = (1 + 1 / rows) * (rows - 2) / (rows - len(subset) - 2)
        yield 1 - (total - fitted) * estimation / total


def shapley():
    few, many = [1, 0.5, 0.2, 0], np.linspace(1, 0, 10) ** 3
    sampled = {"orders": 20, "repeats": 1}
    cases = {
        "R², 4 correlated columns, n = 200": (few, 0.5, 200, "r2", {}),
        "R², 4 independent columns, n = 1,000": (few, 0, 1000, "r2", {}),
        "R², 10 correlated columns, 20 orders, n = 2,000": (many, 0.5, 2000, "r2", sampled),
        "AUC, 3 independent columns, n = 300": ([1, 0.5, 0], 0, 300, "auc", {}),
        "AUC, no signal, n = 300": ([0, 0, 0], 0, 300, "auc", {}),
    }

    def rows():
        for name, (slopes, rho, n, criterion, options) in cases.items():
            noise = "binary" if criterion == "auc" else "normal"
            generate, players = partial(draw, slopes=slopes, rho=rho, noise=noise), len(slopes)
            if criterion == "auc":
                scores = Case(generate, n, _subsets(players), ["auc"]).truth(n * 4 // 5)[0]
            else:
                scores = list(_expected_r2(np.array(slopes), rho, n * 4 // 5))
            truth, covered, above = _shapley_of(scores, players), [], []
            for run in range(1000):
                table = generate(np.random.default_rng([3, run]), n)
                given = {"each": "shapley", "criterion": criterion, "rng": run, **options}
                found = zi.zipper(formula(range(players)), table, **given).tidy()
                covered.append((found.conf_low <= truth) & (truth <= found.conf_high))
                above.append(found.p_value.to_numpy()[truth <= 1e-3] <= 0.05)
            shares = 100 * np.mean(covered, axis=0)
            size = f"{100 * np.mean(above):.1f}" if np.size(above) else ""
            yield name, f"{shares.mean():.1f} ({shares.min():.1f})", size

    save("shapley_coverage", ["Design", "Coverage", "True nulls rejected"], rows())


def margin():
    """The margin is the true gain."""
    normal, binary = partial(draw, slopes=[1, 0.5]), partial(draw, slopes=[1, 1], noise="binary")
    cases = {
        "MSE, n = 200": (normal, 200, "mse"),
        "R², n = 200": (normal, 200, "r2"),
        "R², a gain near 0.75, n = 200": (partial(draw, slopes=[0.5, 2]), 200, "r2"),
        "AUC, n = 500": (binary, 500, "auc"),
    }

    def rows():
        for name, (generate, n, criterion) in cases.items():
            scores = Case(generate, n, [[0], [0, 1]], [criterion]).truth(n * 4 // 5, 400)[0]
            study = zi.simulate(
                partial(generate, n=n),
                "y ~ full(x0 + x1) | reduced(x0)",
                methods=["averaged", "zipper"],
                criterion=criterion,
                margin=abs(scores[1] - scores[0]),
                runs=RUNS,
                n_jobs=1,
            )
            p = study.draws().set_index("method").p_value
            yield name, rate(p["averaged"] <= 0.05), rate(p["zipper"] <= 0.05)

    save("margin_size", ["Design", "Default", '`"zipper"`'], rows())


def bodyfat():
    """LMG is the Shapley value of the in-sample R², which the held-out R² nears as n grows."""
    fat = zi.datasets.bodyfat()
    models = {"Scales": "siri ~ weight + height", "Tape": "siri ~ abdomen + wrist"}
    models["All"] = "siri ~ ."
    runs = [zi.compare(models, fat, criteria="r2", rng=seed).tidy() for seed in range(50)]
    widths = runs[0].conf_high - runs[0].conf_low
    moved = np.std([found.value for found in runs], axis=0) / widths

    table = draw(np.random.default_rng(4), 100_000, [1, 0.6, 0.3, 0.1, 0], rho=0.5)
    x, in_sample = table.filter(like="x").assign(zero=0.0).to_numpy(), []
    for subset in _subsets(5):
        columns = x[:, [*subset, -1]]
        in_sample.append(LinearRegression().fit(columns, table.y).score(columns, table.y))
    found = zi.zipper(formula(range(5)), table, each="shapley", criterion="r2").tidy()
    distance = np.abs(found.estimate - _shapley_of(in_sample, 5)).max()
    rows = [
        ("Largest distance of Shapley values in R² from LMG, n = 100,000", f"{distance:.5f}"),
        ("Largest s.d. of a bodyfat R² over seeds, by its interval's width", f"{moved.max():.3f}"),
    ]
    save("compare_figures", ["Figure", "Value"], rows)


def pima():
    """The example that opens the page on `compare`."""
    models = {
        "Base": "type ~ age + bmi",
        "With glucose": "type ~ age + bmi + glu",
        "Forest": ("type ~ .", "forest"),
    }
    result = zi.compare(models, seven()["Pima"][1])
    save_text("compare_pima", f"```text\n{result.to_text(tabular=True).rstrip()}\n```\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", zi.ZipinfWarning)
    main(pima, coverage, best, shapley, margin, bodyfat)
