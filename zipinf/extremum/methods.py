"""The tests that a bound can invert, and what each one needs."""

from dataclasses import dataclass, field, replace
from typing import Any

from zipinf import checks, limits
from zipinf.errors import ArgumentError, DataError
from zipinf.extremum.sequences import studentised
from zipinf.sample.trial import Arms


@dataclass(frozen=True)
class BoundMethod:
    name: str
    label: str
    binary: bool = True
    needs_range: bool = True
    one_sided: bool = False
    """Whether one end of the range is enough."""
    effects: bool = False
    """Whether it can bound a treatment effect."""
    approximate: bool = False
    slow: bool = False
    """Whether its time limits the number of rows."""
    fewest_rows: int = 1
    """That a mean is taken over."""
    has_min_rows: bool = False
    fixed_scores: bool = False
    """Whether its proof needs one fixed scoring rule, which rules out refitting."""
    chosen: bool = field(default=True, compare=False)
    """Whether the user asked for it."""

    @property
    def quoted(self) -> str:
        return "a function" if self is OWN else repr(self.name)

    def in_trial(self, arms: Arms | None) -> "BoundMethod":
        """A rare arm skews the effects. By Cochran's rule, a mean needs 25 γ² more rows."""
        if arms is None or not self.approximate:
            return self
        return replace(self, fewest_rows=self.fewest_rows + round(25 * arms.skewness**2))

    def check_rows(self, rows: int) -> None:
        if rows < self.fewest_rows:
            raise DataError(
                f"method={self.quoted} needs {self.fewest_rows:,} held-out rows, and there are "
                f"{rows:,}. Give bounds= and leave out the method, which is valid for any number."
            )
        if self.slow and rows > limits.EXACT_ROWS:
            raise DataError(
                f"This method takes up to {limits.EXACT_ROWS:,} held-out rows, and there are "
                f'{rows:,}. Use method="scan", which has no such limit.'
            )

    def cautions(self) -> list[str]:
        if not self.approximate:
            return []
        return [f"The {self.label} test is approximate: it can miss its confidence level."]


SCAN = BoundMethod("scan", "binomial scan")
BETTING = BoundMethod("betting", "betting", binary=False, one_sided=True, effects=True)
T_SCAN = BoundMethod(
    "t-scan",
    "t-scan",
    binary=False,
    needs_range=False,
    effects=True,
    approximate=True,
    fewest_rows=studentised.FEWEST_ROWS,
)
OWN = BoundMethod("own", "user-defined", slow=True)
METHODS = {
    method.name: method
    for method in (
        SCAN,
        BETTING,
        T_SCAN,
        BoundMethod("cusum", "cusum", slow=True, has_min_rows=True),
        BoundMethod("cusum-max", "maximum cusum", slow=True, has_min_rows=True),
        BoundMethod("darling-erdos", "Darling-Erdős", has_min_rows=True, approximate=True),
        BoundMethod("running-mean", "running mean", slow=True, has_min_rows=True),
        BoundMethod(
            "classification-error", "classification error", binary=False, fixed_scores=True
        ),
    )
}


def describe(name: str) -> BoundMethod:
    return METHODS.get(name, OWN)


def choose(method: Any, bounds: Any, treatment: Any = None) -> BoundMethod:
    if checks.is_auto(method):
        # With bounds given, the sample's values may not choose the test: that would be peeking.
        return replace(SCAN if bounds is None and treatment is None else BETTING, chosen=False)
    if callable(method):
        chosen = OWN
    else:
        chosen = METHODS[checks.choice("method", method, ["auto", *METHODS])]
    if treatment is not None and not chosen.effects:
        raise ArgumentError(
            f'method={chosen.quoted} cannot bound a treatment effect. Use "betting" or "t-scan".'
        )
    return chosen
