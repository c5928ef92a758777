"""One SELECT that returns the columns of ``slopewise predict``."""

import string
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from slopewise.data.options import to_names
from slopewise.data.reading.cells import MISSING_NUMBER
from slopewise.errors import InputError
from slopewise.families.target import Label
from slopewise.model import Model
from slopewise.model.export.recipe import Part, Recipe, recipe_of
from slopewise.support.checks import check_choice
from slopewise.support.notes import quote
from slopewise.terms.features import Feature

_MOST_COLUMNS = 1600  # PostgreSQL's limit for one SELECT
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts the rest off
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Keeps the planner from pasting a subquery's expressions into each place that uses them.
_FENCES = {"duckdb": "", "postgresql": "\nOFFSET 0", "sqlite": "\nLIMIT -1 OFFSET 0"}


def to_sql(model: Model, table: str = "data", dialect: str = "duckdb", keep: Any = None) -> str:
    dialect = "postgresql" if dialect == "postgres" else dialect
    check_choice("dialect", dialect, _FENCES)
    recipe = recipe_of(model)
    kept = [name.strip() for text in to_names(keep) for name in text.split(",")]
    if model.reading.has_offset and not model.reading.offsets:
        raise InputError("The model's offset has no column name, so SQL could not read it.")
    if max(len(recipe.features), 2 * len(model.coef)) + len(kept) >= _MOST_COLUMNS:
        raise InputError(f"SQL export takes fewer than {_MOST_COLUMNS:,} columns. Export to ONNX.")

    aliases = {feature.name: f"c{at}" for at, feature in enumerate(recipe.features)}
    inputs = {aliases[feature.name]: _read(feature, recipe, dialect) for feature in recipe.features}
    inputs |= {
        f"o{at}": _read(Feature(name), recipe, dialect)
        for at, name in enumerate(model.reading.offsets)
    }
    filled = {feature.name: feature.fill for feature in recipe.features}
    scores = {f"s{k}": _score(model, recipe, k, aliases, filled) for k in range(len(model.coef))}
    passed = {f"k{at}": f"k{at}" for at in range(len(kept))}
    *middle, results = _results(model, list(scores), dialect)
    results = {f"input_{n}" if n in results else n: f"k{at}" for at, n in enumerate(kept)} | results
    if dialect == "postgresql" and (
        long := [n for n in results if len(n.encode()) > _LONGEST_NAME]
    ):
        raise InputError(f"The column name {quote(long[0])} is too long for PostgreSQL.")

    first = (inputs or {"c": "1"}) | {f"k{at}": _column(name) for at, name in enumerate(kept)}
    query = _select(first, ".".join(map(_name, table.split("."))))
    for stage in [scores, *middle]:
        query = _select(stage | passed, f"(\n{query}{_FENCES[dialect]}\n)")
    named = {_name(name): value for name, value in results.items()}
    return _select(named, f"(\n{query}{_FENCES[dialect]}\n)") + ";\n"


def _select(columns: dict[str, str], source: str) -> str:
    listed = ",\n".join(f"  {value} AS {name}" for name, value in columns.items())
    return f"SELECT\n{listed}\nFROM {source} AS t"


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _column(name: str) -> str:
    return f"t.{_name(name)}"  # unqualified, SQLite would take an unknown name for a string


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _number(value: float) -> str:
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"  # without an exponent, DuckDB reads a decimal


def _label(label: Label) -> str:
    if isinstance(label, bool):
        return str(label).upper()
    return (
        _text(label)
        if isinstance(label, str)
        else _number(label)
        if isinstance(label, float)
        else str(label)
    )


def _read(feature: Feature, recipe: Recipe, dialect: str) -> str:
    """A level's number, or a value that is NULL where it is missing."""
    column = _column(feature.name)
    text = f"LOWER(TRIM(CAST({column} AS TEXT)))"
    if feature.kind == "category":
        spellings, by_level = recipe.spellings(feature), defaultdict[int, set[str]](set)
        for spelling, level in spellings.items():
            if level < len(feature.levels):  # some engines lower only ASCII letters
                by_level[level] |= {spelling.lower(), spelling.translate(_ASCII_LOWER)}
        cases = [
            f"WHEN {_text(form)} THEN {level}"
            for level in sorted(by_level)
            for form in sorted(by_level[level])
        ]
        return f"CASE COALESCE({text}, '') {' '.join(cases)} ELSE {len(feature.levels)} END"
    seconds = {
        ("date", False): f"EXTRACT(EPOCH FROM CAST({column} AS TIMESTAMP))",
        ("time", False): f"EXTRACT(EPOCH FROM CAST({column} AS TIME))",
        ("date", True): f"ROUND((JULIANDAY({column}) - 2440587.5) * 86400, 3)",
        ("time", True): f"ROUND((JULIANDAY({column}) - JULIANDAY('00:00')) * 86400, 3)",
    }
    value = f"CAST({seconds.get((feature.kind, dialect == 'sqlite'), column)} AS DOUBLE PRECISION)"
    value += {"date": " / 86400", "time": " / 3600"}.get(feature.kind, "")
    for number in recipe.missing_numbers if feature.kind == "number" else []:
        value = f"NULLIF({value}, {_number(number)})"
    words = sorted(
        {word for word in MISSING_NUMBER if word.isascii()}
        | {w.lower() for w in recipe.missing_words}
    )
    return f"CASE WHEN {text} IN ({', '.join(map(_text, words))}) THEN NULL ELSE {value} END"


def _score(
    model: Model, recipe: Recipe, k: int, aliases: dict[str, str], fills: dict[str, float | None]
) -> str:
    terms = [f"CAST({_number(recipe.level[k])} AS DOUBLE PRECISION)"]
    terms += [_term(part, k, aliases, fills) for part in recipe.parts if part.table[k].any()]
    offsets = len(model.reading.offsets)
    own = (
        k - (len(model.coef) - offsets)
        if model.target.family.has_free_shift
        else min(k, offsets - 1)
    )
    return _fold("({}\n    + {})", terms + [f"o{own}"] * (offsets > 0 and own >= 0))


def _term(part: Part, k: int, aliases: dict[str, str], fills: dict[str, float | None]) -> str:
    piece, effects = part.piece, part.table[k]
    if piece.is_flag:
        return f"CASE WHEN {aliases[piece.name]} IS NULL THEN {_number(effects[1])} ELSE 0e0 END"
    effect = _number(effects[0])
    if piece.categories:
        cell = aliases[piece.categories[0].name]
        for category, size in zip(piece.categories[1:], piece.shape[1:], strict=True):
            cell = f"({cell} * {size} + {aliases[category.name]})"
        cases = " ".join(
            f"WHEN {at} THEN {_number(value)}" for at, value in enumerate(effects) if value
        )
        effect = f"CASE {cell} {cases} ELSE 0e0 END"
    factors = []
    for feature, power in piece.numbers:
        alias, fill = aliases[feature.name], fills[feature.name]
        factors += [alias if fill is None else f"COALESCE({alias}, {_number(fill)})"] * power
    if not factors:
        return effect
    return (
        f"{effect} * ({' * '.join(factors)}{f' - ({_number(part.centre)})' if part.centre else ''})"
    )


def _fold(template: str, items: Iterable[str]) -> str:
    """Join in a balanced tree: engines limit how deep an expression may be."""
    parts = list(items)
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [template.format(a, b) for a, b in pairs] + parts[len(parts) // 2 * 2 :]
    return parts[0]


def _results(model: Model, scores: list[str], dialect: str) -> list[dict[str, str]]:
    """The SELECT lists that lead from the scores to the output."""
    target = model.target
    if not target.classifies:
        names = (
            [f"prediction_{name}" for name in target.names] if len(scores) > 1 else ["prediction"]
        )
        return [dict(zip(names, scores, strict=True))]
    if target.has_positive_class:
        cut = _number(model.bind().cut)
        cases, scores = (
            [(f"s0 <= {cut}", target.coded[0]), (f"s0 > {cut}", target.coded[1])],
            ["0e0", "s0"],
        )
    else:
        cases = [
            (f"{score} = top", label) for score, label in zip(scores, target.coded, strict=True)
        ]
    greatest = _fold("MAX({}, {})" if dialect == "sqlite" else "GREATEST({}, {})", scores)
    with_top = {name: name for name in scores if name != "0e0"} | {"top": greatest}
    # PostgreSQL raises an error where exp underflows.
    powers = {
        f"e{k}": f"CASE WHEN {s} - top < -700 THEN 0e0 ELSE EXP({s} - top) END"
        for k, s in enumerate(scores)
    }
    choice = (
        "CASE " + " ".join(f"WHEN {test} THEN {_label(label)}" for test, label in cases) + " END"
    )
    summed = {name: name for name in ["chosen", *powers]} | {"total": _fold("({} + {})", powers)}
    shares = {
        f"probability_{label}": f"e{target.coded.index(label)} / total" for label in target.classes
    }
    return [with_top, {"chosen": choice} | powers, summed, {"prediction": "chosen"} | shares]
