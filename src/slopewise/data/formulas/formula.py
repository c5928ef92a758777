"""A formula, such as ``log(wage) ~ education * gender + spline(age, 4)``, read against a table."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from slopewise.data.options import TableOptions, to_items
from slopewise.errors import InputError
from slopewise.families.transforms import Transform
from slopewise.support.notes import quote
from slopewise.support.syntax import Node, parse
from slopewise.terms.functions.arithmetic import Arithmetic, constant, walk

if TYPE_CHECKING:
    from slopewise.data.reading.tables.table import Table

CATEGORY_FUNCTIONS = ("C", "factor", "as.factor")


@dataclass(frozen=True, kw_only=True)
class Formula:
    text: str
    right: Node
    target: str
    is_categorical: bool = False  # the target
    transform: Transform | None = None
    has_intercept: bool = True
    offsets: tuple[Arithmetic, ...] = ()


def find_formula(table: "Table", options: TableOptions) -> Formula | None:
    """A target with a tilde is a formula, unless it names columns."""
    text, target = options.formula, options.target
    if text is None:
        if not (isinstance(target, str) and "~" in target) or table.find(target):
            return None
        if all(table.find(name) for name in target.split(",")):
            return None
        text, target = target, None
    if not isinstance(text, str):
        raise InputError(f'formula must be text, such as "y ~ a + b"; not {quote(text)}.')
    given = {
        "target": target is not None,
        "features": options.features is not None,
        "terms": to_items(options.terms),
        "degree": options.degree != 1,
        "text": options.text is not None,
    }
    for name, is_given in given.items():
        if is_given:
            raise InputError(f"A formula says what is fitted, so leave {name} out.")
    root, *others = parse(text)
    if others or root.operators != ("~",):
        raise InputError(
            f"A formula is target ~ terms, with + between the terms; not {quote(text)}."
        )
    left, right = root.operands
    names = [node.value for node in walk(left) if node.is_name]
    if len(names) != 1:
        raise _no_target(left)
    formula = Formula(text=" ".join(text.split()), right=right, target=table.resolve(names[0]))
    if (
        left.kind == "call"
        and left.value in CATEGORY_FUNCTIONS
        and left.operands[-1].is_name
        and not left.operands[1:]
    ):
        return replace(formula, is_categorical=True)
    if left.is_name:
        return formula
    if (family := options.family) is not None and not family.link.has_units:
        raise InputError(
            f"A {family.name} model has a link of its own, so its target cannot be {left.label}. "
            f"Write {names[0]}, or fit a linear model."
        )
    return replace(formula, transform=_transform(left))


def _no_target(left: Node) -> InputError:
    if left.kind == "call" and left.value == "cbind":
        return InputError(
            f"{quote(left.text)} cannot be the target. Name the column of successes, and give "
            "that of successes plus failures as trials (--trials)."
        )
    return InputError(
        f"{quote(left.text)} cannot be the target. That is one column, or its log, log1p or sqrt, "
        "or such as log(y + 1) or I(y / 1000)."
    )


def _transform(left: Node) -> Transform:
    if left.kind != "call" or left.value not in ("log", "log1p", "sqrt", "I") or left.operands[1:]:
        raise _no_target(left)
    factor, shift = _line(left.operands[0], left)
    if not (factor and math.isfinite(factor) and math.isfinite(shift)):
        raise _no_target(left)
    function = {"log1p": "log", "I": "identity"}.get(left.value, left.value)
    shift += left.value == "log1p"
    return Transform(label=left.label, function=function, factor=factor, shift=shift)


def _line(node: Node, left: Node) -> tuple[float, float]:
    """The factor and the shift of arithmetic that is linear in the one column."""
    if not any(one.is_name for one in walk(node)):
        return 0.0, constant(node)
    if node.is_name:
        return 1.0, 0.0
    if node.value not in ("(", "+", "-") and not node.joins("+", "-", "*", "/"):
        raise _no_target(left)
    (factor, shift), *rest = (_line(operand, left) for operand in node.operands)
    for sign, (slope, level) in zip(node.operators, rest, strict=True):
        if sign == "/" and (slope or not level):
            raise _no_target(left)
        factor, shift = {
            "+": (factor + slope, shift + level),
            "-": (factor - slope, shift - level),
            "*": (factor * level + shift * slope, shift * level),
            "/": (factor / (level or 1), shift / (level or 1)),
        }[sign]
    return (-factor, -shift) if node.value == "-" else (factor, shift)
