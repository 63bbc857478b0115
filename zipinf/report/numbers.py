"""Write numbers the way statistical tables do."""

import decimal
import math
from collections.abc import Sequence

import numpy as np

from zipinf.checks import Array
from zipinf.report.model import Kind

STARS = "Stars: *** p < 0.001, ** p < 0.01, * p < 0.05."
P_FLOORS = (0.01, 0.001, 0.0001)


def p_value(value: float, floor: float | None = None) -> str:
    """Three significant digits, or the decimals of `floor`."""
    if floor is not None:
        return f"< {floor:g}" if value < floor else f"{value:.{round(-math.log10(floor))}f}"
    if value < 2e-16:
        return "< 2e-16"
    return f"{value:.2e}" if value < 1e-3 else f"{value:#.3g}"


def stars(value: float) -> str:
    return "*" * sum(value < level for level in (0.05, 0.01, 0.001))


def precision(kind: Kind, values: Sequence[float], digits: int | None) -> str:
    """One format for a whole column. By default a typical value gets three significant digits."""
    if kind == "integer":
        return ",.0f"
    if kind in ("percent", "statistic"):
        return f"z.{(1 if kind == 'percent' else 2) if digits is None else digits}f"
    if digits is not None:
        return f"z.{digits}f"
    sizes = np.abs(np.asarray(values, float))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return "z.2f"
    typical = max(np.median(sizes), sizes.max() / 100)
    places = max(0, 2 - math.floor(math.log10(typical)))
    return "z.2e" if places > 6 or sizes.max() >= 1e7 else f"z.{places}f"


def resolving(value: float, resolution: float) -> str:
    """The format that gives a difference of `resolution` two significant digits."""
    if not 0 < resolution < math.inf:
        return precision("number", [value], None)
    places = max(0, 1 - math.floor(math.log10(resolution)))
    if places > 6 and 0 < abs(value) < math.inf:
        return f"z.{int(np.clip(places + math.floor(math.log10(abs(value))), 1, 8))}e"
    return "z.2e" if abs(value) >= 1e7 else f"z.{min(places, 6)}f"


def in_one_unit(std_errors: Array) -> list[float]:
    """Resolutions for some rows. They share the typical one, unless they need a far finer one."""
    known = np.isfinite(std_errors) & (std_errors > 0)
    typical = np.median(std_errors[known]) if known.any() else np.nan
    return np.where(known & (std_errors < typical / 3), std_errors, typical).tolist()


def write(kind: Kind, value: float, spec: str, outward: int = 0) -> str:
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    if kind == "p":
        return p_value(value)
    if outward:
        with decimal.localcontext(rounding="ROUND_CEILING" if outward > 0 else "ROUND_FLOOR"):
            return format(decimal.Decimal(f"{value:.14g}"), spec)
    return format(100 * value if kind == "percent" else value, spec)


def percent(share: float) -> str:
    """With as many digits as it takes to tell a share below 1 from 100%."""
    if 0.999 < share < 1:
        places = 1 - math.floor(math.log10(100 * (1 - share)))
        return f"{100 * share:.{places}f}".rstrip("0") + "%"
    return f"{100 * share:.6g}%"


def plain(value: float) -> str:
    """A number of the user's, such as a time, in running text."""
    return f"{value:,.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:,.6g}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def names(items: Sequence[str], most: int = 5) -> str:
    """ "a, b and c", cut short if there are many."""
    items = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def predictors(terms: Sequence[str]) -> str:
    """All of them, unless they are too many for a methods section."""
    return names(terms, 30) if terms else "a constant"
