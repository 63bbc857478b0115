"""Scores and tests when censoring depends on the covariates, beside one Kaplan-Meier curve."""

from contextlib import nullcontext, suppress
from unittest import mock

import numpy as np
from sklearn.metrics import roc_auc_score

import zipinf as zi
from benchmarks.censoring_designs import DESIGNS
from benchmarks.output import main, rate, save
from zipinf.sample import follow_up

USELESS = "Surv(time, died) ~ full(age + x) | reduced(age)"
USEFUL = "Surv(time, died) ~ full(age + x + marker) | reduced(age + x)"
RUNS = {"linear": 400, "boosting": 200, "stack": 200}
SLOPE = 0.4


def one_curve():
    """As if censoring never showed a dependence."""
    return mock.patch.object(follow_up, "find", lambda *arguments: None)


def rejections(design, formula, learner, runs, slope=0.0, n=1500, context=nullcontext):
    """A table that is refused counts in the total, and the refusals are shown."""
    options = {"horizon": design.horizon, "learner": learner, "repeats": 2, "n_jobs": 1}
    p_values = np.full(runs, np.nan)
    for run in range(runs):
        with context(), suppress(zi.ZipinfError):
            table = design.table(run, n, slope)
            p_values[run] = zi.zipper(formula, table, rng=run, **options).p_value
    refused = np.isnan(p_values).sum()
    return rate(p_values <= 0.05) + (f", {refused} refused" if refused else "")


def size():
    def rows():
        for name, design in DESIGNS.items():
            ours = [rejections(design, USELESS, learner, runs) for learner, runs in RUNS.items()]
            small = rejections(design, USELESS, "boosting", 200, n=300)
            plain = rejections(design, USELESS, "boosting", 50, context=one_curve)
            yield name, *ours, small, plain

    header = ["Design", "Cox", '`"boosting"`', '`"stack"`', "Boosting, 300 rows", "One curve"]
    save("censoring_size", header, rows())


def power():
    def rows():
        for name, design in DESIGNS.items():
            ours = [rejections(design, USEFUL, one, 100, SLOPE) for one in ("linear", "boosting")]
            yield name, *ours, rejections(design, USEFUL, "linear", 100, SLOPE, context=one_curve)

    save("censoring_power", ["Design", "Cox", '`"boosting"`', "Cox, one curve"], rows())


def uncensored(table, risks):
    """The Brier score and the AUC if every status were known, and the first's expectation."""
    kept = table.loc[risks.index]
    expected = np.mean(kept.risk * (1 - kept.risk) + (kept.risk - risks) ** 2)
    return np.mean((kept.status - risks) ** 2), roc_auc_score(kept.status, risks), expected


def errors(design, run):
    """Of the Brier score and the AUC, and whether the first's interval covers, and rows scored."""
    table = design.table(run)
    models = {"with x": ("Surv(time, died) ~ age + x", "smooth")}
    options = {"horizon": design.horizon, "criteria": ["brier", "auc"], "repeats": 2}
    result = zi.compare(models, table, rng=run, n_jobs=1, **options)
    repeats, found = [result.predictions(k)["with x"] for k in (1, 2)], result.tidy()
    *scores, expected = np.mean([uncensored(table, risks) for risks in repeats], axis=0)
    covers = found.conf_low[0] <= expected <= found.conf_high[0]
    return *(found.value.to_numpy() - scores), covers, len(repeats[0]) / len(table)


def bias():
    def cell(values):
        return f"{values.mean():z.4f} ({values.std() / np.sqrt(len(values)):.4f})"

    def rows():
        for name, design in DESIGNS.items():
            brier, auc, covers, kept = np.transpose([errors(design, run) for run in range(400)])
            with one_curve():
                plain = np.transpose([errors(design, run) for run in range(50)])
            scored = f"{100 * kept.mean():.0f}"
            yield (
                name,
                scored,
                cell(brier),
                cell(auc),
                rate(covers),
                cell(plain[1]),
            )

    header = ["Design", "Scored, %", "Brier score", "AUC", "Brier covered", "AUC, one curve"]
    save("censoring_bias", header, rows())


if __name__ == "__main__":
    main(size, power, bias)
