"""Randomised trials, with constant and with varying effects.

Run as a script, it writes the tables of the power study to a folder, for reference/grf.R.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

COLUMNS = [f"x{j}" for j in range(6)]
TERMS = " + ".join(COLUMNS)
RUNS = 200
EFFECTS = {
    "0.3": lambda x: 0.3 + 0 * x[0],
    "0.3 + 0.18 x0": lambda x: 0.3 + 0.18 * x[0],
    "0.3 + 0.15 x0²": lambda x: 0.3 + 0.15 * x[0] ** 2,
    "0.45 (x0 > 0.5)": lambda x: 0.45 * (x[0] > 0.5),
    "0.3 + 0.25 x0 x4": lambda x: 0.3 + 0.25 * x[0] * x[4],
    "0.8 (x0 > 0.5)(x3 > 0)": lambda x: 0.8 * (x[0] > 0.5) * (x[3] > 0),
    # The shares of the test's level were set on the five above, and on none of these.
    "0.3 + 0.6 (x0 < −1)": lambda x: 0.3 + 0.6 * (x[0] < -1),
    "0.3 + 0.12 (x0 + x2 + x4)": lambda x: 0.3 + 0.12 * (x[0] + x[2] + x[4]),
    "0.3 + 0.4 sin 3x0": lambda x: 0.3 + 0.4 * np.sin(3 * x[0]),
}


def covariates(rng, rows):
    """Standard normal, with correlation 0.5 to the power of the distance."""
    root = np.linalg.cholesky(0.5 ** np.abs(np.subtract.outer(range(6), range(6))))
    return root @ rng.normal(size=(6, rows))


def prognosis(x):
    return np.sin(2 * x[1]) + 0.5 * x[2] + 0.5 * x[2] * x[3] + 0.5 * x[0]


def table_of(x, **columns):
    return pd.DataFrame(dict(zip(COLUMNS, x, strict=True)) | columns)


def varying(design, run, rows=1000):
    rng = np.random.default_rng([list(EFFECTS).index(design), run])
    x, arm = covariates(rng, rows), rng.integers(2, size=rows)
    y = prognosis(x) + (arm - 0.5) * EFFECTS[design](x) + rng.normal(size=rows)
    return table_of(x, arm=arm, y=y)


def constant(rng, rows, chance=0.5, outcome="number", clusters=None, strength=3):
    """A table, its response and its options, and the effect, which is the same for every row."""
    x = covariates(rng, rows)
    chances = (
        0.1 + 0.8 * scipy.stats.norm.cdf(x[0]) if chance == "varies" else np.full(rows, chance)
    )
    arm, noise = rng.random(rows) < chances, rng.normal(size=rows)
    options = {"treatment": "arm", "propensity": "chance"}
    columns = {"chance": chances}
    if clusters:
        site = rng.choice(clusters, rows, p=rng.dirichlet(np.full(clusters, 8)))
        arm, noise = (
            rng.permutation(np.arange(clusters) % 2)[site],
            noise + 0.5 * rng.normal(size=clusters)[site],
        )
        x[0] = rng.normal(size=clusters)[site]
        columns["site"], options["cluster"] = site, "site"
    columns["arm"] = arm * 1
    if outcome in ("number", "skewed"):
        noise = np.exp(noise) if outcome == "skewed" else noise
        return table_of(x, y=strength * prognosis(x) + arm + noise, **columns), "y", options, 1.0
    risk = 0.05 + 0.7 * scipy.special.expit(strength * prognosis(x) / 2) + 0.15 * arm
    if outcome == "binary":
        return table_of(x, y=1 * (rng.random(rows) < risk), **columns), "y", options, 0.15
    # The risk is that by time 1. Censoring takes a third, and more in the treated arm.
    event, lost = rng.exponential(-1 / np.log1p(-risk)), rng.exponential(2.5 - arm)
    table = table_of(x, time=np.minimum(event, lost), died=event < lost, **columns)
    return table, "Surv(time, died)", options | {"horizon": 1}, 0.15


if __name__ == "__main__":
    for number, design in enumerate(EFFECTS):
        tables = [varying(design, run).assign(run=run) for run in range(RUNS)]
        pd.concat(tables).to_csv(Path(sys.argv[1]) / f"trials{number}.csv", index=False)
