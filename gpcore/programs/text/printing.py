"""Programs as Python text that parses back to the same program."""

import keyword
import unicodedata
from typing import NamedTuple

from gpcore.programs.operators import BY_SPELLING, Binding, Operator
from gpcore.programs.tree import Tree


class Written(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM
    is_number: bool = False


def to_text(tree: Tree) -> str:
    reserved = BY_SPELLING.keys() | {operator.name for operator in tree.custom}

    def variable(column: int) -> Written:
        name = tree.name_of(column)
        if is_plain_name(name) and name not in reserved:
            return Written(name)
        return Written("`" + name.replace("`", "``") + "`")

    return tree.fold(write_number, variable, write_operation).text


def is_plain_name(name: str) -> bool:
    # Python would read two spellings of one Unicode letter as the same name.
    return name.isidentifier() and unicodedata.is_normalized("NFKC", name) and not keyword.iskeyword(name)


def needs_brackets(operator: Operator, position: int, child: Binding) -> bool:
    """Say whether an operand must be bracketed to keep the tree's shape."""
    groups_this_way = position == (operator.binding == Binding.POWER) and operator.binding != Binding.SIGN
    return child < operator.binding + (not groups_this_way)


def write_number(value: float) -> Written:
    text = repr(value)
    if value != 0 or text == "0.0":  # Python has no integer -0
        text = text.removesuffix(".0")
    return Written(text, Binding.SIGN if text[0] == "-" else Binding.ATOM, is_number=True)


def write_operation(operator: Operator, *children: Written) -> Written:
    if operator.binding == Binding.ATOM or operator.text is None:
        return Written(f"{operator.spelling}({', '.join(child.text for child in children)})")
    if operator.name == "neg" and children[0].is_number:
        return Written(f"negative({children[0].text})")  # -2 is a constant
    texts = [
        f"({child.text})" if needs_brackets(operator, position, child.binding) else child.text
        for position, child in enumerate(children)
    ]
    if operator.name == "pow" and texts[1] in ("2", "3"):
        texts[1] += ".0"  # x**2 is square, and x**3 is cube
    return Written(operator.text.format(*texts), operator.binding)
