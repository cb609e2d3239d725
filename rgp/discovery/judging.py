"""From a stage's rough formulas to findings: fitted to y itself, tidied and scored."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpcore import Critic, Description, Grammar, Program, Rewriter, Tidier, Verdict, best_verdicts
from rgp.discovery.problem import NOISY, Problem

_FITTING_STEPS = 8
_CHEAP_ROWS = 1200  # up to here, every formula is fitted on all rows


class Finding(NamedTuple):
    formula: Program
    loss: float
    guarded_loss: float  # raised if the formula has a pole or a hole near the data

    def length(self, description: Description) -> float:
        return description.length(self.formula, self.guarded_loss)


@dataclass(frozen=True)
class Judge:
    grammar: Grammar
    fits_constants: bool
    fine: Description  # the scale on which the champion is chosen
    coarse: Description  # the same with less weight on accuracy, which guides the search
    to_beat: float  # the coarse length under which a formula is worth tidying; -inf for no tidying
    is_noisy: bool

    def findings(
        self, problem: Problem, formulas: Iterable[Program], must_stop: Callable[[], bool]
    ) -> list[Finding]:
        rewriter, steps = Rewriter(problem.small_critic.data.X), _FITTING_STEPS * self.fits_constants
        formulas = [
            new
            for new in dict.fromkeys(map(rewriter.plain, formulas))
            if new.size <= 2 * self.grammar.max_size
        ]
        first_critic = problem.critic if len(problem.judged) <= _CHEAP_ROWS else problem.small_critic
        verdicts = first_critic.fit(formulas, steps)
        leaders = self._leaders(verdicts)
        if self.is_noisy and first_critic is not problem.critic:
            refitted = problem.critic.fit((leader.formula for leader in leaders), steps // 2)
            verdicts, leaders = verdicts + refitted, self._leaders(refitted)
        if leaders and self._is_worth_tidying(problem, leaders[0]) and not must_stop():
            tidier = Tidier(
                self._tidying_critic(problem, leaders[0]), rewriter, self.grammar.permits, must_stop
            )
            verdicts += tidier.tidy(leaders[0].formula)[-3:]
        permitted = filter(
            self.grammar.permits, dict.fromkeys(v.formula for v in verdicts if v.loss < math.inf)
        )
        return [
            Finding(formula, loss, problem.probes.guarded(formula, loss, self.fine))
            for length, loss, formula in problem.critic.fit(permitted)
            if length < math.inf
        ]

    def _leaders(self, verdicts: list[Verdict]) -> list[Verdict]:
        return best_verdicts(
            (Verdict(self.coarse.length(v.formula, v.loss), v.loss, v.formula) for v in verdicts), 2
        )

    def _is_worth_tidying(self, problem: Problem, leader: Verdict) -> bool:
        return leader.length < self.to_beat or (
            self.to_beat > -math.inf and problem.critic.is_exact(leader.loss)
        )

    def _tidying_critic(self, problem: Problem, leader: Verdict) -> Critic:
        """Noise needs all the rows. Without it a few will do, and a near miss is tidied boldly."""
        sample = problem.small_critic.data
        if len(sample) < len(problem.judged) and problem.structure(leader.formula, leader.loss) < NOISY:
            return problem.critic.on(problem.judged, self.fine)
        return problem.small_critic.on(
            sample, replace(self.coarse, n_rows=min(len(sample), self.coarse.n_rows))
        )
