import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import zipinf as zi
from tests.helpers import assert_same
from tests.tables.helpers import design


def cautions(formula, data, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", zi.ZipinfWarning)
        account = design(formula, data, **options).account
    assert [str(warning.message) for warning in caught] == list(account.cautions)
    return " ".join(account.cautions)


def test_every_row_twice(table, call):
    twice = pd.concat([table, table])
    pattern = r"120 of the 240 rows used are exact copies.*row 121 repeats row 1\).*cluster="
    with pytest.warns(zi.ZipinfWarning, match=pattern):
        call("y ~ .", twice)
    assert "120 of the 240" in cautions("y ~ .", twice)


@pytest.mark.parametrize(
    "copy",
    [
        lambda t: t.loc[t.index.repeat(3)],
        lambda t: pd.concat([t, t]).sample(frac=1, random_state=0),
        lambda t: pd.concat([t, t[:30]]),
        lambda t: t.sample(200, replace=True, random_state=0),
        lambda t: pd.concat([t, t]).round(),
    ],
)
@pytest.mark.parametrize("binary", [False, True])
def test_other_ways_to_copy(copy, binary, table):
    data = copy(table.assign(y=table.y > 0) if binary else table)
    assert f"{data.duplicated().sum()} of the {len(data)} rows" in cautions("y ~ .", data)


def test_copies_are_counted_among_the_rows_and_columns_used(table):
    twice = pd.concat([table, table], ignore_index=True).assign(b=np.arange(240.0))
    twice.loc[0, "a"] = np.nan
    caution = cautions("I(y > 0) ~ a", twice)
    assert "119 of the 239 rows" in caution
    assert "row 122 repeats row 2" in caution


def test_clusters_that_hold_the_copies_need_no_caution(table):
    twice = pd.concat([table, table])
    assert not cautions("y ~ .", twice, cluster=np.tile(np.arange(120) // 3, 2))
    assert "keeps them together" in cautions("y ~ .", twice, cluster=np.arange(240) // 2)


@pytest.mark.parametrize("n", [40, 200, 3000])
def test_equal_rows_are_natural_in_discrete_tables(n):
    rng = np.random.default_rng(n)
    for _ in range(10):
        age = rng.integers(18, 90, n)
        trait = rng.normal(size=n)
        items = {f"q{j}": (trait + rng.normal(size=n) / 2).round().clip(-2, 2) for j in range(5)}
        tables = [
            {"y": rng.random(n) < 0.05, "age": age},
            {"y": age > 50, "age": age},
            {"y": (age + rng.normal(size=n)).round(), "age": age},
            {"y": trait > 0, **items},
            {"y": rng.poisson(1, n), "arm": rng.choice(["a", "b"], n)},
            {"y": rng.random(n) < 0.3, "income": np.sqrt(age), "size": np.log(age)},
            {"y": np.maximum(trait, 0), "dose": np.maximum(trait, 0) * rng.random(n)},
        ]
        assert not any(cautions("y ~ .", data) for data in tables)


def test_a_replicated_design_is_no_copy():
    grid = pd.MultiIndex.from_product([range(5), range(6), range(2)], names=["u", "v", "run"])
    data = grid.to_frame(index=False)
    assert not cautions("y ~ u + v", data.assign(y=data.u > data.v))


def test_copies_add_no_evidence(table):
    twice = pd.concat([table, table])
    with pytest.warns(zi.ZipinfWarning, match="count as one unit"):
        doubled = zi.importance("y ~ a + b", twice)
    np.testing.assert_allclose(
        doubled.tidy().p_value, zi.importance("y ~ a + b", table).tidy().p_value
    )
    with pytest.warns(zi.ZipinfWarning, match="count as one unit"):
        split = zi.importance("y ~ a + b", twice, cluster=np.arange(240) // 2)
    assert_same(split, zi.importance("y ~ a + b", twice, cluster=np.arange(240) // 2 % 60))
    with pytest.warns(zi.ZipinfWarning, match="they are dropped"):
        bound = zi.fmin("I(y > 0) ~ a + b", twice)
    assert_same(bound, zi.fmin("I(y > 0) ~ a + b", table))


def test_a_learner_cannot_recall_a_copy(table):
    twice = pd.concat([table, table])
    with pytest.warns(zi.ZipinfWarning, match="exact copies"):
        result = zi.zipper("y ~ full(b) | reduced(1)", twice, learner=KNeighborsRegressor(1))
    assert result.estimate < 0
