"""The report of a bound."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from zipinf.extremum import methods, phrases
from zipinf.extremum.bound import plots, words
from zipinf.extremum.bound.record import BoundRecord
from zipinf.report.model import Report
from zipinf.report.presenter import Presenter


@dataclass(frozen=True)
class BoundPresenter(Presenter):
    record: BoundRecord

    family = "bounds"
    headline = "bound"

    def tidy(self) -> pd.DataFrame:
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

    def glance(self) -> pd.DataFrame:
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

    def sentence(self) -> str:
        return words.sentence(self.record)

    def cautions(self) -> list[str]:
        method = methods.describe(self.record.method)
        return [*method.cautions(), *self.record.account.cautions]

    def name(self) -> str:
        return self.record.method

    def setting(self) -> list[str]:
        return words.setting(self.record)

    def short(self) -> Report:
        return words.short(self.record)

    def long(self) -> Report:
        return words.long(self.record)

    def plots(self) -> dict[str, Callable[..., Any]]:
        return {kind: partial(draw, self.record) for kind, draw in plots.KINDS.items()}
