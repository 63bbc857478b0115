"""What a response means is read from the user, never from the alphabet or from English words."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import zipinf as zi
from tests.helpers import assert_same, matrix, prose
from tests.sample.tables import outcomes

TABLE = outcomes(300)
TIMES = zi.zipper("Surv(time, died) ~ a + b", TABLE, horizon=5)
AGREEMENT = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]


def refusal(formula, table=TABLE, call=zi.zipper, **options):
    with pytest.raises(zi.ZipinfError) as caught:
        call(formula, table, **options)
    return str(caught.value)


def same_figures(left, right):
    np.testing.assert_allclose(left.tidy().p_value, right.tidy().p_value, rtol=1e-6)


@pytest.mark.parametrize("status", ["status", "as.numeric(status)"])
def test_the_labels_of_a_status_are_listed_and_none_is_chosen(status):
    table = TABLE.assign(status=np.where(TABLE.died, "Died", "Survived"))
    message = refusal(f"Surv(time, {status}) ~ a", table)
    assert '"Died", "Survived"' in message
    assert '== "' not in message
    assert refusal("Surv(time, status == ...) ~ a", table)


@pytest.mark.parametrize("name", ["CNSR", "censored", "os_cens", "isCensored", "cens"])
def test_a_flag_named_after_censoring_must_be_spelt_out(name):
    table = TABLE.assign(**{name: 1 - TABLE.died})
    assert "== 0 or == 1" in refusal(f"Surv(time, {name}) ~ a + b", table)
    assert_same(zi.zipper(f"Surv(time, {name} == 0) ~ a + b", table, horizon=5), TIMES)
    risks = np.full(300, 0.5)
    with pytest.raises(zi.ZipinfError, match="== 0 or == 1"):
        zi.zipper_from_predictions(table.time, risks, risks, event=table[name], horizon=5, folds=1)


@pytest.mark.parametrize("name", ["license", "census", "event"])
def test_other_names_are_events(name):
    table = TABLE.assign(**{name: TABLE.died})
    assert_same(zi.zipper(f"Surv(time, {name}) ~ a + b", table, horizon=5), TIMES)


def test_the_report_lists_what_counts_as_censored():
    table = TABLE.assign(status=np.where(TABLE.died, "Dead", "Alive"))
    table.loc[TABLE.died.idxmax(), "status"] = "Dead."
    listed = f"status = Alive ({np.sum(~TABLE.died)}), Dead. (1)."
    times = 'Surv(time, status == "Dead") ~ a'
    for result in (zi.zipper(times, table), zi.fmin(times, table, horizon=5)):
        assert f"Counted as censored: {listed}" in prose(result)
    assert f"no event: {listed}" in prose(zi.zipper('I(status == "Dead") ~ a', table))


def test_the_error_for_competing_risks_names_the_option():
    assert "give cause=" in refusal("Surv(time, grade) ~ a")


def test_an_offset_needs_to_know_the_event():
    table = TABLE.assign(fate=np.where(TABLE.hit, "Died", "Survived"))
    assert "I(fate == ...)" in refusal("fate ~ a + offset(o)", table)
    named = zi.zipper('I(fate == "Died") ~ a + offset(o)', table)
    assert_same(named, zi.zipper("hit ~ a + offset(o)", TABLE))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("L ~ a", {"family": "ordinal"}),
        ("ordered(L) ~ a", {"family": "ordinal"}),
        ("factor(L, ordered=TRUE) ~ a", {"family": "ordinal"}),
        ("as.numeric(L) ~ a", {}),
        ("a ~ as.integer(L)", {}),
        ("a ~ as.numeric(factor(L))", {}),
        ("a ~ as.numeric(ordered(L))", {}),
        ('a ~ I(ordered(L) > "Agree")', {}),
    ],
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_the_alphabet_orders_no_words(formula, options, dtype):
    table = TABLE.assign(L=pd.Series(np.take(AGREEMENT, TABLE.grade), dtype=dtype))
    assert "levels=c(...)" in refusal(formula, table, **options)


@pytest.mark.parametrize(
    "labels",
    [
        ["500-1k", "1k-5k", "5k-10k", "10k+"],
        ["2 days", "1 week", "3 months", "4 years"],
        ["500-999", "1,000-4,999", "5,000-9,999", "10,000+"],
        ["L", "M", "H", "X"],
    ],
)
def test_numbers_in_several_units_order_no_classes(labels):
    table = TABLE.assign(L=np.take(labels, TABLE.grade))
    for response in ("L", "ordered(L)"):
        assert "levels=c(...)" in refusal(f"{response} ~ a", table, family="ordinal")


@pytest.mark.parametrize(
    "labels",
    [
        ["0-4", "5-9", "10-19", "20+"],
        ["1 day", "2 days", "10 days", "30+ days"],
        ["1_none", "2_mild", "3_bad", "10_dire"],
    ],
)
def test_numbers_in_one_unit_do(labels):
    table = TABLE.assign(L=np.take(labels, TABLE.grade))
    for response in ("L", "ordered(L)"):
        result = zi.zipper(f"{response} ~ a", table, family="ordinal")
        assert_same(result, zi.zipper("grade ~ a", TABLE, family="ordinal"))


def test_counts_with_an_offset_that_may_be_a_logarithm_need_a_family():
    message = refusal("count ~ a + offset(o)")
    assert 'family="poisson"' in message
    assert 'family="gaussian"' in message
    difference = zi.zipper("I(count - o) ~ a", TABLE, folds="fold")
    same_figures(
        zi.zipper("count ~ a + offset(o)", TABLE, family="gaussian", folds="fold"), difference
    )
    assert "least squares" in prose(zi.zipper("count ~ a + offset(tries)", TABLE))


@pytest.mark.parametrize(
    ("response", "family", "fit"),
    [
        ("y", "gaussian", "least squares"),
        ("hit", "gaussian", "least squares"),
        ("hit", "binomial", "logistic regression"),
        ("cbind(hits, tries - hits)", "quasibinomial", "binomial regression"),
        ("count", "quasipoisson", "Poisson regression"),
    ],
)
def test_the_families_of_r(response, family, fit):
    assert f"Learner: {fit}." in prose(zi.zipper(f"{response} ~ a", TABLE, family=family))


@pytest.mark.parametrize("learner", ["linear", "lasso", "ridge", "smooth"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_unit_of_a_poisson_response_changes_no_test(learner, scale):
    table = TABLE.assign(cost=np.exp(TABLE.y / 3))
    options = {"family": "poisson", "learner": learner, "folds": "fold"}
    for call in (zi.importance, zi.zipper):
        scaled = call(f"I({scale} * cost) ~ a + b", table, **options)
        np.testing.assert_allclose(
            scaled.tidy().p_value, call("cost ~ a + b", table, **options).tidy().p_value, rtol=1e-3
        )


def test_strata_alone_are_not_taken_for_a_stratified_cox_model():
    assert "share one baseline hazard" in refusal("Surv(time, died) ~ a", strata="g")


def test_a_number_that_is_always_0_needs_bounds():
    for value in (0, 1.0):
        assert "give bounds=" in refusal("cost ~ a", TABLE.assign(cost=value), zi.fmin)
    exact = zi.fmin("cost ~ a", TABLE.assign(cost=False))
    assert exact.bound < 0.02
    assert zi.fmin("I(cost == 1) ~ a", TABLE.assign(cost=0)).bound == exact.bound
    assert zi.fmin("cost ~ a", TABLE.assign(cost=0), method="scan").bound == exact.bound


@pytest.mark.parametrize("missing", ["drop", "keep"])
def test_cells_that_the_outcome_has_blanked_are_refused(missing):
    events, censored = TABLE.died.sum(), np.sum(~TABLE.died)
    table = TABLE[["time", "died", "a"]]
    cases = {
        f"'time' is blank in {censored} of the {censored} censored": {
            "time": table.time.where(table.died)
        },
        f"'time' is blank in {events} of the {events} rows with": {
            "time": table.time.mask(table.died)
        },
        f"'died' is blank in {censored} rows": {"died": (1.0 * table.died).where(table.died)},
        f"would drop {np.sum(table.died & (table.time < 20))} of {events} events": {
            "visit": TABLE.b.mask(table.died & (table.time < 20))
        },
    }
    for message, columns in cases.items():
        assert message in refusal("Surv(time, died) ~ .", table.assign(**columns), missing=missing)


def test_too_few_events_are_blamed_on_the_dropped_rows():
    table = TABLE.assign(rare=TABLE.index < 8, b=TABLE.b.where(TABLE.index > 4))
    assert "5 of 300 rows are dropped, for missing cells in 'b'" in refusal("rare ~ a + b", table)


@pytest.fixture(scope="module")
def dated():
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(TABLE.index, "D")
    length = pd.to_timedelta(TABLE.time, "D")
    return TABLE.assign(start=start, end=start + length, length=length)


@pytest.mark.parametrize("time", ["as.numeric(end - start)", "end - start", "length"])
@pytest.mark.parametrize(
    "horizon", [5, pd.Timedelta(days=5), timedelta(5), np.timedelta64(120, "h")]
)
def test_durations_are_days(time, horizon, dated):
    assert_same(zi.zipper(f"Surv({time}, died) ~ a + b", dated, horizon=horizon), TIMES)
    bound = zi.fmin(f"Surv({time}, died) ~ a", dated, horizon=horizon)
    assert_same(bound, zi.fmin("Surv(time, died) ~ a", dated, horizon=5))


@pytest.mark.parametrize("time", ["end", "as.numeric(end)"])
def test_a_date_is_no_time_to_an_event(time, dated):
    assert "Subtract the date of that start" in refusal(f"Surv({time}, died) ~ a", dated)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["30.8%", "5%", "0"], [30.8, 5, 0]),
        (["$1,200", "-$5.50", "$1,000,000"], [1200, -5.5, 1e6]),
        (["12 kg", "7.5 kg", "−1 kg"], [12, 7.5, -1]),
        (["1,5", "20", "0,25"], [1.5, 20, 0.25]),
        (["12,5 %", "3 %", "1,250 %"], [12.5, 3, 1.25]),
    ],
)
def test_numbers_with_one_unit_are_read(cells, numbers):
    table = TABLE.assign(p=cells * 100)
    np.testing.assert_array_equal(matrix("y ~ as.numeric(p)", table)[:3, 0], numbers)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12 kg", "7 lb", "3 kg"], "not numbers in one unit"),
        (["30%", "0.3", "5%"], "not numbers in one unit"),
        (["1,200", "3,500", "20"], "thousands or decimals"),
    ],
)
def test_numbers_that_could_be_read_two_ways_are_refused(cells, message):
    assert message in refusal("y ~ as.numeric(p)", TABLE.assign(p=cells * 100))
