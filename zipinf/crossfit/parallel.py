"""Run numbered jobs, on a pool when that pays, with a progress bar when it is long."""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipinf import checks
from zipinf.crossfit import pool
from zipinf.crossfit.pool import Done, Job
from zipinf.errors import ArgumentError, warn

# In seconds. Starting workers and importing the learner in them takes about half of the first.
_WORTH_A_POOL = 4.0
_PROBE = 0.5
_WORTH_A_BAR = 2.0

_NUMBER = re.compile(r"[-+.e\d]*\d")


@dataclass(frozen=True)
class Runner:
    n_jobs: int | None = 1
    """None chooses from the time that the first jobs take."""
    progress: bool | None = False

    @classmethod
    def of(cls, n_jobs: Any, progress: Any) -> "Runner":
        if n_jobs is None or checks.is_auto(n_jobs):
            n_jobs = None
        elif not isinstance(n_jobs, int | np.integer) or isinstance(n_jobs, bool) or n_jobs == 0:
            raise checks.refuse(
                "n_jobs", n_jobs, '"auto", a number of workers, or -1 for all cores'
            )
        return cls(n_jobs, checks.switch("progress", progress))

    def run(self, job: Job, count: int, unit: str) -> list[Any]:
        """`[job(0), ..., job(count - 1)]`. Each distinct warning is shown once, with a count."""
        all_done = []
        with self.bar(count, unit) as advance, closing(self._all_done(job, count)) as running:
            for done in running:
                all_done.append(done)
                advance()
        _warn_once_each(all_done, unit)
        return [done.result for done in all_done]

    def _all_done(self, job: Job, count: int) -> Generator[Done, None, None]:
        n_jobs = 1 if count == 1 else self.n_jobs or _configured_jobs()
        if n_jobs is None:
            return _here_until_a_pool_pays(job, count)
        if n_jobs == 1:
            return (pool.run_here(job, index) for index in range(count))
        if error := pool.obstacle(job):
            raise ArgumentError(
                "The work cannot be sent to other processes, as a learner or function in it "
                f"cannot be pickled ({error}). Set n_jobs=1."
            ) from error
        return pool.run_on_workers(job, range(count), n_jobs)

    @contextmanager
    def bar(self, count: int, unit: str) -> Iterator[Callable[[], Any]]:
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        if not (watched if self.progress is None else self.progress):
            yield lambda: None
            return
        from tqdm import tqdm

        forced = bool(self.progress)
        with tqdm(total=count, unit=unit, leave=forced, delay=0 if forced else _WORTH_A_BAR) as bar:
            yield bar.update


def _configured_jobs() -> int | None:
    """The number of workers that an active joblib configuration asks for, if there is one."""
    import joblib

    backend, n_jobs = joblib.parallel.get_active_backend()
    if backend.nesting_level:
        return 1
    if n_jobs is None and isinstance(backend, joblib.parallel.LokyBackend):
        return None
    return n_jobs or -1


def _here_until_a_pool_pays(job: Job, count: int) -> Generator[Done, None, None]:
    start = time.perf_counter()
    finished: list[float] = []
    while len(finished) < count and not _pool_pays(finished, count):
        yield pool.run_here(job, len(finished))
        finished.append(time.perf_counter() - start)
    left = range(len(finished), count)
    if left and pool.obstacle(job) is None:
        yield from pool.run_on_workers(job, left, -1)
    else:
        yield from (pool.run_here(job, index) for index in left)


def _pool_pays(finished: list[float], count: int) -> bool:
    """Whether the jobs that are left would take long, given the times at which the others ended."""
    done = len(finished)
    left = count - done
    if done == 0 or left < 2 or finished[-1] < _PROBE:
        return False
    # The first job may have paid for imports, so it counts only if it is too long for that.
    if done == 1:
        return finished[0] > _WORTH_A_POOL
    pace = (finished[-1] - finished[0]) / (done - 1)
    return pace * left > _WORTH_A_POOL


def _warn_once_each(all_done: list[Done], unit: str) -> None:
    """Warnings that differ only in their numbers count as one."""
    jobs: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for done in all_done:
        kinds = {_NUMBER.sub("#", text): text for text in done.warnings}
        jobs.update(kinds.keys())
        examples = kinds | examples
    for kind, times in jobs.items():
        warn(f"{examples[kind]} (in {times} of {len(all_done)} {unit}s)")
