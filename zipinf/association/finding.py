"""What the test of one term finds."""

from typing import NamedTuple

import numpy as np

from zipinf.checks import Array

RESIDUAL = "{}, less what the other variables explain"
COMBINED = "The columns of {}, combined as they fit best"


class Relation(NamedTuple):
    """Some rows' residuals, against what they are most related to. It is only for the plot."""

    residuals: Array
    along: Array
    axis: str
    """What `along` is, with {} for the term's name."""
    upper: Array | None = None
    """For an interaction, whether each row is in the upper half of the modifier."""
    modifier: str = ""


class Effect(NamedTuple):
    """One contrast. A ratio is held as its logarithm."""

    contrast: str
    """R's name for it."""
    label: str
    """What a table shows beside the term's name."""
    estimate: float
    low: float
    high: float
    p_value: float
    cautious: bool = False
    """Whether it rests on too few events for Wald's test."""
    std_error: float = np.nan
    df: float = np.nan
    """These two are those of Wald's test, if it was made."""


class Curve(NamedTuple):
    """The effect of a number, against its mean, with a simultaneous band."""

    variable: str
    grid: Array
    estimate: Array
    low: Array
    high: Array
    outcome: str = ""
    """Which class it is for, if there are several."""
    held: str = ""
    """The values of any variables with which it interacts."""


class Finding(NamedTuple):
    p_value: float
    """NaN if the term cannot be tested."""
    shape: str = "line"
    relation: Relation | None = None
    effects: tuple[Effect, ...] = ()
    curves: tuple[Curve, ...] = ()
    cautious: bool = False
    drift: float = np.nan
    """For a time, the p-value of a change in the hazard ratio over the follow-up."""


def plotted_rows(rows: int, tests: int) -> slice:
    """Evenly spaced rows, few enough that a result stays small."""
    most = min(max(100_000 // tests, 500), 20_000)
    return slice(None, None, -(-rows // most))
