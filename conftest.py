import gc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import settings

import zipinf as zi
from zipinf.learners.base import Learner

plt.switch_backend("agg")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")
# A full collection walks every object of the libraries, and by default comes very often.
gc.set_threshold(50_000)
FAT = zi.datasets.bodyfat()


@pytest.fixture
def fat():
    return FAT.copy()


@pytest.fixture(autouse=True)
def _names_for_docstrings(doctest_namespace):
    doctest_namespace.update(zi=zi, np=np, fat=FAT.copy())
    yield
    plt.close("all")


@pytest.fixture(scope="session", autouse=True)
def two_repeats_of_slow_learners():
    """To keep the suite quick. Gives the real budget, for the test of it."""
    with pytest.MonkeyPatch.context() as patch:
        budget = Learner.cells_to_repeat
        patch.setattr(Learner, "cells_to_repeat", lambda self, sample: 0)
        yield budget
