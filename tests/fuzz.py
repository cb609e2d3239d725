"""Damaged text, files and bytes, and careless parts of a search: each works or gets a documented error.

    NUMBA_BOUNDSCHECK=1 python -m tests.fuzz --cases 100000

A case is fixed by its number, so `--first N --cases 1` repeats it.
"""

import argparse
import copy
import faulthandler
import json
import random
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import gpcore
from gpcore import Budget, Grammar, Population, Program, RegressionObjective, Strategy, parse
from rgp import RGPRegressor

DOCUMENTED = ValueError, TypeError
HANG = 120  # seconds for one case, which may have to compile
X = np.random.default_rng(0).uniform(-2, 2, (40, 3))
Y = X[:, 0] * X[:, 1] + np.sin(5 * X[:, 2])
GAUSS = gpcore.Operator("gauss", lambda x: np.exp(-x * x))
TABLE = np.arange(3.0)
LOOKUP = gpcore.Operator("lookup", lambda x: TABLE[int(x)])
EVERY = Grammar(3, [*gpcore.OPERATORS, GAUSS], max_size=25)
TREES = [*gpcore.SizeTargeted(1, 25)(EVERY, 500, np.random.default_rng(0))]
FILES = [path.read_bytes() for path in sorted((Path(__file__).parent / "fixtures").glob("model-*.json"))]
PIECES = [
    *"()[]{},.+-*/^=`|\\'\"_ \n\t\0e0179−×·²⁻√πΔ",  # noqa: RUF001
    *["**", "x0", "x9", "x99999999", "1e999", "1e-999", "nan", "inf", "pi", "y =", "sin(", "sinh(", "log10("],
    *["maximum(", "__import__", "lambda", "np.", "(" * 300, "-" * 300, "**2" * 300, "9" * 400, "\ud800"],
]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    10**7,
    10**400,
    0.5,
    1e308,
    -1e308,
    1e-320,
    float("nan"),
    "",
    "x0",
    "x5",
    "auto",
    "loss",
]
VALUES += [
    "poisson",
    "bernoulli",
    "relative",
    "log-normal",
    [],
    {},
    ["a"],
    ["a", "a"],
    ["a", "b"],
    [[]],
    [{}],
]
NUMBERS = [0, 1, 2, 3, 24, 25, 26, 63, 64, 99, 255]


def use(program):
    """Do with an accepted program all that reaches a kernel. Nothing may fail now."""
    if max(program.columns, default=0) < X.shape[1]:
        assert program(X).shape == (len(X),)
        gpcore.jacobian(program, X)
        program.simplify()
    assert Program(program.data, program.custom, program.names) == program
    assert program.to_latex() and program.depth < program.size


def damaged(sequence, rng, piece):
    for _ in range(rng.choice([0, 1, 1, 2, 5])):
        at = rng.randrange(len(sequence) + 1)
        kept = rng.choice([at, at, at + 1, at + 1, at + 16, len(sequence)])
        sequence = sequence[:at] + rng.choice([piece(), piece(), sequence[:0]]) + sequence[kept:]
    return sequence


def text(rng):
    formula = damaged(str(rng.choice(TREES)), rng, lambda: rng.choice(PIECES))
    names = rng.choice([None, None, ["x0", "x1", "x2"], ["x0", "sin", "x2 `"]])
    program = parse(formula, names, operators=[GAUSS])
    return lambda: use(program)


def file(rng, folder=tempfile.TemporaryDirectory()):
    contents = rng.choice(FILES)
    if rng.random() < 0.3:
        contents = damaged(contents, rng, lambda: rng.choice(PIECES).encode(errors="surrogatepass"))
    else:
        document = json.loads(contents)
        for _ in range(rng.choice([1, 1, 2])):
            record = rng.choice([document, document, *containers(document)])
            key = rng.choice([*record] if isinstance(record, dict) else range(len(record)))
            record[key] = copy.deepcopy(rng.choice([*VALUES, str(rng.choice(TREES))]))
        contents = json.dumps(document).encode()
    (path := Path(folder.name) / "model.json").write_bytes(contents)
    model = gpcore.load(path)

    def question():
        str(getattr(model, "noise_", None)), repr(model.front_)
        str(model.summary()), model.summary()._repr_html_()
        if hasattr(model, "parameters_"):
            assert model.covariance_.shape == (len(model.standard_errors_),) * 2 and repr(model.rivals_)
        if model.n_features_in_ <= X.shape[1]:
            rows = X[:, : model.n_features_in_].astype(object)
            if by := getattr(model, "_labels", None):
                rows[:, by.column] = label = by.labels[-1]
                assert model.formula_for(label).size and model.group_covariances_[label].ndim == 2
            assert model.predict(rows).shape == model.predict(rows, 0).shape == (len(X),)
            refusable(lambda: model.front_on(rows, Y))
            if hasattr(model, "parameters_"):
                assert np.shape(model.predict_interval(rows, kind="mean")) == (2, len(X))
                refusable(lambda: model.choose(0).predict_interval(rows))

    return question


def containers(value):
    """Yield every record and list in a document that is not empty."""
    if isinstance(value, dict | list) and value:
        yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from containers(part)


def program_bytes(rng):
    tree = rng.choice(TREES)
    data = damaged(tree.data, rng, lambda: rng.choice([bytes([rng.choice(NUMBERS)]), rng.choice(TREES).data]))
    custom = rng.choice(
        [tree.custom] * 4 + [(), (LOOKUP, GAUSS), (GAUSS, GAUSS), gpcore.OPERATORS[:1], (None,)]
    )
    program = Program(data, custom, rng.choice([None, None, ("a",), ("a", "b", "c")]))
    return lambda: use(program)


def spoilt_programs(programs, rng):
    programs, kind = programs.copy(), rng.randrange(12)
    if kind < 4 and len(programs):
        field = rng.choice(["code", "arity", "size", "column", "value"])
        odd = [np.nan, np.inf, 1e300] if field == "value" else NUMBERS
        programs.nodes[field][rng.randrange(len(programs.nodes))] = rng.choice(odd)
    elif kind == 4 and len(programs):
        programs.starts[rng.randrange(len(programs))] = rng.choice([-1, 1, 10**9])
    elif kind == 5:
        programs.nodes = rng.choice([programs.nodes[:-1], programs.nodes[::2], programs.nodes["value"]])
    elif kind == 6:
        programs += Population([Program.variable(rng.choice([2, 3, 99, 999_999])) * 2.5])
        programs.n_columns = rng.choice([1, programs.n_columns])
    elif kind == 7:
        programs += Population(rng.sample(TREES, 2))
    elif kind == 8:
        return rng.choice([None, [], programs[:0], programs[:1], programs.starts, [*programs], "x0"])
    return programs


def spoilt_array(array, rng):
    odd = [array[1:], array[:0], array.T, array[..., None], array + 0.5, array + 10**9, -array - 1, array > 0]
    return rng.choice([array, array.tolist(), array.astype(np.float32), array * np.nan, None, 3, *odd])


class CarelessTuner:
    max_passes = 2

    def __init__(self, rng):
        self.rng = rng

    def __call__(self, objective, population):
        spent = gpcore.LevenbergMarquardt(1)(objective, population)
        field = self.rng.choice(["code", "arity", "size", "column", "value", "value", "value"])
        population.nodes[field][population.starts[-1]] = (
            np.nan if field == "value" else self.rng.choice(NUMBERS)
        )
        return self.rng.choice([spent] * 4 + [None, -1, 0.5])


def careless_parts(rng):
    def observer(run):
        if rng.random() < 0.5:
            run.population = spoilt_programs(run.population, rng)
        else:
            run.losses = spoilt_array(run.losses, rng)

    def initializer(grammar, count, generator):
        return spoilt_programs(gpcore.SizeTargeted(1, 7)(grammar, count, generator), rng)

    def variation(grammar, parents, mates, generator):
        if rng.random() < 0.2:
            parents.nodes["column"] = 99
            return mates
        return spoilt_programs(gpcore.TreeVariation()(grammar, parents, mates, generator), rng)

    parts = {
        "initializer": rng.choice([initializer, gpcore.WithGuesses(TREES[:1], initializer)]),
        "selection": lambda run, count: spoilt_array(gpcore.Tournament()(run, count), rng),
        "variation": variation,
        "survival": lambda run, programs, losses: spoilt_array(np.argsort(losses)[:8], rng),
        "tuner": CarelessTuner(rng),
        "observer": observer,
    }
    return dict(rng.sample(sorted(parts.items()), rng.choice([1, 1, 2])))


def seams(rng):
    class Careless(RegressionObjective):
        def losses(self, population):
            return spoilt_array(super().losses(population), rng)

    class CarelessRows(RegressionObjective):
        def row_errors(self, population, rows):
            return spoilt_array(super().row_errors(population, rows), rng)

    parts, kind = careless_parts(rng), rng.choice([RegressionObjective] * 8 + [Careless, CarelessRows])
    parts = {"selection": gpcore.EpsilonLexicase()} if kind is CarelessRows else parts
    observers = [parts.pop("observer")] if "observer" in parts else []
    operators = rng.choice([EVERY.operators, ["add", "mul"], ["add", LOOKUP]])
    shared = {"population_size": 8, "generations": 2, "max_size": 25, "random_state": rng.randrange(100)}
    if rng.random() < 0.03:
        model = RGPRegressor(stages=3, discovery=rng.random() < 0.5, operators=operators, **shared)
        model.set_params(strategy=parts, callbacks=observers).fit(X, Y)
        return lambda: use(model.formula_)
    parts = {"tuner": rng.choice([None, gpcore.LevenbergMarquardt(1)])} | parts
    strategy = Strategy(Grammar(3, operators, max_size=25), population_size=8, **parts)
    budget = Budget(generations=2)
    run = gpcore.evolve(
        kind(X, Y), strategy, budget, observers=observers, random_state=shared["random_state"]
    )
    return lambda: [use(elite.program) for elite in run.front]


def refusable(action):
    try:
        return action()
    except DOCUMENTED as error:
        # Numba's own errors are TypeErrors, and mean that a kernel was given the wrong kind of thing.
        assert not type(error).__module__.startswith("numba") and "Numba" not in str(error), error
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0)
    options, tally = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")
    faulthandler.enable()
    for number in range(options.first, options.first + options.cases):
        faulthandler.dump_traceback_later(HANG, exit=True)
        kind, rng = (text, file, program_bytes, seams)[number % 4], random.Random(number)
        try:
            if follow_up := refusable(lambda: kind(rng)):  # noqa: B023
                follow_up()
        except BaseException as error:
            error.add_note(f"in case {number}")
            raise
        tally[kind.__name__, "accepted" if follow_up else "refused"] += 1
    for (name, result), count in sorted(tally.items()):
        print(name, result, count)


if __name__ == "__main__":
    main()
