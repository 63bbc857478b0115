import itertools

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor

import zipinf as zi
from tests.helpers import allowed, holds_level, prose
from zipinf.association.directions import neighbours
from zipinf.multiplicity import simes
from zipinf.variance import signflip

ONE = "y ~ full(.) | reduced(. - x)"


def draw(effect, n=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 4)), columns=["x", "a", "b", "c"])
    table["x"] += 0.5 * table.a
    return table.assign(y=np.sin(2 * table.a) + effect(table) + rng.normal(size=n))


def find(table, learner="smooth", **options):
    return zi.importance(ONE, table, learner=learner, n_jobs=1, **options)


@pytest.mark.parametrize(
    ("shape", "effect"),
    [
        ("line", lambda d: 0.4 * d.x),
        ("line", lambda d: 5 * d.x),
        ("curve", lambda d: 0.4 * d.x**2),
        ("curve", lambda d: np.sin(3 * d.x)),
        ("interaction", lambda d: 0.5 * d.x * d.b),
        ("interaction", lambda d: 0.6 * d.x * d.b * d.c),
        (
            "learned",
            lambda d: (
                3 * np.sign(np.cos(3 * d.x)) * (np.abs(d.b) < 0.67) - 1.5 * np.sign(np.cos(3 * d.x))
            ),
        ),
    ],
)
def test_finds_and_names_each_shape(shape, effect):
    result = find(draw(effect, n=1500 if shape == "learned" else 400))
    assert result.p_value < 1e-3
    assert result.shape == shape


def test_classes_factors_and_groups():
    table = draw(lambda d: d.x**2)
    table["g"] = np.array(list("uvw"))[np.arange(400) % 3]
    table["kind"] = pd.qcut(table.y + 2 * (table.g == "v"), 3, labels=["low", "mid", "top"])
    for response in ("kind", 'I(kind == "top")'):
        found = zi.importance(f"{response} ~ x + g + b + a", table, learner="smooth").tidy()
        assert found.p_value[:2].max() < 1e-3 < found.p_value[2]
        assert found["shape"].tolist()[:2] == ["curve", "line"]


@pytest.mark.parametrize(("columns", "shape"), [(12, "curve"), (61, "learned")])
def test_a_group_of_many_columns(columns, shape):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 2 * columns))).add_prefix("p")
    groups = {"left": list(table.columns[:columns]), "right": list(table.columns[columns:])}
    table["y"] = 2 * np.abs(table.p3) + rng.normal(size=500)
    found = zi.importance("y ~ .", table, groups=groups, learner="smooth", folds=3).tidy()
    assert found["shape"][0] == shape
    assert found.p_value[0] < 1e-4 < found.p_value[1]


def test_a_product_of_two_tested_columns_is_found():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abce"))
    table["y"] = 0.5 * table.a * table.b + table.e
    result = zi.importance("y ~ full(a + b + c) | reduced(1)", table, learner="smooth")
    assert result.p_value < 1e-4
    assert result.shape == "interaction"
    result.plot("residuals")


def test_neighbours_among_tied_rows_ignore_their_order():
    """The rows come sorted by the response, which must not enter any direction."""
    rows = np.arange(1000)
    nearest = neighbours(np.zeros(1000), 50)
    others = (nearest.sum(axis=1) - rows) / 49
    assert abs(np.corrcoef(rows, others)[0, 1]) < 0.3


def test_a_variable_of_the_groups_is_not_tested_given_their_code():
    rng, school = np.random.default_rng(0), np.arange(600) % 40
    x = rng.normal(size=40)[school]
    table = {"x": x, "school": rng.permutation(40)[school], "y": rng.normal(size=40)[school]}
    table["y"] = table["y"] + rng.normal(size=600)
    result = zi.importance("y ~ full(x + school) | reduced(school)", table, learner="smooth")
    assert "Not tested: x" in prose(result)


@pytest.mark.long
def test_the_guard_keeps_a_shared_step_from_passing_for_an_effect():
    def rejects(rng):
        a, b, e, f = rng.normal(size=(4, 150))
        step = 2.5 * (a > 0) * (b > 0)
        table = {"a": a, "b": b, "x": step + 0.7 * e, "y": step + f}
        return find(table, folds=2).p_value <= 0.05

    assert holds_level(lambda runs: sum(map(rejects, [np.random.default_rng(1)] * runs)), 100)


def test_clusters_hold_the_level():
    runs, rng, labels, hits = 100, np.random.default_rng(2), np.arange(200) % 20, 0
    for _ in range(runs):
        shared, (a, e) = rng.normal(size=(2, 20))[:, labels], rng.normal(size=(2, 200))
        table = {"a": a, "x": shared[0], "y": a + shared[1] + e}
        hits += find(table, cluster=labels, folds=2).p_value <= 0.05
    assert hits <= allowed(runs)[1]


def test_weights_choose_the_population():
    table = draw(lambda d: d.x * (d.b > 0), n=600)
    assert find(table, weights=np.where(table.b > 0, 1, 1e-6)).p_value < 1e-6
    assert find(table, weights=np.where(table.b > 0, 1e-6, 1)).p_value > 0.01


def test_the_learner_sets_the_gain_and_a_poor_one_costs_the_test_little():
    table = draw(lambda d: 0.3 * d.x)
    smooth, stack, poor = (
        find(table, learner) for learner in ("smooth", "stack", DummyRegressor())
    )
    assert smooth.p_value == stack.p_value
    assert stack.estimate == zi.zipper(ONE, table, learner="stack", repeats=1).estimate
    assert poor.estimate == 0
    assert stats.norm.isf(poor.p_value) == pytest.approx(stats.norm.isf(stack.p_value), abs=0.2)


def test_a_learner_that_knows_more_sharpens_the_test():
    def truth(x_train, y_train, x_test):
        return 4 * np.sign(np.sin(9 * x_test[:, -1] * x_test[:, -2]))

    table = draw(lambda d: 0.5 * d.x + truth(None, None, d.to_numpy()))
    assert find(table, truth).p_value < 1e-4 * find(table).p_value


def test_seeds_orders_units_and_workers_hardly_matter():
    table = draw(lambda d: 0.25 * d.x)
    first = find(table)
    moved = table.sample(frac=1, random_state=1).assign(x=lambda d: 50 + 1e3 * d.x)
    for other in (find(table, rng=1), find(moved.assign(y=1e-8 * moved.y))):
        assert stats.norm.isf(other.p_value) == pytest.approx(
            stats.norm.isf(first.p_value), abs=0.2
        )
    alone = zi.importance("y ~ x + a", table, learner="smooth", n_jobs=1)
    with joblib.parallel_config(backend="threading"):
        pooled = zi.importance("y ~ x + a", table, learner="smooth", n_jobs=2)
    pd.testing.assert_frame_equal(alone.tidy(), pooled.tidy())


def test_a_column_that_others_determine_is_not_tested():
    table = draw(lambda d: d.x).assign(total=lambda d: d.a + d.b)
    result = zi.importance("y ~ x + a + b + total", table, learner="smooth")
    assert result.tidy().p_value.tolist()[1:] == [1, 1, 1]
    assert "Not tested: a, b and total." in prose(result)


def test_the_law_matches_every_sign_flip():
    scores = np.random.default_rng(0).normal(size=(14, 3))
    signs = np.array(list(itertools.product([-1, 1], repeat=13)))
    flipped = scores * np.column_stack([signs, np.ones(len(signs))])[:, :, None]
    exact = stats.rankdata(-np.sum(flipped.sum(axis=1) ** 2, axis=1), "max") / len(signs)
    found = signflip.p_values(flipped)
    assert np.abs(found - exact)[exact < 0.2].max() < 0.015
    assert 0.04 < np.mean(found <= 0.05) < 0.06


def test_simes_with_equal_weights_is_the_smallest_false_discovery_rate():
    p = np.array([0.04, 0.03, 0.5, 0.045])
    assert simes(p, np.ones(4)) == pytest.approx(stats.false_discovery_control(p).min())
    assert simes(np.array([0.01, 0.9]), np.array([4, 1])) == pytest.approx(0.0125)
