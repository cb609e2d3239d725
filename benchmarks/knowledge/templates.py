"""A problem's outer form, by one rule for all: its largest parts, up to half its nodes, are left unknown."""

from itertools import count
from typing import Any

from benchmarks.problems import Problem
from gpcore import Program, parse
from gpcore.choosing import n_long_constants

_LARGEST_PART = 0.5  # of the true formula's nodes


def template_of(problem: Problem) -> dict[str, Any]:
    """No part's columns are all among another's, which could then stand in for it."""
    return _template(problem, allows_nested=False)


def loose_template_of(problem: Problem) -> dict[str, Any]:
    """Any parts are unknown, as in f(x)*g(x) + h(x), so that the form may say little or nothing."""
    return _template(problem, allows_nested=True)


def _template(problem: Problem, allows_nested: bool) -> dict[str, Any]:
    truth = parse(problem.truth.text, [*problem.ranges]).with_names(None).simplify()
    unknown, numbers = list[Program](), count()
    for part in sorted(dict.fromkeys(truth.subtrees()), key=lambda part: -part.size):
        columns = {*part.columns}
        is_nested = any(columns <= {*other.columns} or columns >= {*other.columns} for other in unknown)
        is_inside = any(other.contains(part) for other in unknown)
        is_free = not is_inside and (allows_nested or not is_nested)
        if columns and 1 < part.size <= _LARGEST_PART * truth.size and is_free:
            unknown.append(part)

    def written(part: Program) -> str:
        """Outside the parts, a number that is not simple becomes a parameter."""
        if part in unknown:
            return f"f{unknown.index(part)}({', '.join(map(part.name_of, part.columns))})"
        if part.operator is None:
            return f"p{next(numbers)}" if n_long_constants(part, 0) else str(part)
        texts = [*map(written, part.children)]
        if part.operator.spelling == (text := part.operator.text or part.operator.name):
            return f"{text}({', '.join(texts)})"
        return text.format(*(f"({each})" for each in texts))

    return {"template": written(truth)}
