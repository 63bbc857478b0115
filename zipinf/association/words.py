"""Say in words what `importance` tested, and how."""

import math

import numpy as np

from zipinf.association.record import ImportanceRecord
from zipinf.comparison.words import briefly, describe_rows, hypothesis, long_run, rows_used
from zipinf.comparison.zipper import words as zipper_words
from zipinf.errors import shorten
from zipinf.multiplicity import ADJUSTMENTS
from zipinf.report import numbers
from zipinf.report.advice import Advice
from zipinf.report.numbers import counted, names, percent, plain
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.times import Competing, Times
from zipinf.sample.words import words_for
from zipinf.scoring import measure
from zipinf.variance import cosines

_CORRECTION = "small-sample correction (CR2, with Satterthwaite's degrees of freedom)"
_CLEAR_DRIFT = 0.01
"""The level of the check of proportional hazards, for all the terms together."""
_TESTS = {
    "wald": f"a robust Wald test with a {_CORRECTION}",
    "score": f"a robust score test with a {_CORRECTION}",
    "lin-wei": "Lin and Wei's robust score test, over all of the follow-up",
    "selection": "a robust test after double selection by the lasso",
    "ridge": (
        "the larger p-value of a test of ridge residuals and a robust test after double selection "
        "by the lasso"
    ),
    "flexible": (
        "a test of residual covariance along lines, curves, interactions and a learned direction"
    ),
}


def _test(record: ImportanceRecord) -> str:
    held, test = record.gains.held, _TESTS[record.test]
    kind = held.kind
    if record.average is not None and record.test == "flexible":
        test = "a test of residual covariance along lines, curves, steps and interactions"
    if held.units.serial:
        count = cosines.count(held.census.units, held.units.memory)
        test = test.removesuffix(f" with a {_CORRECTION}")
        stretches = f"{count + 1} stretches of time as its units"
        test += f", with {stretches if record.test == 'flexible' else long_run(count)}"
    if not (isinstance(kind, Times) and record.effects):
        return test
    if not kind.chosen:
        return f"{test}, over all of the follow-up"
    time, event = record.gains.held.census.y[:, :2].T
    events = counted(int(np.sum(event[time <= kind.horizon] == 1)), "event")
    return f"{test}, over the follow-up until time {plain(kind.horizon)} ({events})"


def title(record: ImportanceRecord) -> str:
    if isinstance(kind := record.gains.held.kind, Effects):
        return f"Effect of {kind.arms.contrast} on {kind.outcome}"
    return "Variable importance"


def _p(value: float, floor: float | None) -> str:
    text = numbers.p_value(value, floor)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def _headlines(record: ImportanceRecord, export: bool = False) -> list[str]:
    """In a trial, the average effect and the test of any variation."""
    if (average := record.average) is None:
        return []
    floor, minus = (0.001, "−") if export else (None, "-")
    reach = average.high - average.estimate
    places = max(1 - math.floor(math.log10(reach)), 0) if reach > 0 else 3
    estimate, low, high = (
        f"{one:z.{places}f}".replace("-", minus)
        for one in (average.estimate, average.low, average.high)
    )
    level = percent(1 - record.gains.settings.alpha)
    variation = "not tested" if np.isnan(record.variation) else _p(record.variation, floor)
    return [
        f"Average effect, as a {effect_name(record)}: {estimate} ({level} interval {low} to "
        f"{high}), {_p(average.p_value, floor)}.",
        f"Any variation in the effect: {variation}.",
    ]


def lead(record: ImportanceRecord) -> list[str]:
    fits = record.gains.fits
    term = fits.terms[0] if len(fits.terms) == 1 else "the term"
    if term == "full vs reduced":
        term = "what the full model adds"
    given = "all the others" if fits.each == "drop" else "the reduced model"
    if record.average is not None:
        linearly = "" if record.test == "flexible" else " linearly"
        claim = f"the effect does not vary{linearly} with {term}, given {given}"
    elif record.test == "flexible":
        kind = fits.held.kind
        feature = words_for(kind).feature
        claim = f"the {feature} of {fits.response} does not depend on {term}, given {given}"
        if kind.scored_as.classes and feature == "mean":
            claim = f"the chances of {fits.response} do not depend on {term}, given {given}"
    else:
        model = f"the linear model ({words_for(fits.held.kind).linear_name})"
        target = fits.response
        if isinstance(fits.held.kind, Competing):
            target = f"the cause-specific hazard of {target}"
        claim = f"in {model}, {term} has no effect on {target}, given {given}"
    formula = f"Formula: {shorten(fits.formula or '', 400)}"
    return [formula, *_headlines(record), *hypothesis(claim, fits.account)]


def _unit(record: ImportanceRecord) -> str:
    units = record.gains.held.units
    return "stretch of time" if units.serial else units.noun


def _rests_on_scores(record: ImportanceRecord) -> bool:
    """Whether the first table depends on the horizon of times, and on their weights."""
    return record.test == "flexible" or not record.has_effects


def setting(record: ImportanceRecord) -> list[str]:
    fits = record.gains.fits
    notes = [
        describe_rows(fits.held, fits.response, fits.account, scored=_rests_on_scores(record)),
        f"Test: {_test(record)}.",
    ]
    if name := fits.account.test_clusters:
        notes[1] += f" Its clusters are the levels of {name}, whose rows may be dependent."
    return [*notes, *_untested(record)]


def _untested(record: ImportanceRecord) -> list[str]:
    fits = record.gains.fits
    notes = zipper_words.untested(fits)
    if lone := np.array(fits.terms, object)[~record.tested & ~fits.same_model].tolist():
        notes.append(
            f"Not tested: {names(lone)}. The other columns leave nothing of it, or only one "
            f"{_unit(record)} tells of it."
        )
    return notes


def effect_name(record: ImportanceRecord) -> str:
    """Such as "risk difference at time 5"."""
    return record.scale + words_for(record.gains.held.kind).when * (
        record.test == "flexible" or record.average is not None
    )


def _effect_legend(record: ImportanceRecord) -> str:
    what = f"{record.scale.capitalize()}:"
    if record.test == "flexible":
        what = f"Slope: the average {effect_name(record)}"
    level = percent(1 - record.gains.settings.alpha)
    if record.average is not None:
        return (
            f"{record.scale.capitalize()}: the effect in that subgroup, with its {level} interval. "
            "Subgroups can differ through another term, which the tests allow for."
        )
    return f"{what} for one unit or the contrast shown, with its {level} interval."


def on_effects(record: ImportanceRecord) -> list[str]:
    if not record.has_effects:
        return []
    terms, notes = np.array(record.gains.fits.terms, object), []
    every = [effect for own in record.effects for effect in own]
    if isinstance(record.gains.held.kind, Competing):
        notes.append(
            "The tests are of the cause-specific hazard, among those who have had no event yet. A "
            "term can also change the risk through the competing events."
        )
    if record.interacts:
        notes.append(
            "An effect that is part of an interaction holds where the other parts are 0, or at "
            "their reference levels."
        )
    few = [any(effect.cautious for effect in own) for own in record.effects]
    if cautious := terms[np.logical_or(few, record.cautious)].tolist():
        notes.append(
            f"For {names(cautious)}, few events tell of some effects. Those tests and intervals "
            "come from the profile likelihood, and are cautious."
        )
    if any(np.isinf(effect.estimate) for effect in every):
        notes.append("A ratio of 0 or Inf means that the term separates the outcomes.")
    if any(np.isnan(effect.estimate) for effect in every):
        why = "cannot be told apart from those of the other columns"
        notes.append(
            f"A blank effect {why if record.average is None else 'lacks one of the arms'}."
        )
    if any(np.isnan(e.low) and not (e.cautious or np.isnan(e.estimate)) for e in every):
        notes.append(f"An effect of which only one {_unit(record)} tells has no interval.")
    if count := sum(effect.cautious and np.isnan(effect.low) for effect in every):
        notes.append(
            f"There are too many effects with few events to profile: {count:,} have no interval."
        )
    return notes


def on_gains(record: ImportanceRecord) -> list[str]:
    gains = record.gains
    unsure = (record.p_adjusted > gains.settings.alpha) & record.tested
    return [
        f"Gains: {gains.fits.phrases[0]}, {zipper_words.plan(gains)}. Reduced and Full are the "
        f"held-out {gains.measure.label}. Zipper p tests whether the gain is above 0, and is not "
        "adjusted. A term can matter and yet improve predictions too little to show there.",
        *(
            []
            if _rests_on_scores(record)
            else words_for(gains.held.kind).describe_scoring(gains.held.census.y)
        ),
        *zipper_words.room_for_gain(gains, np.flatnonzero(unsure)),
        *gain_cautions(record),
    ]


def gain_cautions(record: ImportanceRecord) -> list[str]:
    gains = record.gains
    notes = [f"On the gains, not the p-values: {note}" for note in gains.fits.cautions]
    return [*notes, *gains.held.cautions(), *measure.clipping_cautions(gains.measure, gains.held)]


def legend(record: ImportanceRecord) -> dict[str, str]:
    """What the columns mean."""
    settings = record.gains.settings
    interval = (
        f"The {percent(1 - settings.alpha)} interval is for the gain. A term can matter and yet "
        "improve predictions too little for the interval to leave out 0."
    )
    adjusted = f"Adj. p: with {ADJUSTMENTS[settings.adjust].label} adjustment."
    tests = "The p-values test whether the term matters in any way." * (record.test == "flexible")
    if record.average is not None:
        tests = "The p-values test whether the effect varies with the term."
    return {
        "estimate": zipper_words.legend(record.gains)["estimate"],
        "conf_low": interval,
        "conf_high": interval,
        "effect": _effect_legend(record),
        "p_value": tests,
        "p_adjusted": adjusted if record.gains.adjusts else "Adj. p: not adjusted.",
        "shape": "Shape: the kind of effect with the most evidence, where one was found.",
    }


def glosses(record: ImportanceRecord) -> dict[str, str]:
    """The legend of an export, where it is shorter."""
    slope = f"Slope: the average {effect_name(record)} per unit."
    return {
        "conf_low": "",
        "conf_high": "",
        "effect": slope if record.test == "flexible" and record.average is None else "",
        "p_adjusted": zipper_words.glosses(record.gains)["p_adjusted"],
        "shape": "",
    }


def brief(record: ImportanceRecord) -> list[str]:
    fits, kind = record.gains.fits, record.gains.held.kind
    rows = briefly(fits.held, fits.response, fits.account)
    if name := fits.account.test_clusters:
        rows += f", clustered by {name}"
    model = words_for(kind).linear_name
    first = f"{model[0].upper()}{model[1:]} for {fits.response}, with robust tests, on {rows}."
    if record.average is not None:
        first = f"Adjusted for the covariates, on {rows}."
    elif record.test == "flexible":
        first = f"Model-free tests for {fits.response}, on {rows}."
    elif record.test in ("selection", "ridge"):
        first = f"{first[:-1]}, after double selection by the lasso."
    if isinstance(kind, Times) and kind.chosen and not _rests_on_scores(record):
        first += f" Follow-up ends at time {plain(kind.horizon)}."
    return [
        *_headlines(record, export=True),
        first,
        *(zipper_words.given(fits) if record.average is None else ()),
        *on_effects(record),
        *_untested(record),
    ]


def advice(record: ImportanceRecord) -> list[str]:
    unsure = (record.p_adjusted > record.gains.settings.alpha) & record.tested
    if unsure.any() and record.test != "flexible" and not record.gains.fits.account.absorbed:
        return [Advice.STACK]
    return []


def _drift_cautions(record: ImportanceRecord) -> list[str]:
    drifts = np.array(record.drifts)
    clear = np.flatnonzero(drifts * np.isfinite(drifts).sum() < _CLEAR_DRIFT)
    if not len(clear):
        return []
    terms = [record.gains.fits.terms[term] for term in clear]
    return [
        f"The hazards are not proportional for {names(terms)}. The hazard ratio is an average over "
        f"the follow-up, and can hide an early or a late effect. {Advice.EARLIER_HORIZON}"
    ]


def cautions(record: ImportanceRecord) -> list[str]:
    """Those on the gains go with the gains."""
    notes = [*record.gains.fits.account.cautions, *_drift_cautions(record)]
    if not record.has_effects:
        return [*notes, *gain_cautions(record)]
    return [*notes, *record.gains.held.cautions()] if _rests_on_scores(record) else notes


def sentence(record: ImportanceRecord) -> str:
    held = record.gains.held
    censoring = words_for(held.kind).censoring(scored=False)
    if _rests_on_scores(record):
        censoring += words_for(held.kind).censoring(scored=True)
    return " ".join(
        dict.fromkeys([_method(record), *zipper_words.models(record.gains.fits), *censoring])
    )


def _method(record: ImportanceRecord) -> str:
    gains, fits = record.gains, record.gains.fits
    subject = "each term matters" if len(fits.terms) > 1 else "the added terms matter"
    model = "" if record.test == "flexible" else f" in {words_for(fits.held.kind).linear_name}"
    rows = rows_used(fits.held, fits.response, fits.account)
    if name := fits.account.test_clusters:
        rows += f", clustered by {name}"
    adjustment = ""
    if gains.adjusts:
        adjustment = f", with the {ADJUSTMENTS[gains.settings.adjust].label} adjustment"
    estimated = (
        f"the gain in held-out {gains.measure.label} with {fits.phrases[0]} "
        f"({zipper_words.plan(gains)})"
    )
    if record.has_effects:
        slopes = "average slopes, as " if record.test == "flexible" else ""
        level = percent(1 - gains.settings.alpha)
        when = effect_name(record).removeprefix(record.scale)
        estimated = f"{slopes}{record.scale}s{when} with {level} intervals"
    if isinstance(kind := fits.held.kind, Effects):
        return (
            f"We estimated the effect of {kind.arms.contrast} on {kind.outcome} in {rows}, overall "
            f"and in subgroups, as {record.scale}s{words_for(kind).when} adjusted for the "
            "covariates by leave-one-out regression. We tested whether it varies with each term by "
            f"{_test(record)}{adjustment}, on doubly robust scores, in the Python package zipinf."
        )
    return (
        f"We tested whether {subject} to {fits.response}{model} on {rows}, using "
        f"{_test(record)}{adjustment}, and estimated {estimated}, in the Python package zipinf."
    )
