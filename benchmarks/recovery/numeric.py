"""The numeric rule: a formula of about the truth's size that has the truth's values on fresh rows."""

import numpy as np

from benchmarks.formulas import Formula
from benchmarks.problems import Noise, Problem

TOLERANCE = 1e-7
NOISE_SHARE = 0.5
MIN_CLOSE_SHARE = 0.95
MAX_SIZE_RATIO = 2
SPARE_NODES = 6
ROWS = 2_000


def is_numerically_true(model: Formula, problem: Problem, noise: Noise) -> bool:
    if model.size > MAX_SIZE_RATIO * problem.truth.size + SPARE_NODES:
        return False
    X, y = problem.draw_rows(ROWS, np.random.default_rng(0))
    tolerance = np.maximum(TOLERANCE * np.abs(y), NOISE_SHARE * noise.spread(y))
    return bool(np.mean(np.abs(model(X) - y) <= tolerance) >= MIN_CLOSE_SHARE)
