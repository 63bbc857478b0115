from queue import SimpleQueue

import pytest

import zipinf as zi
from benchmarks import designs


def test_simulate_shares_fits_and_matches_separate_studies():
    calls = SimpleQueue()

    def learner(x_train, y_train, x_test):
        calls.put(1)
        return x_test.sum(axis=1)

    options = {"runs": 3, "learner": learner, "n_jobs": 1}
    both = zi.simulate(
        designs.rivals, designs.ONE_TEST, methods=["zipper", "split"], **options
    ).draws()
    assert calls.qsize() == 3 * 5 * 2
    alone = zi.simulate(designs.rivals, designs.ONE_TEST, methods="split", **options).draws()
    assert both.p_value[both.method == "split"].tolist() == alone.p_value.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["zip"]}, "Did you mean"),
        ({"vary": {"size": [1]}}, "generate.* failed in run 1"),
        ({"vary": {"size": 1}}, "dict of lists"),
        ({"lerner": "forest"}, "Did you mean 'learner'"),
        ({"methods": {"a": {}, "b": {"groups": {"g": ["x0"]}}}}, "same terms"),
    ],
)
def test_bad_simulations(options, message):
    with pytest.raises(zi.ZipinfError, match=message):
        zi.simulate(designs.rivals, "y ~ .", runs=2, **options)


def test_simulate_takes_one_method_as_zipper_does():
    study = zi.simulate(designs.rivals, designs.ONE_TEST, method="split", runs=2)
    assert study.tidy().method.tolist() == ["split"]


def test_shared_fits_give_each_method_its_own_answer():
    def p_values(methods, **options):
        study = zi.simulate(designs.rivals, designs.RIVALS, methods=methods, runs=3, **options)
        return {
            name: rows.round(10).tolist() for name, rows in study.draws().groupby("method").p_value
        }

    together = p_values(["split", "zipper", "averaged"], tau=0.5)
    assert together == p_values("split") | p_values("zipper", tau=0.5) | p_values(None, tau=0.5)
    with pytest.raises(zi.ZipinfError, match="tau= does not apply"):
        p_values("split", tau=0.5)
