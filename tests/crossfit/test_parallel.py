import io
import os
import re
import subprocess
import sys
import threading
import time
from functools import partial

import joblib
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.tree import DecisionTreeRegressor

import zipinf as zi
from benchmarks import designs
from tests.helpers import assert_same, make_table
from zipinf.crossfit import parallel

TREE = DecisionTreeRegressor(splitter="random", max_depth=3)


def analyses(table, **workers):
    options = workers | {"folds": 2}
    return [
        zi.zipper("y ~ .", table, learner=TREE, repeats=2, **options).tidy(),
        zi.zipper("y ~ .", table, learner="forest", reduced_learner="linear", **options).tidy(),
        zi.zipper("Surv(k, a > -1) ~ b + y", table, learner=TREE, **options).tidy(),
        zi.fmin("y ~ .", table, bounds=(-99, 99), learner=TREE, repeats=3, **workers).tidy(),
        zi.zipper("y ~ a + b + g", table, learner=TREE, each="shapley", **options).tidy(),
        zi.importance("y ~ a + b + g", table, learner=TREE, repeats=1, **options).tidy(),
        zi.compare({"ridge": ("y ~ .", "ridge"), "tree": ("y ~ .", TREE)}, table, **options).tidy(),
        zi.subgroup("I(y > 0) ~ a + b", table, below=0.5, learner=TREE, **workers).tidy(),
        zi.simulate(designs.rivals, "y ~ .", runs=6, **options).draws(),
    ]


def study_designs(table, **options):
    options |= {"folds": 2}
    trial = {"treatment": np.arange(len(table)) % 2, "propensity": 0.5, "repeats": 1}
    fitted = zi.fit("y ~ a", table.assign(a=table.a + 1), learner=TREE)
    results = [
        zi.zipper("y ~ a + b", table, learner="lasso", absorb="g", repeats=1, **options),
        zi.zipper("y ~ a + b", table, learner=TREE, time=np.arange(len(table)), gap=2, **options),
        zi.importance("y ~ a + b", table, learner=TREE, **trial, **options),
        zi.zipper("Surv(k, k %% 3) ~ a", table, learner=TREE, cause=1, horizon=9, **options),
        zi.zipper("y ~ a", [table, table.assign(a=table.a + table.b / 9)], learner=TREE, **options),
        zi.compare({"old": fitted, "new": ("y ~ b", TREE)}, table, by="g", repeats=1, **options),
    ]
    return [result.tidy() for result in results]


def assert_equal(left, right):
    assert [a.equals(b) for a, b in zip(left, right, strict=True)] == [True] * len(left)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_results_do_not_depend_on_the_workers(backend, table):
    with joblib.parallel_config(backend):
        assert_equal(analyses(table, n_jobs=2), analyses(table, n_jobs=1))


def processes(**options):
    runner = parallel.Runner.of(options.get("n_jobs", "auto"), False)
    return set(runner.run(lambda index: os.getpid(), 6, "fit"))


def test_auto_uses_a_pool_only_for_long_work_or_when_configured(monkeypatch):
    assert processes() == {os.getpid()}
    with joblib.parallel_config(n_jobs=2):
        assert os.getpid() not in processes()
    monkeypatch.setattr(parallel, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(parallel, "_PROBE", 0)
    assert len(processes()) > (joblib.cpu_count() > 1)
    with joblib.parallel_config(n_jobs=1):
        assert processes() == {os.getpid()}


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_one_long_job_is_enough_to_start_a_pool(monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_A_POOL", 0.01)
    monkeypatch.setattr(parallel, "_PROBE", 0.01)

    def job(index):
        time.sleep(0.02)
        return index, os.getpid() == here

    here = os.getpid()
    assert parallel.Runner(None).run(job, 3, "fit") == [(0, True), (1, False), (2, False)]


@pytest.mark.parametrize(
    ("finished", "pays"),
    [([1.0], False), ([1.0, 1.01], False), ([1.0, 1.5], True), ([0.1], False), ([5.0], True)],
)
def test_time_spent_on_imports_does_not_start_a_pool(finished, pays):
    assert parallel._pool_pays(finished, 30) == pays


def test_a_learner_that_cannot_be_pickled_stays_in_the_process(monkeypatch, table):
    monkeypatch.setattr(parallel, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(parallel, "_PROBE", 0)
    lock = threading.Lock()

    def locked(x_train, y_train, x_test):
        with lock:
            return x_test[:, 0]

    expected = zi.zipper("y ~ a + b", table, learner=locked, n_jobs=1)
    assert_same(zi.zipper("y ~ a + b", table, learner=locked), expected)
    with joblib.parallel_config("threading"):
        assert_same(zi.zipper("y ~ a + b", table, learner=locked, n_jobs=2), expected)
    with pytest.raises(zi.ZipinfError, match=r"cannot be pickled .*lock.* Set n_jobs=1"):
        zi.zipper("y ~ a + b", table, learner=locked, n_jobs=2)


def test_workers_share_out_the_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads = parallel.Runner(2).run(lambda index: int(os.environ["OMP_NUM_THREADS"]), 2, "fit")
    assert max(threads) <= max(1, joblib.cpu_count() // 2)


def troubled(folder, error, x_train, y_train, x_test):
    (folder / str(os.getpid())).touch()
    if x_train.shape[1] == 2:
        raise error
    time.sleep(60)


@pytest.mark.parametrize("error", [KeyError("lost"), KeyboardInterrupt()], ids=repr)
def test_a_failure_keeps_its_cause_and_stops_the_workers(error, table, tmp_path):
    with pytest.raises((zi.ZipinfError, KeyboardInterrupt)) as caught:
        zi.zipper("y ~ a + b", table, learner=partial(troubled, tmp_path, error), n_jobs=2)
    if isinstance(error, KeyError):
        assert "the full model in fold 1" in str(caught.value)
        assert isinstance(caught.value.__cause__, KeyError)
    workers = {int(file.name) for file in tmp_path.iterdir()} - {os.getpid()}
    assert workers
    assert not any(map(psutil.pid_exists, workers))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "delay", "progress", "shown"),
    [
        (Terminal, 0, "auto", True),
        (Terminal, 60, "auto", False),
        (io.StringIO, 0, "auto", False),
        (Terminal, 0, False, False),
        (io.StringIO, 60, True, True),
    ],
)
def test_the_progress_bar(stream, delay, progress, shown, monkeypatch, table):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(parallel, "_WORTH_A_BAR", delay)
    zi.zipper("y ~ a + b", table, learner=TREE, progress=progress)
    assert ("/30" in sys.stderr.getvalue()) == shown


def test_importance_shows_its_fits_and_then_its_tests(monkeypatch, table):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    zi.importance("y ~ a + b", table, learner="stack", repeats=1, progress=True)
    assert re.search(r"15/15.*fit.*2/2.*term", sys.stderr.getvalue(), re.DOTALL)


def test_a_plain_analysis_imports_nothing_heavy():
    script = (
        "import sys, zipinf as zi; print(zi.zipper('siri ~ .', zi.datasets.bodyfat()));"
        "heavy = 'formulaic statsmodels sklearn lightgbm matplotlib scipy.stats'.split();"
        "sys.exit(sum(name in sys.modules for name in heavy))"
    )
    environment = os.environ | {"PYTHONUTF8": "1"}
    assert (
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, env=environment
        ).returncode
        == 0
    )


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        yield client


class FatalOnce:
    """Kills a worker in the middle of the run, but only once. Counts how often it is sent."""

    sent = 0

    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        FatalOnce.sent += 1
        return FatalOnce, (self.marker,)

    def __call__(self, x_train, y_train, x_test):
        if x_train.shape[1] == 4 and not self.marker.exists():
            self.marker.touch()
            os._exit(1)
        return x_test[:, 0] + np.random.normal(size=len(x_test))  # noqa: NPY002


def test_dask(cluster, tmp_path):
    table = make_table(3000)
    with joblib.parallel_config("dask"):
        assert os.getpid() not in processes()
        remote = analyses(table[:120])
        designed = study_designs(table[:120])
    assert_equal(remote, analyses(table[:120], n_jobs=1))
    assert_equal(designed, study_designs(table[:120], n_jobs=1))

    learner = FatalOnce(tmp_path / "died")
    with joblib.parallel_config("dask"):
        survived = zi.zipper("y ~ .", table, learner=learner, repeats=2)
    assert (tmp_path / "died").exists()
    # Dask pickles a task a few times as it names and submits it, but never once for each fit.
    assert 0 < FatalOnce.sent < 50 / 4
    assert_same(survived, zi.zipper("y ~ .", table, learner=learner, repeats=2, n_jobs=1))
