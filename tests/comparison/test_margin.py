import pickle

import numpy as np
import pytest
from scipy.stats import norm

import zipinf as zi
from tests.helpers import ONE, allowed, assert_same, make_table, prose


@pytest.mark.parametrize("criterion", ["mse", "r2"])
@pytest.mark.parametrize(
    "method", ["averaged", "zipper", "split", "paired-split", "no-split", "expand"]
)
def test_the_test_is_the_interval_turned_round(method, criterion):
    plain = zi.zipper(ONE, make_table(), method=method, criterion=criterion)
    row = plain.tidy().iloc[0]
    at_the_limit = plain.retest(margin=row.conf_low)
    assert at_the_limit.p_value == pytest.approx(0.025)
    assert at_the_limit.tidy().conf_low[0] == pytest.approx(row.conf_low)
    assert at_the_limit.estimate == row.estimate


def test_every_way_to_give_a_margin_agrees():
    table, folds = make_table(), np.arange(120) % 4
    result = zi.zipper(ONE, table, folds=folds, margin=2)
    row, predictions = result.tidy().iloc[0], result.predictions()
    assert row.p_value == pytest.approx(norm.sf((row.estimate - 2) / row.std_error))
    assert_same(result, zi.zipper(ONE, table, folds=folds).retest(margin=2))
    assert_same(result, pickle.loads(pickle.dumps(result)))
    assert_same(result.retest(margin=0), zi.zipper(ONE, table, folds=folds))
    given = zi.zipper_from_predictions(
        table.y, predictions.full, predictions.reduced, folds=folds, margin=2
    )
    assert given.retest(tau=0.9).p_value == pytest.approx(result.retest(tau=0.9).p_value)


@pytest.mark.parametrize("method", ["averaged", "zipper"])
def test_a_gain_in_r2_at_the_margin_is_rejected_at_the_level(method):
    """Without the denominator's share, the variance would be far too large to reject."""
    rng, rejections = np.random.default_rng(0), 0
    for _ in range(300):
        signal = 2 * rng.normal(size=600)
        y = signal + rng.normal(size=600)
        options = {"folds": 1, "criterion": "r2", "margin": 0.8, "method": method}
        rejections += zi.zipper_from_predictions(y, signal, 0 * y, **options).p_value <= 0.1
    assert rejections <= allowed(300, 0.1)[1]
    assert rejections > 0


def test_stability_is_that_of_the_test_with_the_margin():
    result = zi.zipper(ONE, make_table(), method="zipper")
    assert result.tidy().stability[0] == 1
    assert result.retest(margin=50).tidy().stability[0] == 0


def test_the_report_states_the_margin():
    result = zi.zipper(ONE, make_table(), margin=4.5)
    assert "at most 4.5 better in mean squared error" in prose(result)
    assert "gain above 4.5" in prose(result)
    assert "the gain is at most 4.5" in result.sentence()
    assert result.glance().margin[0] == 4.5
    assert "margin 4.5" in result.plot().get_legend_handles_labels()[1]


def test_power_from_a_pilot_is_for_the_gain_beyond_the_margin():
    pilot = zi.zipper(ONE, make_table())
    beyond = zi.sample_size(pilot, effect=pilot.estimate - 3).n
    assert zi.sample_size(pilot.retest(margin=3)).n == beyond > zi.sample_size(pilot).n


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": -0.1}, "at least 0"),
        ({"margin": np.nan}, "finite"),
        ({"margin": 2, "criterion": "r2"}, "margin=0.02"),
        ({"margin": 1, "method": "zipper", "variance": "null"}, "a margin denies"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.zipper(ONE, make_table(), **options)


def test_a_margin_does_not_carry_over_to_other_units():
    with pytest.raises(zi.ZipinfError, match="give margin= again"):
        zi.zipper(ONE, make_table(), margin=0.5).retest(criterion="r2")
