"""Say what a certificate shows, and what it does not."""

import math
from dataclasses import replace

from zipinf.errors import shorten
from zipinf.extremum import methods, phrases
from zipinf.extremum.estimand import possible
from zipinf.extremum.subgroup import whole
from zipinf.extremum.subgroup.record import SubgroupRecord
from zipinf.report.advice import Advice
from zipinf.report.model import Column, Report, Table
from zipinf.report.numbers import counted, percent, write


def _claim(record: SubgroupRecord) -> str:
    return f"at {record.say('most', 'least')} {record.threshold:.12g}"


def _share(share: float) -> str:
    if 0.99 < share < 1:
        return "over 99%"
    return f"{100 * share:.3g}%" if share == 1 else f"{100 * share:.2g}%"


def _fits(record: SubgroupRecord) -> str:
    unused = [] if record.fits else ["not needed"]
    return phrases.describe_fits(record.first_rows, record.fits, "cut away", record.seed, *unused)


def _test(record: SubgroupRecord) -> str:
    return record.whole_test or methods.describe(record.method).label


def sentence(record: SubgroupRecord) -> str:
    method = methods.describe(record.method)
    quantity = phrases.quantity(record.response, record.subject)
    level = "approximately" if method.approximate else "in finite samples"
    text = (
        f"We searched for a subgroup whose {quantity} is {_claim(record)}, by shrinking a region "
        f"from the outside in (after Cheng, Spector and Janson, 2025) with {record.phrase} "
        f"({_fits(record)}), and applying the {method.label} test to the rows still held out, "
        f"which keeps the chance of a false certificate to {percent(record.alpha)} {level}, in "
        "the Python package zipinf."
    )
    if record.whole_test:
        text = (
            f"We showed that the {quantity} in the whole table is {_claim(record)}, by "
            f"the {record.whole_test} test at the one-sided level "
            f"{percent(whole.SHARE * record.alpha)}. That is the first step of a search for a "
            "subgroup, in the Python package zipinf."
        )
    named = phrases.covariates([variable.name for variable in record.spec.variables])
    return " ".join([text, *named, *phrases.definitions(record.response, record.subject)])


def _details(record: SubgroupRecord) -> list[str]:
    rows = phrases.rows_and_range(record.rows, record.account, record.bounds)
    method = replace(methods.describe(record.method), label=_test(record))
    return [
        f"{rows} Learner: {record.phrase}, {_fits(record)}.",
        *phrases.test_and_trial(method, record.alpha, record.subject),
        *record.account.notes,
    ]


def setting(record: SubgroupRecord) -> list[str]:
    verdict = f"Rule: {record.rule}." if record.found else "No group could be certified."
    return [
        verdict,
        "A certificate is about a group's mean, not about each member.",
        *phrases.definitions(record.response, record.subject),
        *_details(record),
    ]


def _certified(record: SubgroupRecord) -> tuple[list[str], list[str]]:
    """The verdict, and the notes on it."""
    confidence = phrases.confidence(methods.describe(record.method), record.alpha)
    quantity = phrases.quantity(record.response, record.subject)
    verdict = [
        f"Group: {record.rule}.",
        f"{confidence}, the {quantity} in this group is {_claim(record)}. It holds "
        f"{_share(record.share)} of the rows.",
    ]
    notes = [
        "The claim is about the group's mean, not about each member: those near its edge may "
        f"well be {record.say('above', 'below')} {record.threshold:.12g}."
    ]
    if record.cuts:
        notes.append("Nothing is claimed of the rows outside the group, nor that they differ.")
    if record.cuts and record.learner != "rule":
        notes.append(Advice.CONTAINS)
    tested = (
        f"Descriptive only: the figure for the group is from its "
        f"{counted(record.candidate.tested_rows, 'held-out row')}, and flatters it, as the search "
        "stops at the first group that passes."
    )
    if record.share < 1:
        notes.append(" ".join([tested, *phrases.differences(record.traits)]))
    return verdict, notes


def _not_certified(record: SubgroupRecord, places: int) -> tuple[list[str], list[str]]:
    candidate = record.candidate
    quantity = phrases.quantity(record.response, record.subject)
    verdict = [
        f"No group could be certified to have a {quantity} of {_claim(record)}, with "
        f"{percent(1 - record.alpha)} confidence."
    ]
    nearest = (
        f"The nearest held {_share(candidate.rows / record.rows)} of the rows, and its "
        f"{counted(candidate.tested_rows, 'held-out row')} averaged {candidate.mean:z.{places}f}."
    )
    if candidate.rows == record.rows:
        nearest = "The nearest was the whole table."
    low, high = possible(record.bounds, record.subject)
    if low < candidate.limit < high:
        limit = write("number", candidate.limit, f"z.{places}f", record.sign)
        nearest += f" It would have needed a threshold of about {limit}."
    else:
        nearest += " That is too little evidence for any threshold."
    notes = [
        nearest,
        f"Such a group may still exist, and more rows could show it. {Advice.NO_FISHING}",
    ]
    return verdict, notes


def _places(record: SubgroupRecord) -> int:
    """Decimals for three digits of the threshold, and two of its distance from the mean."""
    size = abs(record.threshold) or max(abs(record.mean), abs(record.candidate.mean)) or 1.0
    places = 2 - math.floor(math.log10(size))
    if gap := abs(record.threshold - record.candidate.mean):
        places = max(places, min(1 - math.floor(math.log10(gap)), places + 6))
    return min(max(places, 0), 12)


def brief(record: SubgroupRecord) -> list[str]:
    verdict = (_certified(record) if record.found else _not_certified(record, _places(record)))[0]
    test = phrases.briefly(record.response, record.subject, record.rows, _test(record))
    described = ["The group's own mean is descriptive, and flatters it."] * (0 < record.share < 1)
    return [*verdict, *test, *described]


def short(record: SubgroupRecord) -> Report:
    places = _places(record)
    noun = "mean" if record.subject.arms is None else "effect"
    side = record.say("below", "above")
    candidate, found = record.candidate, record.found
    target = f"{noun} {record.say('≤', '≥')} {record.threshold:.12g}"
    columns = [
        Column("term", "Target", [phrases.target(target, record.subject)], "text"),
        Column("found", "Found", ["yes" if found else "no"], "text"),
        Column("share", "Share (%)", [record.share], "percent"),
        Column("bound", "Bound", [record.bound], shown=found, places=places, outward=record.sign),
        Column("group_size", "Rows", [candidate.rows if found else 0], "integer", shown=found),
        Column(
            "group_mean",
            f"Group {noun}",
            [candidate.mean if found else math.nan],
            shown=found and record.share < 1,
            places=places,
        ),
        Column(
            "rest_mean",
            "The rest",
            [record.rest_mean],
            shown=not math.isnan(record.rest_mean),
            places=places,
        ),
        Column("overall_mean", "Overall", [record.mean], places=places),
    ]
    verdict, notes = _certified(record) if found else _not_certified(record, places)
    lead = [
        f"Formula: {shorten(record.formula, 400)}",
        *phrases.definitions(record.response, record.subject),
        *verdict,
    ]
    quantity = "mean" if record.subject.arms is None else phrases.effect(record.subject.arms)
    title = f"Search for a subgroup with a {quantity} {side} {record.threshold:.12g}"
    return Report(title, lead, Table(columns), [*notes, *_details(record)])


def long(record: SubgroupRecord) -> Report:
    report = short(record)
    notes = [*report.notes, *phrases.sentences(record.notes), sentence(record)]
    return replace(report, appendix=phrases.trait_tables(record.traits), notes=notes)
