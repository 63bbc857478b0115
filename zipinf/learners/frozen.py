"""A fitted model with all that it needs to predict the rows of another table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from zipinf.checks import Array
from zipinf.errors import ArgumentError, warn
from zipinf.formula.new_rows import NewRows
from zipinf.formula.spec import Spec
from zipinf.learners.fitted import Fitted
from zipinf.report.numbers import plain
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.effects import Effects
from zipinf.sample.kinds.times import Times

# Rows are a model's own if they would match its training rows with less chance than this.
_BY_CHANCE = 1e-6
# Another population may have the training rows' common patterns this many times as often.
_SHIFT = 5


def fingerprints(x: Array, y: Array) -> Array:
    """A hash of each row's columns and response, which rounding error does not change."""
    cells = np.column_stack([x, y.reshape(len(y), -1)[:, 0]]).astype(np.float32) + 0.0
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()


def hashed(labels: pd.Index) -> Array:
    return pd.util.hash_pandas_object(labels, index=False).to_numpy()


def _one_horizon(own: float, asked: float) -> ArgumentError:
    return ArgumentError(
        f"This model learnt the status at time {plain(own)}, and cannot predict it at "
        f"{plain(asked)}. Fit it again with that horizon=."
    )


@dataclass(frozen=True, eq=False)
class Frozen:
    formula: str
    response: str
    """The left side, as it was written."""
    cause: str | None
    kind: Kind
    spec: Spec
    fitted: Fitted
    learner: str
    """As a sentence names it."""
    output: str
    trained_on: Array
    """The `fingerprints` of its training rows, sorted."""
    last_time: float | None = None
    """The end of its follow-up, if it can predict the risk by any time until then."""
    labelled: Array | None = None
    """Each training row's `hashed` label in the table's index, and below it its fingerprint."""

    def own_rows(self, prints: Array, labels: Array) -> tuple[int, bool]:
        """How many of some rows seem to be its training rows, and whether they must be.

        The training rows that repeat each other show how often coarse rows match by chance.
        """
        matches = int(np.isin(prints, self.trained_on).sum())
        counts = np.unique(self.trained_on, return_counts=True)[1]
        repeated = int(counts[counts > 1].sum())
        chance = min(_SHIFT * (repeated + 1) / (len(self.trained_on) + 1), 1.0)
        certain = np.array_equal(np.sort(prints), self.trained_on)
        certain |= (
            matches > 0 and scipy.special.bdtrc(matches - 1, len(prints), chance) < _BY_CHANCE
        )
        if self.labelled is not None:
            _, theirs, ours = np.intersect1d(labels, self.labelled[0], return_indices=True)
            all_alike = np.array_equal(prints[theirs], self.labelled[1, ours])
            commonest = counts.max() / counts.sum()
            certain |= (
                all_alike
                and len(np.unique(prints[theirs])) > 1
                and commonest ** len(ours) < _BY_CHANCE
            )
        return (matches if certain or not repeated else 0), bool(certain)

    def horizon(self, asked: float | None) -> float | None:
        """The one at which it will predict."""
        if not isinstance(self.kind, Times):
            if isinstance(self.kind, Effects) and self.kind.horizon is not None:
                if asked is not None and asked != self.kind.horizon:
                    raise _one_horizon(self.kind.horizon, asked)
            elif asked is not None:
                raise ArgumentError("horizon= applies only to a response Surv(time, event).")
            return None
        own = self.kind.horizon if self.kind.chosen else None
        if asked is None and own is None:
            raise ArgumentError("Give horizon=, the time by which the risk is to be predicted.")
        if asked is None or asked == own:
            return own
        if self.last_time is None:
            raise _one_horizon(self.kind.horizon, asked)
        if asked > self.last_time:
            raise ArgumentError(
                f"horizon={plain(asked)} is past the end of this model's follow-up, at "
                f"{plain(self.last_time)}. Give it in the units of its times."
            )
        return asked

    def predict(self, rows: NewRows, horizon: float | None) -> Array:
        """For usable rows."""
        fitted, horizon, notes = self.fitted, self.horizon(horizon), set[str]()
        if horizon is not None and self.last_time is not None:
            fitted = replace(fitted, predictor=fitted.predictor.at(horizon))
        predictions = fitted.predict(rows, notes)
        for note in sorted(notes):
            warn(f"{note}.")
        return predictions

    def explain(self, data: Any, usable: Array) -> str:
        reasons = "; ".join(self.spec.faults(data, ~usable))
        return f"{np.sum(~usable):,} of {len(usable):,} rows cannot be predicted: {reasons}."
