"""Decide which models a formula asks to compare."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from zipinf import checks
from zipinf.comparison.contrasts import Contrasts
from zipinf.crossfit.fitting import Candidate
from zipinf.errors import ArgumentError, FormulaError, listing, suggest
from zipinf.formula.design import Design
from zipinf.formula.terms import INTERCEPT, Term
from zipinf.learners.base import Learner, Split
from zipinf.learners.linear.basis import factorise
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample
from zipinf.tables.names import clean_name


class Comparison(NamedTuple):
    name: str
    full: Model
    reduced: Model


def resolve_each(each: Any, groups: Any, has_reduced: bool) -> str | None:
    if each is None:
        return None if has_reduced and groups is None else "drop"
    return checks.choice("each", each, ("drop", "add", "shapley"))


def whole_model(design: Design, terms: Iterable[Term]) -> Model:
    blocks = design.span(terms)
    return Model.of(design.columns(blocks), INTERCEPT in blocks)


def terms_by_variable(design: Design, terms: Iterable[Term]) -> dict[str, list[Term]]:
    """The terms that hold each variable."""
    holders: dict[str, list[Term]] = {}
    for term in terms:
        for name in design.variables[term]:
            holders.setdefault(name, []).append(term)
    return holders


def comparisons(design: Design, each: str | None, groups: Any) -> list[Comparison]:
    """One for the formula's two models, or one for each variable or group."""
    if each is None:
        return [_single(design)]
    holders = terms_by_variable(design, design.full)
    reduced = [INTERCEPT] if design.reduced is None else design.reduced
    held = set(terms_by_variable(design, reduced))
    rows = inseparable(holders, held) if groups is None else named_groups(groups, holders, held)
    if not rows:
        raise FormulaError(
            f'each="{each}" tests the variables of full(...) that reduced(...) lacks, and there '
            "are none. To compare the two models as wholes, give both and leave out each=."
        )
    terms = {
        name: {term for member in members for term in holders[member]}
        for name, members in rows.items()
    }
    if each == "drop":
        return _dropping(design, terms)
    for name, members in rows.items():
        # An interaction with a variable that reduced lacks would bring that one in too.
        known = held.union(members)
        terms[name] = {term for term in terms[name] if known.issuperset(design.variables[term])}
    return _adding(design, reduced, terms)


def _single(design: Design) -> Comparison:
    full, reduced = whole_model(design, design.full), whole_model(design, design.reduced or [])
    if reduced.base <= full.base:
        dropped = tuple(sorted(full.base - reduced.base))
        reduced = Model(full.base, dropped, intercept=reduced.intercept)
    shared = set(design.reduced or [])
    tested = [design.labels[term] for term in design.full if term not in shared]
    nested = shared <= set(design.full)
    name = " + ".join(tested) if nested and 0 < len(tested) <= 4 else "full vs reduced"
    return Comparison(name, full, reduced)


def _dropping(design: Design, rows: dict[str, set[Term]]) -> list[Comparison]:
    """A block of columns goes only if every term that spans it does."""
    full = whole_model(design, design.full)
    uses = Counter(block for term in design.full for block in design.blocks[term])
    found = []
    for name, terms in rows.items():
        own = Counter(block for term in terms for block in design.blocks[term])
        lost = {block for block, count in own.items() if count == uses[block]}
        intercept = full.intercept and INTERCEPT not in lost
        reduced = Model(full.base, drop=design.columns(lost), intercept=intercept)
        found.append(Comparison(name, full, reduced))
    return found


def _adding(design: Design, base: list[Term], rows: dict[str, set[Term]]) -> list[Comparison]:
    reduced, present = whole_model(design, base), design.span(base)
    found = []
    for name, terms in rows.items():
        gained = design.span(terms) - present
        intercept = reduced.intercept or INTERCEPT in gained
        full = Model(reduced.base, add=design.columns(gained), intercept=intercept)
        found.append(Comparison(name, full, reduced))
    return found


class Lineup(NamedTuple):
    """Each distinct model once, and the contrasts between them."""

    candidates: list[Candidate]
    contrasts: Contrasts


def line_up(comparisons: Sequence[Comparison], full: Learner, reduced: Learner) -> Lineup:
    numbers: dict[tuple[Learner, Model], int] = {}
    candidates: list[Candidate] = []

    def number(learner: Learner, model: Model, role: str, term: str) -> int:
        if (learner, model) not in numbers:
            numbers[learner, model] = len(candidates)
            name = f"the {role} model"
            if len(comparisons) > 1 and (model.drop or model.add):
                name += f" for {term}"
            candidates.append(Candidate(learner, model, name))
        return numbers[learner, model]

    pairs = [
        (
            number(full, one.full, "full", one.name),
            number(reduced, one.reduced, "reduced", one.name),
        )
        for one in comparisons
    ]
    return Lineup(candidates, Contrasts.of_pairs(pairs))


def inseparable(holders: dict[str, list[Term]], held: set[str]) -> dict[str, list[str]]:
    """A row for each variable, or for variables that only ever appear together."""
    rows: dict[frozenset[Term], list[str]] = {}
    for name, terms in holders.items():
        if name not in held:
            rows.setdefault(frozenset(terms), []).append(name)
    return {", ".join(members): members for members in rows.values()}


def named_groups(groups: Any, holders: Mapping[str, Any], held: set[str]) -> dict[str, list[str]]:
    if not isinstance(groups, Mapping) or not groups:
        raise checks.refuse("groups", groups, 'a dict such as {"trunk": ["chest", "abdomen"]}')
    rows = {}
    for name, given in groups.items():
        alone = isinstance(given, str) or not isinstance(given, Iterable)
        members = [clean_name(member) for member in ([given] if alone else given)]
        for member in members:
            if member not in holders:
                raise ArgumentError(
                    f"groups[{name!r}] names {member!r}, which is not a variable of the full "
                    f"model. {suggest(member, holders)}"
                )
        if not members or held.intersection(members):
            raise ArgumentError(
                f"groups[{name!r}] must name variables that reduced(...) lacks, but has "
                f"{listing(sorted(held.intersection(members))) or 'none'}."
            )
        rows[str(name)] = members
    return rows


def containment(sample: Sample, comparison: Comparison, by_span: bool) -> tuple[bool, bool]:
    """Whether the full model holds the reduced one, and whether the reduced holds the full.

    By their columns; or for linear fits, by the spaces that those span.
    """
    full, reduced = comparison.full.alone(), comparison.reduced.alone()
    joint = Model(full.base | reduced.base, intercept=full.intercept or reduced.intercept)
    if not by_span or joint in (full, reduced):
        return joint == full, joint == reduced
    split = Split.whole(sample)

    def rank(model: Model) -> int:
        return len(factorise(split, model)[0].transform)

    joint_rank = rank(joint)
    return rank(full) == joint_rank, rank(reduced) == joint_rank


def check_single(sample: Sample, comparison: Comparison, by_span: bool) -> bool:
    """Refuse a pointless comparison under one learner, and say whether it is nested."""
    nested, inverted = containment(sample, comparison, by_span)
    if nested and inverted:
        raise identical()
    if inverted:
        raise FormulaError(
            "reduced(...) contains full(...) and more. Swap them: the test asks whether the full "
            "model predicts better."
        )
    return nested


def identical() -> FormulaError:
    return FormulaError(
        "full(...) and reduced(...) are the same model: with the same learner, they have "
        "identical columns or span the same space. Change a model, or set reduced_learner=."
    )
