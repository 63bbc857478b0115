"""A fitted model, and its report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zipinf import checks
from zipinf.checks import Array
from zipinf.errors import ArgumentError, warn
from zipinf.learners.linear.hazards import Hazards
from zipinf.modelling import words
from zipinf.modelling.record import Coefficient, ModelRecord
from zipinf.report import plots
from zipinf.report.model import Column, Report, Table
from zipinf.report.numbers import names, percent, plain
from zipinf.report.result import Result
from zipinf.sample.words import words_for
from zipinf.tables import table as tables


@dataclass(frozen=True, repr=False, eq=False)
class FittedModel(Result):
    """The result of :func:`fit`.

    For a linear model, ``tidy()`` has the columns ``term``, ``estimate``, ``std_error``,
    ``conf_low``, ``conf_high`` and ``p_value``, on the scale of the link. For a model with no
    equation it has no rows.

    The kinds of plot are ``"coefficients"``, and ``"spread"`` for that of its own predictions.
    """

    record: ModelRecord
    _family = "fitted"
    _headline = "estimate"

    def predict(self, data: Any, horizon: float | None = None) -> Array:
        """The mean, the event's probability, or the risk by the horizon, for each row of a table.

        The table needs no response, and one row may be a dict. Three or more classes get a column
        each. A row that cannot be predicted is NaN, with a warning that says why.

        Examples
        --------
        >>> model = zi.fit("siri ~ abdomen", fat)
        >>> model.predict({"abdomen": [90, 100]}).round(1).tolist()
        [17.5, 23.9]
        """
        model = self.record.model
        horizon = model.horizon(None if horizon is None else checks.horizon(horizon))
        is_one_row = isinstance(data, Mapping | pd.Series) and not any(
            map(np.ndim, dict(data).values())
        )
        data = tables.Table(pd.DataFrame([dict(data)]) if is_one_row else data)
        rows, usable = model.spec.build(data)
        if usable.all():
            return model.predict(rows, horizon)
        warn(f"{model.explain(data, usable)} They are NaN.")
        predictions = np.full((len(usable), *model.kind.prediction_shape), np.nan)
        if usable.any():
            predictions[usable] = model.predict(rows.among(np.flatnonzero(usable)), horizon)
        return predictions

    def baseline(self) -> pd.DataFrame:
        """For a Cox model, the cumulative hazard at each event's time, where every column is 0.

        With competing risks there is a column for each cause.
        """
        predictor = self.record.model.fitted.predictor
        if not isinstance(predictor, Hazards):
            raise ArgumentError("Only a Cox model has a baseline hazard.")
        hazards = predictor.jumps.cumsum(axis=1).T * np.exp(-predictor.slopes @ predictor.centre)
        times = pd.Index(predictor.times, name="time")
        return pd.DataFrame(hazards, times, list(self.record.causes or ["hazard"]))

    def _tidy(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.record.coefficients), columns=Coefficient._fields)

    def _glance(self) -> pd.DataFrame:
        record, classes = self.record, self.record.model.kind.classes
        row = {
            "n_obs": record.rows,
            "n_dropped": record.account.dropped,
            "n_units": record.units,
            "response": record.model.response,
            "event": classes[1] if len(classes) == 2 else None,
            "learner": record.learner,
            "alpha": record.alpha,
            "seed": record.seed,
        }
        return pd.DataFrame([row | record.facts])

    def _sentence(self) -> str:
        return words.sentence(self.record) + self.record.account.pooling

    def _brief(self) -> list[str]:
        return words.brief(self.record)

    def _cautions(self) -> list[str]:
        return [*self.record.account.cautions, *self.record.cautions]

    def _name(self) -> str:
        return self.record.model.response

    def _setting(self) -> list[str]:
        return [*words.lead(self.record), *words.setting(self.record)]

    def _plots(self) -> dict[str, Callable[..., Any]]:
        has_intervals = self._tidy().conf_low.notna().any()
        kinds: dict[str, Callable[..., Any]] = (
            {"coefficients": self._forest} if has_intervals else {}
        )
        return kinds | {"spread": self._spread}

    def _forest(self, ax: Any, labels: dict[str, str] | None = None) -> Any:
        known, alpha = self._tidy().dropna(subset="conf_low"), self.record.alpha
        slopes = known[~known.term.str.endswith("(Intercept)")]
        known = slopes if len(slopes) else known
        shown = known.nsmallest(plots.MOST_ROWS, "p_value").sort_index()
        terms = [(labels or {}).get(term, term) for term in shown.term]
        figures = shown[["estimate", "conf_low", "conf_high"]].to_numpy().T
        xlabel, found = (
            f"Coefficient, with {percent(1 - alpha)} interval",
            shown.p_value.to_numpy() <= alpha,
        )
        return plots.forest(
            ax, terms, len(known), figures, found, xlabel, plots.verdicts(False, alpha), False
        )

    def _spread(self, ax: Any) -> Any:
        model, spread = self.record.model, self.record.spread
        labels = model.kind.classes if spread.shape[1] > 1 else [model.response]
        series = {name: (own, np.arange(101)) for name, own in zip(labels, spread.T, strict=True)}
        xlabel = f"Prediction{words_for(model.kind).when}, for the training rows"
        return plots.curves(ax, series, xlabel, "Rows at or below it (%)")

    def _equation(self) -> Table:
        found, alpha = self._tidy(), self.record.alpha
        reach = (found.conf_high - found.conf_low).to_numpy(float) / 2
        # An estimate gets four digits at least, so that a prediction by hand comes out right.
        digits = (np.fmin(found.estimate.abs(), reach) / 100).tolist()
        tested = bool(np.isfinite(reach).any())

        ends = ("conf_low", "conf_high") if tested else None

        def figure(key: str, header: str, resolution: list[float], shown: bool) -> Column:
            return Column(key, header, found[key].tolist(), shown=shown, resolution=resolution)

        return Table(
            [
                Column("term", "Term", found.term.tolist(), "text"),
                replace(figure("estimate", "Estimate", digits, True), ends=ends),
                figure("std_error", "SE", (reach / 5).tolist(), False),
                figure("conf_low", percent(alpha / 2), (reach / 5).tolist(), tested),
                figure("conf_high", percent(1 - alpha / 2), (reach / 5).tolist(), tested),
                Column(
                    "p_value",
                    "p-value",
                    found.p_value.tolist(),
                    "p",
                    tested,
                    evidence=found.p_value.tolist(),
                ),
            ],
            level=1 - alpha,
        )

    def _inputs(self) -> Table:
        variables = self.record.model.spec.variables
        held = [
            f"{plain(one.low)} to {plain(one.high)}"
            if one.kind == "numbers"
            else names(one.levels) or one.kind
            for one in variables
        ]
        return Table(
            [
                Column("variable", "Variable", [one.name for one in variables] or ["None"], "text"),
                Column("values", "In the training table", held or [""], "text"),
            ]
        )

    def _short(self) -> Report:
        record = self.record
        table = self._equation() if record.coefficients else self._inputs()
        notes = [*words.equation(record), *words.setting(record)]
        return Report(f"Fitted model of {record.model.response}", words.lead(record), table, notes)

    def _long(self) -> Report:
        report = self._short()
        appendix = [self._inputs()] if self.record.coefficients else []
        return replace(report, appendix=appendix, notes=[*report.notes, self._sentence()])
