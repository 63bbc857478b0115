"""Turn records into plain data and back, guided by their type annotations."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_origin

import numpy as np

from zipinf.checks import Foreign
from zipinf.extremum.sequences.inversion import Test
from zipinf.extremum.subgroup.region import Score
from zipinf.learners.predictors import Predictor
from zipinf.report.result import Result
from zipinf.sample.kinds.base import Kind

_FAMILIES: tuple[type, ...] = (Kind, Test, Predictor, Score)
"""Base classes whose subclasses are stored with their `name`."""


@cache
def converter() -> Any:
    import cattrs
    from cattrs import cols

    made = cattrs.Converter()
    made.register_structure_hook_func(_is_kept, lambda value, _: value)
    made.register_unstructure_hook_func(_is_kept, lambda value: value)
    for number in (bool, int, float):
        made.register_unstructure_hook(number, number)
    made.register_structure_hook_factory(cols.is_namedtuple, cols.namedtuple_dict_structure_factory)
    made.register_unstructure_hook_factory(
        cols.is_namedtuple, cols.namedtuple_dict_unstructure_factory
    )
    for family in _FAMILIES:
        _register_family(made, family)
    return made


def _is_kept(annotation: Any) -> bool:
    """Arrays and text are plain already, and a result within a result stores itself."""
    return (
        annotation in (str, int | str, Foreign, Result, np.ndarray)
        or get_origin(annotation) is np.ndarray
    )


def _descendants(parent: Any) -> Iterator[type]:
    for child in parent.__subclasses__():
        yield child
        yield from _descendants(child)


def _register_family(made: Any, family: type) -> None:
    def unstructure(value: Any) -> Any:
        return {"name": value.name, **made.unstructure(value, type(value))}

    def structure(data: Any, _: Any) -> Any:
        if isinstance(data, family):
            return data
        named = {vars(child).get("name"): child for child in _descendants(family)}
        return made.structure(data, named[data["name"]])

    made.register_unstructure_hook_func(lambda annotation: annotation is family, unstructure)
    made.register_structure_hook_func(lambda annotation: annotation is family, structure)
