"""Check the options of a test, and refuse those that its method or criterion does not use."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from zipinf import checks, multiplicity
from zipinf.comparison.methods import METHODS, Settings
from zipinf.crossfit import seeds
from zipinf.errors import ArgumentError
from zipinf.report.numbers import names
from zipinf.scoring import measure
from zipinf.scoring.criteria import CRITERIA
from zipinf.variance.units import Units


def check_tau(tau: Any) -> float | None:
    if checks.is_auto(tau):
        return None
    if isinstance(tau, str) or not 0 <= checks.number("tau", tau) < 1:
        raise checks.refuse("tau", tau, '"auto", or at least 0 and below 1')
    return float(tau)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "method": lambda value: checks.choice("method", value, METHODS),
    "tau": check_tau,
    "variance": lambda value: checks.choice("variance", value, ("auto", "null", "full")),
    "alpha": checks.level,
    "adjust": multiplicity.check_name,
    "rng": seeds.root,
    "rho": lambda value: None if value is None else (checks.number("rho", value, 0),),
    "c": lambda value: None if value is None else checks.number("c", value, 0),
    "margin": lambda value: checks.number("margin", value, 0),
}
RETESTABLE = frozenset([*_CHECKS, "criterion", "quantile"])
METHOD_OPTIONS = ("tau", "variance", "rho", "c")
"""The options that only some methods use."""
_UNSET = Settings()


def settings_of(options: Mapping[str, Any]) -> Settings:
    """From a public call's arguments, by name."""
    return updated(Settings(), **{name: options[name] for name in _CHECKS})


def updated(settings: Settings, **given: Any) -> Settings:
    values = {name: _CHECKS[name](value) for name, value in given.items()}
    settings = replace(settings, **values)
    check_applicable(settings.method, values)
    if (
        settings.margin
        and settings.variance == "null"
        and applies("variance", "null", settings.method)
    ):
        raise ArgumentError(
            'variance="null" assumes that the two models agree under the null hypothesis, which '
            'a margin denies. Use variance="auto".'
        )
    return settings


def applies(name: str, value: Any, method: str) -> bool:
    """Whether a method can honour a checked value of one of `METHOD_OPTIONS`."""
    if name in METHODS[method].options or value == getattr(_UNSET, name):
        return True
    # A method without the choice never leaves the variance of the difference out.
    return name == "variance" and value == "full"


def check_applicable(method: str, values: Mapping[str, Any]) -> None:
    for name in METHOD_OPTIONS:
        if name in values and not applies(name, values[name], method):
            users = [f'"{key}"' for key, other in METHODS.items() if name in other.options]
            raise ArgumentError(
                f'{name}= does not apply to method="{method}", only to {names(users)}. Leave it '
                f"out, or give method={users[0]}."
            )


def check_margin(margin: float, criterion: str | measure.Loss) -> None:
    if isinstance(criterion, str) and CRITERIA[criterion].complement and margin >= 1:
        raise ArgumentError(
            f"margin={margin:g} is in units of {CRITERIA[criterion].label}, which is at most 1. "
            f"For {margin:g} percentage points, give margin={margin / 100:g}."
        )


def check_shapley_method(method: str) -> None:
    if METHODS[method].by_fold:
        raise ArgumentError(
            f'method="{method}" compares two models, and a Shapley value compares many. With '
            'each="shapley", use method="averaged".'
        )


def check_quantile(quantile: Any, criterion: str | measure.Loss) -> float:
    value = checks.share("quantile", quantile)
    if value != 0.5 and measure.target_quantile(criterion, value) is None:
        raise ArgumentError('quantile= applies only to criterion="pinball".')
    return value


def check_design(method: str, units: Units) -> None:
    if not METHODS[method].by_fold:
        return
    refusal = f'does not apply to method="{method}", which scores each fold by itself'
    if units.strata is not None:
        raise ArgumentError(
            f'strata= {refusal}. Use method="averaged", or leave out strata=, which is '
            "conservative."
        )
    if units.serial:
        raise ArgumentError(
            f'time= {refusal}, as if its rows were independent. Use method="averaged".'
        )


def check_imputed(method: str, each: str | None, own_loss: bool) -> None:
    """Refuse what Rubin's rules are not applied to."""
    if method != "averaged" or each == "shapley" or own_loss:
        raise ArgumentError(
            'Imputed tables take only method="averaged" and a built-in criterion, and not '
            'each="shapley". For the others, give one table at a time.'
        )
