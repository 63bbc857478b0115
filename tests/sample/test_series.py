import pickle

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold, TimeSeriesSplit

import zipinf as zi
from benchmarks.dependent_designs import autoregression, series
from zipinf.variance import cosines

NESTED = "y ~ full(z + x) | reduced(z)"
TABLE = series(np.random.default_rng(0), 240, 0.7, 1, slope=0.6)
SHUFFLED = TABLE.sample(frac=1, random_state=0)


def long_run_variance(values, count):
    steps = (np.arange(len(values)) + 0.5) / len(values)
    waves = np.sqrt(2 / len(values)) * np.cos(np.pi * np.outer(np.arange(1, count + 1), steps))
    return np.mean((waves @ values) ** 2)


def test_fixed_forecasts_get_diebold_and_marianos_test():
    full, reduced = (TABLE.z + TABLE.x) / 2, TABLE.z / 2
    gains = ((TABLE.y - reduced) ** 2 - (TABLE.y - full) ** 2).to_numpy()
    count = int(0.4 * 240 ** (2 / 3))
    statistic = gains.mean() / np.sqrt(long_run_variance(gains, count) / 240)
    rows = SHUFFLED.index
    result = zi.zipper_from_predictions(SHUFFLED.y, full[rows], reduced[rows], time=SHUFFLED.date)
    assert result.p_value == pytest.approx(scipy.stats.t.sf(statistic, count))


def test_each_block_is_predicted_from_its_past_but_for_the_gap():
    made = zi.zipper(NESTED, SHUFFLED, time="date", gap=12, folds=2).predictions().full.sort_index()
    assert made.index[0] == 88
    for start, stop in ((88, 164), (164, 240)):
        past, block = (
            TABLE[rows].assign(one=1) for rows in (slice(start - 12), slice(start, stop))
        )
        slopes = np.linalg.lstsq(past[["one", "z", "x"]], past.y)[0]
        assert np.allclose(made.loc[block.index], block[["one", "z", "x"]] @ slopes)


@pytest.mark.parametrize("learner", ["lasso", "ridge", "forest", "boosting", "stack", LassoCV()])
def test_neither_the_future_nor_the_order_of_the_rows_changes_a_prediction(learner):
    changed = SHUFFLED.copy()
    changed.loc[changed.index >= 170, ["y", "x"]] *= -3
    one, other = (
        zi.compare(["y ~ z + x"], table, time="date", folds=2, learner=learner).predictions()
        for table in (TABLE, changed)
    )
    assert np.array_equal(one.loc[:169], other.sort_index().loc[:169])


def test_a_plug_in_tunes_on_its_own_past():
    class BackwardsCV(LassoCV):
        def fit(self, x, y):
            assert all(train.max() + 3 < test.min() for train, test in self.cv)
            return super().fit(x, y)

    assert zi.zipper(NESTED, TABLE, time="date", gap=3, folds=2, learner=BackwardsCV()).estimate > 0


def test_time_series_split_and_its_list_are_folds():
    splitter = TimeSeriesSplit(3, gap=4)
    results = [
        zi.zipper(NESTED, TABLE, folds=splitter),
        zi.zipper(NESTED, SHUFFLED, folds=splitter, time="date"),
        zi.zipper(NESTED, TABLE, folds=list(splitter.split(TABLE)), time="date"),
    ]
    assert [one.p_value for one in results] == pytest.approx([results[0].p_value] * 3)
    assert len(results[0].predictions()) == 180


def test_rows_that_share_a_time_are_one_unit():
    once, twice = (
        zi.importance("y ~ x + z", table, time="date") for table in (TABLE, pd.concat([TABLE] * 2))
    )
    pd.testing.assert_frame_equal(once.tidy(), twice.tidy())


def test_an_effect_has_the_long_run_variance_and_a_little_for_leverage():
    table = series(np.random.default_rng(1), 3000, 0.5, 1)
    effect = zi.importance("y ~ x", table, time="date").record.effects[0][0]
    x = (table.x - table.x.mean()).to_numpy()
    errors = table.y - table.y.mean() - effect.estimate * x
    plain = np.sqrt(3000 * long_run_variance(x * errors.to_numpy(), 83)) / (x @ x)
    assert plain < effect.std_error < 1.02 * plain
    fitted = zi.fit("y ~ x", table, time="date").tidy()
    assert fitted.conf_low[1] == pytest.approx(effect.low)


def test_random_walks_get_few_cosines_and_a_caution(monkeypatch):
    walks = np.random.default_rng(0).normal(size=(20, 300, 2)).cumsum(axis=1)

    def results():
        tables = ({"y": one[:, 0], "x": one[:, 1], "t": np.arange(300)} for one in walks)
        return [zi.importance("y ~ x", table, time="t", folds=2) for table in tables]

    ours = results()
    assert any("random walk" in " ".join(one.to_text().split()) for one in ours)
    monkeypatch.setattr(cosines, "memory_of", lambda series: 1.0)
    assert sum(one.p_value <= 0.1 for one in ours) < sum(one.p_value <= 0.1 for one in results())


def test_a_response_that_leads_a_predictor_sets_the_gap():
    table = TABLE.assign(ahead=TABLE.y.shift(-6))
    assert zi.zipper("ahead ~ y + x", table, time="date").glance().gap[0] == 6
    assert zi.zipper("ahead ~ y + x", table, time="date", gap=0).glance().gap[0] == 0


SPELLINGS = {
    "dates": lambda dates: dates,
    "zone": lambda dates: dates.dt.tz_localize("UTC"),
    "periods": lambda dates: dates.dt.to_period("M"),
    "objects": lambda dates: dates.dt.date,
    "iso": lambda dates: dates.dt.strftime("%Y-%m-%d"),
    "months": lambda dates: dates.dt.strftime("%b %Y"),
    "named month": lambda dates: dates.dt.strftime("%d %b %Y"),
    "written out": lambda dates: dates.dt.strftime("%B %d, %Y"),
    "day first": lambda dates: (dates + pd.Timedelta(days=14)).dt.strftime("%d/%m/%Y"),
    "month first": lambda dates: dates.dt.strftime("%m/%d/%Y"),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_dates_in_any_spelling_are_noticed_and_put_in_order(spell):
    table = SHUFFLED.assign(date=spell(SHUFFLED.date))
    with pytest.raises(zi.ZipinfError, match=r"time series: along 'date'.*time='date'"):
        zi.zipper(NESTED, table)
    expected = zi.zipper(NESTED, TABLE, time=np.arange(240)).p_value
    assert zi.zipper(NESTED, table, time="date").p_value == pytest.approx(expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda table, **time: zi.importance("y ~ x", table, **time),
        lambda table, **time: zi.compare(["I(y > 0) ~ x"], table, **time),
        lambda table, **time: zi.fit("y ~ x", table, **time),
        lambda table, **time: zi.fmin("I(y > 0) ~ x", table, **time),
        lambda table, **time: zi.subgroup("I(y > 0) ~ x", table, below=0.5, **time),
        lambda table, **time: zi.zipper_from_predictions(
            table.y, table.x, table.z, folds=1, **time
        ),
    ],
)
def test_every_call_refuses_an_undeclared_series(call):
    indexed = TABLE.set_index("date").rename_axis(None)
    with pytest.raises(zi.ZipinfError, match=r"time series: along its index.*time=False"):
        call(indexed)
    assert call(indexed, time=False).to_text() == call(TABLE.drop(columns="date")).to_text()


def test_dates_alone_are_no_series():
    rng = np.random.default_rng(0)
    visits = pd.Timestamp("2020") + pd.to_timedelta(rng.exponential(size=240).cumsum(), "D")
    y = autoregression(rng, 0.7, 241)
    explained = TABLE.assign(y=y[1:], x=y[:-1])
    for table in (TABLE.assign(date=visits), series(rng, 240, 0, 1), explained):
        assert zi.zipper(NESTED, table).glance().repeats[0] == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None, "gap": 2}, "only with time="),
        ({"gap": 238}, "too few to train"),
        ({"gap": -1}, "gap"),
        ({"folds": KFold()}, "only on times before"),
        ({"folds": np.arange(240) % 3}, "Fold labels"),
        ({"method": "zipper"}, 'Use method="averaged"'),
        ({"cluster": "z"}, "leave out cluster="),
        ({"time": np.arange(240) % 4}, "only 4 distinct times"),
        ({"time": np.resize(list("abcdefgh"), 240)}, "no clear order"),
        ({"time": [f"{i % 9 + 1}/{i % 7 + 1}/2020" for i in range(240)]}, "day or the month first"),
        ({"time": None, "folds": TimeSeriesSplit()}, "not sorted"),
    ],
)
def test_what_would_look_ahead_is_refused(options, message):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.zipper(NESTED, SHUFFLED, **{"time": "date", **options})


def test_the_cumulative_gain_ends_at_the_gain():
    result = pickle.loads(pickle.dumps(zi.zipper(NESTED, SHUFFLED, time="date")))
    times, gains = result.plot("cumulative").lines[0].get_data()
    assert (times == TABLE.date[80:]).all()
    assert gains[-1] == pytest.approx(result.estimate)
    models = zi.compare(["y ~ z", "y ~ z + x"], TABLE, time="date")
    assert np.allclose(models.plot("cumulative").lines[0].get_ydata(), gains)


@pytest.mark.parametrize("formula", ["I(y > 0) ~ x + z", "cut(y, 3) ~ x + z"])
def test_classes_are_tested_and_scored_along_time(formula):
    result = zi.importance(formula, TABLE, time="date")
    assert result.tidy().p_value[0] < 0.05
    assert result.plot("residuals").lines
    assert len(zi.compare([formula], TABLE, time="date", by=TABLE.w > 0).predictions()) == 160


def test_the_flexible_test_finds_a_curve_in_a_series():
    curved = TABLE.assign(y=TABLE.y + 2 * TABLE.w**2)
    assert (
        zi.importance("y ~ full(z + w) | reduced(z)", curved, time="date", learner="stack").p_value
        < 0.05
    )


def test_persistent_series_hold_their_level():
    runs, rng = 150, np.random.default_rng(0)
    tables = (series(rng, 150, 0.8, 12) for _ in range(runs))
    found = [zi.importance("y ~ x", one, time="date", gap=11, folds=2).p_value for one in tables]
    assert np.mean(np.array(found) <= 0.05) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / runs)
