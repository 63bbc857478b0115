import io
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn

import zipinf as zi
from tests.helpers import REFERENCE, assert_same, make_table


def stored(release):
    return pickle.loads((REFERENCE / f"results-{release}.pickle").read_bytes())


def names_in(result):
    """Everything that a result's pickle needs from outside itself."""
    found = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(pickle.dumps(result))).load()
    return {name for name in found if not name.startswith("numpy")}


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3"])
def test_stored_results_open_whole(release):
    results = stored(release)
    assert len({type(result) for result, _ in results}) >= 5
    for result, figures in results:
        pd.testing.assert_frame_equal(result.tidy()[list(figures)], pd.DataFrame(figures))
        assert "toprule" in result.summary().to_latex()
        assert result.plot().has_data()
        assert str(pickle.loads(pickle.dumps(result)).summary()) == str(result.summary())
        assert names_in(result) == {"zipinf.stored.format.load"}
        if isinstance(result, zi.BoundResult):
            step = 1e-9 if figures["term"][0] == "f_min" else -1e-9
            assert result.p_value(result.bound + step) <= result.glance().alpha[0]


def test_release_0_1s_zipper_results_are_retested_and_plotted():
    results = [pair for pair in stored("0.1") if isinstance(pair[0], zi.ZipperResult)]
    assert results
    for result, figures in results:
        again = result.retest(alpha=0.05).tidy()
        # Folds of clusters now count by their rows, and release 0.1 counted them equally.
        if result.glance().n_units[0] == result.glance().n_obs[0]:
            np.testing.assert_allclose(again.p_value, figures["p_value"])
            np.testing.assert_allclose(again.stability, figures["stability"])
        whole = result.retest(method="averaged").tidy()
        np.testing.assert_allclose(whole.score_full, again.score_full, rtol=0.01)
        assert len(result.predictions()) == result.glance().n_obs[0]
        assert all(result.plot(kind).has_data() for kind in ("zips", "power", "folds"))


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_subgroups_place_the_rows_that_they_were_found_in(release):
    groups = [pair for pair in stored(release) if isinstance(pair[0], zi.SubgroupResult)]
    assert len(groups) == 2
    for group, figures in groups:
        assert group.contains(make_table(300)).sum() == figures["group_size"][0] > 0


@pytest.mark.skipif(
    (sys.version_info[:2], sklearn.__version__[:3]) != ((3, 11), "1.9"),
    reason="A user's function or estimator opens under the versions that stored it.",
)
def test_subgroups_with_plug_ins_open_and_are_stored_again_without_our_names():
    groups = stored("0.2-plug-ins")
    assert len(groups) == 3
    for group, inside in groups:
        assert 0 < inside.sum() < 300
        for one in (group, pickle.loads(pickle.dumps(group))):
            np.testing.assert_array_equal(one.contains(make_table(300)), inside)
        ours = {name for name in names_in(group) if name.startswith("zipinf")}
        assert ours == {"zipinf.stored.format.load"}


def test_a_stored_rule_keeps_the_rows_that_it_was_certified_with():
    """Format 2 kept a value that is past a limit only by rounding."""
    group = next(one for one, _ in stored("0.2") if one.glance().get("learner", [""])[0] == "rule")
    cut = next(cut for cut in group.record.cuts[::-1] if cut.score.columns == (0,))
    row = make_table(300)[group.contains(make_table(300))][:1]
    edge = round(cut.last) * cut.step
    assert group.contains(row.assign(a=cut.score.sign * (edge + 1e-7 * cut.step)))[0]
    assert not group.contains(row.assign(a=cut.score.sign * (edge + 1e-5 * cut.step)))[0]


def test_a_new_result_names_only_the_loader():
    table = make_table().set_index(["g", "k"], drop=False)
    result = zi.zipper("g ~ a + b", table, cluster="k", criterion=lambda y, p: p[:, 0] * y)
    copy = pickle.loads(pickle.dumps(result))
    assert names_in(result) == {"zipinf.stored.format.load"}
    assert_same(copy.retest(method="split"), result.retest(method="split"))
    pd.testing.assert_frame_equal(copy.predictions(2), result.predictions(2))


@pytest.mark.parametrize(("kind", "version"), [("zipper", 99), ("unheard of", 2)])
def test_a_newer_format_is_refused(kind, version):
    load, (_, _, data) = pickle.dispatch_table[zi.ZipperResult](zi.zipper("y ~ a", make_table()))

    class Newer:
        def __reduce__(self):
            return load, (kind, version, data)

    with pytest.raises(zi.ZipinfError, match=r"newer release.*Upgrade"):
        pickle.loads(pickle.dumps(Newer()))


def test_a_result_that_was_stored_without_effects_says_so():
    old = next(one for one, _ in stored("0.2") if isinstance(one, zi.ImportanceResult))
    assert "Gain" in str(old)
    with pytest.raises(zi.ZipinfError, match="stored without effects"):
        old.effects()


@pytest.mark.parametrize(("file", "count"), [("0.3-models", 11), ("0.3-designs", 13)])
def test_models_and_study_designs_open_whole(file, count):
    """Each is stored with a member's name, and what that gave."""
    results, table = stored(file), make_table(20)
    assert len(results) == count
    for result, member, figures in results:
        found = (
            result.predict(table)
            if member == "predict"
            else getattr(result, member)().select_dtypes("number")
        )
        np.testing.assert_allclose(found, figures, rtol=1e-9)
        assert "toprule" in result.summary().to_latex()
        assert result.plot().has_data()


def test_stored_panels_series_and_trials_are_retested_and_still_described():
    results = [result for result, _, _ in stored("0.3-designs")]
    zippers = [result for result in results if isinstance(result, zi.ZipperResult)]
    assert len(zippers) == 4
    for result in zippers:
        np.testing.assert_allclose(result.retest(alpha=0.1).tidy().p_value, result.tidy().p_value)
    sentences = " ".join(result.sentence() for result in results)
    for words in ("within levels of g", "gap of 2", "each arm's Kaplan-Meier", "Fisher exact"):
        assert words in sentences
