import io
import unicodedata

import docx
import pytest

import zipinf as zi
from tests.helpers import ONE, make_table

AWKWARD = ["<w:b/> & &amp;", "=SUM(A1) {PAGE}", r"$x_1$ \emph{a} %", "体重 **a**", "]]> 'q' \"r\""]
RESULTS = {
    "zipper": lambda: zi.zipper("y ~ a + b", make_table()),
    "summary": lambda: zi.zipper(ONE, make_table()).summary(),
    "compare": lambda: zi.compare(["y ~ a", "y ~ b"], make_table()),
    "bound": lambda: zi.fmin("y ~ a", make_table(), bounds=(-20, 20)),
    "power": lambda: zi.power(zi.zipper(ONE, make_table()), n=[50, 100]),
    "table": lambda: zi.table([zi.zipper(ONE, make_table())] * 2, transpose=True),
}


def written(result, **options):
    file = io.BytesIO()
    result.to_docx(file, **options)
    return docx.Document(file)


def cells(document):
    return [[cell.text for cell in row.cells] for table in document.tables for row in table.rows]


def plain(cell):
    """Word has true minus signs and powers of ten."""
    typed = unicodedata.normalize("NFKC", cell.replace(" × 10", "e")).replace("−", "-")
    return typed.replace("e-0", "e-")


@pytest.mark.parametrize("name", RESULTS)
def test_word_says_what_markdown_says(name):
    result = RESULTS[name]()
    lines = result.to_markdown().replace("\\", "").replace("**", "").splitlines()
    rows = [line for line in lines if line.startswith("|") and "--" not in line]
    document = written(result)
    in_markdown = [[plain(cell.strip()) for cell in row[1:-1].split("|")] for row in rows]
    assert [[*map(plain, row)] for row in cells(document)] == in_markdown
    paragraphs = [paragraph.text for paragraph in document.paragraphs if paragraph.text]
    assert paragraphs == [line for line in lines if line and not line.startswith("|")]
    assert document.paragraphs[0].style.name == "Caption"


def test_awkward_names_stay_text():
    models = {name: f"y ~ I(k > {5 + number})" for number, name in enumerate(AWKWARD)}
    models["bell\x07\nand \ufffe"] = "y ~ a"
    document = written(zi.compare(models, make_table(), criteria="mse"), caption=AWKWARD[0])
    assert [row[0] for row in cells(document)[1:]] == [*AWKWARD, "bell and \ufffd"]
    assert document.paragraphs[0].text == AWKWARD[0]
    assert not document.element.xpath("//w:fldSimple | //w:instrText | //w:hyperlink")


def test_cautions_stay_without_details_and_options_apply(tmp_path):
    result = zi.zipper("y ~ a + b", make_table(), method="no-split")
    result.to_docx(tmp_path / "t.docx", details=False, keep="a", labels={"a": "Age"}, stars=True)
    document = docx.Document(str(tmp_path / "t.docx"))
    assert "can miss its level" in document.paragraphs[1].text
    _, row = cells(document)
    assert row[0] == "Age"
    assert row[-1].endswith("***")
    assert not written(result, tabular=True).paragraphs


def test_a_wide_table_turns_the_page_and_then_breaks_into_panels():
    result = zi.zipper(ONE, make_table())
    document = written(zi.table({f"Result {number}": result for number in range(30)}))
    section = document.sections[0]
    room = section.page_width - section.left_margin - section.right_margin
    assert section.page_width > section.page_height
    assert sum(len(table.columns) - 1 for table in document.tables) == 30
    for table in document.tables:
        assert sum(column.width for column in table.columns) <= 1.001 * room


@pytest.mark.parametrize("path", [None, "no/such/folder/t.docx"])
def test_a_bad_path_is_named(path):
    with pytest.raises(zi.ZipinfError, match="cannot be written"):
        zi.zipper(ONE, make_table()).to_docx(path)
