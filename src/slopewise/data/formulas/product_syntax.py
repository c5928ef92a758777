"""Powers and interactions, as written in ``--terms "age^2,wool:tension"``. Nothing is evaluated."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import combinations, combinations_with_replacement
from math import comb

from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import quote

Factors = tuple[tuple[str, int], ...]  # columns, each with its power
_MOST_FACTORS = 12


def parse_product(
    text: str, find: Callable[[str], str | None], resolve: Callable[[str], str]
) -> Factors:
    """A column's own name may hold ``:`` or ``^``, so the longest name that exists is taken."""
    parts, powers = text.split(":"), Counter[str]()
    while parts:
        stop = next(
            (
                n
                for n in range(len(parts), 1, -1)
                if find(_split_power(":".join(parts[:n]), find)[0])
            ),
            1,
        )
        name, power = _split_power(":".join(parts[:stop]), find)
        powers[resolve(name)] += power
        parts = parts[stop:]
    if not 1 <= min(powers.values()) <= max(powers.values()) <= limits.POWER:
        raise InputError(f"In the term {quote(text)}, a power must be from 1 to {limits.POWER}.")
    return tuple(powers.items())


def _split_power(text: str, find: Callable[[str], str | None]) -> tuple[str, int]:
    match = re.fullmatch(r"(.+?)\s*(?:\^|\*\*)\s*(\d{1,6})\s*", text)
    return (match[1], int(match[2])) if match and not find(text) else (text, 1)


def polynomial(names: list[str], degree: int, two_valued: set[str]) -> list[Factors]:
    """All products of 2 to ``degree`` columns. A power of a two-valued column adds nothing."""
    if degree > limits.POWER:
        raise InputError(f"degree must be at most {limits.POWER}.")
    size = comb(len(names) + degree, degree) - 1 - len(names)
    limits.check(
        "products", size, limits.DERIVED_TERMS, "Lower --degree, or name some with --terms."
    )
    products = (
        Counter(chosen)
        for order in range(2, degree + 1)
        for chosen in combinations_with_replacement(names, order)
    )
    return [
        tuple(p.items()) for p in products if all(p[name] == 1 for name in p if name in two_valued)
    ]


def with_lower_terms(products: Iterable[Factors]) -> list[Factors]:
    """Each product after those of fewer of its factors, without repeats or plain columns.

    Without them, a fit would depend on which levels are the references.
    """
    seen: dict[frozenset[tuple[str, int]], Factors] = {}
    for product in products:
        limits.check("columns in one term", len(product), _MOST_FACTORS, "Use smaller terms.")
        for size in range(1, len(product) + 1):
            for part in combinations(product, size):
                if sum(power for _, power in part) > 1:
                    seen.setdefault(frozenset(part), part)
    return list(seen.values())
