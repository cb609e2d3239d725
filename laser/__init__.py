"""LaSER: evolve programs whose outputs a learner can map to the target."""

from laser.baldwin import BaldwinHistory, BaldwinRecord
from laser.classifier import LaSERClassifier
from laser.estimator import LaSEREstimator
from laser.front import ProgramEntry
from laser.model import LearnedModel
from laser.objective import LearnerObjective
from laser.regressor import LaSERRegressor
from laser.transformer import LaSERTransformer

__all__ = [
    "BaldwinHistory",
    "BaldwinRecord",
    "LaSERClassifier",
    "LaSEREstimator",
    "LaSERRegressor",
    "LaSERTransformer",
    "LearnedModel",
    "LearnerObjective",
    "ProgramEntry",
]
