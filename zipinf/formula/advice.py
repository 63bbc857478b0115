"""Rewrite the text of a formula without some columns, for an error to suggest."""

from collections.abc import Collection, Sequence

from zipinf.formula.scanner import scan
from zipinf.tables.names import clean_name, spell

Tokens = list[str]


def _tokens(text: str) -> Tokens:
    """The scanner's, with a space wherever the text has any."""
    tokens, end = [], 0
    for token in scan(text):
        tokens += [" ", token.text] if token.start > end else [token.text]
        end = token.end
    return tokens


def has_dot(formula: str) -> bool:
    return "." in _tokens(formula)


def leave_out(formula: str, names: Sequence[str], written: Collection[str]) -> str | None:
    """The formula with `names` taken from its dot, and with no term that spells one of `written`.

    None if no term would be left.
    """
    (_, response), *right = _split(_tokens(formula), "~")
    parts = []
    for _, part in _split(right[0][1], "|"):
        label, body = _unwrap(part)
        # In the reduced model, the dot is the full model, which has lost the names already.
        model = _model(body, [] if label == "reduced" else names, written)
        if not model and label != "reduced":
            return None
        parts.append(f"{label}({model or 1})" if label else model)
    return f"{_text(response)} ~ {' | '.join(parts)}"


def _model(tokens: Tokens, names: Sequence[str], written: Collection[str]) -> str:
    minus = "".join(f" - {spell(name)}" for name in names)
    text = ""
    for sign, term in _split(tokens, "+-"):
        term = _without(term, written)
        if not _text(term):
            continue
        if _text(term) == ".":
            term = [".", minus]
        elif minus:
            term = [f"(.{minus})" if token == "." else token for token in term]
        if sign in ("", "+"):
            text += f" + {_text(term)}"
        elif text:
            text += f" - {_text(term)}"
    return text.removeprefix(" + ")


def _without(term: Tokens, written: Collection[str]) -> Tokens:
    """A term without the factors that spell a written name, so that a * bad leaves a."""
    if not any(clean_name(token.strip("`")) in written for token in term):
        return term
    factors = [factor for _, factor in _split(term, "*")]
    if len(factors) > 1 and all(map(_text, factors)):
        kept = (_text(_without(factor, written)) for factor in factors)
        return _tokens(" * ".join(filter(None, kept)))
    (_, base), *power = _split(term, "^")
    label, body = _unwrap(base, labels=("",))
    if body is not base and not label and (inner := _model(body, [], written)):
        exponents = "".join(f"^{_text(exponent)}" for _, exponent in power)
        return _tokens(f"({inner}){exponents}")
    return []


def _split(tokens: Tokens, operators: str) -> list[tuple[str, Tokens]]:
    """The runs between the operators that no bracket encloses, each with the operator before it."""
    runs: list[tuple[str, Tokens]] = [("", [])]
    depth = 0
    for token in tokens:
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if depth == 0 and token in operators:
            runs.append((token, []))
        else:
            runs[-1][1].append(token)
    return runs


def _unwrap(tokens: Tokens, labels: Collection[str] = ("full", "reduced")) -> tuple[str, Tokens]:
    """The label and the inside of label(...), or no label and the tokens themselves."""
    if "(" not in tokens or ")" not in tokens:
        return "", tokens
    start = tokens.index("(")
    depth = 0
    for stop in range(start, len(tokens)):
        depth += (tokens[stop] == "(") - (tokens[stop] == ")")
        if depth == 0:
            break
    label = _text(tokens[:start])
    if label in labels and not _text(tokens[stop + 1 :]):
        return label, tokens[start + 1 : stop]
    return "", tokens


def _text(tokens: Tokens) -> str:
    return "".join(" " if token.isspace() else token for token in tokens).strip()
