"""What is done with one formula, and with a fitted model's file."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.comparison import Comparison, timed
from bench.options import Options
from bench.searches import friedman
from benchmarks.recovery import judge
from benchmarks.suites import select_problems
from gpcore import Data, Program, Rewriter, SymbolicRegressor, jacobian, load, parse, save
from gpcore.choosing import Scorer, Tidier


def formulas(options: Options) -> Iterator[Comparison]:
    """Reading, writing and tidying a sum of varied terms; the time is for one node."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0.2, 3, (1000, 5))
    for n_terms in options.pick((2, 20, 200), (1,)):
        program = parse(" + ".join(_term(rng) for _ in range(n_terms)))
        calls: dict[str, Callable[[], object]] = {
            "parse": partial(parse, str(program)),
            "str": partial(str, program),
            "simplify": program.simplify,
            "to_latex": program.to_latex,
            "to_source": program.to_source,
            "to_sympy": program.to_sympy,
            "jacobian": partial(jacobian, program, X),
        }
        if n_terms <= 20:  # no search tidies a larger formula
            calls["tidy"] = partial(_tidy, program, Data.checked(X, program(X) + rng.normal(0, 0.01, len(X))))
        trials = {name: timed(call, program.size) for name, call in calls.items()}
        yield Comparison(f"{program.size:,} nodes", trials, repeats=3)


def _term(rng: np.random.Generator) -> str:
    (a, b), (first, second) = rng.uniform(0.5, 3, 2).round(2), rng.integers(5, size=2)
    return f"{a}*x{first}{rng.choice(['*', '/'])}{rng.choice(['exp', 'sqrt', 'tanh'])}({b} + x{second})"


def _tidy(formula: Program, data: Data) -> None:
    scorer = Scorer(data)
    Tidier(scorer.near(scorer.fitter.constant), Rewriter(data.X)).tidy(formula)


def files(options: Options) -> Iterator[Comparison]:
    """Saving and loading a default model with its front."""
    X, _, y, _ = friedman(300)(0)
    model = SymbolicRegressor(generations=options.pick(100, 1), random_state=0).fit(X, y)
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        trials = {"save": timed(partial(save, model, path)), "load": timed(partial(load, path))}
        yield Comparison(f"{sum(entry.size for entry in model.front_):,} nodes", trials)


def judging(options: Options) -> Iterator[Comparison]:
    """The recovery judge, on a right formula in another form and on a wrong one."""
    [problem] = select_problems(["nguyen-2"])
    answers = {"right": "x0*(x0 + 1)*(x0**2 + 1)", "wrong": "x0*exp(1.4*x0)"}
    for rule in options.pick(("strict", "srbench", "refit"), ("refit",)):
        trials = {name: timed(partial(judge, text, problem, rule)) for name, text in answers.items()}
        yield Comparison(rule, trials)
