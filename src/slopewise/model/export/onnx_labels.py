"""The code of a label in ONNX, which can look text up and test it, but not rewrite it."""

import re
from collections.abc import Iterator
from functools import reduce

import numpy as np

from slopewise.model.export.onnx_graph import Graph
from slopewise.model.export.spellings import DOUBT, Spellings
from slopewise.model.export.sql_text import literal_pattern
from slopewise.support.labels import key_of, without_stop

_PADS = [("", ""), (" ", ""), ("", " "), (" ", " ")]
_MOST_IN_PATTERN = 200  # labels; the runtime limits a pattern's size
_RARE_NUMBER = r"""=".*|.*[0-9]e[-+][0-9][0-9].*|.*[.][0-9]{8}.*"""


def label_codes(graph: Graph, text: str, spellings: Spellings) -> str:
    """A text that is not listed, and that ``predict`` may yet match, stops the run."""
    known = {
        f"{before}{form}{after}": code
        for before, after in reversed(_PADS)
        for form, code in spellings.codes.items()
    }
    codes = graph.apply(
        "LabelEncoder",
        text,
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=list(known.values()),
        default_int64=DOUBT,
    )
    is_unlisted = graph.apply("Equal", codes, DOUBT)
    unlisted = graph.apply("Compress", text, is_unlisted)
    tests = (graph.apply("RegexFullMatch", unlisted, pattern=x) for x in _patterns(spellings))
    doubts = graph.double(reduce(lambda a, b: graph.apply("Or", a, b), tests))
    # An index out of range is the one way to fail, and the error gives the node's name.
    unseen = graph.apply(
        "Gather",
        np.array([spellings.unseen]),
        graph.positions(graph.column(graph.apply("ReduceSum", doubts))),
        name=graph.name(f"{spellings.feature.name} is not spelled as in training"),
    )
    return graph.apply("Where", is_unlisted, unseen, codes)


def _patterns(spellings: Spellings) -> Iterator[str]:
    """Together they fit every text that could be a spelling of a known one."""
    yield f"(?s).*[{spellings.doubtful_characters}].*"
    folds = spellings.folds
    blank = "[ " + "".join(char for char, own in folds.items() if not own.strip()) + "]"
    ways = {" ": f"{blank}+"}
    for char, own in folds.items():
        if own.strip():
            ways[own] = f"{ways.get(own, literal_pattern(own))}|{char}"
    pieces = re.compile("|".join([*map(re.escape, sorted(ways, key=len, reverse=True)), "."]))

    def loosely(key: str) -> str:
        return "".join(
            f"(?:{ways[x]})" if x in ways else literal_pattern(x) for x in pieces.findall(key)
        )

    keys = {without_stop(key_of(text)) for text in spellings.codes} | {"(missing)"}
    keys.update(x.lower() for x in spellings.codes if key_of(x) != x.lower() and x.isascii())
    each = [*map(loosely, sorted(keys)), *map(_of_number, spellings.numbers)]
    each += [_RARE_NUMBER] if spellings.numbers else []
    for at in range(0, len(each), _MOST_IN_PATTERN):
        yield f"(?i){blank}*(?:{'|'.join(each[at : at + _MOST_IN_PATTERN])})[.]?{blank}*"
    hidden = "".join(char for char, own in folds.items() if not own)
    yield f"(?s).*[{hidden}].*"


def _of_number(value: float) -> str:
    whole, _, rest = np.format_float_positional(abs(value)).partition(".")
    sign = "-" if value < 0 else "[+]?" if value else "[-+]?"
    return f"{sign}0*{whole.lstrip('0')}(?:[.]{rest}0*){'' if rest else '?'}"
