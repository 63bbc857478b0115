import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from tests.helpers import make_table
from zipinf.learners.base import Split
from zipinf.sample.kinds.classes import Classes
from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.sample import Sample
from zipinf.variance.units import Units


def responses(kind):
    table, rng = make_table(400), np.random.default_rng(1)
    noisy = table.y + 2 * rng.logistic(size=400)
    table["y"] = {"numbers": table.y, "two": noisy > 0, "three": pd.qcut(noisy, 3)}[kind]
    return table


def least_squares(x_train, y_train, x_test):
    return LinearRegression().fit(x_train, y_train).predict(x_test)[:, None]


def split_of(x, y, classes=0, cluster=None, weights=None, **others):
    """The first 20 rows are held out."""
    kind = Classes(tuple("abc"[:classes])) if classes else Numbers()
    units = Units(len(y), cluster, weights)
    return Split(
        Sample(np.asfortranarray(x), y * 1.0, kind, units, **others), np.arange(20), seed=0
    )
