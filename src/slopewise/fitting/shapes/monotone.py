"""Which way a formula's arithmetic goes with the one column in it."""

import numpy as np

from slopewise.support.syntax import Node
from slopewise.terms.functions.arithmetic import constant, walk

_RISING = ("I", "log", "log1p", "log2", "log10", "sqrt", "exp")
_OF_FIRST = {">": 1, ">=": 1, "<": -1, "<=": -1}


def direction(node: Node) -> int:
    """1 if it never falls, -1 if it never rises, and 0 if that is not plain."""
    if node.is_name:
        return 1
    varying = [at for at, x in enumerate(node.operands) if any(one.is_name for one in walk(x))]
    if len(varying) != 1:
        return 0
    (at,), operands = varying, node.operands
    own, before = direction(operands[at]), ("", *node.operators)[at]
    if node.kind == "group" or (node.kind == "call" and node.value in _RISING):
        return own
    if node.kind == "sign" or node.joins("+", "-"):
        return 0 if node.is_not else -own if "-" in (node.value, before) else own
    if node.joins("*", "/") and before != "/":
        return own * int(np.prod([np.sign(constant(x)) for x in operands if x is not operands[at]]))
    if node.joins(*_OF_FIRST) and all(x.kind != "text" for x in operands):
        return own * _OF_FIRST[node.operators[0]] * (-1 if at else 1)
    return 0
