"""The result of a search for a subgroup."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zipinf.checks import Array
from zipinf.extremum.subgroup import region
from zipinf.extremum.subgroup.record import SubgroupRecord
from zipinf.extremum.subgroup.report import SubgroupPresenter
from zipinf.report.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class SubgroupResult(Result):
    """The result of :func:`subgroup`.

    ``tidy()`` has one row, with ``found``, ``share``, ``bound``, ``rule``, ``confidence``,
    ``method``, and the descriptive ``group_size``, ``group_mean``, ``rest_mean`` and
    ``overall_mean``. If no group is found, ``nearest`` is about the threshold that would have
    passed. The kinds of plot are ``"path"`` and ``"traits"``.
    """

    record: SubgroupRecord
    presenter_type = SubgroupPresenter

    @property
    def found(self) -> bool:
        """Whether a group is certified."""
        return self.record.found

    @property
    def share(self) -> float:
        """The share of the table's complete rows that are in the group, or 0 if there is none."""
        return self.record.share

    @property
    def bound(self) -> float:
        """The certified limit on the group's mean, which is the threshold, or NaN for no group."""
        return self.record.bound

    @property
    def rule(self) -> str:
        """The group in words, or an empty string if there is none."""
        return self.record.rule

    @property
    def sign(self) -> int:
        """1 for a mean below the threshold, and -1 for one above it."""
        return self.record.sign

    @property
    def alpha(self) -> float:
        """The most that the chance of a false certificate may be."""
        return self.record.alpha

    @property
    def method(self) -> str:
        """The test that certifies."""
        return self.record.method

    def contains(self, data: Any) -> Array:
        """Whether each row of a table is in the group. The table needs no response.

        A row with a missing cell or an unseen level is outside, and so is every row if no group
        was found. Labels that are the original ones in another case or coding are refused.
        """
        x, usable = self.record.spec.build(data)
        inside = np.zeros(len(usable), bool)
        if self.found:
            inside[region.members(self.record.cuts, x, np.flatnonzero(usable))] = True
        return inside
