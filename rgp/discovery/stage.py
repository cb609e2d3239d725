"""One stage of the default search: draw a view, search it, and turn what is found into judged formulas."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpcore import (
    Budget,
    Critic,
    Description,
    Grammar,
    Observer,
    Operator,
    Population,
    Program,
    Rewriter,
    Strategy,
    Tidier,
    Verdict,
    best_verdicts,
    clock,
)
from rgp.discovery import composing, evolving
from rgp.discovery.problem import Problem
from rgp.discovery.task import Task
from rgp.discovery.view import draw_view
from rgp.pool import Pool, PoolSettings
from rgp.stages import Outcome

KINDS = evolving.KINDS | composing.KINDS


class Finding(NamedTuple):
    formula: Program
    loss: float
    guarded_loss: float  # raised if the formula has a pole or a hole near the data


class Standing(NamedTuple):
    """What the search knows when a stage is planned."""

    champion: Finding
    structure: float
    context: Program
    elites: list[Program]
    fine: Description  # the scale on which the champion is chosen
    coarse: Description  # the same with less weight on accuracy, for the hall of fame
    to_beat: float  # the description length, at that weight, under which a formula is worth tidying


@dataclass(frozen=True)
class DiscoveryStage:
    kind: str
    tuned: bool
    standing: Standing
    pool: Pool
    settings: PoolSettings
    strategy: Strategy
    budget: Budget
    tidy: bool
    seed: int

    def __call__(self, problem: Problem, observers: Sequence[Observer] = ()) -> Outcome:
        deadline, spent = clock() + (self.budget.max_time or math.inf), problem.critic.tally.evaluations
        task = self._task(problem, observers)
        with np.errstate(all="ignore"):
            formulas = [task.view.outward(formula) for formula in KINDS[self.kind](task)]
            findings = self.judge(problem, formulas, deadline)
        task.work.evaluations += problem.critic.tally.evaluations - spent
        description = self.standing.coarse
        lengths = np.array(
            [description.length(finding.formula, finding.guarded_loss) for finding in findings]
        )
        order = np.argsort(lengths)[:2]
        elites = Population(findings[at].formula for at in order)
        return Outcome(self.kind, elites, lengths[order], findings, task.work, task.stop_reason)

    def _task(self, problem: Problem, observers: Sequence[Observer]) -> Task:
        rng, standing = np.random.default_rng(self.seed), self.standing
        uses_context = self.kind in ("factor", "term", "refine")
        guide = standing.context if uses_context and standing.structure > 0.5 else standing.champion.formula
        rescale = (self.tuned or self.kind in composing.KINDS) and rng.random() < (0.8 if self.tuned else 0.4)
        # Columns that are mere factors of a good formula can be left to the readout.
        narrow = self.kind not in ("affine", "transformed", "refine") and rng.random() < 0.5
        parts = Rewriter(problem.small_critic.data.X).nonlinear_parts(standing.context) if narrow else []
        active = [column for part in parts for column in part.columns]
        view = draw_view(problem, guide, standing.structure, rescale, active, rng)
        rewriter, rescaled = Rewriter(view.data.X), set(view.units) != {1.0}

        def inward(programs: Sequence[Program]) -> list[Program]:
            seen = [program for program in map(view.inward, programs) if program is not None]
            return [*map(rewriter.plain, seen)] if rescaled else seen

        [context, *_] = inward([standing.context, guide])
        exploitation = inward(self.pool.exploitation) if rng.random() < 0.7 else []
        pool = Pool(tuple(exploitation), tuple(inward(self.pool.exploration)))
        n_rows = min(standing.coarse.n_rows / standing.coarse.price, len(view.data) * (4 if view.data.weights.max() < 1 else 1))
        return Task(
            view, rewriter, context, inward(standing.elites), pool, self.settings, self.strategy, self.budget,
            observers, rng, self.tuned, standing.structure, n_rows,
        )  # fmt: skip

    def judge(
        self, problem: Problem, formulas: Sequence[Program], deadline: float = math.inf
    ) -> list[Finding]:
        """Fit the formulas to y itself, tidy the most promising, and score them on all the judged rows."""
        grammar, rewriter = self.strategy.grammar, Rewriter(problem.small_critic.data.X)
        steps = 8 * (self.strategy.tuner is not None)
        formulas = [
            formula
            for formula in dict.fromkeys(map(rewriter.plain, formulas))
            if formula.size <= 2 * grammar.max_size
        ]
        coarse = self.standing.coarse
        near = problem.critic if len(problem.judged) <= 1200 else problem.small_critic
        verdicts = near.fit(formulas, steps)
        verdicts = [
            verdict._replace(length=coarse.length(verdict.formula, verdict.loss)) for verdict in verdicts
        ]
        leaders = best_verdicts(verdicts, 2)
        formulas = [verdict.formula for verdict in verdicts if verdict.loss < math.inf]
        if leaders and self.standing.structure < 0.5 and near is not problem.critic:
            leaders = problem.critic.fit((verdict.formula for verdict in leaders), steps // 2)
            formulas += [verdict.formula for verdict in leaders]
            leaders = best_verdicts(v._replace(length=coarse.length(v.formula, v.loss)) for v in leaders)
        if (
            leaders
            and self.tidy
            and (leaders[0].length < self.standing.to_beat or problem.critic.is_exact(leaders[0].loss))
        ):
            tidier = Tidier(
                self._critic_for(problem, leaders[0]),
                rewriter,
                lambda formula: permits(grammar, formula),
                deadline,
            )
            formulas += [verdict.formula for verdict in tidier.tidy(leaders[0].formula)[-3:]]
        verdicts = problem.critic.fit(
            formula for formula in dict.fromkeys(formulas) if permits(grammar, formula)
        )
        return [Finding(formula, loss, problem.probes.guarded(formula, loss, coarse)) for length, loss, formula in verdicts if length < math.inf]

    def _critic_for(self, problem: Problem, verdict: Verdict) -> Critic:
        """Noise needs all the rows. Without it a few will do, and a near miss is tidied boldly."""
        if (
            len(problem.judged) > 256
            and not problem.critic.is_exact(verdict.loss)
            and problem.structure(verdict.formula) < 0.5
        ):
            return problem.critic.on(problem.judged, self.standing.fine)
        sample, coarse = problem.small_critic.data, self.standing.coarse
        return problem.small_critic.on(sample, replace(coarse, n_rows=min(len(sample), coarse.n_rows)))


def permits(grammar: Grammar, formula: Program) -> bool:
    """Say whether a whole formula keeps the limits, and needs no operator but the grammar's.

    Sums, coefficients and whole powers are always there, since readouts write them.
    """
    if formula.size > grammar.max_size:
        return False
    if (grammar.nesting or grammar.max_depth is not None) and not grammar.within_limits([formula])[0]:
        return False
    names = {operator.name for operator in grammar.members} | {"add", "sub", "neg", "mul", "square", "cube"}
    if names >= {"div", "pow", "sqrt", "exp", "log", "sin", "cos"}:
        return True

    def check(operator: Operator, *children: float | bool) -> bool:
        last = children[-1]
        implied = type(last) is float and (
            operator.name == "div" or (operator.name == "pow" and last.is_integer())
        )
        return (implied or operator.name in names) and not any(child is False for child in children)

    return formula.fold(float, lambda column: True, check) is not False
