"""Read what an unfitted scikit-learn style estimator will do, from its settings at every depth."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

_GRIDS = ("param_grid", "param_distributions")
# LightGBM's, XGBoost's and CatBoost's names for the share of the columns that trees may use.
_COLUMN_SHARES = (
    "colsample_bylevel",
    "colsample_bynode",
    "colsample_bytree",
    "feature_fraction",
    "feature_fraction_bynode",
    "rsm",
    "sub_feature",
    "sub_feature_bynode",
)


class Setting(NamedTuple):
    owner: Any
    name: str
    value: Any


def settings(estimator: Any) -> Iterator[Setting]:
    """Its own and those of the estimators inside it, with every value that a search may try."""
    for setting in _own_settings(estimator):
        yield setting
        for part in _estimators_in(setting.value):
            yield from settings(part)


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator, and all those inside it."""
    yield estimator
    for setting in settings(estimator):
        yield from _estimators_in(setting.value)


def _own_settings(estimator: Any) -> Iterator[Setting]:
    if not hasattr(estimator, "get_params"):
        return
    for name, value in estimator.get_params(deep=False).items():
        if name not in _GRIDS:
            yield Setting(estimator, name, value)
    for grid in _grids(estimator):
        owners = estimator.estimator.get_params(deep=True)
        for path, values in grid.items():
            owner, _, name = path.rpartition("__")
            for value in values:
                yield Setting(owners.get(owner, estimator.estimator), name, value)


def _estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for entry in value:
            yield from _estimators_in(entry)
    elif not isinstance(value, type) and (hasattr(value, "fit") or hasattr(value, "get_params")):
        yield value


def _grids(estimator: Any) -> list[dict[str, list[Any]]]:
    """The values that a search lists. Those that it draws from distributions are left out."""
    grids: list[dict[str, list[Any]]] = []
    if not hasattr(getattr(estimator, "estimator", None), "get_params"):
        return grids
    for name in _GRIDS:
        given = getattr(estimator, name, None) or []
        for grid in [given] if isinstance(given, Mapping) else given:
            listed = (path for path in grid if isinstance(grid[path], list | tuple | np.ndarray))
            grids.append({path: list(grid[path]) for path in listed})
    return grids


def last_step(estimator: Any) -> Any:
    from sklearn.pipeline import Pipeline

    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[-1][1]
    return estimator


def tune_on(estimator: Any, pairs: list[Any]) -> None:
    """Give these training and test rows to a search that would deal folds of its own."""
    final = last_step(estimator)
    searches = type(final).__name__.endswith("CV") and getattr(final, "ensemble", True)
    if pairs and searches and isinstance(getattr(final, "cv", ""), int | None):
        final.cv = pairs


def has_method(estimator: Any, name: str) -> bool:
    """Whether it has the method once fitted. Stacks and searches can hide theirs until then."""
    final = last_step(estimator)
    if grids := _grids(final):
        return all(has_method(candidate, name) for candidate in _candidates(final, grids))
    if hasattr(final, name):
        return True
    if not hasattr(type(final), name):
        return False
    if hasattr(final, "final_estimator"):
        return final.final_estimator is None or has_method(final.final_estimator, name)
    return hasattr(final, "estimator") and has_method(final.estimator, name)


def accepts_nan(estimator: Any) -> bool:
    """By its scikit-learn tags. A pipeline does if each step does, up to any imputer."""
    if last_step(estimator) is not estimator:
        for _, step in estimator.steps:
            if any(type(part).__module__.startswith("sklearn.impute") for part in parts(step)):
                return True
            if step not in (None, "passthrough") and not accepts_nan(step):
                return False
        return True
    if _grids(estimator):
        return accepts_nan(estimator.estimator)
    try:
        return bool(estimator.__sklearn_tags__().input_tags.allow_nan)
    except AttributeError:
        return False


def _candidates(search: Any, grids: list[dict[str, list[Any]]]) -> Iterator[Any]:
    """The estimators that a search may choose, but for numbers, which change no methods."""
    from sklearn.base import clone
    from sklearn.model_selection import ParameterGrid

    for grid in grids:
        choices = {path: values for path, values in grid.items() if not _numbers(values)}
        for choice in ParameterGrid(choices):
            yield clone(search.estimator).set_params(**clone(choice, safe=False))


def _numbers(values: list[Any]) -> bool:
    return all(isinstance(v, int | float | np.number) and not isinstance(v, bool) for v in values)


def column_sampling(estimator: Any) -> Setting | None:
    """A setting under which trees see only some of the columns, if there is one."""
    for setting in settings(estimator):
        owner, name, value = setting
        if value is None:
            continue
        if name in _COLUMN_SHARES and value != 1:
            return setting
        # For scikit-learn, 1.0 is all the columns, but 1 is one column.
        all_columns = isinstance(value, float) and value == 1
        grows_trees = hasattr(owner, "n_estimators") or hasattr(owner, "max_leaf_nodes")
        if name == "max_features" and grows_trees and not all_columns:
            return setting
    return None
