"""From a stage's rough formulas to candidates: fitted to y itself, tidied and scored."""

import math
from collections.abc import Callable, Iterable
from itertools import compress

from gpcore import Program, Rewriter, Strategy
from gpcore.choosing import Candidate, Comparison, Tidier
from gpcore.fitting import Fit
from rgp.discovery.policy import FITTING_STEPS, LEADERS, NOISY, REAL_GAIN, SCREENED_ROWS, TIDYING_MARGIN
from rgp.discovery.problem import Problem
from rgp.discovery.snapshot import Snapshot


def candidates_from(
    formulas: Iterable[Program],
    rewriter: Rewriter,
    problem: Problem,
    snapshot: Snapshot,
    strategy: Strategy,
    tidies: bool,
    must_stop: Callable[[], bool] = lambda: False,
) -> list[Candidate]:
    """All are fitted under the champion's noise, and those that show promise then choose their own."""
    scorer, grammar = problem.scorer, strategy.grammar
    steps, n_rows = FITTING_STEPS * bool(strategy.tuner), snapshot.guiding_rows
    is_small = len(problem.judged) <= 4 * SCREENED_ROWS  # then a sample would save little
    screen = problem.comparison(snapshot.champion, len(problem.judged) if is_small else SCREENED_ROWS)
    rough = screen.fit((new for new in formulas if new.size <= 2 * grammar.max_size), steps)
    leaders = [each.formula for each in screen.on(n_rows).best(rough, LEADERS if snapshot.is_noisy else 1)]
    if problem.constraints and rough:  # of those that break them, only the best is worth mending
        rough = [*compress(rough, problem.constraints.seem_kept(each.formula for each in rough))]
        kept = (each.formula for each in screen.on(n_rows).best(rough, len(leaders)))
        leaders = [*dict.fromkeys([*leaders[:1], *kept])]
    own_steps = steps if is_small else steps // 2 * (snapshot.is_noisy or screen.weighted.logarithmic)
    fits = [scorer.fitter.fit(leader, own_steps, rounds=1 + is_small) for leader in leaders]
    scored = [(scorer.score(fit), fit) for fit in fits]
    others = [
        formula for formula in _beating_records(rough, screen, problem, snapshot) if formula not in leaders
    ]
    if scored and tidies and steps and not must_stop():
        leader, fit = min(scored, key=lambda pair: pair[0].length_on(n_rows))
        if _is_worth_tidying(leader, fit, problem, snapshot):
            tidier = Tidier(_for_tidying(fit, problem, n_rows), rewriter, grammar.permits, must_stop)
            others += [each.formula for each in tidier.tidy(fit.formula)[1:][-LEADERS:]]
    fits = [scorer.fitter.at(other) for other in dict.fromkeys(others) if grammar.permits(other)]
    scored = [pair for pair in scored if grammar.permits(pair[0].formula)]
    scored += [(scorer.score(fit), fit) for fit in fits]
    checked = (
        scorer.checked(each, fit) if _matters(each, problem, snapshot) else each for each, fit in scored
    )
    return [each for each in checked if each.length < math.inf]


def _beating_records(
    rough: list[Candidate], screen: Comparison, problem: Problem, snapshot: Snapshot
) -> list[Program]:
    """Return the formulas that have less error than every record of their size or under."""
    records = [*snapshot.records.items()]
    errors = screen.errors([record.formula for _, record in records])
    to_beat = [(size, error) for (size, _), error in zip(records, errors, strict=True)]
    winners = []
    for each in sorted(rough, key=lambda each: (problem.costs.size(each.formula), each.loss)):
        size = problem.costs.size(each.formula)
        if each.loss < min(error for held, error in to_beat if held <= size):
            winners.append(each.formula)
            to_beat.append((size, each.loss))
    return winners


def _is_worth_tidying(candidate: Candidate, fit: Fit, problem: Problem, snapshot: Snapshot) -> bool:
    """Say whether it may be the answer; or is near the lead, and more than a record with an idle part."""
    records = snapshot.records.values()
    is_best = candidate.length < min(each.length for each in records) + TIDYING_MARGIN
    smaller = [each for each in records if each.formula.size <= candidate.formula.size]
    is_known = any(each.misfit <= candidate.misfit for each in smaller)
    if candidate.is_exact or (is_best and not is_known and problem.correlation(fit) < NOISY):
        return True
    margin = REAL_GAIN / min(candidate.n_rows, 4 * snapshot.guiding_rows)
    is_new = all(abs(each.misfit - candidate.misfit) > margin for each in smaller)
    return is_new and candidate.length_on(snapshot.guiding_rows) < snapshot.lead + TIDYING_MARGIN


def _matters(candidate: Candidate, problem: Problem, snapshot: Snapshot) -> bool:
    """Say whether the search would keep it, and so whether it is worth a check for hazards."""
    record = snapshot.records.get(problem.costs.size(candidate.formula))
    is_near_lead = candidate.length_on(snapshot.guiding_rows) < snapshot.lead + TIDYING_MARGIN
    return not record or candidate.length < record.length or is_near_lead


def _for_tidying(leader: Fit, problem: Problem, guiding_rows: float) -> Comparison:
    """Noise needs all the rows. Without it a few will do, and a near miss is tidied boldly."""
    comparison = problem.scorer.near(leader)
    if len(problem.judged) > SCREENED_ROWS and problem.correlation(leader) < NOISY:
        return comparison
    return comparison.sample(SCREENED_ROWS).on(min(SCREENED_ROWS, guiding_rows))
