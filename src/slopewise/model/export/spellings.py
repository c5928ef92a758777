"""The ways of writing a value that an export knows."""

from collections import defaultdict

import numpy as np

from slopewise.data.reading.cells import MISSING
from slopewise.data.schema import Schema
from slopewise.model.export.typed_spellings import typed_forms
from slopewise.support.labels import MISSING_LEVEL, key_of
from slopewise.terms.features import Feature


def codes_by_spelling(feature: Feature, schema: Schema) -> dict[str, int]:
    """Every spelling that training saw, and the usual others, each coded as ``predict`` would."""
    seen = [text for text in (*feature.levels, *feature.spellings) if text != MISSING_LEVEL]
    forms = {form for text in [*seen, *feature.index.truth_words] for form in _forms(text)}
    codes = {form: feature.code_of(form) for form in sorted(forms)}
    for word in [*MISSING, "NaN", *schema.missing_values]:
        codes |= dict.fromkeys(_forms(word.strip()), feature.missing_code)
    own = {text: feature.code_of(text) for text in seen}
    return codes | _typed_codes(own) | own


def _typed_codes(codes: dict[str, int]) -> dict[str, int]:
    """A form that two levels share tells nothing."""
    owners = defaultdict(set)
    for text, forms in typed_forms(codes).items():
        for form in forms:
            owners[form].add(codes[text])
    return {form: min(own) for form, own in owners.items() if len(own) == 1}


def _forms(text: str) -> list[str]:
    key = key_of(text)
    forms = [text, text.lower(), text.upper(), text.title(), text.capitalize(), key or text]
    if np.isfinite(number := as_number(key)):
        padded = (f"{number:.{decimals}f}" for decimals in range(1, 7))
        forms += [form for form in padded if float(form) == number]
    return forms


def missing_numbers(schema: Schema) -> list[float]:
    return [number for number in map(as_number, schema.missing_values) if np.isfinite(number)]


def as_number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan
