import numpy as np
import pytest

from benchmarks import correction_designs as designs
from benchmarks.corrections_study import p_values

# It moves log p by 0.06 on average, with a spread of 0.33: three standard errors in 300 tables.
MORE_RUNS = {"A higher limit for rare events": 300}


@pytest.mark.filterwarnings("ignore::zipinf.ZipinfWarning")
@pytest.mark.parametrize("title", designs.CORRECTIONS)
def test_each_correction_moves_p_values_towards_the_right_verdict(title):
    """On the first tables of its study, with the correction and with it switched off."""
    runs = MORE_RUNS.get(title, 16 if title in designs.IMPORTANCE | designs.DESIGNS else 50)
    correction = designs.CORRECTIONS[title]._replace(runs=runs)
    found = np.log(np.maximum(p_values(correction, correction.buys), 1e-6))
    with_it, without = found.mean(axis=1)
    assert with_it < without if correction.buys.real else with_it > without
