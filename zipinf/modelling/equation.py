"""The coefficients of a linear model, as a reader would use them, with their robust intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from zipinf.association import linear, pooling
from zipinf.association.finding import Effect
from zipinf.association.span import INTERCEPT
from zipinf.association.tested import Contrast
from zipinf.learners.linear.hazards import Hazards, of_cause
from zipinf.learners.predictors import LinearModel, Predictor
from zipinf.modelling.record import Coefficient
from zipinf.sample.kinds.ordinal import Ordinal
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

_INTERCEPT = "(Intercept)"


def _named(prefix: str, name: str) -> str:
    return f"{prefix}:{name}" if prefix else name


def estimates(
    predictor: Predictor, sample: Sample, model: Model, causes: tuple[str, ...]
) -> Iterator[Coefficient]:
    """On the columns as they stand, not centred. A column that the fit left out has 0."""
    if not isinstance(predictor, LinearModel | Hazards):
        return
    slopes = np.zeros((len(predictor.slopes), sample.x.shape[1]))
    slopes[:, predictor.columns] = predictor.slopes
    prefixes, levels = causes or ("",), None
    if isinstance(predictor, LinearModel):
        levels, classes = (
            predictor.intercepts - predictor.slopes @ predictor.centre,
            predictor.kind.classes,
        )
        prefixes = classes[1:] if len(classes) > 2 else ("",)
        if isinstance(predictor.kind, Ordinal):
            # As in R's polr, the log odds of at most a class are its threshold less η.
            for low, high, level in zip(classes, classes[1:], levels, strict=False):
                yield Coefficient(f"{low}|{high}", -level)
            prefixes, levels = ("",), None
    for equation, prefix in enumerate(prefixes):
        if levels is not None and model.intercept:
            yield Coefficient(_named(prefix, _INTERCEPT), levels[equation])
        for column in model.columns:
            yield Coefficient(_named(prefix, sample.names[column]), slopes[equation, column])


def _effects(
    sample: Sample, model: Model, causes: tuple[str, ...], alpha: float
) -> dict[str, Effect]:
    contrasts = [Contrast(sample.names[column], "", (column,)) for column in model.columns.tolist()]
    if model.intercept and not sample.kind.needs_intercept:
        contrasts.append(Contrast(_INTERCEPT, "", (INTERCEPT,)))
    if not contrasts:
        return {}
    if sample.kind.has_risk_sets:
        samples = {name: of_cause(sample, code) for code, name in enumerate(causes or ("",), 1)}
    else:
        kind, y, _ = sample.kind.for_association(sample.y)
        samples = {"": replace(sample, kind=kind, y=y)}
    return {
        _named(prefix, effect.contrast): effect
        for prefix, own in samples.items()
        for effect in linear.coefficients(own, model, contrasts, alpha)
    }


def with_intervals(
    found: list[Coefficient],
    samples: Sequence[Sample],
    model: Model,
    causes: tuple[str, ...],
    alpha: float,
) -> list[Coefficient]:
    """For the response's own linear fit. An estimate that is not its maximum gets none."""
    effects, *others = (_effects(sample, model, causes, alpha) for sample in samples)
    if others:
        effects = {
            name: pooling.effect([own, *(one[name] for one in others)], alpha)
            for name, own in effects.items()
        }

    def completed(one: Coefficient) -> Coefficient:
        effect = effects.get(one.term)
        if (
            effect is None
            or not abs(effect.estimate - one.estimate) <= 1e-4 * (effect.high - effect.low) < np.inf
        ):
            return one
        return Coefficient(
            one.term, one.estimate, effect.std_error, effect.low, effect.high, effect.p_value
        )

    return list(map(completed, found))
