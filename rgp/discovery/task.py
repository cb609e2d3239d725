"""One stage's work as its kind sees it, in the columns and units of its view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpcore import Budget, Observer, Population, Program, Rewriter, Scale, Strategy, Work
from rgp.discovery.view import View
from rgp.pool import Pool, PoolSettings

_NEEDS = {"linear": (), "reciprocal": ("div",), "square": ("sqrt",), "log": ("exp",)}


@dataclass
class Task:
    view: View
    rewriter: Rewriter
    context: Program  # a good formula to build on
    elites: list[Program]
    pool: Pool
    settings: PoolSettings
    strategy: Strategy
    budget: Budget
    observers: Sequence[Observer]
    rng: np.random.Generator
    tuned: bool  # constants are fitted during the search
    structure: float  # how little of the best formula's error is noise, from 0 to 1
    n_rows: float  # how many rows the view's evidence is worth
    work: Work = field(default_factory=Work)
    stop_reason: str | None = None
    found: list[Program] = field(default_factory=list)  # programs that are worth keeping as pieces

    @cached_property
    def variables(self) -> list[Program]:
        return [Program.variable(column) for column in range(len(self.view.columns))]

    @property
    def constant_population(self) -> Population:
        return Population([Program.constant(1)])

    @property
    def parsimony(self) -> float:
        return float(self.rng.uniform(0, 3)) / self.n_rows

    @property
    def is_noisy(self) -> bool:
        return self.structure < 0.5

    def may_use(self, *names: str) -> bool:
        return set(names) <= {operator.name for operator in self.strategy.grammar.members}

    def scales(self, *scales: Scale) -> list[Scale]:
        """Return those of the scales that suit the operators and the signs of y."""
        values = self.view.data.y if self.view.anchor is None else self.view.anchor
        one_sign = min((values > 0).mean(), (values < 0).mean()) < 0.05
        return [
            scale for scale in scales if self.may_use(*_NEEDS[scale]) and (one_sign or scale == "reciprocal")
        ]

    def spend(self, work: Work, stop_reason: str | None) -> None:
        self.work += work
        self.stop_reason = stop_reason
