"""From a formula or from scores to the record of a bound."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.checks import Array
from zipinf.crossfit import seeds
from zipinf.crossfit.parallel import Runner
from zipinf.errors import ArgumentError
from zipinf.extremum import estimand, methods, traits
from zipinf.extremum.bound import ordering
from zipinf.extremum.bound.ordering import Order
from zipinf.extremum.bound.procedure import Procedure
from zipinf.extremum.bound.record import BoundRecord, Origin, Scale, middle
from zipinf.extremum.estimand import Estimand
from zipinf.extremum.training import Training
from zipinf.formula.design import Design
from zipinf.formula.parser import parse
from zipinf.sample.arrays import as_floats, check_aligned, from_arrays
from zipinf.sample.reader import Reader

_PATH_POINTS = 600


def from_formula(sign: int, options: Mapping[str, Any]) -> BoundRecord:
    """`options` are the arguments of `fmin`, by name."""
    procedure, seed = Procedure.of(options), seeds.root(options["rng"])
    runner = Runner.of(options["n_jobs"], options["progress"])
    refit = _refits(options["refit"], procedure.method)
    parsed = parse(options["formula"])
    design, training = Training.read(parsed, options["data"], sign, procedure.method, options)
    response = training.estimand
    procedure = replace(procedure, method=procedure.method.in_trial(response.subject.arms))

    inward = refit and procedure.method == methods.SCAN
    if inward:
        usual_share = ordering.SHARE_INWARD
    elif refit:
        usual_share = ordering.SHARE_WITH_REFITS
    else:
        usual_share = ordering.SHARE_WITHOUT
    first_rows = training.first_rows(options["train_share"], usual_share, ordering.ROWS_PER_COLUMN)
    held_out = len(response.y) - first_rows
    procedure.check_rows(held_out)
    sizes = ordering.inward_batches(held_out) if inward else ordering.batches(held_out, refit)
    job = ordering.Ordering(training, first_rows, sizes, inward, seed)
    with design.memory_guard():
        orders = runner.run(job, procedure.repeats, "repeat")

    source = Origin(
        formula=parsed.text,
        learner=training.candidate.learner.name,
        phrase=training.phrase,
        training_rows=first_rows,
        fits=len(sizes),
        notes=tuple(sorted({note for order in orders for note in order.notes})),
        predictors=design.predictors(design.full),
    )
    return _conclude(design, response, procedure, orders, seed, source)


def _refits(refit: Any, method: methods.BoundMethod) -> bool:
    wanted = checks.switch("refit", refit)
    if wanted and method.fixed_scores:
        raise ArgumentError(f'method="{method.name}" needs one fixed fit. Set refit=False.')
    return not method.fixed_scores if wanted is None else wanted


def from_scores(sign: int, options: Mapping[str, Any]) -> BoundRecord:
    """`options` are the arguments of `fmin_from_scores`, by name."""
    procedure, seed = Procedure.of(options), seeds.root(options["rng"])
    y, scores = options["y"], options["scores"]
    check_aligned(y, [scores])
    design = from_arrays(y, {})
    observed = Reader(for_bound=True).response(design)
    response = estimand.settle(design, observed, sign, procedure.method, options["bounds"])
    scores = _checked_scores(scores, design)
    procedure.check_rows(len(scores))
    orders = []
    for repeat in range(procedure.repeats):
        rng = seeds.stream(seed, "order", repeat)
        orders.append(Order(ordering.by_score(sign * scores, rng)))
    source = Origin(
        formula=None,
        learner="given",
        phrase="scores made elsewhere",
        training_rows=0,
        fits=0,
        notes=(),
    )
    return _conclude(design, response, procedure, orders, seed, source)


def _checked_scores(scores: Any, design: Design) -> Array:
    """The scores of the rows used."""
    scores, rows = as_floats("scores", scores), len(design.table)
    if scores.shape not in ((rows,), (rows, 1)):
        raise ArgumentError(
            f"scores has shape {scores.shape}, but y has {rows:,} rows. Give one score for each."
        )
    scores = scores.ravel() if design.rows is None else scores.ravel()[design.rows]
    if bad := np.count_nonzero(np.isnan(scores)):
        raise ArgumentError(f"scores has {bad:,} NaN values. Remove those rows.")
    return scores


def _span(response: Estimand) -> tuple[float, float]:
    """Finite ends for the unit scale. An end that the test does not use comes from the sample."""
    low, high = response.low, response.high
    low = low if math.isfinite(low) else float(response.y.min())
    high = high if math.isfinite(high) else float(response.y.max())
    if low == high:
        # Every response is at one value, so any width will do.
        low, high = (low - 1, high) if response.sign > 0 else (low, high + 1)
    return estimand.possible((low, high), response.subject)


def _conclude(
    design: Design,
    response: Estimand,
    procedure: Procedure,
    orders: Sequence[Order],
    seed: int,
    source: Origin,
) -> BoundRecord:
    span = _span(response)
    scale = Scale(response.sign, *span)
    lowest, highest = sorted(map(scale.to_unit, response.possible))
    tests, limits = [], []
    for repeat, order in enumerate(orders):
        unit = scale.to_unit(response.values(order.rows, order.baseline))
        ceilings = None
        if order.baseline is not None:
            ceilings = scale.to_unit(response.sign * response.ceiling(order.baseline))
        test = procedure.test(unit, ceilings, seeds.stream(seed, "calibration", repeat))
        tests.append(test)
        limits.append(min(max(test.bound(procedure.level), lowest), highest))

    order = orders[limits.index(middle(limits))]
    values = response.values(order.rows, order.baseline)
    size = traits.leading_rows(scale.to_unit(values), middle(limits), procedure.method.fewest_rows)
    group = traits.Group(
        size, float(values[:size].mean()), traits.traits(design, order.rows[:size])
    )
    counts = np.unique(np.geomspace(1, len(values), _PATH_POINTS).round().astype(int))
    return BoundRecord(
        sign=response.sign,
        response=response.name,
        method=procedure.method.name,
        bounds=(response.low, response.high),
        alpha=procedure.alpha,
        seed=seed,
        source=source,
        rows=len(response.y),
        account=design.account,
        mean=response.mean(),
        tests=tuple(tests),
        limits=tuple(limits),
        group=group,
        path=np.array([counts, np.cumsum(values)[counts - 1] / counts]),
        span=span,
        subject=response.subject,
    )
