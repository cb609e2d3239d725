"""One stage of a template's search: sketch the unknown functions, then find each by the default search."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpcore import Allowance, Budget, Data, Observer, Population, Program, Work
from gpcore.choosing import Candidate, Comparison, structure_nats
from gpcore.fitting import Tally, Weighted
from rgp.discovery import policy
from rgp.discovery.planner import DiscoveryPlanner
from rgp.discovery.problem import Problem
from rgp.discovery.settings import Discovery
from rgp.discovery.view import Breeding
from rgp.pool import Memory
from rgp.reinforcement import Reinforcement
from rgp.stages import Outcome
from rgp.templates.sketching import Sketch, fresh_sketch, needed_values, refined
from rgp.templates.template import Filling, Template
from rgp.templates.tidying import tidied


class Found(NamedTuple):
    candidate: Candidate
    filling: Filling


@dataclass(frozen=True)
class TemplateStage:
    template: Template
    champion: Filling | None
    base: Filling | None  # to build on; without one the stage starts afresh
    is_noisy: bool
    inner_stages: int  # of the default search, for each function
    breeding: Breeding
    discovery: Discovery
    seed: int

    def __call__(
        self, problem: Problem, budget: Budget, observers: Sequence[Observer], n_jobs: int | None
    ) -> Outcome:
        with np.errstate(all="ignore"):
            run = _StageRun(self, problem, budget, observers)
            found = sorted(run.found(), key=lambda each: each.candidate.length)
        elites = Population(each.candidate.formula for each in found[:1])
        return Outcome("template", elites, np.zeros(len(elites)), found, run.work, run.stop_reason)


class _StageRun:
    def __init__(
        self, stage: TemplateStage, problem: Problem, budget: Budget, observers: Sequence[Observer]
    ) -> None:
        self.stage, self.problem, self.observers = stage, problem, observers
        self.rng, self.tally, self.work = np.random.default_rng(stage.seed), Tally(), Work()
        self.allowance, self.stop_reason = Allowance(budget, self.work), None

    def found(self) -> list[Found]:
        stage, rng, tally = self.stage, self.rng, self.problem.scorer.fitter.tally
        before, order = tally.evaluations, rng.permutation(len(stage.template.functions)).tolist()
        if stage.base and rng.random() < policy.EVEN:  # the others are taken on trust
            order = order[:1]
        sketch = self._sketch(order)
        for at, function in enumerate(order):
            sketches = [
                sketch.with_part(function, part).fitted(policy.FITTING_STEPS)
                for part in self._search(sketch, function, len(order) - at)
            ]
            sketch = min(sketches, key=lambda each, function=function: self._length(each, function))  # type: ignore[misc]
        fillings = [replace(each.filling, template=stage.template) for each in sketches]
        found = [*map(self._scored, fillings)]
        if stage.discovery.tidy:
            leaders = {
                min(found, key=lambda each: each.candidate.length).filling,
                fillings[sketches.index(sketch)],
            }
            found += [self._scored(self._tidied(each.filling)) for each in found if each.filling in leaders]
        self.work.evaluations += self.tally.evaluations + tally.evaluations - before
        return [each for each in found if each.candidate.length < math.inf]

    def _sketch(self, functions: list[int]) -> Sketch:
        stage, rng, weighted = self.stage, self.rng, self._weightings()
        if stage.base:
            starts = [Sketch(stage.base, weighted, self.tally)] * 2
        else:
            drawn = (fresh_sketch(stage.template, weighted, self.tally, rng) for _ in range(policy.SKETCHES))
            starts = sorted(drawn, key=lambda each: each.error)[:2]
        share = rng.uniform(policy.SELDOM, 1) if stage.is_noisy else 1.0
        # Few terms first, since many would bend to a start's wrong turns.
        rough = (
            refined(replace(each, weighted=each.weighted[-1:]), functions, share * policy.SELDOM, rng)
            for each in starts
        )
        return refined(min(rough, key=lambda each: each.error), functions, share, rng)

    def _weightings(self) -> list[Weighted]:
        """Return the champion's noise if that is all it leaves, or else absolute or relative errors."""
        stage, problem, rng = self.stage, self.problem, self.rng
        count = policy.SKETCHED_ROWS * (4 if stage.is_noisy else 1)
        if stage.champion and stage.is_noisy and rng.random() < policy.MOSTLY:
            return [problem.fit_of(stage.champion.formula).weighted.sample(count)]
        data = problem.judged.sample(count, int(rng.integers(2**32)))
        sizes, weights = abs(data.y), data.shares * len(data)
        if problem.loss == "bernoulli":
            return [problem.scorer.fitter.constant.weighted.sample(count)]
        plain = Comparison.by_least_squares(data, len(data), self.tally).weighted
        if (floor := np.quantile(sizes, policy.SELDOM)) == 0 or rng.random() < policy.SELDOM:
            return [plain]
        relative = replace(plain, weights=weights * np.square(plain.unit / np.maximum(sizes, floor)))
        if data.y.min() > 0 or data.y.max() < 0:  # on logarithms, a start may be out by any factor
            return [Weighted(data, np.log(sizes), weights, logarithmic=True), relative]
        return [plain, relative]

    def _search(self, sketch: Sketch, function: int, n_left: int) -> list[Program]:
        """Return the best programs of several sizes for one function, by a short default search."""
        stage = self.stage
        guesses = [stage.base.parts[function]] if stage.base and self.rng.random() < policy.MOSTLY else []
        data: Data | None = needed_values(sketch, function, not stage.is_noisy, self.rng)
        if data is None:
            return guesses or [Program.variable(0)]
        strategy = stage.breeding.strategy
        grammar = replace(strategy.grammar, n_columns=data.X.shape[1])
        problem = Problem(data, "auto", grammar.costs)
        breeding = stage.breeding._replace(strategy=replace(strategy, grammar=grammar))
        planner = DiscoveryPlanner(problem, breeding, stage.discovery, guesses)
        if self.stop_reason is None and not self.allowance.stop_reason(
            math.inf, -math.inf, planner.least_work
        ):
            run = Reinforcement(problem, planner, Memory(grammar, breeding.pool), self.rng)
            if (
                run.run(_share(self.allowance.rest(), n_left), stage.inner_stages, self.observers)
                == "observer"
            ):
                self.stop_reason = "observer"
            self.work += run.work
        return planner.leading(policy.PARTS_TRIED)

    def _length(self, sketch: Sketch, function: int) -> float:
        part = sketch.filling.parts[function]
        nats = structure_nats(part, len(part.columns) or 1, self.problem.costs) + policy.REAL_GAIN * 2 * len(
            part.constants
        )
        n_rows = len(sketch.X) if self.stage.is_noisy else min(len(sketch.X), policy.FEW_ROWS // 2)
        return n_rows / 2 * math.log(max(sketch.error, sketch.weighted[-1].exact_error)) + nats

    def _scored(self, filling: Filling) -> Found:
        scorer = self.problem.scorer
        fit = scorer.fitter.fit(filling.formula, policy.FITTING_STEPS, parameters=filling.parameters)
        return Found(scorer.checked(scorer.score(fit), fit), filling.like(fit.formula))

    def _tidied(self, filling: Filling) -> Filling:
        fit = self.problem.fit_of(filling.formula)
        if fit.likelihood.misfit == math.inf:
            return filling
        return tidied(filling, self.problem.scorer.near(fit).sample(policy.SKETCHED_ROWS))


def _share(rest: Budget, n_left: int) -> Budget:
    """Return one function's share of a budget. As much again is left for putting the parts together."""
    evaluations, candidates = (
        n and n // (n_left + 1) + 1 for n in (rest.max_evaluations, rest.max_candidates)
    )
    seconds = rest.max_time and rest.max_time / n_left
    return Budget(max_evaluations=evaluations, max_candidates=candidates, max_time=seconds)
