"""What ten times the rows, the columns or the population cost in time and memory."""

import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from timeit import timeit

from bench.cases.fits import BRIEF, brief_fit
from bench.comparison import Comparison, Figures, Trial
from bench.options import Options

_STEPS = {
    "rows": (100, 1000, 10_000, 100_000, 1_000_000),
    "columns": (5, 50, 500),
    "population": (50, 500, 5000, 50_000),
}


def scaling(options: Options) -> Iterator[Comparison]:
    """Brief fits that grow tenfold along one axis, from 1,000 rows of 5 columns; ratios are to the last."""
    for name in options.pick([*BRIEF], ["Symbolic"]):
        brief_fit(name, 100, 5)()
        for axis, steps in _STEPS.items():
            earlier: Figures = {}
            for size in options.pick(steps, steps[:2]):
                sizes = {"rows": 1000, "columns": 5, axis: size}
                yield Comparison(
                    f"{name}, {size:,} {axis}", {"gpcore": _trial(name, sizes, earlier)}, repeats=1
                )


def _trial(name: str, sizes: dict[str, int], earlier: Figures) -> Trial:
    def trial(seed: int) -> Figures:
        settings = {"population_size": sizes["population"]} if "population" in sizes else {}
        fit = brief_fit(name, sizes["rows"], sizes["columns"], **settings)
        tracemalloc.start()  # it sees NumPy's arrays, and kernels allocate nothing
        with ThreadPoolExecutor(1) as fresh:  # this thread has scratch memory from earlier fits
            fresh.submit(fit).result()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        figures = {"seconds": timeit(fit, number=1), "peak MB": peak / 1e6}
        ratios = {f"{key} ratio": figures[key] / before for key, before in earlier.items()}
        earlier.update(figures)
        return figures | ratios

    return trial
