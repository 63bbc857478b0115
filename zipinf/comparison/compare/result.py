"""The result of comparing several models."""

from dataclasses import dataclass

import pandas as pd

from zipinf import checks
from zipinf.comparison.compare.record import CompareRecord
from zipinf.comparison.compare.report import ComparePresenter
from zipinf.errors import ArgumentError
from zipinf.report.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class CompareResult(Result):
    """The result of :func:`compare`.

    ``tidy()`` has a row for each criterion and model, and the columns ``model``, ``criterion``,
    ``value``, ``conf_low``, ``conf_high``, ``gain``, ``gain_low``, ``gain_high``, ``p_value``,
    ``p_adjusted`` and ``could_be_best``. A positive gain favours the model over the reference,
    whose own row has a gain of 0 and no test.

    The kinds of plot are ``"scores"`` and ``"gains"``, which take ``criterion=``; for classes,
    ``"roc"``, ``"calibration"`` and ``"decision"``; and for numbers, ``"observed"`` and
    ``"calibration"``. All take ``models=`` and ``labels=``.
    """

    record: CompareRecord
    presenter_type = ComparePresenter

    def predictions(self, repeat: int = 1) -> pd.DataFrame:
        """The held-out predictions that were scored: a column for each model, on those rows.

        For two classes they are the event's probability. For more, each model has a column for
        each class. Where the scores are means over several draws of the folds, `repeat` says which
        draw, from 1.

        Examples
        --------
        >>> result = zi.compare({"Tape": "siri ~ abdomen"}, fat, criteria="mae")
        >>> error = (result.predictions().Tape - fat.siri).abs().mean()
        >>> bool(np.isclose(error, result.tidy().value[0]))
        True
        """
        record = self.record
        if record.blended and repeat != 1:
            raise ArgumentError(
                f"These predictions are each row's mean over all {record.draws} repeats, so there "
                "is one set of them. Leave out repeat=."
            )
        number = checks.count("repeat", repeat, 1, record.held.repeats)
        return record.held.frame(number - 1, record.names, record.rows.index())
