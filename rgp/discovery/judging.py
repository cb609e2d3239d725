"""From a stage's rough formulas to candidates: fitted to y itself, tidied and scored."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gpcore import Grammar, Program, Rewriter
from gpcore.choosing import Candidate, Comparison, Tidier
from gpcore.fitting import Fit
from rgp.discovery.problem import NOISY, SMALL_SAMPLE, Problem

_FITTING_STEPS = 8
_CHEAP_ROWS = 1200  # up to here, every formula is fitted on all rows


@dataclass(frozen=True, kw_only=True)
class Judge:
    grammar: Grammar
    fits_constants: bool
    tidies: bool
    champion: Program
    records: dict[int, Candidate]  # the best so far of each size
    coarse_rows: float  # the search is guided by lengths on so few rows, which put less weight on accuracy
    to_beat: float  # the coarse length under which a formula is worth tidying
    is_noisy: bool

    def findings(
        self, problem: Problem, formulas: Iterable[Program], must_stop: Callable[[], bool]
    ) -> list[Candidate]:
        """All are fitted under the champion's noise, and those that show promise then choose their own."""
        scorer, rewriter = problem.scorer, Rewriter(problem.few_rows)
        steps, is_cheap = _FITTING_STEPS * self.fits_constants, len(problem.judged) <= _CHEAP_ROWS
        plain = dict.fromkeys(map(rewriter.plain, formulas))
        first = problem.comparison(self.champion, _CHEAP_ROWS if is_cheap else SMALL_SAMPLE)
        rough = first.fit((new for new in plain if new.size <= 2 * self.grammar.max_size), steps)
        leaders = [each.formula for each in first.on(self.coarse_rows).best(rough, 2)]
        own_steps = steps if is_cheap else steps // 2 * self.is_noisy
        fits = [scorer.fitter.fit(leader, own_steps, rounds=1 + is_cheap) for leader in leaders]
        scored = [(scorer.score(fit), fit) for fit in fits]
        others = [
            each.formula for each in self._promising(problem, first, rough) if each.formula not in leaders
        ]
        if scored and self.tidies and not must_stop():
            leader, fit = min(scored, key=lambda pair: pair[0].length_on(self.coarse_rows))
            if leader.is_exact or leader.length_on(self.coarse_rows) < self.to_beat:
                tidier = Tidier(self._tidying(problem, fit), rewriter, self.grammar.permits, must_stop)
                others += [each.formula for each in tidier.tidy(fit.formula)[1:][-3:]]
        fits = [scorer.fitter.at(other) for other in dict.fromkeys(others) if self.grammar.permits(other)]
        scored = [pair for pair in scored if self.grammar.permits(pair[0].formula)]
        scored += [(scorer.score(fit), fit) for fit in fits]
        checked = (
            scorer.checked(each, fit) if self._matters(problem, each) else each for each, fit in scored
        )
        return [each for each in checked if each.length < math.inf]

    def _promising(self, problem: Problem, comparison: Comparison, rough: list[Candidate]) -> list[Candidate]:
        """Return those that do better than the record of their size."""
        sizes = [problem.costs.size(each.formula) for each in rough]
        held = [size for size in dict.fromkeys(sizes) if size in self.records]
        records = comparison.fit(self.records[size].formula for size in held)
        lengths = dict(zip(held, map(comparison.length, records), strict=True))
        pairs = zip(rough, sizes, strict=True)
        return [each for each, size in pairs if comparison.length(each) < lengths.get(size, math.inf)]

    def _matters(self, problem: Problem, candidate: Candidate) -> bool:
        record = self.records.get(problem.costs.size(candidate.formula))
        return (
            not record
            or candidate.length < record.length
            or candidate.length_on(self.coarse_rows) < self.to_beat
        )

    def _tidying(self, problem: Problem, leader: Fit) -> Comparison:
        """Noise needs all the rows. Without it a few will do, and a near miss is tidied boldly."""
        comparison = problem.scorer.near(leader)
        if len(problem.judged) > SMALL_SAMPLE and problem.structure(leader) < NOISY:
            return comparison
        return comparison.sample(SMALL_SAMPLE).on(min(SMALL_SAMPLE, self.coarse_rows))
