"""A fitted model with all that it needs to predict the rows of another table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zipinf.checks import Array
from zipinf.errors import ArgumentError, warn
from zipinf.formula.new_rows import NewRows
from zipinf.formula.spec import Spec
from zipinf.learners.fitted import Fitted
from zipinf.report.numbers import plain
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.times import Times


def fingerprints(x: Array, y: Array) -> Array:
    """A hash of each row's columns and response, which rounding error does not change."""
    cells = np.column_stack([x, y.reshape(len(y), -1)[:, 0]]).astype(np.float32) + 0.0
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()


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

    def horizon(self, asked: float | None) -> float | None:
        """The one at which it will predict."""
        if not isinstance(self.kind, Times):
            if asked is not None:
                raise ArgumentError("horizon= applies only to a response Surv(time, event).")
            return None
        own = self.kind.horizon if self.kind.chosen else None
        if asked is None and own is None:
            raise ArgumentError("Give horizon=, the time by which the risk is to be predicted.")
        if asked is None or asked == own:
            return own
        if self.last_time is None:
            raise ArgumentError(
                f"This model learnt the status at time {plain(self.kind.horizon)}, and cannot "
                f"predict it at {plain(asked)}. Fit it again with that horizon=."
            )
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
