"""The right side of a formula as a list of terms, by R's rules (Chambers and Hastie 1992)."""

from collections.abc import Callable
from dataclasses import replace

from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import listing, quote
from slopewise.support.syntax import Node, quoted
from slopewise.terms import Category, Interaction, Number, Product, Term
from slopewise.terms.features import Feature
from slopewise.terms.functions.arithmetic import walk
from slopewise.terms.functions.written import Written

Crossed = frozenset[int]  # the numbers of its variables
_MOST_VARIABLES = 12  # in one term


class Expansion:
    """A variable is a column or a function's call. They are numbered as they first appear."""

    def __init__(self, root: Node, resolve: Callable[[str], str], dot: list[str]) -> None:
        self.has_intercept = True
        self.variables: list[Node] = []
        self.bars: list[Node] = []  # lme4's random effects
        self._resolve, self._dot = resolve, dot
        self._numbers: dict[object, int] = {}
        self.terms = sorted(self._expand(root, adds=True), key=len)
        largest = max(map(len, self.terms), default=0)
        limits.check("columns in one term", largest, _MOST_VARIABLES, "Use smaller terms.")

    @property
    def used(self) -> list[int]:
        return sorted(set().union(*self.terms))

    def _variable(self, node: Node) -> Crossed:
        key: object = self._resolve(node.value) if node.is_name else _shape(node)
        if key not in self._numbers:
            self._numbers[key] = len(self.variables)
            self.variables.append(node)
        return frozenset([self._numbers[key]])

    def _expand(self, node: Node, adds: bool) -> list[Crossed]:
        if node.kind == "number" and float(node.value) in (0, 1):
            self.has_intercept = (float(node.value) == 1) == adds
            return []
        if is_dot(node):
            return [self._variable(quoted(name)) for name in self._dot]
        if node.is_name or node.kind == "call":
            return [self._variable(node)]
        if node.kind == "group" and adds and node.operands[0].joins("|", "||"):
            self.bars.append(node.operands[0])
            return []
        if node.kind in ("group", "sign") and node.value != "!":
            found = self._expand(node.operands[0], adds != (node.value == "-"))
            return [] if node.value == "-" else found
        if node.joins("^"):
            return self._power(node, adds)
        if not node.joins("+", "-", "*", "/", ":"):
            raise _no_term(node)
        terms = dict.fromkeys(self._expand(node.operands[0], adds))
        for sign, operand in zip(node.operators, node.operands[1:], strict=True):
            others = self._expand(operand, adds != (sign == "-"))
            if sign in "*/:" and not (terms and others):
                raise _no_term(node)
            if sign == "-":
                for term in others:
                    terms.pop(term, None)
            elif sign == "+":
                terms.update(dict.fromkeys(others))
            else:
                terms = dict.fromkeys(_combined(list(terms), sign, others))
        return list(terms)

    def _power(self, node: Node, adds: bool) -> list[Crossed]:
        base, power = node.operands[:2]
        if len(node.operands) > 2 or not (
            power.kind == "number" and power.value.isdigit() and float(power.value) > 0
        ):
            raise InputError(f"In {quote(node.text)}, the power must be a whole number above 0.")
        terms = own = self._expand(base, adds)
        if len(own) == 1 and float(power.value) > 1:  # R would quietly drop the power
            raise InputError(
                f"In a formula ^ crosses terms, so {quote(node.text)} is only {base.text}. For the "
                f"power, write I({node.text})."
            )
        for _ in range(int(min(float(power.value), len(own))) - 1):
            terms = list(dict.fromkeys(_combined(own, ":", terms)))
        return terms


def _no_term(node: Node) -> InputError:
    if node.joins("|", "||"):
        return InputError(
            f"{quote(node.text)} is no term. Random effects go in brackets, as in (1 | g). For "
            "fixed effects, use absorb (--absorb)."
        )
    return InputError(
        f"{quote(node.text)} is no term. Arithmetic goes in I(...), and an odd name in `backticks`."
    )


def is_dot(node: Node) -> bool:
    return (node.kind, node.value) == ("name", ".")


def _shape(node: Node) -> object:
    """The same however the call is spaced."""
    return tuple(
        (one.kind == "text", one.value, one.operators, len(one.operands)) for one in walk(node)
    )


def _combined(left: list[Crossed], sign: str, right: list[Crossed]) -> list[Crossed]:
    if sign == "/":
        return [*left, *(term.union(*left) for term in right)]
    limits.check("products", len(left) * len(right), 4 * limits.DERIVED_TERMS, "Use fewer terms.")
    products = [first | second for first in left for second in right]
    return products if sign == ":" else [*left, *right, *products]


def coded(terms: list[Crossed], variables: dict[int, Term], has_intercept: bool) -> list[Term]:
    """A category leaves out its reference only where the rest of its term came earlier."""
    built: list[Term] = []
    smooths = {number for number, term in variables.items() if term.smooths}
    terms = _with_whole_curves(terms, smooths, variables)
    holders: dict[int, set[int]] = {number: set() for number in variables}  # the terms with each
    needs_intercept = not has_intercept
    for at, term in enumerate(terms):
        parts = []
        for number in sorted(term):
            part, rest = variables[number], [holders[other] for other in term - {number}]
            is_factor = part.is_factor if isinstance(part, Written) else part.has_levels
            if is_factor and (needs_intercept or (rest and not set.intersection(*rest))):
                part, needs_intercept = _with_all_levels(part), False
            parts.append(part)
        built.append(_joined(parts))
        for number in term:
            holders[number].add(at)
    return built


def _with_whole_curves(
    terms: list[Crossed], smooths: set[int], variables: dict[int, Term]
) -> list[Crossed]:
    """``smooth(x):g`` is a curve for each level, with a height of its own.

    So ``g`` comes with it. A common curve goes: with it, the fit would depend on the reference.
    """
    for term in [term for term in terms if len(term) > 1 and term & smooths]:
        if len(term & smooths) > 1:
            names = listing(variables[number].name for number in sorted(term & smooths))
            raise InputError(f"{names} cannot be in one interaction. Splines can.")
        levels = {number for number in term if variables[number].has_levels}
        kept = [other for other in terms if not (term - levels <= other < term)]
        terms = sorted(dict.fromkeys([*kept, term - smooths]), key=len)
    return terms


def _with_all_levels(term: Term) -> Term:
    if isinstance(term, Written):
        return term.with_all_levels()
    assert isinstance(term, Category)
    return replace(term, keeps_reference=True)


def _joined(parts: list[Term]) -> Term:
    if len(parts) == 1:
        return parts[0]
    if all(type(p) is Number or (type(p) is Category and not p.keeps_reference) for p in parts):
        features = (p.feature if isinstance(p, Category) else Feature(name=p.name) for p in parts)
        return Product(tuple((feature, 1) for feature in features))
    return Interaction(tuple(parts))
