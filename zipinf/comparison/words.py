"""What every comparison says of its sample."""

from zipinf.crossfit.heldout import HeldOut
from zipinf.report.advice import Advice
from zipinf.report.numbers import counted, names
from zipinf.sample.words import words_for
from zipinf.tables.rows import Account


def _design(held: HeldOut) -> str:
    """Such as ", in 30 clusters, weighted"."""
    units, text = held.units, ""
    if units.clustered and not (units.serial and held.census.units == len(held.census.y)):
        text += f", {'at' if units.serial else 'in'} {counted(held.census.units, units.noun)}"
    if units.strata is not None:
        text += f", from {units.strata.max() + 1:,} strata"
    if units.weights is not None:
        text += ", weighted"
    return text


def rows_used(held: HeldOut, response: str, account: Account) -> str:
    """For a paper, such as "200 rows with 30 events, in 10 clusters"."""
    y = held.census.y
    tally = words_for(held.kind).tally(response, y)
    gaps = ", with missing cells kept" if account.kept_cells else ""
    return counted(len(y), "row") + tally + _design(held) + within(account) + gaps


def briefly(held: HeldOut, response: str, account: Account) -> str:
    """The same, under a table."""
    pooled = f", pooled over {account.imputations} imputations" * (account.imputations > 1)
    return rows_used(held, response, account) + pooled


def validation(held: HeldOut) -> str:
    return (
        "rolling forecasts" if held.units.serial else f"{held.splits.folds}-fold cross-validation"
    )


def describe_rows(held: HeldOut, response: str, account: Account, scored: bool = True) -> str:
    rows = f"Rows: {len(held.census.y):,} used, {account.dropped:,} dropped{_design(held)}"
    words, y = words_for(held.kind), held.census.y
    scoring = words.describe_scoring(y) if scored else []
    fit = [] if account.within_r2 is None else [f"Within R²: {account.within_r2:.3f}."]
    return " ".join([f"{rows}.", *account.notes, *fit, *words.describe(response, y), *scoring])


def hypothesis(claim: str, account: Account) -> list[str]:
    """Where missing cells are kept, the claim is about the table and not the true values."""
    claim += within(account)
    if not account.kept_cells:
        return [f"Null hypothesis: {claim}."]
    return [
        f"Null hypothesis: {claim}, with every variable as recorded, gaps included.",
        f"A variable can matter by standing in for another where that is missing. {Advice.IMPUTE}",
    ]


def describe_folds(held: HeldOut, seed: int, *details: str) -> str:
    """Such as "5 folds, 10 repeats, seed 0"."""
    repeats = [f"{held.splits.repeats} repeats"] if held.splits.repeats > 1 else []
    folds = counted(held.splits.folds, "fold")
    if held.units.serial and held.whole is not None:
        blocks = counted(held.splits.folds, "block")
        folds = f"the last {held.units.count:,} times in {blocks}, each predicted from its past"
        folds += f" with a gap of {held.units.gap}" * (held.units.gap > 0)
    return ", ".join([folds, *repeats, *details, f"seed {seed}"])


def long_run(cosines: int) -> str:
    return f"a long-run variance from {cosines} equal-weighted cosines"


def within(account: Account) -> str:
    """Such as ", within levels of person and year"."""
    absorbed = [name for name, _ in account.absorbed]
    return f", within levels of {names(absorbed)}" if absorbed else ""
