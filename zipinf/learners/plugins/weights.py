"""Find the argument by which weights reach an estimator's final model."""

import inspect
from typing import Any

from zipinf.learners.plugins.contract import accepts

_INNER = ("estimator", "regressor", "final_estimator")
# These draw rows by their weights, so the model inside needs none.
_RESAMPLERS = {"BaseBagging", "AdaBoostRegressor"}
# scikit-learn's other wrappers hand on their arguments only under metadata routing.
_FORWARDERS = {"BaseSearchCV", "TransformedTargetRegressor", "RFE"}


def requests_weights(estimator: Any) -> bool:
    """Whether scikit-learn's metadata routing is on, and has been told where weights go."""
    from sklearn import get_config
    from sklearn.utils.metadata_routing import get_routing_for_object

    if not get_config()["enable_metadata_routing"]:
        return False
    try:
        return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))
    except NotImplementedError:
        return False


def weight_argument(estimator: Any) -> str | None:
    """Its name without metadata routing, or None if the weights would not arrive."""
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        step, final = estimator.steps[-1]
        inner = weight_argument(final)
        return None if inner is None else f"{step}__{inner}"
    if not accepts(estimator.fit, "sample_weight"):
        return None
    kinds = {parent.__name__ for parent in type(estimator).__mro__}
    models = [getattr(estimator, name, None) for name in _INNER]
    models += getattr(estimator, "named_estimators", {}).values()
    routes = [weight_argument(model) for model in models if hasattr(model, "fit")]
    named = "sample_weight" in inspect.signature(estimator.fit).parameters
    if named or hasattr(estimator, "named_estimators"):
        # It hands every model inside it the same plain argument, or else drops the weights.
        arrive = kinds & _RESAMPLERS or all(route == "sample_weight" for route in routes)
        return "sample_weight" if arrive else None
    if type(estimator).__module__.startswith("sklearn.") and not kinds & _FORWARDERS:
        return None
    return routes[0] if routes else "sample_weight"
