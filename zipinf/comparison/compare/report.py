"""The result of `compare`, and its table as a journal would print it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.comparison.compare import plots, words
from zipinf.comparison.compare.record import CompareRecord, Part
from zipinf.comparison.compare.standings import Standings
from zipinf.errors import ArgumentError
from zipinf.report.model import Column, Report, Table
from zipinf.report.numbers import in_one_unit, names, percent
from zipinf.report.result import Result

_TESTS = ("gain", "gain_low", "gain_high", "p_value", "p_adjusted")
_FIGURES = ("value", "conf_low", "conf_high", *_TESTS, "could_be_best")


def _stacked(chosen: Sequence[Standings]) -> dict[str, Array]:
    return {key: np.concatenate([getattr(one, key) for one in chosen]) for key in _FIGURES}


def _verdicts(standings: Standings) -> list[str]:
    if not standings.has_gains:
        return [""] * len(standings.value)
    word = "yes" if standings.could_be_best.sum() == 1 else "maybe"
    return [word if could else "no" for could in standings.could_be_best]


@dataclass(frozen=True, repr=False, eq=False)
class CompareResult(Result):
    """The result of :func:`compare`.

    ``tidy()`` has a row for each criterion and model, and the columns ``model``, ``criterion``,
    ``value``, ``conf_low``, ``conf_high``, ``gain``, ``gain_low``, ``gain_high``, ``p_value``,
    ``p_adjusted`` and ``could_be_best``. A positive gain favours the model over the reference,
    whose own row has a gain of 0 and no test. The figures of calibration have no gains. ``by=``
    adds the column ``group``, and several horizons add ``horizon``.

    The kinds of plot are ``"scores"`` and ``"gains"``, which take ``criterion=``; for classes,
    ``"roc"``, ``"calibration"`` and ``"decision"``; and for numbers, ``"observed"`` and
    ``"calibration"``. All take ``models=`` and ``labels=``, and ``horizon=`` and ``group=`` to
    choose among several.
    """

    record: CompareRecord
    _family = "models"
    _headline = "value"

    def predictions(self, repeat: int = 1, horizon: float | None = None) -> pd.DataFrame:
        """The held-out predictions that were scored: a column for each model, on those rows.

        For two classes they are the event's probability. For more, each model has a column for
        each class. Where the scores are means over several draws of the folds, `repeat` says which
        draw, from 1. Of several horizons, the default is the first. Of imputed tables,
        they are the first's.

        Examples
        --------
        >>> result = zi.compare({"Tape": "siri ~ abdomen"}, fat, criteria="mae")
        >>> error = (result.predictions().Tape - fat.siri).abs().mean()
        >>> bool(np.isclose(error, result.tidy().value[0]))
        True
        """
        record = self.record.select(horizon)
        if record.blended and repeat != 1:
            raise ArgumentError(
                f"These predictions are each row's mean over all {record.draws} repeats, so there "
                "is one set of them. Leave out repeat=."
            )
        number = checks.count("repeat", repeat, 1, record.held.splits.repeats)
        return record.held.frame(number - 1, record.names, record.rows.index())

    @property
    def _blocks(self) -> list[tuple[Part, Standings]]:
        """Those of the table, each with a row for every model."""
        return [(part, one) for part in self.record.shown for one in part.standings]

    def _tidy(self) -> pd.DataFrame:
        record, models = self.record, self.record.names
        keys: dict[str, list[Any]] = {"model": models * len(self._blocks)}
        keys["criterion"] = [one.measure.name for _, one in self._blocks for _ in models]
        if record.by is not None:
            keys["group"] = [part.group for part, _ in self._blocks for _ in models]
        if len(record.horizons) > 1:
            keys["horizon"] = [part.horizon for part, _ in self._blocks for _ in models]
        return pd.DataFrame(keys | _stacked([one for _, one in self._blocks]))

    def _glance(self) -> pd.DataFrame:
        record, held = self.record, self.record.held
        classes = held.kind.classes
        row = {
            "n_obs": len(held.census.y),
            "n_dropped": record.account.dropped,
            "n_units": held.census.units,
            "n_models": len(record.models),
            "response": record.response,
            "event": classes[1] if len(classes) == 2 else None,
            "reference": record.names[record.reference],
            "folds": held.splits.folds,
            "repeats": record.draws,
            "alpha": record.alpha,
            "adjust": record.adjust,
            "seed": record.seed,
        }
        return pd.DataFrame([row | held.facts(record.account)])

    def _sentence(self) -> str:
        return words.sentence(self.record) + self.record.account.pooling

    def _brief(self) -> list[str]:
        return words.brief(self.record)

    def _cautions(self) -> list[str]:
        return words.cautions(self.record)

    def _name(self) -> str:
        return self.record.response

    def _setting(self) -> list[str]:
        return [*words.lead(self.record), *words.setting(self.record)]

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw on `ax` or on a new figure, which is neither shown nor closed."""
        part = self.record.select(options.pop("horizon", None), options.pop("group", None))
        return Result.plot(CompareResult(part), kind, ax, **options)

    def _plots(self) -> dict[str, Callable[..., Any]]:
        return {kind: partial(draw, self.record) for kind, draw in plots.kinds(self.record).items()}

    def _entries(self) -> dict[str, Table]:
        return {
            one.measure.label + self._where(part): self._table([(part, one)])
            for part, one in self._blocks
        }

    def _where(self, part: Part) -> str:
        return "" if part.group is None else f", {self.record.by} = {part.group}"

    def _table(self, blocks: Sequence[tuple[Part, Standings]]) -> Table:
        record, chosen = self.record, [one for _, one in blocks]
        figures, legend = _stacked(chosen), words.legend(record)
        several = len(record.models) > 1 and any(one.has_gains for one in chosen)
        untested = np.concatenate([part.same[record.reference] for part, _ in blocks])
        for key in _TESTS:
            figures[key] = np.where(untested, np.nan, figures[key])
        values = {key: column.tolist() for key, column in figures.items()}
        interval = f"({percent(1 - record.alpha)} CI)"
        low, high = percent(record.alpha / 2), percent(1 - record.alpha / 2)
        score = words.heading(chosen[0]) if len(self._blocks) == 1 else "Score"

        def figure(key: str, header: str, shown: bool, limits: Any = None) -> Column:
            ends = (
                ("gain_low", "gain_high") if key.startswith("gain") else ("conf_low", "conf_high")
            )
            widths = np.split(figures[ends[1]] - figures[ends[0]], len(chosen))
            resolution = [one for own in widths for one in in_one_unit(own / 2)]
            column = Column(key, header, values[key], "number", shown, limits=limits)
            return replace(column, resolution=resolution)

        def test(key: str, header: str, shown: bool) -> Column:
            evidence = values["p_adjusted"] if shown else None
            return Column(key, header, values[key], "p", shown, evidence=evidence)

        verdicts = [word for one in chosen for word in _verdicts(one)]
        columns = [
            Column("model", "Model", record.names * len(chosen), "text"),
            figure("value", f"{score} {interval}", True, (values["conf_low"], values["conf_high"])),
            figure("conf_low", low, False),
            figure("conf_high", high, False),
            figure("gain", f"Gain {interval}", several, (values["gain_low"], values["gain_high"])),
            figure("gain_low", f"Gain, {low}", False),
            figure("gain_high", f"Gain, {high}", False),
            test("p_value", "p-value", several and not record.adjusts),
            test("p_adjusted", "Adj. p", several and record.adjusts),
            Column("could_be_best", "Best?", verdicts, "text", several),
        ]
        glosses = words.glosses(record)
        columns = [
            replace(one, note=legend.get(one.key, ""), gloss=glosses.get(one.key))
            for one in columns
        ]
        return Table(columns, sections=self._sections(blocks))

    def _sections(self, blocks: Sequence[tuple[Part, Standings]]) -> list[str] | None:
        if len(blocks) == 1 and self.record.by is None:
            return None
        return [
            words.heading(one) + self._where(part)
            for part, one in blocks
            for _ in self.record.models
        ]

    def _short(self) -> Report:
        record = self.record
        how = "Held-out" if record.cross_validated else "Validated"
        title = f"{how} performance in predicting {record.response}"
        return Report(title, words.lead(record), self._table(self._blocks), words.setting(record))

    def _long(self) -> Report:
        record, report = self.record, self._short()
        appendix = [self._details(part, one) for part, one in self._blocks if one.has_gains]
        appendix = [table for table in appendix if len(table.columns) > 1]
        if len(record.models) > words.MOST_LISTED:
            columns = [
                Column("model", "Model", record.names, "text"),
                Column("learner", "Learner", [model.learner for model in record.models], "text"),
                Column("formula", "Formula", [model.formula for model in record.models], "text"),
            ]
            appendix.append(Table(columns))
        notes = [*report.notes, *words.methods(record), self._sentence()]
        return replace(report, appendix=appendix, notes=notes)

    def _details(self, part: Part, standings: Standings) -> Table:
        record = self.record.only(part)
        columns = [
            Column("criterion", words.heading(standings) + self._where(part), record.names, "text")
        ]
        if standings.within_folds is not None and record.cross_validated:
            columns.append(Column("within_folds", "Within folds", standings.within_folds.tolist()))
        if len(record.models) > 1:
            p_values = np.where(record.same[record.reference], np.nan, standings.p_value)
            models = np.array(record.names, object)
            rivals = [names(models[beaten].tolist(), 2) for beaten in standings.beaten_by]
            columns.append(Column("unadjusted", "Unadjusted p", p_values.tolist(), "p"))
            columns.append(Column("beaten_by", "Beaten by", rivals, "text"))
        return Table(columns)
