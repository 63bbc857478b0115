from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import zipinf as zi
from zipinf.formula.design import build
from zipinf.formula.parser import parse

REFERENCE = Path(__file__).parent / "reference"
ONE = "y ~ full(a + b) | reduced(b)"


def make_table(n=120, seed=0):
    """`y` and `event` depend on `a` and `g`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n)})
    table["k"] = rng.integers(1, 20, n)
    table["g"] = rng.choice(["u", "v", "w"], n)
    table["y"] = 2 * table.a + (table.g == "v") + rng.normal(size=n)
    return table


def matrix(formula, data):
    return build(parse(formula), data).x


def same_span(left, right):
    left, right = (np.column_stack([np.ones(len(left)), side]) for side in (left, right))
    ranks = {np.linalg.matrix_rank(x) for x in (left, right, np.hstack([left, right]))}
    return len(ranks) == 1


def held_out(result, model):
    """One model's predictions in the first repeat, by its number or its name."""
    predictions = result.predictions()
    if not isinstance(model, str):
        model = predictions.columns.unique(0)[model]
    return predictions[model].to_numpy()


def from_losses(full, reduced, **options):
    """A test in which the predictions are the losses."""
    y = np.arange(len(full))
    return zi.zipper_from_predictions(y, full, reduced, criterion=lambda y, p: p, **options)


def prose(report):
    """The printed report, without its line breaks."""
    return " ".join(str(report).split())


def assert_same(left, right):
    pd.testing.assert_frame_equal(left.tidy(), right.tidy(), rtol=1e-7, atol=1e-10)


def allowed(runs, rate=0.05):
    """The least and most hits that a true rate gives 999 times in 1,000."""
    return binom.interval(0.999, runs, rate)


def holds_level(hits, runs):
    """Whether `hits(runs)` is allowed at 5%.

    A quarter of the runs suffice if they rule out, at 2%, the rates that all of them would catch.
    """
    most, pilot = allowed(runs)[1], runs // 4
    return binom.cdf(hits(pilot), pilot, 1.4 * most / runs) < 0.02 or hits(runs) <= most


def long(*case):
    """A case of a simulation that is left to `make studies`."""
    return pytest.param(*case, marks=pytest.mark.long)


def _bound(function):
    return partial(function, bounds=(-99, 99))


CALLS = {"zipper": zi.zipper, "fmin": _bound(zi.fmin), "fmax": _bound(zi.fmax)}


def drained(log):
    """The entries of a queue. Each fit gets a copy of a function learner, but they share those."""
    return [log.get() for _ in range(log.qsize())]
