"""gplearn. It has no size limit and no exp, protects its operators, and does not fit a line."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from gplearn.genetic import SymbolicRegressor

from bench.comparison import Figures, Trial
from bench.searches import Problem, Split, searched


def search(problem: Problem, operators: Sequence[str], population_size: int, generations: int) -> Trial:
    estimator = partial(
        SymbolicRegressor,
        function_set=operators,
        population_size=population_size,
        generations=generations + 1,  # it counts the first population
        tournament_size=5,
        metric="mse",
    )
    return searched(problem, estimator, _describe)


def _describe(model: Any, data: Split) -> Figures:
    details = model.run_details_
    return {"mean size": float(details["average_length"][-1]), "generations": details["generation"][-1]}
