"""Models as plain values: which columns of the design each one uses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zipinf.checks import Array

_MANY_DROPPED = 50


class Model(NamedTuple):
    """Columns of the design, as a change to a `base` that related models share.

    A frozenset keeps its hash, so thousands of relatives of a wide model are cheap to tell apart.
    """

    base: frozenset[int]
    drop: tuple[int, ...] = ()
    add: tuple[int, ...] = ()
    intercept: bool = True

    @classmethod
    def of(cls, columns: Iterable[int], intercept: bool = True) -> "Model":
        return cls(frozenset(map(int, columns)), intercept=intercept)

    @property
    def width(self) -> int:
        return len(self.base) - len(self.drop) + len(self.add)

    @property
    def columns(self) -> Array:
        return np.array(sorted(self.base.difference(self.drop).union(self.add)), int)

    @property
    def is_remnant(self) -> bool:
        """Whether it drops so much of a wide base that a fit of its own is less work."""
        return len(self.drop) > max(self.width, _MANY_DROPPED)

    def alone(self) -> "Model":
        """The same columns, as a base of their own."""
        return Model.of(self.columns, self.intercept)


def families(models: Sequence[Model]) -> Iterator[tuple[Model, list[int]]]:
    """Each base model, with the positions of the models that derive from it."""
    members: dict[Model, list[int]] = {}
    for position, model in enumerate(models):
        members.setdefault(Model(model.base, intercept=model.intercept), []).append(position)
    return iter(members.items())
