"""The "boosting" learner."""

from typing import Any

import numpy as np

from zipinf.learners.base import Split
from zipinf.learners.predictors import Predictor
from zipinf.learners.trees.bins import binned
from zipinf.learners.trees.ensemble import BinnedRows, TreeLearner, TreeModel
from zipinf.sample.models import Model


class Boosting(TreeLearner):
    """Small trees at a slow rate. The schedule is fixed, as early stopping adds noise to fits."""

    name = "boosting"
    random = True
    phrase = "gradient boosting"
    accepts_nan = True

    def learn(self, split: Split, model: Model) -> Predictor:
        y = split.y
        rows = len(y)
        bins, x = binned(split, model.columns, 250)
        training = BinnedRows(x, y, split.weights, split.seed)

        # With classes, what can be learnt is limited by the rows outside the commonest one.
        information = rows - np.bincount(y).max() if split.classes else rows
        rounds = int(np.clip(6 * np.sqrt(information), 20, 500))
        settings: dict[str, Any] = {
            "learning_rate": 0.05,
            "bagging_fraction": 0.7,
            "num_leaves": int(np.clip(np.sqrt(information) / 5, 4, 31)),
            "min_data_in_leaf": int(np.clip(rows // 20, 2, 20)),
            "lambda_l2": 1.0,
        }
        if split.kind.link == "logit":
            return TreeModel(bins, training.grow(rounds, objective="cross_entropy", **settings))
        if split.kind.link == "log":
            return TreeModel(bins, training.multiply(rounds, **settings))
        if not split.classes:
            return TreeModel(bins, training.regress(rounds, **settings))
        if split.classes == 2:
            settings |= {"objective": "binary"}
        else:
            settings |= {"objective": "multiclass", "num_class": split.classes}
        return TreeModel(bins, training.grow(rounds, **settings))
