"""What a result of `importance` holds."""

from dataclasses import dataclass

import numpy as np

from zipinf.association.finding import Relation
from zipinf.checks import Array
from zipinf.comparison.zipper.record import ZipperRecord
from zipinf.multiplicity import adjust


@dataclass(frozen=True)
class ImportanceRecord:
    gains: ZipperRecord
    """The Zipper test of the same terms, for its estimates, intervals and settings."""
    test: str
    """Which was made: "wald", "score", "lin-wei", "selection", "ridge" or "flexible"."""
    raw_p_values: Array
    """NaN for a term that cannot be tested."""
    shapes: tuple[str, ...]
    relations: tuple[Relation | None, ...]

    @property
    def tested(self) -> Array:
        return ~np.isnan(self.raw_p_values)

    @property
    def p_value(self) -> Array:
        return np.where(self.tested, self.raw_p_values, 1.0)

    @property
    def p_adjusted(self) -> Array:
        """A term that is not tested does not count against the others."""
        adjusted = np.ones(len(self.shapes))
        adjusted[self.tested] = adjust(self.raw_p_values[self.tested], self.gains.settings.adjust)
        return adjusted

    @property
    def figures(self) -> dict[str, Array]:
        gains = self.gains.tests
        return {
            "estimate": gains.estimate,
            "conf_low": gains.conf_low,
            "conf_high": gains.conf_high,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
        }
