"""The response in the form that criteria compare predictions with."""

from dataclasses import dataclass
from typing import Any, ClassVar

from zipinf.checks import Array


@dataclass(frozen=True)
class Cases:
    """Numbers or class codes, with weights. For most kinds, each row is one case."""

    are_rows: ClassVar[bool] = True
    """Whether any rows can be scored by themselves, with one case each."""

    y: Array
    weights: Array | None

    @property
    def row_weights(self) -> Array | None:
        """How much each row counts in a criterion."""
        return self.weights

    @property
    def censored(self) -> Any:
        """For times to an event, their `Censoring`."""
        return None

    def spread(self, values: Array) -> Array:
        """From an entry for each row to one for each case, along the last axis."""
        return values

    def totals(self, values: Array) -> Array:
        """The sum of each row's cases."""
        return values

    def collect(self, losses: Array) -> Array:
        """From models by cases to models by rows.

        The answer's mean under `row_weights` is the criterion. A row's deviation from that mean is
        its influence.
        """
        return losses
