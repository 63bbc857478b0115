"""Far rows, rare gaps and rare levels, and plug-ins that take less than they seem to."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import zipinf as zi
from tests.helpers import allowed, make_table, prose
from tests.sample.tables import outcomes
from zipinf.learners.linear import one_split

# LightGBM 4.6 draws this needless warning from scikit-learn 1.6.
pytestmark = pytest.mark.filterwarnings("ignore:.*X does not have valid feature names")


@pytest.mark.parametrize("learner", ["smooth", "stack"])
def test_a_far_row_gets_a_sane_prediction(learner, fat):
    result = zi.zipper("siri ~ .", fat, learner=learner, groups={"abdomen": ["abdomen"]}, n_jobs=1)
    assert result.predictions().sub(fat.siri, axis=0).abs().max().max() < 20
    assert result.tidy().set_index("term").p_adjusted["abdomen"] < 0.05


@pytest.mark.parametrize("learner", ["forest", "boosting", LGBMRegressor(verbose=-1)])
@pytest.mark.parametrize("gaps", [1, 3])
def test_a_rare_gap_gets_a_central_prediction(learner, gaps):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    table = pd.DataFrame(
        {"x": np.where(np.arange(300) < gaps, np.nan, 50 + x), "y": 10 * x + noise}
    )
    result = zi.compare({"m": "y ~ x"}, table, learner=learner, missing="keep", repeats=1)
    assert result.predictions().m[:gaps].abs().max() < 5


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(
            make_column_transformer((SimpleImputer(), ["b"]), remainder="passthrough"),
            LinearRegression(),
        ),
        HistGradientBoostingRegressor(monotonic_cst=[1, 0], max_iter=30),
        RandomForestRegressor(20, monotonic_cst=[1, 0]),
        LGBMRegressor(monotone_constraints=[1, 0], verbose=-1),
    ],
)
def test_gaps_with_an_estimator_that_picks_columns(learner):
    table = make_table(300)
    table.loc[::10, "a"] = np.nan
    found = zi.zipper("y ~ a + b", table, learner=learner, missing="keep", folds=2, n_jobs=1).tidy()
    assert (found.p_value < 0.001).tolist() == [True, False]


def test_lightgbm_takes_the_names_of_interactions_and_comparisons():
    steps = make_column_transformer((StandardScaler(), ["a"]), remainder="passthrough")
    learner = make_pipeline(steps.set_output(transform="pandas"), LGBMRegressor(verbose=-1))
    formula = "y ~ full(a * g + I(b < 0)) | reduced(g)"
    assert zi.zipper(formula, make_table(300), learner=learner, folds=2, n_jobs=1).p_value < 0.001


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())


@pytest.mark.parametrize(
    "learner",
    [
        OneVsRestClassifier(LogisticRegression()),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5),
        StackingClassifier([("one", LogisticRegression())], scaled(), cv=2),
        CalibratedClassifierCV(scaled(), cv=2),
    ],
)
def test_wrappers_that_lose_weights_get_repeated_rows(learner):
    """Half of the rows have the event by the horizon, but 73% of those with a known status."""
    rng = np.random.default_rng(0)
    failure, lost = rng.exponential(1 / np.log(2), 2000), rng.exponential(0.6, 2000)
    table = pd.DataFrame({"a": rng.normal(size=2000), "time": np.minimum(failure, lost)})
    table["died"] = failure <= lost
    result = zi.compare({"m": "Surv(time, died) ~ a"}, table, horizon=1, learner=learner)
    assert result.predictions().m.mean() == pytest.approx(np.mean(failure <= 1), abs=0.06)
    with pytest.raises(zi.ZipinfError, match="cannot take them"):
        zi.zipper("died ~ a", table, learner=learner, weights=1 + table.index % 2)


def test_a_hazard_ratio_is_no_risk():
    def ratios(x_train, y_train, x_test):
        return np.exp(2 * x_test[:, 0])

    table = outcomes()
    for criterion in ("brier", "auc"):
        with pytest.raises(zi.ZipinfError, match="must be risks"):
            zi.zipper("Surv(time, died) ~ a + b", table, learner=ratios, criterion=criterion)
    given = {"event": table.died, "horizon": 5, "folds": 1}
    with pytest.raises(zi.ZipinfError, match="must be risks"):
        zi.zipper_from_predictions(table.time, np.exp(table.a), table.b, **given)
    ranked = zi.zipper_from_predictions(table.time, table.a, table.b, criterion="auc", **given)
    assert ranked.p_value < 0.01


@pytest.fixture(scope="module")
def rare_level():
    """Three rows of 20,000 have a level of their own, and no event."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    table = pd.DataFrame({"x": x, "g": rng.choice(list("abc"), 20_000)})
    table["y"] = rng.random(20_000) < expit(x - 1)
    table["count"] = rng.poisson(np.exp(x / 2))
    table["time"] = rng.exponential(np.exp(-x))
    table.loc[:2, ["g", "y", "count", "time"]] = "rare", False, 0, 2.0
    return table


@pytest.mark.parametrize(
    ("response", "family"), [("y", "auto"), ("count", "poisson"), ("Surv(time, y)", "auto")]
)
def test_a_rare_level_without_events_in_a_large_table(response, family, rare_level):
    found = zi.importance(f"{response} ~ x + g", rare_level, family=family, repeats=1).tidy()
    assert (found.p_value < 1e-4).tolist() == [True, False]
    assert found.conf_low[0] > 0


def test_the_same_in_a_subgroup(rare_level):
    group = zi.subgroup("y ~ x + g", rare_level, below=0.1, train_share=0.5)
    assert group.found
    assert expit(rare_level.x[group.contains(rare_level)] - 1).mean() < 0.1


def test_the_model_that_fails_is_blamed(monkeypatch, table):
    fit_base = one_split.fit_base

    def failing(split, base, *arguments, **options):
        if base.width == 2:
            raise ArithmeticError("did not converge")
        return fit_base(split, base, *arguments, **options)

    monkeypatch.setattr(one_split, "fit_base", failing)
    models = {"one": "y ~ a - 1", "two": "y ~ a + b - 1", "three": "y ~ a + b + k - 1"}
    with pytest.raises(zi.ZipinfError, match="failed on the model 'two'"):
        zi.compare(models, table)


def test_a_killed_worker_is_our_error(table):
    here = os.getpid()

    def fatal(x_train, y_train, x_test):
        assert os.getpid() != here
        os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(zi.ZipinfError, match=r"worker was killed.*n_jobs=1"):
        zi.zipper("y ~ a + b", table, learner=fatal, n_jobs=2)


def pairs(seed, slope=0.0):
    rng = np.random.default_rng([22, seed])
    pair = np.arange(200) // 2
    shift = rng.normal(size=100)[pair]
    x = shift + rng.normal(size=200)
    return pd.DataFrame({"g": pair, "x": x, "y": slope * x + shift + rng.normal(size=200)})


@pytest.mark.parametrize("learner", ["lasso", "ridge"])
def test_the_levels_of_a_factor_stay_whole(learner):
    formula = "y ~ full(x + factor(g)) | reduced(factor(g))"
    options = {"learner": learner, "folds": 2, "repeats": 1, "n_jobs": 1}
    p_values = np.array(
        [zi.importance(formula, pairs(run), **options).p_value for run in range(12)]
    )
    assert np.sum(p_values <= 0.05) <= allowed(12)[1]
    assert p_values[0] >= zi.importance(formula, pairs(0)).p_value * (1 - 1e-9)
    assert zi.importance(formula, pairs(0, 0.7), **options).p_value < 0.001


def test_kept_gaps_are_in_the_hypothesis(table):
    table.loc[::10, "a"] = np.nan
    for call in (zi.zipper, zi.importance):
        assert "as recorded" not in prose(call("y ~ a + b", table))
        report = prose(call("y ~ a + b", table, missing="keep"))
        assert "with every variable as recorded" in report
        assert "imputed tables" in report
