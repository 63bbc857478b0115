"""The tables in the report of a comparison."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.comparison.effects import FIGURES
from zipinf.comparison.zipper import plots, words
from zipinf.comparison.zipper.record import ZipperRecord
from zipinf.report.model import Column, Kind, Report, Table
from zipinf.report.numbers import percent
from zipinf.report.presenter import Presenter


@dataclass(frozen=True)
class ZipperPresenter(Presenter):
    record: ZipperRecord

    family = "tests"
    headline = "p_value"

    def _figures(self) -> dict[str, Array]:
        found = self.record.effects
        figures = {name: getattr(found, name) for name in (*FIGURES, "stability")}
        figures["score_full"] = self.record.score(found.losses.full)
        figures["score_reduced"] = self.record.score(found.losses.reduced)
        return figures

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"term": self.record.study.terms, **self._figures()})

    def glance(self) -> pd.DataFrame:
        record, study, held = self.record, self.record.study, self.record.held
        classes = held.kind.classes
        row = {
            "n_obs": len(held.census.y),
            "n_dropped": study.account.dropped,
            "n_units": held.census.units,
            "n_tests": len(study.terms),
            "response": study.response,
            "event": classes[1] if len(classes) == 2 else None,
            "learner": study.learners[0],
            "reduced_learner": study.learners[1],
            "criterion": record.measure.name,
            "method": record.settings.method,
            "folds": held.fold_count,
            "repeats": held.repeats,
            "tau": record.tau,
            "variance": record.variance,
            "alpha": record.settings.alpha,
            "adjust": record.settings.adjust,
            "seed": study.seed,
            "df": record.effects.df,
            "margin": record.settings.margin,
        }
        return pd.DataFrame([row | held.facts(study.account)])

    def sentence(self) -> str:
        return words.sentence(self.record)

    def cautions(self) -> list[str]:
        return words.cautions(self.record)

    def name(self) -> str:
        return self.record.method.name if self.record.study.shapley is None else "Shapley"

    def setting(self) -> list[str]:
        return [*words.lead(self.record), *words.setting(self.record)]

    def plots(self) -> dict[str, Callable[..., Any]]:
        kinds = {kind: partial(draw, self.record) for kind, draw in plots.KINDS.items()}
        if self.record.study.shapley is not None:
            del kinds["zips"]
        return dict(kinds)

    def _table(self) -> Table:
        record, figures = self.record, self._figures()
        study, alpha, random = record.study, record.settings.alpha, record.method.random
        legend = words.legend(record)
        starred = "p_adjusted" if record.adjusts else "p_value"

        def column(key: str, header: str, kind: Kind = "number", shown: bool = True) -> Column:
            values = figures[key]
            if key not in ("estimate", "score_full", "score_reduced"):
                values = np.where(study.same_model, np.nan, values)
            return Column(
                key,
                header,
                values.tolist(),
                kind,
                shown,
                unit="gain" if kind == "number" else None,
                evidence=figures["p_adjusted"].tolist() if key == starred else None,
                note=legend.get(key, ""),
            )

        # The scores take the room of the statistic, unless a random split hides their difference.
        statistic = "z" if np.isinf(record.effects.df) else "t"
        stability = column("stability", "% reject", "integer", shown=random)
        reduced, full = ("Reduced", "Full") if study.shapley is None else ("Before", "After")
        columns = [
            Column("term", "Term", study.terms, "text"),
            column("score_reduced", reduced, shown=not random),
            column("score_full", full, shown=not random),
            column("estimate", "Gain"),
            column("std_error", "SE"),
            column("conf_low", percent(alpha / 2)),
            column("conf_high", percent(1 - alpha / 2)),
            column("statistic", statistic, "statistic", shown=random or not record.adjusts),
            column("p_value", "p-value", "p"),
            column("p_adjusted", "Adj. p", "p", shown=record.adjusts),
            replace(stability, values=[100 * share for share in stability.values]),
        ]
        return Table(columns, "p_value")

    def short(self) -> Report:
        record = self.record
        notes = [*words.whole_gain(record), *words.not_significant(record), *words.setting(record)]
        return Report(words.title(record), words.lead(record), self._table(), notes)

    def long(self) -> Report:
        report = self.short()
        term, *others = report.table.columns
        keys = ("score_reduced", "score_full", "statistic")
        hidden = [replace(c, shown=True) for c in others if c.key in keys and not c.shown]
        appendix = [Table([term, *hidden])] if hidden else []
        scores = "Reduced and Full" if self.record.study.shapley is None else "The scores"
        note = f"{scores} are the held-out {self.record.measure.label} on whole folds."
        if self.record.held.repeats > 1:
            note += " The folds are those of the first repeat."
        notes = [*report.notes, note, self.sentence()]
        return replace(report, appendix=[*appendix, self._folds()], notes=notes)

    def _folds(self) -> Table:
        record, held = self.record, self.record.held
        sizes, own = plots.fold_sizes(record)
        columns = [
            Column("fold", "Fold", [str(fold + 1) for fold in range(len(sizes))], "text"),
            Column("size", "Rows" if held.cluster is None else "Clusters", sizes, "integer"),
            Column("own", "Scored by one model alone", own, "integer", shown=any(own)),
        ]
        if len(record.study.terms) == 1:
            scorer, pair = (
                record.study.scorer(record.method, record.measure),
                record.study.contrasts,
            )
            means = np.array([scores.mean for scores in scorer.folds(0)])
            for header, models in (("Reduced", pair.reduced), ("Full", pair.full)):
                scores = record.score(means[:, models[0, 0]]).tolist()
                columns.append(Column(header, header, scores, unit="score"))
        return Table(columns)
