"""An exact fit by a costly operator waits for a cheaper one."""

import numpy as np

from gpcore.programs.program import Program
from gpcore.search.run import Run

_THRIFTY_GENERATIONS = 20  # about what a small law takes from scratch


def costly_exact_fit(run: Run) -> Program | None:
    """Return the cheapest exact program, if it has a costly operator and the wait is not over."""
    exact_loss, costs = run.objective.exact_loss, run.strategy.grammar.costs
    if (
        not costs.by_name
        or run.front.best_loss > exact_loss
        or run.costly_generations >= _THRIFTY_GENERATIONS
    ):
        return None
    cheapest = next(elite.program for elite in run.front if elite.loss <= exact_loss)
    return cheapest if costs.size(cheapest) > cheapest.size else None


def wait_for_cheaper(run: Run, fit: Program) -> None:
    """Let only the programs that cost less than the fit breed in the next generation."""
    costs = run.strategy.grammar.costs
    is_cheaper = [costs.size(program) < costs.size(fit) for program in run.population]
    run.losses = np.where(is_cheaper, run.losses, np.inf)
    run.costly_generations += 1
