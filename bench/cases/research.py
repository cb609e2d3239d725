"""What a researcher's own parts cost: whole searches on Friedman's first problem."""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from bench.cases.runs import run_settings
from bench.comparison import Comparison
from bench.options import Options
from bench.peers import peer_trials
from bench.searches import friedman, our_search
from gpcore import NSGA2, Genealogy, History, Mutations, Program, SymbolicRegressor, TreeVariation

_DTYPES = "float32", "float64"


class _Unfinished(SymbolicRegressor):
    """Returns its most accurate program with its line, as the peers do here: no tidying, errors or rivals."""

    def _finish(self) -> None:
        self._model = self._run.objective.model(self._run.best.program)

    def predict(self, X: Any, entry: Any = None) -> np.ndarray:
        return self._model(X)


def nsga2(options: Options) -> Iterator[Comparison]:
    """NSGA-II on loss and size, with the settings of `runs`, beside Operon's."""
    for n_rows, seeds in options.pick([(20, 9), (700, 5), (10_000, 3)], [(20, 1)]):
        yield _beside_operon(n_rows, seeds, run_settings(options))


def nsga2_deap(options: Options) -> Iterator[Comparison]:
    """The same beside DEAP's, with repeats ranked last on both sides, and then on neither."""
    for n_rows, distinct in options.pick([(20, True), (700, True), (700, False)], [(20, True)]):
        yield _beside_deap(n_rows, distinct, run_settings(options))


def research(options: Options) -> Iterator[Comparison]:
    """The runs of `runs` with an observer, or with a user's mutation."""
    none = dict.fromkeys(("subtree", "node", "insert", "shrink", "constant"), 0)

    def beside_the_others(mutation: Any) -> dict[str, Any]:
        return {"strategy": {"variation": TreeVariation(mutations=Mutations(custom={mutation: 1}))}}

    def alone(mutation: Any) -> dict[str, Any]:
        return {"strategy": {"variation": TreeVariation(mutations=Mutations(**none, custom={mutation: 1}))}}

    def watched_by(observer: type) -> dict[str, Any]:
        return {"estimator": lambda **settings: SymbolicRegressor(callbacks=[observer()], **settings)}

    parts = {
        "Genealogy": watched_by(Genealogy),
        "History": watched_by(History),
        "Numba, 1 of 6": beside_the_others(_compiled_new_column),
        "Numba, alone": alone(_compiled_new_column),
        "Python, 1 of 6": beside_the_others(_new_column),
    }
    for n_rows, seeds in options.pick([(20, 25), (700, 15)], [(20, 1)]):
        problem, settings = friedman(n_rows), run_settings(options)
        yield Comparison(
            f"{n_rows:,} rows",
            {name: our_search(problem, **part, **settings) for name, part in parts.items()},
            {"plain": our_search(problem, **settings)},
            repeats=seeds,
        )


def _new_column(program: Program, grammar: Any, rng: np.random.Generator) -> Program:
    at = int(rng.integers(program.size))
    is_column = program.subtree(at).size == 1 and program.subtree(at).value is None
    return (
        program.replace(at, Program.variable(int(rng.integers(grammar.n_columns)))) if is_column else program
    )


@numba.njit
def _compiled_new_column(nodes: np.ndarray, rules: Any, rng: np.random.Generator) -> np.ndarray:
    nodes[int(rng.random() * len(nodes))].column = int(rng.random() * rules.n_columns)
    return nodes


def _ours(n_rows: int, survival: NSGA2, settings: dict[str, Any]) -> dict[str, Any]:
    settings = settings | {"strategy": {"survival": survival}}
    return {
        f"{name} {dtype}": our_search(friedman(n_rows), estimator, dtype=dtype, **settings)
        for name, estimator in {"fit": SymbolicRegressor, "search": _Unfinished}.items()
        for dtype in _DTYPES
    }


def _beside_operon(n_rows: int, seeds: int, settings: dict[str, Any]) -> Comparison:
    # Its default choice from the front takes the noise to be 1.
    theirs = settings | {"objectives": ["r2", "length"], "model_selection_criterion": "mean_squared_error"}
    return Comparison(
        f"{n_rows:,} rows",
        _ours(n_rows, NSGA2(), settings),
        peer_trials(pyoperon=lambda operon: operon.search(friedman(n_rows), **theirs)),
        repeats=seeds,
    )


def _beside_deap(n_rows: int, distinct: bool, settings: dict[str, Any]) -> Comparison:
    theirs = {name: value for name, value in settings.items() if name != "constant_steps"}
    return Comparison(
        f"{n_rows:,} rows, distinct={distinct}",
        _ours(n_rows, NSGA2(distinct=distinct), settings | {"tournament_size": 2}),
        peer_trials(deap=lambda deap: deap.pareto_search(friedman(n_rows), distinct=distinct, **theirs)),
        repeats=3,
    )
