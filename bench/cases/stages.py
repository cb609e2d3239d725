"""Whole RGP searches that spend their whole budget."""

import contextlib
from collections.abc import Iterator
from time import perf_counter
from typing import Any
from unittest import mock

import numpy as np
from scipy.special import j0

import rgp
from bench.comparison import Comparison, Figures
from bench.options import Options
from bench.searches import bessel, searched


def published_rgp(options: Options) -> Iterator[Comparison]:
    """The standard protocol's whole budget on 20 rows of a Bessel function, which no program can match."""
    budget = options.pick({}, {"stages": 2})
    X = np.linspace(0.5, 9, 20)[:, None]
    rgp.RGPRegressor.paper(stages=2).fit(X, j0(X[:, 0]))

    def trial(seed: int) -> Figures:
        pool_seconds: list[float] = []
        with _timing(rgp.Memory, "next_pool", pool_seconds), _timing(rgp.injection, "inject", pool_seconds):
            started = perf_counter()
            model = rgp.RGPRegressor.paper(random_state=seed, **budget).fit(X, j0(X[:, 0]))
            seconds = perf_counter() - started
        work = {"evaluations": model.n_evaluations_, "candidates": model.n_candidates_}
        return {"seconds": seconds, "pool's share": sum(pool_seconds) / seconds} | work

    yield Comparison("20 rows", {"rgp": trial}, {}, repeats=3)


def default_rgp(options: Options) -> Iterator[Comparison]:
    """A fit with no arguments, to a function that it can neither match nor take for noise."""
    rgp.RGPRegressor(stages=options.pick(12, 1)).fit(*bessel(50, 2)(0)[::2])
    for n_rows, n_columns in options.pick([(1000, 3), (10_000, 3), (10_000, 30)], [(50, 2)]):
        trial = searched(
            bessel(n_rows, n_columns),
            lambda random_state: rgp.RGPRegressor(random_state=random_state, stages=options.pick(None, 2)),
            lambda model, data: {"stages": len(model.history_)},
        )
        yield Comparison(f"{n_rows:,} rows, {n_columns} columns", {"rgp": trial}, {}, repeats=1)


@contextlib.contextmanager
def _timing(owner: Any, name: str, seconds: list[float]) -> Iterator[None]:
    """Note how long each call of a function takes."""
    function = getattr(owner, name)

    def timed(*arguments: Any) -> Any:
        started = perf_counter()
        result = function(*arguments)
        seconds.append(perf_counter() - started)
        return result

    with mock.patch.object(owner, name, timed):
        yield
