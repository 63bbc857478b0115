"""Size and coverage for times, counts, ordered classes, missing cells and strata; and Cox's speed.

In every design, `a` and `b` matter equally, and `c` is noise that is correlated with both.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import zipinf as zi
from benchmarks.output import main, rate, save

ROWS, RUNS, MANY_ROWS = 500, 1000, 200_000


def covariates(rng, n):
    a, b, noise = rng.normal(size=(3, n))
    return pd.DataFrame({"a": a, "b": b, "c": 0.4 * (a + b) + 0.8 * noise})


def signal(table):
    return 0.6 * (table.a + table.b).to_numpy()


def times(rng, n, censoring, width=None):
    """Exponential times. `censoring` is the hazard of censoring, and `width` rounds times up."""
    table = covariates(rng, n)
    failure = rng.exponential(np.exp(-signal(table)))
    lost = rng.exponential(1 / censoring, n) if censoring else np.full(n, np.inf)
    if width:
        failure, lost = np.ceil(failure / width) * width, np.ceil(lost / width) * width
    return table.assign(time=np.minimum(failure, lost), died=failure <= lost)


def counts(rng, n, level=0.0, shape=None):
    """With `shape`, each row's mean is multiplied by a gamma variable of variance 1 / shape."""
    table = covariates(rng, n)
    years = rng.uniform(0.2, 2, n) * np.exp(0.3 * table.c)
    frailty = 1 if shape is None else rng.gamma(shape, 1 / shape, n)
    mean = years * frailty * np.exp(level + signal(table) / 2)
    return table.assign(years=years, y=rng.poisson(mean))


def trials(rng, n, spread=0.0):
    table = covariates(rng, n)
    tries = rng.integers(1, 40, n)
    chance = expit(signal(table) - 1 + spread * rng.normal(size=n))
    return table.assign(tries=tries, y=rng.binomial(tries, chance))


def with_offset(rng, n):
    table = covariates(rng, n)
    o = 0.5 * table.c + 0.5 * rng.normal(size=n)
    return table.assign(o=o, y=rng.logistic(size=n) < o + signal(table))


def grades(rng, n):
    table = covariates(rng, n)
    return table.assign(y=np.digitize(signal(table) + rng.logistic(size=n), [-2, -0.5, 0.5, 3]))


def gaps(rng, n):
    """30% of the cells are missing. `c` is independent, or it would stand in for those."""
    table = covariates(rng, n).assign(c=rng.normal(size=n))
    y = signal(table) + rng.normal(size=n)
    return table.mask(rng.random((n, 3)) < 0.3).assign(y=y)


def survey(rng, n):
    """Ten strata, whose covariates differ in spread, of clusters with five rows each."""
    cluster = np.arange(n) // 5
    stratum = cluster % 10
    table = covariates(rng, n).mul(0.4 + stratum / 7, axis=0)
    y = signal(table) + 0.6 * rng.normal(size=n)[cluster] + 0.8 * rng.normal(size=n)
    return table.assign(y=y, cluster=cluster, stratum=stratum, w=1 + stratum % 3)


@dataclass(frozen=True)
class Design:
    generate: Callable
    formula: str
    options: dict = field(default_factory=dict)
    criteria: tuple = ("auto",)
    rows: int = ROWS
    uncensored: Callable | None = None


def survival(censoring, horizon, width=None, criteria=("brier", "auc")):
    generate = partial(times, width=width)
    return Design(
        partial(generate, censoring=censoring),
        "Surv(time, died) ~ {}",
        {"horizon": horizon},
        criteria,
        uncensored=partial(generate, censoring=0),
    )


RATE, TRIALS = "y ~ {} + offset(log(years))", "cbind(y, tries - y) ~ {}"
POISSON = {"family": "poisson"}
DESIGNS = {
    "20% censored": survival(0.21, 0.7, criteria=("brier",)),
    "50% censored": survival(1.0, 0.7, criteria=("brier", "auc", "c_index")),
    "80% censored": survival(4.8, 0.25),
    "heavy ties": survival(1.0, 1.0, width=0.5),
    "15 events by the horizon": survival(1.0, 0.022),
    "counts": Design(counts, RATE, POISSON),
    "overdispersed counts": Design(partial(counts, level=1, shape=1), RATE, POISSON),
    "rare counts": Design(partial(counts, level=-3), RATE, POISSON),
    "binomial, 60 rows": Design(trials, TRIALS, rows=60),
    "overdispersed binomial": Design(partial(trials, spread=1), TRIALS),
    "binary with an offset": Design(with_offset, "y ~ {} + offset(o)"),
    "five ordered classes": Design(grades, "y ~ {}", {"family": "ordinal"}),
    "30% missing cells": Design(gaps, "y ~ {}", {"missing": "keep"}),
    "survey": Design(survey, "y ~ {}", {"strata": "stratum", "cluster": "cluster", "weights": "w"}),
}


def tables(design, runs):
    for run in range(runs):
        yield run, design.generate(np.random.default_rng([16, run]), design.rows)


def models(design):
    return {terms: design.formula.format(terms) for terms in ("a", "b", "a + b")}


def compared(design, table, **options):
    criteria = design.criteria
    result = zi.compare(models(design), table, criteria=criteria, **design.options, **options)
    return result.tidy().set_index(["criterion", "model"])


def levels():
    """The truth is the score on a very large table, which has no censoring."""

    def rows():
        for name, design in DESIGNS.items():
            large = (design.uncensored or design.generate)(np.random.default_rng(0), MANY_ROWS)
            truth = compared(design, large, folds=2)
            found = []
            for run, table in tables(design, RUNS):
                try:
                    found.append(compared(design, table, rng=run))
                except zi.ZipinfError as error:
                    assert "too few events" in str(error)
            found = pd.concat(found).sort_index()
            for criterion in truth.index.unique(0):
                true, rival = truth.loc[criterion, "a + b"], found.loc[criterion, "b"]
                both = found.loc[criterion, "a + b"]
                yield (
                    name,
                    f'`"{criterion}"`',
                    rate(rival.p_value <= 0.05),
                    rate((both.gain_low <= true.gain) & (true.gain <= both.gain_high)),
                    rate((both.conf_low <= true.value) & (true.value <= both.conf_high)),
                    rate(both.p_value <= 0.05),
                )

    header = ["Design", "Criterion", "Size", "Gain covered", "Score covered", "Power"]
    save("outcomes_levels", header, rows())


def bias():
    """The Brier score of the true risks, less that on the same rows without censoring."""

    def rows():
        for name, design in DESIGNS.items():
            if design.uncensored is None:
                continue
            horizon, errors, censored = design.options["horizon"], [], []
            for run, table in tables(design, 2 * RUNS):
                whole = design.uncensored(np.random.default_rng([16, run]), design.rows)
                risk = -np.expm1(-horizon * np.exp(signal(table)))
                if np.sum(table.died & (table.time <= horizon)) < 5:
                    continue
                result = zi.zipper_from_predictions(
                    table.time, risk, risk / 2, event=table.died, horizon=horizon, folds=1
                )
                uncensored = np.mean(((whole.time <= horizon) - risk) ** 2)
                errors.append(result.tidy().score_full[0] - uncensored)
                censored.append(1 - table.died.mean())
            error = np.std(errors) / np.sqrt(len(errors))
            yield name, f"{100 * np.mean(censored):.0f}", f"{np.mean(errors):.5f} ({error:.5f})"

    save("outcomes_bias", ["Design", "Censored, %", "Bias of the Brier score"], rows())


def rare_level(rng, n):
    table = times(rng, n, censoring=2)
    return table.assign(c=rng.permutation(n) < 10)


def many_columns(rng, n):
    noise = pd.DataFrame(rng.normal(size=(n, 8))).add_prefix("z")
    return times(rng, n, censoring=1).join(noise)


def centres(rng, n):
    """Twenty centres, which share a frailty and most of `c`."""
    table, centre = covariates(rng, n), np.arange(n) % 20
    failure = rng.exponential(np.exp(-signal(table) - 0.7 * rng.normal(size=20)[centre]))
    table["c"] = 0.5 * rng.normal(size=n) + rng.normal(size=20)[centre]
    return table.assign(time=np.minimum(failure, 2), died=failure <= 2, centre=centre)


def curved(rng, n, slope=0.0):
    """Every response is a curve in `a`, which `c` follows too. `c` sets censoring and exposure."""
    table = covariates(rng, n)
    table["c"] = 0.5 * np.abs(table.a) + 0.3 * table.b + 0.8 * rng.normal(size=n)
    eta = (np.abs(table.a) + 0.5 * table.b - 0.8 + slope * (table.c - 0.4) ** 2).to_numpy()
    failure, lost = rng.exponential(np.exp(-eta)), rng.exponential(2 * np.exp(-0.5 * table.c))
    years, tries = rng.uniform(0.2, 2, n) * np.exp(0.3 * table.c), rng.integers(1, 10, n)
    return table.assign(
        time=np.minimum(failure, lost),
        died=failure <= lost,
        years=years,
        count=rng.poisson(years * np.exp(eta) * rng.gamma(2, 0.5, n)),
        tries=tries,
        y=rng.binomial(tries, expit(eta)),
        grade=np.digitize(eta + rng.logistic(size=n), [-1.5, 0, 1.5]),
    )


TIMES = "Surv(time, died) ~ {}"
FOR_TESTS = {
    "a level of 10 rows": Design(rare_level, TIMES),
    "11 columns, 50 events": Design(many_columns, TIMES, rows=100),
    "20 clusters": Design(centres, TIMES, {"cluster": "centre"}),
}
CURVED = {
    "times": Design(curved, TIMES),
    "overdispersed counts": Design(curved, "count ~ {} + offset(log(years))", POISSON),
    "binomial": Design(curved, TRIALS),
    "ordered classes": Design(curved, "grade ~ {}", {"family": "ordinal"}),
}


def p_values(design, runs, learner="linear"):
    """Of `c`, given `a`, `b` and any further columns."""
    found = []
    for run, table in tables(design, runs):
        others = " + ".join(["a", "b", *table.filter(regex=r"z\d")])
        left, right = design.formula.split(" ~ ")
        full, reduced = right.format(f"{others} + c"), right.format(others)
        options = {"learner": learner, "folds": 2, "repeats": 1, "rng": run, "n_jobs": 1}
        if learner != "linear":
            del options["folds"]
        formula = f"{left} ~ full({full}) | reduced({reduced})"
        try:
            found.append(zi.importance(formula, table, **options, **design.options).p_value)
        except zi.ZipinfError as error:
            assert "too few events" in str(error)
    return np.array(found)


def importance():
    def rows():
        for name, design in (DESIGNS | FOR_TESTS).items():
            found = p_values(design, RUNS)
            yield name, rate(found <= 0.05), rate(found <= 0.01)

    save("outcomes_importance", ["Design", "Size at 5%", "Size at 1%"], rows())


def stack():
    def rows():
        for name, design in CURVED.items():
            bent = replace(design, generate=partial(curved, slope=0.25))
            yield (
                name,
                rate(p_values(design, RUNS // 4, "stack") <= 0.05),
                rate(p_values(design, RUNS // 4) <= 0.05),
                rate(p_values(bent, RUNS // 20, "stack") <= 0.05),
            )

    header = ["Response", 'Size, `"stack"`', 'Size, `"linear"`', 'Power, `"stack"`']
    save("outcomes_stack", header, rows())


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=zi.ZipinfWarning):
        main(levels, bias, importance, stack)
