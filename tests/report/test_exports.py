"""An export goes into a paper as it is."""

import io
import re

import docx
import numpy as np
import pandas as pd
import pytest

import zipinf as zi
from zipinf.report.advice import Advice

FAT = "siri ~ age + weight + abdomen + wrist"
TIMES = "Surv(time, died) ~ a + b + g"


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "noise"])
    event, lost = rng.exponential(np.exp(-d.a)), rng.exponential(3, 300)
    return d.assign(
        y=d.a + d.noise,
        ill=np.where(d.a + d.noise > 0.5, "yes", "no"),
        time=np.minimum(event, lost),
        died=1 * (event < lost),
        g=rng.choice(["u", "v", "w"], 300),
        arm=rng.integers(2, size=300),
        day=np.arange(300),
    )


CALLS = {
    "zipper": lambda d: zi.zipper("y ~ a + b + g", d),
    "one test": lambda d: zi.zipper("y ~ full(a + b) | reduced(a)", d),
    "importance": lambda d: zi.importance("ill ~ a + b + g", d),
    "cox": lambda d: zi.importance(TIMES, d),
    "compare": lambda d: zi.compare({"Small": "ill ~ a", "Large": "ill ~ a + b + g"}, d),
    "panel": lambda d: zi.importance("y ~ a + b", d, absorb="g"),
    "series": lambda d: zi.zipper("y ~ a + b", d, time="day"),
    "trial": lambda d: zi.importance("y ~ a + b", d, treatment="arm", propensity=0.5),
    "fit": lambda d: zi.fit("ill ~ a + b + g", d),
    "bound": lambda d: zi.fmin("ill ~ a + b", d),
    "subgroup": lambda d: zi.subgroup("ill ~ a + b", d, below=0.2),
}


def notes_of(result, **options):
    return re.findall(r"\\item\[\] (.*)", result.to_latex(**options))


def word_cells(result, **options):
    file = io.BytesIO()
    result.to_docx(file, **options)
    return [[cell.text for cell in row.cells] for row in docx.Document(file).tables[0].rows]


@pytest.mark.parametrize("name", CALLS)
def test_one_short_note_and_a_sentence_that_names_the_predictors(name, study):
    result = CALLS[name](study)
    (note,) = notes_of(result)
    assert len(note) < 340
    assert "300 rows" in note
    assert not re.search(r"\w=|\(\)", note)
    assert len(notes_of(result, details=True)) > 2
    assert re.search(r"\ba(,| and) b\b", result.sentence())


def test_advice_stays_on_the_screen_and_its_caution_goes_everywhere(study):
    with pytest.warns(zi.ZipinfWarning, match="Drop the duplicates"):
        result = zi.importance("y ~ a + b", pd.concat([study, study]))
    on_screen = " ".join(str(result).split())
    assert Advice.COPIES in on_screen
    assert Advice.STACK in on_screen
    assert "Drop the duplicates" in result._repr_html_()
    plotted = " ".join(text.get_text() for text in result.plot().figure.findobj(has_text))
    exports = [result.to_markdown(), result.to_html(details=True), result.summary().to_latex()]
    for text in (*exports, result.sentence(), " ".join(plotted.split())):
        assert "count as one unit" in text
        assert "duplicates" not in text
        assert "stack" not in text


def has_text(artist):
    return hasattr(artist, "get_text")


@pytest.mark.parametrize("scale", [1, 1e-2, 1e3])
def test_digits_follow_the_standard_error(scale, study):
    d = study.assign(y=scale * (study.a + study.noise / 30))
    results = zi.zipper("y ~ a + b", d), zi.compare(["y ~ 1", "y ~ a", "y ~ a + b"], d)
    for result in results:
        intervals = re.findall(r"\((\S+\d), (\S+\d)\)", result.to_markdown())
        assert len(intervals) >= 2
        for low, high in intervals:
            digits, _, power = high.partition("e")
            last_place = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
            assert float(high) - float(low) > 10 * last_place


def test_an_estimate_and_its_interval_share_a_column(fat):
    result = zi.importance(FAT, fat, alpha=0.1)
    header, *_, wrist = word_cells(result)
    effect = result.effects().iloc[3]
    assert header == ["Term", "Difference (90% CI)", "p-value", "Adj. p"]
    figures = [float(one) for one in re.findall(r"-[\d.]+", wrist[1].replace("−", "-"))]
    assert figures == pytest.approx([effect.effect, effect.conf_low, effect.conf_high], abs=0.05)
    assert word_cells(result, columns=["effect", "effect_low"])[0] == ["Term", "Difference", "5%"]


def test_small_p_values(fat):
    result = zi.zipper(FAT, fat)
    p_values = result.tidy().p_value
    floored = [row[1] for row in word_cells(result, columns="p_value", min_p=0.001)[1:]]
    assert floored == [f"{p:.3f}" if p > 0.001 else "< 0.001" for p in p_values]
    assert "< 0.001" in floored
    assert r"${<}0.001$" in result.to_latex(min_p=0.001)
    assert word_cells(result, columns="p_value")[3][1] == f"{p_values[2] * 1e7:.2f} × 10⁻⁷"
    with pytest.raises(zi.ZipinfError, match="min_p"):
        result.to_latex(min_p=0.3)


def test_sentences_count_the_events_and_say_how_censoring_was_handled(study):
    counts = f"{study.died.sum()} events and {300 - study.died.sum()} censored"
    weighted = [
        zi.zipper(TIMES, study, horizon=1),
        zi.compare([TIMES], study, horizon=1),
        zi.importance(TIMES, study, horizon=1, treatment="arm", propensity=0.5),
    ]
    for result in weighted:
        assert counts in result.sentence()
        assert re.search("before time 1 .* inverse probability weights", result.sentence())
    for result in (zi.importance(TIMES, study), zi.fit(TIMES, study)):
        assert counts in result.sentence()
        assert "risk sets" in result.sentence()
        assert "weights" not in result.sentence()
    events = f"{(study.ill == 'yes').sum()} events (ill = yes)"
    assert events in zi.zipper("ill ~ a", study).sentence()


def test_the_dot_is_spelt_out(study):
    result = zi.zipper("y ~ full(.) | reduced(. - b)", study[["y", "a", "b", "g"]])
    assert "The full model had a, b and g, and the reduced model a and g." in result.sentence()
