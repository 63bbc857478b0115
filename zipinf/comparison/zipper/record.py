"""What a Zipper result holds, and how it is worked out from held-out predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zipinf import checks, limits
from zipinf.checks import Array
from zipinf.comparison import gains, options
from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.gains import Tests
from zipinf.comparison.methods import METHODS, Method, Problem, Settings
from zipinf.comparison.power_curve import Effect, Instability
from zipinf.comparison.shapley.shares import Shares, SharesScorer
from zipinf.crossfit.heldout import HeldOut
from zipinf.errors import ArgumentError
from zipinf.sample.sample import RowLabels
from zipinf.scoring import measure as measures
from zipinf.scoring.measure import Measure
from zipinf.scoring.scores import Scorer
from zipinf.tables.rows import Account


@dataclass(frozen=True, kw_only=True)
class Fits:
    """What was compared, and the fits. No choice of test changes it."""

    formula: str | None
    response: str
    terms: tuple[str, ...]
    each: str | None
    learners: tuple[str, str]
    phrases: tuple[str, str]
    """How the hypothesis names the two learners."""
    outputs: tuple[str, ...]
    held: HeldOut
    contrasts: Contrasts
    same_model: Array
    """Which tests compare a model with itself."""
    rows: RowLabels
    account: Account
    seed: int
    nested: bool = False
    """Whether each reduced model lies within its full one, under one learner."""
    linear: bool = False
    """Whether both learners are the response's own linear fit."""
    stable: bool = False
    """Whether both fit a fixed set of coefficients, which one row can change only a little."""
    repeats_stated: bool = True
    """If not, a method that scores fold by fold uses only the first, as a fresh call would."""
    baselines: tuple[int, ...] = ()
    """The models that predict the training mean, or for pinball loss its quantile."""
    cautions: tuple[str, ...] = ()
    shapley: Shares | None = None
    """If given, `contrasts` are of its rows, and `held` has the full and the reduced model."""
    imputed: tuple[HeldOut, ...] = ()
    """If `held` is that of the first of some imputed tables, those of the others."""
    predictors: tuple[tuple[str, ...], ...] = ()
    """The terms of the full model, and of any reduced one. Empty where they are not known."""

    def repeats_for(self, method: Method) -> slice:
        return slice(1 if method.by_fold and not self.repeats_stated else None)

    def fits_agree(self, measure: Measure) -> bool:
        """Nested linear fits agree under the null, when scored by the loss that they minimise."""
        fitted = measure.losses is None and measure.name in self.held.kind.fitted_criteria()
        return self.nested and self.linear and fitted

    def scorer(self, method: Method, measure: Measure) -> Scorer:
        if self.shapley is not None:
            return SharesScorer(self.held, measure, self.shapley)
        repeats = self.repeats_for(method)
        return Scorer(self.held.only(repeats), measure.only(repeats))


@dataclass(frozen=True)
class ZipperRecord:
    fits: Fits
    settings: Settings
    measure: Measure
    variance: str
    """Which was used: "null", "full", or "null or full" if that differs by test."""
    tests: Tests

    @property
    def method(self) -> Method:
        return METHODS[self.settings.method]

    @property
    def held(self) -> HeldOut:
        """The repeats that the method uses."""
        return self.fits.held.only(self.fits.repeats_for(self.method))

    @property
    def overlaps(self) -> Array:
        """Each test's τ."""
        if self.tests.overlap is not None:
            return self.tests.overlap
        tau = self.method.overlap(self.fits.held.units.count, self.settings.tau)
        return np.full(len(self.fits.terms), tau)

    @property
    def tau(self) -> float:
        return float(np.median(self.overlaps))

    @property
    def adjusts(self) -> bool:
        return len(self.fits.terms) > 1 and self.settings.adjust != "none"

    def score(self, loss: Array) -> Array:
        """A mean loss as the criterion's own value."""
        return 1 - loss if self.measure.criterion.complement else loss


def problem_of(fits: Fits, settings: Settings, measure: Measure, redraw: bool) -> Problem:
    scorer = fits.scorer(METHODS[settings.method], measure)
    fits_agree = fits.fits_agree(measure) and not settings.margin
    return Problem(scorer, fits.contrasts, settings, fits_agree, fits.stable, redraw)


def conclude(fits: Fits, settings: Settings, measure: Measure, redraw: bool = True) -> ZipperRecord:
    """Without `redraw`, `stability` tells only of the split that was drawn."""
    method = METHODS[settings.method]
    options.check_design(settings.method, fits.held.units)
    if "rho" in method.options and settings.rho is None:
        raise ArgumentError(
            'method="perturb" needs further fits to choose rho. Give rho=, such as rho=1, or call '
            'zipper(..., method="perturb").'
        )
    if measure.losses is None:
        options.check_margin(settings.margin, measure.name)
    if fits.shapley is not None:
        options.check_shapley_method(settings.method)
    if fits.imputed:
        options.check_imputed(settings.method, fits.each, own_loss=measure.losses is not None)
    with limits.memory_for("The losses", fits.held.predictions[0].size, "Use groups."):
        answer = method.answer(problem_of(fits, settings, measure, redraw))
        others = [replace(fits, held=held) for held in fits.imputed]
        answers = [
            answer,
            *(method.answer(problem_of(one, settings, measure, redraw)) for one in others),
        ]
    estimates = gains.pooled([one.estimates for one in answers])
    if fits.shapley is not None:
        estimates = fits.shapley.widen(estimates)
    found = gains.conclude(
        estimates, fits.same_model, settings.alpha, settings.adjust, settings.margin
    )
    return ZipperRecord(fits, settings, measure, answer.variance, found)


def retest(record: ZipperRecord, given: dict[str, Any], redraw: bool = True) -> ZipperRecord:
    for name in given:
        checks.choice("retest option", name, sorted(options.RETESTABLE))
    scoring = {name: value for name, value in given.items() if name in ("criterion", "quantile")}
    others = {name: value for name, value in given.items() if name not in scoring}
    settings = options.updated(record.settings, **others)
    fits, measure = record.fits, record.measure
    if scoring:
        fits, measure = _rescore(fits, measure, scoring)
    if settings.margin and "margin" not in given and measure.name != record.measure.name:
        raise ArgumentError(
            f"margin={settings.margin:g} was in units of {record.measure.label}. With another "
            "criterion, give margin= again."
        )
    return conclude(fits, settings, measure, redraw)


def _rescore(fits: Fits, old: Measure, given: dict[str, Any]) -> tuple[Fits, Measure]:
    """As a fresh call would: what a model with no columns predicts depends on the criterion."""
    if "criterion" not in given and old.losses is not None:
        options.check_quantile(given["quantile"], "mse")
        return fits, old
    held = fits.held
    criterion = measures.choose(given.get("criterion", old.name), held.kind, fits.outputs)
    quantile = old.quantile
    if "quantile" in given:
        quantile = options.check_quantile(given["quantile"], criterion)
    measures.check_response(criterion, held.y, held.kind, held.units, held.splits)
    target = measures.target_quantile(criterion, quantile)
    if fits.baselines and (target is not None or old.criterion.takes_quantile):
        held = held.with_baselines(fits.baselines, target)
        fits = replace(
            fits, imputed=tuple(one.with_baselines(fits.baselines, target) for one in fits.imputed)
        )
    shares = fits.shapley
    if shares is not None:
        shares = shares.rescored(held, old, criterion, quantile)
    return replace(fits, held=held, shapley=shares), measures.settle(criterion, quantile, held)


def pilot_effect(record: ZipperRecord, term: str | None) -> Effect:
    """One test's gain beyond any margin, and its spreads, as a pilot for power."""
    terms, losses = record.fits.terms, record.tests.losses
    if term is None and len(terms) > 1:
        raise ArgumentError(f"The pilot has {len(terms)} tests. Choose one with term=.")
    row = 0 if term is None else terms.index(checks.choice("term", str(term), terms))
    measured = None
    if losses.instability is not None:
        units = record.held.units.count if record.fits.stable else None
        measured = Instability(float(losses.instability[row]), units)
    return Effect(
        gain=float(losses.reduced[row] - losses.full[row]) - record.settings.margin,
        sd_full=float(losses.sd_full[row]),
        sd_reduced=float(losses.sd_reduced[row]),
        sd_difference=float(losses.sd_gain[row]),
        instability=measured,
    )
