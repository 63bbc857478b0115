"""Panels and series, with true nulls and with effects."""

import numpy as np
import pandas as pd
import scipy


def autoregression(rng, rho, *shape):
    """With variance 1, along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - rho**2)
    return scipy.signal.lfilter([1], [1, -rho], shocks)


def panel(rng, units, periods, rho, slope=0.0, staggered=False):
    """y = unit + period + z + slope x + e. Both x and e persist, and x follows the effects.

    A fifth of the rows are missing, and the noise differs by unit. w is as useful as z.
    """
    of_unit, of_period = rng.normal(size=(units, 1)), rng.normal(size=periods)
    x, z, w, e = autoregression(rng, rho, 4, units, periods)
    x = x + of_unit + of_period
    if staggered:
        x = 1.0 * (np.arange(periods) >= rng.integers(1, 2 * periods, size=(units, 1)))
    y = 3 * of_unit + of_period + 0.5 * (z + w) + slope * x + e * rng.uniform(0.5, 1.5, (units, 1))
    unit, period = np.indices(y.shape)
    columns = {"y": y, "x": x, "z": z, "w": w, "unit": unit, "period": period}
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    return table if periods < 3 else table[rng.random(len(table)) < 0.8]


def series(rng, steps, rho, ahead, slope=0.0):
    """y = (z + w) / 2 + slope x + e. All four persist, and e sums the next `ahead` shocks."""
    x, z, w = autoregression(rng, rho, 3, steps)
    shocks = autoregression(rng, rho, steps + ahead - 1)
    e = np.convolve(shocks, np.ones(ahead), "valid")
    lags = np.subtract.outer(np.arange(ahead), np.arange(ahead))
    y = 0.5 * (z + w) + slope * x + e / np.sqrt(np.sum(rho ** np.abs(lags)))
    dates = pd.date_range("1850-01-01", periods=steps, freq="MS")
    return pd.DataFrame({"y": y, "x": x, "z": z, "w": w, "date": dates})
