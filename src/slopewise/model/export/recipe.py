"""A model's score as a plain sum of parts, which each format then spells out."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.data.reading.cells import MISSING
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.labels import MISSING_KEY, key_of
from slopewise.terms.features import Feature
from slopewise.terms.matrix import MatrixEncoder
from slopewise.terms.table import Piece


@dataclass(frozen=True, eq=False)
class Part:
    """``table[:, cell] * (product of the numbers - centre)``, where the levels give the cell."""

    piece: Piece
    table: Array  # outputs by cells
    centre: float


@dataclass(frozen=True, eq=False)
class Recipe:
    level: Array
    parts: list[Part]  # only those that matter
    features: list[Feature]
    missing_words: list[str]
    missing_numbers: list[float]

    def spellings(self, feature: Feature) -> dict[str, int]:
        """The level of each usual way to write a label."""
        absent = feature.positions.get(MISSING_KEY, len(feature.levels))
        found = {
            form: absent for word in [*MISSING, "NaN", *self.missing_words] for form in _forms(word)
        }
        for at, level in enumerate(feature.levels):  # how SQLite holds booleans
            found |= dict.fromkeys({"true": ["1"], "false": ["0"]}.get(key_of(level), []), at)
        return found | {
            form: at for at, level in enumerate(feature.levels) for form in _forms(level)
        }


def _forms(label: str) -> list[str]:
    key = key_of(label)
    forms = [label, label.lower(), label.upper(), label.title(), label.capitalize()]
    return forms + ([key, f"{key}.0", f"{key}.00"] if key.lstrip("-").isdigit() else [key or label])


def recipe_of(model: Model) -> Recipe:
    encoder, level, parts = model.encoder, model.level.copy(), []
    if isinstance(encoder, MatrixEncoder):
        used = np.flatnonzero(model.coef.any(axis=0)).tolist()
        pieces = [(Piece(((Feature(encoder.inputs[at]), 1),)), slice(at, at + 1)) for at in used]
    else:
        pieces = encoder.piece_terms
    for piece, terms in pieces:
        coef, centre = model.coef[:, terms], model.centre[terms]
        if piece.categories:
            level -= coef @ centre
        if coef.any():
            parts.append(
                Part(piece, piece.table(coef), 0.0 if piece.categories else float(centre[0]))
            )
    features = list({f.name: f for part in parts for f, _ in part.piece.factors}.values())
    if model.reading.missing == "error":
        features = [replace(feature, fill=None) for feature in features]
    words = [word.strip() for word in model.reading.missing_values]
    return Recipe(
        level, parts, features, words, [x for x in map(_as_number, words) if np.isfinite(x)]
    )


def _as_number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan
