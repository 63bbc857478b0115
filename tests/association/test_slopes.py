"""The average slopes and the curves of the flexible learners."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import zipinf as zi
from benchmarks import importance_designs
from tests.helpers import allowed

SMOOTH = {"learner": "smooth", "n_jobs": 1}


def covariates(n, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    return rng, pd.DataFrame(
        {"z": z, "x": np.abs(z) + rng.normal(size=n), "g": rng.choice(list("uvw"), n)}
    )


def assert_covers(found, truth, widest):
    assert np.all((found.conf_low < truth) & (truth < found.conf_high))
    assert np.all(found.conf_high - found.conf_low < widest)


def test_a_slope_and_levels_beside_a_curve_that_a_line_would_miss():
    rng, table = covariates(1500)
    table["y"] = 2 * table.z.abs() + 0.5 * table.x + (table.g == "w") + rng.normal(size=1500)
    formula = "y ~ full(x + g + z) | reduced(z)"
    found = zi.importance(formula, table, each="drop", alpha=0.01, **SMOOTH).effects()
    assert found.contrast.tolist() == ["x", "gv", "gw"]
    assert_covers(found, [0.5, 0, 1], 0.4)
    assert zi.importance(formula, table).effects().conf_low[0] > 0.8


@pytest.mark.parametrize("kind", ["event", "count", "time"])
def test_other_responses_have_differences_in_the_risk_or_the_rate(kind):
    rng, table = covariates(2000)
    table["x"] = rng.random(2000) < expit(table.z)
    mean = 0.2 + 0.3 * expit(2 * table.z) + 0.2 * table.x
    failure, lost = rng.exponential(-1 / np.log1p(-mean)), rng.exponential(3, 2000)
    years = rng.uniform(1, 5, 2000)
    table = table.assign(
        event=rng.random(2000) < mean, count=rng.poisson(mean * years), years=years
    )
    table = table.assign(time=np.minimum(failure, lost), died=failure <= lost)
    formula, options, scale = {
        "event": ("event ~ full(x + z) | reduced(z)", {}, "risk difference"),
        "count": (
            "count ~ full(x + z + offset(log(years))) | reduced(z + offset(log(years)))",
            {},
            "rate difference",
        ),
        "time": ("Surv(time, died) ~ full(x + z) | reduced(z)", {"horizon": 1}, "risk difference"),
    }[kind]
    found = zi.importance(formula, table, alpha=0.01, **options, **SMOOTH).effects()
    assert found.scale[0] == scale
    assert_covers(found, 0.2, 0.16)


def test_the_slopes_of_all_the_classes_add_up_to_nothing():
    rng, table = covariates(300)
    table["y"] = pd.cut(table.x + rng.normal(size=300), [-9, 0, 1.5, 9], labels=["a", "b", "c"])
    found = zi.importance("y ~ full(x + z) | reduced(z)", table, **SMOOTH).effects()
    assert found.contrast.tolist() == ["a:x", "b:x", "c:x"]
    assert found.effect.sum() == pytest.approx(0, abs=1e-9)
    assert found.conf_high[0] < 0 < found.conf_low[2]


@pytest.mark.long
def test_coverage_with_clusters_and_weights():
    def misses(seed):
        rng, site = np.random.default_rng(seed), np.arange(200) % 25
        table = importance_designs.proxy(200, rng)
        table["x"] += 0.5 * rng.normal(size=25)[site]
        table["y"] += 0.5 * table.x + rng.normal(size=25)[site]
        design = {"cluster": site, "weights": rng.uniform(0.5, 2, 200), "alpha": 0.1}
        formula = "y ~ full(x + z1 + z2) | reduced(z1 + z2)"
        found = zi.importance(formula, table, **design, **SMOOTH).effects()
        return not found.conf_low[0] < 0.5 < found.conf_high[0]

    assert sum(map(misses, range(60))) <= allowed(60, 0.1)[1]


def band_of(ax):
    (x, estimate), outline = ax.lines[0].get_data(), ax.collections[0].get_paths()[0].vertices
    limits = pd.Series(outline[:, 1]).groupby(outline[:, 0]).agg(["min", "max"])
    return x, estimate, limits["min"].to_numpy(), limits["max"].to_numpy()


@pytest.mark.parametrize(("terms", "options"), [("poly(x, 2)", {}), ("x", SMOOTH)])
def test_the_band_holds_the_true_curve(terms, options):
    rng, table = covariates(800)
    table["y"] = 0.3 * table.x**2 + table.z + rng.normal(size=800)
    result = zi.importance(f"y ~ {terms} + z", table, alpha=0.01, **options)
    x, estimate, low, high = band_of(result.plot("curve", term="x"))
    truth = 0.3 * (x**2 - table.x.mean() ** 2)
    assert np.all((low <= truth + 1e-9) & (truth - 1e-9 <= high))
    assert np.median(high - low) < 1
    assert estimate[np.abs(x - table.x.mean()).argmin()] == pytest.approx(0, abs=1e-9)


def test_a_linear_band_is_simultaneous():
    def leaves_out_zero(seed):
        rng, table = covariates(150, seed)
        result = zi.importance(
            "y ~ ns(x, 3)", table.assign(y=rng.normal(size=150)), alpha=0.1, repeats=1
        )
        (curve,) = result.record.curves[0]
        return (curve.low > 1e-9).any() or (curve.high < -1e-9).any()

    assert 0 < sum(map(leaves_out_zero, range(100))) <= allowed(100, 0.1)[1]


def test_a_curve_with_an_interaction_holds_the_other_variable_at_its_commonest_level():
    rng, table = covariates(300)
    table["g"] = np.where(np.arange(300) % 3, "v", "u")
    table["y"] = table.x * np.where(table.g == "v", 2, -1) + rng.normal(size=300)
    ax = zi.importance("y ~ x * g", table).plot("curve", term="x")
    x, estimate, _, _ = band_of(ax)
    own = table[table.g == "v"]
    assert np.polyfit(x, estimate, 1)[0] == pytest.approx(np.polyfit(own.x, own.y, 1)[0])
    assert ax.get_xlabel() == "x, at g = v"


def test_labels_have_no_curve():
    rng, table = covariates(100)
    result = zi.importance("y ~ x + g", table.assign(y=rng.normal(size=100)))
    with pytest.raises(zi.ZipinfError, match="Those that have one: 'x'"):
        result.plot("curve", term="g")
