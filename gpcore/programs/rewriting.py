"""Formulas rewritten as a scientist would write them, by way of their normal form."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from functools import cache, reduce

import numpy as np

from gpcore.programs.identities import equal_forms
from gpcore.programs.normal_form import (
    BRACKET,
    CALL,
    COLUMN,
    Algebra,
    Factor,
    Product,
    Sum,
    added,
    as_term,
    common_factors,
    divided,
    expanded,
    joined,
    multiplied,
    number,
    raised,
    scaled,
    term,
)
from gpcore.programs.program import Program
from gpcore.programs.simple_numbers import COSTS, FRACTIONS

_NUDGE = 1 + 2.0**-30  # takes a number off the list of simple ones, so that it is fitted
_UNWRITABLE = ArithmeticError, ValueError, RecursionError  # a constant overflows, or the formula is too large
_TAKE_A_PHASE = {"sin", "cos", "tanh"}


class Rewriter:
    """Rewrites that keep a formula's values on the rows of X, to rounding. Callers should check that."""

    def __init__(self, X: np.ndarray) -> None:
        self._X = X
        self._algebra = Algebra(cache(self._sign))
        self._written = cache(self._write_sum)
        self._shortest = cache(self._shorten)

    def plain(self, program: Program) -> Program:
        """Merge like terms, like factors and constants."""
        with contextlib.suppress(*_UNWRITABLE):
            return self._written(self._algebra.form_of(program))
        return program

    def forms(self, program: Program) -> list[Program]:
        """Return each of the formula's `equal_forms`, as short as it gets."""
        with contextlib.suppress(*_UNWRITABLE):
            form = self._algebra.form_of(program)
            forms = equal_forms(form)
            return list(dict.fromkeys(self._written(self._shortest(form)) for form in dict.fromkeys(forms)))
        return [program]

    def loosened(self, program: Program, everywhere: bool = False) -> Program:
        """Give every term a coefficient to fit; if `everywhere`, also exponents, phases and offsets."""
        with contextlib.suppress(*_UNWRITABLE):
            return self._written(self._loosen(self._algebra.form_of(program), everywhere))
        return program

    def terms(self, program: Program, expand: bool = False) -> list[Program]:
        """Return the terms of a sum, without their coefficients or a constant term."""
        with contextlib.suppress(*_UNWRITABLE):
            form = self._algebra.form_of(program)
            return [
                self._write_term(product, 1.0)
                for product, _ in (expanded(form) if expand else form)
                if product
            ]
        return [program]

    def summands(self, program: Program) -> list[Program]:
        """Return the terms of a sum, each with its coefficient."""
        with contextlib.suppress(*_UNWRITABLE):
            return [self._write_term(*pair) for pair in self._algebra.form_of(program)]
        return [program]

    def factors(self, program: Program) -> list[Program]:
        """Return the factors of a product, without their exponents."""
        with contextlib.suppress(*_UNWRITABLE):
            return [self._write_factor(factor) for factor, _ in as_term(self._algebra.form_of(program))[0]]
        return [program]

    def monomial(self, program: Program) -> Program:
        """Return the powers of columns that multiply the whole formula."""
        with contextlib.suppress(*_UNWRITABLE):
            product = as_term(self._algebra.form_of(program))[0]
            return self._write_term(tuple(pair for pair in product if pair[0][0] == COLUMN), 1.0)
        return Program.constant(1)

    def nonlinear_parts(self, program: Program) -> list[Program]:
        """Return every call and bracket in the formula, at any depth."""

        def parts(form: Sum) -> Iterator[Factor]:
            for factor in (factor for product, _ in form for factor, _ in product if factor[0] != COLUMN):
                yield factor
                for inner in factor[1 + (factor[0] == CALL) :]:
                    yield from parts(inner)

        with contextlib.suppress(*_UNWRITABLE):
            return [*map(self._write_factor, dict.fromkeys(parts(self._algebra.form_of(program))))]
        return []

    def _sign(self, factor: Factor) -> int:
        values = self._X[:, factor[1]] if factor[0] == COLUMN else self._write_factor(factor)(self._X)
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

    def _shorten(self, form: Sum) -> Sum:
        """Shorten what is inside each factor, then each term, and then the sum."""
        products = [
            joined(tuple((self._shortest_factor(f), power) for f, power in product)) for product, _ in form
        ]
        return self._grouped(
            added(*(self._gauged(product, c) for product, (_, c) in zip(products, form, strict=True)))
        )

    def _grouped(self, form: Sum) -> Sum:
        """Take the commonest factor out of the terms that share it, if that is shorter."""
        if len(form) < 2:
            return form
        choices = [form]
        counts = Counter((factor, power > 0) for product, _ in form for factor, power in product)
        [((factor, above), count)] = counts.most_common(1)
        if count > 1:
            inside = tuple(t for t in form if any(f == factor and (p > 0) == above for f, p in t[0]))
            shared = ((factor, min((dict(product)[factor] for product, _ in inside), key=abs)),)
            group = multiplied(term(shared, 1.0), self._grouped(divided(inside, shared)))
            choices.append(
                added(self._gauged(*as_term(group)), self._grouped(tuple(t for t in form if t not in inside)))
            )
        return min(choices, key=self._length)

    def _gauged(self, product: Product, coefficient: float) -> Sum:
        best = product, coefficient
        for pair in product:
            if pair[0][0] == BRACKET and pair in best[0]:
                best = min([best, *self._regauged(*best, *pair)], key=lambda choice: self._length((choice,)))
        return term(*best)

    def _shortest_factor(self, factor: Factor) -> Factor:
        if factor[0] == BRACKET:
            return BRACKET, min(map(self._shortest, (factor[1], expanded(factor[1]))), key=self._length)
        return factor if factor[0] == COLUMN else (*factor[:2], *map(self._shortest, factor[2:]))

    def _regauged(
        self, product: Product, coefficient: float, bracket: Factor, power: float
    ) -> Iterator[tuple[Product, float]]:
        """Move factors between a bracket and the rest of its product: a*(1 + b/a) for a + b."""
        inner, others = bracket[1], tuple(pair for pair in product if pair[0] != bracket)
        if not 1 < len(inner) <= 5:
            return
        for divisor, size in [(common_factors(inner), 1.0), *inner, *(((), size) for _, size in inner)]:
            if power.is_integer() or all(self._algebra.sign(factor) > 0 for factor, _ in divisor):
                size = size if power.is_integer() else abs(size)
                moved = (BRACKET, scaled(divided(inner, divisor), 1 / size)), power
                yield joined(others, raised(divisor, power), (moved,)), coefficient * size**power
        if abs(power) == 1:
            yield joined(others, (((BRACKET, scaled(inner, coefficient**power)), power),)), 1.0
        for other, other_power in others:
            if other[0] == BRACKET and other_power == power:
                both = expanded(((joined(((bracket, 1.0), (other, 1.0))), 1.0),))
                yield (
                    joined(product, ((bracket, -power), (other, -power), ((BRACKET, both), power))),
                    coefficient,
                )

    def _length(self, form: Sum) -> float:
        """Return the size, with extra for awkward numbers; ties go to fewer minus signs and columns."""
        program = self._written(form)
        constants = program.constants.tolist()
        awkward = [value for value in constants if value not in COSTS]
        long = sum(abs(float(f"{value:.6g}") - value) > 1e-10 * abs(value) for value in awkward)
        signs = sum(value < 0 for value in constants)
        return (
            program.size
            + 1.5 * len(awkward)
            + 2 * long
            + 0.1 * signs
            + 0.01 * (program.size - len(constants))
        )

    def _write_sum(self, form: Sum) -> Program:
        if not form:
            return Program.constant(0)
        sizes = {abs(coefficient) for _, coefficient in form}
        if len(form) > 1 and len(sizes) == 1 and sizes != {1}:  # 0.3*(x - y)
            size = max(coefficient for _, coefficient in form)
            return self._write_term(
                (((BRACKET, tuple((product, c / size) for product, c in form)), 1.0),), size
            )
        (product, coefficient), *rest = sorted(form, key=lambda term: (term[1] < 0, not term[0]))
        total = self._write_term(product, coefficient)
        for product, coefficient in rest:
            total = Program.apply(
                "add" if coefficient > 0 else "sub", total, self._write_term(product, abs(coefficient))
            )
        return total

    def _write_term(self, product: Product, coefficient: float) -> Program:
        above: list[Program] = []
        below: list[Program] = []
        rooted = tuple(pair for pair in product if abs(pair[1]) == 0.5)
        for factor, power in product:
            if abs(power) != 0.5:
                side = below if power < 0 else above
                side.append(_power(self._write_factor(factor), abs(power)))
        if rooted:
            on_top = any(power > 0 for _, power in rooted)
            root = Program.apply("sqrt", self._write_term(raised(rooted, 2 if on_top else -2), 1.0))
            (above if on_top else below).append(root)
        if coefficient in FRACTIONS:
            coefficient, below = (
                FRACTIONS[coefficient][0],
                [Program.constant(FRACTIONS[coefficient][1]), *below],
            )
        if coefficient == -1 and above:
            above[0] = -above[0]
        elif coefficient != 1 or not above:
            above.insert(0, Program.constant(coefficient))
        numerator = reduce(Program.__mul__, above)
        return numerator / reduce(Program.__mul__, below) if below else numerator

    def _write_factor(self, factor: Factor) -> Program:
        if factor[0] == COLUMN:
            return Program.variable(factor[1])
        if factor[0] == BRACKET:
            return self._written(factor[1])
        return Program.apply(self._algebra.operators[factor[1]], *map(self._written, factor[2:]))


def _power(base: Program, exponent: float) -> Program:
    if exponent in (2, 3):
        return Program.apply("square" if exponent == 2 else "cube", base)
    return base if exponent == 1 else base**exponent
