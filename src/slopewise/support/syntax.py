"""R's notation for formulas and arithmetic, as a tree. Nothing is evaluated."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import quote

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))"
    r"|(?P<name>[\w.]+)|`(?P<quoted>(?:[^`]|``)+)`"
    r"""|(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
    r"|(?P<sign>\*\*|[<>=!]=|\|\||&&|%in%|\S)"
)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
AND, OR = ("&", "&&"), ("|", "||")
# R's precedence, the weakest first. A sign before its operand is written with a trailing x.
_ORDER = ("=", "~", "| ||", "& &&", "!x", " ".join(COMPARISONS), "+ -", "* /", "%in%", ":")
_STRENGTHS = {
    sign: strength
    for strength, signs in enumerate((*_ORDER, "+x -x", "^"), 1)
    for sign in signs.split()
}
_TRUTH = {"TRUE": "1", "True": "1", "FALSE": "0", "False": "0"}
_LONGEST = 200_000  # characters
_DEEPEST = 40


@dataclass(frozen=True)
class Node:
    """``kind`` is "number", "truth", "text", "name", "quoted", "call", "group", "sign" or "chain".

    A chain has operands of one strength, with ``operators`` between them.
    """

    kind: str
    text: str  # as it was written
    value: str = ""  # a name, a function, a sign, or text without its quotes
    operands: tuple["Node", ...] = ()
    operators: tuple[str, ...] = ()

    @property
    def is_name(self) -> bool:
        return self.kind in ("name", "quoted")

    def joins(self, *operators: str) -> bool:
        return self.kind == "chain" and self.operators[0] in operators

    @property
    def bare(self) -> "Node":
        """Without the brackets, or the I(...), around it."""
        is_wrapped = self.kind == "group" or (self.kind, self.value) == ("call", "I")
        return self.operands[0].bare if is_wrapped and len(self.operands) == 1 else self

    @property
    def is_not(self) -> bool:
        return (self.kind, self.value) == ("sign", "!")

    @property
    def is_logical(self) -> bool:
        node = self.bare
        return (
            node.joins(*COMPARISONS, *AND, *OR, "%in%")
            or node.is_not
            or (node.kind, node.value) == ("call", "is.na")
        )

    @property
    def items(self) -> tuple["Node", ...]:
        """Those of ``c(...)``; anything else is one."""
        return self.operands if (self.kind, self.value) == ("call", "c") else (self,)

    @property
    def label(self) -> str:
        return " ".join(self.text.replace("`", "").split())


class _Token(NamedTuple):
    kind: str
    value: str
    start: int
    end: int


def parse(text: str) -> list[Node]:
    """The items of a comma-separated list."""
    limits.check("characters", len(text), _LONGEST, "A dot stands for all other columns.")
    parser = _FormulaParser(text)
    items = parser.items(0)
    parser.expect("")
    return items


def quoted(name: str) -> Node:
    return Node("quoted", f"`{name.replace('`', '``')}`", name)


class _FormulaParser:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._tokens = [*map(_token, _TOKEN.finditer(text)), _Token("sign", "", len(text), 0)]

    @property
    def _sign(self) -> str | None:
        token = self._tokens[self._at]
        return token.value if token.kind == "sign" else None

    def expect(self, sign: str) -> None:
        if self._sign != sign:
            raise self._unexpected()
        self._at += 1

    def _unexpected(self) -> InputError:
        rest = self._text[self._tokens[self._at].start :]
        fault = f"makes no sense from {quote(rest, 20)} on" if rest else "ends too soon"
        cure = "A name with spaces or signs goes in `backticks`."
        if rest.partition(" ")[0].lower() in ("and", "or", "in"):
            cure = "Write & for and, | for or, and %in% c(...) for in."
        return InputError(f"{quote(self._text, 200)} {fault}. {cure}")

    def _since(self, first: int) -> str:
        return self._text[self._tokens[first].start : self._tokens[self._at - 1].end]

    def items(self, depth: int) -> list[Node]:
        items = [self._chain(1, depth)]
        while self._sign == ",":
            self._at += 1
            items.append(self._chain(1, depth))
        return items

    def _chain(self, least: int, depth: int) -> Node:
        first, node = self._at, self._operand(depth)
        while (strength := _STRENGTHS.get(self._sign or "", 0)) >= least:
            operands, operators = [node], []
            while _STRENGTHS.get(sign := self._sign or "") == strength:
                self._at += 1
                operators.append(sign)
                operands.append(self._chain(strength + 1, depth + 1))
            node = Node(
                kind="chain",
                text=self._since(first),
                operands=tuple(operands),
                operators=tuple(operators),
            )
        return node

    def _operand(self, depth: int) -> Node:
        if depth > _DEEPEST:
            raise InputError(f"{quote(self._text)} is nested more than {_DEEPEST} deep.")
        first, token = self._at, self._tokens[self._at]
        if token.kind == "sign" and token.value not in ("+", "-", "!", "("):
            raise self._unexpected()
        self._at += 1
        kind, operands = token.kind, []
        if kind == "sign" and token.value == "(":
            kind, operands = "group", [self._chain(1, depth + 1)]
            self.expect(")")
        elif kind == "sign":
            operands = [self._chain(_STRENGTHS[f"{token.value}x"], depth + 1)]
        elif kind == "name" and self._sign == "(":
            self._at += 1
            kind, operands = "call", self.items(depth + 1)
            self.expect(")")
        return Node(kind, self._since(first), token.value, tuple(operands))


def _token(found: re.Match[str]) -> _Token:
    kind = str(found.lastgroup)
    if kind == "text":
        return _Token(kind, re.sub(r"""\\([\\'"])""", r"\1", found[0][1:-1]), *found.span())
    if found[0] in _TRUTH:
        return _Token("truth", _TRUTH[found[0]], *found.span())
    value = "^" if found[0] == "**" else found[kind].replace("``", "`")
    return _Token(kind, value, *found.span())
