"""DEAP with NumPy primitives, set up as in its own examples, with one elite and a least-squares line."""

import operator
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from deap import algorithms, base, gp, tools

from bench.comparison import Figures, Trial, timed
from bench.searches import Problem, Split, searched
from gpcore import Grammar, Population

_WORST_LOSS = 1e300


class _Loss(base.Fitness):
    weights = (-1.0,)


class _LossAndSize(base.Fitness):
    weights = (-1.0, -1.0)


class _Individual(gp.PrimitiveTree):
    def __init__(self, nodes: Any) -> None:
        super().__init__(nodes)
        self.fitness = _Loss()


_Breeder = Callable[[list[_Individual]], list[_Individual]]


@dataclass
class Regressor:
    operators: Sequence[str]
    population_size: int
    generations: int
    tournament_size: int = 5
    crossover: float = 0.9
    mutation: float = 0.35
    max_size: int = 50
    max_depth: int | None = None
    random_state: int = 0

    @np.errstate(all="ignore")
    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        random.seed(self.random_state)
        self.primitives, columns = _primitives(self.operators, X.shape[1]), X.T.copy()
        toolbox = _toolbox(self.primitives, self.max_size, self.max_depth)

        def scored(individuals: list[_Individual]) -> list[_Individual]:
            for individual in individuals:
                if not individual.fitness.valid:
                    self._note(individual, _fit_line(self._output(individual, columns), y)[0])
            return individuals

        population = scored(
            [_Individual(gp.genHalfAndHalf(self.primitives, 1, 5)) for _ in range(self.population_size)]
        )
        population = self._evolved(
            population,
            lambda parents: scored(algorithms.varAnd(parents, toolbox, self.crossover, self.mutation)),
        )
        self.population, [self.best] = population, tools.selBest(population, 1)
        _, self.slope, self.intercept = _fit_line(self._output(self.best, columns), y)

    def _note(self, individual: _Individual, loss: float) -> None:
        individual.fitness.values = (loss,)

    def _evolved(self, population: list[_Individual], bred: _Breeder) -> list[_Individual]:
        for _ in range(self.generations):
            parents = tools.selTournament(population, self.population_size - 1, self.tournament_size)
            population = tools.selBest(population, 1) + bred(parents)
        return population

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.slope * self._output(self.best, X.T) + self.intercept

    def _output(self, individual: _Individual, columns: np.ndarray) -> np.ndarray:
        return np.broadcast_to(gp.compile(individual, self.primitives)(*columns), columns.shape[1])


@dataclass
class ParetoRegressor(Regressor):
    """NSGA-II with DEAP's crowded tournaments of two, and its logarithmic sort."""

    distinct: bool = True

    def _note(self, individual: _Individual, loss: float) -> None:
        # Its sort takes means of losses, which must be finite.
        individual.fitness = _LossAndSize((min(loss, _WORST_LOSS), len(individual)))

    def _evolved(self, population: list[_Individual], bred: _Breeder) -> list[_Individual]:
        population = self._survivors(population)
        for _ in range(self.generations):
            population = self._survivors(
                bred(tools.selTournamentDCD(population, len(population))) + population
            )
        return population

    def _survivors(self, rivals: list[_Individual]) -> list[_Individual]:
        firsts: dict[Any, _Individual] = {}
        repeats = [each for each in rivals if firsts.setdefault(each.fitness.values, each) is not each]
        kept: list[_Individual] = []
        for group in ([*firsts.values()], repeats) if self.distinct else (rivals,):
            if group and len(kept) < self.population_size:
                kept += tools.selNSGA2(group, self.population_size - len(kept), nd="log")
        return kept


def pareto_search(problem: Problem, **settings: Any) -> Trial:
    return searched(problem, partial(ParetoRegressor, **settings), _describe)


def search(problem: Problem, **settings: Any) -> Trial:
    return searched(problem, partial(Regressor, **settings), _describe)


def variation(grammar: Grammar, parents: Population, crossover: float, mutation: float) -> Trial:
    primitives = _primitives([member.name for member in grammar.members], grammar.n_columns)
    toolbox = _toolbox(primitives, grammar.max_size, grammar.max_depth)
    texts = (
        p.fold(repr, "ARG{}".format, lambda op, *below: f"{op.name}({', '.join(below)})") for p in parents
    )
    individuals = [_Individual.from_string(text, primitives) for text in texts]
    return timed(lambda: algorithms.varAnd(individuals, toolbox, crossover, mutation), len(parents))


def _primitives(operators: Sequence[str], n_columns: int) -> gp.PrimitiveSet:
    primitives = gp.PrimitiveSet("main", n_columns)
    for member in Grammar(n_columns, operators).members:
        primitives.addPrimitive(member.function, member.arity, member.name)
    primitives.addEphemeralConstant("constant", partial(random.uniform, -1, 1))
    return primitives


def _toolbox(primitives: gp.PrimitiveSet, max_size: int, max_depth: int | None) -> base.Toolbox:
    toolbox = base.Toolbox()
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=primitives)
    # Each limit costs a copy of the parents, so there is only one.
    limit = (
        gp.staticLimit(len, max_size)
        if max_depth is None
        else gp.staticLimit(operator.attrgetter("height"), max_depth)
    )
    for step in "mate", "mutate":
        toolbox.decorate(step, limit)
    return toolbox


def _fit_line(output: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """Return the mean squared error, the slope and the intercept."""
    mean, y_mean = output.mean(), y.mean()
    centred, target = output - mean, y - y_mean
    slope = centred @ target / spread if (spread := centred @ centred) > 0 else 0.0
    residuals = target - slope * centred
    return float(np.fmin(residuals @ residuals / len(y), np.inf)), slope, y_mean - slope * mean


def _describe(model: Regressor, data: Split) -> Figures:
    return {"mean size": float(np.mean(list(map(len, model.population)))), "generations": model.generations}
