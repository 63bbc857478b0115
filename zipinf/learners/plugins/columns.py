"""Lay the columns out so that an estimator that picks some finds the same ones in every model.

Such an estimator gets all the design's columns, with those that its model lacks held constant.
Any other gets only its model's columns.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.learners.base import Split, gather
from zipinf.learners.plugins.settings import Setting, parts, settings
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

# A setting that holds a list may well have an entry for each column, or name some. These do not.
_OTHER_LISTS = re.compile(
    r"steps|estimators|transformer_list|transformer_weights|cv|scoring|metric|eval_metric|"
    r"callbacks|alphas?|Cs|l1_ratios?|degree|hidden_layer_sizes|class_weights?|class_prior|"
    r"priors|weights|transform_input|.*_range|.*_bounds"
)
# A setting that holds one value picks columns only if it is called something like this.
_ONE_VALUE = re.compile(
    r"(?!(n|num|max|min)_)(.*_)?(cols?|columns?|features?|variables?|index|indices|idx|position)"
    r"(_names?|_index|_to_.*)?|(monoton|interaction_c).*|mc"
)
_LISTS = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Picks:
    """How an estimator's settings refer to columns."""

    any_column: bool = False
    words: frozenset[str] = frozenset()
    """The text in those settings, which may be names of columns."""
    needs_names: bool = False
    """Whether it needs a table, whatever `words` holds."""
    as_text: tuple[int | str, ...] = ()
    """CatBoost's categorical columns, which it refuses as floats."""
    lengths: frozenset[int] = frozenset()
    """Of the lists in those settings, which may have an entry for each column."""
    plain_names: bool = False
    """Whether it holds LightGBM or XGBoost, which refuse names with signs such as : or <."""

    @classmethod
    def of(cls, estimator: Any) -> "Picks":
        picking = [setting for setting in settings(estimator) if _picks(setting)]
        words: set[str] = set()
        as_text: list[int | str] = []
        needs_names = False
        for _, name, value in picking:
            if name == "transformers":
                value = [entry[2:] for entry in value if isinstance(entry, tuple | list)]
                needs_names |= any(callable(e) or isinstance(e, str) for e in _entries(value))
            if name == "cat_features":
                as_text += _entries(value)
                needs_names = True
            words.update(entry for entry in _entries(value) if isinstance(entry, str))
        any_column = bool(picking) or any(map(_runs_own_code, list(parts(estimator))[1:]))
        lengths = {len(value) for _, _, value in picking if isinstance(value, _LISTS)}
        libraries = {type(part).__module__.partition(".")[0] for part in parts(estimator)}
        plain_names = not libraries.isdisjoint({"lightgbm", "xgboost"})
        return cls(
            any_column,
            frozenset(words),
            needs_names,
            tuple(as_text),
            frozenset(lengths),
            plain_names,
        )


def _picks(setting: Setting) -> bool:
    _, name, value = setting
    if isinstance(value, list | tuple | set | range | Mapping | np.ndarray | pd.Index):
        return bool(list(_entries(value))) and not _OTHER_LISTS.fullmatch(name)
    if value is None or isinstance(value, bool | float):
        return False
    if isinstance(value, str) and value in (
        "",
        "auto",
        "from_dtype",
        "pairwise",
        "no_interactions",
    ):
        return False
    return bool(_ONE_VALUE.fullmatch(name)) and not name.startswith("sub_feature")


def _runs_own_code(part: Any) -> bool:
    """Whether it is a transformer whose code, being the user's, may pick columns unseen."""
    if not hasattr(part, "transform") or hasattr(part, "predict"):
        return False
    if not type(part).__module__.startswith("sklearn."):
        return True
    function = getattr(part, "func", None)
    return function is not None and not isinstance(function, np.ufunc)


def _entries(value: Any) -> Iterator[Any]:
    """The single values inside a setting."""
    if isinstance(value, np.ndarray | pd.Index):
        yield from _entries(value.tolist())
    elif isinstance(value, slice):
        yield from (value.start, value.stop)
    elif isinstance(value, list | tuple | set | range | Mapping):
        for entry in value:
            yield from _entries(entry)
    else:
        yield value


@dataclass(frozen=True, eq=False)
class Inputs:
    """Turns rows of the whole design into what one model's estimator is given."""

    columns: Array
    """The model's own."""
    constants: Array | None = None
    """For the whole layout, the value at which each column is held if the model lacks it."""
    names: tuple[str, ...] = ()
    """If there are any, the estimator gets a table."""
    factors: dict[str, dict[str, int | None]] = field(default_factory=dict)
    """The factors that it names, with the column of each level. The baseline has none."""
    as_text: tuple[int | str, ...] = ()

    @classmethod
    def of(cls, picks: Picks, split: Split, model: Model) -> "Inputs":
        columns = model.columns
        if not picks.any_column:
            return cls(columns)
        sample = split.sample
        width = sample.x.shape[1]
        indicators = {gap.indicator for gap in sample.gaps}
        if indicators and width - len(indicators) in picks.lengths:
            # A list with an entry for each column has none for the indicators of gaps.
            width -= len(indicators)
            columns = columns[columns < width]
        lacking = np.setdiff1d(np.arange(width), columns)
        constants = np.zeros(width)
        # A value that occurs suits whatever the column suits, such as a logarithm or an encoder.
        constants[lacking] = _medians(split.x_train(lacking))
        names = sample.names[:width] or tuple(f"x{column}" for column in range(width))
        factors = _factors(sample, picks.words.difference(names))
        if picks.needs_names or factors or not picks.words.isdisjoint(names):
            shown = _plain(names, picks.words) if picks.plain_names else names
            return cls(columns, constants, shown, factors, picks.as_text)
        return cls(columns, constants)

    def apply(self, x: Array, rows: Array) -> Array | pd.DataFrame:
        own = gather(x, rows, self.columns).T
        if self.constants is None:
            return own
        whole = np.tile(self.constants, (len(rows), 1))
        whole[:, self.columns] = own
        return self._table(whole) if self.names else whole

    def _table(self, whole: Array) -> pd.DataFrame:
        table = pd.DataFrame(whole, columns=list(self.names))
        for factor, levels in self.factors.items():
            codes = np.zeros(len(whole), int)
            dummies = []
            for code, column in enumerate(levels.values()):
                if column is not None:
                    codes[whole[:, column] == 1] = code
                    dummies.append(self.names[column])
            codes[table[dummies[0]].isna()] = -1
            labels = pd.Categorical.from_codes(codes, list(levels))
            table.insert(table.columns.get_loc(dummies[0]), factor, labels)
            table = table.drop(columns=dummies)
        for pick in self.as_text:
            name = pick if isinstance(pick, str) else table.columns[pick]
            table[name] = table[name].astype(str).astype(object)
        return table


def _plain(names: tuple[str, ...], named: frozenset[str]) -> tuple[str, ...]:
    """With underscores for signs, but for the names that the estimator's settings use."""
    plain: list[str] = []
    for name in names:
        new = name if name in named else re.sub(r"[^\w.]", "_", name)
        while new != name and (new in names or new in plain):
            new += "_"
        plain.append(new)
    return tuple(plain)


def _medians(x: Array) -> Array:
    """Of each column's cells that are not missing."""
    places = np.maximum(np.count_nonzero(~np.isnan(x), axis=0) - 1, 0) // 2
    return np.sort(x, axis=0)[places, np.arange(x.shape[1])]


def _factors(sample: Sample, named: frozenset[str]) -> dict[str, dict[str, int | None]]:
    factors: dict[str, dict[str, int | None]] = {}
    for column, source in enumerate(sample.sources):
        if source.level is not None and source.variables[0] in named:
            levels = factors.setdefault(source.variables[0], dict.fromkeys(source.levels))
            levels[source.level] = column
    return factors
