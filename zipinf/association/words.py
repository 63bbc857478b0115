"""Say in words what `importance` tested, and how."""

import numpy as np

from zipinf.association.record import ImportanceRecord
from zipinf.comparison.words import describe_rows, hypothesis
from zipinf.comparison.zipper import words as zipper_words
from zipinf.errors import shorten
from zipinf.multiplicity import ADJUSTMENTS
from zipinf.report.numbers import counted, names, percent
from zipinf.sample.words import words_for
from zipinf.scoring import measure

TITLE = "Variable importance"
_CORRECTION = "small-sample correction (CR2, with Satterthwaite's degrees of freedom)"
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


def lead(record: ImportanceRecord) -> list[str]:
    fits = record.gains.fits
    term = fits.terms[0] if len(fits.terms) == 1 else "the term"
    if term == "full vs reduced":
        term = "what the full model adds"
    given = "all the others" if fits.each == "drop" else "the reduced model"
    if record.test == "flexible":
        kind = fits.held.kind
        feature = words_for(kind).feature
        claim = f"the {feature} of {fits.response} does not depend on {term}, given {given}"
        if kind.scored_as.classes and feature == "mean":
            claim = f"the chances of {fits.response} do not depend on {term}, given {given}"
    else:
        model = f"the linear model ({words_for(fits.held.kind).linear_name})"
        claim = f"in {model}, {term} has no effect on {fits.response}, given {given}"
    return [f"Formula: {shorten(fits.formula or '', 400)}", *hypothesis(claim, fits.account)]


def setting(record: ImportanceRecord) -> list[str]:
    fits = record.gains.fits
    notes = [
        describe_rows(fits.held, fits.response, fits.account),
        f"Test: {_TESTS[record.test]}.",
        f"Gains: {fits.phrases[0]}, {zipper_words.plan(record.gains)}.",
        *zipper_words.untested(fits),
    ]
    if lone := np.array(fits.terms, object)[~record.tested & ~fits.same_model].tolist():
        notes.append(
            f"Not tested: {names(lone)}. The other columns leave nothing of it, or only one "
            f"{fits.held.units.noun} tells of it."
        )
    return notes


def legend(record: ImportanceRecord) -> dict[str, str]:
    """What the columns mean."""
    settings = record.gains.settings
    interval = (
        f"The {percent(1 - settings.alpha)} interval is for the gain. A term can matter and yet "
        "improve predictions too little for the interval to leave out 0."
    )
    adjusted = f"Adj. p: with {ADJUSTMENTS[settings.adjust].label} adjustment."
    return {
        "estimate": zipper_words.legend(record.gains)["estimate"],
        "conf_low": interval,
        "conf_high": interval,
        "p_value": "The p-values test whether the term matters at all.",
        "p_adjusted": adjusted if record.gains.adjusts else "Adj. p: not adjusted.",
        "shape": "Shape: the kind of effect with the most evidence, where one was found.",
    }


def not_significant(record: ImportanceRecord) -> list[str]:
    unsure = (record.p_adjusted > record.gains.settings.alpha) & record.tested
    notes = zipper_words.room_for_gain(record.gains, np.flatnonzero(unsure))
    if unsure.any() and record.test != "flexible":
        notes.append('For curves and interactions that the formula lacks, try learner="stack".')
    return notes


def cautions(record: ImportanceRecord) -> list[str]:
    gains = record.gains
    notes = [*gains.fits.account.cautions, *gains.held.cautions()]
    notes += [f"On the gains, not the p-values: {note}" for note in gains.fits.cautions]
    return notes + measure.clipping_cautions(gains.measure, gains.held)


def sentence(record: ImportanceRecord) -> str:
    gains, fits = record.gains, record.gains.fits
    subject = "each term matters" if len(fits.terms) > 1 else "the added terms matter"
    model = "" if record.test == "flexible" else f" in {words_for(fits.held.kind).linear_name}"
    rows = counted(len(fits.held.census.y), "row")
    if fits.held.units.clustered:
        rows += f" in {counted(fits.held.census.units, 'cluster')}"
    adjustment = ""
    if gains.adjusts:
        adjustment = f" and the {ADJUSTMENTS[gains.settings.adjust].label} adjustment"
    return (
        f"We tested whether {subject} to {fits.response}{model} on {rows}, using "
        f"{_TESTS[record.test]}{adjustment}, and estimated the gain in held-out "
        f"{gains.measure.label} with {fits.phrases[0]} ({zipper_words.plan(record.gains)}), "
        "in the Python package zipinf."
    )
