"""The Baldwin effect: does evolution come to do by itself what the learner did for it?"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpcore import Data, Population, Program, Run
from laser.inheritance import Baldwinian
from laser.learning import BaldwinPopulation, measure_learning, raw_losses

TOLERANCE = 1e-12  # the squared error that counts as zero, as a share of the variance of y


class BaldwinRecord(NamedTuple):
    """The best program of a generation: its squared error before and after learning, and its line."""

    generation: int
    program: Program
    raw_loss: float
    learned_loss: float
    slope: float  # NaN, like the intercept, unless the learner is a line
    intercept: float


class BaldwinHistory(list[BaldwinRecord]):
    """An observer that keeps a record for each generation; `pandas.DataFrame(history)` makes it a table.

    Attributes
    ----------
    populations : beside each record, the same measures of every program of that generation
    inheritance : "lamarckian" if the search wrote fitted constants into its programs, else "baldwinian"
    """

    variance = 1.0  # of y on the training rows
    inheritance = "baldwinian"

    def __init__(self, *records: Any) -> None:
        super().__init__(*records)
        self.populations: list[BaldwinPopulation] = []

    def __call__(self, run: Run) -> None:
        if run.losses.min() == math.inf:
            return
        everyone = measure_learning(run.objective, run.population, run.work.generations)
        data, best_loss = run.objective.data, everyone.learned_losses.min()
        self.variance = _variance(data)
        if run.strategy.tuner and not isinstance(run.objective, Baldwinian):
            self.inheritance = "lamarckian"
        # Of programs that learn equally well, the one that has least to learn stands for the generation.
        tied = np.flatnonzero(everyone.learned_losses <= best_loss + TOLERANCE * self.variance)
        best = tied[everyone.raw_losses[tied].argmin()]
        generation, *measures = everyone
        program = run.population[best].with_names(data.names)
        self.append(BaldwinRecord(generation, program, *(float(measure[best]) for measure in measures)))
        self.populations.append(everyone)

    def first_innate(
        self, X: Any = None, y: Any = None, tolerance: float = TOLERANCE
    ) -> BaldwinRecord | None:
        """Return the first perfectly innate record, or None.

        Its raw error is zero, on the training rows and on any test rows X and y, and its line is the
        identity. Zero means a squared error of at most `tolerance` times the variance of y.
        """
        test = None if X is None else Data.checked(X, y)
        for record in self:
            if self._is_innate(record.raw_loss, record.slope, record.intercept, tolerance) and (
                test is None or raw_losses(Population([record.program]), test)[0] <= tolerance * self.variance
            ):
                return record
        return None

    def innate_shares(self, tolerance: float = TOLERANCE) -> np.ndarray:
        """Return the share of each generation's programs that are perfectly innate on the training rows."""
        return np.array(
            [
                self._is_innate(p.raw_losses, p.slopes, p.intercepts, tolerance).mean()
                for p in self.populations
            ]
        )

    def plot(self) -> Any:
        """Return a matplotlib figure of the losses and the line, generation by generation."""
        from matplotlib import pyplot  # an optional extra

        if not self:
            raise ValueError("there is nothing to plot: no generation was recorded")
        generations, _, raw, learned, slopes, intercepts = zip(*self, strict=True)
        has_line = not np.isnan(slopes).all()
        figure, panels = pyplot.subplots(
            1 + has_line,
            sharex=True,
            squeeze=False,
            figsize=(6.4, 3.4 + 1.8 * has_line),
            layout="constrained",
        )
        losses, line, zero = panels[0, 0], panels[-1, 0], TOLERANCE * self.variance
        losses.semilogy(generations, np.maximum(raw, zero), "C0", label="raw")
        losses.semilogy(generations, np.maximum(learned, zero), "C1--", label="after learning")
        for field, colour in ("raw_losses", "C0"), ("learned_losses", "C1"):
            low, high = np.maximum([_quartiles(getattr(each, field)) for each in self.populations], zero).T
            losses.fill_between(generations, low, high, color=colour, alpha=0.2, linewidth=0)
        title = f"{self.inheritance.capitalize()}: the best program, and the population's middle half"
        losses.set(title=title, ylabel="MSE")
        if innate := self.first_innate():
            losses.axvline(innate.generation, color="gray", linestyle=":", label="first innate")
        losses.legend()
        if has_line:
            line.plot(generations, slopes, "C2", label="slope")
            line.plot(generations, intercepts, "C4--", label="intercept")
            line.set_ylabel("The best program's line")
            line.legend()
        line.set_xlabel("Generation")
        return figure

    def _is_innate(self, raw_loss: Any, slope: Any, intercept: Any, tolerance: float) -> Any:
        # A learner that is no line has NaN here, and is judged by the raw error alone.
        root = math.sqrt(tolerance)
        has_learned = (np.abs(slope - 1) > root) | (np.abs(intercept) > root * math.sqrt(self.variance))
        return (raw_loss <= tolerance * self.variance) & ~has_learned


def _variance(data: Data) -> float:
    mean = float(data.y @ data.shares)
    return float(np.square(data.y - mean) @ data.shares) or mean**2 or 1.0


def _quartiles(losses: np.ndarray) -> np.ndarray:
    """Of the programs that have a loss."""
    finite = losses[losses < math.inf]
    return np.quantile(finite, [0.25, 0.75]) if len(finite) else np.full(2, np.nan)
