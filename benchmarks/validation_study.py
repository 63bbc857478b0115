"""Coverage of the intervals for calibration and net benefit, of predictions made elsewhere."""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import zipinf as zi
from benchmarks.output import main, rate, save

CRITERIA = ["calibration_slope", "oe_ratio", "ici", "net_benefit"]
ROWS = 1000


class Design(NamedTuple):
    draw: object
    """From a generator, the number of rows, and whether to censor or to lose cells."""
    response: str
    options: dict
    risk: str = "risk"
    calibrated: bool = False


def _predicted(risk, faithful):
    return risk if faithful else expit(1.3 * logit(risk) - 0.3)


def times(rng, n, censored, censoring, competing=0.0, faithful=False):
    """The hazards are constant, and `censoring` and `competing` are those of the other ends."""
    hazard = 0.5 * np.exp(0.8 * rng.normal(size=n))
    rates = np.array([np.full(n, censoring), hazard, np.full(n, competing)])
    with np.errstate(divide="ignore"):
        ends = rng.exponential(size=(3, n)) / rates
    if not censored:
        ends[0] = 2
    risk = hazard / (hazard + competing) * -np.expm1(-hazard - competing)
    risk = _predicted(risk.clip(max=1 - 1e-9), faithful)
    return pd.DataFrame({"time": ends.min(axis=0), "status": ends.argmin(axis=0), "risk": risk})


def sites(rng, n, censored):
    site, x = np.arange(n) // 20, rng.normal(size=n)
    x += 0.5 * rng.normal(size=n)[site]
    y = rng.random(n) < expit(x - 0.5 + 0.5 * rng.normal(size=n)[site])
    columns = {"y": y, "risk": expit(1.3 * x - 0.8), "site": site}
    return pd.DataFrame(columns).assign(w=rng.lognormal(0, 0.5, n))


def imputed(rng, n, censored):
    """Ten tables, in which 30% of `b` is drawn from its regression on `a` and the response."""
    y = rng.random(n) < 0.4
    a, b = 0.9 * y + rng.normal(size=(2, n))
    table = pd.DataFrame({"y": y, "a": a, "b": b + 0.3 * a})
    if not censored:
        return table
    gaps, x = rng.random(n) < expit(a - 1.4), np.column_stack([np.ones(n), a, y])
    slopes, (squares,), *_ = np.linalg.lstsq(x[~gaps], table.b[~gaps])
    inverse, tables = np.linalg.inv(x[~gaps].T @ x[~gaps]), []
    for _ in range(10):
        variance = squares / rng.chisquare(np.sum(~gaps) - 3)
        drawn = x @ rng.multivariate_normal(slopes, variance * inverse)
        drawn += np.sqrt(variance) * rng.normal(size=n)
        tables.append(table.assign(b=table.b.where(~gaps, drawn)))
    return tables


def _of_times(**settings):
    options, calibrated = {"horizon": 1, "cause": 1}, settings.get("faithful", False)
    return Design(partial(times, **settings), "Surv(time, status)", options, calibrated=calibrated)


DESIGNS = {
    "20% censored": _of_times(censoring=0.11),
    "45% censored": _of_times(censoring=0.4),
    "70% censored": _of_times(censoring=1.3),
    "45% censored, competing events": _of_times(censoring=0.75, competing=0.4),
    "45% censored, a calibrated model": _of_times(censoring=0.4, faithful=True),
    "Clusters and weights": Design(sites, "y", {"cluster": "site", "weights": "w"}),
    "30% of a covariate imputed": Design(imputed, "y", {}, "plogis(0.8 * a + 1.2 * b - 1.8)"),
}


def figures(design, table, alpha=0.05):
    models, options = [f"{design.response} ~ given({design.risk})"], design.options
    return zi.compare(
        models, table, criteria=CRITERIA, threshold=0.3, alpha=alpha, **options
    ).tidy()


def covered(design, runs, alpha=0.05, many=2_000_000):
    """Runs by criteria. The truth is from very many rows, with no censoring by the horizon."""
    truth = figures(design, design.draw(np.random.default_rng(0), many, False)).value.to_numpy()
    if design.calibrated:
        truth = np.array([1, 1, 0, truth[-1]])
    tables = (design.draw(np.random.default_rng([26, run]), ROWS, True) for run in range(runs))
    found = (figures(design, table, alpha) for table in tables)
    return np.array([(one.conf_low <= truth) & (truth <= one.conf_high) for one in found])


def coverage():
    rows = ((name, *map(rate, covered(design, 1000).T)) for name, design in DESIGNS.items())
    save("validation_coverage", ["Design", *(f'`"{name}"`' for name in CRITERIA)], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", zi.ZipinfWarning)
    main(coverage)
