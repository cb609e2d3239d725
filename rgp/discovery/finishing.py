"""The findings of the default search as a front, confirmed on all rows."""

import numpy as np

from gpcore import Critic, Finisher, FrontEntry, Program, Rewriter, Verdict, rounded
from rgp.discovery.planner import DiscoveryPlanner
from rgp.discovery.problem import Problem
from rgp.discovery.stage import permits


def finished_front(problem: Problem, planner: DiscoveryPlanner) -> tuple[list[FrontEntry], FrontEntry]:
    """Return the front, and the entry on it that describes the data most briefly."""
    finisher, rewriter, grammar = Finisher(problem), Rewriter(problem.small_critic.data.X), planner.strategy.grammar
    description, critic = planner.description(problem), problem.critic
    assert planner.champion is not None

    def polished(formula: Program, critic: Critic, steps: int) -> Program:
        [fitted] = critic.fit([formula], steps * (planner.strategy.tuner is not None))
        [plain] = critic.fit([rewriter.plain(fitted.formula)])  # fitting may have turned a sign
        same = abs(plain.loss - fitted.loss) <= 1e-9 * (fitted.loss - description.least)
        best: Verdict = plain if same and plain.formula.size <= formula.size and permits(grammar, plain.formula) else fitted
        return rounded(best, critic).formula

    with np.errstate(all="ignore"):
        champion = polished(planner.champion.formula, critic, 50)
        losses = {finding.formula: finding.loss for finding in planner.findings.values()}
        others = [entry.formula.with_names(None) for entry in Finisher(critic.objective).front([*losses])]
        others = [polished(formula, critic, 10) for formula in others if formula != planner.champion.formula]
        front = finisher.front([champion, *others])
        # A formula with a pole can be smaller and more accurate than the champion, which then stays beside it.
        [chosen] = finisher.front([champion]) or [finisher.choose(front)]
    return sorted({*front, chosen}, key=lambda entry: (entry.size, -entry.loss)), chosen
