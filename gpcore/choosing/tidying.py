"""Tidying: drop what does not pay for itself, snap constants, and write the rest as briefly as it goes."""

import math
from collections.abc import Callable, Iterator
from itertools import permutations

import numpy as np

from gpcore.choosing.description import Candidate
from gpcore.choosing.scoring import Comparison
from gpcore.choosing.snapping import rounded, snapped
from gpcore.programs.algebra.rewriting import Rewriter
from gpcore.programs.algebra.simple_numbers import short_decimal
from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.running.evaluation import evaluate

_ROUNDS = 12
_CAUTIOUS_REACH = 0.03
_SCREENING_ROWS = 256
_HIGHEST_POWER = 4  # of a binomial; a higher one is an exponential in disguise


class Tidier:
    """Shortens a formula's description, one round of edits after another, until none helps."""

    def __init__(
        self,
        comparison: Comparison,
        rewriter: Rewriter,
        allowed: Callable[[Program], bool] = lambda formula: True,
        must_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self.comparison, self.rewriter = comparison, rewriter
        self.allowed, self.must_stop = allowed, must_stop
        self.screen = comparison.sample(_SCREENING_ROWS).on(min(comparison.n_rows, 1000))

    def tidy(self, formula: Program) -> list[Candidate]:
        """Return the formulas on the way, the last of which is the tidiest."""
        comparison = self.comparison
        path = comparison.fit([formula], 20)
        if path[0].loss == math.inf:
            return []
        for turn in range(_ROUNDS):
            current = path[-1]
            # Too large a formula must shrink at any cost.
            to_beat = comparison.length(current) - 0.01 if self.allowed(current.formula) else math.inf
            edits = [self._snaps, self._cuts]
            if comparison.costs.unit_nats and not current.is_exact:
                edits.insert(1, self._binomials)
            if turn == 0 and to_beat < math.inf and not current.is_exact:
                edits.insert(0, self._loosenings)  # first, or a part with a wrong coefficient looks useless
            step = next(filter(None, (self._better(edit(current), to_beat) for edit in edits)), [])
            if not step and current.is_exact:
                forms = comparison.fit(self._forms(current), 10)
                step = comparison.best(form for form in forms if comparison.length(form) < to_beat)
            elif not step and turn:
                step = self._better(self._loosenings(current), to_beat)
            path += step
            if not step or self.must_stop():
                break
        return [*path, *self._rewritten(path[-1])]

    def _better(self, formulas: list[Program], to_beat: float) -> list[Candidate]:
        return self.comparison.best(
            each
            for each in self.comparison.fit(dict.fromkeys(map(self.rewriter.plain, formulas)), 10)
            if self.comparison.length(each) < to_beat and (to_beat == math.inf or self.allowed(each.formula))
        )

    def _snaps(self, current: Candidate) -> list[Program]:
        bold, cautious = (snapped(current, self.comparison, reach) for reach in (math.inf, _CAUTIOUS_REACH))
        return [*bold[:1], *bold[len(bold) // 2 :][:1], *bold[-2:], *cautious[-1:]]

    def _cuts(self, current: Candidate) -> list[Program]:
        """Return the most promising ways to take a part out."""
        variants = [*self._cut_variants(current.formula)]
        if current.is_exact:  # what is left may need coefficients to stay exact
            variants += self._cut_variants(self.rewriter.loosened(current.formula))
        leaders = self.screen.best(self.screen.fit(variants, 5), 3)
        return [
            *(self._settled(leaders[0], self.screen) if leaders else ()),
            *(leader.formula for leader in leaders),
        ]

    def _cut_variants(self, formula: Program) -> Iterator[Program]:
        """Put in place of each subtree its mean, or one of its children scaled to match it."""
        with np.errstate(all="ignore"):
            values = evaluate(Population([formula]).subtrees(), self.screen.weighted.data.X)
            means, sizes = values.mean(axis=1), formula.nodes["size"].tolist()
            for at, (size, arity) in enumerate(zip(sizes, formula.nodes["arity"].tolist(), strict=True)):
                if np.isfinite(means[at]) and (arity or np.ptp(values[at])):
                    yield formula.replace(at, Program.constant(means[at]))
                if arity == 1 and np.isfinite(
                    factor := values[at] @ values[at + 1] / (values[at + 1] @ values[at + 1])
                ):
                    yield formula.replace(at, factor * formula.subtree(at + 1))
                elif arity == 2 and size > 3:
                    for child in at + 1, at + 1 + sizes[at + 1]:
                        if sizes[child] > 1:
                            yield formula.replace(at, formula.subtree(child))

    def _binomials(self, current: Candidate) -> list[Program]:
        """Write a + k*b as a*(1 + b/a)**k, which is the same to first order, with k a whole or half power.

        That saves a fitted constant, but only where the units make b/a a pure number.
        """
        formula, X, variants = current.formula, self.screen.weighted.data.X[:1], []
        for at, part in enumerate(formula.subtrees()):
            for first, second in permutations(part.children) if part.operator_name in ("add", "sub") else ():
                for ratio in self.rewriter.terms(second / first)[:1]:
                    with np.errstate(all="ignore"):
                        lead = -first if part.operator_name == "sub" and first != part.children[0] else first
                        power = np.round(2 * (part(X) / lead(X) - 1) / ratio(X))[0] / 2
                    if 0 < abs(power) <= _HIGHEST_POWER:
                        news = (1 + ratio) ** power, (1 - ratio) ** -power
                        variants += [formula.replace(at, lead * new) for new in news]
        return variants

    def _loosenings(self, current: Candidate) -> list[Program]:
        """Free the numbers that a formula only implies, fit them, and snap back those that stay."""
        loose = [self.rewriter.loosened(current.formula, everywhere) for everywhere in (False, True)]
        return [
            new
            for candidate in self.screen.fit(loose, 30)
            for new in self._settled(candidate, self.comparison)
        ]

    def _settled(self, candidate: Candidate, comparison: Comparison) -> list[Program]:
        """Return the formula with all the snaps that it will take, boldly and cautiously."""
        [plain] = comparison.fit([self.rewriter.plain(candidate.formula)], 10)
        reaches = (math.inf, _CAUTIOUS_REACH) if plain.loss < math.inf else ()
        return [[plain.formula, *snapped(plain, comparison, reach)][-1] for reach in reaches]

    def _forms(self, candidate: Candidate) -> list[Program]:
        forms = self.rewriter.forms(candidate.formula)
        if candidate.is_exact:  # multiplying out brings back simple numbers, but for their last digits
            nearest = (form.with_constants(short_decimal(c) or c for c in form.constants) for form in forms)
            forms = [*dict.fromkeys([*map(Program.simplify, nearest), *forms])]
        return [form for form in forms if self.allowed(form)]

    def _rewritten(self, candidate: Candidate) -> list[Candidate]:
        rivals = [*self.comparison.fit(self._forms(candidate)), candidate]
        [shortest] = self.comparison.best(rivals) or [candidate]
        return [rounded(shortest, self.comparison)]
