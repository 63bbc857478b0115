"""Say what a bound shows, so that a non-specialist reads it correctly."""

import math
from dataclasses import replace

from zipinf.errors import shorten
from zipinf.extremum import methods, phrases
from zipinf.extremum.bound.record import BoundRecord
from zipinf.report.model import Column, Math, Report, Table
from zipinf.report.numbers import counted, percent, write

_SYMBOLS = (
    ("f_min = min E[Y|X]", Math(r"f_{\min} = \min_x E[Y \mid X = x]")),
    ("f_max = max E[Y|X]", Math(r"f_{\max} = \max_x E[Y \mid X = x]")),
    ("f_min", Math(r"f_{\min}")),
    ("f_max", Math(r"f_{\max}")),
)


def _places(record: BoundRecord) -> int:
    """Decimals for three digits of the bound's distance from the nearer end of the scale."""
    scale = record.scale
    width = scale.high - scale.low
    room = min(record.bound - scale.low, scale.high - record.bound)
    if room <= 0:
        room = width
    if record.subject.arms is not None:
        # Effects are small beside their range.
        room = min(room, width / 10)
    return min(max(2 - math.floor(math.log10(room)), 0), 12)


def shown(record: BoundRecord) -> str:
    return write("number", record.bound, f"z.{_places(record)}f", record.sign)


def _fits(record: BoundRecord) -> str:
    source, count = record.source, len(record.tests)
    median = [f"median of {count} repeats"] if count > 1 else []
    return phrases.describe_fits(
        source.training_rows, source.fits, "revealed", record.seed, *median
    )


def sentence(record: BoundRecord) -> str:
    method = methods.describe(record.method)
    kind = "an approximate" if method.approximate else "a finite-sample"
    quantity = phrases.quantity(record.response, record.subject)
    text = (
        f"We computed {kind} {percent(1 - record.alpha)} {record.say('upper', 'lower')} "
        f"confidence bound on the {record.say('smallest', 'largest')} conditional {quantity} "
        f"(after Lei, 2023) with the {method.label} test, ordering {record.tests[0].rows:,} "
        f"rows by {record.source.phrase} ({_fits(record)}), in the Python package zipinf."
    )
    named = phrases.covariates(record.source.predictors)
    return " ".join([text, *named, *phrases.definitions(record.response, record.subject)])


def _details(record: BoundRecord) -> list[str]:
    rows = phrases.rows_and_range(record.rows, record.account, record.bounds)
    return [
        f"{rows} Learner: {record.source.phrase}, {_fits(record)}.",
        *phrases.test_and_trial(methods.describe(record.method), record.alpha, record.subject),
        *record.account.notes,
        *phrases.sentences(record.source.notes),
    ]


def setting(record: BoundRecord) -> list[str]:
    return [*phrases.definitions(record.response, record.subject), *_details(record)]


def _reading(record: BoundRecord) -> list[str]:
    noun = "mean" if record.subject.arms is None else "effect"
    notes = []
    if math.isinf(record.bound):
        notes.append("Too few held-out responses differ from the rest to give a finite bound.")
    elif record.trivial:
        end = record.say("upper", "lower")
        notes.append(f"This is no better than the trivial bound, the {end} end of the range.")
    elif record.sign * (record.bound - record.mean) >= 0:
        notes.append(
            f"The bound is no {record.say('lower', 'higher')} than the overall {noun}, a trivial "
            f"limit on {record.target}: it shows no profile that differs from the average."
        )
    if record.subject.arms is not None:
        notes.append(_direction(record))
    extreme = record.ends[0]
    reach = f"anywhere {record.say('down', 'up')} to {extreme:g}"
    if math.isinf(extreme):
        reach = f"as {record.say('low', 'high')} as you like"
    notes.append(
        f"No {record.say('lower', 'upper')} bound on {record.target} is possible: a rare profile "
        f"could have a mean {reach}."
    )
    group = (
        f"Descriptive only: the group is the {counted(record.group.size, 'held-out row')} "
        f"predicted {record.say('lowest', 'highest')}, where the evidence is strongest."
    )
    notes.append(" ".join([group, *phrases.differences(record.group.traits)]))
    return notes


def _direction(record: BoundRecord) -> str:
    change = (
        f"{record.say('lowers', 'raises')} the {phrases.level(record.response, record.subject)}"
    )
    arms = record.subject.arms
    assert arms is not None
    which = f"({arms.column} = {arms.treated} against {arms.control})"
    if record.sign * record.bound < 0:
        return f"So the treatment {change} for some profile {which}."
    return (
        f"This does not show that the treatment {change} for any profile {which}, nor rule it out."
    )


def _verdict(record: BoundRecord) -> str:
    quantity = phrases.quantity(record.response, record.subject)
    if record.subject.horizon is None:
        arms = record.subject.arms
        quantity = "mean response" if arms is None else phrases.effect(arms)
    return (
        f"{phrases.confidence(methods.describe(record.method), record.alpha)}, some covariate "
        f"profile has a {quantity} of at {record.say('most', 'least')} {shown(record)}."
    )


def brief(record: BoundRecord) -> list[str]:
    label = methods.describe(record.method).label
    return [
        _verdict(record),
        *phrases.briefly(record.response, record.subject, record.rows, label),
        f"The group, of those predicted {record.say('lowest', 'highest')}, is descriptive.",
    ]


def short(record: BoundRecord) -> Report:
    places = _places(record)
    side = record.say("Upper", "Lower")
    if record.subject.arms is None:
        noun = "mean"
        definition = f" = {record.say('min', 'max')} E[Y|X]"
    else:
        noun = "effect"
        definition = f", the {record.say('smallest', 'largest')} treatment effect"
    columns = [
        Column("term", "Target", [phrases.target(record.target, record.subject)], "text"),
        Column("bound", f"{side} bound", [record.bound], places=places, outward=record.sign),
        Column("overall_mean", f"Overall {noun}", [record.mean], places=places),
        Column("group_size", "Group rows", [record.group.size], "integer"),
        Column("group_mean", f"Group {noun}", [record.group.mean], places=places),
    ]
    lead = []
    if record.source.formula is not None:
        lead.append(f"Formula: {shorten(record.source.formula, 400)}")
    lead += phrases.definitions(record.response, record.subject)
    lead.append(_verdict(record))
    title = f"{side} confidence bound on {record.target}{definition}"
    notes = [*_reading(record), *_details(record)]
    return Report(title, lead, Table(columns), notes, symbols=_SYMBOLS)


def long(record: BoundRecord) -> Report:
    report = short(record)
    appendix = phrases.trait_tables(record.group.traits)
    if len(record.limits) > 1:
        repeats = [str(number + 1) for number in range(len(record.limits))]
        bounds = [record.scale.from_unit(limit) for limit in record.limits]
        columns = [
            Column("repeat", "Repeat", repeats, "text"),
            Column("bound", "Bound at α/2", bounds, outward=record.sign),
        ]
        appendix.append(Table(columns))
    return replace(report, appendix=appendix, notes=[*report.notes, sentence(record)])
