"""Every other feature, at a usual size and at ten times it."""

from functools import partial

import numpy as np
import pandas as pd

import zipinf as zi
from benchmarks import designs
from benchmarks.output import main, save, seconds


def table(n, p=12, levels=5, classes=0):
    rng = np.random.default_rng(1)
    x = designs.covariates(rng, n, p)
    y = x[:, :3].sum(axis=1) + 2 * rng.normal(size=n)
    y = pd.qcut(y, classes) if classes else y
    return pd.DataFrame(designs.as_table(x, y, g=pd.Categorical(rng.integers(levels, size=n))))


def times(n):
    data = table(n)
    return data.assign(y=np.exp(data.y), died=np.arange(n) % 3 > 0)


def with_gaps(n):
    data = table(n)
    return data.assign(x0=data.x0.mask(data.index % 5 == 0), x1=data.x1.mask(data.index % 7 == 0))


def panel(n):
    return table(n).assign(unit=np.arange(n) // 10, year=np.arange(n) % 10)


def imputed(n):
    data = table(n)
    return [data.assign(x0=data.x0 + number * data.x1 / 9) for number in range(5)]


def trial(n):
    return table(n).assign(arm=np.random.default_rng(2).integers(2, size=n))


def test(data, formula="y ~ .", **options):
    return partial(zi.zipper, formula, data, n_jobs=1, **options)


def bound(n, method):
    rng = np.random.default_rng(1)
    data = designs.bounded(rng, n, designs.MEANS["0.2 + 0.6 x1"][0], binary=True)[0]
    return partial(zi.fmin, "y ~ .", data, method=method)


def one_hot(p):
    data = table(5000, 3, p)
    return pd.get_dummies(data, columns=["g"])


def rendering(rows, member):
    return getattr(zi.zipper("y ~ .", table(60, rows - 1), each="add"), member)


ROWS, FEW_ROWS = ("rows", 20_000), ("rows", 2000)
WORK = {
    "least squares": (ROWS, lambda n: test(table(n))),
    "least squares, 5,000 rows": (("columns", 100), lambda p: test(table(5000, p))),
    "least squares, collinear": (("dummies", 30), lambda p: test(one_hot(p))),
    "logistic": (ROWS, lambda n: test(table(n, classes=2))),
    "logistic, 5,000 rows": (("columns", 20), lambda p: test(table(5000, p, classes=2))),
    "four classes": (FEW_ROWS, lambda n: test(table(n, classes=4))),
    "a factor, 20,000 rows": (("levels", 100), lambda k: test(table(20_000, levels=k))),
    "splines": (ROWS, lambda n: test(table(n), "y ~ ns(x0, 4) * g + bs(x1, df=6) + poly(x2, 3)")),
    "groups": (ROWS, lambda n: test(table(n), groups={"a": ["x0", "g"], "b": ["x1", "x2"]})),
    '`each="add"`, 2,000 rows': (("columns", 500), lambda p: test(table(2000, p), each="add")),
    '`each="add"`, logistic': (ROWS, lambda n: test(table(n, classes=2), each="add")),
    "AUC": (ROWS, lambda n: test(table(n, classes=2), criterion="auc")),
    "clusters": (ROWS, lambda n: test(table(n), cluster=np.arange(n) // 4)),
    "weights": (ROWS, lambda n: test(table(n), weights=1 + np.arange(n) % 4)),
    "`repeats`, 2,000 rows": (("repeats", 10), lambda r: test(table(2000), repeats=r)),
    "`retest` with `stability`": (
        ROWS,
        lambda n: partial(test(table(n))().retest, method="zipper"),
    ),
    "Shapley values of 6 variables": (FEW_ROWS, lambda n: test(table(n, 5), each="shapley")),
    "Shapley values of 13 variables": (
        ("rows", 250),
        lambda n: test(table(n), each="shapley"),
    ),
    "Cox": (FEW_ROWS, lambda n: test(times(n), "Surv(y, died) ~ .")),
    "Cox, concordance": (
        FEW_ROWS,
        lambda n: test(times(n), "Surv(y, died) ~ .", criterion="c_index"),
    ),
    "Poisson": (ROWS, lambda n: test(table(n), "round(abs(y)) ~ .", family="poisson")),
    "ordinal": (FEW_ROWS, lambda n: test(table(n, classes=4), family="ordinal")),
    '`missing="keep"`': (ROWS, lambda n: test(with_gaps(n), missing="keep")),
    "`absorb=`, units and years": (ROWS, lambda n: test(panel(n), absorb=["unit", "year"])),
    "`absorb=`, Cox": (FEW_ROWS, lambda n: test(times(n), "Surv(y, died) ~ .", absorb="g")),
    "`time=`": (ROWS, lambda n: test(table(n), time=np.arange(n))),
    "competing risks": (
        FEW_ROWS,
        lambda n: test(times(n).assign(died=np.arange(n) % 3), "Surv(y, died) ~ .", cause=1),
    ),
    "five imputed tables": (ROWS, lambda n: test(imputed(n))),
    "`fit`": (ROWS, lambda n: partial(zi.fit, "y ~ .", table(n))),
    "`importance`, a trial": (
        ROWS,
        lambda n: partial(zi.importance, "y ~ .", trial(n), treatment="arm", propensity=0.5),
    ),
    "`importance`": (ROWS, lambda n: partial(zi.importance, "y ~ .", table(n))),
    "`importance`, logistic": (
        ROWS,
        lambda n: partial(zi.importance, "y ~ .", table(n, classes=2)),
    ),
    "`importance`, stack, one test": (
        FEW_ROWS,
        lambda n: partial(zi.importance, designs.ONE_TEST, table(n), learner="stack", n_jobs=1),
    ),
    "`compare`": (ROWS, lambda n: partial(zi.compare, {"a": "y ~ x0", "b": "y ~ ."}, table(n))),
    **{
        f"`subgroup`, {learner}": (
            ROWS,
            lambda n, learner=learner: partial(
                zi.subgroup, "I(y > 0) ~ .", table(n), below=0.3, learner=learner
            ),
        )
        for learner in ("linear", "rule")
    },
    **{
        f"{learner}, {kind}, {name}, 500 rows": (
            ("columns", 100),
            lambda p, learner=learner, formula=formula, classes=classes: test(
                table(500, p, classes=classes), formula, learner=learner
            ),
        )
        for learner in ("lasso", "ridge")
        for kind, classes in (("numbers", 0), ("binary", 2))
        for name, formula in (("one test", designs.FIRST_TWO), ("every column", "y ~ ."))
    },
    **{
        f"{learner}, one test": (
            ("rows", 1000),
            lambda n, learner=learner: test(table(n), designs.ONE_TEST, learner=learner),
        )
        for learner in ("forest", "boosting")
    },
    **{
        f"`fmin`, {method}": (FEW_ROWS, partial(bound, method=method))
        for method in (*designs.EXACT_METHODS, "darling-erdos")
    },
    "`fmin`, own statistic": (FEW_ROWS, partial(bound, method=designs.first_half)),
    "`simulate`": (
        ("runs", 100),
        lambda runs: partial(zi.simulate, designs.regression, "y ~ .", runs=runs, n_jobs=1),
    ),
    **{
        f"`{member}`": (("tests", 100), partial(rendering, member=member))
        for member in ("to_text", "to_latex", "to_html", "to_markdown")
    },
}


def scaling():
    def rows():
        for name, ((unit, size), prepare) in WORK.items():
            usual, tenfold = (seconds(prepare(each), 0.3) for each in (size, 10 * size))
            yield (
                name,
                f"{size:,} {unit}",
                f"{usual:.3g}",
                f"{tenfold:.3g}",
                f"{tenfold / usual:.1f}",
            )

    save("scaling", ["Work", "Usual size", "Seconds", "At ten times", "Growth"], rows())


if __name__ == "__main__":
    main(scaling)
