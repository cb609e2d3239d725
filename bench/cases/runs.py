"""Whole searches on Friedman's first problem, with a new sample for each seed."""

from collections.abc import Iterator
from typing import Any

from bench.comparison import Comparison
from bench.options import Options
from bench.peers import peer_trials
from bench.searches import WITH_FUNCTIONS, agreement, friedman, our_search


def runs(options: Options) -> Iterator[Comparison]:
    """Population 1,000, 50 generations, size 50, no constant fitting."""
    for n_rows, seeds in options.pick([(20, 9), (700, 5), (10_000, 3)], [(20, 1)]):
        yield _beside_operon(n_rows, seeds, run_settings(options))


def tuned_runs(options: Options) -> Iterator[Comparison]:
    """The same runs, with 5 steps of constant fitting on both sides."""
    yield _beside_operon(options.pick(700, 20), 3, run_settings(options) | {"constant_steps": 5})


def python_peers(options: Options) -> Iterator[Comparison]:
    """Population 1,000 for 5 generations, without exp, which gplearn lacks."""
    problem, operators = friedman(700), [name for name in WITH_FUNCTIONS if name != "exp"]
    shared: dict[str, Any] = {
        "operators": operators,
        "population_size": options.pick(1000, 20),
        "generations": 5,
    }
    yield Comparison(
        "700 rows",
        {"gpcore": our_search(problem, constant_steps=0, **shared)},
        peer_trials(
            gplearn=lambda gplearn: gplearn.search(problem, **shared),
            deap=lambda deap: deap.search(problem, **shared),
        ),
        repeats=3,
    )


def threads(options: Options) -> Iterator[Comparison]:
    """The same runs on two threads and on one; it needs two free cores."""
    n_rows = options.pick(10_000, 100)
    agrees = agreement()
    two, one = (
        our_search(friedman(n_rows), describe=agrees, n_jobs=n_jobs, **run_settings(options))
        for n_jobs in (2, 1)
    )
    yield Comparison(f"{n_rows:,} rows", {"2 threads": two}, {"1 thread": one}, repeats=7)


def run_settings(options: Options) -> dict[str, Any]:
    return {
        "operators": WITH_FUNCTIONS,
        "population_size": options.pick(1000, 20),
        "generations": options.pick(50, 2),
        "max_size": 50,
        "constant_steps": 0,
    }


def _beside_operon(n_rows: int, seeds: int, settings: dict[str, Any]) -> Comparison:
    problem = friedman(n_rows)
    return Comparison(
        f"{n_rows:,} rows",
        {f"gpcore {dtype}": our_search(problem, dtype=dtype, **settings) for dtype in ("float32", "float64")},
        peer_trials(pyoperon=lambda operon: operon.search(problem, **settings)),
        repeats=seeds,
    )
