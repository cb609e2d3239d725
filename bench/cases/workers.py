"""One search on two workers."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

from joblib import parallel_config
from sklearn.neighbors import KNeighborsRegressor

from bench.comparison import Comparison, Figures, Trial
from bench.options import Options
from bench.searches import agreement, bessel, searched
from laser import LaSERRegressor
from rgp import RGPRegressor


def workers(options: Options) -> Iterator[Comparison]:
    """Whole default searches on two workers that have started, and on one; it needs two free cores."""
    yield from _comparisons(options, {"2 processes": "loky", "2 threads": "threading"})


def cluster(options: Options) -> Iterator[Comparison]:
    """The same searches on a Dask cluster of two workers on this machine, if Dask is installed."""
    if find_spec("distributed"):
        from distributed import Client

        with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
            yield from _comparisons(options, {"2 Dask workers": "dask"})


def _comparisons(options: Options, backends: dict[str, str]) -> Iterator[Comparison]:
    learner, generations = KNeighborsRegressor(), options.pick(None, 1)
    estimators = {
        "RGP": partial(RGPRegressor, stages=options.pick(None, 4)),
        "LaSER, neighbours": partial(LaSERRegressor, learner=learner, generations=generations),
    }
    for name, estimator in estimators.items():
        trial = partial(_trial, estimator, options.pick(1000, 30), agreement())
        ours = {label: trial(backend, 2) for label, backend in backends.items()}
        for warm_up in options.pick([*ours.values()][:1], []):
            warm_up(0)
        yield Comparison(name, ours, {"1 core": trial("loky", 1)}, repeats=3)


def _trial(estimator: Callable[..., Any], n_rows: int, agrees: Any, backend: str, n_jobs: int) -> Trial:
    search = searched(bessel(n_rows, 3), partial(estimator, n_jobs=n_jobs), agrees)

    def trial(seed: int) -> Figures:
        with parallel_config(backend):
            return search(seed)

    return trial
