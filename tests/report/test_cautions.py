"""Cautions go wherever the verdict goes, and a table says what it adjusted."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

import zipinf as zi
from benchmarks import designs
from tests.helpers import ONE, make_table, prose
from zipinf.multiplicity import adjust


def cautioned():
    table = make_table()
    borderline = designs.regression(np.random.default_rng(0), 300, slope=0.3)
    unsplit = zi.zipper(ONE, table, method="no-split")
    return {
        "Unstable verdict on x0": zi.zipper("y ~ x0 + x1", borderline, method="zipper"),
        "degenerate under the null": unsplit,
        "With AUC and a weak model": zi.zipper(
            "I(y > 0) ~ a", table, method="zipper", criterion="auc"
        ),
        "hold most of the weight": zi.zipper(
            ONE, table, method="split", weights=np.exp(3 * table.b)
        ),
        "in 5 of 5 training sets": zi.zipper("y ~ a + b", table.assign(y=table.a > 0), repeats=1),
        "No split: This test is degenerate": zi.table([zi.zipper(ONE, table), unsplit]),
    }


def test_a_caution_reaches_every_form_of_the_verdict():
    for words, result in cautioned().items():
        plot = " ".join(text.get_text() for text in result.plot().texts)
        bare = [result.to_text(details=False), result.to_latex(details=False)]
        for text in (result, result.summary(), result.sentence(), plot, *bare):
            assert words in prose(text)


def test_a_plain_result_has_none(table):
    for result in (zi.zipper(ONE, table), zi.zipper(ONE, table, method="zipper", weights="k")):
        assert not result.plot().texts
        assert result.sentence().endswith("and the reduced model b.")


def single_tests(table):
    return {name: zi.zipper(f"y ~ full(.) | reduced(. - {name})", table) for name in "abg"}


def test_a_table_of_single_tests_does_not_claim_an_adjustment(table):
    report = prose(zi.table(single_tests(table), value="p_adjusted"))
    assert "not adjusted" in report
    assert "Holm" not in report


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("BH", "fdr_bh")])
def test_a_table_adjusts_across_its_results(ours, theirs, table):
    results = single_tests(table) | {"both": zi.zipper("y ~ k + I(0 * b)", table)}
    combined = zi.table(results, adjust=ours)
    tidy = combined.tidy()
    expected = multipletests(tidy.p_value[:4], method=theirs)[1]
    np.testing.assert_allclose(tidy.p_adjusted, [*expected, 1])
    assert "across all 4 tests" in prose(combined)
    assert f"{expected[2]:#.3g}" in str(combined)


def test_only_p_values_can_be_adjusted():
    with pytest.raises(zi.ZipinfError, match="only to results that have p-values"):
        zi.table([zi.power(n=99, **designs.importance_effect(1))], adjust="holm")


@given(
    st.lists(st.sampled_from([0.0, 0.01, 0.01, 0.5]) | st.floats(0, 1), min_size=1, max_size=12),
    st.sampled_from([("bonferroni", "bonferroni"), ("bh", "fdr_bh"), ("by", "fdr_by")]),
)
def test_adjustments_match_statsmodels(values, names):
    ours = adjust(np.array([values, values[::-1]]), names[0])
    theirs = multipletests(values, method=names[1])[1]
    np.testing.assert_allclose(ours, [theirs, theirs[::-1]], atol=1e-300)


@pytest.mark.parametrize(("alpha", "level"), [(1e-9, "99.9999999%"), (0.0005, "99.95%")])
def test_a_level_is_never_rounded_to_certainty(alpha, level, table):
    assert f"The {level} interval" in prose(zi.zipper(ONE, table, alpha=alpha))
