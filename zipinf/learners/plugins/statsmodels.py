"""statsmodels' model classes as learners."""

import inspect
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from zipinf.checks import Array, Foreign, refuse
from zipinf.errors import LearnerError
from zipinf.learners.base import Learner, Split
from zipinf.learners.linear.basis import Basis, factorise
from zipinf.learners.linear.learner import check_width
from zipinf.learners.linear.likelihood import maximum_likelihood
from zipinf.learners.linear.unseen import settle
from zipinf.learners.plugins.contract import shaped
from zipinf.learners.predictors import Predictor
from zipinf.learners.process_state import recorded_warnings
from zipinf.sample.kinds.base import Kind
from zipinf.sample.kinds.binomial import Binomial
from zipinf.sample.kinds.counts import Counts
from zipinf.sample.kinds.ordinal import Ordinal
from zipinf.sample.kinds.shifted import Shifted
from zipinf.sample.kinds.times import Times
from zipinf.sample.models import Model
from zipinf.sample.sample import Sample

_OWN_KINDS = {
    "PHReg": "a response Surv(time, event)",
    "OrderedModel": 'three or more classes, with family="ordinal"',
}


def is_model_class(value: Any) -> bool:
    return isinstance(value, type) and any(
        parent.__module__ == "statsmodels.base.model" for parent in value.__mro__
    )


class Statsmodels(Learner):
    """A statsmodels model class with options, for use as ``learner=``.

    The model gets an intercept and an orthonormal basis of the design's columns, so collinear
    or badly scaled columns do it no harm.

    Parameters
    ----------
    model : class
        Such as ``sm.OLS``, ``sm.GLM``, ``sm.RLM``, ``sm.QuantReg``, ``sm.Poisson``, ``sm.PHReg``
        or ``OrderedModel``.
    **options
        Each goes to the model's ``fit`` method if that names it, and otherwise to the class.

    Examples
    --------
    >>> import statsmodels.api as sm
    >>> gamma = zi.Statsmodels(sm.GLM, family=sm.families.Gamma(sm.families.links.Log()))
    >>> zi.zipper("weight ~ height + hip", fat, learner=gamma).glance().learner[0]
    'GLM (Gamma)'
    """

    built_in = False
    stable = True
    needs_intercept = False
    settles_levels = True

    def __init__(self, model: Any, **options: Any) -> None:
        if not is_model_class(model):
            raise refuse("model", model, "a statsmodels model class, such as sm.GLM")
        self.model = model
        named = inspect.signature(self.model.fit).parameters
        self.fit_options: dict[str, Any] = {"disp": 0} if "disp" in named else {}
        self.fit_options |= {key: value for key, value in options.items() if key in named}
        self.options = {key: value for key, value in options.items() if key not in named}
        family = type(options["family"]).__name__ if "family" in options else None
        self.name = f"{model.__name__} ({family})" if family else model.__name__
        self.phrase = self.name
        self.ancestors = {parent.__name__ for parent in model.__mro__}
        self.is_linear = model.__name__ in ("OLS", "WLS")
        self.classifies = not self.ancestors.isdisjoint({"BinaryModel", "OrderedModel"})
        if not self.classifies and family != "Binomial" and "PHReg" not in self.ancestors:
            self.output = "scores"
        self.takes_weights = not self.ancestors.isdisjoint({"WLS", "GLM"})
        self.only_for = next((_OWN_KINDS[name] for name in self.ancestors & {*_OWN_KINDS}), None)
        self.fits_intercept_alone = self.only_for is None
        if "OrderedModel" in self.ancestors:
            # Its default is Nelder and Mead's search, which stops far from the optimum.
            self.fit_options = {"method": "newton"} | self.fit_options

    def __repr__(self) -> str:
        return f"Statsmodels({self.name})"

    def knows(self, kind: Kind) -> bool:
        if "PHReg" in self.ancestors:
            return isinstance(kind, Times) and kind.has_likelihood
        if "OrderedModel" in self.ancestors:
            return isinstance(kind, Ordinal)
        is_glm, is_for_counts = "GLM" in self.ancestors, "CountModel" in self.ancestors
        if isinstance(kind, Counts):
            link = getattr(self.options.get("family"), "link", None)
            return is_for_counts or (is_glm and type(link).__name__.casefold() == "log")
        if isinstance(kind, Binomial):
            takes_one_trial = bool(kind.labels) and "MultinomialModel" not in self.ancestors
            return self.output == "probabilities" and (is_glm or takes_one_trial)
        return kind.is_plain or (isinstance(kind, Shifted) and (is_glm or is_for_counts))

    def check(self, sample: Sample, widest: int, rows: int) -> None:
        check_width(self.name, widest, rows)
        if sample.classes > 2 and self.ancestors.isdisjoint({"MultinomialModel", "OrderedModel"}):
            raise LearnerError(
                f'{self.name} cannot fit {sample.classes} classes. Use sm.MNLogit or "linear".'
            )
        if sample.weights is not None and not self.takes_weights:
            raise LearnerError(
                f"weights were given, but {self.name} cannot take them. Use sm.OLS, or "
                "zi.Statsmodels(sm.GLM, family=...)."
            )

    def learn(self, split: Split, model: Model) -> Predictor:
        basis, q = factorise(split, model.alone())
        basis, q = settle(split, model, basis, q), np.asarray(q)
        kind, y, weights = split.kind, split.y, split.weights
        if kind.has_likelihood and (self.output == "probabilities" or not kind.is_plain):
            # statsmodels can report success on separated classes.
            notes: set[str] = set()
            ours = maximum_likelihood(q, kind, y, weights, model.intercept, notes)
            if notes or (self.only_for and len(q) == 1):
                split.notes |= notes
                return basis.model(kind, ours.coefficients)
        if isinstance(kind, Times):
            return self._hazards(kind, y, basis, q)
        if "OrderedModel" in self.ancestors:
            unfitted = self._checked_model(y, q[1:].T, None, {})
            return StatsmodelsModel(unfitted.fit(**self.fit_options), basis, split.classes, 1)

        given = {"offset": kind.offsets(y)} if kind.offset else {}
        if isinstance(kind, Binomial) and not kind.labels:
            trials = y[:, 0] + y[:, 1]
            y, weights = y[:, 0] / trials, trials if weights is None else trials * weights
        elif y.ndim == 2:
            y = y[:, 0]
        unfitted = self._checked_model(y.astype(float), q.T, weights, given)
        results = unfitted.fit(**self.fit_options)
        return StatsmodelsModel(results, basis, split.classes, adds_offset=kind.offset)

    def _hazards(self, kind: Times, y: Array, basis: Basis, q: Array) -> Predictor:
        """PHReg gives the slopes, and the baseline hazard is that of "linear"."""
        unfitted = self._checked_model(y[:, 0], q[1:].T, None, {"status": y[:, 1]})
        coefficients = np.append(0, unfitted.fit(**self.fit_options).params)[None]
        level = kind.likelihood(y).levels(coefficients @ q, np.ones(len(y)))
        return basis.model(kind, coefficients, float(level[0]))

    def _checked_model(
        self, y: Array, x: Array, weights: Array | None, given: dict[str, Array]
    ) -> Any:
        """statsmodels only warns of an option that the model does not know, and ignores it."""
        from statsmodels.tools.sm_exceptions import ValueWarning

        with recorded_warnings() as caught:
            model = self._model(y, x, weights, given)
        for warning in caught:
            if isinstance(warning, ValueWarning):
                raise warning
            warnings.warn(warning, stacklevel=1)
        return model

    def _model(self, y: Array, x: Array, weights: Array | None, given: dict[str, Array]) -> Any:
        from statsmodels.regression.linear_model import WLS

        if weights is None:
            return self.model(y, np.ascontiguousarray(x), **given, **self.options)
        if "GLM" in self.ancestors:
            return self.model(y, x, var_weights=weights, **given, **self.options)
        return WLS(y, x, weights=weights, **self.options)


@dataclass(frozen=True, eq=False)
class StatsmodelsModel(Predictor):
    name = "statsmodels"

    results: Foreign
    basis: Basis
    classes: int
    first: int = 0
    """1 for a model that has thresholds in place of the intercept."""
    adds_offset: bool = False

    def with_offset(self, x: Array, offset: Array) -> Array:
        return self.predict(x, offset=offset)

    def predict(self, x: Array, **given: Array) -> Array:
        q = self.basis.transform @ self.basis.lift(x)
        return shaped(self.results.predict(q[self.first :].T, **given), len(x), self.classes)
