"""What every comparison says of its sample."""

from zipinf.scoring.heldout import HeldOut
from zipinf.tables.rows import Account


def describe_rows(held: HeldOut, response: str, account: Account) -> str:
    rows = f"Rows: {len(held.census.y):,} used, {account.dropped:,} dropped"
    if held.cluster is not None:
        rows += f", in {held.census.units:,} clusters"
    if held.strata is not None:
        rows += f", from {held.strata.max() + 1:,} strata"
    if held.weights is not None:
        rows += ", weighted"
    return " ".join([f"{rows}.", *account.notes, *held.kind.describe(response, held.census.y)])


def hypothesis(claim: str, account: Account) -> list[str]:
    """Where missing cells are kept, the claim is about the table and not the true values."""
    if not account.kept_cells:
        return [f"Null hypothesis: {claim}."]
    return [
        f"Null hypothesis: {claim}, with every variable as recorded, gaps included.",
        "A variable can matter by standing in for another where that is missing. To ask about "
        "the complete values, analyse multiply imputed tables, as from statsmodels' MICEData.",
    ]
