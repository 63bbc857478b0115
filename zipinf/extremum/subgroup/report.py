"""The result of a search for a subgroup."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.extremum import methods, phrases
from zipinf.extremum.subgroup import plots, region, words
from zipinf.extremum.subgroup.record import SubgroupRecord
from zipinf.report.model import Report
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
    _family = "subgroups"
    _headline = "share"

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
        rows, usable = self.record.spec.build(data)
        inside = np.zeros(len(usable), bool)
        if self.found:
            inside[region.members(self.record.cuts, rows.x, np.flatnonzero(usable))] = True
        return inside

    def _tidy(self) -> pd.DataFrame:
        record, candidate = self.record, self.record.candidate
        row = {
            "found": record.found,
            "share": record.share,
            "bound": record.bound,
            "rule": record.rule,
            "confidence": 1 - record.alpha,
            "method": record.method,
            "group_size": candidate.rows if record.found else 0,
            "group_mean": candidate.mean if record.found else math.nan,
            "rest_mean": record.rest_mean,
            "overall_mean": record.mean,
            "nearest": math.nan if record.found else candidate.limit,
        }
        return pd.DataFrame([row])

    def _glance(self) -> pd.DataFrame:
        record = self.record
        row = {
            "n_obs": record.rows,
            "n_dropped": record.account.dropped,
            "n_train": record.first_rows,
            "n_tested": record.candidate.tested_rows if record.found else 0,
            "response": record.response,
            "side": record.say("below", "above"),
            "threshold": record.threshold,
            "learner": record.learner,
            "method": record.method,
            "cuts": len(record.cuts),
            "alpha": record.alpha,
            "seed": record.seed,
        }
        return pd.DataFrame([row | phrases.facts(record.subject)])

    def _sentence(self) -> str:
        return words.sentence(self.record)

    def _brief(self) -> list[str]:
        return words.brief(self.record)

    def _cautions(self) -> list[str]:
        record = self.record
        method = methods.describe(record.method)
        return [*method.cautions(), *record.cautions, *record.account.cautions]

    def _name(self) -> str:
        return self.record.learner

    def _setting(self) -> list[str]:
        return words.setting(self.record)

    def _short(self) -> Report:
        return words.short(self.record)

    def _long(self) -> Report:
        return words.long(self.record)

    def _plots(self) -> dict[str, Callable[..., Any]]:
        return {kind: partial(draw, self.record) for kind, draw in plots.KINDS.items()}
