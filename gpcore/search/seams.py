"""The parts of a search that can be swapped. Each is any callable of the right shape.

Those that are given the whole `Run` are declared beside it.
"""

from typing import Any, Protocol

import numpy as np

from gpcore.fitting.objective import Objective
from gpcore.programs.population import Population
from gpcore.search.families import Parents
from gpcore.search.grammar import Grammar


class Generation(Protocol):
    """As much of a `Run` as the built-in selections and survivals read."""

    objective: Objective
    population: Population
    losses: np.ndarray
    rng: np.random.Generator
    strategy: Any

    @property
    def standing(self) -> np.ndarray: ...


class Initializer(Protocol):
    def __call__(self, grammar: Grammar, count: int, rng: np.random.Generator, /) -> Population:
        """Return the first population. If it has more than `count` programs, the best are kept."""


class Variation(Protocol):
    def __call__(
        self,
        grammar: Grammar,
        parents: Parents,
        mates: Parents,
        rng: np.random.Generator,
        /,
    ) -> Population:
        """Return a child for each parent and its mate."""


class Tuner(Protocol):
    @property
    def max_passes(self) -> int:
        """The most evaluations that one program can cost."""

    def __call__(self, objective: Objective, population: Population, /) -> int:
        """Improve constants in place, and return the evaluations spent. It may run on several threads."""
