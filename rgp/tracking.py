"""How often the parts of a known target appear during a search: the paper's Figure 1."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpcore import Program, Run, evaluate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SubexpressionTracker:
    """An observer that records, each generation, the share of programs that contain each subexpression.

    A subtree counts if it has the subexpression's values on the first rows of the data, so that `x*x*x`
    and `x*(x*x)` are the same. By default it tracks every subtree of the target that is not a leaf.
    """

    def __init__(self, target: Program, subexpressions: Iterable[Program] | None = None) -> None:
        if subexpressions is None:
            subexpressions = (part for part in target.subtrees() if part.size > 1)
        self.subexpressions = sorted(dict.fromkeys(subexpressions), key=lambda part: part.size)
        self._shares: list[np.ndarray] = []

    def __call__(self, run: Run) -> None:
        X, population = run.objective.data.X[:8], run.population.copy()
        values = evaluate(population.subtrees(), X)
        with np.errstate(all="ignore"):
            matches = [np.isclose(values, part(X), 1e-9, 0).all(axis=1) for part in self.subexpressions]
        self._shares.append(np.logical_or.reduceat(matches, population.starts, axis=1).mean(axis=1))

    @property
    def frequencies(self) -> np.ndarray:
        """The shares, with shape (generations, subexpressions)."""
        return np.reshape(self._shares, (-1, len(self.subexpressions)))

    def plot(self, axes: Axes | None = None, window: int = 1) -> Axes:
        """Draw the frequencies, averaged over `window` generations, darker for larger subexpressions."""
        from matplotlib import colormaps, pyplot

        axes = axes or pyplot.subplots()[1]
        frequencies = self.frequencies
        starts = np.arange(0, len(frequencies), window)
        means = np.add.reduceat(frequencies, starts) / np.diff([*starts, len(frequencies)])[:, None]
        colours = colormaps["viridis"](np.linspace(0.9, 0, len(self.subexpressions)))
        lines = [
            axes.plot(starts, mean, color=colour)[0] for mean, colour in zip(means.T, colours, strict=True)
        ]
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        for text in axes.legend(lines, map(str, self.subexpressions), fontsize="small", **place).get_texts():
            text.set_parse_math(False)
        axes.set(xlabel="Generation", ylabel="Share of programs", ylim=(0, 1.02))
        return axes
