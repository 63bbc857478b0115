"""From some models and a table to the record of `compare`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from zipinf.checks import Array
from zipinf.comparison.compare import choices, entries, groups, predictions, standings
from zipinf.comparison.compare.outside import Given
from zipinf.comparison.compare.record import CompareRecord, Described, Part
from zipinf.comparison.compare.request import Request
from zipinf.crossfit.fitting import Candidate
from zipinf.crossfit.heldout import HeldOut
from zipinf.crossfit.study import Study
from zipinf.errors import ArgumentError, DataError
from zipinf.learners.linear.learner import CoxOverTime
from zipinf.sample.kinds.times import Times
from zipinf.sample.reader import Reading
from zipinf.sample.sample import RowLabels, Sample
from zipinf.sample.splits import Splits
from zipinf.scoring import measure
from zipinf.scoring.measure import EVERY, Loss


def analyse(given: Mapping[str, Any]) -> CompareRecord:
    """From the arguments of `compare`, by name."""
    request = Request.of(given)
    # All the horizons are read first, so that none is refused after the fits of another.
    horizons = choices.horizons_of(given["horizon"], request.entered)
    each = [_AtHorizon(request, request.read(one)) for one in horizons]
    if len(each) > 1 and given["treatment"] is not None:
        raise ArgumentError("With treatment=, give one horizon= at a time.")
    if len(each) > 1:
        # The earliest has the fewest events, which the folds must share out.
        earliest = each[int(np.argmin(np.array(horizons)))]
        shared = _Shared(earliest.study().splits, [CoxOverTime() for _ in earliest.readings])
        each = [replace(one, shared=shared) for one in each]
    first, *others = (one.record() for one in each)
    further = [*first.further, *(part for record in others for part in record.parts)]
    cautions = (caution for record in (first, *others) for caution in record.cautions)
    return replace(first, further=tuple(further), cautions=tuple(dict.fromkeys(cautions)))


def _is_stratified_by_class(sample: Sample) -> bool:
    kind = sample.kind
    return (
        bool(kind.scored_as.classes) and kind.trials(sample.y) == len(sample.y) and not kind.offset
    )


class _Shared(NamedTuple):
    """What several horizons have in common."""

    splits: Splits
    learners: list[CoxOverTime]
    """For each table."""


@dataclass(frozen=True)
class _AtHorizon:
    request: Request
    readings: Sequence[Reading]
    """Of each imputed table, or of the only one."""
    shared: _Shared | None = None

    @property
    def reading(self) -> Reading:
        return self.readings[0]

    @cached_property
    def _lined_up(self) -> tuple[list[Candidate], list[Sample]]:
        inside, design = self.request.inside, self.reading.design
        if not inside:
            return [], [one.sample for one in self.readings]
        with design.memory_guard():
            each = [entries.line_up(inside, design, one.sample) for one in self.readings]
        return each[0][0], [sample for _, sample in each]

    @cached_property
    def described(self) -> tuple[Described, ...]:
        design, described = self.reading.design, []
        fitted = zip(self._lined_up[0], [design.full, *design.others], strict=True)
        for entry in self.request.entered:
            name, formula, learner, model = entry
            if model:
                variables = tuple(variable.name for variable in model.spec.variables)
                one = Described(
                    name, model.formula, model.learner, model.output, False, True, variables
                )
            elif entry.is_outside:
                one = Described(
                    name, formula.text, "predictions made elsewhere", "probabilities", False, True
                )
            else:
                candidate, terms = next(fitted)
                phrase = learner.describe(self.reading.sample.kind)
                one = Described(name, formula.text, phrase, learner.output, candidate.is_baseline)
                one = one._replace(predictors=design.predictors(terms))
            described.append(one)
        return tuple(described)

    @cached_property
    def criteria(self) -> list[str | Loss]:
        outputs = {model.output for model in self.described}
        return choices.criteria_of(self.request.given, self.reading.sample.kind, outputs)

    @cached_property
    def rules(self) -> standings.Rules:
        request = self.request
        quantile = choices.quantile_of(request.given["quantile"], self.criteria)
        threshold = choices.threshold_of(request.given["threshold"], self.criteria)
        better = choices.better_of(request.given["better"], self.criteria)
        return standings.Rules(quantile, threshold, request.alpha, request.adjustment, better)

    def _ranks(self, criterion: str | Loss) -> bool:
        return isinstance(criterion, str) and EVERY[criterion].ranks

    def _from_outside(self, table: int) -> list[Array]:
        outside = self.request.outside[table]
        made = [one.predictions(self.readings[table]) for one in outside]
        if self.reading.sample.kind.scored_as.classes and not all(map(self._ranks, self.criteria)):
            for one, values in zip(outside, made, strict=True):
                if isinstance(one, Given):
                    one.check_probabilities(values)
        return made

    def study(self) -> Study:
        request, (candidates, samples) = self.request, self._lined_up
        target = measure.target_quantile(self.criteria[0], self.rules.quantile)
        if not candidates:
            one_fold = Splits(np.zeros((1, len(samples[0].y)), int))
            return Study(samples[0], one_fold, request.runner, request.seed)
        if self.shared is not None:
            own_folds = request.rule.count is None
            return Study(
                samples[0], self.shared.splits, request.runner, request.seed, target, own_folds
            )
        reading = self.reading._replace(sample=samples[0])
        return Study.of(reading, candidates, request.rule, request.runner, request.seed, target)

    def _predict(self) -> tuple[list[HeldOut], tuple[str, ...]]:
        """For each table, every model's predictions of every row; and the cautions about them."""
        candidates, samples = self._lined_up
        cautions = [note for one in self.request.outside[0] for note in one.cautions(self.reading)]
        made, study = [self._from_outside(table) for table in range(len(samples))], self.study()
        for criterion in self.criteria if self.shared is None else ():
            measure.check_response(
                criterion, study.sample.y, study.sample.kind, study.sample.units, study.splits
            )
        if candidates:
            cautions += study.cautions(candidates)
        tables = [
            self._held_out(replace(study, sample=sample), made[table], table)
            for table, sample in enumerate(samples)
        ]
        return tables, tuple(cautions)

    def _held_out(self, study: Study, made: list[Array], table: int) -> HeldOut:
        request, candidates, sample = self.request, self._lined_up[0], study.sample
        names = tuple(f"the model {entry.name!r}" for entry in request.entered)
        if not candidates:
            return HeldOut(
                sample.y,
                sample.kind,
                sample.units,
                study.splits,
                np.stack(made)[None],
                names,
                ({},),
            )
        if self.shared is not None and sample.absorbed is None:
            cox = self.shared.learners[table]
            candidates = [
                one._replace(learner=cox) if one.learner.exact else one for one in candidates
            ]
        held = study.run(candidates)
        plain_rows = request.given["cluster"] is None and sample.weights is None
        plain_rows &= sample.absorbed is None and not sample.units.serial
        if request.rule.count is not None and plain_rows and _is_stratified_by_class(sample):
            held = predictions.with_level_baselines(held, candidates)
        if made:
            held = predictions.joined(held, np.stack(made), request.validated)
        return replace(held, models=names)

    def _field(self, whole: HeldOut, is_group: bool) -> standings.Field:
        request, draws = self.request, whole.scored()
        ranks = any(map(self._ranks, self.criteria))
        if ranks and (is_group or self.shared is not None):
            draws = groups.with_every_class(draws)
            measure.check_response("auc", draws.y, draws.kind, draws.units, draws.splits)
        linear = all(entry.learner.exact for entry in request.inside)
        scored = predictions.blend(draws, request.validated) if linear else draws
        if ranks:
            scored = predictions.with_exact_ties(scored)
        pairs = zip(request.entered, self.described, strict=True)
        stable = [entry.learner.stable or one.constant or one.validated for entry, one in pairs]
        same = standings.same_predictions(scored)
        return standings.Field(scored, draws, same, np.array(stable), request.reference)

    def _part(self, tables: Sequence[HeldOut], labels: RowLabels, group: str | None) -> Part:
        fields, validated = (
            [self._field(one, group is not None) for one in tables],
            self.request.validated,
        )
        ranked = [standings.rank(fields, one, self.rules, validated) for one in self.criteria]
        if len({one.measure.name for one in ranked}) < len(ranked):
            raise ArgumentError("criteria has two functions of one name. Name each with def.")
        kind = tables[0].kind
        horizon = kind.horizon if isinstance(kind, Times) else None
        labels = labels.only(tables[0].scored_rows)
        return Part(horizon, group, fields[0].scored, tuple(ranked), fields[0].same, labels)

    def _groups(
        self, tables: Sequence[HeldOut], labels: RowLabels, by: str, members: Mapping[str, Array]
    ) -> Iterator[Part]:
        designs = zip(self.request.besides, self.readings, strict=True)
        covariates = [beside.with_own(one.design) for beside, one in designs]
        for name, rows in members.items():
            try:
                own = [
                    groups.within(held, rows, x) for held, x in zip(tables, covariates, strict=True)
                ]
                yield self._part(own, labels.only(rows), name)
            except (DataError, ArgumentError) as error:
                raise type(error)(f"Where {by} is {name}: {error}") from None

    def record(self) -> CompareRecord:
        request, design = self.request, self.reading.design
        by: str | None = None
        members: dict[str, Array] = {}
        if request.given["by"] is not None:
            by, members = groups.members([one.design for one in self.readings], request.given["by"])
        labels = self.reading.labels
        with design.memory_guard():
            tables, cautions = self._predict()
            whole, held = self._part(tables, labels, None), tables[0]
            parts = [] if by is None else list(self._groups(tables, labels, by, members))

        notes = [
            *design.account.notes,
            *(note for one in request.outside[0] for note in one.notes()),
        ]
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
