"""Reinforcement genetic programming: stages of GP that hand their best subexpressions on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rgp.discovery.kinds import Kind
from rgp.discovery.settings import Discovery
from rgp.discovery.view import View
from rgp.enumeration import Enumeration, Explorer
from rgp.injection import Injection, inject
from rgp.mining import Piece, mine, prune, rank, rank_by_quality
from rgp.pool import ABLATIONS, ALGORITHM_1, Memory, Pool, PoolSettings, is_stagnant
from rgp.reinforcement import Reinforcement, StageRecord
from rgp.standard import StandardPlanner
from rgp.tracking import SubexpressionTracker

if TYPE_CHECKING:
    from rgp.classifier import RGPClassifier
    from rgp.dynamics.regressor import DynamicsRegressor
    from rgp.regressor import RGPRegressor

_ESTIMATOR_MODULES = {
    "DynamicsRegressor": "rgp.dynamics.regressor",
    "RGPClassifier": "rgp.classifier",
    "RGPRegressor": "rgp.regressor",
}

__all__ = [
    "ABLATIONS",
    "ALGORITHM_1",
    "Discovery",
    "DynamicsRegressor",
    "Enumeration",
    "Explorer",
    "Injection",
    "Kind",
    "Memory",
    "Piece",
    "Pool",
    "PoolSettings",
    "RGPClassifier",
    "RGPRegressor",
    "Reinforcement",
    "StageRecord",
    "StandardPlanner",
    "SubexpressionTracker",
    "View",
    "inject",
    "is_stagnant",
    "mine",
    "prune",
    "rank",
    "rank_by_quality",
]


def __getattr__(name: str) -> Any:
    """Import an estimator on first use, so that a worker starts without scikit-learn."""
    if name not in _ESTIMATOR_MODULES:
        raise AttributeError(f"module 'rgp' has no attribute {name!r}")
    return getattr(import_module(_ESTIMATOR_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
