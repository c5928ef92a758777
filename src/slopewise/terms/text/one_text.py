"""The tokens of one text, as ``bag_of`` finds them in a column, without the cost of a column."""

import re
import unicodedata
from itertools import pairwise, repeat

import pyarrow.compute as pc

from slopewise.terms.text.alphabet import RUN_LENGTHS, word_pattern
from slopewise.terms.text.strings import from_strings

_WORD = re.compile(word_pattern(r"\U%08x", least=0))


def tokens_of(text: str, with_runs: bool) -> list[str]:
    """Some may repeat. Runs that span two words have two spaces, as no known token has."""
    words = _WORD.findall(_folded(text))
    tokens = [*words, *map(" ".join, pairwise(words))]
    if with_runs and words:
        distinct = dict.fromkeys(words)
        spaced = f" {'  '.join(distinct)} "
        for length in RUN_LENGTHS:
            shifted = (
                [spaced[at:] for at in range(length)] if length > 1 else [{*"".join(distinct)}]
            )
            tokens += map("".join, zip(repeat("["), *shifted, repeat("]")))
    return tokens


def _folded(text: str) -> str:
    """Python would lower some letters otherwise than Arrow does."""
    if text.isascii():
        return text.lower()
    return str(pc.utf8_lower(from_strings([unicodedata.normalize("NFC", text)]))[0].as_py())
