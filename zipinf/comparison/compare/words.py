"""Say in words which models were compared, and how."""

from dataclasses import replace

import numpy as np

from zipinf.comparison.compare.record import CompareRecord
from zipinf.comparison.compare.standings import Standings
from zipinf.comparison.methods import METHODS
from zipinf.comparison.words import (
    briefly,
    describe_folds,
    describe_rows,
    hypothesis,
    long_run,
    rows_used,
    validation,
)
from zipinf.errors import shorten
from zipinf.multiplicity import ADJUSTMENTS
from zipinf.report.numbers import counted, names, percent, plain, predictors
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.words import words_for
from zipinf.scoring import measure
from zipinf.scoring.criteria import ADVICE

MOST_LISTED = 8
# Pooling is mentioned if it moves a ranking score by this share of its interval's width.
_NOTABLE_SHIFT = 0.25


def heading(standings: Standings) -> str:
    """The user's own function keeps its spelling."""
    label = standings.measure.label
    return label if standings.measure.losses is not None else label[0].upper() + label[1:]


def _has_gains(record: CompareRecord) -> bool:
    return any(one.has_gains for one in record.standings)


def _label(standings: Standings) -> str:
    """Without its time."""
    return replace(standings.measure, when="").label


def lead(record: CompareRecord) -> list[str]:
    lines = []
    for model in record.models:
        status = ""
        if len(record.cross_validated) < len(record.models):
            status = ", validated" if model.validated else ", cross-validated"
        line = f"{shorten(model.formula, 200)}, by {model.learner}{status}."
        lines.append(line if model.name == model.formula else f"{model.name}: {line}")
    if len(lines) > MOST_LISTED:
        lines = [f"{len(lines)} models of {record.response}, which summary() lists."]
    if len(record.models) > 1 and _has_gains(record):
        reference = record.names[record.reference]
        claim = f"the model predicts {record.response} no better than {reference}"
        lines += hypothesis(claim, record.account)
    return lines


def legend(record: CompareRecord) -> dict[str, str]:
    """What the columns mean."""
    directions: dict[str, list[str]] = {
        "Higher is better": [],
        "Lower is better": [],
        "1 is ideal": [],
    }
    for one in record.standings:
        criterion = one.measure.criterion
        way = "Higher is better" if criterion.complement else "Lower is better"
        directions["1 is ideal" if criterion.ideal == 1 else way].append(_label(one))
    better = [f"{way} for {names(labels, 10)}." for way, labels in directions.items() if labels]
    each = " within each criterion" if len(record.standings) > 1 else ""
    adjusted = f"Adj. p: one-sided, with {ADJUSTMENTS[record.adjust].label} adjustment{each}."
    return {
        "value": " ".join(["Scores are on rows held out of the fit.", *better]),
        "gain": f"Gain: the improvement on {record.names[record.reference]}.",
        "p_value": "The p-values are one-sided.",
        "p_adjusted": adjusted,
        "could_be_best": (
            'Best?: "no" if another model beats it. The rest include the best of these models, '
            f"with {percent(1 - record.alpha)} confidence."
        ),
    }


def glosses(record: CompareRecord) -> dict[str, str]:
    """The legend of an export, where it is shorter."""
    return {
        "value": "",
        "could_be_best": f"Best?: the best model is among those not marked no, with "
        f"{percent(1 - record.alpha)} confidence.",
    }


def brief(record: CompareRecord) -> list[str]:
    how = validation(record.held)
    if not record.cross_validated:
        how = "external validation"
    elif validated := [model.name for model in record.models if model.validated]:
        how += f" (external validation for {names(validated)})"
    rows = briefly(record.held, record.response, record.account)
    return [f"By {how}, on {rows}.", *_on_effects(record), *_untested(record)]


def _folds(record: CompareRecord) -> str:
    averaged = "predictions" if record.blended else "scores"
    repeats = [f"{averaged} averaged over {record.draws} repeats"] if record.draws > 1 else []
    return describe_folds(record.held.only(slice(1)), record.seed, *repeats)


def setting(record: CompareRecord) -> list[str]:
    notes = [describe_rows(record.held, record.response, record.account)]
    for part in record.further:
        if part.group is None:
            notes += words_for(part.held.kind).describe_scoring(part.held.census.y)
    if record.by is not None:
        first = [part for part in record.shown if part.horizon == record.horizons[0]]
        sizes = [f"{part.group} ({len(part.held.census.y):,})" for part in first]
        notes.append(f"Rows by {record.by}: {names(sizes, 12)}.")
    if record.cross_validated:
        notes.append(f"Cross-fitting: {_folds(record)}.")
    if record.held.units.serial:
        notes.append(f"Intervals and tests use {long_run(record.held.units.cosines)}.")
    return list(dict.fromkeys([*notes, *_on_effects(record), *_untested(record)]))


def _untested(record: CompareRecord) -> list[str]:
    twins = np.flatnonzero(record.same[record.reference]).tolist()
    if untested := [record.names[model] for model in twins if model != record.reference]:
        return [f"Not tested, as it predicts just as the reference does: {names(untested)}."]
    return []


def _on_effects(record: CompareRecord) -> list[str]:
    notes = []
    for one in record.standings if isinstance(record.held.kind, Effects) else ():
        if one.measure.name == "mse":
            notes.append(
                "The mean squared error is mostly noise that no model can predict. Its gains are "
                "those in the squared error of the predicted effects."
            )
        if one.measure.name in ADVICE:
            notes.append(
                f"A model advises treatment where it predicts a "
                f"{'rise' if one.measure.better > 0 else 'fall'} of more than "
                f"{one.measure.threshold:g}. Its score is the mean benefit, over all rows and "
                "beyond that cost, of following the advice."
            )
    return notes


def methods(record: CompareRecord) -> list[str]:
    """For the summary."""
    notes = []
    for standings in record.standings:
        label = standings.measure.label
        if standings.within_folds is not None and record.cross_validated:
            notes.append(
                f"The {label} pools all held-out rows. Its intervals and tests also cover the "
                f"{label} within folds, which is unbiased for a weak model."
            )
        if np.isfinite(standings.df) and len(record.models) > 1:
            notes.append(
                f"Gains in {label} use Student's t on {standings.df:,.1f} degrees of freedom."
            )
    return notes


def cautions(record: CompareRecord) -> list[str]:
    notes = [*record.account.cautions, *record.cautions]
    for part in record.shown:
        own = [] if part.group is None else words_for(part.held.kind).cautions(part.held.census.y)
        for standings in part.standings:
            own += measure.clipping_cautions(standings.measure, part.held)
            own += _pooling_cautions(record, standings)
        notes += [
            note if part.group is None else f"Where {record.by} is {part.group}: {note}"
            for note in own
        ]
    return list(dict.fromkeys(notes))


def _pooling_cautions(record: CompareRecord, standings: Standings) -> list[str]:
    if standings.within_folds is None or not record.cross_validated:
        return []
    shift = np.abs(standings.within_folds - standings.value)
    large = shift > _NOTABLE_SHIFT * (standings.conf_high - standings.conf_low)
    constant = np.abs(standings.within_folds - 0.5) < 1e-9
    notable = (large | constant) & (shift > 0.01) & [not one.validated for one in record.models]
    moved = [
        f"{standings.within_folds[model]:.3f} for {record.names[model]}"
        for model in np.flatnonzero(notable).tolist()
    ]
    if not moved:
        return []
    return [
        f"Pooling the folds distorts the {standings.measure.label} of a weak or unstable model. "
        f"Within folds it is {names(moved)}. The intervals and tests allow for both."
    ]


def _how_scored(record: CompareRecord) -> str:
    rows, fitted = rows_used(record.held, record.response, record.account), record.cross_validated
    validated = names([model.name for model in record.models if model.validated])
    if not fitted:
        return f"{validated} by external validation on {rows}, without refitting"
    learners = names(list(dict.fromkeys(model.learner for model in fitted)))
    which = names([model.name for model in fitted]) if validated else counted(len(fitted), "model")
    how = f"{which} ({learners}) by cross-validation ({_folds(record)}) on {rows}"
    return (
        f"{how}, and of {validated} by external validation on the same rows" if validated else how
    )


def _predictors(record: CompareRecord) -> list[str]:
    known = {one.name: one.predictors for one in record.models if one.predictors is not None}
    if len(known) > MOST_LISTED:
        every = dict.fromkeys(term for terms in known.values() for term in terms)
        return [f"The models drew on {predictors(list(every))}."]
    each = "; ".join(f"{predictors(terms)} in {name}" for name, terms in known.items())
    return [f"The predictors were {each}."] if known else []


def sentence(record: CompareRecord) -> str:
    last = max(record.shown, key=lambda part: part.horizon or 0).held
    censoring = words_for(last.kind).censoring(scored=True)
    return " ".join([_method(record), *_predictors(record), *censoring])


def _method(record: CompareRecord) -> str:
    labels = names([_label(standings) for standings in record.standings], 10)
    if times := [plain(horizon) for horizon in record.horizons if horizon is not None]:
        labels += f" at {'times' if len(times) > 1 else 'time'} {names(times, 20)}"
    level = percent(1 - record.alpha)
    groups = "" if record.by is None else f" within each level of {record.by},"
    scores = (
        f"We estimated the {'held-out ' * bool(record.cross_validated)}{labels} for "
        f"{record.response} of {_how_scored(record)},{groups} with {level} "
        "influence-function intervals"
    )
    if len(record.models) == 1 or not _has_gains(record):
        return f"{scores}, in the Python package zipinf."
    test = "a one-sided paired test"
    if record.cross_validated:
        test = f"the one-sided averaged Zipper test ({METHODS['averaged'].source})"
    if record.held.units.serial:
        test = f"Diebold and Mariano's one-sided test, with {long_run(record.held.units.cosines)},"
    adjustment = ""
    if record.adjusts:
        adjustment = f" and the {ADJUSTMENTS[record.adjust].label} adjustment"
    return (
        f"{scores}, and tested the gains over {record.names[record.reference]} with "
        f"{(test + adjustment).removesuffix(',')}, in the Python package zipinf."
    )
