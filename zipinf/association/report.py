"""The result of `importance`, and the tables of its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipinf.association import plots, words
from zipinf.association.record import ImportanceRecord
from zipinf.comparison.zipper.report import ZipperResult
from zipinf.report.model import Column, Report, Table
from zipinf.report.numbers import percent
from zipinf.report.result import Result, only


@dataclass(frozen=True, repr=False, eq=False)
class ImportanceResult(Result):
    """The result of :func:`importance`.

    ``tidy()`` has the columns ``term``, ``estimate``, ``conf_low``, ``conf_high``, ``p_value``,
    ``p_adjusted`` and ``shape``. The estimate and its interval are :func:`zipper`'s gain in
    prediction. The p-value is that of the test of whether the term matters at all, so it can be
    small when the interval covers 0. ``shape`` names the family of directions with the most
    evidence: ``"line"``, ``"curve"``, ``"interaction"`` or ``"learned"``.

    The kinds of plot are ``"estimates"``, which takes ``labels=``, and ``"residuals"``, which
    takes ``term=``.
    """

    record: ImportanceRecord
    _family = "tests"
    _headline = "p_value"

    @property
    def estimate(self) -> float:
        """The gain in the criterion, for a single test."""
        return only(self.record.gains.tests.estimate, "estimate")

    @property
    def p_value(self) -> float:
        """The p-value, for a single test."""
        return only(self.record.p_value, "p_value")

    @property
    def shape(self) -> str:
        """The family of directions with the most evidence, for a single test."""
        only(self.record.p_value, "shape")
        return self.record.shapes[0]

    def _tidy(self) -> pd.DataFrame:
        record = self.record
        return pd.DataFrame(
            {"term": record.gains.fits.terms, **record.figures, "shape": record.shapes}
        )

    def _glance(self) -> pd.DataFrame:
        row = ZipperResult(self.record.gains)._glance()
        row = row.drop(columns=["reduced_learner", "tau", "variance", "df"])
        return row.assign(method="importance", test=self.record.test)

    def _sentence(self) -> str:
        return words.sentence(self.record)

    def _cautions(self) -> list[str]:
        return words.cautions(self.record)

    def _name(self) -> str:
        return "Importance"

    def _setting(self) -> list[str]:
        return [*words.lead(self.record), *words.setting(self.record)]

    def _plots(self) -> dict[str, Callable[..., Any]]:
        return {kind: partial(draw, self.record) for kind, draw in plots.KINDS.items()}

    def _table(self) -> Table:
        record, gains = self.record, self.record.gains
        figures, legend, alpha = record.figures, words.legend(record), gains.settings.alpha
        starred = "p_adjusted" if gains.adjusts else "p_value"

        def gain(key: str, header: str) -> Column:
            values = figures[key]
            if key != "estimate":
                values = np.where(gains.fits.same_model, np.nan, values)
            return Column(key, header, values.tolist(), unit="gain", note=legend[key])

        def p_value(key: str, header: str, shown: bool) -> Column:
            values = np.where(record.tested, figures[key], np.nan).tolist()
            evidence = figures["p_adjusted"].tolist() if key == starred else None
            return Column(key, header, values, "p", shown, evidence=evidence, note=legend[key])

        shapes = np.where(figures["p_adjusted"] <= alpha, record.shapes, "").tolist()
        has_shapes = record.test == "flexible" and any(shapes)
        columns = [
            Column("term", "Term", gains.fits.terms, "text"),
            gain("estimate", "Gain"),
            gain("conf_low", percent(alpha / 2)),
            gain("conf_high", percent(1 - alpha / 2)),
            p_value("p_value", "p-value", shown=True),
            p_value("p_adjusted", "Adj. p", shown=gains.adjusts),
            Column("shape", "Shape", shapes, "text", has_shapes, note=legend["shape"]),
        ]
        return Table(columns, "p_value")

    def _short(self) -> Report:
        record = self.record
        notes = [*words.not_significant(record), *words.setting(record)]
        return Report(words.TITLE, words.lead(record), self._table(), notes)

    def _long(self) -> Report:
        report, gains = self._short(), ZipperResult(self.record.gains)._short().table
        shown = ("term", "score_reduced", "score_full", "estimate", "std_error", "p_value")
        columns = [replace(c, shown=True, evidence=None) for c in gains.columns if c.key in shown]
        columns[-1] = replace(columns[-1], header="Zipper p")
        note = (
            f"Reduced and Full are the held-out {self.record.gains.measure.label}. Zipper p tests "
            "whether the gain is above 0, and is not adjusted."
        )
        notes = [*report.notes, note, self._sentence()]
        return replace(report, appendix=[Table(columns, "p_value")], notes=notes)
