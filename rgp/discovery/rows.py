"""The rows that one stage searches, and the noise under which it weighs them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gpcore import Data, Program, evaluate
from gpcore.fitting import Fit, coordinates
from rgp.discovery.problem import NOISY, VERY_NOISY

_FEW_ROWS = 64  # enough to tell formulas apart when there is no noise
_CELLS = 128

# A poor formula's misfit looks like noise of the wrong kind, so some stages take a rival kind.
_RELATIVE_CHANCE, _CONSTANT_CHANCE = 0.35, 0.15
_DOUBTED_OUTLIERS = 0.1  # the chance that a stage takes the champion's outliers for signal
_SUSPECTED_OUTLIERS, _SUSPECTED_SHARE = 0.2, 0.04  # the chance that it drops this share of the worst rows


@dataclass(frozen=True)
class Rows:
    """The judged rows without any outliers, and the spread of each, up to a factor."""

    data: Data
    spreads: np.ndarray
    is_relative: bool  # the spreads are to be those of a view's own target

    def few(self, guide: Program, structure: float, inputs: list[Program], rng: np.random.Generator) -> Data:
        """Return as few rows as will tell formulas apart, weighted by their spreads."""
        data = self.data
        smoothing = 0.85 if guide.size < 30 and len(inputs) <= 6 else 0.3  # cells blur fine detail
        if structure < NOISY and len(data) >= 6 * _CELLS and guide.size > 1 and rng.random() < smoothing:
            return self._averaged(guide, inputs, _CELLS if len(inputs) > 2 else _CELLS // 2, rng)
        if structure > NOISY + 0.1:
            count = _FEW_ROWS if len(inputs) > 3 or rng.random() < 0.3 else _FEW_ROWS // 2
        else:
            count = _FEW_ROWS * (4 if structure > VERY_NOISY or rng.random() < 0.5 else 16)
        rows = data.sampled_rows(count if len(data) > 1.3 * count else len(data), int(rng.integers(2**32)))
        return self._weighed(rows, data.y[rows], data.shares[rows])

    def weights(self, data: Data) -> np.ndarray:
        """Where errors are misfit, y is the best curve yet; relative errors let small values guide too."""
        floor = np.quantile(abs(data.y), 0.3 if data.y.min() < 0 < data.y.max() else 0.05)
        if not (self.is_relative and floor):
            return data.shares
        return data.shares / np.clip(abs(data.y) / floor, 1, 1e12) ** 2

    def _averaged(self, guide: Program, inputs: list[Program], count: int, rng: np.random.Generator) -> Data:
        """Give a few rows the guide's prediction plus its mean error over all the rows nearest to them.

        That keeps most of the misfit and little of the noise.
        """
        data, centres = self.data, self.data.sampled_rows(count, int(rng.integers(2**32)))
        points = coordinates(np.nan_to_num(evaluate(inputs, data.X)).T)
        cells = (np.square(points[centres]).sum(axis=1) - 2 * points @ points[centres].T).argmin(axis=1)
        cells[centres] = np.arange(count)
        predictions, weights = guide(data.X), np.bincount(cells, data.shares)
        errors = np.bincount(cells, data.shares * (data.y - predictions) / self.spreads) / weights
        return self._weighed(centres, predictions[centres] + errors * self.spreads[centres], weights)

    def _weighed(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Data:
        spreads = self.spreads[rows]
        return Data(self.data.X[rows], y, weights * np.square(np.maximum(spreads.min() / spreads, 1e-50)))


def draw_rows(champion: Fit, structure: float, rng: np.random.Generator) -> Rows:
    """Take the champion's noise, or now and then a rival."""
    data, (_, noise, outliers) = champion.model.data, champion.likelihood
    spreads, draw = noise.shape(champion.curve), rng.random()
    if noise.family == "bernoulli":
        return Rows(replace(data, y=champion.weighted.goal), spreads, is_relative=False)
    is_misfit = structure > VERY_NOISY or champion.formula.size == 1
    # Log-normal residuals of a poor curve say only that y spans decades.
    chance = 1 - _CONSTANT_CHANCE if noise.family == "log-normal" else _RELATIVE_CHANCE
    is_relative = is_misfit and draw < chance
    if len(outliers):
        outliers = outliers[: len(outliers) * (rng.random() > _DOUBTED_OUTLIERS)]
    elif champion.model.allows_outliers and rng.random() < _SUSPECTED_OUTLIERS:
        errors = abs(data.y - champion.curve) * np.sqrt(champion.weights)
        outliers = np.argsort(-errors)[: int(_SUSPECTED_SHARE * len(data))]
    if is_relative or (is_misfit and draw > 1 - _CONSTANT_CHANCE):
        spreads = np.ones(len(data))
    if len(outliers := outliers[outliers >= data.pinned]):
        kept = np.delete(np.arange(len(data)), outliers)
        data, spreads = replace(data[kept], pinned=data.pinned), spreads[kept]
    return Rows(data, spreads, is_relative)
