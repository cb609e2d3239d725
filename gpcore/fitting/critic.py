"""Fits whole formulas to y itself, and says which describes the data best."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpcore.fitting.data import Data
from gpcore.fitting.description import Description
from gpcore.fitting.losses import LossLike
from gpcore.fitting.regression import RegressionObjective
from gpcore.programs.population import Population
from gpcore.programs.program import Program


class Verdict(NamedTuple):
    """A formula with its loss and its description length, in the order in which they compare."""

    length: float
    loss: float
    formula: Program


class Critic:
    """Judges formulas as they are written: there is no readout, and simple numbers are not refitted."""

    def __init__(self, data: Data, loss: LossLike = "squared") -> None:
        self.data = data
        self.objective = RegressionObjective(data, loss=loss, linear_scaling=False, keep_simple=True)
        self.evaluations = 0
        self.description = self._description()

    def fit(self, formulas: Iterable[Program], steps: int = 0) -> list[Verdict]:
        """Return a verdict on each formula, in order, after `steps` of fitting its constants."""
        population = Population(formulas)
        if steps:
            self.evaluations += self.objective.fit_constants(
                population, steps, 1e-3 / len(self.data), len(self.data)
            )
        self.evaluations += len(population)
        losses = self.objective.losses(population).tolist()
        return [self.verdict(formula, loss) for formula, loss in zip(population, losses, strict=True)]

    def verdict(self, formula: Program, loss: float) -> Verdict:
        return Verdict(self.description.length(formula, loss), loss, formula)

    def is_exact(self, loss: float) -> bool:
        return loss - self.description.least <= self.description.exact

    def on(self, data: Data, n_rows: float | None = None) -> Critic:
        """Return a critic of a sample that keeps this one's scale."""
        critic = self.weighted(n_rows or len(data))
        critic.data, critic.objective = data, self.objective.on(data)
        return critic

    def weighted(self, n_rows: float) -> Critic:
        """Return a critic for which accuracy counts as it would on this many rows."""
        critic = copy(self)
        critic.description = replace(self.description, n_rows=n_rows)
        return critic

    @cached_property
    def constant(self) -> Program:
        """The best constant model."""
        scaled = self.objective.on(self.data, linear_scaling=True, reweightings=30)
        return scaled.model(Program.constant(1))

    def _description(self) -> Description:
        data, loss = self.data, self.objective.loss
        baseline = float(self.objective.losses(Population([self.constant]))[0])
        if loss.degree is not None:
            return Description(len(data), data.X.shape[1], baseline, self.objective.exact_loss, loss.degree)
        # A user's loss is measured from what a perfect prediction would score.
        perfect = self.objective.on(Data(data.y[:, None], data.y, data.weights))
        least = float(perfect.losses(Population([Program.variable(0)]))[0])
        if not least <= baseline < math.inf:
            raise ValueError("the loss must be finite, and lowest where the prediction is y")
        return Description(
            len(data), data.X.shape[1], baseline, 1e-12 * (baseline - least) + 1e-14 * abs(least), 2, least
        )


def best_verdicts(verdicts: Iterable[Verdict], count: int = 1) -> list[Verdict]:
    """Return the shortest descriptions of distinct formulas."""
    distinct = {verdict.formula: verdict for verdict in verdicts if verdict.length < np.inf}
    return sorted(distinct.values(), key=lambda verdict: verdict.length)[:count]
