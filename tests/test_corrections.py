import numpy as np
import pytest
import scipy

from benchmarks import correction_designs as designs

# It moves log p by 0.06 on average, with a spread of 0.33: three standard errors in 300 tables.
MORE_RUNS = {"A higher limit for rare events": 300}


def p_values(correction, number):
    with_it = correction.buys.run(number)
    with correction.off():
        return with_it, correction.buys.run(number)


each_correction = pytest.mark.parametrize("title", designs.CORRECTIONS)
pytestmark = pytest.mark.filterwarnings("ignore::zipinf.ZipinfWarning")


@each_correction
def test_each_correction_is_in_force(title):
    """Switching it off changes a p-value on the tables of its study."""
    pairs = (p_values(designs.CORRECTIONS[title], number) for number in range(50))
    assert any(with_it != pytest.approx(without, rel=0.01, abs=0) for with_it, without in pairs)


@pytest.mark.long
@each_correction
def test_each_correction_moves_p_values_towards_the_right_verdict(title):
    """With the correction and with it switched off, on its study's tables until that is clear."""
    correction, shifts = designs.CORRECTIONS[title], []
    most = MORE_RUNS.get(title, 16 if title in designs.IMPORTANCE | designs.DESIGNS else 50)
    for number in range(most):
        with_it, without = p_values(correction, number)
        shifts.append(np.log(max(with_it, 1e-6) / max(without, 1e-6)))
        if number >= 4 and abs(np.mean(shifts)) > 2.5 * scipy.stats.sem(shifts):
            break
    assert np.mean(shifts) < 0 if correction.buys.real else np.mean(shifts) > 0
