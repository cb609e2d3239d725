"""A progress bar that shows the best formula so far."""

import math
import re
from dataclasses import replace
from typing import Self

from tqdm.auto import tqdm

from gpcore.programs.program import Program
from gpcore.search.budget import Budget, Work, clock
from gpcore.search.run import Run

_SECONDS_BETWEEN_UPDATES = 0.25
_LONG_NUMBER = re.compile(r"(?<![\w`])\d+\.\d{5,}(e[-+]\d+)?")


class Progress:
    """An observer. The bar measures whichever limit of the budget is nearest."""

    def __init__(self, budget: Budget, work: Work) -> None:
        self._budget, self._work, self._before = budget, work, replace(work)
        self._started, self._shown, self._best_loss = clock(), -math.inf, math.inf
        self._bar = tqdm(
            total=1.0, bar_format="{percentage:3.0f}%|{bar:20}| {elapsed}{postfix}", dynamic_ncols=True
        )

    def __call__(self, run: Run) -> None:
        if clock() - self._shown < _SECONDS_BETWEEN_UPDATES:
            return
        if run.front.best_loss < self._best_loss:
            program, self._best_loss = run.best
            model = run.objective.model(program)
            self.show(
                model if isinstance(model, Program) else program, self._best_loss, run.objective.data.names
            )
        self._shown = clock()
        self._bar.n = self._share_done()
        self._bar.refresh()

    def show(self, formula: Program, loss: float, names: tuple[str, ...] | None) -> None:
        text = _LONG_NUMBER.sub(
            lambda number: f"{float(number[0]):.4g}", str(formula.with_names(names).simplify())
        )
        self._bar.set_postfix_str(f"loss {loss:.4g}: {text}")

    def _share_done(self) -> float:
        budget, work, before = self._budget, self._work, self._before
        spent = [
            (work.generations - before.generations, budget.generations),
            (work.evaluations - before.evaluations, budget.max_evaluations),
            (work.candidates - before.candidates, budget.max_candidates),
            (clock() - self._started, budget.max_time),
        ]
        return min(1.0, max((amount / limit for amount, limit in spent if limit), default=0.0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type | None, *details: object) -> None:
        self._bar.n = self._share_done() if error else 1.0
        self._bar.close()
