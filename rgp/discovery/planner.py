"""Which stage comes next, what has been found, and when to stop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gpcore import Budget, Description, Elite, Program, Strategy, n_free_constants
from rgp.discovery.problem import Problem
from rgp.discovery.stage import KINDS, DiscoveryStage, Finding, Standing
from rgp.pool import Memory, Pool
from rgp.stages import Outcome, Stage

_OPENING = [
    "power",
    "sum",
    "affine",
    "ratio",
    "power+",
    "exponential",
    "transformed-sum",
    "affine+",
    "term",
    "factor",
]


@dataclass(frozen=True, kw_only=True)
class Discovery:
    """The levers of the default search. Turning one off shows what it is worth."""

    kinds: Sequence[str] = tuple(KINDS)
    tidy: bool = True
    stop_on_noise: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.kinds, str) or not self.kinds or not set(self.kinds) <= set(KINDS):
            raise ValueError(f"kinds must be some of {', '.join(KINDS)}, not {self.kinds!r}")


class DiscoveryPlanner:
    def __init__(
        self,
        strategy: Strategy,
        memory: Memory,
        discovery: Discovery,
        guesses: Sequence[Program],
        generations: int,
    ) -> None:
        self.strategy, self.memory, self.discovery = strategy, memory, discovery
        self.guesses, self.generations = guesses, generations
        self.findings: dict[int, Finding] = {}  # the best of each size
        self.champion: Finding | None = None
        self.structure = 1.0
        self.age = 0  # stages since the champion last improved
        self.n_stages = 0
        self.credit = dict.fromkeys(self._arms(), 0.0)
        self._arm, self._lead = "", math.inf  # of the stage that is running

    def _arms(self) -> list[str]:
        """List the kinds of stage; a plus marks one that fits constants as it searches."""
        names = {operator.name for operator in self.strategy.grammar.members}
        needs = {"power": "div", "factor": "div", "exponential": "exp", "ratio": "div"}
        kinds = [kind for kind in self.discovery.kinds if needs.get(kind, "") in names | {""}] or ["affine"]
        tunable = self.strategy.tuner is not None and self.strategy.grammar.constants is not None
        evolving = [kind for kind in kinds if "sum" not in kind and kind != "ratio"]
        return [kind for kind in kinds if kind != "refine" or not tunable] + [
            kind + "+" for kind in evolving if tunable
        ]

    def plan(self, problem: Problem, pool: Pool, budget: Budget, rng: np.random.Generator) -> Stage:
        if self.champion is None:
            self._begin(problem, pool, budget)
        self._arm = self._next_arm(rng)
        return self._stage(problem, pool, budget, rng)

    def _begin(self, problem: Problem, pool: Pool, budget: Budget) -> None:
        [constant] = problem.critic.fit([problem.critic.objective.best_constant])
        self._keep(problem, [Finding(constant.formula, constant.loss, constant.loss)])
        for guess in self.guesses:
            stage = self._stage(problem, pool, budget, np.random.default_rng(0))
            loose = guess.with_names(None)
            loose = loose.with_constants(loose.constants * (1 + 1e-9) + 1e-12 * (loose.constants == 0))
            with np.errstate(all="ignore"):
                self._keep(problem, stage.judge(problem, [guess.with_names(None), loose]))

    def _next_arm(self, rng: np.random.Generator) -> str:
        opening = [arm for arm in _OPENING if arm in self.credit]
        if self.n_stages < len(opening):
            return opening[self.n_stages]
        weights = np.array([(1 + 3 * credit) * _PRIOR.get(arm, 1.0) for arm, credit in self.credit.items()])
        return str(rng.choice(list(self.credit), p=weights / weights.sum()))

    def _stage(
        self, problem: Problem, pool: Pool, budget: Budget, rng: np.random.Generator
    ) -> DiscoveryStage:
        assert self.champion is not None
        description = self.description(problem)
        # The closer the fit, the fewer rows' worth of accuracy may buy nodes: else approximations always win.
        n_rows = float(
            np.clip(
                160 / max(description.gain(self.champion.loss), 1e-9),
                min(16, description.n_rows),
                description.n_rows,
            )
        )
        coarse = replace(description, n_rows=n_rows)
        elites = [elite.program for elite in islice(self.memory.hall_of_fame, 12)]
        if elites and rng.random() < 0.4:
            context = elites[min(int(rng.exponential(3)), len(elites) - 1)]
        else:
            context = self._shortest(
                replace(description, n_rows=max(n_rows * math.exp(rng.uniform(-2, 1)), 8))
            ).formula
        leader = self._shortest(coarse)
        self._lead = coarse.length(leader.formula, leader.guarded_loss)
        to_beat = self._lead + 12 * coarse.price
        standing = Standing(self.champion, self.structure, context, elites, description, coarse, to_beat)
        return DiscoveryStage(
            self._arm.rstrip("+"), self._arm.endswith("+"), standing, pool, self.memory.settings, self.strategy,
            replace(budget, generations=self.generations), self.discovery.tidy and self.strategy.tuner is not None, int(rng.integers(2**63)),
        )  # fmt: skip

    def absorb(self, problem: Problem, outcome: Outcome) -> None:
        self.n_stages, self.age = self.n_stages + 1, self.age + 1
        self._keep(problem, outcome.findings)
        led = len(outcome.losses) > 0 and outcome.losses[0] < self._lead - 1
        self.credit[self._arm] += 0.4 * (led - self.credit[self._arm])

    def _keep(self, problem: Problem, findings: Sequence[Finding]) -> None:
        description = self.description(problem)

        def length(finding: Finding | None) -> float:
            return description.length(finding.formula, finding.guarded_loss) if finding else math.inf

        for finding in findings:
            if finding.formula.size not in self.findings or length(finding) < length(
                self.findings[finding.formula.size]
            ):
                self.findings[finding.formula.size] = finding
        champion = self._shortest(description)
        if champion != self.champion:
            if length(champion) < length(self.champion) - 2:
                self.age = 0
            self.champion = champion
            self.structure = problem.structure(champion.formula) if champion.formula.size > 1 else 1.0

    def description(self, problem: Problem) -> Description:
        description = problem.critic.description
        return description.priced_for(self.champion.loss) if self.champion else description

    def _shortest(self, description: Description) -> Finding:
        return min(
            self.findings.values(),
            key=lambda finding: description.length(finding.formula, finding.guarded_loss),
        )

    def programs(self) -> list[Program]:
        return [self.findings[size].formula for size in sorted(self.findings)]

    @property
    def best(self) -> Elite | None:
        return self.champion and Elite(self.champion.formula, self.champion.loss)

    def stop_reason(self, problem: Problem) -> str | None:
        """Stop at an exact fit or at plain noise, after a wait that is longer for a less convincing formula."""
        assert self.champion is not None
        formula, loss, _ = self.champion
        if problem.critic.is_exact(loss):
            doubt = max(formula.size - 24, 0) / 2 + 8 * max(n_free_constants(formula, digits=6) - 1, 0)
            return "exact" if self.age >= doubt else None
        is_noise = len(problem.judged) >= 200 and self.structure < 0.1 and self.discovery.stop_on_noise
        doubt = 8 + (formula.size / 3) ** 2 + 15 * max(n_free_constants(formula) - 1, 0) + 30 * (formula.size == 1)
        return "noise" if is_noise and self.age >= doubt else None


_PRIOR = {
    "power": 1.5,
    "power+": 1.5,
    "sum": 1.5,
    "refine+": 1.5,
    "exponential": 0.5,
    "exponential+": 0.7,
    "transformed": 0.5,
    "transformed+": 0.7,
}
