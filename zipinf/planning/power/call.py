"""Power and sample size, from stated values or from a pilot result."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.comparison.methods import METHODS
from zipinf.comparison.options import check_applicable, check_tau
from zipinf.comparison.power_curve import POWER_METHODS, Effect, Plan
from zipinf.comparison.zipper.record import pilot_effect
from zipinf.comparison.zipper.report import ZipperResult
from zipinf.errors import ArgumentError
from zipinf.planning.power.record import PowerRecord
from zipinf.planning.power.report import PowerResult
from zipinf.report.numbers import names

_SIZES = range(10, 10**12)


def power(
    pilot: ZipperResult | None = None,
    *,
    n: int | Sequence[int] | None = None,
    term: str | None = None,
    effect: float | None = None,
    sd_full: float | None = None,
    sd_reduced: float | None = None,
    sd_difference: float | None = None,
    extra_columns: int = 0,
    method: str | None = None,
    tau: float | str | None = None,
    variance: str | None = None,
    alpha: float | None = None,
) -> PowerResult:
    """The large-sample power of one test, without adjustment for others.

    Parameters
    ----------
    pilot : ZipperResult
        Supplies every value that is not stated.
    n : int or list of int
        Numbers of rows, or of clusters if the pilot has them.
    term : str
        Which of the pilot's tests.
    effect : float
        ψ, the true gain in the criterion.
    sd_full, sd_reduced, sd_difference : float
        σ, σ_S and η: the standard deviations over rows of each model's loss and of their
        difference.
    extra_columns : int
        How many more coefficients the full model fits. The power function ignores what
        they cost, and so is a little hopeful. A pilot's own gain already bears that cost.
    method : {"averaged", "zipper", "split"}
        The default is the pilot's, or else ``"averaged"``.
    tau, variance, alpha
        As in :func:`zipper`. Without a pilot, they are ``"auto"``, ``"full"`` and 0.05.

    Returns
    -------
    PowerResult
        The power at each number of rows.

    References
    ----------
    Chen, Jia, Wang and Zou (2024). Zipper: addressing degeneracy in algorithm-agnostic inference.
    *Advances in Neural Information Processing Systems*. arXiv:2306.16852.

    Examples
    --------
    >>> stated = dict(effect=0.1, sd_full=1.4, sd_reduced=1.55, sd_difference=0.65)
    >>> round(zi.power(n=500, **stated).power, 2)
    0.96
    """
    if pilot is not None and not isinstance(pilot, ZipperResult):
        raise checks.refuse("pilot", pilot, "a result of zipper(); give other values by keyword")
    given = {
        "effect": effect,
        "sd_full": sd_full,
        "sd_reduced": sd_reduced,
        "sd_difference": sd_difference,
        "n": n,
        "method": method,
        "tau": tau,
        "variance": variance,
        "alpha": alpha,
    }
    stated = {name: value for name, value in given.items() if value is not None}
    values = _defaults(pilot, term, method) | stated
    if absent := [name for name in given if name not in values]:
        raise ArgumentError(f"Give a pilot result, or state {names(absent)}.")
    plan = Plan(
        effect=_effect(values, extra_columns),
        method=checks.choice("method", values["method"], POWER_METHODS),
        tau=check_tau(values["tau"]),
        variance=checks.choice("variance", values["variance"], ("null", "full")),
        alpha=checks.level(values["alpha"]),
    )
    check_applicable(plan.method, {"tau": plan.tau, "variance": plan.variance})
    sizes = tuple(checks.count("n", size, 2) for size in np.atleast_1d(values["n"]).tolist())
    if not sizes:
        raise checks.refuse("n", n, "one or more sample sizes")
    return PowerResult(PowerRecord.of(plan, sizes, pilot is not None and effect is None))


def sample_size(
    pilot: ZipperResult | None = None, *, power: float = 0.8, **values: Any
) -> PowerResult:
    """The smallest sample that reaches a given power. The other arguments are :func:`power`'s.

    Returns
    -------
    PowerResult
        Its ``n`` is the fewest rows that reach the power.

    References
    ----------
    Chen, Jia, Wang and Zou (2024). Zipper: addressing degeneracy in algorithm-agnostic inference.
    *Advances in Neural Information Processing Systems*. arXiv:2306.16852.

    Examples
    --------
    >>> zi.sample_size(effect=0.1, sd_full=1.4, sd_reduced=1.55, sd_difference=0.65).n
    269
    """
    target = checks.share("power", power)
    for name in values:
        checks.choice("option", name, [name for name in _power.__kwdefaults__ or () if name != "n"])
    first = _power(pilot, n=_SIZES[0], **values).record
    plan = first.plan
    place = bisect_left(_SIZES, target, key=plan.power)
    if plan.effect.gain <= 0 or place == len(_SIZES):
        raise ArgumentError(
            f"No sample size gives that power to a gain of {plan.effect.gain:.3g}. State the "
            "smallest positive gain that matters, as effect=."
        )
    return PowerResult(PowerRecord.of(plan, (_SIZES[place],), first.from_pilot, target))


_power = power


def _defaults(pilot: ZipperResult | None, term: str | None, method: str | None) -> dict[str, Any]:
    """The pilot's τ and variance carry over only to a method that uses them."""
    values: dict[str, Any] = {
        "method": "averaged",
        "tau": "auto",
        "variance": "full",
        "alpha": 0.05,
    }
    if pilot is None:
        return values
    record, settings = pilot.record, pilot.record.settings
    effect = pilot_effect(record, term)
    values |= {
        "effect": effect.gain,
        "sd_full": effect.sd_full,
        "sd_reduced": effect.sd_reduced,
        "sd_difference": effect.sd_difference,
        "instability": effect.instability,
        "n": record.held.units.count,
        "method": settings.method,
        "alpha": settings.alpha,
    }
    used = METHODS[checks.choice("method", method or settings.method, POWER_METHODS)].options
    if "tau" in used and settings.tau is not None:
        values["tau"] = settings.tau
    if "variance" in used and record.variance == "null":
        values["variance"] = "null"
    return values


def _effect(values: dict[str, Any], extra_columns: Any) -> Effect:
    full = checks.number("sd_full", values["sd_full"], 0)
    reduced = checks.number("sd_reduced", values["sd_reduced"], 0)
    difference = checks.number("sd_difference", values["sd_difference"], 0)
    low, high = abs(full - reduced), full + reduced
    if not high or not low - 1e-9 * high <= difference <= high * (1 + 1e-9):
        raise ArgumentError(
            f"No two losses have sd_full={full:g}, sd_reduced={reduced:g} and sd_difference="
            f"{difference:g}. The first two must not both be 0, and the last must lie between "
            f"{low:g} and {high:g}."
        )
    gain = checks.number("effect", values["effect"])
    extra = checks.count("extra_columns", extra_columns, 0)
    return Effect(gain, full, reduced, difference, extra, values.get("instability"))
