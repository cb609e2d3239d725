"""One form for several groups: ordinary searches propose forms, which are then refitted by group."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpcore import Context, Data, Grammar, Program, Work, clock, within
from gpcore.choosing import Contested, GroupContest
from gpcore.fitting import GroupFitter
from rgp.estimator import RGPEstimator

# The rows that each search sees, with its share of the budget. The last sees the best form's values for each
# group as further columns, and so can find a form that no pooling of the rows would show.
_PLAN = {"pooled": 0.2, "rescaled": 0.15, "centred": 0.1, "one group": 0.1, "another": 0.1, "informed": 0.35}
_SEARCHING = 0.6  # of a share of the time or the evaluations; the rest is for comparing the forms
_FINISHING = 0.1  # of the time, for the last fits
_LEAST_ROWS = 6  # of a group that is searched alone
_FINAL = ("interrupted", "observer")


class GroupSearch:
    """Spends one estimator's budget on copies of `model`, which has no groups.

    `limits` has that budget under the parameters' names.
    """

    def __init__(
        self,
        model: RGPEstimator,
        fitter: GroupFitter,
        grammar: Grammar,
        guesses: Sequence[Program],
        limits: dict[str, Any],
        rng: np.random.Generator,
    ) -> None:
        self.history: list[Any] = []
        self._searched, self.stop_reason = Work(), "stages"
        self._model, self._guesses, self._rng, self._tally = model, guesses, rng, fitter.pooled.tally
        self._limits = {name: limit for name, limit in limits.items() if limit is not None}
        self._started, self._allowed = clock(), 1.0
        self._contest = GroupContest(fitter, grammar.costs, grammar.permits, self._is_spent)
        self._columns = [column for column in range(fitter.data.X.shape[1]) if column != fitter.column]
        if not self._columns:
            raise ValueError("X has no column but that of by")
        if any(fitter.column in guess.columns for guess in guesses):
            raise ValueError("guesses cannot read the column of by, which only names the groups")

    @property
    def n_evaluations(self) -> int:
        return self._tally.evaluations

    @property
    def n_candidates(self) -> int:
        return self._searched.candidates

    def run(self) -> Contested:
        try:
            self._contest.add(self._guesses)
            for view, self._allowed in zip(_PLAN, np.cumsum([*_PLAN.values()]).tolist(), strict=True):
                if self.stop_reason in _FINAL or self._contest.is_exact:
                    break
                for data, loss, own_values in self._rows(view):
                    self._search(data, loss, own_values)
            if self.stop_reason not in _FINAL and self._contest.is_exact:
                self.stop_reason = "exact"
        except KeyboardInterrupt:
            self.stop_reason = "interrupted"
        self._allowed = 1.0
        return self._contest.finished()

    def _left(self) -> dict[str, float]:
        """Return what the searches so far, and the present one, may still spend."""
        spent = {
            "stages": len(self.history),
            "max_evaluations": self.n_evaluations,
            "max_candidates": self.n_candidates,
            "max_time": (clock() - self._started) / (1 - _FINISHING),
        }
        return {name: min(self._allowed, 1) * limit - spent[name] for name, limit in self._limits.items()}

    def _is_spent(self) -> bool:
        left = self._left()
        return self.stop_reason in _FINAL or min(left.get("max_time", 1), left.get("max_evaluations", 1)) <= 0

    def _rows(self, view: str) -> Iterator[tuple[Data, Any, np.ndarray | None]]:
        """Yield a view's rows, their loss and any values of the groups; or nothing, if it cannot help."""
        fitter = self._contest.fitter
        data, groups, loss = fitter.data, fitter.groups, fitter.pooled.loss
        plain = replace(data, X=data.X[:, self._columns], names=None)
        largest = np.argsort(-fitter.sizes, kind="stable")[:2]

        def means(values: np.ndarray) -> np.ndarray:
            return (np.bincount(groups, values * data.weights) / np.bincount(groups, data.weights))[groups]

        if view == "pooled":
            yield plain, loss, None
        elif view == "informed":
            own_values = (form := self._contest.best.form).values[:, form.is_own]
            yield replace(plain, X=np.hstack([plain.X, own_values[groups]])), loss, own_values
        elif view in ("one group", "another"):
            if fitter.sizes[group := largest[0 if view == "one group" else -1]] >= _LEAST_ROWS:
                yield plain[fitter.rows(group)], loss, None
        elif loss != "bernoulli" and view == "centred":
            yield replace(plain, y=data.y - means(data.y), sigma=0.0), "squared", None
        elif loss != "bernoulli":
            sizes = means(abs(data.y))
            yield replace(plain, y=data.y / np.where(sizes > 0, sizes, 1), sigma=0.0), "squared", None

    def _context(self, data: Data) -> Context:
        """Say where the next search stands. The column of labels stands in for the groups' own values."""
        fitter = self._contest.fitter
        columns = self._columns + [fitter.column] * (data.X.shape[1] - len(self._columns))
        earlier = replace(self._searched, evaluations=self.n_evaluations)
        inputs = tuple(map(Program.variable, columns))
        return Context(stage=len(self.history), earlier=earlier, data=fitter.data, inputs=inputs)

    def _search(self, data: Data, loss: Any, own_values: np.ndarray | None) -> None:
        left = self._left()
        if ended := [name for name, amount in left.items() if amount <= 1e-9]:
            self.stop_reason = ended[0]
            return
        limits: dict[str, Any] = dict.fromkeys(("stages", "max_evaluations", "max_candidates", "max_time"))
        for name, amount in left.items():
            amount *= _SEARCHING if name in ("max_time", "max_evaluations") else 1
            limits[name] = amount if name == "max_time" else math.ceil(amount - 1e-9)
        n_columns = len(self._columns) + 1
        read = [*self._columns, *range(n_columns, data.X.shape[1] + 1)]
        inwards = {column: Program.variable(place) for place, column in enumerate(read)}
        guesses = [guess.substitute(inwards) for guess in self._guesses]
        seed = int(self._rng.integers(2**32))
        callbacks = within(self._context(data), self._model.callbacks)
        search = replace(
            self._model, loss=loss, guesses=guesses, callbacks=callbacks, random_state=seed, **limits
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # they are of other rows
            if data.sigma:
                search.fit(data.X, data.y, sigma=data.sigma / np.sqrt(data.weights))
            else:
                search.fit(data.X, data.y, data.weights)
        self.history += search.history_
        self._searched += search._work
        self._tally.evaluations += search.n_evaluations_
        self.stop_reason = (
            "noise" if search.stop_reason_ == "exact" else search.stop_reason_
        )  # on its own rows
        outwards = {place: Program.variable(column) for place, column in enumerate(read)}
        formulas = [search.formula_, *(entry.formula for entry in search.front_)]
        self._contest.add([formula.substitute(outwards) for formula in formulas], own_values)
