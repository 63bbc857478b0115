"""What the reports of bounds and of subgroups both say."""

import math
from collections.abc import Sequence

import numpy as np

from zipinf.extremum.estimand import Subject
from zipinf.extremum.methods import BoundMethod
from zipinf.extremum.traits import Trait
from zipinf.report.model import Column, Table
from zipinf.report.numbers import counted, names, percent, predictors
from zipinf.sample.trial import Arms
from zipinf.tables.rows import Account

_DISTINCT = 0.3
"""How many standard deviations apart a covariate must be to get a mention."""


def figure(value: float, spread: float) -> str:
    """With three digits, or as many as it takes to show two of the `spread`."""
    digits = 3
    if value and spread:
        digits = max(digits, 2 + _magnitude(value) - _magnitude(spread))
    return np.format_float_positional(value, min(digits, 15), fractional=False, trim="-")


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def quantity(response: str, subject: Subject) -> str:
    """What is bounded, such as "mean of y"."""
    if subject.arms is None:
        return level(response, subject)
    on = response if subject.horizon is None else f"the {level(response, subject)}"
    return f"{effect(subject.arms)} on {on}"


def effect(arms: Arms) -> str:
    return f"mean treatment effect ({arms.contrast})"


def target(name: str, subject: Subject) -> str:
    """The name of a table's row, which may be all that a reader sees."""
    return name if subject.arms is None else f"{name} ({subject.arms.contrast})"


def facts(subject: Subject) -> dict[str, str]:
    """Columns for `glance()`."""
    arms = subject.arms
    return {} if arms is None else {"treated": arms.treated, "control": arms.control}


def level(response: str, subject: Subject) -> str:
    if subject.horizon is None:
        return f"mean of {response}"
    return f"risk by time {subject.horizon:g}"


def predicted(response: str, subject: Subject) -> str:
    if subject.arms is not None:
        return f"effect ({subject.arms.contrast})"
    return response if subject.horizon is None else "risk"


def confidence(method: BoundMethod, alpha: float) -> str:
    about = "approximately " if method.approximate else ""
    return f"With {about}{percent(1 - alpha)} confidence"


def definitions(response: str, subject: Subject) -> list[str]:
    """Which label is the event, and which arm is treated."""
    lines = []
    if subject.event is not None:
        lines.append(f"Event: {response} = {subject.event}. Its mean is the chance of that event.")
    if subject.horizon is not None:
        risk = f"Risk: the chance of the event in {response} by time {subject.horizon:g}."
        if subject.censored:
            risk += (
                f" Censored before then: {counted(subject.censored, 'row')}. In every figure, each "
                "counts as the outcome that weakens the claim, which is valid under any censoring."
            )
        lines.append(risk)
    if (arms := subject.arms) is not None:
        lines.append(
            f"Effect: the mean in the treated arm ({arms.column} = {arms.treated}) less the mean "
            f"in the control arm ({arms.column} = {arms.control})."
        )
    return lines


def covariates(terms: Sequence[str]) -> list[str]:
    return [f"The predictors were {predictors(terms)}."] if terms else []


def briefly(response: str, subject: Subject, rows: int, test: str) -> list[str]:
    """For the note of an export."""
    outcome = f"Event: {response} = {subject.event}." if subject.event else f"Response: {response}."
    notes = [outcome, f"By the {test} test, on {counted(rows, 'row')}."]
    if subject.censored:
        notes.append(f"Censored rows ({subject.censored:,}) count against the claim.")
    return notes


def describe_fits(first_rows: int, fits: int, rows_were: str, seed: int, *details: str) -> str:
    """Such as "trained on 40 rows, 3 refits as rows were revealed, seed 0"."""
    parts = [f"trained on {first_rows:,} rows"] if fits else []
    if fits > 1:
        parts.append(f"{counted(fits - 1, 'refit')} as rows were {rows_were}")
    return ", ".join([*parts, *details, f"seed {seed}"])


def rows_and_range(rows: int, account: Account, bounds: tuple[float, float]) -> str:
    low, high = bounds
    span = "none" if np.isinf(low) and np.isinf(high) else f"{low:g} to {high:g}"
    return f"Rows: {rows:,} used, {account.dropped:,} dropped. Range: {span}."


def test_and_trial(method: BoundMethod, alpha: float, subject: Subject) -> list[str]:
    validity = "approximate" if method.approximate else "valid in finite samples"
    lines = [f"Test: {method.label}, at {percent(1 - alpha)} confidence, {validity}."]
    if (arms := subject.arms) is not None:
        chance = f"{arms.least:.4g}"
        if arms.most > arms.least:
            chance += f" to {arms.most:.4g}"
        lines.append(
            f"Trial: {arms.treated_rows:,} rows treated, taken to be randomised with chance "
            f"{chance}."
        )
    return lines


def sentences(notes: Sequence[str]) -> list[str]:
    return [f"{note.rstrip('.')}." for note in notes]


def differences(traits: Sequence[Trait]) -> list[str]:
    """A sentence on what sets a group apart, if anything does."""
    distinct = []
    for name, inside, overall, contrast in traits[:3]:
        if abs(contrast) >= _DISTINCT:
            gap = inside - overall
            distinct.append(f"{name} {figure(inside, gap)} (overall {figure(overall, gap)})")
    return [f"Its means differ most in {names(distinct)}."] if distinct else []


def trait_tables(traits: Sequence[Trait]) -> list[Table]:
    if not traits:
        return []
    name, inside, overall, contrast = zip(*traits, strict=True)
    columns = [
        Column("covariate", "Covariate (descriptive)", name, "text"),
        Column("in_group", "Group mean", inside, unit="x"),
        Column("overall", "Overall mean", overall, unit="x"),
        Column("contrast", "Difference in SDs", contrast, "statistic"),
    ]
    return [Table(columns)]
