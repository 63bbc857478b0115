"""Why a Zipper result may mislead."""

import numpy as np

from zipinf.comparison.contrasts import Contrasts
from zipinf.comparison.zipper.record import ZipperRecord
from zipinf.report.advice import Advice
from zipinf.report.numbers import names
from zipinf.scoring import measure

_STABLE = 0.8
_FEW_UNITS = 30


def _method_caution(record: ZipperRecord) -> list[str]:
    """The published tests are kept as published, without the default's allowances."""
    method, held = record.method, record.held
    if method.caution is not None:
        return [method.caution]
    if not method.by_fold:
        return []
    df = record.fits.scorer(method, record.measure).df
    if record.measure.criterion.ranks and held.splits.folds > 1:
        case = f"With {record.measure.criterion.label} and a weak model or few events"
    elif df < min(_FEW_UNITS, held.units.count / 2):
        case = "When so few clusters or rows hold most of the weight"
    else:
        return []
    return [f"{case}, this test rejects too often. {Advice.AVERAGED}"]


def _outlier_cautions(record: ZipperRecord) -> list[str]:
    """Where a gain falls short of significance, and one row holds most of its variance."""
    fits, found, held = record.fits, record.tests, record.held
    near = np.flatnonzero((found.statistic > 1) & (found.p_adjusted > record.settings.alpha))
    few_rows = held.units.count < _FEW_UNITS
    if record.method.by_fold or held.units.clustered or few_rows or not len(near):
        return []
    scorer = fits.scorer(record.method, record.measure)
    pairs = Contrasts.of_pairs(np.hstack([fits.contrasts.full, fits.contrasts.reduced])[near])
    repeats = range(held.splits.repeats)
    squares = np.sum([pairs.gains(scorer.whole(r).influence) ** 2 for r in repeats], axis=0)
    dominated = squares.max(axis=1) > squares.sum(axis=1) / 2
    rows = squares.argmax(axis=1)
    return [
        f"The row with the index {fits.rows.index()[row]} holds most of the variance of the gain "
        f"for {names([fits.terms[test] for test in near[dominated & (rows == row)]])}. "
        + Advice.CHECK_ROW
        for row in np.unique(rows[dominated])
    ]


def cautions(record: ZipperRecord) -> list[str]:
    fits, found, settings = record.fits, record.tests, record.settings
    method, held, terms = record.method, record.held, np.array(fits.terms, object)
    notes = _method_caution(record) + _outlier_cautions(record)
    notes += [*fits.account.cautions, *fits.cautions, *held.cautions()]
    notes += measure.clipping_cautions(record.measure, held)
    forced_null = settings.variance == "null" and method.options >= {"tau", "variance"}
    if forced_null and not fits.fits_agree(record.measure):
        notes.append("The null variance assumes that the two fits agree, and can miss the level.")
    if found.heavy.any():
        advice = Advice.BRIER if held.kind.scored_as.classes else Advice.MAE
        notes.append(
            f"A few rows dominate the losses for {names(terms[found.heavy].tolist())}, so the "
            f"variance is at least that of the rows drawn. {advice}"
        )
    rejects = found.p_adjusted <= settings.alpha
    agreement = np.where(rejects, found.stability, 1 - found.stability)
    if unstable := terms[agreement < _STABLE].tolist():
        notes.append(
            f"Unstable verdict on {names(unstable)}: it hangs on the seed. {Advice.AVERAGED}"
        )
    return notes
