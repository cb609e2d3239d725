"""Are the terms exactly right, and the constants within their errors, for two classic systems at 5% noise?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sympy

from benchmarks.dynamics.systems import true_trajectory, with_noise
from gpcore import Program, clock
from rgp import DynamicsRegressor

NOISE, MOST_ERRORS = 0.05, 3
# The rates, the start and the times.
STUDIES = {
    "Lorenz": (
        ["10*(x1 - x0)", "x0*(28 - x2) - x1", "x0*x1 - 8/3*x2"],
        [-8, 7, 27],
        np.linspace(0, 20, 2000),
    ),
    "Lotka-Volterra": (["1.1*x0 - 0.4*x0*x1", "0.1*x0*x1 - 0.4*x1"], [10, 5], np.linspace(0, 20, 25)),
}
_STEP = 1e-6  # of a parameter, for the slope of a coefficient


def coefficients(rates: Sequence[Any]) -> dict[tuple[int, Any], float]:
    """Return the coefficient of each term of each rate, once it is multiplied out."""
    sums = (sympy.expand(sympy.sympify(str(rate))).as_coefficients_dict() for rate in rates)
    return {(state, term): float(value) for state, own in enumerate(sums) for term, value in own.items()}


def worst_distance(model: DynamicsRegressor, truth: Sequence[str]) -> float | None:
    """Return the most standard errors by which a coefficient is off, or None if the terms are not right."""
    true, found = coefficients(truth), coefficients([*model.equations_.values()])
    if true.keys() != found.keys():
        return None

    def moved(rate: Program, value: float) -> Program:
        return rate.with_constants(rate.constants * (1 + _STEP * (abs(rate.constants) == value)))

    slopes = np.zeros((len(model.parameters_), len(found)))
    for row, value in zip(slopes, model.parameters_.values(), strict=True):
        nudged = coefficients([moved(rate, value) for rate in model.equations_.values()])
        row[:] = [(nudged[key] - found[key]) / (_STEP * value) for key in found]
    errors = np.sqrt(np.diag(slopes.T @ model.covariance_ @ slopes))
    # A simple number has no error, and so must be right.
    return float(np.max(np.array([abs(found[key] - true[key]) for key in found]) / (errors + 1e-12)))


def rows(seeds: int, seconds: float) -> Iterator[list[Any]]:
    """The noise is 5% of each value, or of each state's standard deviation."""
    for name, (rates, start, times) in STUDIES.items():
        clean = true_trajectory(rates, start, times)
        for kind in "relative", "constant":
            distances, spent = [], []
            for seed in range(seeds):
                even = clean + (with_noise(np.ones(clean.shape), NOISE, seed) - 1) * clean.std(axis=0)
                states, started = with_noise(clean, NOISE, seed) if kind == "relative" else even, clock()
                model = DynamicsRegressor(max_time=seconds, random_state=seed).fit(states, times)
                spent.append(clock() - started)
                distances.append(worst_distance(model, rates))
            right = [distance for distance in distances if distance is not None]
            yield [
                name,
                kind,
                seeds,
                len(right),
                sum(distance < MOST_ERRORS for distance in right),
                f"{max(spent):.1f}",
            ]
