"""The result of a power calculation, and its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from zipinf.comparison.methods import METHODS
from zipinf.comparison.power_curve import POWER_METHODS, plot_power
from zipinf.planning.power.record import PowerRecord
from zipinf.report.advice import Advice
from zipinf.report.model import Column, Math, Report, Table
from zipinf.report.numbers import counted, percent
from zipinf.report.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class PowerResult(Result):
    """The result of :func:`power` or :func:`sample_size`.

    ``tidy()`` has the columns ``n``, ``tau`` and ``power``. The kinds of plot are ``"n"`` and
    ``"tau"``: power against each.
    """

    record: PowerRecord
    _family = "power"
    _headline = "power"

    @property
    def n(self) -> Any:
        """The sample size, or a tuple if there are several."""
        sizes = self.record.sizes
        return sizes if len(sizes) > 1 else sizes[0]

    @property
    def power(self) -> Any:
        """The power, or a tuple if there are several sample sizes."""
        powers = self.record.powers
        return powers if len(powers) > 1 else powers[0]

    def _tidy(self) -> pd.DataFrame:
        record = self.record
        return pd.DataFrame({"n": record.sizes, "tau": record.overlaps, "power": record.powers})

    def _glance(self) -> pd.DataFrame:
        plan, effect = self.record.plan, self.record.plan.effect
        row = {
            "effect": effect.gain,
            "sd_full": effect.sd_full,
            "sd_reduced": effect.sd_reduced,
            "sd_difference": effect.sd_difference,
            "extra_columns": effect.extra_columns,
            "method": plan.method,
            "variance": plan.variance,
            "alpha": plan.alpha,
            "target": self.record.target,
        }
        return pd.DataFrame([row])

    def _assumptions(self) -> str:
        effect = self.record.plan.effect
        return (
            f"ψ = {effect.gain:.3g}, σ = {effect.sd_full:.3g}, σ_S = {effect.sd_reduced:.3g} and "
            f"η = {effect.sd_difference:.3g}"
        )

    def _sentence(self) -> str:
        record, plan = self.record, self.record.plan
        return (
            f'By its large-sample power function, the "{plan.method}" test '
            f"({METHODS[plan.method].source}) at the one-sided {percent(plan.alpha)} level has "
            f"{record.powers[-1]:.0%} power with n = {record.sizes[-1]:,} and "
            f"τ = {record.overlaps[-1]:.3g}, assuming {self._assumptions()}."
        )

    def _cautions(self) -> list[str]:
        if not self.record.from_pilot:
            return []
        return [f"The gain is the pilot's noisy estimate. {Advice.OWN_EFFECT}"]

    def _name(self) -> str:
        return METHODS[self.record.plan.method].name

    def _short(self) -> Report:
        record, plan = self.record, self.record.plan
        method = METHODS[plan.method]
        columns = [
            Column("n", "n", [f"{n:,}" for n in record.sizes], "text"),
            Column("tau", "τ", record.overlaps, "statistic"),
            Column("power", "Power (%)", record.powers, "percent"),
        ]
        title = "Power"
        if record.target is not None:
            title = f"Sample size for {percent(record.target)} power"
        test = f"{method.title}, one-sided at {percent(plan.alpha)}"
        if method.options >= {"tau", "variance"}:
            test += f", with the {plan.variance} variance"
        notes = [
            f"{test}.",
            f"Assumes {self._assumptions()}: the gain, and the standard deviations of the full "
            "model's loss, the reduced model's and their difference.",
            "A large-sample approximation for one test, with no adjustment for others.",
        ]
        if extra := plan.effect.extra_columns:
            notes.append(f"Allows for fitting {counted(extra, 'extra column')}.")
        return Report(title, [], Table(columns), notes, symbols=[("σ_S", Math(r"\sigma_S"))])

    def _long(self) -> Report:
        report = self._short()
        others = [report.table.columns[0]]
        for name in POWER_METHODS:
            plan = replace(self.record.plan, method=name)
            powers = [plan.power(n) for n in self.record.sizes]
            others.append(Column(name, f"{METHODS[name].name} (%)", powers, "percent"))
        return replace(report, appendix=[Table(others)], notes=[*report.notes, self._sentence()])

    def _plots(self) -> dict[str, Callable[..., Any]]:
        plan, sizes = self.record.plan, self.record.sizes
        return {
            "n": lambda ax: plot_power(ax, plan, sizes, "n", "Power"),
            "tau": lambda ax: plot_power(ax, plan, sizes, "tau", "Power"),
        }
