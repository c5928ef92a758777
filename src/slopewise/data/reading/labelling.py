"""From cells to labels."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from slopewise.data.reading.strings import distinct, spread
from slopewise.support.labels import key_of, sort_key, tidy
from slopewise.terms.columns import Labels, code_counts


def to_labels(cells: Any, missing: Collection[str]) -> Labels:
    """``missing`` holds keys. Of the spellings of one label, the commonest is kept."""
    words, positions = distinct(cells)
    values = words.to_pylist()
    keys = ["" if value is None else key_of(value) for value in values]
    uses = code_counts(positions, len(values))[1:].tolist()
    tally: Counter[tuple[str, Any]] = Counter()
    for key, value, rows in zip(keys, values, uses, strict=True):
        if key and rows and key not in missing:
            tally[key, value if isinstance(value, int | float) else tidy(value)] += rows
    # Later entries win, so the commonest comes last.
    spelling = dict(sorted(tally, key=lambda pair: (tally[pair], str(pair[1]))))
    ordered = pa.types.is_dictionary(cells.type)
    order = (
        [k for k in dict.fromkeys(keys) if k in spelling]
        if ordered
        else sorted(spelling, key=sort_key)
    )
    number = {key: at for at, key in enumerate(order)}
    codes = np.array([number.get(key, -1) for key in keys], dtype=np.int32)
    unchanged = np.array_equal(codes, np.arange(len(codes)))
    return Labels(
        positions if unchanged else spread(codes, positions, -1),
        [spelling[key] for key in order],
        ordered,
    )
