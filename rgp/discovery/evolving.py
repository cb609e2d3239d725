"""Stages that evolve one program under a readout."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpcore import (
    Grammar,
    LevenbergMarquardt,
    Mutations,
    Nesting,
    Program,
    Readout,
    ReadoutObjective,
    Run,
    SizeTargeted,
    Strategy,
    Tournament,
    TreeVariation,
    WithGuesses,
    resume,
)
from rgp.discovery.task import Task
from rgp.injection import Injection
from rgp.pool import Pool

_ALWAYS = {"add", "sub", "mul", "div", "square"}
_FAMILIES = [("sin", "cos"), ("exp",), ("log",), ("sqrt",), ("tanh",), ("pow",)]
_WAVES = ("sin", "cos", "tanh")
# Laws rarely nest these, while approximations of laws do all the time.
_UNLIKELY = dict.fromkeys(_WAVES, _WAVES) | {"log": ("log", "sin", "cos", "tanh"), "pow": ("pow",)}


# Without noise the right formula gains orders of magnitude, so only steps that promise much are taken.
_CLEAN_TUNING: dict[str, Any] = {"tolerance": 0.15, "steps": 6}
_NOISY_TUNING: dict[str, Any] = {"tolerance": 5e-3}


def affine(task: Task) -> list[Program]:
    return evolve_under(task, Readout())


def transformed(task: Task) -> list[Program]:
    """1/y or y**2 as a line in the program."""
    scales = task.scales("reciprocal", "square")
    return evolve_under(task, Readout(scales[task.rng.integers(len(scales))]) if scales else Readout())


def power(task: Task) -> list[Program]:
    """A power law in the inputs, times a power of the program."""
    return evolve_under(task, Readout("log", task.variables, as_factor=True))


def exponential(task: Task) -> list[Program]:
    """A power law in the inputs, times the exponential of the program."""
    return evolve_under(task, Readout("log", task.variables))


def factor(task: Task) -> list[Program]:
    """One more factor for a known formula, or a better one in place of one of its own."""
    known = [part for part in task.rewriter.factors(task.context) if part.size > 1]
    known += [piece for piece in task.pool.exploitation if task.rng.random() < 0.15]
    kept, dropped = _split(known, task.rng)
    return evolve_under(
        task, Readout("log", [*task.variables, *kept], as_factor=task.rng.random() < 0.8), dropped
    )


def term(task: Task) -> list[Program]:
    """One more term for a known formula, which may be a multiple of one of its own."""
    kept, dropped = _split(task.rewriter.terms(task.context, expand=task.rng.random() < 0.3), task.rng)
    carrier = None
    if (known := kept + dropped) and task.rng.random() < 0.5:
        carrier = known[task.rng.integers(len(known))]
        if carrier in dropped:  # keep its simple factors, and look for the rest again
            carrier = task.rewriter.monomial(carrier)
    return evolve_under(task, Readout("linear", kept, carrier=carrier), dropped)


def refine(task: Task) -> list[Program]:
    """Whole formulas from the hall of fame, bred with one another."""
    return evolve_under(task, Readout(), [task.context, *task.elites], tuned=True)


def _split(parts: list[Program], rng: np.random.Generator) -> tuple[list[Program], list[Program]]:
    """Set aside one part, or sometimes none."""
    at = int(rng.integers(len(parts) + 1))
    return parts[:at] + parts[at + 1 :], parts[at : at + 1]


def evolve_under(
    task: Task, readout: Readout, guesses: list[Program] | None = None, tuned: bool | None = None
) -> list[Program]:
    tuned = task.strategy.tuner is not None and (tuned or task.tuned)
    objective = ReadoutObjective(task.view.data, readout, task.view.anchor)
    if not np.isfinite(objective.losses(task.constant_population)).all():
        return []
    strategy = _strategy(task, tuned, guesses or [])
    run = Run(objective, strategy, task.rng)
    try:
        resume(run, task.budget, observers=task.observers)
    finally:
        task.spend(run.work, run.stop_reason)
    programs = _worthwhile([*run.front], len(task.view.data))
    task.found += programs[-1:]
    return [formula for program in programs for formula in objective.models(program)]


def _worthwhile(front: list[tuple[Program, float]], n_rows: int) -> list[Program]:
    """Return the programs that are best at some price for a node, smallest first."""
    if not front:
        return []
    sizes, losses = (
        np.array([program.size for program, _ in front]),
        np.log([max(loss, 1e-26) for _, loss in front]),
    )
    chosen = {int(np.argmin(losses + price * sizes)) for price in (1.0, 0.3, 0.1, 0.03, 2 / n_rows)}
    return [front[at][0] for at in sorted(chosen)]


def _strategy(task: Task, tuned: bool, guesses: list[Program]) -> Strategy:
    rng, base, n_rows = task.rng, task.strategy, len(task.view.data)
    largest = max((guess.size for guess in guesses), default=0)
    grammar = _grammar(task, tuned, max(int(rng.integers(12, 32)), largest + 12))
    pool = Pool(*(tuple(piece for piece in part if piece.size < grammar.max_size) for part in task.pool))
    initializer = Injection(pool, task.settings, SizeTargeted(1, 13 if tuned else 9))
    guesses = [guess for guess, fits in zip(guesses, grammar.within_limits(guesses), strict=True) if fits]
    # Stages cost about the same, whatever their rows and tuning.
    effort = (1.2 if tuned else 2.0) * min(1.0, (64 / n_rows) ** 0.5)
    population_size = max(int(base.population_size * effort), min(base.population_size, 50))
    return Strategy(
        grammar,
        population_size=population_size,
        initializer=WithGuesses(guesses * max(1, population_size // (10 * len(guesses) or 1)), initializer),
        selection=replace(base.selection, parsimony=task.parsimony)
        if isinstance(base.selection, Tournament)
        else Tournament(),
        variation=TreeVariation(
            crossover=0.5, mutation=0.7, inner_bias=0, mutations=Mutations(insert=1.5, constant=0.5 * tuned, term=tuned * rng.choice([0.3, 1.5]), coefficient=0.6 * tuned)
        ),
        tuner=replace(base.tuner, **_NOISY_TUNING if task.is_noisy else _CLEAN_TUNING)
        if tuned and isinstance(base.tuner, LevenbergMarquardt)
        else None,
        hall_of_fame_size=0,
    )


def _grammar(task: Task, tuned: bool, max_size: int) -> Grammar:
    """Return a part of the user's grammar, since fewer operators make a smaller space to search."""
    grammar, rng = task.strategy.grammar, task.rng
    left_out = {name for family in _FAMILIES if rng.random() < 0.5 for name in family} | (
        set() if tuned else {"pow"} if rng.random() < 0.7 else set()
    )
    operators = [operator for operator in grammar.members if operator.name not in left_out] or grammar.members
    spread = rng.choice([1, 1, 5])  # fitting finds a frequency only from nearby
    nesting = grammar.nesting or Nesting()
    anywhere = (
        {name: [*_UNLIKELY.get(name, ())] for name in _UNLIKELY}
        if grammar.nesting is None
        else nesting.anywhere
    )
    return Grammar(
        task.view.n_active,
        operators,
        constants=grammar.constants and ((spread * grammar.constants[0], spread * grammar.constants[1]) if tuned else (1.0, 1.0)),
        coefficient_share=0.6 * tuned,
        constant_share=0.3 if tuned else 0.12,
        max_size=min(max_size, grammar.max_size),
        max_depth=grammar.max_depth,
        nesting=Nesting(anywhere, nesting.directly),
    )


KINDS: dict[str, Callable[[Task], list[Program]]] = {
    kind.__name__: kind for kind in (affine, transformed, power, exponential, factor, term, refine)
}
