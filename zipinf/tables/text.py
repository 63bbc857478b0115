"""Tell labels from numbers, dates and missing cells that were read as text."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from itertools import islice

from zipinf.errors import listing
from zipinf.tables.names import clean_name, spell

# Up to this many labels such as 10mg or 3+ are categories. More are measurements.
_FEW_LEVELS = 12

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_DIGITS = r"[-+−–]?[.,]?\d[\d.,'’\s]*([eE][+-]?\d+)?"
# A number as a spreadsheet or another country writes it: 1,5 or $1,200 or (3.5) or 12%.
_FORMATTED = re.compile(rf"['=\"]{{0,2}}\(?[-+−–]?[$€£¥]? ?{_DIGITS}[%‰$€£]?[)\"]?|\d*[.,]\d+-")
_WITH_UNIT = re.compile(
    rf"[<>≤≥~]?=? ?([A-Z]{{3}} )?{_DIGITS}(?P<unit>([%‰°*/.²³]|[^\W\d_]){{0,8}})"
)
_NOT_UNITS = {"st", "nd", "rd", "th", "am", "pm", "s"}
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})\b|\d{4}-[01]\d$"
    rf"|\d\d?[-. ]*{_MONTH}[-., ]*\d\d|{_MONTH}[- ](\d\d?,? )?\d{{4}}|\d{{4}},? {_MONTH}$",
    re.IGNORECASE,
)
_TIME = re.compile(r"\d\d?:\d\d")
_PLACEHOLDER = re.compile(
    r"[-–—?.*_]+|#(N/A|NV|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)|(?i:n\.a\.?|n\.d\.)"
    r"|na|\\N|nan|NaN|NaT|<NA>|NULL"
)
# These may be a category among labels, but not among numbers.
_NO_NUMBER = re.compile(
    r"n/?[ad]|nan|null|missing|unknown|unk|refused|don.?t know|dk|no data|not available|tbd"
    r"|[-+]?inf|total|sum|\.[a-z]",
    re.IGNORECASE,
)
# pandas.read_csv takes these as missing, unless spaces surround them.
_READ_AS_MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>", "#N/A"}
# NUL padding, a zero-width space and a byte-order mark cannot be seen, so they change no label.
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_IONS = {"k", "ca", "cl", "mg"}


def decode(cell: object) -> str:
    """pandas.read_sas gives bytes. What is not text, such as a lone surrogate, is escaped."""
    encoded = cell if isinstance(cell, bytes) else str(cell).encode(errors="backslashreplace")
    return encoded.decode(errors="backslashreplace")


def doubt_encoding(name: str, cells: list[object]) -> str | None:
    unread = [cell for cell in cells if isinstance(cell, bytes) and decode(cell).encode() != cell]
    if not unread:
        return None
    return (
        f"Column {name!r} holds bytes that are not UTF-8 text, such as {listing(unread, 3)}. Read "
        "the file with its encoding, as in pandas.read_sas(..., encoding='latin-1')."
    )


def tidy(cell: str) -> str:
    """A label without stray spaces. The empty label is missing."""
    if cell.isascii() and cell.isalnum():
        return cell
    label = " ".join(clean_name(cell.translate(_INVISIBLE)).split())
    if label != cell and label in _READ_AS_MISSING:
        return ""
    return label


def plain_digits(label: str) -> str:
    """With an ASCII minus sign and digits, in place of typographic and full-width ones."""
    if label.isascii() or any(sign.isdigit() and not sign.isdecimal() for sign in label):
        return label
    return unicodedata.normalize("NFKC", label).replace("−", "-")


def are_numbers(levels: Collection[str], *, accidental: bool) -> bool:
    """Clean whole numbers, or codes such as 1.1 and 1.10, are text only if someone made them so."""
    if not all(map(_NUMBER.fullmatch, levels)):
        return False
    if accidental or not levels:
        return True
    if all(map(_is_whole, levels)):
        return False
    return len(set(map(float, levels))) == len(levels)


def _is_whole(label: str) -> bool:
    return label.lstrip("+-").isdigit()


def number(label: str) -> int | float | None:
    """Integers keep every digit, since they may be IDs."""
    if not label:
        return None
    return int(label) if _is_whole(label) and len(label) < 100 else float(label)


def doubt(name: str, counts: Mapping[str, int]) -> str | None:
    """Why text may not be labels. `counts` has the number of cells of each distinct text."""
    marks = _placeholders(counts)
    others = (level for level in counts if level not in marks and len(level) < 100)
    sample = list(islice(others, 1000))
    typed = spell(name)
    if _are_dates(sample):
        return (
            f"Column {name!r} holds dates as text, such as {listing(sample, 3)}. Leave it out with "
            f"`. - {typed}`, convert it with pandas.to_datetime, or write factor({typed})."
        )
    if _are_misread_numbers(name, sample, counts):
        odd = [level for level in counts if not _NUMBER.fullmatch(level)]
        return (
            f"Column {name!r} looks numeric but holds text, such as {listing(odd or counts)}. "
            "Mend the cells, or read the file with decimal=, thousands= or na_values=. For "
            f"numbers in one unit write as.numeric({typed}), and for categories factor({typed}); "
            f"to leave it out, `. - {typed}`."
        )
    if marks:
        return (
            f"Column {name!r} has the cells {listing(marks)}. If they mean missing, read the file "
            f"with na_values={marks[:5]!r}. If they are a category, write factor({typed})."
        )
    if name in counts and counts[name] < sum(counts.values()) / 100:
        return (
            f"Column {name!r} has its own name among its cells, as if the header were repeated. "
            f"Remove those rows, or write factor({typed})."
        )
    return None


def _placeholders(levels: Collection[str]) -> list[str]:
    """The cells that commonly stand for a missing one, unless their company says otherwise."""
    marks = [level for level in levels if _PLACEHOLDER.fullmatch(level)]
    if "+" in levels or "++" in levels:
        marks = [mark for mark in marks if mark.strip("-–")]
    if "**" in levels:
        marks = [mark for mark in marks if mark.strip("*")]
    if any(ion in levels for ion in _IONS):
        marks = [mark for mark in marks if mark != "na"]
    return marks


def _are_most(some: Collection[str], of: Collection[str]) -> bool:
    return 2 * len(some) > len(of)


def _are_dates(levels: list[str]) -> bool:
    dates = [level for level in levels if _DATE.match(level)]
    if len(levels) > _FEW_LEVELS:
        dates += [level for level in levels if _TIME.match(level)]
    return _are_most(dates, of=levels)


def _are_misread_numbers(name: str, levels: list[str], counts: Mapping[str, int]) -> bool:
    numbers = [level for level in levels if _FORMATTED.fullmatch(level)]
    if len(levels) > _FEW_LEVELS:
        return _are_most(numbers, of=levels) or _are_measurements(levels)
    # A short scale may end in 3+ or "other". Text is a fault if it names a gap or is very rare.
    words = [level for level in levels if level not in numbers]
    unexplained = [word for word in words if word != name and not _NO_NUMBER.fullmatch(word)]
    if not _are_most(numbers, of=numbers + unexplained):
        return False
    if not unexplained or len(unexplained) < len(words):
        return True
    rare = sum(counts[word] for word in words) < sum(counts.values()) / 100
    return rare and not all(map(_is_on_scale, words))


def _is_on_scale(label: str) -> bool:
    """Whether text is a natural part of a scale of numbers, as 3+, <5 and "other" are."""
    return bool(re.fullmatch(r"[<>≤≥]=? ?\d+|\d+ ?(\+|or \w+|- ?\d+)|(?i:other|none)", label))


def _are_measurements(levels: list[str]) -> bool:
    """Numbers in a unit or two, unlike the codes 1A, 1B, 1C, ... or the hours 1am, 2am, ..."""
    matches = [match for match in map(_WITH_UNIT.fullmatch, levels) if match]
    units = [match["unit"] for match in matches if match["unit"].lower() not in _NOT_UNITS]
    quantities = {re.sub(r"[^\d.,]", "", match[0]) for match in matches}
    return _are_most(units, of=levels) and _are_most(quantities, of=levels)


def is_word_above_numbers(cells: list[object]) -> bool:
    """Whether a column opens with a unit or a second header."""
    first, *rest = (str(cell).strip() for cell in cells)
    numbers = [cell for cell in rest if _NUMBER.fullmatch(cell)]
    return (
        isinstance(cells[0], str) and not re.search(r"^\W*\d", first) and _are_most(numbers, rest)
    )


def strays(name: str, counts: Mapping[str, int]) -> str | None:
    """A warning for a cell or two of text in a short scale of numbers."""
    if len(counts) > _FEW_LEVELS:
        return None
    words = [level for level in counts if not _FORMATTED.fullmatch(level)]
    if 2 * len(words) >= len(counts) or sum(counts[word] for word in words) > 2:
        return None
    if all(map(_is_on_scale, words)):
        return None
    return (
        f"Column {name!r} is read as {len(counts)} categories, because of {listing(words)} among "
        "its numbers. If that is a slip or means missing, mend the cell."
    )


def fold(label: str) -> str:
    """What is left of a label without its case and spaces."""
    return label.casefold().replace(" ", "")


def look_alikes(name: str, cells: list[str], labels: list[str]) -> str | None:
    groups: dict[str, list[str]] = {}
    for cell, label in zip(cells, labels, strict=True):
        if label:
            groups.setdefault(fold(label), []).append(cell)
    alike = [cell for group in groups.values() if len(set(group)) > 1 for cell in group]
    if not alike:
        return None
    return (
        f"Column {name!r} has labels that differ only by case or spaces: {listing(alike)}. Stray "
        "spaces are ignored, but case is not; recode labels that mean the same."
    )
