"""The result of bounding f_min or f_max."""

from dataclasses import dataclass

from zipinf import checks
from zipinf.extremum.bound.record import BoundRecord
from zipinf.extremum.bound.report import BoundPresenter
from zipinf.report.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class BoundResult(Result):
    """The result of :func:`fmin` or :func:`fmax`.

    ``tidy()`` has one row, with ``term``, ``bound``, ``confidence``, ``method``, ``trivial``,
    ``overall_mean``, and the descriptive ``group_size`` and ``group_mean``. The kinds of plot are
    ``"running-mean"`` and ``"p-value"``.
    """

    record: BoundRecord
    presenter_type = BoundPresenter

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
