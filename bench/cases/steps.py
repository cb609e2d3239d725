"""Single steps of a generation."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.cases.evaluation import N_COLUMNS, inputs, random_programs, target
from bench.comparison import Comparison, Trial, timed
from bench.options import Options
from bench.peers import peer_trials
from bench.searches import WITH_FUNCTIONS
from gpcore import Grammar, LevenbergMarquardt, Population, RegressionObjective, TreeVariation

GRAMMAR = Grammar(N_COLUMNS, WITH_FUNCTIONS)


def variation(options: Options) -> Iterator[Comparison]:
    """The time for one child, in a population of 1,000 with 5-50 nodes."""
    parents, rng = random_programs(GRAMMAR, options.pick(1000, 20)), np.random.default_rng(0)

    def comparison(setting: str, **rates: Any) -> Comparison:
        vary, mates = TreeVariation(**rates), parents[::-1]
        return Comparison(
            setting,
            {"gpcore": timed(lambda: vary(GRAMMAR, parents, mates, rng), len(parents))},
            peer_trials(deap=lambda deap: deap.variation(GRAMMAR, parents, **rates)),
        )

    yield comparison("crossover", crossover=1, mutation=0)
    yield comparison("mutation", crossover=0, mutation=1)


def constant_fitting(options: Options) -> Iterator[Comparison]:
    """Up to 5 Levenberg-Marquardt steps on each of 1,000 finite programs with constants."""
    X, steps = inputs(options.pick(700, 20)), 5
    y, candidates = target(X), random_programs(GRAMMAR, 10_000)
    finite = candidates[RegressionObjective(X, y, dtype="float32").losses(candidates) < np.inf]
    population = Population(
        [program for program in finite if len(program.constants)][: options.pick(1000, 20)]
    )

    def ours(dtype: str) -> Trial:
        objective = RegressionObjective(X, y, dtype=dtype)
        return timed(lambda: LevenbergMarquardt(steps)(objective, population.copy()))

    yield Comparison(
        f"{len(X)} rows",
        {f"gpcore {dtype}": ours(dtype) for dtype in ("float32", "float64")},
        peer_trials(pyoperon=lambda operon: operon.constant_fitting(population, X, y, steps)),
    )
