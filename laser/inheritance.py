"""Baldwinian inheritance: a program is scored with fitted constants, and passes on those it was born with."""

from typing import Any

import numpy as np

from gpcore import LevenbergMarquardt, Objective, Population, Program, Threads, Workers


class Baldwinian(Objective):
    """Another objective, which sees each program only after the `tuner` has fitted a copy of it."""

    def __init__(self, objective: Objective, tuner: LevenbergMarquardt) -> None:
        super().__init__(objective.data, objective.dtype)
        self.objective, self.tuner = objective, tuner
        self.exact_loss, self.holds_gil = objective.exact_loss, objective.holds_gil

    def learned(self, population: Population) -> Population:
        """Return copies of the programs, with fitted constants."""
        copies = population.copy()
        self.tuner(self.objective, copies)
        return copies

    def losses(self, population: Population) -> np.ndarray:
        return self.objective.losses(self.learned(population))

    def shared_losses(self, population: Population, workers: Threads | Workers) -> np.ndarray:
        if self.holds_gil:
            return self.objective.shared_losses(self.learned(population), workers)
        return super().shared_losses(population, workers)

    def row_errors(self, population: Population, rows: np.ndarray) -> np.ndarray:
        return self.objective.row_errors(self.learned(population), rows)

    def model(self, program: Program) -> Any:
        return self.objective.model(self.learned(Population([program]))[0])

    def fit_constants(self, population: Population, steps: int, tolerance: float, max_rows: int) -> int:
        """Change nothing, but count the passes, so that a budget buys as much under either inheritance."""
        return self.objective.fit_constants(population.copy(), steps, tolerance, max_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Baldwinian, (self.objective, self.tuner)


def after_learning(objective: Objective, population: Population) -> tuple[Objective, Population]:
    """Return the objective that gives the losses, and the programs as it sees them."""
    if isinstance(objective, Baldwinian):
        return objective.objective, objective.learned(population)
    return objective, population
