import math
from itertools import pairwise
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.linear_model import LogisticRegression

import zipinf as zi
from benchmarks import designs
from tests.extremum.helpers import in_order
from tests.helpers import drained, prose
from zipinf.extremum import methods
from zipinf.extremum.bound import ordering


def test_a_response_is_unseen_until_its_row_is_placed(table):
    log = SimpleQueue()

    def spy(x_train, y_train, x_test):
        log.put((set(x_train[:, 0]), set(x_test[:, 0])))
        return x_test[:, 0]

    zi.fmin("y ~ row", table.assign(row=range(120)), bounds=(-99, 99), learner=spy)
    rounds = drained(log)
    sizes = ordering.batches(len(rounds[0][1]), refit=True)
    assert len(rounds) == len(sizes) > 1
    for (train, test), (later, _), size in zip(rounds, rounds[1:], sizes, strict=False):
        assert not train & test
        assert later - train == set(sorted(test)[:size])


def test_the_split_ignores_the_response(table):
    def training_rows(y):
        seen = SimpleQueue()
        learner = lambda x, y, test: seen.put(x[:, 0].tolist()) or test[:, 0]  # noqa: E731
        zi.fmin("y ~ a", table.assign(y=y), learner=learner, refit=False, train_share=0.3)
        return drained(seen)

    assert training_rows(table.a > 0) == training_rows(table.b > 1)
    assert [len(rows) for rows in training_rows(table.a > 0)] == [36]


def test_fmax_is_fmin_of_the_reflection_and_both_follow_the_scale(fat):
    high, low = (
        zi.fmax("siri ~ .", fat, bounds=(0, 60)),
        zi.fmin("I(5 - 2 * siri) ~ .", fat, bounds=(-115, 5)),
    )
    assert low.bound == pytest.approx(5 - 2 * high.bound)
    assert high.p_value(21) == pytest.approx(low.p_value(5 - 42))
    assert high.p_value(high.bound) == pytest.approx(0.05)
    assert (high.p_value(60), high.p_value(-1), low.p_value(-115), low.p_value(6)) == (1, 0, 1, 0)


def test_bounds_and_not_the_sample_choose_the_method():
    y = np.arange(50) % 2
    assert (in_order(y).method, in_order(y, bounds=(0, 1)).method) == ("scan", "betting")
    assert in_order(5 * y, bounds=(0, 5), method="scan").bound == pytest.approx(
        5 * in_order(y).bound
    )


def test_repeats_take_the_median_at_half_the_level(fat):
    y = fat.siri > 20
    assert in_order(y, repeats=3).bound == in_order(y, alpha=0.025).bound
    assert in_order(y, repeats=3).p_value(0.6) == pytest.approx(2 * in_order(y).p_value(0.6))
    result = zi.fmin("siri ~ .", fat, bounds=(0, 50), repeats=5)
    assert len(set(result.record.limits)) == 5
    assert result.bound == pytest.approx(50 * np.median(result.record.limits))
    assert result.p_value(result.bound) == pytest.approx(0.05)


def test_the_report_reads_correctly():
    table = designs.bounded(
        np.random.default_rng(0), 4000, designs.MEANS["0.1 if x1 < 0.2, else 0.6"][0], True
    )[0]
    result = zi.fmin("y ~ .", table)
    shown = math.ceil(1000 * result.bound) / 1000
    assert (
        f"With 95% confidence, some covariate profile has a mean response of at most {shown:.3f}."
        in prose(result)
    )
    assert "No lower bound on f_min is possible" in prose(result)
    assert "Descriptive only" in prose(result)
    assert "differ most in x0 0." in prose(result)
    assert "trivial" not in prose(result)
    always = zi.fmin_from_scores(np.ones(30, bool), np.arange(30))
    assert "no better than the trivial bound" in prose(always)
    assert "no lower than the overall mean" in prose(in_order(np.arange(30) % 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "scan"}, "needs a binary response"),
        ({"method": "classification-error", "refit": True}, "one fixed fit"),
        ({"min_rows": 3}, "applies only to"),
        ({"train_share": 1}, "train_share must be"),
        ({"bounds": 100}, "a pair"),
        ({"bounds": (0, np.inf)}, "finite upper limit"),
        ({"formula": "siri ~ full(.) | reduced(age)"}, "one model"),
    ],
)
def test_bad_options(options, message, fat):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.fmin(**{"formula": "siri ~ .", "data": fat, "bounds": (0, 100)} | options)


def test_bad_scores_and_too_many_rows():
    for scores, message in [
        ([1, 2], "3 rows"),
        ([1, np.nan, 2], "1 NaN"),
        ("abc", "must hold numbers"),
    ]:
        with pytest.raises(zi.ZipinfError, match=message):
            zi.fmin_from_scores([0, 1, 0], scores)
    with pytest.raises(zi.ZipinfError, match="up to 100,000 held-out rows"):
        in_order(np.zeros(100_001), method="cusum")


def test_a_classifier_may_come_with_bounds(fat):
    options = {"learner": LogisticRegression(), "method": "betting"}
    plain = zi.fmin("I(siri > 25) ~ abdomen", fat, **options)
    assert zi.fmin("I(siri > 25) ~ abdomen", fat, bounds=(0, 1), **options).bound == plain.bound


EVERY_METHOD = [*methods.METHODS, designs.first_half]


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_tiny_alpha_is_valid_or_refused(method):
    y = np.zeros(200)
    y[100::10] = 1
    with pytest.raises(zi.ZipinfError, match="at least 1e-12"):
        in_order(y, method=method, alpha=1e-200)
    for alpha in (1e-9, 1e-12):
        result = in_order(y, method=method, alpha=alpha, simulations=19)
        assert result.bound >= in_order(y, method=method, simulations=19).bound
        assert "100%" not in prose(result.summary())
        if not methods.describe(result.method).approximate:
            # Below this, even 200 zeros in a row are more likely than alpha.
            assert result.bound >= 1 - alpha ** (1 / 200)
    assert "99.9999999%" in in_order(y, method=method, alpha=1e-9, simulations=19).sentence()


@pytest.mark.parametrize("method", ["scan", "cusum", "running-mean"])
def test_tiny_p_values_are_no_smaller_than_the_chance_of_the_data(method):
    for c in (0.2, 0.26, 0.3):
        assert in_order(np.zeros(100), method=method).p_value(c) >= 0.999 * (1 - c) ** 100


def test_a_bound_on_labels_names_the_event(table):
    result = zi.fmin("died ~ a", table.assign(died=np.where(table.y > 0, "Yes", "No")))
    for text in (result, result.sentence(), zi.table([result])):
        assert "Event: died = Yes." in prose(text)


@pytest.mark.parametrize("method", ["darling-erdos", "t-scan"])
def test_an_approximate_method_is_a_caution(method, fat):
    result = zi.fmin("I(siri > 20) ~ abdomen", fat, method=method)
    figure = result.plot().figure
    drawn = " ".join(text.get_text() for text in figure.findobj(Text))
    combined = zi.table([result]).to_text(details=False)
    for text in (result.to_text(details=False), result.sentence(), drawn, combined):
        assert "is approximate" in prose(text)


def test_the_report_accounts_for_the_rows(table):
    gaps = table.assign(b=table.b.mask(table.index < 7))
    assert "missing cells in 'b' (7)" in prose(zi.fmin("I(y > 0) ~ a + b", gaps))
    with pytest.warns(zi.ZipinfWarning, match="copies"):
        doubled = zi.fmin("I(y > 0) ~ a + b", pd.concat([table, table]))
    assert "copies" in doubled.sentence()


def test_the_scan_places_rows_from_the_back_before_it_sees_them(table):
    log = SimpleQueue()

    def spy(x_train, y_train, x_test):
        log.put((set(x_train[:, 0]), set(x_test[:, 0])))
        return x_test[:, 0]

    rows = table.assign(row=range(120), y=table.y > 0)
    result = zi.fmin("y ~ row", rows, learner=spy)
    rounds = drained(log)
    assert len(rounds) > 2
    for (train, test), (later, left) in pairwise(rounds):
        assert later - train == test - left
        assert min(test - left) > max(left)
    first, held_out = rounds[0]
    counts, means = result.record.path
    assert counts[-1] == 120
    front = counts[counts <= len(held_out)].astype(int)
    assert means[: len(front)] == pytest.approx(
        rows.y[sorted(held_out)].cumsum().iloc[front - 1] / front
    )
    assert result.glance().n_train[0] == len(first)
