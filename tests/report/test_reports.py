import html.parser
import os
import pickle
import re
import shutil
import subprocess
from dataclasses import FrozenInstanceError
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import zipinf as zi
from benchmarks import designs
from tests.helpers import REFERENCE, make_table
from zipinf.report import layout, markdown, numbers

ODD = ["R&D_%", "[a]", "<b>", "a|b", r"\input{x}", "größe", "*$#^~", "a--b", "`q'\"", "&amp;"]
FORMATS = ["to_text", "to_latex", "to_markdown", "to_html"]


def many(names):
    x = np.random.default_rng(0).normal(size=(150, len(names)))
    table = pd.DataFrame(x, columns=names).assign(y=x[:, -1] * 3 + x[:, 0] + np.arange(150) % 3)
    return zi.zipper("y ~ .", table, each="add")


@cache
def results():
    fat = zi.datasets.bodyfat()
    parts = zi.zipper(
        "siri ~ full(.) | reduced(age + weight + height)",
        fat,
        each="add",
        adjust="bonferroni",
        method="zipper",
    )
    methods = ["zipper", "split", "no-split"]
    study = zi.simulate(
        designs.importance, designs.FIRST_TWO, methods=methods, runs=20, vary={"delta": [0, 1]}
    )
    null = zi.simulate(designs.rivals, "y ~ full(x0) | reduced(x1)", methods=methods, runs=20)
    bound = zi.fmin("I(siri > 25) ~ abdomen + age", fat)
    return {
        "single": zi.zipper(
            "siri ~ full(age + abdomen) | reduced(age)", fat, criterion=lambda y, p: abs(y - p)
        ),
        "table": zi.zipper("siri ~ .", fat[fat.height > 30]),
        "classes": zi.zipper("I(siri > 20) ~ abdomen + age", fat, criterion="auc"),
        "fmin": bound,
        "fmax": zi.fmax("siri ~ .", fat, bounds=(0, 50), repeats=3),
        "own": zi.fmin_from_scores(
            fat.siri > 25, fat.hip, method=lambda y: y[:40].sum(), simulations=99
        ),
        "power": zi.power(parts, term="abdomen", n=[60, 120, 2000]),
        "sample_size": zi.sample_size(**designs.importance_effect(1)),
        "simulation": study,
        "across": zi.table([parts, parts.retest(method="split")], transpose=True),
        "sizes": zi.table({"First": null, "Second": null}, transpose=True),
        "bounds": zi.table([bound, zi.fmin("I(siri > 25) ~ abdomen + age", fat, method="cusum")]),
    }


NAMES = "single table classes fmin fmax own power sample_size simulation across sizes bounds"


@pytest.fixture(params=NAMES.split())
def name(request):
    return request.param


class Text(html.parser.HTMLParser):
    """The text of a page's paragraphs and cells, as a reader sees it."""

    def __init__(self, page):
        super().__init__()
        self.pieces = [""]
        self.feed(page)
        self.pieces = [piece.strip() for piece in self.pieces if piece.strip()]

    def handle_starttag(self, tag, attributes):
        if tag in ("p", "td", "th"):
            self.pieces.append("")

    def handle_data(self, data):
        self.pieces[-1] += data


def from_markdown(text):
    return Text(MarkdownIt().enable(["table", "strikethrough"]).render(text)).pieces


def test_the_contract(name, capsys, tmp_path):
    result = results()[name]
    result.print()
    assert capsys.readouterr().out == f"{result}\n" == f"{result!r}\n"
    assert len(result.glance()) == 1
    assert len(result.tidy()) >= 1
    assert result.sentence().endswith(".")
    assert len(str(result.summary())) > len(str(result))
    for report in (result, result.summary()):
        assert max(map(len, str(report).splitlines())) <= 80
        assert from_markdown(report.to_markdown()) == Text(report.to_html()).pieces
        in_notebook = Text(report._repr_html_()).pieces
        assert set(" ".join(in_notebook).split()) == set(str(report).split())
    for member in FORMATS:
        path = tmp_path / member
        assert getattr(result, member)(path=path) == path.read_text(encoding="utf-8")
    copy = pickle.loads(pickle.dumps(result))
    assert str(copy.summary()) == str(result.summary())
    tidy = result.tidy()
    tidy.iloc[0, 1] = tidy.iloc[0, 1] * 2
    assert result.tidy().equals(copy.tidy())
    with pytest.raises(FrozenInstanceError):
        result.alpha = 0.5


def test_plots_draw_and_leave_matplotlib_alone(name):
    result, settings = results()[name], dict(plt.rcParams)
    for kind in (None, *result._plots()):
        ax = result.plot(kind)
        ax.figure.canvas.draw()
        assert ax.get_xlabel()
        assert plt.get_fignums() == [ax.figure.number]
        ax.clear()
        assert result.plot(kind, ax=ax) is ax
        assert ax.has_data()
        plt.close("all")
    assert dict(plt.rcParams) == settings
    with pytest.raises(zi.ZipinfError, match="kind='pie'"):
        result.plot("pie")


def test_printed_reports(name):
    """After an intended change, run with ZIPINF_REWRITE=1 and read the diff."""
    path, text = REFERENCE / "printed" / f"{name}.txt", f"{results()[name].summary()}\n"
    if os.environ.get("ZIPINF_REWRITE"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def test_the_default_plot_shows_estimates_and_marks_discoveries():
    result = results()["table"]
    ax, tidy = result.plot(), result.tidy().set_index("term")
    found = next(line for line in ax.lines if line.get_label() == "adjusted p ≤ 0.05")
    names = [ax.get_yticklabels()[row].get_text() for row in found.get_ydata()]
    assert names == ["abdomen"]
    assert found.get_xdata() == tidy.estimate["abdomen"]
    assert "mean squared error" in ax.get_xlabel()


def cells(result, **options):
    text = result.to_markdown(tabular=True, **options)
    return [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if "--" not in line
    ]


def test_table_options():
    result = results()["table"]
    tidy = result.tidy().set_index("term")
    labels = {"hip": "Hip (cm)", "estimate": "Gain"}
    assert cells(result, keep=["hip", "age"], columns="estimate", digits=4, labels=labels) == [
        ["Term", "Gain"],
        ["Hip (cm)", f"{tidy.estimate['hip']:.4f}"],
        ["age", f"{tidy.estimate['age']:.4f}"],
    ]
    ranked = tidy.drop(index="age").sort_values("estimate", ascending=False).index
    assert [row[0] for row in cells(result, sort="-estimate", drop="age")[1:]] == list(ranked)
    starred = cells(result, keep="abdomen", stars=True, columns="p_adjusted")[1][1]
    assert 0.001 < tidy.p_adjusted["abdomen"] < 0.01
    assert starred.count(r"\*") == 2
    latex = result.to_latex(caption="Fat", label="tab:fat", notes="Mine.", details=False)
    assert r"\caption{Fat}\label{tab:fat}" in latex
    assert re.findall(r"\\item\[\] (.*)", latex) == ["Mine."]
    assert not re.search(r"caption|\{table\}|Rows", result.to_latex(tabular=True))
    bare = result.to_text(tabular=True)
    assert bare.startswith("Term")
    assert len(bare.splitlines()) == 1 + len(result.tidy())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "hips"}, "Did you mean 'hip'"),
        ({"keep": "hip", "drop": "hip"}, "no row"),
        ({"columns": ["pvalue"]}, "Did you mean 'p_value'"),
        ({"sort": "size"}, "sort='size'"),
        ({"digits": -1}, "digits must be"),
        ({"digit": 2}, "Did you mean 'digits'"),
        ({"label": r"a}\input{b"}, "label must be"),
        ({"path": "no/such/folder/x.tex"}, "cannot be written"),
    ],
)
def test_bad_table_options(options, message):
    with pytest.raises(zi.ZipinfError, match=message):
        results()["table"].to_latex(**options)


def test_tables_side_by_side():
    across = results()["across"]
    header, zipper, split = cells(across)
    assert (header[1:4], zipper[0], split[0]) == (["neck", "chest", "abdomen"], "Zipper", "Split")
    assert float(split[3]) == pytest.approx(across.results[1].tidy().p_value[2], rel=0.005)
    assert cells(zi.table(across.results)) == [
        list(row) for row in zip(header, zipper, split, strict=True)
    ]
    uneven = cells(zi.table([results()["single"], results()["table"]], value="estimate"))
    assert (uneven[0][1], uneven[2][:2]) == ("(1) Averaged", ["age", ""])
    with pytest.raises(zi.ZipinfError, match="of one kind"):
        zi.table([results()["table"], results()["fmin"]])


def test_the_methods_sentence():
    for part in (
        "Zipper test",
        "least squares",
        "5 folds",
        "10 repeats",
        "seed 0",
        "Chen, Jia",
        "Holm",
    ):
        assert part in results()["table"].sentence()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "< 2e-16"),
        (5.484e-10, "5.48e-10"),
        (0.00123456, "0.00123"),
        (0.1, "0.100"),
        (0.99999, "1.00"),
    ],
)
def test_p_values(value, text):
    assert numbers.p_value(value) == text


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1, 1e9])
def test_any_scale_is_readable_and_aligned(scale):
    table = make_table()
    result = zi.zipper("y ~ .", table.assign(y=table.y * scale))
    shown = [float(row[1]) for row in cells(result, columns="estimate")[1:]]
    np.testing.assert_allclose(shown, result.tidy().estimate, atol=0.005 * max(shown))
    lines = result.to_text(columns=["estimate", "p_value"], details=False).splitlines()[3:]
    assert len({(line.index("."), line.rindex(".")) for line in lines if "<" not in line}) == 1
    assert max(map(len, str(result).splitlines())) <= 80


def test_printed_bounds_are_rounded_outwards():
    low, high = results()["fmin"], results()["fmax"]
    assert low.bound <= float(cells(low, digits=1)[1][1]) < low.bound + 0.1
    assert high.bound - 1 < float(cells(high, digits=0)[1][1]) <= high.bound


def test_large_results_show_their_leading_rows():
    result = many([f"{'a long name ' * 9}{j}" for j in range(1000)])
    assert "970 are left out" in " ".join(str(result).split())
    assert "970 are left out" in result._repr_html_()
    assert str(result).index("name 999") < str(result).index("name 0\n")
    assert max(map(len, str(result).splitlines())) <= 80
    ax = result.plot()
    assert (len(ax.get_yticks()), ax.get_ylabel()) == (30, "970 more rows are left out")
    assert len(cells(result)) == 1001
    assert "longtable" in result.to_latex()


def test_names_stay_text():
    result, words = many(ODD), " ".join(ODD)
    options = {"caption": words, "notes": ["1. " + words, "- " + words]}
    for pieces in (
        Text(result.to_html(**options)).pieces,
        from_markdown(result.to_markdown(**options)),
    ):
        assert {*ODD, words, *options["notes"]} <= set(pieces)
    assert all(result.to_text(details=False, **options).count(name) == 4 for name in ODD)
    ax = many(["$a$", r"$\oops$", "_b"]).plot()
    ax.figure.canvas.draw()
    assert r"\$a\$" in [label.get_text() for label in ax.get_yticklabels()]


@given(st.text("ab1 .)\\`*_[]<>|$&~#!(-+=:;/", min_size=1).map(layout.clean).filter(bool))
def test_any_text_survives_markdown(text):
    escaped = markdown.escape(text)
    assert from_markdown(f"{escaped}\n\n| {escaped} |\n| -- |\n") == [text, text]


needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="pdflatex and pdftotext are not installed",
)


def compiled(folder, body, preamble=""):
    document = (
        rf"\documentclass{{article}}{preamble}\usepackage{{booktabs,threeparttable,longtable}}"
    )
    (folder / "t.tex").write_text(
        rf"{document}\begin{{document}}{body}\end{{document}}", encoding="utf-8"
    )
    for command in (
        *[["pdflatex", "-halt-on-error", "t.tex"]] * 2,
        ["pdftotext", "-layout", "t.pdf"],
    ):
        run = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
        assert run.returncode == 0, run.stdout.decode(errors="replace")[-1500:]
    assert re.findall(r"Overfull \\hbox.*", (folder / "t.log").read_text(errors="replace")) == []
    return (folder / "t.txt").read_text(encoding="utf-8")


def every_table():
    tables = [
        report.to_latex(stars=True) for r in results().values() for report in (r, r.summary())
    ]
    tables.append(r"\noindent" + results()["table"].to_latex(tabular=True))
    tables.append(
        many(ODD).to_latex(caption=" ".join(ODD), notes=["βγ ≥ CO₂ µ ς Λ", zi.Math(r"\beta_1")])
    )
    tables.append(many([f"{'a_long_name_' * 4}{j}" for j in range(45)]).to_latex())
    tables.append(zi.table([many([f"x{j}" for j in range(40)])], transpose=True).to_latex())
    return "\n\\clearpage\n".join(tables)


@needs_latex
def test_every_table_compiles_and_fits_the_page(tmp_path):
    text = compiled(tmp_path, every_table())
    assert re.findall(r"Table (\d+):", text) == [str(number) for number in range(1, 28)]


@needs_latex
def test_names_stay_text_in_latex(tmp_path):
    words = " ".join(ODD)
    latex = many(ODD).to_latex(caption=words, notes=words, details=False)
    text = compiled(tmp_path, latex, r"\usepackage[T1]{fontenc}\usepackage{lmodern}")
    assert {name: text.count(name) for name in ODD} == dict.fromkeys(ODD, 3)


def test_simulations_line_up_setting_by_setting():
    study = results()["simulation"]
    header, *rows = cells(zi.table({"A": study, "B": study}, transpose=True))
    assert header[1:] == ["Zipper", "Split", "No split"]
    assert [row[0] for row in rows] == [f"{name}, delta = {d}" for name in "AB" for d in (0, 1)]
    assert rows[1][1:] == cells(study)[2][1:]
