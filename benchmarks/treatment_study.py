"""Level, coverage and power of the tests of a treatment's effect."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import zipinf as zi
from benchmarks.output import main, rate, save
from benchmarks.treatment_designs import COLUMNS, EFFECTS, RUNS, TERMS, constant, varying

OF_X0 = f" ~ full({TERMS}) | reduced({' + '.join(COLUMNS[1:])})"
NULLS = {
    "n = 100": {"rows": 100},
    "n = 1,000": {"rows": 1000},
    "n = 100, π = 0.1": {"rows": 100, "chance": 0.1},
    "n = 500, π = 0.9, skewed": {"rows": 500, "chance": 0.9, "outcome": "skewed"},
    "n = 500, π from 0.1 to 0.9": {"rows": 500, "chance": "varies"},
    "n = 600, 20 clusters": {"rows": 600, "clusters": 20},
    "n = 100, binary": {"rows": 100, "outcome": "binary"},
    "n = 500, binary, π = 0.1": {"rows": 500, "chance": 0.1, "outcome": "binary"},
    "n = 200, censored": {"rows": 200, "outcome": "time"},
    "n = 1,000, censored": {"rows": 1000, "outcome": "time"},
}


def of_x0(table, response, **options):
    return zi.importance(response + OF_X0, table, repeats=1, **options)


def linear_trial(run, design):
    table, response, options, truth = constant(np.random.default_rng(run), **design)
    try:
        result = of_x0(table, response, **options)
    except zi.ZipinfError:
        # A refusal, as of an arm of one row, counts against the coverage.
        return False, False, False, False, [False], True
    row, thirds = result.glance(), result.effects().dropna()
    gain = zi.zipper(f"{response} ~ full({TERMS}) | reduced(1)", table, repeats=2, **options)
    tests = np.array([result.p_value, row.p_variation[0], gain.p_value]) <= 0.05
    within = ((thirds.conf_low <= truth) & (truth <= thirds.conf_high)).tolist()
    return *tests, row.effect_low[0] <= truth <= row.effect_high[0], within, False


def flexible_trial(run, design):
    table, response, options, _ = constant(np.random.default_rng(run), **design)
    try:
        result = of_x0(table, response, learner="stack", **options)
    except zi.ZipinfError:
        return False, False
    return result.p_value <= 0.05, result.glance().p_variation[0] <= 0.05


def size(name, trial, runs, header):
    def rows():
        for label, design in NULLS.items():
            each = zip(*(trial(run, design) for run in range(runs)), strict=True)
            yield label, *(rate(np.hstack(hits)) for hits in each)

    save(name, ["Design", *header], rows())


def linear_size():
    header = ["One term", "Any variation", "`zipper`", "Average covered", "Thirds covered"]
    size("treatment_size", linear_trial, 1000, [*header, "Refused"])


def flexible_size():
    size("treatment_size_stack", flexible_trial, 200, ["One term", "Any variation"])


def power():
    grf = 100 * pd.read_csv(Path(__file__).parent / "reference" / "grf.csv").to_numpy()

    def found(design, run):
        result = of_x0(varying(design, run), "y", treatment="arm", propensity=0.5, learner="stack")
        return np.array([result.p_value, result.glance().p_variation[0]]) <= 0.05

    ours = 100 * np.mean(
        [[found(design, run) for run in range(RUNS)] for design in EFFECTS], axis=1
    )
    figures = np.column_stack([ours[:, 0], grf[:, 0], ours[:, 1], grf[:, 1]])
    figures = np.insert(figures, 6, figures[1:6].mean(axis=0), axis=0)
    labels = [*EFFECTS]
    labels.insert(6, "**Mean of the five**")
    rows = (
        (label, *(f"{one:.1f}" for one in row)) for label, row in zip(labels, figures, strict=True)
    )
    save("treatment_power", ["Effect", "x0", "x0, grf", "Any", "Any, grf"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", zi.ZipinfWarning)
    main(linear_size, flexible_size, power)
