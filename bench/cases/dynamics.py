"""What a longer record, or more states, cost the search for differential equations."""

import tracemalloc
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from timeit import timeit

import numpy as np

from bench.comparison import Comparison, Figures, Trial
from bench.options import Options
from benchmarks.dynamics.systems import true_trajectory, with_noise
from benchmarks.dynamics.terms import coefficients
from rgp import DynamicsRegressor

_PREDATORS = ["1.1*x0 - 0.4*x0*x1", "0.1*x0*x1 - 0.4*x1"]
_NOISE = 0.02


def dynamics(options: Options) -> Iterator[Comparison]:
    """One round of `DynamicsRegressor` on ten times the points, with ratios to the last; and on 10 states."""
    rounds = options.pick(1, 0)
    _trial(_PREDATORS, [10, 5], np.linspace(0, 20, 30), rounds, {})(0)  # to compile
    earlier: Figures = {}
    for n_times in options.pick((200, 2000, 20_000, 200_000), (30,)):
        trial = _trial(_PREDATORS, [10, 5], np.linspace(0, 20, n_times), rounds, earlier)
        yield Comparison(f"2 states, {n_times:,} times", {"gpcore": trial}, repeats=1)
    for count in options.pick((10,), ()):
        ring = [
            f"(x{(at + 1) % count} - x{(at - 2) % count})*x{(at - 1) % count} - x{at} + 8"
            for at in range(count)
        ]
        start = np.random.default_rng(0).normal(2, 3, count).tolist()
        trial = _trial(ring, start, np.linspace(0, 6, 500), 0, {})
        yield Comparison(f"Lorenz 96, {count} states, no rounds", {"gpcore": trial}, repeats=1)


def _trial(
    rates: Sequence[str], start: Sequence[float], times: np.ndarray, rounds: int, earlier: Figures
) -> Trial:
    def trial(seed: int) -> Figures:
        states = with_noise(true_trajectory(rates, start, times), _NOISE, seed)
        model = DynamicsRegressor(rounds=rounds, random_state=seed)
        tracemalloc.start()  # it sees NumPy's arrays, and kernels allocate nothing
        with ThreadPoolExecutor(1) as fresh:  # this thread has scratch memory from earlier fits
            fresh.submit(model.fit, states, times).result()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        figures = {"seconds": timeit(lambda: model.fit(states, times), number=1), "peak MB": peak / 1e6}
        ratios = {f"{key} ratio": figures[key] / before for key, before in earlier.items()}
        earlier.update(figures)
        is_right = coefficients([*model.equations_.values()]).keys() == coefficients(rates).keys()
        return figures | ratios | {"right terms": is_right}

    return trial
