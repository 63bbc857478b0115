import threading
import warnings

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from scipy.stats import uniform
from sklearn import clone, config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import zipinf as zi
from tests.helpers import assert_same, held_out
from tests.learners.helpers import responses

FOLDS = np.arange(120) % 2


class Backwards:
    def __init__(self):
        self.lambda_ = 1.0  # a setting, although it looks like a fitted attribute

    def fit(self, x, y):
        self.model_ = LogisticRegression().fit(x, y)
        self.classes_ = self.model_.classes_[::-1]

    def predict_proba(self, x):
        return self.model_.predict_proba(x)[:, ::-1]


@pytest.mark.parametrize("kind", ["two", "three"])
def test_probabilities_are_found_through_classes(kind):
    results = (
        zi.zipper("y ~ a", responses(kind), learner=m) for m in (Backwards(), LogisticRegression())
    )
    assert_same(*results)


def test_fitted_estimators_start_afresh_or_are_refused(table):
    x, y = table[["a"]].to_numpy(), table.y
    fresh = RandomForestRegressor(3, warm_start=True)
    fitted = RandomForestRegressor(3, warm_start=True).fit(x, y)
    assert_same(zi.zipper("y ~ a", table, learner=fitted), zi.zipper("y ~ a", table, learner=fresh))
    assert not hasattr(fresh, "estimators_")
    assert fresh.random_state is None
    used, frozen = Backwards(), FrozenEstimator(fitted)
    used.fit(x, y > 0)
    for learner in (used, frozen, make_pipeline(frozen), CalibratedClassifierCV(frozen)):
        with pytest.raises(zi.ZipinfError, match="frozen or already fitted"):
            zi.zipper("y ~ a", table, learner=learner)


def test_a_forest_that_samples_columns_warns_once(table):
    with pytest.warns(zi.ZipinfWarning, match="max_features='sqrt'") as caught:
        zi.zipper("y ~ a + b", table, learner=RandomForestRegressor(2, max_features="sqrt"))
    assert len(caught) == 1


def boosted(**settings):
    return LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1, **settings)


@pytest.mark.parametrize(
    ("learner", "setting"),
    [
        (boosted(colsample_bytree=0.5), "colsample_bytree=0.5"),
        (boosted(colsample_bylevel=0.5), "colsample_bylevel=0.5"),
        (boosted(rsm=0.5), "rsm=0.5"),
        (boosted(feature_fraction_bynode=0.5), "feature_fraction_bynode=0.5"),
        (RandomForestRegressor(2, max_features=1), "max_features=1"),
        (HistGradientBoostingRegressor(max_iter=2, max_features=0.5), "max_features=0.5"),
        (BaggingRegressor(DecisionTreeRegressor(max_features=0.5), 2), "max_features=0.5"),
        (GridSearchCV(boosted(), {"colsample_bytree": [1, 0.5]}, cv=2), "colsample_bytree=0.5"),
    ],
)
# LightGBM's estimators before 4.7 give this warning on any array.
@pytest.mark.filterwarnings("ignore:.*X does not have valid feature names")
def test_every_way_of_sampling_columns_warns(learner, setting, table):
    with pytest.warns(zi.ZipinfWarning, match=rf"some columns to each split \({setting}\)"):
        zi.zipper("y ~ a", table, learner=learner, folds=FOLDS)


@pytest.mark.parametrize(
    "learner",
    [
        boosted(colsample_bytree=1),
        boosted(colsample_bytree=np.float32(1)),
        RandomForestRegressor(2, max_features=1.0),
        make_pipeline(SelectFromModel(Ridge(), max_features=1), Ridge()),
    ],
)
def test_all_the_columns_give_no_warning(learner, table):
    with warnings.catch_warnings(record=True, action="always") as caught:
        zi.zipper("y ~ a", table, learner=learner, folds=FOLDS)
    assert [w for w in caught if "some columns" in str(w.message)] == []


def descent(**settings):
    return SGDClassifier(alpha=0.1, random_state=0, **settings)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


STACK = StackingRegressor([("ridge", Ridge())], cv=2)
LOG_LOSS = {"loss": ["log_loss"]}
ANY_ALPHA = LOG_LOSS | {"alpha": uniform()}


@pytest.mark.parametrize(
    ("learner", "criterion"),
    [
        (STACK, "mse"),
        (scaled(STACK), "mse"),
        (GridSearchCV(STACK, {"ridge__alpha": [1, 2]}, cv=2), "mse"),
        (StackingClassifier([("svm", LinearSVC())], cv=2), "cross_entropy"),
        (StackingClassifier([("svm", LinearSVC())], LinearSVC(), cv=2), "accuracy"),
        (GridSearchCV(descent(), LOG_LOSS, cv=2), "cross_entropy"),
        (scaled(GridSearchCV(descent(), [LOG_LOSS], cv=2)), "cross_entropy"),
        (GridSearchCV(scaled(LinearSVC()), {"linearsvc": [LogisticRegression()]}), "cross_entropy"),
        (GridSearchCV(descent(loss="log_loss"), {"loss": ["hinge", "log_loss"]}), "accuracy"),
        (
            RandomizedSearchCV(descent(), ANY_ALPHA, n_iter=2, random_state=0),
            "cross_entropy",
        ),
    ],
)
def test_methods_that_appear_only_once_fitted(learner, criterion, table):
    y = table.y if criterion == "mse" else table.y > 0
    result = zi.zipper("y ~ a", table.assign(y=y), learner=learner, folds=FOLDS)
    assert result.glance().criterion[0] == criterion
    model = clone(learner).fit(table[["a"]][1::2], y[1::2])
    if criterion == "cross_entropy":
        expected = model.predict_proba(table[["a"]][::2])[:, 1]
    else:
        expected = model.predict(table[["a"]][::2])
    np.testing.assert_allclose(held_out(result, 0)[::2], expected, atol=1e-8)


def search(model):
    return GridSearchCV(scaled(model), {"standardscaler__with_mean": [True]}, cv=2)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "learner",
    [
        scaled(LinearRegression()),
        search(LinearRegression()),
        scaled(search(LinearRegression())),
        TransformedTargetRegressor(scaled(LinearRegression())),
        VotingRegressor([("one", LinearRegression()), ("none", "drop")]),
    ],
)
def test_weights_reach_the_final_model(learner, routing, table):
    options = {"weights": "k", "folds": FOLDS}
    with config_context(enable_metadata_routing=routing):
        result = zi.zipper("y ~ a + b", table, learner=learner, **options)
    expected = zi.zipper("y ~ a + b", table, **options)
    np.testing.assert_allclose(result.predictions(), expected.predictions(), atol=1e-8)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_weights_go_where_metadata_routing_asks(n_jobs, table):
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        learner = make_pipeline(scaler, Ridge(30).set_fit_request(sample_weight=True))
        result = zi.zipper("y ~ a", table, learner=learner, weights="k", folds=FOLDS, n_jobs=n_jobs)
        train = table[1::2]
        learner.fit(train[["a"]], train.y, sample_weight=train.k / train.k.mean())
        np.testing.assert_allclose(held_out(result, 0)[::2], learner.predict(table[["a"]][::2]))


@pytest.mark.parametrize(
    "learner",
    [search(KNeighborsRegressor()), VotingRegressor([("pipeline", scaled(Ridge()))])],
)
def test_weights_that_cannot_arrive_are_refused_before_the_fits(learner, table):
    with pytest.raises(zi.ZipinfError, match=r"^weights were given, but \w+ cannot take them"):
        zi.zipper("y ~ a", table, learner=learner, weights="k")


class Locked:
    def __init__(self):
        self.lock, self.seen = threading.Lock(), []

    def fit(self, x, y):
        self.seen.append(y.mean())

    def predict(self, x):
        return x[:, 0] + np.mean(self.seen)


def test_an_object_that_holds_a_lock_still_starts_afresh(table):
    learner = Locked()
    result = zi.zipper("y ~ a", table, learner=learner, folds=FOLDS)
    np.testing.assert_allclose(held_out(result, 0), table.a + held_out(result, 1))
    assert learner.seen == []


class Shifted(RegressorMixin, BaseEstimator):
    """It copies a list that it is given, as CatBoost does. Its other names are scikit-learn's."""

    def __init__(self, shifts=(), steps=3, param_grid=None, lock=None):
        self.shifts = list(shifts)
        self.steps, self.param_grid, self.lock = steps, param_grid, lock

    def fit(self, x, y, sample_weight=None):
        self.shift_ = sum(self.shifts)

    def predict(self, x):
        return x[:, 0] + self.shift_


class Doubles(Shifted):
    def __init__(self, steps=3):
        self.steps = 2 * steps


def test_estimators_that_scikit_learn_cannot_clone(table):
    shifted = Shifted([1, 2], lock=threading.Lock())
    for learner in (shifted, make_pipeline("passthrough", shifted)):
        result = zi.zipper("y ~ a", table, learner=learner, weights="k")
        np.testing.assert_allclose(held_out(result, 0), table.a + 3)
    with pytest.raises(zi.ZipinfError, match="Doubles changes its setting 'steps'"):
        zi.zipper("y ~ a", table, learner=Doubles())
