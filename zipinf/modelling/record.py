"""What a fitted model holds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.learners.frozen import Frozen
from zipinf.tables.rows import Account


class Coefficient(NamedTuple):
    term: str
    estimate: float
    std_error: float = np.nan
    conf_low: float = np.nan
    conf_high: float = np.nan
    p_value: float = np.nan


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    model: Frozen
    learner: str
    coefficients: tuple[Coefficient, ...]
    """Empty if it has no equation."""
    causes: tuple[str, ...]
    """For competing risks, the label of each cause, with the one that is predicted first."""
    rows: int
    units: int
    facts: dict[str, Any]
    """The response's columns for `glance()`."""
    described: tuple[str, ...]
    """Sentences about the rows and the response."""
    spread: Array
    """Quantiles of its predictions for its own rows, with a column for each class."""
    account: Account
    alpha: float
    seed: int
    cautions: tuple[str, ...]
    serial: bool = False
    """Whether its units are times."""
    tally: str = ""
    """What follows the number of rows in a paper."""
