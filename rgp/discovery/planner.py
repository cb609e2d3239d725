"""Which stage comes next, what has been found, and when to stop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from gpcore import Description, Elite, Program, Strategy, n_free_constants
from rgp.discovery.judging import Finding, Judge
from rgp.discovery.problem import NOISY, VERY_NOISY, Problem
from rgp.discovery.settings import EVOLVING_KINDS, Discovery
from rgp.discovery.stage import DiscoveryStage, Standing
from rgp.pool import Memory, Pool
from rgp.stages import Outcome

# An arm is a kind of stage, with a plus if it fits constants as it searches. The cheap ones go first.
_OPENING = (
    "power",
    "sum",
    "affine",
    "ratio",
    "power+",
    "transformed-sum",
    "exponential",
    "affine+",
    "term",
    "factor",
)
_SHARES = {"power": 1.5, "power+": 1.5, "sum": 1.5, "refine+": 1.5, "exponential+": 0.7, "transformed+": 0.7}
_SHARES |= {"exponential": 0.5, "transformed": 0.5}
_NEEDS = {"power": "div", "factor": "div", "ratio": "div", "exponential": "exp"}


class DiscoveryPlanner:
    least_work = 600  # evaluations, which judging a stage's formulas can take

    def __init__(
        self,
        problem: Problem,
        strategy: Strategy,
        memory: Memory,
        discovery: Discovery,
        generations: int,
        guesses: Sequence[Program],
    ) -> None:
        self.strategy, self.memory = strategy, memory
        self.discovery, self.generations = discovery, generations
        # More than a stage takes: up to twice the population at nine passes each, and as much for judging.
        self.most_work = max(36 * strategy.population_size * (generations + 1), 500_000)
        [(_, loss, constant)] = problem.critic.fit([problem.critic.objective.best_constant])
        self.champion = Finding(constant, loss, loss)
        self.findings = {1: self.champion}  # the best of each size
        self.structure = 1.0  # how little of the champion's error is noise
        self._planned = self._merged = 0  # stages
        self._improved_at = 0  # the stages that were planned before the champion last improved
        self.credit = dict.fromkeys(self._arms(), 1.0)  # how well each arm has done of late
        self._opening = [arm for arm in _OPENING if arm in self.credit]
        self._try_guesses(problem, guesses)

    def _arms(self) -> list[str]:
        grammar = self.strategy.grammar
        names = {"", *(operator.name for operator in grammar.members)}
        kinds = [kind for kind in self.discovery.kinds if _NEEDS.get(kind, "") in names] or ["affine"]
        if self.strategy.tuner is None or grammar.constants is None:
            return kinds
        return [kind for kind in kinds if kind != "refine"] + [
            kind + "+" for kind in kinds if kind in EVOLVING_KINDS
        ]

    def _try_guesses(self, problem: Problem, guesses: Sequence[Program]) -> None:
        for guess in guesses:
            # Simple numbers are not refitted, and in a guess they are only a start.
            loose = guess.with_constants(guess.constants * (1 + 1e-9) + 1e-12 * (guess.constants == 0))
            starts = guess.with_names(None), loose.with_names(None)
            judge = self._judge(problem, self.structure)
            with np.errstate(all="ignore"):
                fitted = problem.critic.fit(starts, 50 * judge.fits_constants)
                self._keep(problem, judge.findings(problem, [each.formula for each in fitted], lambda: False))

    def plan(self, problem: Problem, pool: Pool, rng: np.random.Generator) -> DiscoveryStage:
        self._planned += 1
        arm, structure = self._next_arm(rng), self.structure
        is_rough = self.description(problem).gain(self.champion.loss) < 2
        if is_rough and len(self._opening) < 5 and rng.random() < 0.8:
            structure = min(structure, VERY_NOISY - 0.01)  # few rows could not tell gains from luck
        judge = self._judge(problem, structure)
        elites = [elite.program for elite in islice(self.memory.hall_of_fame, 12)]
        if elites and rng.random() < 0.4:
            context = elites[min(int(rng.exponential(3)), len(elites) - 1)]
        else:
            n_rows = max(judge.coarse.n_rows * math.exp(rng.uniform(-2, 1)), 8)
            context = self._shortest(replace(judge.fine, n_rows=n_rows)).formula
        return DiscoveryStage(
            kind=arm.rstrip("+"),
            tuned=arm.endswith("+"),
            may_reduce=self.discovery.reduce,
            standing=Standing(self.champion.formula, structure, context, elites, pool),
            judge=judge,
            strategy=self.strategy,
            settings=self.memory.settings,
            generations=self.generations,
            seed=int(rng.integers(2**63)),
        )

    def _next_arm(self, rng: np.random.Generator) -> str:
        if self._opening:
            return self._opening.pop(0)
        weights = np.array([(0.25 + credit) * _SHARES.get(arm, 1.0) for arm, credit in self.credit.items()])
        return str(rng.choice(list(self.credit), p=weights / weights.sum()))

    def _judge(self, problem: Problem, structure: float) -> Judge:
        fine, fits_constants = self.description(problem), self.strategy.tuner is not None
        # The closer the fit, the fewer rows' worth of accuracy may buy nodes: else approximations always win.
        coarse = replace(
            fine, n_rows=min(max(160 / max(fine.gain(self.champion.loss), 1e-9), 16), fine.n_rows)
        )
        lead = self._shortest(coarse).length(coarse)
        to_beat = lead + 12 * coarse.price if self.discovery.tidy and fits_constants else -math.inf
        return Judge(self.strategy.grammar, fits_constants, fine, coarse, to_beat, structure < NOISY)

    def absorb(self, problem: Problem, stage: DiscoveryStage, outcome: Outcome) -> None:
        lead = self._shortest(stage.judge.coarse).length(stage.judge.coarse)
        self._merged += 1
        self._keep(problem, outcome.findings)
        # An arm earns a little by fitting nearly as well as the champion, and much more by taking the lead.
        gain = self.description(problem).gain
        best_gain = max((gain(finding.loss) for finding in outcome.findings), default=0)
        nearness = min(max(best_gain, 0) / max(gain(self.champion.loss), 1e-9), 1)
        took_the_lead = len(outcome.losses) > 0 and outcome.losses[0] < lead - 1
        self.credit[outcome.kind] += 0.35 * (nearness + 4 * took_the_lead - self.credit[outcome.kind])

    def _keep(self, problem: Problem, findings: Sequence[Finding]) -> None:
        description = self.description(problem)
        for finding in findings:
            size = problem.costs.size(finding.formula)
            rival = self.findings.setdefault(size, finding)
            if finding.length(description) < rival.length(description):
                self.findings[size] = finding
        if (champion := self._shortest(description)) != self.champion:
            if champion.length(description) < self.champion.length(description) - 2:
                self._improved_at = self._planned
            self.champion = champion
            self.structure = problem.structure(champion.formula, champion.loss)

    def description(self, problem: Problem) -> Description:
        return problem.critic.description.priced_for(self.champion.loss)

    def _shortest(self, description: Description) -> Finding:
        return min(self.findings.values(), key=lambda finding: finding.length(description))

    def programs(self) -> list[Program]:
        return [self.findings[size].formula for size in sorted(self.findings)]

    @property
    def age(self) -> int:
        """The stages that have known of the champion and failed to improve on it."""
        return max(self._merged - self._improved_at, 0)

    @property
    def best(self) -> Elite:
        return Elite(self.champion.formula, self.champion.loss)

    def stop_reason(self, problem: Problem) -> str | None:
        """Stop at an exact fit or at plain noise, after a longer wait for a less convincing formula."""
        formula, loss, _ = self.champion
        if problem.critic.is_exact(loss):
            # A series also matches to twelve digits, the more easily the fewer the rows.
            doubt: float = 2 * max(formula.size - 16, 0) + 12 * n_free_constants(formula, digits=5) ** 2
            doubt *= 3 if len(problem.judged) < 50 else 1
            return "exact" if self.age >= doubt else None
        doubt = 8 + (formula.size / 3) ** 2 + 15 * max(n_free_constants(formula) - 1, 0)
        doubt += 100 * (formula.size == 1)
        if self.discovery.stop_on_noise and len(problem.judged) >= 200 and self.age >= doubt:
            return "noise" if problem.structure(formula, loss) < 0.1 else None
        return None
