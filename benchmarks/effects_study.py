"""Effects and their tests on awkward tables, on real tables, and beside DoubleML."""

import itertools
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from lightgbm import LGBMRegressor
from scipy import stats

import zipinf as zi
from benchmarks import awkward_designs, importance_designs, real_nulls, tables_sweep
from benchmarks.importance_study import ONE_TEST, p_value, streams
from benchmarks.output import main, rate, save

SLOPE = 0.5


def awkward():
    def rates(name, design, effect, runs):
        tables = (design.draw(rng, effect) for rng in streams(f"{name} {effect}", runs))
        found = [(awkward_designs.p_value(design, one), _classical(design, one)) for one in tables]
        return map(rate, np.transpose(found) <= 0.05)

    def rows():
        for name, design in awkward_designs.AWKWARD.items():
            runs = 300 if "levels of" in name and "8" not in name else 1000
            size = ("", "") if name.endswith("weak") else rates(name, design, 0, runs)
            yield name, design.called, *size, *rates(name, design, design.effect, runs // 5)

    header = ["Design", "Classical test", "Size", "Its size", "Power", "Its power"]
    save("effects_awkward", header, rows())


def _classical(design, table):
    """A fit that fails finds nothing."""
    try:
        return design.classical(table)
    except (np.linalg.LinAlgError, ValueError):
        return 1.0


def _double_ml(table):
    from doubleml import DoubleMLData, DoubleMLPLR

    learner = LGBMRegressor(
        n_estimators=100, learning_rate=0.05, num_leaves=8, verbose=-1, n_jobs=1
    )
    model = DoubleMLPLR(DoubleMLData(table, "y", "x"), learner, learner).fit()
    return model.confint().to_numpy()[0]


def slopes():
    def rows():
        for n, runs in ((500, 500), (2000, 150)):
            for name, draw in importance_designs.HARD_NULLS.items():
                limits = []
                for seed, rng in enumerate(streams(f"slope {name} {n}", runs)):
                    table = draw(n, rng)
                    table["y"] += SLOPE * table.x
                    ours = zi.importance(ONE_TEST, table, learner="smooth", rng=seed, n_jobs=1)
                    np.random.seed(seed)  # noqa: NPY002 (DoubleML draws its folds from it)
                    limits.append(
                        [ours.effects().loc[0, "conf_low":"conf_high"], _double_ml(table)]
                    )
                low, high = np.array(limits, float).T
                covered = map(rate, (low <= SLOPE) & (high >= SLOPE))
                widths = (f"{width:.3f}" for width in (high - low).mean(axis=1))
                yield f"{name}, n = {n:,} ({runs} runs)", *covered, *widths

    header = ["Design", "Covered", "By DoubleML", "Width", "DoubleML's"]
    save("effects_slopes", header, rows())


def groups():
    """Beside the test of five columns at once stand their own tests, joined by Holm's method."""
    runs, formula = 150, importance_designs.GROUP

    def rows():
        for name, draw in importance_designs.GROUP_EFFECTS.items():
            found = []
            for rng in streams(f"group {name}", 2 * runs if name == "none" else runs):
                table, options = draw(500, rng), {"learner": "smooth", "n_jobs": 1}
                together = zi.importance(formula, table, **options).p_value
                apart = (
                    zi.importance(formula, table, each="drop", **options).tidy().p_adjusted.min()
                )
                found.append((together, apart))
            yield name, *map(rate, np.transpose(found) <= 0.05)

    save("importance_groups", ["Effect", "At once", "One by one"], rows())


def _unless_refused(table):
    try:
        return p_value(table, 0, learner="smooth")
    except zi.DataError as error:
        print("Refused:", str(error)[:100])
        return None


def blind():
    """Thirty tables, by a seed that played no part in tuning."""
    tables, runs = dict(itertools.islice(real_nulls.draw_tables(2028), 30)), 25
    nulls = {title: [real_nulls.null_of(one, c) for c in "xy"] for title, one in tables.items()}

    def rows():
        for n in (500, 2000):
            found = {}
            for title, pair in nulls.items():
                draws = zip(itertools.cycle(pair), streams(f"{title} {n}", 2 * runs))
                each = (_unless_refused(draw(n, rng)) for draw, rng in draws)
                found[title] = np.array([p for p in each if p is not None])
                print(title, n, np.sum(found[title] <= 0.05), "of", len(found[title]), flush=True)
            every = np.concatenate(list(found.values()))
            worst = max(found, key=lambda title: np.mean(found[title] <= 0.05))
            of_worst = f"{rate(found[worst] <= 0.05)}, `{worst}`"
            yield f"{n:,}", f"{len(every):,}", rate(every <= 0.05), rate(every <= 0.01), of_worst

    save("importance_blind", ["Rows", "Tests", "At 5%", "At 1%", "The worst table, at 5%"], rows())


def _classical_p_values(table, family):
    """The F test or the likelihood ratio test of each column, given the others."""
    blocks = {
        name: pd.get_dummies(table[[name]], drop_first=True) * 1.0 for name in table.columns[1:]
    }

    def fitted(names):
        x = np.column_stack([np.ones(len(table)), *(blocks[name] for name in names)]).astype(float)
        return sm.OLS(table.y, x).fit() if family is None else sm.GLM(table.y, x, family).fit()

    full, p_values = fitted(blocks), {}
    for name in blocks:
        reduced = fitted([other for other in blocks if other != name])
        if (df := reduced.df_resid - full.df_resid) > 0:
            ratio = stats.chi2.sf(2 * (full.llf - reduced.llf), df)
            p_values[name] = full.compare_f_test(reduced)[1] if family is None else ratio
    return pd.Series(p_values, dtype=float)


def analyses():
    """Tables with their ordinary columns, as numbers and, cut at the upper quintile, as events."""
    for title, table, response in tables_sweep.draw():
        table = table.drop(columns="rownames")
        others = [
            name
            for name, column in table.drop(columns=response).items()
            if tables_sweep.is_ordinary(column) and not tables_sweep.counts_rows(column)
        ]
        table = table[[response, *others[:10]]].dropna().rename(columns={response: "y"})
        if others and len(table) >= 50 and table.columns.is_unique:
            events = table.assign(y=(table.y > table.y.quantile(0.8)) * 1.0)
            yield title, [(table, None), (events, sm.families.Binomial())]


def sweep():
    """Where is the classical p-value below 1e-4, and ours above 0.05? Each such term is printed."""
    counts = np.zeros((2, 4), int)
    for title, versions in itertools.islice(analyses(), 150):
        for own, (table, family) in zip(counts, versions, strict=True):
            try:
                result = zi.importance("y ~ .", table, repeats=1)
            except zi.ZipinfError as error:
                print(title, "refused:", str(error)[:100])
                continue
            ours = result.tidy().set_index("term").p_value
            classical = _classical_p_values(table, family).reindex(ours.index)
            lost = ours.index[(classical < 1e-4) & (ours > 0.05)]
            own += 1, len(ours), np.sum(classical < 1e-4), len(lost)
            for term in lost:
                print(title, family and "events", term, f"{classical[term]:.1e} {ours[term]:.2g}")
    header = ["Response", "Tables", "Terms", "Classical p < 0.0001", "Of those, ours > 0.05"]
    rows = ((name, *own) for name, own in zip(("Numbers", "Events"), counts, strict=True))
    save("effects_sweep", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sweep, awkward, slopes, groups, blind)
