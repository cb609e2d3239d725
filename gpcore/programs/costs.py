"""Sizes in which an operator may count as several nodes."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from gpcore.programs.program import Program
from gpcore.programs.tree import Tree

MAX_COST = 100
_POWERS = {"square": 2.0, "cube": 3.0, "sqrt": 0.5}
_QUARTER_TURNS = {"cos": ("sin", math.pi / 2), "sin": ("cos", -math.pi / 2)}


@dataclass(frozen=True)
class Costs:
    """The nodes that each operator counts as, by name. Leaves, and operators not named, count as one.

    `usable` names the operators that may stand in for a costly one. If the columns' units are known,
    `unit_nats` gives what a formula's constants cost for carrying any.
    """

    by_name: Mapping[str, int] = field(default_factory=dict)
    usable: frozenset[str] = frozenset()
    unit_nats: Callable[[Program], float] | None = None

    def size(self, tree: Tree) -> int:
        if not self.by_name:
            return tree.size
        return tree.fold(
            lambda value: 1,
            lambda column: 1,
            lambda operator, *children: self.by_name.get(operator.name, 1) + sum(children),
        )

    def cheapest(self, formula: Program, allowed: Callable[[Program], bool] = lambda new: True) -> Program:
        """Spell each power and wave in the cheapest way; simplifying writes x**2 for x*x regardless."""
        for at in reversed(range(formula.size)) if self.by_name else ():
            part = formula.subtree(at)
            if part.operator and part.operator.name in self.by_name:
                spellings = self._spellings(part.operator.name, *part.children)
                cheaper = (formula.replace(at, new) for new in spellings if self.size(new) < self.size(part))
                formula = min([formula, *filter(allowed, cheaper)], key=self.size)
        return formula

    def _spellings(self, name: str, base: Program, *rest: Program) -> Iterator[Program]:
        other, turn = _QUARTER_TURNS.get(name, ("", 0.0))
        if other in self.usable:
            yield Program.apply(other, self.cheapest((base + turn).simplify()))
        if (power := rest[0].value if name == "pow" else _POWERS.get(name)) is None:
            return
        if "pow" in self.usable:
            yield base**power
        yield from (Program.apply(each, base) for each in self.usable if _POWERS.get(each) == power)
        if power in range(2, MAX_COST // base.size):
            yield math.prod([base] * int(power - 1), start=base)
