import re
import shutil
import subprocess
import unicodedata

import numpy as np
import pandas as pd
import pytest

import zipinf as zi

GREEK = [
    letter
    for letter in map(chr, [*range(0x386, 0x400), *range(0x1F00, 0x2000), *range(0x1D6A8, 0x1D7CA)])
    if letter.isalpha() and "Α" <= unicodedata.normalize("NFKD", letter)[0] <= "ω"
]
WRITTEN = {
    "ά": r"$\acute{\alpha}$",
    "ΐ": r"$\acute{\ddot{\iota}}$",
    "Ά": r"$\acute{\mathrm{A}}$",
    "ϵε": r"$\epsilon$$\varepsilon$",
    "ϕφ": r"$\phi$$\varphi$",
    "ϑϰ": r"$\vartheta$$\kappa$",
    "𝜎²": r"$\sigma$²",
    "β\u0302ᵢ": r"$\hat{\beta}$\textsubscript{i}",
    "x\u0304⁻ⁿ": r"$\bar{x}$\textsuperscript{$-$}\textsuperscript{n}",
    "é$\u0301": "é\\$\u0301",
    "й": "й",
}


@pytest.mark.parametrize(("name", "latex"), WRITTEN.items())
def test_how_letters_are_written(name, latex, table):
    assert rf"\caption{{{latex}}}" in zi.zipper("y ~ a", table).to_latex(caption=name)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_form_of_every_greek_letter_compiles(table, tmp_path):
    assert set("άϵϕϑϖϱϐϒϴἄῷ𝛼") <= set(GREEK)
    named = table.rename(columns={"a": "ά ϵ ϕ ϑ", "b": "β\u0302" * 20})
    body = zi.zipper("y ~ .", named).to_latex(notes=" ".join(GREEK) + " x\u0304 ᵦ ᵝ ∂ ℓ")
    (tmp_path / "t.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,threeparttable}"
        rf"\begin{{document}}{body}\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "t.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-1500:]


@pytest.mark.parametrize(("odd", "shown"), [("a\u202eb", "ab"), ("a\ud800b", "a.*ud800b")])
def test_marks_that_are_not_text_reach_no_export(odd, shown, table, tmp_path):
    labels = pd.Series(np.where(table.y > 0, odd, "A"), dtype=object)
    result = zi.compare({odd: "g ~ a", "other": "g ~ b"}, table.assign(g=labels))
    for export in (result.to_latex, result.to_html, result.to_markdown, result.to_text):
        assert re.search(f"g = {shown}", export(tmp_path / "report"))
    assert odd not in result.sentence()
    assert len(result.tidy()) == 6
    assert result.to_latex().isascii()
    result.to_docx(tmp_path / "report.docx")
    result.plot("roc").figure.savefig(tmp_path / "roc.pdf")
