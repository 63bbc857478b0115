"""From format 2 to format 3.

A subgroup with a plug-in learner pickled its fits as objects. Those that keep their names open as
they are: `EstimatorModel`, `FunctionModel`, `StatsmodelsModel` and `Basis`. Two have stand-ins.
"""

import pickle
from typing import Any

import numpy as np

from zipinf.learners.plugins import columns, copies

Data = dict[str, Any]


def migrate(kind: str, data: Data) -> Data:
    match kind:
        case "zipper":
            return _zipper(data)
        case "importance":
            return data | {"gains": _zipper(data["gains"])}
        case "compare":
            return data | {"held": _held_out(data["held"])}
        case "subgroup":
            return data | {"cuts": [_cut(cut) for cut in data["cuts"]]}
    return data


def _zipper(data: Data) -> Data:
    """Repeats that were made unasked came after a first one, which only the other methods used."""
    study, measure = data["study"], data["measure"]
    held, unasked = study["held"], study.get("steadied", False)
    if unasked and data["settings"]["method"] == "averaged":
        held = held | {name: held[name][1:] for name in ("folds", "predictions", "notes")}
        if measure.get("losses") is not None:
            measure = measure | {"losses": measure["losses"][1:]}
    fits = study | {"held": _held_out(held), "repeats_stated": not unasked}
    fits["stable"] = study.get("linear", False)
    tests = data["effects"]
    if data["settings"]["method"] == "averaged" and data["settings"]["tau"] is None:
        tests = tests | {"overlap": np.full(len(study["terms"]), _overlap_of_ten(held))}
    return data | {"fits": fits, "measure": measure, "tests": tests}


def _overlap_of_ten(held: Data) -> float:
    """The default test took the variance of a zip of ten units."""
    n = len(held["y"]) if held.get("cluster") is None else held["cluster"].max() + 1
    return max(n - 20, 0) / (n - min(10, n / 2))


def _held_out(held: Data) -> Data:
    units = {name: held.get(name) for name in ("cluster", "weights", "strata")}
    return held | {"units": units | {"rows": len(held["y"])}, "splits": {"labels": held["folds"]}}


def _cut(cut: Data) -> Data:
    """A rule's cut kept rows up to a millionth of a step past its limit. Now limits are exact."""
    return cut | {"last": cut["last"] + 1e-6} if cut["score"]["name"] == "edge" else cut


class _Snapshot:
    """Stands in for a copy of a function, and turns into an `Original` of it."""

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(vars(copies.Original.of(pickle.loads(state)["function"])))
        self.__class__ = copies.Original  # type: ignore[assignment]


def register() -> None:
    vars(columns)["Layout"] = columns.Inputs
    vars(copies)["Snapshot"] = _Snapshot
