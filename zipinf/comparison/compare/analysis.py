"""From some models and a table to the record of `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from zipinf import checks, multiplicity
from zipinf.checks import Array
from zipinf.comparison.compare import choices, entries, groups, predictions, standings
from zipinf.comparison.compare.entries import Entry
from zipinf.comparison.compare.outside import Given, Validated
from zipinf.comparison.compare.record import CompareRecord, Described, Part
from zipinf.crossfit import seeds
from zipinf.crossfit.fitting import Candidate
from zipinf.crossfit.folds import FoldRule
from zipinf.crossfit.heldout import HeldOut
from zipinf.crossfit.parallel import Runner
from zipinf.crossfit.study import Study
from zipinf.errors import ArgumentError, DataError
from zipinf.sample.kinds.times import Times
from zipinf.sample.reader import Beside, Reading, read
from zipinf.sample.sample import RowLabels, Sample
from zipinf.sample.splits import Splits
from zipinf.scoring import measure
from zipinf.scoring.measure import EVERY, Loss
from zipinf.tables.table import Table


def analyse(given: Mapping[str, Any]) -> CompareRecord:
    """From the arguments of `compare`, by name."""
    entered = entries.read(given["models"], given["learner"])
    names = [entry.name for entry in entered]
    reference = names[0] if given["reference"] is None else str(given["reference"])
    request = _Request(
        given={**given, **choices.response_options(given, entered)},
        entered=entered,
        reference=names.index(checks.choice("reference", reference, names)),
        alpha=checks.level(given["alpha"]),
        adjustment=multiplicity.check_name(given["adjust"]),
        seed=seeds.root(given["rng"]),
        runner=Runner.of(given["n_jobs"], given["progress"]),
        rule=FoldRule.of(given["folds"], given["repeats"]),
    )
    # All the horizons are read first, so that none is refused after the fits of another.
    each = [
        _AtHorizon(request, request.read(one))
        for one in choices.horizons_of(given["horizon"], entered)
    ]
    first, *others = (one.record() for one in each)
    further = [*first.further, *(part for record in others for part in record.parts)]
    cautions = (caution for record in (first, *others) for caution in record.cautions)
    return replace(first, further=tuple(further), cautions=tuple(dict.fromkeys(cautions)))


@dataclass(frozen=True)
class _Request:
    given: Mapping[str, Any]
    entered: Sequence[Entry]
    reference: int
    alpha: float
    adjustment: str
    seed: int
    runner: Runner
    rule: FoldRule

    @cached_property
    def validated(self) -> Array:
        return np.array([entry.is_outside for entry in self.entered])

    @cached_property
    def inside(self) -> list[Entry]:
        return [entry for entry in self.entered if not entry.is_outside]

    @cached_property
    def outside(self) -> list[Given | Validated]:
        if not self.validated.any():
            return []
        data = self.given["data"]
        table = Table(data)
        return [
            Validated(one.name, one.model, table, data)
            if one.model
            else Given(one.name, one.formula, table)
            for one in self.entered
            if one.is_outside
        ]

    @cached_property
    def beside(self) -> Beside:
        needs = {key: value for one in self.outside for key, value in one.needs.items()}
        return Beside(
            needs, {key: value for one in self.outside for key, value in one.covariates.items()}
        )

    def read(self, horizon: float | None) -> Reading:
        formula, options = entries.joint_formula(self.entered), {**self.given, "horizon": horizon}
        return read(formula, self.given["data"], options, self.rule.labels, self.beside)


def _is_stratified_by_class(sample: Sample) -> bool:
    kind = sample.kind
    return (
        bool(kind.scored_as.classes) and kind.trials(sample.y) == len(sample.y) and not kind.offset
    )


@dataclass(frozen=True)
class _AtHorizon:
    request: _Request
    reading: Reading

    @cached_property
    def _lined_up(self) -> tuple[list[Candidate], Sample]:
        if not self.request.inside:
            return [], self.reading.sample
        with self.reading.design.memory_guard():
            return entries.line_up(self.request.inside, self.reading.design, self.reading.sample)

    @cached_property
    def described(self) -> tuple[Described, ...]:
        candidates, described = iter(self._lined_up[0]), []
        for entry in self.request.entered:
            name, formula, learner, model = entry
            if model:
                one = Described(name, model.formula, model.learner, model.output, False, True)
            elif entry.is_outside:
                one = Described(
                    name, formula.text, "predictions made elsewhere", "probabilities", False, True
                )
            else:
                phrase = learner.describe(self.reading.sample.kind)
                one = Described(
                    name, formula.text, phrase, learner.output, next(candidates).is_baseline
                )
            described.append(one)
        return tuple(described)

    @cached_property
    def criteria(self) -> list[str | Loss]:
        outputs = {model.output for model in self.described}
        return choices.criteria_of(
            self.request.given["criteria"], self.reading.sample.kind, outputs
        )

    @cached_property
    def rules(self) -> standings.Rules:
        request = self.request
        quantile = choices.quantile_of(request.given["quantile"], self.criteria)
        threshold = choices.threshold_of(request.given["threshold"], self.criteria)
        return standings.Rules(quantile, threshold, request.alpha, request.adjustment)

    def _ranks(self, criterion: str | Loss) -> bool:
        return isinstance(criterion, str) and EVERY[criterion].ranks

    def _from_outside(self) -> list[Array]:
        made = [one.predictions(self.reading) for one in self.request.outside]
        if self.reading.sample.kind.scored_as.classes and not all(map(self._ranks, self.criteria)):
            for one, values in zip(self.request.outside, made, strict=True):
                if isinstance(one, Given) and not 0 <= values.min() <= values.max() <= 1:
                    raise DataError(
                        f"The predictions of {one.name!r} run from {values.min():.3g} to "
                        f"{values.max():.3g}, but must be probabilities of the event, as from "
                        "given(percent / 100) or given(plogis(score)). A score serves only for "
                        '"auc" and "c_index".'
                    )
        return made

    def _predict(self) -> tuple[HeldOut, tuple[str, ...]]:
        """Every model's predictions of every row, and the cautions about them."""
        request, (candidates, sample) = self.request, self._lined_up
        cautions = [note for one in request.outside for note in one.cautions(self.reading)]
        made, target = (
            self._from_outside(),
            measure.target_quantile(self.criteria[0], self.rules.quantile),
        )
        study = Study(
            sample, Splits(np.zeros((1, len(sample.y)), int)), request.runner, request.seed
        )
        if candidates:
            reading = self.reading._replace(sample=sample)
            study = Study.of(
                reading, candidates, request.rule, request.runner, request.seed, target
            )
        for criterion in self.criteria:
            measure.check_response(criterion, sample.y, sample.kind, study.splits)
        if not candidates:
            held = HeldOut(
                sample.y, sample.kind, sample.units, study.splits, np.stack(made)[None], (), ({},)
            )
        else:
            cautions += study.cautions(candidates)
            held = study.run(candidates)
            dealt_evenly = (
                request.rule.count is not None
                and request.given["cluster"] is None
                and sample.weights is None
            )
            if dealt_evenly and _is_stratified_by_class(sample):
                held = predictions.with_level_baselines(held, candidates)
            if made:
                held = predictions.joined(held, np.stack(made), request.validated)
        names = tuple(f"the model {entry.name!r}" for entry in request.entered)
        return replace(held, models=names), tuple(cautions)

    def _part(self, whole: HeldOut, labels: RowLabels, group: str | None) -> Part:
        request, draws = self.request, whole.scored()
        ranks = any(map(self._ranks, self.criteria))
        if group is not None and ranks:
            draws = groups.with_every_class(draws)
            measure.check_response("auc", draws.y, draws.kind, draws.splits)
        linear = all(entry.learner.exact for entry in request.inside)
        scored = predictions.blend(draws, request.validated) if linear else draws
        if ranks:
            scored = predictions.with_exact_ties(scored)
        same = standings.same_predictions(scored)
        pairs = zip(request.entered, self.described, strict=True)
        stable = np.array(
            [entry.learner.stable or one.constant or one.validated for entry, one in pairs]
        )
        field = standings.Field(scored, draws, same, stable, request.reference)
        ranked = [
            standings.rank(field, one, self.rules, request.validated) for one in self.criteria
        ]
        if len({one.measure.name for one in ranked}) < len(ranked):
            raise ArgumentError("criteria has two functions of one name. Name each with def.")
        horizon = whole.kind.horizon if isinstance(whole.kind, Times) else None
        return Part(
            horizon,
            group,
            scored,
            tuple(ranked),
            same,
            labels.only(whole.kind.scored_rows(whole.y)),
        )

    def record(self) -> CompareRecord:
        request, design = self.request, self.reading.design
        by: str | None = None
        members: dict[str, Array] = {}
        if request.given["by"] is not None:
            by, members = groups.members(design, request.given["by"])
        labels, parts = RowLabels.of(design.table.index, design.rows), []
        with design.memory_guard():
            held, cautions = self._predict()
            whole = self._part(held, labels, None)
            covariates = (
                request.beside.with_own(design) if members and held.kind.has_risk_sets else {}
            )
            for name, rows in members.items():
                try:
                    parts.append(
                        self._part(groups.within(held, rows, covariates), labels.only(rows), name)
                    )
                except (DataError, ArgumentError) as error:
                    raise type(error)(f"Where {by} is {name}: {error}") from None

        notes = [*design.account.notes, *(note for one in request.outside for note in one.notes())]
        if members and (ungrouped := len(held.y) - sum(map(len, members.values()))):
            notes.append(f"Rows in no group, as {by} is missing: {ungrouped:,}.")
        return CompareRecord(
            models=self.described,
            reference=request.reference,
            response=self.reading.response.name,
            held=whole.held,
            draws=held.splits.repeats,
            standings=whole.standings,
            same=whole.same,
            alpha=request.alpha,
            adjust=request.adjustment,
            seed=request.seed,
            rows=whole.rows,
            account=design.account._replace(notes=tuple(notes)),
            cautions=(*cautions, *held.cautions()),
            by=by,
            further=tuple(parts),
        )
