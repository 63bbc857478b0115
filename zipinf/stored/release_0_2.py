"""From format 2 to format 3."""

from typing import Any


def migrate(kind: str, data: Any) -> Any:
    """A rule's cut kept rows up to a millionth of a step past its limit. Now limits are exact."""
    if kind != "subgroup":
        return data
    cuts = [
        cut | {"last": cut["last"] + 1e-6} if cut["score"]["name"] == "edge" else cut
        for cut in data["cuts"]
    ]
    return data | {"cuts": cuts}
