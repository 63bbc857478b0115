"""zipinf's formula calls beside hidimstat's LOCOCV: one core, 5 folds, every column tested."""

import compileall
import subprocess
import sys
import tracemalloc
import warnings
from functools import partial
from importlib.metadata import version

import formulaic
import joblib
import numpy as np
import pandas as pd
from hidimstat import LOCOCV
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict
from threadpoolctl import threadpool_limits

import zipinf as zi
from benchmarks import designs
from benchmarks.output import main, save, save_text, seconds
from zipinf.formula.design import build
from zipinf.formula.parser import parse

FOLDS = KFold(5, shuffle=True, random_state=0)


def problem(n, p, kind="linear"):
    rng = np.random.default_rng(0)
    x = np.ascontiguousarray(designs.covariates(rng, n, p))
    signal = x[:, :5] @ [1, -1, 0.5, 0.5, 0.25]
    if kind == "forest":
        signal = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3]
    y = 1 * (rng.random(n) < expit(signal)) if kind == "logistic" else signal + rng.normal(size=n)
    return pd.DataFrame(designs.as_table(x, y))


def arrays(table):
    return np.ascontiguousarray(table.drop(columns="y"), float), table.y.to_numpy()


def figure(value, unit):
    return f"{value:,.0f} {unit}" if value >= 1000 else f"{value:.3g} {unit}".strip()


def row(work, ours, theirs, rival, ratio, goal, met, unit="s"):
    """The manual gets the figures, and only the terminal whether they meet the goal."""
    print(f"Goal {goal}: {'met' if met else 'MISSED'}", end=" ")
    return work, figure(ours, unit), f"{figure(theirs, unit)} ({rival})", ratio


def save_timings(name, parts):
    with threadpool_limits(1):
        rows = (line for part in parts for line in part())
        save(name, ["Work", "zipinf", "Reference", "Ratio"], rows)


def against_hidimstat(work, table, target, estimator, learner="linear", **options):
    """Both draw the folds once. The default's repeats are timed beside that."""
    x, y = arrays(table)
    call = partial(zi.zipper, "y ~ .", table, learner=learner, n_jobs=1)
    ours = seconds(lambda: call(repeats=1).tidy())
    repeats = call().glance().repeats[0]
    work += f" (by default {repeats} repeats, {seconds(lambda: call().tidy()):.2g} s)"
    with warnings.catch_warnings(action="ignore"):
        theirs = seconds(lambda: LOCOCV(estimator, FOLDS, **options).fit_importance(x, y))
    return faster(work, ours, theirs, "hidimstat", target)


def faster(work, ours, theirs, rival, target):
    ratio = f"{theirs / ours:,.{2 if theirs < 10 * ours else 1}f}x faster"
    return row(work, ours, theirs, rival, ratio, f"{target}x", theirs >= target * ours)


def at_most(work, ours, theirs, rival, target, unit="s"):
    ratio = f"{ours / theirs:.2f}x as {'long' if unit == 's' else 'much'}"
    return row(work, ours, theirs, rival, ratio, f"{target}x", ours <= target * theirs, unit)


def linear():
    for n, p, target in ((500, 10, 10), (100_000, 50, 100)):
        work = f"least squares, {n:,} x {p}"
        yield against_hidimstat(work, problem(n, p), target, LinearRegression())
    for n, p in ((500, 10), (20_000, 20)):
        work, options = f"logistic, {n:,} x {p}", {"method": "predict_proba", "loss": log_loss}
        yield against_hidimstat(
            work, problem(n, p, "logistic"), 10, LogisticRegression(), **options
        )


def forests():
    forest = RandomForestRegressor(200, min_samples_leaf=5, random_state=0)
    for table in (zi.datasets.bodyfat().rename(columns={"siri": "y"}), problem(5000, 10, "forest")):
        x, y = arrays(table)
        work = f"forest, {len(x):,} x {x.shape[1]}"
        yield against_hidimstat(work, table, 10, forest, "forest")
        theirs = np.mean((y - cross_val_predict(forest, x, y, cv=FOLDS)) ** 2)
        formula, options = "y ~ full(.) | reduced(1)", {"method": "no-split", "folds": FOLDS}
        ours = zi.zipper(formula, table, learner="forest", n_jobs=1, **options).tidy().score_full[0]
        yield at_most(f"{work}: held-out error", ours, theirs, "scikit-learn", 1.05, "")


SLOW = RandomForestRegressor(100, min_samples_leaf=5, random_state=0)


def plug_in():
    table = problem(8000, 5, "forest")
    x, y = arrays(table)

    def bare():
        for train, test in FOLDS.split(x):
            for columns in (x, *(np.delete(x, j, axis=1) for j in range(5))):
                clone(SLOW).fit(columns[train], y[train]).predict(columns[test])

    def run(n_jobs):
        return seconds(lambda: zi.zipper("y ~ .", table, learner=SLOW, folds=FOLDS, n_jobs=n_jobs))

    serial, work = run(1), "plug-in learner, 30 fits"
    yield at_most(work, serial, seconds(bare), "bare fits", 1.05)
    yield faster(f"{work}, {joblib.cpu_count()} cores", run("auto"), serial, "one core", 1.7)


def bounds():
    for name in ("0.3", "0.2 + 0.6 x1"):
        for method in ("scan", "betting"):
            rng = np.random.default_rng(0)
            table, mean = designs.bounded(rng, 10**6, designs.MEANS[name][0], method == "scan")
            y, scores = table["y"], mean + rng.normal(0, 0.01, 10**6)
            options = {"method": method, "bounds": (0, 1)}
            ours = seconds(lambda y=y, s=scores, o=options: zi.fmin_from_scores(y, s, **o))
            work = f"`fmin_from_scores`, a million rows, {method}, mean {name}"
            yield at_most(work, ours, seconds(scores.argsort), "argsort", 20)


def overheads():
    def importing(module):
        return seconds(
            lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True), 5
        )

    compileall.compile_dir(zi.__path__[0], quiet=1)  # as pip does when it installs
    yield at_most("`import zipinf`", importing("zipinf"), importing("pandas"), "pandas", 1.5)
    wide = problem(200, 5000)
    written = " + ".join(wide.columns[1:])
    theirs = seconds(lambda: formulaic.model_matrix("y ~ .", wide.iloc[:, :1001]))
    for work, formula in (("`y ~ .`", "y ~ ."), ("written out", f"y ~ {written}")):
        ours = seconds(lambda formula=formula: build(parse(formula), wide))
        yield at_most(f"design of 5,000 columns, {work}", ours, theirs, "formulaic, 1,000", 2)
    table = problem(10**6, 50)
    tracemalloc.start()
    zi.zipper("y ~ .", table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = table.memory_usage().sum()
    yield at_most("peak memory, 1,000,000 x 50", peak / 1e6, size / 1e6, "the table", 3, "MB")


def speed():
    save_timings("speed", (linear, forests, plug_in, bounds, overheads))
    packages = ("numpy", "pandas", "scikit-learn", "lightgbm", "hidimstat")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    save_text("versions", f"Python {sys.version.split()[0]}, {versions}.\n")


if __name__ == "__main__":
    main(speed)
