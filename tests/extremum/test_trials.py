"""Bounds on the smallest and largest effect of a randomised treatment."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zipinf as zi
from benchmarks import subgroup_designs
from tests.helpers import allowed, assert_same, prose
from zipinf.extremum.estimand import Estimand, Subject
from zipinf.extremum.sequences.betting import CappedBetting
from zipinf.sample.trial import Arms, Trial

ARMS = {"treatment": "arm", "propensity": 0.5}


@pytest.fixture(scope="module")
def trial():
    """The effect runs from -0.25 to 0.25 with x1."""
    return subgroup_designs.SHARES["trial, n = 2,000"].table(np.random.default_rng(0))


def test_a_treatment_that_helps_some_and_harms_others(trial):
    low, high = zi.fmin("y ~ .", trial, **ARMS), zi.fmax("y ~ .", trial, **ARMS)
    assert -0.25 < low.bound < 0 < high.bound < 0.25
    assert low.p_value(low.bound) == pytest.approx(0.05)
    assert (low.p_value(-1), low.p_value(1.5)) == (1, 0)
    assert pickle.loads(pickle.dumps(low)).p_value(0) == low.p_value(0)
    means = trial.groupby("arm").y.mean()
    assert low.tidy().overall_mean[0] == pytest.approx(means[True] - means[False])
    assert "So the treatment lowers the mean of y for some profile" in prose(low)


@given(st.floats(0.05, 0.95), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_effects_have_the_right_mean_and_stay_under_their_ceiling(chance, treated, control, m):
    arm, y = np.array(list(product((0, 1), repeat=2)), float).T
    risk = np.where(arm, treated, control)
    weights = np.where(arm, chance, 1 - chance) * np.where(y, risk, 1 - risk)
    arms = Arms("arm", "1", "0", 2, chance, chance)
    design = Trial(arms, arm == 1, np.full(4, chance))
    for sign in (1, -1):
        outcomes = Estimand("y", y, sign, 0, 1, True, Subject(arms=arms), design)
        values = outcomes.values(np.arange(4), np.full(4, m))
        assert weights @ values == pytest.approx(treated - control, abs=1e-12)
        assert outcomes.ceiling(m) == pytest.approx(np.max(sign * values))


def test_capped_wealth_against_a_loop():
    rng = np.random.default_rng(0)
    ceilings = rng.uniform(1, 1.5, 50)
    values = np.minimum(rng.normal(0.2, 0.5, 50), ceilings)
    test = CappedBetting.of(values, ceilings)
    wealth, highest = np.ones(len(test.bets)), 1
    for value, ceiling in zip(values, ceilings, strict=True):
        wealth *= 1 + np.minimum(test.bets[:, 0], 0.9 / (ceiling - 0.5)) * (0.5 - value)
        highest = max(highest, wealth.mean())
    assert highest > 2
    assert test.p_value(0.5) == pytest.approx(1 / highest)


@pytest.mark.parametrize(("propensity", "method"), [(0.2, "betting"), (0.75, "t-scan")])
def test_a_constant_effect_is_covered(propensity, method):
    misses = sum(not subgroup_designs.effect_covers(propensity, method, run) for run in range(80))
    assert misses <= allowed(80)[1]


@pytest.mark.parametrize(
    ("treated", "control"),
    [("drug", "placebo"), ("yes", "no"), ("Active", "Control"), (1, 0), (2, 1)],
)
def test_the_report_names_the_treated_arm(treated, control, trial):
    result = zi.fmin("y ~ .", trial.assign(arm=np.where(trial.arm, treated, control)), **ARMS)
    assert_same(result, zi.fmin("y ~ .", trial, **ARMS))
    assert f"treated arm (arm = {treated})" in prose(result)


def test_the_dot_leaves_out_the_arm_and_its_chance(trial):
    by_column = zi.fmin("y ~ .", trial.assign(chance=0.5), treatment="arm", propensity="chance")
    assert_same(by_column, zi.fmin("y ~ x1 + x2 + x3 + x4 + x5 + x6", trial, **ARMS))


def test_chances_that_vary_do_not_confound():
    rng = np.random.default_rng(0)
    sick = rng.random(4000) < 0.5
    table = pd.DataFrame({"x": rng.normal(size=4000), "chance": np.where(sick, 0.8, 0.2)})
    table["arm"] = rng.random(4000) < table.chance
    table["y"] = rng.random(4000) < np.where(sick, 0.9, 0.1)
    result = zi.fmax("y ~ .", table, treatment="arm", propensity="chance", alpha=0.001)
    assert -0.3 < result.bound < 0
    assert abs(result.tidy().overall_mean[0]) < 0.08
    assert "chance 0.2 to 0.8" in prose(result)


def test_an_arm_that_starts_empty():
    table = pd.DataFrame({"x": np.linspace(0, 1, 40) ** 2, "arm": np.arange(40) < 2})
    table["y"] = np.arange(40) % 3 == 0
    for seed in range(4):
        assert zi.fmin("y ~ x", table, treatment="arm", propensity=0.05, rng=seed).bound > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"propensity": None}, "needs propensity"),
        ({"treatment": None}, "only with treatment"),
        ({"treatment": None, "propensity": None, "control": 0}, "only with treatment"),
        ({"control": "placebo"}, "one of the arms '0', '1'"),
        ({"propensity": 1}, "above 0 and below 1"),
        ({"propensity": "x1"}, "above 0 and below 1"),
        ({"propensity": 0.3}, "expects about 600"),
        ({"treatment": "x1"}, "two arms"),
        ({"formula": "y ~ x1 + x2:arm"}, "'arm' gives away the arm"),
        ({"method": "scan"}, "cannot bound a treatment effect"),
        ({"bounds": (-np.inf, 1)}, "finite limit on each side"),
    ],
)
def test_bad_trials(options, message, trial):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.fmin(**{"formula": "y ~ .", "data": trial} | ARMS | options)


def test_a_copy_of_the_arm_is_no_covariate(trial):
    with pytest.raises(zi.ZipinfError, match="'dose' gives away the arm"):
        zi.fmin("y ~ .", trial.assign(dose=20 * trial.arm), **ARMS)


@pytest.mark.parametrize(
    ("treated", "control"),
    [("Drug 10mg", "Placebo 10mg"), ("CBT", "Waitlist"), ("Email", "No email"), ("new", "old")],
)
def test_text_arms_need_their_control(treated, control, trial):
    table = trial.assign(arm=np.where(trial.arm, treated, control))
    with pytest.raises(zi.ZipinfError, match=r"Name it with one of them: control=\.\.\.$"):
        zi.subgroup("y ~ .", table, above=0, **ARMS)
    bound = zi.fmin("y ~ .", table, control=control, **ARMS)
    assert_same(bound, zi.fmin("y ~ .", trial, **ARMS))
    for result in (bound, zi.subgroup("y ~ .", table, above=0, control=control, **ARMS)):
        contrast = f"({treated} less {control})"
        assert contrast in result.to_text(tabular=True)
        assert contrast in result.sentence()
        assert contrast in " ".join(result.plot().get_ylabel().split())
        assert result.glance()[["treated", "control"]].iloc[0].tolist() == [treated, control]


@pytest.mark.parametrize("control", [True, 1, 1.0, "1"])
def test_the_other_control_turns_the_effect_round(control, trial):
    turned = zi.fmax("y ~ .", trial, control=control, **ARMS)
    assert turned.bound == pytest.approx(-zi.fmin("y ~ .", trial, **ARMS).bound)


def stratified(seed, n, chances):
    """The effect is 0, and the sick both fare worse and have the second chance of treatment."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    table = pd.DataFrame({"x": x, "sick": x > 0, "chance": np.where(x > 0, *chances[::-1])})
    return table.assign(arm=rng.random(n) < table.chance, y=rng.random(n) < 0.2 + 0.6 * table.sick)


@pytest.mark.parametrize(
    ("formula", "wrong", "where"),
    [
        ("y ~ 1", lambda table: 1 - table.chance, "with propensity = 0"),
        ("y ~ sick", lambda table: 0.5, "with sick = "),
        ("y ~ x", lambda table: 0.5, "with x from "),
    ],
)
def test_chances_that_the_arms_refute_are_refused(formula, wrong, where):
    for seed in range(5):
        table = stratified(seed, 300, (0.2, 0.8))
        with pytest.raises(zi.ZipinfError, match=f"rows {where}.*propensity expects about"):
            zi.fmax(formula, table, treatment="arm", propensity=wrong(table))
        assert zi.fmax(formula, table, treatment="arm", propensity="chance").bound < 0.2


def test_the_t_scan_holds_its_level_with_a_rare_arm_or_refuses():
    options = {"treatment": "arm", "propensity": "chance", "method": "t-scan"}
    tables = [stratified(seed, 3000, (0.5, 0.02)) for seed in range(60)]
    for call, sign in ((zi.fmin, 1), (zi.fmax, -1)):
        bounds = np.array([call("y ~ x", table, **options).bound for table in tables])
        assert np.sum(sign * bounds < 0) <= allowed(60)[1]
    with pytest.raises(zi.ZipinfError, match=r"needs 4,955 held-out rows"):
        zi.fmin("y ~ x", stratified(0, 3000, (0.5, 0.005)), **options)
