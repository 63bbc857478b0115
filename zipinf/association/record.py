"""What a result of `importance` holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zipinf.association.finding import Curve, Effect, Relation
from zipinf.checks import Array
from zipinf.comparison.zipper.record import ZipperRecord
from zipinf.multiplicity import adjust
from zipinf.sample.words import words_for


@dataclass(frozen=True)
class ImportanceRecord:
    gains: ZipperRecord
    """The Zipper test of the same terms, for its estimates, intervals and settings."""
    test: str
    """Which was made: "wald", "selection", "ridge" or "flexible".

    A stored result may also have "score" or "lin-wei".
    """
    raw_p_values: Array
    """NaN for a term that cannot be tested."""
    shapes: tuple[str, ...]
    relations: tuple[Relation | None, ...]
    effects: tuple[tuple[Effect, ...], ...] = ()
    curves: tuple[tuple[Curve, ...], ...] = ()
    cautious: tuple[bool, ...] = ()
    drifts: tuple[float, ...] = ()
    """These are as in `Finding`, for each term. A result that was stored without them has none."""
    interacts: bool = False
    """Whether any effect is that of a product of variables."""
    average: Effect | None = None
    """In a trial, the average effect. `effects` are then those within each term's levels."""
    variation: float = np.nan
    """In a trial, the p-value of the test that the effect is constant."""

    @property
    def scale(self) -> str:
        words = words_for(self.gains.held.kind)
        return words.slope_scale if self.test == "flexible" else words.scale

    @property
    def has_ratios(self) -> bool:
        return self.scale.endswith("ratio")

    def on_scale(self, values: Array) -> Array:
        """Effects as they are reported, from the way in which they are held."""
        with np.errstate(over="ignore"):
            return np.exp(values) if self.has_ratios else values

    @property
    def has_effects(self) -> bool:
        return any(self.effects) or self.average is not None

    def has_lone_effect(self, term: int) -> bool:
        """Whether a term has one effect, and no test in a linear model but that effect's."""
        if len(self.effects[term]) != 1 or self.average is not None:
            return False
        own, whole = self.effects[term][0].p_value, self.raw_p_values[term]
        return bool(self.test == "flexible" or own == whole or np.isnan([own, whole]).any())

    @cached_property
    def effect_figures(self) -> dict[str, Array]:
        """With an entry for each effect of each term in turn. `owner` is the term's place."""
        every = [effect for own in self.effects for effect in own]
        figures = np.array([(e.estimate, e.low, e.high) for e in every]).reshape(-1, 3)
        effect, low, high = self.on_scale(figures.T)
        return {
            "owner": np.repeat(np.arange(len(self.effects)), [len(own) for own in self.effects]),
            "contrast": np.array([one.contrast for one in every], object),
            "label": np.array([one.label for one in every], object),
            "effect": effect,
            "conf_low": low,
            "conf_high": high,
            "p_value": np.array([one.p_value for one in every]),
        }

    @property
    def has_interval(self) -> Array:
        """For each effect, whether it has an estimate and limits."""
        return ~np.isnan(self.effect_figures["effect"]) & ~np.isnan(self.effect_figures["conf_low"])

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
