"""A printed rule is the certified group."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import zipinf as zi
from tests.helpers import prose
from zipinf.extremum.subgroup.region import Cut, Edge
from zipinf.extremum.subgroup.rules import box
from zipinf.formula.design import build
from zipinf.formula.parser import parse

LABEL = r'"(?:[^"\\]|\\.)*"|[^,{}"]+?'
NUMBERS = re.compile(r"(?:(\S+) ≤ )?(\w+) ([≤≥]) (\S+)(?: and |$)")
LEVELS = re.compile(rf"(\w+) (=|≠|in|not in) (\{{(?:(?:{LABEL})(?:, )?)+\}}|{LABEL})(?: and |$)")
COLUMNS = {
    "plain": lambda x: x,
    "tenths": lambda x: np.round(5 + x, 1),
    "multiplied tenths": lambda x: np.round(30 * x) * 0.1,
    "single": lambda x: x.astype(np.float32),
    "single tenths": lambda x: np.round(5 + x, 1).astype(np.float32),
    "single coarse": lambda x: np.round(50 + 4 * x, 1).astype(np.float32),
    "near a million": lambda x: 1e6 + x,
    "single near a million": lambda x: (1e6 + x).astype(np.float32),
    "whole": lambda x: np.round(3 * x).astype(int),
    "large": lambda x: 1e9 * x,
    "small": lambda x: 1e-7 * x,
}


def read_back(rule, table, dtype=None):
    """The rows that a reader of the text would pick."""
    inside, start = np.ones(len(table), bool), 0
    while start < len(rule) and rule != "all rows":
        if found := NUMBERS.match(rule, start):
            low, name, sign, end = found.groups()
            values = table[name].to_numpy(dtype)
            inside &= values <= float(end) if sign == "≤" else values >= float(end)
            inside &= low is None or values >= float(low)
        else:
            found = LEVELS.match(rule, start)
            name, sign, text = found.groups()
            labels = re.findall(rf"({LABEL})(?:, |$)", text.strip("{}"))
            labels = [json.loads(label) if label[0] == '"' else label for label in labels]
            inside &= table[name].isin(labels).to_numpy() == (sign in ("=", "in"))
        start = found.end()
    return inside


def patients(seed, n, column="plain"):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    level = rng.choice(5, n, p=[0.3, 0.3, 0.2, 0.15, 0.05])
    y = rng.random(n) < expit(2 * x + z + 1.5 * (level % 2) - 0.5)
    g = np.take(["north and east", "south", "west, inner", "Centre", "in"], level)
    return pd.DataFrame({"x": COLUMNS[column](x), "z": z, "g": g, "y": y})


@given(
    st.integers(0, 10**6),
    st.sampled_from(list(COLUMNS)),
    st.sampled_from([300, 1500]),
    st.sampled_from([{"below": 0.1}, {"below": 0.3}, {"above": 0.8}]),
)
def test_the_printed_rule_selects_what_contains_does(seed, column, n, claim):
    table = patients(seed, n, column)
    group = zi.subgroup("y ~ x + z + g", table, learner="rule", rng=seed, **claim)
    if group.found:
        assert read_back(group.rule, table).mean() == pytest.approx(group.share)
        new = patients(seed + 1, 3000, column)
        for dtype in (None, float):
            np.testing.assert_array_equal(read_back(group.rule, new, dtype), group.contains(new))


def test_of_two_cuts_on_one_edge_the_tighter_is_printed():
    spec = build(parse("y ~ x"), patients(0, 50)).spec
    cuts = [Cut(Edge(1, (0,)), 0.01, -123), Cut(Edge(1, (0,)), 0.1, 4)]
    assert box(cuts, spec) == "x ≤ -1.23"


def test_limits_and_means_near_a_million_keep_their_digits():
    table = patients(0, 2000, "near a million")
    table["y"] = table.x + table.z / 2
    group = zi.subgroup("y ~ x", table, below=999_999.5, method="t-scan")
    limits = [float(limit) for limit in re.findall(r"\d{6,}(?:\.\d+)?", group.rule)]
    assert min(limits) == pytest.approx(table.x[group.contains(table)].max(), abs=0.2)
    assert re.search(r"x 999999\.\d+ \(overall (999999|1000000)\.\d", prose(group))
    assert "below 999999.5" in prose(group)


def test_new_rows_in_another_case_or_coding_are_refused():
    table = patients(0, 1500)
    group = zi.subgroup("y ~ x + g", table, below=0.2, learner="rule")
    for labels in (table.g.str.upper(), table.g.str[0], table.g.replace("south", "South")):
        with pytest.raises(zi.ZipinfError, match="Spell them in the same way"):
            group.contains(table.assign(g=labels))
    assert not group.contains({"x": [-3.0], "g": ["abroad"]})[0]
