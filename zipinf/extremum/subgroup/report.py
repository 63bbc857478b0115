"""The report of a subgroup."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from zipinf.extremum import methods, phrases
from zipinf.extremum.subgroup import plots, words
from zipinf.extremum.subgroup.record import SubgroupRecord
from zipinf.report.model import Report
from zipinf.report.presenter import Presenter


@dataclass(frozen=True)
class SubgroupPresenter(Presenter):
    record: SubgroupRecord

    family = "subgroups"
    headline = "share"

    def tidy(self) -> pd.DataFrame:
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

    def glance(self) -> pd.DataFrame:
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

    def sentence(self) -> str:
        return words.sentence(self.record)

    def cautions(self) -> list[str]:
        record = self.record
        method = methods.describe(record.method)
        return [*method.cautions(), *record.cautions, *record.account.cautions]

    def name(self) -> str:
        return self.record.learner

    def setting(self) -> list[str]:
        return words.setting(self.record)

    def short(self) -> Report:
        return words.short(self.record)

    def long(self) -> Report:
        return words.long(self.record)

    def plots(self) -> dict[str, Callable[..., Any]]:
        return {kind: partial(draw, self.record) for kind, draw in plots.KINDS.items()}
