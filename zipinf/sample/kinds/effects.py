"""A treatment's effect, as a score for each row whose mean given the covariates is that effect."""

from dataclasses import dataclass
from typing import ClassVar

from zipinf.sample.kinds.numbers import Numbers
from zipinf.sample.trial import Arms


@dataclass(frozen=True, kw_only=True)
class Effects(Numbers):
    name = "effects"
    criteria: ClassVar[tuple[str, ...]] = ("mse",)

    arms: Arms
    outcome: str
    """The response, as it was written."""
    event: str | None = None
    """For two classes, the one whose risk is compared."""
    horizon: float | None = None
    described: tuple[str, ...] = ()
    """What a report says of the outcome."""
    tally: str = ""
    """The same in a few words, such as " with 30 events"."""
    censored_by: tuple[str, ...] = ()
    """The variables that censoring depends on."""

    @property
    def contrast(self) -> tuple[str, str, str | None, float | None]:
        """What must agree between two trials for their effects to be the same quantity."""
        return self.arms.treated, self.arms.control, self.event, self.horizon
