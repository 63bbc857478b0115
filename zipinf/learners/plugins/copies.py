"""Copy a learner with all that it holds, so that no fit can remember another's responses."""

import io
import pickle
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from zipinf.checks import Foreign
from zipinf.errors import LearnerError

# These are seeded for each fit, which a copy of them would miss.
_GENERATORS = (np.random.normal.__self__, random.random.__self__)  # type: ignore[attr-defined]
_SHARED_FROM = ("_io", "_thread", "threading", "_queue", "queue")
_REGISTRY = threading.Lock()


@dataclass(frozen=True, eq=False)
class Original:
    """An object as it was when the analysis began. Its copies share files, locks and queues."""

    pickled: bytes
    shared: tuple[Foreign, ...]

    @classmethod
    def of(cls, value: Any, module: ModuleType | None = None) -> "Original":
        """The functions of `module`, and the variables that they name, are copied too."""
        file = io.BytesIO()
        pickler = _Pickler(file)
        try:
            with _by_value(module):
                pickler.dump(value)
        except Exception as error:
            raise LearnerError(
                "Each fit needs a fresh copy of the learner, but it holds something that cannot "
                f"be copied ({error}). Make that inside the learner, or import it from a module."
            ) from error
        return cls(file.getvalue(), tuple(pickler.shared))

    def copy(self) -> Any:
        return _Unpickler(io.BytesIO(self.pickled), self.shared).load()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        """A place among the generators and then the shared objects."""
        for place, generator in enumerate(_GENERATORS):
            if value is generator:
                return place
        if type(value).__module__ not in _SHARED_FROM:
            return None
        self.shared.append(value)
        return len(_GENERATORS) + len(self.shared) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: tuple[Any, ...]) -> None:
        super().__init__(file)
        self.kept = [*_GENERATORS, *shared]

    def persistent_load(self, place: int) -> Any:
        return self.kept[place]


def module_of(function: Any) -> ModuleType | None:
    """The module that a function, a partial or a callable object's class was written in."""
    return sys.modules.get(getattr(getattr(function, "func", function), "__module__", ""))


@contextmanager
def _by_value(module: ModuleType | None) -> Iterator[None]:
    with _REGISTRY:
        if module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value():
            yield
            return
        cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            cloudpickle.unregister_pickle_by_value(module)
