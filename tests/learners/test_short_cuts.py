"""What only large or awkward inputs reach, beside an independent answer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.sparse import csc_array
from scipy.special import expit
from sklearn.linear_model import LassoLars

import zipinf as zi
from tests.helpers import held_out, matrix
from zipinf import factored
from zipinf.learners import lasso
from zipinf.sample.kinds.numbers import Numbers
from zipinf.variance.products import Products


def logistic(rows, columns, levels=0):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    if levels:
        table["site"] = pd.Categorical(rng.permutation(np.arange(rows) % levels))
    return table.assign(y=1 * (rng.random(rows) < expit(table.x0)))


def assert_logit(table, predictions, right, folds):
    x = sm.add_constant(matrix(f"y ~ {right}", table))
    fit = sm.Logit(table.y[folds == 1], x[folds == 1]).fit(disp=0, tol=1e-12)
    np.testing.assert_allclose(predictions[folds == 0], fit.predict(x[folds == 0]), atol=1e-7)


def test_many_models_start_from_their_own_fold():
    table, folds = logistic(3000, 20), np.arange(3000) % 2
    result = zi.zipper("y ~ .", table, folds=folds)
    assert_logit(table, held_out(result, "without x0"), ". - x0", folds)
    assert_logit(table, held_out(result, "full"), ".", folds)


def test_a_wide_likelihood_is_approached_without_hessians(monkeypatch):
    monkeypatch.setattr("zipinf.learners.linear.likelihood._COSTLY_COLUMNS", 1)
    table = logistic(1000, 10)
    expected = sm.Logit(table.y, sm.add_constant(table.drop(columns="y"))).fit(disp=0).params
    np.testing.assert_allclose(zi.fit("y ~ .", table).tidy().estimate, expected, atol=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_many_levels_by_sparse_products(weighted):
    table = logistic(1500, 2, levels=210).assign(x1=lambda d: d.x1 + 1e4)
    weights = 1 + np.arange(1500) % 3 * weighted
    model = zi.fit("x0 ~ x1 + site", table, weights=weights if weighted else None)
    x = sm.add_constant(matrix("x0 ~ x1 + site", table))
    expected = sm.WLS(table.x0, x, weights).fit().fittedvalues
    np.testing.assert_allclose(model.predict(table), expected, atol=1e-7)


def test_a_factored_matrix_acts_as_its_product():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(3, 4)), rng.normal(size=(4, 9)) * (rng.random((4, 9)) < 0.4)
    q, dense, weights = factored.Factored(left, csc_array(right)), left @ right, rng.random(9)
    np.testing.assert_allclose(np.asarray(q), dense)
    np.testing.assert_allclose(q[1], dense[1])
    np.testing.assert_allclose((q.T * weights[:, None])[[[8, 0]]], [(dense * weights).T[[8, 0]]])
    np.testing.assert_allclose(q @ weights, dense @ weights)
    np.testing.assert_allclose(left.T @ q, left.T @ dense)
    np.testing.assert_allclose(right @ q.T, right @ dense.T)
    np.testing.assert_allclose(factored.among(q, np.array([5, 2])), dense[:, [5, 2]])
    np.testing.assert_allclose(factored.gram(q, weights), dense * weights @ dense.T)


@pytest.mark.parametrize(
    ("left", "options"),
    [
        ("x0", {"each": "add"}),
        ("x0", {"weights": "w", "cluster": np.arange(900) // 9}),
        ("y", {"weights": "w"}),
        ("count", {"family": "poisson"}),
        ("Surv(time, y)", {"horizon": 0.5}),
        ("factor(grade)", {}),
        ("ordered(grade)", {}),
    ],
)
def test_sparse_products_and_remnants_change_no_answer(left, options, monkeypatch):
    table, rng = logistic(900, 2, levels=6), np.random.default_rng(1)
    table = table.assign(count=rng.poisson(2, 900), time=rng.exponential(size=900))
    table = table.assign(grade=rng.integers(3, size=900), w=rng.uniform(1, 2, 900))
    plain = zi.importance(f"{left} ~ x1 + site", table, repeats=1, **options)
    monkeypatch.setattr("zipinf.learners.linear.basis._MANY_COLUMNS", 2)
    monkeypatch.setattr("zipinf.learners.linear.basis._SPARSE", 1)
    monkeypatch.setattr("zipinf.sample.models._MANY_DROPPED", 1)
    quick = zi.importance(f"{left} ~ x1 + site", table, repeats=1, **options)
    pd.testing.assert_frame_equal(quick.tidy(), plain.tidy(), rtol=1e-5, atol=1e-8)
    pd.testing.assert_frame_equal(quick.effects(), plain.effects(), rtol=1e-5, atol=1e-8)


def test_a_level_without_events_gives_what_the_search_for_a_maximum_would(monkeypatch):
    table = logistic(300, 1, levels=6)
    table.loc[table.site == 2, "y"] = 0
    quick = zi.zipper("y ~ .", table, repeats=1)
    for module in ("one_split", "many_splits"):
        monkeypatch.setattr(f"zipinf.learners.linear.{module}.separates", lambda *given: False)
    slow = zi.zipper("y ~ .", table, repeats=1)
    np.testing.assert_allclose(quick.predictions(), slow.predictions(), atol=1e-8)
    assert "separation" in str(quick)


@pytest.mark.parametrize("rows", [40, 200])
def test_the_lasso_of_nearly_collinear_columns_is_that_of_lars(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 30)) + 1e-2 * rng.normal(size=(rows, 30))
    y = 50 * (x[:, 0] - x[:, 1]) + rng.normal(size=rows)
    expected = LassoLars(1e-3, fit_intercept=False).fit(x, y).coef_
    assert lasso._descend(np.asfortranarray(x), y, 1e-3, np.zeros(30)) is None
    np.testing.assert_allclose(lasso._exact(x, y, 1e-3), expected, atol=1e-5)


def test_the_lasso_meets_its_own_tolerance_at_the_smallest_penalty():
    table = logistic(300, 4)
    z, y = table.drop(columns="y").to_numpy().T, 9 * table.x0.to_numpy() + table.y.to_numpy()
    descent = lasso.Descent(z, y, np.ones(300), Numbers())
    for penalty in np.geomspace(9, 9e-4, 42):
        descent.solve(penalty)
    expected = LassoLars(penalty).fit(z.T, y).coef_
    np.testing.assert_allclose(descent.slopes[0], expected, atol=0.02 * penalty)


def test_products_act_as_the_design_that_they_stand_for():
    rng = np.random.default_rng(0)
    roots, x, turn = rng.normal(size=(7, 3, 2)), rng.normal(size=(7, 4)), rng.normal(size=(8, 5))
    design = np.vstack([np.kron(root, row) for root, row in zip(roots, x, strict=True)]) @ turn
    products, weights = Products(roots, x, turn), rng.random(7)
    rows = np.array([[20, 0], [4, 3]])
    np.testing.assert_allclose(products[rows], design[rows])
    np.testing.assert_allclose(products @ turn.T, design @ turn.T)
    np.testing.assert_allclose(products.gram(weights), design.T * weights.repeat(3) @ design)


def test_many_pairs_of_models_from_their_covariances(monkeypatch):
    table = logistic(200, 24)
    models = [f"y ~ x{j}" for j in range(24)]
    quick = zi.compare(models, table, repeats=2).tidy()
    monkeypatch.setattr("zipinf.comparison.averaged._MANY_PAIRS", np.inf)
    pd.testing.assert_frame_equal(quick, zi.compare(models, table, repeats=2).tidy())
