import pickle
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from statsmodels.miscmodels.ordinal_model import OrderedModel

import zipinf as zi
from tests.helpers import prose
from tests.modelling.tables import FROM_R, KINDS, MODELS, NEW, OLD
from tests.sample.tables import outcomes
from tests.stored.test_stored import names_in

TABLE, FURTHER = outcomes(200), outcomes(30, 1)


@pytest.mark.parametrize("case", MODELS)
def test_risks_equal_those_of_coxph_and_csc(case):
    formula, options = MODELS[case]
    model = zi.fit(formula, OLD, **options)
    risks = np.column_stack(
        [model.predict(NEW[["a", "b", "g"]][:20], horizon) for horizon in (1, 3)]
    )
    assert_allclose(risks, FROM_R["risks"][case], atol=1e-7)


def test_a_cox_models_printed_equation_gives_its_risks():
    model = zi.fit("Surv(time, any) ~ a + g", OLD, horizon=3)
    lines = model.to_markdown(tabular=True, columns="estimate").splitlines()[2:]
    slopes = [float(line.split("|")[2]) for line in lines]
    sign, shift, survival = re.search(r"exp\(η (.) (\S+)\).* S is (\S+) at", prose(model)).groups()
    eta = np.column_stack([NEW.a, NEW.g == "v", NEW.g == "w"]) @ slopes
    by_hand = 1 - float(survival) ** np.exp(eta + float(shift) * (1 if sign == "+" else -1))
    assert_allclose(by_hand, model.predict(NEW), atol=2e-4)
    hazard = model.baseline().hazard.loc[:3].iloc[-1]
    assert_allclose(1 - np.exp(-hazard * np.exp(eta)), by_hand, atol=2e-4)


def test_a_spline_has_rs_coefficients_and_shows_its_knots():
    model = zi.fit(MODELS["cox"][0], OLD)
    found = model.tidy().set_index("term").estimate
    assert found.to_dict() == pytest.approx(FROM_R["coefficients"], abs=1e-7)
    assert f"knots at {OLD.b.min():g}, {OLD.b.median():g}, {OLD.b.max():g}" in prose(model)


@pytest.mark.parametrize(
    ("ours", "theirs", "family"),
    [
        ("y ~ a * g + log(w)", "y ~ a * g + np.log(w)", sm.families.Gaussian()),
        ("hit ~ a + g", "I(1 * hit) ~ a + g", sm.families.Binomial()),
        ("count ~ a + g + offset(o)", "count ~ a + g", sm.families.Poisson()),
    ],
)
def test_predictions_and_coefficients_equal_statsmodels(ours, theirs, family):
    counts = "offset" in ours
    model = zi.fit(ours, TABLE, family="poisson" if counts else "auto")
    fit = smf.glm(theirs, TABLE, family=family, offset=TABLE.o if counts else None).fit(tol=1e-13)
    assert_allclose(
        model.predict(FURTHER), fit.predict(FURTHER, offset=FURTHER.o if counts else None)
    )
    found = model.tidy().set_index("term")
    names = [re.sub(r"\[T\.(.)\]|np\.", r"\1", name) for name in fit.params.index]
    found = found.loc[["(Intercept)", *names[1:]]]
    assert_allclose(found.estimate, fit.params, atol=1e-7)

    x, variances = fit.model.exog, family.variance(fit.mu)
    bread = np.linalg.inv(x.T * variances @ x)
    leverage = variances * np.vecdot(x @ bread, x)
    scores = x * (fit.resid_response.to_numpy() / np.sqrt(1 - leverage))[:, None] @ bread
    assert_allclose(found.std_error, np.linalg.norm(scores, axis=0), rtol=1e-6)


def test_ordered_classes_have_polrs_equation():
    model = zi.fit("grade ~ a + b", TABLE, family="ordinal")
    fit = OrderedModel(TABLE.grade, TABLE[["a", "b"]], distr="logit").fit(method="newton", disp=0)
    assert_allclose(model.predict(FURTHER), fit.predict(FURTHER[["a", "b"]]), atol=1e-6)
    *thresholds, a, b = model.tidy().estimate
    at_most = expit(np.subtract.outer(thresholds, (a * FURTHER.a + b * FURTHER.b).to_numpy()))
    assert_allclose(at_most.T, model.predict(FURTHER).cumsum(axis=1)[:, :-1])


@pytest.mark.parametrize(
    "learner", ["linear", "lasso", "ridge", "smooth", "forest", "boosting", "stack"]
)
@pytest.mark.parametrize("kind", KINDS)
def test_every_learner_and_kind_is_stored_as_plain_data(kind, learner):
    formula, options = KINDS[kind]
    table = TABLE.assign(b=TABLE.b.where(TABLE.index % 5 > 0))
    model = zi.fit(formula.format("a + b + g"), table, learner=learner, missing="keep", **options)
    again = pickle.loads(pickle.dumps(model))
    assert names_in(model) == {"zipinf.stored.format.load"}
    assert np.isfinite(model.predict(table)).all()
    np.testing.assert_array_equal(again.predict(table), model.predict(table))
    assert str(again.summary()) == str(model.summary())


@pytest.mark.parametrize("kind", KINDS)
def test_it_predicts_as_a_fold_of_compare_does(kind):
    formula, options = KINDS[kind]
    formula, first = formula.format("a + g"), TABLE.index < 100
    for text in (formula, formula.replace("a + g", "1")):
        held = zi.compare([text], TABLE, folds=first * 1, **options).predictions()[first]
        # Kaplan-Meier's risk is not quite that of Cox's model with no columns.
        close = 0.01 if kind == "times" and text != formula else 1e-7
        found = zi.fit(text, TABLE[~first], **options).predict(TABLE[first])
        assert_allclose(found.reshape(100, -1), held, atol=close)


def test_the_order_of_the_rows_changes_no_forest():
    one, other = (zi.fit("y ~ a + b", rows, learner="forest") for rows in (TABLE, TABLE[::-1]))
    assert_allclose(one.predict(FURTHER), other.predict(FURTHER))
    assert one.plot().has_data()
    assert one.tidy().empty


def test_a_plug_in_predicts_as_it_would_by_itself():
    model = pickle.loads(pickle.dumps(zi.fit("y ~ a + b", TABLE, learner=LinearRegression())))
    own = LinearRegression().fit(TABLE[["a", "b"]], TABLE.y)
    assert_allclose(model.predict(FURTHER), own.predict(FURTHER[["a", "b"]]))


def test_rows_that_cannot_be_predicted_are_nan_with_the_reason():
    model = zi.fit("y ~ log(w) + g", TABLE)
    rows = pd.DataFrame({"w": [1, np.nan, -1, 2, 2], "g": ["u", "u", "v", "new", "w"]})
    reasons = r"3 of 5 rows.*'w' is missing \(1\).*new level 'new' \(1\).*log\(w\) is undefined"
    with pytest.warns(zi.ZipinfWarning, match=reasons):
        assert np.isnan(model.predict(rows)).tolist() == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (FURTHER.drop(columns="a"), "need every predictor.*'a'"),
        (FURTHER.assign(a="high"), "holds labels in the new rows, but held numbers"),
        (FURTHER.assign(g=FURTHER.g.str.upper()), "Spell them in the same way"),
    ],
)
def test_new_rows_of_another_form_are_refused(rows, words):
    with pytest.raises(zi.ZipinfError, match=words):
        zi.fit("y ~ a + g", TABLE).predict(rows)


def test_horizons_that_a_model_cannot_give_are_refused():
    formula = "Surv(time, any) ~ a"
    with pytest.raises(zi.ZipinfError, match="Give that as horizon="):
        zi.fit(formula, OLD, learner="boosting")
    with pytest.raises(zi.ZipinfError, match="learnt the status at time 3"):
        zi.fit(formula, OLD, learner="boosting", horizon=3).predict(NEW, horizon=2)
    for horizon, words in ((None, "Give horizon="), (365, "past the end of this model's")):
        with pytest.raises(zi.ZipinfError, match=words):
            zi.fit(formula, OLD).predict(NEW, horizon)


def test_under_separation_the_penalised_estimates_get_no_intervals():
    model = zi.fit("y ~ a", TABLE.assign(y=TABLE.a > 0))
    assert model.tidy().conf_low.isna().all()
    assert "separation" in model.sentence()


def test_one_row_may_be_a_dict_or_a_series():
    model, row = zi.fit("y ~ a + g", TABLE), FURTHER.iloc[0]
    for one in (row, {"a": row.a, "g": row.g}):
        assert_allclose(model.predict(one), model.predict(FURTHER)[:1])


def test_two_models_side_by_side():
    models = {"Small": zi.fit("y ~ a", TABLE), "Large": zi.fit("y ~ a + b", TABLE)}
    lines = zi.table(models).to_markdown(tabular=True).splitlines()
    assert float(lines[-1].split("|")[3]) == pytest.approx(
        models["Large"].tidy().estimate[2], rel=1e-3
    )
