"""What every comparison says of its sample."""

from zipinf.crossfit.heldout import HeldOut
from zipinf.report.numbers import counted
from zipinf.sample.words import words_for
from zipinf.tables.rows import Account


def describe_rows(held: HeldOut, response: str, account: Account, scored: bool = True) -> str:
    rows = f"Rows: {len(held.census.y):,} used, {account.dropped:,} dropped"
    if held.units.clustered:
        rows += f", in {held.census.units:,} clusters"
    if held.units.strata is not None:
        rows += f", from {held.units.strata.max() + 1:,} strata"
    if held.units.weights is not None:
        rows += ", weighted"
    words, y = words_for(held.kind), held.census.y
    scoring = words.describe_scoring(y) if scored else []
    return " ".join([f"{rows}.", *account.notes, *words.describe(response, y), *scoring])


def hypothesis(claim: str, account: Account) -> list[str]:
    """Where missing cells are kept, the claim is about the table and not the true values."""
    if not account.kept_cells:
        return [f"Null hypothesis: {claim}."]
    return [
        f"Null hypothesis: {claim}, with every variable as recorded, gaps included.",
        "A variable can matter by standing in for another where that is missing. To ask about "
        "the complete values, give a list of imputed tables, as from statsmodels' MICEData.",
    ]


def describe_folds(held: HeldOut, seed: int, *details: str) -> str:
    """Such as "5 folds, 10 repeats, seed 0"."""
    repeats = [f"{held.splits.repeats} repeats"] if held.splits.repeats > 1 else []
    return ", ".join([counted(held.splits.folds, "fold"), *repeats, *details, f"seed {seed}"])
