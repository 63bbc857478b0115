"""The result of `importance`, and the tables of its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipinf.association import plots, tables, words
from zipinf.association.record import ImportanceRecord
from zipinf.comparison.zipper.report import ZipperResult
from zipinf.errors import ZipinfError
from zipinf.report.model import Report, Table
from zipinf.report.result import Result, only


@dataclass(frozen=True, repr=False, eq=False)
class ImportanceResult(Result):
    """The result of :func:`importance`.

    ``effects()`` says which way each term acts, and by how much. ``tidy()`` has a row for each
    term, with the columns ``term``, ``estimate``, ``conf_low``, ``conf_high``, ``p_value``,
    ``p_adjusted`` and ``shape``. The estimate and its interval are :func:`zipper`'s gain in
    prediction. The p-value is that of the test of whether the term matters at all, so it can be
    small when the interval covers 0. ``shape`` names the family of directions with the most
    evidence: ``"line"``, ``"curve"``, ``"interaction"`` or ``"learned"``.

    The kinds of plot are ``"effects"`` (a forest plot) and ``"estimates"`` (the gains), which take
    ``labels=``, and ``"curve"`` and ``"residuals"``, which take ``term=``.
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

    def effects(self) -> pd.DataFrame:
        """A row for each number, each level against its reference, and each interaction.

        A spline or a polynomial has one row, for its upper against its lower quartile. With a
        flexible learner the effect is the average slope. With ``treatment=`` it is the treatment's
        effect within each level, or each third of a number.

        Returns
        -------
        DataFrame
            ``term``, ``contrast`` (R's name for it), ``scale``, ``effect``, ``conf_low``,
            ``conf_high`` and ``p_value``. The p-value is that of the one effect, is not adjusted,
            and agrees with the interval.

        Examples
        --------
        >>> found = zi.importance("siri ~ abdomen + wrist", fat).effects()
        >>> found[["contrast", "scale", "effect"]].round(2)
          contrast       scale  effect
        0  abdomen  difference    0.75
        1    wrist  difference   -2.29
        """
        record = self.record
        if not record.effects:
            raise ZipinfError("This result was stored without effects. Run importance() again.")
        figures = record.effect_figures
        terms = np.array(record.gains.fits.terms, object)[figures["owner"]]
        named = {"term": terms, "contrast": figures["contrast"], "scale": record.scale}
        numbers = {key: figures[key] for key in ("effect", "conf_low", "conf_high", "p_value")}
        return pd.DataFrame(named | numbers)

    def _tidy(self) -> pd.DataFrame:
        record = self.record
        return pd.DataFrame(
            {"term": record.gains.fits.terms, **record.figures, "shape": record.shapes}
        )

    def _glance(self) -> pd.DataFrame:
        row = ZipperResult(self.record.gains)._glance()
        row = row.drop(columns=["reduced_learner", "tau", "variance", "df"])
        row = row.assign(method="importance", test=self.record.test)
        if (average := self.record.average) is None:
            return row
        return row.assign(
            effect=average.estimate,
            effect_low=average.low,
            effect_high=average.high,
            effect_p_value=average.p_value,
            p_variation=self.record.variation,
        )

    def _sentence(self) -> str:
        return words.sentence(self.record) + self.record.gains.fits.account.pooling

    def _brief(self) -> list[str]:
        return words.brief(self.record)

    def _cautions(self) -> list[str]:
        return words.cautions(self.record)

    def _cautions_on(self, plot: str) -> list[str]:
        of_gains = words.gain_cautions(self.record) if plot == "estimates" else []
        return list(dict.fromkeys([*self._cautions(), *of_gains]))

    def _name(self) -> str:
        return "Importance"

    def _setting(self) -> list[str]:
        return [*words.lead(self.record), *words.setting(self.record)]

    def _plots(self) -> dict[str, Callable[..., Any]]:
        return {kind: partial(draw, self.record) for kind, draw in plots.kinds(self.record).items()}

    def _entries(self) -> dict[str, Table]:
        return {"": tables.by_term(self.record)}

    def _short(self) -> Report:
        record = self.record
        table = tables.by_effect(record) if record.has_effects else tables.by_term(record)
        notes = [*words.on_effects(record), *words.advice(record), *words.setting(record)]
        return Report(words.title(record), words.lead(record), table, notes)

    def _long(self) -> Report:
        record = self.record
        report, gains = self._short(), ZipperResult(record.gains)._short().table
        shown = ("term", "score_reduced", "score_full", "estimate", "conf_low", "conf_high")
        columns = [c for c in gains.columns if c.key in (*shown, "p_value")]
        columns = [replace(column, shown=True, evidence=None) for column in columns]
        columns[-1] = replace(columns[-1], header="Zipper p")
        notes = [*report.notes, *words.on_gains(record), self._sentence()]
        return replace(report, appendix=[replace(gains, columns=columns)], notes=notes)
