"""Stages that compose a formula from pieces by sparse regression."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpcore import Atoms, Grammar, Program, Scale, SparseSearch, Work, off_scale, on_scale
from rgp.discovery.task import Task
from rgp.enumeration import enumeration_of

_MOST_ENUMERATED = 400


def sum_(task: Task) -> list[Program]:
    """A sparse sum."""
    return _compose(task, "linear")


def transformed_sum(task: Task) -> list[Program]:
    """A sparse sum for y**2, 1/y or log(y)."""
    scales = task.scales("square", "square", "reciprocal", "log") or ["linear"]
    return _compose(task, scales[task.rng.integers(len(scales))])


def ratio(task: Task) -> list[Program]:
    """A ratio of sparse sums, for y or now and then for y**2."""
    scales = task.scales("square")
    return _compose(task, scales[0] if scales and task.rng.random() < 0.25 else "linear", is_ratio=True)


def _compose(task: Task, scale: Scale, is_ratio: bool = False) -> list[Program]:
    data, rng = task.view.data, task.rng
    exponents = (
        [1, 2]
        if not task.may_use("div") or rng.random() < (0.6 if data.X.min() < 0 else 0.15)
        else [1, -1, 2, -2]
    )
    exponents += [0.5, -0.5] * (task.may_use("sqrt", "div") and rng.random() < 0.25)
    atoms = Atoms(data.X, _pieces(task), exponents)
    search = SparseSearch(atoms, *on_scale(data, scale, task.view.anchor), is_ratio, task.n_rows * rng.choice([1, 4]))
    max_terms = min(int(rng.choice([6, 9, 12])), max(len(data) - 6, 3))
    # Powers of one column are so alike that a greedy walk can miss them; a full start cannot.
    is_full = rng.random() < (0.5 if len(task.variables) <= 3 else 0.1) or task.is_noisy
    count = 1 + len(task.variables) if task.is_noisy else min(len(data) - 4, 36)
    formulas = search.formulas(atoms.polynomial(count, is_ratio and not task.is_noisy) if is_full else [], max_terms, 30, rng)
    task.spend(Work(evaluations=search.evaluations, candidates=search.evaluations), None)
    return [off_scale(formula, scale, data) for formula in formulas]


def _pieces(task: Task) -> list[Program]:
    """Return no pieces, or the pool's, or those and small trees from the enumeration."""
    rng, draw = task.rng, task.rng.random()
    if task.strategy.tuner is not None and rng.random() < 0.3:
        return _with_random_constants(task)
    if draw < 0.3:
        return []
    formulas = [task.context, *task.elites[:3], *task.pool.exploitation] if draw < 0.75 else []
    pieces = [
        part for formula in formulas for part in task.rewriter.nonlinear_parts(formula) if part.size <= 16
    ]
    if draw > 0.5:
        members = task.strategy.grammar.members
        functions = [
            operator
            for operator in members
            if operator.arity == 1 and operator.name not in ("square", "cube", "neg")
        ]
        functions = [
            operator for operator in functions if operator.name in ("sin", "cos") or rng.random() < 0.4
        ]
        inner = [operator for operator in members if operator.name in ("add", "sub", "mul", "div")] or members
        trees = enumeration_of(Grammar(len(task.variables), inner, constants=(1, 1), max_size=3), (1, 3))
        pairs = [
            trees[at]
            for at in rng.permutation(len(trees))[: _MOST_ENUMERATED // (1 + len(functions))].tolist()
        ]
        arguments = [*task.variables, *(pairs if draw > 0.62 else ())]
        pieces += [Program.apply(function, argument) for function in functions for argument in arguments]
        pieces += [tree for tree in arguments if tree.operator and tree.operator.name in ("add", "sub")]
    return pieces


def _with_random_constants(task: Task) -> list[Program]:
    """Return functions of one column at many scales. Fitting later moves a near miss to the right one."""
    rng, sizes = task.rng, abs(task.view.data.X).max(axis=0)
    names = [name for name in ("exp", "exp", "sin", "cos", "tanh", "log", "add") if task.may_use(name)] or ["add"]
    names, pieces = rng.choice(names, 3).tolist(), []
    for column in rng.integers(task.view.n_active, size=min(75 * task.view.n_active, 200)).tolist():
        name, x = names[rng.integers(3)], task.variables[column]
        if task.may_use("div") and name == "exp" and rng.random() < 0.3:
            x, size = 1 / x, 1 / (np.median(abs(task.view.data.X[:, column])) or 1)
        else:
            size = sizes[column] or 1
        rate = rng.choice([-1, 1]) * np.exp(rng.uniform(-0.5, 4)) / size
        pieces.append(x + 1 / rate if name == "add" else Program.apply(name, 1 + rate * x if name == "log" else rate * x))
    return pieces


KINDS: dict[str, Callable[[Task], list[Program]]] = {
    "sum": sum_,
    "transformed-sum": transformed_sum,
    "ratio": ratio,
}
