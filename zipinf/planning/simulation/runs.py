"""One run of a simulation: draw a table, and give it to every method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import scipy

from zipinf.association.call import importance
from zipinf.checks import Array
from zipinf.comparison.effects import FIGURES
from zipinf.comparison.methods import METHODS, Settings
from zipinf.comparison.zipper import options
from zipinf.comparison.zipper.call import zipper
from zipinf.comparison.zipper.fits import fit_study
from zipinf.comparison.zipper.record import ZipperRecord, conclude, retest
from zipinf.crossfit import seeds
from zipinf.crossfit.parallel import Runner
from zipinf.errors import ArgumentError, ZipinfError
from zipinf.formula.parser import Formula

IMPORTANCE = "importance"
"""The name by which a simulation asks for `importance` in place of a method of `zipper`."""
_DEFAULTS = zipper.__kwdefaults__ or {}
_SCORING = ("criterion", "quantile")
_TESTING = ("method", "tau", "variance", "adjust", "rho", "c", "margin")


class Outcome(NamedTuple):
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

    def __call__(self, index: int) -> list[Outcome]:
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
                else _outcome(next(zipped))
                for variant in self.variants
            ]
        except ZipinfError as error:
            raise type(error)(f"In run {run + 1}: {error}") from error

    def _importance(self, data: Any, seed: int, variant: dict[str, Any]) -> Outcome:
        """Its statistic is the normal quantile of its p-value."""
        own = {name: value for name, value in variant.items() if name != "method"}
        quiet: dict[str, Any] = {"n_jobs": 1, "progress": False}
        record = importance(self.formula, data, alpha=self.alpha, rng=seed, **quiet, **own).record
        outcome = _outcome(record.gains)
        figures = outcome.figures | record.figures
        figures["statistic"] = -scipy.special.ndtri(record.p_value)
        return outcome._replace(figures=figures)

    def _analyse(self, data: Any, seed: int) -> list[ZipperRecord]:
        """Methods share fits where they can. A steadied one goes first, as it fits the most."""
        defaults = {name: _DEFAULTS[name] for name in _TESTING + _SCORING}
        variants = [defaults | variant for variant in self.variants if not is_importance(variant)]
        order = sorted(range(len(variants)), key=lambda i: not _is_steadied(variants[i]))
        fitted: list[tuple[dict[str, Any], ZipperRecord]] = []
        records = {}
        for number in order:
            variant = variants[number]
            test = {name: variant[name] for name in _TESTING}
            test |= {"alpha": self.alpha, "rng": seed}
            earlier = next((record for other, record in fitted if _same_fits(other, variant)), None)
            if earlier is None:
                fitting = {name: value for name, value in variant.items() if name not in test}
                settings = options.updated(Settings(), **test)
                fit = fit_study(self.formula, data, settings, Runner(), **fitting)
                records[number] = conclude(fit.study, fit.settings, fit.measure, redraw=False)
                fitted.append((variant, records[number]))
            else:
                scoring = {name: variant[name] for name in _SCORING}
                records[number] = retest(earlier, test | scoring, redraw=False)
        return [records[number] for number in range(len(variants))]


def is_importance(variant: dict[str, Any]) -> bool:
    return variant.get("method") == IMPORTANCE


def _is_steadied(variant: dict[str, Any]) -> bool:
    return METHODS[variant["method"]].steadied


def _same_fits(fitted: dict[str, Any], wanted: dict[str, Any]) -> bool:
    if "rho" in METHODS[wanted["method"]].options and wanted["rho"] is None:
        return False
    names = (fitted.keys() | wanted.keys()) - options.RETESTABLE
    return all(fitted.get(name) is wanted.get(name) for name in names)


def _outcome(record: ZipperRecord) -> Outcome:
    plan = {
        "learner": record.study.learners[0],
        "reduced_learner": record.study.learners[1],
        "criterion": record.measure.name,
        "folds": record.study.held.fold_count,
        "adjust": record.settings.adjust,
    }
    figures = {name: getattr(record.effects, name) for name in FIGURES}
    return Outcome(record.study.terms, figures, plan)
