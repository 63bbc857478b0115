"""Say in words which models were compared, and how."""

import numpy as np

from zipinf.comparison.compare.record import CompareRecord
from zipinf.comparison.compare.standings import Standings
from zipinf.comparison.methods import METHODS
from zipinf.comparison.words import describe_folds, describe_rows, hypothesis
from zipinf.errors import shorten
from zipinf.multiplicity import ADJUSTMENTS
from zipinf.report.numbers import counted, names, percent
from zipinf.scoring import measure

MOST_LISTED = 8
# Pooling is mentioned if it moves a ranking score by this share of its interval's width.
_NOTABLE_SHIFT = 0.25


def heading(standings: Standings) -> str:
    """The user's own function keeps its spelling."""
    label = standings.measure.label
    return label if standings.measure.losses is not None else label[0].upper() + label[1:]


def lead(record: CompareRecord) -> list[str]:
    lines = []
    for model in record.models:
        line = f"{shorten(model.formula, 200)}, by {model.learner}."
        lines.append(line if model.name == model.formula else f"{model.name}: {line}")
    if len(lines) > MOST_LISTED:
        lines = [f"{len(lines)} models of {record.response}, which summary() lists."]
    if len(record.models) > 1:
        reference = record.names[record.reference]
        claim = f"the model predicts {record.response} no better than {reference}"
        lines += hypothesis(claim, record.account)
    return lines


def legend(record: CompareRecord) -> dict[str, str]:
    """What the columns mean."""
    directions = []
    for word, complement in (("Higher", True), ("Lower", False)):
        measures = [one.measure for one in record.standings]
        if labels := [one.label for one in measures if one.criterion.complement == complement]:
            directions.append(f"{word} is better for {names(labels, 10)}.")
    within = " within each criterion" if len(record.standings) > 1 else ""
    adjusted = f"Adj. p: one-sided, with {ADJUSTMENTS[record.adjust].label} adjustment{within}."
    return {
        "value": " ".join(["Scores are on rows held out of the fit.", *directions]),
        "gain": f"Gain: the improvement on {record.names[record.reference]}.",
        "p_value": "The p-values are one-sided.",
        "p_adjusted": adjusted,
        "could_be_best": (
            'Best?: "no" if another model beats it. The rest include the best of these models, '
            f"with {percent(1 - record.alpha)} confidence."
        ),
    }


def _folds(record: CompareRecord) -> str:
    averaged = "predictions" if record.blended else "scores"
    repeats = [f"{averaged} averaged over {record.draws} repeats"] if record.draws > 1 else []
    return describe_folds(record.held.only(slice(1)), record.seed, *repeats)


def setting(record: CompareRecord) -> list[str]:
    notes = [
        describe_rows(record.held, record.response, record.account),
        f"Cross-fitting: {_folds(record)}.",
    ]
    twins = np.flatnonzero(record.same[record.reference]).tolist()
    if untested := [record.names[model] for model in twins if model != record.reference]:
        notes.append(f"Not tested, as it predicts just as the reference does: {names(untested)}.")
    return notes


def methods(record: CompareRecord) -> list[str]:
    """For the summary."""
    notes = []
    for standings in record.standings:
        label = standings.measure.label
        if standings.within_folds is not None:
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
    for standings in record.standings:
        notes += measure.clipping_cautions(standings.measure, record.held)
        notes += _pooling_cautions(record, standings)
    return list(dict.fromkeys(notes))


def _pooling_cautions(record: CompareRecord, standings: Standings) -> list[str]:
    if standings.within_folds is None:
        return []
    shift = np.abs(standings.within_folds - standings.value)
    large = shift > _NOTABLE_SHIFT * (standings.conf_high - standings.conf_low)
    constant = np.abs(standings.within_folds - 0.5) < 1e-9
    notable = (large | constant) & (shift > 0.01)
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


def sentence(record: CompareRecord) -> str:
    labels = names([standings.measure.label for standings in record.standings], 10)
    learners = names(list(dict.fromkeys(model.learner for model in record.models)))
    scores = (
        f"We estimated the held-out {labels} of {counted(len(record.models), 'model')} "
        f"({learners}) by cross-validation on {len(record.held.census.y):,} rows "
        f"({_folds(record)}), with {percent(1 - record.alpha)} influence-function intervals"
    )
    if len(record.models) == 1:
        return f"{scores}, in the Python package zipinf."
    adjustment = ""
    if record.adjusts:
        adjustment = f" and the {ADJUSTMENTS[record.adjust].label} adjustment"
    return (
        f"{scores}, and tested the gains over {record.names[record.reference]} with the one-sided "
        f"averaged Zipper test ({METHODS['averaged'].source}){adjustment}, in the Python package "
        "zipinf."
    )
