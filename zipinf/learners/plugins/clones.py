"""Make a fresh copy of an estimator."""

from typing import Any

from zipinf.errors import LearnerError
from zipinf.learners.plugins.copies import Original


def unfitted_copy(estimator: Any) -> Any:
    """An object with no `get_params` cannot be reset, and is copied as it stands."""
    from sklearn.base import clone

    if not hasattr(estimator, "get_params"):
        return Original.of(estimator).copy()
    try:
        return clone(estimator)
    except (RuntimeError, TypeError):
        return _rebuilt(estimator)


def _rebuilt(value: Any) -> Any:
    """As scikit-learn's `clone`, which refuses CatBoost's lists and settings that hold a lock."""
    if type(value) in (list, tuple):
        return type(value)(_rebuilt(entry) for entry in value)
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return Original.of(value).copy()
    given = {name: _rebuilt(setting) for name, setting in value.get_params(deep=False).items()}
    estimator = type(value)(**given)
    kept = estimator.get_params(deep=False)
    for name, setting in given.items():
        if repr(kept[name]) != repr(setting):
            raise LearnerError(
                f"Each fit needs a fresh copy of the learner, but {type(value).__name__} changes "
                f"its setting {name!r} whenever it is made. Store settings as they are given."
            )
    return estimator
