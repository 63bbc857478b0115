"""The "linear" learner."""

from collections.abc import Iterator, Sequence

import numpy as np

from zipinf.checks import Array
from zipinf.errors import LearnerError
from zipinf.formula.new_rows import take
from zipinf.learners.base import Learner, Split
from zipinf.learners.linear import hazards, many_splits, one_split
from zipinf.learners.linear.hazards import Hazards
from zipinf.learners.predictors import Predictor
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.times import Competing, Times
from zipinf.sample.models import Model, families
from zipinf.sample.sample import Sample
from zipinf.sample.words import words_for


def check_width(name: str, widest: int, rows: int) -> None:
    if widest >= rows:
        raise LearnerError(
            f"A model has {widest:,} columns and an intercept, but only {rows:,} training rows: "
            f'too few for learner={name}. Use learner="lasso", or fewer terms.'
        )


def _is_least_squares(sample: Sample) -> bool:
    return sample.kind.likelihood(sample.y) is None


def _competes(kind: Kind) -> bool:
    """Whether it needs a Cox model for each of several causes."""
    return isinstance(kind, Competing)


class Linear(Learner):
    name = "linear"
    joint = True
    is_linear = True
    exact = True
    stable = True
    settles_levels = True
    needs_intercept = False
    uses_global_generators = False

    def knows(self, kind: Kind) -> bool:
        return kind.is_plain or kind.has_likelihood or _competes(kind)

    def describe(self, kind: Kind) -> str:
        return words_for(kind).linear_name

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        check_width('"linear"', widest, rows)

    def cells_to_repeat(self, sample: Sample) -> int:
        return 500_000 if _is_least_squares(sample) else 100_000

    def learn(self, split: Split, model: Model) -> Predictor:
        if _competes(split.kind):
            return hazards.cause_specific(split, model)
        basis, _, solver = one_split.fit_base(split, model.alone())
        level = solver.level if isinstance(solver, one_split.LeastSquares) else 0.0
        return basis.model(split.kind, solver.coefficients, level)

    def predict_models(self, split: Split, models: Sequence[Model], x: Array) -> Array:
        if _competes(split.kind):
            return np.stack([self.learn(split, model).predict(x) for model in models])
        return one_split.predict_models(split, models, x)

    def predict_together(
        self, splits: Sequence[Split], models: Sequence[Model]
    ) -> Iterator[Array | None]:
        # Beside its indicator, a placeholder's value does not matter. Others are imputed by split.
        gaps, levels = splits[0].sample.gaps, splits[0].sample.levels
        interact = levels is not None and levels.interact
        imputes = any(interact or not gap.flagged for gap in gaps)
        apart = any(model.add or not model.intercept for model in models)
        if imputes or apart:
            yield from super().predict_together(splits, models)
        elif self.uses_hazards(splits[0].sample.kind):
            yield from self._risks_together(splits, models)
        else:
            yield from self._relatives_together(splits, models)

    def uses_hazards(self, kind: Kind) -> bool:
        """Whether its predictions need whole baseline hazards."""
        return _competes(kind)

    def hazards(self, splits: Sequence[Split], model: Model) -> list[Hazards | None]:
        return hazards.of_folds(splits, model)

    def _risks_together(
        self, splits: Sequence[Split], models: Sequence[Model]
    ) -> Iterator[Array | None]:
        sample = splits[0].sample
        assert isinstance(sample.kind, Times)
        each = [self.hazards(splits, model) for model in models]
        for split, *fits in zip(splits, *each, strict=True):
            x = take(sample.x, split.test)
            risks = [fit.at(sample.kind.horizon).predict(x) for fit in fits if fit is not None]
            yield np.stack(risks) if len(risks) == len(models) else None

    def _relatives_together(
        self, splits: Sequence[Split], models: Sequence[Model]
    ) -> Iterator[Array | None]:
        solve = many_splits.maximum_likelihood
        if _is_least_squares(splits[0].sample):
            solve = many_splits.least_squares
        models = [model.alone() if model.is_remnant else model for model in models]
        bases = dict(families(models))
        answers = [solve(splits, base, [models[i].drop for i in bases[base]]) for base in bases]
        if len(bases) > 2:
            # A family's predictions take less room than its unfinished work.
            answers = [iter(list(answer)) for answer in answers]
        order = np.argsort(np.concatenate([*bases.values()]))
        for _ in splits:
            # zip() would keep its first tuple, and with it a fold's predictions, to the end.
            blocks = [next(answer) for answer in answers]
            if len(blocks) == 1:
                yield blocks[0]
            else:
                solved = [block for block in blocks if block is not None]
                yield np.concatenate(solved)[order] if len(solved) == len(blocks) else None


class CoxOverTime(Linear):
    """Keeps its fits to one table's folds, which then serve for every horizon."""

    def __init__(self) -> None:
        self._kept: dict[Model, list[Hazards | None]] = {}

    def uses_hazards(self, kind: Kind) -> bool:
        return True

    def hazards(self, splits: Sequence[Split], model: Model) -> list[Hazards | None]:
        if model not in self._kept:
            self._kept[model] = super().hazards(splits, model)
        return self._kept[model]
