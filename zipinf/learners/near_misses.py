"""Say what to write instead of something that is nearly a learner."""

import re
from typing import Any

from zipinf.errors import shorten

_GLM = "zi.Statsmodels(sm.GLM, family=sm.families.{}())"
_FAMILIES = {
    "gamma": "Gamma",
    "tweedie": "Tweedie",
    "negbin": "NegativeBinomial",
    "negativebinomial": "NegativeBinomial",
    "inversegaussian": "InverseGaussian",
}
# Patterns for the names that other software gives a model, and what to pass for each.
_MODELS = {
    "lm|ols|glm|leastsquares|linearregression|gaussian": '"linear"',
    "logit|logistic(regression)?|binomial|multinom(ial)?": '"linear"',
    "rf|ranger|randomforest(regressor|classifier)?": '"forest"',
    "gbm|gbdt|xgb(oost)?|lgbm|lightgbm|catboost|gradientboosting": '"boosting"',
    "glmnet|elasticnet|enet": '"lasso" or "ridge"',
    "cox|coxph|phreg": '"linear"',
    "probit": "sm.Probit",
    "rlm|robust|huber": "sm.RLM",
    "quantile|quantreg|rq": "zi.Statsmodels(sm.QuantReg, q=...)",
    "svm|svr|svc|knn|mlp|nnet|neuralnet(work)?|tree|cart|rpart": "a scikit-learn estimator",
}


def near_miss(argument: str, value: Any) -> str | None:
    if isinstance(value, str):
        return _other_name(argument, value)
    owner = value if isinstance(value, type) else type(value)
    name = owner.__name__
    if owner.__module__.startswith("statsmodels.genmod.families.family"):
        return f"{argument} is the family {name}. Pass {_GLM.format(name)}."
    if getattr(value, "__name__", None) == "from_formula":
        return f"{argument} takes a formula of its own. Pass the model's class, such as sm.OLS."
    if owner.__module__.startswith("lifelines."):
        return (
            f"{argument} is lifelines' {name}, which takes a table with the times in it. For Cox "
            'regression, pass "linear", or "ridge" or "lasso" for a penalty. scikit-survival\'s '
            "models also work."
        )
    if isinstance(value, type):
        return f"{argument} is the class {name}. Pass {name}()."
    if owner.__module__.startswith("statsmodels."):
        return (
            f"{argument} is a {name} that already holds data. Pass the model's class, such as "
            "sm.OLS, or zi.Statsmodels(sm.GLM, family=...)."
        )
    return None


def _other_name(argument: str, name: str) -> str | None:
    given = f"{argument}={shorten(repr(name))}"
    letters = re.sub(r"[\W_]", "", name).casefold()
    if letters in ("poisson", "quasipoisson"):
        return (
            f"{given} names a family of distributions, not a learner. For Poisson regression, "
            f'leave out {argument}= and give family="poisson". Bounds and subgroups have no '
            f"family: there, pass {argument}={_GLM.format('Poisson')}."
        )
    if letters in ("polr", "clm", "ordinal"):
        return f'{given} is not a learner. Leave it out, and give family="ordinal".'
    if letters in _FAMILIES:
        family = _FAMILIES[letters]
        return (
            f"{given} names a family of distributions, not a learner. For {family} regression, "
            f"pass {argument}={_GLM.format(family)}."
        )
    for pattern, remedy in _MODELS.items():
        if re.fullmatch(pattern, letters):
            return f"{given} is not a built-in learner. For that model, pass {remedy}."
    return None
