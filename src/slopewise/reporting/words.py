"""The most telling words of a text model, in the place of thousands of coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.model import Model
from slopewise.reporting.sections import Section
from slopewise.support.arrays import Array, places_of_largest
from slopewise.terms import Text
from slopewise.terms.designs.table_design import texts_of

_FOR_TWO, _FOR_MANY = 15, 6  # words shown for each direction, or for each of many classes
_MOST_CLASSES = 100
_CANDIDATES = 3  # for each word that is shown


@dataclass(frozen=True, eq=False)
class Telling:
    """The words of one column that speak most for one class, or for more or less of an amount."""

    column: str
    towards: str
    words: list[str]
    effects: list[float]  # on the score of a text of usual length


def telling_words(model: Model) -> list[Telling]:
    """Of the words and pairs with large coefficients, those with the largest whole effects."""
    found = []
    for term, coefs, _ in texts_of(model.design):
        from slopewise.terms.text.bags import are_runs

        assert isinstance(term, Text)
        names, lines = _directions(model, model.coef[:, coefs])
        slots = np.flatnonzero(~are_runs(term.vocabulary))
        most = _FOR_TWO if len(names) == 2 else _FOR_MANY
        best = slots[
            np.array([places_of_largest(line[slots], _CANDIDATES * most) for line in lines])
        ]
        for name, own, effects in zip(names, best, _effects(term, lines, best), strict=True):
            order = [at for at in np.argsort(-effects, kind="stable")[:most] if effects[at] > 0]
            words = [term.tokens[slot] for slot in own[order]]
            found.append(Telling(term.column, name, words, effects[order].tolist()))
    return found


def _directions(model: Model, coef: Array) -> tuple[list[str], Array]:
    target = model.target
    if target.family.has_free_shift:
        return list(map(str, target.coded)), coef - coef.mean(axis=0)
    names = [f"{way} {name}" for name in target.names for way in ("higher", "lower")]
    if target.has_positive_class:
        names = [str(target.coded[1]), str(target.coded[0])]
    return names, np.stack([coef, -coef], axis=1).reshape(-1, coef.shape[1])


def _effects(term: Text, lines: Array, slots: Array) -> Array:
    """Of each line's slots. A pair's includes its words', and a word's that of its letters."""
    from slopewise.terms.text.bags import bag_of
    from slopewise.terms.text.strings import from_strings, places_among

    bag = bag_of(from_strings([term.tokens[slot] for slot in slots.flat]), with_runs=True)
    rows, ids = bag.holds.nonzero()
    places, own = places_among(term.vocabulary, bag.tokens), np.full(len(bag.tokens), -1)
    own[places[places >= 0]] = np.flatnonzero(places >= 0)  # spares indexing the whole vocabulary
    parts = own[ids]
    pushes = (parts >= 0) * term.rarity[parts] * lines[rows // max(slots.shape[1], 1), parts]
    usual_length = np.sqrt(np.exp(1 - term.rarity) @ term.rarity**2)
    return np.bincount(rows, pushes, slots.size).reshape(slots.shape) / usual_length


def word_entries(model: Model) -> list[dict[str, Any]]:
    return [
        {"column": one.column, "towards": one.towards, "word": word, "effect": effect}
        for one in telling_words(model)
        for word, effect in zip(one.words, one.effects, strict=True)
    ]


def word_sections(model: Model) -> list[Section]:
    found = telling_words(model)
    columns = dict.fromkeys(one.column for one in found)
    return [_section(model, [one for one in found if one.column == name]) for name in columns]


def _section(model: Model, found: list[Telling]) -> Section:
    title = f"Most telling words in {found[0].column}"
    if len(found) > 2:
        rows = [[one.towards, "  |  ".join(one.words)] for one in found[:_MOST_CLASSES]]
        more = len(found) - len(rows)
        lines = [f"And {more:,} more; --json has all."] if more else []
        return Section(title, ["for", "words"], rows, lines, labels=2)
    sides = [
        [f"{word} ({sign * effect:+.2g})" for word, effect in zip(x.words, x.effects, strict=True)]
        for x, sign in zip(found, (1, -1), strict=True)
    ]
    rows = [[(*side[at:], "")[0] for side in sides] for at in range(max(map(len, sides)))]
    unit = model.target.family.link.score_name
    line = f"In brackets: what the word adds to the {unit} of a text of usual length."
    return Section(title, [f"for {one.towards}" for one in found], rows, [line], labels=2)
