"""LaSER: evolve programs whose outputs a learner can map to the target."""

from laser.baldwin import BaldwinHistory, BaldwinRecord
from laser.classifier import LaSERClassifier
from laser.estimator import FEATURE_OPERATORS, LaSEREstimator
from laser.finishing import ProgramEntry
from laser.inheritance import after_learning
from laser.learning import BaldwinPopulation
from laser.model import LearnedModel
from laser.objective import LearnerObjective
from laser.regressor import LaSERRegressor
from laser.selection import LearnerTournament
from laser.transformer import LaSERTransformer

__all__ = [
    "FEATURE_OPERATORS",
    "BaldwinHistory",
    "BaldwinPopulation",
    "BaldwinRecord",
    "LaSERClassifier",
    "LaSEREstimator",
    "LaSERRegressor",
    "LaSERTransformer",
    "LearnedModel",
    "LearnerObjective",
    "LearnerTournament",
    "ProgramEntry",
    "after_learning",
]
