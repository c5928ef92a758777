"""Plan a table's columns as a formula asks."""

from dataclasses import replace

from slopewise.data.formulas.formula import CATEGORY_FUNCTIONS, Formula
from slopewise.data.formulas.formula_terms import Crossed, Expansion, coded, is_dot
from slopewise.data.options import TableOptions
from slopewise.data.orders import to_orders
from slopewise.data.plan import Plan
from slopewise.data.planning.from_options import Planner
from slopewise.data.planning.random_factors import factors_of, merged, random_effects
from slopewise.data.planning.roles import absorbed_sets, resolve_all
from slopewise.data.reading.tables.table import Table
from slopewise.errors import InputError
from slopewise.support.notes import quote, unknown
from slopewise.support.syntax import Node, quoted
from slopewise.terms import (
    TERMS,
    Category,
    CrossedCategory,
    Gap,
    NamedCategory,
    Number,
    RandomEffects,
    Term,
    Vector,
)
from slopewise.terms.columns import Numbers
from slopewise.terms.features import Feature
from slopewise.terms.functions.arithmetic import Arithmetic, walk
from slopewise.terms.functions.computed import Computed
from slopewise.terms.functions.written import FunctionCall, Written
from slopewise.terms.plain.random_effects import random_terms

Variable = Term | Arithmetic  # an offset is the latter


def with_target(formula: Formula, table: Table, options: TableOptions) -> TableOptions:
    categorical = resolve_all(table, options.categorical)
    return replace(
        options,
        target=[formula.target],
        formula=formula.text,
        model=options.model or ("linear" if formula.transform and not options.family else None),
        categorical=[*categorical, formula.target] if formula.is_categorical else categorical,
    )


def plan_formula(planner: Planner, formula: Formula) -> Plan:
    """The planner reads the columns, and chooses among those that a dot stands for."""
    table, options = planner.typed.table, planner.options
    calls = [x for x in walk(formula.right) if x.kind == "call" and x.value in CATEGORY_FUNCTIONS]
    as_levels = [_variable(node, table).columns[0] for node in calls]
    sets = absorbed_sets(table, options.absorb)
    absorbed, alone = [x for one in sets for x in one], [one[0] for one in sets if not one[1:]]
    written_side = formula.right
    formula = _with_absorbed(formula, alone, dict(zip(as_levels, calls, strict=True)))
    taken = {*planner.roles.parts(), *resolve_all(table, options.ignore), *as_levels}
    bars = Expansion(formula.right, table.resolve, list(table.columns)).bars
    factors = [x for bar in bars for x in factors_of(bar, table.resolve)]
    grouping = [x for one in (*factors, *absorbed_sets(table, options.random)) for x in one]
    taken.update(formula.left, absorbed, grouping)
    has_dot = any(map(is_dot, walk(formula.right)))
    dot = [name for name in table.columns if name not in taken] if has_dot else []
    sides = [formula.right, *(bar.operands[0] for bar in bars)]
    variables = [one for side in sides for one in _expanded(side, table, dot)[1].values()]
    used = list(dict.fromkeys(name for variable in variables for name in variable.columns))
    used += [name for name in dict.fromkeys(absorbed + grouping) if name not in used]
    written = {table.find(node.value) for node in walk(formula.right) if node.is_name}
    arithmetic = [one.argument if isinstance(one, Written) else one for one in variables]
    computed = {x for one in arithmetic if isinstance(one, Arithmetic) for x in one.numbers}
    told = resolve_all(table, options.categorical)
    told += map(table.resolve, [*(options.reference or ()), *to_orders(options.order)])
    given = [*told, *absorbed, *grouping]
    bare = _bare_columns([written_side, *sides[1:]], table, dot, alone) - {*told}
    for name in (*given, *as_levels):
        is_slope = name in bare and isinstance(planner.typed.infer(name), Numbers)
        if is_slope or name in computed or (name in as_levels and Number(name) in variables):
            raise _column_fault(
                name,
                "cannot be a number and a category too. For an effect of each level, write "
                "it within C(); for a slope, give the table a copy of it under another name",
            )
        if name not in (*used, formula.target, *as_levels):
            raise _column_fault(name, "is given levels, but is not in the formula")
    categorical = [*given, *(name for name in as_levels if name in used)]
    planner.options = replace(options, features=used, categorical=categorical)
    planner.reads_prose = False
    planner.optional = frozenset(used) - written
    plan = planner.plan()
    features = {
        one.name: Feature(name=one.name) if one.is_category and one.name in computed else one
        for one in plan.features
    }
    if absent := [name for name in used if name in written and name not in features]:
        raise _column_fault(absent[0], f"cannot be in the formula: {plan.left_out[absent[0]]}")
    dot = [name for name in dot if name in features or name not in used]
    written_random = [one for bar in bars for one in _random(bar, table, dot, features)]
    random = merged([*written_random, *random_terms(plan.terms)])
    plan = _with_terms(plan, formula, features, *_expanded(formula.right, table, dot))
    return replace(plan, terms=(*plan.terms, *random))


def _column_fault(name: str, what: str) -> InputError:
    return InputError(f"Column {quote(name)} {what}.", column=name)


def _bare_columns(sides: list[Node], table: Table, dot: list[str], absorbed: list[str]) -> set[str]:
    """Written without a function. By itself, an absorbed one gives the same fit either way."""
    found = set()
    for side in sides:
        expansion, variables = _expanded(side, table, dot)
        for term in expansion.terms:
            names = {one.name for at in term if isinstance(one := variables[at], Number)}
            found |= names - set(absorbed if len(term) == 1 and side is sides[0] else ())
    return found


def _with_absorbed(formula: Formula, names: list[str], calls: dict[str, Node]) -> Formula:
    """Each is a term by itself. One that ``calls`` has, as in C(firm), keeps its name and place."""
    if not names:
        return formula
    first = [quoted(name) for name in names if name not in calls]
    operands = (*first, formula.right, *(calls[name] for name in names if name in calls))
    right = Node(
        kind="chain", text=formula.right.text, operands=operands, operators=("+",) * len(names)
    )
    return replace(formula, right=right)


def _expanded(side: Node, table: Table, dot: list[str]) -> tuple[Expansion, dict[int, Variable]]:
    expansion = Expansion(side, table.resolve, dot)
    return expansion, {at: _variable(expansion.variables[at], table) for at in expansion.used}


def _variable(node: Node, table: Table) -> Variable:
    """A plain column is a number until its kind is known."""
    if node.is_name:
        return Number(table.resolve(node.value))
    call = FunctionCall(node, table.resolve)
    kinds = {name: x for x in TERMS.values() if issubclass(x, Written) for name in x.functions}
    if node.value in kinds:
        return kinds[node.value].of(call)
    if node.value not in ("offset", *CATEGORY_FUNCTIONS):
        raise unknown("function", node.value, [*kinds, "offset", *CATEGORY_FUNCTIONS])
    call.options()
    if node.value == "offset":
        return call.arithmetic()
    if not node.operands[0].is_name:
        raise call.fault(f"{node.value} takes a column")
    feature = Feature(name=table.resolve(node.operands[0].value), kind="category")
    return NamedCategory(feature, label=node.label)


def _with_terms(
    plan: Plan,
    formula: Formula,
    features: dict[str, Feature],
    expansion: Expansion,
    variables: dict[int, Variable],
) -> Plan:
    offsets = {at: one for at, one in variables.items() if isinstance(one, Arithmetic)}
    crossed = [term for term in expansion.terms if not term & offsets.keys()]
    if any(len(term) > 1 and term & offsets.keys() for term in expansion.terms):
        raise InputError("An offset has no coefficient, so it cannot be in an interaction.")
    if not (crossed or expansion.has_intercept):
        raise InputError(f"{quote(formula.text)} has neither terms nor an intercept.")
    typed = _typed(variables, crossed, features)
    terms: list[Term] = [term for term in plan.terms if isinstance(term, CrossedCategory)]
    if terms and not expansion.has_intercept:
        raise InputError(f"Beside the absorbed {terms[0].name}, leave the formula its intercept.")
    gaps = {name: Gap(name) for name, feature in features.items() if not feature.is_category}
    for term in coded(crossed, typed, expansion.has_intercept):
        terms += [term, gaps.pop(term.name)] if isinstance(term, Number) else [term]
    return replace(
        plan,
        features=tuple(features.values()),
        terms=(*terms, *gaps.values()),
        formula=replace(
            formula, has_intercept=expansion.has_intercept, offsets=tuple(offsets.values())
        ),
    )


def _typed(
    variables: dict[int, Variable], crossed: list[Crossed], features: dict[str, Feature]
) -> dict[int, Term]:
    typed = {
        at: Category(features[one.name])
        if isinstance(one, Number) and features[one.name].is_category
        else one
        for at, one in variables.items()
        if isinstance(one, Term)
    }
    for at, one in typed.items():
        if odd := [name for name in one.columns if not features[name].is_plain]:
            if not isinstance(one, Number) or any(at in term for term in crossed if len(term) > 1):
                raise _column_fault(odd[0], "holds vectors, so it can only be a term by itself")
            typed[at] = Vector(features[one.name])
        elif isinstance(one, Computed):
            typed[at] = one.learn(features, 0)  # for the kinds of the columns
    return typed


def _random(
    bar: Node, table: Table, dot: list[str], features: dict[str, Feature]
) -> list[RandomEffects]:
    left, variables = _expanded(bar.operands[0], table, dot)
    typed = _typed(variables, left.terms, features)
    is_odd = any(one.smooths or isinstance(one, Vector) for one in typed.values())
    if left.bars or is_odd or len(typed) < len(variables):
        raise InputError(
            f"In {quote(bar.text)}, the effects can be numbers, categories, and their products."
        )
    slopes, ties = coded(left.terms, typed, left.has_intercept), None
    if not bar.joins("|"):  # a category's levels stay correlated, or its reference would matter
        terms = [*[frozenset[int]()] * left.has_intercept, *left.terms]
        numbers = [{at for at in term if not isinstance(typed[at], Category)} for term in terms]
        ties = tuple(map(numbers.index, numbers))
    factors = factors_of(bar, table.resolve)
    return [random_effects(one, left.has_intercept, slopes, ties) for one in factors]
