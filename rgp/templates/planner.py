"""Plans the stages of a template's search, and keeps the best filling of each size."""

from __future__ import annotations

import math

import numpy as np

from gpcore import Elite, Program
from gpcore.choosing import n_long_constants
from rgp.discovery import policy
from rgp.discovery.planner import most_work
from rgp.discovery.problem import Problem
from rgp.discovery.settings import Discovery
from rgp.discovery.view import Breeding
from rgp.pool import Pool
from rgp.stages import Outcome
from rgp.templates.stage import Found, TemplateStage
from rgp.templates.template import Filling, Template
from rgp.templates.tidying import with_few_digits


class TemplatePlanner:
    least_work = 5000  # evaluations, which sketching can take

    def __init__(self, template: Template, breeding: Breeding, discovery: Discovery) -> None:
        self.template, self.breeding, self.discovery = template, breeding, discovery
        self.strategy = breeding.strategy
        self.most_work = 2 * most_work(breeding) * policy.INNER_STAGES[1] * len(template.functions)
        self.by_size: dict[int, Found] = {}
        self.champion: Found | None = None
        self._correlation, self._loss = 1.0, math.inf
        self._planned = self._merged = self._improved_at = 0

    def plan(self, problem: Problem, pool: Pool, rng: np.random.Generator) -> TemplateStage:
        """The pool is of whole formulas, and is no help: each function's search mines its own."""
        self._planned += 1
        champion, base = self.champion and self.champion.filling, None
        if champion and rng.random() < policy.EVEN:
            smaller = [
                each for each in self.by_size.values() if each.filling.formula.size <= champion.formula.size
            ]
            base = champion if rng.random() < policy.EVEN else smaller[rng.integers(len(smaller))].filling
        # Short searches first, since most functions are simple once they stand alone.
        least, most = policy.INNER_STAGES
        inner_stages = int(rng.integers(least, min(least * self._planned, most) + 1))
        is_noisy, seed = self._correlation < policy.NOISY, int(rng.integers(2**63))
        return TemplateStage(
            self.template, champion, base, is_noisy, inner_stages, self.breeding, self.discovery, seed
        )

    def absorb(self, problem: Problem, stage: TemplateStage, outcome: Outcome) -> None:
        self._merged += 1
        for found in outcome.findings:
            size = problem.costs.size(found.candidate.formula)
            if size not in self.by_size or found.candidate.length < self.by_size[size].candidate.length:
                self.by_size[size] = found
        best = min(self.by_size.values(), key=lambda each: each.candidate.length, default=None)
        if best and best is not self.champion:
            if not self.champion or best.candidate.length < self.champion.candidate.length - policy.REAL_GAIN:
                self._improved_at = self._planned
            self.champion, fit = best, problem.fit_of(best.candidate.formula)
            self._correlation, self._loss = problem.correlation(fit), fit.loss

    def stop_reason(self, problem: Problem) -> str | None:
        if not self.champion:
            return None
        candidate, age = self.champion.candidate, max(self._merged - self._improved_at, 0)
        fit = problem.fit_of(candidate.formula)
        if candidate.is_exact and not len(fit.likelihood.outliers):
            n_long = sum(n_long_constants(part, policy.SHORT_DIGITS) for part in self.champion.filling.parts)
            return "exact" if age >= n_long - 2 and not len(fit.missed_rows(problem.data)) else None
        is_noise = (
            self._correlation < policy.ONLY_NOISE and problem.is_dense and not problem.is_wavy(fit.formula)
        )
        return "noise" if self.discovery.stop_on_noise and is_noise and age >= policy.NOISE_WAIT else None

    @property
    def best(self) -> Elite | None:
        return self.champion and Elite(self.champion.candidate.formula, self._loss)

    def programs(self) -> list[Program]:
        return [self.by_size[size].candidate.formula for size in sorted(self.by_size)]

    def finished(self, problem: Problem) -> dict[Program, Filling]:
        """Return the best fillings by their formulas, each fitted to the last digit that matters."""
        fillings, everywhere = {}, problem.fitter_on_all_rows()
        for found in self.by_size.values():
            fitter, filling = everywhere if found is self.champion else problem.scorer.fitter, found.filling
            fit = fitter.fit_fully(filling.formula, filling.parameters)
            exact = filling.like(fit.formula)
            with np.errstate(all="ignore"):
                short = (
                    with_few_digits(exact, problem.scorer.near(fit))
                    if fit.likelihood.misfit < math.inf
                    else filling
                )
            filling = next(
                each for each in (short, exact, filling) if problem.keeps_constraints(each.formula)
            )
            fillings[filling.formula] = filling
        return fillings
