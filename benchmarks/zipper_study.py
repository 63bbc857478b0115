"""Size, coverage, power and steadiness of the default settings."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import zipinf as zi
from benchmarks import designs, tables
from benchmarks.output import FIGURES, main, rate, save

METHODS = ["averaged", "zipper", "split"]
RUNS = 2000


SIZE_HEADER = ["True null", "Runs", "Default", "Default at 1%", '`"zipper"`', '`variance="null"`']


def size_row(name):
    methods = {
        "default": {},
        "zipper": {"method": "zipper"},
        "paper": {"method": "zipper", "variance": "null"},
    }
    case = designs.NULLS[name]
    runs = case.runs or (100 if case.slow else 1000)
    study = zi.simulate(case.generate, case.formula, methods=methods, runs=runs, **case.options)
    p = study.draws().groupby(["method", "run"]).p_adjusted.min()
    at_five = [rate(p[method] <= 0.05) for method in methods]
    return name, f"{runs:,}", at_five[0], rate(p["default"] <= 0.01), *at_five[1:]


def size():
    save("size", SIZE_HEADER, map(size_row, designs.NULLS))


def alternatives():
    """For each design: the generator, the formula, the options and the true gain."""
    found = {}
    for n in (500, 2000):
        found[f"Chen et al.'s normal design, δ = 1, n = {n:,}"] = (
            partial(designs.importance, delta=1, n=n),
            designs.FIRST_TWO,
            {},
            designs.importance_effect(1)["effect"],
        )
    for t in (3, 4, 5):
        slope = designs.slope_for(t)
        generate, gain = (
            partial(designs.regression, rho=0, slope=slope),
            designs.expected_gain(slope),
        )
        found[f"t = {t}, n = 500, less the cost of fitting"] = generate, designs.ONE_TEST, {}, gain
    for name, noise, options, gain in [
        ("R²", "normal", {"criterion": "r2"}, 1 / 3.25),
        ("mean absolute error", "normal", {"criterion": "mae"}, (2**0.5 - 1) * (2 / np.pi) ** 0.5),
        ("skewed noise", "skewed", {}, 1),
        ("t3 noise", "t3", {}, 1),
        ('`"zipper"`', "normal", {"method": "zipper"}, 1),
    ]:
        generate = partial(designs.regression, n=2000, rho=0, slope=1, noise=noise)
        found[name] = generate, designs.ONE_TEST, options, gain
    for name, gain in designs.logistic_gains().items():
        generate = partial(designs.logistic, n=1000)
        found[f"binary, {name}, n = 1,000"] = generate, designs.ONE_TEST, {"criterion": name}, gain
    clusters = {"cluster": "group"}
    generate = partial(designs.clustered, clusters=400, slope=1)
    found["400 clusters"] = generate, designs.ONE_TEST, clusters, 1
    for count in (20, 200):
        generate = partial(designs.unequal_clusters, clusters=count)
        found[f"{count} clusters of lognormal size"] = generate, designs.ONE_TEST, clusters, 1
    generate = partial(designs.weighted, n=2000, slope=1)
    found["weights"] = generate, designs.ONE_TEST, {"weights": "w"}, 1
    for name in (
        "linear, n = 500",
        "coin flips",
        "non-nested, equally good",
        "non-nested, 20 unequal clusters",
        "AUC, noise against the constant, 5 events in 300",
    ):
        case = designs.NULLS[name]
        found[f"no gain: {name}"] = case.generate, case.formula, case.options, 0
    return found


def coverage():
    def rows():
        for name, (generate, formula, options, gain) in alternatives().items():
            draws = zi.simulate(generate, formula, runs=RUNS, **options).draws()
            yield name, f"{gain:.3f}", rate((draws.conf_low <= gain) & (gain <= draws.conf_high))

    save("coverage", ["Design", "ψ", "Coverage"], rows())


def planned(delta, method):
    variance = "null" if method == "zipper" else "full"
    return designs.importance_effect(delta) | {"method": method, "variance": variance}


def power():
    def rows():
        for delta in (0.3, 0.45, 0.6):
            generate = partial(designs.importance, delta=delta, n=2000)
            study = zi.simulate(generate, designs.FIRST_TWO, methods=METHODS, runs=RUNS)
            for line in study.tidy().itertuples():
                stated = planned(delta, line.method)
                formulas = [zi.power(n=2000, extra_columns=k, **stated).power for k in (0, 2)]
                found = f"{100 * line.rejection_rate:.1f} ({100 * line.mc_error:.1f})"
                yield f"δ = {delta}, {line.method}", *(f"{100 * p:.1f}" for p in formulas), found

    save("power", ["n = 2,000", "`power`", "With `extra_columns=2`", "Simulated"], rows())


def rows_needed():
    """Interpolate simulated power between sample sizes either side of 80%."""
    grids = {
        "averaged": (200, 220, 240, 260),
        "zipper": (340, 380, 420, 460),
        "split": (3200, 3600, 4000, 4400),
    }

    def rows():
        for method, sizes in grids.items():
            generate = partial(designs.importance, delta=1)
            study = zi.simulate(
                generate, designs.FIRST_TWO, methods=method, vary={"n": sizes}, runs=RUNS
            )
            rates = study.tidy().rejection_rate
            seen = ", ".join(f"{100 * r:.0f}% at {n:,}" for r, n in zip(rates, sizes, strict=True))
            formula = zi.sample_size(**planned(1, method)).n
            yield method, f"{np.interp(0.8, rates, sizes):,.0f}", f"{formula:,}", seen

    save("rows", ["Method", "Simulated", "`sample_size`", "Simulated power"], rows())


def _span(counts):
    if min(counts) == max(counts):
        return f"{min(counts)}"
    return f"{np.mean(counts):.1f} ({min(counts)} to {max(counts)})"


def steadiness(draws=100):
    """Each draw has its own seed and order of the rows. Noise is added at the default seed."""

    def answers(formula, table, method):
        shuffled = (table.sample(frac=1, random_state=seed) for seed in range(draws))
        results = [zi.zipper(formula, t, method=method, rng=s) for s, t in enumerate(shuffled)]
        tidy = pd.concat([result.tidy() for result in results], keys=range(draws))
        found = (tidy.p_adjusted <= 0.05).groupby(level=0).sum()
        return found, tidy.groupby("term").statistic.std()

    def noise_found(formula, table):
        noise = np.random.default_rng(0).standard_normal((draws, len(table)))
        results = (zi.zipper(f"{formula} + noise", table.assign(noise=one)) for one in noise)
        return sum(r.tidy().set_index("term").p_adjusted["noise"] <= 0.05 for r in results)

    def line(name, by_method, noise):
        cells = [(_span(found), f"{spread.median():.2f}") for found, spread in by_method]
        return name, *cells[0], noise, *cells[1]

    def rows():
        every, noises = [], []
        for name, (formula, table) in tables.seven().items():
            every.append([answers(formula, table, method) for method in METHODS[:2]])
            noises.append(noise_found(formula, table))
            yield line(name, every[-1], noises[-1])
        totals = [
            (sum(found for found, _ in parts), pd.concat([spread for _, spread in parts]))
            for parts in zip(*every, strict=True)
        ]
        yield line("**All seven**", totals, sum(noises))
        fat = "siri ~ .", zi.datasets.bodyfat()
        yield line("bodyfat", [answers(*fat, method) for method in METHODS[:2]], noise_found(*fat))

    header = ["Table", "Discoveries", "s.d. of z", "Noise found"]
    save("steadiness", [*header, '`"zipper"`: discoveries', '`"zipper"`: s.d. of z'], rows())


def chosen_overlap():
    """The default beside a zip of ten rows, on the same fits."""
    lognormal = partial(designs.regression, rho=0, noise="lognormal")
    cases = {
        "normal noise": (partial(designs.regression, rho=0), 500, 1.0, {}),
        "lognormal noise": (lognormal, 500, np.sqrt(np.e * (np.e - 1)), {}),
        "30 clusters of 20 rows": (designs.thirty_clusters, 600, 1.0, {"cluster": "group"}),
    }

    def rows():
        for name, (generate, n, noise_sd, options) in cases.items():
            units = 30 if options else n
            methods = {"chosen": {}, "ten": {"tau": (units - 20) / (units - 10)}}
            slopes = [designs.slope_for(t, n, noise_sd) for t in (0, 4, 5)]
            draws = zi.simulate(
                generate,
                designs.ONE_TEST,
                methods=methods,
                vary={"slope": slopes},
                runs=RUNS,
                **options,
            ).draws()
            null = draws[draws.slope == 0]
            width = (null.conf_high - null.conf_low).groupby(null.method).mean()
            p = draws.set_index(["slope", "method"]).sort_index().p_value
            powers = (rate(p[slope, method] <= 0.05) for slope in slopes[1:] for method in methods)
            yield name, *powers, f"{width['chosen'] / width['ten']:.2f}"

    header = ["Design", "t = 4", "With ten rows", "t = 5", "With ten rows", "Ratio of widths"]
    save("overlap", header, rows())


LEARNERS_HEADER = ["Learner", "Discoveries", "Unadjusted", "s.d. of z"]


def learner_row(learner, seeds=4):
    results = {
        (name, seed): zi.zipper(formula, table, learner=learner, rng=seed).tidy()
        for name, (formula, table) in tables.seven().items()
        for seed in range(seeds)
    }
    tidy = pd.concat(results, names=["table", "seed", "row"])
    counts = (f"{(p <= 0.05).sum() / seeds:.1f}" for p in (tidy.p_adjusted, tidy.p_value))
    return (
        f'`"{learner}"`',
        *counts,
        f"{tidy.groupby(['table', 'term']).statistic.std().median():.2f}",
    )


def learners():
    names = ("ridge", "lasso", "smooth", "forest", "boosting", "stack")
    save("steadiness_learners", LEARNERS_HEADER, map(learner_row, names))


def readme():
    result = zi.zipper("siri ~ age + weight + abdomen + wrist", zi.datasets.bodyfat())
    result.plot().figure.savefig(FIGURES / "readme.png", dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=zi.ZipinfWarning):
        main(readme, steadiness, learners, chosen_overlap, coverage, power, rows_needed, size)
