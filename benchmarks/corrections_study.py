"""What each correction of zipinf's own buys and costs, on the same tables with it and without."""

import warnings

import numpy as np

import zipinf as zi
from benchmarks import correction_designs as designs
from benchmarks.output import main, save


def p_values(correction, case):
    """With the correction, and without it."""
    runs = range(correction.runs)
    with_it = [case.run(number) for number in runs]
    with correction.off():
        return np.array([with_it, [case.run(number) for number in runs]])


def cells(case, found):
    """The error in brackets is that of the difference."""
    with_it, without = 100.0 * (found <= 0.05)
    error = np.std(with_it - without) / np.sqrt(len(without))
    kind = "power" if case.real else "error"
    return f"{case.label} ({kind})", f"{without.mean():.1f} → {with_it.mean():.1f} ({error:.1f})"


def study(name, corrections):
    def rows():
        for title, correction in corrections.items():
            buys, costs = correction.buys, correction.costs
            bought, paid = p_values(correction, buys), p_values(correction, costs)
            yield title, *cells(buys, bought), *cells(costs, paid)

    header = ["Correction", "Where it helps", "Without → with", "Where it costs", "Without → with"]
    save(f"corrections_{name}", header, rows())


def importance():
    study("importance", designs.IMPORTANCE)


def comparisons():
    study("comparisons", designs.COMPARISONS | designs.BOUNDS)


def study_designs():
    study("designs", designs.DESIGNS)


if __name__ == "__main__":
    warnings.simplefilter("ignore", zi.ZipinfWarning)
    main(importance, comparisons, study_designs)
