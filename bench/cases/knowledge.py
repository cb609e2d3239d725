"""What it costs to keep a shape or to count units, and how a template's search grows with the rows."""

import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from bench.comparison import Comparison, timed
from bench.options import Options
from rgp import Discovery, RGPRegressor

_KNOWN: dict[str, dict[str, Any]] = {
    "shape": {"monotonic": {0: 1, 1: -1, 2: -1}, "output_range": (0, None), "domain": {1: (0, 20)}},
    "units": {"units": ["m", "s", "s"], "target_unit": "m**2/s"},
}


def knowledge(options: Options) -> Iterator[Comparison]:
    """Equal numbers of stages with a shape or with units, and with neither; and stages of a template."""

    def fit(X: np.ndarray, y: np.ndarray, stages: int, **known: Any) -> None:
        for seed in range(options.pick(3, 1)):
            model = RGPRegressor(stages=stages, discovery=Discovery(stop_on_noise=False), random_state=seed)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                model.set_params(**known).fit(X, y)

    names, stages = [name for name in _KNOWN if name != "units" or find_spec("pint")], options.pick(50, 2)
    for n_rows in options.pick((30, 300, 10_000, 100_000), (30,)):
        rng = np.random.default_rng(0)
        X = rng.uniform(0.5, 5, (n_rows, 3))
        y = 2.3 * X[:, 0] ** 2 * np.exp(-0.12 * X[:, 1]) / (X[:, 2] + X[:, 1])
        y *= rng.normal(1, 0.02, n_rows)
        ours = {
            name: timed(partial(fit, X, y, stages, **_KNOWN[name]), warm_up=n_rows < 100) for name in names
        }
        free = {"free": timed(partial(fit, X, y, stages), warm_up=False)}
        yield Comparison(f"{n_rows:,} rows, {stages} stages", ours, free, repeats=1)
        filling = partial(fit, X, y, options.pick(3, 1), template="A*x0**2*f(x1, x2)")
        yield Comparison(
            f"{n_rows:,} rows, a template", {"template": timed(filling, warm_up=False)}, repeats=1
        )
