"""The tables of `importance`'s report: by term, with the gains, and by effect."""

from dataclasses import replace

import numpy as np

from zipinf.association import words
from zipinf.association.record import ImportanceRecord
from zipinf.checks import Array
from zipinf.report.model import Column, Table
from zipinf.report.numbers import in_one_unit, percent

_GAINS = ("estimate", "conf_low", "conf_high")


def by_term(record: ImportanceRecord) -> Table:
    gains = record.gains
    figures, legend, alpha = record.figures, words.legend(record), gains.settings.alpha
    starred, glosses = "p_adjusted" if gains.adjusts else "p_value", words.glosses(record)
    resolution = in_one_unit(np.where(gains.fits.same_model, np.nan, gains.tests.std_error))

    def gain(key: str, header: str) -> Column:
        values = figures[key]
        if key != "estimate":
            values = np.where(gains.fits.same_model, np.nan, values)
        ends = ("conf_low", "conf_high") if key == "estimate" else None
        return Column(key, header, values.tolist(), resolution=resolution, ends=ends)

    def p_value(key: str, header: str, shown: bool) -> Column:
        values = np.where(record.tested, figures[key], np.nan).tolist()
        evidence = figures["p_adjusted"].tolist() if key == starred else None
        return Column(key, header, values, "p", shown, evidence=evidence)

    shapes = np.where(figures["p_adjusted"] <= alpha, record.shapes, "").tolist()
    has_shapes = record.test == "flexible" and any(shapes)
    columns = [
        Column("term", "Term", gains.fits.terms, "text"),
        gain("estimate", "Gain"),
        gain("conf_low", percent(alpha / 2)),
        gain("conf_high", percent(1 - alpha / 2)),
        p_value("p_value", "p-value", shown=True),
        p_value("p_adjusted", "Adj. p", shown=gains.adjusts),
        Column("shape", "Shape", shapes, "text", has_shapes),
    ]
    columns = [
        replace(one, note=legend.get(one.key, ""), gloss=glosses.get(one.key)) for one in columns
    ]
    return Table(columns, "p_value", level=1 - alpha)


def _lines(record: ImportanceRecord) -> tuple[Array, Array]:
    """For each line of the table, its term, and its effect or -1.

    A term whose test is not that of a lone effect has a line of its own, above its effects.
    """
    terms, effects, first = [], [], 0
    for term, own in enumerate(record.effects):
        places = list(range(first, first + len(own)))
        first += len(own)
        if not record.has_lone_effect(term):
            places.insert(0, -1)
        terms += [term] * len(places)
        effects += places
    return np.array(terms), np.array(effects)


def _resolution(effect: Array, low: Array, high: Array) -> Array:
    """The distance to the nearer limit, or with an infinite effect, the size of the finite one."""
    with np.errstate(invalid="ignore"):
        sizes = np.array([effect - low, high - effect])
    sizes = np.where(sizes > 0, sizes, np.inf).min(axis=0)
    return np.where(
        effect == 0, high, np.where(np.isinf(effect), np.fmin(abs(low), abs(high)), sizes)
    )


def by_effect(record: ImportanceRecord) -> Table:
    """The gains are there too, but are not shown."""
    terms, places = _lines(record)
    leads = np.diff(terms, prepend=-1) > 0
    figures, legend = record.effect_figures, words.legend(record)
    alpha = record.gains.settings.alpha

    def of_effects(key: str, blank: float | str = np.nan) -> Array:
        return np.append(figures[key], blank)[places]

    def spread(column: Column) -> Column:
        """A column of the terms, on their first lines."""
        blank = "" if column.kind == "text" else np.nan
        values = np.where(leads, np.array(column.values, object)[terms], blank).tolist()
        evidence = column.evidence and np.where(leads, np.take(column.evidence, terms), 1).tolist()
        shown = column.shown and column.key not in _GAINS
        resolution = column.resolution and np.take(column.resolution, terms).tolist()
        return replace(column, values=values, evidence=evidence, resolution=resolution, shown=shown)

    names, *of_terms = by_term(record).columns
    names = replace(names, values=[names.values[term] for term in terms])
    columns = {column.key: spread(column) for column in of_terms}
    is_trial = record.average is not None
    if record.test != "flexible" and not is_trial:
        p_values = np.where(leads, columns["p_value"].values, of_effects("p_value"))
        columns["p_value"] = replace(columns["p_value"], values=p_values.tolist())

    labels = of_effects("label", "" if is_trial else "overall")
    labels = np.where((labels == "") & ~leads, of_effects("contrast", ""), labels)
    effect, low, high = map(of_effects, ("effect", "conf_low", "conf_high"))
    resolution = _resolution(effect, low, high)
    if record.has_ratios:
        # Journals give a ratio two decimals at least.
        resolution = np.where(
            (effect < 100) | np.isinf(effect), np.minimum(resolution, 0.99), resolution
        )
    if is_trial:
        resolution = np.array(in_one_unit(resolution))
    slopes = record.test == "flexible" and not is_trial
    headers = {"effect": "Slope" if slopes else record.scale.capitalize()}
    headers |= {"effect_low": percent(alpha / 2), "effect_high": percent(1 - alpha / 2)}
    of_effect = [
        Column(key, header, values.tolist(), resolution=resolution.tolist(), note=legend["effect"])
        for (key, header), values in zip(headers.items(), (effect, low, high), strict=True)
    ]
    gloss = words.glosses(record)["effect"]
    of_effect = [replace(column, gloss=gloss) for column in of_effect]
    of_effect[0] = replace(of_effect[0], ends=("effect_low", "effect_high"))
    contrasts = Column(
        "contrast",
        "Subgroup" if is_trial else "Contrast",
        labels.tolist(),
        "text",
        bool(any(labels)),
    )
    every = [names, contrasts, *of_effect, *columns.values()]
    return Table(every, "p_value", grouped=True, level=1 - alpha)
