import pickle

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import zipinf as zi
from tests.helpers import allowed, make_table, prose

TABLE = make_table()
FORMULA = "y ~ a + b + g + k"


@pytest.fixture(scope="module", params=["linear", "smooth"])
def result(request):
    return zi.importance(FORMULA, TABLE, learner=request.param)


@pytest.mark.parametrize(
    "options", [{}, {"criterion": "r2", "alpha": 0.1, "weights": "k", "rng": 3}]
)
def test_the_gain_is_zippers(options):
    ours, theirs = (
        call("y ~ a + b", TABLE, **options).tidy() for call in (zi.importance, zi.zipper)
    )
    shared = ["term", "estimate", "conf_low", "conf_high"]
    assert ours.columns.tolist() == [*shared, "p_value", "p_adjusted", "shape"]
    pd.testing.assert_frame_equal(ours[shared], theirs[shared])


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_adjustment(ours, theirs):
    found = zi.importance(FORMULA, TABLE, adjust=ours).tidy()
    np.testing.assert_allclose(found.p_adjusted, multipletests(found.p_value, method=theirs)[1])


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ full(a) | reduced(b)", {}, r"not nested, use zipper\(\)"),
        ("y ~ full(a) | reduced(b)", {"learner": "stack"}, r"not nested, use zipper\(\)"),
        ("y ~ full(a * b) | reduced(a + b)", {"learner": "stack"}, 'use learner="linear"'),
        ("y ~ a + b", {"each": "shapley"}, "'drop', 'add'"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(zi.ZipinfError, match=words):
        zi.importance(formula, TABLE, **options)


def test_the_report_states_its_hypothesis(result):
    linear = result.glance().learner[0] == "linear"
    claim = "in the linear model (least squares)" if linear else "the mean of y does not depend"
    assert claim in prose(result)
    assert ("Shape" in str(result)) != linear
    assert max(map(len, str(result.summary()).splitlines())) <= 80
    assert "Holm" in result.sentence()
    for text in (result.to_latex(), result.to_html(), result.to_markdown()):
        assert ("Difference" if linear else "Slope") in text
        assert "Gain" not in text
    assert "Gain" in result.summary()
    with pytest.raises(zi.ZipinfError, match="4 tests"):
        _ = result.p_value


def test_it_is_stored_whole(result):
    again = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(again.tidy(), result.tidy())
    assert str(again.summary()) == str(result.summary())
    assert again.plot("residuals", term="g").get_xlabel().startswith("The columns of g")
    assert b"zipinf.association" not in pickle.dumps(result)


def test_the_gains_are_marked_by_this_tests_verdicts(result):
    found = result.tidy()
    marked = next(line for line in result.plot("estimates").lines if "≤" in line.get_label())
    assert sorted(marked.get_xdata()) == sorted(found.estimate[found.p_adjusted <= 0.05])


def test_the_forest_plot_shows_the_effects(result):
    ax, found = result.plot(), result.effects()
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        "a",
        "b",
        "g: v vs u",
        "g: w vs u",
        "k",
    ]
    drawn = np.concatenate([line.get_xdata() for line in ax.lines if "0.05" in line.get_label()])
    np.testing.assert_allclose(np.sort(drawn), np.sort(found.effect))


def test_a_factors_lines_stay_together(result):
    lines = result.to_markdown(sort="-p_value", tabular=True).splitlines()[2:]
    cells = [[cell.strip() for cell in line.split("|")[1:3]] for line in lines]
    first = cells.index(["g", "overall"])
    assert cells[first + 1 : first + 3] == [["", "v vs u"], ["", "w vs u"]]
    assert len(result.to_markdown(keep="g", tabular=True).splitlines()) == 5
    assert "Gain" in result.to_text(columns=["estimate", "p_value"])


def test_many_levels_do_not_push_other_terms_off_the_screen():
    table = make_table(400).assign(level=np.arange(400) % 40)
    printed = str(zi.importance("I(y + level) ~ factor(level) + b", table, repeats=1))
    assert "\nb " in printed
    assert "11 rows are left out" in printed


def test_each_effect_has_the_digits_that_its_interval_needs():
    table = TABLE.assign(a=1e4 * TABLE.a, b=TABLE.b / 1e3)
    result = zi.importance("y ~ a + b", table)
    lines = result.to_markdown(tabular=True).splitlines()[2:]
    for line, (_, row) in zip(lines, result.effects().iterrows(), strict=True):
        printed = [float(one.strip("(,)")) for one in line.split("|")[2].split()]
        exact = row[["effect", "conf_low", "conf_high"]].to_numpy(float)
        np.testing.assert_allclose(printed, exact, atol=(row.conf_high - row.effect) / 20)


def test_the_residual_plot_is_the_added_variable_plot():
    ax = zi.importance("y ~ a + b", TABLE).plot("residuals", term="a")
    along, residuals = ax.lines[-1].get_data()
    for column, drawn in (("a", along), ("y", residuals)):
        line = np.polyval(np.polyfit(TABLE.b, TABLE[column], 1), TABLE.b)
        np.testing.assert_allclose(drawn, TABLE[column] - line, atol=1e-10)


def test_an_interaction_is_plotted_by_its_modifier():
    table = make_table(400).assign(y=lambda d: d.y - 2 * d.a + d.a * d.b)
    result = zi.importance("y ~ full(a + b + k) | reduced(b + k)", table, learner="smooth")
    labels = result.plot("residuals").get_legend_handles_labels()[1]
    assert {"high b: mean ± 2 SE", "low b: mean ± 2 SE"} < set(labels)


def test_beside_a_zipper_result(result):
    both = zi.table([zi.zipper(FORMULA, TABLE), result])
    assert "Term Averaged Importance" in prose(both)
    ours = both.tidy().query("result == 'Importance'")
    assert ours.p_value.tolist() == result.tidy().p_value.tolist()
    assert "Gain" in prose(zi.table([zi.zipper(FORMULA, TABLE), result], value="estimate"))


def test_a_nested_zipper_test_that_finds_nothing_names_it():
    assert "zi.importance()" in str(zi.zipper("y ~ b + k", TABLE))
    assert "zi.importance()" not in str(zi.zipper("y ~ a + k", TABLE))
    assert "zi.importance()" not in str(zi.zipper("y ~ full(b) | reduced(k)", TABLE))


def test_simulate_studies_it_beside_zipper():
    def generate(rng, slope):
        x = rng.normal(size=100)
        return {"x": x, "y": slope * x + rng.normal(size=100)}

    options = {"methods": ["importance", "averaged"], "vary": {"slope": [0, 0.35]}, "n_jobs": 1}
    study = zi.simulate(generate, "y ~ x", runs=60, tau=0.9, **options)
    rates = study.tidy().set_index(["slope", "method"]).rejection_rate
    assert rates[0, "importance"] <= allowed(60)[1] / 60
    assert rates[0.35, "importance"] > 0.75 > rates[0.35, "averaged"]
    assert study.tidy().groupby("slope").mean_estimate.nunique().tolist() == [1, 1]
    assert "Importance" in str(study.summary())
    study.plot("null")
    with pytest.raises(zi.ZipinfError, match='reduced_learner= does not apply to the method "imp'):
        zi.simulate(generate, "y ~ x", reduced_learner="ridge", **options)
