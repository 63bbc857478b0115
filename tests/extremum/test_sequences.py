import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binom, norm

import zipinf as zi
from tests.extremum.helpers import in_order
from zipinf.extremum import methods
from zipinf.extremum.sequences import betting, concentration, crossing, inversion
from zipinf.extremum.sequences.classification import ClassificationError
from zipinf.extremum.sequences.scan import Scan


def statistic(method, sums, c, min_rows):
    k = np.arange(1, sums.shape[1] + 1)
    if method == "scan":
        return binom.cdf(sums, k, c)[:, Scan.of(np.zeros(len(k))).rungs - 1].min(axis=1)
    values = (sums / k if method == "running-mean" else (sums - c * k) / np.sqrt(k))[
        :, min_rows - 1 :
    ]
    return values.max(axis=1) if method == "cusum-max" else values.min(axis=1)


@pytest.mark.parametrize("n", [1, 2, 3, 7, 11])
@pytest.mark.parametrize("method", ["scan", "cusum", "cusum-max", "running-mean"])
def test_exact_p_values_equal_enumeration(method, n):
    sequences, rng = np.array(list(product((0, 1), repeat=n))), np.random.default_rng(n)
    sums = sequences.cumsum(axis=1)
    for c, min_rows in product((0.03, 0.25, 0.5, 0.9), {1, 1 + n // 3}):
        values = statistic(method, sums, c, min_rows)
        chances = c ** sums[:, -1] * (1 - c) ** (n - sums[:, -1])
        options = {} if method == "scan" else {"min_rows": min_rows}
        for row in {0, len(sums) - 1, *rng.integers(len(sums), size=4)}:
            test = in_order(sequences[row], method=method, **options)
            tie = 1e-10 * (values[row] if method == "scan" else 1)
            expected = chances[values <= values[row] + tie].sum()
            assert test.p_value(c) == pytest.approx(expected, abs=2e-11)


@pytest.mark.parametrize("c", [0.0004, 0.4, 0.995])
def test_crossing_at_large_sizes_equals_a_direct_sum(c):
    rungs = np.array([200_000, 500_000])
    limits = binom.ppf([0.01, 0.02], rungs, c).astype(int)
    first = np.arange(limits[0] + 1, rungs[0] + 1)
    later = binom.pmf(first, rungs[0], c) @ binom.cdf(limits[1] - first, 300_000, c)
    expected = binom.cdf(limits[0], rungs[0], c) + later
    assert crossing.probability(rungs, limits, c) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "method", [name for name in methods.METHODS if name not in ("betting", "t-scan")]
)
@pytest.mark.parametrize("mean", [0.02, 0.4, 0.95])
def test_shortcuts_give_the_plain_fixed_sequence(method, mean):
    y = np.random.default_rng(0).random(60) < np.linspace(mean, (1 + mean) / 2, 60)
    result, grid = in_order(y, method=method), inversion.grid(60)
    index = len(grid) - 1
    while index and result.p_value(grid[index - 1]) <= 0.05:
        index -= 1
    assert result.bound == grid[index]


def log_wealth(y, bets, c):
    with np.errstate(divide="ignore"):
        paths = np.cumsum(np.log(1 - bets + bets * (1 - y) / (1 - c)), axis=1)
    return np.logaddexp.reduce(paths, axis=0).max() - np.log(len(bets))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.floats(0.01, 0.99))
def test_betting_is_one_over_the_highest_wealth(y, c):
    test = betting.Betting.of(np.array(y))
    assert test.p_value(c) == pytest.approx(np.exp(-max(0, log_wealth(np.array(y), test.bets, c))))


@pytest.mark.parametrize("mean", [0.001, 0.5, 0.999])
def test_betting_on_many_rows_is_conservative_and_close(mean):
    y = np.random.default_rng(0).beta(20 * mean, 20 * (1 - mean), 60_000)
    test, bound = betting.Betting.of(y), in_order(y, bounds=(0, 1)).bound
    assert 0 <= log_wealth(y, test.bets, bound) - np.log(20) < 0.3


def test_own_statistic_against_clopper_pearson():
    y = np.arange(40) % 4 == 0
    result = in_order(y, method=lambda y: y.sum(), simulations=3999)
    for c in (0.3, 0.4):
        exact = binom.cdf(10, 40, c)
        assert result.p_value(c) == pytest.approx(
            exact, abs=3.3 * np.sqrt(exact * (1 - exact) / 3999)
        )
    assert result.bound == pytest.approx(beta.ppf(0.95, 11, 30), abs=0.01)
    assert result.p_value(result.bound) <= 0.05 < result.p_value(result.bound - 1e-9)
    assert result.p_value(0.99) == 1 / 4000
    with pytest.raises(zi.ZipinfError, match="entrywise increasing"):
        in_order(y, method=lambda y: -y.sum())


def test_darling_erdos_is_the_mirrored_limit():
    y, k = np.random.default_rng(0).random(500) < 0.3, np.arange(1, 501)
    a = math.sqrt(2 * math.log(math.log(500)))
    b = a + (math.log(math.log(math.log(500))) - math.log(4 * math.pi)) / (2 * a)
    lowest = np.min((np.cumsum(y) - 0.36 * k) / np.sqrt(k * 0.36 * 0.64))
    result = in_order(y, method="darling-erdos")
    assert result.p_value(0.36) == pytest.approx(1 - math.exp(-math.exp(-a * (-lowest - b))))
    assert "approximate" in str(result)


def scalar_terms(t, n, xi, gamma, ghost, printed):
    def g1(m, kappa):
        first = m * t * t / 2 * gamma * gamma / (1 + gamma * gamma * t * t / 36 / kappa)
        return max(
            first,
            math.log(m * t * t * gamma * gamma / (math.sqrt(1 + kappa) - math.sqrt(kappa)) ** 2),
        )

    plus = xi + t * t / 2 + t * math.sqrt(t * t / 4 + xi)
    minus = xi + (n + gamma * ghost) / (n + ghost) * math.sqrt(plus)
    in_g1, in_g2 = (xi, minus) if printed else (plus, xi)
    g2 = n * t * t / 2 * (ghost / (n + ghost)) ** 2 * (1 - gamma) ** 2
    g2 /= 1 + (1 - gamma) ** 2 * t * t / 36 / in_g2
    x = math.sqrt(n * (1 + xi) / 2) * (1 - gamma) * t
    tilde = min(
        3.178656 * norm.sf(x),
        norm.sf(x) + 5.627824 / (9 + x * x) * math.exp(-x * x / 2),
        math.exp(-x * x / 2),
    )
    return (
        (n + ghost + 1) * math.exp(-g2) / (1 - math.exp(-g1(ghost, in_g1))),
        (2 * n + 1) * tilde / (1 - math.exp(-g1(n, in_g1))),
    )


@given(
    st.floats(0.01, 0.5),
    st.integers(20, 3000),
    st.floats(1e-4, 2),
    st.floats(0.01, 0.9),
    st.integers(20, 10**6),
    st.booleans(),
)
def test_theorem_1_against_a_scalar_calculation(t, n, xi, gamma, ghost, printed):
    ours = concentration.terms(t, n, xi, gamma, ghost, printed=printed)
    assert ours == pytest.approx(scalar_terms(t, n, xi, gamma, ghost, printed), rel=1e-5)


def test_the_critical_t_inverts_the_tail():
    t = concentration.critical(2000, 0.05)
    assert np.all(concentration.tail(t, 2000, concentration.XI) <= 0.05)
    assert np.all(concentration.tail(t * 0.999, 2000, concentration.XI) > 0.05)


@given(st.lists(st.fractions(0, 1, max_denominator=9), min_size=1, max_size=4))
def test_classification_error_is_the_least_over_thresholds(y):
    c = Fraction(2, 5)
    errors = (
        sum(v / (1 + c) if i < cut else 1 - v + v * c / (1 + c) for i, v in enumerate(y)) / len(y)
        for cut in range(len(y) + 1)
    )
    test = ClassificationError.of(np.array(y, float), 0.05)
    assert test.error(0.4) == pytest.approx(float(min(errors)))
