"""Size, power and stability of `importance`, by simulation.

The p-values of learner="stack" and learner="smooth" are the same: the two differ only in the fits
behind the gain. The simulations ask for "smooth", whose gain is cheaper.
"""

import contextlib
import io
import warnings
import zlib

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import norm

import zipinf as zi
from benchmarks import importance_designs as designs
from benchmarks.importance_peers import PEERS
from benchmarks.output import main, rate, save
from benchmarks.tables import seven

ONE_TEST = "y ~ full(.) | reduced(. - x)"
SEED = 2027


def streams(name, runs):
    """A generator for each run of one cell."""
    return (np.random.default_rng([SEED, zlib.crc32(name.encode()), run]) for run in range(runs))


def p_value(table, seed, **options):
    """None if the table is refused, as one with too few events for five folds is."""
    try:
        return zi.importance(ONE_TEST, table, rng=seed, n_jobs=1, **options).p_value
    except zi.ZipinfError as error:
        if "too few events" in str(error) or "is constant" in str(error):
            return None
        raise


def p_values(name, draw, n, runs, learner=lambda table: "smooth"):
    """From `runs` tables that are not refused."""
    found = []
    for seed, rng in enumerate(streams(f"{name} {n}", 10 * runs)):
        table = draw(n, rng)
        if (p := p_value(table, seed, learner=learner(table))) is not None:
            found.append(p)
        if len(found) == runs:
            break
    return np.array(found)


def peers_p_values(name, draw, runs):
    tables = [draw(500, rng) for rng in streams(f"{name} 500", runs)]
    with contextlib.redirect_stderr(io.StringIO()):
        return np.array([[peer(table) for table in tables] for peer in PEERS.values()])


def peers():
    runs = 60
    rows = (
        (name, *map(rate, peers_p_values(name, draw, runs) <= 0.05))
        for name, draw in designs.HARD_NULLS.items()
    )
    save("importance_peers", [f"True null, n = 500 ({runs} runs)", *PEERS], rows)


def power():
    runs = 250

    def rejections(name, draw):
        ours = p_values(name, draw, 500, runs)
        return np.array([ours, *peers_p_values(name, draw, runs)]) <= 0.05

    def rows():
        five = []
        for name, draw in designs.EFFECTS.items():
            five.append(rejections(name, draw))
            yield name, *map(rate, five[-1])
        yield "**Mean of the five**", *map(rate, np.hstack(five))
        for name, draw in designs.FURTHER_EFFECTS.items():
            yield name, *map(rate, rejections(name, draw))

    save("importance_power", [f"Design ({runs} runs)", '`"stack"`', *PEERS], rows())


def _size(file, runs, harder, **options):
    def cells(name, draw):
        return [p_values(name, draw, n, count, **options) <= 0.05 for n, count in runs.items()]

    def rows():
        nine = []
        for name, draw in (designs.HARD_NULLS | designs.REAL_NULLS).items():
            nine.append(cells(name, draw))
            yield name, *map(rate, nine[-1])
        yield "**All nine**", *(rate(np.concatenate(each)) for each in zip(*nine, strict=True))
        for name, draw in harder.items():
            yield name, *map(rate, cells(name, draw))

    save(file, ["True null", *(f"n = {n:,} ({count} runs)" for n, count in runs.items())], rows())


def size():
    _size("importance_size", {100: 250, 500: 200, 5000: 60}, designs.HARDER_NULLS)


def forest():
    def sampling_forest(table):
        model = LGBMClassifier if table.y.nunique() == 2 else LGBMRegressor
        bagging = {"subsample": 0.63, "subsample_freq": 1, "colsample_bytree": 0.5}
        return model(boosting_type="rf", n_estimators=20, verbose=-1, n_jobs=1, **bagging)

    _size("importance_forest", {100: 60, 500: 60, 5000: 12}, {}, learner=sampling_forest)


def family():
    """Each of 20 null terms is added to the five covariates."""
    runs, formula = 100, "y ~ full(.) | reduced(z1 + z2 + z3 + z4 + z5)"
    tidy = [
        zi.importance(
            formula, designs.twenty_nulls(500, rng), each="add", learner="smooth", n_jobs=1
        ).tidy()
        for rng in streams("twenty", runs)
    ]
    single = np.concatenate([table.p_value for table in tidy])
    rows = [
        (f"Any of 20 terms after Holm's adjustment ({runs} runs)", "5"),
        *((f"One term ({len(single):,} tests)", level) for level in ("5", "1", "0.25")),
    ]
    hits = [[table.p_adjusted.min() <= 0.05 for table in tidy]]
    hits += [single <= float(level) / 100 for _, level in rows[1:]]
    lines = ((*row, rate(some)) for row, some in zip(rows, hits, strict=True))
    save("importance_family", ["Rejection of", "Level (%)", "Rate (%)"], lines)


def linear():
    runs, flexible_runs = 1000, 100

    def cell(name, draw, count, learner):
        cases = enumerate(draw(rng) for rng in streams(name, count))
        found = (p_value(d, seed, learner=learner, repeats=1, **own) for seed, (d, own) in cases)
        return np.array([p for p in found if p is not None])

    def rows():
        for name, draw in designs.LINEAR_NULLS.items():
            p = cell(name, draw, runs, "linear")
            flexible = cell(name, draw, flexible_runs, "smooth")
            yield name, rate(p <= 0.05), rate(p <= 0.01), rate(flexible <= 0.05)

    header = [f'`"linear"` ({runs:,} runs)', "At 1%", f'`"stack"` ({flexible_runs} runs)']
    save("importance_linear", ["True null", *header], rows())


def wide():
    def rows():
        for dense, step in ((False, 100), (True, 5)):
            matters = np.arange(1000) % step == 0
            table = designs.wide(next(streams(f"wide {dense}", 1)), dense)
            for learner in ("lasso", "ridge"):
                result = zi.importance("y ~ .", table, learner=learner, n_jobs=1)
                hits = result.tidy().p_value.to_numpy() <= 0.05
                yield f"{1000 // step}", f'`"{learner}"`', rate(hits[~matters]), rate(hits[matters])

    header = ["Columns that matter", "Learner", "Null columns rejected", "Real ones found"]
    save("importance_wide", header, rows())


def tables():
    seeds = range(10)

    def found(result):
        return int(np.sum(result.tidy().p_adjusted <= 0.05))

    def rows():
        counts, spreads = [], []
        for name, (formula, table) in seven().items():
            stacks = [
                zi.importance(formula, table, learner="smooth", rng=seed, n_jobs=1)
                for seed in seeds
            ]
            z = [norm.isf(result.tidy().p_value / 2) for result in stacks]
            spreads.append(np.std(z, axis=0, ddof=1))
            zipped, linear = zi.zipper(formula, table), zi.importance(formula, table)
            stack = np.mean([found(result) for result in stacks])
            counts.append([len(spreads[-1]), found(zipped), found(linear), stack])
            yield name, *(f"{count:g}" for count in counts[-1]), f"{np.median(spreads[-1]):.2f}"
        total = (f"{count:g}" for count in np.sum(counts, axis=0))
        yield "**All**", *total, f"{np.median(np.concatenate(spreads)):.2f}"

    header = ["Table", "Terms", "`zipper`", '`"linear"`', '`"stack"`', "S.d. of its z"]
    save("importance_tables", header, rows())


if __name__ == "__main__":
    warnings.simplefilter("ignore", zi.ZipinfWarning)
    main(tables, power, peers, size, linear, family, forest, wide)
