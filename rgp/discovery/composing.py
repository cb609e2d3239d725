"""Stages that compose a formula from pieces by sparse regression."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from gpcore import Atoms, Grammar, Program, Scale, SparseSearch, off_scale, on_scale
from rgp.discovery.task import Task
from rgp.enumeration import enumeration_of

_MOST_PIECES = 400
_STEPS = 30


def sum_(task: Task) -> list[Program]:
    return _exact_polynomial(task, "linear") or _walk(task, "linear")


def transformed_sum(task: Task) -> list[Program]:
    """A sparse sum for y**2, 1/y, log(y) or exp(y)."""
    exact = (_exact_polynomial(task, scale) for scale in task.scales("square", "log", "exp"))
    return next(filter(None, exact), None) or _walk(
        task, task.any_scale("square", "square", "reciprocal", "log", "exp")
    )


def ratio(task: Task) -> list[Program]:
    """A ratio of sparse sums, for y or now and then for y**2."""
    scale = task.any_scale("square") if task.rng.random() < 0.25 else "linear"
    return _exact_polynomial(task, scale, is_ratio=True) or _walk(task, scale, is_ratio=True)


def _exact_polynomial(task: Task, scale: Scale, is_ratio: bool = False) -> list[Program]:
    """Try all low powers at once: they are so alike that a greedy walk can miss the right ones."""
    data = task.view.data
    if task.is_noisy or len(task.variables) > 4 or len(data) < 8:
        return []
    atoms = Atoms(data.X, [], [1])
    search = SparseSearch(atoms, *on_scale(data, scale), is_ratio)
    formulas = search.exact_formulas(atoms.polynomial(min(len(data) - 4, 36), is_ratio))
    return [off_scale(formula, scale, data) for formula in formulas]


def _walk(task: Task, scale: Scale, is_ratio: bool = False) -> list[Program]:
    data, rng = task.view.data, task.rng
    divides = task.may_use("div") and rng.random() > (0.6 if data.X.min() < 0 else 0.15)
    exponents = [
        1,
        2,
        *[-1, -2] * divides,
        *[0.5, -0.5] * (task.may_use("sqrt", "div") and rng.random() < 0.25),
    ]
    atoms = Atoms(data.X, _pieces(task), exponents)
    search = SparseSearch(
        atoms, *on_scale(data, scale, task.view.anchor), is_ratio, task.n_rows * rng.choice([1, 4])
    )
    max_terms = min(int(rng.choice([6, 9, 12])), max(len(data) - 6, 3))
    start = atoms.polynomial(1 + len(task.variables), False) if task.is_noisy else []
    if not task.is_noisy and not is_ratio and rng.random() < 0.6:
        start = search.with_best_pair(
            atoms.polynomial(int(rng.choice([1, 1 + len(task.variables), 4])), False), rng
        )
    formulas = search.formulas(start, max_terms, _STEPS, rng, task.budget.max_evaluations or math.inf)
    task.work.evaluations += search.evaluations
    return [off_scale(formula, scale, data) for formula in formulas]


def _pieces(task: Task) -> list[Program]:
    """Draw the atoms besides the inputs. A small set is searched more surely than all of them at once."""
    if task.strategy.tuner is not None and task.rng.random() < 0.3:
        return _at_random_rates(task)
    draw, pieces = task.rng.random(), []
    if 0.3 < draw < 0.75:
        formulas = [task.context, *task.elites, *task.pool.exploitation]
        pieces += [
            part for formula in formulas for part in task.rewriter.nonlinear_parts(formula) if part.size <= 16
        ]
    return pieces + (_enumerated(task, of_pairs=draw > 0.62) if draw > 0.5 else [])


def _enumerated(task: Task, of_pairs: bool) -> list[Program]:
    """Return functions of each input, and perhaps of each tree of three nodes."""
    members, rng = task.strategy.grammar.members, task.rng
    functions = [
        operator
        for operator in members
        if operator.arity == 1 and operator.name not in ("square", "cube", "neg")
        if operator.name in ("sin", "cos") or rng.random() < 0.4
    ]
    arithmetic = [operator for operator in members if operator.name in ("add", "sub", "mul", "div")]
    pairs = []
    if of_pairs and arithmetic:
        trees = enumeration_of(Grammar(len(task.variables), arithmetic, constants=(1, 1), max_size=3), (3, 3))
        pairs = [
            trees[at] for at in rng.permutation(len(trees))[: _MOST_PIECES // (1 + len(functions))].tolist()
        ]
    sums = [tree for tree in pairs if tree.operator and tree.operator.name in ("add", "sub")]
    calls = [
        Program.apply(function, argument) for function in functions for argument in task.variables + pairs
    ]
    decays = [Program.apply("exp", -variable) for variable in task.variables if task.may_use("exp")]
    return sums + calls + decays


def _at_random_rates(task: Task) -> list[Program]:
    """Return functions of one input at many scales. Fitting later moves a near miss to the right one."""
    rng, X = task.rng, abs(task.view.data.X)
    allowed = [name for name in ("exp", "exp", "sin", "cos", "tanh", "log", "add") if task.may_use(name)]
    names = rng.choice(allowed or ["add"], 3).tolist()
    largest, typical, pieces = X.max(axis=0), np.median(X, axis=0), []
    for column in rng.integers(X.shape[1], size=min(75 * X.shape[1], _MOST_PIECES // 2)).tolist():
        name, x, unit = names[rng.integers(3)], task.variables[column], largest[column]
        if name == "exp" and task.may_use("div") and rng.random() < 0.3:
            x, unit = 1 / x, 1 / typical[column]
        if 1e-150 < abs(rate := rng.choice([-1, 1]) * np.exp(rng.uniform(-0.5, 4)) / unit) < 1e150:
            pieces.append(
                x + 1 / rate
                if name == "add"
                else Program.apply(name, 1 + rate * x if name == "log" else rate * x)
            )
    return pieces


KINDS: dict[str, Callable[[Task], list[Program]]] = {
    "sum": sum_,
    "transformed-sum": transformed_sum,
    "ratio": ratio,
}
