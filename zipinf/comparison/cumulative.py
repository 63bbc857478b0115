"""The plot of gains as they add up over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf.comparison.contrasts import Contrasts
from zipinf.crossfit.heldout import HeldOut
from zipinf.report import plots
from zipinf.scoring.measure import Measure
from zipinf.scoring.scores import Scorer


def draw(
    ax: Any, held: HeldOut, measure: Measure, pairs: Contrasts, names: Sequence[str], over: str = ""
) -> Any:
    """Each line ends at its gain. A steady climb is a steady gain, and a jump is one episode."""
    units = replace(held.units, times=None, inflation=None)
    scorer = Scorer(replace(held, units=units), measure)
    each = (scorer.whole(repeat) for repeat in range(held.splits.repeats))
    losses = np.mean([scores.mean[:, None] + scores.influence for scores in each], axis=0)
    running = np.cumsum(pairs.gains(losses), axis=1) / units.count
    series = {name: (held.units.times, line) for name, line in zip(names, running, strict=True)}
    change = "rise" if measure.criterion.complement else "fall"
    ylabel = f"Cumulative {change} in {measure.label}{over}"
    return plots.curves(ax, series, "Time", ylabel, level=(0, "no gain"))
