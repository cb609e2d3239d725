"""The findings of the default search as a front, confirmed on all rows."""

import numpy as np

from gpcore import Finisher, FrontEntry, Population, Program, Rewriter, rounded
from rgp.discovery.planner import DiscoveryPlanner
from rgp.discovery.problem import Problem


def finished_front(problem: Problem, planner: DiscoveryPlanner) -> tuple[list[FrontEntry], FrontEntry]:
    """Return the front, and the entry on it that describes the data most briefly."""
    finisher, size = Finisher(problem, problem.costs), problem.costs.size
    critic, rewriter = problem.critic, Rewriter(problem.small_critic.data.X)

    def polished(formula: Program, steps: int) -> Program:
        [fitted] = critic.fit([formula], steps * (planner.strategy.tuner is not None))
        [plain] = critic.fit([rewriter.plain(fitted.formula)])  # fitting may have turned a sign
        same = abs(plain.loss - fitted.loss) <= 1e-9 * (fitted.loss - critic.description.least)
        is_better = (
            same and size(plain.formula) <= size(formula) and planner.strategy.grammar.permits(plain.formula)
        )
        return rounded(plain if is_better else fitted, critic).formula

    with np.errstate(all="ignore"):
        champion = polished(planner.champion.formula, 50)
        rivals = [
            entry.formula.with_names(None)
            for entry in Finisher(critic.objective, problem.costs).front(planner.programs())
        ]
        rivals = [polished(rival, 10) for rival in rivals if rival != planner.champion.formula]
        loss, *losses = problem.losses(Population([champion, *rivals]))
    if loss == np.inf:  # on a row that was not judged
        front = finisher.front([critic.objective.best_constant, *rivals])
        return front, finisher.choose(front)
    # A smaller and more accurate rival lost to the champion for a pole, or for its many constants.
    to_beat = max(loss + 1e-11 * abs(loss), problem.exact_loss)
    rivals = [
        rival
        for rival, own in zip(rivals, losses, strict=True)
        if size(rival) > size(champion) or own > to_beat
    ]
    front = finisher.front([champion, *rivals])
    return front, next(entry for entry in front if entry.formula == champion)
