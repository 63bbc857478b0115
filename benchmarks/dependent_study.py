"""Level and power for panels and series, and which real tables are refused as series."""

import warnings
from itertools import islice, product

import numpy as np
import scipy

import zipinf as zi
from benchmarks.dependent_designs import panel, series
from benchmarks.output import main, rate, save, save_text
from benchmarks.tables_sweep import TABLES, draw

RUNS = 1000
NESTED, APART = "y ~ full(z + w + x) | reduced(z + w)", "y ~ full(z) | reduced(w)"


def three_tests(table, **options):
    calls = ((zi.importance, NESTED), (zi.zipper, NESTED), (zi.zipper, APART))
    return [call(formula, table, **options).p_value <= 0.05 for call, formula in calls]


def rates(trial, runs=RUNS):
    return map(rate, zip(*(trial(np.random.default_rng(run)) for run in range(runs)), strict=True))


def panels():
    def row(units, periods, rho, cluster, staggered=False):
        options = {"absorb": ["unit", "period"], "cluster": cluster, "repeats": 4}

        def trial(rng, slope=0.0):
            return three_tests(panel(rng, units, periods, rho, slope, staggered), **options)

        slope = 3 / np.sqrt(units * (periods - 1) * 0.8)
        design = f"{units:,} × {periods}, ρ = {rho}" + ", staggered adoption" * staggered
        runs = RUNS // 2 if units > 100 else RUNS
        found = next(rates(lambda rng: trial(rng, slope), 100))
        return design, "yes" if cluster else "no", *rates(trial, runs), found

    rows = (
        *((units, 8, 0.8, "unit") for units in (10, 30, 100, 1000)),
        (30, 8, 0.8, "unit", True),
        *((units, periods, 0, None) for units, periods in ((10, 8), (30, 2), (1000, 2))),
        *((units, 8, 0.8, None) for units in (10, 30, 100)),
    )
    header = ["Units × periods", "`cluster=`", "`importance`", "`zipper`, nested", "Not nested"]
    save("panel_size", [*header, "Power of `importance`"], (row(*one) for one in rows))


def series_size():
    def row(steps, rho, ahead):
        def trial(rng):
            return three_tests(series(rng, steps, rho, ahead), time="date", gap=ahead - 1)

        return f"{steps:,}", rho, ahead, *rates(trial)

    header = ["Steps", "ρ", "Ahead", "`importance`", "`zipper`, nested", "Not nested"]
    cells = product((150, 500, 2000), (0, 0.8), (1, 12))
    save("series_size", header, (row(*cell) for cell in cells))


def newey_west(differences, ahead):
    """The one-sided normal test of a mean, with Bartlett's weights and the usual lag."""
    n, deviations = len(differences), differences - differences.mean()
    lags = max(ahead - 1, int(4 * (n / 100) ** (2 / 9)))
    products = np.array([deviations[lag:] @ deviations[: n - lag] for lag in range(lags + 1)])
    variance = 2 * products @ (1 - np.arange(lags + 1) / (lags + 1)) - products[0]
    return scipy.stats.norm.sf(differences.sum() / np.sqrt(variance)) <= 0.05


def with_rivals(table, ahead, formula=NESTED):
    """Diebold and Mariano's test and Clark and West's, on the same forecasts."""
    options = {"time": "date", "gap": ahead - 1}
    result = zi.zipper(formula, table, **options)
    made = result.predictions()
    y, full, reduced = table.y[made.index].to_numpy(), *made.to_numpy().T
    gains = (y - reduced) ** 2 - (y - full) ** 2
    ours = [result.p_value <= 0.05, newey_west(gains, ahead)]
    if formula == APART:
        return ours
    matters = zi.importance(formula, table, **options).p_value <= 0.05
    return *ours, matters, newey_west(gains + (full - reduced) ** 2, ahead)


def series_power():
    def rows():
        for steps, rho, ahead, slope in (
            (150, 0, 1, 0.35),
            (500, 0, 1, 0.18),
            (500, 0.8, 1, 0.4),
            (500, 0.8, 12, 0.55),
        ):

            def table(rng, slope, shape=(steps, rho, ahead)):
                return series(rng, *shape, slope)

            design = f"{steps}, ρ = {rho}, {ahead} ahead"
            for label, size in ((f"slope {slope}", slope), ("null", 0)):
                yield (
                    design,
                    label,
                    *rates(lambda rng, a=ahead, s=size: with_rivals(table(rng, s), a), 400),
                )
            apart = rates(lambda rng, a=ahead: with_rivals(table(rng, 0), a, APART), 400)
            yield design, "null, not nested", *apart, "", ""

    header = ["Steps", "Truth", "`zipper`", "Diebold-Mariano", "`importance`", "Clark-West"]
    save("series_power", header, rows())


def series_flexible():
    def row(steps, rho, ahead):
        def trial(rng, slope=0.0):
            table, options = (
                series(rng, steps, rho, ahead, slope),
                {"time": "date", "gap": ahead - 1},
            )
            found = (
                zi.importance(NESTED, table, learner="stack", **options),
                zi.zipper(NESTED, table, learner="forest", **options),
                zi.zipper(APART, table, learner="forest", **options),
            )
            return [one.p_value <= 0.05 for one in found]

        return steps, rho, ahead, *rates(trial, 200), next(rates(lambda rng: trial(rng, 0.5), 50))

    header = ["Steps", "ρ", "Ahead", '`importance`, `"stack"`', '`zipper`, `"forest"`']
    rows = (row(*cell) for cell in ((150, 0.8, 1), (500, 0.8, 12)))
    save("series_flexible", [*header, "Not nested", 'Power of `"stack"`'], rows)


def refusals():
    """With no predictor, which leaves the most autocorrelation."""
    refused = []
    for name, table, response in islice(draw(), TABLES):
        try:
            zi.compare([f"`{response}` ~ 1"], table, repeats=1)
        except zi.ZipinfError as error:
            if "is a time series" in str(error):
                refused.append(f"`{name}`")
    save_text("series_refused", f"Of {TABLES} tables, these are refused: {', '.join(refused)}.\n")
    print(refused)


if __name__ == "__main__":
    warnings.simplefilter("ignore", zi.ZipinfWarning)
    main(panels, series_size, series_power, series_flexible, refusals)
