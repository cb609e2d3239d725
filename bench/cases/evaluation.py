"""The interpreter alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.comparison import Comparison, timed
from bench.options import Options
from bench.peers import peer_trials
from bench.searches import ARITHMETIC, WITH_FUNCTIONS
from gpcore import Budget, Grammar, Population, RegressionObjective, SizeTargeted, Strategy, evaluate, evolve

N_COLUMNS = 5


def evaluation(options: Options) -> Iterator[Comparison]:
    """1,000 programs, random (5-50 nodes) or evolved, with every output written."""
    count = options.pick(1000, 20)
    for label, operators in ("+-*/", ARITHMETIC), ("functions", WITH_FUNCTIONS):
        grammar = Grammar(N_COLUMNS, operators, constant_share=0.25)
        populations = {"random": random_programs(grammar, count), "evolved": _evolved(grammar, count)}
        for kind, population in populations.items():
            for n_rows in options.pick((20, 700, 10_000, 100_000), (20,)):
                yield _comparison(f"{label}, {kind}, {n_rows:,} rows", population, inputs(n_rows))


def inputs(n_rows: int) -> np.ndarray:
    return np.asfortranarray(np.random.default_rng(0).uniform(0.2, 3, (n_rows, N_COLUMNS)))


def target(X: np.ndarray) -> np.ndarray:
    return X[:, 0] * np.sin(X[:, 1]) + X[:, 2] / (1 + X[:, 3] ** 2)


def random_programs(grammar: Grammar, count: int) -> Population:
    return SizeTargeted(5, 50)(grammar, count, np.random.default_rng(0))


def _evolved(grammar: Grammar, count: int) -> Population:
    X, budget = inputs(700), Budget(generations=30, stop_when_exact=False)
    strategy = Strategy(grammar, population_size=count)
    return evolve(RegressionObjective(X, target(X)), strategy, budget, random_state=0).population.copy()


def _comparison(setting: str, population: Population, X: np.ndarray) -> Comparison:
    doubles = np.empty((len(population), len(X)))
    singles = np.ndarray(doubles.shape, np.float32, buffer=doubles)  # the same memory, which may be 800 MB
    ours = {
        f"gpcore {out.dtype}": timed(partial(evaluate, population, X.astype(out.dtype), out))
        for out in (singles, doubles)
    }
    baselines = peer_trials(pyoperon=lambda operon: operon.evaluation(population, X, singles))
    return Comparison(setting, ours, baselines, repeats=3 if len(X) > 10_000 else 7)
