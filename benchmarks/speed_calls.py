"""The other calls, each beside what a user would run in its place."""

import warnings
from functools import partial

import numpy as np
import statsmodels.formula.api as smf
from hidimstat import CFICV
from lightgbm import LGBMRegressor
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import cross_validate
from statsmodels.duration.hazard_regression import PHReg

import zipinf as zi
from benchmarks import designs
from benchmarks.output import main, seconds
from benchmarks.speed import FOLDS, arrays, at_most, faster, problem, save_timings


def linear_importance():
    for n, p in ((500, 10), (100_000, 50)):
        table = problem(n, p)
        formula = "y ~ " + " + ".join(table.columns[1:])

        def wald(table=table, formula=formula):
            return smf.ols(formula, table).fit(cov_type="HC3").wald_test_terms(scalar=True)

        ours = seconds(lambda table=table: zi.importance("y ~ .", table, n_jobs=1).tidy())
        work = f'`importance`, `"linear"`, {n:,} x {p}'
        yield faster(work, ours, seconds(wald), "statsmodels' HC3 Wald tests", 2)


def _cficv(table, **options):
    learner = LGBMRegressor(n_jobs=1, verbose=-1)
    return seconds(lambda: CFICV(learner, FOLDS, **options).fit_importance(*arrays(table)))


def stack_importance():
    def ours(formula, table):
        return seconds(lambda: zi.importance(formula, table, learner="stack", n_jobs=1).tidy())

    small, large = problem(500, 6, "forest"), problem(100_000, 20, "forest")
    theirs = _cficv(small, features_groups={"x0": [0]})
    work = '`importance`, `"stack"`, one term at 500 x 6'
    yield at_most(work, ours(designs.ONE_TEST, small), theirs, "`CFICV`", 2.5)
    work = '`importance`, `"stack"`, every term at 100,000 x 20'
    yield at_most(work, ours("y ~ .", large), _cficv(large), "`CFICV`", 1)


def _cox(work, table, time, died):
    x = table.to_numpy()

    def bare():
        for train, _ in FOLDS.split(x):
            for columns in (x, *(np.delete(x, j, axis=1) for j in range(12))):
                PHReg(time[train], columns[train], died[train], ties="efron").fit()

    table = table.assign(time=time, died=died)
    ours = seconds(lambda: zi.zipper("Surv(time, died) ~ .", table, n_jobs=1).tidy())
    return faster(work, ours, seconds(bare), "65 fits by `PHReg`", 100)


def cox():
    rng, table = np.random.default_rng(0), problem(5000, 12)
    event, censored = rng.exponential(np.exp(-table.pop("y") / 3)), rng.exponential(2, 5000)
    years, died = np.minimum(event, censored), event < censored
    yield _cox("`zipper`, Cox, 5,000 x 12", table, years, died)
    yield _cox("`zipper`, Cox, with times in whole days", table, np.ceil(365 * years), died)


def penalised():
    """scikit-learn would make 5,005 fits, so one is timed and multiplied."""
    table = problem(500, 1000, "logistic")
    x, y = arrays(table)
    rivals = {"lasso": {"l1_ratios": [1], "solver": "liblinear"}, "ridge": {"l1_ratios": [0]}}
    for name, options in rivals.items():
        model = LogisticRegressionCV(scoring="neg_log_loss", **options)
        theirs = 5005 * seconds(partial(model.fit, x[:400], y[:400]))
        ours = seconds(partial(zi.zipper, "y ~ .", table, learner=name, repeats=1, n_jobs=1))
        work = f'`zipper`, `"{name}"` for classes, 500 x 1,000'
        yield faster(work, ours, theirs, "5,005 x one `LogisticRegressionCV`", 10)


def compare():
    table, sizes = problem(2000, 10, "logistic"), (2, 5, 10)
    x, y = arrays(table)
    models = {f"First {k}": "y ~ " + " + ".join(table.columns[1 : k + 1]) for k in sizes}
    scoring = ["roc_auc", "neg_brier_score", "neg_log_loss"]

    def bare():
        for k in sizes:
            cross_validate(LogisticRegression(), x[:, :k], y, cv=FOLDS, scoring=scoring)

    criteria = ["auc", "brier", "cross_entropy"]
    ours = seconds(lambda: zi.compare(models, table, criteria=criteria, repeats=1, n_jobs=1).tidy())
    work = "`compare`, 3 logistic models and 3 criteria, 2,000 rows"
    yield faster(work, ours, seconds(bare), "`cross_validate`", 2)


def subgroup():
    table = problem(10**6, 6, "logistic")
    theirs = seconds(partial(LogisticRegression().fit, *arrays(table)))
    ours = seconds(lambda: zi.subgroup("y ~ .", table, below=0.3))
    yield at_most("`subgroup`, 1,000,000 x 6", ours, theirs, "one `LogisticRegression`", 5)


def speed():
    parts = (linear_importance, stack_importance, cox, penalised, compare, subgroup)
    with warnings.catch_warnings(action="ignore"):
        save_timings("speed_calls", parts)


if __name__ == "__main__":
    main(speed)
