"""Which spellings in a column are one label, typed in several ways."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial

import numpy as np
import scipy

from slopewise.data.chunks import Chunk
from slopewise.support.arrays import Array
from slopewise.support.labels import TRUTH, are_whole_numbers, slip_key, tidy
from slopewise.support.notes import Note, quote
from slopewise.terms.columns import Labels, Numbers
from slopewise.terms.surveys import Survey

# From a number for each spelling to, for each number, its rows' count, sums and sums of squares.
Compare = Callable[[dict[str, int]], Array]
_MARKS = str.maketrans("", "", " ._'-,;!")
_PLAINLY = 1e-4  # a p-value
_LEAST_ROWS = 5
_MANY_GROUPS = 20
_MOST_MEASURES = 20


def settle_spellings(
    name: str, survey: Survey, compare: Compare, is_target: bool = False
) -> tuple[dict[str, str], list[Note]]:
    """The level of each spelling that is not a level's name."""
    if are_whole_numbers(survey.labels):
        return {}, []
    forms = {text: tidy(text) for text in map(str, survey.labels)}
    if _are_all_distinct(forms):
        return {}, []
    weights = defaultdict[str, float](float)
    for label, weight in survey.labels.items():
        weights[forms[str(label)]] += weight
    by_key = defaultdict(list)
    for form in [] if survey.declared else weights:
        by_key[slip_key(form)].append(form)
    groups = [
        sorted(group, key=lambda form: (weights[form], form), reverse=True)
        for _, group in sorted(item for item in by_key.items() if len(item[1]) > 1)
    ]
    apart = groups  # merging must leave more than one level
    if len(by_key) > 1:
        doubtful = [group for group in groups if not (is_target and _is_one_word(group))]
        apart = _that_differ(doubtful, compare) if doubtful else []
    kept = {group[0] for group in apart}
    merged = [group for group in groups if group[0] not in kept]
    levels = {form: group[0] for group in merged for form in group}
    spellings = {text: levels.get(form, form) for text, form in forms.items()}
    notes = _notes(name, merged, apart + _look_alikes(by_key))
    return {text: level for text, level in spellings.items() if text != level}, notes


def _are_all_distinct(forms: dict[str, str]) -> bool:
    """A quick look: whether all are tidy, and differ in more than case, marks and spaces."""
    text = "\n".join(forms)
    if not text.isascii() or text != "\n".join(forms.values()):
        return False
    bare = text.lower().translate(_MARKS).split("\n")
    return len(set(bare)) == len(forms) == len(set(map(slip_key, forms)))


def _is_one_word(group: list[str]) -> bool:
    """Files that spell a class YES and Yes may differ in much else, and still mean one class."""
    key = slip_key(group[0])
    return key in TRUTH or (len(key) > 2 and any(map(str.isalpha, key)))


def _that_differ(groups: list[list[str]], compare: Compare) -> list[list[str]]:
    """By an analysis of variance within each group, and within many small ones together."""
    numbers = {form: at for at, form in enumerate(form for group in groups for form in group)}
    rows, sums, squares = compare(numbers)
    if not sums.size:
        return []
    means = sums / np.maximum(rows, 1)
    within = (squares - sums * means).sum(axis=1) / np.maximum(rows.sum(axis=1) - len(numbers), 1)
    within = np.maximum(within, 1e-12 * squares.sum(axis=1) / rows.sum(axis=1) + 1e-300)
    owner = np.repeat(np.arange(len(groups)), list(map(len, groups)))

    def between(used: Array) -> tuple[Array, Array]:
        """Measures by groups: the statistic; and its degrees of freedom."""
        total = partial(np.bincount, owner, minlength=len(groups))
        size = np.maximum(total(rows[0] * used), 1)
        parts = [
            total(s * m * used) - total(s * used) ** 2 / size
            for s, m in zip(sums, means, strict=True)
        ]
        return np.array(parts) / within[:, None], np.maximum(total(used) - 1, 0)

    def is_plain(statistic: Array, df: Array) -> Array:
        chance = scipy.special.chdtrc(np.maximum(df, 1), np.maximum(statistic, 0)).min(axis=0)
        return (df > 0) & (chance * len(sums) < _PLAINLY)

    differs = is_plain(*between(rows[0] >= _LEAST_ROWS))
    if np.count_nonzero(~differs) >= _MANY_GROUPS:
        statistic, df = between(rows[0] > 0)
        differs |= is_plain(statistic[:, ~differs].sum(axis=1), df[~differs].sum())
    return [group for group, apart in zip(groups, differs, strict=True) if apart]


def compare_targets(
    name: str, classes: int, whole: bool, numbers: dict[str, int], chunk: Chunk
) -> Array:
    """``Compare`` for a feature, over one chunk. ``whole`` says that the weights may be counts."""
    target = chunk.target
    measures = np.arange(min(classes, _MOST_MEASURES))[:, None] == target if classes else target.T
    column = chunk.columns[name]
    assert isinstance(column, Labels)
    return _sums(column, numbers, measures * 1.0, chunk.weights if whole else None)


def compare_features(surveys: tuple[Survey, ...], numbers: dict[str, int], chunk: Chunk) -> Array:
    """``Compare`` for the target, over one chunk."""
    measures = []
    for column, survey in list(zip(chunk.columns.values(), surveys, strict=True))[:_MOST_MEASURES]:
        if isinstance(column, Numbers):
            measures.append(np.nan_to_num(column.values - survey.mean))
        elif isinstance(column, Labels) and survey.labels:
            commonest = max(survey.labels, key=lambda label: survey.labels[label])
            measures.append(column.looked_up([x == commonest for x in column.labels], 0, float))
    answers = chunk.answers[0]
    assert isinstance(answers, Labels)
    return _sums(answers, numbers, np.reshape(measures, (len(measures), len(chunk))), None)


def _sums(column: Labels, numbers: dict[str, int], measures: Array, weights: Array | None) -> Array:
    size = len(numbers)
    places = column.looked_up([numbers.get(tidy(label), size) for label in column.labels], size)
    shares = np.ones(len(places)) if weights is None else weights
    sums = [
        [np.bincount(places, shares * line**p, size + 1) for line in measures] for p in range(3)
    ]
    return np.reshape(sums, (3, len(measures), size + 1))[..., :size]


def _look_alikes(by_key: dict[str, list[str]]) -> list[list[str]]:
    """Levels that differ only in a space or a mark may be one, or may not."""
    alike = defaultdict(list)
    for key, forms in by_key.items():
        if key[:1].isalpha():
            alike[
                key if key.isalnum() else re.sub(r"(?<!\d)[ ._'-]+(?=\w)|[.,;!]+$", "", key)
            ].append(min(forms))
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
