import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import zipinf as zi
from tests.helpers import assert_same


def test_rare_and_unused_levels(table, call):
    table.loc[0, "g"] = "once"
    declared = table.assign(g=pd.Categorical(table.g, ["never", "once", "u", "v", "w"]))
    result = call("y ~ a * g", declared)
    assert_same(result, call("y ~ a * g", table))
    assert result.glance().n_obs[0] == 120
    assert result.tidy().notna().all(axis=None)


def test_a_variable_that_adds_no_rank_gets_a_row(table):
    result = zi.zipper("y ~ .", table.assign(one=1.0, twin=2 * table.b, lone="x"))
    tidy, clean = (
        result.tidy().set_index("term"),
        zi.zipper("y ~ .", table).tidy().set_index("term"),
    )
    void = ["b", "one", "twin", "lone"]
    assert (tidy.loc[void, ["estimate", "p_value"]] == [0, 1]).all(axis=None)
    np.testing.assert_allclose(tidy.statistic[["a", "k", "g"]], clean.statistic[["a", "k", "g"]])
    assert "adds no rank to the other model: b, one, twin and lone" in " ".join(str(result).split())


def test_rounding_error_is_no_evidence_when_the_fit_is_exact(table):
    tidy = zi.zipper("y ~ a + b + k", table.assign(y=2 * table.a + 1)).tidy()
    assert tidy.p_value.round(6).tolist() == [0, 1, 1]


@pytest.mark.parametrize("learner", ["linear", "forest", "lasso", "ridge"])
@pytest.mark.parametrize("change", [lambda v: v + 1e9, lambda v: v * 1e9, lambda v: v * 1e-9])
def test_units_do_not_matter(change, learner, table):
    table = table.assign(a=(table.a * 64).round(), y=(table.y * 64).round())
    options = {"learner": learner, "method": "zipper"}
    moved = zi.zipper("y ~ a + b", table.assign(a=change(table.a), y=change(table.y)), **options)
    plain = zi.zipper("y ~ a + b", table, **options)
    # LightGBM holds the response in single precision, which can tip a tie between splits.
    tolerance = 1e-3 if learner == "forest" else 1e-5
    np.testing.assert_allclose(moved.tidy().statistic, plain.tidy().statistic, atol=tolerance)


@pytest.mark.parametrize("learner", ["linear", sm.OLS])
def test_a_raw_cubic_in_calendar_year(learner, table):
    table["year"] = 2000 + table.k
    raw = zi.zipper("y ~ a + year + I(year^2) + I(year^3)", table, learner=learner)
    assert_same(raw, zi.zipper("y ~ a + poly(year, 3)", table, learner=learner))


@pytest.mark.parametrize(
    ("recode", "event"),
    [
        (lambda e: e, "1"),
        (lambda e: e + 1, "2"),
        (lambda e: e.map({True: "Yes", False: "No"}), "Yes"),
        (lambda e: e.map({True: "sick", False: "healthy"}), "sick"),
        (lambda e: pd.Categorical(e.map({True: "case", False: "ok"}), ["ok", "case"]), "case"),
    ],
)
def test_binary_responses(recode, event, table):
    result = zi.zipper("y ~ a + b", table.assign(y=recode(table.y > 0)))
    assert_same(result, zi.zipper("y ~ a + b", table.assign(y=(table.y > 0) * 1.0)))
    assert f"Event: y = {event}." in str(result)
    assert result.glance().criterion[0] == "cross_entropy"


def test_too_few_events(table):
    with pytest.raises(zi.ZipinfError, match="class '1' has 3 rows, too few events for folds=5"):
        zi.zipper("y ~ a", table.assign(y=table.index < 3))


@pytest.mark.parametrize("bound", [zi.fmin, zi.fmax])
def test_responses_for_bounds(bound, table):
    event = table.y > 0
    expected = bound("y ~ a", table.assign(y=event * 1)).bound
    labelled = table.assign(y=event.map({True: "case", False: "control"}))
    assert bound("y ~ a", table.assign(y=event.map({True: "yes", False: "No"}))).bound == expected
    assert bound('I(y == "case") ~ a', labelled).bound == expected
    for data, options, message in [
        (labelled, {}, r'"case", "control".*I\(y == \.\.\.\)'),
        (table.assign(y=event + 1), {}, r"1, 2.*I\(y == \.\.\.\)"),
        (table, {}, "give bounds="),
        (table, {"bounds": (0, 99)}, f"{(table.y < 0).sum()} values outside"),
        (table, {"bounds": (1, 0)}, "low below high"),
    ]:
        with pytest.raises(zi.ZipinfError, match=message):
            bound("y ~ a", data, **options)


def test_more_columns_than_rows(table, call):
    with pytest.raises(zi.ZipinfError, match='learner="lasso"'):
        call("y ~ factor(k) * g * a * b", table)


def test_bodyfat(fat):
    assert " ".join(fat) == (
        "siri age weight height neck chest abdomen hip thigh knee ankle biceps forearm wrist"
    )
    sums = fat[["siri", "weight", "height", "abdomen"]].sum()
    assert sums.tolist() == pytest.approx([4826.0, 45088.95, 17677.5, 23324.1])
    raw, mended = (zi.datasets.bodyfat(density=True, corrected=flag) for flag in (False, True))
    assert (raw != mended).to_numpy().sum() == 4
    assert mended.height[41] == 69.5
    assert mended.density[[47, 75, 95]].tolist() == [1.0865, 1.0566, 1.0591]
    siri = 495 / mended.density[[47, 75, 95]] - 450
    np.testing.assert_allclose(siri, mended.siri[[47, 75, 95]], atol=0.06)


@pytest.mark.parametrize(
    ("name", "formula", "options", "found"),
    [
        ("anes96", "vote ~ factor(PID) + ns(age, 3) * educ + log(popul + 1)", {}, "PID"),
        ("fair", "I(affairs > 0) ~ . - occupation + C(occupation):religious", {}, "rate_marriage"),
        ("grunfeld", "log(invest) ~ log(value) * firm + poly(year, 3)", {}, "firm"),
        ("fertility", "`2010` ~ `1960` + `1990` + bs(`2000`, df=4)", {}, "2000"),
        ("modechoice", "choice ~ . - mode + factor(mode)", {"cluster": "individual"}, "ttme"),
    ],
)
def test_real_tables(name, formula, options, found):
    result = zi.zipper(formula, getattr(sm.datasets, name).load_pandas().data, **options)
    tidy = result.tidy()
    assert tidy.term[tidy.statistic.idxmax()] == found
    assert tidy.p_adjusted.min() < 0.001
