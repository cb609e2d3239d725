"""Stages that evolve one program under a readout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from gpcore import (
    Elite,
    Generational,
    Grammar,
    LevenbergMarquardt,
    Mutations,
    Nesting,
    Population,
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
from rgp.discovery.constrained import ConstrainedObjective
from rgp.discovery.policy import (
    EFFORTS,
    EVEN,
    FEW_ROWS,
    MOSTLY,
    PROGRAM_SIZES,
    PROMISES,
    ROOM_TO_GROW,
    SELDOM,
)
from rgp.discovery.view import View
from rgp.injection import Injection
from rgp.pool import Pool

_REFINED = 8  # formulas of the hall of fame
_FIRST_SIZE = 9  # the most for a first program that has no coefficients to hold
_MOST_PARSIMONY = 3  # about twice the nats of a node, as a share of the squared error for one row
_FAMILIES = [("sin", "cos"), ("exp",), ("log",), ("sqrt",), ("tanh",), ("pow",)]
_WAVES = ("sin", "cos", "tanh")
# Laws rarely nest these, while approximations of laws do all the time.
_UNLIKELY = Nesting({**dict.fromkeys(_WAVES, _WAVES), "log": ("log", *_WAVES), "pow": ("pow",)})
# Where constants are fitted, small additions pay; but without noise, term after term only approximates.
_UNFITTED, _FITTED = Mutations(insert=1.5, constant=0), Mutations(insert=1.5, constant=0.5, coefficient=0.4)


def affine(view: View) -> list[Program]:
    return evolve_under(view, Readout())


def transformed(view: View) -> list[Program]:
    """1/y, y**2 or exp(y) as a line in the program."""
    return evolve_under(view, Readout(view.any_scale("reciprocal", "reciprocal", "square", "square", "exp")))


def power(view: View) -> list[Program]:
    """A power law in the inputs, times a power of the program."""
    return evolve_under(view, Readout("log", _free_powers(view), as_factor=True))


def exponential(view: View) -> list[Program]:
    """A power law in the inputs, times the exponential of the program."""
    return evolve_under(view, Readout("log", _free_powers(view)))


def factor(view: View) -> list[Program]:
    """One more factor for a known formula, or a better one in place of one of its own."""
    known = [part for part in view.rewriter.factors(view.base) if part.size > 1]
    known += [piece for piece in view.pool.exploitation if view.chance(SELDOM)]
    kept, dropped = _split(known, view.rng)
    return evolve_under(
        view, Readout("log", [*view.variables, *kept], as_factor=view.chance(MOSTLY)), dropped
    )


def term(view: View) -> list[Program]:
    """One more term for a known formula, which may be a multiple of one of its own."""
    kept, dropped = _split(view.rewriter.terms(view.base, expand=view.chance(SELDOM)), view.rng)
    carrier = None
    if (known := kept + dropped) and view.chance(EVEN):
        carrier = known[view.rng.integers(len(known))]
        if carrier in dropped:  # keep its simple factors, and look for the rest again
            carrier = view.rewriter.monomial(carrier)
    return evolve_under(view, Readout("linear", kept, carrier=carrier), dropped)


def refine(view: View) -> list[Program]:
    """Whole formulas from the hall of fame, bred with one another."""
    return evolve_under(view, Readout(), [view.base, *view.elites(_REFINED)])


def _free_powers(view: View) -> list[Program]:
    """Free exponents let wrong programs fit too, so a view that has a carrier may go without them."""
    return [] if view.coordinates.carrier.size > 1 and view.chance(SELDOM) else view.variables


def _split(parts: list[Program], rng: np.random.Generator) -> tuple[list[Program], list[Program]]:
    """Set aside one part, or sometimes none."""
    at = int(rng.integers(len(parts) + 1))
    return parts[:at] + parts[at + 1 :], parts[at : at + 1]


def evolve_under(view: View, readout: Readout, guesses: Sequence[Program] = ()) -> list[Program]:
    objective = ReadoutObjective(view.data, readout, view.coordinates.anchor, view.breeding.dtype)
    if objective.losses(Population(view.variables)).min() == np.inf and not readout.as_factor:
        return []  # the readout itself is not finite on these rows
    objective = ConstrainedObjective(view, readout) if view.constraints else objective
    run = resume(Run(objective, _strategy(view, guesses), view.rng), view.budget, observers=view.observers)
    view.work, view.stop_reason = run.work, run.stop_reason
    programs = _worthwhile([*run.front], len(view.data))
    return [formula for program in programs for formula in objective.models(program)]


def _worthwhile(front: list[Elite], n_rows: int) -> list[Program]:
    """Return the programs that are best at some price for a node, smallest first."""
    sizes = np.array([elite.program.size for elite in front])
    losses = np.log([max(elite.loss, 1e-26) for elite in front])
    chosen = {int(np.argmin(losses + price * sizes)) for price in np.geomspace(2 / n_rows, 1, 4) if front}
    return [front[at].program for at in sorted(chosen)]


def _strategy(view: View, guesses: Sequence[Program]) -> Strategy:
    """Return a strategy that suits the stage, but for the parts that the user chose."""
    rng, breeding = view.rng, view.breeding
    base, given = breeding.strategy, breeding.given
    room = max((guess.size + ROOM_TO_GROW * (1 + view.is_noisy) for guess in guesses), default=0)
    room = base.grammar.max_size if "initializer" in given else room
    grammar = _grammar(view, max(int(rng.integers(*PROGRAM_SIZES)), room))
    # Stages cost about the same, whatever their rows and fitting.
    effort = rng.choice(EFFORTS) / (1 + view.fits_constants) * min(1.0, (FEW_ROWS / len(view.data)) ** 0.5)
    n_elites = base.survival_rule.elites if isinstance(base.survival_rule, Generational) else 0
    population_size = max(int(base.population_size * effort), min(base.population_size, 50), n_elites + 1)
    guesses = list(compress(guesses, grammar.within_limits(guesses)))
    copies = max(1, population_size // (10 * len(guesses) or 1))  # a tenth of the population
    selection, tuner = base.selection, base.tuner if view.fits_constants else None
    if isinstance(selection, Tournament) and "selection" not in given:
        evidence = min(view.n_rows, len(view.data) * (4 if view.is_noisy else 1))  # a row may stand for many
        selection = replace(selection, parsimony=rng.uniform(0, _MOST_PARSIMONY) / evidence)
    if isinstance(tuner, LevenbergMarquardt) and "tuner" not in given:
        steps = tuner.steps * (1 if view.is_noisy else 2)
        tuner = replace(tuner, steps=steps, tolerance=PROMISES[view.is_noisy], max_rows=len(view.data))
    small = SizeTargeted(1, ROOM_TO_GROW if view.fits_constants else _FIRST_SIZE)
    hosts = base.initializer if "initializer" in given else small
    pool = view.pool if view.chance(EVEN) else Pool()  # the parts of a close fit lead back to it
    injection = Injection(pool, breeding.pool, hosts, breeding.initial_candidates)
    return Strategy(
        grammar,
        population_size=population_size,
        initializer=WithGuesses(guesses * copies, injection),
        selection=selection,
        variation=base.variation if "variation" in given else _variation(view),
        tuner=tuner,
        survival=base.survival_rule,
        hall_of_fame_size=0,
    )


def _variation(view: View) -> TreeVariation:
    term = _FITTED.insert if view.is_noisy else _FITTED.coefficient * view.chance(EVEN)
    mutations = replace(_FITTED, term=term) if view.fits_constants else _UNFITTED
    return TreeVariation(crossover=EVEN, mutation=MOSTLY, inner_bias=0, mutations=mutations)


def _grammar(view: View, max_size: int) -> Grammar:
    """Return a part of the user's grammar, since fewer operators make a smaller space to search."""
    grammar, fits = view.breeding.strategy.grammar, view.fits_constants
    left_out = {name for family in _FAMILIES if view.chance(EVEN) for name in family}
    left_out |= {"pow"} if not fits and view.chance(MOSTLY) else set()
    constants = grammar.constants and (1.0, 1.0)
    if fits and grammar.constants:
        spread = 5 if view.chance(SELDOM) else 1  # fitting finds a frequency only from nearby
        constants = spread * grammar.constants[0], spread * grammar.constants[1]
    kept = [
        operator for operator in grammar.members if operator.name not in left_out or not operator.is_builtin
    ]
    return Grammar(
        len(view.variables),
        kept or grammar.members,
        constants=constants,
        constant_share=SELDOM * (1.5 if fits else 0.5),
        coefficient_share=EVEN * fits,
        max_size=min(max_size, grammar.max_size),
        max_depth=grammar.max_depth,
        nesting=grammar.nesting or _UNLIKELY,
    )
