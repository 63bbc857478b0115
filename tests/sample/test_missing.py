"""missing="keep"."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import zipinf as zi
from tests.helpers import assert_same, prose
from tests.sample.tables import KINDS, outcomes

WHOLE = outcomes()
TABLE = WHOLE.assign(a=WHOLE.a.where(WHOLE.index % 5 > 0), g=WHOLE.g.where(WHOLE.index % 7 > 0))
KEEP = {"missing": "keep", "folds": "fold", "n_jobs": 1}


@pytest.mark.parametrize("kind", KINDS)
def test_a_linear_fit_has_an_indicator_that_goes_with_its_variable(kind):
    formula, options = KINDS[kind]
    filled = TABLE.assign(a=TABLE.a.fillna(99), lacks=TABLE.a.isna(), g=TABLE.g.fillna("none"))
    groups = {"a": ["a", "lacks"], "b": "b", "g": "g"}
    by_hand = zi.zipper(
        formula.format("a + lacks + b + g"), filled, groups=groups, folds="fold", **options
    )
    kept = zi.zipper(formula.format("a + b + g"), TABLE, **KEEP, **options)
    assert_allclose(kept.tidy().estimate, by_hand.tidy().estimate, atol=1e-7)


def test_imputed_values_come_from_the_training_rows_alone():
    def imputed(x_train, y_train, x_test):
        assert x_train.shape[1] == 2
        return x_test[:, 0] + 100 * x_test[:, 1]

    table = TABLE.assign(a=TABLE.a + 10 * TABLE.fold)
    found = zi.zipper("y ~ a", table, learner=imputed, **KEEP).predictions()["full"]
    for fold in range(3):
        median = table.a[table.fold != fold].quantile(0.5, interpolation="lower")
        assert_allclose(found[(table.fold == fold) & table.a.isna()], median + 100)


@pytest.mark.parametrize("missing", [[0, 1], [0, 1, 2, 3, 12, 13]])
def test_gaps_that_the_training_rows_lack_get_their_median(missing):
    table = WHOLE.assign(a=WHOLE.a.mask(WHOLE.index.isin(missing)) + 10 * WHOLE.fold)
    train = table[table.fold != 0]
    median = train.a.quantile(0.5, interpolation="lower")
    expected = np.polyval(np.polyfit(train.a, train.y, 1), median)
    assert_allclose(zi.zipper("y ~ a", table, **KEEP).predictions()["full"][missing], expected)


class CountsGaps(RegressorMixin, BaseEstimator):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, x, y):
        self.width_ = x.shape[1]
        return self

    def predict(self, x):
        return np.isnan(x).sum(axis=1) + 10 * self.width_


@pytest.mark.parametrize("learner", [CountsGaps(), make_pipeline(StandardScaler(), CountsGaps())])
def test_a_learner_that_accepts_nan_gets_it(learner):
    found = zi.zipper("y ~ a + g", TABLE, learner=learner, **KEEP).predictions()
    assert_allclose(found["full"], 30 + TABLE.a.isna() + 2 * TABLE.g.isna())
    assert_allclose(found["without g"], 10 + TABLE.a.isna())


def test_a_pipelines_own_imputer_is_used():
    learner = make_pipeline(SimpleImputer(strategy="constant", fill_value=3), LinearRegression())
    by_hand = zi.zipper("y ~ a + b", TABLE.fillna({"a": 3}), folds="fold", learner=learner[-1])
    assert_same(zi.zipper("y ~ a + b", TABLE, learner=learner, **KEEP), by_hand)


@pytest.mark.parametrize("learner", ["linear", "lasso", "ridge", "forest", "boosting"])
def test_being_missing_can_be_all_that_matters(learner):
    table = TABLE.assign(y=2 * TABLE.a.isna() + WHOLE.b)
    assert zi.zipper("y ~ a", table, learner=learner, **KEEP).p_value < 0.01


def test_a_column_of_one_label_and_blanks():
    table = WHOLE.assign(flag=np.where(WHOLE.a > 0, "yes", None))
    by_hand = zi.zipper("y ~ I(a > 0)", table, folds="fold")
    assert zi.zipper("y ~ flag", table, **KEEP).estimate == pytest.approx(by_hand.estimate)


def test_functions_and_interactions_see_only_the_cells_that_are_there():
    formula = "y ~ ns(a, 3) + log(w) * g + a:b"
    result = zi.zipper(formula, TABLE, **KEEP)
    assert result.glance().n_obs[0] == 200
    assert result.tidy().set_index("term").p_value["a"] < 0.01


def test_the_report_counts_the_cells_and_other_rows_still_go():
    table = TABLE.assign(y=TABLE.y.mask(TABLE.index == 0), o=TABLE.o.mask(TABLE.index == 1))
    result = zi.zipper("y ~ a + g + offset(o)", table, **KEEP)
    assert "198 used, 2 dropped" in prose(result)
    assert "Missing cells are kept (67), in 'a' (39), 'g' (28)." in prose(result)
    assert result.glance().n_missing_cells[0] == 67
    assert zi.zipper("y ~ a + g", TABLE).glance().n_obs[0] == len(TABLE.dropna())


def test_no_row_need_be_complete():
    table = pd.DataFrame({"y": WHOLE.y, "a": WHOLE.a[:100], "c": WHOLE.a[100:]})
    assert (zi.zipper("y ~ .", table, missing="keep").tidy().p_value < 0.05).all()


def test_compare_gives_each_model_its_own_indicators():
    def width(x_train, y_train, x_test):
        assert np.isfinite(x_test).all()
        return x_test[:, -1]

    models = {"first": "y ~ a + b + g", "turned": ("y ~ b + a", width)}
    assert_allclose(zi.compare(models, TABLE, **KEEP).predictions()["turned"], TABLE.a.isna())
