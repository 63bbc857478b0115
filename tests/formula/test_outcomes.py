import numpy as np
import pandas as pd
import pytest

import zipinf as zi
from zipinf.formula.design import build
from zipinf.formula.parser import parse


@pytest.fixture
def data():
    return pd.DataFrame(
        {
            "time": [5.0, 0.0, 2.5, 7.0, 1.0, 9.0],
            "died": [1, 0, 1, 0, 0, 1],
            "s": [0, 2, 3, 0, 1, 4],
            "n": [4, 2, 5, 3, 6, 4],
            "x": [0.3, -1.0, 0.8, 2.0, -0.4, 1.1],
        }
    )


def design_of(formula, data):
    return build(parse(formula), data, allow=("Surv", "cbind", "offset"))


@pytest.mark.parametrize(
    "left",
    [
        "Surv(time, died)",
        "Surv(time, died == 1)",
        "Surv(time, died + 1)",
        "Surv(time, flag)",
        "Surv(time, !word %in% c('alive', 'lost'))",
        "Surv(event = died, time)",
        "Surv(time = time, time2 = died)",
        "Surv(2 * time / 2, event = died, type = 'right')",
    ],
)
def test_event_codings(left, data):
    data["flag"] = data.died == 1
    data["word"] = ["dead", "alive", "dead", "lost", "alive", "dead"]
    design = design_of(f"{left} ~ x", data)
    assert design.name == left
    assert design.y.tolist() == data.time.tolist()
    assert design.event.tolist() == data.flag.tolist()
    assert design.trials is None and design.offset is None


def test_without_a_status_every_time_is_an_event(data):
    assert design_of("Surv(time) ~ x", data).event.all()


def test_dropped_rows_do_not_change_what_a_one_means(data):
    data["status"] = data.died + 1
    data.loc[data.status == 2, "x"] = np.nan
    with pytest.raises(zi.ZipinfError, match="no event: 'status' is never 2"):
        design_of("Surv(time, status) ~ x", data)


def test_the_dot_leaves_out_both_parts_and_either_can_drop_a_row(data):
    data.loc[1, "died"] = np.nan
    data.loc[2, "time"] = np.nan
    design = design_of("Surv(time, died) ~ .", data)
    assert design.column_names == ("s", "n", "x")
    assert design.y.tolist() == [5, 7, 1, 9]
    assert design.event.tolist() == [True, False, False, True]


def test_binomial_counts(data):
    data.loc[3, "n"] = 0
    data.loc[0, "x"] = np.nan
    design = design_of("cbind(s, n - s) ~ x + log(n)", data)
    assert design.y.tolist() == [2, 3, 1, 4]
    assert design.trials.tolist() == [2, 5, 6, 4]
    assert design.x[:, 0].tolist() == [-1.0, 0.8, -0.4, 1.1]
    assert design.n_dropped == design.account.dropped == 2
    assert design.account.notes[-1] == "Rows with no trials are dropped (1)."


@pytest.mark.parametrize(
    "right",
    [
        "x + offset(log(n)) + offset(time)",
        "offset(log(n) + time) + x",
        "full(x + offset(log(n) + time)) | reduced(. - x)",
        "full(x + offset(log(n) + time)) | reduced(offset(log(n)+time))",
    ],
)
def test_offsets_add_up_and_are_no_terms(right, data):
    data.loc[0, "n"] = np.nan
    design = design_of(f"s ~ {right}", data)
    np.testing.assert_allclose(design.offset, (np.log(data.n) + data.time)[1:])
    assert design.column_names == ("x",)
    assert [design.labels[term] for term in design.full] == ["(Intercept)", "x"]
    assert design.reduced in (None, design.full[:1])
    rows, _ = design.spec.build({"x": [2.0], "n": [1], "time": [3]})
    assert (rows.x.tolist(), rows.offset.tolist()) == ([[2]], [3])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Surv(time, s) ~ x", r"competing risks.*Surv\(time, s == \.\.\.\)"),
        ("Surv(time, ifelse(died, 'dead', 'alive')) ~ x", r"not 0/1.*== \.\.\."),
        ("Surv(time, 2 * died) ~ x", "not 0/1"),
        ("Surv(time, died > 1) ~ x", "no event"),
        ("Surv(s, time, died) ~ x", "Delayed entry"),
        ("Surv(s, time, type='interval2') ~ x", "Interval censoring"),
        ("Surv(time, died, type='left') ~ x", "Left censoring"),
        ("Surv(time, status=died) ~ x", r"Write Surv\(time, event\)"),
        ("Surv(event=died) ~ x", r"Write Surv\(time, event\)"),
        ("Surv(time, ) ~ x", "argument is missing"),
        ("Surv(time - 2, died) ~ x", "negative in 2 of 6 rows"),
        ("Surv(factor(time), died) ~ x", "must be numbers"),
        ("Surv(time, died) ~ x + died", "also among the predictors"),
        ("x ~ Surv(time, died)", "whole left side"),
        ("cbind(s, n - s, died) ~ x", r"cbind\(successes, failures\)"),
        ("cbind(s, s - n) ~ x", "negative in 4 of 6"),
        ("cbind(s, time) ~ x", "whole number"),
        ("cbind(0 * s, 0 * n) ~ x", "no trials in any row"),
        ("s ~ x * offset(n)", "interaction"),
        ("s ~ full(x + offset(n)) | reduced(1)", "only one model"),
        ("s ~ full(x) | reduced(offset(n))", "only one model"),
        ("s ~ I(2 * offset(n))", "term of its own"),
        ("s ~ offset(log(time))", "infinite or undefined in 1 of 6 rows.*no exposure"),
        ("s ~ offset(factor(n))", "column of labels"),
        ("s ~ offset(poly(x, 2))", "one number for each row"),
        ("offset(s) ~ x", "right side"),
    ],
)
def test_refusals(formula, message, data):
    with pytest.raises(zi.ZipinfError, match=message):
        design_of(formula, data)


@pytest.mark.parametrize(
    "formula", ["Surv(time, died) ~ x", "cbind(s, n - s) ~ x", "s ~ x + offset(n)"]
)
def test_a_caller_must_ask_for_them(formula, data):
    with pytest.raises(zi.ZipinfError, match="is not supported in this call"):
        build(parse(formula), data)
