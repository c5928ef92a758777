"""Which characters part words, and which are words by themselves. All others are letters.

The ranges are spelled out, and not asked of Unicode, so that a saved model and its SQL split text
alike whatever the version of any library.
"""

import numpy as np

from slopewise.support.arrays import Array

Ranges = tuple[tuple[int, int], ...]  # the first and last code point of each
SPACE, LETTER, SYMBOL = 0, 1, 2
RUN_LENGTHS = (1, 2, 3, 4)  # of the runs of letters that are cut from a word

SPACES: Ranges = (
    (0x00, 0x20),
    (0x7F, 0xA0),
    (0x2000, 0x200B),
    (0x2028, 0x202F),
    (0x205F, 0x206F),
    (0x3000, 0x3000),
    (0xFE00, 0xFE0F),  # these choose the look of an emoji
    (0xFEFF, 0xFEFF),
)
SYMBOLS: Ranges = (
    (0x21, 0x2F),
    (0x3A, 0x40),
    (0x5B, 0x60),
    (0x7B, 0x7E),
    (0xA1, 0xBF),
    (0xD7, 0xD7),
    (0xF7, 0xF7),
    (0x589, 0x58A),  # Armenian
    (0x609, 0x60F),  # Arabic
    (0x61B, 0x61F),
    (0x6D4, 0x6D4),
    (0x964, 0x965),  # Indic
    (0xF0B, 0xF12),  # Tibetan
    (0x104A, 0x104B),  # Burmese
    (0x1360, 0x1368),  # Ethiopic
    (0x17D4, 0x17D6),  # Khmer
    (0x2010, 0x2027),  # punctuation
    (0x2030, 0x205E),
    (0x20A0, 0x20CF),  # currencies
    (0x2190, 0x2BFF),  # arrows, mathematics, shapes
    (0x3001, 0x3003),  # Chinese, Japanese and Korean
    (0x3008, 0x3020),
    (0xFF01, 0xFF0F),
    (0xFF1A, 0xFF20),
    (0xFF5B, 0xFF65),
    (0x1F000, 0x1FAFF),  # emoji
)
SPACE_CHARACTERS = "".join(chr(at) for low, high in SPACES for at in range(low, high + 1))


def word_pattern(escape: str, least: int) -> str:
    """A regular expression. ``escape`` spells a code point, of which ``least`` is the first."""

    def spelled(ranges: Ranges) -> str:
        return "".join(f"{escape % max(low, least)}-{escape % high}" for low, high in ranges)

    return f"[{spelled(SYMBOLS)}]|[^{spelled(SPACES + SYMBOLS)}]+"


def _classes() -> Array:
    table = np.full(SYMBOLS[-1][1] + 2, LETTER, np.uint8)
    for kind, ranges in ((SPACE, SPACES), (SYMBOL, SYMBOLS)):
        for low, high in ranges:
            table[low : high + 1] = kind
    return table


_CLASSES = _classes()


def classes_of(code_points: Array) -> Array:
    return _CLASSES.take(code_points, mode="clip")
