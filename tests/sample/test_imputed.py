"""Lists of imputed tables, beside Rubin's rules worked by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import zipinf as zi
from tests.helpers import prose
from tests.modelling.tables import KINDS
from tests.sample.tables import outcomes

TABLE = outcomes(200)
GAPS = np.arange(200) % 3 == 0
FOLDS = np.arange(200) % 4


def imputations(count=4):
    noise = np.random.default_rng(0).normal(0, 0.7, (count, 200))
    return [TABLE.assign(a=TABLE.a + GAPS * own) for own in noise]


TABLES = imputations()


def by_hand(estimates, std_errors):
    estimates, m = np.array(estimates), len(estimates)
    within, added = (
        np.mean(np.square(std_errors), axis=0),
        (1 + 1 / m) * estimates.var(axis=0, ddof=1),
    )
    return estimates.mean(axis=0), np.sqrt(within + added), (m - 1) * (1 + within / added) ** 2


def test_gains_follow_rubins_rules():
    each = [zi.zipper("y ~ a + b", one, folds=FOLDS).tidy() for one in TABLES]
    estimate, std_error, df = by_hand(
        [one.estimate for one in each], [one.std_error for one in each]
    )
    result = zi.zipper("y ~ a + b", TABLES, folds=FOLDS)
    found = result.tidy()
    assert_allclose([found.estimate, found.std_error], [estimate, std_error])
    assert_allclose(found.p_value, stats.t.sf(estimate / std_error, df))
    assert "pooled over 4 imputed tables" in result.sentence()
    again = pickle.loads(pickle.dumps(result)).retest(criterion="mae").tidy()
    pd.testing.assert_frame_equal(
        again, zi.zipper("y ~ a + b", TABLES, folds=FOLDS, criterion="mae").tidy()
    )


@pytest.mark.parametrize("response", ["y", "hit", "Surv(time, died)"])
def test_coefficients_and_effects_follow_rubins_rules(response):
    formula = f"{response} ~ a + g"
    each = [zi.fit(formula, one).tidy() for one in TABLES]
    estimate, std_error, _ = by_hand(
        [one.estimate for one in each], [one.std_error for one in each]
    )
    found = zi.fit(formula, TABLES).tidy()
    assert_allclose([found.estimate, found.std_error], [estimate, std_error])

    result = zi.importance(formula, TABLES)
    slopes, link = found[found.term != "(Intercept)"], (np.asarray if response == "y" else np.log)
    assert_allclose(link(result.effects().conf_low), slopes.conf_low)
    assert result.tidy().p_value[0] == pytest.approx(slopes.p_value.iloc[0])


def test_a_test_of_several_columns_is_d2():
    statistics = stats.chi2.isf([zi.importance("y ~ poly(a, 2)", one).p_value for one in TABLES], 2)
    r = 1.25 * np.sqrt(statistics).var(ddof=1)
    d2 = (statistics.mean() / 2 - 5 / 3 * r) / (1 + r)
    expected = stats.f.sf(d2, 2, 2 ** (-3 / 4) * 3 * (1 + 1 / r) ** 2)
    assert zi.importance("y ~ poly(a, 2)", TABLES).p_value == pytest.approx(expected)


def test_scores_are_means_with_wider_intervals():
    options = {"folds": FOLDS, "criteria": ["auc", "brier", "calibration_slope"]}
    models = {"Old": zi.fit("hit ~ a", outcomes(200, 1)), "New": "hit ~ a + b"}
    each = pd.concat(zi.compare(models, one, **options).tidy() for one in TABLES)
    means = each.groupby(level=0)[["value", "conf_low", "conf_high"]].mean()
    found = zi.compare(models, TABLES, **options).tidy()
    assert_allclose(found.value, means.value)
    assert (found.conf_high - found.conf_low > 1.01 * (means.conf_high - means.conf_low)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_copies_of_one_table_give_its_own_results(kind):
    formula, options = KINDS[kind]
    formula = formula.format("ns(a, 2) + g")
    for call in (
        zi.zipper,
        zi.importance,
        zi.fit,
        lambda text, *a, **k: zi.compare([text], *a, **k),
    ):
        one, pooled = (call(formula, data, **options).tidy() for data in (TABLE, [TABLE] * 3))
        pd.testing.assert_frame_equal(pooled, one, rtol=1e-6)
    one, pooled = (zi.fit(formula, data, **options).predict(TABLE) for data in (TABLE, [TABLE] * 3))
    assert_allclose(pooled, one)


def test_other_learners_average_their_predictions():
    model = pickle.loads(pickle.dumps(zi.fit("y ~ a + b", TABLES, learner="forest")))
    each = [zi.fit("y ~ a + b", one, learner="forest").predict(TABLE) for one in TABLES]
    assert_allclose(model.predict(TABLE), np.mean(each, axis=0))
    result = zi.importance("y ~ a + b", TABLES[:2], learner="smooth")
    assert result.tidy().p_value[0] < 0.05 < result.tidy().p_value[1]
    assert result.plot("curve", term="a").has_data()
    assert "2 imputed tables" in prose(result)


@pytest.mark.parametrize(
    ("second", "options", "words"),
    [
        (TABLE[1:], {}, "imputed table 2: It has other rows"),
        (TABLE[::-1].reset_index(drop=True), {}, "same rows, in one order"),
        (TABLE.assign(g=TABLE.g.replace("u", "x")), {}, "other levels"),
        (TABLE, {"method": "split"}, 'only method="averaged"'),
        (TABLE, {"each": "shapley"}, "one table at a time"),
    ],
)
def test_refusals(second, options, words):
    with pytest.raises(zi.ZipinfError, match=words):
        zi.zipper("y ~ a + g", [TABLE, second], **options)


def test_ridges_larger_p_value_is_kept_in_the_pooling():
    rng = np.random.default_rng(0)
    z = pd.DataFrame(rng.normal(size=(60, 120))).add_prefix("z")
    x = z.iloc[:, :12].sum(axis=1) / 5 + rng.normal(size=60)
    table = z.assign(x=x, y=z.sum(axis=1) / 8 + x + rng.normal(size=60))
    options = {"formula": "y ~ full(.) | reduced(. - x)", "learner": "ridge", "repeats": 1}
    alone, pooled = (zi.importance(data=data, **options) for data in (table, [table, table]))
    assert_allclose(pooled.p_value, alone.p_value, rtol=1e-6)
