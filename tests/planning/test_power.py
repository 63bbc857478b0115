from functools import partial

import numpy as np
import pytest
from scipy.stats import norm

import zipinf as zi
from benchmarks import designs


def test_power_is_the_papers_function():
    stated = {"effect": 0.1, "sd_full": 1.4, "sd_reduced": 1.55, "sd_difference": 0.65}
    null = (1 - 0.8) * (1.4**2 + 1.55**2)
    nu = np.sqrt(null + 0.8 * 0.65**2)
    expected = norm.cdf(-np.sqrt(null) / nu * norm.ppf(0.95) + np.sqrt(500 / 1.2) * 0.1 / nu)
    stated["method"] = "zipper"
    assert zi.power(n=500, tau=0.8, variance="null", **stated).power == pytest.approx(expected)
    assert zi.power(n=500, **stated | {"effect": 0}).power == pytest.approx(0.05)


@pytest.mark.long
def test_power_agrees_with_simulation():
    methods = ["zipper", "averaged", "split"]
    generate = partial(designs.importance, delta=0.55, n=2000)
    study = zi.simulate(generate, designs.FIRST_TWO, methods=methods, runs=250, n_jobs=1).tidy()
    for method, rate, error in zip(methods, study.rejection_rate, study.mc_error, strict=True):
        stated = designs.importance_effect(0.55) | {"method": method, "extra_columns": 2}
        planned = zi.power(n=2000, variance="null" if method == "zipper" else None, **stated)
        assert planned.power == pytest.approx(rate, abs=0.02 + 3 * error)


def test_a_pilot_recovers_the_closed_form():
    pilot = zi.zipper(designs.FIRST_TWO, designs.importance(np.random.default_rng(0), 1, 200_000))
    found = zi.power(pilot, n=400).glance().iloc[0]
    for name, value in designs.importance_effect(1).items():
        assert found[name] == pytest.approx(value, rel=0.05)


@pytest.mark.parametrize("method", ["zipper", "averaged", "split"])
def test_sample_size_is_the_least_that_reaches_the_power(method):
    stated = designs.importance_effect(1) | {"method": method}
    n = zi.sample_size(power=0.9, **stated).n
    below, reached = zi.power(n=[n - 1, n], **stated).power
    assert below < 0.9 <= reached


@pytest.mark.parametrize(
    ("function", "changes", "message"),
    [
        (zi.power, {}, "state n"),
        (zi.power, {"n": 99, "sd_difference": 1000}, "No two losses"),
        (zi.power, {"n": 99, "method": "perturb"}, "method='perturb'"),
        (zi.power, {"n": 99, "variance": "null"}, 'give method="zipper"'),
        (zi.sample_size, {"effect": 0}, "No sample size"),
        (zi.sample_size, {"power": 80}, "power must be"),
    ],
)
def test_bad_plans(function, changes, message):
    with pytest.raises(zi.ZipinfError, match=message):
        function(**designs.importance_effect(1) | changes)


def test_extra_columns_cost_what_least_squares_theory_says():
    # Each coefficient costs the noise variance, here 3, over the 800 training rows.
    stated = {"n": 1000, "sd_full": 4, "sd_reduced": 4, "sd_difference": np.sqrt(4 * 0.2 * 3)}
    stated["tau"] = 0.99
    charged = zi.power(effect=0.2, extra_columns=5, **stated).power
    assert charged == pytest.approx(zi.power(effect=0.2 - 5 * 3 / 800, **stated).power)
