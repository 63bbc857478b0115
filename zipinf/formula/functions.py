"""The functions and constants that every formula may use, with R's names and arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from keyword import iskeyword
from typing import Any, NamedTuple

import numpy as np

from zipinf.errors import ArgumentError, suggest
from zipinf.formula import arithmetic, bases, factors, summaries
from zipinf.formula.arithmetic import elementwise
from zipinf.formula.steps import Learnt
from zipinf.tables.rows import KEEPING


class Learning(NamedTuple):
    """A function whose value for one row depends on the others."""

    learn: Callable[..., Learnt]
    """Takes the arguments as the formula gives them."""
    apply: Callable[..., Any]
    """Takes what was learnt, and the arguments that have rows."""


ROW_BY_ROW: dict[str, Callable[..., Any]] = {
    "I": arithmetic.identity,
    "offset": elementwise(np.positive),
    "abs": elementwise(np.abs),
    "sign": elementwise(np.sign),
    "sqrt": elementwise(np.sqrt),
    "exp": elementwise(np.exp),
    "exp2": elementwise(np.exp2),
    "expm1": elementwise(np.expm1),
    "log": arithmetic.log,
    "log2": elementwise(np.log2),
    "log10": elementwise(np.log10),
    "log1p": elementwise(np.log1p),
    "floor": elementwise(np.floor),
    "ceiling": elementwise(np.ceil),
    "trunc": elementwise(np.trunc),
    "round": arithmetic.round_,
    "sin": elementwise(np.sin),
    "cos": elementwise(np.cos),
    "tan": elementwise(np.tan),
    "tanh": elementwise(np.tanh),
    "asin": elementwise(np.arcsin),
    "acos": elementwise(np.arccos),
    "atan": elementwise(np.arctan),
    "asinh": elementwise(np.arcsinh),
    "plogis": arithmetic.plogis,
    "qlogis": arithmetic.qlogis,
    "pnorm": arithmetic.pnorm,
    "qnorm": arithmetic.qnorm,
    "pmin": arithmetic.pmin,
    "pmax": arithmetic.pmax,
    "ifelse": arithmetic.ifelse,
    "as.numeric": factors.as_numeric,
    "as.integer": factors.as_integer,
    "interaction": factors.interaction,
    "C": factors.coded,
}

LEARNING = {
    "factor": Learning(factors.learn_factor, factors.factor),
    "as.factor": Learning(factors.learn_factor, factors.factor),
    "as.character": Learning(factors.learn_factor, factors.factor),
    "ordered": Learning(factors.learn_ordered, factors.factor),
    "relevel": Learning(factors.learn_relevel, factors.factor),
    "cut": Learning(factors.learn_cut, factors.cut),
    "poly": Learning(bases.learn_poly, bases.poly),
    "bs": Learning(bases.learn_bs, bases.bs),
    "ns": Learning(bases.learn_ns, bases.ns),
    "cr": Learning(partial(bases.learn_cubic, "cr"), bases.cubic),
    "cs": Learning(partial(bases.learn_cubic, "cr"), bases.cubic),
    "cc": Learning(partial(bases.learn_cubic, "cc"), bases.cubic),
    "scale": Learning(bases.learn_scale, bases.scale),
    "standardize": Learning(partial(bases.learn_scale, ddof=0), bases.scale),
    "center": Learning(partial(bases.learn_scale, scale=False), bases.scale),
    "rank": Learning(bases.learn_rank, bases.rank),
}

SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": summaries.mean,
    "median": summaries.median,
    "sd": summaries.sd,
    "var": summaries.variance,
    "quantile": summaries.quantile,
    "IQR": summaries.iqr,
    "min": summaries.minimum,
    "max": summaries.maximum,
    "range": summaries.extremes,
    "sum": summaries.total,
    "length": summaries.length,
    "unique": summaries.unique,
    "c": summaries.combine,
    "seq": summaries.seq,
}

NAMES = frozenset([*ROW_BY_ROW, *LEARNING, *SUMMARIES])

CONSTANTS: dict[str, Any] = {
    "TRUE": True,
    "True": True,
    "T": True,
    "FALSE": False,
    "False": False,
    "F": False,
    "NULL": None,
    "None": None,
    "NA": np.nan,
    "Inf": np.inf,
    "pi": np.pi,
}

CONVERSIONS = ("as.numeric", "as.integer")
OVERRIDES = {"C", "factor", "as.factor", "as.character", "ordered", *CONVERSIONS}
"""Functions with which the user says how a doubtful column is to be read."""

_MISSING = "Rows with missing cells are dropped. " + KEEPING
REFUSED = {
    "Surv": "Surv(time, event) must be the whole left side of the formula.",
    "cbind": "cbind(successes, failures) must be the whole left side of the formula.",
    "strata": "To give each level its own baseline hazard, use the option absorb=.",
    **dict.fromkeys(("cluster", "frailty"), "For grouped rows, use the option cluster=."),
    "tt": "Effects that change with time are not supported. Try several values of horizon=.",
    "given": "given(predictions) must be the whole right side of a formula, in compare().",
    "lag": "Make the lagged column in the table beforehand.",
    **dict.fromkeys(
        ("s", "te", "lo", "rcs", "pspline"), "For a smooth term, write ns(x, 4) or bs(x, df=5)."
    ),
    **dict.fromkeys(("is.na", "isna", "isnull", "notna", "isnan", "fillna"), _MISSING),
}


def call(function: Callable[..., Any], unnamed: Sequence[Any], named: Mapping[str, Any]) -> Any:
    """Match arguments as R does: by name, or a name's unique start, and the rest by position."""
    if not named:
        return function(*unnamed)
    parameters = inspect.signature(function).parameters.values()
    matched = {_full_name(name, list(parameters)): value for name, value in named.items()}
    free = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    free = [name for name in free if name not in matched]
    if len(unnamed) > len(free):
        return function(*unnamed, **matched)
    return function(**dict(zip(free, unnamed, strict=False)), **matched)


def _full_name(name: str, parameters: Sequence[inspect.Parameter]) -> str:
    known = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    spelled = name + "_" if iskeyword(name) else name
    if spelled in known or any(p.kind == p.VAR_KEYWORD for p in parameters):
        return spelled
    longer = [full for full in known if full.startswith(spelled)]
    if len(longer) == 1:
        return longer[0]
    choices = [full.rstrip("_").replace("_", ".") for full in known]
    raise ArgumentError(f"there is no argument {name!r}. {suggest(name, choices)}")
