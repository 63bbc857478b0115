"""A result pickles as a call of `load` with a kind, a version and plain data.

Stored results name that one function, so it must never move. The data are a record's fields by
name, as dicts, lists, tuples, text, numbers and numpy arrays. A new field with a default needs
nothing here. Any other change to a record needs a new `VERSION`, and a step in `MIGRATIONS`.
"""

import copyreg
from collections.abc import Callable
from typing import Any, get_type_hints

from zipinf.association.report import ImportanceResult
from zipinf.comparison.compare.report import CompareResult
from zipinf.comparison.zipper.report import ZipperResult
from zipinf.errors import ZipinfError
from zipinf.extremum.bound.report import BoundResult
from zipinf.extremum.subgroup.report import SubgroupResult
from zipinf.modelling.report import FittedModel
from zipinf.planning.power.report import PowerResult
from zipinf.planning.simulation.report import SimulationResult
from zipinf.report.combined.report import Combined
from zipinf.report.result import Result
from zipinf.stored import release_0_2
from zipinf.stored.plain import converter

VERSION = 3
RESULTS: dict[str, type[Result]] = {
    "zipper": ZipperResult,
    "compare": CompareResult,
    "importance": ImportanceResult,
    "model": FittedModel,
    "bound": BoundResult,
    "subgroup": SubgroupResult,
    "power": PowerResult,
    "simulation": SimulationResult,
    "table": Combined,
}
MIGRATIONS: dict[int, Callable[[str, Any], Any]] = {2: release_0_2.migrate}
"""For each older version from 2 on, what turns a kind's data into the next version's."""


def load(kind: str, version: int, data: Any) -> Result:
    if version > VERSION or kind not in RESULTS:
        raise ZipinfError(
            f"This result was stored by a newer release of zipinf (a {kind!r} result in format "
            f"{version}; this release reads formats up to {VERSION}). Upgrade zipinf to open it."
        )
    for older in range(version, VERSION):
        data = MIGRATIONS[older](kind, data)
    result = RESULTS[kind]
    return result(converter().structure(data, get_type_hints(result)["record"]))


def _reduce(result: Result) -> tuple[Any, ...]:
    kind = next(name for name, known in RESULTS.items() if type(result) is known)
    return load, (kind, VERSION, converter().unstructure(result.record))


def register() -> None:
    for result in RESULTS.values():
        copyreg.pickle(result, _reduce)
