"""The generation loop."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gpcore.fitting.objective import Objective
from gpcore.runtime.threads import Threads
from gpcore.runtime.workers import Workers
from gpcore.search.boundary import check_run, first_programs, newcomers, observed, selected, survivors, varied
from gpcore.search.budget import Allowance, Budget
from gpcore.search.families import Brood
from gpcore.search.grammar import Grammar
from gpcore.search.run import Observer, Run, Strategy
from gpcore.search.scoring import Scorer
from gpcore.search.thrift import costly_exact_fit, wait_for_cheaper

_PATIENCE = 200  # generations without one new program, after which an evaluation budget is given up


def evolve(
    objective: Objective,
    strategy: Strategy | None = None,
    budget: Budget = Budget(generations=100),
    *,
    observers: Sequence[Observer] = (),
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Run:
    """Search for programs with a low loss. A seed fixes the result, whatever `n_jobs` is."""
    run = Run(objective, strategy or Strategy(Grammar(objective.data.X.shape[1])), random_state)
    return resume(run, budget, observers=observers, n_jobs=n_jobs)


def resume(
    run: Run,
    budget: Budget,
    *,
    observers: Sequence[Observer] = (),
    between: Callable[[], None] = lambda: None,
    n_jobs: int | None = None,
) -> Run:
    """Go on with a run for a further budget. After an exception or Ctrl-C it holds the best so far.

    `between` is called between generations, when a copy of the run would go on just as the run does.
    """
    if len(run.population):
        check_run(run, "the caller of resume")
    allowance, run.stop_reason = Allowance(budget, run.work), None
    with Workers(n_jobs, run.objective) if run.objective.holds_gil else Threads(n_jobs) as workers:
        score = Scorer(run, allowance, workers)
        while True:
            evaluations = run.work.evaluations
            _generation(run, score)
            stops = [observed(observer, run) for observer in observers]
            is_idle = run.work.evaluations == evaluations and budget.generations is None
            run.idle = run.idle + 1 if is_idle else 0
            if costly_fit := costly_exact_fit(run):
                wait_for_cheaper(run, costly_fit)
            exact_loss = -math.inf if costly_fit else run.objective.exact_loss
            run.stop_reason = (
                allowance.stop_reason(run.front.best_loss, exact_loss, score.cost)
                or ("observer" if any(stops) else None)
                or ("converged" if allowance.has_converged(run.losses) else None)
                or ("exhausted" if run.idle > _PATIENCE else None)
            )
            if run.stop_reason:
                return run
            between()


def _generation(run: Run, score: Scorer) -> None:
    run.brood, is_bred = None, len(run.population) > 0  # the last brood's memory serves the next
    brood = _children(run) if is_bred else _founders(run)
    brood.note_scores(*score(brood.children))
    run.brood = brood
    brood.survivors, run.losses = survivors(run.strategy.survival_rule, run, brood)
    run.population = brood.survivors
    run.work.generations += is_bred
    run.work.starts += not is_bred


def _founders(run: Run) -> Brood:
    strategy = run.strategy
    programs = first_programs(strategy.initializer, strategy.grammar, strategy.population_size, run.rng)
    if not len(programs):
        raise ValueError("the initializer made no programs")
    return Brood.of_founders(programs)


def _children(run: Run) -> Brood:
    strategy, strangers = run.strategy, newcomers(run)
    count = max(strategy.n_children - sum(map(len, strangers.values())), 1)
    parents, mates = selected(strategy.selection, run, count)
    brood = varied(strategy.variation, run, parents, mates)
    for origin, programs in strangers.items():
        brood.adopt(programs, origin)
    return brood
