"""What each program of a population achieves with learning and without, under any objective."""

from typing import NamedTuple

import numpy as np

from gpcore import Data, Objective, Population, Program, ReadoutObjective, RegressionObjective
from laser.inheritance import after_learning
from laser.objective import LearnerObjective


class BaldwinPopulation(NamedTuple):
    """A generation, with an entry in each array for each program. Losses are mean squared errors."""

    generation: int
    raw_losses: np.ndarray  # of the program as it is inherited
    learned_losses: np.ndarray  # held out, if the learner is scored so
    slopes: np.ndarray  # NaN, like the intercept, unless the learner is a line
    intercepts: np.ndarray


def measure_learning(objective: Objective, population: Population, generation: int) -> BaldwinPopulation:
    inner, learned = after_learning(objective, population)
    if isinstance(inner, LearnerObjective) and inner.classifies:
        raise ValueError("a Baldwin analysis compares squared errors, so it needs a regressor")
    if isinstance(inner, LearnerObjective) and inner.loss == "squared":
        losses = inner.learner_losses(learned)[np.arange(len(learned)), inner.choices(learned)]
        lines = inner.lines(learned)
    elif _is_least_squares(inner):
        line = LearnerObjective(inner.data, "linear")
        losses, lines = line.losses(learned), line.lines(learned)
    elif isinstance(inner, RegressionObjective) and not inner.linear_scaling:
        losses, lines = raw_losses(learned, inner.data), np.tile([1.0, 0.0], (len(learned), 1))
    else:  # its own loss may be on another scale than y's
        losses, lines = _losses_of_models(inner, learned), np.full((len(learned), 2), np.nan)
    return BaldwinPopulation(generation, raw_losses(population, inner.data), losses, *lines.T)


def raw_losses(population: Population, data: Data) -> np.ndarray:
    return RegressionObjective(data, linear_scaling=False).losses(population)


def _is_least_squares(objective: Objective) -> bool:
    if isinstance(objective, ReadoutObjective):
        readout = objective.readout
        return readout.scale == "linear" and not readout.parts and readout.carrier is None
    return (
        isinstance(objective, RegressionObjective) and objective.linear_scaling and not objective.loss.error
    )


def _losses_of_models(objective: Objective, population: Population) -> np.ndarray:
    data, programs = objective.data, [*population]

    def loss(program: Program) -> float:
        if not np.isfinite(program(data.X)).all():
            return np.inf
        return np.fmin(np.square(objective.model(program)(data.X) - data.y) @ data.shares, np.inf)

    with np.errstate(all="ignore"):
        known = {program: loss(program) for program in dict.fromkeys(programs)}
    return np.array([known[program] for program in programs])
