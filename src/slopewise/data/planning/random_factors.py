"""Random effects, as ``random=`` names them or as a formula writes them in lme4's notation."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from slopewise.data.formulas.formula_terms import Expansion
from slopewise.errors import InputError
from slopewise.support.notes import quote
from slopewise.support.syntax import Node
from slopewise.terms import Category, CrossedCategory, RandomEffects, Term
from slopewise.terms.features import Feature

Factor = tuple[str, ...]  # the columns whose combinations are its levels


def factors_of(bar: Node, resolve: Callable[[str], str]) -> list[Factor]:
    """``school/class`` is ``school`` and ``school:class``."""
    if len(bar.operands) != 2:
        raise InputError(f"{quote(bar.text)} has more than one bar. Give each factor its own.")
    right = Expansion(bar.operands[1], resolve, [])
    if not (right.terms and all(node.is_name for node in right.variables)) or right.bars:
        raise InputError(f"In {quote(bar.text)}, the bar must be followed by the name of a column.")
    names = [resolve(node.value) for node in right.variables]
    return [tuple(names[at] for at in sorted(term)) for term in right.terms]


def random_effects(
    factor: Factor,
    has_intercept: bool = True,
    slopes: Iterable[Term] = (),
    ties: tuple[int, ...] | None = None,
) -> RandomEffects:
    parts, slopes = tuple(Feature(name=name, kind="category") for name in factor), tuple(slopes)
    if not (count := has_intercept + len(slopes)):
        raise InputError(f"The random effects of {':'.join(factor)} need an intercept or a slope.")
    return RandomEffects(
        factor=CrossedCategory(parts=parts, keeps_reference=True)
        if len(parts) > 1
        else Category(parts[0], keeps_reference=True),
        has_intercept=has_intercept,
        slopes=slopes,
        ties=ties or (0,) * count,
    )


def merged(terms: Iterable[RandomEffects]) -> list[RandomEffects]:
    """One for each factor. What was written apart stays uncorrelated."""
    found: dict[frozenset[str], RandomEffects] = {}
    for term in terms:
        if (earlier := found.setdefault(key := frozenset(term.factor.columns), term)) == term:
            continue
        first, second = (term, earlier) if term.has_intercept else (earlier, term)
        if second.has_intercept or {x.name for x in first.slopes} & {x.name for x in second.slopes}:
            raise InputError(
                f"{earlier.name} and {term.name} give {term.factor.name} the same effect twice. A "
                "term has an intercept unless it begins with 0 +."
            )
        ties = (*first.ties, *(len(first.ties) + tie for tie in second.ties))
        found[key] = replace(first, slopes=first.slopes + second.slopes, ties=ties)
    return list(found.values())
