"""The two symbolic rules. Each drops the claims that many digits refute, and tries to prove the rest."""

import math
from collections.abc import Iterator

import sympy
from sympy import Expr

from benchmarks.recovery.algebra import simplifications, to_sympy
from benchmarks.recovery.constants import as_fitted, as_written, round_like_srbench, snapped_differences
from benchmarks.recovery.domain import Domain
from benchmarks.recovery.question import Question, Verdict


def decide(question: Question) -> Verdict:
    rule = _strict if question.rule == "strict" else _srbench
    return rule(question, Domain(question.problem))


def _strict(question: Question, domain: Domain) -> Verdict:
    """The model equals the truth, once its fitted constants have moved by no more than the tolerance."""
    verdict: Verdict = "no"
    for difference in _differences(question, domain):
        if not domain.is_nonzero(difference):
            if any(form == 0 for form in simplifications(difference, domain)):
                return "yes"
            verdict = "undecided"
    return verdict


def _differences(question: Question, domain: Domain) -> Iterator[Expr]:
    truth = to_sympy(question.problem.truth, domain, as_written)
    yield to_sympy(question.model, domain, as_written) - truth
    model = to_sympy(question.model, domain, as_fitted)
    if model.has(sympy.Float):
        yield from snapped_differences(model, truth, domain, question.tolerance)


def _srbench(question: Question, domain: Domain) -> Verdict:
    """After rounding, the model varies, and its difference from the truth or ratio to it is constant."""
    model, truth = (
        round_like_srbench(to_sympy(formula, domain, as_fitted, pi=sympy.Float(math.pi)))
        for formula in (question.model, question.problem.truth)
    )
    if model.has(sympy.zoo, sympy.nan) or not domain.varies(model):
        return "no"
    verdict: Verdict = "no"
    for comparison in (model - truth, model / truth):
        if not domain.varies(comparison):
            if any(form.is_number for form in simplifications(comparison, domain)):
                return "yes"
            verdict = "undecided"
    return verdict
