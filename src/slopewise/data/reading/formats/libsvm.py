"""LIBSVM files: ``label index:value index:value ...``."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.delimited.lines import lines_of
from slopewise.data.reading.tables.table import Damage, Table
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.notes import quote

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ENTRY = rf"\d{{1,9}}:{_NUMBER}"
_LABELS = r"\d+(?:,\d+)+"
_LINE = rf"(?:{_NUMBER}|{_LABELS}|{_ENTRY})(?:\s+{_ENTRY})*"
_WIDEST_TABLE = 200
_BYTES_AT_ONCE = 1 << 20  # taking text apart needs many times its size
_CLOCK = re.compile(r"\S+\s+\d\d?:[0-5]\d")


def _content(line: str) -> str:
    return re.sub(r"\sqid:\d+", "", line.partition("#")[0].removeprefix("\ufeff")).strip()


def is_libsvm(data: bytes) -> bool:
    lines = [line for line in map(_content, islice(lines_of(data), 50)) if line]
    with_entries = [line for line in lines if ":" in line and re.fullmatch(_LINE, line)]
    if all(_CLOCK.fullmatch(line) or not re.search(r"\s", line) for line in with_entries):
        return False
    return 2 * len(with_entries) > len([line for line in lines if not re.fullmatch(_NUMBER, line)])


def read_libsvm(data: bytes, skip_bad_rows: bool, needs_labels: bool) -> Table:
    numbered = [(at, text) for at, text in enumerate(map(_content, lines_of(data)), 1) if text]
    lines = pa.array([text for _, text in numbered], pa.large_string())
    assumed = ["LIBSVM format"]
    if b"qid:" in data:
        assumed.append("left out the query ids")
    several = np.flatnonzero(np.asarray(pc.match_substring_regex(lines, rf"^{_LABELS}(\s|$)")))
    if len(several) and needs_labels:
        number, text = numbered[several[0]]
        raise InputError(
            f"Line {number} has the labels {quote(text.split()[0])}: this is a multilabel LIBSVM "
            "file. Write a file with one label a line for each label that is to be predicted.",
            place=f"line {number}",
        )
    if len(several):
        lines = pc.replace_substring_regex(lines, f"^{_LABELS}", "0")
        assumed.append("left out the sets of labels")
    sound = pc.match_substring_regex(lines, f"^{_LINE}$")
    damaged = {}
    for row in np.flatnonzero(~np.asarray(sound)).tolist():
        number, text = numbered[row]
        words = text.split()
        fault = next((word for word in words[1:] if not re.fullmatch(_ENTRY, word)), words[0])
        reason = f"Line {number} has {quote(fault)} where LIBSVM has a label or index:value."
        damaged[row] = Damage(f"line {number}", reason)
        if not skip_bad_rows:
            raise InputError(f"{reason} Mend it, or pass --skip-bad-rows.", place=f"line {number}")
    line_numbers = [number for number, _ in numbered]
    del numbered
    labels, matrix = _parse(pc.if_else(sound, lines, "nan") if damaged else lines, line_numbers)
    indices, last = matrix.indices, matrix.shape[1] - 1
    columns = {}
    if last <= _WIDEST_TABLE or matrix.nnz > 0.25 * last * len(lines):
        first = min(int(indices.min(initial=1)), 1)
        columns = dense_columns(matrix, range(first, last + 1))
    if not (len(several) or np.isnan(labels).all()):
        columns["label"] = pa.chunked_array([labels])
    comments = sum(line.lstrip().startswith("#") for line in lines_of(data)) if b"#" in data else 0
    return Table(
        columns,
        len(lines),
        place=lambda row: f"line {line_numbers[row]}",
        assumed=tuple(assumed),
        skipped={"comment line": comments},
        index_range=(int(indices.min()), last) if len(indices) else None,
        damaged=damaged,
        sparse=matrix,
    )


def _parse(lines: Any, line_numbers: list[int]) -> tuple[Array, Any]:
    """The labels, and the entries as a sparse matrix."""
    from scipy.sparse import csr_array

    step = max(_BYTES_AT_ONCE * len(lines) // lines.nbytes, 1)
    runs = (
        _parse_run(lines[at : at + step], line_numbers[at : at + step])
        for at in range(0, len(lines), step)
    )
    labels, lengths, indices, values = map(np.concatenate, zip(*runs, strict=True))
    last = int(indices.max(initial=0))
    limits.check("columns", last, limits.PARAMETERS, "Number the columns without gaps.")
    starts = np.append(0, np.cumsum(lengths))
    return labels, csr_array((values, indices, starts), shape=(len(lines), last + 1))


def _parse_run(lines: Any, line_numbers: list[int]) -> tuple[Array, Array, Array, Array]:
    """Each line's label and number of entries; and the entries' indices and values."""
    words = pc.utf8_split_whitespace(lines)
    rows, flat = np.asarray(pc.list_parent_indices(words)), words.flatten()
    is_entry = np.asarray(pc.match_substring(flat, ":"))
    labels = np.full(len(lines), np.nan)
    labels[rows[~is_entry]] = np.asarray(flat.filter(~is_entry).cast(pa.float64()))
    pairs = np.asarray(pc.split_pattern(flat.filter(is_entry), ":").flatten().cast(pa.float64()))
    rows, indices, values = rows[is_entry], pairs[::2].astype(np.int32), pairs[1::2]
    order = np.lexsort((indices, rows))
    indices, values = indices[order], values[order]
    twice = np.flatnonzero((np.diff(rows) == 0) & (np.diff(indices) == 0))
    if len(twice):
        number, index = line_numbers[rows[twice[0]]], indices[twice[0]]
        raise InputError(f"Line {number} has index {index} twice.", place=f"line {number}")
    return labels, np.bincount(rows, minlength=len(lines)), indices, values


def first_index(table: Table, chosen: int | None, trained: int | None, width: int) -> int:
    """The index of a model's first column; ``trained`` is that of its own file, if it had one."""
    low, high = table.index_range or (1, 0)
    if chosen is None and trained is None and (low == 0 or high >= width):
        return min(low, 1)
    if chosen is None and (trained is None or (trained == 0 and low > 0 and high == width)):
        raise InputError(
            "The file does not show whether its indices count from 0 or from 1, and the model "
            f"{'was fitted on a matrix' if trained is None else 'has no index ' + str(high)}. "
            "Say which with --first-index."
        )
    first = chosen if chosen is not None else trained or 0
    if low < first:
        raise InputError(
            "The file has an index 0, but the model's count from 1. If its 0 is the model's 1, "
            "pass --first-index 0."
        )
    return first


def dense_columns(matrix: Any, indices: Sequence[int]) -> dict[str, Any]:
    """A column that the file never mentions is zero."""
    lines = resized(matrix, max(indices, default=0) + 1)[:, list(indices)].T.toarray()
    return {
        f"x{index}": pa.chunked_array([line]) for index, line in zip(indices, lines, strict=True)
    }


def resized(matrix: Any, width: int) -> Any:
    if matrix.shape[1] > width:
        return matrix[:, :width]
    return type(matrix)((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))
