"""What the terms share that a formula writes as a function, such as ``spline(age, 4)``."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.support.expressions import Expression
from slopewise.support.notes import listing, quote
from slopewise.support.syntax import Node
from slopewise.terms.functions.arithmetic import Arithmetic, constant
from slopewise.terms.term import Term


class FunctionCall:
    def __init__(self, node: Node, resolve: Callable[[str], str]) -> None:
        self.node, self.resolve = node, resolve

    def fault(self, what: str) -> InputError:
        return InputError(f"In {quote(self.node.text)}, {what}.")

    def arithmetic(self) -> Arithmetic:
        """Of the first argument."""
        found = Arithmetic.of(self.node.operands[0], self.resolve)
        if found.texts:
            raise self.fault(f"{self.node.value} cannot hold a comparison with text, as I(...) can")
        return found

    def options(self, *names: str) -> dict[str, Node]:
        """The arguments after the first. Only the first of ``names`` may come without its name."""
        found: dict[str, Node] = {}
        for at, node in enumerate(self.node.operands[1:]):
            name = names[0] if names and at == 0 else ""
            if node.operators == ("=",):
                name, node = node.operands[0].text, node.operands[1]
            if name not in names or name in found:
                raise self.fault(
                    f"{self.node.value} takes {listing(['a column', *names])}, once each"
                )
            found[name] = node
        return found

    def whole(self, node: Node, least: int, most: int) -> int:
        value = constant(node)
        if not (value.is_integer() and least <= value <= most):
            raise self.fault(f"{node.text} must be a whole number from {least} to {most}")
        return int(value)

    def rising(self, node: Node) -> tuple[float, ...]:
        """The numbers of ``c(...)``, sorted."""
        numbers = sorted(map(constant, node.items))
        if np.isnan(numbers).any() or len(set(numbers)) < len(numbers):
            raise self.fault(f"{node.text} must be numbers that all differ")
        return tuple(numbers)

    def switch(self, node: Node | None, usual: bool) -> bool:
        if node is not None and node.text.lower() not in ("true", "false", "t", "f"):
            raise self.fault(f"{node.text} must be TRUE or FALSE")
        return usual if node is None else node.text[0] in "tT"


class Condition(NamedTuple):
    """A row is refused unless the expression is finite for it."""

    expression: Expression
    columns: tuple[str, ...]
    fault: str


@dataclass(frozen=True)
class Written(Term):
    functions: ClassVar[tuple[str, ...]]  # the names by which a formula asks for it

    label: str
    argument: Arithmetic

    @classmethod
    @abstractmethod
    def of(cls, call: FunctionCall) -> Self: ...

    @property
    def columns(self) -> tuple[str, ...]:
        return self.argument.columns

    @property
    def name(self) -> str:
        return self.label

    def conditions(self) -> Iterator[Condition]:
        yield defined(self.argument)

    @property
    def is_factor(self) -> bool:
        """Whether a formula codes it as it does a category."""
        return self.has_levels

    def with_all_levels(self) -> "Written":
        """Where it is a factor, with a coefficient for the first level too."""
        return self


def defined(arithmetic: Arithmetic) -> Condition:
    numbers = tuple(name for name in arithmetic.columns if name in arithmetic.numbers)
    return Condition(arithmetic.expression, numbers, f"{arithmetic.text} has no finite value")
