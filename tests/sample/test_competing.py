import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import zipinf as zi
from tests.helpers import prose
from tests.modelling.tables import NEW

FORMULA = "Surv(time, status) ~ a + b"


def aalen_johansen(table, horizon):
    """For times with no ties."""
    ordered = table.sort_values("time")
    at_risk = np.arange(len(table), 0, -1)
    left = np.append(1, np.cumprod(1 - (ordered.status > 0) / at_risk))[:-1]
    return np.sum(left * (ordered.status == 1) * (ordered.time <= horizon) / at_risk)


@pytest.mark.parametrize("learner", ["linear", "lasso", "smooth"])
def test_risks_average_to_aalen_and_johansens(learner):
    result = zi.compare([FORMULA], NEW, cause=1, horizon=4, learner=learner, repeats=1)
    assert result.predictions().mean().iloc[0] == pytest.approx(aalen_johansen(NEW, 4), abs=0.015)
    censoring_them = zi.compare(["Surv(time, status == 1) ~ a + b"], NEW, horizon=4)
    assert censoring_them.predictions().mean().iloc[0] > aalen_johansen(NEW, 4) + 0.07


def test_a_model_with_no_columns_is_aalen_and_johansens():
    model = zi.fit("Surv(time, status) ~ 1", NEW, cause=1)
    assert model.predict(NEW[:1], horizon=4)[0] == pytest.approx(aalen_johansen(NEW, 4))


def test_importance_tests_the_cause_specific_hazard():
    result = zi.importance(FORMULA, NEW, cause=2)
    expected = zi.importance("Surv(time, status == 2) ~ a + b", NEW).effects()
    pd.testing.assert_frame_equal(result.effects(), expected)
    assert "cause-specific hazard" in prose(result)
    flexible = zi.importance(FORMULA, NEW, cause=1, horizon=3, learner="smooth")
    assert flexible.effects().conf_low[0] > 0


def test_in_a_bound_a_competing_event_is_a_known_non_event():
    known = NEW.assign(y=((NEW.status <= 1) & (NEW.time < 2)) * 1)
    expected = zi.fmin("y ~ a", known).bound
    assert zi.fmin("Surv(time, status) ~ a", NEW, cause=1, horizon=2).bound == pytest.approx(
        expected
    )
    assert zi.fmin("Surv(time, status == 1) ~ a", NEW, horizon=2).bound > expected
    assert zi.subgroup("Surv(time, status) ~ a", NEW, cause=1, horizon=2, below=0.5).found


@pytest.mark.parametrize(
    "status",
    [
        NEW.status.map({0: "censored", 1: "relapse", 2: "another death", 3: "transplant"}),
        pd.Categorical.from_codes(NEW.status, ["none", "relapse", "death", "transplant"]),
    ],
)
def test_labels_give_what_codes_do(status):
    found = zi.zipper(FORMULA, NEW.assign(status=status), cause="relapse", folds=NEW.index % 3)
    expected = zi.zipper(FORMULA, NEW, cause=1, folds=NEW.index % 3)
    assert_allclose(found.tidy().estimate, expected.tidy().estimate)
    assert f"Event: status = relapse ({np.sum(NEW.status == 1)})" in prose(found)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (NEW, {"cause": 0}, "is not an event"),
        (NEW, {"cause": 7}, "Its events are '1', '2', '3'"),
        (NEW.assign(status=NEW.status + 1), {"cause": 1}, "none is plainly the censoring"),
        (NEW.assign(status=NEW.g), {"cause": "v"}, r"factor\(status, levels="),
        (
            NEW.assign(status=NEW.g.map({"u": "alive", "v": "dead", "w": "dead."})),
            {"cause": "dead"},
            "alike",
        ),
        (NEW, {"cause": 1, "criterion": "c_index"}, "competing"),
    ],
)
def test_refusals(table, options, words):
    with pytest.raises(zi.ZipinfError, match=words):
        zi.zipper(FORMULA, table, **options)
