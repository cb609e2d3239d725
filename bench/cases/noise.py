"""What it costs to have the noise chosen."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.comparison import Comparison, timed
from bench.options import Options
from rgp import Discovery, RGPRegressor


def noise(options: Options) -> Iterator[Comparison]:
    """Equal numbers of stages with the noise chosen by `loss="auto"`, and with the right one named."""

    def fit(X: np.ndarray, y: np.ndarray, loss: str) -> None:
        settings = {"stages": options.pick(50, 2), "discovery": Discovery(stop_on_noise=False), "loss": loss}
        for seed in range(options.pick(3, 1)):
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                RGPRegressor(random_state=seed).set_params(**settings).fit(X, y)

    for n_rows in options.pick((40, 300, 10_000), (40,)):
        rng = np.random.default_rng(0)
        X, errors = rng.uniform(0.5, 5, (n_rows, 3)), rng.normal(0, 0.02, n_rows)
        law = 2.3 * X[:, 0] ** 2 * np.exp(-0.6 * X[:, 1]) / (X[:, 2] + 0.8)
        for loss, y in ("squared", law + errors), ("relative", law * (1 + errors)):
            auto, named = (timed(partial(fit, X, y, each)) for each in ("auto", loss))
            yield Comparison(f"{n_rows:,} rows, {loss}", {"auto": auto}, {"named": named}, repeats=1)
