"""With the folds fixed, the names of levels, clusters and arms change no linear result."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zipinf as zi
from tests.sample.tables import KINDS, outcomes

RESPONSES = {
    "numbers": ("y ~ {}", {}),
    "two classes": ("hit ~ {}", {}),
    **{kind: KINDS[kind] for kind in ("times", "counts", "ordinal")},
}
TERMS = [
    "a + g",
    "a + g + h",
    "a * g",
    "g * h",
    "a + C(g, contr.sum)",
    "a + factor(site)",
    "a + altitude + factor(site)",
    "a + region + factor(site)",
]
seeds = st.integers(0, 10**6)


def awkward(seed, n=150):
    """Some levels are so rare that training rows lack them. Sites lie within regions."""
    rng = np.random.default_rng(seed)
    table = outcomes(n, seed)
    table["g"] = rng.choice(6, n, p=[0.4, 0.3, 0.25, 0.02, 0.02, 0.01])
    table["h"] = rng.choice(3, n, p=[0.6, 0.38, 0.02])
    table["site"] = np.arange(n) % 15
    table["region"] = table.site % 4
    table["altitude"] = rng.normal(size=15)[table.site]
    table["fold"] = table.site % 3
    table["arm"] = rng.integers(0, 2, n)
    return table


def relabelled(table, seed):
    rng = np.random.default_rng(seed)
    words = {name: rng.permutation(list("abcdef"))[table[name]] for name in ("g", "h", "region")}
    return table.assign(site=rng.permutation(15)[table.site], **words)


def assert_alike(one, other):
    pd.testing.assert_frame_equal(one.tidy(), other.tidy(), rtol=1e-4, atol=1e-6)


@pytest.fixture(autouse=True)
def _quiet():
    with warnings.catch_warnings(action="ignore", category=zi.ZipinfWarning):
        yield


@given(
    seeds,
    st.sampled_from(list(RESPONSES)),
    st.sampled_from(TERMS),
    st.sampled_from([{}, {"cluster": "site"}, {"weights": "w"}, {"each": "add"}]),
)
@settings(max_examples=20)
def test_importance_and_its_gains(seed, kind, terms, options):
    formula, family = RESPONSES[kind]
    one, other = (
        zi.importance(formula.format(terms), table, folds="fold", **family, **options)
        for table in (relabelled(awkward(seed), [seed, draw]) for draw in (0, 1))
    )
    assert_alike(one, other)


@settings(max_examples=12)
@given(seeds, st.sampled_from(TERMS), st.sampled_from([0, 2, 20]))
def test_shapley_values_and_model_tables_with_gaps(seed, terms, gaps):
    found = []
    for draw in (0, 1):
        table = relabelled(awkward(seed), [seed, draw])
        table.loc[: gaps - 1, "g"] = None
        table.loc[40 : 39 + gaps, "a"] = None
        options = {"folds": "fold", "missing": "keep"}
        shapley = zi.zipper(f"y ~ {terms}", table, each="shapley", **options)
        found.append((shapley, zi.compare(["y ~ b", f"y ~ {terms}"], table, **options)))
    for one, other in zip(*found, strict=True):
        assert_alike(one, other)


@settings(max_examples=12)
@given(seeds, st.sampled_from(TERMS[:4]), st.permutations(["Drug", "No drug", "new", "old"]))
def test_bounds_and_subgroups_in_a_trial(seed, terms, arms):
    found = []
    for draw in (0, 1):
        table = relabelled(awkward(seed, 400), [seed, draw])
        control, treated = arms[2 * draw : 2 * draw + 2]
        table["y"] = np.clip(table.y + 6 * table.arm * (table.a > 0), -9, 9)
        table["arm"] = np.where(table.arm, treated, control)
        trial = {"treatment": "arm", "control": control, "propensity": 0.5, "bounds": (-9, 9)}
        group = zi.subgroup(f"y ~ {terms}", table, above=2, **trial)
        found.append((zi.fmax(f"y ~ {terms}", table, **trial).bound, group.contains(table)))
    assert found[0][0] == pytest.approx(found[1][0])
    np.testing.assert_array_equal(found[0][1], found[1][1])


@given(seeds, st.sampled_from(["y", "hit", "grade"]), st.sampled_from([2, 3, 10]))
@settings(max_examples=10)
def test_many_levels_of_one_size(seed, response, size):
    table, rng = outcomes(90, seed), np.random.default_rng(seed)
    level = np.minimum(np.arange(90) // size, rng.integers(4, 30))
    options = {"folds": np.arange(90) % 3, "family": "ordinal" if response == "grade" else "auto"}
    one, other = (
        zi.importance(f"{response} ~ factor(k)", table.assign(k=labels[level]), **options)
        for labels in (rng.permutation(30), rng.permutation(30))
    )
    assert_alike(one, other)
