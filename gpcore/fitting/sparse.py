"""Sparse sums, and ratios of sparse sums, whose terms are products of powers of given atoms.

The terms are far too many to list, so the search walks: each step tries every present term times every
move (an atom, or a pair of columns, to a small power), takes the best, and drops terms that no longer pay.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from gpcore.fitting.atoms import Atoms, Powers, Term
from gpcore.programs.program import Program

_EXACT = 1e-25
_PAIRED = 400  # the most moves whose pairs are all tried
_SHORTLIST = 12


class _Fit(NamedTuple):
    terms: list[Term]
    basis: np.ndarray
    residual: np.ndarray
    coefficients: np.ndarray
    error: float
    without: np.ndarray  # the error if each term were dropped


class SparseSearch:
    """Fits goal ~ P, or goal ~ P/Q as goal*Q - P ~ 0 with one more row that holds Q's mean at 1."""

    def __init__(
        self,
        atoms: Atoms,
        goal: np.ndarray,
        weights: np.ndarray,
        ratio: bool = False,
        n_rows: float | None = None,
    ) -> None:
        self.atoms, self.ratio, self.n_rows = atoms, ratio, n_rows or len(goal)
        roots = np.sqrt(weights / weights.sum())
        self.unit = float(np.linalg.norm(roots * goal / (abs(goal).max() or 1)) * abs(goal).max()) or 1.0
        weighted = roots * (goal / self.unit)
        self._sides = roots, -weighted
        self._goal = np.append(np.zeros(len(goal)), 1.0) if ratio else np.append(weighted, 0.0)
        self.evaluations = 0  # each candidate term is one

    def exact_formulas(self, terms: Sequence[Term]) -> list[Program]:
        """Add the terms in order until the fit is exact, and drop those not needed; or return nothing."""
        with np.errstate(all="ignore"):
            fit = self._start(terms)
            if fit is None or fit.error >= _EXACT:
                return []
            while (smaller := self._drop(fit, forced=True)) and smaller.error < _EXACT:
                fit = smaller
            return [self._formula(fit)]

    def formulas(
        self,
        start: Sequence[Term],
        max_terms: int,
        steps: int,
        rng: np.random.Generator,
        max_evaluations: float = math.inf,
    ) -> list[Program]:
        """Walk from the given terms; return the best formula found with each number of terms."""
        best: dict[int, _Fit] = {}
        tried: set[Term] = set()
        with np.errstate(all="ignore"):
            if (fit := self._start(start)) is None:
                return []
            self._note(fit, best)
            for _ in range(steps):
                new = None if fit.error < _EXACT else self._best_new_term(fit, tried, rng, max_evaluations)
                if new is None:
                    break
                tried.add(new)
                fit = self._fit([*fit.terms, new]) or fit
                while len(fit.terms) > 2 and (smaller := self._drop(fit, len(fit.terms) > max_terms, new)):
                    fit = smaller
                self._note(fit, best)
            fit = fit if fit.error < _EXACT else min(best.values(), key=self._length)
            while fit := self._drop(fit, forced=True):
                self._note(fit, best)
            return [self._formula(best[count]) for count in sorted(best) if count <= max_terms + 2]

    def with_best_pair(self, start: Sequence[Term], rng: np.random.Generator) -> list[Term]:
        """Add the two moves that help most together, as exp(x) and 1/exp(x) may when neither does alone."""
        with np.errstate(all="ignore"):
            if self.ratio or (fit := self._start(start)) is None:
                return list(start)
            chosen = rng.permutation(len(self.atoms.moves))[:_PAIRED]
            rows, basis = self.atoms.move_values[chosen] * self._sides[0], fit.basis[:-1]
            new = rows - rows @ basis @ basis.T
            lengths = np.linalg.norm(new, axis=1)
            new *= np.where(lengths > 1e-7 * np.linalg.norm(rows, axis=1), 1 / lengths, 0)[:, None]
            along, cosines = new @ fit.residual[:-1], new @ new.T
            room = 1 - np.square(cosines)
            seconds = np.square(along - cosines * along[:, None]) / np.where(room > 1e-9, room, np.inf)
            gains = np.square(along)[:, None] + seconds
            # Gains near the whole error have lost their last digits, so the best few are fitted in full.
            best = np.argpartition(np.nan_to_num(gains).ravel(), -min(8, gains.size))[-8:]
            pairs = [
                [Term(self.atoms.moves[at]) for at in chosen[[*divmod(place, len(chosen))]]]
                for place in np.sort(best)
            ]
            fits = [fitted for pair in pairs if (fitted := self._fit([*fit.terms, *pair]))]
        self.evaluations += len(chosen)
        return min(fits, key=self._length, default=fit).terms

    def _start(self, terms: Sequence[Term]) -> _Fit | None:
        fit = self._fit([Term((), self.ratio)])
        for term in terms:
            if fit and fit.error >= _EXACT:
                fit = self._fit([*fit.terms, term]) or fit
        return fit

    def _length(self, fit: _Fit) -> float:
        return self._misfit(fit.error, len(fit.terms)) + sum(
            self.atoms.cost(term.powers) for term in fit.terms
        )

    def _misfit(self, error: np.ndarray | float, n_terms: int) -> np.ndarray:
        return (self.n_rows - n_terms) / 2 * np.log(np.maximum(error, _EXACT))

    def _note(self, fit: _Fit, best: dict[int, _Fit]) -> None:
        if len(fit.terms) not in best or self._length(fit) < self._length(best[len(fit.terms)]):
            best[len(fit.terms)] = fit

    def _column(self, term: Term) -> np.ndarray:
        row = self.atoms.row(term.powers)
        return np.append(row * self._sides[term.below], row.mean() * term.below)

    def _fit(self, terms: list[Term]) -> _Fit | None:
        columns = np.array([self._column(term) for term in terms])
        lengths = np.linalg.norm(columns, axis=1)
        if len(terms) >= columns.shape[1] or not 0 < lengths.min() <= lengths.max() < np.inf:
            return None
        basis, triangle = np.linalg.qr((columns / lengths[:, None]).T)
        if abs(np.diag(triangle)).min() < 1e-11:
            return None
        inverse, along = dtrtri(triangle)[0], self._goal @ basis
        coefficients, residual = inverse @ along, self._goal - basis @ along
        error = float(residual @ residual)
        without = error + np.square(coefficients) / np.square(inverse).sum(axis=1)
        return _Fit(terms, basis, residual, coefficients / lengths, error, without)

    def _drop(self, fit: _Fit, forced: bool, spared: Term | None = None) -> _Fit | None:
        """Return the fit without its least useful term, if that pays or is forced."""
        if len(fit.terms) <= 1 + self.ratio:
            return None
        costs = [-np.inf if term == spared else self.atoms.cost(term.powers) for term in fit.terms]
        count = len(fit.terms)
        changes = self._misfit(fit.without, count - 1) - self._misfit(fit.error, count) - np.array(costs)
        worst = int(np.argmin(changes))
        return self._fit(fit.terms[:worst] + fit.terms[worst + 1 :]) if forced or changes[worst] < 0 else None

    def _bases(self, fit: _Fit) -> list[Term]:
        """Return the terms that a move may multiply: the present ones, also with their pieces removed."""
        powers = [(), *(term.powers for term in fit.terms)]
        bare = [tuple(pair for pair in own if pair[0] < self.atoms.n_columns) for own in powers]
        return [
            Term(own, below)
            for own in dict.fromkeys(powers + bare)
            for below in (False, True)[: 1 + self.ratio]
        ]

    def _best_new_term(
        self, fit: _Fit, tried: set[Term], rng: np.random.Generator, max_evaluations: float
    ) -> Term | None:
        atoms, bases = self.atoms, self._bases(fit)
        if self.evaluations + (cost := len(bases) * len(atoms.moves)) > max_evaluations:
            return None
        self.evaluations += cost
        rows = np.array([atoms.row(base.powers) for base in bases])
        sided = rows * np.array([self._sides[base.below] for base in bases])
        directions = np.column_stack([fit.residual, fit.basis])
        # Every candidate's products with the residual and the basis, as one product of matrices.
        weighted = sided[None] * directions[:-1].T[:, None]
        lengths = np.square(sided) @ atoms.move_squares.T
        if self.ratio:
            means = rows * np.array([base.below for base in bases])[:, None] / rows.shape[1]
            weighted += means[None] * directions[-1, :, None, None]
            lengths += np.square(means @ atoms.move_values.T)
        products = (weighted.reshape(-1, rows.shape[1]) @ atoms.move_values.T).reshape(-1, *lengths.shape)
        new = lengths - np.einsum("kbm,kbm->bm", products[1:], products[1:])
        gains = np.where(new > 1e-13 * lengths, np.square(products[0]) / new, 0)
        gains = np.nan_to_num(gains, posinf=0).ravel()
        count = min(_SHORTLIST + len(tried) // 2, len(gains))
        shortlist = {}
        for at in np.sort(np.argpartition(gains, -count)[-count:]).tolist():
            base, move = bases[at // len(atoms.moves)], atoms.moves[at % len(atoms.moves)]
            if gains[at] > 0 and (term := Term(_times(base.powers, move), base.below)) not in tried:
                error = max(fit.error - gains[at], 1e-9 * fit.error)
                shortlist[term] = self._misfit(error, len(fit.terms)) + atoms.cost(term.powers) + rng.gumbel()
        return min(shortlist, key=shortlist.__getitem__, default=None)

    def _formula(self, fit: _Fit) -> Program:
        pairs = list(zip(fit.terms, fit.coefficients.tolist(), strict=True))
        above = self.atoms.formula((term.powers, c * self.unit) for term, c in pairs if not term.below)
        if not self.ratio:
            return above
        return above / self.atoms.formula((term.powers, c) for term, c in pairs if term.below)


def _times(first: Powers, second: Powers) -> Powers:
    total: Counter[int] = Counter(dict(first))
    total.update(dict(second))
    return tuple(sorted(pair for pair in total.items() if pair[1]))
