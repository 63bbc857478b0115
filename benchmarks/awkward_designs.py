"""Tables on which a guard could hide a real effect, each with the classical test that finds it."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import zipinf as zi

ONE_TEST = "y ~ full(x + z) | reduced(z)"
TIMES = "Surv(time, died) ~ full(x + z) | reduced(z)"


class Awkward(NamedTuple):
    draw: Callable
    """From a generator and the size of the effect."""
    effect: float
    classical: Callable
    called: str
    options: dict
    formula: str = ONE_TEST


def _columns(table):
    x = pd.get_dummies(table[["x"]], drop_first=True, dtype=float).to_numpy()
    return sm.add_constant(table.z.to_numpy()), x


def likelihood_ratio(family, table):
    reduced, x = _columns(table)
    with warnings.catch_warnings(action="ignore"):
        small, large = (
            sm.GLM(table.y * 1.0, design, family)
            .fit(method="bfgs", max_start_irls=0, maxiter=500)
            .llf
            for design in (reduced, np.hstack([reduced, x]))
        )
    return stats.chi2.sf(2 * (large - small), x.shape[1])


def f_test(table):
    reduced, x = _columns(table)
    small, large = (sm.OLS(table.y, d).fit() for d in (reduced, np.hstack([reduced, x])))
    return large.compare_f_test(small)[1]


def survey_wald(table):
    """As svyglm makes it, with no strata."""
    design = np.hstack(_columns(table))
    with warnings.catch_warnings(action="ignore"):
        model = sm.GLM(table.y * 1.0, design, sm.families.Binomial(), var_weights=table.w)
        return model.fit(cov_type="HC0").pvalues.iloc[-1]


def robust_cox(table):
    """As coxph makes it, with any clusters."""
    groups = table.get("site", np.arange(len(table)))
    model = sm.PHReg(table.time, table[["z", "x"]] * 1.0, table.died * 1, ties="efron")
    with warnings.catch_warnings(action="ignore"):
        fit = model.fit()
    scores = (
        pd.DataFrame(np.nan_to_num(fit.score_residuals))
        .groupby(np.asarray(groups))
        .sum()
        .to_numpy()
    )
    influence = scores @ fit.cov_params()[-1]
    return stats.chi2.sf(fit.params[-1] ** 2 / (influence @ influence), 1)


def far_row(rng, slope, counts):
    x, z = np.append(rng.lognormal(size=399), 30), rng.normal(size=400)
    eta = slope * x + 0.5 * z - 1
    y = rng.poisson(np.exp(eta)) if counts else rng.random(400) < expit(eta)
    return pd.DataFrame({"x": x, "z": z, "y": y})


def case_control(rng, slope, exposed=None):
    """All the cases among 25,000, and 2% of the others."""
    x, z = rng.normal(size=(2, 25_000))
    x = x if exposed is None else (rng.random(25_000) < exposed) * 1.0
    y = rng.random(25_000) < expit(slope * x + 0.5 * z - 4)
    table = pd.DataFrame({"x": x, "z": z, "y": y, "w": np.where(y, 1, 50)})
    return table[y | (rng.random(25_000) < 0.02)].reset_index(drop=True)


def small_levels(rng, spread, levels=200, size=3, unequal=False, events=False):
    level, z = np.arange(levels * size) % levels, rng.normal(size=levels * size)
    eta = 0.5 * z + spread * rng.normal(size=levels)[level]
    noise = rng.normal(size=len(z))
    if unequal:
        noise = (rng.exponential(size=len(z)) - 1) * rng.lognormal(0, 0.7, levels)[level]
    y = eta + noise
    if events:
        y = rng.random(len(z)) < expit(eta)
    return pd.DataFrame({"x": pd.Categorical(level), "z": z, "y": y})


def frail_sites(rng, slope, sites):
    """A site's size follows its frailty, and x is mostly the site's."""
    frailty = rng.normal(size=sites)
    site = np.repeat(np.arange(sites), 1 + rng.poisson(8 * np.exp(0.7 * frailty)))
    x = rng.normal(size=sites)[site] + 0.5 * rng.normal(size=len(site))
    z = rng.normal(size=len(site))
    failure = rng.exponential(np.exp(-0.7 * frailty[site] - 0.5 * z - slope * x))
    lost = rng.exponential(1.5, len(site))
    times = {"time": np.minimum(failure, lost), "died": failure <= lost}
    return pd.DataFrame({"x": x, "z": z, "site": site, **times})


def rare_exposure(rng, slope, exposed, intercept, n=500):
    x, z = (np.arange(n) < exposed) * 1.0, rng.normal(size=n)
    return pd.DataFrame(
        {"x": x, "z": z, "y": rng.random(n) < expit(intercept + 0.5 * z + slope * x)}
    )


def rare_deaths(rng, slope):
    x, z = (np.arange(2000) < 40) * 1.0, rng.normal(size=2000)
    failure = rng.exponential(100 * np.exp(-0.5 * z - slope * x))
    return pd.DataFrame({"x": x, "z": z, "time": np.minimum(failure, 1), "died": failure < 1})


def rare_sites(rng, slope):
    """Five of 50 sites are exposed, and the events gather in a few sites."""
    site, z = np.arange(1000) % 50, rng.normal(size=1000)
    eta = -4 + 2 * rng.normal(size=50)[site] + 0.5 * z + slope * (site < 5)
    return pd.DataFrame(
        {"x": (site < 5) * 1.0, "z": z, "site": site, "y": rng.random(1000) < expit(eta)}
    )


def clustered_wald(table):
    model = sm.GLM(table.y * 1.0, np.hstack(_columns(table)), sm.families.Binomial())
    with warnings.catch_warnings(action="ignore"):
        return model.fit(cov_type="cluster", cov_kwds={"groups": table.site}).pvalues.iloc[-1]


_LOGISTIC = partial(likelihood_ratio, sm.families.Binomial()), "likelihood ratio"
_POISSON = partial(likelihood_ratio, sm.families.Poisson()), "likelihood ratio"
_SURVEY = survey_wald, "robust Wald", {"weights": "w"}
_COX = robust_cox, "robust Wald", {"cluster": "site"}, TIMES
_COUNTS = {"family": "poisson"}

_far_events, _far_counts = partial(far_row, counts=False), partial(far_row, counts=True)
_rare = partial(rare_exposure, intercept=-3.6)

AWKWARD = {
    "Logistic, one far row": Awkward(_far_events, 0.5, *_LOGISTIC, {}),
    "Logistic, one far row, weak": Awkward(_far_events, 0.13, *_LOGISTIC, {}),
    "Poisson, one far row": Awkward(_far_counts, 0.3, *_POISSON, _COUNTS),
    "Poisson, one far row, weak": Awkward(_far_counts, 0.07, *_POISSON, _COUNTS),
    "Case-control weights": Awkward(case_control, 0.3, *_SURVEY),
    "Case-control weights, 0.2% exposed": Awkward(
        partial(case_control, exposed=0.002), 2.5, *_SURVEY
    ),
    "200 levels of 3 rows": Awkward(small_levels, 1.0, f_test, "F", {}),
    "200 levels of 3 rows, weak": Awkward(small_levels, 0.35, f_test, "F", {}),
    "200 levels of 3 rows, unequal skewed noise": Awkward(
        partial(small_levels, unequal=True), 0.7, f_test, "F", {}
    ),
    "8 levels of 4 rows": Awkward(partial(small_levels, levels=8, size=4), 1.0, f_test, "F", {}),
    "Logistic, 20 levels of 6 rows": Awkward(
        partial(small_levels, levels=20, size=6, events=True), 1.2, *_LOGISTIC, {}
    ),
    "Cox, 30 sites whose size follows their frailty": Awkward(
        partial(frail_sites, sites=30), 0.45, *_COX
    ),
    "Cox, 100 sites whose size follows their frailty": Awkward(
        partial(frail_sites, sites=100), 0.25, *_COX
    ),
    "Cox, 1% events, 40 rows exposed": Awkward(rare_deaths, 2.0, *_COX[:2], {}, TIMES),
    "3% events, 80 rows exposed": Awkward(partial(_rare, exposed=80), 1.3, *_LOGISTIC, {}),
    "3% events, 8 rows exposed": Awkward(partial(_rare, exposed=8), 3.0, *_LOGISTIC, {}),
    "Rare events in 50 sites, 5 exposed": Awkward(
        rare_sites, 3.0, clustered_wald, "robust Wald", {"cluster": "site"}
    ),
}


def p_value(design, table):
    """1 if no row is exposed, or the events are too few."""
    try:
        return zi.importance(
            design.formula, table, folds=2, repeats=1, n_jobs=1, **design.options
        ).p_value
    except zi.ZipinfError as error:
        if "too few events" in str(error) or "the same model" in str(error):
            return 1.0
        raise
