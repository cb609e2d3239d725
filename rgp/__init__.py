"""Reinforcement genetic programming: stages of GP that hand their best subexpressions on."""

from rgp.discovery.settings import Discovery
from rgp.enumeration import Enumeration, Explorer
from rgp.injection import Injection, inject
from rgp.mining import Piece, mine, prune, rank
from rgp.pool import ABLATIONS, Memory, Pool, PoolSettings
from rgp.regressor import RGPRegressor
from rgp.reinforcement import Reinforcement, StageRecord
from rgp.stages import StandardPlanner
from rgp.tracking import SubexpressionTracker

__all__ = [
    "ABLATIONS",
    "Discovery",
    "Enumeration",
    "Explorer",
    "Injection",
    "Memory",
    "Piece",
    "Pool",
    "PoolSettings",
    "RGPRegressor",
    "Reinforcement",
    "StageRecord",
    "StandardPlanner",
    "SubexpressionTracker",
    "inject",
    "mine",
    "prune",
    "rank",
]
