"""The result of `zipper`, and the tables of its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison.gains import FIGURES
from zipinf.comparison.zipper import plots, words
from zipinf.comparison.zipper.cautions import cautions
from zipinf.comparison.zipper.record import ZipperRecord, retest
from zipinf.report.model import Column, Kind, Report, Table
from zipinf.report.numbers import in_one_unit, percent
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
    _family = "tests"
    _headline = "p_value"

    @property
    def estimate(self) -> float:
        """The gain in the criterion, for a single test."""
        return only(self.record.tests.estimate, "estimate")

    @property
    def statistic(self) -> float:
        """The test statistic, for a single test."""
        return only(self.record.tests.statistic, "statistic")

    @property
    def p_value(self) -> float:
        """The one-sided p-value, for a single test."""
        return only(self.record.tests.p_value, "p_value")

    @property
    def tau(self) -> float:
        """The overlap τ. Where each test chose its own, as ``tidy()`` shows, their median."""
        return self.record.tau

    def predictions(self, repeat: int = 1) -> pd.DataFrame:
        """The held-out predictions, with a column for each model, on the rows that were scored.

        For two classes they are the event's probability. For more, each model has a column for
        each class. For times they are the risk by the horizon, and for counts the expected count.
        Where the folds were drawn several times, `repeat` says which draw, from 1.
        With ``each="shapley"`` there is a column for each subset, unless they are too many.
        Of imputed tables, they are the first's.

        Examples
        --------
        >>> zi.zipper("siri ~ age + abdomen", fat).predictions().columns.tolist()
        ['full', 'without age', 'without abdomen']
        """
        held, fits = self.record.held, self.record.fits
        number = checks.count("repeat", repeat, 1, held.splits.repeats)
        if fits.shapley is not None and fits.shapley.predictions is not None:
            held = replace(held, predictions=fits.shapley.predictions)
        return held.frame(number - 1, words.model_names(fits), fits.rows.index())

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

    def _figures(self) -> dict[str, Array]:
        found = self.record.tests
        figures = {name: getattr(found, name) for name in (*FIGURES, "stability")}
        figures["score_full"] = self.record.score(found.losses.full)
        figures["score_reduced"] = self.record.score(found.losses.reduced)
        return figures

    def _tidy(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"term": self.record.fits.terms, **self._figures(), "tau": self.record.overlaps}
        )

    def _glance(self) -> pd.DataFrame:
        record, fits, held = self.record, self.record.fits, self.record.held
        classes = held.kind.classes
        row = {
            "n_obs": len(held.census.y),
            "n_dropped": fits.account.dropped,
            "n_units": held.census.units,
            "n_tests": len(fits.terms),
            "response": fits.response,
            "event": classes[1] if len(classes) == 2 else None,
            "learner": fits.learners[0],
            "reduced_learner": fits.learners[1],
            "criterion": record.measure.name,
            "method": record.settings.method,
            "folds": held.splits.folds,
            "repeats": held.splits.repeats,
            "tau": record.tau,
            "variance": record.variance,
            "alpha": record.settings.alpha,
            "adjust": record.settings.adjust,
            "seed": fits.seed,
            "df": record.tests.df,
            "margin": record.settings.margin,
        }
        return pd.DataFrame([row | held.facts(fits.account)])

    def _sentence(self) -> str:
        return words.sentence(self.record) + self.record.fits.account.pooling

    def _brief(self) -> list[str]:
        return words.brief(self.record)

    def _cautions(self) -> list[str]:
        return cautions(self.record)

    def _name(self) -> str:
        return self.record.method.name if self.record.fits.shapley is None else "Shapley"

    def _setting(self) -> list[str]:
        return [*words.lead(self.record), *words.setting(self.record)]

    def _plots(self) -> dict[str, Callable[..., Any]]:
        kinds = {kind: partial(draw, self.record) for kind, draw in plots.KINDS.items()}
        serial, shapley = self.record.held.units.serial, self.record.fits.shapley is not None
        if serial or shapley:
            del kinds["zips"]
        if serial and not shapley:
            kinds["cumulative"] = partial(plots.cumulative, self.record)
        return dict(kinds)

    def _table(self) -> Table:
        record, figures = self.record, self._figures()
        fits, alpha, random = record.fits, record.settings.alpha, record.method.random
        legend, glosses = words.legend(record), words.glosses(record)
        own = in_one_unit(np.where(fits.same_model, np.nan, figures["std_error"]))
        resolutions = dict.fromkeys(["estimate", "std_error", "conf_low", "conf_high"], own)
        resolutions |= dict.fromkeys(["score_full", "score_reduced"], [max(own)] * len(own))
        starred = "p_adjusted" if record.adjusts else "p_value"

        def column(key: str, header: str, kind: Kind = "number", shown: bool = True) -> Column:
            values = figures[key]
            if key not in ("estimate", "score_full", "score_reduced"):
                values = np.where(fits.same_model, np.nan, values)
            return Column(
                key,
                header,
                values.tolist(),
                kind,
                shown,
                resolution=resolutions.get(key),
                ends=("conf_low", "conf_high") if key == "estimate" else None,
                evidence=figures["p_adjusted"].tolist() if key == starred else None,
                note=legend.get(key, ""),
                gloss=glosses.get(key),
                exported=key != "std_error",
            )

        # The scores take the room of the statistic, unless a random split hides their difference.
        statistic = "z" if np.isinf(record.tests.df) else "t"
        stability = column("stability", "% reject", "integer", shown=random)
        reduced, full = ("Reduced", "Full") if fits.shapley is None else ("Before", "After")
        columns = [
            Column("term", "Term", fits.terms, "text"),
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
        return Table(columns, "p_value", level=1 - alpha)

    def _short(self) -> Report:
        record = self.record
        notes = [*words.whole_gain(record), *words.not_significant(record), *words.setting(record)]
        return Report(words.title(record), words.lead(record), self._table(), notes)

    def _long(self) -> Report:
        report = self._short()
        term, *others = report.table.columns
        keys = ("score_reduced", "score_full", "statistic")
        hidden = [replace(c, shown=True) for c in others if c.key in keys and not c.shown]
        appendix = [Table([term, *hidden])] if hidden else []
        scores = "Reduced and Full" if self.record.fits.shapley is None else "The scores"
        note = f"{scores} are the held-out {self.record.measure.label} on whole folds."
        if self.record.held.splits.repeats > 1:
            note += " The folds are those of the first repeat."
        notes = [*report.notes, note, self._sentence()]
        return replace(report, appendix=[*appendix, self._folds()], notes=notes)

    def _folds(self) -> Table:
        record, held = self.record, self.record.held
        sizes, own = plots.fold_sizes(record)
        columns = [
            Column("fold", "Fold", [str(fold + 1) for fold in range(len(sizes))], "text"),
            Column("size", f"{held.units.noun.capitalize()}s", sizes, "integer"),
            Column("own", "Scored by one model alone", own, "integer", shown=any(own)),
        ]
        if len(record.fits.terms) == 1:
            scorer, pair = (
                record.fits.scorer(record.method, record.measure),
                record.fits.contrasts,
            )
            means = np.array([scores.mean for scores in scorer.folds(0)])
            for header, models in (("Reduced", pair.reduced), ("Full", pair.full)):
                scores = record.score(means[:, models[0, 0]]).tolist()
                columns.append(Column(header, header, scores, unit="score"))
        return Table(columns)
