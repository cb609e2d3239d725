"""Sizes in which an operator may count as several nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gpcore.programs.tree import Tree

MAX_COST = 100


@dataclass(frozen=True)
class Costs:
    """The nodes that each operator counts as, by name. Leaves, and operators not named, count as one."""

    by_name: Mapping[str, int] = field(default_factory=dict)

    def size(self, tree: Tree) -> int:
        if not self.by_name:
            return tree.size
        return tree.fold(
            lambda value: 1,
            lambda column: 1,
            lambda operator, *children: self.by_name.get(operator.name, 1) + sum(children),
        )
