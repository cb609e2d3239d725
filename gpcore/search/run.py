"""How a search is set up, and where it stands."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from gpcore.fitting.objective import Objective
from gpcore.programs.population import Population
from gpcore.runtime.checks import require_integer
from gpcore.search.archives import Elite, Front, HallOfFame
from gpcore.search.budget import Work
from gpcore.search.cache import LossCache
from gpcore.search.creation import SizeTargeted
from gpcore.search.grammar import Grammar
from gpcore.search.seams import Initializer, Selection, Tuner, Variation
from gpcore.search.selection import Tournament
from gpcore.search.variation import TreeVariation

MAX_POPULATION = 10_000_000


@dataclass(frozen=True)
class Strategy:
    """The parts of a genetic-programming search."""

    grammar: Grammar
    _: KW_ONLY
    population_size: int = 1000
    initializer: Initializer = SizeTargeted()
    selection: Selection = Tournament()
    variation: Variation = TreeVariation()
    tuner: Tuner | None = None
    elites: int = 1  # the best programs, which pass to the next generation as they are
    hall_of_fame_size: int = 10

    def __post_init__(self) -> None:
        require_integer("population_size", self.population_size, 2, MAX_POPULATION)
        require_integer("elites", self.elites, 0, self.population_size - 1)
        require_integer("hall_of_fame_size", self.hall_of_fame_size, 0)


class Run:
    """The state of a search. `evolve` updates it in place, and can go on from it."""

    def __init__(self, objective: Objective, strategy: Strategy, random_state: Any = None) -> None:
        self.objective, self.strategy = objective, strategy
        self.rng = np.random.default_rng(random_state)
        self.cache = LossCache()
        self.population = Population()
        self.losses = np.empty(0)
        self.front = Front(strategy.grammar)
        self.hall_of_fame = HallOfFame(strategy.grammar, strategy.hall_of_fame_size)
        self.work = Work()
        self.idle = 0  # generations since the last new program
        self.stop_reason: str | None = None
        self.batch_size = 1.0  # programs that one thread scores between looks at the clock

    @property
    def best(self) -> Elite:
        """The program with the lowest loss so far, without its readout."""
        return self.front.best

    def remember(self, population: Population, losses: np.ndarray) -> None:
        self.front.offer(population, losses)
        self.hall_of_fame.offer(population, losses)
