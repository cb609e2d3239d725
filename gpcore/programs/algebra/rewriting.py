"""Formulas rewritten as a scientist would write them, by way of their normal form."""

import contextlib
from collections.abc import Iterator
from functools import cache

import numpy as np

from gpcore.programs.algebra.identities import equal_forms
from gpcore.programs.algebra.idioms import with_half_angles, with_ratios_under_roots
from gpcore.programs.algebra.normal_form import (
    BRACKET,
    CALL,
    COLUMN,
    Factor,
    Sum,
    added,
    as_term,
    expanded,
    number,
)
from gpcore.programs.algebra.normalising import Algebra
from gpcore.programs.algebra.shortening import Shortener
from gpcore.programs.algebra.writing import Writer
from gpcore.programs.program import Program
from gpcore.programs.ranges import value_range

_NUDGE = 1 + 2.0**-30  # takes a number off the list of simple ones, so that it is fitted
_UNWRITABLE = ArithmeticError, ValueError, RecursionError  # a constant overflows, or the formula is too large
_TAKE_A_PHASE = {"sin", "cos", "tanh"}


class Rewriter:
    """Rewrites that keep a formula's values on the rows of X, to rounding. Callers should check that.

    With a `domain`, whose two rows are its least and greatest corner, they keep the values all over it.
    """

    def __init__(self, X: np.ndarray, domain: np.ndarray | None = None, keeps_groups: bool = False) -> None:
        self._X, self._domain = X, domain
        self._algebra = Algebra(cache(self._sign), keeps_groups)
        self._writer = Writer(self._algebra.operators)
        self._shortest = Shortener(self._writer, self._algebra.sign).shortest

    def plain(self, program: Program) -> Program:
        """Merge like terms, like factors and constants."""
        with contextlib.suppress(*_UNWRITABLE):
            return self._writer.sum(self._algebra.form_of(program))
        return program

    def forms(self, program: Program) -> list[Program]:
        """Return each of the formula's `equal_forms`, as short as it gets."""
        with contextlib.suppress(*_UNWRITABLE):
            writings = dict.fromkeys([program, *_with_exponentials(program)])
            forms = [form for each in writings for form in equal_forms(self._algebra.form_of(each))]
            return list(
                dict.fromkeys(self._writer.sum(self._shortest(form)) for form in dict.fromkeys(forms))
            )
        return [program]

    def as_printed(self, program: Program) -> Program:
        """Return the formula as a textbook would have it, which may take a few more nodes."""
        with contextlib.suppress(*_UNWRITABLE):
            form = self._shortest(self._algebra.form_of(program))
            if (styled := with_ratios_under_roots(form, self._algebra.sign)) != form:
                program = self._writer.sum(styled)
        return with_half_angles(program)

    def loosened(self, program: Program, everywhere: bool = False) -> Program:
        """Give every term a coefficient to fit; if `everywhere`, also exponents, phases and offsets."""
        with contextlib.suppress(*_UNWRITABLE):
            return self._writer.sum(self._loosen(self._algebra.form_of(program), everywhere))
        return program

    def terms(self, program: Program, expand: bool = False) -> list[Program]:
        """Return the terms of a sum, without their coefficients or a constant term."""
        with contextlib.suppress(*_UNWRITABLE):
            form = self._algebra.form_of(program)
            return [
                self._writer.term(product, 1.0)
                for product, _ in (expanded(form) if expand else form)
                if product
            ]
        return [program]

    def summands(self, program: Program) -> list[Program]:
        """Return the terms of a sum, each with its coefficient."""
        with contextlib.suppress(*_UNWRITABLE):
            return [self._writer.term(*pair) for pair in self._algebra.form_of(program)]
        return [program]

    def factors(self, program: Program) -> list[Program]:
        """Return the factors of a product, without their exponents."""
        with contextlib.suppress(*_UNWRITABLE):
            return [self._writer.factor(factor) for factor, _ in as_term(self._algebra.form_of(program))[0]]
        return [program]

    def monomial(self, program: Program) -> Program:
        """Return the powers of columns that multiply the whole formula."""
        with contextlib.suppress(*_UNWRITABLE):
            product = as_term(self._algebra.form_of(program))[0]
            return self._writer.term(tuple(pair for pair in product if pair[0][0] == COLUMN), 1.0)
        return Program.constant(1)

    def nonlinear_parts(self, program: Program) -> list[Program]:
        """Return every call and bracket in the formula, at any depth."""

        def parts(form: Sum) -> Iterator[Factor]:
            for factor in (factor for product, _ in form for factor, _ in product if factor[0] != COLUMN):
                yield factor
                for inner in factor[1 + (factor[0] == CALL) :]:
                    yield from parts(inner)

        with contextlib.suppress(*_UNWRITABLE):
            return [*map(self._writer.factor, dict.fromkeys(parts(self._algebra.form_of(program))))]
        return []

    def _sign(self, factor: Factor) -> int:
        if self._domain is not None:
            values = np.array(value_range(self._writer.factor(factor), self._domain[:1], self._domain[1:]))
        else:
            values = self._X[:, factor[1]] if factor[0] == COLUMN else self._writer.factor(factor)(self._X)
        return 1 if values.min() >= 0 else -1 if values.max() <= 0 else 0

    def _loosen(self, form: Sum, everywhere: bool, offset: bool = False) -> Sum:
        def loose(factor: Factor, power: float) -> tuple[Factor, float]:
            free = everywhere and factor[:2] != (CALL, "exp") and self._algebra.sign(factor) > 0
            if factor[0] == BRACKET:
                factor = BRACKET, self._loosen(factor[1], everywhere, everywhere)
            elif factor[0] == CALL:
                phase = everywhere and factor[1] in _TAKE_A_PHASE
                factor = *factor[:2], *(self._loosen(argument, everywhere, phase) for argument in factor[2:])
            return factor, power * _NUDGE if free else power

        terms = tuple(
            (tuple(loose(*pair) for pair in product), c * _NUDGE**at)
            for at, (product, c) in enumerate(form, 1)
        )
        return added(terms, number(1e-12)) if offset and form and form[0][0] else terms


def _with_exponentials(program: Program) -> Iterator[Program]:
    """Write out a tanh: a logistic or Planck's law is a tanh in disguise."""
    for at, part in enumerate(program.subtrees()):
        if part.operator and part.operator.name == "tanh":
            growth = Program.apply("exp", 2 * part.children[0])
            yield program.replace(at, 1 - 2 / (growth + 1))
            yield program.replace(at, 1 / (1 + 2 / (growth - 1)))
            return
