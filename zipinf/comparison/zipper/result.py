"""The result of comparing two models, or of a table of such comparisons."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from zipinf import checks
from zipinf.comparison.zipper import words
from zipinf.comparison.zipper.record import ZipperRecord, retest
from zipinf.comparison.zipper.report import ZipperPresenter
from zipinf.report.result import Result, only


@dataclass(frozen=True, repr=False, eq=False)
class ZipperResult(Result):
    """The result of :func:`zipper`.

    ``tidy()`` has the columns ``term``, ``estimate``, ``std_error``, ``statistic``, ``p_value``,
    ``p_adjusted``, ``conf_low``, ``conf_high``, ``stability``, ``score_full`` and
    ``score_reduced``. The estimate is the gain, and is positive if it favours the full model. The
    scores are the two models' values of the criterion on all held-out rows. ``stability`` is the
    share of redrawn zips, on the same fits, whose adjusted p-value is at most ``alpha``; for a
    method that draws none, it is 0 or 1.

    The kinds of plot are ``"estimates"`` and ``"zips"``, which take ``labels=``; ``"power"``,
    which takes ``term=``; and ``"folds"``.
    """

    record: ZipperRecord
    presenter_type = ZipperPresenter

    @property
    def estimate(self) -> float:
        """The gain in the criterion, for a single test."""
        return only(self.record.effects.estimate, "estimate")

    @property
    def statistic(self) -> float:
        """The test statistic, for a single test."""
        return only(self.record.effects.statistic, "statistic")

    @property
    def p_value(self) -> float:
        """The one-sided p-value, for a single test."""
        return only(self.record.effects.p_value, "p_value")

    @property
    def tau(self) -> float:
        """The overlap τ that was used."""
        return self.record.tau

    def predictions(self, repeat: int = 1) -> pd.DataFrame:
        """The held-out predictions, with a column for each model, on the rows that were scored.

        For two classes they are the event's probability. For more, each model has a column for
        each class. For times they are the risk by the horizon, and for counts the expected count.
        Where the folds were drawn several times, `repeat` says which draw, from 1.
        With ``each="shapley"`` there is a column for each subset, unless they are too many.

        Examples
        --------
        >>> zi.zipper("siri ~ age + abdomen", fat).predictions().columns.tolist()
        ['full', 'without age', 'without abdomen']
        """
        held, study = self.record.held, self.record.study
        number = checks.count("repeat", repeat, 1, held.repeats)
        if study.shapley is not None and study.shapley.predictions is not None:
            held = replace(held, predictions=study.shapley.predictions)
        return held.frame(number - 1, words.model_names(study), study.rows.index())

    def retest(self, **options: Any) -> "ZipperResult":
        """Answer again from the same fits.

        The options are :func:`zipper`'s ``method``, ``tau``, ``criterion``, ``variance``,
        ``margin``, ``alpha``, ``adjust``, ``quantile``, ``rho``, ``c``, and ``rng``, which redraws
        the zips.

        Examples
        --------
        >>> result = zi.zipper("siri ~ full(age + abdomen) | reduced(age)", fat)
        >>> round(result.retest(criterion="r2").estimate, 1)
        0.6
        """
        return ZipperResult(retest(self.record, options)) if options else self
