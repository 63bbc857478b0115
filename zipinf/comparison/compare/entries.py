"""Read the ``models`` argument, and find each model's columns in the shared design."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from zipinf import checks, limits
from zipinf.comparison.compare.outside import is_given
from zipinf.comparison.plan import whole_model
from zipinf.crossfit.fitting import Candidate
from zipinf.errors import ArgumentError, FormulaError, ZipinfError
from zipinf.formula.design import Design
from zipinf.formula.gaps import Gap
from zipinf.formula.parser import Formula, parse
from zipinf.learners.base import Learner
from zipinf.learners.frozen import Frozen
from zipinf.learners.registry import resolve
from zipinf.report.model import Math
from zipinf.report.result import Result
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample
from zipinf.tables.text import decode

_FORM = 'a dict such as {"Base": "y ~ age", "Forest": ("y ~ .", "forest")}'


class Entry(NamedTuple):
    name: str
    formula: Formula
    """For a fitted model, only its response."""
    learner: Learner
    model: Frozen | None = None

    @property
    def is_outside(self) -> bool:
        """Whether it is not to be fitted here."""
        return self.model is not None or is_given(self.formula)


def _frozen(value: Any) -> Frozen | None:
    model = getattr(value.record, "model", None) if isinstance(value, Result) else None
    return model if isinstance(model, Frozen) else None


def _named_by_formulas(models: Sequence[Any]) -> Any:
    texts = [model.formula if (model := _frozen(value)) else value for value in models]
    if not all(isinstance(text, str) for text in texts):
        return models
    if any(map(_frozen, models)) and len(set(texts)) < len(texts):
        raise ArgumentError(f"Two of the models have one formula. Name them, in {_FORM}.")
    return dict(zip(texts, models, strict=True))


def read(models: Any, default_learner: Any) -> list[Entry]:
    models = [models] if _frozen(models) else models
    if isinstance(models, list | tuple):
        models = _named_by_formulas(models)
    if not isinstance(models, Mapping) or not models:
        raise checks.refuse("models", models, _FORM)
    if len(models) > limits.MODELS:
        raise ArgumentError(f"There are {len(models):,} models, and the limit is {limits.MODELS}.")
    named: dict[str, Learner] = {}
    entries = []
    for key, value in models.items():
        pair = isinstance(value, list | tuple) and len(value) == 2
        text, given = value if pair else (value, default_learner)
        if model := _frozen(value):
            text = f"{model.response} ~ 1"
        if not isinstance(text, str):
            raise checks.refuse(
                f"models[{key!r}]", value, "a formula, (formula, learner) or a fitted model"
            )
        try:
            formula, learner = parse(text), resolve("learner", given)
        except ZipinfError as error:
            raise type(error)(f"In the model {key!r}: {error}") from None
        if pair and is_given(formula):
            raise ArgumentError(
                f"The model {key!r} has given() predictions, and so takes no learner."
            )
        if isinstance(given, str):
            learner = named.setdefault(given, learner)
        entries.append(
            Entry(key if isinstance(key, Math) else decode(key), formula, learner, model)
        )
    if len({entry.name for entry in entries}) < len(entries):
        raise checks.refuse("models", list(models), "a dict whose names print differently")
    _check_formulas(entries)
    return entries


def _check_formulas(entries: Sequence[Entry]) -> None:
    def spelling(formula: Formula) -> list[str]:
        return [token.text.strip("`") for token in formula.response.tokens]

    first = entries[0]
    for name, formula, _, _ in entries:
        if formula.reduced is not None:
            raise FormulaError(
                f"The model {name!r} has a reduced(...) part, but each formula here is one model. "
                "Give the two as separate models."
            )
        if spelling(formula) != spelling(first.formula):
            raise FormulaError(
                f"All models must have the same response, but {first.name!r} has "
                f"{first.formula.quote(first.formula.response)} and {name!r} has "
                f"{formula.quote(formula.response)}. Scores of different responses cannot be "
                "compared."
            )


def joint_formula(entries: Sequence[Entry]) -> Formula:
    """One whose design holds every model that is fitted here."""
    formulas = [entry.formula for entry in entries if not entry.is_outside]
    if not formulas:
        first = entries[0].formula
        return replace(parse(f"{first.quote(first.response)} ~ 1"), scope=first.scope)
    return replace(formulas[0], others=tuple(formulas[1:]))


def line_up(
    entries: Sequence[Entry], design: Design, sample: Sample
) -> tuple[list[Candidate], Sample]:
    """Each learner gets its columns in the order of its own formula, whatever the others' are.

    Where the design has another order, and that could matter, the sample gets a copy of them.
    """
    candidates = []
    copied: list[int] = []
    gaps = list(sample.gaps)
    for entry, terms in zip(entries, [design.full, *design.others], strict=True):
        model = whole_model(design, terms)
        blocks = dict.fromkeys(block for term in terms for block in design.blocks[term])
        columns = [column for block in blocks for column in design.positions[block]]
        if not entry.learner.exact and columns != sorted(columns):
            first = sample.x.shape[1] + len(copied)
            own_gaps = [design.gaps[block] for block in blocks if block in design.gaps]
            columns += [gap.indicator for gap in own_gaps if gap.flagged]
            places = {column: first + place for place, column in enumerate(columns)}
            for indicator, start, stop, flagged in own_gaps:
                moved = places[start], places[start] + stop - start
                gaps.append(Gap(places.get(indicator, indicator), *moved, flagged))
            model = Model.of(places.values(), model.intercept)
            copied += columns
        candidates.append(Candidate(entry.learner, model, f"the model {entry.name!r}"))
    if not copied:
        return candidates, sample
    order = [*range(sample.x.shape[1]), *copied]
    limits.check_cells("The design", len(order) * len(sample.y), "Use fewer rows or models.")
    levels = sample.levels
    if levels is not None:
        levels = levels.with_copies(np.array(copied), sample.x.shape[1])
    return candidates, replace(
        sample,
        x=np.take(sample.x.T, order, axis=0).T,
        names=tuple(sample.names[column] for column in order),
        sources=tuple(sample.sources[column] for column in order),
        gaps=tuple(gaps),
        levels=levels,
    )
