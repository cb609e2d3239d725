"""Constant fitting as a step of the search."""

from dataclasses import dataclass

from gpcore.fitting.objective import Objective
from gpcore.programs.population import Population
from gpcore.runtime.checks import require_integer


@dataclass(frozen=True)
class LevenbergMarquardt:
    """Up to `steps` steps for each new program, on a fixed sample of at most `max_rows` rows."""

    steps: int = 5
    tolerance: float = 1e-4  # a step must promise to cut the error by this share
    max_rows: int = 1024

    def __post_init__(self) -> None:
        require_integer("steps", self.steps, 1)
        require_integer("max_rows", self.max_rows, 1)

    @property
    def max_passes(self) -> int:
        return self.steps + 1

    def __call__(self, objective: Objective, population: Population) -> int:
        return objective.fit_constants(population, int(self.steps), float(self.tolerance), self.max_rows)
