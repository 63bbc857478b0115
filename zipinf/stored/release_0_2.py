"""From format 2 to format 3."""

from typing import Any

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
    fits = data["study"] | {"held": _held_out(data["study"]["held"])}
    return data | {"fits": fits, "tests": data["effects"]}


def _held_out(held: Data) -> Data:
    units = {name: held.get(name) for name in ("cluster", "weights", "strata")}
    return held | {"units": units | {"rows": len(held["y"])}, "splits": {"labels": held["folds"]}}


def _cut(cut: Data) -> Data:
    """A rule's cut kept rows up to a millionth of a step past its limit. Now limits are exact."""
    return cut | {"last": cut["last"] + 1e-6} if cut["score"]["name"] == "edge" else cut
