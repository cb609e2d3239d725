"""Compiled learners of one feature, which stand in for scikit-learn's in the fitness loop."""

from laser.learners.boosting import Boosting
from laser.learners.forest import Forest
from laser.learners.learner import Learner, Model
from laser.learners.linear import Line, Linear, Ridge
from laser.learners.logistic import Logistic
from laser.learners.mlp import MLP
from laser.learners.tree import Tree

__all__ = ["LEARNERS", "LINES", "Learner", "Line", "Linear", "Model", "learner_named"]

LEARNERS: dict[str, type[Learner]] = {
    "linear": Linear,
    "ridge": Ridge,
    "tree": Tree,
    "forest": Forest,
    "boosting": Boosting,
    "mlp": MLP,
    "logistic": Logistic,
}
LINES = ("linear", "ridge")  # the learners that can be written into a formula


def learner_named(name: str) -> type[Learner]:
    if name not in LEARNERS:
        raise ValueError(f"Unknown learner {name!r}. The compiled ones are: {', '.join(LEARNERS)}.")
    return LEARNERS[name]
