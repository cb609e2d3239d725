"""The part of a long record on which systems are compared."""

import math

import numpy as np

from rgp.dynamics import policy
from rgp.dynamics.curves import smoothed_states
from rgp.dynamics.trajectories import Trajectories


def searched_part(data: Trajectories) -> Trajectories:
    """Thin the rows as far as a spline still follows them easily, and then take evenly spaced windows."""
    most = max(policy.SEARCHED_VALUES // max(data.n_states, 3), policy.LEAST_SEARCHED_TIMES)
    stride = math.ceil(len(data) / most)
    if stride == 1:
        return data
    while True:
        part = _windows(data, stride, most)
        if stride == 1 or smoothed_states(part).n_pieces.max() * policy.TIMES_A_PIECE <= len(part):
            return part
        stride = math.ceil(stride / policy.LESS_THINNING)


def _windows(data: Trajectories, stride: int, most: int) -> Trajectories:
    windows: list[np.ndarray] = []
    for span in data.spans:
        own_stride = max(min(stride, (span.stop - span.start) // policy.LEAST_THINNED_TIMES), 1)
        rows = np.arange(span.start, span.stop, own_stride)
        is_whole = len(data) <= stride * most
        windows += [rows] if is_whole else np.array_split(rows, math.ceil(policy.WINDOWS * len(rows) / most))
    count = min(math.ceil(len(windows) * most / sum(map(len, windows))), len(windows))
    return data.part([windows[at] for at in np.linspace(0, len(windows) - 1, count).round().astype(int)])
