"""Fits whole formulas to y itself, and says which describes the data best."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpcore.fitting.data import Data
from gpcore.fitting.description import Description, describe
from gpcore.fitting.losses import LossLike
from gpcore.fitting.regression import RegressionObjective
from gpcore.programs.costs import Costs
from gpcore.programs.population import Population
from gpcore.programs.program import Program


class Tally(threading.local):
    """The work done so far, by the thread that asks."""

    evaluations = 0


class Verdict(NamedTuple):
    """A formula with its loss and its description length, in the order in which they compare."""

    length: float
    loss: float
    formula: Program


class Critic:
    """Judges formulas as they are written: there is no readout, and simple numbers are not refitted."""

    def __init__(self, data: Data, loss: LossLike = "squared", costs: Costs = Costs()) -> None:
        self.data = data
        self.objective = RegressionObjective(data, loss=loss, linear_scaling=False, keep_simple=True)
        self.tally = Tally()
        if (description := describe(self.objective, costs)) is None:
            raise ValueError("this search needs a loss that is finite, and lowest where the prediction is y")
        self.description = description

    def fit(self, formulas: Iterable[Program], steps: int = 0) -> list[Verdict]:
        """Return a verdict on each formula, in order, after `steps` of fitting its constants."""
        population = Population(formulas)
        if steps:
            self.tally.evaluations += self.objective.fit_constants(
                population, steps, 1e-3 / len(self.data), len(self.data)
            )
        self.tally.evaluations += len(population)
        losses = self.objective.losses(population).tolist()
        return [self.verdict(formula, loss) for formula, loss in zip(population, losses, strict=True)]

    def verdict(self, formula: Program, loss: float) -> Verdict:
        return Verdict(self.description.length(formula, loss), loss, formula)

    def is_exact(self, loss: float) -> bool:
        return loss - self.description.least <= self.description.exact

    def on(self, data: Data, description: Description | None = None) -> Critic:
        """Return a critic of a sample, or with another scale. Its work is counted with this one's."""
        critic = copy(self)
        critic.description = description or replace(self.description, n_rows=len(data))
        if data is not self.data:
            critic.data, critic.objective = data, self.objective.on(data)
        return critic


def best_verdicts(verdicts: Iterable[Verdict], count: int = 1) -> list[Verdict]:
    """Return the shortest descriptions of distinct formulas."""
    distinct = {verdict.formula: verdict for verdict in verdicts if verdict.length < np.inf}
    return sorted(distinct.values(), key=lambda verdict: verdict.length)[:count]
