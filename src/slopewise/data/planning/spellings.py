"""Which spellings in a column are one label, typed in several ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from slopewise.support.labels import TRUTH, are_whole_numbers, slip_key, tidy, without_stop
from slopewise.support.notes import Note, quote
from slopewise.terms.surveys import Survey

_MARKS = str.maketrans("", "", " ._'-,;!")


def settle_spellings(name: str, survey: Survey) -> tuple[dict[str, str], list[Note]]:
    """The level of each spelling that is not a level's name. Only the labels themselves decide."""
    if are_whole_numbers(survey.labels):
        return {}, []
    forms = {text: tidy(text) for text in map(str, survey.labels)}
    if _are_all_distinct(forms):
        return {}, []
    weights = defaultdict[str, float](float)
    for label, weight in survey.labels.items():
        weights[forms[str(label)]] += weight
    commonest_first = sorted(weights, key=lambda form: (weights[form], form), reverse=True)
    groups = [] if survey.declared else _of_one_label(commonest_first)
    levels = {form: group[0] for group in groups for form in group}
    spellings = {text: levels.get(form, form) for text, form in forms.items()}
    merged = sorted(group for group in groups if len(group) > 1)
    notes = _notes(name, merged, _look_alikes(group[0] for group in groups))
    return {text: level for text, level in spellings.items() if text != level}, notes


def _of_one_label(forms: list[str]) -> list[list[str]]:
    """Case is a slip in a word. In a short code it has a meaning, as in Bb and bb or mW and MW."""
    keys = list(map(slip_key, forms))
    are_answers = set(map(TRUTH.get, keys)) == {True, False}
    groups = defaultdict(list)
    for form, key in zip(forms, keys, strict=True):
        is_word = are_answers or key == "no" or sum(map(str.isalpha, set(key))) >= 3
        groups[key if is_word else without_stop(unicodedata.normalize("NFKC", form))].append(form)
    return list(groups.values())


def _are_all_distinct(forms: dict[str, str]) -> bool:
    """A quick look: whether all are tidy, and differ in more than case, marks and spaces."""
    text = "\n".join(forms)
    if not text.isascii() or text != "\n".join(forms.values()):
        return False
    bare = text.lower().translate(_MARKS).split("\n")
    return len(set(bare)) == len(forms) == len(set(map(slip_key, forms)))


def _look_alikes(levels: Iterable[str]) -> list[list[str]]:
    """Levels that differ only in case, a space, a mark or a number's spelling may be one."""
    alike = defaultdict(list)
    for level in levels:
        key = slip_key(level)
        if key[:1].isalpha() and not key.isalnum():
            key = re.sub(r"(?<!\d)[ ._'-]+(?=\w)|[.,;!]+$", "", key)
        alike[key].append(level)
    return sorted(sorted(group) for group in alike.values() if len(group) > 1)


def _notes(name: str, merged: list[list[str]], apart: list[list[str]]) -> list[Note]:
    notes = []
    if merged:
        message = f"In {name}, these spellings were taken as one: {_listed(merged)}."
        notes.append(Note("merged_levels", message, (name,)))
    if apart:
        message = (
            f"In {name}, {_listed(apart)} look alike but are kept apart. Mend any typing error."
        )
        notes.append(Note("similar_levels", message, (name,)))
    return notes


def _listed(groups: Collection[list[str]]) -> str:
    shown = [" and ".join(map(quote, group[:4])) for group in list(groups)[:5]]
    return "; ".join(shown) + (f"; {len(groups) - 5:,} more like these" if len(groups) > 5 else "")
