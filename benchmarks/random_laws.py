"""Random formulas that look like measured laws: positive inputs on unlike scales, and inner constants."""

import ast
import re
from collections.abc import Iterator

import numpy as np
import sympy

from benchmarks.formulas import Formula
from benchmarks.posedness import flaws
from benchmarks.problems import Problem

SIZES = range(7, 26)
MAX_INPUTS = 5
TRAIN_ROWS = 1_000
PROBE_ROWS = 200

# `scale` is of the order of u, `rate` of the order of 1/u, and `weight` makes v about as large as u.
_BENDS = (
    "exp(-{rate}*{u})",
    "exp(-{scale}/{u})",
    "(1 - exp(-{rate}*{u}))",
    "log(1 + {rate}*{u})",
    "({u}**{power})",
    "({u} + {scale})",
    "sqrt({u} + {scale})",
    "(1/({u} + {scale}))",
    "tanh({rate}*{u})",
    "sin({frequency}*{u})",
    "cos({frequency}*{u} + {power})",
)
_JOINS = ("({u}*{v})", "({u}*{v})", "({u}/{v})", "({u} + {weight}*{v})", "({u} - {weight}*{v})")


def random_laws(seed: int) -> Iterator[Problem]:
    """Well-posed problems without end, the same for the same seed, with 1, 2, ... inputs in turn."""
    rng, count = np.random.default_rng(seed), 0
    while True:
        ranges = {name: _random_range(rng) for name in "abcde"[: 1 + count % MAX_INPUTS]}
        formula = _Grower(ranges, rng).law()
        problem = Problem(f"random-{count + 1}", formula, ranges, "decades", TRAIN_ROWS)
        if _is_acceptable(problem):
            count += 1
            yield problem


def _random_range(rng: np.random.Generator) -> tuple[float, float]:
    """Half a decade to three decades, somewhere between 0.01 and 100,000."""
    decades = rng.choice([0.5, 1, 1, 1.5, 2.2, 3])
    start = rng.uniform(-2, 5 - decades)
    return float(f"{10**start:.1g}"), float(f"{10 ** (start + decades):.1g}")


class _Grower:
    """Grows text from the leaves up, so that each constant can suit the values that it meets."""

    def __init__(self, ranges: dict[str, tuple[float, float]], rng: np.random.Generator) -> None:
        self._names, self._rng = list(ranges), rng
        self._X = Problem("probe", "0", ranges, "decades").draw_inputs(PROBE_ROWS, rng)

    def law(self) -> str:
        repeated = self._rng.choice(self._names, self._rng.integers(2) + (len(self._names) == 1))
        body = self._grow(self._rng.permutation([*self._names, *repeated]).tolist())
        return _without_spare_brackets(f"{self._near(10 ** self._rng.uniform(-1, 2))}*{body}")

    def _grow(self, leaves: list[str]) -> str:
        text = leaves[0]
        if len(leaves) > 1:
            cut = self._rng.integers(1, len(leaves))
            u, v = self._grow(leaves[:cut]), self._grow(leaves[cut:])
            weight = self._near(self._magnitude(u) / self._magnitude(v))
            text = self._rng.choice(_JOINS).format(u=u, v=v, weight=weight)
        return self._bend(text) if self._rng.random() < 0.4 else text

    def _bend(self, u: str) -> str:
        size = self._magnitude(u)
        centres = {"scale": size / 2, "rate": 1.5 / size, "frequency": 5 / size, "power": 0.9}
        return self._rng.choice(_BENDS).format(u=u, **{key: self._near(c) for key, c in centres.items()})

    def _magnitude(self, text: str) -> float:
        """The upper quartile of |text|, or 1 if it has none; such a law is thrown out later."""
        values = np.abs(Formula(text, self._names)(self._X))
        return (float(np.quantile(values, 0.75)) or 1.0) if np.isfinite(values).all() else 1.0

    def _near(self, centre: float) -> str:
        value = centre * 2 ** self._rng.uniform(-1, 1)
        rounded = float(f"{value:.2g}")
        return f"{rounded:g}"


def _without_spare_brackets(text: str) -> str:
    return re.sub(r" (\*\*|\*|/) ", r"\1", ast.unparse(ast.parse(text)))


def _is_acceptable(problem: Problem) -> bool:
    is_bent = re.search(r"[a-z]\(|\*\*", str(problem.truth)) is not None  # a function or a power
    return is_bent and problem.truth.size in SIZES and not any(flaws(problem)) and not _reduces(problem)


def _reduces(problem: Problem) -> bool:
    """Whether SymPy writes it with fewer mentions of the inputs."""
    text = str(problem.truth)
    symbols = {name: sympy.Symbol(name, positive=True) for name in problem.ranges}
    collected = sympy.factor_terms(sympy.powsimp(sympy.sympify(text, symbols)))
    mentions = sum(node.is_Symbol for node in sympy.preorder_traversal(collected))
    written = sum(word in symbols for word in re.findall(r"\w+", text))
    return mentions < written
