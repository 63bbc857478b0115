"""Say in words what a comparison tested, and how."""

from itertools import compress

import numpy as np

from zipinf.checks import Array
from zipinf.comparison.shapley.shares import Shares
from zipinf.comparison.words import (
    briefly,
    describe_folds,
    describe_rows,
    hypothesis,
    long_run,
    rows_used,
    validation,
)
from zipinf.comparison.zipper.record import Fits, ZipperRecord
from zipinf.errors import shorten
from zipinf.multiplicity import ADJUSTMENTS
from zipinf.report import numbers
from zipinf.report.advice import Advice
from zipinf.report.numbers import counted, names, percent
from zipinf.sample.words import words_for
from zipinf.scoring.criteria import CRITERIA


def title(record: ZipperRecord) -> str:
    test = "Diebold-Mariano test" if record.held.units.serial else record.method.title
    if record.fits.shapley is None:
        return test
    return f"Shapley values, with the {_in_a_sentence(test)}"


def _in_a_sentence(title: str) -> str:
    return title if title.startswith(("Zipper", "Diebold")) else title[0].lower() + title[1:]


def lead(record: ZipperRecord) -> list[str]:
    fits = record.fits
    formula = [] if fits.formula is None else [f"Formula: {shorten(fits.formula, 400)}"]
    return [*formula, *hypothesis(_claim(record), fits.account)]


def _claim(record: ZipperRecord) -> str:
    fits, margin = record.fits, record.settings.margin
    full, reduced = fits.phrases
    no_better = f"predicts {fits.response} no better"
    if margin:
        no_better = f"predicts {fits.response} at most {margin:g} better in {record.measure.label}"
    term = fits.terms[0] if len(fits.terms) == 1 else "the term"
    if fits.each == "shapley":
        return (
            f"on average over the orders in which the terms could enter, {full} {no_better} "
            f"once {term} has entered than just before"
        )
    if fits.each is not None:
        given = "all the others" if fits.each == "drop" else "the reduced model"
        without = "without it" if full == reduced else f"{reduced} does without it"
        return f"{full} {no_better} with {term} than {without}, given {given}"
    if fits.formula is None:
        return f"the full model {no_better} than the reduced model"
    if full == reduced:
        return f"{full} {no_better} with the full model than the reduced"
    return f"{full} on the full model {no_better} than {reduced} on the reduced model"


def model_names(fits: Fits) -> list[str]:
    """The headings of the held-out predictions."""
    if fits.shapley is not None:
        if fits.shapley.predictions is None:
            return ["full", "reduced"]
        inner = fits.shapley.orders.subsets().members[2:]
        subsets = (" + ".join(compress(fits.terms, members)) for members in inner)
        return ["full", "reduced", *(f"with {subset}" for subset in subsets)]
    found: dict[int, str] = {}
    pairs = zip(fits.terms, fits.contrasts.full[:, 0], fits.contrasts.reduced[:, 0], strict=True)
    for term, full, reduced in pairs:
        found.setdefault(full, f"with {term}" if fits.each == "add" else "full")
        if fits.each == "drop":
            found.setdefault(reduced, f"without {term}")
        elif fits.each is None and len(fits.terms) > 1:
            found.setdefault(reduced, term)
        else:
            found.setdefault(reduced, "reduced")
    return [found[number] for number in range(len(found))]


def _learner(fits: Fits) -> str:
    return " against ".join(dict.fromkeys(fits.phrases))


def _chosen_overlap(record: ZipperRecord) -> str:
    if record.held.units.serial:
        return long_run(record.held.units.cosines)
    if record.held.frozen:
        return "the paired variance"
    tested = record.overlaps[~record.fits.same_model]
    ends = (f"{pick(tested if len(tested) else 1):.3f}" for pick in (np.min, np.max))
    return f"τ = {' to '.join(dict.fromkeys(ends))} from the data"


def plan(record: ZipperRecord) -> str:
    held, settings, seed = record.held, record.settings, record.fits.seed
    details = record.method.describe(settings, held.units.count, record.variance)
    if record.tests.overlap is not None:
        details.append(_chosen_overlap(record))
    redrawn = record.method.random and settings.rng != seed
    return describe_folds(held, seed, *details) + (f", zip seed {settings.rng}" if redrawn else "")


def _orders(shares: Shares) -> str:
    if shares.orders.drawn is None:
        return f"exact, from all {shares.subset_count:,} subsets"
    return f"sampled from {len(shares.orders.drawn):,} orders, with that error in the intervals"


def whole_gain(record: ZipperRecord) -> list[str]:
    """What Shapley values add up to, and how they are to be read."""
    shares, gains = record.fits.shapley, record.tests.estimate
    if shares is None:
        return []
    spec = numbers.precision("number", [gains.sum()], None)
    return [
        f"The gains are {_orders(shares)}. They add up to the whole gain, "
        f"{numbers.write('number', gains.sum(), spec)}. A term that only stands in for others has "
        f"a share too. {Advice.EACH_DROP}"
    ]


def setting(record: ZipperRecord) -> list[str]:
    fits, held = record.fits, record.held
    sample = describe_rows(held, fits.response, fits.account)
    notes = [
        f"{sample} Learner: {_learner(fits)}. Criterion: {record.measure.label}.",
        f"Cross-fitting: {plan(record)}.",
    ]
    if np.isfinite(df := record.tests.df):
        notes.append(f"Tests and intervals use the t distribution on {df:,.1f} degrees of freedom.")
    return notes + untested(fits)


def untested(fits: Fits) -> list[str]:
    terms = np.array(fits.terms, object)[fits.same_model].tolist()
    if not terms:
        return []
    return [
        f"Not tested, as it adds no rank to the other model: {names(terms)} (constant, "
        "spanned by other columns, or not needed for an exact fit)."
    ]


def legend(record: ZipperRecord) -> dict[str, str]:
    """What the columns mean."""
    settings, rule, label = record.settings, record.measure.criterion, record.measure.label
    gain = f"Gain: the {'rise' if rule.complement else 'fall'} in held-out {label}."
    if record.method.random:
        gain = gain[:-1] + ", as this random split measures it."
    sides = "The p-values are one-sided"
    against = f", against a gain of {settings.margin:g}" if settings.margin else ""
    if settings.margin:
        sides += against
    elif rule.relative_to and not record.method.random:
        sides += f", and are those of the {CRITERIA[rule.relative_to].label}"
    adjustment = ADJUSTMENTS[settings.adjust].label
    adjusted = f"Adj. p: one-sided, with {adjustment} adjustment."
    if not record.adjusts:
        adjusted = "Adj. p: one-sided, and not adjusted."
    interval = f"The {percent(1 - settings.alpha)} interval is two-sided."
    scores = "Reduced, Full: each model's score on rows held out of its fit."
    if record.fits.shapley is not None:
        scores = "Before, After: the held-out score as the term enters, averaged over the orders."
    return {
        "score_reduced": scores,
        "score_full": scores,
        "estimate": gain,
        "conf_low": interval,
        "conf_high": interval,
        "p_value": f"{sides}.",
        "p_adjusted": adjusted,
        "stability": (
            "% reject: how often other random splits of the same fits would reject at "
            f"{percent(settings.alpha)}. {Advice.STABLE}"
        ),
    }


def not_significant(record: ZipperRecord) -> list[str]:
    found, fits = record.tests, record.fits
    open_rows = np.flatnonzero((found.p_adjusted > record.settings.alpha) & ~fits.same_model)
    notes = room_for_gain(record, open_rows)
    asks_for_any_gain = fits.nested and fits.shapley is None and not record.settings.margin
    if asks_for_any_gain and len(open_rows) and found.p_adjusted.min() > record.settings.alpha:
        notes.append(Advice.IMPORTANCE)
    return notes


def room_for_gain(record: ZipperRecord, open_rows: Array) -> list[str]:
    """How large a gain the tests that found none still allow."""
    found, fits = record.tests, record.fits
    if not len(open_rows):
        return []
    row = open_rows[found.conf_high[open_rows].argmax()]
    highest = float(found.conf_high[row])
    margin = record.settings.margin
    gain = f"gain above {margin:g}" if margin else "gain"
    if highest <= margin:
        return [
            f"Where the test is not significant, the interval rules out any {gain} for the models "
            "as fitted. More rows could give one."
        ]
    size = numbers.write("number", highest, numbers.precision("number", [highest], None))
    if len(fits.terms) == 1:
        return [
            f"Not significant, which does not rule out a {gain}: it could be as large as {size}."
        ]
    return [
        f"A term that is not significant may still have a {gain}, up to the end of its interval: "
        f"for {fits.terms[row]} it could be as large as {size}."
    ]


def models(fits: Fits) -> list[str]:
    """A sentence that names the predictors."""
    if not fits.predictors:
        return [] if fits.formula is None else [f"The formula was {shorten(fits.formula, 400)}."]
    full, *reduced = map(numbers.predictors, fits.predictors)
    if not reduced:
        return [f"The predictors were {full}."]
    return [f"The full model had {full}, and the reduced model {reduced[0]}."]


def given(fits: Fits) -> list[str]:
    """For a table's note: what each row is set against, where the rows do not show it."""
    if fits.each is None or len(fits.predictors) > 1:
        added = ["Each term is added alone."] if fits.each == "add" else []
        return [*models(fits), *added]
    if len(fits.terms) == 1 or fits.each == "shapley":
        return []
    return ["Each term is taken alone." if fits.each == "add" else "Each term is given the others."]


def brief(record: ZipperRecord) -> list[str]:
    fits, held = record.fits, record.held
    how = "" if held.splits.folds == 1 and not held.units.serial else f" and {validation(held)}"
    rows = briefly(held, fits.response, fits.account)
    return [
        f"Prediction of {fits.response} by {_learner(fits)}{how}, on {rows}.",
        *given(fits),
        *untested(fits),
    ]


def glosses(record: ZipperRecord) -> dict[str, str]:
    """The legend of an export, where it is shorter."""
    sides = "One-sided p-values"
    if margin := record.settings.margin:
        sides += f", against a gain of {margin:g}"
    adjusted = f"Adj. p: {ADJUSTMENTS[record.settings.adjust].label} adjustment."
    silent = dict.fromkeys(["score_reduced", "score_full", "conf_low", "conf_high"], "")
    return silent | {"p_value": f"{sides}.", "p_adjusted": adjusted}


def sentence(record: ZipperRecord) -> str:
    method, fits, held = record.method, record.fits, record.held
    test = f"one-sided {_in_a_sentence(method.title)} ({method.source})"
    if held.units.serial:
        test = "one-sided test of Diebold and Mariano (1995)"
    if margin := record.settings.margin:
        test += f" of the null hypothesis that the gain is at most {margin:g}"
    score = f"held-out {record.measure.label} for {fits.response}"
    aim = f"compared the {score} of the full and reduced models"
    if fits.each in ("drop", "add"):
        aim = f"compared the {score} with and without each term"
    if fits.shapley is not None:
        aim = (
            f"shared the gain in {score} among {counted(len(fits.terms), 'term')} by Shapley "
            f"values ({_orders(fits.shapley)}), and tested each"
        )
    adjustment = ""
    if record.adjusts:
        adjustment = f" and the {ADJUSTMENTS[record.settings.adjust].label} adjustment"
    how = (
        f"We {aim} by the {test}{adjustment}, using {_learner(fits)} ({plan(record)}) on "
        f"{rows_used(held, fits.response, fits.account)}, in the Python package zipinf."
    )
    censoring = words_for(held.kind).censoring(scored=True)
    return " ".join([how, *models(fits), *censoring])
