"""For each correction of zipinf's own: how to switch it off, and tables on which it matters."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import norm

import zipinf as zi
from benchmarks import awkward_designs, designs, importance_designs, outcomes_study
from benchmarks.dependent_designs import panel, series
from benchmarks.treatment_designs import constant
from zipinf.association.ties import Ties

ONE_TEST = "y ~ full(.) | reduced(. - x)"


class Case(NamedTuple):
    label: str
    p_value: Callable
    """From a generator. That of an interval is below 0.05 if it misses the truth."""
    real: bool = False
    """Whether there is an effect to find."""

    def run(self, number):
        return self.p_value(np.random.default_rng([zlib.crc32(self.label.encode()), number]))


class Correction(NamedTuple):
    target: str
    replacement: object
    buys: Case
    costs: Case
    runs: int = 200

    def off(self):
        return mock.patch(f"zipinf.{self.target}", self.replacement)


def importance(draw, n, formula=ONE_TEST, learner="smooth", **options):
    def p_value(rng):
        table = draw(n, rng)
        return zi.importance(formula, table, learner=learner, n_jobs=1, **options).p_value

    return p_value


def pair(label, draw, n, slope, **options):
    """A true null, and the same design with a slope. `draw` takes the slope last."""
    return (
        Case(label, importance(lambda n, rng: draw(n, rng, 0), n, **options)),
        Case("The same, with a slope", importance(partial(draw, slope=slope), n, **options), True),
    )


def shape(name, n):
    draw = (importance_designs.EFFECTS | importance_designs.FURTHER_EFFECTS)[name]
    return Case(f"{name.capitalize()}, n = {n}", importance(draw, n), True)


def normal(n, rng, columns=2):
    return pd.DataFrame(rng.standard_normal((n, columns))).add_prefix("z")


def with_effect(effect, x=lambda n, rng: rng.standard_normal(n)):
    def draw(n, rng):
        d = normal(n, rng).assign(x=x(n, rng))
        return d.assign(y=d.z0 + effect(d.x) + rng.standard_normal(n))

    return draw


def many_covariates(n, rng, slope):
    d = normal(n, rng, n // 5)
    x = d.z0 + rng.standard_normal(n)
    return d.assign(x=x, y=0.5 * d.sum(axis=1) + slope * x + rng.standard_normal(n))


def skewed(n, rng, slope):
    d = normal(n, rng).assign(x=(np.arange(n) < n // 10) * 1.0)
    return d.assign(y=d.z0 + slope * d.x + rng.lognormal(0, 1.5, n))


def rare_events(n, rng, slope):
    d = normal(n, rng).assign(x=(np.arange(n) < n // 10) * 1.0)
    return d.assign(y=rng.logistic(size=n) < -2.7 + 0.5 * d.z0 + slope * d.x)


def rare_beside_normal(n, rng, slope):
    d = normal(n, rng).assign(x=rng.standard_normal(n))
    return d.assign(y=rng.logistic(size=n) < -3.5 + 0.5 * d.z0 + slope * d.x)


def censored_by_x(n, rng, slope, curved=True):
    """The term x sets the censoring."""
    d = normal(n, rng).assign(x=rng.standard_normal(n))
    log_hazard = 1.5 * np.abs(d.z0) + np.sin(2 * d.z1) - 1 if curved else 0.9 * d.z0 + 0.7 * d.z1
    failure = rng.exponential(np.exp(-log_hazard - slope * d.x))
    lost = rng.exponential(np.exp(1.5 * d.x))
    return d.assign(time=np.minimum(failure, lost), died=failure <= lost)


def dense(n, rng, slope):
    """Twice as many columns as rows. All matter a little to y, and a tenth of them to x."""
    d = normal(n, rng, 2 * n)
    x = 0.7 * d.iloc[:, : n // 5].sum(axis=1) / np.sqrt(n // 5) + rng.standard_normal(n)
    return d.assign(x=x, y=d.sum(axis=1) / np.sqrt(n) + slope * x + rng.standard_normal(n))


def steep_step(n, rng, slope):
    d = normal(n, rng, 4)
    step = 2.5 * (d.z0 > 0) * (d.z1 > 0)
    x = step + 0.7 * rng.standard_normal(n)
    return d.assign(x=x, y=step + slope * x + rng.standard_normal(n))


def same_ridge(n, rng, slope):
    d = importance_designs.same_ridge(n, rng)
    return d.assign(y=d.y + slope * d.x)


def coded_schools(n, rng, slope):
    """Each school has an effect on both x and y."""
    d = normal(n, rng).assign(school=rng.integers(60, size=n))
    shared = 0.5 * rng.standard_normal(60)[d.school]
    x = shared + rng.standard_normal(n)
    return d.assign(x=x, y=d.z0 + shared + slope * x + rng.standard_normal(n))


def of_linear(name):
    """An awkward design's true null, and its effect."""
    design = awkward_designs.AWKWARD[name]

    def p_value(effect, rng):
        return awkward_designs.p_value(design, design.draw(rng, effect))

    null = Case(name, partial(p_value, 0))
    return null, Case("The same, with an effect", partial(p_value, design.effect), True)


def of_group(name):
    draw = importance_designs.GROUP_EFFECTS[name]
    return Case(f"Five columns: {name}", importance(draw, 500, importance_designs.GROUP), True)


def _lognormal(n, rng):
    return rng.lognormal(0, 2, n)


_TIMES = "Surv(time, died) ~ full(x + z0 + z1) | reduced(z0 + z1)"

IMPORTANCE = {
    "The smaller of two statistics": Correction(
        "association.profile.smaller_statistic",
        lambda ratio, score: ratio,
        *of_linear("3% events, 80 rows exposed"),
        runs=1000,
    ),
    "A cautious test for few events": Correction(
        "association.maximum.FEW_EVENTS",
        0,
        *of_linear("Cox, 1% events, 40 rows exposed"),
        runs=1000,
    ),
    "A higher limit for rare events": Correction(
        "association.maximum.events_needed",
        lambda rows: np.full(len(rows), 5),
        *pair(
            "3% events, a normal column", rare_beside_normal, 500, 0.7, learner="linear", repeats=1
        ),
        runs=1000,
    ),
    "A design effect for few events": Correction(
        "association.profile.Profile.design_effect",
        lambda *_: 1.0,
        *of_linear("Rare events in 50 sites, 5 exposed"),
    ),
    "The robust score for few events": Correction(
        "association.profile.Profile.robust_statistic",
        lambda *_: np.inf,
        *of_linear("Case-control weights, 0.2% exposed"),
    ),
    "Products within a term": Correction(
        "association.term.Term.products", lambda self: (), of_group("product"), of_group("one line")
    ),
    "Corners within a term": Correction(
        "association.term.Term.own_corners",
        lambda self: (),
        of_group("corner"),
        of_group("one line"),
    ),
    "Leverage of the smooth fit": Correction(
        "association.flexible.leverage_inflation",
        lambda *_: 1.0,
        *pair("12 covariates, n = 60", many_covariates, 60, 0.5),
    ),
    "A larger share for the line": Correction(
        "association.term.line_share",
        lambda units: 0.4,
        Case("Line, n = 30", importance(with_effect(lambda x: 0.7 * x), 30), True),
        Case("Curve, n = 30", importance(with_effect(lambda x: 0.9 * x**2), 30), True),
    ),
    "Corners": Correction(
        "association.term.Term.corners",
        lambda *_: (),
        shape("corner", 500),
        shape("line", 500),
    ),
    "Normal scores of a skewed term": Correction(
        "association.directions.Shapes.straightened",
        lambda self: self._modes[:, :0],
        Case(
            "Logarithm, n = 200",
            importance(with_effect(lambda x: 0.13 * np.log(x), _lognormal), 200),
            True,
        ),
        Case(
            "Skewed line, n = 200",
            importance(with_effect(lambda x: 0.02 * x, _lognormal), 200),
            True,
        ),
    ),
    "Least variance, skewed residuals": Correction(
        "association.residuals.trust_if_skewed",
        lambda residuals: 0.0,
        *pair("Lognormal noise, an indicator", skewed, 200, 5),
    ),
    "Least variance, events": Correction(
        "association.scores.shortfall",
        lambda scores, modelled: 0.0,
        *pair("7% events, an indicator", rare_events, 300, 1.8),
    ),
    "Roughness": Correction(
        "association.guard.roughness_of",
        lambda tree_share: 0.0,
        *pair("A steep shared step, n = 500", steep_step, 500, 0.25),
    ),
    "The leaves of one tree": Correction(
        "association.guard.leaves",
        lambda covariates, x, _: np.empty((len(x), 0)),
        *pair("A steep shared step, n = 200", steep_step, 200, 0.4),
    ),
    "Bends in the smooth fit": Correction(
        "association.guard.bends",
        lambda fitted: np.empty((len(fitted), 0)),
        *pair("Same ridge, n = 500", same_ridge, 500, 0.2),
    ),
    "Means of tied rows": Correction(
        "association.ties.find",
        lambda *_: Ties(()),
        *pair("60 schools coded as a number, n = 600", coded_schools, 600, 0.15),
    ),
    "Foreseen weights of times": Correction(
        "association.means.foreseen",
        lambda sample, full: np.full(len(sample.y), sample.y[:, 1].mean()),
        Case(
            "Curved hazard, a slope, n = 600",
            importance(partial(censored_by_x, slope=0.2), 600, _TIMES),
            True,
        ),
        Case(
            "Curved hazard, a term that sets the censoring",
            importance(partial(censored_by_x, slope=0), 600, _TIMES),
        ),
    ),
    "Centring within risk sets": Correction(
        "association.flexible.within_risk_sets",
        lambda flips, *_: flips,
        *pair(
            "Curved hazard, a term that sets the censoring",
            censored_by_x,
            600,
            0.25,
            formula=_TIMES,
        ),
    ),
    "Ridge's second p-value": Correction(
        "association.wide.WideTests.after_ridge",
        lambda *_: 0.0,
        *pair("200 weak columns, n = 100", dense, 100, 0.4, learner="ridge"),
    ),
}


def zipper(generate, formula=designs.ONE_TEST, **options):
    def p_value(rng):
        seed = int(rng.integers(2**31))
        return zi.zipper(formula, generate(rng), rng=seed, n_jobs=1, **options).p_value

    return p_value


def _lognormal_noise(slope):
    generate = partial(designs.regression, noise="lognormal", slope=slope)
    return zipper(generate, method="zipper")


def _faint_classes(shift):
    def p_value(rng):
        table = designs.pure_noise(rng, p=20, events=250)
        table["x0"] = table["x0"] + shift * table["y"]
        return zi.zipper("y ~ .", table, each="add", method="zipper").tidy().p_adjusted.min()

    return p_value


def _clusters(slope):
    generate = partial(designs.unequal_clusters, slope=slope)
    return zipper(generate, designs.RIVALS, cluster="group")


def _p_of_interval(row, truth):
    centre, reach = (row.conf_high + row.conf_low) / 2, (row.conf_high - row.conf_low) / 2
    return 2 * norm.sf(norm.isf(0.025) * abs(truth - centre) / reach)


def _overdispersed(truth):
    """The gain of a + b over a is 0.329, on a table of two million rows."""

    def p_value(rng):
        table = outcomes_study.counts(rng, 500, level=1, shape=1)
        formula = "y ~ full(a + b + offset(log(years))) | reduced(a + offset(log(years)))"
        row = zi.zipper(formula, table).tidy().iloc[0]
        return _p_of_interval(row, truth)

    return p_value


def _auc_over_constant(shift):
    def p_value(rng):
        table = designs.rare_rivals(rng, n=100, events=23, shift=shift)
        models = ["y ~ 1", "y ~ x0"]
        return zi.compare(models, table, criteria="auc", cluster=np.arange(100)).tidy().p_value[1]

    return p_value


def _auc_within_folds(shift):
    generate = partial(designs.rare_rivals, events=30, shift=shift)
    return zipper(generate, "y ~ x0", criterion="auc")


def _one_draw(learner, n, slope):
    def generate(rng):
        table = designs.rivals(rng, n)
        return table | {"y": table["y"] + (slope - 1) * table["x0"]}

    return zipper(generate, designs.RIVALS, learner=learner, repeats=1)


def _small_gain(multiple):
    def p_value(rng):
        table = designs.regression(rng, rho=0, slope=designs.slope_for(5))
        row = zi.zipper(designs.ONE_TEST, table).tidy().iloc[0]
        return _p_of_interval(row, multiple * designs.expected_gain(designs.slope_for(5)))

    return p_value


def _constant_auc(rng):
    table = designs.pure_noise(rng, n=103, events=int(rng.integers(11, 40)))
    value = zi.compare(["y ~ 1"], table, criteria="auc").tidy().value[0]
    return float(abs(value - 0.5) < 0.02)


def _skewed_score(truth):
    """Noise with a variance of 1, and nothing to fit."""

    def p_value(rng):
        table = {"y": designs.NOISE["skewed"](rng, 100)}
        row = zi.compare(["y ~ 1"], table, criteria="mse").tidy().iloc[0]
        return _p_of_interval(row, truth)

    return p_value


_CLUSTERS = (
    Case("20 unequal clusters, equal models", _clusters(1.0)),
    Case("The same, one model better", _clusters(2.5), True),
)

COMPARISONS = {
    "Leverage of a large unit": Correction(
        "variance.freedom.leverage_factor", np.ones_like, *_CLUSTERS, runs=1000
    ),
    "Degrees of freedom of unequal units": Correction(
        "variance.freedom.of_shares", lambda *_: np.inf, *_CLUSTERS, runs=1000
    ),
    "A model of the counts' noise": Correction(
        "comparison.averaged.unseen_variance",
        lambda *_: 0.0,
        Case("Overdispersed counts: interval misses", _overdispersed(0.329)),
        Case("The same: interval leaves out 0", _overdispersed(0), True),
        runs=1000,
    ),
    "Heavy tails in one zip": Correction(
        "comparison.zips._HEAVY_TAILS",
        np.inf,
        Case("Lognormal noise", _lognormal_noise(0)),
        Case("The same, with a slope", _lognormal_noise(0.8), True),
        runs=1000,
    ),
    "Constant losses in one zip": Correction(
        "comparison.zips._FITTING_NOISE",
        0,
        Case("Balanced classes, any of 20 noise columns", _faint_classes(0)),
        Case("The same, with a shift", _faint_classes(0.4), True),
        runs=1000,
    ),
    "Unsettled AUC and accuracy": Correction(
        "comparison.instability.unsettled_share",
        lambda scorer, loss, var_loss: np.zeros(len(loss)),
        Case("Noise against the constant", _auc_within_folds(0)),
        Case("The same, with a shift", _auc_within_folds(0.6), True),
        runs=1000,
    ),
    "One draw of a stable learner": Correction(
        "comparison.instability.STAND_IN_UNITS",
        0,
        Case("Equal models, n = 30", _one_draw("linear", 30, 1)),
        Case("The same, one model better", _one_draw("linear", 30, 2), True),
        runs=1000,
    ),
    "One draw of any other learner": Correction(
        "learners.plugins.function.Function.stable",
        True,
        Case("Nearest neighbour, equal models", _one_draw(designs.memorise, 300, 1)),
        Case("The same, one model better", _one_draw(designs.memorise, 300, 1.3), True),
        runs=1000,
    ),
    "The far end of an interval": Correction(
        "comparison.gains.further_reach",
        lambda *_: 0.0,
        Case("t = 5: interval misses", _small_gain(1)),
        Case("The same: interval leaves out 3 times the gain", _small_gain(3), True),
        runs=2000,
    ),
    "AUC within folds too": Correction(
        "comparison.compare.standings.covering",
        lambda pooled, paired: pooled,
        Case("Noise against the constant", _auc_over_constant(0)),
        Case("The same, with a shift", _auc_over_constant(1), True),
        runs=1000,
    ),
    "One constant for all folds": Correction(
        "comparison.compare.predictions.with_level_baselines",
        lambda held, candidates: held,
        Case("The constant's AUC is not 0.5", _constant_auc),
        Case("A shift, by AUC", _auc_over_constant(1), True),
    ),
    "Degrees of freedom of a score": Correction(
        "variance.freedom.of_influence",
        lambda influence: np.full(len(influence), 1e9),
        Case("Skewed noise: interval misses", _skewed_score(1.0125)),
        Case("The same: interval leaves out 2", _skewed_score(2), True),
        runs=1000,
    ),
}


def _t_scan(draw, mean):
    def p_value(rng):
        y = draw(rng)
        return zi.fmin_from_scores(y, np.arange(len(y)), method="t-scan").p_value(mean)

    return p_value


def _costs(rng):
    return rng.lognormal(0, 1.5, 300)


def _rare_costs(rng):
    """Less 1, since a response of 0 in every row is refused."""
    return rng.exponential(size=100) * (rng.random(100) < 0.03) - 1


BOUNDS = {
    "The t-scan's extra response": Correction(
        "extremum.sequences.studentised.largest_residuals",
        np.zeros_like,
        Case("Lognormal: bound misses", _t_scan(_costs, np.exp(1.125))),
        Case("The same: below twice the mean", _t_scan(_costs, 2 * np.exp(1.125)), True),
        runs=1000,
    ),
    "The t-scan's five responses": Correction(
        "extremum.sequences.studentised.FEWEST_ABOVE",
        0,
        Case("97% zeros: bound misses", _t_scan(_rare_costs, -0.97)),
        Case("The same: below ten times the mean", _t_scan(_rare_costs, -0.7), True),
        runs=1000,
    ),
}


def _of_panel(units, periods, rho, slope):
    def p_value(rng):
        table = panel(rng, units, periods, rho, slope)
        return zi.importance("y ~ x", table, absorb=["unit", "period"], repeats=1).p_value

    return p_value


def _of_series(rho, ahead, slope):
    def p_value(rng):
        table = series(rng, 200, rho, ahead, slope)
        return zi.importance("y ~ x", table, time="date", gap=ahead - 1, folds=2).p_value

    return p_value


def _of_trial(effect):
    def p_value(rng):
        table, _, options, _ = constant(rng, 60, strength=1)
        table["y"] += (effect - 1) * table.arm
        return (
            zi.importance("y ~ .", table, folds=2, repeats=1, **options).glance().effect_p_value[0]
        )

    return p_value


DESIGNS = {
    "Absorbed levels' share of the noise": Correction(
        "sample.absorbing.inflation_of",
        lambda factors, units: None,
        Case("50 units at two times", _of_panel(50, 2, 0, 0)),
        Case("The same, with a slope", _of_panel(50, 2, 0, 0.5), True),
        runs=500,
    ),
    "Levels as clusters": Correction(
        "sample.absorbing.dependent_factor",
        lambda *given: None,
        Case("30 × 12, persistent noise", _of_panel(30, 12, 0.8, 0)),
        Case("Independent noise, with a slope", _of_panel(30, 12, 0, 0.2), True),
        runs=500,
    ),
    "Fewer cosines for long memory": Correction(
        "variance.cosines.memory_of",
        lambda series: 1.0,
        Case("200 steps, ρ = 0.95, 12 ahead", _of_series(0.95, 12, 0)),
        Case("ρ = 0.8, 1 ahead, with a slope", _of_series(0.8, 1, 0.5), True),
        runs=500,
    ),
    "Noise that a trial's scores share": Correction(
        "learners.effect_scores.shared_noise",
        np.ones_like,
        Case("No effect, n = 60", _of_trial(0)),
        Case("The same, with an effect", _of_trial(1), True),
        runs=1000,
    ),
}

CORRECTIONS = IMPORTANCE | COMPARISONS | BOUNDS | DESIGNS
