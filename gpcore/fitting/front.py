"""From the best programs of a search to the formulas that a user sees."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpcore.fitting.regression import RegressionObjective
from gpcore.programs.population import Population
from gpcore.programs.program import Program

_POLISHING_ROWS = 20_000  # past these, refitting on all rows gains under 0.1%


class FrontEntry(NamedTuple):
    """A whole model, its number of nodes and its loss on the training rows."""

    formula: Program
    size: int
    loss: float


class Finisher:
    """Turns programs into a front of whole formulas, in float64 whatever the search used."""

    def __init__(self, objective: RegressionObjective) -> None:
        ready = objective.dtype == np.float64 and objective.loss.error is None
        self.objective = (
            objective if ready else objective.on(objective.data, dtype=np.float64, reweightings=30)
        )

    @cached_property
    def plain(self) -> RegressionObjective:
        """Scores a formula as it is written."""
        return self.objective.on(self.objective.data, linear_scaling=False)

    def formulas(self, programs: Iterable[Program], polish: bool) -> list[Program]:
        """Join programs to their readouts, after fitting their constants in full if `polish`."""
        population = Population([*programs, *[Program.constant(1)] * self.objective.linear_scaling])
        losses = self.objective.losses(population)
        if polish:
            polished = population.copy()
            self.objective.fit_constants(polished, steps=100, tolerance=1e-10, max_rows=_POLISHING_ROWS)
            better = self.objective.losses(polished) < losses
            population = (population + polished)[np.arange(len(losses)) + len(losses) * better]
        return [self.objective.model(program).simplify() for program in population[losses < np.inf]]

    def front(self, formulas: Sequence[Program]) -> list[FrontEntry]:
        """Return the formulas that beat every smaller one, smallest first, ending at the first exact one."""
        losses = self.plain.losses(Population(formulas))
        front: list[FrontEntry] = []
        for index in np.lexsort((losses, np.array([formula.size for formula in formulas]))):
            best = front[-1].loss if front else math.inf
            if losses[index] < best - 1e-12 * abs(losses[index]) and best > self.objective.exact_loss:
                formula = formulas[index].with_names(self.objective.data.names)
                front.append(FrontEntry(formula, formula.size, float(losses[index])))
        return front

    def choose(self, front: Sequence[FrontEntry]) -> FrontEntry:
        """Return the entry that describes the data most briefly; under a user's loss, the most accurate."""
        degree, n_rows = self.objective.loss.degree, len(self.objective.data)
        if degree is None or (
            front[-1].loss <= self.objective.exact_loss and len(front[-1].formula.constants) < n_rows / 2
        ):
            return front[-1]
        return min(front, key=lambda entry: description_length(entry, n_rows, degree, front[0].loss))


def description_length(entry: FrontEntry, n_rows: int, degree: int, baseline: float) -> float:
    """Return the nats that it takes to state a formula and its errors, less those for `baseline` errors."""
    n_constants = len(entry.formula.constants)
    free_rows = n_rows - n_constants  # each constant can fit one row perfectly, which shows nothing
    if free_rows < 1:
        return math.inf
    misfit = max(entry.loss / baseline * n_rows / free_rows, 1e-30) if baseline else 1.0
    return (
        free_rows / degree * math.log(misfit) + _NATS_A_NODE * entry.size + n_constants / 2 * math.log(n_rows)
    )


_NATS_A_NODE = 1.5
