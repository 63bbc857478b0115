"""What a subgroup is, how it is stored, and what its report says."""

import pickle
import pickletools
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import zipinf as zi
from benchmarks import designs
from benchmarks.subgroup_designs import SHARES
from tests.helpers import assert_same, prose


def make_patients(n, seed):
    """The risk is 2% for the young with a low marker away from site C, and 50% for the rest."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(30, 90, n), "marker": rng.lognormal(size=n)})
    table["site"] = rng.choice(list("ABC"), n, p=[0.4, 0.4, 0.2])
    table["noise"] = rng.normal(size=n)
    safe = (table.age < 75) & (table.marker < 3) & (table.site != "C")
    table["died"] = rng.random(n) < np.where(safe, 0.02, 0.5)
    return table


@pytest.fixture(scope="module")
def patients():
    return make_patients(2000, 0)


@pytest.fixture(scope="module")
def group(patients):
    return zi.subgroup("died ~ .", patients, below=0.08, learner="rule")


def by_the_words(rule, table):
    """Apply a printed rule with pandas."""
    query = rule.replace("≤", "<=").replace("≥", ">=")
    query = re.sub(r"\{(.*?)\}", lambda found: repr(found[1].split(", ")), query)
    query = re.sub(r" = (\w+)", r" == '\1'", query)
    return table.eval(re.sub(r" ≠ (\w+)", r" != '\1'", query)).to_numpy()


def test_a_rule_finds_the_safe_box(group):
    new = make_patients(20_000, 1)
    inside = group.contains(new.drop(columns="died"))
    assert (group.found, group.bound) == (True, 0.08)
    assert new.died[inside].mean() < 0.08
    assert inside.mean() > 0.4
    assert "site ≠ C" in group.rule


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("claim", [{"below": 0.08}, {"above": 0.42}])
def test_the_printed_rule_is_the_group(claim, seed, patients):
    table = patients.assign(marker=patients.marker.round(1))
    if seed % 2:
        table["site"] = pd.Categorical(table.site, ["C", "B", "A"])
    result = zi.subgroup("died ~ .", table, learner="rule", rng=seed, **claim)
    new = make_patients(3000, 1).round(1)
    assert result.found
    assert np.array_equal(result.contains(new), by_the_words(result.rule, new))


def test_a_rule_can_keep_the_middle():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    result = zi.subgroup("y ~ x", {"x": x, "y": np.abs(x) > 1}, below=0.05, learner="rule")
    low, high = map(float, re.fullmatch(r"(\S+) ≤ x ≤ (\S+)", result.rule).groups())
    assert -1.2 < low < -0.6 < 0.6 < high < 1.2


@pytest.mark.parametrize("learner", ["linear", "ridge", "lasso", "forest", "boosting", "rule"])
def test_built_in_learners_are_stored_as_plain_data(learner, patients):
    formula = "died ~ ns(age, 2) + log(marker) + site"
    result = zi.subgroup(formula, patients[:700], below=0.2, learner=learner)
    stored = pickle.dumps(result)
    texts = {argument for _, argument, _ in pickletools.genops(stored) if isinstance(argument, str)}
    assert {text for text in texts if text.startswith("zipinf")} == {"zipinf.stored.format"}
    assert not any(text.startswith(("sklearn", "lightgbm", "pandas")) for text in texts)
    copy = pickle.loads(stored)
    assert 0 < copy.contains(patients[:700]).mean() == result.share < 1
    assert np.array_equal(copy.contains(patients), result.contains(patients))
    assert str(copy.summary()) == str(result.summary())


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(min_samples_leaf=20), designs.memorise])
def test_the_users_own_learner_survives_pickling(learner, patients):
    result = zi.subgroup("died ~ age + marker + site", patients, below=0.22, learner=learner)
    assert 0 < pickle.loads(pickle.dumps(result)).contains(patients).mean() == result.share < 1


def test_rows_that_cannot_be_placed_are_outside(group):
    rows = pd.DataFrame(
        {"age": [40, np.nan, 40], "marker": 1.0, "site": ["A", "A", "Z"], "noise": 0}
    )
    assert group.contains(rows).tolist() == [True, False, False]
    assert group.contains(rows[1:]).tolist() == [False, False]
    with pytest.raises(zi.ZipinfError, match="marker"):
        group.contains(rows.drop(columns="marker"))


def test_equal_covariates_are_never_parted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": rng.choice(list("abcdefgh"), 3001)})
    table["y"] = rng.random(3001) < np.where(table.g < "e", 0.01, 0.4)
    result = zi.subgroup("y ~ g", table, below=0.03)
    assert np.array_equal(result.contains(table), table.g < "e")


def test_above_is_below_for_the_reflection(fat):
    high = zi.subgroup("siri ~ .", fat, above=20, bounds=(0, 60))
    low = zi.subgroup("I(-siri) ~ .", fat, below=-20, bounds=(-np.inf, 0))
    assert high.found
    assert np.array_equal(high.contains(fat), low.contains(fat))
    assert high.tidy().group_mean[0] == pytest.approx(-low.tidy().group_mean[0])


def test_everyone_can_qualify(patients):
    result = zi.subgroup("died ~ .", patients, below=0.4)
    assert (result.share, result.rule) == (1, "all rows")
    assert result.contains(patients).all()
    assert zi.subgroup("died ~ 1", patients, below=0.4, bounds=(0, 1)).rule == "all rows"


def test_no_group_says_how_near_it_came(patients):
    result = zi.subgroup("died ~ .", patients, below=0.01, learner="rule")
    assert (result.found, result.share, result.rule) == (False, 0, "")
    assert np.isnan(result.bound)
    assert not result.contains(patients).any()
    assert "No group could be certified" in prose(result)
    assert "would have needed a threshold of about" in prose(result)
    nearest = result.tidy().nearest[0]
    assert zi.subgroup("died ~ .", patients, below=1.1 * nearest, learner="rule").found
    assert not zi.subgroup("died ~ .", patients, below=0.85 * nearest, learner="rule").found


def test_the_report_reads_correctly(group, patients):
    inside = group.contains(patients)
    text = prose(group)
    assert f"Group: {group.rule}." in text
    assert "With 95% confidence, the mean of died in this group is at most 0.08." in text
    assert f"It holds {100 * inside.mean():.0f}% of the rows" in text
    assert "about the group's mean, not about each member" in text
    assert "differ most in" in text
    assert max(map(len, str(group.summary()).splitlines())) <= 80
    row = group.tidy().iloc[0]
    assert list(row.index[:4]) == ["found", "share", "bound", "rule"]
    assert (row.group_size, row.rest_mean) == (inside.sum(), patients.died[~inside].mean())
    assert group.glance().threshold[0] == 0.08


def test_exports_plots_and_tables(group, patients):
    missed = zi.subgroup("died ~ .", patients, below=0.001)
    for text in (group.to_html(), group.to_markdown(), group.to_latex()):
        assert "site" in text
    for result in (group, missed):
        point = result.plot().lines[-1]
        assert point.get_ydata()[0] == result.record.candidate.mean
    assert "age" in [label.get_text() for label in group.plot("traits").get_yticklabels()]
    both = zi.table([group, missed])
    assert both.tidy().share.tolist() == [group.share, 0]
    assert group.rule in prose(both)
    assert_same(pickle.loads(pickle.dumps(both)), both)


@pytest.mark.parametrize("learner", ["linear", "rule"])
def test_a_trial_has_a_group_that_is_harmed(learner):
    design = SHARES["trial, n = 2,000"]
    table = design.table(np.random.default_rng(0))
    result = zi.subgroup("y ~ .", table, below=0, treatment="arm", propensity=0.5, learner=learner)
    inside = pickle.loads(pickle.dumps(result)).contains(table.drop(columns=["y", "arm"]))
    assert inside.mean() > 0.3
    assert design.effect(table.to_numpy(float)[inside]).mean() < 0
    assert "treated arm (arm = 1)" in prose(result)


def by_place(x_train, y_train, x_test):
    return x_test[:, 0] + 30 * (np.arange(len(x_test)) % 2)


def standardising(x_train, y_train, x_test):
    return (x_test[:, 0] - x_test[:, 0].mean()) / (x_test[:, 0].std() or 1)


@pytest.mark.parametrize("learner", [by_place, standardising])
def test_a_learner_that_looks_at_the_other_new_rows_is_refused(learner, patients):
    for seed in range(10):
        with pytest.raises(zi.ZipinfError, match="with the rows beside it"):
            zi.subgroup("died ~ age", patients, below=0.1, learner=learner, rng=seed)


@pytest.mark.parametrize("rows", [4, 9, 30])
@pytest.mark.parametrize("options", [{}, {"bounds": (0, 1)}, {"learner": "rule"}])
def test_tiny_tables_certify_nothing(rows, options, patients):
    result = zi.subgroup("died ~ marker", patients[:rows], below=0.01, **options)
    assert "No group could be certified" in prose(result.summary())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"below": None}, "exactly one of"),
        ({"above": 0.5}, "exactly one of"),
        ({"below": 5}, "between 0 and 1"),
        ({"below": "low"}, "finite number"),
        ({"alpha": 1e-200}, "at least 1e-12"),
        ({"method": "cusum"}, "unknown"),
        ({"formula": "marker ~ age"}, "t-scan"),
        ({"formula": "marker ~ age", "bounds": (0, np.inf)}, "finite upper limit"),
        ({"learner": lambda x, y, test: np.full(len(test), np.nan)}, "NaN"),
        ({"learner": lambda x, y, test: 1 / 0}, "failed on .* ZeroDivisionError"),
    ],
)
def test_bad_options(options, message, patients):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.subgroup(**{"formula": "died ~ .", "data": patients, "below": 0.1} | options)


def test_a_rule_picks_its_variable_from_many():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 100))).add_prefix("x")
    table["y"] = rng.random(2000) < np.where(table.x70 < 0, 0.01, 0.6)
    assert zi.subgroup("y ~ .", table, below=0.08, learner="rule").rule.startswith("x70 ≤ ")
