import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import settings

import zipinf as zi
from zipinf.learners.base import Learner

plt.switch_backend("agg")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture
def fat():
    return zi.datasets.bodyfat()


@pytest.fixture(autouse=True)
def _names_for_docstrings(doctest_namespace):
    doctest_namespace.update(zi=zi, np=np, fat=zi.datasets.bodyfat())
    yield
    plt.close("all")


@pytest.fixture(scope="session", autouse=True)
def two_repeats_of_slow_learners():
    """To keep the suite quick. Gives the real budget, for the test of it."""
    with pytest.MonkeyPatch.context() as patch:
        budget = Learner.cells_to_repeat
        patch.setattr(Learner, "cells_to_repeat", lambda self, sample: 0)
        yield budget
