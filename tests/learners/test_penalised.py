import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeCV
from sklearn.preprocessing import StandardScaler

import zipinf as zi
from benchmarks import designs
from tests.helpers import held_out
from tests.learners.helpers import split_of
from zipinf.learners.fitted import predict_models
from zipinf.learners.lasso import Descent
from zipinf.learners.ridge import learner as ridge
from zipinf.learners.tuning import inner_splits
from zipinf.sample.models import Model


def standardised(x):
    return (x - x[20:].mean(axis=0)) / x[20:].std(axis=0)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_lasso_solves_scikit_learns_problem(classes):
    rng = np.random.default_rng(0)
    x = standardised(rng.normal(size=(120, 15)))
    y = x[:, 0] - x[:, 1] + rng.normal(size=120)
    y = np.digitize(y, [0.5, -0.5][: classes - 1]) if classes else y
    descent = Descent(x.T, y, np.ones(120), split_of(x, y, classes).sample.kind)
    descent.solve(0.05)
    ours = descent.predict(x)
    if classes:
        model = LogisticRegression(
            l1_ratio=1, C=1 / (120 * 0.05), solver="saga", tol=1e-8, max_iter=9999
        )
        if model.get_params().get("penalty") == "l2":  # Before scikit-learn 1.8.
            model.set_params(penalty="elasticnet")
        theirs = model.fit(x, y).predict_proba(x)
        theirs = theirs if classes == 3 else theirs[:, 1]
    else:
        theirs = Lasso(0.05, tol=1e-10).fit(x, y).predict(x)
    # The descent stops within 1% of the penalty in the optimality conditions.
    np.testing.assert_allclose(ours, theirs, atol=0.01)


@pytest.mark.parametrize("columns", [6, 90])
def test_ridge_equals_scikit_learns_leave_one_out(columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, columns))
    y, base = 3 * x[:, 0] + x[:, 1] + rng.normal(size=80), frozenset(range(columns))
    models = [Model(base), Model(base, (0,)), Model(base, (4,)), Model(base, (1, 2))]
    for model, ours in zip(
        models, predict_models(ridge.Ridge(), split_of(x, y), models), strict=True
    ):
        z = standardised(x)[:, model.columns]
        penalty = RidgeCV(60 * ridge.PENALTIES).fit(z[20:], y[20:]).alpha_
        np.testing.assert_allclose(
            ours, Ridge(penalty).fit(z[20:], y[20:]).predict(z[:20]), atol=1e-6
        )


@pytest.mark.parametrize("classes", [2, 3])
def test_ridge_for_classes_solves_scikit_learns_problem(classes, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.1]))
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 5))
    y, base = (
        np.digitize(x[:, 0] + rng.normal(size=80), [0.5, -0.5][: classes - 1]),
        frozenset(range(5)),
    )
    models = [Model(base), Model(base, (0,)), Model(base, (1, 2))]
    answers = predict_models(ridge.Ridge(), split_of(x, y * 1.0, classes), models)
    for model, ours in zip(models, answers, strict=True):
        z, strength = standardised(x)[:, model.columns], 6 / (2 if classes == 2 else 1)
        theirs = (
            LogisticRegression(C=1 / strength, tol=1e-10).fit(z[20:], y[20:]).predict_proba(z[:20])
        )
        np.testing.assert_allclose(ours, theirs if classes == 3 else theirs[:, 1], atol=1e-5)


def test_the_lasso_finds_the_signal_among_a_thousand_columns():
    table = designs.importance(np.random.default_rng(0), p=1000)
    groups = {"noise": ["x500", "x501"], "signal": ["x2", "x3"]}
    tidy = zi.zipper("y ~ .", table, learner="lasso", groups=groups, method="averaged").tidy()
    assert tidy.p_value[0] > 0.2
    assert tidy.p_value[1] < 1e-4


@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3]), st.integers(1, 30))
def test_inner_folds_keep_clusters_whole_and_every_class_in_training(seed, classes, clusters):
    rng = np.random.default_rng(seed)
    y = rng.geometric(0.8, 60).clip(max=classes or 9) - 1
    split = split_of(np.zeros((60, 1)), y, classes, cluster=rng.integers(clusters, size=60))
    cluster, folds = split.sample.units.cluster[20:], list(inner_splits(split).pairs())
    for train, held in folds:
        assert sorted([*train, *held]) == list(range(40))
        assert set(cluster[train]).isdisjoint(cluster[held])
        assert not classes or set(y[20:][train]) == set(y[20:])
    if not classes and len(set(cluster)) > 1:
        assert sorted(np.concatenate([held for _, held in folds])) == list(range(40))


@pytest.mark.parametrize("columns", [6, 90])
def test_ridge_with_clusters_equals_scikit_learns_grouped_search(columns):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(80, columns)), rng.uniform(0.5, 2, 80)
    y = 3 * x[:, 0] + x[:, 1] + rng.normal(size=80)
    split = split_of(x, y, cluster=np.arange(80) // 4, weights=weights)
    z = StandardScaler().fit(x[20:], sample_weight=weights[20:]).transform(x)
    base = frozenset(range(columns))
    models = [Model(base), Model(base, (0,)), Model(base, (4,))]

    def predictions(model, penalty, train, test):
        theirs = Ridge(penalty * weights[train].sum())
        theirs.fit(z[train][:, model.columns], y[train], weights[train])
        return theirs.predict(z[test][:, model.columns])

    def error(model, penalty):
        folds = [(train + 20, held + 20) for train, held in list(inner_splits(split).pairs())]
        return sum(weights[b] @ (y[b] - predictions(model, penalty, a, b)) ** 2 for a, b in folds)

    for model, ours in zip(models, predict_models(ridge.Ridge(), split, models), strict=True):
        best = np.argmin([error(model, penalty) for penalty in ridge.PENALTIES])
        expected = predictions(model, ridge.PENALTIES[best], split.train, split.test)
        np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("learner", ["lasso", "ridge", "forest"])
def test_tuning_does_not_reward_learning_clusters_by_heart(learner, binary):
    """Rows of a cluster are near copies, and the response is noise, so the best fit is flat."""
    cluster = np.arange(1200) // 8

    def spread(seed, **options):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(150, 10))[cluster] + 0.01 * rng.normal(size=(1200, 10))
        y = rng.normal(size=150)[cluster]
        table = designs.as_table(x, y > 0 if binary else y)
        formula = "y ~ full(.) | reduced(1)"
        result = zi.zipper(formula, table, learner=learner, folds=cluster % 2, **options)
        return np.var(held_out(result, 0) - held_out(result, 1))

    whole = sum(spread(seed, cluster=cluster) for seed in range(3))
    assert whole < sum(spread(seed) for seed in range(3))
