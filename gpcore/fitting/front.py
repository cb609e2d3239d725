"""From the best programs of a search to the formulas that a user sees."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpcore.fitting.critic import Critic
from gpcore.fitting.description import Description, describe
from gpcore.fitting.poles import Probes
from gpcore.fitting.regression import RegressionObjective
from gpcore.fitting.snapping import rounded
from gpcore.fitting.tidying import Tidier
from gpcore.programs.algebra.rewriting import Rewriter
from gpcore.programs.costs import Costs
from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.running.evaluation import evaluate
from gpcore.runtime.jit import clock

_POLISHING_ROWS = 20_000  # past these, refitting on all rows gains under 0.1%
_TIDYING_ROWS = 10_000


class FrontEntry(NamedTuple):
    """A whole model, its size in nodes with any operators' costs, and its loss on the training rows."""

    formula: Program
    size: int
    loss: float


class Finisher:
    """Turns programs into a front of whole formulas, in float64 whatever the search used."""

    def __init__(self, objective: RegressionObjective, costs: Costs = Costs()) -> None:
        self.costs = costs
        ready = objective.dtype == np.float64 and objective.loss.error is None
        self.objective = objective if ready else objective.on(objective.data, dtype=np.float64, precise=True)

    @cached_property
    def plain(self) -> RegressionObjective:
        """Scores a formula as it is written."""
        return self.objective.on(self.objective.data, linear_scaling=False)

    @cached_property
    def _description(self) -> Description | None:
        return describe(self.plain, self.costs)

    @cached_property
    def _probes(self) -> Probes:
        return Probes(self.objective.data)

    def formulas(self, programs: Iterable[Program], polish: bool) -> list[Program]:
        """Join programs to their readouts, after fitting their constants in full if `polish`."""
        y, programs = self.objective.data.y, [*programs]
        if self.objective.linear_scaling:
            programs.append(Program.constant(1))
        elif not np.ptp(y):  # which a search without constants could never write
            programs.insert(0, Program.constant(y[0]))
        population = Population(programs)
        losses = self.objective.losses(population)
        if polish:
            polished = population.copy()
            self.objective.fit_constants(polished, steps=100, tolerance=1e-10, max_rows=_POLISHING_ROWS)
            better = self.objective.losses(polished) < losses
            population = (population + polished)[np.arange(len(losses)) + len(losses) * better]
        finite = population[losses < np.inf]
        steady = finite[_is_steady(finite, self.objective.data.sample(256).X)]
        return [self.objective.model(program).simplify() for program in (steady if len(steady) else finite)]

    def tidied_front(
        self, front: list[FrontEntry], allowed: Callable[[Program], bool], deadline: float
    ) -> list[FrontEntry]:
        """Return the front with a tidier form of the entry that would be chosen, if it has one."""
        tidy = self.tidied(self.choose(front).formula, allowed, deadline)
        sizes = [self.costs.size(formula) for formula in tidy]
        return self.front(
            tidy + [entry.formula.with_names(None) for entry in front if entry.size not in sizes]
        )

    def tidied(self, formula: Program, allowed: Callable[[Program], bool], deadline: float) -> list[Program]:
        """Return shorter forms of a formula, which are as good or nearly so."""
        if self._description is None:
            return []
        data = self.objective.data.sample(_TIDYING_ROWS)
        critic, formula = Critic(data, self.objective.loss, self.costs), formula.with_names(None)
        critic = critic.on(data, critic.description.priced_for(critic.fit([formula])[0].loss))
        tidier = Tidier(critic, Rewriter(data.sample(256).X), allowed, lambda: clock() > deadline)
        with np.errstate(all="ignore"):
            path = tidier.tidy(formula)
        if not path or not allowed(path[-1].formula):
            return []
        if critic.is_exact(path[-1].loss):
            return [path[-1].formula]
        # The other formulas on the front are least-squares fits, so no constant stays snapped under noise.
        refitted = Population([path[-1].formula])
        self.plain.fit_constants(refitted, steps=100, tolerance=1e-10, max_rows=_POLISHING_ROWS)
        return [rounded(critic.fit(refitted)[0], critic).formula.simplify()]

    def front(self, formulas: Sequence[Program]) -> list[FrontEntry]:
        """Return the formulas that beat every smaller one, smallest first, ending at the first exact one."""
        losses = self.plain.losses(Population(formulas))
        sizes = [self.costs.size(formula) for formula in formulas]
        front: list[FrontEntry] = []
        for index in np.lexsort((losses, np.array(sizes))):
            best = front[-1].loss if front else math.inf
            if losses[index] < best - 1e-12 * abs(losses[index]) and best > self.objective.exact_loss:
                formula = formulas[index].with_names(self.objective.data.names)
                front.append(FrontEntry(formula, sizes[index], float(losses[index])))
        return front

    def choose(self, front: Sequence[FrontEntry]) -> FrontEntry:
        """Return the entry that describes the data most briefly, with a handicap for poles and holes."""
        if (description := self._description) is None or front[-1].loss < description.least:
            return front[-1]
        description = description.priced_for(front[-1].loss)
        chosen, shortest = front[0], math.inf
        lengths = [description.length(entry.formula, entry.loss) for entry in front]
        for length, entry in sorted(zip(lengths, front, strict=True), key=lambda pair: pair[0]):
            if length >= shortest:  # a handicap could only lengthen it
                break
            guarded_loss = self._probes.guarded(entry.formula, entry.loss, description)
            if (guarded := description.length(entry.formula, guarded_loss)) < shortest:
                chosen, shortest = entry, guarded
        return chosen


def _is_steady(population: Population, X: np.ndarray) -> np.ndarray:
    """Say which programs are more than rounding error, which sin(exp(x)) is not for large x."""
    outputs = evaluate(population, X)
    with np.errstate(all="ignore"):
        shifts = abs(evaluate(population, X * (1 - 2.0**-50)) - outputs)
        return ~(shifts > 1e-7 * abs(outputs).mean(axis=1, keepdims=True)).any(axis=1)
