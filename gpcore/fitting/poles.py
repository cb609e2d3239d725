"""Does a formula blow up, or fail, among the ordinary values of its inputs?"""

import numpy as np

from gpcore.fitting.data import Data
from gpcore.fitting.description import Description
from gpcore.programs.nodes import DIV, code_of
from gpcore.programs.operators import builtin
from gpcore.programs.program import Program
from gpcore.programs.running.evaluation import evaluate

_TURNING = [code_of(builtin(name)) for name in ("sin", "cos", "tan", "tanh")]
_PROBES = 512  # of each kind
_RANGES = 1.0  # how far past the range of y a prediction may go, in units of that range


class Probes:
    """Points that new rows could well be: between rows, with values swapped, and a little past the edges."""

    def __init__(self, data: Data) -> None:
        rng, X = np.random.default_rng(0), data.sample(10_000).X
        low, high = X.min(axis=0), X.max(axis=0)
        count = min(8 * len(X), _PROBES)
        first, second, third = X[rng.integers(len(X), size=(3, count))]
        # Past the edges by a few gaps between rows, but never past zero.
        margin = (high - low) * min(0.02 + 8 / len(X), 0.3)
        lower = np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin)
        upper = np.where(high <= 0, np.minimum(high + margin, high / 2), high + margin)
        some = rng.random((2, *first.shape)) < min(0.5, 2 / X.shape[1])
        edges = np.where(rng.random(first.shape) < 0.5, lower, upper)
        between = first + rng.random((count, 1)) * (second - first)
        points = [between, np.where(some[0], third, first), np.where(some[1], edges, second)]
        self._n_rows = max(len(data), 30)
        self.points = np.asfortranarray(np.concatenate(points))
        self._middle, self._reach = (data.y.max() + data.y.min()) / 2, (0.5 + _RANGES) * np.ptp(data.y)

    def guarded(self, formula: Program, loss: float, description: Description) -> float:
        """Return the loss, raised by the formula's risk unless it is exact."""
        excess = loss - description.least
        return loss if excess <= description.exact else description.least + excess * self.risk(formula)

    def risk(self, formula: Program) -> float:
        """Return the factor by which a formula's loss must beat a safe one's: 1 if it is safe itself."""
        nodes = formula.nodes
        divisions = np.flatnonzero(nodes["code"] == DIV)
        divisors = [formula.subtree(at + 1 + nodes["size"][at + 1]) for at in divisions.tolist()]
        angles = [formula.subtree(at + 1) for at in np.flatnonzero(np.isin(nodes["code"], _TURNING)).tolist()]
        values = evaluate([formula, *divisors, *angles], self.points)
        values, angle_values = values[: 1 + len(divisors)], values[1 + len(divisors) :]
        # A wave or a step that is finer than the rows can match their noise by luck.
        is_too_fine = (angle_values.max(axis=1) > angle_values.min(axis=1) + self._n_rows).any()
        if is_too_fine or not np.isfinite(values[0]).all():
            return 4.0
        if ((values[1:].min(axis=1) < 0) & (values[1:].max(axis=1) > 0)).any():
            return 2.0
        excess = abs(values[0] - self._middle).max() / self._reach if self._reach else 1.0
        return float(np.clip(excess, 1, 8) ** (1 / 3))
