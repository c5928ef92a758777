"""A formula, such as ``log(wage) ~ education * gender + spline(age, 4)``, read against a table."""

import math
import re
from dataclasses import dataclass, field, replace

from slopewise.data.options import TableOptions, to_items
from slopewise.data.reading.tables.table import Table, clean_name
from slopewise.errors import InputError
from slopewise.families.transforms import Transform
from slopewise.options.conflicts import CBIND, FORMULA, refuse
from slopewise.support.notes import quote
from slopewise.support.syntax import Node, parse
from slopewise.terms.functions.arithmetic import Arithmetic, constant, walk

CATEGORY_FUNCTIONS = ("C", "factor", "as.factor")
_UNDONE = {"log": "log", "log1p": "log", "sqrt": "sqrt"}  # in a target, for its predictions
_NO_LINE = math.nan, math.nan


@dataclass(frozen=True, kw_only=True)
class Formula:
    text: str
    right: Node
    target: str
    is_categorical: bool = False  # the target
    transform: Transform | None = None
    has_intercept: bool = True
    offsets: tuple[Arithmetic, ...] = ()
    computed: dict[str, Node] = field(default_factory=dict)  # the target and its trials, by name
    left: tuple[str, ...] = ()  # the columns that the left side reads


def find_formula(table: Table, options: TableOptions) -> Formula | None:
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
    refuse(given | {FORMULA: True})
    return _formula(text, table, options)


def _formula(text: str, table: Table, options: TableOptions) -> Formula:
    left, right = _sides(text)
    columns = tuple(table.resolve(node.value) for node in walk(left) if node.is_name)
    is_categorical = left.kind == "call" and left.value in CATEGORY_FUNCTIONS
    if not columns or (is_categorical and left.operands[1:]):
        raise InputError(f"{quote(left.text)} cannot be the target.")
    transform = None
    if _is_cbind(left):
        target, trials = _successes_and_trials(left)
    elif is_categorical:
        target = trials = left.operands[0]
    else:
        transform, target = _transform(left)
        trials = target
    if transform and (family := options.family) is not None and not family.link.has_units:
        raise InputError(
            f"A {family.name} model has a link of its own, so its target cannot be {left.label}. "
            f"Write {target.label}, or fit a linear model."
        )
    return Formula(
        text=" ".join(text.split()),
        right=right,
        target=table.resolve(target.value) if target.is_name else _name(target),
        is_categorical=is_categorical,
        transform=transform,
        computed={_name(node): node for node in (target, trials) if not node.is_name},
        left=columns,
    )


def _sides(text: str) -> tuple[Node, ...]:
    root, *others = parse(text)
    if others or root.operators != ("~",):
        raise InputError(
            f"A formula is target ~ terms, with + between the terms; not {quote(text)}."
        )
    return root.operands


def _name(node: Node) -> str:
    return node.value if node.is_name else clean_name(node.label)


def with_trials(options: TableOptions) -> TableOptions:
    """``cbind(successes, failures)`` stands for the option, which the family depends on."""
    text = options.formula or options.target
    if not (isinstance(text, str) and re.match(r"\s*cbind\s*\(.*~", text, re.DOTALL)):
        return options
    if not _is_cbind(left := _sides(text)[0]):
        return options
    refuse({CBIND: True, "trials": options.trials is not None})
    if (family := options.family) is not None and family.grouped_model is None:
        raise InputError(
            f"{quote(left.text)} counts successes and failures, which a {family.name} model does "
            "not take. Use a logistic one."
        )
    return replace(options, trials=_name(_successes_and_trials(left)[1]))


def _is_cbind(node: Node) -> bool:
    return (node.kind, node.value) == ("call", "cbind")


def _successes_and_trials(left: Node) -> tuple[Node, Node]:
    if len(left.operands) != 2:
        raise InputError(f"In {quote(left.text)}, cbind takes the successes and the failures.")
    successes, failures = left.operands
    if failures.operators == ("-",) and failures.operands[1] == successes:
        return successes, failures.operands[0]
    (trials,) = parse(" + ".join(f"({x.text})" if x.is_logical else x.text for x in left.operands))
    return successes, trials


def _transform(left: Node) -> tuple[Transform | None, Node]:
    """How to get back to what is predicted, and what that is."""
    if left.bare.is_name:
        return None, left.bare
    is_undone = left.kind == "call" and left.value in _UNDONE and not left.operands[1:]
    inner, function = (left.operands[0], _UNDONE[left.value]) if is_undone else (left, "identity")
    names = [node for node in walk(inner) if node.is_name]
    factor, shift = _line(inner.bare) if len(names) == 1 else _NO_LINE
    if factor and math.isfinite(factor) and math.isfinite(shift):
        inner = names[0]
    elif is_undone:
        factor, shift = 1.0, 0.0
    else:
        return None, left
    shift += left.value == "log1p"
    return Transform(label=left.label, function=function, factor=factor, shift=shift), inner


def _line(node: Node) -> tuple[float, float]:
    """The factor and the shift of arithmetic in one column; NaN unless it is linear."""
    if not any(one.is_name for one in walk(node)):
        return 0.0, constant(node)
    if node.is_name:
        return 1.0, 0.0
    if node.value not in ("(", "+", "-") and not node.joins("+", "-", "*", "/"):
        return _NO_LINE
    (factor, shift), *rest = map(_line, node.operands)
    for sign, (slope, level) in zip(node.operators, rest, strict=True):
        if sign == "/" and (slope or not level):
            return _NO_LINE
        factor, shift = {
            "+": (factor + slope, shift + level),
            "-": (factor - slope, shift - level),
            "*": (factor * level + shift * slope, shift * level),
            "/": (factor / (level or 1), shift / (level or 1)),
        }[sign]
    return (-factor, -shift) if node.value == "-" else (factor, shift)
