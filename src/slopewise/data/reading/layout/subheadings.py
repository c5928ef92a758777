"""Rows between the names and the data: units, descriptions, and the choices of a survey."""

import re
from collections.abc import Collection
from itertools import pairwise

from slopewise.data.reading.tables.cells import CURRENCY, is_blank, is_figure, is_missing, is_word

MOST_SUBHEADINGS = 3
_UNIT = (
    r"[kmcdnµμMG]?(?:m|g|s|l|L|W|Wh|V|A|J|N|Pa|Hz|B|mol|cal|bar)|hPa|mmHg|ml|min|sec|h|hrs?|in|ft"
    r"|lbs?|oz|mi|mph|mpg|rpm|bpm|psi|hp|ppm|ppb|ha|t|K|°\s?[CF]?|℃|%|[$€£¥₩]|USD|EUR|GBP|KRW|JPY"
    r"|deg ?[CF]?|(?:year|month|week|day|hour|minute|second|unit|count|point|degree|dollar|euro"
    r"|gram|meter|metre)s?|yrs?|percent|inches|feet|원|명|개|세|년"
)
_SCALE = r"'?000s?|k|mn?|bn|mio\.?|(?:thousand|million|billion)s?|천|백만|억"
_UNITS = re.compile(
    rf"[(\[].*[)\]]|(?:(?:1[,. ]?000|{_SCALE}) ?(?=\D))?"
    rf"(?:{_UNIT})\^?[23²³]?(?:[/·* ](?:{_UNIT})\^?-?[123²³]?)*"
    rf"|(?!000$)(?:in )?(?:(?:{CURRENCY}) ?)?(?:{_SCALE})"
)
_RULE = re.compile(r":?[-=_]{3,}:?|--")
_ODD_VALUE = re.compile(r"[<>~≤≥≈]?\s*\d|\.[a-z]$")  # such as <5, or Stata's .a
_SURVEY_MARKS = ("Response", "Open-Ended Response")  # SurveyMonkey's
_IMPORT_MARK = '{"ImportId"'  # Qualtrics'


def is_survey_row(cells: list[str]) -> bool:
    return is_blank(cells[0]) and any(cell.strip() in _SURVEY_MARKS for cell in cells[1:])


def is_value(cell: str) -> bool:
    """A figure, but not a unit such as $000."""
    return is_figure(cell) and not _UNITS.fullmatch(cell.strip())


def are_units(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if not is_missing(cell)]
    return bool(filled) and all(map(_UNITS.fullmatch, filled))


def count_subheadings(
    names: list[str], body: list[list[str]], figures: frozenset[int], missing: Collection[str]
) -> int:
    """How many of the first rows belong to the header. ``figures`` are columns of numbers."""
    for at, row in enumerate(body[:MOST_SUBHEADINGS]):
        if row[0].startswith(_IMPORT_MARK):
            return at + 1
    gaps = {word.strip().casefold() for word in missing}
    found = 0
    for row in body[:-1][:MOST_SUBHEADINGS]:
        cells = ["" if cell.strip().casefold() in gaps else cell.strip() for cell in row]
        below = body[found + 1 :]
        if row == names or len(row) > max(map(len, below)):
            break
        if not (
            _is_rule(cells)
            or _asks(cells, below)
            or _lists_choices(names, cells, below)
            or _describes(cells, below, figures)
        ):
            break
        found += 1
    return found


def _recurs(cell: str, at: int, rows: list[list[str]]) -> bool:
    return any(at < len(row) and row[at].strip() == cell for row in rows)


def _is_rule(cells: list[str]) -> bool:
    """Dashes under the names. Short ones may as well stand for missing values."""
    return not all(map(is_missing, cells)) and all(map(_RULE.fullmatch, filter(None, cells)))


def _asks(cells: list[str], below: list[list[str]]) -> bool:
    """Questions, each over a few answers that recur and are far shorter or ask nothing."""
    if any(is_figure(cell) or (cell and _recurs(cell, at, below)) for at, cell in enumerate(cells)):
        return False
    questions = 0
    for at, cell in enumerate(cells):
        answers = {row[at].strip() for row in below if at < len(row)}
        if answers and 2 * len(answers) <= len(below) and " " in cell:
            asks = cell.endswith("?") and not any(answer.endswith("?") for answer in answers)
            questions += asks or (cell.count(" ") > 2 and len(cell) > 2 * max(map(len, answers)))
    return questions > 1


def _lists_choices(names: list[str], cells: list[str], below: list[list[str]]) -> bool:
    """A question spans several columns, and this row, which has no id, names each."""
    if cells[0] or is_blank(names[0]) or any(is_blank(row[0]) for row in below):
        return False
    if any(cell in _SURVEY_MARKS and not _recurs(cell, at, below) for at, cell in enumerate(cells)):
        return True
    unnamed = [cell for name, cell in zip(names, cells, strict=False) if is_blank(name)]
    return any(map(is_word, unnamed)) and not any(map(is_figure, cells))


def _describes(cells: list[str], below: list[list[str]], figures: frozenset[int]) -> bool:
    """Words over the numbers. One odd word in a row that is otherwise like the rest is damage."""
    words = {at: cells[at] for at in figures if at < len(cells) and not is_missing(cells[at])}
    if any(map(is_value, cells)) or all(is_figure(x) and x[0] == "1" for x in words.values()):
        return False
    if any(_recurs(cell, at, below) for at, cell in enumerate(cells) if not is_missing(cell)):
        return False
    if all(map(_UNITS.fullmatch, words.values())):
        return True
    if any(map(_ODD_VALUE.match, words.values())):
        return False
    if len(set(words.values())) > 1:
        is_plain = any(" " in word or _UNITS.fullmatch(word) for word in words.values())
        return is_plain or not _has_identifier(cells, below, figures)
    word = next(iter(words.values()))
    return all(len(cell.split()) > 1 for cell in cells if cell) and len(word.split()) > 2


def _has_identifier(cells: list[str], below: list[list[str]], figures: frozenset[int]) -> bool:
    """Whether the row has a name in a column of names, as a row of data would."""
    columns = (at for at, cell in enumerate(cells) if cell and at not in figures)
    return any(len({tuple(row[at : at + 1]) for row in below}) == len(below) for at in columns)


def joined_names(names: list[str], under: list[str]) -> list[str]:
    """A name that spans several columns is followed by what stands under it in each."""
    parts = [cell.strip() for cell in under] + [""] * len(names)
    groups: list[str] = []
    for name, part in zip(names, parts, strict=False):
        groups.append(groups[-1] if groups and part and not name else name.strip())
    spans = {group for group, following in pairwise(groups) if group == following}
    return [
        f"{group} {part}".strip() if group in spans or not group else name
        for name, group, part in zip(names, groups, parts, strict=False)
    ]
