"""One run of a simulation: draw a table, and give it to every method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import scipy

from zipinf.association.call import importance
from zipinf.checks import Array
from zipinf.comparison import options
from zipinf.comparison.gains import FIGURES
from zipinf.comparison.methods import METHODS
from zipinf.comparison.zipper.call import DEFAULTS
from zipinf.comparison.zipper.fits import fit, pose
from zipinf.comparison.zipper.record import ZipperRecord, conclude, retest
from zipinf.crossfit import seeds
from zipinf.errors import ArgumentError, ZipinfError
from zipinf.formula.parser import Formula

IMPORTANCE = "importance"
"""The name by which a simulation asks for `importance` in place of a method of `zipper`."""
_QUIET: dict[str, Any] = {"n_jobs": 1, "progress": False}
_SCORING = ("criterion", "quantile")
_TESTING = ("method", "tau", "variance", "adjust", "rho", "c", "margin")


class RunFigures(NamedTuple):
    """What one method made of one table."""

    terms: tuple[str, ...]
    figures: dict[str, Array]
    plan: dict[str, Any]


@dataclass(frozen=True)
class Runs:
    """A job for the runner."""

    generate: Callable[..., Any]
    formula: Formula
    variants: list[dict[str, Any]]
    """Each method's options for `zipper`."""
    settings: list[dict[str, Any]]
    """The generator's arguments."""
    alpha: float
    seed: int

    def __call__(self, index: int) -> list[RunFigures]:
        # Settings share their random numbers, which makes power curves smooth.
        run, setting = divmod(index, len(self.settings))
        seed = seeds.small(seeds.stream(self.seed, "analysis", run))
        try:
            with seeds.global_state(seed):
                data = self.generate(seeds.stream(self.seed, "data", run), **self.settings[setting])
        except Exception as error:
            raise ArgumentError(f"generate(rng, ...) failed in run {run + 1}: {error!r}") from error
        try:
            zipped = iter(self._analyse(data, seed))
            return [
                self._importance(data, seed, variant)
                if is_importance(variant)
                else _figures_of(next(zipped))
                for variant in self.variants
            ]
        except ZipinfError as error:
            raise type(error)(f"In run {run + 1}: {error}") from error

    def _importance(self, data: Any, seed: int, variant: dict[str, Any]) -> RunFigures:
        """Its statistic is the normal quantile of its p-value."""
        own = {name: value for name, value in variant.items() if name != "method"}
        record = importance(self.formula, data, alpha=self.alpha, rng=seed, **_QUIET, **own).record
        found = _figures_of(record.gains)
        figures = found.figures | record.figures
        figures["statistic"] = -scipy.special.ndtri(record.p_value)
        return found._replace(figures=figures)

    def _analyse(self, data: Any, seed: int) -> list[ZipperRecord]:
        """Methods share fits where they can. The default goes first, as it fits the most."""
        variants = [DEFAULTS | variant for variant in self.variants if not is_importance(variant)]
        order = sorted(range(len(variants)), key=lambda i: METHODS[variants[i]["method"]].by_fold)
        fitted: list[tuple[dict[str, Any], ZipperRecord]] = []
        records = {}
        for number in order:
            variant = variants[number]
            test = {name: variant[name] for name in _TESTING}
            test |= {"alpha": self.alpha, "rng": seed}
            earlier = next((record for other, record in fitted if _same_fits(other, variant)), None)
            if earlier is None:
                call = variant | test | _QUIET | {"formula": self.formula, "data": data}
                records[number] = conclude(*fit(pose(call))[:3], redraw=False)
                fitted.append((variant, records[number]))
            else:
                scoring = {name: variant[name] for name in _SCORING}
                records[number] = retest(earlier, test | scoring, redraw=False)
        return [records[number] for number in range(len(variants))]


def is_importance(variant: dict[str, Any]) -> bool:
    return variant.get("method") == IMPORTANCE


def _same_fits(fitted: dict[str, Any], wanted: dict[str, Any]) -> bool:
    if "rho" in METHODS[wanted["method"]].options and wanted["rho"] is None:
        return False
    return all(fitted[name] is wanted[name] for name in fitted.keys() - options.RETESTABLE)


def _figures_of(record: ZipperRecord) -> RunFigures:
    plan = {
        "learner": record.fits.learners[0],
        "reduced_learner": record.fits.learners[1],
        "criterion": record.measure.name,
        "folds": record.fits.held.splits.folds,
        "adjust": record.settings.adjust,
    }
    figures = {name: getattr(record.tests, name) for name in FIGURES}
    return RunFigures(record.fits.terms, figures, plan)
