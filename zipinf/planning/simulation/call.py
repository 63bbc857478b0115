"""Measure size and power by simulation."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.association.call import importance
from zipinf.comparison.gains import FIGURES
from zipinf.comparison.methods import METHODS
from zipinf.comparison.options import METHOD_OPTIONS
from zipinf.comparison.zipper.call import zipper
from zipinf.crossfit import seeds
from zipinf.crossfit.parallel import Runner
from zipinf.errors import ArgumentError
from zipinf.formula.parser import parse
from zipinf.planning.simulation.record import SimulationRecord
from zipinf.planning.simulation.report import SimulationResult
from zipinf.planning.simulation.runs import IMPORTANCE, RunFigures, Runs, is_importance

_RESERVED = ("formula", "data", "alpha", "rng", "n_jobs", "progress")
_NAMES = (*METHODS, IMPORTANCE)


def simulate(
    generate: Callable[..., Any],
    formula: str,
    *,
    methods: str | Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
    runs: int = 500,
    vary: Mapping[str, Sequence[Any]] | None = None,
    alpha: float = 0.05,
    rng: seeds.Seed = 0,
    n_jobs: int | str = "auto",
    progress: bool | str = "auto",
    **options: Any,
) -> SimulationResult:
    """How often each method rejects, on tables drawn from your own generator.

    Parameters
    ----------
    generate : function
        ``generate(rng, **setting)`` returns one table, drawn with the numpy Generator `rng`.
    formula : str
        As in :func:`zipper`.
    methods : list or dict
        Names of methods, by default ``"averaged"``; or a dict from your own labels to options of
        :func:`zipper`. Methods that can share fits do. The method ``"importance"`` is
        :func:`importance`.
    runs : int
        Tables to draw for each setting.
    vary : dict
        Values for the generator's keyword arguments. Every combination is a setting.
    alpha, rng, n_jobs, progress, **options
        As in :func:`zipper`. A rejection is an adjusted p-value of at most `alpha`. An option such
        as ``tau`` goes to those of the methods that use it.

    Returns
    -------
    SimulationResult
        Rejection rates with their Monte Carlo errors, and every run's figures.

    Examples
    --------
    >>> def generate(rng, slope):
    ...     x = rng.normal(size=200)
    ...     return {"x": x, "y": slope * x + rng.normal(size=200)}
    >>> study = zi.simulate(generate, "y ~ x", runs=20, vary={"slope": [0, 2]})
    >>> study.tidy().rejection_rate.tolist()[1]
    1.0
    """
    if not callable(generate):
        raise checks.refuse("generate", generate, "a function from a Generator to a table")
    runs, seed = checks.count("runs", runs, 2, 10**7), seeds.root(rng)
    if methods is not None and "method" in options:
        raise ArgumentError("Give methods= or method=, not both.")
    methods = options.pop("method", "averaged") if methods is None else methods
    variants = _with_shared(_variants(methods), options)
    settings = _settings({} if vary is None else vary)
    alpha = checks.level(alpha)

    job = Runs(generate, parse(formula), list(variants.values()), settings, alpha, seed)
    results = Runner.of(n_jobs, progress).run(job, runs * len(settings), "run")
    all_found = [found for result in results for found in result]
    terms = _common_terms(all_found)
    shape = (runs, len(settings), len(variants), len(terms))
    plans = [found.plan for found in results[0]]
    record = SimulationRecord(
        formula=job.formula.text,
        settings=tuple({name: _plain(value) for name, value in one.items()} for one in settings),
        methods=tuple(variants),
        terms=terms,
        figures={name: np.reshape([o.figures[name] for o in all_found], shape) for name in FIGURES},
        alpha=alpha,
        seed=seed,
        shared={k: v for k, v in plans[0].items() if all(plan[k] == v for plan in plans)},
    )
    return SimulationResult(record)


def _with_shared(
    variants: dict[str, dict[str, Any]], shared: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each method's options. A shared one that no method uses is left in, to be refused."""
    allowed = [name for name in inspect.signature(zipper).parameters if name not in _RESERVED]
    for name in set(shared).union(*variants.values()):
        checks.choice("option", name, allowed)
    uses = {}
    for label, own in variants.items():
        method = checks.choice("method", own.get("method", "averaged"), _NAMES)
        uses[label] = frozenset() if method == IMPORTANCE else METHODS[method].options
    selective = frozenset(METHOD_OPTIONS) & frozenset().union(*uses.values())
    merged = {}
    for label, own in variants.items():
        unused = selective - uses[label]
        merged[label] = {name: value for name, value in shared.items() if name not in unused} | own
        if is_importance(own):
            _check_importance_options(merged[label])
    return merged


def _check_importance_options(options: dict[str, Any]) -> None:
    for name in options:
        if name != "method" and name not in inspect.signature(importance).parameters:
            raise ArgumentError(f'{name}= does not apply to the method "{IMPORTANCE}".')


def _common_terms(all_found: list[RunFigures]) -> tuple[str, ...]:
    """Single tests may go by different names."""
    if len({found.terms if len(found.terms) > 1 else () for found in all_found}) > 1:
        raise ArgumentError(
            "Every run and method must test the same terms. Where settings change the columns, "
            "write one test with full(...) | reduced(...), or simulate them apart."
        )
    return all_found[0].terms


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, int | float | str) else getattr(value, "__name__", str(value))


def _variants(methods: Any) -> dict[str, dict[str, Any]]:
    if isinstance(methods, Mapping):
        if methods and all(isinstance(own, Mapping) for own in methods.values()):
            return {str(label): dict(own) for label, own in methods.items()}
    elif names := np.atleast_1d(methods).tolist():
        return {name: {"method": checks.choice("methods", name, _NAMES)} for name in names}
    raise checks.refuse("methods", methods, "a list of names, or a dict from labels to options")


def _settings(vary: Any) -> list[dict[str, Any]]:
    if not isinstance(vary, Mapping) or not all(
        hasattr(values, "__len__") and not isinstance(values, str) and len(values)
        for values in vary.values()
    ):
        raise checks.refuse("vary", vary, 'a dict of lists, such as {"delta": [0, 0.5]}')
    for name in {"method", "term", "run", *FIGURES}.intersection(vary):
        raise ArgumentError(f"vary cannot use {name!r}, which names a column of the result.")
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
