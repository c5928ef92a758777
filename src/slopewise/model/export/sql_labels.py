"""The code of a label in SQL, as ``predict`` would find it."""

import re
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from slopewise.model.export import sql_text as sql
from slopewise.model.export.spellings import DOUBT, Spellings, agreed
from slopewise.support.labels import MISSING_LEVEL, without_stop

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NUMBER = "'^[-+]?([0-9]{1,15}([.][0-9]*)?|[.][0-9]+|[0-9]([.][0-9]+)?e[-+][0-9]{2})$'"
_HALVINGS = 5  # of a run of spaces
_MOST_NESTED = 16  # calls; SQLite's parser has a short stack

Finder = Callable[[str, Mapping[Any, int]], str]  # the code that an expression has, or NULL


@dataclass(frozen=True)
class LabelReader:
    spellings: Spellings
    dialect: str
    keep: Callable[[str], str]  # computes an expression once, and gives its name
    find: Finder

    def code(self, text: str) -> str:
        """DOUBT where only ``predict`` could say."""
        folds, codes = self.spellings.folds, self.spellings.codes
        spaces = {char: own for char, own in folds.items() if not own.strip()}
        letters = {char: own for char, own in folds.items() if own.strip()}
        spaced = self._replaced(f"COALESCE({text}, '')", spaces)
        for _ in range(_HALVINGS):
            spaced = sql.replaced(spaced, {"  ": " "})
        # Most rows are spelled as their level is, and are spared the rest.
        levels = [x for x in self.spellings.feature.levels if x != MISSING_LEVEL]
        exact = self.keep(self.find(text, {x: codes[x] for x in levels}))
        spaced = self.keep(sql.case("", [(f"{exact} IS NULL", f"TRIM({spaced})")]))
        in_ascii = ' COLLATE "C"' if self.dialect == "postgresql" else ""
        folded = self.keep(f"LOWER({self._replaced(spaced, letters)}{in_ascii})")
        has_stop = f"{folded} LIKE '%_.' AND {folded} NOT LIKE '%..'"
        bare = sql.case("", [(has_stop, f"SUBSTR({folded}, 1, LENGTH({folded}) - 1)")], folded)

        # The same three steps in Python, for the tables.
        to_spaces, to_letters = str.maketrans(spaces), str.maketrans(letters) | _ASCII_LOWER
        by_spaced = agreed(codes, lambda x: re.sub(" +", " ", x.translate(to_spaces)).strip(" "))
        by_folded = agreed(by_spaced, lambda x: x.translate(to_letters))
        for stem in set(map(without_stop, by_folded)):
            for form in (stem, f"{stem}."):
                if form not in by_folded:
                    by_folded[form] = self.spellings.code_of(form)
        by_bare = agreed(by_folded, without_stop)
        tries = [
            exact,
            self._among(spaced, by_spaced, lambda x: by_folded[x.translate(to_letters)] == DOUBT),
            self._among(folded, by_folded, lambda x: by_bare[without_stop(x)] == DOUBT),
            self._among(bare, by_bare, lambda x: by_bare[x] != DOUBT),
            self._code_of_number(folded),
            sql.case("", [(self._is_doubtful(spaced), DOUBT)], str(self.spellings.unseen)),
        ]
        return sql.first_known(tries)

    def _among(self, text: str, codes: Mapping[str, int], is_needed: Callable[[str], bool]) -> str:
        return self.find(text, {x: codes[x] for x in sorted(codes) if is_needed(x)})

    def _replaced(self, text: str, changes: Mapping[str, str]) -> str:
        pairs = list(changes.items())
        for at in range(0, len(pairs), _MOST_NESTED):
            text = self.keep(text) if at else text
            text = sql.replaced(text, dict(pairs[at : at + _MOST_NESTED]))
        return text

    def _code_of_number(self, text: str) -> str:
        is_number = sql.matches(text, _NUMBER, self.dialect)
        if self.dialect == "sqlite":
            shapes = ["*e[0-9]*", "*e?[0-9]", "*.e*", "*[0-9][0-9].*e*", "[0-9][0-9]*e*", ".*e*"]
            others = " AND ".join(f"{text} NOT GLOB '{shape}'" for shape in shapes)
            is_number = f"CAST({text} AS NUMERIC) = {text} AND {others}"
        return self.find(sql.case("", [(is_number, sql.double(text))]), self.spellings.numbers)

    def _is_doubtful(self, text: str) -> str:
        rare = f"[{self.spellings.doubtful_characters}]"
        has_rare = sql.matches(text, sql.string(rare), self.dialect)
        if self.dialect == "sqlite":
            has_rare = f"{text} GLOB {sql.string(f'*{rare}*')}"
        return f"{has_rare} OR {text} LIKE '%  %' OR {text} LIKE '=\"%'"
