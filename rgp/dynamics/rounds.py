"""The course of a fit: rates are proposed one state at a time, and whole systems compete."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from gpcore import Program, Rewriter, clock
from rgp.dynamics import policy
from rgp.dynamics.contest import Contest
from rgp.dynamics.curves import Curves, corrected, flow_of, smoothed
from rgp.dynamics.scoring import Scored, SystemScorer
from rgp.dynamics.screening import IntegralForm, Screen
from rgp.dynamics.system import System
from rgp.dynamics.trajectories import Trajectories

# From columns, a rate on each row and the seconds allowed, to formulas for the rate.
RateSearch = Callable[[np.ndarray, np.ndarray, float], list[Program]]


class Rounds:
    def __init__(
        self, data: Trajectories, operators: Sequence[str], search: RateSearch, deadline: float
    ) -> None:
        self._data, self._search, self._deadline = data, search, deadline
        # A first spline shows what kind of noise there is, and a second heeds that.
        rough = smoothed(data, data.states, np.ones(data.states.shape))
        self.rewriter = Rewriter(rough.columns)
        scorer = SystemScorer(data, self.rewriter)
        self._smooth = smoothed(data, data.states, scorer.scatter(rough.path).variances)
        self._scatter = scorer.scatter(self._smooth.path)
        self._screen = Screen(self._smooth.columns, operators, self.rewriter)
        self.contest = Contest(scorer, self.rewriter, self._is_late)
        self._built_on: set[tuple[Program, ...]] = set()

    def run(self, max_rounds: float) -> str:
        """Return why the search stopped."""
        contest, n_rounds, n_quiet = self.contest, 0, 0
        self._combine(self._screened_alone(self._smooth), self._smooth)
        self._improve()
        while True:
            champion = contest.champion
            is_plain = len(champion.system.values) <= policy.PLAIN_CONSTANTS * self._data.n_states
            if champion.scatter.is_exact and (n_quiet or is_plain):
                return "exact"
            if n_quiet >= policy.QUIET_ROUNDS and champion.scatter.evidence == len(self._data):
                return "noise"
            if self._is_late() or n_rounds >= max_rounds:
                return "max_time" if self._is_late() else "rounds"
            self._search_rates(n_rounds)
            self._improve()
            n_rounds, n_quiet = n_rounds + 1, 0 if self._has_beaten(champion) else n_quiet + 1

    def _improve(self) -> None:
        """Screen each rate within one leader after another, until the champion and its runner-up stand."""
        for _ in range(policy.MOST_PASSES):
            self.contest.tidy()
            bases = (each for each in self.contest.ranking[:2] if each.system.form not in self._built_on)
            if (base := next(bases, None)) is None or self._is_late():
                return
            self._built_on.add(base.system.form)
            if (flow := flow_of(base)) is None:
                continue
            share = self.contest.evidence / len(self._data)
            proposals = [
                self._screen.rates(IntegralForm.within(state, base, flow), share, state, base.system)
                for state in range(self._data.n_states)
                if not self._is_late()
            ]
            self.contest.enter(_variants(base.system, proposals), base.scatter)
            if base.scatter.evidence < len(self._data):
                curves = corrected(base, flow, self._smooth, self._scatter)
                self._combine(self._screened_alone(curves, base.system), curves, base.system)
        self.contest.tidy()

    def _screened_alone(self, curves: Curves, base: System | None = None) -> list[list[Program]]:
        forms = (IntegralForm.alone(state, curves, self._scatter) for state in range(self._data.n_states))
        return [self._screen.rates(form, 1.0, state, base) for state, form in enumerate(forms)]

    def _search_rates(self, turn: int) -> None:
        """Run the default search on each smoothed rate. Every other turn the champion helps to smooth."""
        champion, curves, n_states = self.contest.champion, self._smooth, self._data.n_states
        if turn % 2 == 0 and (flow := flow_of(champion)):
            curves = corrected(champion, flow, self._smooth, self._scatter)
        rows = np.linspace(0, len(curves.rates) - 1, min(policy.SEARCHED_ROWS, len(self._data))).astype(int)
        proposals = []
        for state in range(n_states):
            if self._is_late():
                break
            seconds = (self._deadline - clock()) / (n_states - state + 1)  # one share is for the fitting
            proposals.append(self._search(curves.columns[rows], curves.rates[rows, state], seconds))
            self._screen.learn(proposals[-1])
        self._built_on.clear()
        self._combine(proposals, curves, champion.system)

    def _combine(self, proposals: list[list[Program]], curves: Curves, base: System | None = None) -> None:
        """Fit systems from the curves' path. With no base, each rate's best proposal stands in for one."""
        base = base or System(tuple(own[0] for own in proposals), self._data.n_columns)
        start = self._scatter if curves is self._smooth else self.contest.scorer.scatter(curves.path)
        self.contest.enter(_variants(base, proposals), start)

    def _has_beaten(self, earlier: Scored) -> bool:
        return self.contest.length(self.contest.champion) < self.contest.length(earlier) - policy.REAL_GAIN

    def _is_late(self) -> bool:
        return clock() > self._deadline


def _variants(base: System, proposals: list[list[Program]]) -> list[System]:
    """Return the base with all its rates replaced by proposals of one rank, and with each alone."""
    systems = []
    if len(proposals) == len(base.rates):
        systems += [System(rates, base.n_columns) for rates in zip(*proposals, strict=False)][
            : policy.LEADERS
        ]
    return systems + [base.with_rate(state, rate) for state, own in enumerate(proposals) for rate in own]
