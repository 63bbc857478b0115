import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import zipinf as zi
from benchmarks import designs
from tests.helpers import held_out, matrix
from tests.learners.helpers import responses

FOLDS = np.arange(400) % 4


def pairs(result):
    contrasts = result.record.fits.contrasts
    return np.hstack([contrasts.full, contrasts.reduced]).tolist()


def statsmodels_predictions(kind, table, right, weights):
    x = sm.add_constant(matrix(f"y ~ {right}", table))
    y = table.y.cat.codes.to_numpy() if kind == "three" else table.y.to_numpy(float)
    out = np.empty((400, 3) if kind == "three" else 400)
    for fold in range(4):
        # Whole-number weights are the same as repeated rows.
        train = np.repeat(np.arange(400), weights * (fold != FOLDS))
        model = {"numbers": sm.OLS, "two": sm.Logit, "three": sm.MNLogit}[kind](y[train], x[train])
        fit = model.fit() if kind == "numbers" else model.fit(disp=0, tol=1e-12)
        out[fold == FOLDS] = fit.predict(x[fold == FOLDS])
    return out


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("each", ["drop", "add"])
@pytest.mark.parametrize("kind", ["numbers", "two", "three"])
def test_linear_equals_statsmodels(kind, each, weighted):
    table = responses(kind)
    weights = 1 + np.arange(400) % 3 * weighted
    formula = "y ~ ." if each == "drop" else "y ~ full(.) | reduced(b)"
    result = zi.zipper(
        formula, table, each=each, folds=FOLDS, weights=weights if weighted else None
    )
    for name, pair in zip(result.tidy().term, pairs(result), strict=True):
        sides = (".", f". - {name}") if each == "drop" else (f"b + {name}", "b")
        for model, right in zip(pair, sides, strict=True):
            expected = statsmodels_predictions(kind, table, right, weights)
            np.testing.assert_allclose(held_out(result, model), expected, rtol=0, atol=1e-8)


@given(st.integers(0, 10**6), st.sampled_from(["drop", "add"]), st.booleans())
def test_dependent_columns_give_the_least_squares_fit(seed, each, intercept):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 4)) @ rng.choice([-1, 0, 0, 1], size=(4, 6)) + rng.integers(2, size=6)
    y, folds = rng.normal(size=60), np.arange(60) % 3
    groups = {"pair": [1, 2], "three": [3, 4, 5], "one": [1], "last": [5]}
    formula = f"y ~ full({intercept:d} + .) | reduced({intercept:d} + x0)"
    named = {name: [f"x{j}" for j in members] for name, members in groups.items()}
    result = zi.zipper(formula, designs.as_table(x, y), each=each, groups=named, folds=folds)
    for members, pair in zip(groups.values(), pairs(result), strict=True):
        columns = np.delete(x, members, axis=1) if each == "drop" else x[:, [0, *members]]
        z = np.c_[np.full(60, intercept), columns]
        beta = np.linalg.lstsq(z[folds != 0], y[folds != 0], rcond=1e-10)[0]
        predictions = held_out(result, pair[int(each == "drop")])
        np.testing.assert_allclose(predictions[folds == 0], z[folds == 0] @ beta, atol=1e-8)


def test_a_huge_outlier_does_not_spoil_the_other_folds():
    table = responses("numbers")
    table.loc[0, "a"] = 1e9
    predictions = held_out(zi.zipper("y ~ .", table, folds=FOLDS), 0)
    expected = statsmodels_predictions("numbers", table, ".", 1)
    np.testing.assert_allclose(predictions[FOLDS == 0], expected[FOLDS == 0], rtol=1e-8)


@pytest.mark.parametrize("learner", ["linear", sm.Logit])
@pytest.mark.parametrize("each", ["drop", "add"])
@pytest.mark.parametrize("separate", [lambda t: t.a > 0, lambda t: (t.b > 0) & (t.g != "w")])
def test_separation(separate, each, learner, table):
    result = zi.zipper("y ~ a + g", table.assign(y=separate(table)), learner=learner, each=each)
    assert np.isfinite(result.tidy().drop(columns="term")).all(axis=None)
    assert str(result).count("separation") == 1


def test_no_note_without_separation():
    assert "separation" not in str(zi.zipper("y ~ .", responses("two")))


def test_only_linear_models_go_without_an_intercept(table):
    result = zi.zipper(
        "y ~ full(1) | reduced(0)", table, method="no-split", folds=np.arange(120) % 2
    )
    means = np.tile([table.y[1::2].mean(), table.y[::2].mean()], 60)
    assert result.estimate == pytest.approx(np.mean(table.y**2 - (table.y - means) ** 2))
    with pytest.raises(zi.ZipinfError, match="without an intercept"):
        zi.zipper("y ~ a + b - 1", table, learner="forest")
