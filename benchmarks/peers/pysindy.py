"""PySINDy, with its form, degree and threshold chosen by simulating the training trajectory."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pysindy

from benchmarks.dynamics.systems import trajectory

DEGREES = 1, 2, 3, 4, 5
THRESHOLDS = 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4
HALF_WIDTHS = 1 / 20, 1 / 50  # of the weak form's windows, as shares of the record; the first is its default
WINDOWS = 200
RIDGE = 1e-6  # its default of 0.05 swamps the weak form's small integrals, and small states
_TOLERANCE, _MOST_EVALUATIONS = 1e-6, 8000  # of a simulation for the choice
_LEAST_ERROR = 1e-10  # of the variance; the simulation can tell no less
# Times what Schwarz's criterion charges for a term, since the errors of a simulation are not independent.
# Of 0, 1, 4, 10 and 25 this did best on the noisy tuning half.
PENALTY = 10


def best_rates(states: np.ndarray, times: np.ndarray, seconds: float, seed: int) -> list[str]:
    """Try the settings by rising degree until the time is up. Schwarz's criterion judges each simulation."""
    deadline, tried = time.perf_counter() + seconds, set()
    best, lowest = ["0"] * states.shape[1], math.inf
    for coefficients, powers in _fits(states, times, seed):
        if time.perf_counter() > deadline:
            break
        if coefficients.tobytes() in tried:
            continue
        tried.add(coefficients.tobytes())
        path = trajectory(
            lambda state, c=coefficients, p=powers: c @ (state**p).prod(axis=1),  # type: ignore[misc]
            states[0],
            times,
            _TOLERANCE,
            _MOST_EVALUATIONS,
        )
        if path is not None:
            error = np.square(path - states).mean() / states.var(axis=0).mean() + _LEAST_ERROR
            criterion = states.size * math.log(error) + PENALTY * np.count_nonzero(coefficients) * math.log(
                states.size
            )
            if criterion < lowest:
                best, lowest = [_text(row, powers) for row in coefficients], criterion
    return best


def _fits(states: np.ndarray, times: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the coefficients of each rate, with each term's powers of the states."""
    for degree in DEGREES:
        powers = pysindy.PolynomialLibrary(degree).fit(states).powers_
        for library, derivative in _forms(degree, times, seed):
            # These are the steps of `SINDy.fit`, but the terms are computed once for all thresholds.
            table = pysindy.AxesArray(states, {"ax_time": 0, "ax_coord": 1})
            smoothed, rates = library.calc_trajectory(derivative, table, times)
            terms, rates = np.asarray(library.fit_transform(smoothed)), np.asarray(rates)
            for threshold in THRESHOLDS:
                yield np.array(pysindy.STLSQ(threshold, RIDGE).fit(terms, rates).coef_), powers


def _forms(degree: int, times: np.ndarray, seed: int) -> Iterator[tuple[Any, Any]]:
    plain = (
        pysindy.FiniteDifference(),
        pysindy.FiniteDifference(order=6),
        pysindy.SmoothedFiniteDifference(smoother_kws={}),
    )
    yield from ((pysindy.PolynomialLibrary(degree), derivative) for derivative in plain)
    for share in HALF_WIDTHS:
        np.random.seed(seed)  # noqa: NPY002 - it places its windows by the global generator
        options = {"spatiotemporal_grid": times, "K": WINDOWS, "H_xt": share * np.ptp(times)}
        yield pysindy.WeakPDELibrary(pysindy.PolynomialLibrary(degree), **options), None


def _text(coefficients: np.ndarray, powers: np.ndarray) -> str:
    terms = (
        "*".join([repr(float(coefficient)), *(f"x{at}**{power}" for at, power in enumerate(own) if power)])
        for coefficient, own in zip(coefficients, powers, strict=True)
        if coefficient
    )
    return " + ".join(terms) or "0"
