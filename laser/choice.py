"""What the parameter `learner` may hold, and what each learner in a list is charged for its cost."""

import math
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from gpcore import READOUTS
from laser.learners import learner_named
from laser.learners.external import External

# Enough to settle near ties for the cheaper learner, and little beside a real gain: the MLP must win by 6%.
COST_PENALTY = 0.02


def is_choice(learner: Any) -> bool:
    return isinstance(learner, list | tuple)


def learners_in(learner: Any) -> list[Any]:
    """Return the learners of a list, or the one learner as a list."""
    if not is_choice(learner):
        return [learner]
    if not learner:
        raise ValueError("learner is an empty list: give one learner or more to choose from")
    for each in learner:
        if each is None or is_choice(each) or (isinstance(each, str) and each in READOUTS):
            raise ValueError(
                f"a list in learner cannot hold {each!r}: it takes the names of compiled learners and "
                "scikit-learn estimators, which can be scored on held-out rows"
            )
    if len({*map(_classifies, learner)}) > 1:
        raise ValueError("the list in learner mixes regressors and classifiers")
    if _classifies(learner[0]) and len({*map(gives_chances, learner)}) > 1:
        raise ValueError(
            "the list in learner mixes classifiers with and without predict_proba: their losses differ"
        )
    return list(learner)


def classifies(learner: Any) -> bool:
    """Say whether a learner, given by name or as an estimator, or a list of them, predicts classes."""
    return _classifies(learners_in(learner)[0])


def gives_chances(learner: Any) -> bool:
    if is_choice(learner):
        return all(map(gives_chances, learner))
    return isinstance(learner, str) or hasattr(learner, "predict_proba")


def costs_of(learner: Any) -> np.ndarray:
    """Return each learner's cost, which is a fixed count of the lines that could be fitted instead."""
    kinds = (learner_named(each) if isinstance(each, str) else External for each in learners_in(learner))
    return np.array([kind.cost for kind in kinds], float)


def cost_factors(learner: Any, cost_penalty: float) -> np.ndarray:
    """Return what each learner's loss is multiplied by: 1 + `cost_penalty` for each tenfold cost."""
    if not (isinstance(cost_penalty, Real) and 0 <= cost_penalty < math.inf):
        raise ValueError(f"cost_penalty must be a share of the loss, such as 0.02, not {cost_penalty!r}")
    costs = costs_of(learner)
    return (1 + cost_penalty) ** np.log10(costs / costs.min())


def _classifies(learner: Any) -> bool:
    if isinstance(learner, str):
        return learner_named(learner).classifies
    is_estimator = hasattr(learner, "__sklearn_tags__") and not isinstance(learner, type)
    if not (is_estimator and (is_classifier(learner) or is_regressor(learner))):
        raise ValueError(f"learner must be a name or a scikit-learn regressor or classifier, not {learner!r}")
    return is_classifier(learner)
