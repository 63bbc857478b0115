"""That a certificate is rarely false, and why."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import zipinf as zi
from benchmarks.subgroup_designs import NAMES, NULLS, SHARES
from tests.helpers import holds_level, long
from zipinf.extremum.subgroup import certifiers, shrinking


def found(case, runs):
    design = NULLS[case]
    tables = (design.table(np.random.default_rng(run)) for run in range(runs))
    return sum(zi.subgroup("y ~ .", table, **design.options).found for table in tables)


@pytest.mark.parametrize(
    "case",
    [
        long("flat at 0.06"),
        long("sorted, with ties"),
        long("sorted, constant learner"),
        "bounded, skewed",
        long("constant effect, 1 in 4 treated"),
        "t-scan, normal",
    ],
)
def test_false_certificates_are_rare(case):
    assert holds_level(lambda runs: found(case, runs), 120)


def test_the_share_on_a_logistic_design():
    shares = [SHARES["logistic, n = 2,000"].run(seed)[0] for seed in range(30)]
    assert np.mean(shares) > 0.33


def stage_of(values, number=1, ceiling=1.0):
    return shrinking.Stage(
        number=number,
        cuts=(),
        score=None,
        step=1,
        rows=np.arange(len(values)),
        cells=np.arange(len(values)),
        values=values,
        ceiling=ceiling,
        known=np.array([0.0, 1.0]),
        latest=2,
        counts=np.arange(1, len(values) + 1),
        share=1,
    )


@pytest.mark.parametrize(("rows", "c", "alpha"), [(400, 0.06, 0.05), (600, 0.7, 0.01)])
def test_the_binomial_boundary_spends_alpha_and_no_more(rows, c, alpha):
    certifier = certifiers.BinomialCertifier(rows, c, alpha, 0, 1)
    # passes[e, k - 1] is the verdict on k rows with e events, for k >= e.
    passes = np.array(
        [certifier.passes(stage_of(1.0 * (np.arange(rows) < e))) for e in range(rows)]
    )
    alive, crossed = np.ones(1), 0
    for k in range(1, rows + 1):
        alive = np.convolve(alive, binom.pmf([0, 1], 1, c))[:rows]
        hit = passes[: len(alive), k - 1]
        crossed += alive[hit].sum()
        alive[hit] = 0
    assert 0.9 * alpha < crossed <= alpha


def test_betting_is_the_wealth_against_its_stages_level():
    certifier = certifiers.BettingCertifier.of(0.4, 0.05, [0.7, 0.5, 0])
    assert certifier.levels.sum() == pytest.approx(0.05)
    values = np.random.default_rng(0).beta(1, 3, 200)
    goal = 1 / certifier.levels[0]
    bet = 1.1 * np.sqrt(2 * np.log(goal) / 200) / 0.5
    expected = np.cumprod(1 + bet * (0.4 - values)) >= goal
    assert 0 < expected.sum() < 200
    assert np.array_equal(certifier.passes(stage_of(values)), expected)


def all_stages(table, options):
    """The stages of a search that certifies nothing."""
    seen = []

    def record(self, stage):
        seen.append(stage)
        return np.zeros(len(stage.counts), bool)

    with pytest.MonkeyPatch.context() as patch:
        for certifier in (certifiers.BinomialCertifier, certifiers.BettingCertifier):
            patch.setattr(certifier, "passes", record)
            patch.setattr(certifier, "limit", lambda *_: np.inf)
        zi.subgroup("y ~ .", table, **options)
    return [stage for stage in seen if stage.number]


def assert_same_up_to(number, stages, others):
    """Up to a stage, the same rows are hidden, and they have the same scores and bets."""
    for stage, other in zip(stages[:number], others[:number], strict=True):
        assert set(stage.rows) == set(other.rows)
        assert [cut.limit for cut in stage.cuts] == [cut.limit for cut in other.cuts]
        assert np.array_equal(stage.known, other.known)
        assert stage.ceiling == other.ceiling


@settings(max_examples=12)
@given(
    st.sampled_from(["logistic, n = 600", "bounded, n = 600", "trial, n = 2,000"]),
    st.sampled_from(["linear", "rule"]),
    st.integers(1, 4),
)
def test_hidden_rows_change_no_cut(case, learner, number):
    rng = np.random.default_rng(number)
    table = SHARES[case].table(rng)
    options = SHARES[case].options | {"learner": learner}
    stages = all_stages(table, options)
    hidden = stages[number - 1].rows

    changed = table.copy()
    changed.loc[hidden, "y"] = 1 - table.y[hidden]
    others = all_stages(changed, options)
    assert_same_up_to(number, stages, others)
    assert np.array_equal(stages[number - 1].cells, others[number - 1].cells)

    # Nor do their covariates matter, so long as the rows stay in the region.
    donors = rng.choice(hidden[: len(hidden) // 2], len(hidden))
    changed.loc[hidden, NAMES] = table.loc[donors, NAMES].to_numpy() + rng.normal(
        0, 1e-13, (len(hidden), 6)
    )
    assert_same_up_to(number, stages, all_stages(changed, options))
