"""What labels say of themselves: their order, or the numbers that they spell."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import DataError, listing

_NUMBER = r"[-+]?\d+(?:\.\d+)?"
# A number that only gives a label its place, as in "2. mild" or "2_mild".
_PLACE = re.compile(rf"\(?({_NUMBER}) ?[.:=_)\-–] ?[^\W\d_].*")
# A quantity or a range of them, with its unit: "5 mg", "10-19 years" or "80+".
_QUANTITY = re.compile(rf"({_NUMBER})(?: ?(?:-|–|to) ?({_NUMBER}))?\+? ?(\D*)")
_DRESSED = re.compile(r"([-+]?)([$€£¥]?) ?([-+]?[.,]?\d[\d.,]*) ?([^\d.,]*)")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), 1.0),
    **dict.fromkeys(("no", "n", "false", "f", "0"), 0.0),
}


def is_alphabetical(labels: Sequence[str]) -> bool:
    """Whether the labels stand as they would if nobody had put them in order."""
    return list(labels) in (sorted(labels), sorted(labels, key=str.casefold))


def are_counting_letters(labels: Sequence[str]) -> bool:
    """Such as A, B, C, which the alphabet does put in order, unlike H, L, M."""
    if any(len(label) != 1 for label in labels):
        return False
    return bool((np.diff([ord(label) for label in labels]) == 1).all())


def numbered_order(labels: Sequence[str]) -> Array | None:
    """The order of labels that start with their places, or with quantities in one unit."""
    starts = [place[1] for label in labels if (place := _PLACE.fullmatch(label))]
    if len(starts) < len(labels):
        found = [one for label in labels if (one := _QUANTITY.fullmatch(label))]
        units = {one[3].casefold().removesuffix("s") for one in found}
        # In "500-1k", the unit is that of the end alone.
        falls = any(one[2] and float(one[2]) < float(one[1]) for one in found)
        starts = [] if falls or len(units) > 1 else [one[1] for one in found]
    numbers = [float(start) for start in starts]
    return np.argsort(numbers) if len(set(numbers)) == len(labels) else None


def ask_for_order(name: str, labels: Sequence[str]) -> str:
    return (
        f"needs the order of the labels {listing(labels, 12)}. List them from the lowest, as in "
        f"ordered({name}, levels=c(...)), or use an ordered Categorical."
    )


def spelled_numbers(labels: Sequence[str]) -> Array:
    """The number that each label spells, or NaN. All may have one unit, such as % or $."""
    plain = np.asarray(pd.to_numeric(pd.Index(labels, dtype=object), errors="coerce"), float)
    dressed = {
        place: found
        for place in np.flatnonzero(np.isnan(plain)).tolist()
        if (found := _DRESSED.fullmatch(labels[place].replace("−", "-")))
    }
    units = {(found[2], found[4]) for found in dressed.values()}
    # Beside 30%, a bare 0.3 may be on either scale.
    if np.any(np.nan_to_num(plain) != 0):
        units.add(("", ""))
    if len(units) != 1:
        return plain
    digits = [found[1] + found[3] for found in dressed.values()]
    points = any("." in label for label in labels)
    digits = _without_commas(digits, points, units.pop()[0] in ("$", "£"))
    numbers = plain.copy()
    numbers[list(dressed)] = pd.to_numeric(pd.Index(digits, dtype=object), errors="coerce")
    return numbers


def _without_commas(digits: list[str], points: bool, english: bool) -> list[str]:
    with_commas = [text for text in digits if "," in text]
    if not with_commas:
        return digits
    if not all(map(_THOUSANDS.fullmatch, with_commas)):
        # Among decimal commas, a point may be a slip or mark thousands, so none is read.
        return ["" if points else text.replace(",", ".") for text in digits]
    if english or any("." in text or text.count(",") > 1 for text in with_commas):
        return [text.replace(",", "") for text in digits]
    raise DataError(
        f"the comma in {listing(with_commas, 3)} may mark thousands or decimals. Read the file "
        'with thousands="," or decimal=",", or replace it with .str.replace(",", ...).'
    )


def printed(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
