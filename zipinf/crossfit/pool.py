"""Send numbered jobs to joblib's workers, and bring back their results and warnings."""

import pickle
import sys
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from zipinf.errors import LearnerError, ZipinfWarning
from zipinf.learners.process_state import recorded_warnings

Job = Callable[[int], Any]


class Done(NamedTuple):
    result: Any
    warnings: list[str]


def run_here(job: Job, index: int) -> Done:
    with recorded_warnings() as caught:
        result = job(index)
    messages = []
    for warning in caught:
        if isinstance(warning, ZipinfWarning):
            messages.append(str(warning))
        elif not isinstance(warning, DeprecationWarning | ResourceWarning):
            messages.append(f"{type(warning).__name__}: {warning}")
    return Done(result, messages)


def obstacle(job: Job) -> Exception | None:
    """What keeps the job from reaching the workers, if anything does."""
    import cloudpickle
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    if getattr(backend, "supports_sharedmem", False):
        return None
    # Arrays are set aside as buffers, so this trial does not copy the design.
    buffers: list[pickle.PickleBuffer] = []
    try:
        pickled = cloudpickle.dumps(job, protocol=5, buffer_callback=buffers.append)
        pickle.loads(pickled, buffers=buffers)
    except Exception as error:
        return error
    return None


def run_on_workers(job: Job, indices: range, n_jobs: int) -> Generator[Done, None, None]:
    """The outcomes in order. Closing the generator stops the workers."""
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    shared = job
    if hasattr(backend, "client"):
        # On Dask, data that joblib scatters dies with its worker. A task's result is also sent
        # once per worker, and the scheduler can make it again. Dask warns of the task's size.
        with recorded_warnings():
            shared = backend.client.submit(_identity, job, pure=False)
    streams = backend.supports_return_generator
    pool = joblib.Parallel(n_jobs, return_as="generator" if streams else "list")
    all_done: Any = None
    try:
        all_done = pool(joblib.delayed(_attempt)(shared, index) for index in indices)
        # Being strict runs joblib's generator to its end, where it tidies up.
        for index, done in zip(indices, all_done, strict=True):
            yield done or run_here(job, index)
    except _deaths() as error:
        raise LearnerError(
            "A worker was killed, as happens when memory runs out or a learner crashes. Set "
            "n_jobs=1, which needs less memory."
        ) from error
    except BaseException:
        if streams and all_done is not None:
            # An exception in its generator is how joblib is told to stop its workers.
            with suppress(InterruptedError):
                all_done.throw(InterruptedError())
        raise


def _deaths() -> tuple[type[Exception], ...]:
    """What joblib raises for a lost worker, and what Dask does if it is in use."""
    dask = sys.modules.get("distributed")
    return (BrokenExecutor,) if dask is None else (BrokenExecutor, dask.KilledWorker)


def _attempt(job: Job, index: int) -> Done | None:
    """An exception loses its cause between processes, so a failed job is rerun by the caller."""
    try:
        return run_here(job, index)
    except Exception:
        return None


def _identity(job: Job) -> Job:
    return job
