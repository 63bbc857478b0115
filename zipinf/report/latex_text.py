"""Make any text safe for pdflatex, in either font encoding."""

import re
import unicodedata

from zipinf.report.model import Math


def _command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.capitalize() if letter.isupper() else name.lower())


# Greek is set as maths, which needs no package. TeX has no commands for letters that look Latin.
_GREEK = {
    **{letter: _command(letter) for letter in "ΓΔΘΛΞΠΣΥΦΨΩαβγδζηθικλμνξπρστυχψω"},
    **{
        letter: rf"\mathrm{{{latin}}}"
        for letter, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧϜ", "ABEZHIKMNOPTXF", strict=True)
    },
    "ο": "o",
    "ϵ": r"\epsilon",
    "ε": r"\varepsilon",
    "ϕ": r"\phi",
    "φ": r"\varphi",
    "ϑ": r"\vartheta",
    "ϖ": r"\varpi",
    "ϱ": r"\varrho",
    "ς": r"\varsigma",
}
_SYMBOLS = {
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "∞": r"\infty",
    "√": r"\surd",
    "∆": r"\Delta",
    "∑": r"\Sigma",
    "∏": r"\Pi",
    "∂": r"\partial",
    "∇": r"\nabla",
    "∈": r"\in",
    "′": r"\prime",
    "−": "-",
}
_ACCENTS = {
    "\u0300": r"\grave",
    "\u0301": r"\acute",
    "\u0302": r"\hat",
    "\u0303": r"\tilde",
    "\u0304": r"\bar",
    "\u0305": r"\bar",
    "\u0306": r"\breve",
    "\u0307": r"\dot",
    "\u0308": r"\ddot",
    "\u030c": r"\check",
    "\u0342": r"\tilde",
}
_ASCII = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "\ufffd": "?",
}
_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}

# A character with the combining accents that follow it.
_GLYPH = ".[\u0300-\u036f]*"


def escape(text: str) -> str:
    if isinstance(text, Math):
        return f"${text}$"
    glyphs = re.findall(_GLYPH, unicodedata.normalize("NFC", text), re.DOTALL)
    escaped = "".join(map(_glyph, glyphs))
    # A formula's tilde belongs on the line, where the text tilde is an accent above it.
    escaped = escaped.replace(r" \textasciitilde{} ", r" $\sim$ ")
    # TeX would join these pairs into dashes or quotation marks.
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)


def _glyph(glyph: str) -> str:
    character, accents = glyph[0], glyph[1:]
    if glyph <= "ÿ" and not accents:
        return _ASCII.get(glyph, glyph)
    if character in _SYMBOLS:
        return f"${_SYMBOLS[character]}${accents}"
    if character.isascii() and character.isalpha():
        return _accented(character, accents)

    separated = unicodedata.normalize("NFD", glyph)
    if separated[0] in _GREEK:
        return _accented(_GREEK[separated[0]], separated[1:])

    # Unicode knows which characters are raised, lowered or restyled forms of plainer ones.
    style = unicodedata.decomposition(separated[0]).partition(" ")[0]
    plain = unicodedata.normalize("NFKD", glyph)
    if style in _SCRIPTS:
        return f"{_SCRIPTS[style]}{{{escape(plain)}}}"
    if style == "<font>" or plain[0] in _GREEK:
        return escape(plain)
    return _ASCII.get(character, character) + accents


def _accented(letter: str, marks: str) -> str:
    """Marks that maths has no accent for, such as Greek breathings, are left out."""
    for mark in marks:
        if mark in _ACCENTS:
            letter = f"{_ACCENTS[mark]}{{{letter}}}"
    return f"${letter}$"


def breakable(text: str) -> str:
    """Escaped text in which a very long word may end a line."""
    if isinstance(text, Math):
        return escape(text)
    pieces = re.sub(r"\S{25,}", _with_breaks, text).split("\0")
    return r"\allowbreak{}".join(map(escape, pieces))


def _with_breaks(word: re.Match[str]) -> str:
    return "\0".join(re.findall(f"(?:{_GLYPH}){{1,8}}", word[0]))
