"""Sentences that help the analyst, and that a paper's reader must not see.

Exports, plots and `sentence()` leave them out of any note or caution.
"""

from enum import StrEnum


class Advice(StrEnum):
    # What to do about a caution.
    ABSORB = "For those, give it as absorb=."
    ALL_COLUMNS = 'Set that to 1.0, or use learner="forest".'
    AVERAGED = 'Use method="averaged".'
    BRIER = 'Check for outliers, or try criterion="brier".'
    CHANGES = "Model the changes of the response, or give it its own past as a predictor."
    CHECK_ROW = "Check it."
    CLUSTER = "Give it as cluster=."
    COPIES = (
        "Drop the duplicates, or give a cluster= that keeps them together if they are repeated "
        "records."
    )
    COPIES_ELSEWHERE = "Only zipper, importance and compare can take them, by cluster=."
    EARLIER_HORIZON = "An earlier horizon= ends it sooner."
    MAE = 'Check for outliers, or try criterion="mae".'
    OWN_EFFECT = "Plan with effect= if you can."

    # What else to ask.
    ADJUST = "For one, give adjust=."
    BASELINES = "baseline() has their cumulative hazards."
    CONTAINS = 'Use .contains(rows) to place new rows, or learner="rule" for a simple rule.'
    EACH_DROP = 'each="drop" tests what it adds to them all.'
    IMPORTANCE = "To test whether a term matters at all, with more power, use zi.importance()."
    IMPUTE = (
        "To ask about the complete values, give a list of imputed tables, as from statsmodels' "
        "MICEData."
    )
    NO_FISHING = "Trying other thresholds, learners or seeds until one passes voids the guarantee."
    STABLE = "Near 0 or 100, the verdict does not hang on the seed."
    STACK = 'For curves and interactions that the formula lacks, try learner="stack".'


def without_advice(note: str) -> str:
    for advice in Advice:
        note = note.removesuffix(advice)
    return note.rstrip()
