"""The result of a bound."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from zipinf import checks
from zipinf.extremum import methods, phrases
from zipinf.extremum.bound import plots, words
from zipinf.extremum.bound.record import BoundRecord
from zipinf.report.model import Report
from zipinf.report.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class BoundResult(Result):
    """The result of :func:`fmin` or :func:`fmax`.

    ``tidy()`` has one row, with ``term``, ``bound``, ``confidence``, ``method``, ``trivial``,
    ``overall_mean``, and the descriptive ``group_size`` and ``group_mean``. The kinds of plot are
    ``"running-mean"`` and ``"p-value"``.
    """

    record: BoundRecord
    _family = "bounds"
    _headline = "bound"

    @property
    def bound(self) -> float:
        """An upper bound on f_min, or a lower bound on f_max, on the response's scale."""
        return self.record.bound

    @property
    def sign(self) -> int:
        """1 for an upper bound on f_min, and -1 for a lower bound on f_max."""
        return self.record.sign

    @property
    def alpha(self) -> float:
        """One less the confidence level."""
        return self.record.alpha

    @property
    def method(self) -> str:
        """The test that was inverted."""
        return self.record.method

    def p_value(self, c: float) -> float:
        """The p-value of "f_min >= c", or for :func:`fmax` of "f_max <= c".

        Examples
        --------
        >>> zi.fmin("siri ~ .", fat, bounds=(0, 100)).p_value(25) < 0.001
        True
        """
        return self.record.p_value(checks.number("c", c))

    def _tidy(self) -> pd.DataFrame:
        record = self.record
        row = {
            "term": record.target,
            "bound": record.bound,
            "confidence": 1 - record.alpha,
            "method": record.method,
            "trivial": record.trivial,
            "overall_mean": record.mean,
            "group_size": record.group.size,
            "group_mean": record.group.mean,
        }
        return pd.DataFrame([row])

    def _glance(self) -> pd.DataFrame:
        record, source = self.record, self.record.source
        row = {
            "n_obs": record.rows,
            "n_dropped": record.account.dropped,
            "n_train": source.training_rows,
            "n_held_out": record.rows - source.training_rows,
            "response": record.response,
            "learner": source.learner,
            "method": record.method,
            "refit": source.fits > 1,
            "repeats": len(record.tests),
            "alpha": record.alpha,
            "seed": record.seed,
        }
        return pd.DataFrame([row | phrases.facts(record.subject)])

    def _sentence(self) -> str:
        return words.sentence(self.record)

    def _brief(self) -> list[str]:
        return words.brief(self.record)

    def _cautions(self) -> list[str]:
        method = methods.describe(self.record.method)
        return [*method.cautions(), *self.record.account.cautions]

    def _name(self) -> str:
        return self.record.method

    def _setting(self) -> list[str]:
        return words.setting(self.record)

    def _short(self) -> Report:
        return words.short(self.record)

    def _long(self) -> Report:
        return words.long(self.record)

    def _plots(self) -> dict[str, Callable[..., Any]]:
        return {kind: partial(draw, self.record) for kind, draw in plots.KINDS.items()}
