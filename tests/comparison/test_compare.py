import json
import pickle
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from statsmodels.stats.multitest import multipletests

import zipinf as zi
from tests.helpers import REFERENCE, allowed, assert_same, drained, make_table, prose

MODELS = {"b": "y ~ b", "g": "y ~ g", "a": "y ~ a + b", "all": "y ~ a + b + g"}
METRICS = {
    "mse": metrics.mean_squared_error,
    "r2": metrics.r2_score,
    "mae": metrics.mean_absolute_error,
    "auc": metrics.roc_auc_score,
    "brier": metrics.brier_score_loss,
    "cross_entropy": metrics.log_loss,
    "accuracy": lambda y, p, **weights: metrics.accuracy_score(y, p.round(9) > 0.5, **weights),
}
FOR_NUMBERS, FOR_CLASSES = list(METRICS)[:3], list(METRICS)[3:]


def binary(n=200, seed=0):
    table = make_table(n, seed)
    return table.assign(y=(table.y + 2 * np.random.default_rng(seed + 1).normal(size=n) > 1) * 1)


def first_column(x_train, y_train, x_test):
    return x_test[:, 0]


@settings(max_examples=16)
@given(
    classes=st.booleans(),
    weighted=st.booleans(),
    clustered=st.booleans(),
    with_tree=st.booleans(),
    seed=st.integers(0, 100),
)
def test_scores_are_scikit_learns_on_the_predictions(classes, weighted, clustered, with_tree, seed):
    table = binary(seed=seed) if classes else make_table(200, seed)
    models, criteria = {"none": "y ~ 1", **MODELS}, FOR_CLASSES if classes else FOR_NUMBERS
    if with_tree:
        tree = DecisionTreeClassifier if classes else DecisionTreeRegressor
        models["tree"] = "y ~ b + g", tree(min_samples_leaf=40)
    weights = table.k.to_numpy() if weighted else None
    cluster = np.arange(200) // 4 if clustered else None
    result = zi.compare(models, table, criteria=criteria, weights=weights, cluster=cluster)
    found, draws = result.tidy(), [result.predictions(k) for k in (1, 2)[: 1 + with_tree]]
    for row in found.itertuples():
        metric = METRICS[row.criterion]
        expected = np.mean(
            [metric(table.y, one[row.model], sample_weight=weights) for one in draws]
        )
        assert row.value == pytest.approx(expected, rel=1e-9, abs=1e-12)
        assert row.conf_low - 1e-12 <= row.value <= row.conf_high + 1e-12
    for criterion, rows in found.groupby("criterion"):
        sign = 1 if criterion in ("r2", "auc", "accuracy") else -1
        np.testing.assert_allclose(rows.gain, sign * (rows.value - rows.value.iloc[0]), atol=1e-11)
        assert rows.could_be_best.loc[rows.gain.idxmax()]


def test_three_classes_match_scikit_learn():
    table = make_table(200).assign(y=lambda t: pd.qcut(t.y + 3 * t.b, 3, list("lmn")))
    result = zi.compare(["y ~ a", "y ~ b"], table)
    shares = result.predictions()["y ~ b"]
    expected = [
        metrics.roc_auc_score(table.y, shares, multi_class="ovr"),
        np.square(shares - pd.get_dummies(table.y).to_numpy()).sum(axis=1).mean(),
        metrics.log_loss(table.y, shares),
    ]
    np.testing.assert_allclose(result.tidy().value[1::2], expected)


def test_fixed_predictions_match_r():
    table = pd.read_csv(REFERENCE / "compare.csv")
    saved = json.loads((REFERENCE / "compare.json").read_text())
    proc, score = saved["pROC"], saved["riskRegression"]
    result = zi.compare(["y ~ base", "y ~ both"], table, learner=first_column)
    auc, brier = (result.tidy().query("criterion == @name") for name in ("auc", "brier"))
    np.testing.assert_allclose(auc.value, proc["auc"], rtol=1e-12)
    np.testing.assert_allclose(brier.value, score["brier"], rtol=1e-12)
    assert auc.gain[1] == pytest.approx(proc["gain"], rel=1e-11)
    assert auc.gain[1] == pytest.approx(score["auc_gain"], rel=1e-11)
    assert brier.gain[3] == pytest.approx(score["brier_gain"], rel=1e-11)

    # The repeats show that nothing is fitted.
    pairs = [
        (auc.loc[1, ["gain_low", "gain_high"]], proc["gain_interval"]),
        (brier.loc[3, ["gain_low", "gain_high"]], score["brier_gain_interval"]),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours.astype(float), theirs, atol=0.01 * np.ptp(theirs))
    np.testing.assert_allclose(auc[["conf_low", "conf_high"]], proc["interval"], atol=0.005)

    for criterion, theirs in (
        ("auc", proc["gain_interval"]),
        ("brier", score["brier_gain_interval"]),
    ):
        frozen = zi.zipper_from_predictions(
            table.y, table.both, table.base, folds=1, criterion=criterion
        )
        their_error = np.ptp(theirs) / (2 * norm.isf(0.025))
        assert frozen.tidy().std_error[0] == pytest.approx(their_error, rel=1e-3)
        assert "the paired variance" in prose(frozen)


def test_predictions_are_held_out_and_on_the_shared_rows():
    table, folds = make_table().set_axis(np.arange(120)[::-1] * 2), np.arange(120) % 4
    table.loc[[0, 10], "b"] = np.nan
    result = zi.compare({"a": "y ~ a", "b": "y ~ b"}, table, folds=folds)
    used = table.b.notna().to_numpy()
    splits = PredefinedSplit(folds[used])
    expected = cross_val_predict(LinearRegression(), table[used][["a"]], table.y[used], cv=splits)
    pd.testing.assert_series_equal(
        result.predictions().a, pd.Series(expected, table.index[used], name="a")
    )
    assert result.glance().n_dropped[0] == 2


@pytest.mark.parametrize("criterion", ["mse", "r2", "accuracy"])
def test_a_gain_is_zippers_test(criterion):
    table = binary() if criterion == "accuracy" else make_table()
    found = zi.compare(MODELS, table, criteria=criterion, repeats=1, reference="a").tidy()
    pair = zi.zipper("y ~ full(a + b + g) | reduced(a + b)", table, criterion=criterion, repeats=1)
    np.testing.assert_allclose(
        found.loc[3, ["gain", "gain_low", "gain_high", "p_value"]].astype(float),
        pair.tidy().loc[0, ["estimate", "conf_low", "conf_high", "p_value"]].astype(float),
    )
    tested = found.drop(index=2)
    np.testing.assert_allclose(tested.p_adjusted, multipletests(tested.p_value, method="holm")[1])
    assert found.gain[2] == 0
    assert np.isnan(found.p_value[2])


def test_an_auc_gain_is_no_more_significant_than_within_folds():
    for seed in range(5):
        table = binary(seed=seed)
        found = zi.compare(["y ~ b", "y ~ b + g"], table, criteria="auc").tidy().iloc[1]
        pair = zi.zipper("y ~ full(b + g) | reduced(b)", table, criterion="auc").tidy().iloc[0]
        assert found.p_value >= pair.p_value - 1e-9
        assert found.gain_low <= pair.conf_low + 1e-9
        assert found.gain_high >= pair.conf_high - 1e-9


def test_a_model_could_be_best_unless_a_rival_beats_it():
    table, options = make_table(), {"criteria": "mse", "alpha": 0.2}
    beaten = np.zeros(4, bool)
    for number, name in enumerate(MODELS):
        p_values = zi.compare(MODELS, table, reference=name, **options).tidy().p_value
        beaten[number] = p_values.min() <= 0.2 / 3
    assert 0 < beaten.sum() < 4
    assert zi.compare(MODELS, table, **options).tidy().could_be_best.tolist() == list(~beaten)


def test_the_set_holds_a_tied_model_and_intervals_cover():
    """The predictions are fixed, so all five models have a mean squared error of 2."""
    rng, left_out, missed = np.random.default_rng(0), 0, 0
    for _ in range(200):
        table = pd.DataFrame(rng.normal(size=(150, 6)), columns=list("abcdey"))
        models = [f"y ~ {name}" for name in "abcde"]
        found = zi.compare(models, table, learner=first_column, criteria="mse", folds=2).tidy()
        left_out += not found.could_be_best[0]
        missed += not found.conf_low[0] <= 2 <= found.conf_high[0]
    assert left_out <= allowed(200)[1]
    assert allowed(200)[0] <= missed <= allowed(200)[1]


def test_each_model_is_fitted_once_a_fold_with_its_own_columns_in_its_own_order():
    table, seen = make_table(), SimpleQueue()

    def spy(x_train, y_train, x_test):
        seen.put(x_test.shape[1])
        return x_test[:, 0]

    models = {"ab": ("y ~ a + b", spy), "bak": ("y ~ b + a + k", spy), "linear": "y ~ k"}
    predictions = zi.compare(models, table, criteria=FOR_NUMBERS, n_jobs=1).predictions()
    assert sorted(drained(seen)) == [2] * 10 + [3] * 10
    np.testing.assert_array_equal(predictions.ab, table.a)
    np.testing.assert_array_equal(predictions.bak, table.b)


def test_answers_ignore_the_order_of_the_rows_and_hardly_move_with_the_seed():
    table = binary(400)
    result = zi.compare(MODELS, table)
    assert_same(result, zi.compare(MODELS, table.sample(frac=1, random_state=1)))
    first, second = result.tidy(), zi.compare(MODELS, table, rng=1).tidy()
    strong = first.model.isin(["a", "all"])
    moved = (first.value - second.value).abs() / (first.conf_high - first.conf_low)
    assert moved[strong].max() < 0.1


def test_repeats_of_other_learners_average_the_scores():
    table, tree = make_table(), DecisionTreeRegressor()
    result = zi.compare({"tree": ("y ~ a", tree)}, table, criteria="mse", repeats=3)
    each = [metrics.mean_squared_error(table.y, result.predictions(k).tree) for k in (1, 2, 3)]
    assert result.tidy().value[0] == pytest.approx(np.mean(each))
    with pytest.raises(zi.ZipinfError, match="mean over all 10 repeats"):
        zi.compare(MODELS, table).predictions(2)


def test_a_constant_has_an_auc_of_one_half():
    row = zi.compare(["y ~ 1", "y ~ a"], binary(203), criteria="auc").tidy().iloc[0]
    assert [row.value, row.conf_low, row.conf_high] == pytest.approx([0.5] * 3)


def test_a_perfect_score_still_has_an_interval():
    table = binary().assign(p=lambda t: 0.3 + 0.4 * t.y + 0.01 * t.a)
    found = zi.compare(["y ~ p"], table, learner=first_column, criteria=["accuracy", "auc"]).tidy()
    np.testing.assert_allclose(found[["value", "conf_high"]], 1)
    assert found.conf_low[0] == pytest.approx(0.025 ** (1 / 200))
    assert 0.9 < found.conf_low[1] < 0.99


def test_twins_are_not_tested_and_do_not_count_as_rivals():
    table = make_table()
    result = zi.compare({**MODELS, "twin": "y ~ I(2 * b)"}, table, criteria="mse")
    found, without = result.tidy(), zi.compare(MODELS, table, criteria="mse").tidy()
    assert "just as the reference does: twin" in prose(result)
    assert (found.gain[4], found.p_adjusted[4]) == (0, 1)
    np.testing.assert_allclose(found.p_adjusted[:4], without.p_adjusted)


def test_default_criteria_suit_the_response_and_the_learners():
    def criteria(table, **options):
        return zi.compare(["y ~ a"], table, **options).tidy().criterion.tolist()

    assert criteria(make_table()) == ["mse", "r2"]
    assert criteria(binary()) == ["auc", "brier", "cross_entropy"]
    assert criteria(binary(), learner=RidgeClassifier()) == ["accuracy"]


def test_own_losses_and_quantiles_are_scored_and_stored():
    def cubed(y, predictions):
        return np.abs(y - predictions) ** 3

    table = make_table()
    result = zi.compare(MODELS, table, criteria=["pinball", cubed], quantile=0.8)
    stored, predictions = pickle.loads(pickle.dumps(result)), result.predictions()
    assert stored.to_text() == result.to_text()
    pd.testing.assert_frame_equal(stored.predictions(), predictions)
    found = stored.tidy().set_index(["criterion", "model"]).value
    assert found["cubed", "a"] == pytest.approx(cubed(table.y, predictions.a).mean())
    expected = metrics.mean_pinball_loss(table.y, predictions.a, alpha=0.8)
    assert found["pinball", "a"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({"p": "y ~ a", "q": "k ~ a"}, {}, "same response, but 'p' has y and 'q' has k"),
        ({"p": "k ~ a", "q": "log(k) ~ a"}, {}, "same response"),
        ({"p": "y ~ full(a + b) | reduced(a)"}, {}, "each formula here is one model"),
        ({"p": "y ~ a", "q": "y ~ b + nope"}, {}, r"y ~ b \+ nope"),
        ({"p": "y ~ a", "q": "y ~ b + y"}, {}, "among the predictors"),
        ({"p": ("y ~ a", "forrest")}, {}, "In the model 'p'.*forest"),
        ({"p": LinearRegression()}, {}, r"a formula, \(formula, learner\) or a fitted"),
        ({1: "y ~ a", "1": "y ~ b"}, {}, "print differently"),
        ({}, {}, "models must be a dict"),
        ("y ~ a", {}, "models must be a dict"),
        (dict.fromkeys(range(201), "y ~ a"), {}, "limit is 200"),
        (MODELS, {"reference": "al"}, "Did you mean 'all'"),
        (MODELS, {"criteria": []}, "criteria must be a list"),
        (MODELS, {"criteria": ["mse", "auc"]}, "needs classes"),
        (MODELS, {"criteria": [lambda y, p: y - p, lambda y, p: p - y]}, "of one name"),
        (MODELS, {"quantile": 0.9}, "only if criteria"),
    ],
)
def test_refusals(models, options, message):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.compare(models, make_table(), **options)
