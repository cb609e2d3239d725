"""Programs as LaTeX."""

import re

from gpcore.programs.operators import Binding, Operator
from gpcore.programs.text.printing import Written, needs_brackets
from gpcore.programs.tree import Tree

_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|rho|sigma|tau|phi|chi|psi|omega"
)
# Set straight after a number, these would read as more digits or as a mixed fraction.
_STARTS_WITH_NUMBER = re.compile(r"(\\frac|\{)*[0-9]")
# These are set in math mode, since LaTeX, MathJax and matplotlib do not agree on escapes within \text.
_SYMBOLS = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "<": "<", ">": ">", "|": "|"}
_SYMBOLS = {character: f"{{{symbol}}}" for character, symbol in _SYMBOLS.items()}
_SYMBOLS |= {character: "\\" + character for character in "{}$&#_%"}
_SYMBOL = re.compile(f"([{re.escape(''.join(_SYMBOLS))}])")


def to_latex(tree: Tree, digits: int) -> str:
    def number(value: float) -> Written:
        mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
        if exponent:
            return Written(rf"{mantissa} \cdot 10^{{{int(exponent)}}}", Binding.PRODUCT)
        return Written(mantissa, Binding.SIGN if mantissa[0] == "-" else Binding.ATOM)

    return tree.fold(number, lambda column: Written(_name(tree.name_of(column))), _operation).text


def _name(name: str) -> str:
    if match := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{match[1]}_{{{match[2]}}}" if match[2] else name
    if match := re.fullmatch(rf"([A-Za-z]|{_GREEK.pattern})_([A-Za-z]+)", name):
        return f"{_name(match[1])}_{{{_name(match[2])}}}"
    return "\\" + name if _GREEK.fullmatch(name) else _as_text(name)


def _as_text(name: str) -> str:
    visible = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in name)
    pieces = filter(None, _SYMBOL.split(visible))
    return "".join(_SYMBOLS.get(piece, rf"\text{{{piece}}}") for piece in pieces) or r"\text{ }"


def _operation(operator: Operator, *children: Written) -> Written:
    plain = [child.text for child in children]
    if operator.latex is not None:
        return Written(operator.latex.format(*plain), Binding.POWER)
    if operator.binding == Binding.ATOM or operator.text is None:
        name = operator.name.replace("_", _SYMBOLS["_"])
        call = rf"\operatorname{{{name}}}\left({', '.join(plain)}\right)"
        return Written(call, Binding.POWER)
    if operator.name == "div":
        return Written(rf"\frac{{{plain[0]}}}{{{plain[1]}}}", Binding.POWER)
    texts = [
        rf"\left({child.text}\right)"
        if needs_brackets(operator, position, child.binding) or (position and child.text[0] == "-")
        else child.text
        for position, child in enumerate(children)
    ]
    if operator.name == "mul":
        text = (r" \cdot " if _STARTS_WITH_NUMBER.match(texts[1]) else r" \, ").join(texts)
    elif operator.binding == Binding.POWER:
        text = f"{{{texts[0]}}}^{{{operator.text.format(*plain).removeprefix(plain[0] + '**')}}}"
    else:
        text = operator.text.format(*texts)
    return Written(text, operator.binding)
