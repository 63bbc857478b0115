"""The options that every bound shares, and the test that they make of ordered responses."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipinf import checks, limits
from zipinf.checks import Array
from zipinf.errors import ArgumentError
from zipinf.extremum.methods import METHODS, BoundMethod, choose
from zipinf.extremum.sequences import partial_sums, studentised
from zipinf.extremum.sequences.betting import Betting, CappedBetting
from zipinf.extremum.sequences.classification import ClassificationError
from zipinf.extremum.sequences.inversion import Test
from zipinf.extremum.sequences.scan import Scan


@dataclass(frozen=True)
class Procedure:
    method: BoundMethod
    statistic: Callable[[Array], float] | None
    alpha: float
    repeats: int
    min_rows: int | None
    simulations: int

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Procedure":
        """From a public call's arguments. Its `method` may be the user's own statistic."""
        given, min_rows = options["method"], options["min_rows"]
        method = choose(given, options["bounds"], options.get("treatment"))
        if min_rows is not None and not method.has_min_rows:
            users = ", ".join(name for name, one in METHODS.items() if one.has_min_rows)
            raise ArgumentError(f"min_rows applies only to the methods {users}.")
        return cls(
            method=method,
            statistic=given if callable(given) else None,
            alpha=checks.level(options["alpha"]),
            repeats=checks.count("repeats", options["repeats"], 1, limits.REPEATS),
            min_rows=min_rows,
            simulations=checks.count("simulations", options["simulations"], 1, 10**6),
        )

    @property
    def level(self) -> float:
        """Of each repeat: the median of bounds at α/2 is valid at α."""
        return self.alpha / 2 if self.repeats > 1 else self.alpha

    def check_rows(self, rows: int) -> None:
        self.method.check_rows(rows)
        if self.min_rows is not None:
            checks.count("min_rows", self.min_rows, 1, rows)

    def test(self, y: Array, ceilings: Array | None, rng: np.random.Generator) -> Test:
        """`ceilings` are the most that each y could have been, where that is not simply 1."""
        if self.statistic is not None:
            return partial_sums.OwnStatistic.of(y, self.statistic, self.simulations, rng)
        match self.method.name:
            case "scan":
                return Scan.of(y)
            case "betting":
                return Betting.of(y) if ceilings is None else CappedBetting.of(y, ceilings)
            case "t-scan":
                return studentised.TScan.of(y, self.method.fewest_rows)
            case "cusum":
                return partial_sums.Cusum.of(y, self.min_rows or 1)
            case "cusum-max":
                return partial_sums.CusumMax.of(y, self.min_rows or 1)
            case "darling-erdos":
                return partial_sums.DarlingErdos.of(y, self.min_rows or 1)
            case "running-mean":
                return partial_sums.RunningMean.of(y, self.min_rows or math.ceil(len(y) / 10))
            case _:
                return ClassificationError.of(y, self.level)
