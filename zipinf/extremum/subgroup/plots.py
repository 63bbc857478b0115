"""The plots of a subgroup."""

from typing import Any

from zipinf.errors import ArgumentError
from zipinf.extremum import phrases
from zipinf.extremum.subgroup.record import SubgroupRecord
from zipinf.report import plots
from zipinf.report.model import Column

_FEWEST_ROWS = 30


def path(record: SubgroupRecord, ax: Any) -> Any:
    shares, means = record.path
    candidate = record.candidate
    share = candidate.rows / record.rows
    # The means of the last few rows are so wild that they would set the axis.
    drawn = shares >= min(_FEWEST_ROWS / record.rows, share)
    label = "certified group" if record.found else "nearest group, not certified"
    return plots.curves(
        ax,
        {"held-out rows": (100 * shares[drawn], means[drawn])},
        "Share of the rows left in the group (%)",
        phrases.capital(phrases.quantity(record.response, record.subject)),
        level=(record.threshold, f"threshold: {record.threshold:.12g}"),
        points=([100 * share], [candidate.mean], label),
        xlim=(0, 102),
    )


def traits(record: SubgroupRecord, ax: Any) -> Any:
    if not record.traits:
        raise ArgumentError('No group differs from the table. Use kind="path".')
    contrasts = [trait.contrast for trait in record.traits]
    column = Column("contrast", "Group mean less overall mean, in SDs", contrasts)
    ax = plots.dots(ax, [trait.name for trait in record.traits], {"certified group": column})
    ax.axvline(0, color="grey", linewidth=0.8, linestyle=":")
    return ax


KINDS = {"path": path, "traits": traits}
