from itertools import product

import numpy as np
import pytest
import scipy

import zipinf as zi
from zipinf.extremum.estimand import Estimand, Subject
from zipinf.extremum.subgroup import whole
from zipinf.sample.trial import Arms, Trial


def trial_of(y, treated, chance=0.5, sign=1):
    arms = Arms("arm", "1", "0", int(treated.sum()), chance, chance)
    trial = Trial(arms, treated, np.full(len(y), chance))
    return Estimand("y", y, sign, 0.0, 1.0, True, Subject(arms=arms), trial)


@pytest.mark.parametrize(("sign", "effect"), [(1, 0.0), (-1, 0.0), (1, 0.2), (-1, -0.3)])
def test_the_chance_of_passing_at_the_true_effect_is_at_most_alpha(sign, effect):
    rows, chance, risk, alpha, passing = 16, 0.4, 0.5, 0.2, 0.0
    chances = np.outer([chance, 1 - chance], [1, 1]) * [
        [risk + effect, 1 - risk - effect],
        [risk] * 2,
    ]
    for counts in product(range(rows + 1), repeat=3):
        if sum(counts) <= rows:
            counts = (*counts, rows - sum(counts))
            y, treated = np.repeat([1.0, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts) == 1
            if whole.passes(trial_of(y, treated, chance, sign), sign * effect, alpha):
                passing += scipy.stats.multinomial.pmf(counts, rows, chances.ravel())
    assert 0 < passing <= alpha


@pytest.mark.parametrize(
    "options", [{"below": 0}, {"below": -0.005}, {"below": 0, "method": "t-scan"}]
)
def test_a_plain_effect_is_certified_at_every_seed_with_one_figure(options):
    arm = np.arange(620) % 2
    place = np.arange(620) // 2
    table = {"y": 1 * (place < np.where(arm, 118, 172)), "x": np.sin(np.arange(620)), "arm": arm}
    for seed in range(5):
        result = zi.subgroup("y ~ x", table, treatment="arm", propensity=0.5, rng=seed, **options)
        row = result.tidy().iloc[0]
        assert (row.share, row.rule) == (1, "all rows")
        assert row.group_mean == row.overall_mean == pytest.approx((118 - 172) / 310)
    assert "Group effect" not in result.to_text()
