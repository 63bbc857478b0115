"""One finding from those of several imputed tables, by Rubin's rules."""

from collections.abc import Sequence

import numpy as np
import scipy

from zipinf.association import effects
from zipinf.association.finding import Curve, Effect, Finding
from zipinf.association.wald import Estimates
from zipinf.variance import rubin


def effect(each: Sequence[Effect], alpha: float) -> Effect:
    """A cautious one counts with the standard error that gives its p-value.

    One that is infinite in any table has no variance, and is taken from the least significant.
    """
    estimates = np.array([one.estimate for one in each])
    p_values = np.array([one.p_value for one in each])
    if not np.isfinite([*estimates, *p_values]).all():
        return each[int(np.argmax(np.nan_to_num(p_values, nan=2)))]
    cautious = np.array([one.cautious for one in each])
    z = np.maximum(-scipy.special.ndtri(p_values / 2), 1e-9)
    std_errors = np.where(cautious, np.abs(estimates) / z, [one.std_error for one in each])
    complete = np.where(cautious, np.inf, [one.df for one in each]).mean()
    variance = np.mean(std_errors**2) + rubin.between(estimates)
    df = rubin.freedom(estimates, std_errors**2, complete)
    # The F law takes no infinite degrees of freedom.
    found = Estimates(
        np.full((1, 1), estimates.mean()),
        np.full((1, 1, 1), variance),
        np.full(1, min(float(df), 1e9)),
    )
    estimate, low, high, p_value, _, std_error, df = effects.figures(found, alpha)[0].tolist()
    return Effect(
        each[0].contrast,
        each[0].label,
        estimate,
        low,
        high,
        p_value,
        bool(cautious.any()),
        std_error,
        df,
    )


def _curve(each: Sequence[Curve], alpha: float) -> Curve:
    grid = each[0].grid
    lines = np.array(
        [
            [np.interp(grid, one.grid, line) for line in (one.estimate, one.low, one.high)]
            for one in each
        ]
    )
    estimate, low, high = rubin.limits(lines[:, 0], lines[:, 1], lines[:, 2], alpha)
    return each[0]._replace(estimate=estimate, low=low, high=high)


def finding(
    each: Sequence[Finding], flexible: bool, columns: int, alpha: float, lone: bool
) -> Finding:
    """`columns` is how many coefficients a linear model's test of the term is of.

    `lone` says whether the effect of a single one is what is tested.
    """
    first = each[0]
    pooled: tuple[Effect, ...] = ()
    if all(len(one.effects) == len(first.effects) for one in each):
        pooled = tuple(
            effect(own, alpha) for own in zip(*(one.effects for one in each), strict=True)
        )
    curves: tuple[Curve, ...] = ()
    if all(len(one.curves) == len(first.curves) for one in each):
        curves = tuple(
            _curve(own, alpha) for own in zip(*(one.curves for one in each), strict=True)
        )

    p_values = np.array([one.p_value for one in each])
    if lone and not flexible and columns == len(pooled) == 1:
        p_value = pooled[0].p_value
    elif np.isnan(p_values).any():
        p_value = np.nan
    else:
        p_value = rubin.p_value(p_values, 1 if flexible else columns)
    shapes = [one.shape for one in each]
    return first._replace(
        p_value=p_value,
        shape=max(shapes, key=shapes.count),
        effects=pooled,
        curves=curves,
        cautious=any(one.cautious for one in each),
        drift=float(np.median([one.drift for one in each])),
    )
