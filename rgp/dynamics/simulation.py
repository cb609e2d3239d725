"""Solutions of known equations: from a given start, or from the start that best fits a trajectory."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.integrate import solve_ivp

from gpcore import Population, Program, evaluate
from rgp.dynamics import policy
from rgp.dynamics.fitting import fit_systems
from rgp.dynamics.system import System
from rgp.dynamics.trajectories import Trajectories, drive_curve

_TOLERANCE = 1e-9
_MOST_EVALUATIONS = 500_000  # besides so many for each time; a solver that needs more is stuck at a pole
_EVALUATIONS_A_TIME = 500


@np.errstate(all="ignore")
def simulated(
    rates: Sequence[Program], start: np.ndarray, times: np.ndarray, drives: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return the states at each time, which are NaN from where the solver fails. `sizes` are typical ones."""
    path = np.full((len(times), len(start)), np.nan)
    path[0] = start
    if len(times) == 1:
        return path
    # From zero, since a large offset would leave the solver's steps few digits.
    elapsed, population = times - times[0], Population(rate.with_names(None) for rate in rates)
    driving: Callable[[float], np.ndarray] = (
        drive_curve(elapsed, drives) if drives.size else lambda _: drives[0]
    )
    spare = iter(range(_MOST_EVALUATIONS + _EVALUATIONS_A_TIME * len(times), 0, -1))

    def rate(time: float, state: np.ndarray) -> np.ndarray:
        values = evaluate(population, np.append(state, driving(time))[None])[:, 0]
        return values if next(spare, 0) else values * np.nan  # the solver then stops, and keeps its path

    if np.isfinite(rate(0.0, start)).all():
        longest = float(np.median(np.diff(times))) if drives.size else np.inf  # or it may step over a pulse
        errors = {"rtol": _TOLERANCE, "atol": 1e-3 * _TOLERANCE * sizes}
        solved = solve_ivp(rate, (0, elapsed[-1]), start, "DOP853", elapsed, max_step=longest, **errors)
        path[: len(solved.t)] = np.transpose(solved.y).reshape(-1, len(start))
    path[0] = start
    return path


def nearest_solution(rates: Sequence[Program], data: Trajectories) -> np.ndarray:
    """Return the solution that is nearest to the data, or failing that the one through their first rows."""
    variances = np.tile(data.states.var(axis=0) + np.square(policy.LEAST_NOISE * data.sizes), (len(data), 1))
    system = System(tuple(rate.with_names(None) for rate in rates), data.n_columns, is_free=False)
    [solution] = fit_systems([system], data, data.states, variances, fully=True)
    if solution:
        return solution.path
    return np.concatenate(
        [
            simulated(rates, data.states[at.start], data.times[at], data.drives[at], data.sizes)
            for at in data.spans
        ]
    )
